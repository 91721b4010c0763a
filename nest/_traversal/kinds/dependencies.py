"""What a class's own code does with its attributes, as far as the names in it tell."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from types import FunctionType
from typing import Any, NamedTuple

from nest._base.classes import cached_by_class
from nest._traversal.kinds.drawing import may_draw
from nest._traversal.kinds.kind import MISSING
from nest._traversal.kinds.statements import SELF, Statement, statements_of

# Code that names nothing else opens no file, draws no random number and changes no argument.
_HARMLESS = frozenset(
    """__init__ __iter__ __len__ __new__ __post_init__ __setattr__ abs all any bool dict enumerate
    float frozenset hash int isinstance len list max min object range round set sorted str sum super
    tuple zip TypeError ValueError get items keys values device dtype mean ndim shape size
    """.split()  # noqa: SIM905
)
_MUTATORS = re.compile(r"add|append.*|clear|extend|insert|pop.*|remove|setdefault|update|[^_].*_")
_EMPTIES = (list, dict, set)
_LAZY = {"AttributeError", "getattr", "hasattr", "vars"}


class _Use(NamedTuple):
    statement: Statement
    parameters: Collection[str]  # the outermost function's, if the statement is in that
    is_conditional: bool


def _definitions(cls: type, name: str) -> Iterator[FunctionType]:
    """Yield the methods or getters of that name, less those of the standard containers.

    "x=" names the setter of x.
    """
    for base in cls.__mro__:
        member = vars(base).get(name.rstrip("="))
        if name.endswith("="):
            member = member.fset if isinstance(member, property) else None
        elif isinstance(member, (property, staticmethod)):
            member = member.fget if isinstance(member, property) else member.__func__
        while isinstance(member, FunctionType) and hasattr(member, "__wrapped__"):
            member = member.__wrapped__
        if isinstance(member, FunctionType) and not _is_standard(member):
            yield member


def _is_standard(function: FunctionType) -> bool:
    """The `__init__` that attrs writes counts too: it runs converters, and is never repeated."""
    is_by_attrs = function.__code__.co_filename.startswith("<attrs generated")
    module = str(function.__globals__.get("__name__")).partition(".")[0]
    is_standard = module in ("collections", "typing") or module.startswith("namedtuple_")
    return is_standard or (is_by_attrs and function.__name__ != "__hash__")


def _parameters(function: FunctionType) -> tuple[str, ...]:
    code = function.__code__
    stars = bin(code.co_flags & 0b1100).count("1")  # *args and **kwargs
    return code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + stars]


def _uses(cls: type, roots: Iterable[str], skipped: Collection[str] = ()) -> Iterator[_Use]:
    """Yield the statements of the methods `roots`, and of all methods that they name."""
    pending = [(name, True, False) for name in roots]
    seen = {*roots, *skipped}
    for name, is_outermost, is_conditional in pending:
        for function in _definitions(cls, name):
            parameters = _parameters(function) if is_outermost else ()
            is_outermost = False  # A subclass may compute what it passes up.
            for statement in statements_of(function):
                use = _Use(statement, parameters, is_conditional or statement.is_conditional)
                yield use
                named = statement.loaded + (statement.names if "super" in statement.names else ())
                named += (f"{statement.stored}=",) if statement.stored else ()
                pending += [(each, False, use.is_conditional) for each in named if each not in seen]
                seen.update(named)


def stored_by(cls: type, method: str, skipped: Collection[str] = ()) -> set[str]:
    """Return the attributes that a method sets, without following it into the `skipped` ones."""
    return {use.statement.stored for use in _uses(cls, [method], skipped) if use.statement.stored}


def loaded_by(cls: type, method: str) -> set[str]:
    return {name for use in _uses(cls, [method]) for name in use.statement.loaded}


class Caches(NamedTuple):
    """The attributes that a getter or `__hash__` fills."""

    blanks: dict[str, Any]  # for each, what marks it as empty; MISSING if that is its absence
    computed: dict[str, str]  # the getter of each that initialisation gives a value of its own


def _is_getter(method: object) -> bool:
    """Tell whether a method without arguments computes an attribute once, and returns it."""
    if not isinstance(method, FunctionType) or len(_parameters(method)) != 1:
        return False
    statements = statements_of(method)
    stores = [each for each in statements if each.stored]
    if len(stores) != 1 or not stores[0].is_conditional or not stores[0].loaded:
        return False
    readers = [each for each in statements if stores[0].stored in each.loaded]
    is_bare = all(len(each.loaded) == 1 and not each.names + each.variables for each in readers)
    roles = {each.is_test for each in readers} | set(filter(None, map(_tests_absence, statements)))
    return is_bare and roles == {True, False} and stores[0] not in readers


def _tests_absence(statement: Statement) -> bool:
    return not _LAZY.isdisjoint(statement.names) or "__dict__" in statement.loaded


def is_named_as_cache(name: str) -> bool:
    return name.startswith("_cached_") or (name.startswith("_") and name.endswith("_cache"))


def _memos(method: object) -> set[str]:
    """Return the dicts, named as caches, that a method fills on demand from other attributes."""
    if not isinstance(method, FunctionType):
        return set()
    named = set(filter(is_named_as_cache, method.__code__.co_names))
    statements = statements_of(method) if named else []
    loaded = {name for each in statements for name in each.loaded}
    filled = {name for s in statements if s.writes and s.is_conditional for name in s.loaded}
    return named & filled if loaded - named else set()


@cached_by_class
def caches_of(cls: type) -> Caches:
    members = {name: member for base in cls.__mro__[::-1] for name, member in vars(base).items()}
    getters = [name for name, member in members.items() if isinstance(member, property)]
    getters += [name for name, member in members.items() if _is_getter(member)]
    found = {name: [use.statement for use in _uses(cls, [name])] for name in (*getters, "__hash__")}
    filled = {each.stored: name for name, some in found.items() for each in some if each.stored}
    indexed = {name for some in found.values() for s in some if s.writes for name in s.loaded}
    memos = {name for member in members.values() for name in _memos(member)}
    if not filled and not indexed and not memos:
        return Caches({}, {})
    initial: dict[str, list[Any]] = {}
    for statement, *_ in _uses(cls, ("__new__", "__init__", "__attrs_post_init__"), getters):
        initial.setdefault(statement.stored or "", []).append(statement.constant)
    set_by_user = _set_by_user(members, found)
    caches = Caches({}, {})
    for name in filled.keys() - set_by_user:
        values = initial.get(name, [])
        if any(value is MISSING for value in values):
            caches.computed[name] = filled[name]
        elif values:
            caches.blanks[name] = values[0]
        else:
            is_lazy = any(map(_tests_absence, found[filled[name]]))
            has_default = name in members and not hasattr(members[name], "__set__")
            is_read = any(name in each.loaded for each in found[filled[name]])
            caches.blanks[name] = None if is_read and not is_lazy and not has_default else MISSING
    for name in (indexed - set_by_user | memos) - filled.keys():  # `self._totals[key] = ...`
        if [type(value) for value in initial.get(name, [])] == [dict]:
            caches.blanks[name] = {}
    return caches


def _set_by_user(members: dict[str, Any], found: dict[str, list[Statement]]) -> set[str]:
    """Return the attributes that a setter, or a method no getter names, gives a real value."""
    helpers = {name for some in found.values() for each in some for name in each.loaded}
    exempt = {"__new__", "__init__", "__post_init__", "__attrs_post_init__", *found, *helpers}
    methods = [member for name, member in members.items() if name not in exempt]
    methods += [member.fset for member in members.values() if isinstance(member, property)]
    names: set[str] = set()
    for method in methods:
        if isinstance(method, FunctionType) and method.__name__ != "__setstate__":
            given = set(_parameters(method))
            for each in statements_of(method):
                if given.intersection(each.variables):
                    names.update([each.stored] if each.stored else each.loaded * each.writes)
    return names


class Dependencies:
    """Which attributes the initialisation of a class may compute from the children.

    This errs towards "may": running the initialisation then tells.
    """

    def __init__(
        self,
        cls: type,
        initialisers: Collection[str],
        fields: Collection[str] = (),
        hooks: Collection[str] = (),
    ) -> None:
        """`hooks` are the methods, such as `append`, that take a child in."""
        uses = [*_uses(cls, initialisers, [f"{name}=" for name in fields])]
        in_hooks = [_Use(use.statement, (), True) for use in _uses(cls, hooks)]
        statements = [use.statement for use in uses + in_hooks]
        variables = Counter(name for use in uses for name in use.statement.variables)
        loaded = {name for each in statements for name in each.loaded}
        stored = Counter(each.stored for each in statements if each.stored)
        names = {name for each in statements for name in each.names}

        # Whether the code may also set attributes that it doesn't name.
        self.escapes = "__dict__" in loaded or any(SELF in s.variables for s in statements)
        self.escapes = self.escapes or "__setattr__" in names
        # The fields that it reads, or None for all.
        self.reads = None if self.escapes else frozenset(fields) & {*loaded, *variables}
        self.hooked = frozenset(name for use in in_hooks for name in _changed(use.statement))
        self.writes = any(s.writes for s in statements) or any(map(_MUTATORS.fullmatch, names))
        self.names_randomness = any("rand" in name or "seed" in name for name in names)
        inherited = {n for n in loaded if hasattr(cls, n) and not any(_definitions(cls, n))}
        bases = {base.__name__ for base in cls.__mro__[1:]}
        self.calls_out = not _HARMLESS.issuperset((names - bases) | (inherited - set(fields)))
        data = {*_HARMLESS, *fields, *stored}
        self.may_draw = self.calls_out and may_draw(cls, [*initialisers, *hooks], data)
        self.parameters = {name for use in uses for name in use.parameters} - set(fields)

        changed = {name for each in statements for name in _changed(each)} - set(fields)
        # For each attribute, the fields that it is computed from, or None if that isn't known.
        self.sources: dict[str, frozenset[str] | None] = dict.fromkeys(changed | self.hooked)
        # The variables that its statements read, with SELF for any attribute.
        self.variables: dict[str, set[str]] = {}
        # The attributes that read no field, and that only unseen code could have changed since.
        self.fixed: set[str] = set()
        # The value of each that is set once, to a literal.
        self.literals: dict[str, Any] = {}
        # Those, such as an empty list, that it makes for each instance.
        self.made: set[str] = set()
        # Those, such as `self.unit = options.pop("unit")`, that name a keyword argument.
        self.popped: set[str] = set()
        # For those that are set in a branch, the parameters on which any branch depends.
        self.tested: dict[str, set[str]] = {}
        tested = {v for s, given, _ in uses if s.is_test for v in s.variables if v in given}
        for statement, parameters, is_conditional in uses:
            if (name := statement.stored) is None:
                continue
            read = {*statement.variables, *([SELF] if statement.loaded else ())}
            self.variables.setdefault(name, set()).update(read)
            if is_conditional:
                self.tested[name] = tested
            if statement.names == ("pop",) and read and read <= set(parameters):
                self.popped.add(name.lstrip("_"))
            # What becomes a child is used in another statement too.
            options = {v for v in parameters if variables[v] == statement.variables.count(v)}
            given = set(statement.variables) - options
            is_constant = statement.constant is not MISSING
            is_literal = is_constant and type(statement.constant) not in _EMPTIES
            is_given = read and read <= set(parameters) and not statement.names
            if not is_given and not is_literal and name not in fields:
                self.made.add(name)
            is_known = (
                statement.is_whole
                and not is_conditional
                and stored[name] == 1
                and (name not in changed or isinstance(statement.constant, (int, float, str)))
                and given <= set(parameters)
                and {*statement.loaded, *given} <= set(fields)
            )
            sources = frozenset(fields) & {*statement.loaded, *statement.variables}
            self.sources[name] = sources if is_known else None
            if is_known and is_literal and not statement.names:
                self.literals[name] = statement.constant
            if is_known and is_constant and self.escapes:
                self.sources[name] = None
                self.fixed.add(name)
        for name in self.hooked:
            self.sources[name] = None
        # Those that an instance may lack until it has other children.
        always = {use.statement.stored for use in uses if not use.is_conditional}
        sometimes = self.variables.keys() - always - set(fields)
        self.optional = tuple(
            n for n in sorted(sometimes) if not hasattr(getattr(cls, n, 0), "fset")
        )

    def may_derive(self, name: str) -> bool:
        return self.sources[name] != frozenset() if name in self.sources else self.escapes


def _changed(statement: Statement) -> tuple[str, ...]:
    """Return the attributes whose values the statement may change in place."""
    calls_mutator = any(map(_MUTATORS.fullmatch, statement.names))
    is_changing = statement.writes or statement.is_for_effect or calls_mutator
    if is_changing:
        return statement.loaded
    return tuple(name for name, method in statement.used if method not in _HARMLESS)
