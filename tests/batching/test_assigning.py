"""`put` and `where`, on NumPy's arrays and Python's lists."""

import dataclasses
import functools
import io
import pathlib

import numpy as np
import pytest
from corpus import KINDS, Data
from hypothesis import given
from hypothesis import strategies as st
from random_batches import rows_and_axes

import nest
from nest.testing import assert_equal

both_ways = pytest.mark.parametrize("copies", [False, True], ids=["in place", "copy"])
INDEX = st.integers(-3, 2)
BOUND = st.none() | st.integers(-4, 4)
KEYS = st.one_of(
    INDEX,
    st.builds(slice, BOUND, BOUND, st.sampled_from([None, 2, -1])),
    st.lists(INDEX, max_size=4),
    st.lists(st.booleans(), min_size=3, max_size=3),
    st.lists(st.lists(INDEX, min_size=2, max_size=2), min_size=1, max_size=2).map(np.array),
)


def same(a, b):
    assert repr(a) == repr(b)


def halves(case):
    rows, axis = case
    return rows[:3], rows[3:], nest.stack(rows[:3], axis), nest.stack(rows[3:], axis), axis


@both_ways
@given(rows_and_axes([6]), KEYS)
def test_take_after_put_gives_the_rows_back_and_the_others_stay(copies, case, key):
    old, new, batch, source, axis = halves(case)
    rows, before = nest.take(source, key, axis), repr(batch)
    result = nest.put(batch, key, rows, axis, copy=copies)
    same(nest.take(result, key, axis), rows)
    written = set(np.arange(3)[key].flat) if key is not None and np.size(key) else ()
    same(result, nest.stack([(new if n in written else old)[n] for n in range(3)], axis))
    assert repr(batch) == before if copies else result is batch


SPOILS = [
    lambda leaf: leaf[..., None],
    lambda leaf: leaf + 0.5 if leaf.size else None,
    lambda leaf: leaf.astype(str) if leaf.size else None,
    lambda leaf: {"extra": leaf},
    lambda leaf: None,
]


@given(rows_and_axes([6]), st.sampled_from(SPOILS), st.booleans(), st.data())
def test_a_put_that_raises_has_written_nothing(case, spoil, locks, data):
    _, _, batch, source, axis = halves(case)
    rows = nest.take(source, [0, 2], axis)
    is_number = lambda leaf: leaf.dtype.kind == "i"  # noqa: E731 (the others are shared or listed)
    paths = [
        path for path, leaf in nest.flatten_with_path(batch, only=np.ndarray) if is_number(leaf)
    ]
    path, before = data.draw(st.sampled_from(paths)), repr(batch)
    if locks:
        nest.get_at(batch, path).flags.writeable = False
    else:
        rows = nest.replace_at(rows, path, spoil(nest.get_at(rows, path)))
    with pytest.raises(nest.StructureError) as caught:
        nest.put(batch, [0, 2], rows, axis)
    assert caught.value.path == path and repr(batch) == before


@given(rows_and_axes([6]), st.lists(st.booleans(), min_size=3, max_size=3))
def test_where_equals_stacking_the_chosen_rows(case, mask):
    first, second, a, b, axis = halves(case)
    chosen = [x if flag else y for flag, x, y in zip(mask, first, second, strict=True)]
    same(nest.where(mask, a, b, axis), nest.stack(chosen, axis))


@both_ways
@pytest.mark.parametrize("make", [make for make, _ in KINDS.values()], ids=KINDS)
def test_every_container_takes_new_rows(make, copies):
    batch = make(np.zeros(2), np.zeros((2, 1)))
    result = nest.put(batch, 1, make(np.float64(5), np.ones(1)), copy=copies)
    assert_equal(result, make(np.array([0.0, 5]), np.array([[0.0], [1]])))
    assert_equal(nest.where([False, True], 0, result), make(np.zeros(2), np.zeros((2, 1))))


