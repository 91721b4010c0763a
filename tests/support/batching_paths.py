"""Holding batching's fast paths to its slow path."""

import contextlib
from unittest import mock

import numpy as np
import pytest
from hypothesis import strategies as st

import nest
from nest._batching import cut, fast_paths, join, ravel

FAST_PATHS = [
    "stack",
    "pad_and_stack",
    "concatenate",
    "pad_and_concatenate",
    "rows",
    "ravel",
]
NUMBERS = {
    "bool": [False, True],
    "uint8": [0, 1, 255],
    "int8": [-128, 0, 3],
    "int32": [-1, 7, 2**24 + 1],
    "int64": [0, -5, 2**40, 2**60 + 1],
    "float16": [0.5, -0.0, np.inf],
    "float32": [0.25, np.nan, -3e38],
    "float64": [0.1, 1e300, 2.0],
}
ODDITIES = [
    None,
    "a",
    "b\0",
    b"c",
    2**63,
    1j,
    [],
    [[]],
    [1, 0.5],
    [[1], [2, 3]],
    [[], [0.5]],
    {"k": 1},
    Ellipsis,
]


@contextlib.contextmanager
def slow_path_only():
    with mock.patch.multiple(fast_paths, **dict.fromkeys(FAST_PATHS, lambda *_: None)):
        yield


def outcome(call):
    """Return all that can be seen of a call's result, or of its error."""
    try:
        result = call()
    except Exception as error:
        return type(error), str(error), getattr(error, "path", None)
    leaves, layout = nest.flatten_with_layout(result)
    return layout, list(map(_fingerprint, leaves))


def _fingerprint(leaf):
    if not isinstance(leaf, nest.Tensor):
        return type(leaf), repr(leaf)
    return type(leaf), str(leaf.dtype), tuple(leaf.shape), repr(nest.constant_value(leaf).tolist())


def assert_both_paths_agree(call):
    with slow_path_only():
        expected = outcome(call)
    assert outcome(call) == expected


# For each fast path, calls that must take it, of a matrix with three rows.
USUAL_CALLS = {
    "stack": lambda x: nest.stack([x, x]),
    "pad_and_stack": lambda x: nest.pad_and_stack([x, x[:1]], -1, side="left"),
    "concatenate": lambda x: nest.concatenate([x, x]),
    "concatenate, padded": lambda x: nest.concatenate([x, x[:, :1]], padding_values=-1),
    "unstack": nest.unstack,
    "take": lambda x: nest.take(x, [0], is_leaf=lambda _: True),
    "take, one row": lambda x: nest.take(x, -1),
    "take, a slice": lambda x: nest.take(x, slice(1, None)),
    "split": lambda x: nest.split(x, 1),
    "ravel": lambda x: nest.ravel(x)[0],
}


def assert_fast_path_is_taken(call):
    refuse = mock.Mock(side_effect=LookupError("the slow path"))
    with (
        mock.patch.object(join, "read_column", refuse),
        mock.patch.object(cut, "_rows_of", refuse),
        mock.patch.object(ravel, "_ravel", refuse),
    ):
        call()
        with slow_path_only(), pytest.raises(LookupError, match="the slow path"):
            call()
    assert_both_paths_agree(call)


@st.composite
def columns(draw, forms, free_axis=False):
    """Draw leaves that are mostly alike, as fast paths need them, but now and then differ."""
    traits = {
        "form": st.sampled_from(forms),
        "dtype": st.sampled_from(list(NUMBERS)),
        "shape": st.lists(st.sampled_from([1, 2, 2, 0]), max_size=2),
    }
    usual = {name: draw(strategy) for name, strategy in traits.items()}
    leaves = []
    for _ in range(draw(st.integers(1, 3))):
        odd = draw(st.sampled_from([None] * 8 + [*traits, "all"]))
        form, dtype, shape = (draw(traits[n]) if n == odd else usual[n] for n in traits)
        if free_axis and shape:
            shape = [draw(st.integers(0, 3)), *shape[1:]]
        array = np.resize(np.array(draw(st.permutations(NUMBERS[dtype])), dtype), shape)
        leaves.append(draw(st.sampled_from(ODDITIES)) if odd == "all" else form(array))
    return leaves


AXES = st.sampled_from([0, 0, 0, 1, -1, 2])
PADDING = st.sampled_from([None, 0, -1, 0.5, 2**40, "x"])
INDICES = [0, -1, 2, slice(None, None, -1), slice(1, 5), [], [0], [1, -2, 0], [2], [True, False]]
INDICES += [[[0], [-1]]]


@st.composite
def calls(draw, name, forms, xps):
    """Draw a call of one function on leaves that `forms` make of NumPy arrays."""
    leaves = draw(columns(forms, free_axis=name in ("pad_and_stack", "concatenate")))
    nests, batch = [{"x": leaf} for leaf in leaves], tuple(leaves)
    axis, xp, padding = draw(AXES), draw(st.sampled_from(xps)), draw(PADDING)
    if name == "stack":
        return lambda: nest.stack(nests, axis, xp=xp)
    side = draw(st.sampled_from(["left", "right"]))
    if name == "pad_and_stack":
        shape = draw(st.sampled_from([None, None, None, [2], [4, None], [None, 3]]))
        options = {"side": side, "multiple_of": draw(st.sampled_from([None, 2])), "xp": xp}
        options["allow_missing"] = draw(st.booleans())
        return lambda: nest.pad_and_stack(nests, padding, shape, axis=axis, **options)
    if name == "concatenate":
        return lambda: nest.concatenate(nests, axis, padding_values=padding, side=side)
    if name == "unstack":
        return lambda: nest.unstack(batch, axis)
    if name == "take":
        indices = draw(st.sampled_from(INDICES))
        if isinstance(indices, list):
            indices = draw(st.sampled_from(forms))(np.array(indices))
        return lambda: nest.take(batch, indices, axis)
    if name == "split":
        size = draw(st.integers(1, 3))
        return lambda: nest.split(batch, size, axis)
    return lambda: (lambda vector, unravel: (vector, unravel(vector)))(*nest.ravel(batch))


FUNCTIONS = ["stack", "pad_and_stack", "concatenate", "unstack", "take", "split", "ravel"]
