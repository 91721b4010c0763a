"""Looking into the attributes of a container whose class nest knows nothing about."""

from __future__ import annotations

import contextlib
import gc
import operator
import re
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Collection
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType, NoneType
from typing import Any
from weakref import getweakrefs

from nest._base.classes import cached_by_class
from nest._traversal.kinds.attributes import Attributes, class_attribute
from nest._traversal.kinds.construction import native_base
from nest._traversal.kinds.kind import NOTES, WRAPPED
from nest._traversal.kinds.unavailable import Unavailable
from nest._traversal.rules.equality import INCOMPARABLE

SCALARS = (NoneType, bool, int, float, complex, str, bytes)
_CONTAINERS = (dict, list, tuple, deque)
_SEE_THROUGH = (object, OrderedDict, defaultdict, *_CONTAINERS)
_MUTABLE = (list, set, deque, dict, Counter, OrderedDict, defaultdict)
attributes_of = cached_by_class(Attributes)


def is_atom(value: object) -> bool:
    """Tell whether `value` has no parts that could be a container's children."""
    if type(value) is FunctionType:
        return not value.__closure__ and not value.__defaults__
    return type(value) in SCALARS or issubclass(type(value), (type, ModuleType, CodeType))


def is_stateful(value: object) -> bool:
    """Tell whether `value` is an object with attributes, and no class, module or callable."""
    return not is_atom(value) and not callable(value) and hasattr(value, "__dict__")


def is_array(value: object) -> bool:
    return type(value) is not Unavailable and hasattr(type(value), "__array__")


def parts(value: Any) -> list[Any]:
    """Return the items and attributes of `value`, without running its class's code."""
    return [*_attributes(value).values(), *_items(value)]


def _attributes(value: Any) -> dict[str, Any]:
    is_bare = type(value) in _CONTAINERS or is_atom(value) or is_array(value)
    return {} if is_bare else attributes_of(type(value)).read(value)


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
    # Such as a partial or a generator. A frame would lead to all of its module.
    return [each for each in gc.get_referents(value) if not _is_namespace(each)]


def _is_namespace(value: object) -> bool:
    return type(value) is dict and "__name__" in value


def holds(value: Any, wanted: Collection[Any], container: object = None) -> bool:
    """Tell whether one of the `wanted` objects is near at hand in `value`, but not by `container`.

    Scalars such as 1 or None may be anywhere, and don't count. A weak reference does.
    """
    ids = {id(r) for each in wanted if not is_atom(each) for r in (each, *getweakrefs(each))}
    seen, level = {id(container)}, [value] if ids else []
    for _ in range(5):
        if not ids.isdisjoint(map(id, level)):
            return True
        fresh = {id(each): each for each in level if id(each) not in seen and not is_atom(each)}
        if not fresh:
            break
        seen.update(fresh)
        level = [part for each in fresh.values() for part in parts(each)]
    return False


def is_store(value: Any, children: Collection[Any], container: object) -> bool:
    """Tell whether an attribute is a container of some of the children, unlike their owner."""
    is_container = issubclass(type(value), (*_CONTAINERS, type(container)))
    return is_container and holds(value, children, container)


