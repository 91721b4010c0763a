"""The `Structure` classes. They hold a schema, and the other modules do the work on it.

They share a file because the base class makes the others, in `from_value` and `from_json`.
"""

from __future__ import annotations

import abc
import copyreg
import functools
from collections.abc import Callable, Iterable, Sequence
from types import ModuleType
from typing import Any, SupportsIndex, TypeVar, cast, overload

from typing_extensions import Self

from nest._base.arguments import as_elements, check_callable
from nest._base.errors import StructureError, error_at
from nest._base.exporting import exported
from nest._base.wording import format_keys, format_value
from nest._dtypes.dtype import DType, DTypeLike, as_dtype, is_opaque
from nest._shapes.dimension import DimensionLike, as_size
from nest._shapes.shape import ShapeLike, TensorShape
from nest._structures import axes, specs, tensor_lists
from nest._structures.batch_shapes import batch_shape
from nest._structures.checking import check
from nest._structures.comparing import are_compatible, are_equal, hash_schema
from nest._structures.irregular import infer_any
from nest._structures.json_format.reading import read_schema
from nest._structures.json_format.writing import write_schema
from nest._structures.schema import HasSchema, Schema, lone, packed
from nest._structures.specs import AxesLike
from nest._structures.storage import LONE_LEAF, stored_plan
from nest._structures.zeros import zeros_of
from nest._tensors.adapters import TENSORFLOW, adapter_named
from nest._tensors.describing import NONE
from nest._tensors.spec import TensorSpec, Variety
from nest._traversal import SAME_TYPES, IsLeaf, Plan, leaf_path, source_text, untraced, walker_of
from nest._traversal.operations import Description, Layout, layout_of, plan_of

_NO_SPEC = "Cannot make a spec"
# All but a sequence, which unbatches to its element.
_Kept = TypeVar("_Kept", bound="_WithDType | NoneStructure | OptionalStructure | NestedStructure")


