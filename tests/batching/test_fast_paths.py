import numpy as np
import pytest
from batching_paths import FUNCTIONS, assert_both_paths_agree, calls, slow_path_only
from hypothesis import given
from hypothesis import strategies as st

import nest
from nest._batching import cutting, joining, raveling

FORMS = [np.asarray, np.ndarray.tolist, lambda array: array[()]]


@pytest.mark.parametrize("name", FUNCTIONS)
@given(data=st.data())
def test_a_fast_path_gives_the_slow_paths_result_or_error(name, data):
    assert_both_paths_agree(data.draw(calls(name, FORMS, [None, "numpy"])))


@pytest.mark.parametrize("form", FORMS[:2])
@pytest.mark.parametrize(
    "call",
    [
        lambda x: nest.stack([x, x]),
        lambda x: nest.pad_and_stack([x, x[:1]], -1, side="left"),
        lambda x: nest.concatenate([x, x]),
        lambda x: nest.unstack(x),
        lambda x: nest.take(x, [0], is_leaf=lambda _: True),
        lambda x: nest.split(x, 1),
        lambda x: nest.ravel(x),
    ],
)
def test_values_that_are_alike_are_not_described_one_by_one(call, form, monkeypatch):
    def refuse(*_, **__):
        raise LookupError("the slow path")

    for module, name in (joining, "read_column"), (cutting, "_read_rows"), (raveling, "_ravel"):
        monkeypatch.setattr(module, name, refuse)
    value = form(np.arange(6).reshape(3, 2))
    call(value)
    with slow_path_only(), pytest.raises(LookupError, match="the slow path"):
        call(value)


def test_a_list_that_only_starts_like_a_tensor_is_a_container():
    batch = [[1, 2], np.array([3, 4], "int8")]
    assert [leaf.dtype for leaf in nest.unstack(batch)[0]] == ["int64", "int8"]
    vector, unravel = nest.ravel([1.0, None, np.ones(2)])
    assert unravel(vector)[1] is None


def test_a_list_that_holds_itself_is_refused_at_once():
    loop = []
    loop += [loop] * 1000
    with pytest.raises(nest.StructureError, match="in element 1, the list holds more"):
        nest.pad_and_stack([[], loop])