class Comparison:
    """Compares the attributes of two objects part by part, since few classes define `==`."""

    def __init__(
        self, one: object, other: object, *, if_opaque: bool = False, is_lenient: bool = False
    ) -> None:
        """`if_opaque` is the answer for two values that show no parts, such as locks.

        `is_lenient` asks whether the same computation made both: it passes rounding errors, traced
        arrays of one shape, and attributes that only the first object has gained.
        """
        self._if_opaque, self._is_lenient = if_opaque, is_lenient
        # By their ids, the pairs that are known to be alike. Holding them keeps the ids theirs.
        self._known = {(id(one), id(other)): (one, other)}

    def alike(self, a: Any, b: Any) -> bool:
        assumed: dict[tuple[int, int], Any] = {}
        pending = [(a, b)]
        while pending:
            a, b = pair = pending.pop()
            if a is b or (ids := (id(a), id(b))) in assumed or ids in self._known:
                continue
            assumed[ids] = pair
            if (pairs := self._pair_parts(a, b)) is None:
                return False
            pending += pairs
        self._known.update(assumed)
        return True

    def _pair_parts(self, a: Any, b: Any) -> Collection[tuple[Any, Any]] | None:
        """Return what must be alike for `a` and `b` to be, or None if they are not."""
        cls = type(a)
        if is_array(a) and is_array(b) and (cls is type(b) or self._is_lenient):
            return () if _equal_arrays(a, b, self._is_lenient) else None
        if cls is not type(b):  # A descriptor may have made a float of NumPy's.
            is_equal = self._is_lenient and isinstance(a, float) and isinstance(b, float) and a == b
            return () if is_equal else None
        if cls in SCALARS:
            return () if a == b or (a != a and b != b) else None
        if cls is FunctionType and a.__code__ is not b.__code__:
            return None
        state, other = _attributes(a), _attributes(b)
        if other.keys() - state.keys() or (len(state) > len(other) and not self._is_lenient):
            return None
        ours, theirs = [*map(state.get, other), *_items(a)], [*other.values(), *_items(b)]
        if cls is not FunctionType and (native_base(cls) not in _SEE_THROUGH or cls is object):
            if is_atom(a) or (cls not in (MethodType, BuiltinFunctionType) and _has_eq(cls)):
                if not _equal(a, b):
                    return None
            elif (hidden := _hidden_state(a)) is not None:
                if type(hidden) is tuple:  # What it pickles is all of it, less locks and the like.
                    ours, theirs = ours[: len(other)], theirs[: len(other)]
                ours, theirs = [*ours, hidden], [*theirs, _hidden_state(b)]
            elif not [each for each in ours if not isinstance(each, type)]:
                return () if self._if_opaque else None
        if len(ours) != len(theirs):
            return None
        return () if all(map(operator.is_, ours, theirs)) else list(zip(ours, theirs, strict=True))


def alike(a: Any, b: Any) -> bool:
    return a is b or Comparison(None, None).alike(a, b)


def same_settings(a: Any, b: Any) -> bool:
    """Compare what `Kind.settings` returned, whatever the order of the attributes."""
    a, b = ({k: v for k, v in (each or {}).items() if k is not NOTES} for each in (a, b))
    compare = {WRAPPED: same_settings}
    return a.keys() == b.keys() and all(compare.get(k, alike)(a[k], b[k]) for k in a)


def _has_eq(cls: type) -> bool:
    return class_attribute(cls, "__eq__") is not object.__eq__


def _equal(a: Any, b: Any) -> bool:
    try:
        return bool(a == b)
    except INCOMPARABLE:
        return False


def _hidden_state(value: Any) -> Any:
    """Return what shows of the state that a class written in C keeps, such as a generator's."""
    if type(value).__module__ == "itertools":  # Pickling these is deprecated.
        return re.sub(r"0x\w+", "", repr(value))
    if type(value) is not object:
        with contextlib.suppress(Exception):
            return value.__reduce_ex__(4)[1:3]
    return None


def _equal_arrays(a: Any, b: Any, is_lenient: bool) -> bool:
    if hasattr(type(a), "equals"):  # pandas and xarray, whose labels count.
        return bool(a.equals(b))
    for name in ("shape", "dtype"):
        one, other = getattr(a, name, ""), getattr(b, name, "")
        if one is not other and str(one) != str(other):
            return False
    if hasattr(a, "compute") and getattr(a, "name", 1) == getattr(b, "name", 0):
        return True  # A lazy array is named after its computation.
    try:
        same = (a == b) | ((a != a) & (b != b))
        if is_lenient and not _all(same) and "float" in str(a.dtype):
            same = same | (abs(a - b) <= 1e-5 * abs(b))
        return _all(same)
    except Exception:  # Its values are not known here.
        return is_lenient


def _all(truths: Any) -> bool:
    return bool((truths if hasattr(truths, "all") else truths.__array__()).all())


def detached(value: Any, levels: int = 4) -> Any:
    """Return `value`, with copies of the built-in containers that a write might change."""
    if type(value) not in _MUTABLE or not levels:
        return value
    copy = value.copy()
    if isinstance(copy, (dict, list)):
        for key, item in value.items() if isinstance(copy, dict) else enumerate(value):
            if type(item) in _MUTABLE:
                copy[key] = detached(item, levels - 1)
    return copy
