"""The quick check says yes only to what the full one does, however nearly a value fits."""

import collections
import contextlib

import numpy as np
import pytest
from corpus import Data, Frozen, Point
from hypothesis import given
from hypothesis import strategies as st

import nest
from nest import OptionalStructure as Optional
from nest import SequenceStructure as Sequence
from nest import TensorStructure as Dense
from nest._structures import quick_checks

# For each dtype, scalars that fit it. Each is a near miss for the others.
SCALARS = {
    "bool": [True],
    "int8": [-128, 127],
    "uint8": [0, 255],
    "int64": [-(2**63), 2**63 - 1],
    "float16": [65504.0, -1, float("inf")],
    "float64": [1e300, 2**70],
    "string": ["a", b"a"],
    "variant": [{}],
}
OTHERS = [None, -129, 128, 256, 999, -1, 2**63, 10**400, 0.5, 1e5, 1j, np.int8(1), np.float32(1)]
OTHERS += [scalar for scalars in SCALARS.values() for scalar in scalars]
CONTAINERS = [lambda x, y: {"x": x, "y": y}, lambda x, y: [x, y], lambda x, y: (x, y), Point, Data]


def filled(shape, scalar):
    return [filled(shape[1:], scalar) for _ in range(shape[0])] if shape else scalar


@st.composite
def tensors(draw):
    dtype = draw(st.sampled_from(list(SCALARS)))
    axes = draw(st.lists(st.sampled_from([None, 2, "n"]), max_size=3))
    value = filled([2] * len(axes), draw(st.sampled_from(SCALARS[dtype])))
    form = draw(st.sampled_from(["lists", "lists", "array", "ragged"]))
    if form == "ragged" and len(axes) > 1 and axes[1] != "n":
        return nest.RaggedTensorStructure(dtype, axes, 1), value
    if form == "array" and dtype != "variant":
        value = np.array(value, object if dtype == "string" else dtype)
    return Dense(dtype, axes), value


def holders(inner):
    lengths = st.sampled_from([None, 2, "n"])
    return st.one_of(
        inner.map(lambda case: (Optional(case[0]), case[1])),
        st.builds(lambda case, n: (Sequence(case[0], n), [case[1]] * 2), inner, lengths),
        st.builds(
            lambda make, a, b: (nest.NestedStructure(make(a[0], b[0])), make(a[1], b[1])),
            st.sampled_from([CONTAINERS[0], *CONTAINERS]),
            inner,
            inner,
        ),
    )


def changed(part):
    """Yield all that is one step from a part of a value."""
    yield from (*OTHERS, [part], [])
    if type(part) is list and part and type(nest.flatten(part)[0]) in (bool, int, float):
        with contextlib.suppress(ValueError):
            yield np.array(part)
    if isinstance(part, np.ndarray):
        yield from (part[None], np.zeros(part.shape, "int16"), np.ones(part.shape, object))
        yield from (part.repeat(2, axis) for axis in range(part.ndim))
        yield from (nest.SparseTensor([], part.ravel()[:0], part.shape), part.tolist())
    elif len(children := nest.flatten(part, is_leaf=lambda x: x is not part)) == 2:
        x, y = children
        yield from (make(x, y) for make in CONTAINERS)
        yield from ([x], [x, y, y], (x, y, y), {"x": x}, {"y": y}, {"x": x, "y": y, "z": y})
        yield from (
            {0: x, 1: y},
            Frozen({"x": x, "y": y}),
            Frozen({"x": x}),
            collections.deque([x, y]),
        )


def near_misses(value):
    paths = {
        path[:end] for path, _ in nest.flatten_with_path(value) for end in range(len(path) + 1)
    }
    for path in sorted(paths, key=repr):
        for part in changed(nest.get_at(value, path)):
            yield nest.replace_at(value, path, part)


@given(st.recursive(tensors(), holders, max_leaves=2), st.booleans(), st.booleans())
def test_the_quick_check_agrees_with_the_one_that_explains(case, same_kind, allow_extra):
    options = {"same_kind": same_kind, "allow_extra": allow_extra}
    # A schema with an optional in it has another quick check, whose dicts take scalars themselves.
    in_dict = nest.NestedStructure({"x": Optional(case[0])}), {"x": case[1]}
    for each, value in case, (Optional(case[0]), case[1]), in_dict:
        assert quick_checks.fits(each._schema, value, {}, **options)
        candidates = [(other, {}) for other in (value, *near_misses(value))]
        accepted = [
            pair for pair in candidates if quick_checks.fits(each._schema, *pair, **options)
        ]
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(quick_checks, "fits", lambda *_: False)
            for other, sizes in accepted:
                found = each.sizes_of(other, **options)
                assert {name: size for name, size in found.items() if size is not None} == sizes
