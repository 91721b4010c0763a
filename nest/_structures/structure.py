"""The interface of every structure. The work is done in the modules that it calls."""

from __future__ import annotations

import abc
from collections.abc import Iterable
from types import ModuleType
from typing import TYPE_CHECKING, Any

from nest._base.exporting import exported
from nest._dtypes.dtype import DType
from nest._shapes.dimension import DimensionLike, as_size
from nest._shapes.shape import TensorShape
from nest._structures import checking, tensor_lists
from nest._tensors.adapters import TENSORFLOW, adapter_named
from nest._tensors.elements import as_elements
from nest._tensors.spec import Placeholder

if TYPE_CHECKING:
    from collections.abc import Callable

    from nest._structures.component import Component
    from nest._traversal.layouts.layout import Layout


@exported
class Structure(Placeholder, abc.ABC):
    """What an element looks like: its containers, and each tensor's kind, dtype and shape.

    >>> step = nest.Structure.from_value({"ids": [5, 8, 2], "reward": 0.5})
    >>> step.batch(None).nested_structure["ids"]
    TensorStructure('int64', [None, 3])
    >>> step.validate({"ids": np.zeros(4, "int64"), "reward": 1})
    Traceback (most recent call last):
    nest.StructureError: The value does not fit at ['ids']: expected int64 (3,), found int64 (4,).

    Structures are immutable, hashable and picklable.
    """

    __slots__ = ()

    @property
    @abc.abstractmethod
    def _components(self) -> tuple[Component, ...]:
        """The structure of each leaf, in flatten order."""

    @property
    @abc.abstractmethod
    def _layout(self) -> Layout: ...

    @property
    @abc.abstractmethod
    def _template(self) -> Any:
        """The nest of components, for an engine to walk."""

    @abc.abstractmethod
    def _map(self, change: Callable[[Component], Component]) -> Structure: ...

    @abc.abstractmethod
    def is_compatible_with(self, other: Structure) -> bool:
        """Tell whether one value could fit both structures."""

    @staticmethod
    def from_value(value: object) -> Structure:
        """Return the structure of `value`, reading only each tensor's shape and dtype."""
        from nest._structures.inference import structure_of  # It needs the subclasses.

        return structure_of([value])

    @staticmethod
    def from_values(examples: Iterable[object]) -> Structure:
        """Return the narrowest structure that all of `examples` fit."""
        from nest._structures.inference import structure_of

        return structure_of(as_elements(examples, "examples"))

    @staticmethod
    def from_json(text: str | bytes, types: Iterable[type] = ()) -> Structure:
        """Load what `to_json` wrote. Namedtuples, records and enums are looked up in `types`."""
        from nest._structures.json_format.reading import read_structure

        return read_structure(text, types)

    def to_json(self) -> str:
        """Return JSON text from which `from_json` makes an equal structure."""
        from nest._structures.json_format.writing import write_structure

        return write_structure(self)

    def batch(self, batch_size: DimensionLike) -> Structure:
        """Return the structure of `batch_size` elements stacked; None is any number."""
        size = as_size(batch_size)
        return self._map(lambda component: component._batch(size))

    def unbatch(self) -> Structure:
        """Return the structure of one element of this batch."""
        return self._map(lambda component: component._unbatch())

    def validate(self, value: object) -> None:
        """Raise one `StructureError` whose `problems` list every place where `value` misfits."""
        checking.validate(self, value)

    def batch_shape(self, value: object) -> TensorShape:
        """Return the leading shape by which `value` is a batch of this structure's elements."""
        return checking.batch_shape(self, value)

    @property
    def flat_types(self) -> list[DType]:
        """The dtype of each item of `to_tensor_list`."""
        return [dtype for component in self._components for dtype, _ in component._flat_form()]

    @property
    def flat_shapes(self) -> list[TensorShape]:
        """The shape of each item of `to_tensor_list`."""
        return [shape for component in self._components for _, shape in component._flat_form()]

    def to_tensor_list(self, value: object) -> list[Any]:
        """Validate `value`, and return its plain arrays, sparse and ragged ones opened."""
        return tensor_lists.to_tensor_list(self, value)

    def from_tensor_list(self, flat: Iterable[object]) -> Any:
        """Undo `to_tensor_list`. Sparse and ragged values come back as nest's own."""
        return tensor_lists.from_tensor_list(self, flat)

    def zeros(self, xp: ModuleType | None = None) -> Any:
        """Return zeros in the array module `xp`, by default NumPy. Unknown sizes are 0."""
        adapter = adapter_named(xp)
        zeros = checking.each_component(self, "Cannot make zeros", lambda c: c._zeros(adapter))
        return self._layout.pack(zeros)

    def to_legacy(self) -> tuple[Any, Any, Any]:
        """Return the `(types, shapes, classes)` that `convert_legacy_structure` takes."""
        triples = [component._legacy() for component in self._components]
        types, shapes, classes = (self._layout.pack([t[i] for t in triples]) for i in range(3))
        return types, shapes, classes

    def to_tensorflow(self) -> Any:
        """Return the nest of TensorFlow's specs. This imports TensorFlow."""
        specs = checking.each_component(
            self, "Cannot make a spec", lambda c: TENSORFLOW.make_spec(c._description)
        )
        return self._layout.pack(specs)
