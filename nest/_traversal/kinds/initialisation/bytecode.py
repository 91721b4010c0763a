"""Turning bytecode into expression trees. No other file depends on the version of Python.

Source will not do: a class from the prompt, from `exec` or from a frozen program has none.
"""

from __future__ import annotations

from collections.abc import Iterator
from types import CodeType
from typing import Any

from nest._base.importing import require


class Expression:
    """An operation, with its operands in the order in which they are computed.

    Values are "constant", "variable", "cell", "global", "attribute", "item", "call", "collection",
    "iterate", "in place", "contains" and "other". Statements are "assign", "set attribute",
    "set item", "test", "discard" and "unknown".
    """

    __slots__ = ("is_conditional", "name", "op", "operands", "place")

    def __init__(self, op: str, name: Any = None, *operands: Expression) -> None:
        """`name` is also the value of a constant, and the class of a collection."""
        self.op, self.name = op, name
        self.operands = [each for each in operands if each.op != "null"]
        self.place: Any = None  # in the source; the compiler may emit one statement twice
        self.is_conditional = False  # whether the function can return without it

    def walk(self) -> Iterator[Expression]:
        """Yield it and each of its parts, once."""
        found, seen = [self], {self}
        for each in found:
            yield each
            found += [part for part in each.operands if part not in seen]
            seen.update(each.operands)

    def form(self) -> tuple[str, ...]:
        return tuple(f"{each.op} {each.name!r}" for each in self.walk())

    def text(self) -> str:
        """Return it as a dotted name, as far as it is one."""
        if self.op == "attribute":
            return f"{self.operands[0].text()}.{self.name}"
        return self.name if self.op in ("global", "variable") else "(...)"


_NULL, _OTHER = Expression("null"), Expression("other")
_COLLECTIONS = {"BUILD_LIST": list, "BUILD_MAP": dict, "BUILD_SET": set, "BUILD_TUPLE": tuple}
_ROTATIONS = {"ROT_TWO": 2, "ROT_THREE": 3, "ROT_FOUR": 4}
_SKIPPED = ("COPY_FREE", "EXTENDED", "GEN_START", "JUMP", "KW_NAMES", "MAKE_CELL", "NOP", "NOT_TAK")
_SKIPPED += ("RESUME", "POP_BLOCK", "SETUP_FINALLY", "LIST_TO_TUPLE", "DELETE_FAST")  # type: ignore[assignment]
_ADDING = ("LIST_APPEND", "LIST_EXTEND", "SET_ADD", "SET_UPDATE", "MAP_ADD", "DICT_")
_ENDING = ("RETURN_VALUE", "RETURN_CONST", "RAISE_VARARGS", "RERAISE")
_ALWAYS_JUMPING = ("JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_ABSOLUTE")
# By the start of an instruction's name: its operation, and whether it leaves a value.
_OPERATIONS = {
    ("LOAD_CONST", "LOAD_SMALL_INT", "LOAD_COMMON_CONSTANT"): ("constant", True),
    ("LOAD_GLOBAL",): ("global", True),
    ("LOAD_DEREF",): ("variable", True),
    ("LOAD_CLOSURE",): ("cell", True),
    ("LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR"): ("attribute", True),
    ("BINARY_SUBSCR", "BINARY_SLICE"): ("item", True),
    ("CALL_FUNCTION", "CALL_METHOD", "CALL_KW"): ("call", True),
    ("FOR_ITER", "UNPACK_", "MATCH_", "GET_YIELD_FROM"): ("iterate", True),
    ("INPLACE_",): ("in place", True),
    ("CONTAINS_OP",): ("contains", True),
    ("STORE_DEREF",): ("assign", False),
    ("STORE_ATTR", "DELETE_ATTR"): ("set attribute", False),
    ("STORE_SUBSCR", "STORE_SLICE", "DELETE_SUBSCR"): ("set item", False),
    ("POP_JUMP", "JUMP_IF"): ("test", False),
    ("POP_", "END_FOR", *_ENDING): ("discard", False),
    ("STORE_", "DELETE_"): ("unknown", False),
    ("IMPORT_", "LOAD_BUILD_CLASS", "LOAD_NAME"): ("unknown", True),
}


