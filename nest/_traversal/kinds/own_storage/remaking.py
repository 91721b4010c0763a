"""Rebuilding a container through its class's own initialisation, without losing its settings.

Initialising with the new children gives all that follows from them. To learn what does not, the
class is also initialised with the old children, to make a `base`: whatever that has otherwise than
the original is a setting. The result is the new instance, with the original's settings.
"""

from __future__ import annotations

import contextlib
import functools
import operator
import sys
from collections.abc import Callable, Collection, Iterable, Sequence
from types import FunctionType, GetSetDescriptorType, MemberDescriptorType, MethodType
from typing import Any, NamedTuple

from nest._base.errors import StructureError
from nest._base.wording import format_keys
from nest._traversal.kinds.attributes import Attributes, class_attribute
from nest._traversal.kinds.construction import cannot_rebuild, is_written_in_c, refusing
from nest._traversal.kinds.dependencies import Dependencies, is_named_as_cache
from nest._traversal.kinds.kind import MISSING, NOTES, Kind, Node
from nest._traversal.kinds.own_storage.guards import SideEffect, guard_for
from nest._traversal.kinds.own_storage.inspection import (
    Comparison,
    alike,
    detached,
    holds,
    is_atom,
    is_stateful,
    is_store,
    parts,
)
from nest._traversal.rules.equality import INCOMPARABLE

# Stands among the attributes for what a dict or list that the class derives from has in it.
_ITEMS = "items of the base"
# And for the length, which is more than the number of keys if a key has several values.
_LENGTH = "length of the mapping"
# Python 3.14 would evaluate a signature's annotations, which may name what was never imported.
# 3 is `annotationlib.Format.FORWARDREF`.
_UNEVALUATED: dict[str, Any] = {"annotation_format": 3} if sys.version_info >= (3, 14) else {}


class Source:
    """The extras of a container whose settings are worked out only when a rebuild needs them."""

    __slots__ = ("container", "opened", "settings", "state", "undecided")

    def __init__(self, container: Any, opened: Any = None, state: Any = None) -> None:
        self.container, self.opened, self.state = container, opened, state
        self.settings: dict[Any, Any] = {}  # for the next rebuild, as `unstack` makes many
        # What a base has for each attribute that may be derived or not, as only a trace will tell.
        self.undecided: dict[str, Any] = {}


class Run(NamedTuple):
    """A scratch instance, as far as its initialisation came."""

    instance: Any
    failure: str = ""

    @property
    def is_frozen(self) -> bool:
        return self.failure.startswith("FrozenInstanceError")


class Base(NamedTuple):
    instance: Any
    failure: str
    passed: tuple[str, ...]  # the optional parameters that it was given
    lost: dict[str, Any]  # the original's attributes that it lacks or has otherwise


class Reinitialising(Kind):
    """The part of the merge that tells settings from what the initialisation gives."""

    _attributes: Attributes
    # Of each parameter of the initialisation, beside the children, whether it has a default.
    _parameters: dict[str, bool]
    _is_lenient = False

    def _state(self, node: Any) -> dict[str, Any]:
        return self._attributes.read(node)

    def _make_base(
        self, original: Any, state: dict[str, Any], names: Collection[str], make: Any
    ) -> Base:
        """Return `make(arguments)`, with the options that bring it closest to `original`."""
        judged, options = {name: state[name] for name in names}, self._options(state)
        base, failure = make(self._arguments_from(state, ()))
        lost = self._differences(original, judged, base)
        if options and (lost or failure):
            missed = self._differences(original, options, None if failure else base)
            if passed := tuple([each for each in self._parameters if named(each, missed)]):
                base, failure = make(self._arguments_from(state, passed))
                return Base(base, failure, passed, self._differences(original, judged, base))
        return Base(base, failure, (), lost)

    def _options(self, state: dict[str, Any]) -> dict[str, Any]:
        """Return the attributes that are named after optional parameters, and safe to pass."""
        names = [named(each, state) for each in self._parameters if self._parameters[each]]
        # The constructor might enlist with an object such as an owner, and so change it.
        return {name: state[name] for name in names if name and not is_stateful(state[name])}

    def _arguments_from(self, state: dict[str, Any], passed: Collection[str]) -> dict[str, Any]:
        """Return the required arguments and those `passed`, from the attributes of their names."""
        wanted = [each for each in self._parameters if each in passed or not self._parameters[each]]
        names = {each: named(each, state) for each in wanted}
        return {each: detached(state[name]) for each, name in names.items() if name}

    def _differences(self, original: Any, state: dict[str, Any], base: Any) -> dict[str, Any]:
        if base is None:
            return state
        for name, getter in self._attributes.computed_caches.items():
            if name in state:
                with contextlib.suppress(Exception):
                    if isinstance(answer := getattr(base, getter), MethodType):
                        answer()
        return unlike(original, state, base, self._state(base), self._is_lenient)


