"""The assertions on real libraries' values."""

import jax
import ml_dtypes
import numpy as np
import pytest
import tensorflow as tf
import torch
from hypothesis import given
from hypothesis import strategies as st
from verdicts import passes

from nest.testing import assert_close, assert_equal

u = pytest.importorskip("astropy.units")
masked = pytest.importorskip("astropy.utils.masked")
times = pytest.importorskip("astropy.time")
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
