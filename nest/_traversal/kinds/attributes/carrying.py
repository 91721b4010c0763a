"""The rule of docs/rebuilding.md: each attribute is carried over, derived anew or unavailable."""

from __future__ import annotations

import copy
import operator
from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING, Any

from nest._base.wording import type_name
from nest._traversal.engines.dynamo import untraced
from nest._traversal.kinds.attributes import comparison
from nest._traversal.kinds.attributes.access import BOUND, Attributes, is_bound, unbound
from nest._traversal.kinds.attributes.comparison import MUTABLE, SCALARS, detached, is_atom
from nest._traversal.kinds.attributes.repeating import PROPERTY, Repeating, Run, named
from nest._traversal.kinds.attributes.unavailable import Unavailable, is_restorable, reason_of
from nest._traversal.kinds.construction import cannot_rebuild, class_attribute
from nest._traversal.kinds.initialisation.caches import caches_of
from nest._traversal.kinds.initialisation.reading import ITEM_WRITERS, Reading
from nest._traversal.kinds.initialisation.scopes import is_built_in
from nest._traversal.kinds.initialisation.summary import Initialisation
from nest._traversal.kinds.kind import LEAF, MISSING, NOTES, Kind, Node

if TYPE_CHECKING:  # It takes a third as long to import as all of traversal.
    from typing_extensions import Self

# Settings have (ALIAS, name) for an attribute that is a child, with the keys of that child.
ALIAS = "alias"
# The fate of an attribute is one of these, or else the reason why it is unavailable.
CARRIED, DERIVED = "carried", "derived"
_UNDECIDED = f"while tracing, nest cannot tell if it was changed by hand; {PROPERTY}"


class Source:
    """The extras of a container whose attributes depend on whether its children change."""

    __slots__ = ("container", "opened", "settings", "state", "undecided")

    def __init__(self, container: Any, opened: Any = None, state: Any = None) -> None:
        self.container, self.opened, self.state = container, opened, state
        self.settings: Any = None  # kept for the next rebuild, as `unstack` makes many
        # What the old children give for each attribute that only a traced function can compare.
        self.undecided: dict[str, Any] = {}


