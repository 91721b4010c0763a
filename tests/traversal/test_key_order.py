import datetime
import decimal
import enum
import fractions
import itertools

import numpy as np
import pytest
from corpus import Colour
from hypothesis import given
from hypothesis import strategies as st

import nest


def visited(keys):
    return [path[0] for path, _ in nest.flatten_with_path(dict.fromkeys(keys))]


class Size(enum.IntEnum):
    SMALL = 1


ATOMS = st.one_of(
    st.none(),
    st.integers(-2, 2),
    st.floats(allow_nan=False),
    st.text("ab", max_size=2),
    st.binary(max_size=1),
    st.sampled_from([*Colour, Size.SMALL, 1j, fractions.Fraction(1, 3), decimal.Decimal("0.5")]),
    st.sampled_from([int, float, Colour, len, visited, str.upper, np.add, np.sum, np.float32]),
    st.sampled_from([np.dtype("int8"), np.dtype("int16"), np.dtype("U2"), nest.DType("float32")]),
    st.sampled_from(["int8", list[int], list[str]]),
)
KEYS = st.recursive(
    ATOMS, lambda k: st.lists(k, max_size=3).map(tuple) | st.frozensets(k, max_size=3), max_leaves=4
)


@given(st.lists(KEYS, unique=True, max_size=6), st.randoms())
def test_insertion_order_does_not_matter(keys, rng):
    assert visited(keys) == visited(rng.sample(keys, len(keys)))


@given(st.sets(st.text("\0a.\xff", max_size=20)), st.sampled_from([0, 7, 8, 250, 300]))
def test_strings_come_as_sorted_gives_them(endings, shared):
    keys = ["p" * shared + ending for ending in endings]
    assert visited(keys) == sorted(keys)


def test_many_long_keys_come_as_sorted_gives_them():
    keys = [f"model.layers.{i * 7919 % 1000}.{name}" for i in range(1000) for name in ("w", "bias")]
    assert visited(keys) == sorted(keys)


class Descending(int):
    def __lt__(self, other):
        return int(self) > int(other)


@pytest.mark.parametrize(
    "keys",
    [
        [2, 10, 1.5, False],
        [(1, "b"), (1, "a"), (0, None)],
        [frozenset("ab"), frozenset("b"), frozenset()],
        [datetime.date(2020, 1, day) for day in (3, 1, 2)],
        [np.datetime64("2020-01-02"), datetime.date(2020, 1, 3), np.datetime64("2020-01-01")],
        [Descending(1), Descending(3), Descending(2)],
    ],
)
def test_a_total_order_is_respected(keys):
    for order in itertools.permutations(keys):
        assert visited(order) == sorted(keys)


def test_equal_keys_of_different_types_take_the_same_place():
    plain = visited([(2,), 1, "a", None, 0.5])
    assert plain == [None, 0.5, 1, "a", (2,)]
    for one in (True, 1.0, np.int64(1), np.True_, Size.SMALL):
        assert nest.flatten({(2,): 4, one: 2, np.str_("a"): 3, None: 0, 0.5: 1}) == [0, 1, 2, 3, 4]


def test_nan_does_not_disturb_the_other_numbers():
    nan = float("nan")
    for order in itertools.permutations([2, nan, 1]):
        assert visited(order) == [1, 2, nan]


def test_classes_functions_and_dtypes_count_as_their_names():
    a, b = {int: 1, float: 2}, {float: 2, int: 1}
    assert nest.pack_sequence_as(a, nest.flatten(b)) == a
    expected = [abs, "b", float, nest.DType("int16"), np.dtype("int8"), np.sum, visited]
    assert visited(expected[::-1]) == expected


def test_a_class_of_yours_is_no_dtype_for_its_name():
    own = enum.IntEnum("DType", {"A": 2, "B": 10})
    assert visited([own.B, "a", own.A]) == [own.A, own.B, "a"]


def test_keys_without_an_order_keep_theirs_and_are_still_paired_by_key():
    a, b = object(), object()
    assert visited([b, "z", a]) == ["z", b, a]
    assert nest.map_structure(lambda *xs: xs, {a: 1, b: 2}, {b: 4, a: 3}) == {a: (1, 3), b: (2, 4)}


def test_ordered_keys_among_others_are_sorted_among_themselves():
    early, late = datetime.date(2020, 1, 1), datetime.date(2021, 1, 1)
    assert visited([late, "total", early]) == ["total", early, late]


@pytest.mark.parametrize("count", range(7))  # The C engine rebuilds up to five keys another way.
def test_a_rebuilt_dict_has_its_keys_in_their_first_order(count):
    for keys in itertools.permutations("abcdef"[:count]):
        original = {key: key for key in keys}
        leaves = [key.upper() for key in sorted(keys)]
        for result in (
            nest.map_structure(str.upper, original),
            nest.map_structure(
                lambda _, leaf: leaf, original, {k: k.upper() for k in sorted(keys)}
            ),
            nest.pack_sequence_as(original, leaves),
            nest.flatten_with_layout(original)[1].pack(leaves),
        ):
            assert list(result.items()) == [(key, key.upper()) for key in keys]


def test_an_enums_members_may_be_named_like_a_numbers_parts():
    part = enum.IntEnum("Part", {"imag": 1, "real": 2, "z": 0})
    assert nest.flatten({"a": 3, part(1): 1, part(2): 2, part(0): 0}) == [0, 1, 2, 3]


def test_a_decimal_beside_nan_is_ordered_as_any_number():
    nan, two = float("nan"), decimal.Decimal(2)
    for keys in itertools.permutations([1, two, nan]):
        assert visited(keys) == [1, two, nan]
    assert visited([decimal.Decimal("NaN"), two])[0] == two
