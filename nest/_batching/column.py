"""A column: what several nests have at one path."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from nest._batching.remedies import FixableError, Remedy
from nest._shapes.shape import TensorShape, sizes_are_compatible
from nest._tensors.adapters import adapter_of
from nest._tensors.adapters.adapter import Adapter, Shape
from nest._tensors.spec import TensorSpec, Variety, dense_part, phrase, shape_text

ALONG_THE_FIRST = Remedy("for its first axis, pass", "axis", 0)


class Column(NamedTuple):
    values: list[Any]
    specs: list[TensorSpec]  # with the dtypes that the values came in
    name: Callable[[int], str]  # what a message calls the nest of each value
    target: Adapter | None = None  # the framework that `xp` names

    @property
    def variety(self) -> Variety:
        return self.specs[0].variety

    @property
    def adapter(self) -> Adapter:
        return adapter_of(self.values[0])

    def not_blank(self) -> Sequence[int]:
        """Number the values other than nest's sparse and ragged ones made from `[]`, or all."""
        parts = enumerate(zip(self.values, map(dense_part, self.values), strict=True))
        numbers = [n for n, (value, part) in parts if part is value or tuple(part.shape) != (0,)]
        return numbers or range(len(self.values))

    @property
    def model(self) -> Any:
        """The sparse or ragged value whose class and place the result has."""
        return self.values[self.not_blank()[0]]

    def has(self, index: int) -> str:
        """Return, say, "element 2 has int64 (3,)"."""
        return f"{self.name(index)} has {phrase(self.specs[index])}"

    def require(
        self,
        agrees: Callable[[TensorSpec, TensorSpec], bool],
        remedy: str | Remedy = "",
        among: Sequence[int] | None = None,
    ) -> None:
        """Raise unless `agrees(first, other)` holds for each value, or each one numbered."""
        first, *others = range(len(self.specs)) if among is None else among
        for index in others:
            if not agrees(self.specs[first], self.specs[index]):
                fault = f"{self.has(first)}, but {self.has(index)}"
                if isinstance(remedy, str):
                    raise ValueError(fault + remedy)
                raise FixableError(fault, remedy)

    def require_one_place(self, among: Sequence[int]) -> None:
        """Raise unless the numbered values are in one framework, and on one device."""
        places = [location(self.values[index]) for index in among]
        for index, place in zip(among, places, strict=True):
            if place != places[0]:
                found = f"{self.name(among[0])} is {places[0]}, but {self.name(index)} is {place}"
                raise TypeError(f"{found}; move one of them")

    def require_one_rank(self) -> None:
        self.require(
            lambda a, b: a.sizes is None or b.sizes is None or len(a.sizes) == len(b.sizes),
            ", of another rank",
        )

    def require_shapes(self, free_axis: int | None, remedy: str | Remedy) -> None:
        def agrees(a: TensorSpec, b: TensorSpec) -> bool:
            if free_axis is None or a.sizes is None or b.sizes is None:
                return sizes_are_compatible(a.sizes, b.sizes)
            x, y = (sizes[:free_axis] + sizes[free_axis + 1 :] for sizes in (a.sizes, b.sizes))
            return sizes_are_compatible(x, y)

        self.require_one_rank()
        self.require(agrees, remedy)

    def known_shapes(self) -> list[Shape]:
        """Return the shapes, which must be known and of one rank."""
        shapes: list[Any] = [spec.sizes for spec in self.specs]
        if not all(TensorShape(shape).is_fully_defined() for shape in set(shapes)):
            raise ValueError("padding needs shapes that are known")
        self.require_one_rank()
        return shapes

    def axis(self, axis: int, added: int = 0) -> int:
        """Return `axis` counted from the front, in a result that has `added` more axes."""
        sizes = self.specs[0].sizes
        if sizes is None:
            return axis
        if not -len(sizes) - added <= axis < len(sizes) + added:
            fault = f"axis {axis} is out of range for shape {shape_text(self.specs[0])}"
            raise FixableError(fault, ALONG_THE_FIRST) if sizes or added else ValueError(fault)
        return axis % (len(sizes) + added)


def holds_no_numbers(spec: TensorSpec) -> bool:
    return spec.dtype.name in ("string", "variant")


def location(value: Any) -> str:
    array = dense_part(value)
    return "nest's own, " * (array is not value) + adapter_of(array).location(array)
