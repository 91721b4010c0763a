"""Strategies for Hypothesis, to fuzz code that takes nests, shapes, dtypes or structures."""

from __future__ import annotations

import collections
import dataclasses
import math
from typing import TYPE_CHECKING, Any, NamedTuple

import attrs

from nest._base.importing import require
from nest._dtypes.dtype import STANDARD, DType, is_opaque
from nest._shapes.shape import TensorShape
from nest._structures.axes import with_sizes
from nest._structures.schema import schema_of
from nest._structures.structure import (
    NestedStructure,
    NoneStructure,
    RaggedTensorStructure,
    SparseTensorStructure,
    Structure,
    TensorArrayStructure,
    TensorStructure,
)
from nest._tensors.ragged import unchecked_ragged
from nest._tensors.sparse import SparseTensor
from nest._tensors.spec import TensorSpec, Variety
from nest._tensors.tensor_array import TensorArray

if TYPE_CHECKING:
    from hypothesis import strategies as st
else:
    st = require("hypothesis.strategies")

__all__ = ["dtypes", "nests", "shapes", "structures", "values"]

_SIZES = st.integers(0, 4)
_FLAGS = st.sampled_from([False, True, None])
_KEYS = st.text("abc", max_size=2) | st.integers(-1, 12) | st.none() | st.tuples(st.integers(0, 2))


class Pair(NamedTuple):
    first: Any
    second: Any


@dataclasses.dataclass(frozen=True)
class Tagged:
    value: Any
    tag: str = dataclasses.field(default="", metadata={"static": True})


@attrs.frozen
class Box:
    content: Any


def nests(leaves: st.SearchStrategy[Any]) -> st.SearchStrategy[Any]:
    """Return a strategy for nests around `leaves`, from a lone leaf to several levels.

    >>> from hypothesis import given, strategies as st
    >>> @given(nest.testing.strategies.nests(st.integers()))
    ... def test_round_trip(x):
    ...     assert nest.pack_sequence_as(x, nest.flatten(x)) == x
    >>> test_round_trip()

    The containers are lists, tuples, deques, dicts of mixed keys and their `collections` kin, a
    namedtuple, a dataclass with a static field, and an attrs class.
    """

    def containers(children: st.SearchStrategy[Any]) -> st.SearchStrategy[Any]:
        lists = st.lists(children, max_size=4)
        dicts = st.dictionaries(_KEYS, children, max_size=4)
        return st.one_of(
            _plain_containers(children),
            lists.map(collections.deque),
            dicts.map(collections.OrderedDict),
            dicts.map(lambda items: collections.defaultdict(list, items)),
            st.builds(Pair, children, children),
            st.builds(Tagged, children, st.sampled_from("xy")),
            st.builds(Box, children),
        )

    return st.recursive(leaves, containers, max_leaves=12)


def _plain_containers(children: st.SearchStrategy[Any]) -> st.SearchStrategy[Any]:
    lists = st.lists(children, max_size=4)
    return st.one_of(lists, lists.map(tuple), st.dictionaries(_KEYS, children, max_size=4))


def shapes() -> st.SearchStrategy[TensorShape]:
    """Return a strategy for small shapes, with unknown sizes and sometimes an unknown rank.

    >>> from hypothesis import find
    >>> find(nest.testing.strategies.shapes(), lambda shape: shape.num_elements() == 4).rank > 0
    True
    """
    return (st.lists(_SIZES | st.none(), max_size=4) | st.none()).map(TensorShape)


def dtypes() -> st.SearchStrategy[DType]:
    """Return a strategy for the dtypes that plain NumPy has: bool, numbers and string.

    >>> from hypothesis import find
    >>> find(nest.testing.strategies.dtypes(), lambda dtype: dtype.is_complex)
    DType('complex64')
    """
    excluded = ("bfloat", "float8", "variant")
    return st.sampled_from([d for name, d in STANDARD.items() if not name.startswith(excluded)])


def structures() -> st.SearchStrategy[Structure]:
    """Return a strategy for structures of every class, nested in lists, tuples and dicts.

    >>> from hypothesis import find
    >>> find(nest.testing.strategies.structures(), lambda s: s.flat_types).flat_types
    [DType('bool')]
    """
    leaves = st.one_of(
        st.builds(TensorStructure, dtypes(), shapes()),
        st.builds(SparseTensorStructure, dtypes(), shapes()),
        _ragged_structures(),
        st.builds(TensorArrayStructure, dtypes(), shapes(), _FLAGS, _FLAGS),
        st.just(NoneStructure()),
    )
    nested = st.recursive(leaves, _plain_containers, max_leaves=8)
    return nested.map(lambda x: x if isinstance(x, Structure) else NestedStructure(x))


