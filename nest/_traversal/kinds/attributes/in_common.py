"""The settings of one container that is made of several, as a batch is of its elements."""

from __future__ import annotations

import itertools
import operator
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from typing import Any

from nest._base.wording import type_name
from nest._traversal.kinds.attributes.access import BOUND
from nest._traversal.kinds.attributes.carrying import ALIAS
from nest._traversal.kinds.attributes.comparison import SCALARS, Comparison, same_settings
from nest._traversal.kinds.attributes.unavailable import Unavailable
from nest._traversal.kinds.kind import MISSING, NOTES, WRAPPED, Kind, Storage

# Settings that must have a real value, so they cannot be made unavailable.
_BUILT_IN: dict[type, str] = {deque: "maxlen", defaultdict: "default_factory"}


def can_have_settings(kind: Kind, cls: type) -> bool:
    if kind.storage == Storage.FUNCTIONS:
        return False
    has_more = not _has_only_dict(kind) or issubclass(cls, tuple(_BUILT_IN))
    return has_more or cls.__dictoffset__ != 0


def _has_only_dict(kind: Kind) -> bool:
    """Tell whether a container keeps all that it has beside its children in its `__dict__`."""
    return kind.c_can_rebuild and kind.storage < Storage.MAPPING


def settings_in_common(
    kind: Kind, containers: Sequence[Any], kind_of: Callable[[type], Kind]
) -> dict[Any, Any] | None:
    """Return the first container's settings, with those on which any differ unavailable.

    None means that all agree. A container of another class counts only with what both have.
    """
    cls = type(containers[0])
    if not can_have_settings(kind, cls):
        return None
    _require_same_built_in_settings(containers)
    if _plainly_agree(kind, containers):
        return None
    settings = [kind.settings(containers[0]) or {}]
    for each in containers[1:]:
        if type(each) is cls:
            settings.append(kind.settings(each) or {})
        else:
            own = kind_of(type(each)).settings(each) or {}
            settings.append({k: own.get(k, v) for k, v in settings[0].items() if k is not NOTES})
    keys = dict.fromkeys(itertools.chain.from_iterable(settings))
    unavailable = {}
    for key in keys:
        if key is NOTES or _agree(key, containers, settings):
            continue
        name = key[1] if type(key) is tuple and key[0] in (ALIAS, BOUND) else key
        if type(name) is not str or kind.unwrapped() is not kind:  # It is no attribute.
            raise ValueError(f"each {type_name(cls)} has other settings, and a batch has one set")
        reason = "it differs between the containers that were batched"
        unavailable[name] = Unavailable(f"{type_name(cls)}.{name}", reason, False)
        settings[0] = {
            k: value for k, value in settings[0].items() if k not in ((ALIAS, name), (BOUND, name))
        }
    return kind.with_unavailable(settings, unavailable) if unavailable else None


def _require_same_built_in_settings(containers: Sequence[Any]) -> None:
    for base, name in _BUILT_IN.items():
        if isinstance(containers[0], base):
            found = [each for each in containers if isinstance(each, base)]
            if not _agree(name, found, [{name: getattr(each, name)} for each in found]):
                raise ValueError(f"{type_name(base)}.{name} differs, and a batch has only one")


def _plainly_agree(kind: Kind, containers: Sequence[Any]) -> bool:
    """Tell cheaply that the attributes are the same, whichever of them are settings."""
    if not _has_only_dict(kind) or len(set(map(type, containers))) > 1:
        return False
    states = [kind._attributes.read(each) for each in containers]  # type: ignore[attr-defined]
    for name in set().union(*states):
        first, *others = [state.get(name, MISSING) for state in states]
        is_scalar = type(first) in SCALARS and set(map(type, others)) == {type(first)}
        if not all(
            map(operator.eq if is_scalar else operator.is_, others, itertools.repeat(first))
        ):
            return False
    return True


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
