"""Comparing, searching and copying attributes whose classes nest knows nothing about."""

from __future__ import annotations

import contextlib
import enum
import gc
import operator
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Collection, Iterator, Sequence
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType, NoneType
from typing import Any
from weakref import getweakrefs

from nest._base.classes import cached_by_class, class_names
from nest._base.importing import imported, require
from nest._traversal.kinds.attributes.access import Attributes
from nest._traversal.kinds.attributes.unavailable import Unavailable
from nest._traversal.kinds.construction import class_attribute, native_base
from nest._traversal.kinds.initialisation.caches import caches_of
from nest._traversal.kinds.kind import NOTES, WRAPPED
from nest._traversal.rules.equality import same_context, same_keys

SCALARS = (NoneType, bool, int, float, complex, str, bytes)
MUTABLE = (dict, list, set, OrderedDict, defaultdict, deque, Counter)
_CONTAINERS = (dict, list, tuple, deque)
_SEE_THROUGH = (object, OrderedDict, defaultdict, *_CONTAINERS)
_attributes_of = cached_by_class(Attributes)


def is_atom(value: object) -> bool:
    """Tell whether `value` has no parts, and may well be in many places by chance."""
    cls = type(value)
    if cls is FunctionType:
        return not value.__closure__ and not value.__defaults__  # type: ignore[attr-defined]
    if cls is tuple:
        return all([type(each) in SCALARS for each in value])  # type: ignore[attr-defined]  # noqa: C419
    return cls in SCALARS or issubclass(cls, (type, ModuleType, CodeType, enum.Enum))


def is_array(value: object) -> bool:
    return type(value) is not Unavailable and hasattr(type(value), "__array__")


def parts(value: Any) -> list[Any]:
    """Return the items and attributes of `value`, without running its class's code."""
    return [*_attributes(value).values(), *_items(value)]


def _attributes(value: Any) -> dict[str, Any]:
    is_bare = type(value) in _CONTAINERS or is_atom(value) or is_array(value)
    try:
        return {} if is_bare else _attributes_of(type(value)).read(value)
    except (AttributeError, TypeError):  # A proxy asks what it wraps for its `__dict__`.
        return {}


def _items(value: Any) -> list[Any]:
    cls = type(value)
    if issubclass(cls, dict):
        order = OrderedDict.keys(value) if cls is OrderedDict else ()
        return [*dict.keys(value), *dict.values(value), *order]
    for base in (list, tuple, deque):
        if issubclass(cls, base):
            return list(base.__iter__(value))
    if is_atom(value) or is_array(value) or issubclass(cls, (set, frozenset)):
        return []
    if cls in (MethodType, BuiltinFunctionType):
        return [value.__name__, value.__self__]
    if cls is FunctionType:
        return [*gc.get_referents(*value.__closure__ or ()), *(value.__defaults__ or ())]
    if native_base(cls) is not cls:
        return []
    # Such as a partial or a generator. A frame's globals would lead to all of its module.
    held = gc.get_referents(value)
    return [each for each in held if type(each) is not dict or "__name__" not in each]


def _near(values: Sequence[Any]) -> Iterator[Any]:
    """Yield the values and what is within a few steps of them, less the atoms."""
    seen: dict[int, Any] = {}
    for _ in range(6):
        fresh = {id(each): each for each in values if id(each) not in seen and not is_atom(each)}
        if not fresh:
            return
        yield from fresh.values()
        seen |= fresh
        values = [part for each in fresh.values() for part in parts(each)]
        for array in filter(is_array, fresh.values()):  # A view holds what it is a view of.
            if "torch.Tensor" in class_names(type(array)):
                values.append(array._base)
            elif hasattr(type(array), "base"):
                values.append(array.base)


def leaves_within(children: Sequence[Any]) -> list[Any]:
    """Return the children, and the arrays that they hold."""
    return [*children, *filter(is_array, _near(children))]


