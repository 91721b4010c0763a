"""Reading from a function's bytecode which attributes and variables each statement names."""

from __future__ import annotations

from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from nest._traversal.kinds.kind import MISSING

# Stands among a statement's variables for the instance, if it is used as a whole.
SELF = "the instance"

_SKIPPED = {"COPY_FREE_VARS", "EXTENDED_ARG", "MAKE_CELL", "NOP", "NOT_TAKEN", "RESUME"}
_ROLES = {
    "LOAD_ATTR": "attribute",
    "LOAD_METHOD": "attribute",
    "LOAD_SUPER_ATTR": "attribute",
    "LOAD_CLOSURE": "variable",
    "LOAD_DEREF": "variable",
    "LOAD_CONST": "constant",
    "LOAD_COMMON_CONSTANT": "constant",
    "LOAD_SMALL_INT": "constant",
    "LOAD_GLOBAL": "global",
    "STORE_ATTR": "store",
    "STORE_DEREF": "assign",
}
_EMPTY: dict[str, Any] = {"BUILD_LIST": list, "BUILD_MAP": dict, "BUILD_SET": set}
_RETURNS = ("RETURN_VALUE", "RETURN_CONST")
_ENDINGS = ("POP_TOP", "STORE_", "DELETE_", "RETURN_", "RAISE_", "JUMP", "POP_JUMP", "FOR_ITER")


class Statement(NamedTuple):
    """A simple statement, or a piece of a compound one. Attributes are those of the instance."""

    stored: str | None  # the attribute that it sets
    constant: Any  # what it sets that to, or MISSING if that is computed
    loaded: tuple[str, ...]  # the attributes that it reads
    used: tuple[tuple[str, str], ...]  # each of those with a method or attribute of its own
    variables: tuple[str, ...]  # that it reads or assigns
    names: tuple[str, ...]  # globals, and the attributes of other objects
    is_whole: bool  # whether no branch divides it
    is_conditional: bool
    is_test: bool  # whether it decides on a branch
    writes: bool  # whether its syntax changes some other object, as `+=` may
    is_for_effect: bool  # whether it is a bare call, or gives an attribute a second name


class _Token(NamedTuple):
    role: str  # one of `_ROLES`, or else the instruction's name
    argument: Any
    effect: int  # on the stack's depth
    is_target: bool
    is_conditional: bool


def statements_of(function: FunctionType) -> list[Statement]:
    """Those of its inner functions count as conditional."""
    code = function.__code__
    tokens, instance = list(_tokens(code)), code.co_varnames[0] if code.co_argcount else None
    if function.__name__ == "__new__":  # The instance is the busiest variable that it returns.
        ends = [at for at, each in enumerate(tokens) if each.role == "RETURN_VALUE"]
        returned = [at - 1 for at in ends if tokens[at - 1].role == "variable"]
        uses = [each.argument for each in tokens if each.role == "variable"]
        instance = max([tokens[at].argument for at in returned], key=uses.count, default=None)
        tokens = [each for at, each in enumerate(tokens) if at not in returned]
    pending = [code]
    for outer in pending:
        for inner in outer.co_consts:
            if isinstance(inner, CodeType) and instance in inner.co_freevars:
                pending.append(inner)
                tokens += [each._replace(is_conditional=True) for each in _tokens(inner)]
    statements, start = [], 0
    for end, token in enumerate(tokens, 1):
        if token.role in ("store", "assign") or token.role.startswith(_ENDINGS):
            statements.append(_statement(function, tokens[start:end], instance))
            start = end
    return statements


def _tokens(code: CodeType) -> Iterator[_Token]:
    import dis  # Slow to import.

    instructions = list(dis.get_instructions(code))
    jumps = [sorted((i.offset, i.argval)) for i in instructions if i.opcode in dis.hasjrel]
    jumps += [sorted((i.offset, i.argval)) for i in instructions if i.opcode in dis.hasjabs]
    # What follows an early `return` may not run either.
    jumps += [[i.offset, len(code.co_code)] for i in instructions if i.opname in _RETURNS]
    for each in instructions:
        name, place = each.opname, (each.is_jump_target, any(a < each.offset < b for a, b in jumps))
        if "_FAST" in name:  # From Python 3.13 one instruction may name two variables.
            variables = each.argval if type(each.argval) is tuple else (each.argval,)
            verbs = [word for word in name.split("_") if word in ("LOAD", "STORE", "DELETE")]
            for verb, variable in zip(verbs, variables, strict=False):
                role, effect = ("variable", 1) if verb == "LOAD" else ("assign", -1)
                yield _Token(role, variable, effect, *place)
        elif name in _EMPTY and not each.arg:
            yield _Token("constant", _EMPTY[name](), 1, *place)
        elif name not in _SKIPPED:
            is_in_place = name == "BINARY_OP" and each.argrepr.endswith("=")
            role = "INPLACE" if is_in_place else _ROLES.get(name, name)
            yield _Token(role, each.argval, dis.stack_effect(each.opcode, each.arg), *place)


