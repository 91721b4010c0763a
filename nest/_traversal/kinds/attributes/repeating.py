"""Running a class's initialisation again: on a scratch instance, and without harm to the leaves."""

from __future__ import annotations

import copy
import operator
from collections import OrderedDict, deque
from collections.abc import Callable, Collection, Sequence
from typing import Any

from nest._base.classes import cached_by_class
from nest._base.importing import imported
from nest._base.wording import an_instance, type_name
from nest._traversal.kinds.attributes.access import Attributes
from nest._traversal.kinds.attributes.comparison import SCALARS, alike, is_array
from nest._traversal.kinds.attributes.unavailable import Unavailable, is_restorable
from nest._traversal.kinds.construction import describe_error
from nest._traversal.kinds.initialisation.allow_list import FRAMEWORKS, is_constant, package_of
from nest._traversal.kinds.initialisation.summary import Initialisation
from nest._traversal.kinds.kind import MISSING, Kind, Node

PROPERTY = "make it a property or a cached_property"
_SEQUENCES = (list, tuple, deque, set, frozenset, bytearray)
_is_tensor_class = cached_by_class(
    lambda c: hasattr(c, "__array__") and package_of(c) in FRAMEWORKS
)


class Run:
    """The outcome of running an initialisation: the instance and its attributes, or a failure."""

    __slots__ = ("failure", "instance", "state", "ways")

    def __init__(self, instance: Any, ways: Sequence[Any], failure: str, state: Any = ()) -> None:
        """`ways` has the one that worked. After a failure it has all, and `instance` is None."""
        self.instance, self.ways, self.failure, self.state = instance, ways, failure, state


class Repeating(Kind):
    """The half of `WithAttributes` that runs the class's own code."""

    _attributes: Attributes
    _code: Initialisation
    _can_run: bool
    _ways: Sequence[Any] = (None,)  # of passing the children to the initialisation
    _jax_copy: Callable[[Any], Any] | None = None  # copies an instance as JAX does
    _only_constructs = False  # whether nothing but the constructor can fill a container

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
        """Run it in the first way that works.

        With `is_final`, the run is for the result, so it must not refer to copies of the children.
        """
        if self._jax_copy is None and not self._can_run:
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
        if self._jax_copy is not None:
            _, cls, keys, children, context = model
            node = self._jax_copy(self.assemble(cls, keys, context, state, list(children)))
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
            if name not in code.plain and not _is_independent(value, code):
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


def guarded(value: Any, code: Initialisation, faults: list[str]) -> Any:
    """Return `value` with read-only views of NumPy's arrays; or, if the code may write, a copy.

    `faults` gains a reason if the code must not run on it.
    """
    cls, is_shallow = type(value), not code.looks_inside and not code.writes
    if cls in SCALARS:
        return value
    if _is_tensor_class(cls):
        return value if is_shallow else _guarded_array(value, code, faults)
    is_mapping = cls is dict or cls is OrderedDict
    if is_mapping or cls in _SEQUENCES or (cls.__bases__ == (tuple,) and hasattr(cls, "_fields")):
        old = [] if is_shallow else [*value, *value.values()] if is_mapping else list(value)
        new = [guarded(each, code, faults) for each in old]
        if not code.writes and all(map(operator.is_, old, new)):
            return value
        if is_mapping:
            return cls(zip(value, new[len(value) :], strict=True))
        if cls is deque:
            return deque(new, value.maxlen)
        return cls(new) if cls in _SEQUENCES else tuple.__new__(cls, new)
    if not code.is_vouched_for and cls is not Unavailable and not is_constant(value):
        faults.append(f"is given {an_instance(cls)}, which is neither plain data nor an array")
    return value


def _guarded_array(array: Any, code: Initialisation, faults: list[str]) -> Any:
    ndarray: Any = getattr(imported("numpy"), "ndarray", ())
    if isinstance(array, ndarray):
        if array.dtype.hasobject and not code.is_vouched_for:
            faults.append("is given an array of objects")
        view = array.view()
        view.setflags(False)  # for `write`, whose keyword is slower
        return view
    if code.writes and package_of(type(array)) in ("torch", "dask"):
        return array.clone() if hasattr(array, "clone") else copy.copy(array)
    return array


def _is_independent(value: Any, code: Initialisation) -> bool:
    """Tell whether a result is clearly none of the views and copies, and holds none."""
    if type(value) in SCALARS:
        return True
    if is_array(value):
        return value.base is None if package_of(type(value)) == "numpy" else not code.writes
    return is_constant(value)
