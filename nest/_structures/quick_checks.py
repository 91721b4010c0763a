"""Telling quickly that a value fits. No is always safe, since `checking` then looks again."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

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
        if schema.depth > _MAX_DEPTH:
            return False
        if (test := schema.tests.get((same_kind, allow_extra))) is None:
            test = schema.tests[same_kind, allow_extra] = _test(schema, same_kind, allow_extra)
        return bool(test(value, sizes))
    except StructureError:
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
                if _has_fitting_scalars(spec, leaf, sizes):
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
def _scalars_of(dtype: DType) -> dict[type, tuple[float, float, bool] | None]:
    """Return the classes of Python's scalars that fit `dtype`, each with any bounds."""
    if not is_numeric(dtype):
        return {str: None, bytes: None} if dtype is _STRING else {}
    if level_of(dtype) < INTEGER:
        return {bool: None}
    classes = [int, float] if level_of(dtype) >= FLOAT else [int]
    return dict.fromkeys(classes, quick_bounds(dtype, False))


def _has_fitting_scalars(spec: TensorSpec, leaf: Any, sizes: dict[str, int]) -> bool:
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
    scalars = _scalars_of(spec.dtype)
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


def _test(schema: Schema, same_kind: bool, allow_extra: bool) -> _Test:
    """Prepare a test for records, in which a walk would have to ask about every absent key."""
    optionals: set[_Test] = set()

    def leaf(spec: TensorSpec, inside: Any = None) -> _Test:
        if spec.variety is Variety.OPTIONAL:
            optionals.add(test := lambda value, sizes: value is None or inside(value, sizes))
            return test
        return _sequence_test(spec, inside) if inside else _tensor_test(spec, same_kind)

    def container(step: Step, tests: list[_Test]) -> _Test:
        if step.type is not dict:
            return _container_test(step, tests, allow_extra)
        by_key = dict(zip(step.keys, tests, strict=True))
        required = {key for key, test in by_key.items() if test not in optionals}
        return _dict_test(by_key, required, allow_extra)

    def nest(plan: Plan, tests: list[_Test]) -> _Test:
        return fold(plan.steps(), tests, container)

    return schema.fold("Cannot check", leaf, nest)


def _tensor_test(spec: TensorSpec, same_kind: bool) -> _Test:
    if fits_anything(spec):
        return lambda value, sizes: True
    specs, is_scalar = (spec,), spec.variety is _DENSE and not spec.sizes
    scalars = _scalars_of(spec.dtype) if is_scalar else {}

    def test(value: Any, sizes: dict[str, int]) -> bool:
        bounds = scalars.get(type(value), ())
        if bounds is None or (bounds and bounds[0] <= value <= bounds[1]):
            return True
        return _all_fit(specs, (value,), sizes, same_kind)

    return test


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


def _dict_test(tests: dict[Any, _Test], required: set[Any], allow_extra: bool) -> _Test:
    def test(value: Any, sizes: dict[str, int]) -> bool:
        if type(value) is not dict:
            node = DEFAULT.walker.table.split(value)
            if node is None or node.family != "mapping":
                return False
            value = dict(zip(node.keys, node.children, strict=True))
        for key, child in value.copy().items():
            if not (tests[key](child, sizes) if key in tests else allow_extra):
                return False
        return bool(value.keys() >= required)

    return test


def _container_test(step: Step, tests: list[_Test], allow_extra: bool) -> _Test:
    first = Node(step.kind, step.type, step.keys, (), step.context)
    align = MATCHINGS[allow_extra].align

    def test(value: Any, sizes: dict[str, int]) -> bool:
        children = align(first, DEFAULT.walker.table.split(value), ..., value, 1)
        return all(each(child, sizes) for each, child in zip(tests, children, strict=True))

    return test