def statements_of(code: CodeType) -> list[Expression]:
    """Return the statements of `code` itself, with a "test" for each branch."""
    dis = require("dis")
    bytecode, machine = dis.Bytecode(code), _Machine(code)
    lines = {at: line for start, end, line in code.co_lines() for at in range(start, end, 2)}
    instructions, jumps = list(bytecode), {*dis.hasjrel, *dis.hasjabs}
    graph: dict[int, tuple[Any, list[int], bool]] = {}
    handlers = getattr(bytecode, "exception_entries", ())  # Python 3.10 has jumps for them.
    # Those with which jumps arrive at each offset.
    stacks = {each.target: [[_OTHER] * (each.depth + each.lasti + 1)] for each in handlers}
    goes_on, owed = True, 0
    for each, following in zip(instructions, [*instructions[1:], instructions[0]], strict=True):
        machine.join(stacks.pop(each.offset, []), goes_on)
        name, is_jump = each.opname, each.opcode in jumps
        machine.place = getattr(each, "positions", lines.get(each.offset)), name, each.arg
        goes_on = not name.startswith(_ENDING + _ALWAYS_JUMPING)
        targets = [following.offset] * goes_on + [each.argval] * is_jump
        graph[each.offset] = machine.place, targets, name in _ENDING[:2]
        if is_jump:
            before = machine.stack.copy()
            machine.run(each, dis.stack_effect(each.opcode, each.arg, jump=True))
            stacks.setdefault(each.argval, []).append(machine.stack)
            machine.stack = before
        effect = dis.stack_effect(each.opcode, each.arg, jump=False)
        if name != "PRECALL":  # Python 3.11 books a call's arguments to this.
            machine.run(each, effect + owed)
        owed = effect if name == "PRECALL" else 0
    always = _always_reached(graph, handlers)
    for made in machine.made:
        made.is_conditional = made.place not in always
    return machine.statements


def _items(value: Expression) -> list[Expression]:
    """Return the items of a tuple that is written out, as in `a, b, c, d = 1, 2, 3, 4`."""
    if value.op == "constant" and type(value.name) is tuple:
        return [Expression("constant", each) for each in value.name]
    return value.operands if (value.op, value.name) == ("collection", tuple) else []


def _always_reached(graph: dict[int, tuple[Any, list[int], bool]], handlers: Any) -> set[Any]:
    """Return the places on every way to a `return`. A set of them is the bits of an int."""
    bits = {place: 1 << at for at, (place, _, _) in enumerate(graph.values())}
    passed, pending, always = {0: 0}, [0], -1
    for offset in pending:
        place, targets, returns = graph[offset]
        before, after = passed[offset], passed[offset] | bits[place]
        always &= after if returns else -1
        ways = [(each.target, before) for each in handlers if each.start <= offset < each.end]
        for target, way in ways + [(target, after) for target in targets]:
            if (common := passed.get(target, -1) & way) != passed.get(target):
                passed[target] = common
                pending.append(target)
    return {place for place, bit in bits.items() if always & bit}


