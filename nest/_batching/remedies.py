"""The option that would fix an error, written so that it can be pasted into the call."""

from __future__ import annotations

import collections
import functools
import operator
from collections.abc import Iterable, Mapping, Sequence
from types import NoneType
from typing import Any, NoReturn

from nest._base.errors import Path
from nest._base.wording import an_instance, format_path
from nest._batching.column import NUMBERS, is_plain_class, needs_unknown_values
from nest._batching.containers import Mismatch, Operation, items_of_each, unshared_keys
from nest._batching.fast_paths import Group
from nest._batching.options import (
    FixableError,
    Given,
    OptionError,
    Options,
    Remedy,
    allowing_missing,
    is_nest,
)
from nest._batching.walk import Inputs, is_value_fault
from nest._tensors.adapters import recognise
from nest._tensors.python_values import LISTS_AND_TUPLES
from nest._traversal import (
    ANY_TYPES,
    IsLeaf,
    Registry,
    Step,
    fold,
    in_batches,
    same_context,
    step_path,
    walker_with,
)

_LONGEST = 150  # characters of one option. A message has room for three such.


def walked(
    operation: Operation,
    nests: tuple[object, ...],
    axis: object,
    is_leaf: IsLeaf,
    registry: Registry | None,
    options: Given | None = None,
) -> Inputs:
    """Walk the nests of a call, or raise an error with the remedies."""
    given = options or {}
    if type(axis) is not int or axis:
        given = {"axis": axis, **given}
    inputs = Inputs(operation, nests, walker_with(in_batches, registry), is_leaf, given)
    try:
        inputs.walk()
    except Mismatch as error:
        path, (text, are_containers) = error.path, error.args
        fault: Exception = TypeError(text)
        if are_containers and (items := items_of_each(inputs.subtrees(path), inputs.walker)):
            fault = FixableError(text, allowing_missing(operation.action, unshared_keys(items)))
    except Exception as error:
        if inputs.failed_at is None or not is_value_fault(error):
            raise
        path, fault = inputs.failed_at, error
    else:
        return inputs
    inputs.fail(
        path, fault, "" if isinstance(fault, OptionError) else for_part(inputs, path, fault)
    )


_PLAIN, _ROWS = 1, 2


def check_plain_values(inputs: Inputs, groups: list[Group], plain: list[int]) -> None:
    """Raise for plain values that are likely to be rows: those of a sequence that has no others."""
    flags = [0] * len(inputs.leaves)
    for number in plain:
        flags[number] = _PLAIN
    for group in groups:
        for number in group.numbers:
            flags[number] = _ROWS
    if found := _without_rows(inputs.plan.steps(), flags):
        fail_at_part(inputs, groups, *found)
    if not groups:
        axis = inputs.options[plain[0]].axis
        fault = f"axis {axis} is out of range for shape (), and no other part has rows"
        inputs.fail_at_leaf(min(plain), ValueError(fault))


def check_sequences_of_batches(inputs: Inputs) -> None:
    """Raise for such a sequence in `concatenate`, which would make rows of each item."""
    flags = []
    for values, options in zip(inputs.columns(), inputs.options, strict=True):
        if recognise(type(values[0])):
            flags.append(0 if options.axis is None else _ROWS)
            continue
        classes = set(map(type, values)) - {NoneType}
        is_plain = options.axis is not list and all(map(is_plain_class, classes))
        flags.append(0 if options.axis is None or not classes else _PLAIN if is_plain else _ROWS)
    if _PLAIN in flags and (found := _without_rows(inputs.plan.steps(), flags)):
        path, error = found
        other = "; for a row of each number, use a dict or a namedtuple"
        has_numbers = not NUMBERS.isdisjoint(map(type, inputs.subtrees(path)[0]))
        inputs.fail(path, error, _written(inputs, [_as_items(path)]) + other * has_numbers)


def _without_rows(steps: list[Step], flags: list[int]) -> tuple[Path, Exception] | None:
    """Return the path of an outermost sequence that has plain values and no rows, and the error."""
    suspects = []

    def join(step: Step, children: list[int]) -> int:
        found = functools.reduce(operator.or_, children, 0)
        if found == _PLAIN and step.kind.entry == "index":
            suspects.append(step)
        return found

    fold(steps, flags, join)
    if not suspects:
        return None
    fault = f"{an_instance(suspects[-1].type)} with plain values in it has no rows"
    return step_path(steps, suspects[-1]), TypeError(fault)


