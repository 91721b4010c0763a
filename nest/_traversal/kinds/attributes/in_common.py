"""The attributes of a container that is joined from several, sliced from one, or written to."""

from __future__ import annotations

import itertools
import operator
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Sequence, Sized
from typing import Any

from nest._base.wording import type_name
from nest._traversal.kinds.attributes.access import BOUND
from nest._traversal.kinds.attributes.carrying import ALIAS, Source, WithAttributes
from nest._traversal.kinds.attributes.comparison import SCALARS, Comparison, same_settings
from nest._traversal.kinds.attributes.unavailable import Unavailable
from nest._traversal.kinds.kind import MISSING, NOTES, WRAPPED, Kind, Storage

# Settings that must have a real value, so they cannot be made unavailable.
BUILT_IN_SETTINGS: dict[type, str] = {deque: "maxlen", defaultdict: "default_factory"}
_WITH_SETTING = tuple(BUILT_IN_SETTINGS)


def attributes_in_common(kind: Kind, containers: Sequence[Any]) -> dict[Any, Any] | None:
    """Return those that may have rows, if the containers clearly agree in all; else None."""
    if not isinstance(kind, WithAttributes):
        return None if kind.has_settings else {}
    attributes, first, count = kind._attributes, containers[0], len(containers)
    if own := attributes.read(first):
        own = {k: v for k, v in own.items() if k not in kind.caches and k not in kind.unbatched}
    if count > 1:
        # Otherwise it keeps more beside its children than its `__dict__` has.
        is_plain = kind.c_can_rebuild and kind.storage < Storage.MAPPING
        if not is_plain or isinstance(first, _WITH_SETTING) or len(set(map(type, containers))) > 1:
            return None
        states = list(map(attributes.dict_of, containers)) if attributes.has_dict else []
        if len(set(map(len, states))) > 1:
            return None
        for name, value in own.items():
            others = [state.get(name, MISSING) for state in states]
            if not all(map(operator.is_, others, itertools.repeat(value))):
                is_scalar = type(value) in SCALARS and set(map(type, others)) == {type(value)}
                if not is_scalar or others.count(value) < count:
                    return None
    return own and {name: value for name, value in own.items() if type(value) not in SCALARS}


def has_rows(value: Any, counts: Collection[int], axes: Collection[int]) -> bool:
    """Tell whether it is an array or a sequence with that many rows, or holds one."""
    pending, seen = [value], set()
    for each in pending:
        if isinstance(each, (dict, list, tuple, deque, range)) and id(each) not in seen:
            seen.add(id(each))
            if not isinstance(each, dict) and each and len(each) in counts:
                return True
            items = each.values() if isinstance(each, dict) else each
            if type(each) is not range and set(map(type, items)).difference(SCALARS):
                pending += items
        shape: Any = each.shape if hasattr(type(each), "shape") else ()
        for axis in axes if isinstance(shape, Sized) else ():
            size = shape[axis] if -len(shape) <= axis < len(shape) else None
            if type(size) is int and size and size in counts:
                return True
    return False


def batch_extras(
    kind: Kind,
    containers: Sequence[Any],
    kind_of: Callable[[type], Kind],
    is_by_row: Callable[[Any], bool],
    may_lack: bool,
) -> tuple[Any, dict[str, str]]:
    """Return the first container's extras, with the settings that differ or have rows unavailable.

    With them comes the reason for each; if there are none, the extras are None. A container of
    another class counts only with what both have, and with `may_lack` so does any.
    """
    cls = type(containers[0])
    _require_same_built_in_settings(containers)
    settings = [kind.settings(containers[0]) or {}]
    for each in containers[1:]:
        own = (kind if type(each) is cls else kind_of(type(each))).settings(each) or {}
        if type(each) is cls and not may_lack:
            settings.append(own)
        else:
            settings.append({k: own.get(k, v) for k, v in settings[0].items() if k is not NOTES})
    keys = dict.fromkeys(itertools.chain.from_iterable(settings))
    # A setting that is a view of a leaf is unavailable there, but a map would carry it over.
    stored = attributes_in_common(kind, containers[:1]) or {}
    reasons = {}
    for key in keys:
        if key is NOTES:
            continue
        name = key[1] if type(key) is tuple and key[0] in (ALIAS, BOUND) else key
        if not _agree(key, containers, settings):
            reason = "it differs between the containers that were batched"
        elif any(map(is_by_row, _values_of(key, settings[0].get(key), stored))):
            reason = "it has as many rows as the batch, and cannot follow them; make it a field"
        else:
            continue
        if type(name) is not str or kind.unwrapped() is not kind:  # It is not an attribute.
            raise ValueError(f"each {type_name(cls)} has other attributes, but a batch has one set")
        reasons[name] = reason
        settings[0] = {
            k: value for k, value in settings[0].items() if k not in ((ALIAS, name), (BOUND, name))
        }
    unavailable = {n: Unavailable(f"{type_name(cls)}.{n}", r, False) for n, r in reasons.items()}
    extras = kind.with_unavailable(containers[0], settings[0], unavailable) if reasons else None
    return extras, reasons


def _values_of(key: Any, setting: Any, stored: dict[Any, Any]) -> list[Any]:
    """Return the attributes that a setting stands for."""
    if key == WRAPPED:
        return [value for name, value in (setting or {}).items() if type(name) is str]
    if type(key) is not str:
        return []
    return [stored.get(key) if type(setting) is Unavailable else setting]


def is_derived(kind: Kind, container: Any, name: object) -> bool:
    """Tell whether a rebuild with other children would derive this attribute or field anew."""
    return name in (kind.settings(container) or {}).get(NOTES, {}).get("derived", ())


def stale_attribute(kind: Kind, container: Any, written: Collection[int]) -> str | None:
    """Name one that a write to some leaves would leave out of date. `written` has their ids."""
    if not isinstance(kind, WithAttributes):
        return None
    for name in kind.unbatched:
        if getattr(container, name, None) is not None:
            return name
    if type(source := kind._extras_at_hand(container)) is not Source:
        return None
    settings, blanks = kind._after_change(source), kind._caches.blanks
    derived = () if kind._code.is_known else settings[NOTES]["derived"]  # Those follow the keys.
    for name, value in source.state.items():
        is_empty = type(value) is Unavailable or value is blanks.get(name, MISSING)
        if type(name) is not str or id(value) in written or is_empty:
            continue
        is_lost = name in blanks or type(settings.get(name)) is Unavailable
        if is_lost or name in derived:
            return name
    return None


def _require_same_built_in_settings(containers: Sequence[Any]) -> None:
    for base, name in BUILT_IN_SETTINGS.items():
        if isinstance(containers[0], base):
            found = [each for each in containers if isinstance(each, base)]
            if not _agree(name, found, [{name: getattr(each, name)} for each in found]):
                raise ValueError(f"{type_name(base)}.{name} differs, and a batch has only one")


def _agree(key: Any, containers: Sequence[Any], settings: list[dict[Any, Any]]) -> bool:
    first = settings[0].get(key, MISSING)
    for container, own in zip(containers, settings, strict=True):
        if (value := own.get(key, MISSING)) is first:
            continue
        if value is MISSING or first is MISSING:
            return False
        same = same_settings if key == WRAPPED else Comparison(containers[0], container).alike
        if not same(first, value):
            return False
    return True