class _Machine:
    """Runs instructions on a stack of expressions. What it does not know, it lumps together."""

    def __init__(self, code: CodeType) -> None:
        self.stack: list[Expression] = []
        self.statements: list[Expression] = []
        self.made: list[Expression] = []
        self.place: Any = None
        self._cells = {*code.co_cellvars, *code.co_freevars}
        self._tests: list[Expression] = []  # within the current statement
        self._in_comprehension: set[str] = set()  # Python 3.12 has its variables among the locals

    def join(self, stacks: list[list[Expression]], goes_on: bool) -> None:
        """Go on from any of several branches, as after `a if test else b`."""
        if stacks or not goes_on:
            columns = zip(*stacks, *[self.stack] * goes_on, strict=False)
            self.stack = [
                each[0] if len(set(each)) == 1 else self._make("other", None, *each, *self._tests)
                for each in columns
            ]

    def run(self, instruction: Any, effect: int) -> None:
        name, argument, stack = instruction.opname, instruction.argval, self.stack
        is_skipped = name.startswith(_SKIPPED) and "_IF_" not in name
        if is_skipped or instruction.argrepr == "INTRINSIC_LIST_TO_TUPLE":
            return
        if "_FAST" in name:
            self._use_variables(name, argument if type(argument) is tuple else (argument,))
        elif name in ("COPY", "DUP_TOP", "DUP_TOP_TWO"):
            top = self._pop(argument or effect)
            stack += top + top[:effect]
        elif name == "SWAP" or name.startswith("ROT_"):
            first, *middle, last = self._pop(_ROTATIONS.get(name, argument))
            stack += [last, *middle, first] if name == "SWAP" else [last, first, *middle]
        elif name.startswith(_ADDING):
            items, (collection, *above) = self._pop(-effect), self._pop(argument)
            if collection.op == "collection":
                collection.operands += [*items, *above, *self._tests]
            self._state("discard", None, *items)
            stack += [collection, *above]
        elif name == "UNPACK_SEQUENCE" and stack and len(items := _items(stack[-1])) == argument:
            stack[-1:] = reversed(items)
        elif name == "PUSH_NULL":
            stack.append(_NULL)
        else:
            self._operate(name, argument, instruction.argrepr, effect)

    def _operate(self, name: str, argument: Any, text: str, effect: int) -> None:
        op, is_value = next((v for k, v in _OPERATIONS.items() if name.startswith(k)), ("", True))
        if name == "BINARY_OP":
            op = "item" if text == "[]" else "in place" if text.endswith("=") else ""
        op = "call" if name == "CALL" else "collection" if name in _COLLECTIONS else op
        if not is_value:
            count = len(self.stack) if name in _ENDING else -effect
            deleted = [_OTHER] * name.startswith("DELETE")
            self._state(op, name if op == "discard" else argument, *deleted, *self._pop(count))
            return
        count = max(1 - effect, 1 if op in ("attribute", "iterate") or name == "GET_ITER" else 0)
        operands = self._pop(3 if name == "LOAD_SUPER_ATTR" else count)
        padding = len(operands) + effect - 1
        if name == "LOAD_SUPER_ATTR":
            operands = [self._make("call", None, *operands)]
        value = self._make(op or "other", _COLLECTIONS.get(name, argument), *operands)
        if name == "CALL_FUNCTION_EX" and value.operands[1].op == "collection":
            value.operands[1:2] = value.operands[1].operands
        self.stack += [_NULL if op in ("global", "attribute") else value] * padding + [value]

    def _use_variables(self, instruction: str, names: tuple[str, ...]) -> None:
        """From Python 3.13 one instruction may name two."""
        verbs = [word for word in instruction.split("_") if word in ("LOAD", "STORE")]
        for verb, name in zip(verbs, names, strict=True):
            if instruction == "LOAD_FAST_AND_CLEAR":
                self._in_comprehension.add(name)
                self.stack.append(Expression("other", name))
            elif verb == "LOAD" and name in self._in_comprehension:
                self.stack.append(_OTHER)
            elif verb == "LOAD":
                self.stack.append(self._make("cell" if name in self._cells else "variable", name))
            elif name not in self._in_comprehension:
                self._state("assign", name, *self._pop(1))
            elif ((value := self._pop(1)[0]).op, value.name) == ("other", name):
                self._in_comprehension.remove(name)
            else:
                self._state("discard", None, value)

    def _pop(self, count: int) -> list[Expression]:
        """Code that nothing leads to has no stack."""
        return [self.stack.pop() if self.stack else _OTHER for _ in range(count)][::-1]

    def _make(self, op: str, name: Any, *operands: Expression) -> Expression:
        self.made.append(made := Expression(op, name, *operands))
        made.place = self.place
        return made

    def _state(self, op: str, name: Any, *operands: Expression) -> None:
        self.statements.append(self._make(op, name, *operands))
        if op == "test":
            self._tests += operands
        elif self.place[1] in _ENDING or (op != "discard" and not self.stack):
            self._tests = []