def fail_at_part(inputs: Inputs, groups: list[Group], path: Path, error: Exception) -> NoReturn:
    remedies = _for_rowless(inputs, _sizes(groups), path, error) if is_value_fault(error) else ""
    inputs.fail(path, error, remedies)


def fail_at_sizes(inputs: Inputs, groups: list[Group]) -> NoReturn:
    """Blame the first leaf that lacks the commonest size."""
    sizes = {number: size for number, size in _sizes(groups).items() if size is not None}
    [(usual, _)] = collections.Counter(sizes.values()).most_common(1)
    example = next(number for number in sizes if sizes[number] == usual)
    odd = next(number for number in sizes if sizes[number] != usual)
    paths, axis = inputs.plan.paths(), next(g.axis for g in groups if odd in g.numbers)
    fault = f"axis {axis} has size {sizes[odd]}, but {usual} at {format_path(paths[example])}"
    inputs.fail(paths[odd], ValueError(fault), _for_sizes(inputs, sizes, odd, example))


def _sizes(groups: list[Group]) -> dict[int, Any]:
    """Return the number of rows of each leaf that has some, by its own number."""
    return dict(sorted((number, group.size) for group in groups for number in group.numbers))


def _sharing(*paths: Path) -> Remedy:
    return Remedy("if it belongs to the whole batch, pass", "axis", None, paths)


def _as_items(path: Path) -> Remedy:
    return Remedy("if the items are the rows, pass", "axis", list, [path])


def _own_remedies(error: Exception, path: Path) -> list[Remedy]:
    if not isinstance(error, FixableError):
        return []
    return [error.remedy._replace(paths=[(*path, *below) for below in error.remedy.paths])]


def for_part(inputs: Inputs, path: Path, error: Exception) -> str:
    """Return the end of the message for `error`, which is about what the nests have at `path`."""
    operation, values = inputs.operation, inputs.subtrees(path)
    remedies = _own_remedies(error, path)
    if not remedies and 0 < len(values) < len(inputs.nests) and not _allows_missing(inputs, path):
        remedies.append(allowing_missing(operation.action)._replace(paths=[path]))
    if operation.adds_axis:
        if place := _outside_row_containers(inputs, path):
            remedies.append(Remedy("to keep them in a list, pass", "axis", list, [place]))
    elif len(values) == len(inputs.nests):
        remedies += map(_as_items, list(_sequences_along(inputs, path))[:1])
        if not remedies and path and all(_is_known_to_equal(values[0], v) for v in values):
            remedies.append(_sharing(path))
    return _written(inputs, remedies)


def _is_known_to_equal(a: Any, b: Any) -> bool:
    return not needs_unknown_values(a, b) and same_context(a, b)


def _for_rowless(inputs: Inputs, sizes: dict[int, Any], path: Path, error: Exception) -> str:
    """Likewise for a part that cannot be sliced. `sizes` is of the leaves that can, by number."""
    lists = _lists_of_rows(inputs, sizes, path)
    remedies = [*map(_as_items, lists), *_own_remedies(error, path)]
    if sizes:
        remedies.append(_sharing(*lists or [path]))
    elif type(inputs.nests[0]) in LISTS_AND_TUPLES and inputs.plan.steps():
        remedies.insert(0, _as_items(()))
    return _written(inputs, remedies)


def _for_sizes(inputs: Inputs, sizes: dict[int, Any], odd: int, example: int) -> str:
    """Likewise for two leaves that differ in their rows. Either may be the one at fault."""
    paths, remedies = inputs.plan.paths(), []
    odd_ones = [number for number in sizes if sizes[number] != sizes[example]]
    usual_ones = [number for number in sizes if sizes[number] == sizes[example]]
    is_two_sided = len(set(sizes.values())) == 2
    for numbers, size in [(odd_ones, sizes[example]), (usual_ones, sizes[odd])][: 1 + is_two_sided]:
        shapes = [list(getattr(inputs.leaves[number], "shape", ())) for number in numbers]
        axes = {shape.index(size) if size in shape else None for shape in shapes}
        if len(axes) == 1 and None not in axes:
            advice = f"if {format_path(paths[numbers[0]])} has its rows along another axis, pass"
            remedies.append(Remedy(advice, "axis", axes.pop(), [paths[n] for n in numbers]))
    lists = _lists_of_rows(inputs, sizes, paths[odd]) or _lists_of_rows(
        inputs, sizes, paths[example]
    )
    remedies += [*map(_as_items, lists), _sharing(*[paths[number] for number in odd_ones])]
    if is_two_sided and len(usual_ones) == len(odd_ones):
        other = _sharing(*[paths[number] for number in usual_ones])
        remedies.append(other._replace(advice=f"if {format_path(paths[example])} does, pass"))
    return _written(inputs, remedies)


