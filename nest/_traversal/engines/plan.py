"""A plan: the containers of a nest, listed in the order in which they are rebuilt.

The C engine has a `Plan` of its own. The functions here work on the `steps()` of either.
"""

from __future__ import annotations

import itertools
import sys
from collections import abc
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, NoReturn, TypeVar

from nest._base.arguments import check_ordered
from nest._base.errors import Path, error_at, locate
from nest._base.wording import counted, type_name
from nest._traversal.kinds.attributes.comparison import same_settings
from nest._traversal.kinds.kind import Kind
from nest._traversal.rules.equality import INCOMPARABLE, same_keys, same_value

_T = TypeVar("_T")


class Step(NamedTuple):
    """A container without its children. It comes after the steps of all that it holds."""

    kind: Kind
    type: Any
    keys: Sequence[Any]
    context: Any
    extras: Any
    leaf_end: int  # the number of leaves up to the container's end

    def build(self, children: list[Any]) -> Any:
        return self.kind.build(self.type, self.keys, self.context, self.extras, children)


class Plan:
    """The containers that a walk went through. Only extras beyond settings keep leaves alive."""

    __slots__ = ("_hash", "_steps", "num_leaves")

    def __init__(self, steps: Iterable[Step]) -> None:
        self._steps = tuple(steps)
        self._hash: int | None = None
        self.num_leaves = leaf_count(self._steps)

    def steps(self) -> list[Step]:
        return list(self._steps)

    @property
    def step_list(self) -> list[Step]:
        """`steps()` for `torch.compile`, which can read a C plan's attributes but call nothing."""
        return self.steps()

    def paths(self) -> tuple[Path, ...]:
        return tuple(leaf_paths(self._steps))

    def pack(self, flat_sequence: Any) -> Any:
        leaves = read_leaves(flat_sequence, self.num_leaves)
        if len(leaves) < self.num_leaves:
            refuse_too_few(self.num_leaves, len(leaves), leaf_path(self._steps, len(leaves)))
        return rebuild(self._steps, leaves)

    def __eq__(self, other: Any) -> bool:
        """`other` is a plan of either engine."""
        return same_steps(self._steps, other.steps())

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash_steps(self._steps)
        return self._hash


def leaf_count(steps: Sequence[Step]) -> int:
    return steps[-1].leaf_end if steps else 1


def fold(
    steps: Sequence[Step],
    leaves: Sequence[_T],
    join: Callable[[Step, list[_T]], _T],
    locates_errors: bool = False,
) -> _T:
    """Reduce a nest from the bottom up, with `join(step, children)` in place of each container."""
    values: list[_T] = []
    used = 0
    for step in steps:
        if used < step.leaf_end:
            values += leaves[used : step.leaf_end]
            used = step.leaf_end
        start = len(values) - len(step.keys)
        try:
            values[start:] = [join(step, values[start:])]
        except Exception as error:
            if locates_errors:
                locate(error, step_path(steps, step))
            raise
    return values[0] if steps else leaves[0]


def rebuild(steps: Sequence[Step], leaves: Sequence[Any]) -> Any:
    """Return the nest that `steps` describe, around `leaves`."""
    return fold(steps, leaves, Step.build, locates_errors=True)


def pack_some(plan: Plan, leaves: list[Any], new: dict[int, Any]) -> Any:
    """Pack `leaves`, of which those that `new` has by number are replaced."""
    for number, leaf in new.items():
        leaves[number] = leaf
    steps = plan.steps()
    for step in steps:
        if step.kind.derives_fields:
            return rebuild(_giving(steps, new), leaves)
    return plan.pack(leaves)


def _giving(steps: Sequence[Step], numbers: Collection[int]) -> list[Step]:
    """Have a derived field keep a leaf that it is given, even if that is the one that it had."""
    marked = []

    def mark(step: Step, are_new: list[bool]) -> bool:
        keys = [key for key, is_new in zip(step.keys, are_new, strict=True) if is_new]
        marked.append(step._replace(kind=step.kind.giving(keys)))
        return bool(keys)

    fold(steps, [number in numbers for number in range(leaf_count(steps))], mark)
    return marked


def in_preorder(steps: Sequence[Step]) -> tuple[Step | None, ...]:
    """Return each subtree's step, or None for a leaf, in flatten order with parents first."""
    subtrees: list[Step | None] = []
    starts: list[int] = []  # where each subtree that awaits a parent is in that list
    used = 0
    for step in steps:
        starts += range(len(subtrees), len(subtrees) + step.leaf_end - used)
        subtrees += [None] * (step.leaf_end - used)
        used = step.leaf_end
        starts.append(len(subtrees))
        del starts[len(starts) - len(step.keys) :]
        subtrees.insert(starts[-1], step)
    return tuple(subtrees) or (None,)


def places(steps: Sequence[Step]) -> Iterator[tuple[Step | None, list[Any]]]:
    """Yield each item of `in_preorder` with its path, which is one list that keeps changing."""
    path: list[Any] = []
    keys_left: list[list[Any]] = []  # of each open container, the next one last
    for step in in_preorder(steps):
        while keys_left and not keys_left[-1]:
            keys_left.pop()
        if keys_left:
            path[len(keys_left) - 1 :] = [keys_left[-1].pop()]
        yield step, path
        if step is not None:
            keys_left.append(list(reversed(step.keys)))