def unlike(
    original: Any, state: dict[str, Any], base: Any, found: dict[str, Any], is_lenient: bool
) -> dict[str, Any]:
    same = Comparison(original, base, is_lenient=is_lenient).alike
    return {k: value for k, value in state.items() if not same(value, found.get(k, MISSING))}


def named(parameter: str, state: Collection[str]) -> str | None:
    for name in (parameter, f"_{parameter}", parameter.lstrip("_")):
        if name in state:
            return name
    return None


def not_repeated(cls: type, effect: object) -> StructureError:
    return cannot_rebuild(cls, f"its initialisation would have to run again, and {effect}")


class Remade(Reinitialising):
    """A container with storage of its own, which only its constructor can fill."""

    def __init__(self, cls: type) -> None:
        self._attributes = Attributes(cls)
        self._in_c = _settings_in_c(cls)
        parameters = parameters_of(cls, "__init__")
        self._content = next(iter(parameters), None)  # the one that takes the children
        self._parameters = dict(list(parameters.items())[1:])
        self._code = Dependencies(cls, ("__new__", "__init__"))

    def split(self, node: Any) -> Node:
        raise NotImplementedError

    def construct(self, model: Node, arguments: dict[str, Any]) -> Any:
        """Call the class with the children of `model` and the keywords `arguments`, or refuse."""
        raise NotImplementedError

    def _construct(self, model: Node, arguments: dict[str, Any]) -> Any:
        run = functools.partial(self.construct, model, arguments)
        return self._guarded(model.type, run, arguments.values())

    def _guarded(self, cls: type, run: Callable[[], Any], given: Iterable[Any] = ()) -> Any:
        guard = guard_for(self._code, given)
        try:
            return guard(run) if guard else run()
        except SideEffect as effect:
            raise not_repeated(cls, effect) from None

    def extras(self, node: Any) -> Any:
        return Source(node)

    def settings(self, node: Any) -> Any:
        try:
            with refusing(type(node), "reading its settings"):
                return self._settings(node)
        except StructureError:
            return {NOTES: {"is_refused": True}}

    def with_unavailable(
        self, settings: list[dict[Any, Any]], unavailable: dict[str, Any]
    ) -> dict[Any, Any]:
        notes = {"passed": (), "copied": [], "shared": []} | settings[0].get(NOTES, {})
        passed = [name for each in settings for name in each.get(NOTES, {}).get("passed", ())]
        notes["passed"] = tuple(dict.fromkeys(passed))
        notes["copied"] = [name for name in notes["copied"] if name not in unavailable]
        notes["shared"] = [*notes["shared"], *unavailable]
        return settings[0] | unavailable | {NOTES: notes}

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        model, node = Node(self, cls, keys, children, context), None
        if type(extras) is Source:
            source, state = extras, self._state(extras.container)
            node = self._construct(model, required := self._arguments_from(state, ()))
            if required:
                self._check_children(node, children, required)
            if self._is_like(source.container, state, node, model):
                return node
            if not source.settings:
                with refusing(cls, "reading its settings"):
                    source.settings[()] = self._settings(source.container)
            extras = source.settings[()]
        if not extras:
            return self._construct(model, {}) if node is None else node
        notes = extras[NOTES]
        if notes.get("is_refused"):
            raise cannot_rebuild(cls, "calling it with its old children did not give it back")
        if node is None or notes["passed"]:
            node = self._construct(model, self._arguments_from(extras, notes["passed"]))
            if not notes["passed"]:
                self._check_children(node, children, self._arguments_from(extras, ()))
        with refusing(cls, "restoring its settings"):
            found = self.split(node).children
            for name in notes["shared"]:
                self._restore(node, name, extras[name], None)
            memo = {id(notes["original"]): node} if "original" in notes else {}
            for name in notes["copied"]:
                self._restore(node, name, extras[name], memo)
            self._check_children(node, found, [*notes["shared"], *notes["copied"]])
        return node

    def _is_like(self, original: Any, state: dict[str, Any], node: Any, model: Node) -> bool:
        """Tell whether `node` has all that `original` has, but for the children."""
        made, same = self._state(node), Comparison(original, node).alike
        for name, value in state.items():
            found = made.get(name, MISSING)
            if not (value is found or _are_stores(value, found, model) or same(value, found)):
                return False
        return True

    def _settings(self, original: Any) -> dict[Any, Any] | None:
        """Return the attributes that a new instance must be given, with notes on how."""
        import copy  # Slow to import.

        old, state = self.split(original), self._state(original)
        children = old.children
        # A constructor that makes itself the parent of its children would take them away.
        if any(part is original for child in children for part in parts(child)):
            old = old._replace(children=list(map(copy.copy, children)))

        def make(arguments: dict[str, Any], model: Node = old) -> Any:
            made = self._construct(model, arguments)
            self.split(made)  # Reading may fill caches.
            return made

        base, _, passed, lost = self._make_base(
            original, state, state, lambda given: Run(make(given))
        )
        arguments = self._arguments_from(state, passed)
        self._check_children(base, old.children, arguments)
        settings: dict[Any, Any] = {k: state[k] for each in arguments if (k := named(each, state))}
        notes: dict[str, Any] = {"passed": passed, "copied": [], "shared": []}
        if lost:
            other = make(arguments)
            stores = self._stores(lost, base, other, lambda model: make(arguments, model))
            if stores and _are_unequal(base, original):  # Only the internal layout may differ.
                raise cannot_rebuild(type(original), "it holds more than the children it shows")
            stores += [name for name in lost if is_store(lost[name], children, original)]
            kept = self._without_caches({k: lost[k] for k in lost if k not in stores}, original)
            one, another = self._state(base), self._state(other)
            # What the constructor makes for each instance, two instances must not share.
            own = [k for k in kept if not is_atom(one.get(k)) and one[k] is not another.get(k)]
            # If it shows nothing, as a lock does, then the new instance's will do.
            same = Comparison(original, base, if_opaque=True).alike
            kept = {k: v for k, v in kept.items() if k not in own or not same(v, one[k])}
            self._check_not_computed(type(original), kept, state)
            settings |= kept
            owners = {id(original), *(id(state[name]) for name in own)}
            for name, value in kept.items():
                is_bound = type(value) is MethodType and id(value.__self__) in owners
                notes["copied" if name in own or is_bound else "shared"].append(name)
            if holds([kept[name] for name in notes["copied"]], [original]):
                notes["original"] = original
        return settings | {NOTES: notes} if settings else None

    def _check_not_computed(self, cls: type, names: Collection[str], state: dict[str, Any]) -> None:
        """What the children and a lost argument gave only looks like a setting."""
        for name in names:
            variables = self._code.variables.get(name, set())
            gone = [
                each for each in self._parameters if each in variables and not named(each, state)
            ]
            if gone and self._content in variables:
                reason = f"the argument {gone[0]!r} that {name!r} was computed with is not stored"
                raise cannot_rebuild(cls, reason)

    def _stores(self, lost: dict[str, Any], base: Any, other: Any, make: Any) -> list[str]:
        """Return those of the `lost` attributes that the constructor fills from the children."""
        state, opened = self._state(base), self.split(base)
        try:
            empty = make(opened._replace(keys=(), children=(), context=()))
        except Exception:
            content = [*opened.children, *opened.keys]
            found = [name for name in lost if is_store(state.get(name), content, base)]
        else:
            found = self._varying(lost, base, empty)
        if found and self.family == "mapping":  # An index of the keys alone may be kept as it is.
            with contextlib.suppress(Exception):
                blank = make(opened._replace(children=[object() for _ in opened.keys]))
                found = self._varying(found, base, blank)
        random = self._varying(lost, base, other)
        # A public scalar, such as a count, is the user's to set.
        found = [k for k in found if k not in random and (k[0] == "_" or not is_atom(lost[k]))]
        return found + [name for name in (_ITEMS, _LENGTH) if name in lost]

    def _varying(self, names: Collection[str], a: Any, b: Any) -> list[str]:
        state, other, same = self._state(a), self._state(b), Comparison(a, b, if_opaque=True).alike
        return [name for name in names if not same(state.get(name), other.get(name))]

    def _without_caches(self, settings: dict[str, Any], original: Any) -> dict[str, Any]:
        """Drop private attributes that are named as caches, or that the class's `copy` drops."""
        private = {name for name in settings if name.startswith("_")}
        caches = set(filter(is_named_as_cache, private))
        # A flag or a name is no cache, though a copy may be unfrozen or nameless.
        doubtful = [name for name in private - caches if type(settings[name]) not in (bool, str)]
        if doubtful and (copy := _own_copy(original)) is not None:
            caches.update(self._varying(doubtful, original, copy))
        return {name: value for name, value in settings.items() if name not in caches}

    def _check_children(self, node: Any, children: Sequence[Any], names: Collection[str]) -> None:
        """A setting such as a scale has acted on the children already, and must not again."""
        if names and not alike(list(self.split(node).children), list(children)):
            settings = format_keys("setting", sorted(names))
            raise cannot_rebuild(type(node), f"its {settings} would change its children")

    def _state(self, node: Any) -> dict[str, Any]:
        state = self._attributes.read(node)
        for name in self._in_c:
            state[name] = getattr(node, name, None)
        if self.family == "mapping":
            state[_LENGTH] = length_of(node)
        if issubclass(type(node), dict):
            state[_ITEMS] = dict(dict.items(node))
        elif issubclass(type(node), list):
            state[_ITEMS] = list.copy(node)
        return state

    def _restore(self, node: Any, name: str, value: Any, memo: dict[int, Any] | None) -> None:
        """Set an attribute: to a deep copy of `value`, if there is a `memo` for one."""
        import copy  # Slow to import.

        try:
            value = detached(value) if memo is None else copy.deepcopy(value, memo)
        except TypeError:  # A lock or an open file: the new one will do.
            return
        if name not in self._in_c:
            self._attributes.put(node, name, value)
            return
        try:
            setattr(node, name, value)
        except AttributeError as error:
            raise cannot_rebuild(type(node), f"calling it loses its attribute {name!r}") from error