class WithAttributes(Repeating):
    """A kind whose containers may have attributes beside their children.

    Its settings are those that are carried over. Their notes list the `derived` ones, the `ways`
    to try, and which lists, dicts and sets are `copied`. A layout copies them all.
    """

    _is_native = False  # whether the C engine could do what `assemble` does
    _computed: Sequence[str] = ()  # fields that the class derives, treated as attributes

    def _analyse(self, cls: Any, attributes: Attributes, code: Initialisation) -> None:
        self._attributes, self._code, self._caches = attributes, code, caches_of(cls)
        self._split_any: Callable[[Any], Node | None] = LEAF.split
        self._has_finalizer = class_attribute(cls, "__del__") is not None
        own = {name for base in cls.__mro__ if not is_built_in(base) for name in vars(base)}
        self._has_writers = not own.isdisjoint(ITEM_WRITERS)
        readers = () if self.entry == "field" else ("__getitem__", "__iter__", "__len__")
        self._read_from = sorted(Reading(cls, readers).loaded)
        # If an instance lacks one of these, it shows the class's own value.
        names = sorted(code.derived & own - attributes.skipped - code.parameters)
        self._with_defaults = [n for n in names if not hasattr(class_attribute(cls, n), "__get__")]
        self._set_flags()

    def _set_flags(self) -> None:
        """Set what follows from the class's code, including the flags that the C engine reads."""
        code, caches, self.dropped = self._code, self._caches, self._attributes.skipped
        self._can_run = not code.fault and self._jax_copy is None and not self._has_finalizer
        derives = code.escapes or bool(code.derived - code.references.keys() - self.dropped)
        self._always_runs = self._can_run and derives
        blanks = {k: v for k, v in caches.blanks.items() if k not in self.dropped}
        doubted = {*blanks, *caches.settable, *code.tracked, *self._computed}
        self.doubts_unlisted = code.exists and (bool(code.fault) or code.escapes)
        listed = code.plain - doubted if self.doubts_unlisted else doubted | code.derived
        self.caches = frozenset(blanks)
        self.listed, self._made = frozenset(listed), code.made | caches.created
        self._copies_all = self._has_writers or code.escapes
        self.inspects_extras = self._copies_all or bool(self._made - self.dropped)
        names = [name for name in (*blanks, *self._computed) if name in caches.blanks]
        self._blanks = {n: caches.blanks[n] for n in names if caches.blanks[n] is not MISSING}
        needs = self._always_runs, self._computed, self._blanks, self._with_defaults
        self._is_never_plain = any(needs) or self._has_finalizer
        self.c_can_rebuild = self._is_native and not self._is_never_plain

    def _changed(self, **attributes: Any) -> Self:
        kind = copy.copy(self)
        vars(kind).update(attributes)
        kind._set_flags()
        return kind

    def repeating(self, cls: type, base: type) -> Kind:
        return self._changed(_code=self._code.vouched_for(cls, base), is_repeatable=True)

    def use_split(self, split: Callable[[Any], Node | None]) -> None:
        self._split_any = split

    def rebuilt_by(self, jax_copy: Callable[[Any], Any], fields: Sequence[str] = ()) -> Kind:
        """Return the kind that takes the attributes, and `fields`, from a copy that JAX makes."""
        return self._changed(_jax_copy=jax_copy, _computed=fields)

    def _followers(self, opened: Node) -> Collection[str]:
        """Return the attributes that `assemble` itself sets to the child of their name."""
        return ()

    def extras(self, node: Any) -> Any:
        state = self._state(node)
        if not state and not self._is_never_plain:
            return None
        opened = self.split(node)
        followers = self._followers(opened)
        for name in followers:
            state[name] = None  # It keeps its place.
        if self._is_never_plain:
            return Source(node, opened, state)
        for name, value in state.items():
            if name not in followers and (type(value) not in SCALARS or self._doubts([name])):
                return Source(node, opened, state)
        return state

    def settings(self, node: Any) -> Any:
        source = self.extras(node)
        return self._for_layout(source) if type(source) is Source else source

    def _extras_at_hand(self, node: Any) -> Any:
        """Like `extras`, but a `Source` has been read."""
        return self.extras(node)

    def _for_layout(self, source: Source) -> dict[Any, Any]:
        settings = self._after_change(source)
        notes, leaves = settings.pop(NOTES), None
        lost = _as_undecided(source.undecided) if source.undecided else {}
        for name, value in settings.items():
            if type(name) is str and not is_atom(value):
                leaves = leaves or comparison.leaves_within(source.opened.children)
                if comparison.holds([value], leaves):
                    lost[name] = f"it holds a leaf, and a layout keeps none; {PROPERTY}"
        settings = settings and detached(settings)
        for name, reason in lost.items():
            settings[name] = _unavailable(source.opened, name, reason)
            notes["derived"] = tuple([each for each in notes["derived"] if each != name])
        notes["copied"] = None
        settings[NOTES] = notes
        return settings

    def _after_change(self, source: Source) -> dict[Any, Any]:
        """Return the settings for a rebuild in which a child has changed."""
        state, opened, caches = source.state, source.opened, self._caches
        followers = self._followers(opened)
        fates: dict[Any, str] = {}
        doubted = []
        for name, value in state.items():
            if type(name) is not str or name in followers:
                fates[name] = CARRIED
            elif is_restorable(value) and self._doubts([name]):
                fates[name] = DERIVED
            elif name in caches.settable and value is not None:
                fates[name] = f"a getter may have computed it from the old children; {PROPERTY}"
            elif name not in caches.blanks:
                fates[name] = CARRIED
                if not self._is_carried(name, value):
                    doubted.append(name)
        if self._can_run and (doubted or self._only_constructs):
            base = self._run(opened, state, self._ways, False)
        else:
            base = Run(None, self._ways, "")
        for name in doubted:
            fates[name] = self._fate(source, name, base)
        if base.instance is not None and self._code.consulted and not self._only_constructs:
            inputs = self._code.consulted - {named(each, state) for each in self._code.parameters}
            for changed in [n for n in doubted if n in inputs and fates[n] is CARRIED][:1]:
                reason = f"it may depend on {changed!r}, which was changed by hand; {PROPERTY}"
                fates |= {n: reason for n in doubted if n != changed and n in self._code.stored}
        carried, derived = {}, []
        if self._with_defaults:
            derived = [name for name in self._with_defaults if name not in state]
        for name, fate in fates.items():
            if fate is DERIVED:
                derived.append(name)
            else:
                carried[name] = state[name] if fate is CARRIED else _unavailable(opened, name, fate)
        settings, copied = self._portable(source, carried) if carried else ({}, [])
        settings[NOTES] = {"copied": copied, "derived": tuple(derived), "ways": tuple(base.ways)}
        return settings

    def _doubts(self, names: Collection[str]) -> bool:
        """Tell whether a change of the children may matter to one of these attributes."""
        are_safe = self.listed.issuperset if self.doubts_unlisted else self.listed.isdisjoint
        return self._is_never_plain or not are_safe(names)

    def _is_carried(self, name: str, value: object) -> bool:
        """Tell from the code alone whether to keep it. A name like `__orig_class__` is Python's."""
        if type(value) is Unavailable or (name in self.listed) == self.doubts_unlisted:
            return True
        return name[:2] == "__" == name[-2:] and name not in self._code.derived

    def _fate(self, source: Source, name: str, base: Run) -> str:
        """Decide about a doubtful attribute, given `base`, the run on the old children."""
        value, code = source.state[name], self._code
        if base.instance is None:
            may_be_child = name in code.references or name not in {*code.stored, *self._computed}
            if is_bound(value, source.container) or (
                may_be_child and self._keys(name, value, source)
            ):
                return CARRIED
            # Placeholders for leaves have made all that is derived unavailable, so this one is not.
            if base.failure and any([is_restorable(each) for each in source.state.values()]):  # noqa: C419
                return CARRIED
            return base.failure or DERIVED
        for parameter in self._parameters(source.opened, base.ways[0]):
            if name == named(parameter, source.state):
                return CARRIED
        made = base.state.get(name, MISSING)
        if (same := comparison.reproduces(value, made, source.container, base.instance)) is None:
            source.undecided[name] = made
        # Whatever such a value has gathered since, it must not serve the input.
        if same is False and not comparison.holds([made], [base.instance]):
            return self._unreproduced(name, value, base.state)
        return DERIVED

    def _unreproduced(self, name: str, value: object, made: dict[str, Any]) -> str:
        if name in self._code.tracked and not (self._code.is_known and is_atom(value)):
            return f"its class updates it with each item that is put in; {PROPERTY}"
        if self._code.is_compiled and name not in self._code.plain:
            return f"its class is compiled, so nest cannot tell it from a cache; {PROPERTY}"
        return CARRIED

    def _portable(self, source: Source, attributes: dict[Any, Any]) -> tuple[Any, list[str]]:
        """Return settings that refer to neither the container nor a child, and which to copy."""
        settings: dict[Any, Any] = {}
        copied = []
        for name, value in unbound(attributes, source.container).items():
            if name in self._computed and type(value) is not Unavailable:
                continue
            if type(name) is str and (keys := self._keys(name, value, source)):
                settings[ALIAS, name] = keys
                continue
            settings[name] = value
            if type(value) in MUTABLE and (self._copies_all or name in self._made):
                copied.append(name)
        return settings, copied

    def _keys(self, name: str, value: object, source: Source) -> tuple[Any, ...]:
        """Return the keys of the children that an attribute is. A number may be one by chance."""
        references = self._code.references
        if is_atom(value) and name not in references:
            return ()
        _, _, keys, children, _ = source.opened
        found = tuple([keys[at] for at, child in enumerate(children) if child is value])
        if name in references and references[name] in found:
            return (references[name],)
        return () if is_atom(value) else found

    def with_unavailable(
        self, node: Any, settings: dict[Any, Any], unavailable: dict[str, Any]
    ) -> Any:
        notes = settings.get(NOTES, {})
        derived = tuple([name for name in notes.get("derived", ()) if name not in unavailable])
        settings = settings | unavailable | {NOTES: notes | {"derived": derived}}
        if not self._computed:
            return settings
        source = self.extras(node)  # It tells whether the caller has given those a value.
        source.settings, source.state = settings, source.state | unavailable
        return source

    def upgraded(self, old: Node, settings: Any) -> tuple[Any, Any]:
        """Format 2 has what the old children did not give again, whatever the initialisation."""
        notes, code = (settings or {}).get(NOTES, {}), self._code
        followers = self._followers(old)
        known = code.constants | notes.get("fallbacks", {})
        kept = {k: known[k] for k in notes.get("derived", ()) if k in known and k in code.plain}
        derived = [name for name in notes.get("derived", ()) if name not in kept]
        for name in [name for name in derived if code.references.get(name, MISSING) in old.keys]:
            kept[ALIAS, name] = (code.references[name],)
            derived.remove(name)
        for name, value in (settings or {}).items():
            is_certain = type(name) is not str or name in followers or self._can_run
            if name is not NOTES and name not in self._caches.blanks:
                if is_certain or self._is_carried(name, value):
                    kept[name] = value
                else:
                    derived.append(name)
        if derived or not all(type(k) is str and is_atom(v) for k, v in kept.items()):
            kept[NOTES] = {"derived": tuple(derived)}
        return old.context, kept or None

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        is_plain = extras is None or (type(extras) is dict and NOTES not in extras)
        if is_plain and not self._is_never_plain:
            return self.assemble(cls, keys, context, extras, children)
        if self._has_finalizer:
            raise cannot_rebuild(cls, "its __del__ would release a second time what the input owns")
        model = Node(self, cls, keys, children, context)
        if type(extras) is not Source:
            return self._rebuilt(model, extras or {}, ())
        old = extras.state
        may_matter = self._is_never_plain or self._doubts(old) or tuple in map(type, old)
        if may_matter and self._is_unchanged(extras, model):
            state = self._resolved(model, *self._portable(extras, old))
            return self.assemble(cls, keys, context, state, children)
        if extras.settings is None:
            extras.settings = self._after_change(extras)
        given = self._computed and self._given(extras, model)
        node = self._rebuilt(model, extras.settings, given)
        for name, base in extras.undecided.items():
            new = self._state(node).get(name, MISSING)
            if new is not MISSING and type(new) is not Unavailable and name not in given:
                value = comparison.chosen(old[name], base, new)
                value = _unavailable(model, name, _UNDECIDED) if value is None else value
                self._attributes.put(node, name, value)
        return node

    def _is_unchanged(self, source: Source, model: Node) -> bool:
        # A write to the result must not reach an object that indexes the input.
        for name in self._code.derived if self._has_writers else ():
            value = source.state.get(name)
            if not is_atom(value) and type(value) not in MUTABLE:
                return False
        old = source.opened
        if len(old.keys) != len(model.keys) or not self.same_leaves(old.children, model.children):
            return False
        return not self.has_static or self.same_leaves(old.context, model.context)

    def same_leaves(self, old: Sequence[Any], new: Sequence[Any]) -> bool:
        """The C engine calls this too, to tell whether to keep a cache."""
        return comparison.same_leaves(old, new, self._split_any)

    def _given(self, source: Source, model: Node) -> Collection[str]:
        """Return the `_computed` to which the caller has given a value after all."""
        return ()

    def _resolved(self, model: Node, settings: Any, copied: list[str] | None) -> dict[Any, Any]:
        """Return the attributes that the settings stand for. None has them all copied."""
        state = {}
        for name, value in settings.items():
            if type(name) is tuple and name[0] == ALIAS:
                child, *others = [model.children[list(model.keys).index(key)] for key in value]
                if any([each is not child for each in others]):  # noqa: C419
                    child = _unavailable(model, name[1], f"it was several children; {PROPERTY}")
                state[name[1]] = child
            elif name is not NOTES:
                state[name] = detached(value) if copied is None or name in copied else value
        return state

    def _rebuilt(self, model: Node, settings: dict[Any, Any], given: Collection[str]) -> Any:
        notes = settings.get(NOTES, {})
        state = self._resolved(model, settings, notes.get("copied"))
        names = notes.get("derived", ())
        if names or self._always_runs:
            run = self._run(model, state, notes.get("ways", self._ways), True)
        else:
            run = Run(None, (), "")
        if run.instance is not None and self._completes(run, model, state):
            return run.instance
        derived, failure = {}, run.failure
        for name in run.state:  # It may also set attributes that the input lacks.
            if name in names or (name not in state and name not in self._computed):
                derived[name] = run.state[name]
        derived = unbound(derived, run.instance)
        if self._jax_copy is not None:
            failure = failure or "JAX's unflatten does not set it"
        if comparison.holds(list(derived.values()), [run.instance]):  # As a closure does.
            if self._keeps(run.instance, self._given_to_code(model, None), operator.is_):
                self._attributes.write(run.instance, state)
                return run.instance
            derived, failure = {}, f"it would refer to another instance; {PROPERTY}"
        for name in names if failure else ():
            if name not in derived and (BOUND, name) not in derived:
                derived[name] = _unavailable(model, name, failure, True)
        state = detached(self._blanks) | derived | state if self._blanks else derived | state
        for name in given:
            state.pop(name, None)
        self._check_readable(model.type, state)
        return self.assemble(model.type, model.keys, model.context, state, list(model.children))

    def _completes(self, run: Run, model: Node, state: dict[Any, Any]) -> bool:
        """If it can be the result, give the instance that a run made the attributes `state`."""
        return False

    def _check_readable(self, cls: type, state: dict[Any, Any]) -> None:
        for name in self._read_from:
            if type(state.get(name)) is Unavailable:
                reason = f"it reads its items from the attribute {name!r}: {reason_of(state[name])}"
                raise cannot_rebuild(cls, reason)


@untraced
def _as_undecided(names: Collection[str]) -> dict[str, str]:
    """A layout has no place for traced values. `torch.compile` can run this call eagerly."""
    return dict.fromkeys(names, _UNDECIDED)


def _unavailable(model: Node, name: str, reason: str, is_restorable: bool = False) -> Unavailable:
    return Unavailable(f"{type_name(model.type)}.{name}", reason, is_restorable)
