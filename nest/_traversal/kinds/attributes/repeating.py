"""Running a class's initialisation again, on a scratch instance."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import Any

from nest._base.wording import type_name
from nest._traversal.kinds.attributes.access import Attributes
from nest._traversal.kinds.attributes.comparison import alike
from nest._traversal.kinds.attributes.inputs import guarded, is_independent
from nest._traversal.kinds.attributes.unavailable import is_restorable
from nest._traversal.kinds.construction import describe_error
from nest._traversal.kinds.initialisation.summary import Initialisation
from nest._traversal.kinds.kind import MISSING, Kind, Node

PROPERTY = "make it a property or a cached_property"


class Run:
    __slots__ = ("failure", "instance", "state", "ways")

    def __init__(self, instance: Any, ways: Sequence[Any], failure: str, state: Any = ()) -> None:
        """`ways` has the one that worked. After a failure it has all, and `instance` is None."""
        self.instance, self.ways, self.failure, self.state = instance, ways, failure, state


class Repeating(Kind):
    _attributes: Attributes
    _code: Initialisation
    _can_run: bool
    _ways: Sequence[Any] = (None,)  # of passing the children to the initialisation
    _library: Callable[[Any], Any] | None = None  # copies an instance as JAX does
    _only_constructs = False  # whether the scratch instance is the result

    def split(self, node: Any) -> Node:
        raise NotImplementedError

    def assemble(self, cls: Any, keys: Any, context: Any, state: Any, children: Any) -> Any:
        """Make a container with the attributes `state`, without running code of its class."""
        raise NotImplementedError

    def initialise(self, cls: Any, given: Any, arguments: dict[str, Any], way: Any) -> Any:
        """Return a new instance, on which the initialisation has run with the children `given`."""
        raise NotImplementedError

    def _parameters(self, model: Node, way: Any) -> Collection[str]:
        """Return the parameters of the initialisation that the children leave open."""
        return ()

    def _state(self, node: Any) -> dict[Any, Any]:
        return self._attributes.read(node)

    def _given_to_code(self, model: Node, faults: list[str] | None) -> Any:
        """Return the children for `initialise`: guarded ones, if there is a list for `faults`."""
        if faults is None:
            return model
        return model._replace(children=guarded(tuple(model.children), self._code, faults))

    def _keeps(self, node: Any, given: Any, same: Callable[[Any, Any], bool]) -> bool:
        """Tell whether `node` has the children `given`."""
        _, _, keys, children, _ = self.split(node)
        return list(keys) == list(given.keys) and all(map(same, children, given.children))

    def _run(self, model: Node, state: dict[Any, Any], ways: Sequence[Any], is_final: bool) -> Run:
        """Run it in the first way that works. What `is_final` refers to no copy of a child."""
        if self._library is None and not self._can_run:
            return Run(None, ways, not_repeated(self._code.fault))
        failures = []
        for way in ways:
            try:
                run = self._run_once(model, state, way, is_final)
            except Exception as error:
                # A layout keeps what is said of the old children, and the message may quote them.
                what = describe_error(error) if is_final else type_name(type(error))
                run = f"its initialisation raised {what}"
            if type(run) is Run:
                return run
            failures.append(run)
        return Run(None, ways, f"{'' if is_final else 'on the old children, '}{failures[0]}")

    def _run_once(self, model: Node, state: dict[Any, Any], way: Any, is_final: bool) -> Run | str:
        if self._library is not None:
            _, cls, keys, children, context = model
            node = self._library(self.assemble(cls, keys, context, state, list(children)))
            return Run(node, (way,), "", self._state(node))
        code, cls, arguments = self._code, model.type, {}
        for parameter in self._parameters(model, way):
            if (name := named(parameter, state)) is not None and not is_restorable(state[name]):
                arguments[parameter] = state[name]
            elif not code.is_known:
                return lost_argument(parameter)
        faults: list[str] = []
        given = self._given_to_code(model, faults)
        options = arguments and guarded(arguments, code, faults)
        if faults or code.takes_options:
            return not_repeated(faults[0]) if faults else lost_argument("**")
        made = self._state(node := self.initialise(cls, given, options, way))
        if not self._keeps(node, self._given_to_code(model, None) if code.writes else given, alike):
            return f"its initialisation changes the children; {PROPERTY}"
        for parameter, value in arguments.items():
            if not alike(made.get(named(parameter, state), MISSING), value):
                return lost_argument(parameter)
        for name, value in made.items() if is_final and (code.looks_inside or code.writes) else ():
            if name not in code.plain and not is_independent(value, code):
                # It has just left the children alone, so now it may have the real ones.
                node = self.initialise(cls, self._given_to_code(model, None), arguments, way)
                return Run(node, (way,), "", self._state(node))
        return Run(node, (way,), "", made)


def named(parameter: str, state: Collection[Any]) -> str | None:
    """Return the attribute that keeps an argument."""
    for name in (parameter, f"_{parameter}", parameter.lstrip("_")):
        if name in state:
            return name
    return None


def not_repeated(fault: str) -> str:
    remedy = "call nest.register_repeatable if that is safe to run again"
    return f"nest does not repeat an initialisation that {fault}; {PROPERTY}, or {remedy}"


def lost_argument(parameter: str) -> str:
    return f"no attribute keeps the argument {parameter!r} of its initialisation; {PROPERTY}"