def test_the_mask_runs_along_the_axis_though_the_sizes_coincide():
    state = {"gru": np.ones((2, 2)), "lstm": np.ones((2, 2, 2), "float16"), "on": np.ones(2, bool)}
    reset = nest.where(np.array([True, False]), 0, state, {"lstm": 1})
    assert reset["gru"].tolist() == [[0, 0], [1, 1]] and reset["on"].tolist() == [False, True]
    assert reset["lstm"].tolist() == [[[0, 0], [1, 1]]] * 2 and reset["lstm"].dtype == "float16"


@both_ways
def test_of_rows_with_one_index_the_last_is_written(copies):
    batch = nest.put((np.zeros(2, int), [0, 0]), [1, -1, 0], ([1, 2, 3], [1, 2, 3]), copy=copies)
    assert_equal(batch, (np.array([3, 2]), [3, 2]))


def test_parts_without_rows_stay_and_may_be_left_out():
    batch = {"x": np.zeros(2), "task": "qa", "none": None, "info": {"k": 1}, "w": np.ones(5)}
    axis, before = {"w": None}, dict(batch)
    for rest in ({}, {"task": "qa", "info": {}}, {"task": None, "info": None, "w": np.ones(5)}):
        nest.put(batch, 0, {"x": 1, **rest}, axis)
    assert batch["x"].tolist() == [1, 0] and all(batch[key] is before[key] for key in before)
    for key, lost in (("task", "other"), ("none", np.ones(3)), ("w", np.zeros(5))):
        with pytest.raises(nest.StructureError, match=f"'{key}'.*leave it out of rows"):
            nest.put(batch, 1, {"x": 1, key: lost}, axis)
    assert batch["x"][1] == 0


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ({}, r"at \['a'\]\['x'\]: rows lacks this part"),
        ({"a": None}, "rows lacks this part"),
        ({"a": {"x": None}}, "rows has None"),
        ({"a": {"x": [1, 2], "y": 1}}, r"at \['a'\]: rows has extra key 'y'\.$"),
        ({"a": [[1, 2]]}, "the batch has a dict, but rows has a list"),
        ({"a": {"x": 1}}, r"rows has float32 \(\), but needs shape \(2,\)"),
        ({"a": {"x": np.ones((1, 2))}}, r"needs shape \(2,\)"),
        ({"a": {"x": [[1], []]}}, "uneven"),
    ],
)
def test_rows_must_have_the_parts_and_shapes_that_take_gives(rows, message):
    with pytest.raises(nest.StructureError, match=message):
        nest.put({"a": {"x": np.zeros((3, 2), "float32")}}, 0, rows)


@pytest.mark.parametrize(
    ("key", "error"),
    [(2, IndexError), ([0, -3], IndexError), ([True], IndexError), ((0,), TypeError)],
)
def test_indices_are_checked_as_in_take(key, error):
    with pytest.raises(error):
        nest.put(np.zeros(2), key, 1)


RECORD = np.dtype([("name", "U2"), ("n", "int8")])


@both_ways
@pytest.mark.parametrize(
    ("dtype", "fitting", "misfits"),
    [
        ("uint8", [255, 3.0, True, np.int64(7), np.float32(2)], [256, -1, 0.5, np.int16(-1), "1"]),
        ("uint64", [2**64 - 1], [2**64, -1, float("inf"), np.float64("nan")]),
        ("bool", [True, 1, np.float32(1)], [2, 0.5, np.int8(2)]),
        (
            "float16",
            [0.5, 2048, float("inf"), np.float64(0.25)],
            [1e5, 2049, 1e-9, np.float32(1e9)],
        ),
        ("float32", [2**24, 2.0**100], [2**24 + 1, 1700000000.5, 1j, np.complex64(1j), None]),
        ("complex64", [1j, 2], ["1j"]),
        ("U2", ["ab", np.array("a", "U9")], ["abc", np.str_("abc"), 1, b"a", "a\0"]),
        ("S2", [b"ab"], [b"abc", "a"]),
        ("M8[D]", [np.datetime64("2020-01-02T00")], [np.datetime64("2020-01-02T01"), 1, "2020"]),
        (
            RECORD,
            [np.array(("ab", 1), [("name", "U9"), ("n", "int64")])],
            [np.array(each, [("name", "U9"), ("n", "int64")]) for each in (("abc", 1), ("a", 999))],
        ),
    ],
)
def test_a_value_comes_through_or_is_refused(dtype, fitting, misfits, copies):
    for value in fitting:
        result = nest.put(np.zeros(2, dtype), 1, value, copy=copies)
        assert result.dtype == dtype and result[1] == value
    for value in misfits:
        with pytest.raises(nest.StructureError):
            nest.put(np.zeros(2, dtype), 1, value, copy=copies)