@exported
class Structure(HasSchema, abc.ABC):
    """The spec of a nest: its containers, and each tensor's dtype and shape.

    >>> step = nest.Structure.from_value({"ids": [5, 8, 2], "reward": 0.5})
    >>> step.batch(None).nested_structure["ids"]
    TensorStructure('int64', [None, 3])
    >>> step.validate({"ids": np.zeros(4, "int64"), "reward": 1})
    Traceback (most recent call last):
    nest.StructureError: ... at ['ids']: expected int64 (3,), found int64 (4,).

    This is the base class. Infer a structure with `from_value`, or declare one with a subclass.
    Structures are immutable, hashable and picklable.
    """

    @property
    @abc.abstractmethod
    def _leaves(self) -> tuple[LeafStructure, ...]:
        """The structure of each leaf, in flatten order."""

    @staticmethod
    def from_value(value: object) -> Structure:
        """Infer the structure of one value.

        >>> nest.Structure.from_value({"x": np.zeros((2, 3), "float32")})
        NestedStructure({'x': TensorStructure('float32', [2, 3])})

        Args:
            value: A nest of tensors, specs, Python scalars and None. A list of scalars is a tensor.

        Returns:
            A structure with the value's containers, dtypes and shapes.

        Raises:
            StructureError: If a leaf is none of those, or a list of scalars has uneven rows.
        """
        return assemble(*infer_any((value,), False))

    @staticmethod
    def from_values(
        examples: Iterable[object], *, irregular: bool = False, is_leaf: IsLeaf = None
    ) -> Structure:
        """Infer the narrowest structure that all of `examples` fit.

        >>> rows = [{"id": 1, "score": 0.5}, {"id": 2}]
        >>> nest.Structure.from_values(rows, irregular=True).nested_structure["score"]
        OptionalStructure(TensorStructure('float64', []))

        Args:
            examples: One or more nests, each as for `from_value`.
            irregular: Whether the examples may differ in keys, list lengths and types, as JSON
                records do. Such parts become optional, ragged, sequences or `variant`.
            is_leaf: A predicate; a part for which it is true in any example becomes `variant`.

        Returns:
            A structure in which the sizes that differ between the examples are unknown.

        Raises:
            StructureError: If there are no examples, or no structure can express how they differ.
            TypeError: If `examples` is not a sequence of nests, or `is_leaf` is not callable.
        """
        if is_leaf is not None:
            check_callable(is_leaf, "is_leaf")
        return assemble(*infer_any(as_elements(examples, "examples"), irregular, is_leaf))

    @staticmethod
    def from_json(text: str | bytes, types: Iterable[type] = ()) -> Structure:
        """Load a structure that `to_json` wrote. Loading imports and runs nothing.

        >>> nest.Structure.from_json(nest.TensorStructure("int8", ["n"]).to_json())
        TensorStructure('int8', ['n'])

        Args:
            text: The JSON document, of this release or an earlier one.
            types: The namedtuple, dataclass, attrs and enum classes that the document names.

        Returns:
            A structure equal to the one that was saved.

        Raises:
            StructureError: If the text is not a valid structure, or names a class not in `types`.
            TypeError: If `text` is not str or bytes, or `types` holds anything but classes.
        """
        return _as_structure(read_schema(text, types))

    def to_json(self) -> str:
        """Serialize this structure as JSON.

        Returns:
            Text from which `from_json` makes an equal structure.

        Raises:
            StructureError: If JSON cannot hold a key, a static field or a registered class.
        """
        return write_schema(self._schema)

    def validate(
        self, value: object, *, same_kind: bool = False, allow_extra: bool = False
    ) -> None:
        """Check that `value` fits this structure.

        >>> nest.TensorStructure("float32", [None]).validate(np.zeros(4, "float32"))

        Args:
            value: The nest to check.
            same_kind: Whether to accept any dtype of the same kind, such as float16 for float32.
            allow_extra: Whether to ignore mapping keys that the structure does not have.

        Raises:
            StructureError: If the value does not fit. Its `problems` list every failing path.
        """
        check(self._schema, value, same_kind, allow_extra)

    def sizes_of(
        self, value: object, *, same_kind: bool = False, allow_extra: bool = False
    ) -> dict[str, int | None]:
        """Validate `value`, and read the named sizes from it.

        >>> nest.TensorStructure("int64", ["batch", "time"]).sizes_of([[4, 7, 1]])
        {'batch': 1, 'time': 3}

        Args:
            value: The nest to check.
            same_kind: Whether to accept any dtype of the same kind, such as float16 for float32.
            allow_extra: Whether to ignore mapping keys that the structure does not have.

        Returns:
            A dict from each name to its size, or to None if the value does not determine it.

        Raises:
            StructureError: If the value does not fit.
        """
        sizes = check(self._schema, value, same_kind, allow_extra)
        return {name: sizes.get(name) for name in self._schema.names()}

    def with_sizes(self, /, **sizes: DimensionLike) -> Self:
        """Replace some named sizes with numbers.

        >>> nest.TensorStructure("int64", ["batch", "time"]).with_sizes(batch=8)
        TensorStructure('int64', [8, 'time'])

        Args:
            **sizes: The size for each name to replace, or None for any size.

        Returns:
            A new structure, in which the other names remain.

        Raises:
            StructureError: If the structure does not have one of the names.
            TypeError: If a size is not an int or None.
            ValueError: If a size is negative.
        """
        given = {specs.as_name(name): as_size(size) for name, size in sizes.items()}
        known = self._schema.names()
        if unknown := [name for name in given if name not in known]:
            own = f"the {format_keys('name', list(known))}" if known else "no names"
            raise error_at(
                (), f"Unknown {format_keys('name', unknown)}", f"the structure has {own}"
            )
        return self._changed(axes.sized_parts(self._schema, given))

    def batch(self, batch_size: DimensionLike | str) -> Self:
        """Add a leading batch axis to every tensor.

        >>> nest.TensorStructure("float32", [3]).batch(8)
        TensorStructure('float32', [8, 3])

        Args:
            batch_size: The size of the new axis: an int, a name, or None for any size.

        Returns:
            The structure of `batch_size` values stacked.

        Raises:
            StructureError: If there is a tensor array, or a named axis would become ragged.
            TypeError: If `batch_size` is not an int, a name or None.
            ValueError: If `batch_size` is negative.
        """
        axis = specs.as_axis(batch_size, "the batch axis")
        return self._changed(axes.batch_parts(self._schema, axis))

    @overload
    def unbatch(self: _Kept) -> _Kept: ...  # type: ignore[misc]
    @overload
    def unbatch(self) -> Structure: ...
    def unbatch(self) -> Structure:
        """Remove the leading axis from every tensor.

        >>> nest.TensorStructure("float32", [8, 3]).unbatch()
        TensorStructure('float32', [3])

        Returns:
            The structure of one element of this batch. A sequence gives its element.

        Raises:
            StructureError: If a leaf has no batch axis, such as a scalar or a tensor array.
        """
        return self._changed(axes.unbatch_parts(self._schema))

    def _changed(self, parts: list[Any]) -> Self:
        """Return this structure with other leaves. The user's subclasses are kept."""
        leaves = [
            new if type(old) in _CLASSES.values() or type(new) is Schema else _leaf(type(old), new)
            for old, new in zip(self._leaves, parts, strict=True)
        ]
        return cast(Self, assemble(self._schema.plan, leaves, type(self)))

    def batch_shape(self, value: object) -> TensorShape:
        """Find the batch dimensions that `value` has in front of this structure's shapes.

        >>> print(nest.TensorStructure("float64", [3]).batch_shape(np.zeros((8, 5, 3))))
        (8, 5)

        Args:
            value: A batch of this structure's values, with any number of leading axes.

        Returns:
            The leading shape that all leaves share; its rank is unknown if no leaf determines it.

        Raises:
            StructureError: If the leaves disagree, or the value does not fit apart from those axes.
        """
        return batch_shape(self._schema, value)

    def is_compatible_with(self, other: Structure) -> bool:
        """Tell whether one value could fit both structures.

        >>> any_length = nest.TensorStructure("int8", [None])
        >>> any_length.is_compatible_with(nest.TensorStructure("int8", [3]))
        True

        As in TensorFlow 1.14, tensor arrays need the same `dynamic_size`, even if one is None,
        and a ragged structure of `ragged_rank` 0 is not compatible with a dense one.

        Args:
            other: Another structure. Its size names are independent of this one's.

        Returns:
            Whether they are compatible; False if `other` is not a structure.
        """
        return isinstance(other, Structure) and are_compatible(self._schema, other._schema)

    @property
    def flat_types(self) -> list[DType]:
        """The dtype of each item of `to_tensor_list`."""
        return [item.dtype for item in tensor_lists.flat_form(self._schema)]

    @property
    def flat_shapes(self) -> list[TensorShape]:
        """The shape of each item of `to_tensor_list`."""
        return [TensorShape(item.sizes) for item in tensor_lists.flat_form(self._schema)]

    def to_tensor_list(self, value: object) -> list[Any]:
        """Validate `value`, and flatten it to a list of dense arrays.

        >>> rows = nest.RaggedTensorStructure("int64", [None, None], 1)
        >>> rows.to_tensor_list([[1, 2], [3]])
        [array([1, 2, 3]), array([0, 2, 3])]

        Args:
            value: A nest that fits this structure.

        Returns:
            The arrays that `flat_types` and `flat_shapes` describe. Sparse and ragged tensors give
            their component arrays, and Python values become NumPy arrays.

        Raises:
            StructureError: If the value does not fit, or a Python number would lose digits.
        """
        return tensor_lists.to_tensor_list(self._schema, value)

    def from_tensor_list(
        self, flat: Iterable[object], *, xp: ModuleType | str | None = None
    ) -> Any:
        """Rebuild a value from the list that `to_tensor_list` returns.

        >>> rows = nest.RaggedTensorStructure("int64", [None, None], 1)
        >>> rows.from_tensor_list([np.array([1, 2, 3]), np.array([0, 2, 3])]).to_list()
        [[1, 2], [3]]

        Args:
            flat: The arrays, in the order of `flat_types`.
            xp: An array module or its name. NumPy arrays are converted to it, and sparse and ragged
                tensors get its classes if it has any; by default they get nest's.

        Returns:
            A nest that fits this structure. Tensor arrays and `variant` scalars are returned
            unchanged, as are the Python values inside optionals and sequences.

        Raises:
            StructureError: If the arrays do not fit, or belong to another framework than `xp`.
            TypeError: If `flat` is not an ordered collection, or `xp` is not supported.
        """
        adapter = None if xp is None else adapter_named(xp)
        return tensor_lists.from_tensor_list(self._schema, flat, adapter)

    def zeros(self, xp: ModuleType | str | None = None) -> Any:
        """Make a value of zeros that fits this structure.

        >>> nest.NestedStructure({"x": nest.TensorStructure("int8", [2])}).zeros()
        {'x': array([0, 0], dtype=int8)}

        Args:
            xp: An array module or its name, such as "torch"; by default, NumPy.

        Returns:
            A nest of zeros, in which unknown and named sizes are 0 and optionals are None.

        Raises:
            StructureError: If a rank is unknown, or `xp` has no zero of a dtype.
            TypeError: If `xp` is not NumPy, PyTorch, JAX or TensorFlow.
        """
        return zeros_of(self._schema, adapter_named(xp))

    def to_legacy(self, *, xp: ModuleType | str | None = None) -> tuple[Any, Any, Any]:
        """Split this structure into TensorFlow 1's three parallel nests.

        >>> nest.TensorStructure("int8", [2]).to_legacy()
        (DType('int8'), TensorShape([Dimension(2)]), <class 'nest.Tensor'>)

        Args:
            xp: "tensorflow" for TensorFlow's dtypes, shapes and classes; by default, nest's.

        Returns:
            The `(types, shapes, classes)` that `convert_legacy_structure` takes.

        Raises:
            StructureError: If TensorFlow has no spec for a leaf.
            TypeError: If `xp` is not an array module or its name.
            ValueError: If `xp` is another framework than TensorFlow.
        """
        if xp is None:
            triples = [leaf._legacy() for leaf in self._leaves]
        elif adapter_named(xp) is TENSORFLOW:
            made = self._schema.each(_NO_SPEC, TENSORFLOW.make_spec, packed)
            triples = list(map(TENSORFLOW.legacy_triple, self._schema.specs, made))
        else:
            raise ValueError('Only TensorFlow has legacy triples: xp must be "tensorflow" or None.')
        types, shapes, classes = (self._schema.plan.pack([t[i] for t in triples]) for i in range(3))
        return types, shapes, classes

    def to_tensorflow(self) -> Any:
        """Convert this structure to TensorFlow's specs. This imports TensorFlow.

        Returns:
            A nest of `tf.TypeSpec`s, in which named sizes are unknown.

        Raises:
            StructureError: If TensorFlow has no spec for a leaf.
            ImportError: If TensorFlow is not installed.
        """
        return self._schema.fold(_NO_SPEC, TENSORFLOW.make_spec, packed)

    @functools.cached_property
    def _hash(self) -> int:
        return hash_schema(self._schema)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, HasSchema) and are_equal(self._schema, other._schema)


