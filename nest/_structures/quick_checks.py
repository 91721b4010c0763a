"""Telling quickly that a value fits. No is always safe, since `checking` then looks again."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from types import NoneType
from typing import Any, NamedTuple, TypeAlias

from nest._base.errors import StructureError
from nest._dtypes.dtype import STANDARD, DType, as_dtype
from nest._dtypes.fitting import FLOAT, INTEGER, is_numeric, level_of, quick_bounds
from nest._structures.fitting import describe_as, fits_anything, fits_but_for_sizes
from nest._structures.pairing import SpareKeys, items_of
from nest._structures.schema import Schema
from nest._tensors.adapters import recognise
from nest._tensors.python_values import chained
from nest._tensors.spec import TensorSpec, Variety
from nest._traversal import DEFAULT, Plan, Step, all_are, are_within, fold
from nest._traversal.kinds import Node

MATCHINGS = {False: SpareKeys(), True: SpareKeys(allow_extra=True)}  # by `allow_extra`
# It is given a value and the size of each name so far, to which it adds.
_Test: TypeAlias = Callable[[Any, dict[str, int]], bool]
_Scalars: TypeAlias = dict[type, tuple[float, float, bool] | None]
_NO_LEAVES: frozenset[int] = frozenset()
_DENSE, _RAGGED, _STRING = Variety.DENSE, Variety.RAGGED, STANDARD["string"]
_MAX_DEPTH = 32  # Tests call the tests of their children.


def fits(
    schema: Schema, value: object, sizes: dict[str, int], same_kind: bool, allow_extra: bool
) -> bool:
    """`sizes` receives the size of each name."""
    try:
        if not schema.has_insides:
            matching = MATCHINGS[allow_extra]
            leaves = DEFAULT.walker.follow(schema.plan, value, None, matching, _NO_LEAVES)
            return _all_fit(schema.specs, leaves, sizes, same_kind)
        if (test := schema.tests.get(options := (same_kind, allow_extra))) is None:
            if schema.depth > _MAX_DEPTH:
                return False
            test = schema.tests[options] = _prepared(schema, same_kind, allow_extra)
        return test(value, sizes)
    except (StructureError, RuntimeError):  # Another thread may be adding to a dict.
        return False


def _all_fit(
    specs: Iterable[TensorSpec], leaves: Sequence[Any], sizes: dict[str, int], same_kind: bool
) -> bool:
    cls: type | None = None
    own_dtype = dtype = None  # the latest, which the next leaf often has too
    for spec, leaf in zip(specs, leaves):  # noqa: B905 - the keyword makes zip slow to start
        if type(leaf) is not cls:
            cls = type(leaf)
            adapter, usual = recognise(cls) or (None, _DENSE)
        try:
            # Most leaves are dense arrays of the very dtype, which need not be described.
            if adapter is None:
                if _has_fitting_scalars(spec, _scalars_of(spec.dtype), leaf, sizes):
                    continue
            elif spec.variety is _DENSE and adapter.variety(leaf, usual) is _DENSE:
                if (found := leaf.dtype) is not own_dtype:
                    own_dtype, dtype = found, as_dtype(found)
                    if dtype is _STRING and getattr(found, "kind", "") == "O":
                        dtype = None  # Only the objects tell whether they are text.
                if dtype is spec.dtype and _bind(spec, leaf.shape, sizes):
                    continue
        except (TypeError, ValueError, RuntimeError):  # Not every tensor has a shape yet.
            pass
        if not _fits(spec, leaf, sizes, same_kind):
            return False
    return True


@functools.lru_cache(64)
def _scalars_of(dtype: DType) -> _Scalars:
    """Return the classes of Python's scalars that fit `dtype`, each with any bounds."""
    if not is_numeric(dtype):
        return {str: None, bytes: None} if dtype is _STRING else {}
    if level_of(dtype) < INTEGER:
        return {bool: None}
    bounds = quick_bounds(dtype, False)
    if level_of(dtype) < FLOAT:
        return {int: bounds}
    return {int: bounds, float: None if dtype.name == "float64" else bounds}


def _has_fitting_scalars(
    spec: TensorSpec, scalars: _Scalars, leaf: Any, sizes: dict[str, int]
) -> bool:
    """Decide for a Python scalar, or nested lists of them, all of one class."""
    if spec.variety is not _DENSE and spec.variety is not _RAGGED:
        return False
    items: list[Any] = [leaf]
    shape: list[int | None] = []
    for axis, declared in enumerate(spec.sizes or ()):
        if not all_are(items, list):
            return False
        if len(items) == 1:
            items = items[0]
            shape.append(len(items))
            continue
        lengths = set(map(len, items))
        if len(lengths) > 1 and (declared is not None or axis > spec.ragged_rank):
            return False
        shape.append(lengths.pop() if len(lengths) == 1 else None)
        items = chained(items)
    if len(shape) < spec.ragged_rank or not _bind(spec, shape, sizes):
        return False
    if not items:
        return True
    if (cls := type(items[0])) not in scalars or not all_are(items, cls):
        return False
    return (bounds := scalars[cls]) is None or are_within(items, *bounds)