def length_of(container: Any) -> int | None:
    """Like `len`, which fails if it counts rows and the children have none."""
    try:
        return len(container)
    except Exception:
        return None


def _are_stores(old: Any, new: Any, model: Node) -> bool:
    """Tell whether `new` is a plain container of just the children, and `old` its counterpart."""
    cls, keys, children = type(new), model.keys, model.children
    if cls is not type(old) or cls not in (dict, list, tuple):
        return False
    if not len(old) == len(new) == len(children):
        return False
    if cls is dict:
        return all(new.get(k, MISSING) is child for k, child in zip(keys, children, strict=True))
    return all(map(operator.is_, new, children))


def _are_unequal(base: Any, original: Any) -> bool:
    try:
        return base.__eq__(original) is False
    except INCOMPARABLE:
        return False


def _own_copy(original: Any) -> Any:
    cls = type(original)
    with contextlib.suppress(Exception):
        copy = (getattr(cls, "__copy__", None) or cls.copy)(original)
        return copy if type(copy) is cls else None
    return None


def _settings_in_c(cls: type) -> tuple[str, ...]:
    """Return the public attributes, such as `maxlen`, that a base written in C keeps."""
    return tuple(
        name
        for base in filter(is_written_in_c, cls.__mro__)
        for name, member in vars(base).items()
        if isinstance(member, (GetSetDescriptorType, MemberDescriptorType)) and name[0] != "_"
    )


def parameters_of(cls: type, method: str) -> dict[str, bool]:
    """Tell of each parameter after `self` whether it has a default. `*args` keeps its star."""
    import inspect  # Slow to import.

    member = class_attribute(cls, method)
    function = member.__func__ if isinstance(member, staticmethod) else member
    if not isinstance(function, FunctionType):
        return {}
    # A wrapper, such as chex's, may take other arguments than what it wraps.
    signature = inspect.signature(function, follow_wrapped=False, **_UNEVALUATED)
    stars = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}
    return {
        stars.get(each.kind, each.name): each.default is not each.empty or each.kind in stars  # type: ignore[call-overload]
        for each in list(signature.parameters.values())[1:]
    }
