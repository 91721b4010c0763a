"""Standard containers and records whose initialisation computes attributes from the children.

Their children are written in directly. The initialisation runs beside that, on scratch instances,
and only for the attributes whose sources have changed.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Collection, Sequence
from types import MethodType
from typing import Any, NamedTuple

from nest._base.wording import type_name
from nest._traversal.kinds.attributes import BOUND, unbound
from nest._traversal.kinds.construction import cannot_rebuild, describe_error
from nest._traversal.kinds.dependencies import Dependencies
from nest._traversal.kinds.kind import MISSING, NOTES, Node
from nest._traversal.kinds.own_storage.guards import Copies, SideEffect, guard_for
from nest._traversal.kinds.own_storage.inspection import (
    SCALARS,
    alike,
    detached,
    holds,
    is_atom,
    is_store,
)
from nest._traversal.kinds.own_storage.remaking import (
    Base,
    Reinitialising,
    Run,
    Source,
    named,
    not_repeated,
)
from nest._traversal.kinds.own_storage.symbolic import chosen, is_undecided
from nest._traversal.kinds.statements import SELF
from nest._traversal.kinds.unavailable import Unavailable, is_restorable
from nest._traversal.rules.equality import same_context, same_keys


class Deriving(Reinitialising):
    """Goes ahead of a standard kind among the bases."""

    _is_lenient = True
    _code: Dependencies
    # The fields that count as attributes here.
    _outputs: tuple[str, ...] = ()
    # The ways in which the initialisation may take the children. Pickled layouts name them.
    _ways: Sequence[Any] = (None,)
    # Whether writing an item runs code of the class's, which may write to any attribute.
    _has_hooks = False

    def _depend_on(self, code: Dependencies) -> None:
        self._code = code
        code.sources |= dict.fromkeys(self._attributes.computed_caches)
        self.inspects_extras = self._has_hooks or bool(code.made)
        self.doubts_unlisted = code.escapes
        self.listed = frozenset(n for n in code.sources if code.may_derive(n) != code.escapes)
        self._optional = tuple([n for n in code.optional if n not in self._attributes.dropped])
        self.c_can_rebuild = self.c_can_rebuild and not self._optional

    @property
    def is_needed(self) -> bool:
        """Whether the standard kind alone could go wrong."""
        return self.inspects_extras or self.doubts_unlisted or bool(self.listed - set(self.fields))

    def split(self, node: Any) -> Node:
        return super().split(node)  # type: ignore[return-value]

    def initialise(self, model: Node, arguments: dict[str, Any], way: Any) -> Run:
        """Run the initialisation on the children of `model`, with no guard."""
        raise NotImplementedError

    def _around(self, model: Node, arguments: dict[str, Any], failed: Run) -> Run:
        """Initialise in such a way that no child changes, if there is one."""
        return failed

    def _options_beside(self, way: Any, model: Node) -> dict[str, bool]:
        """Return the parameters that are left when the children are passed in this way."""
        return self._parameters

    def _aliases(self, opened: Node) -> Collection[str]:
        return ()

    def extras(self, node: Any) -> Any:
        return self._read_attributes(node)

    def _read_attributes(self, node: Any) -> Any:
        """Return a `Source` if any attribute may be derived, and else the settings."""
        carried, state = super().settings(node), self._state(node)
        names = [name for name in state if self._code.may_derive(name)]
        if names := names + [name for name in self._optional if name not in state]:
            opened = self.split(node)
            aliases = self._aliases(opened)
            if names := [name for name in names if name not in aliases]:
                return Source(node, opened, _Read(carried or {}, state, tuple(names)))
        return carried

    def settings(self, node: Any) -> Any:
        extras = self._read_attributes(node)
        if type(extras) is Source:
            static, names = frozenset(self.static_fields), extras.state.names
            sources = {name: self._sources(name) for name in names}
            reading = [name for name, read in sources.items() if read is None or read - static]
            extras = self._for_layout(extras, reading) if reading else extras.state.carried or None
        return extras and self._carried(extras)

    def _for_layout(self, source: Source, names: Sequence[str]) -> dict[Any, Any]:
        """A layout has no place for the traced values that would decide on an attribute."""
        settings = self._settings(source, names)
        notes = settings[NOTES]
        notes["derived"] = tuple([n for n in notes["derived"] if n not in source.undecided])
        return settings | {name: _undecided(source.opened, name) for name in source.undecided}

    def with_unavailable(
        self, settings: list[dict[Any, Any]], unavailable: dict[str, Any]
    ) -> dict[Any, Any]:
        if not (notes := [each[NOTES] for each in settings if NOTES in each]):
            return settings[0] | unavailable
        derived = [name for name in notes[0]["derived"] if name not in unavailable]
        passed = dict.fromkeys([name for each in notes for name in each["passed"]])
        changes = {"derived": tuple(derived), "passed": tuple(passed)}
        return settings[0] | unavailable | {NOTES: notes[0] | changes}

    def _sources(self, name: str) -> frozenset[str] | None:
        """Return the fields that an attribute may be computed from, or None for any child."""
        sources = self._code.sources.get(name)
        return self._code.reads if sources is None and self.record_type == "record" else sources

    def _settings(self, source: Source, names: Sequence[str]) -> dict[Any, Any]:
        """Return the attributes, less those of `names` that are derived, which the notes list."""
        carried, state, _ = source.state
        settings, ways, passed = dict(carried), self._ways, tuple(self._parameters)
        may_gain = any([name not in state for name in names])  # noqa: C419
        names = [name for name in names if name in state]
        derived = [name for name in names if is_restorable(state[name])]
        known = [name for name in names if type(state[name]) is not Unavailable]
        try:
            if known:
                way, base = self._closest_base(source, known)
                if not base.failure:
                    ways, passed = (way,), base.passed
                derived += self._derived(source, known, way, base)
                if not base.failure:
                    made = self._state(base.instance)
                    unsure = [n for n in derived if is_undecided(state[n], made.get(n))]
                    source.undecided |= {name: made.get(name) for name in unsure}
        except SideEffect:  # Nothing tells them apart, so a rebuild will try again and refuse.
            known, derived = [], derived + known
        for name in known:
            if (
                name not in derived
                and not base.failure
                and (lost := self._guessed(name, source, way))
            ):
                reason = f"the argument {lost[0]!r} that it was computed with is not stored"
                settings[name] = Unavailable(_label(source.opened, name), reason, False)
        notes = {
            "derived": tuple(derived),
            "may_gain": may_gain,
            "fallbacks": {name: state[name] for name in derived if name in self._code.fixed},
            "ways": ways,
            "passed": passed,
            "reads_back": self._reads_back(source.container, source.opened),
        }
        dropped = (*derived, *self._outputs)
        return {**{k: v for k, v in settings.items() if k not in dropped}, NOTES: notes}

    def _derived(self, source: Source, names: Sequence[str], way: Any, base: Base) -> list[str]:
        state = source.state.state
        options = self._options_beside(way, source.opened)
        given = [named(k, state) for k in options if k in base.passed or not options[k]]
        names = [name for name in names if name not in given]
        if base.failure and not any([is_restorable(value) for value in state.values()]):  # noqa: C419
            # It cannot be repeated, so only its names tell. With placeholders it was bound to fail.
            found = [name for name in names if self._reads_children(name)]
        else:
            found = [name for name in names if name not in base.lost]
        found += [name for name in names if is_second_store(state[name], source)]
        lost = [name for name in names if name not in found]
        if lost and not base.failure:  # Whatever it has gathered, it must not serve the input.
            made = self._state(base.instance)
            lost = [name for name in lost if holds(made.get(name), [base.instance])]
            found += [name for name in lost if holds(state[name], [source.container])]
        return [name for name in names if name in found]

    def _closest_base(self, source: Source, names: Sequence[str]) -> tuple[Any, Base]:
        tried: list[tuple[Any, Base]] = []
        for way in self._ways:
            make = functools.partial(run_apart, self, source.opened, way, False)
            base = self._make_base(source.container, source.state.state, names, make)
            tried.append((way, base))
            if not base.failure and not (base.lost and self._code.hooked):
                return way, base
        return min(tried, key=lambda pair: (bool(pair[1].failure), len(pair[1].lost)))

    def _reads_children(self, name: str) -> bool:
        """Tell whether an attribute is computed from more than the arguments."""
        return bool(self._code.variables.get(name, set()) - self._code.parameters)

    def _guessed(self, name: str, source: Source, way: Any) -> list[str]:
        """Return the parameters whose defaults a scratch instance may wrongly compute it with."""
        options, state = self._options_beside(way, source.opened), source.state.state
        unknown = [each for each in options if each[0] != "*" and not named(each, state)]
        variables = self._code.variables.get(name, set())
        tested = self._code.tested.get(name, ())
        has_local = bool(variables - self._code.parameters - {SELF, *self.fields})
        used = [each for each in unknown if has_local or each in {*variables, *tested}]
        return used if variables - set(options) else []

    def _reads_back(self, node: Any, model: Node) -> bool:
        """Tell whether the class has a `__getitem__` of its own, which gives the children."""
        return False

    def _stale(self, source: Source, model: Node) -> tuple[str, ...]:
        old = dict(zip(source.opened.keys, source.opened.children, strict=True))
        pairs = zip(model.keys, model.children, strict=True)
        changed = {key for key, child in pairs if not _same_leaves(old.get(key, MISSING), child)}
        if self.has_static and model.context is not source.opened.context:
            before = dict(source.opened.context)
            changed |= {name for name, value in model.context if value is not before[name]}
        stale = []
        for name in source.state.names:
            sources = self._sources(name)
            value = source.state.state.get(name)
            # What made it unavailable may be a check of any child.
            is_stale = changed if sources is None or is_restorable(value) else changed & sources
            if is_stale or leads_to_input(value, source, model):
                stale.append(name)
        return tuple(stale)

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        model = Node(self, cls, keys, children, context)
        if type(extras) is Source:
            if stale := self._stale(extras, model):
                if stale not in extras.settings:
                    extras.settings[stale] = self._settings(extras, stale)
                node = self._from_settings(model, extras.settings[stale])
                return with_values_set_by_hand(self, extras, stale, node)
            extras = extras.state.carried
        return self._from_settings(model, extras)

    def _from_settings(self, model: Node, extras: Any) -> Any:
        if not extras or NOTES not in extras:
            return self._assemble(model, extras, {})
        notes, settings = extras[NOTES], {k: v for k, v in extras.items() if k is not NOTES}
        if not notes["derived"] and not notes["may_gain"]:
            node = self._assemble(model, settings, {})
        else:
            try:
                node = self._with_derived(model, settings, notes)
            except SideEffect as effect:
                raise not_repeated(model.type, effect) from None
        if notes["reads_back"] and not self._reads_back(node, model):
            raise cannot_rebuild(model.type, "it reads its items from attributes of its own")
        return node

    def _with_derived(self, model: Node, settings: dict[Any, Any], notes: dict[str, Any]) -> Any:
        arguments = self._arguments_from(settings, notes["passed"])
        runs = []
        for way in notes["ways"]:
            runs.append(run_apart(self, model, way, True, arguments))
            if not runs[-1].failure:
                break
        scratch, failure = runs[0] if runs[-1].failure else runs[-1]
        made = {} if scratch is None else self._state(scratch)
        if not failure:
            gained = [n for n in made if n not in settings and n not in self._outputs]
            names = [*notes["derived"], *[n for n in gained if self._code.may_derive(n)]]
            derived = {name: made[name] for name in names if name in made}
            if can_be_result(self, scratch, model, derived):
                self._attributes.write(scratch, self._carried(settings))
                return scratch
        else:
            derived = {}
            for name in notes["derived"]:
                if name in made and self._is_finished(name, made[name]):
                    derived[name] = made[name]
                elif name in notes["fallbacks"]:
                    derived[name] = detached(notes["fallbacks"][name])
                elif (BOUND, name) not in settings:
                    reason = f"initialising with the new leaves failed ({failure})"
                    derived[name] = Unavailable(_label(model, name), reason)
        settings = {k: v for k, v in settings.items() if type(k) is str or k[-1] not in derived}
        return self._assemble(model, settings, unbound(derived, scratch))

    def _is_finished(self, name: str, value: object) -> bool:
        """Tell whether an attribute that was set before a failure has its final value."""
        if self._code.sources.get(name) is not None:
            return True
        is_option = self._code.variables.get(name, {SELF}) <= self._parameters.keys()
        is_option = is_option and name not in self._code.hooked
        return is_option and type(value) in (dict, list, set) and bool(value)

    def _carried(self, settings: Any) -> Any:
        """Copy the lists, dicts and sets that the class's own code may write to."""
        if not self.inspects_extras:
            return settings
        is_all, made = self._has_hooks, self._code.made
        return {k: detached(v) if is_all or k in made else v for k, v in settings.items()}

    def _assemble(self, model: Node, settings: Any, derived: dict[Any, Any]) -> Any:
        _, cls, keys, children, context = model
        state = {**self._carried(settings), **derived} if settings else derived or None
        return super().build(cls, keys, context, state, list(children))

    def has_children(self, node: Any, model: Node, same: Callable[[Any, Any], bool]) -> bool:
        found = self.split(node)
        if not same_keys(found.keys, model.keys):
            return False
        return all(map(same, found.children, model.children))

    def copied(self, model: Node, copy: Callable[[Any], Any]) -> Node:
        return model._replace(children=list(map(copy, model.children)))