def test_a_block_may_be_a_list_or_tuple_of_numpys_values():
    batch = nest.put(np.zeros((3, 2), "int8"), [0, 2], [np.array([1, 2]), (3, np.int64(4))])
    assert batch.tolist() == [[1, 2], [0, 0], [3, 4]]


def test_objects_are_stored_as_they_are_but_text_takes_no_number():
    path, array, objects = pathlib.Path("a"), np.ones(2), np.full(4, None)
    nest.put(objects, [0, 1], [path, [1, 2]])
    nest.put(objects, 2, array)
    nest.put(objects, 3, np.array("text"))
    assert objects[0] is path and objects[1] == [1, 2] and objects[2] is array
    assert type(objects[3]) is str
    text = nest.TensorStructure("string", [2]).zeros()
    assert nest.put(text, 0, "a long text").tolist() == ["a long text", ""]
    for call in (lambda: nest.put(text, 0, 5), lambda: nest.where([True, False], 0, text)):
        with pytest.raises(nest.StructureError, match="has numbers, but the batch has text"):
            call()


def test_masks_come_through_or_are_refused():
    masked = np.ma.array([1, 2, 3], mask=[1, 0, 0])
    assert nest.where([False, True, False], 0, masked).tolist() == [None, 0, 3]
    assert nest.where([True, False, False], masked, np.arange(3)).tolist() == [None, 1, 2]
    assert nest.put(masked, [0, 1], np.ma.array([5, 6], mask=[0, 1])).tolist() == [5, None, 3]
    assert nest.put(masked, 2, np.ma.masked).tolist() == [5, None, None]
    with pytest.raises(nest.StructureError, match="plain array"):
        nest.put(np.zeros(3), slice(None), masked)
    with pytest.raises(nest.StructureError, match="hard mask"):
        nest.put(masked.harden_mask(), 1, 7)


def test_a_python_list_stays_one_tensor():
    batch = {"ids": [[1], [2, 3]], "name": ["a", "b"]}
    nest.put(batch, 0, {"ids": np.array([7, 8, 9]), "name": np.str_("c")})
    same(batch, {"ids": [[7, 8, 9], [2, 3]], "name": ["c", "b"]})
    for rows in ({"ids": 5, "name": "c"}, {"ids": [5], "name": 5}, {"ids": [{}], "name": "c"}):
        with pytest.raises(nest.StructureError):
            nest.put(batch, 1, rows)
    assert nest.where([True, False], ["a", "b"], ["c", "d"]) == ["a", "d"]
    assert nest.where([True, False], 0, [[1, 2], [3, 4]]).tolist() == [[0, 0], [3, 4]]
    assert nest.where([True, False], ({}, {}), 0, list) == ({}, 0)


def test_rows_and_indices_that_lie_in_the_batch_are_read_before_it_is_written():
    frames = {"current": np.array([[1], [2]]), "previous": np.array([[3], [4]])}
    nest.put(frames, 0, {"current": [9], "previous": frames["current"][0]})
    assert nest.flatten(nest.map_structure(np.ndarray.tolist, frames)) == [9, 2, 1, 4]
    a, b = np.array([1, 0]), np.array([5, 6])
    assert_equal(nest.put((a, b), a, (b * 0, a)), (np.array([0, 0]), np.array([0, 1])))


