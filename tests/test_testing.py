import contextlib
import copy
import dataclasses
import decimal
import functools
import tracemalloc
import types
from collections import OrderedDict, defaultdict, deque
from unittest import mock

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from verdicts import passes

import nest
from nest.testing import assert_close, assert_equal, strategies

QUICK = settings(phases=[Phase.generate], max_examples=1000)
NAN = float("nan")


def sparse(indices, values):
    return nest.SparseTensor(indices, values, [3])


def record(*values):
    return np.array([values], [("x", "f8"), ("n", "i4")])


def objects(*items):
    array = np.empty(len(items), object)
    for index, item in enumerate(items):
        array[index] = item
    return array


class Scaled(np.ndarray):
    """Has a unit, which its arithmetic honours."""

    def __array_finalize__(self, source):
        self.scale = getattr(source, "scale", 1)

    def __array_ufunc__(self, ufunc, method, *inputs, **options):
        plain = [np.asarray(x) * x.scale if isinstance(x, Scaled) else x for x in inputs]
        result = getattr(ufunc, method)(*plain, **options)
        return result / self.scale if ufunc is np.subtract else result


def scaled(values, scale):
    array = np.array(values).view(Scaled)
    array.scale = scale
    return array


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (NAN, -NAN),
        (np.array([NAN]), np.array([NAN])),
        (np.int8(1), 1),
        (sparse([[0], [2]], [1, 2]), sparse([[2], [0]], [2, 1])),
        (np.uint64(2**63 + 1), 2**63 + 1),
        (objects(10**30)[0, ...], 10**30),
        (record(NAN, 1), record(NAN, 1)),
        (np.array(["NaT", "2020"], "M8[s]"), np.array(["NaT", "2020"], "M8[s]")),
        (objects(np.ones(2), {"a": [NAN]}), objects(np.ones(2), {"a": [-NAN]})),
        (np.ma.array([1, 2], mask=[0, 1]), np.ma.array([1, 3], mask=[0, 1])),
        (np.ma.array(record(1, 2), mask=[(0, 1)]), np.ma.array(record(1, 3), mask=[(0, 1)])),
        (np.ma.array([1, 2], mask=[0, 0]), np.array([1, 2])),
        (np.ma.masked, np.ma.masked),
        (scaled([1, NAN], 10), scaled([1, NAN], 10)),
        (decimal.Decimal("nan"), decimal.Decimal("nan")),
        (np.dtype("f8"), np.float64),
        (None, mock.ANY),
        (0.3, pytest.approx(0.1 + 0.2)),
        (nest.TensorArray("int64", 2).write(1, 0), nest.TensorArray("int64", 2).write(1, 0)),
    ],
)
def test_equal_leaves_pass(a, b):
    assert_equal([a], [b])
    assert_close([a], [b])


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        ([1], (1,), "a list, but the second has a tuple"),
        ("a", "b", "has 'a', but the second has 'b'"),
        (1.0, 1.1, "has 1.0, but"),
        (1.0, float("inf"), "has inf"),
        (np.ones(2), np.ones((1, 2)), r"\(2,\), but the second has float64 \(1, 2\)"),
        (np.eye(2), np.ones((2, 2)), r"2 of 4 values differ, first at \(0, 1\): 0.0 and 1.0"),
        (np.float32(1), 2, "the values differ"),
        (np.ones(1), None, "has None"),
        (sparse([[0]], [1]), sparse([[1]], [1]), "in their indices"),
        (sparse([[0]], [1]), sparse([], np.ones(0, "int64")), "in their indices"),
        (*(nest.RaggedTensor.from_row_lengths([1], n) for n in ([1, 0], [0, 1])), "row splits"),
        (nest.TensorArray("int64", 1), nest.TensorArray("int64", 1).write(0, 0), "are written"),
        (nest.TensorArray("int64", 1), nest.TensorArray("int64", 2), "sizes 1 and 2"),
        (record(NAN, 1), record(NAN, 2), r"\(nan, 1\) and \(nan, 2\)"),
        (record(1, 1), np.ones(1, [("x", "f8"), ("m", "i4")]), ""),
        (complex(NAN, 1), complex(NAN, 2), "nan"),
        (np.array([complex(NAN, 1)]), np.array([complex(NAN, 2)]), "1 of 1"),
        (np.datetime64("NaT", "s"), NAN, "NaT and nan"),
        (np.timedelta64(1, "s"), 1, "1 seconds and 1"),
        (np.array(["1"]), np.array([b"1"]), "'1' and b'1'"),
        (objects(np.ones(1)), objects(np.ones((1, 1))), "1 of 1"),
        (objects(np.dtype("f8")), objects(None), "1 of 1"),
        (np.dtype("f8"), None, "has None"),
        (None, nest.TensorShape(None), "has None"),
        (np.dtype("f8"), types.SimpleNamespace(shape=(2,), dtype=np.dtype("f8")), "namespace"),
        (np.ma.array([1, 0], mask=[0, 1]), np.array([1, 0]), r"masks, 1 of 2 .* at \(1,\)"),
        (scaled([1.0, 2.0], 1), scaled([1.0, 2.0], 1000), "not their units"),
        (scaled([1.0], 1000), np.ones(1), "not their units"),
        (scaled(1.0, 1000), 1.0, "not their units"),
        (np.ma.array(scaled([1.0], 1)), np.ma.array(scaled([1.0], 2)), "not their units"),
        (10**400, 1.5, "has 1.5"),
    ],
)
@pytest.mark.parametrize("check", [assert_equal, assert_close])
def test_a_difference_is_reported_by_path(check, a, b, message):
    with pytest.raises(AssertionError, match=rf"at \['k'\]: .*{message}"):
        check({"k": a}, {"k": b})