def _lists_of_rows(inputs: Inputs, sizes: dict[int, Any], path: Path) -> list[Path]:
    """Return the place of the likeliest list around `path` that is as long as the rest, if any."""
    paths, found = inputs.plan.paths(), []
    for place, length in _sequences_along(inputs, path).items():
        inside = {number for number in sizes if paths[number][: len(place)] == place}
        others = {sizes[number] for number in sizes if number not in inside}
        if (length in others or not others) and not (inside and place in paths):
            found.append((bool(inside), place))
    return [min(found, key=operator.itemgetter(0))[1]] if found else []


def _outside_row_containers(inputs: Inputs, path: Path) -> Path:
    """End `path` at a container that knows its rows, since that takes no list for a tensor."""
    for depth in range(len(path)):
        for subtree in inputs.subtrees(path[:depth])[:1]:
            if inputs.walker.table.kind_of(type(subtree)).for_batching():
                return path[:depth]
    return path


def _allows_missing(inputs: Inputs, path: Path) -> bool:
    option = inputs.given.get("allow_missing")
    for key in path:
        option = option.get(key) if isinstance(option, Mapping) else option
    return option is True


def _sequences_along(inputs: Inputs, path: Path) -> dict[Path, int]:
    """Return the length of each list or tuple that leads to `path`, or is there, but the root."""
    lengths = {}
    for depth in range(1, len(path) + 1):
        found = inputs.subtrees(path[:depth])[: 1 if inputs.operation.action == "put" else None]
        if found and all(type(subtree) in LISTS_AND_TUPLES for subtree in found):
            lengths[path[:depth]] = len(found[0])
    return lengths


def _written(inputs: Inputs, remedies: Iterable[Remedy]) -> str:
    text = ""
    for advice, option, value, paths in remedies:
        choices = [paths]
        if option == "allow_missing" and inputs.operation.replaces_rows:  # They lack the option.
            continue
        if option == "allow_missing":  # It does no harm elsewhere, so a shorter one may say more.
            choices += [[paths[0][:-1]], [()]]
        sources = [_source(inputs, option, value, each) for each in choices]
        if source := next((each for each in sources if len(each) <= _LONGEST), None):
            text += f"; {advice} {option}={source}"
        else:
            place = format_path(paths[0]) + f" and {len(paths) - 1:,} more" * (len(paths) > 1)
            text += f"; {advice} {option} with {_as_source(value)!r} at {place}"
    return text


def _source(inputs: Inputs, option: str, value: Any, paths: Sequence[Path]) -> str:
    amended = inputs.given.get(option, getattr(Options, option))
    for path in paths[:_LONGEST]:  # More could not fit.
        amended = _amended(inputs, option, amended, path, value)
    return repr(inputs.walker.map(_as_source, (amended,), None, ANY_TYPES, False))


def _amended(inputs: Inputs, name: str, option: Any, path: Path, value: Any) -> Any:
    """Return what says the same as `option`, but has `value` at `path`."""
    split, default, levels = inputs.walker.table.split, getattr(Options, name), []
    for depth, key in enumerate(path):
        nodes = filter(None, map(split, inputs.subtrees(path[:depth])))
        keys = list(dict.fromkeys(key for node in nodes for key in node.keys))
        if not is_nest(name, option, inputs.walker) or (node := split(option)) is None:
            entries = {} if option is default else dict.fromkeys(keys, option)
        else:
            is_keyed = node.family == "mapping" or set(node.keys) == set(keys)
            entries = dict(zip(node.keys if is_keyed else keys, node.children, strict=False))
        levels.append((entries, key))
        option = entries.get(key, default)
    for entries, key in reversed(levels):
        value = entries | {key: value}
    return value


class _List:
    def __repr__(self) -> str:
        return "list"


def _as_source(value: object) -> object:
    return _List() if value is list else value
