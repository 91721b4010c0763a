"""The padding options: which of them applies to each leaf, and the shape that they ask for."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from nest._base.errors import error_at
from nest._base.wording import an_instance, format_value
from nest._batching.walking import Walk
from nest._shapes.shape import Sizes, as_sizes
from nest._tensors.adapters.adapter import Shape
from nest._tensors.constants import constant_value_as_shape
from nest._traversal.kinds.kind import Node
from nest._traversal.matching import SAME_TYPES, Matching


class Padding(NamedTuple):
    """The options for one leaf. None is the default of each."""

    value: Any = None
    shape: Any = None
    is_left: bool | None = None
    multiple: int | None = None

    def limits(self) -> Sizes | None:
        """Return the sizes that `padded_shapes` gives, with None for "the longest"."""
        if self.shape is None:
            return None
        shape = self.shape.sizes
        return as_sizes(constant_value_as_shape([shape] if _is_size(shape) else shape))

    def shape_for(self, shapes: Iterable[Shape]) -> Shape | None:
        """Return the shape to which `shapes`, of one rank, are padded; None if one does not fit."""
        return self.applied_to(tuple(map(max, zip(*shapes, strict=True))))

    def applied_to(self, longest: Shape) -> Shape | None:
        if self.shape is not None and (limits := self.limits()) is not None:
            if len(limits) != len(longest) or exceeds(longest, limits):
                return None
            pairs = zip(longest, limits, strict=True)
            longest = tuple(size if limit is None else limit for size, limit in pairs)
        if longest and self.multiple:
            return (longest[0] + -longest[0] % self.multiple, *longest[1:])
        return longest


def exceeds(sizes: Sequence[int], limits: Sizes) -> bool:
    return any(
        limit is not None and size > limit for size, limit in zip(sizes, limits, strict=True)
    )


def paddings(
    walk: Walk, values: object, shapes: object = None, side: object = None, multiple: object = None
) -> Iterable[Padding]:
    """Return the padding of each leaf."""
    is_nested = walk.walker.is_nested
    if shapes is None and not (is_nested(values) or is_nested(side) or is_nested(multiple)):
        return itertools.repeat(Padding(values, None, _is_left(side), _multiple(multiple)))
    if shapes is not None:
        shapes = walk.walker.map(_Shape, (shapes,), _is_shape, SAME_TYPES, False)
    return list(
        map(
            Padding,
            _spread(walk, values, _VALUES, None),
            _spread(walk, shapes, _SHAPES, _unless_none),
            _spread(walk, side, _SIDE, _is_left),
            _spread(walk, multiple, _MULTIPLE, _multiple),
        )
    )


class _Prefix(Matching):
    """Matches an option, in which a mapping may leave keys out, against the first nest."""

    def __init__(self, option: str) -> None:
        names = ("the first nest", option)
        super().__init__(False, up_to=True, broadcasts=True, name=names, summary="Cannot pad")

    def align(self, first: Node | None, other: Node | None, a: Any, b: Any, index: int) -> Any:
        if first is not None and other is not None and other.family == "mapping":
            given = dict(zip(other.keys, other.children, strict=True))
            children = [given.pop(key, None) for key in first.keys]
            if not given:
                return children
        return super().align(first, other, a, b, index)

    def unshared_keys(self, first: Node, other: Node) -> tuple[list[Any], list[Any]]:
        missing, extra = super().unshared_keys(first, other)
        return [] if other.family == "mapping" else missing, extra


_VALUES, _SHAPES, _SIDE, _MULTIPLE = map(
    _Prefix, ["padding_values", "padded_shapes", "side", "multiple_of"]
)


def _spread(
    walk: Walk, option: object, prefix: _Prefix, read: Callable[[Any], Any] | None
) -> Iterable[Any]:
    walker = walk.walker
    if not walker.is_nested(option):
        return [read(option) if read else option] * walk.plan.num_leaves
    parts = walker.follow(walk.plan, option, None, prefix, frozenset())
    if any(map(walker.is_nested, parts)):
        number = list(map(walker.is_nested, parts)).index(True)
        found = f"{prefix.name(1)} has {an_instance(type(parts[number]))}"
        detail = f"{walk.operation.name(0)} has a leaf, but {found}"
        raise error_at(walk.plan.paths()[number], prefix.summary, detail)
    return walk.each(read, parts) if read else parts


class _Shape:
    """Holds one shape, which may be a list, so that it is a leaf by any rules."""

    __slots__ = ("sizes",)

    def __init__(self, sizes: object) -> None:
        self.sizes = sizes


def _unless_none(shape: _Shape | None) -> _Shape | None:
    return None if shape is None or shape.sizes is None else shape


def _is_shape(subtree: object) -> bool:
    return isinstance(subtree, (list, tuple)) and all(map(_is_size, subtree))


def _is_size(value: object) -> bool:
    return value is None or (hasattr(value, "__index__") and not getattr(value, "shape", ()))


def _is_left(side: object) -> bool:
    if side is not None and not (isinstance(side, str) and side in ("left", "right")):
        raise ValueError(f'side must be "left" or "right", not {format_value(side)}.')
    return side == "left"


def _multiple(multiple: Any) -> int | None:
    return None if multiple is None else positive(multiple, "multiple_of")


def positive(number: Any, name: str) -> int:
    if isinstance(number, bool) or not hasattr(number, "__index__"):
        raise TypeError(f"{name} must be an integer, not {format_value(number)}.")
    if (count := operator.index(number)) < 1:
        raise ValueError(f"{name} must be 1 or more, not {count}.")
    return count