class _Read(NamedTuple):
    """What a walk has read of a container."""

    carried: dict[Any, Any]  # the standard kind's settings
    state: dict[str, Any]
    names: tuple[str, ...]  # of the attributes that may be derived


def attempted(instance: Any, initialise: Callable[[], object]) -> Run:
    try:
        initialise()
    except Exception as error:
        return Run(instance, describe_error(error))
    return Run(instance)


def run_apart(
    kind: Deriving, model: Node, way: Any, is_final: bool, arguments: dict[str, Any]
) -> Run:
    """Initialise without changing a child. What `is_final` refers to the children, not copies."""
    code, given = kind._code, [*model.children, *arguments.values(), *_static_values(model)]

    def checked(model: Node, arguments: dict[str, Any]) -> Run:
        run = kind.initialise(model, arguments, way)
        if not run.failure and not kind.has_children(run.instance, model, alike):
            return Run(None, "the initialisation does not keep the children")
        return run

    def carefully() -> Run:
        copies = Copies()
        run = checked(kind.copied(model, copies.of), copies.of(arguments))
        if not copies.are_intact():
            run = Run(None, "the initialisation changes its arguments")
        if run.failure:
            return kind._around(model, arguments, run)
        made = kind._state(run.instance)
        if is_final and not all(is_atom(made[name]) for name in made if code.may_derive(name)):
            return checked(model, arguments)
        return run

    if guard := guard_for(code, given):
        return guard(carefully)  # type: ignore[no-any-return]
    if code.writes:
        return carefully()
    run = checked(model, arguments)
    return kind._around(model, arguments, run) if run.instance is None or run.is_frozen else run