def _fits(spec: TensorSpec, leaf: object, sizes: dict[str, int], same_kind: bool) -> bool:
    try:
        found = describe_as(spec, leaf, same_kind)
    except (TypeError, ValueError):
        return False
    is_alike = fits_but_for_sizes(spec, found, same_kind)
    return is_alike and (found.sizes is None or _bind(spec, found.sizes, sizes))


def _bind(spec: TensorSpec, shape: Sequence[Any], sizes: dict[str, int]) -> bool:
    """Tell whether `shape` is plain and fits, and note the sizes that it gives to names."""
    declared, names = spec.sizes, spec.names
    if declared is None or len(declared) != len(shape):
        return declared is None
    for axis, size in enumerate(shape):
        if type(size) is int:
            name = names and names[axis]
            expected = sizes.setdefault(name, size) if name else declared[axis]
            if expected != size and expected is not None:
                return False
        elif size is not None:  # Comparing a symbolic size would pin it in the trace.
            return False
    return True


class _Check(NamedTuple):
    """A test, and what its container can accept without calling it."""

    test: _Test
    scalars: _Scalars = {}  # noqa: RUF012 (it is never changed)


def _prepared(schema: Schema, same_kind: bool, allow_extra: bool) -> _Test:
    """Prepare a test for records, in which a walk would have to ask about every absent key."""

    def leaf(spec: TensorSpec, inside: Any = None) -> _Check:
        if spec.variety is Variety.OPTIONAL:
            test, scalars = inside
            return _Check(lambda x, sizes: x is None or test(x, sizes), scalars | {NoneType: None})
        if spec.variety is Variety.SEQUENCE:
            return _Check(_sequence_test(spec, inside.test))
        return _tensor_check(spec, same_kind)

    def container(step: Step, checks: list[_Check]) -> _Check:
        if step.type is dict:
            return _Check(_dict_test(dict(zip(step.keys, checks, strict=True)), allow_extra))
        return _Check(_container_test(step, [check.test for check in checks], allow_extra))

    def nest(plan: Plan, checks: list[_Check]) -> _Check:
        return fold(plan.steps(), checks, container)

    return schema.fold("Cannot check", leaf, nest).test


def _tensor_check(spec: TensorSpec, same_kind: bool) -> _Check:
    if fits_anything(spec):
        return _Check(lambda value, sizes: True)
    specs, scalars = (spec,), _scalars_of(spec.dtype)
    alone = scalars if spec.variety is _DENSE and not spec.sizes else {}

    def test(value: Any, sizes: dict[str, int]) -> bool:
        if type(value) is list and _has_fitting_scalars(spec, scalars, value, sizes):
            return True
        bounds = alone.get(type(value), ())
        if bounds is None or (bounds and bounds[0] <= value <= bounds[1]):
            return True
        return _all_fit(specs, (value,), sizes, same_kind)

    return _Check(test, alone)


def _sequence_test(spec: TensorSpec, item_test: _Test) -> _Test:
    has_length = bool(spec.names) or spec.sizes != (None,)

    def test(value: Any, sizes: dict[str, int]) -> bool:
        items = value if type(value) is list else items_of(value)
        if items is None or (has_length and not _bind(spec, (len(items),), sizes)):
            return False
        for item in items:  # noqa: SIM110 (a generator is slower)
            if not item_test(item, sizes):
                return False
        return True

    return test


def _dict_test(checks: dict[Any, _Check], allow_extra: bool) -> _Test:
    # Only an optional has None among its scalars.
    required = [key for key, check in checks.items() if NoneType not in check.scalars]
    scalars = {key: check.scalars for key, check in checks.items()}

    def test(value: Any, sizes: dict[str, int]) -> bool:
        if type(value) is not dict:
            node = DEFAULT.walker.table.split(value)
            if node is None or node.family != "mapping":
                return False
            value = dict(zip(node.keys, node.children, strict=True))
        for key, child in value.items():
            if key not in scalars:
                if not allow_extra:
                    return False
            elif (bounds := scalars[key].get(type(child), ())) is not None:
                is_within = bounds and bounds[0] <= child <= bounds[1]
                if not is_within and not checks[key].test(child, sizes):
                    return False
        for key in required:  # noqa: SIM110 (a generator is slower)
            if key not in value:
                return False
        return True

    return test


def _container_test(step: Step, tests: list[_Test], allow_extra: bool) -> _Test:
    first = Node(step.kind, step.type, step.keys, (), step.context)
    align, plain = MATCHINGS[allow_extra].align, step.type if step.type in (list, tuple) else None

    def test(value: Any, sizes: dict[str, int]) -> bool:
        if type(value) is not plain or len(value) != len(tests):
            value = align(first, DEFAULT.walker.table.split(value), ..., value, 1)
        for position, each in enumerate(tests):  # noqa: SIM110 (a generator is slower)
            if not each(value[position], sizes):
                return False
        return True

    return test
