"""Named sizes."""

import itertools
import pickle
import types

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nest
from nest import NestedStructure, Structure
from nest import RaggedTensorStructure as Ragged
from nest import SparseTensorStructure as Sparse
from nest import TensorStructure as Dense
from nest.testing.strategies import values

TOKENS = NestedStructure(
    {"ids": Dense("int64", ["batch", "time"]), "mask": Dense("bool", ["batch", "time"])}
)
AXES = st.sampled_from(["a", "b", 1, 2, None])
SHAPES = st.lists(AXES, max_size=3)
NAMED = st.lists(
    st.builds(Dense, st.just("int8"), SHAPES | st.none())
    | st.builds(Sparse, st.just("bool"), SHAPES)
    | st.builds(lambda rows, inner: Ragged("int8", [rows, None, *inner], 1), AXES, SHAPES),
    max_size=3,
).map(NestedStructure)


def tokens(ids, mask):
    return {"ids": np.zeros(ids, "int64"), "mask": np.zeros(mask, bool)}


def unknown(*shape):
    return types.SimpleNamespace(shape=shape, dtype="int8")


def test_a_clash_gives_the_name_and_both_places():
    assert TOKENS.sizes_of(tokens((2, 5), (2, 5))) == {"batch": 2, "time": 5}
    with pytest.raises(nest.StructureError) as caught:
        TOKENS.validate(tokens((2, 5), (3, 7)))
    assert str(caught.value) == (
        "The value does not fit at ['mask']: 'batch' is 3 on axis 0, but 2 on axis 0 of ['ids']; "
        "'time' is 7 on axis 1, but 5 on axis 1 of ['ids']."
    )
    with pytest.raises(nest.StructureError, match=r"'n' is 0 on axis 1, but 2 on axis 0\.$"):
        Dense("float64", ["n", "n"]).validate(np.zeros((2, 0)))


def test_clashes_are_listed_with_the_other_problems():
    structure = NestedStructure(dict.fromkeys("abcd", Dense("int64", ["n"])))
    with pytest.raises(nest.StructureError, match=r"expected int64 \(n,\), found f") as caught:
        structure.validate({"a": np.ones(9), "b": [1], "c": [1, 2]})
    assert [problem.path for problem in caught.value.problems] == [("d",), ("a",), ("c",)]


def test_sparse_and_ragged_values_bind_names():
    structure = NestedStructure([Sparse("int64", ["n", "k"]), Ragged("int64", ["n", None, "k"], 1)])
    sparse = nest.SparseTensor([[0, 0]], [1], [2, 3])
    ragged = nest.RaggedTensor.from_row_lengths(np.ones((1, 3), "int64"), [1, 0])
    assert structure.sizes_of([sparse, ragged]) == {"n": 2, "k": 3}
    with pytest.raises(nest.StructureError, match="'n' is 2 on axis 0, but 4"):
        structure.validate([nest.SparseTensor([[0, 0]], [1], [4, 3]), ragged])


def test_a_size_that_the_value_does_not_know_binds_nothing():
    structure = NestedStructure([Dense("int8", ["n", "m"])] * 3)
    assert structure.sizes_of([unknown(None, None), Dense("int8", None), unknown(3, None)]) == {
        "n": 3,
        "m": None,
    }
    with pytest.raises(nest.StructureError, match=r"at \[2\]: .* of \[0\]"):
        structure.validate([unknown(1, 1), unknown(None, 1), unknown(2, 1)])


def test_every_way_of_checking_minds_names():
    bad = tokens((2, 5), (2, 7))
    for use in (TOKENS.sizes_of, TOKENS.to_tensor_list, TOKENS.batch_shape):
        with pytest.raises(nest.StructureError, match="'time' is 7"):
            use(bad)
    with pytest.raises(nest.StructureError, match="'time' is 7"):
        TOKENS.from_tensor_list(nest.flatten(bad))
    assert TOKENS.batch_shape(tokens((4, 2, 5), (4, 2, 5))) == (4,)


def test_names_show_only_in_axis_names():
    named, plain = Ragged("int8", ["n", None, 3], 1), Ragged("int8", [None, None, 3], 1)
    assert (named.axis_names, plain.axis_names) == (("n", None, None), (None,) * 3)
    assert Dense("int8", None).axis_names is None and Sparse("int8", []).axis_names == ()
    assert (named.shape, named.flat_shapes) == (plain.shape, plain.flat_shapes)
    assert named.to_legacy() == plain.to_legacy()
    assert named != plain and hash(named) != hash(plain)
    assert Dense("int8", ["a"]) != Dense("int8", ["b"])
    assert repr(Dense("int8", iter(["n", 3, None]))) == "TensorStructure('int8', ['n', 3, None])"