def _statement(function: FunctionType, tokens: list[_Token], instance: str | None) -> Statement:
    last = tokens[-1]
    is_whole = not sum(t.effect for t in tokens) and not any(t.is_target for t in tokens[1:])
    stored, value = _assignment([t for t in tokens if t.role != "PUSH_NULL"], instance)
    loaded: list[str] = []
    used: list[tuple[str, str]] = []
    variables: list[str] = []
    names: list[str] = []
    for at, (role, argument, *_) in enumerate(value):
        if role == "attribute":
            is_own = at > 0 and value[at - 1][:2] == ("variable", instance)
            (loaded if is_own else names).append(argument)
            if at > 1 and value[at - 2][:2] == ("variable", instance):
                used += [(value[at - 1].argument, argument)] * (value[at - 1].role == "attribute")
        elif role == "global":
            names.append(argument)
        elif role == "variable" and argument == instance:
            before, after = [each[:2] for each in value[:at]], value[at + 1 : at + 2]
            before = [shape for shape in before if shape[0] != "PUSH_NULL"][-2:]
            if [each.role for each in after] == ["attribute"]:
                continue
            if before[-1:] == [("global", "len")]:
                loaded.append("__len__")
            elif not _is_for_a_base(before):
                variables.append(SELF)
        elif role in ("variable", "assign") and argument not in ("__class__", instance):
            variables.append(argument)
            names += [argument] * (argument in function.__code__.co_freevars)
        elif isinstance(argument, CodeType):  # A comprehension, or an inner function.
            names += argument.co_names
    constant = MISSING
    if is_whole and len(value) == 1 and value[0].role == "constant":
        constant = value[0].argument
    elif is_whole and len(value) == 1 and value[0].role == "global":
        constant = function.__globals__.get(value[0].argument, MISSING)
    writers = ("INPLACE", "STORE_", "DELETE_", "store")
    writes = any(t.role.startswith(writers) for t in value)
    is_alias = last.role == "assign" and [t.role for t in value[-2:-1]] == ["attribute"]
    return Statement(
        stored,
        constant,
        *(tuple(loaded), tuple(used), tuple(variables), tuple(names)),
        is_whole,
        last.is_conditional,
        "_IF_" in last.role,
        writes,
        stored is None and (last.role == "POP_TOP" or is_alias),
    )


def _is_for_a_base(before: list[tuple[Any, ...]]) -> bool:
    """Tell whether the instance is the argument of `super(cls, ...)` or of `Base.__init__`."""
    return before[:1] == [("global", "super")] or before[-1:] == [("attribute", "__init__")]


def _assignment(tokens: list[_Token], instance: str | None) -> tuple[str | None, list[_Token]]:
    """Return the attribute that is set, by `=` or by a `setattr`, and the tokens of its value."""
    shapes = [token[:2] for token in tokens]
    if tokens[-1].role == "store":
        if shapes[-2:-1] == [("variable", instance)]:
            return tokens[-1].argument, tokens[:-2]
        if shapes[:1] == [("variable", instance)] and shapes[2:3] == [("attribute", shapes[-1][1])]:
            return tokens[-1].argument, [tokens[0], *tokens[2:-1]]  # `self.count += 1`
    for at, token in enumerate(tokens[:2]):
        is_setter = token.role in ("global", "attribute") and token.argument.strip("_") == "setattr"
        is_named = len(tokens) > at + 2 and tokens[at + 2].role == "constant"
        if is_setter and is_named and shapes[at + 1] == ("variable", instance):
            rest = tokens[at + 3 : -1]
            return tokens[at + 2].argument, [each for each in rest if "CALL" not in each.role]
    return None, tokens
