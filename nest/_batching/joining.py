"""Joining nests into a batch."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from types import ModuleType, NoneType
from typing import Any, TypeAlias, overload

from nest._base.arguments import as_elements
from nest._base.exporting import exported
from nest._batching import parts, shortcuts
from nest._batching.conversion import converted
from nest._batching.inputs import Inputs, Operation, is_refusal
from nest._batching.jit_trace import fix_shapes
from nest._batching.opening import opened
from nest._batching.options import Options, only_given
from nest._batching.remedies import for_part
from nest._batching.rows import check_lists_of_batches
from nest._batching.static_types import Stable, T
from nest._tensors.adapters import PYTORCH, adapter_named
from nest._tensors.adapters.adapter import Adapter
from nest._tensors.adapters.torch_tracing import tracer
from nest._traversal import IsLeaf, Registry, all_are, for_batches

_Shortcut: TypeAlias = Callable[[list[Any], Options, Adapter | None], Any]
_SlowPath: TypeAlias = Callable[[list[Any], Options, Adapter | None, Inputs], Any]

_STACK = Operation("stack", "element {}".format)
_PAD_AND_STACK = Operation("pad and stack", "element {}".format)
_CONCATENATE = Operation("concatenate", "batch {}".format)


@exported
def stack(
    elements: Iterable[object],
    axis: object = 0,
    *,
    xp: str | ModuleType | None = None,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> Any:
    """Return one nest in which each leaf is the elements' leaves, stacked along a new `axis`.

    >>> nest.stack([{"reward": 0, "task": "qa"}, {"reward": 0.75, "task": "qa"}], {"task": None})
    {'reward': array([0.  , 0.75]), 'task': 'qa'}

    `axis` is an int, `list` for a list of the rows, None for what all rows share, or a nest of
    these. With `xp`, such as "torch", Python's and NumPy's leaves become that framework's.
    """
    nests = as_elements(elements, "elements")
    target = None if xp is None else adapter_named(xp)
    inputs = opened(Inputs(_STACK, nests, for_batches(registry), is_leaf, only_given(axis)))
    return _join(inputs, target, shortcuts.stack, parts.stack)


@exported
def pad_and_stack(
    elements: Iterable[object],
    padding_values: object = None,
    padded_shapes: object = None,
    *,
    axis: object = 0,
    side: object = "right",
    multiple_of: object = None,
    allow_missing: object = False,
    xp: str | ModuleType | None = None,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> Any:
    """Like `stack`, after padding each axis to the longest, or to `padded_shapes`.

    >>> samples = [{"ids": [5, 8], "y": 1}, {"ids": [2], "y": 0}]
    >>> nest.pad_and_stack(samples, {"ids": -1}, side="left")
    {'ids': array([[ 5,  8],
           [-1,  2]]), 'y': array([1, 0])}

    `side` and `multiple_of` act on each leaf's first axis. Each option but `xp` is one value for
    all leaves, or a nest that gives one to each part; a dict may leave keys out.
    """
    nests = as_elements(elements, "elements")
    target = None if xp is None else adapter_named(xp)
    given = only_given(axis, padding_values, side, allow_missing, padded_shapes, multiple_of)
    inputs = opened(Inputs(_PAD_AND_STACK, nests, for_batches(registry), is_leaf, given))
    return _join(inputs, target, shortcuts.pad_and_stack, parts.pad_and_stack)


@overload
def concatenate(
    batches: Iterable[Stable],
    axis: object = 0,
    *,
    padding_values: object = None,
    side: object = "right",
    allow_missing: object = False,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> Stable: ...
@overload
def concatenate(
    batches: Iterable[T],
    axis: object = 0,
    *,
    padding_values: object = None,
    side: object = "right",
    allow_missing: object = False,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> Any: ...
@exported
def concatenate(
    batches: Iterable[object],
    axis: object = 0,
    *,
    padding_values: object = None,
    side: object = "right",
    allow_missing: object = False,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> Any:
    """Return the batch that has the rows of all `batches`.

    >>> outputs = [{"ids": [[5, 8]], "loss": 0.5}, {"ids": [[2]], "loss": 0.25}]
    >>> nest.concatenate(outputs, padding_values=-1)
    {'ids': array([[ 5,  8],
           [ 2, -1]]), 'loss': array([0.5 , 0.25])}

    `axis` is an int, `list`, None or a nest of these, as for `stack`. Without `padding_values`,
    the other axes must agree. `side` acts on the first of them.
    """
    nests = as_elements(batches, "batches")
    given = only_given(axis, padding_values, side, allow_missing)
    inputs = opened(Inputs(_CONCATENATE, nests, for_batches(registry), is_leaf, given))
    if inputs.has_inner_container or not inputs.is_plain or type(nests[0]) is list:
        check_lists_of_batches(inputs)
    shortcut = shortcuts.concatenate if padding_values is None else shortcuts.pad_and_concatenate
    return _join(inputs, None, shortcut, parts.concatenate)


def _has_none(values: list[Any]) -> bool:
    return not all_are(values, type(values[0])) and NoneType in map(type, values)


def _may_pad(inputs: Inputs) -> bool:
    is_asked = "padding_values" in inputs.given or "allow_missing" in inputs.given
    return is_asked or inputs.operation is _PAD_AND_STACK


def _if_sure(shortcut: _Shortcut, values: list[Any], *arguments: Any) -> Any:
    return shortcut(values, *arguments) if PYTORCH.are_sure_to_join(values) else None


def _declined(values: list[Any], options: Options, target: Adapter | None) -> None:
    return None


def _join(inputs: Inputs, target: Adapter | None, shortcut: _Shortcut, slow_path: _SlowPath) -> Any:
    """Return the result's containers around each column, joined under its options."""
    if traced_by := tracer():
        # An operation that fails stays in the graph, and Dynamo lets no one catch its error.
        shortcut = functools.partial(_if_sure, shortcut) if traced_by == "dynamo" else _declined
        if traced_by == "jit" and _may_pad(inputs):
            fix_shapes(inputs)
    leaves, width, batches, end = inputs.leaves, len(inputs.nests), [], 0
    for options in inputs.options:
        values = leaves if len(leaves) == width else leaves[end : (end := end + width)]
        try:
            if type(options.axis) is not int:
                batches.append(parts.unopened(values, options, inputs))
                continue
            if values[0] is None and all_are(values, NoneType):
                batches.append(None)
                continue
            if options.allow_missing and _has_none(values):
                batch = parts.with_missing(values, options, target, inputs, shortcut, slow_path)
            elif (batch := shortcut(values, options, target)) is None:
                batch = slow_path(values, options, target, inputs)
            batches.append(batch if target is None else converted(batch, target))
        except Exception as error:
            if target and shortcut is not _declined and not traced_by and is_refusal(error):
                return _join(inputs, target, _declined, slow_path)  # It says which element it is.
            path = inputs.plan.paths()[len(batches)]
            if is_refusal(error) and options.is_added:
                inputs.fail(
                    path, ValueError("it may differ only along a batch axis that is joined")
                )
            inputs.fail(path, error, for_part(inputs, path, error) if is_refusal(error) else "")
    return inputs.plan.pack(batches)
