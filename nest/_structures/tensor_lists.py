"""Between a value and the flat list of its plain arrays."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from nest._base.arguments import check_ordered
from nest._base.errors import Path, error_at
from nest._base.importing import require
from nest._base.wording import an_instance, counted, format_key
from nest._dtypes.dtype import STANDARD, DType, as_dtype
from nest._shapes.shape import Sizes, TensorShape
from nest._structures.axes import with_sizes
from nest._structures.checking import check
from nest._structures.fitting import fits_anything, leaf_fault, read_as
from nest._structures.pairing import expand, leaves_of
from nest._structures.quick_checks import MATCHINGS
from nest._structures.schema import Place, Schema
from nest._structures.stand_ins import holds_objects
from nest._tensors.adapters import NUMPY, TENSORFLOW, adapter_of, recognise
from nest._tensors.adapters.adapter import Adapter
from nest._tensors.casting import can_hold
from nest._tensors.dense import widened
from nest._tensors.describing import describe_value
from nest._tensors.python_values import Levels, PythonTensor
from nest._tensors.ragged import (
    RaggedTensor,
    ragged_parts,
    row_splits_of,
    unchecked_ragged,
    with_row_length,
)
from nest._tensors.sparse import SparseTensor, as_sparse, concrete_layout, unchecked_sparse
from nest._tensors.spec import TensorSpec, Variety, dense_part
from nest._tensors.tensor import Tensor
from nest._traversal import SAME_TYPES, walker_of
from nest._traversal.operations import find_differences

_MISFIT = "The tensor list does not fit"
_DENSE_OR_RAGGED = (Variety.DENSE, Variety.RAGGED)


class Item(NamedTuple):
    dtype: DType
    sizes: Sizes | None


def flat_form(schema: Schema) -> list[Item]:
    return [item for spec in schema.specs for item in _items(spec)]


def _items(spec: TensorSpec) -> list[Item]:
    variety, dtype, sizes, ragged_rank = spec[:4]
    if variety in _DENSE_OR_RAGGED and not ragged_rank:
        return [Item(dtype, sizes)]
    if variety is Variety.SPARSE:
        rank, int64 = None if sizes is None else len(sizes), STANDARD["int64"]
        return [Item(int64, (None, rank)), Item(dtype, (None,)), Item(int64, (rank,))]
    if variety is Variety.RAGGED:
        shape, splits_dtype = TensorShape(sizes), as_dtype(spec.row_splits_dtype)
        counts = [(shape[0] + 1).value, *[None] * (ragged_rank - 1)]
        values = Item(dtype, sizes and (None, *sizes[ragged_rank + 1 :]))
        return [values, *(Item(splits_dtype, (count,)) for count in counts)]
    return [] if variety is Variety.NONE else [Item(STANDARD["variant"], ())]


def to_tensor_list(schema: Schema, value: object) -> list[Any]:
    sizes, leaves = check(schema, value), iter(leaves_of(schema, value))
    by_leaf = schema.each(
        "Cannot flatten the value", lambda s: _flatten_leaf(with_sizes(s, sizes), next(leaves))
    )
    return [item for items in by_leaf for item in items]


def _flatten_leaf(spec: TensorSpec, leaf: Any) -> Sequence[Any]:
    if spec.variety == Variety.NONE:
        return []
    if spec.inside is not None or fits_anything(spec):
        return [leaf]
    if (levels := read_as(spec, leaf)) is not None:
        return _arrays(spec, levels)
    if spec.variety == Variety.SPARSE:
        sparse = as_sparse(leaf)
        return widened(sparse.indices), sparse.values, widened(sparse.dense_shape)
    if spec.ragged_rank:
        flat_values, partitions = ragged_parts(leaf)
        return [flat_values, *(splits for splits, _ in partitions)]
    return [leaf]


def _arrays(spec: TensorSpec, levels: Levels) -> list[Any]:
    """Return the flat form of Python's values. Below an empty list, `spec` gives the sizes."""
    rank = spec.ragged_rank
    declared = spec.sizes or (None,) * (0 if levels.items else rank + 1)
    lengths = [*levels.lengths, *[[]] * (len(declared) - len(levels.lengths))]
    sizes = [*levels.sizes, *(size or 0 for size in declared[len(levels.lengths) :])]
    shape: Any = (sum(lengths[rank]), *sizes[rank + 1 :]) if lengths else ()
    if spec.dtype == "variant":
        values = require("numpy").fromiter(levels.items, object, len(levels.items)).reshape(shape)
    else:
        values = _exact_array(PythonTensor(shape, levels.items), spec.dtype)
    return [values, *(row_splits_of(each, spec.row_splits_dtype) for each in lengths[1 : rank + 1])]


