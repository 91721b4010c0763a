"""The attributes of a container that is joined from several, or cut from one."""

from __future__ import annotations

import itertools
import operator
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from typing import Any

from nest._base.wording import type_name
from nest._traversal.kinds.attributes.access import BOUND
from nest._traversal.kinds.attributes.carrying import ALIAS, WithAttributes
from nest._traversal.kinds.attributes.comparison import SCALARS, Comparison, same_settings
from nest._traversal.kinds.attributes.unavailable import Unavailable
from nest._traversal.kinds.kind import MISSING, NOTES, WRAPPED, Kind, Storage

# Settings that must have a real value, so they cannot be made unavailable.
_BUILT_IN: dict[type, str] = {deque: "maxlen", defaultdict: "default_factory"}


def can_have_settings(kind: Kind, cls: type) -> bool:
    if not kind.has_settings:
        return False
    has_more = not _has_only_dict(kind) or issubclass(cls, tuple(_BUILT_IN))
    return has_more or cls.__dictoffset__ != 0


def _has_only_dict(kind: Kind) -> bool:
    """Tell whether a container keeps all that it has beside its children in its `__dict__`."""
    return kind.c_can_rebuild and kind.storage < Storage.MAPPING


def attributes_in_common(kind: Kind, containers: Sequence[Any]) -> dict[Any, Any] | None:
    """Return the attributes if it is plain that all containers have the same ones; else None."""
    if not isinstance(kind, WithAttributes):
        return None
    attributes, first = kind._attributes, containers[0]
    shared = attributes.read(first)
    for name in (*kind.caches, *kind.unbatched) if shared else ():
        shared.pop(name, None)
    if len(containers) == 1:
        return shared
    if not _has_only_dict(kind) or not attributes.has_dict or isinstance(first, tuple(_BUILT_IN)):
        return None
    if len(set(map(type, containers))) > 1:
        return None
    states = list(map(attributes.dict_of, containers))
    if len(set(map(len, states))) > 1:
        return None
    for name, value in shared.items():
        others = list(map(dict.get, states, itertools.repeat(name), itertools.repeat(MISSING)))
        if not all(map(operator.is_, others, itertools.repeat(value))):
            is_scalar = type(value) in SCALARS and set(map(type, others)) == {type(value)}
            if not is_scalar or others.count(value) < len(others):
                return None
    return shared


def batch_extras(
    kind: Kind,
    containers: Sequence[Any],
    kind_of: Callable[[type], Kind],
    has_rows: Callable[[Any], bool],
) -> Any:
    """Return the first container's extras, with the settings that differ or have rows unavailable.

    None means that there are none such. A container of another class counts only with what both have.
    """
    cls = type(containers[0])
    _require_same_built_in_settings(containers)
    settings = [kind.settings(containers[0]) or {}]
    for each in containers[1:]:
        if type(each) is cls:
            settings.append(kind.settings(each) or {})
        else:
            own = kind_of(type(each)).settings(each) or {}
            settings.append({k: own.get(k, v) for k, v in settings[0].items() if k is not NOTES})
    keys = dict.fromkeys(itertools.chain.from_iterable(settings))
    # A setting that is a view of a leaf is unavailable there, but a map would carry it over.
    stored = attributes_in_common(kind, containers[:1]) or {}
    unavailable = {}
    for key in keys:
        if key is NOTES:
            continue
        name = key[1] if type(key) is tuple and key[0] in (ALIAS, BOUND) else key
        if not _agree(key, containers, settings):
            reason = "it differs between the containers that were batched"
        elif any(map(has_rows, _values_of(key, settings[0].get(key), stored))):
            reason = "it has as many rows as the batch, and cannot follow them; make it a field"
        else:
            continue
        if type(name) is not str or kind.unwrapped() is not kind:  # It is no attribute.
            raise ValueError(f"each {type_name(cls)} has other settings, and a batch has one set")
        unavailable[name] = Unavailable(f"{type_name(cls)}.{name}", reason, False)
        settings[0] = {
            k: value for k, value in settings[0].items() if k not in ((ALIAS, name), (BOUND, name))
        }
    return kind.with_unavailable(containers[0], settings[0], unavailable) if unavailable else None


def _values_of(key: Any, setting: Any, stored: dict[Any, Any]) -> list[Any]:
    """Return the attributes that a setting stands for."""
    if key == WRAPPED:
        return [value for name, value in (setting or {}).items() if type(name) is str]
    return [stored.get(key) if type(setting) is Unavailable else setting] * (type(key) is str)


def is_derived(kind: Kind, container: Any, name: object) -> bool:
    """Tell whether a rebuild with other children would derive this attribute or field anew."""
    return name in (kind.settings(container) or {}).get(NOTES, {}).get("derived", ())


def _require_same_built_in_settings(containers: Sequence[Any]) -> None:
    for base, name in _BUILT_IN.items():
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
