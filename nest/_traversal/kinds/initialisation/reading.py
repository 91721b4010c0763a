"""Going through some methods of a class, and all that they call, to note what they may do."""

from __future__ import annotations

import functools
import gc
from collections.abc import Collection, Iterable
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from nest._traversal.kinds.construction import class_attribute, is_from_standard_library
from nest._traversal.kinds.initialisation import allow_list
from nest._traversal.kinds.initialisation.bytecode import Expression, statements_of
from nest._traversal.kinds.initialisation.scopes import (
    Scope,
    is_built_in,
    is_generated,
    parameters_of,
)
from nest._traversal.kinds.kind import MISSING

ITEM_WRITERS = ("__setitem__", "append", "extend", "insert", "add")
# Of the special methods, no operator or allowed function calls one with such a word in its name.
_NEVER_IMPLICIT = "annotate attr copy del dict_ dir enter exit init new reduce replace set state"
_QUIET = ("__new__", "__getattr__", "__getattribute__", "__setattr__")
_WRITING = ("out", "inplace", "copy", "overwrite_input")  # keywords of array functions
_MOST_FUNCTIONS = 100


class Change(NamedTuple):
    """A write to an attribute of the instance, or into the object that it holds."""

    name: str
    value: Expression | None  # None for the latter
    statement: Expression
    scope: Scope

    def is_computed(self, *but_for: str) -> bool:
        """Tell whether a variable goes into it, or more of the instance than the attribute."""
        scope = self.scope
        loaded = {each.name for each in self.statement.walk() if scope.is_own_attribute(each)}
        if loaded - {self.name} or scope.variables(self.statement) - {*scope.instance, *but_for}:
            return True
        return not loaded and self.value is not None and bool(scope.variables(self.value))