def _exact_array(tensor: PythonTensor, dtype: DType) -> Any:
    """Validation lets a float dtype take any number in its range, since it converts nothing."""
    if dtype.is_floating or dtype.is_complex:
        for number in tensor.misfits(dtype, exactly=True):
            if not hasattr(number, "dtype"):  # NumPy's scalars have this very dtype.
                raise TypeError(f"{dtype} would round {format_key(number)}; cast it first")
    return tensor.to_numpy(dtype)


def from_tensor_list(schema: Schema, flat: Iterable[object], target: Adapter | None) -> Any:
    check_ordered(flat)
    counts = [len(_items(spec)) for spec in schema.specs]
    total = sum(counts)
    items = list(itertools.islice(flat, total + 1))
    if len(items) != total:
        found = "more" if len(items) > total else len(items)
        detail = f"the structure has {counted(total, 'tensor')}, but the list has {found}"
        raise error_at((), _MISFIT, detail)
    remaining = iter(items)
    groups = (list(itertools.islice(remaining, count)) for count in counts)
    leaves = schema.each(_MISFIT, lambda spec: _rebuild_leaf(spec, next(groups), target))
    value = schema.plan.pack(leaves)
    if schema.has_insides or schema.names():
        check(schema, value)
    return value


def _rebuild_leaf(spec: TensorSpec, items: Sequence[Any], target: Adapter | None) -> Any:
    if spec.variety == Variety.NONE:
        return None
    leaf = SparseTensor(*items) if spec.variety == Variety.SPARSE else items[0]
    for axis in range(spec.ragged_rank, 0, -1):
        ragged = RaggedTensor.from_row_splits(leaf, items[axis])
        leaf = with_row_length(ragged, TensorShape(spec.sizes)[axis].value)
    if spec.inside is None and (fault := leaf_fault(spec, leaf)):
        raise TypeError(fault)
    if target is None or fits_anything(spec) or spec.variety is Variety.TENSOR_ARRAY:
        return leaf
    return (_moved_inside if spec.inside else _in_framework)(spec, leaf, target)


def _moved_inside(spec: TensorSpec, value: Any, target: Adapter) -> Any:
    """Convert the tensors in an optional or a sequence. Lists, datasets and variants stay."""
    walker, tensor_paths = walker_of(None), set()

    def note(path: Path, place: object, leaf: Any) -> None:
        if isinstance(leaf, (Tensor, SparseTensor, RaggedTensor)) and not holds_objects(leaf):
            tensor_paths.add(path)

    find_differences(walker.table, Place(spec), value, None, MATCHINGS[False], note, expand)
    leaves, plan = walker.plan((value,), None, SAME_TYPES, True)
    for number, (path, leaf) in enumerate(zip(plan.paths(), leaves, strict=True)):
        if path in tensor_paths:
            leaves[number] = _in_framework(describe_value(leaf), leaf, target)
    return plan.pack(leaves)


def _in_framework(spec: TensorSpec, leaf: Any, target: Adapter) -> Any:
    """Return a tensor that fits `spec` in the arrays of `target`, and in its class if any."""
    if spec.variety is not Variety.SPARSE and not spec.ragged_rank:
        return _moved(_flatten_leaf(spec, leaf)[0], target)
    values = _moved(dense_part(leaf), target)
    is_own = spec.variety in target.composites and adapter_of(values) is target
    if spec.ragged_rank:
        partitions = ragged_parts(leaf)[1]
        if not is_own:
            return unchecked_ragged(values, partitions)
        return target.make_ragged(values, [(_moved(each, target), n) for each, n in partitions])
    if not is_own:
        return unchecked_sparse(leaf.indices, values, leaf.dense_shape)
    if target is TENSORFLOW:  # Only its indices and shape may be traced.
        indices, shape = (_moved(widened(x), target) for x in (leaf.indices, leaf.dense_shape))
    else:
        indices, shape = concrete_layout(leaf)
    return target.make_sparse((indices, values, shape), None)


def _moved(array: Any, target: Adapter) -> Any:
    if not recognise(type(array)):
        raise TypeError(f"{an_instance(type(array))} cannot move to {target.name}; convert it")
    if (adapter := adapter_of(array)) is not NUMPY and adapter is not target:
        raise TypeError(f"xp is {target.name}, but this is in {adapter.name}; convert it")
    if adapter is target or not can_hold(target, array):
        return array
    dtype = as_dtype(array.dtype)
    if dtype.size and target.stored_dtype(dtype) != dtype:
        raise TypeError(f"JAX makes {dtype} only with jax_enable_x64 set")
    return target.from_numpy(NUMPY.xp.asarray(array), None)