class LeafStructure(Structure):
    """The structure of one leaf."""

    _spec: TensorSpec

    def _set_spec(self, spec: TensorSpec) -> None:
        vars(self).update(_spec=spec, _schema=lone(spec))

    @property
    def _leaves(self) -> tuple[LeafStructure, ...]:
        return (self,)

    def _legacy(self) -> tuple[Any, Any, Any]:
        spec = self._spec
        if spec.variety is Variety.NONE or spec.inside:
            return self, self, self
        shape, cls = TensorShape(spec.sizes), specs.LEAF_TYPES[spec.variety].legacy_class
        if spec.variety is Variety.TENSOR_ARRAY:
            flags = [spec.dynamic_size, spec.infer_shape]
            if shape.rank is None and flags != [None, None]:  # The shape has no room for them.
                cls = None
            shape = flags + shape
        return spec.dtype, shape, cls or _leaf(type(self), spec._replace(names=None))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(specs.arguments_of(self._spec).values())

    def __repr__(self) -> str:
        texts = [
            _source_text(value) if position < 2 else f"{name}={_source_text(value)}"
            for position, (name, value) in enumerate(specs.arguments_of(self._spec).items())
        ]
        return f"{type(self).__name__}({', '.join(texts)})"


def _source_text(argument: object) -> str:
    is_standard = isinstance(argument, DType) and not is_opaque(argument)
    return repr(str(argument) if is_standard else argument)


