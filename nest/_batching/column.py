"""A column is what several nests have at one path. It holds tensors, plain values or objects."""

from __future__ import annotations

import array
import enum
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from nest._base.classes import class_names
from nest._base.wording import an_instance
from nest._batching.options import FixableError, Remedy
from nest._batching.walk import Inputs
from nest._dtypes.spellings import PYTHON_TYPES
from nest._shapes.shape import TensorShape, sizes_are_compatible
from nest._tensors.adapters import NUMPY, adapter_of, recognise
from nest._tensors.adapters.adapter import Adapter, Shape
from nest._tensors.constants import is_unknown
from nest._tensors.describing import describe_tensorflow_spec, describe_value
from nest._tensors.python_values import LISTS_AND_TUPLES, SCALAR_BASES, scalar_types
from nest._tensors.spec import (
    CompositeTensor,
    Placeholder,
    TensorSpec,
    Variety,
    dense_part,
    phrase,
    shape_text,
)
from nest._traversal import walker_of

NUMBERS = frozenset([int, float, complex])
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


def is_plain_class(cls: type) -> bool:
    """Tell whether its instances are Python's own bools, numbers or text, or enum members."""
    return cls in PYTHON_TYPES or isinstance(cls, enum.EnumMeta)


def is_object(value: object, inputs: Inputs) -> bool:
    cls = type(value)
    if value is None or recognise(cls) or isinstance(value, (*SCALAR_BASES, CompositeTensor)):
        return False
    if not inputs.counts_as_leaf(value):
        return False
    if cls in LISTS_AND_TUPLES:
        types = scalar_types(value)
        return types is None or len({issubclass(each, (str, bytes)) for each in types}) > 1
    return not holds_no_values(value) and not is_foreign_array(value)


def holds_no_values(value: object) -> bool:
    """Tell whether `value` only describes a tensor."""
    is_struct = "jax.ShapeDtypeStruct" in class_names(type(value))
    return is_struct or isinstance(value, Placeholder) or bool(describe_tensorflow_spec(value))


def is_foreign_array(value: object) -> bool:
    """Tell whether `value`, of a class that no adapter knows, behaves as an array."""
    cls = type(value)
    if isinstance(value, type) or walker_of(None).is_nested(value):
        return False
    if hasattr(cls, "__array__") or hasattr(cls, "__dlpack__") or cls in (array.array, memoryview):
        return True
    return hasattr(value, "shape") and hasattr(value, "dtype")


def needs_unknown_values(a: Any, b: Any) -> bool:
    """Tell whether `same_value` would read an array that is traced or lazy."""
    if a is b:
        return False
    if type(a) is type(b) is dict:
        return any(needs_unknown_values(a[key], b[key]) for key in a.keys() & b.keys())
    if type(a) in LISTS_AND_TUPLES and type(b) is type(a):
        return any(map(needs_unknown_values, a, b))
    return is_unknown(a) or is_unknown(b)


def object_vector(objects: Sequence[object]) -> Any:
    return NUMPY.xp.fromiter(objects, object, len(objects))


def require_items(value: Any, owner: str) -> None:
    """Raise unless `value` can hold rows as `axis=list` has them."""
    is_vector = type(value) is NUMPY.xp.ndarray and value.ndim == 1 and value.dtype == "O"
    if not is_vector and type(value) not in LISTS_AND_TUPLES:
        found = "None" if value is None else an_instance(type(value))
        raise TypeError(f"axis is list, but {owner} has {found}")


def with_objects_as_rows(leaf: Any, inputs: Inputs, index: int) -> Any:
    """Return a leaf of batch `index`; a list of objects that is a leaf becomes a vector."""
    if not is_plain_class(type(leaf)) and not is_object(leaf, inputs):
        return leaf
    if type(leaf) in LISTS_AND_TUPLES:
        return object_vector(leaf)
    found = an_instance(type(leaf))
    raise TypeError(f"{inputs.operation.name(index)} has {found}, which has no axis")


def is_scalar(value: Any) -> bool:
    """Tell whether `value` is a Python number, or a dense array of rank 0."""
    if not recognise(type(value)):
        return type(value) in NUMBERS
    spec = describe_value(value)
    return spec.sizes == () and spec.variety == Variety.DENSE