def places_in_postorder(steps: Sequence[Step]) -> list[tuple[Step | None, Path]]:
    """Return each subtree's step, or None for a leaf, with its path; children come first."""
    # Backwards, a parent comes first and its last child next.
    backwards: list[tuple[Step | None, Path]] = []
    steps_left, leaves_left = list(steps), leaf_count(steps)
    pending: list[Path] = [()]
    while pending:
        path = pending.pop()
        if steps_left and steps_left[-1].leaf_end == leaves_left:
            step = steps_left.pop()
            backwards.append((step, path))
            pending += [(*path, key) for key in step.keys]
        else:
            leaves_left -= 1
            backwards.append((None, path))
    return backwards[::-1]


def leaf_paths(steps: Sequence[Step]) -> list[Path]:
    return [tuple(path) for step, path in places(steps) if step is None]


def leaf_path(steps: Sequence[Step], index: int) -> Path:
    paths = (path for step, path in places(steps) if step is None)
    return tuple(next(itertools.islice(paths, index, None)))


def step_path(steps: Sequence[Step], wanted: Step) -> Path:
    return next(tuple(path) for step, path in places(steps) if step is wanted)


def same_steps(steps: Sequence[Step], others: Sequence[Step]) -> bool:
    """Tell whether two lists of steps pack alike."""
    if len(steps) != len(others):
        return False
    for step, other in zip(steps, others, strict=True):
        try:
            if not same_step(step, other):
                return False
        except INCOMPARABLE as error:
            summary = f"Cannot compare the layouts of the {type_name(step.type)}"
            parts = " or ".join(step.kind.static(step.context) or ["context"])
            detail = f"its {parts} cannot be compared with == ({error})"
            raise error_at(step_path(steps, step), summary, detail) from error
    return True


def same_step(a: Step, b: Step) -> bool:
    return (
        a.type is b.type
        and a.leaf_end == b.leaf_end
        and a.kind.origin() == b.kind.origin()
        and _types_within([a.keys, a.context]) == _types_within([b.keys, b.context])
        and same_keys(a.keys, b.keys)
        and same_value(a.context, b.context)
        and (a.extras is b.extras or same_settings(a.extras, b.extras))
    )


def _types_within(values: list[Any]) -> list[Any]:
    """Return the types of `values` and their parts: 1, 1.0 and True are equal, but pack apart."""
    types: list[Any] = []
    seen = set()
    while values:
        value = values.pop()
        types.append(type(value))
        if isinstance(value, tuple):
            values += value
        elif isinstance(value, frozenset):
            types += sorted(map(type, value), key=id)
        elif isinstance(value, (list, dict)) and id(value) not in seen:
            seen.add(id(value))
            values += value.items() if isinstance(value, dict) else value
        elif hasattr(type(value), "__array__"):
            types.append(str(getattr(value, "dtype", "")))
    return types


def hashed_parts(step: Step) -> list[Any]:
    keys = [] if isinstance(step.keys, range) else list(step.keys)
    return [*keys, step.context] if step.kind.hashes_context else keys


def hash_steps(steps: Sequence[Step]) -> int:
    """plan.h has the same arithmetic, since a compiled function's layouts meet eager ones."""
    mixed = 0
    for step in steps:
        for part in (id(step.type), step.leaf_end, *map(hash, hashed_parts(step))):
            mixed = ((mixed * 1000003) ^ part) % 2**64
    return (mixed >> 4) & (sys.maxsize >> 3)


def source_text(steps: Sequence[Step], leaves: Sequence[str]) -> str:
    """Write the nest as Python would."""
    return fold(steps, leaves, _container_text)


def _container_text(step: Step, children: list[str]) -> str:
    kind, cls, keys, context = step.kind.unwrapped(), step.type, step.keys, step.context
    if (order := kind.key_order(context)) is not None:
        texts = dict(zip(keys, children))  # noqa: B905 (it is slower)
        items = ", ".join([f"{key!r}: {texts[key]}" for key in order])
        return f"{{{items}}}" if cls is dict else f"{cls.__name__}({{{items}}})"
    if not isinstance(keys, range):
        fields = [f"{key}={child}" for key, child in zip(keys, children, strict=True)]
        if kind.record_type == "record":
            fields += [f"{name}={value!r}" for name, value in context]
        return f"{cls.__name__}({', '.join(fields)})"
    items = ", ".join(children)
    if cls is tuple:
        return f"({items},)" if len(children) == 1 else f"({items})"
    return f"[{items}]" if cls is list else f"{cls.__name__}([{items}])"


def read_leaves(leaves: Any, count: int) -> list[Any]:
    """Return a new list of `leaves`, of which there must be no more than `count`."""
    if type(leaves) is not list and type(leaves) is not tuple:
        check_ordered(leaves)
    # An iterator may be endless.
    taken = list(itertools.islice(leaves, count + 1))
    if len(taken) > count:
        found = f"{len(leaves):,}" if isinstance(leaves, abc.Sized) else "more"
        raise error_at((), "Too many leaves", _counts(count, found))
    return taken


def refuse_too_few(count: int, found: int, path: Path) -> NoReturn:
    raise error_at(path, "The leaves run out", _counts(count, f"{found:,}"))


def _counts(count: int, found: str) -> str:
    return (
        f"the structure has {counted(count, 'leaf', 'leaves')}, but the flat sequence has {found}"
    )
