"""The options that may differ from part to part of a nest, and the shape that they ask for."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from nest._base.errors import Path
from nest._base.wording import format_keys, format_value
from nest._shapes.dimension import is_symbolic
from nest._shapes.shape import Sizes, as_sizes
from nest._tensors.adapters.adapter import Shape
from nest._tensors.constants import constant_value_as_shape, is_unknown
from nest._traversal import Matching, Walker
from nest._traversal.kinds import Node

# Options by name, as the caller wrote them for one part. Each may be a nest.
Given: TypeAlias = dict[str, Any]


class OptionError(TypeError, ValueError):
    """An option is at fault, so no other option would help."""


class Remedy(NamedTuple):
    advice: str  # what comes before the option, such as "to pad them, pass"
    option: str
    value: Any
    paths: Sequence[Path] = ((),)


class FixableError(ValueError):
    """An error with a remedy, whose paths start at the place of the fault."""

    def __init__(self, message: str, remedy: Remedy) -> None:
        super().__init__(message)
        self.remedy = remedy


def allowing_missing(action: str, keys: Sequence[Any] = ()) -> Remedy:
    verb = "call pad_and_stack with" if action == "stack" else "pass"
    paths = [(key,) for key in keys] or [()]
    return Remedy(f"to pad what is missing, {verb}", "allow_missing", True, paths)


class Options:
    """What holds at one part. The class has the defaults."""

    axis: Any = 0  # an int, `list` or None
    allow_missing = False
    padding_values: Any = None
    padded_shapes: Any = None
    side = "right"
    multiple_of: int | None = None
    # Whether a container has added this leaf, so that no option of the caller's reaches it.
    is_added = False

    @classmethod
    def added(cls, padding_value: object, axis: object = 0) -> Options:
        options = cls()
        options.is_added = options.allow_missing = True
        options.padding_values, options.axis = padding_value, axis
        return options

    def having(self, given: Given, walker: Walker) -> tuple[Options, Given]:
        """Return these options with the `given` ones checked and set, and those that are nests."""
        options, nests = Options(), {}
        state = options.__dict__
        state.update(self.__dict__)
        for name, value in given.items():
            if is_nest(name, value, walker):
                nests[name] = value
            else:
                state[name] = _READERS[name](value) if name in _READERS else value
        return options, nests

    def left_axis(self, joined: int | None = None) -> int | None:
        """Return the axis that is padded at its start: the first that is not joined, or none."""
        return int(joined == 0) if self.side == "left" else None

    def limits(self) -> Sizes | None:
        """Return the sizes that `padded_shapes` gives, with None for "the longest"."""
        if (shape := self.padded_shapes) is None:
            return None
        return as_sizes(constant_value_as_shape([shape] if _is_size(shape) else shape))

    def shape_for(self, shapes: Sequence[Shape]) -> Shape | None:
        """Return the shape to which `shapes`, of one rank, are padded; None if one does not fit."""
        if operator.countOf(map(len, shapes), 1) == len(shapes):
            return self.applied_to(tuple(max(shapes)))
        return self.applied_to(tuple(map(max, zip(*set(shapes), strict=True))))

    def applied_to(self, longest: Shape) -> Shape | None:
        if self.padded_shapes is not None and (limits := self.limits()) is not None:
            if len(limits) != len(longest) or exceeds(longest, limits):
                return None
            pairs = zip(longest, limits, strict=True)
            longest = tuple(size if limit is None else limit for size, limit in pairs)
        if longest and self.multiple_of:
            return (longest[0] + -longest[0] % self.multiple_of, *longest[1:])
        return longest


DEFAULTS = Options()


def is_nest(name: str, option: object, walker: Walker) -> bool:
    return walker.is_nested(option) and not (name == "padded_shapes" and _is_shape(option))


def spread(nested: Given, node: Node, walker: Walker) -> dict[Any, Given]:
    """Return what the `nested` options give to the children of a container, by key."""
    given: dict[Any, Given] = {}
    for name, option in nested.items():
        if type(option) is tuple is node.type and node.keys == range(len(option)):
            entries: Any = dict(enumerate(option))
        elif (entries := _entries(option, walker)) is None:
            matching = Matching(False, name=("the first nest", name), summary=f"Cannot use {name}")
            values = matching.align(node, walker.table.split(option), ..., option, 1)
            entries = dict(zip(node.keys, values, strict=True))
        keys, extra = node.keys, []
        for key, value in entries.items():
            if key in keys:
                given.setdefault(key, {})[name] = value
            elif not may_be_absent(key, nested, walker):
                extra.append(key)
        if extra:
            raise OptionError(f"{name} has extra {format_keys('key', extra)}")
    return given


def may_be_absent(key: object, nested: Given, walker: Walker) -> bool:
    """Tell whether `allow_missing` names a child of a mapping, and holds there or within it."""
    if "allow_missing" not in nested:
        return False
    flag = (_entries(nested["allow_missing"], walker) or {}).get(key)
    return flag is not None and flag is not False


def _entries(option: Any, walker: Walker) -> dict[Any, Any] | None:
    """Return the items of an option that is a mapping."""
    if type(option) is dict:
        return option
    node: Any = walker.table.split(option)
    return dict(zip(node.keys, node.children, strict=True)) if node.family == "mapping" else None


def exceeds(sizes: Sequence[int], limits: Sizes) -> bool:
    return any(
        limit is not None and size > limit for size, limit in zip(sizes, limits, strict=True)
    )


def _is_shape(subtree: object) -> bool:
    return isinstance(subtree, (list, tuple)) and all(map(_is_size, subtree))


def _is_size(value: object) -> bool:
    return value is None or (hasattr(value, "__index__") and not getattr(value, "shape", ()))


def _axis(axis: Any) -> Any:
    if axis is None or axis is list:
        return axis
    if not hasattr(type(axis), "__index__"):
        raise OptionError(f"axis must be an int, list or None, not {format_value(axis)}.")
    return operator.index(axis)


def _allow_missing(flag: object) -> bool:
    if flag is not None and not isinstance(flag, bool):
        raise OptionError(f"allow_missing must be True or False, not {format_value(flag)}.")
    return bool(flag)


def _side(side: object) -> str:
    if side is not None and not (isinstance(side, str) and side in ("left", "right")):
        raise OptionError(f'side must be "left" or "right", not {format_value(side)}.')
    return side or "right"


def _padded_shape(shape: Any) -> Any:
    """A traced or symbolic size must not be taken for None, which stands for the longest."""
    if isinstance(shape, (list, tuple)):
        is_known = not any(is_unknown(size) or is_symbolic(size) for size in shape)
    elif is_unknown(shape):  # TensorFlow may know the sizes in it all the same.
        is_known = constant_value_as_shape(shape).is_fully_defined()
    else:
        is_known = not is_symbolic(shape)
    if not is_known:
        raise OptionError("padded_shapes must be known, not a traced or lazy value.")
    return shape


def _multiple_of(multiple: Any) -> int | None:
    return None if multiple is None else at_least(1, multiple, "multiple_of")


_READERS: dict[str, Callable[[Any], Any]] = {
    "axis": _axis,
    "allow_missing": _allow_missing,
    "padded_shapes": _padded_shape,
    "side": _side,
    "multiple_of": _multiple_of,
}


def at_least(least: int, number: Any, name: str) -> int:
    if isinstance(number, bool) or not hasattr(number, "__index__"):
        raise OptionError(f"{name} must be an integer, not {format_value(number)}.")
    if is_unknown(number):
        raise OptionError(f"{name} must be known, not a traced or lazy value.")
    if (count := operator.index(number)) < least:
        raise OptionError(f"{name} must be {least} or more, not {count}.")
    return count