class _WithDType(LeafStructure):
    @property
    def dtype(self) -> DType:
        """The dtype of the elements."""
        return self._spec.dtype


class _WithAxes(_WithDType):
    @property
    def axis_names(self) -> tuple[str | None, ...] | None:
        """A name or None for each axis; None if the rank is unknown."""
        sizes = self._spec.sizes
        return None if sizes is None else self._spec.names or (None,) * len(sizes)


@exported
class TensorStructure(_WithAxes):
    """The structure of a dense tensor of any framework.

    >>> square = nest.TensorStructure("float32", ["n", "n", None])
    >>> square.validate(np.zeros((5, 5, 3), "float32"))

    Args:
        dtype: A dtype of any framework, or its name.
        shape: For each axis a size, None for any size, or a name; or None for any rank. Within one
            value, all axes with the same name must have the same size.

    Raises:
        TypeError: If `dtype` is not a dtype, or `shape` is not a shape.
        ValueError: If a size is negative, or a name is not an identifier.
    """

    def __init__(self, dtype: DTypeLike, shape: AxesLike) -> None:
        self._set_spec(specs.dense_spec(dtype, shape))

    @property
    def shape(self) -> TensorShape:
        """What is known of the shape; a named size is unknown."""
        return TensorShape(self._spec.sizes)


