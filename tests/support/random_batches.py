"""Random rows, with the `axis` that batches them."""

import collections
import pathlib

import numpy as np
from corpus import Data, Point
from hypothesis import strategies as st

ANYTHING = st.sampled_from(
    [None, 1, "a", (), [1, 2], [{"a": 1}], {"b": [None]}, pathlib.Path("a"), np.ones((2, 1))]
)
CONTAINERS = st.sampled_from(
    [
        lambda a, b: {"b": a, "a": b},
        lambda a, b: (a, b),
        lambda a, b: collections.OrderedDict(b=a, a=b),
        Point,
        Data,
    ]
)


@st.composite
def parts(draw, count, depth=3):
    """Draw `count` rows and their axis. Most sizes are 2, so that they coincide."""
    sort = draw(st.sampled_from(["array", "list", "shared", *["alike", "nest", "nest"] * depth]))
    if sort == "list":
        return [draw(ANYTHING) for _ in range(count)], list
    if sort == "shared":
        return [draw(ANYTHING)] * count, None
    if sort == "nest":
        make, (a, first), (b, second) = (
            draw(CONTAINERS),
            *[draw(parts(count, depth - 1)) for _ in "ab"],
        )
        axis = make(first, second)
        if isinstance(axis, (dict, Data)) and draw(st.booleans()):
            items = axis if isinstance(axis, dict) else vars(axis)
            axis = {key: value for key, value in items.items() if value != 0}
        return list(map(make, a, b)), axis
    shape = draw(st.lists(st.sampled_from([2, 2, 3, 0]), max_size=2))
    rows = list(np.arange(count * np.prod(shape, dtype=int)).reshape(count, *shape))
    if sort == "alike":
        make = draw(CONTAINERS)
        rows = [make(row, None) for row in rows]
    return rows, draw(st.integers(-len(shape) - 1, len(shape)))


@st.composite
def rows_and_axes(draw, counts=(1, 2, 3)):
    count = draw(st.sampled_from(counts))
    rows, axis = draw(parts(count))
    return [{"id": np.int64(n), "x": row} for n, row in enumerate(rows)], {"x": axis}