def test_only_closeness_ignores_dtypes_and_small_errors():
    for a, b in ((np.float32(1), np.float64(1)), (1.0, 1.000001), (np.ones(1), np.ones(1) + 1e-7)):
        assert_close(a, b)
        with pytest.raises(AssertionError):
            assert_equal(a, b)
    assert_close(np.uint8(1), np.uint8(3), rtol=0, atol=2)
    with pytest.raises(AssertionError):
        assert_close(np.array([2**62 + 1]), np.array([2**62]), rtol=0, atol=0)
    with pytest.raises(ValueError, match="0 or more"):
        assert_close(1, 1, rtol=-1)


def test_closeness_minds_units_and_reaches_into_fields_and_objects():
    for a, b in (
        (scaled([1.000001], 1000), scaled([1.0], 1000)),
        (record(1.000001, 1), record(1, 1)),
        (objects([1.000001]), objects([1.0])),
        (np.longdouble(1.000001), 1),
    ):
        assert_close(a, b)
        with pytest.raises(AssertionError):
            assert_close(a, b, rtol=0, atol=0)
    with pytest.raises(AssertionError, match="not their units"):
        assert_close(scaled([1.000001], 1), scaled([1.0], 1000))


@pytest.mark.parametrize(
    ("a", "b"),
    [(np.int64(2**53 + 1), 2.0**53), (np.uint64(2**63), np.int64(2**63 - 1))],
)
def test_large_integers_are_not_rounded(a, b):
    with pytest.raises(AssertionError, match="the values differ"):
        assert_close(a, b, rtol=0, atol=0)


@pytest.mark.parametrize(
    "make",
    [
        int,
        np.int32,
        np.uint64,
        objects,
        lambda n: record(0.5, n),
        lambda n: sparse([[0]], [n]),
        lambda n: n * 10**400,
    ],
)
def test_integers_have_only_the_tolerance_that_is_given(make):
    a, b = make(128_001), make(128_000)
    assert not passes(assert_close, a, b) and not passes(assert_close, a, b, None, 0.5)
    assert_close(a, b, rtol=1e-5)


def test_an_integer_beside_a_float_has_the_tolerance_of_floats():
    for convert in (lambda x: x), np.array:
        assert_close(convert(128_001), convert(128_000.0))
        assert not passes(assert_close, convert(128_001), convert(128_000.0), 0)
        assert_close(convert(True), convert(False), atol=1)


LARGE = st.sampled_from([0, 2**53, 2**62, 2**63, 2**64, -(2**63)]).flatmap(
    lambda start: st.integers(start - 3000, start + 3000)
)


@given(LARGE.filter(lambda n: -(2**63) <= n < 2**64), st.integers(-5, 5), st.integers(0, 5))
def test_large_integers_are_compared_exactly(n, step, atol):
    other = min(max(n + step, -(2**63)), 2**64 - 1)
    assert passes(assert_close, np.array(n), np.array(other), None, atol) == (
        abs(n - other) <= atol
    )
    assert passes(assert_close, np.array(n), np.array(float(other)), 0, 0) == (n == float(other))