class Reading:
    """What some methods of a class may do. An *owner* is a class, by its position in the MRO.

    It follows no value from one statement to the next. It need not: if all the names are allowed,
    and the values plain, no other function is in reach.
    """

    def __init__(self, cls: type, methods: Iterable[str], fields: Collection[str] = ()) -> None:
        self.cls, self.fields = cls, fields
        self.scopes: dict[Any, tuple[Scope, list[Expression]]] = {}
        self.changes: list[Change] = []
        self.faults: dict[int, str] = {}  # by owner, the first thing that is more than computing
        self.escapes: set[int] = set()  # the owners that may set attributes without naming them
        self.loaded: set[str] = set()  # the instance's attributes
        self.mentioned: set[str] = set()  # any object's attributes, and strings
        self.uses_whole = False  # whether it uses the instance otherwise than by an attribute
        self.sets_unnamed = False  # whether it sets an attribute by a computed name
        self.constructs = False  # whether it calls its class
        self.takes_options = False  # whether it looks for optional keywords among its `**`
        self.writes = False  # whether it may change a value that it is given
        self.looks_inside = False  # whether it may get at what such a value holds
        self._seen: set[Expression] = set()
        for name in methods:
            self.member(name)
        self.reached = {scope.function for scope, _ in self.scopes.values()}  # from `methods`

    def member(
        self, name: str, at: Scope | None = None, start: int = 0, sets: bool = False
    ) -> None:
        """Go into what the instance gives for `name`, or into what setting that runs."""
        mro = self.cls.__mro__
        owner = next((n for n in range(start, len(mro)) if name in vars(mro[n])), None)
        if owner is None:
            return
        member = vars(mro[owner])[name]
        is_data = hasattr(type(member), "__set__")
        if is_built_in(mro[owner]) or (is_generated(member) and name != "__init__"):
            if at and mro[owner] not in (object, dict, list, tuple) and name not in _QUIET:
                # Such a method may call those of a subclass.
                is_writer = name == "__init__" or name in allow_list.MUTATORS
                self._use_whole(at, *("update", *ITEM_WRITERS) * is_writer)
        elif not is_data and (sets or name in self.fields):
            return
        elif isinstance(member, property):
            self.follow(member.fset if sets else member.fget, owner, at, 0)
        elif isinstance(member, (FunctionType, functools.cached_property)):
            self.follow(getattr(member, "func", member), owner, at, 0)
        elif isinstance(member, (staticmethod, classmethod)):
            has_class = isinstance(member, classmethod) or name == "__new__"
            self.follow(member.__func__, owner, at, None, has_class)
        elif not (is_data and is_from_standard_library(type(member))) and not self.allows(member):
            is_method = callable(member) and not isinstance(member, type)
            self.faults.setdefault(owner if is_method or not at else at.owner, f"uses {name}")
            if name.endswith("_post_init__"):
                self.escapes.add(owner)
            self.follow(
                class_attribute(type(member), "__set__" if sets else "__get__"), owner, at, 1
            )

    def follow(
        self,
        function: Any,
        owner: int,
        at: Scope | None,
        position: int | None,
        has_class: bool = False,
    ) -> None:
        """`position` is that of the instance among the arguments."""
        flags = (at.is_conditional, at.is_implicit) if at else (False, False)
        if function is None or (key := (id(function), position, owner, flags[1])) in self.scopes:
            return
        if type(function) is not FunctionType or len(self.scopes) > _MOST_FUNCTIONS:
            self.faults.setdefault(owner, "runs code that nest cannot read")
            if isinstance(function, FunctionType):
                self.escapes.add(owner)
            return
        code = function.__code__
        # A decorator's wrapper may have the instance in its `*args`.
        names = code.co_varnames[: code.co_argcount] or parameters_of(function)[-2:][:1]
        cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
        closure = {name: (gc.get_referents(cell) or [cell])[0] for name, cell in cells}
        closure |= dict.fromkeys(names[:has_class], self.cls)
        instance = set() if position is None else set(names[position : position + 1])
        self._read(code, scope := Scope(function, self.cls, owner, instance, closure, *flags), key)
        for value in (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()):
            self._use(value, "a mutable default", scope)

    def distrust(self, owner: int, fault: str) -> None:
        """Note that the code of `owner` does more than compute, and may set any attribute."""
        self.faults.setdefault(owner, fault)
        self.escapes.add(owner)

    def statements(self) -> list[Expression]:
        return [each for _, statements in self.scopes.values() for each in statements]

    def allows(self, value: Any) -> bool:
        name = allow_list.allowed_name(value)
        self.looks_inside |= name not in (None, "", *allow_list.SHALLOW)
        return name is not None and value is not MISSING

    def _read(self, code: CodeType, scope: Scope, key: object) -> None:
        self.scopes[key] = scope, (statements := statements_of(code))
        words = [w for each in code.co_consts for w in (each if type(each) is tuple else [each])]
        self.writes |= any(type(word) is str and word in _WRITING for word in words)
        for statement in statements:
            self._visit(statement, scope)

    def _visit(self, value: Expression, scope: Scope) -> None:
        if value in self._seen:
            return
        self._seen.add(value)
        op, name, left = value.op, value.name, value.operands
        self.looks_inside |= op in ("item", "iterate", "in place", "set item")
        self.writes |= op in ("in place", "set item")
        self.takes_options |= op == "contains" and scope.is_options(left[-1])
        if value.is_conditional:
            scope = scope._replace(is_conditional=True)
        if scope.is_instance(value):
            self._use_whole(scope)
        elif op == "constant" and isinstance(name, CodeType):
            closure = {k: v for k, v in scope.closure.items() if k in name.co_freevars}
            inner = scope._replace(instance=scope.instance & {*name.co_freevars}, closure=closure)
            self._read(name, inner._replace(is_conditional=True), value)
        elif op == "constant":
            if type(name) is str:
                self.mentioned.add(name)
        elif (found := scope.resolve(value)) is not MISSING or op == "global":
            self._use(found, value.text(), scope)
            left = []
        elif op == "attribute":
            left = self._load(name, left[0], scope)
        elif op == "call":
            left = self._call(value, scope)
        elif op in ("set attribute", "set item"):
            left = self._write(value, scope)
        elif op == "assign" and left[0].op == "call" and _makes_instance(left[0], scope):
            scope.instance.add(name)
        elif op == "unknown" or (op == "assign" and name in {*scope.instance, *scope.closure}):
            self.faults.setdefault(scope.owner, f"imports or rebinds {name}")
        elif op == "discard":  # As when `__new__` returns it.
            left = [each for each in left if not scope.is_instance(each)]
        for each in left:
            self._visit(each, scope)

    def _load(self, name: str, owner: Expression, scope: Scope) -> list[Expression]:
        """Like the next three, it returns what is left to visit."""
        if not scope.is_implicit:
            self.mentioned.add(name)
        if scope.is_super(owner):
            self.member(name, scope, scope.owner + 1)
        elif scope.is_instance(owner):
            self.loaded.add(name)
            self.member("__getattribute__", scope._replace(is_implicit=True))
            if name not in self.fields and not hasattr(self.cls, name):
                self.member("__getattr__", scope._replace(is_implicit=True))
            if name == "__dict__":
                self.distrust(scope.owner, "uses __dict__")
            else:
                self.member(name, scope)
        else:
            self.takes_options |= name in ("get", "pop", "setdefault") and scope.is_options(owner)
            self.writes |= name in allow_list.MUTATORS or name[-1] == "_" != name[0]
            self.looks_inside |= name not in allow_list.SHALLOW
            if name not in allow_list.ATTRIBUTES:
                self.faults.setdefault(scope.owner, f"uses {owner.text()}.{name}")
            return [owner]
        return []

    def _call(self, call: Expression, scope: Scope) -> list[Expression]:
        callee, *arguments = call.operands
        function, method, mro = scope.resolve(callee), callee.name, self.cls.__mro__
        owner = callee.operands[0] if callee.op == "attribute" else callee
        base, is_own = scope.resolve(owner), scope.is_instance(owner) or scope.is_super(owner)
        position = next((n for n, each in enumerate(arguments) if scope.is_instance(each)), None)
        others = [each for n, each in enumerate(arguments) if n != position]
        # As in `Base.method(self)`, and in `cls.method()`.
        start = next(
            (n for n, each in enumerate(mro) if each is base and owner is not callee), None
        )
        if position != 0 and method != "__new__" and not isinstance(function, classmethod):
            start = None
        if start is not None:
            self.member(method, scope, start)
            self._seen.add(callee)
        is_setter = function is setattr or method == "__setattr__"
        if is_setter and (is_own or position == 0) and len(others) == 2:
            left = self._set(others[0], others[1], call, scope, function is setattr)
            return [callee, *left] if is_own else left
        if method == "__new__" and (is_own or start is not None):
            return [callee, *arguments[1:]]
        if start is not None:
            return others
        if (function is getattr or function is hasattr) and len(arguments) > 1:
            if type(name := scope.resolve(arguments[1])) is str:
                return self._load(name, arguments[0], scope) + arguments[2:]
        elif function is isinstance or function is issubclass:  # These may name any class.
            calls = [each for each in arguments[-1].walk() if each.op == "call"]
            return [each for each in arguments[:1] if not scope.is_instance(each)] + calls
        is_standard = base is not MISSING and is_from_standard_library(base)
        if position is not None and isinstance(function, FunctionType) and not is_standard:
            self.follow(function, scope.owner, scope, position)
            return others
        if position is not None and (not is_standard or function is getattr or function is vars):
            self.distrust(scope.owner, f"passes the instance to {callee.text()}")
        self.constructs |= function is self.cls or function is mro[scope.owner]
        self.looks_inside |= function is MISSING and owner is callee
        if method not in allow_list.ATTRIBUTES - allow_list.MUTATORS and function is MISSING:
            self._change_inside(owner, call, scope)
        elif arguments and function is not MISSING and not self.allows(function):
            self._change_inside(arguments[0], call, scope)  # As `heappush(self.heap, x)` does.
        return call.operands

    def _write(self, statement: Expression, scope: Scope) -> list[Expression]:
        value, target, *key = statement.operands
        if not key and scope.is_instance(target):
            return self._set(Expression("constant", statement.name), value, statement, scope, True)
        if not key:
            self.mentioned.add(statement.name)
            self.faults.setdefault(scope.owner, f"sets {target.text()}.{statement.name}")
        elif scope.is_instance(target):
            self.member("__setitem__", scope)
            return [value, *key]
        elif scope.is_own_attribute(target) and target.name == "__dict__":
            return self._set(key[0], value, statement, scope, False)
        self._change_inside(target, statement, scope)
        return statement.operands

    def _set(
        self,
        key: Expression,
        value: Expression,
        statement: Expression,
        scope: Scope,
        is_hooked: bool,
    ) -> list[Expression]:
        if is_hooked:
            self.member("__setattr__", scope._replace(is_implicit=True))
        if type(name := scope.resolve(key)) is str:
            self.changes.append(Change(name, value, statement, scope))
            self.member(name, scope, sets=True)
            return [] if value.op == "constant" else [value]
        if scope.function.__name__ != "__setattr__" or key.op != "variable":
            self.escapes.add(scope.owner)
            self.sets_unnamed = True
            for each in dir(self.cls):
                self.member(each, scope._replace(is_implicit=True), sets=True)
        return [key, value]

    def _change_inside(self, target: Expression, statement: Expression, scope: Scope) -> None:
        while target.op in ("attribute", "item"):
            if scope.is_own_attribute(target):
                self.changes.append(Change(target.name, None, statement, scope))
            target = target.operands[0]

    def _use(self, value: Any, text: str, scope: Scope) -> None:
        if scope.owner in self.faults or self.allows(value):
            return
        is_plain = isinstance(value, FunctionType) and not is_from_standard_library(value)
        if is_plain:
            self.follow(value, scope.owner, scope, None)
        if not is_plain or scope.owner in self.faults:
            self.faults[scope.owner] = f"uses {text}"

    def _use_whole(self, scope: Scope, *also: str) -> None:
        """An operator or an allowed function may call any special method, or one like `sum`."""
        names = [] if self.uses_whole else list(filter(_may_be_implicit, dir(self.cls)))
        self.uses_whole = True
        for name in (*names, *also):
            base = next((each for each in self.cls.__mro__ if name in vars(each)), object)
            member = vars(base).get(name)
            is_by_hand = not is_built_in(base) and not is_generated(member)
            if is_by_hand and isinstance(member, (FunctionType, property)):
                self.member(name, scope._replace(is_conditional=True, is_implicit=name in names))


def _may_be_implicit(name: str) -> bool:
    if name[:2] == "__" == name[-2:]:
        return not any(word in name for word in _NEVER_IMPLICIT.split())
    return name in allow_list.ATTRIBUTES and name not in allow_list.MUTATORS


def _makes_instance(call: Expression, scope: Scope) -> bool:
    return scope.function.__name__ == "__new__" == call.operands[0].name and not scope.instance
