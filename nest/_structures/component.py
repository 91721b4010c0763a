"""What the structures of single values have in common."""

from __future__ import annotations

import abc
from collections.abc import Callable, Sequence
from typing import Any

import attrs
from typing_extensions import Self

from nest._dtypes.dtype import DType, is_opaque
from nest._shapes.shape import TensorShape, sizes_are_compatible
from nest._structures.checking import each_component
from nest._structures.structure import Structure
from nest._tensors.adapters.adapter import Adapter
from nest._tensors.spec import TensorSpec
from nest._traversal.engines.selected import Plan
from nest._traversal.layouts.layout import Layout, layout_of

_LONE_LEAF = layout_of(Plan(()))


@attrs.frozen(init=False, repr=False, eq=False, getstate_setstate=False)
class Component(Structure):
    """The structure of one leaf. Its private methods raise errors whose text can follow a path."""

    _description: TensorSpec

    def _set(self, description: TensorSpec) -> None:
        _set_description(self, description)

    @abc.abstractmethod
    def _arguments(self) -> dict[str, Any]:
        """Return the arguments of the constructor, by name."""

    @abc.abstractmethod
    def _legacy(self) -> tuple[Any, Any, Any]: ...

    @abc.abstractmethod
    def _zeros(self, adapter: Adapter) -> Any: ...

    def _flat_form(self) -> list[tuple[DType, TensorShape]]:
        """Return the dtype and shape of each item that `_open` gives."""
        return [(self._description.dtype, TensorShape(self._description.sizes))]

    def _open(self, value: Any) -> Sequence[Any]:
        return [value]

    def _close(self, items: Sequence[Any]) -> Any:
        return items[0]

    def _batch(self, size: int | None) -> Component:
        sizes = self._description.sizes
        return described(
            type(self), self._description._replace(sizes=None if sizes is None else (size, *sizes))
        )

    def _unbatch(self) -> Component:
        sizes = self._description.sizes
        if sizes == ():
            raise TypeError("a scalar has no batch axis")
        return described(type(self), self._description._replace(sizes=sizes and sizes[1:]))

    def _zero_sizes(self) -> list[int]:
        dtype, sizes = self._description.dtype, self._description.sizes
        if sizes is None:
            raise TypeError("the rank is unknown")
        if is_opaque(dtype) or dtype == "variant":
            raise TypeError(f"nest does not know the zero of {dtype}")
        return [size or 0 for size in sizes]

    @property
    def _components(self) -> tuple[Component, ...]:
        return (self,)

    @property
    def _layout(self) -> Layout:
        return _LONE_LEAF

    @property
    def _template(self) -> Any:
        return self

    def _map(self, change: Callable[[Component], Component]) -> Structure:
        return each_component(self, "Cannot change the batch axis", change)[0]

    def is_compatible_with(self, other: Structure) -> bool:
        """Tell whether one value could fit both structures."""
        if not isinstance(other, Component):
            return False
        # As in TensorFlow, infer_shape says how a tensor array is written, not what it holds.
        a, b = (c._description._replace(sizes=None, infer_shape=None) for c in (self, other))
        return a == b and sizes_are_compatible(self._description.sizes, other._description.sizes)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Component) and self._description == other._description

    def __hash__(self) -> int:
        return hash(self._description)

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        return type(self), tuple(self._arguments().values())

    def __repr__(self) -> str:
        texts = [
            _source_text(value) if position < 2 else f"{name}={_source_text(value)}"
            for position, (name, value) in enumerate(self._arguments().items())
        ]
        return f"{type(self).__name__}({', '.join(texts)})"


_set_description = vars(Component)["_description"].__set__


def described(cls: type[Component], description: TensorSpec) -> Component:
    """Make a component from a description that needs no checking."""
    component = object.__new__(cls)
    _set_description(component, description)
    return component


def _source_text(argument: object) -> str:
    if isinstance(argument, TensorShape):
        return repr(argument.as_list() if argument else None)
    is_standard = isinstance(argument, DType) and not is_opaque(argument)
    return repr(str(argument) if is_standard else argument)


class TypedComponent(Component):
    __slots__ = ()

    @property
    def dtype(self) -> DType:
        """The dtype of the elements."""
        return self._description.dtype