@pytest.mark.parametrize("check", [assert_equal, assert_close])
def test_a_failure_shows_the_first_difference_and_the_worst(check):
    with pytest.raises(
        AssertionError, match=r"first at \(0,\): 1.0 and 1.001; most at \(2,\): 3.0 and 300"
    ):
        check(np.array([1.0, 2, 3]), np.array([1.001, 2, 300]))
    a, b = np.zeros((2, 3, 50_000))
    b[0, 1], b[1, 40_000], b[2, 7] = 1, NAN, 9
    with pytest.raises(AssertionError, match=r"3 of 150,000 .* most at \(1, 40000\): 0.0 and nan"):
        check(a, b)


@pytest.mark.parametrize("check", [assert_equal, assert_close])
def test_a_failure_takes_little_more_memory_than_the_array(check):
    a, b = np.zeros(10**7, "uint8"), np.ones(10**7, "uint8")
    tracemalloc.start()
    assert not passes(check, a, b)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * a.nbytes


class Tally(dict):
    pass


def tally(**settings):
    vars(made := Tally(a=1)).update(settings)
    return made


@pytest.mark.parametrize("check", [assert_equal, assert_close])
@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        (OrderedDict(a=1), {"a": 1}, "an OrderedDict, but the second has a dict"),
        ({"a": 1, "b": 2}, {"b": 2, "a": 1}, "the key 'a' where the second has 'b'"),
        ({1: 0}, {True: 0}, "the key 1 where the second has True"),
        ({(1,): 0}, {(1.0,): 0}, "the types of their keys"),
        (
            defaultdict(list),
            defaultdict(),
            "'default_factory' is <class 'list'> in the first, but None",
        ),
        (deque([1], 3), deque([1]), "'maxlen' is 3 in the first, but None"),
        (tally(unit="m"), tally(), "'unit' is 'm' in the first, but not set"),
        (objects(deque(maxlen=1)), objects(deque()), "1 of 1"),
    ],
)
def test_strict_also_compares_what_a_layout_does(check, a, b, message):
    check([a], [b])
    check([a], [copy.deepcopy(a)], strict=True)
    with pytest.raises(AssertionError, match=rf"at \[0\]: .*{message}"):
        check([a], [b], strict=True)


@given(strategies.nests(st.just(0)), strategies.nests(st.just(0)))
def test_strict_passes_exactly_where_the_layouts_are_equal(a, b):
    is_same = nest.flatten_with_layout(a)[1] == nest.flatten_with_layout(b)[1]
    assert passes(functools.partial(assert_equal, strict=True), a, b) == is_same
    assert_equal(a, copy.deepcopy(a), strict=True)


@dataclasses.dataclass
class Reading:
    value: object
    time: float = dataclasses.field(compare=False)


@pytest.mark.parametrize("check", [assert_equal, assert_close])
def test_is_leaf_and_a_registry_decide_what_is_compared_whole(check, registry):
    nest.register_leaf(Reading, registry=registry)
    nest.register_leaf(list, registry=registry)
    for options in ({"is_leaf": lambda x: isinstance(x, (list, Reading))}, {"registry": registry}):
        for a, b in (([1, 2], np.array([1, 2])), (Reading(1, 0.0), Reading(1, 9.0))):
            check({"k": a}, {"k": b}, **options)
            with pytest.raises(AssertionError):
                check({"k": a}, {"k": b})
        for wrap in (lambda x: [x], lambda x: Reading(x, 0.0)):
            check(wrap(np.ones(2)), wrap(np.ones(2)), **options)
            with pytest.raises(AssertionError, match="at the top level"):
                check(wrap(np.ones(2)), wrap(np.zeros(2)), **options)


def test_tuples_kept_whole_are_one_array_if_their_rows_are_even():
    def is_tuple(subtree):
        return isinstance(subtree, tuple)

    assert_equal(((1, 0), [0, 1]), np.eye(2), is_leaf=is_tuple)
    for other in (((1, 0), (0,)), ((1, 0), (0, None))):
        with pytest.raises(AssertionError, match="has a tuple"):
            assert_equal(other, np.eye(2), is_leaf=is_tuple)


