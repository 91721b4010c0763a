"""Records whose hook only computes attributes from the fields, such as a size or a shape.

If those are scalars, and just what the hook gives, then running it on the result is all of the
merge. records.h repeats this file.
"""

from __future__ import annotations

import sys
from typing import Any

from nest._traversal.kinds.kind import MISSING, NOTES
from nest._traversal.kinds.own_storage.hooked_records import DerivingRecord

_SCALARS = (type(None), bool, int, float, str)


class PureRecord(DerivingRecord):
    """The extras of such an instance are a copy of its `__dict__`."""

    def __init__(self, cls: Any, told: tuple[str, ...]) -> None:
        super().__init__(cls, told)
        code = self._code
        self._reads = tuple(code.reads or ())
        self.hook, self._sets = self._initialiser, tuple(code.sources)
        self.hook_reads = tuple([name in self._reads for name in self.fields])
        self.state_names = tuple(map(sys.intern, self.fields + self.static_fields + self._sets))
        derived = tuple([name for name in self._sets if name not in code.literals])
        notes = {"derived": derived, "may_gain": False, "fallbacks": {}, "ways": self._ways}
        notes |= {"passed": (), "reads_back": False}
        self.initial_settings = {**code.literals, NOTES: notes}

    def extras(self, node: Any) -> Any:
        return self._plain_state(node) or super().extras(node)

    def settings(self, node: Any) -> Any:
        state = self._plain_state(node)
        if state and self._is_as_initialised(type(node), state):
            return self.initial_settings
        return super().settings(node)

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        fields = dict(zip(keys, children, strict=True)) | dict(context)
        is_state = type(extras) is dict and self.fields[0] in extras
        if is_state and len(keys) == len(self.fields):
            if all([fields[name] is extras[name] for name in self._reads]):  # noqa: C419
                return self._with_state(cls, extras | fields)
            may_initialise = self._is_as_initialised(cls, extras)
        else:
            may_initialise = self._is_initial(extras)
        if may_initialise and (node := self._initialised(cls, fields)) is not None:
            return node
        if is_state:
            extras = super().extras(self._with_state(cls, extras))
        return super().build(cls, keys, context, extras, children)

    def _is_initial(self, settings: Any) -> bool:
        """Those of a pickled layout are a copy."""
        initial = self.initial_settings or {}
        if type(settings) is not dict or set(settings) != set(initial):
            return False
        are_same = [_is_same(initial[k], settings[k]) for k in initial if k is not NOTES]
        return all(are_same) and settings[NOTES]["derived"] == initial[NOTES]["derived"]

    def _plain_state(self, node: Any) -> dict[str, Any] | None:
        """Return the `__dict__`, if it has just the fields and a plain value of each attribute."""
        state = dict(vars(node))
        if set(state) != set(self.state_names):
            return None
        return state if all([_is_plain(state[name]) for name in self._sets]) else None  # noqa: C419

    def _is_as_initialised(self, cls: Any, state: dict[str, Any]) -> bool:
        base = self._initialised(cls, {name: state[name] for name in self._reads})
        if base is None:
            return False
        return all([_is_same(state[k], getattr(base, k, MISSING)) for k in self._sets])  # noqa: C419

    def _initialised(self, cls: Any, values: dict[str, Any]) -> Any:
        """Return a new instance on which the hook has run, or None if it fails."""
        fields = {k: values[k] for k in self.fields + self.static_fields if k in values}
        for value in fields.values():  # Calling one takes the guards; an iterator serves one run.
            if callable(value) or hasattr(type(value), "__next__"):
                return None
        node = self._with_state(cls, fields)
        try:
            getattr(node, self._initialiser)()
        except Exception:
            return None
        return node

    def _with_state(self, cls: Any, state: dict[str, Any]) -> Any:
        node = object.__new__(cls)
        for name, value in state.items():
            self._write(node, name, value)
        return node


def _is_plain(value: Any) -> bool:
    parts = value if type(value) is tuple else (value,)
    return all([type(part) in _SCALARS for part in parts])  # noqa: C419


def _is_same(plain: Any, value: Any) -> bool:
    if type(plain) is tuple and type(value) is tuple:
        return len(plain) == len(value) and all(map(_is_same, plain, value))
    return type(plain) is type(value) and bool(plain == value)
