import itertools
import pickle

import numpy as np
import pytest

from nest import DType, dtypes

NUMERIC = [
    name
    for name in dtypes.__all__[dtypes.__all__.index("bfloat16") :]
    if not name.startswith(("bfloat", "float8", "result", "string", "variant"))
]


@pytest.mark.parametrize("name", NUMERIC)
def test_a_dtype_agrees_with_numpy(name):
    ours, theirs = getattr(dtypes, name), np.dtype(name)
    for spelling in (name.upper(), theirs, theirs.type, theirs.newbyteorder(), ours):
        assert dtypes.as_dtype(spelling) is ours.base_dtype
        assert ours == spelling and ours.is_compatible_with(spelling)
    assert (ours.name, ours.size, ours.as_numpy_dtype) == (name, theirs.itemsize, theirs.type)
    flags = ours.is_bool, ours.is_integer, ours.is_unsigned, ours.is_floating, ours.is_complex
    assert flags == tuple(theirs.kind in kinds for kinds in ("b", "iu", "u", "f", "c"))
    assert np.zeros(1, ours).dtype == np.ones(1).astype(ours).dtype == theirs
    assert hash(ours) == hash(name)
    assert pickle.loads(pickle.dumps(ours)) is eval(repr(ours)) is ours
    if theirs.kind in "iuf":
        limits = np.finfo(theirs) if ours.is_floating else np.iinfo(theirs)
        assert (ours.min, ours.max) == (limits.min, limits.max)


def test_python_types_and_strings():
    assert [dtypes.as_dtype(cls).name for cls in (bool, int, float, complex, str, bytes)] == [
        *("bool", "int64", "float64", "complex128", "string", "string")
    ]
    assert dtypes.string == np.dtype("U3") and dtypes.string == np.dtype("S1")
    assert dtypes.string.as_numpy_dtype is np.object_


def test_other_dtypes_are_opaque_and_known_by_name():
    seconds = dtypes.as_dtype(np.dtype("datetime64[s]"))
    assert seconds == "datetime64[s]" and seconds != np.dtype("datetime64[ns]")
    assert pickle.loads(pickle.dumps(seconds)) == eval(repr(seconds)) == seconds
    assert dtypes.as_dtype(np.dtype([("a", "i4")])) != np.dtype([("b", "i4")])
    assert [dtypes.as_dtype(np.dtype(f"V{n}")).name for n in range(1, 600)][-1] == "void4792"


@pytest.mark.parametrize("other", ["float", "nonsense", None, 3, np.ones(2), dict, np.floating])
def test_equality_never_raises(other):
    assert (dtypes.float32 == other) is False


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        (lambda: DType("float"), "write 'float32' or 'float64'"),
        (lambda: DType("flaot32"), "did you mean 'float32'"),
        (lambda: DType("qint8"), "No dtype is named"),
        (lambda: DType(np.ones(1)), r"pass its \.dtype"),
        (lambda: DType(list), "no dtype"),
        (lambda: dtypes.string.max, "have a range"),
        (lambda: dtypes.variant.as_numpy_dtype, "NumPy has no dtype"),
        (lambda: dtypes.result_type("string", 1), "No dtype holds int64 and string"),
    ],
)
def test_a_slip_is_explained(slip, message):
    with pytest.raises(TypeError, match=message):
        slip()


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        *(("F8_E4M3", "float8_e4m3fn"), ("F8_E8M0", "float8_e8m0fnu"), ("BF16", "bfloat16")),
        *(("I8", "int8"), ("i8", "int64"), ("f8", "float64"), ("fp16", "float16")),
        *(("torch.float16", "float16"), ("FLOAT8E4M3FN", "float8_e4m3fn"), ("boolean", "bool")),
        *((name, None) for name in ("int4", "float128", "complex32", "qint8", "float8")),
    ],
)
def test_a_suggestion_is_never_another_dtype(text, meant):
    with pytest.raises(TypeError, match=f"did you mean '{meant}'" if meant else "its dtype object"):
        dtypes.as_dtype(text)


@pytest.mark.skipif(np.__version__.startswith("1."), reason="NumPy 1 promoted by value")
def test_promotion_is_numpys():
    options = [*map(np.dtype, NUMERIC), True, 1, 1.0, 1j]
    for three in itertools.combinations_with_replacement(options, 3):
        assert dtypes.result_type(three[0], {"k": three[1:]}) == np.result_type(*three), three
    assert dtypes.result_type([], None) is dtypes.float64
    assert dtypes.result_type(np.ones(2, "int8"), np.float16(1)) is dtypes.float16
    assert dtypes.result_type("bfloat16", "float16") is dtypes.float32
    only_nest_has = dtypes.DType("qint8", opaque=True)
    assert dtypes.result_type([only_nest_has] * 2) is only_nest_has
