"""A record's initialisation: which of its methods that is, and how to run it on given fields."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from types import FunctionType, MemberDescriptorType
from typing import Any

from nest._base.importing import imported
from nest._traversal.kinds.construction import class_attribute
from nest._traversal.kinds.initialisation.reading import Reading
from nest._traversal.kinds.initialisation.scopes import is_generated, signature_of
from nest._traversal.kinds.initialisation.summary import Initialisation, has_metaclass_call
from nest._traversal.kinds.kind import MISSING

# The owner of a fault in code that a recipe leaves out, so that nobody can vouch for it.
_NOBODY = -1


class Recipe:
    """How to initialise a record again.

    A hand-written `__init__` is called. A generated one would run converters and validators too,
    so the fields are set directly instead, and then the post-init hook is called.
    """

    def __init__(self, cls: Any, declared: Sequence[Any], only_hook: bool = False) -> None:
        names = [field.name for field in declared]
        self.keywords = {f.name: getattr(f, "alias", None) or f.name for f in declared if f.init}
        self.descriptors = [name for name in names if _is_descriptor(class_attribute(cls, name))]
        self._hook = "__attrs_post_init__" if hasattr(cls, "__attrs_attrs__") else "__post_init__"
        self._is_by_hand = not only_hook and _is_by_hand(cls, "__init__")
        self.has_setter = not only_hook and _is_by_hand(cls, "__setattr__")
        self._late = {field.name: field for field in declared if not field.init}
        reading = Reading(cls, ["__init__" if self._is_by_hand else self._hook], names)
        self._setters = [] if only_hook else ["__setattr__", *self.descriptors]
        for name in self._setters:
            reading.member(name, sets=name != "__setattr__")
        computed = {name for name, field in self._late.items() if _takes_self(field)}
        for name in computed:
            reading.follow(self._late[name].default.factory, 0, None, 0)
        stored = {change.name for change in reading.changes}
        for field in declared:
            factory = None if field.init or _takes_self(field) else _factory(field)
            if field.name in stored and not reading.allows(factory):
                reading.follow(factory, 0, None, None)
            checks = getattr(field, "validator", None) or getattr(field, "converter", None)
            if field.name in stored and checks and cls.__setattr__ is not object.__setattr__:
                reading.faults.setdefault(0, "sets a field that has a validator or a converter")
        left_out = _left_out(cls, declared)
        if has_metaclass_call(cls) or left_out.changes or left_out.escapes:
            reading.faults[_NOBODY] = "is partly in __new__, a validator or a metaclass"
            reading.escapes.add(len(cls.__mro__) - 1)
        self.code = Initialisation(reading)
        # `sets` are the fields that it computes, rather than takes.
        if self._is_by_hand:
            signature, keywords = signature_of(cls, "__init__"), self.keywords
            self.parameters = [k for k in signature if k not in keywords.values() and k[0] != "*"]
            taken = {k for k, v in keywords.items() if v in signature or "**" in signature}
            self.sets = set(names) - taken
        else:
            fields = getattr(cls, "__dataclass_fields__", {}).values()
            self.parameters = [field.name for field in fields if "InitVar" in str(field.type)]
            self.sets = {n for n in self._late if n in stored | computed or self.code.escapes}

    def late(self, code: Initialisation, caches: Collection[str]) -> list[str]:
        """Return the `init=False` fields that may depend on the other fields."""
        doubtful = self.sets | (code.mentioned if code.fault else set())
        return [n for n in self._late if n in caches or (n in doubtful and n not in code.plain)]

    def run(
        self,
        node: Any,
        values: dict[str, Any],
        arguments: dict[str, Any],
        write: Callable[..., None],
    ) -> None:
        cls = type(node)
        if self._is_by_hand:
            cls.__init__(node, **{self.keywords[k]: v for k, v in values.items()}, **arguments)
            return
        write = setattr if self.has_setter else write
        for name, value in values.items():
            (setattr if name in self._setters else write)(node, name, value)
        for name, field in self._late.items():
            if name in self.sets and (value := _default(field, node)) is not MISSING:
                write(node, name, value)
        if hasattr(cls, self._hook):
            getattr(cls, self._hook)(node, *arguments.values())


def _left_out(cls: type, declared: Sequence[Any]) -> Reading:
    """Read what else gets the instance while one is made."""
    pydantic = getattr(getattr(cls, "__pydantic_decorators__", None), "model_validators", ())
    reading = Reading(cls, ["__new__", "__attrs_pre_init__", *pydantic])
    for validator in [getattr(field, "validator", None) for field in declared]:
        for each in getattr(validator, "_validators", [validator]):
            reading.follow(each, 0, None, 0)
    return reading


def _is_by_hand(cls: type, method: str) -> bool:
    member = class_attribute(cls, method)
    return not is_generated(member) and not isinstance(member, type(object.__init__))


def _is_descriptor(member: object) -> bool:
    is_any = hasattr(type(member), "__get__") or hasattr(type(member), "__set__")
    return is_any and not isinstance(member, (FunctionType, MemberDescriptorType))


def _takes_self(field: Any) -> bool:
    return getattr(field.default, "takes_self", False)  # An attrs Factory may.


def _factory(field: Any) -> Any:
    factory = getattr(field.default, "factory", getattr(field, "default_factory", None))
    return factory if callable(factory) else None


def _default(field: Any, node: Any) -> Any:
    if (factory := _factory(field)) is not None:
        return factory(node) if _takes_self(field) else factory()
    absent = (("dataclasses", "MISSING"), ("attr", "NOTHING"))
    is_absent = any(field.default is getattr(imported(m), n, MISSING) for m, n in absent)
    return MISSING if is_absent else field.default