@exported
class SparseTensorStructure(_WithAxes):
    """The structure of a sparse tensor of nest, SciPy, PyTorch, JAX or TensorFlow.

    >>> nest.SparseTensorStructure("float32", [4, 3]).flat_types
    [DType('int64'), DType('float32'), DType('int64')]

    It flattens to the indices, the values and the dense shape.

    Args:
        dtype: The dtype of the values, or its name.
        dense_shape: The shape of the dense equivalent, as for `TensorStructure`.

    Raises:
        TypeError: If `dtype` is not a dtype, or `dense_shape` is not a shape.
        ValueError: If a size is negative, or a name is not an identifier.
    """

    def __init__(self, dtype: DTypeLike, dense_shape: AxesLike) -> None:
        self._set_spec(specs.sparse_spec(dtype, dense_shape))

    @property
    def dense_shape(self) -> TensorShape:
        """What is known of the shape; a named size is unknown."""
        return TensorShape(self._spec.sizes)


@exported
class RaggedTensorStructure(_WithAxes):
    """The structure of a ragged tensor of nest or TensorFlow, or of uneven lists of scalars.

    >>> nest.RaggedTensorStructure("int32", [2, None], 1).validate([[1, 2], [3]])

    It flattens to the flat values, and then the row splits from the outermost to the innermost.

    Args:
        dtype: The dtype of the values, or its name.
        shape: The shape, as for `TensorStructure`. A ragged axis cannot have a name.
        ragged_rank: Axes 1 to `ragged_rank` are ragged. 0 describes one dense row of a ragged
            tensor, which becomes ragged when it is batched.
        row_splits_dtype: "int64", the default, or "int32".

    Raises:
        TypeError: If an argument has the wrong type, or `row_splits_dtype` is another dtype.
        ValueError: If `shape` has too few axes for `ragged_rank`, or names a ragged one.
    """

    def __init__(
        self,
        dtype: DTypeLike,
        shape: AxesLike,
        ragged_rank: SupportsIndex,
        row_splits_dtype: DTypeLike = "int64",
    ) -> None:
        self._set_spec(specs.ragged_spec(dtype, shape, ragged_rank, row_splits_dtype))

    @property
    def shape(self) -> TensorShape:
        """What is known of the shape; a ragged or named axis has an unknown size."""
        return TensorShape(self._spec.sizes)

    @property
    def ragged_rank(self) -> int:
        """The number of axes that row splits divide."""
        return self._spec.ragged_rank

    @property
    def row_splits_dtype(self) -> DType:
        """int32 or int64."""
        return as_dtype(self._spec.row_splits_dtype)


@exported
class TensorArrayStructure(_WithDType):
    """The structure of a `TensorArray` of nest or TensorFlow.

    >>> steps = nest.TensorArrayStructure("float32", [3], True, False)
    >>> steps.validate(nest.TensorArray("float32", dynamic_size=True))

    It cannot be batched. It flattens to one item of dtype `variant`, the tensor array itself.

    Args:
        dtype: The dtype of the elements, or its name.
        element_shape: The shape of each element, with None for any size; or None for any rank.
        dynamic_size: Whether the array grows to fit a write; None if unknown.
        infer_shape: Whether all elements must have the same shape; None if unknown.

    Raises:
        TypeError: If `dtype`, `element_shape` or a flag has the wrong type.
        ValueError: If a size is negative.
    """

    def __init__(
        self,
        dtype: DTypeLike,
        element_shape: ShapeLike,
        dynamic_size: bool | None,
        infer_shape: bool | None,
    ) -> None:
        self._set_spec(specs.tensor_array_spec(dtype, element_shape, dynamic_size, infer_shape))

    @property
    def element_shape(self) -> TensorShape:
        """What is known of each element's shape."""
        return TensorShape(self._spec.sizes)

    @property
    def dynamic_size(self) -> bool | None:
        """Whether the array grows to fit a write; None if unknown."""
        return self._spec.dynamic_size

    @property
    def infer_shape(self) -> bool | None:
        """Whether all elements must have one shape; None if unknown."""
        return self._spec.infer_shape