def holds(values: list[Any], wanted: Collection[Any]) -> bool:
    """Tell whether `values` refer, within a few steps or weakly, to one of `wanted`."""
    if all([type(each) in SCALARS or _is_numpy_scalar(each) for each in values]):  # noqa: C419
        return False
    ids = {id(r) for each in wanted if not is_atom(each) for r in (each, *getweakrefs(each))}
    return bool(ids) and not ids.isdisjoint(map(id, _near(values)))


class Comparison:
    """Compares two values part by part, since few classes define `==`."""

    def __init__(self, one: object = None, other: object = None, is_lenient: bool = False) -> None:
        """`one` and `other` have the values, and count as alike.

        `is_lenient` asks whether the same computation may have made both values.
        """
        self._owners, self._is_lenient = (id(one), id(other)), is_lenient
        self.is_undecided = False  # whether it has met arrays whose values are being traced

    def alike(self, a: Any, b: Any) -> bool:
        assumed: dict[tuple[int, ...], Any] = {self._owners: None}  # They are kept, for their ids.
        pending = [(a, b)]
        while pending:
            a, b = pair = pending.pop()
            if a is b or (ids := (id(a), id(b))) in assumed:
                continue
            assumed[ids] = pair
            if (pairs := self._pair_parts(a, b)) is None:
                return False
            pending += pairs
        return True

    def _pair_parts(self, a: Any, b: Any) -> Collection[tuple[Any, Any]] | None:
        """Return what must be alike for `a` and `b` to be, or None if they are not."""
        cls, is_lenient = type(a), self._is_lenient
        if cls in SCALARS:
            is_like = cls is type(b) or (is_lenient and cls is float and isinstance(b, float))
            is_same = is_like and (repr(a) == repr(float(b)) if cls is float else a == b)
            return () if is_same else None
        if is_array(a):
            is_like = is_array(b) and (cls is type(b) or is_lenient)
            return () if is_like and self._equal_arrays(a, b) else None
        if cls is not type(b) or (cls is FunctionType and a.__code__ is not b.__code__):
            return None
        state, other = _attributes(a), _attributes(b)
        for name in caches_of(cls).blanks if state or other else ():
            state.pop(name, None)
            other.pop(name, None)
        if state.keys() != other.keys():
            return None
        ours, theirs = [*map(state.get, other), *_items(a)], [*other.values(), *_items(b)]
        is_method = cls in (FunctionType, MethodType, BuiltinFunctionType)
        if not is_method and (native_base(cls) not in _SEE_THROUGH or cls is object):
            if is_atom(a) or class_attribute(cls, "__eq__") is not object.__eq__:
                if not same_context(a, b):
                    return None
            elif (hidden := _hidden_state(a)) is not None:
                if type(hidden) is tuple:  # What it pickles is all of it, less locks and the like.
                    ours, theirs = ours[: len(other)], theirs[: len(other)]
                ours, theirs = [*ours, hidden], [*theirs, _hidden_state(b)]
            elif not [each for each in ours if not isinstance(each, type)]:  # A lock, say.
                return () if is_lenient else None
        if len(ours) != len(theirs):
            return None
        return () if all(map(operator.is_, ours, theirs)) else list(zip(ours, theirs, strict=True))

    def _equal_arrays(self, a: Any, b: Any) -> bool:
        if hasattr(type(a), "equals"):  # pandas and xarray, whose labels count.
            return bool(a.equals(b))
        for name in ("shape", "dtype"):
            one, other = getattr(a, name, ""), getattr(b, name, "")
            if one is not other and one != other and str(one) != str(other):
                return False
        if hasattr(a, "compute") and getattr(a, "name", 1) == getattr(b, "name", 0):
            return True  # A lazy array is named after its computation.
        try:
            if _all(same := a == b) or _all(same := same | ((a != a) & (b != b))):
                return True
            if not self._is_lenient or "float" not in str(a.dtype):
                return False
            # A compiler or another device rounds otherwise. Nothing is close to infinity.
            a_rest, b_rest = a[~same], b[~same]
            is_finite = _all(abs(b_rest) < float("inf"))
            return is_finite and _all(abs(a_rest - b_rest) <= 1e-5 * abs(b_rest))
        except Exception:  # It is traced or lazy.
            self.is_undecided = self.is_undecided or _traced_namespace(a, b) is not None
            return self._is_lenient