def with_values_set_by_hand(
    kind: Deriving, source: Source, stale: tuple[str, ...], node: Any
) -> Any:
    """Leave it to the traced function to tell whether an array is derived."""
    for name in [name for name in stale if name in source.undecided]:
        new = kind._state(node).get(name, MISSING)
        if new is not MISSING and type(new) is not Unavailable:
            value = chosen(source.state.state[name], source.undecided[name], new)
            value = _undecided(source.opened, name) if value is None else value
            kind._attributes.put(node, name, value)
    return node


def _undecided(model: Node, name: str) -> Unavailable:
    reason = "while tracing, nest cannot tell if it was changed by hand; make it a cached property"
    return Unavailable(_label(model, name), reason, False)


def _static_values(model: Node) -> list[Any]:
    return [value for _, value in model.context] if model.kind.has_static else []


def _same_leaves(old: Any, new: Any, levels: int = 8) -> bool:
    cls = type(old)
    if old is new or cls is not type(new):
        return old is new
    if cls is dict and levels and list(old) == list(new):
        return _same_leaves(list(old.values()), list(new.values()), levels)
    if (cls is list or cls is tuple) and levels and len(old) == len(new):
        for position, item in enumerate(old):
            if not _same_leaves(item, new[position], levels - 1):
                return False
        return True
    return (cls is str or cls is int) and old == new


def leads_to_input(value: Any, source: Source, model: Node) -> bool:
    """Tell whether a write through an attribute could reach the input, or its containers."""
    if is_atom(value):
        return False
    kept = set(map(id, model.children))
    replaced = [child for child in source.opened.children if id(child) not in kept]
    return holds(value, [source.container, *replaced])


def is_second_store(value: Any, source: Source) -> bool:
    """Tell whether an attribute is a child, or a second store of some."""
    children = source.opened.children
    is_child = type(value) not in SCALARS and any(value is child for child in children)
    return is_child or is_store(value, children, source.container)


def can_be_result(kind: Deriving, scratch: Any, model: Node, derived: dict[str, Any]) -> bool:
    """Tell whether an attribute, such as a closure, refers to `scratch`, which has it all."""
    values = [value for value in derived.values() if type(value) is not MethodType]
    if type(scratch) is not model.type or not holds(values, [scratch]):
        return False
    is_alike = kind.record_type == "record" or same_context(
        kind.split(scratch).context, model.context
    )
    return is_alike and kind.has_children(scratch, model, operator.is_)


def _label(model: Node, name: str) -> str:
    return f"{type_name(model.type)}.{name}"