@exported
class NoneStructure(LeafStructure):
    """The structure of None, which stays None in a batch and flattens to no arrays.

    >>> nest.Structure.from_value(None).batch(8)
    NoneStructure()
    """

    def __init__(self) -> None:
        self._set_spec(NONE)


class _WithInside(LeafStructure):
    """A leaf that holds another structure. Nothing here recurses, since they may nest deep."""

    def _hold(self, inside: object, *arguments: Any) -> Self:
        given = inside if isinstance(inside, Structure) else NestedStructure(inside)
        make = specs.optional_spec if isinstance(self, OptionalStructure) else specs.sequence_spec
        self._set_spec(make(given._schema, *arguments))
        if self._spec.inside is given._schema:  # Nested optionals collapse into one.
            self._set(_inside=given)
        return self

    @functools.cached_property
    def _inside(self) -> Structure:
        return _as_structure(self._spec.inside)

    def _parts(self) -> list[Any]:
        """Return what it is made of, children first: leaves, layouts, and (class, *arguments)."""
        parts: list[Any] = []
        pending: list[Structure] = [self]
        while pending:
            if isinstance(each := pending.pop(), NestedStructure):
                parts.append(layout_of(each._schema.plan))
                pending += each._leaves
            elif isinstance(each, _WithInside):
                parts.append((type(each), *specs.arguments_of(each._spec).values()))
                pending.append(each._inside)
            else:
                parts.append(each)
        return parts[::-1]

    def __reduce__(self) -> tuple[Any, ...]:
        return copyreg.__newobj__, (type(self),), self._parts()  # type: ignore[attr-defined]

    def __setstate__(self, parts: list[Any]) -> None:
        loaded = _fold_parts(
            parts, lambda leaf: leaf, assemble, lambda cls, *rest: object.__new__(cls)._hold(*rest)
        )
        self._set(**vars(loaded))

    def __repr__(self) -> str:
        def holding(cls: type, inside: str, length: object = None) -> str:
            return f"{cls.__name__}({inside}{'' if length is None else f', {length!r}'})"

        return str(
            _fold_parts(self._parts(), repr, lambda p, t: source_text(p.steps(), t), holding)
        )


def _fold_parts(
    parts: list[Any],
    leaf: Callable[[Any], Any],
    nested: Callable[[Plan, list[Any]], Any],
    holding: Callable[..., Any],
) -> Any:
    results: list[Any] = []
    for part in parts:
        if isinstance(part, Layout):
            start = len(results) - plan_of(part).num_leaves
            results[start:] = [nested(plan_of(part), results[start:])]
        elif isinstance(part, tuple):
            results.append(holding(part[0], results.pop(), *part[1:]))
        else:
            results.append(leaf(part))
    return results[0]


@exported
class OptionalStructure(_WithInside):
    """The structure of a part that may be None or, in a mapping, absent.

    >>> score = nest.OptionalStructure(nest.TensorStructure("float32", []))
    >>> for row in {"score": 0.5}, {"score": None}, {}:
    ...     nest.NestedStructure({"score": score}).validate(row)

    It corresponds to TensorFlow's `OptionalSpec`.

    Args:
        structure: What the part must fit when it is present: a structure, or a nest of them.

    Raises:
        StructureError: If a leaf of `structure` is not a `Structure`.
    """

    def __init__(self, structure: object) -> None:
        self._hold(structure)

    @property
    def structure(self) -> Structure:
        """What a value other than None fits."""
        return self._inside


@exported
class SequenceStructure(_WithInside):
    """The structure of a list, a tuple or a `tf.data.Dataset` whose items are all alike.

    >>> messages = nest.SequenceStructure({"role": nest.TensorStructure("string", [])})
    >>> messages.validate([{"role": "user"}, {"role": 1}])
    Traceback (most recent call last):
    nest.StructureError: ... at [1]['role']: expected string (), but found 1, ...

    It corresponds to TensorFlow's `DatasetSpec`.

    Args:
        element: What each item must fit: a structure, or a nest of them.
        length: The number of items, as an int or a name; by default, any.

    Raises:
        StructureError: If a leaf of `element` is not a `Structure`.
        TypeError: If `length` is not an int, a name or None.
        ValueError: If `length` is negative.
    """

    def __init__(self, element: object, length: DimensionLike | str = None) -> None:
        self._hold(element, length)

    @property
    def element(self) -> Structure:
        """What each item fits."""
        return self._inside

    @property
    def length(self) -> int | str | None:
        """The number of items: a size, a name, or None for any."""
        return (specs.axes_of(self._spec) or [None])[0]