@pytest.mark.parametrize("view", [np.lib.stride_tricks.as_strided, lambda x: np.asarray(x.data)])
def test_rows_are_read_first_though_the_batch_hides_whose_memory_it_has(view):
    current, previous = np.array([[1], [2]]), np.array([[3], [4]])
    nest.put((view(current), previous, ["", ""]), 0, ([9], current[0], "a"))
    assert (current.tolist(), previous.tolist()) == ([[9], [2]], [[1], [4]])


@dataclasses.dataclass
class WithTotal:
    x: np.ndarray

    def __post_init__(self):
        self.total = float(self.x.sum())


@dataclasses.dataclass
class WithCache:
    x: np.ndarray

    @functools.cached_property
    def total(self):
        return float(self.x.sum())


def filled_cache():
    batch = WithCache(np.zeros(2))
    assert batch.total == 0
    return batch


def saved():
    np.savez(file := io.BytesIO(), x=np.zeros(2))
    return np.load(io.BytesIO(file.getvalue()))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: (np.broadcast_to(0.0, 2),), "read-only"),
        (lambda: (np.lib.stride_tricks.as_strided(np.zeros(1), [2], [0]),), "broadcast"),
        (lambda: (np.zeros(2),) * 2, r"the same object is at \[0\]"),
        (lambda: ((x := np.zeros(3))[:-1], x[1:]), r"may overlap that of the array at \[0\]"),
        (lambda: WithTotal(np.zeros(2)), "'total' would go stale"),
        (filled_cache, "'total' would go stale"),
    ],
)
def test_what_a_write_would_leave_wrong_is_refused_and_a_copy_is_right(make, message):
    batch = make()
    rows = nest.map_structure(lambda _: np.float64(5), batch)
    with pytest.raises(nest.StructureError, match=f"{message}.*copy=True"):
        nest.put(batch, 1, rows)
    result = nest.put(batch, 1, rows, copy=True)
    assert [leaf.tolist() for leaf in nest.flatten(result)] == [[0, 5]] * len(nest.flatten(batch))
    assert getattr(result, "total", 5) == 5 and not any(map(np.any, nest.flatten(batch)))


def test_a_write_that_would_be_lost_is_refused():
    with pytest.raises(nest.StructureError, match="gives out a copy"):
        nest.put(saved(), 0, {"x": 1})
    with pytest.raises(nest.StructureError, match="a tuple cannot be written"):
        nest.put((1, 2), 0, 5, list)
    assert nest.put((1, 2), 0, 5, list, copy=True) == (5, 2)


@both_ways
def test_the_batch_keeps_its_attributes_unless_they_differ_or_have_rows(copies):
    batch, rows = Data(np.zeros(2), np.zeros(2)), Data(1, 2)
    batch.options, batch.unit, rows.unit = {"a": 1}, "m", "m"
    result = nest.put(batch, 0, rows, copy=copies)
    assert (result.options, result.unit) == ({"a": 1}, "m")
    assert nest.put(WithCache(np.zeros(2)), 0, WithCache(3), copy=copies).total == 3
    rows.unit = "km"
    with pytest.raises(nest.StructureError, match=r"unit.*differs"):
        str(nest.put(batch, 0, rows, copy=copies).unit)
    batch.names, rows.unit = ["a", "b"], "m"
    with pytest.raises(nest.StructureError, match=r"names.*as many rows"):
        str(nest.put(batch, 0, rows, copy=copies).names)