def test_objects_whose_equality_fails_are_refused_with_a_remedy():
    with pytest.raises(TypeError, match="register_node"):
        assert_equal(*(types.SimpleNamespace(x=np.ones(2)) for _ in "ab"))


NUMBERS = ["?", "i1", "u1", ">i4", "i8", "u8", "f2", "f4", ">f8", "g", "c8", "c16"]
OTHERS = ["U2", "S2", "V2", "M8[s]", "M8[D]", "m8[s]", "m8[M]", "f4,i2", "(2,)f8,U1", "O"]
SUBCLASSES = [
    *(np.asarray, np.asarray, np.ma.array, lambda x: x.view(np.recarray)),
    lambda x: np.ma.array(x, mask=np.arange(x.size).reshape(x.shape) == 1),
    *(lambda x, n=n: scaled(x, n) if x.dtype.kind == "f" else x for n in (1, 2)),
]


@st.composite
def odd_pairs(draw):
    """Draw an array, and one that has another class, dtype, shape or element, or none of those."""
    dtypes = st.sampled_from(NUMBERS + OTHERS).map(np.dtype)
    dtype, shape = draw(dtypes), draw(st.sampled_from([(), (1,), (2,), (2, 1)]))
    items = st.sampled_from([None, 1, 1.0, "a", b"a"]) if dtype == "O" else None
    drawn = arrays("S2" if dtype == "V2" else dtype, shape, elements=items)
    a, other = (draw(drawn).view(dtype) for _ in "ab")
    b = a.copy()
    change = draw(st.sampled_from(["none", "element", "field", "nudge", "dtype", "shape"]))
    if change == "element":
        b.flat[-1] = other.flat[-1]
    elif change == "field" and dtype.names:
        a["f0"] = b["f0"] = NAN
        b["f1"] = other["f1"]
    elif change == "nudge" and dtype.kind in "fc":
        b *= 1 + draw(st.sampled_from([1e-6, 1e-5, 1e-3]))
    elif change == "dtype":
        with contextlib.suppress(TypeError, ValueError, OverflowError, RuntimeError):
            b = b.astype(draw(dtypes))
    elif change == "shape":
        b = b[None]
    return [draw(st.sampled_from(SUBCLASSES))(each) for each in (a, b)]


def numpy_fails(check, a, b):
    """NumPy's assertions know NaN only outside records, so they get one field at a time."""
    if a.dtype.names and a.dtype.names == b.dtype.names:
        return any(numpy_fails(check, a[name], b[name]) for name in a.dtype.names)
    if check is assert_close and {a.dtype.kind, b.dtype.kind} <= set("biufc"):
        theirs = functools.partial(np.testing.assert_allclose, rtol=1e-5, atol=1e-8)
    elif "O" in (a.dtype.kind, b.dtype.kind) and check is assert_close:
        return False  # NumPy has no tolerance for objects.
    else:
        theirs = np.testing.assert_array_equal
    return not passes(theirs, a, b)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("check", [assert_equal, assert_close])
@settings(max_examples=3 * settings().max_examples)
@given(odd_pairs())
def test_nothing_passes_that_numpy_fails_and_a_copy_always_passes(check, pair):
    a, b = pair
    check(a, a.copy())
    assert not (passes(check, a, b) and numpy_fails(check, a, b))


def test_the_usual_rtol_follows_the_coarser_dtype_and_a_failure_prints_it():
    one, neighbour = np.array([1, 1 + 2**-10], "float16")
    for other in neighbour, np.float64(neighbour), float(neighbour):
        assert_close({"x": one}, {"x": other})
    for a, b, options, used in (
        (one, one + 2**-9, {}, "rtol 0.001, atol 1e-08"),
        (one, neighbour, {"rtol": 1e-5}, "rtol 1e-05, atol 1e-08"),
        (np.ones(2, "float32"), np.full(2, 1.001), {}, "rtol 1e-05, atol 1e-08"),
        (1, 5, {"atol": 2}, "rtol 0, atol 2"),
    ):
        with pytest.raises(AssertionError, match=rf"\({used}\)\.$"):
            assert_close(a, b, **options)


@pytest.mark.parametrize("tolerance", [{"x": 0.1}, [0.1], np.ones(2), "0.1"])
def test_a_tolerance_is_one_number(tolerance):
    with pytest.raises(TypeError, match="rtol must be one number"):
        assert_close({"x": 1}, {"x": 1}, rtol=tolerance)
