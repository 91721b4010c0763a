"""Checking a whole value. A quick pass only says yes or no, and a second one explains."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from nest._base.classes import Opaque
from nest._base.errors import Difference, Path, StructureError, error_listing
from nest._base.wording import format_key, format_path
from nest._dtypes.dtype import as_dtype
from nest._shapes.shape import Sizes, TensorShape
from nest._structures.fitting import describe_as, fits_but_for_sizes, leaf_fault
from nest._structures.schema import Schema
from nest._structures.specs import batched
from nest._structures.storage import AsStored, WithExtraKeys
from nest._tensors.adapters import recognise
from nest._tensors.spec import TensorSpec, Variety
from nest._traversal import DEFAULT
from nest._traversal.operations import find_differences

_NAMES = ("the structure", "the value")
_SAME_KEYS = AsStored(True, up_to=True, name=_NAMES)
_EXTRA_KEYS = WithExtraKeys(True, up_to=True, name=_NAMES)
_NO_LEAVES: frozenset[int] = frozenset()
_DENSE = Variety.DENSE


def check(
    schema: Schema,
    value: object,
    sizes: dict[str, int],
    same_kind: bool = False,
    allow_extra: bool = False,
    adapt: Callable[[TensorSpec, Any], TensorSpec] | None = None,
) -> list[Any]:
    """Return what `value` has at each leaf, or raise with all that is wrong.

    `sizes` receives the size of each name. `adapt(spec, leaf)` replaces what a leaf must fit.
    """
    walker, matching = DEFAULT.walker, _EXTRA_KEYS if allow_extra else _SAME_KEYS
    try:
        leaves = walker.follow(schema.plan, value, None, matching, _NO_LEAVES)
    except StructureError as error:
        problems = list(error.problems)
    else:
        specs = schema.specs if adapt is None else map(adapt, schema.specs, leaves)
        if _all_fit(specs, leaves, sizes, same_kind):
            return leaves
        problems = [Difference((), "it changed while it was being checked")]
    places = schema.plan.pack(list(map(_Place, schema.specs, schema.plan.paths())))
    explain = _Explainer(same_kind, adapt).fault
    found = find_differences(walker.table, places, value, None, matching, explain)
    raise error_listing("The value does not fit", found or problems)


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
            if adapter and spec.variety is _DENSE and adapter.variety(leaf, usual) is _DENSE:
                if (found := leaf.dtype) is not own_dtype:
                    own_dtype, dtype = found, as_dtype(found)
                if dtype is spec.dtype and _bind(spec, leaf.shape, sizes):
                    continue
        except (TypeError, ValueError, RuntimeError):  # Not every tensor has a shape yet.
            pass
        if not _fits(spec, leaf, sizes, same_kind):
            return False
    return True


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


class _Place(Opaque):
    """Stands at a leaf of the structure while it is compared with the value."""

    def __init__(self, spec: TensorSpec, path: Path) -> None:
        self.spec = spec
        self.path = path


class _Binding(NamedTuple):
    size: int
    axis: int
    place: _Place


class _Explainer:
    """Finds each leaf's fault in turn, and remembers where each name got its size."""

    def __init__(
        self, same_kind: bool, adapt: Callable[[TensorSpec, Any], TensorSpec] | None
    ) -> None:
        self._same_kind = same_kind
        self._adapt = adapt
        self._bindings: dict[str, _Binding] = {}

    def fault(self, place: object, leaf: object) -> str | None:
        if not isinstance(place, _Place):  # A container that has since been registered as a leaf.
            return None
        spec = place.spec if self._adapt is None else self._adapt(place.spec, leaf)
        if (fault := leaf_fault(spec, leaf, self._same_kind)) or spec.names is None:
            return fault
        shape = describe_as(spec, leaf, self._same_kind).sizes or ()
        clashes = [
            self._clash(name, _Binding(size, axis, place))
            for axis, (name, size) in enumerate(zip(spec.names, shape, strict=False))
            if name and size is not None
        ]
        return "; ".join(filter(None, clashes)) or None

    def _clash(self, name: str, here: _Binding) -> str | None:
        first = self._bindings.setdefault(name, here)
        if first.size == here.size:
            return None
        where = "" if first.place is here.place else f" of {format_path(first.place.path)}"
        earlier = f"{first.size} on axis {first.axis}{where}"
        return f"{format_key(name)} is {here.size} on axis {here.axis}, but {earlier}"


def batch_shape(schema: Schema, value: object) -> TensorShape:
    leaves = check(schema, value, {}, adapt=_batched_like)
    shared, witness = TensorShape(None), 0
    disagreements = []
    for index, (spec, leaf) in enumerate(zip(schema.specs, leaves, strict=True)):
        leading = TensorShape(_leading_sizes(spec, describe_as(spec, leaf)))
        if not shared.is_compatible_with(leading):
            disagreements.append((index, leading, witness, shared))
        elif (merged := shared.merge_with(leading)) != shared:
            shared, witness = merged, index
    if not disagreements:
        return shared
    paths = schema.plan.paths()
    problems = [
        Difference(paths[at], f"the batch shape is {own}, but {others} at {format_path(paths[by])}")
        for at, own, by, others in disagreements
    ]
    raise error_listing("Batch shapes differ", problems)


def _leading_sizes(expected: TensorSpec, found: TensorSpec) -> Sizes | None:
    if expected.variety == Variety.TENSOR_ARRAY:
        return ()
    if found.sizes is not None and expected.sizes is not None:
        return found.sizes[: max(len(found.sizes) - len(expected.sizes), 0)]
    if found.sizes is not None and expected.variety == Variety.RAGGED:
        return found.sizes[: max(found.ragged_rank - expected.ragged_rank, 0)]
    return None


def _batched_like(spec: TensorSpec, leaf: object) -> TensorSpec:
    """Return `spec` with as many batch axes as `leaf` has, if it can have them."""
    try:
        result = spec
        for _ in _leading_sizes(spec, describe_as(spec, leaf)) or ():
            result = batched(result, None)
    except (TypeError, ValueError):
        return spec
    return result