def test_a_column_of_objects_is_told_its_axis():
    for column in ([None] * 3, [{}] * 3, ("a", "b", "c")):
        with pytest.raises(nest.StructureError, match=r"pass axis=\{'info': list\}"):
            nest.put({"x": np.zeros(3), "info": column}, 0, {"x": 1, "info": {"lives": 3}})


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (([1, 0], 0, np.ones(2)), TypeError, "not int64 .*mask != 0"),
        ((np.ones((2, 1), bool), 0, np.ones(2)), TypeError, r"not bool \(2, 1\)\.$"),
        ((True, 0, np.ones(2)), TypeError, "vector of booleans"),
        ((np.ma.array([True], mask=True), 0, np.ones(1)), TypeError, "masked"),
        (([True], 0, np.ones(2)), nest.StructureError, "length is 1, but the number of rows is 2"),
        (([True] * 2, np.ones((2, 2)), np.ones(2)), nest.StructureError, r"b has float64 \(2,\)"),
        (([True], 0, 1), nest.StructureError, "no other part has rows"),
        (([True], 0.5, np.ones(1, int)), nest.StructureError, "in a, 0.5 does not fit"),
        (([True], np.ones(1, "uint8"), -1), nest.StructureError, "in b, -1 does not fit"),
        (([True], (np.ones(1), "a"), (np.ones(1), "b")), nest.StructureError, "must be equal"),
        (([True], {"x": np.ones(1)}, {}), nest.StructureError, r"b lacks key 'x'\.$"),
        (([True], [1], [1, 2]), nest.StructureError, "b has 2 items, but needs 1"),
        (([True], [1], ["a"]), nest.StructureError, "mixes strings and numbers"),
        (([True], [1], [[1]]), nest.StructureError, "uneven"),
        (([True], np.float32(0), {"x": np.ones(1)}), TypeError, "pass a Python number"),
    ],
)
def test_where_refuses_what_does_not_line_up(arguments, error, message):
    with pytest.raises(error, match=message):
        nest.where(*arguments)


def test_where_promotes_as_stack_does():
    assert nest.where([True, False], np.array([1, 2], "int8"), [0.5, 0.5]).tolist() == [1, 0.5]
    assert nest.where([True, False], np.array(["a", "b"]), ["cc", "dd"]).tolist() == ["a", "dd"]
    with pytest.raises(nest.StructureError, match="does not fit"):
        nest.where([True], np.array([2**53 + 1]), np.ones(1))


def test_sparse_and_ragged_tensors_are_refused():
    for leaf in (
        nest.SparseTensor([[0]], [1], [2]),
        nest.RaggedTensor.from_row_lengths([1], [1, 0]),
    ):
        with pytest.raises(nest.StructureError, match="sparse or ragged"):
            nest.put(leaf, [0], nest.take(leaf, [1]), copy=True)
        with pytest.raises(nest.StructureError, match="sparse or ragged"):
            nest.where([True, False], leaf, leaf)


def test_sliding_windows_are_not_written_in_place():
    windows = np.lib.stride_tricks.sliding_window_view(np.zeros(4), 2, writeable=True)
    with pytest.raises(nest.StructureError, match=r"overlaps itself.*copy=True"):
        nest.put([windows], 0, [np.ones(2)])
    assert not windows.any()


@pytest.mark.parametrize(
    "parts",
    [
        np.s_[:2, 2:],
        np.s_[::2, 1::2],
        (np.s_[:, :1], np.s_[:, 1:]),
        (np.s_[..., 0], np.s_[..., 1:]),
        (np.s_[::-1, 0], np.s_[:, 1, ::2]),
    ],
)
def test_separate_parts_of_one_array_are_written_in_place(parts):
    whole = np.zeros((4, 3, 5))
    batch = [whole[part] for part in parts]
    rows = [np.full(leaf.shape[1:], n) for n, leaf in enumerate(batch, 1)]
    expected = nest.put(batch, 1, rows, copy=True)
    assert_equal(nest.put(batch, 1, rows), expected)


def test_random_views_that_overlap_are_never_written_in_place():
    random, whole, outcomes = np.random.default_rng(0), np.zeros((6, 4, 5)), set()

    def view():
        turned = whole.transpose(random.permutation(3))
        inner = [slice(random.integers(4), None, random.choice([1, 2, 3, -1, -2])) for _ in "ab"]
        return turned[random.integers(3) :, inner[0], inner[1]][:2]

    for _ in range(1000):
        batch = [view(), view()]
        try:
            nest.put(batch, 0, nest.take(batch, 1))
        except nest.StructureError:
            outcomes.add("refused")
        else:
            outcomes.add("written")
            assert not np.shares_memory(*batch)
    assert outcomes == {"refused", "written"}
