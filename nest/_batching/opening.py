"""Walking the nests of one call, to find their leaves and the options of each.

The engine walks plain nests in one go. Otherwise they are opened a level at a time: when an option
is a nest, a part may be missing, the containers need a look, or there is an error to explain.
"""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence
from types import NoneType
from typing import Any, NamedTuple

from nest._base.errors import StructureError
from nest._base.wording import an_instance
from nest._batching import repeats
from nest._batching.inputs import Inputs, is_refusal
from nest._batching.levels import Level, level_of
from nest._batching.options import DEFAULTS, Given, OptionError, Options, may_be_absent, spread
from nest._batching.remedies import for_part
from nest._tensors.describing import is_one_tensor
from nest._traversal import SAME_TYPES, Plan, Step, all_are, check_nesting, untraced
from nest._traversal.kinds import Rows

_MOST_MERGED_LEVELS = 16  # It also ends the look into a dict that holds itself.


def opened(inputs: Inputs) -> Inputs:
    """Return `inputs`, with their leaves, options and plan."""
    given, walker = inputs.given, inputs.walker
    options, nested = DEFAULTS.having(given, walker) if given else (DEFAULTS, given)
    if not nested and not options.allow_missing and type(options.axis) is int:
        try:
            inputs.walk(inputs.is_tensor_or_not_plain)
        except StructureError:
            inputs.is_plain = False
        if inputs.is_plain:
            inputs.options = [options] * inputs.plan.num_leaves
            return inputs
    inputs.is_plain = False
    _open_by_level(inputs, options, nested)
    return inputs


@untraced
def _open_by_level(inputs: Inputs, options: Options, nested: Given) -> None:
    if "allow_missing" in inputs.given:
        if not _walk_dicts(inputs, options, nested):
            _walk_by_level(inputs, options, nested)
        return
    key = repeats.key_of(inputs) if nested else None
    if key is None or not repeats.repeat(inputs, key[0]):
        is_repeatable = _walk_by_level(inputs, options, nested)
        if key and is_repeatable:
            repeats.remember(inputs, *key)


def _walk_dicts(inputs: Inputs, options: Options, nested: Given) -> bool:
    """The fast variant of `_walk_by_level` for dicts whose keys differ; False if it declines."""
    if inputs.is_leaf is not None:
        return False
    try:
        if (union := _union(inputs.nests, inputs, options, nested, 0)) is None:
            return False
        columns, plan = inputs.walker.plan((union,), tuple.__instancecheck__, SAME_TYPES, False)
    except (OptionError, StructureError):
        return False
    inputs.leaves, inputs.options, inputs.plan = [], [], plan
    for values, own in columns:
        inputs.leaves += values
        inputs.options.append(own)
    return True


def _union(
    values: Sequence[Any], inputs: Inputs, options: Options, nested: Given, depth: int
) -> Any:
    """Return dicts with the keys of all `values`, around (column, options) pairs; or None."""
    if _container_among(values, inputs, options, nested) is None:
        return values, options
    may_lack = options.allow_missing or "allow_missing" in nested
    if depth == _MOST_MERGED_LEVELS or not all_are(values, dict, NoneType if may_lack else None):
        return None
    dicts = list(filter(None, values))
    count = len(set().union(*dicts))
    union: dict[Any, Any] = {}
    for each in dicts:  # The first few usually have every key, and give their order.
        union |= each
        if len(union) == count:
            break
    for option in nested.values():
        if type(option) is not dict:
            return None
        for key in option:
            if key not in union and not may_be_absent(key, options, nested, inputs.walker):
                return None
    for key in union:
        own, inner = options, nested
        if nested:
            given = {name: option[key] for name, option in nested.items() if key in option}
            own, inner = options.having(given, inputs.walker) if given else (options, given)
        if own.allow_missing or "allow_missing" in inner:
            column = [None if value is None else value.get(key) for value in values]
        elif len(column := [each[key] for each in dicts if key in each]) < len(values):
            return None
        if (child := _union(column, inputs, own, inner, depth + 1)) is None:
            return None
        union[key] = child
    return union


class _Frame(NamedTuple):
    """Containers whose children are being walked."""

    step: Step
    first_leaf: int
    options: Options
    # For each child: its key, what the nests have there, and the options that are given for it.
    children: Iterator[tuple[Any, Sequence[Any], Given | Options | None]]
    added: Options | None  # of the leaves that a container which knows its rows has added