def test_batch_adds_a_name_and_with_sizes_takes_one_away():
    element = NestedStructure([Dense("int8", ["time"]), Ragged("int8", [None], 0)])
    assert element.batch("self").nested_structure == [
        Dense("int8", ["self", "time"]),
        Ragged("int8", ["self", None], 1),
    ]
    assert element.batch("self").unbatch() == element
    assert element.batch("self").with_sizes(self=np.int64(8)) == element.batch(8)
    assert TOKENS.with_sizes(batch=0, time=None).nested_structure["ids"] == Dense(
        "int64", [0, None]
    )


def test_a_name_is_spelt_as_python_spells_a_keyword():
    micro, decomposed = "\u00b5", "o\u0308"
    structure = Dense("int8", [micro, decomposed, np.str_("ö")])
    assert eval(f"structure.with_sizes({micro}=1, ö=2)") == Dense("int8", [1, 2, 2])
    assert structure.with_sizes(**{micro: 1}).shape == [1, None, None]
    assert type(structure.axis_names[2]) is str


def test_examples_keep_only_the_names_that_all_have():
    examples = Dense("int8", ["n", "m"]), Dense("int8", ["n", 2])
    assert Structure.from_values(examples) == Dense("int8", ["n", None])
    assert Structure.from_values([examples[0], np.ones((1, 1), "int8")]).axis_names == (None, None)


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        (lambda: Dense("int8", [1, "3"]), "axis 1 must be an identifier, not '3'; .* quotes"),
        (lambda: Sparse("int8", [""]), "axis 0 must be an identifier, not ''"),
        (lambda: Ragged("int8", ["a b"], 0), "axis 0 must be an identifier, not 'a b'"),
        (lambda: TOKENS.batch("*batch"), "the batch axis must be an identifier"),
        (lambda: Dense("int8", "batch"), "A shape is a sequence"),
        (lambda: Ragged("int8", [2, "n"], 1), "Axis 1 is ragged"),
        (lambda: NestedStructure([Ragged("int8", ["n"], 0)]).batch(2), r"\[0\]: .*\(n=None\)"),
        (lambda: nest.TensorArrayStructure("int8", ["n"], None, None), "A dimension is"),
        (lambda: nest.TensorShape(["n"]), "A dimension is"),
        (lambda: nest.convert_legacy_structure("int8", ["n"], nest.Tensor), "A dimension is"),
        (lambda: TOKENS.with_sizes(bacth=1), "name 'bacth'.* has the names 'batch', 'time'"),
        (lambda: Dense("int8", []).with_sizes(n=1), "has no names"),
        (lambda: TOKENS.with_sizes(batch="n"), "A dimension is"),
    ],
)
def test_a_slip_is_explained(slip, message):
    with pytest.raises(TypeError, match=message):
        slip()


@given(NAMED)
def test_json_pickle_and_repr_keep_names(s):
    copies = Structure.from_json(s.to_json()), pickle.loads(pickle.dumps(s))
    for copy in (*copies, eval(repr(s), {name: getattr(nest, name) for name in nest.__all__})):
        assert (copy, hash(copy), repr(copy)) == (s, hash(s), repr(s))


@given(NAMED, st.data())
def test_drawn_values_honour_names(s, data):
    value = data.draw(values(s))
    fixed = s.with_sizes(**s.sizes_of(value))
    assert fixed.sizes_of(value) == {} and fixed.is_compatible_with(s)


@given(st.lists(st.tuples(AXES, AXES), max_size=4))
def test_structures_are_compatible_exactly_if_some_value_fits_both(pairs):
    a, b = (NestedStructure([Dense("int8", [pair[side]]) for pair in pairs]) for side in (0, 1))

    def fits(structure, sizes):
        try:
            structure.validate([unknown(size) for size in sizes])
        except nest.StructureError:
            return False
        return True

    candidates = itertools.product([1, 2], repeat=len(pairs))
    expected = any(fits(a, sizes) and fits(b, sizes) for sizes in candidates)
    assert a.is_compatible_with(b) == b.is_compatible_with(a) == expected


def test_compatibility_follows_a_chain_of_names_and_each_side_has_its_own():
    assert not Dense("int8", ["a", "a", "b", "b"]).is_compatible_with(
        Dense("int8", [1, "x", "x", 2])
    )
    assert Dense("int8", ["n", 2]).is_compatible_with(Dense("int8", [3, "n"]))
