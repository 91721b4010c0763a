import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

import nest
from nest.testing import assert_equal
from nest.testing.strategies import structures, values


def components(structure):
    return nest.flatten(getattr(structure, "nested_structure", structure))


def arrays_in(structure):
    return [c for c in components(structure) if isinstance(c, nest.TensorArrayStructure)]


def has_known_ranks(structure):
    typed = [c for c in components(structure) if c != nest.NoneStructure()]
    return all(c.to_legacy()[1].rank is not None for c in typed)


@given(structures())
def test_the_legacy_form_converts_back(s):
    assert nest.convert_legacy_structure(*s.to_legacy()) == s


def test_the_legacy_form_keeps_flags_without_a_rank():
    structure = nest.TensorArrayStructure("int8", None, True, True)
    assert nest.convert_legacy_structure(*structure.to_legacy()) == structure
    unflagged = nest.convert_legacy_structure("int8", None, nest.TensorArray)
    assert unflagged == nest.TensorArrayStructure("int8", None, None, None)
    assert unflagged.to_legacy()[2] is nest.TensorArray


@given(structures())
def test_json_pickle_and_repr_come_back_whole(s):
    copies = nest.Structure.from_json(s.to_json()), pickle.loads(pickle.dumps(s))
    for copy in (*copies, eval(repr(s), {name: getattr(nest, name) for name in nest.__all__})):
        assert (copy, hash(copy), repr(copy)) == (s, hash(s), repr(s))
        assert copy.is_compatible_with(s)


@given(structures(), st.data())
def test_a_value_comes_back_from_its_tensor_list(s, data):
    value = data.draw(values(s))
    flat = s.to_tensor_list(value)
    assert_equal(s.from_tensor_list(flat), value)
    for item, dtype, shape in zip(flat, s.flat_types, s.flat_shapes, strict=True):
        if dtype != "variant":
            nest.TensorStructure(dtype, shape).validate(item)


@given(structures(), st.none() | st.integers(0, 5))
def test_unbatch_undoes_batch(s, size):
    if arrays_in(s):
        with pytest.raises(TypeError, match="no batched form"):
            s.batch(size)
    else:
        assert s.batch(size).unbatch() == s


@given(structures())
def test_zeros_fit(s):
    if has_known_ranks(s):
        s.validate(s.zeros())
    else:
        with pytest.raises(nest.StructureError, match="rank is unknown"):
            s.zeros()


@given(structures().filter(lambda s: has_known_ranks(s) and s.flat_types and not arrays_in(s)))
def test_batch_shape_finds_what_batch_added(s):
    assert s.batch_shape(s.batch(2).batch(3).zeros()) == (3, 2)
