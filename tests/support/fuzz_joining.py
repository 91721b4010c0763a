"""Holding the C engine's `join_column` to batching's Python, for columns that bytes choose."""

import copy
import functools

import numpy as np
from batching_paths import assert_both_paths_agree

import nest
from nest._tensors.adapters import NUMPY
from nest._traversal import join_column

DTYPES = [*"?bBhHiIlLqQefdgFDG", "M8[s]", "m8[ns]", "U2", "S2", "O", "V4", "i2,f4"]
NUMBERS = [
    [False, True],
    [0, 1, -7, 2**24 + 1, 2**31, 2**53 + 1, -(2**63), 2**63],
    [0.5, -0.0, 3, True, 2**53, 2**53 + 1, 1e-50, 1e300, float("inf"), float("nan")],
]
ODDITIES = [None, None, [], [[]], [[], [1]], "a", 1j, (1,), np.float32(1), np.ones(0), np.ones(1)]
SIZES = [2, 2, 1, 3, 0]


def array(choices, dtype, shape):
    """Return an array with some byte order, strides and alignment."""
    dtype = np.dtype(dtype)
    numbers = np.arange(choices.below(9), 99)[: 8 * int(np.prod(shape)) or None]
    whole = np.resize(numbers, [2 * size for size in shape]).astype(dtype)
    steps = [
        choices.among([slice(size), slice(None, None, 2), slice(None, None, -2)]) for size in shape
    ]
    view, form = whole[(*steps, ...)], choices.below(12)
    if form == 0:
        return view.astype(dtype.newbyteorder())
    if form == 1:
        return view.copy("F")
    if form == 2 and view.size:
        return np.broadcast_to(view.flat[0:1].reshape([1] * len(shape)), shape)
    if form == 3 and not dtype.hasobject:
        return np.ndarray(shape, dtype, b"\0" + view.tobytes(), 1)
    return view.copy() if form < 8 else view


def lists(choices, numbers, shape, is_even):
    if not shape:
        return choices.among(numbers[: 2 + choices.below(len(numbers))])
    size = shape[0] if is_even else choices.among(SIZES)
    return [lists(choices, numbers, shape[1:], is_even) for _ in range(size)]


def column(choices, form):
    """Return values that are alike but for their sizes, and now and then an odd one."""
    shape = [choices.among(SIZES) for _ in range(choices.below(4))]
    dtype, numbers, free = choices.among(DTYPES), choices.among(NUMBERS), choices.below(4)
    values = []
    for _ in range(1 + choices.below(4)):
        own = [choices.among(SIZES) if axis < free else size for axis, size in enumerate(shape)]
        if form == "lists":
            values.append(lists(choices, numbers, own, free < 3))
        else:
            value = array(choices, dtype if choices.below(16) else choices.among(DTYPES), own)
            values.append(value[()] if form == "scalars" else value)
    if not choices.below(4):
        values.insert(choices.below(len(values) + 1), copy.deepcopy(choices.among(ODDITIES)))
    return values


def call(choices, xp=None):
    """Return a call that joins a column."""
    rows = [{"x": x} for x in column(choices, choices.among(["arrays", "lists", "scalars"]))]
    options = {
        "padding_values": choices.among([None, 0, -1, 0.5, 2**40, True]),
        "side": choices.among(["left", "right"]),
        "allow_missing": choices.among([False, True]),
    }
    if (which := choices.below(4)) == 0:
        return functools.partial(nest.stack, rows, xp=xp)
    if which == 1:
        return functools.partial(nest.concatenate, rows, **options)
    options["padded_shapes"] = choices.among([None, None, None, [4], [None, 3], []])
    options["multiple_of"] = choices.among([None, None, 2])
    return functools.partial(
        nest.pad_and_stack, rows, axis=choices.among([0, 0, -1]), xp=xp, **options
    )


def check_agreement(choices):
    assert_both_paths_agree(call(choices))


def check_changing_lists(choices):
    """Lists that change once they are measured give nothing, or what they then hold."""
    values, chains = column(choices, "lists"), bool(choices.below(2))
    inner = []
    nest.traverse(lambda x: inner.append(x) if type(x) is list else None, tuple(values))

    def changing(fill):
        def allocate(shape, dtype):
            for _ in range(choices.below(3) if inner else 0):
                items, new = choices.among(inner), choices.among([1, 0.5, [], [1], None])
                start = choices.below(len(items) + 1)
                items[start : start + choices.below(3)] = [new] * choices.among([0, 1, 1, 50])
            return np.full(shape, fill, dtype)

        return allocate

    classes, dtypes = NUMPY.plain_classes, NUMPY.python_dtypes()
    batch = join_column(values, classes, dtypes, changing(99), changing(0), chains, False, False)
    if batch is None:
        return
    rows = [row for x in values for row in (x if chains and type(x) is list else [x])]
    assert len(rows) == len(batch)
    expected = np.zeros_like(batch)

    def write(value, index):
        if type(value) is not list:
            assert len(index) == batch.ndim
            expected[index] = value
        for at, item in enumerate(value if type(value) is list else ()):
            write(item, (*index, at))

    write(rows, ())
    np.testing.assert_array_equal(batch, expected)