@st.composite
def _ragged_structures(draw: st.DrawFn) -> Structure:
    shape = draw(shapes().filter(lambda shape: shape.rank != 0))
    ragged_rank = draw(st.integers(0, (shape.rank or 3) - 1))
    splits_dtype = draw(st.sampled_from(["int64", "int32"]))
    return RaggedTensorStructure(draw(dtypes()), shape, ragged_rank, splits_dtype)


def values(structure: Structure) -> st.SearchStrategy[Any]:
    """Return a strategy for NumPy values that fit `structure`, with open sizes up to 4.

    >>> from hypothesis import find
    >>> find(nest.testing.strategies.values(nest.TensorStructure("int8", [None])), np.any)
    array([1], dtype=int8)

    Within one value, the axes of one name have one size.
    """
    if not isinstance(structure, Structure):
        raise TypeError("values takes a Structure; wrap a nest of them in NestedStructure.")
    schema = schema_of(structure)
    plan, specs = schema.plan, schema.specs
    for spec in specs:
        if spec.variety != Variety.NONE and (is_opaque(spec.dtype) or spec.dtype == "variant"):
            raise TypeError(f"Cannot make values of dtype {spec.dtype}.")

    def leaves(sizes: dict[str, int]) -> st.SearchStrategy[Any]:
        return st.tuples(*(_leaf(with_sizes(spec, sizes)) for spec in specs))

    names = schema.names()
    named_sizes = st.fixed_dictionaries(dict.fromkeys(names, _SIZES))
    return (named_sizes.flatmap(leaves) if names else leaves({})).map(plan.pack)


@st.composite
def _leaf(draw: st.DrawFn, spec: TensorSpec) -> Any:
    variety, dtype, sizes, ragged_rank = spec.variety, spec.dtype, spec.sizes, spec.ragged_rank
    if variety == Variety.NONE:
        return None
    if sizes is None:
        least = ragged_rank + (variety == Variety.RAGGED)
        sizes = (None,) * draw(st.integers(least, least + 2))
    shape = [draw(_SIZES) if size is None else size for size in sizes]
    if variety == Variety.SPARSE:
        index = st.tuples(*(st.integers(0, max(size - 1, 0)) for size in shape))
        rows = sorted(draw(st.sets(index, max_size=min(math.prod(shape), 4))))
        indices = require("numpy").array(rows, "int64").reshape(len(rows), len(shape))
        return SparseTensor(indices, draw(_arrays(dtype, [len(rows)])), shape)
    if variety == Variety.TENSOR_ARRAY:
        size = draw(_SIZES)
        array = TensorArray(dtype, size, spec.dynamic_size, spec.sizes, spec.infer_shape)
        return array.unstack(draw(_arrays(dtype, [size, *shape])))
    if not ragged_rank:
        return draw(_arrays(dtype, shape))
    partitions, count = [], shape[0]
    for length in sizes[1 : ragged_rank + 1]:
        lengths = [draw(st.integers(0, 3)) if length is None else length for _ in range(count)]
        splits = require("numpy").cumsum([0, *lengths]).astype(str(spec.row_splits_dtype))
        partitions.append((splits, length))
        count = sum(lengths)
    return unchecked_ragged(draw(_arrays(dtype, [count, *shape[ragged_rank + 1 :]])), partitions)


def _arrays(dtype: DType, shape: list[int]) -> st.SearchStrategy[Any]:
    arrays: Any = require("hypothesis.extra.numpy").arrays
    if dtype == "string":
        return arrays(object, tuple(shape), elements=st.text(max_size=3))  # type: ignore[no-any-return]
    if dtype.name.startswith(("bfloat", "float8")):  # Hypothesis knows only NumPy's own.
        floats = arrays("float64", tuple(shape), elements=st.floats(dtype.min, dtype.max))
        return floats.map(lambda array: array.astype(dtype.dtype))  # type: ignore[no-any-return]
    return arrays(dtype.dtype, tuple(shape))  # type: ignore[no-any-return]