@exported
class NestedStructure(Structure, Description):
    """The structure of a nest, written as the same nest with a structure at each leaf.

    >>> scalar = nest.TensorStructure("int32", [])
    >>> nest.NestedStructure({"a": [scalar], "b": scalar}).validate({"a": [1], "b": 2})

    Args:
        nested_structure: A container of structures, at any depth. Dicts, lists, tuples, namedtuples
            and records keep their types. Any other mapping is stored as a dict, a list subclass as
            a list, and any other sequence as a tuple.

    Raises:
        StructureError: If a leaf is not a `Structure`, or the argument is not a container.
    """

    def __init__(self, nested_structure: object) -> None:
        leaves, plan = walker_of(None).plan((nested_structure,), None, SAME_TYPES, False)
        for index, leaf in enumerate(leaves):
            if not isinstance(leaf, Structure):
                remedy = "; write NoneStructure()" if leaf is None else ""
                detail = f"found {format_value(leaf)}{remedy}"
                raise error_at(leaf_path(plan.steps(), index), "Expected a Structure", detail)
        if isinstance(nested_structure, Structure):
            raise StructureError(
                "NestedStructure takes a nest of structures; use a single one as it is."
            )
        self._set(**vars(assemble(stored_plan(plan), leaves)))

    @property
    def nested_structure(self) -> Any:
        """A new copy of the nest, with a structure at each leaf."""
        return self._schema.plan.pack(self._leaves)

    @functools.cached_property
    def _leaves(self) -> tuple[LeafStructure, ...]:
        return tuple([_leaf(_CLASSES[spec.variety], spec) for spec in self._schema.specs])

    def _described(self) -> Plan:
        return self._schema.plan

    def __repr__(self) -> str:
        texts = list(map(repr, self._leaves))
        return f"NestedStructure({source_text(self._schema.plan.steps(), texts)})"

    def __getstate__(self) -> tuple[Layout, tuple[LeafStructure, ...]]:
        return layout_of(self._schema.plan), self._leaves

    def __setstate__(self, state: tuple[Layout, tuple[LeafStructure, ...]]) -> None:
        layout, leaves = state
        self._set(**vars(assemble(plan_of(layout), leaves)))


_CLASSES: dict[Variety, type[LeafStructure]] = {
    Variety.DENSE: TensorStructure,
    Variety.SPARSE: SparseTensorStructure,
    Variety.RAGGED: RaggedTensorStructure,
    Variety.TENSOR_ARRAY: TensorArrayStructure,
    Variety.NONE: NoneStructure,
    Variety.OPTIONAL: OptionalStructure,
    Variety.SEQUENCE: SequenceStructure,
}


def _leaf(cls: type[LeafStructure], spec: TensorSpec) -> LeafStructure:
    leaf = object.__new__(cls)
    leaf._set_spec(spec)
    return leaf


def _as_structure(part: Any) -> Structure:
    """Return the structure of a spec or a schema, and a structure as it is."""
    if type(part) is Schema:
        return assemble(part.plan, part.specs)
    return _leaf(_CLASSES[part.variety], part) if type(part) is TensorSpec else part


@untraced
def assemble(plan: Plan, parts: Sequence[Any], cls: type = NestedStructure) -> Structure:
    """Return the structure that has a stored plan, and at each leaf a part or a structure.

    Unlike `schema.joined`, it keeps the leaf structures themselves, which may be of subclasses.
    """
    if plan is LONE_LEAF:
        return _as_structure(parts[0])
    structure: Structure = object.__new__(cls)
    if set(map(type, parts)) != {TensorSpec}:
        leaves: list[Any] = list(map(_as_structure, parts))
        if any(issubclass(each, NestedStructure) for each in set(map(type, leaves))):
            inlined = plan.pack([getattr(leaf, "nested_structure", leaf) for leaf in leaves])
            leaves, plan = walker_of(None).plan((inlined,), None, SAME_TYPES, False)
        structure._set(_leaves=tuple(leaves))
        parts = [leaf._spec for leaf in leaves]
    structure._set(_schema=Schema(plan, tuple(parts)))
    return structure
