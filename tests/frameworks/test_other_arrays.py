"""Arrays from beyond the four frameworks: the array API's, subclasses of NumPy's, and pandas'."""

import dataclasses

import numpy as np
import pytest
from programs import run

import nest
from nest.testing import assert_equal

DENSE = np.arange(6, dtype="float32").reshape(3, 2)
CALLS = {
    "stack": lambda x: nest.stack([x, DENSE.tolist()], -1),
    "pad_and_stack": lambda x: nest.pad_and_stack(
        [x[:1, :1], [], x], -1, side="left", multiple_of=2
    ),
    "concatenate": lambda x: nest.concatenate([x, x[:, :1]], padding_values=9),
    "unstack": lambda x: nest.unstack(x, 1),
    "take": lambda x: [nest.take(x, key) for key in (-1, slice(9, None, -2), [2, 0], x[:, 0] > 0)],
    "put": lambda x: [
        nest.put(x, key, -nest.take(x, key), copy=True)
        for key in (-1, slice(None, None, -2), [2, 0, 2], [[1], [0]])
    ],
    "where": lambda x: [nest.where([True, False, True], x, -x), nest.where([True, False], 0, x, 1)],
    "split": lambda x: nest.split(x, 2),
    "ravel": lambda x: (lambda vector, unravel: unravel(vector))(*nest.ravel([x, x[0, 0], 1.0])),
    "to_dense": lambda x: nest.RaggedTensor.from_row_lengths(x, [1, 2]).to_dense(),
}


def dask_array(array):
    return pytest.importorskip("dask.array").from_array(array, chunks=2)


def strict_array(array):
    strict = pytest.importorskip("array_api_strict")
    return strict.asarray(array, device=strict.Device("device1"))


@pytest.mark.parametrize("make", [dask_array, strict_array])
@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_an_array_api_array_is_a_tensor_and_stays_what_and_where_it_is(make, call):
    x = make(DENSE)
    assert isinstance(x, nest.Tensor)
    result = call(x)
    assert_equal(result, call(DENSE))
    homes = {(type(leaf), getattr(leaf, "device", None)) for leaf in [x, *nest.flatten(result)]}
    assert len(homes) == 1


def test_two_such_libraries_do_not_mix():
    with pytest.raises(nest.StructureError, match="in dask, but element 1 is in array_api_strict"):
        nest.stack([dask_array(DENSE), strict_array(DENSE)])


def test_dask_computes_nothing_and_may_not_know_a_size():
    def fail(block):
        raise AssertionError("computed")

    x = dask_array(DENSE).map_blocks(fail, meta=DENSE[:0])
    assert nest.take(nest.pad_and_stack([x, x[:1]]), [1]).shape == (1, 3, 2)
    assert nest.Structure.from_value(x[x[:, 0] > 0]).shape == (None, 2)
    assert nest.take(x, x[:, 0] > 0).ndim == 2
    with pytest.raises((IndexError, ValueError)):
        nest.take(x, x[0] > 0)


def test_an_attribute_is_derived_from_dasks_arrays_without_computing_them():
    @dataclasses.dataclass
    class Summed:
        x: object

        def __post_init__(self):
            self.total = self.x.sum()

    with pytest.importorskip("dask.callbacks").Callback(start=lambda _: pytest.fail("computed")):
        taken = nest.take(Summed(dask_array(DENSE)), [2])
    assert taken.total.compute() == DENSE[2].sum()


def test_dask_is_promoted_and_padded_by_numpys_rules_and_compared_by_its_values():
    texts = [dask_array(np.array(["a"] * count)) for count in (1, 2)]
    assert nest.pad_and_stack(texts, "<pad>").compute().tolist() == [["a", "<pad>"], ["a", "a"]]
    assert nest.pad_and_stack(texts, "\0").compute()[0, 1] == "\0"
    assert nest.pad_and_stack([text.astype(object) for text in texts], b"-").compute()[0, 1] == b"-"
    with pytest.raises(nest.StructureError, match="no dtype holds"):
        nest.stack([dask_array(np.zeros(1, dtype)) for dtype in ("m8[D]", "M8[D]")])
    lazy = nest.RaggedTensor.from_row_splits(dask_array(DENSE), dask_array(np.array([0, 3])))
    assert_equal(lazy, nest.RaggedTensor.from_row_splits(DENSE, [0, 3]))


def test_take_works_on_a_device_without_int64():
    strict = pytest.importorskip("array_api_strict")
    x = strict.asarray([5, 8], device=strict.Device("no_x64"))
    assert nest.take(x, [-1, 0]).device == x.device and int(nest.take(x, [-1, 0])[0]) == 8


def test_pydatas_sparse_arrays_are_taken_from_and_never_densified():
    program = """
        import numpy as np, nest, sparse
        print(nest.take(sparse.COO.from_numpy(np.eye(2)), [-1, 0]).todense().tolist())
        print(nest.stack([sparse.COO([[1]], [x], shape=10**14) for x in (1, 0.5)]).data.tolist())
    """
    pytest.importorskip("numba")  # Compiling its kernels would take ten seconds.
    assert run(program, NUMBA_DISABLE_JIT="1") == "[[0.0, 1.0], [1.0, 0.0]]\n[1.0, 0.5]"


def test_quantities_keep_their_units_in_every_function():
    u = pytest.importorskip("astropy.units")
    metres, kilometres = [1, 2] * u.m, [1] * u.km

    def in_metres(quantity):
        return quantity.to_value(u.m).tolist()

    assert in_metres(nest.pad_and_stack([metres, kilometres, []])) == [[1, 2], [1000, 0], [0, 0]]
    assert in_metres(nest.pad_and_stack([kilometres, metres], 5 * u.m, side="left"))[0] == [5, 1000]
    assert in_metres(nest.stack([metres[0], kilometres[0]])) == [1, 1000]
    joined = nest.concatenate([metres[None], kilometres[None]], padding_values=0)
    assert in_metres(joined) == [[1, 2], [1000, 0]]
    vector, unravel = nest.ravel((metres, kilometres))
    assert in_metres(unravel(vector)[1]) == [1000]
    parts = nest.unstack(kilometres)[0], nest.take(kilometres, 0), nest.split(kilometres, 1)[0][0]
    assert list(map(in_metres, parts)) == [1000] * 3
    assert nest.stack([metres], xp="torch").unit == u.m
    for slip in (
        lambda: nest.pad_and_stack([metres, kilometres], -1),
        lambda: nest.pad_and_stack([metres, [1] * u.s]),
        lambda: nest.pad_and_stack([np.ones(2), np.ones(1)], 5 * u.m),
        lambda: nest.stack([metres, [1.0, 2.0]]),
        lambda: nest.pad_and_stack([np.ones(1, "f4") * u.m], 1e38 * u.km, [2]),
        lambda: nest.stack([np.float32(1) * u.nm, np.float32(3e30) * u.km]),
        lambda: nest.stack([np.ma.ones(2), metres]),
        lambda: nest.ravel((metres, [1] * u.s)),
    ):
        with pytest.raises(nest.StructureError):
            slip()


def test_pandas_values_are_refused_truthfully_but_serve_as_indices():
    pandas = pytest.importorskip("pandas")
    series = pandas.Series([2, 0])
    for value in series, series.to_frame(), series.astype("category"):
        with pytest.raises(nest.StructureError, match="an array that nest cannot batch"):
            nest.stack([value])
    assert_equal(nest.take(DENSE, series), DENSE[[2, 0]])
    days = [np.zeros(count, "datetime64[s]") for count in (1, 2)]
    assert np.isnat(nest.pad_and_stack(days, pandas.NaT)[0, 1])
