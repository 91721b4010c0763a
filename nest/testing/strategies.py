"""Strategies for Hypothesis, to fuzz code that takes nests, shapes, dtypes or structures."""

from __future__ import annotations

import collections
import dataclasses
import functools
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import attrs

from nest._base.importing import require
from nest._dtypes.dtype import STANDARD, DType
from nest._shapes.shape import TensorShape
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
from nest.testing._values import values_of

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


_SEQUENCES: list[Callable[[Any], Any]] = [
    list,
    tuple,
    collections.deque,
    functools.partial(collections.deque, maxlen=4),
]
_MAPPINGS: list[Callable[[Any], Any]] = [dict, collections.OrderedDict]
_MAPPINGS += [functools.partial(collections.defaultdict, factory) for factory in (list, int)]
_RECORDS: list[Callable[[Any], Any]] = [
    Pair._make,
    lambda pair: Box(pair[0]),
    lambda pair: Tagged(pair[0], "x"),
    lambda pair: Tagged(pair[0], "y"),
]


def _made(make: Callable[[Any], Any], children: Any) -> Any:
    return make(children)


def nests(leaves: st.SearchStrategy[Any]) -> st.SearchStrategy[Any]:
    """Generate nests, from a single leaf to several levels of containers.

    >>> from hypothesis import given, strategies as st
    >>> @given(nest.testing.strategies.nests(st.integers()))
    ... def test_round_trip(x):
    ...     assert nest.pack_sequence_as(x, nest.flatten(x)) == x
    >>> test_round_trip()

    Args:
        leaves: A strategy for the leaves.

    Returns:
        A strategy for nests of lists, tuples, deques, dicts with keys of mixed types, ordered and
        default dicts, a namedtuple, a dataclass with a static field, and an attrs class.
    """

    def containers(children: st.SearchStrategy[Any]) -> st.SearchStrategy[Any]:
        # Each mention of `children` multiplies the length of the strategy's repr.
        return st.one_of(
            st.builds(_made, st.sampled_from(_SEQUENCES), st.lists(children, max_size=4)),
            st.builds(
                _made, st.sampled_from(_MAPPINGS), st.dictionaries(_KEYS, children, max_size=4)
            ),
            st.builds(_made, st.sampled_from(_RECORDS), st.lists(children, min_size=2, max_size=2)),
        )

    return st.recursive(leaves, containers, max_leaves=12)


def _plain_containers(children: st.SearchStrategy[Any]) -> st.SearchStrategy[Any]:
    lists = st.lists(children, max_size=4)
    return st.one_of(lists, lists.map(tuple), st.dictionaries(_KEYS, children, max_size=4))


def shapes() -> st.SearchStrategy[TensorShape]:
    """Generate partly known shapes.

    >>> from hypothesis import find
    >>> find(nest.testing.strategies.shapes(), lambda shape: shape.rank == 1).rank
    1

    Returns:
        A strategy for `TensorShape`s with up to 4 axes of sizes up to 4. Any size, or the rank, may
        be unknown.
    """
    return (st.lists(_SIZES | st.none(), max_size=4) | st.none()).map(TensorShape)


def dtypes() -> st.SearchStrategy[DType]:
    """Generate the dtypes that plain NumPy has.

    >>> from hypothesis import find
    >>> find(nest.testing.strategies.dtypes(), lambda dtype: dtype.is_complex)
    DType('complex64')

    Returns:
        A strategy for `DType`s: bool, the integers, floats and complex numbers, and string.
    """
    excluded = ("bfloat", "float8", "variant")
    return st.sampled_from([d for name, d in STANDARD.items() if not name.startswith(excluded)])


def structures() -> st.SearchStrategy[Structure]:
    """Generate structures.

    >>> from hypothesis import find
    >>> find(nest.testing.strategies.structures(), lambda s: s.flat_types).flat_types
    [DType('bool')]

    Returns:
        A strategy for the structures of tensors and None, nested in lists, tuples and dicts. They
        have no optionals, sequences or named sizes.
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


def values(
    structure: Structure,
    *,
    elements: object = None,
    sizes: st.SearchStrategy[int] | Mapping[str, st.SearchStrategy[int]] | None = None,
) -> st.SearchStrategy[Any]:
    """Generate NumPy values that fit a structure.

    >>> from hypothesis import find, strategies as st
    >>> from nest.testing.strategies import values
    >>> ids = values(nest.TensorStructure("int8", [None]), elements=st.integers(1, 99))
    >>> find(ids, lambda x: len(x) > 2)
    array([1, 1, 1], dtype=int8)

    Args:
        structure: The `Structure` that every value fits.
        elements: A strategy for the tensors' scalars, or a nest of strategies, which may leave keys
            out; by default, any scalar of each dtype.
        sizes: A strategy for all unknown sizes, or a dict of strategies by name; by default, sizes
            are at most 33.

    Returns:
        A strategy for nests. Within one, all axes with the same name have the same size.

    Raises:
        StructureError: If `elements` or `sizes` does not match the structure, or a dtype is opaque,
            or `variant` with no `elements`.
        TypeError: If `structure` is not a `Structure`.
    """
    if not isinstance(structure, Structure):
        raise TypeError("values takes a Structure; wrap a nest of them in NestedStructure.")
    return values_of(schema_of(structure), elements, sizes)
