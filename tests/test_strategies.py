import numpy as np
import pytest
import stored
from corpus import Data, Point
from hypothesis import Phase, find, given, settings
from hypothesis import strategies as st

import nest
from nest import NestedStructure as Nested
from nest import OptionalStructure, SequenceStructure
from nest import TensorStructure as Dense
from nest.testing.strategies import structures, values

QUICK = settings(phases=[Phase.generate], max_examples=1000)
SHRINKING = settings(phases=[Phase.generate, Phase.shrink], max_examples=1000)
INT = Dense("int64", [])
RAGGED = nest.RaggedTensorStructure("int8", [None, None], 1)

CLASSES = sorted(
    {name for name in nest.__all__ if name.endswith("Structure")}
    - {"OptionalStructure", "SequenceStructure"}
)


@pytest.mark.parametrize("name", CLASSES)
def test_the_strategy_reaches_every_class_but_optionals_and_sequences(name):
    assert name in repr(find(structures(), lambda s: name in repr(s), settings=QUICK))


@pytest.mark.parametrize(
    ("structure", "size"),
    [
        (Dense("int8", [None]), len),
        (Dense("int8", ["n", 768]), len),
        (SequenceStructure(INT), len),
        (RAGGED, lambda rows: max(map(len, rows.to_list()), default=0)),
        (nest.SparseTensorStructure("int8", [None]), lambda sparse: sparse.dense_shape[0]),
        (nest.TensorArrayStructure("int8", [], True, True), lambda array: array.size()),
    ],
)
def test_sizes_reach_past_16_and_shrink_to_the_least(structure, size):
    assert size(find(values(structure), lambda value: size(value) > 16, settings=SHRINKING)) == 17
    assert size(find(values(structure, sizes=st.just(40)), lambda _: True, settings=QUICK)) == 40


@pytest.mark.parametrize("wanted", [{}, {"a": None}, {"a": []}, {"a": [None, 0]}], ids=str)
def test_optionals_and_sequences_are_drawn_every_way(wanted):
    structure = Nested({"a": OptionalStructure(SequenceStructure(OptionalStructure(INT)))})
    assert (
        find(values(structure, elements=st.just(0)), lambda x: x == wanted, settings=QUICK)
        == wanted
    )


DEEP = SequenceStructure(
    SequenceStructure({"a": SequenceStructure(RAGGED), "b": Dense("bool", None)})
)


@pytest.mark.parametrize("structure", [stored.records(), stored.contract(), DEEP], ids=range(3))
@given(st.data())
def test_values_fit_and_pass_the_health_checks(structure, data):
    structure.validate(data.draw(values(structure)))


@given(st.data())
def test_elements_and_sizes_hold_where_they_are_given(data):
    inner = {"a": Dense("int8", ["n"]), "b": Dense("float16", ["m"]), "c": Dense("string", [])}
    structure = Nested(
        {"x": SequenceStructure(Data(inner, RAGGED), 2), "y": Point(INT, Dense("variant", []))}
    )
    finite = st.floats(allow_nan=False, allow_infinity=False)
    fields = nest.pack_sequence_as(Data(0, 0), [{"a": st.integers(1, 99), "b": finite}, st.just(7)])
    elements = {"x": fields, "y": {"x": st.just(np.int8(2)), "y": st.just({"any": [1]})}}
    value = data.draw(values(structure, elements=elements, sizes={"n": st.integers(50, 51)}))
    assert structure.sizes_of(value)["n"] in (50, 51)
    for item in value["x"]:
        drawn, rows = nest.flatten_up_to(Data(0, 0), item)
        assert ((drawn["a"] >= 1) & (drawn["a"] <= 99)).all() and np.isfinite(drawn["b"]).all()
        assert (rows.flat_values == 7).all()
    assert (value["y"].x, value["y"].y.item()) == (2, {"any": [1]})


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@given(st.data())
def test_floats_stay_within_their_bounds_in_a_narrower_dtype(dtype, data):
    def drawn(*bounds, **options):
        floats = st.floats(*bounds, **options)
        return data.draw(values(Dense(dtype, [5]), elements=floats)).tolist()

    assert all(0 < x < 1 for x in drawn(0, 1, exclude_min=True, exclude_max=True))
    assert all(0.1 <= x <= 0.2 for x in drawn(0.1, 0.2))


@pytest.mark.parametrize(
    ("structure", "options", "message"),
    [
        (Dense("float32", []), {"elements": st.just(1e300)}, "does not fit float32"),
        (Dense("float32", []), {"elements": st.just(0.1)}, "float32 would round 0.1"),
        (Dense("float32", []), {"elements": st.just(2**24 + 1)}, "would round 16777217"),
        (Dense("float16", []), {"elements": st.floats(1e9, 1e10)}, "does not fit float16"),
        ({"a": INT}, {}, "takes a Structure"),
        (SequenceStructure({"a": Dense("variant", [])}), {}, r"at \['a'\]: the dtype is variant"),
        (
            Nested({"a": SequenceStructure({"b": INT})}),
            {"elements": {"a": {"c": None}}},
            r"at \['a'\]: elements has extra key 'c'",
        ),
        (Nested([INT]), {"elements": [None, None]}, "1 item, but elements has 2"),
        (Nested([INT]), {"elements": [3]}, r"at \[0\]: expected a strategy, found 3"),
        (Nested([INT]), {"elements": st.just(0.5)}, r"at \[0\]: 0.5 does not fit int64"),
        (Dense("uint8", []), {"elements": st.just(-1)}, "-1 does not fit uint8"),
        (Dense("string", []), {"elements": st.just(1)}, "1 does not fit string"),
        (Dense("int8", ["n"]), {"sizes": {"m": st.just(1)}}, "name 'm'"),
        (Dense("int8", ["n"]), {"sizes": 3}, "write st.just"),
        (Dense("int8", ["n"]), {"sizes": st.just(-1)}, "it gave -1"),
    ],
)
def test_a_slip_is_explained(structure, options, message):
    with pytest.raises(TypeError, match=message):
        find(values(structure, **options), lambda _: True, settings=QUICK)


@given(st.data())
def test_floats_without_subnormals_have_none_in_a_narrower_dtype(data):
    def drawn(*bounds, **options):
        floats = st.floats(*bounds, **options)
        return data.draw(values(Dense("float16", [5]), elements=floats)).astype(float).tolist()

    assert set(drawn(-(2**-14), 2**-14, allow_subnormal=False)) <= {0, 2**-14, -(2**-14)}
    assert set(drawn(1e-7, 2**-14, allow_subnormal=False)) == {2**-14}
    assert all(1e-7 <= each <= 1e-6 for each in drawn(1e-7, 1e-6))
    assert all(1 <= each <= 2 for each in drawn(1, 2, width=32))
    with pytest.raises(nest.StructureError, match="only subnormals"):
        drawn(1e-7, 1e-6, allow_subnormal=False)
