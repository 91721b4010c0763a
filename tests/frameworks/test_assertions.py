"""The assertions on real libraries' values."""

import functools

import jax
import ml_dtypes
import numpy as np
import pytest
import tensorflow as tf
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from programs import run
from verdicts import passes

from nest import TensorStructure
from nest.testing import assert_close, assert_equal
from nest.testing.strategies import values

u = pytest.importorskip("astropy.units")
masked = pytest.importorskip("astropy.utils.masked")
times = pytest.importorskip("astropy.time")
da = pytest.importorskip("dask.array")
pd = pytest.importorskip("pandas")
pint = pytest.importorskip("pint").UnitRegistry()
xr = pytest.importorskip("xarray")

NAN = float("nan")


def quantized(value):
    return torch.quantize_per_tensor(torch.tensor([value]), 0.5, 0, torch.qint8)


def tensor_array(value):
    return tf.TensorArray(tf.float32, 2, infer_shape=False).write(0, [1.0]).write(1, value)


# Each makes a value from one of its two arguments, which must tell the values apart.
MAKERS = {
    "astropy unit": (lambda unit: [1, 2, NAN] * unit, u.m, u.km),
    "astropy dimension": (lambda unit: [1, 2] * unit, u.m, u.s),
    "astropy scalar": (lambda unit: 1 * unit, u.m, u.km),
    "astropy mask": (lambda mask: masked.Masked([1, 2] * u.m, mask), [0, 1], [0, 0]),
    "astropy masked unit": (lambda unit: masked.Masked([1, 2] * unit, [0, 1]), u.m, u.km),
    "astropy times": (lambda day: times.Time([5e4, day], format="mjd"), 5e4, 6e4),
    "astropy time": (lambda day: times.Time(day, format="mjd"), 5e4, 6e4),
    "pint unit": (lambda unit: np.array([1, NAN]) * unit, pint.m, pint.km),
    "pint scalar": (lambda unit: 1.0 * unit, pint.m, pint.s),
    "series": (lambda x: pd.Series([NAN, x]), 1.0, 2.0),
    "series length": (lambda n: pd.Series([1] * n), 1, 2),
    "series index": (lambda index: pd.Series([1, 2], index), [0, 1], [1, 0]),
    "series with NA": (lambda x: pd.Series([x, 1, None], dtype="Int64"), 1, None),
    "series of text": (lambda x: pd.Series([x, None], dtype="string"), "a", "b"),
    "series of vectors": (lambda n: pd.Series([np.ones(2), np.ones(n)]), 2, 3),
    "index of vectors": (lambda index: pd.Series([np.ones(2)], [index]), 0, 1),
    "series of dates": (lambda x: pd.Series(pd.to_datetime([x, None], utc=True)), "2020", "2021"),
    "categories": (lambda x: pd.Categorical(["a", x]), "a", "b"),
    "index": (lambda x: pd.Index([1, x]), 2, 3),
    "frame": (lambda x: pd.DataFrame({"a": ["t", None], "b": [NAN, x]}), 1.0, 2.0),
    "frame columns": (lambda name: pd.DataFrame({name: [1]}), "a", "b"),
    "xarray coordinates": (lambda x: xr.DataArray([1, NAN], {"x": x}), [0, 1], [2, 3]),
    "xarray axes": (lambda name: xr.DataArray([1, 1], dims=name), "x", "y"),
    "ids with NA": (lambda x: pd.Series([x, None], dtype="Int64"), 2**60, 2**60 + 1),
    "ids as categories": (lambda x: pd.Series([x, None], dtype="category"), 128_000, 128_001),
    "ids beside floats": (lambda x: pd.DataFrame({"id": [x], "p": [0.5]}), 128_000, 128_001),
    "dask mask": (lambda mask: da.ma.masked_array(da.zeros(2), mask), [True, False], [False] * 2),
    "dask of unknown size": (lambda n: (x := da.arange(4))[x < n], 2, 3),
    "key": (jax.random.key, 10**6, 10**6 + 1),
    "keys": (lambda seed: jax.random.split(jax.random.key(seed)), 0, 1),
    "kind of key": (lambda impl: jax.random.key(0, impl=impl), "threefry2x32", "rbg"),
    "bfloat16": (lambda x: torch.tensor([NAN, x], dtype=torch.bfloat16), 1, 2),
    "int4": (lambda x: np.array([x], ml_dtypes.int4), 1, 2),
    "quantized": (quantized, 1.0, 2.0),
    "complex32": (lambda x: torch.tensor([x]).to(torch.complex32), 1j, 2j),
    "tensor array": (tensor_array, 1.0, 2.0),
    "unknown shape": (lambda make: make(None), tf.TensorShape, lambda x: x),
    "dtype": (lambda make: make(pd.Series([1.0])), lambda x: x.dtype, lambda x: x),
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("check", [assert_equal, assert_close])
@pytest.mark.parametrize("name", MAKERS)
def test_equal_values_pass_and_different_ones_fail(check, name):
    make, one, other = MAKERS[name]
    value = {"k": make(one)}
    check(value, {"k": make(one)})
    for pair in ((value, {"k": make(other)}), ({"k": make(other)}, value)):
        with pytest.raises(AssertionError, match=r"at \['k'\]"):
            check(*pair)
    check(value, {"k": make(one)})


@pytest.mark.parametrize(
    "wrap",
    [
        *(lambda x: x * u.km, lambda x: x * pint.km, pd.Series, xr.DataArray),
        lambda x: pd.DataFrame({"text": "t", "x": x}),
    ],
)
def test_tolerance_applies_under_units_and_labels(wrap):
    a, b = wrap(np.array([1.000001, 2])), wrap(np.array([1.0, 2]))
    assert_close(a, b)
    with pytest.raises(AssertionError, match=r"1\.000001 and 1\.0"):
        assert_equal(a, b)


@pytest.mark.parametrize("units", [u, pint], ids=["astropy", "pint"])
def test_close_numbers_in_other_units_are_not_close(units):
    for other in (units.km, units.s):
        with pytest.raises(AssertionError, match="not their units"):
            assert_close(np.array([1.000001]) * units.m, np.array([1.0]) * other)


def test_only_equality_minds_a_series_dtype():
    assert_close(pd.Series([1]), pd.Series([1.0]))
    with pytest.raises(AssertionError, match=r"int64 \(1,\), but the second has float64"):
        assert_equal(pd.Series([1]), pd.Series([1.0]))


QUANTITIES = st.builds(
    lambda value, is_scalar, unit: np.array(value if is_scalar else [value]) * unit,
    st.sampled_from([0.0, 1.0, 1.000001, 1000.0, NAN, np.inf]),
    st.booleans(),
    st.sampled_from([1, u.one, u.percent, u.m, u.km, u.s]),
)


@given(QUANTITIES, QUANTITIES)
def test_no_quantities_pass_that_numpy_fails(a, b):
    if passes(assert_equal, a, b):
        np.testing.assert_array_equal(a, b)
    # NumPy's assert_allclose cannot take a plain array together with a quantity.
    if passes(assert_close, a, b, 1e-5, 0) and type(a) is type(b):
        np.testing.assert_allclose(a, b, 1e-5, 0)


def test_a_dask_array_of_unknown_size_equals_its_value():
    x = da.arange(4)
    assert_equal(x[x > 1], np.array([2, 3]))


def test_pytorchs_small_floats_need_no_ml_dtypes_and_a_dtensor_is_gathered():
    program = """
        import sys
        sys.modules["ml_dtypes"] = None
        import torch
        from torch.distributed import HashStore, init_device_mesh, init_process_group
        from torch.distributed.tensor import Shard, distribute_tensor
        from nest.testing import assert_close, assert_equal
        from verdicts import passes
        init_process_group("gloo", store=HashStore(), rank=0, world_size=1)
        mesh = init_device_mesh("cpu", (1,))
        one, other = torch.ones(2), torch.tensor([1.0, 2.0])
        makers = torch.Tensor.bfloat16, lambda x: x.to(torch.float8_e4m3fn)
        for make in *makers, lambda x: distribute_tensor(x.bfloat16(), mesh, [Shard(0)]):
            for check in assert_equal, assert_close:
                print(passes(check, make(one), make(one)), passes(check, make(one), make(other)))
    """
    assert run(program).splitlines() == ["True False"] * 6


DTYPES = ["bool", "uint8", "int32", "int64", "float16", "float32", "float64", "complex64"]
NUMBERS = [0, 1, -1, 1e-8, 0.1, 255, 2049, 65504, 128_000, 2**24, 2**53, 1e30, NAN, np.inf, -np.inf]
NUDGES = [0, 0, 0, 1e-9, 1e-8, 2e-8, 1e-5, 1.001e-5, 1e-3, 0.5, 1]


@st.composite
def near_pairs(draw):
    dtypes = draw(st.lists(st.sampled_from(DTYPES), min_size=1, max_size=2))
    b = np.array(draw(st.lists(st.sampled_from(NUMBERS), max_size=3)), float)
    nudges = st.lists(st.sampled_from(NUDGES), min_size=len(b), max_size=len(b))
    a = b * (1 + np.array(draw(nudges))) - draw(nudges)
    return a.astype(dtypes[0]), b.astype(dtypes[-1])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@settings(max_examples=10 * settings().max_examples)
@given(near_pairs(), st.sampled_from([None, 0, 1e-5, 0.5]), st.sampled_from([None, 0, 1e-8, 1]))
def test_nothing_passes_that_numpy_and_pytorch_both_reject(pair, rtol, atol):
    a, b = pair

    def is_accepted(rtol, atol):
        options = {"rtol": rtol, "atol": atol, "equal_nan": True}
        torchs = functools.partial(torch.testing.assert_close, check_dtype=False, **options)
        numpys = functools.partial(np.testing.assert_allclose, **options)
        return passes(numpys, a, b) or passes(torchs, torch.tensor(a), torch.tensor(b))

    usual = 1e-3 if "float16" in (a.dtype, b.dtype) else 1e-5
    defaults = (0, 0) if {a.dtype.kind, b.dtype.kind} <= set("biu") else (usual, 1e-8)
    if passes(assert_close, a, b, rtol, atol):
        assert is_accepted(
            defaults[0] if rtol is None else rtol, defaults[1] if atol is None else atol
        )
    if passes(assert_equal, a, b):
        assert is_accepted(0, 0)
    assert_close(a, a.copy(), rtol, atol)


@pytest.mark.parametrize("make", [torch.tensor, jax.numpy.asarray])
def test_neighbours_in_bfloat16_are_close(make):
    dtype = torch.bfloat16 if make is torch.tensor else jax.numpy.bfloat16
    a, b, far = (make([value], dtype=dtype) for value in (1.0, 1.0078125, 1.03125))
    assert_close(a, b)
    with pytest.raises(AssertionError, match=r"rtol 0\.016"):
        assert_close(a, far)


@given(st.data())
def test_floats_of_another_width_serve_bfloat16(data):
    structure = TensorStructure("bfloat16", [5])
    drawn = data.draw(values(structure, elements=st.floats(1, 3, width=32)))
    assert drawn.dtype == jax.numpy.bfloat16 and all(1 <= each <= 3 for each in drawn.tolist())