def alike(a: Any, b: Any) -> bool:
    return a is b or Comparison().alike(a, b)


def same_leaves(old: Sequence[Any], new: Sequence[Any], split: Callable[[Any], Any]) -> bool:
    """Tell whether they are alike containers around the very same leaves, or equal scalars."""
    pending, seen = list(zip(old, new)), set()  # noqa: B905 (it is slower)
    for a, b in pending:
        if a is b or (ids := (id(a), id(b))) in seen:
            continue
        if type(a) is not type(b) or (type(a) in SCALARS and not alike(a, b)):
            return False
        if type(a) in SCALARS:
            continue
        seen.add(ids)  # `pending` keeps both alive.
        if (one := split(a)) is None or (other := split(b)) is None:
            return False
        if not same_keys(one.keys, other.keys) or not same_context(one.context, other.context):
            return False
        pending += zip(one.children, other.children, strict=True)
    return True


def reproduces(value: Any, made: Any, owner: object, scratch: object) -> bool | None:
    """Tell whether `made` is `value` again, or None if only the traced function will know."""
    is_scalar = type(value) in SCALARS or _is_numpy_scalar(value)
    if is_scalar and type(value) is type(made) and value == made:
        return True
    comparison = Comparison(owner, scratch, is_lenient=True)
    return comparison.alike(value, made) and (None if comparison.is_undecided else True)


def chosen(old: Any, base: Any, new: Any) -> Any:
    """Return a traced array that is `new` if `old` equals `base`, else `old`; or None."""
    if not all(map(is_array, (old, base, new))) or tuple(old.shape) != tuple(new.shape):
        return None
    xp = _traced_namespace(old, base)
    new = xp.asarray(new)
    is_derived = xp.all(xp.isclose(old, base, atol=0, equal_nan=True))
    return xp.where(is_derived, new, xp.asarray(old, new.dtype))


def _traced_namespace(*arrays: Any) -> Any:
    for array in arrays:
        names = class_names(type(array))
        if "jax.Tracer" in names:
            return require("jax.numpy")
        if "tensorflow.Tensor" in names and (tf := require("tensorflow")).is_symbolic_tensor(array):
            return tf.experimental.numpy
    return None


def _is_numpy_scalar(value: object) -> bool:
    return isinstance(value, getattr(imported("numpy"), "number", ()))


def same_settings(a: Any, b: Any) -> bool:
    """Compare what `Kind.settings` returned, whatever the order of the attributes."""
    a, b = ({k: v for k, v in (each or {}).items() if k is not NOTES} for each in (a, b))
    compare = {WRAPPED: same_settings, "own": same_settings} if WRAPPED in a else {}
    return a.keys() == b.keys() and all(compare.get(k, alike)(a[k], b[k]) for k in a)


def _hidden_state(value: Any) -> Any:
    """Return what shows of the state that a class written in C keeps, such as a generator's."""
    if type(value).__module__ == "itertools":  # Pickling these is deprecated.
        return "".join([part.lstrip("0123456789abcdefABCDEF") for part in repr(value).split("0x")])
    if type(value) is not object:
        with contextlib.suppress(Exception):
            return value.__reduce_ex__(4)[1:3]
    return None


def _all(truths: Any) -> bool:
    return bool((truths if hasattr(truths, "all") else truths.__array__()).all())


def detached(value: Any, levels: int = 6) -> Any:
    """Return `value`, with copies of the built-in containers that a write might change."""
    if type(value) not in MUTABLE or not levels:
        return value
    copy = value.copy()
    if type(value) is OrderedDict and vars(value):
        vars(copy).update(vars(value))
    if type(value) is not set:
        for key, item in value.items() if isinstance(copy, dict) else enumerate(value):
            if type(item) in MUTABLE:
                copy[key] = detached(item, levels - 1)
    return copy