def _walk_by_level(inputs: Inputs, options: Options, nested: Given) -> bool:
    """Fill `inputs` in, and tell whether all options found their containers, rather than None.

    The loop keeps its own stack, as the engines do.
    """
    is_complete = True
    inputs.leaves, inputs.options = leaves, leaf_options = [], []
    steps: list[Step] = []
    frames: list[_Frame] = []
    ancestors: list[Any] = []
    path: list[Any] = [None]  # It starts with a stand-in for the root's key.
    children: Iterator[Any] = iter([(None, inputs.nests, nested)])
    try:
        while True:
            for path[-1], values, given in children:
                if type(given) is dict:
                    own, nested = options.having(given, inputs.walker)
                else:
                    own, nested = given or options, {}
                if (first := _container_among(values, inputs, own, nested)) is None:
                    leaves += values
                    leaf_options.append(own)
                    is_complete = is_complete and not nested
                    continue
                check_nesting(ancestors, first)
                frames.append(_frame(inputs, level_of(values, inputs, own, nested), own, nested))
                ancestors.append(first)
                path.append(None)
                options, children = own, frames[-1].children
                break
            else:
                if not frames:
                    break
                frame = frames.pop()
                ancestors.pop()
                path.pop()
                if frame.added:
                    _tell_axis(inputs, frame, frame.added)
                steps.append(Step(*frame.step[:-1], len(leaf_options)))
                if not frames:
                    break
                options, children = frames[-1].options, frames[-1].children
    except Exception as error:
        place = tuple(path[1:])
        is_of_nests = is_refusal(error) and not isinstance(error, OptionError)
        inputs.fail(place, error, for_part(inputs, place, error) if is_of_nests else "")
    inputs.plan = Plan(steps)
    return is_complete


def _container_among(values: Sequence[Any], inputs: Inputs, options: Options, nested: Given) -> Any:
    """Return the value that says how the nests are opened here, or None at a leaf."""
    first = values[0]
    if type(options.axis) is not int:
        return None
    if first is None and (options.allow_missing or "allow_missing" in nested):
        for first in values:
            if first is not None:
                break
    if inputs.walker.is_nested(first) and not (is_one_tensor(first) or inputs.keeps_whole(first)):
        return first
    for name, option in nested.items() if nested and first is not None else ():
        is_record = name == "padding_values" and isinstance(option, tuple)
        if is_record and getattr(getattr(first, "dtype", None), "names", None):
            options.padding_values = option
            continue
        found = f"{name} has {an_instance(type(option))}"
        raise OptionError(f"{inputs.operation.name(0)} has a leaf, but {found}")
    return None


def _frame(inputs: Inputs, level: Level, options: Options, nested: Given) -> _Frame:
    step, columns = level
    given: list[Any] = spread(nested, options, step, inputs.walker)
    added = None
    if isinstance(rows := step.kind, Rows):
        added = Options()
        added.is_added = added.allow_missing = True
        added.padding_values = rows.padding
        shared = copy.copy(added)
        shared.axis = None
        for position, key in enumerate(step.keys):
            if key in rows.by_row and (given[position] or {}).get("axis", 0) is None:
                rows.share(key)
            if key in rows.by_row:
                columns[position], given[position] = rows.by_row[key], added
            elif key in rows.shared:
                given[position] = shared
        step = step._replace(keys=(*step.keys, "batch_size"))
        columns, given = [*columns, rows.sizes], [*given, added]
    children = zip(step.keys, columns, given, strict=True)
    return _Frame(step, len(inputs.options), options, children, added)


def _tell_axis(inputs: Inputs, frame: _Frame, added: Options) -> None:
    """Tell a container that knows its rows which batch axis its tensors go along, if any."""
    rows: Any = frame.step.kind
    width, gained = len(inputs.nests), inputs.operation.adds_axis
    tensors = []
    for number in range(frame.first_leaf, len(inputs.options)):
        values = inputs.leaves[number * width : (number + 1) * width]
        value = next((value for value in values if value is not None), None)
        if value is not None and not inputs.options[number].is_added:
            tensors.append((inputs.options[number], len(getattr(value, "shape", ()))))
    tensors = tensors or [(frame.options, rows.rank)]
    axes = {_from_front(options.axis, rank + gained) for options, rank in tensors}
    first, sides = tensors[0][0], {options.side for options, _ in tensors}
    if len(axes) == 1 and (axis := next(iter(axes))) in range(rows.rank + gained):
        rows.axis = axis
    elif list in axes or not axes.isdisjoint([None, *range(rows.rank)] if rows.rank else []):
        found = an_instance(frame.step.type)
        raise OptionError(f"the tensors of {found} share its batch axes, so they need one axis")
    if len(sides) > 1 and rows.rank and rows.by_row:
        raise OptionError("its non-tensor data cannot follow tensors that are padded on both sides")
    added.axis, added.side, added.multiple_of = rows.axis, first.side, first.multiple_of
    if len(limits := first.limits() or ()) >= rows.rank > 0:
        added.padded_shapes = limits[: rows.rank]


def _from_front(axis: Any, rank: int) -> Any:
    return axis + rank if type(axis) is int and axis < 0 else axis
