"""Optionals and sequences, and inferring them from irregular records."""

import collections
import copy
import itertools
import pickle
import weakref

import numpy as np
import pytest
from corpus import Data, Frozen, Point
from hypothesis import given
from hypothesis import strategies as st

import nest
from nest import NestedStructure as Nested
from nest import OptionalStructure as Optional
from nest import SequenceStructure as Sequence
from nest import Structure
from nest import TensorStructure as Dense
from nest._structures import narrowing, quick_checks

INT, FLOAT, TEXT = (Dense(dtype, []) for dtype in ("int64", "float64", "string"))
ANY = Dense("variant", [])
NONE = nest.NoneStructure()
MESSAGES = [{"role": "user", "content": "hi"}, {"role": "assistant", "content": "yes", "weight": 1}]
ROWS = [
    {"id": 1, "score": None, "messages": MESSAGES},
    {"id": 2, "score": 0.5, "messages": [], "tools": [{"name": "f", "args": [[1, 2], [3]]}]},
]
ARGS = nest.RaggedTensorStructure("int64", [2, None], 1)
CHAT = Nested(
    {
        "id": INT,
        "score": Optional(FLOAT),
        "messages": Sequence({"role": TEXT, "content": TEXT, "weight": Optional(INT)}),
        "tools": Optional(Sequence({"name": TEXT, "args": ARGS})),
    }
)


def infer(*examples):
    return Structure.from_values(examples, irregular=True)


def problems(structure, value, **options):
    try:
        structure.validate(value, **options)
    except nest.StructureError as error:
        return [problem.path for problem in error.problems]
    return []


def test_a_contract_is_inferred_from_chat_rows():
    assert infer(*ROWS) == CHAT
    assert [problems(CHAT, row) for row in ROWS] == [[], []]


def test_every_problem_has_its_place_within_the_value():
    row = {"id": None, "messages": [MESSAGES[0], {"role": 1, "x": 2}], "tools": [{"name": "f"}, 3]}
    assert problems(CHAT, row) == [
        ("id",),
        ("messages", 1, "content"),
        ("messages", 1, "x"),
        ("messages", 1, "role"),
        ("tools", 0, "args"),
        ("tools", 1),
    ]


def test_looser_checks_reach_inside():
    row = {"id": 1, "score": np.float16(1), "messages": [MESSAGES[0] | {"name": "me"}]}
    assert problems(CHAT, row, same_kind=True) == [("messages", 0, "name")]
    assert problems(CHAT, row, allow_extra=True) == [("score",)]
    assert problems(CHAT, row, same_kind=True, allow_extra=True) == []


def test_a_sequence_is_what_would_be_stored_as_a_list_or_tuple_or_a_vector_of_objects():
    for value in [1, 2], (1, 2), collections.deque([1, 2]), np.array([1, 2], object):
        Sequence(INT, 2).validate(value)
    for value in None, "12", {0: 1, 1: 2}, {1, 2}, Point(1, 2), np.arange(2), iter([1, 2]), [1]:
        with pytest.raises(nest.StructureError, match="expected a sequence of length 2, found"):
            Sequence(INT, 2).validate(value)


def test_only_a_mappings_key_may_be_absent():
    for make in dict, Frozen, collections.OrderedDict:
        Nested({"a": Optional(INT), "b": INT}).validate(make({"b": 1}))
    values = collections.defaultdict(list)
    Nested({"a": Optional(INT)}).validate(values)
    assert not values
    Nested(Data(Optional(INT), INT)).validate(Data(None, 1))
    assert problems(Nested([Optional(INT)]), []) == [()]
    assert problems(Nested({"a": {"b": Optional(INT)}}), {}) == [("a",)]


def test_a_name_has_one_size_in_the_whole_value():
    structure = Nested(
        {"a": Sequence(Dense("int64", ["m"]), "n"), "b": Optional(Sequence(INT, "n"))}
    )
    assert structure.sizes_of({"a": [[1], [2]], "b": (1, 2)}) == {"n": 2, "m": 1}
    assert structure.sizes_of({"a": []}) == {"n": 0, "m": None}
    with pytest.raises(nest.StructureError, match=r"\['a'\]\[1\]: 'm' is 0 .* of \['a'\]\[0\]"):
        structure.validate({"a": [[1], []]})
    with pytest.raises(nest.StructureError, match=r"'n' is 0 as the length, but 1 .* of \['a'\]"):
        structure.validate({"a": [[1]], "b": []})
    sized = Nested({"a": Sequence(Dense("int64", [None]), 3), "b": Optional(Sequence(INT, 3))})
    assert structure.with_sizes(n=3, m=None) == sized


def test_they_are_immutable_leaves_whose_arguments_are_their_attributes():
    class Image(Dense):
        pass

    image = Image("uint8", [3])
    optional, sequence = Optional(image), Sequence({"a": INT}, "n")
    assert optional.structure is copy.copy(optional).structure is image
    assert (sequence.element, sequence.length) == (Nested({"a": INT}), "n")
    assert Optional(optional) == optional != Sequence(image) != Sequence(image, 1)
    assert nest.flatten(Nested([optional, sequence]).nested_structure) == [optional, sequence]
    assert len({Sequence({"a": INT, "b": TEXT}), Sequence({"b": TEXT, "a": INT})}) == 1
    assert len({hash(Sequence(Dense("int8", [n]))) for n in range(50)}) == 50
    assert weakref.ref(sequence)() is sequence
    with pytest.raises(AttributeError):
        sequence.element = INT
    with pytest.raises(nest.StructureError, match="Expected a Structure"):
        Optional("int64")


def test_the_flat_form_is_the_value_itself():
    assert CHAT.flat_types == ["int64", *["variant"] * 3] and CHAT.flat_shapes == [()] * 4
    flat = CHAT.to_tensor_list(ROWS[0])
    assert flat[1] is MESSAGES and flat[2:] == [None, None]
    assert CHAT.from_tensor_list(flat) == ROWS[0] | {"tools": None}
    with pytest.raises(nest.StructureError, match=r"\['messages'\]\[0\]"):
        CHAT.from_tensor_list([1, [2], None, None])
    assert CHAT.to_legacy()[2]["tools"] == CHAT.nested_structure["tools"]


def test_zeros_are_none_and_a_list_of_separate_zeros():
    unknown = Dense("int8", None)
    zeros = Nested([Optional(unknown), Sequence(unknown, "n"), Sequence([INT], 2)]).zeros()
    assert zeros == [None, [], [[0], [0]]] and zeros[2][0][0] is not zeros[2][1][0]
    with pytest.raises(nest.StructureError, match=r"at \[0\]\['a'\]: the rank is unknown"):
        Sequence({"a": unknown}, 1).zeros()


@pytest.mark.parametrize(
    ("structure", "batched"),
    [
        (Optional({"a": INT}), Optional({"a": Dense("int64", ["n"])})),
        (Sequence(INT, 3), Sequence(Sequence(INT, 3), "n")),
        (held := Optional(Sequence(INT)), Optional(Sequence(held, "n"))),
        (held := Optional({"a": [Sequence(INT)]}), Optional(Sequence(held, "n"))),
    ],
)
def test_batch_gives_what_padding_or_a_list_does(structure, batched):
    assert structure.batch("n") == batched and batched.unbatch() == structure


def test_the_element_of_a_sequence_is_its_unbatch():
    assert Nested([Sequence({"a": INT})]).unbatch() == Nested([{"a": INT}])


def test_batch_shape_looks_into_optionals_and_lists():
    assert Optional({"a": INT}).batch_shape({"a": [[1, 2]]}) == (1, 2)
    assert Optional(INT).batch_shape(None).rank is None
    assert [Sequence(INT).batch_shape(x) for x in ([1], [[], [1]])] == [(), (2,)]
    pair = Nested([INT, Sequence(INT)])
    assert pair.batch_shape([np.zeros(0, "int64"), []]) == (0,)
    with pytest.raises(nest.StructureError, match=r"at \[1\]: expected a sequence of length 2"):
        pair.batch_shape([[1, 2], [[1]]])


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        (Optional(INT), Optional(INT), True),
        (Optional(INT), Optional(TEXT), False),
        (Optional(INT), Optional(NONE), True),
        (Optional(NONE), INT, False),
        (Optional(INT), NONE, True),
        (Optional([INT]), Nested([INT]), True),
        (Optional(INT), TEXT, False),
        (Optional(Sequence(INT)), Sequence(Optional(INT), 2), True),
        (Sequence(INT, 2), Sequence(INT, 3), False),
        (Sequence(INT), Sequence(TEXT), False),
        (Sequence(INT), NONE, False),
        (Sequence(INT, 2), Nested((INT, Optional(INT))), True),
        (Sequence(INT, 2), Nested([INT]), False),
        (Sequence(INT), Nested([INT, TEXT]), False),
        (Sequence(INT), Nested({0: INT}), False),
        (Sequence(Dense("int8", ["n"]), "n"), Nested([Dense("int8", [1])]), True),
        (Sequence(Dense("int8", ["n"]), "n"), Nested([Dense("int8", [2])]), False),
        (Nested({"a": Optional(INT)}), Nested({"b": Optional(INT)}), True),
        (Nested({"a": Optional(INT)}), Nested({"b": INT}), False),
    ],
)
def test_compatibility(a, b, expected):
    assert a.is_compatible_with(b) is b.is_compatible_with(a) is expected


@pytest.mark.parametrize(
    ("examples", "expected"),
    [
        ([1, None, 0.5], Optional(FLOAT)),
        ([None, None], NONE),
        ([{"a": None}, {}], Nested({"a": Optional(NONE)})),
        ([Frozen({"a": 1}), {"b": (1,)}], Nested({"a": Optional(INT), "b": Optional((INT,))})),
        ([[{"a": 1}], [{"a": 2}]], Sequence({"a": INT})),
        ([[1, None], [2]], Sequence(Optional(INT))),
        ([[np.ones(1), np.ones(2)]], Sequence(Dense("float64", [None]))),
        ([[[]], [[{}]]], Sequence(Sequence({}))),
        ([(1, "a"), (None, "b")], Nested((Optional(INT), TEXT))),
        ([Data(1, []), Data(None, [{}])], Nested(Data(Optional(INT), Sequence({})))),
        ([[1], [1, 2]], Dense("int64", [None])),
        ([[[1, 2], [3]], [[0.5], [1]]], nest.RaggedTensorStructure("float64", [2, None], 1)),
        ([[[], [[1, 2]]], []], nest.RaggedTensorStructure("int64", [None, None, 2], 1)),
        ([[[], [[]]], [[[1]]]], nest.RaggedTensorStructure("int64", [None, None, None], 1)),
        ([[[1, 2], [3]], nest.RaggedTensor.from_row_lengths([1], [0, 1])], ARGS),
        ([np.array([{"a": 1}]), np.array([], object), [{}]], Sequence({"a": Optional(INT)})),
        ([np.array(["a", None]), np.array(["b"], object)], Sequence(Optional(TEXT))),
        ([np.array([object(), None])], Dense("variant", [2])),
        ([[[0, 1, "ORG"], [2, 2, "LOC"]], []], Sequence([INT, INT, TEXT])),
        ([[1, "a", None, {}], [None, "b", None, {}]], Nested([Optional(INT), TEXT, NONE, {}])),
        ([[1, [2]], [0.5, []]], Nested([FLOAT, Dense("int64", [None])])),
        ([[1, "a"], [1, "a", 2]], Sequence(ANY)),
        ([[1, "a"], ["a", 1]], Sequence(ANY)),
        ([[1], ["a"]], Sequence(ANY)),
        ([[[-1, 1, "Conv", [16, 3]], [[-1, 0], 1, "Concat", [1]]]], Sequence(Sequence(ANY))),
        ([{"a": "no", "b": 1}, {"a": False, "b": 2}], Nested({"a": ANY, "b": INT})),
        ([{"a": "no"}, {"a": {}}, {"a": None}], Nested({"a": ANY})),
        ([{"a": "no"}, {"a": [1]}, {}], Nested({"a": Optional(ANY)})),
        ([np.array([{"a": 1}, "x"], object)], Sequence(ANY)),
        ([type("Own", (list,), {})()], Nested([])),
        ([np.True_, "a"], ANY),
        ([ANY, {"a": 1}, None], ANY),
        ([1, [2]], Dense("int64", None)),
        ([2**64 - 1, 1], Dense("uint64", [])),
        ([2**64 - 1, -1], ANY),
        ([[2**64]], Sequence(ANY)),
        ([Optional(INT), 1], Optional(INT)),
        ([Sequence(INT, 2), Sequence(Optional(INT), 2)], Sequence(Optional(INT), 2)),
        ([Sequence(INT, 2), [None]], Sequence(Optional(INT))),
    ],
)
def test_irregular_examples_give_one_structure_in_any_order(examples, expected):
    for order in itertools.permutations(examples):
        assert infer(*order) == expected
    assert not any(problems(expected, example) for example in examples)


@pytest.mark.parametrize(
    "examples",
    [[{"a": 1}, {}], [1, None], [[{}], [{}, {}]], [[], [{}]], [[[1], []]], [1, "a"], ROWS],
)
def test_a_refusal_names_the_option_that_mends_it(examples):
    with pytest.raises(nest.StructureError, match="irregular=True"):
        Structure.from_values(examples)


@pytest.mark.parametrize(
    ("examples", "message"),
    [
        ([[{}, {"a": np.ones(1)}, {"a": "x"}]] * 2, r"example 0 at \[2\]\['a'\] has string"),
        ([[None, np.int8(1)], [np.ones((), "f")]], r"example 1 at \[0\] has float32"),
        ([[np.int8(1), np.float32(1)]], r"example 0 at \[1\] has float32"),
        ([(1,), (1, 2)], "example 0 has 1 item, but example 1 has 2"),
        ([[{}], ({},)], "example 1 has a tuple"),
        ([np.ones(1), {"a": 1}], "example 1 has a dict"),
        ([{"a": object()}], "an object is no tensor"),
    ],
)
def test_what_no_structure_fits_is_refused_either_way(examples, message):
    with pytest.raises(nest.StructureError, match=message):
        infer(*examples)
    if type(examples[0]) is not list:
        with pytest.raises(nest.StructureError) as caught:
            Structure.from_values(examples)
        assert "irregular" not in str(caught.value)


def test_a_cycle_among_irregular_examples_is_refused():
    loop = []
    loop += [{"a": loop}, {"a": loop}]
    with pytest.raises(nest.NestingError, match="cycle"):
        infer(loop)


@pytest.mark.parametrize(
    ("wrap", "fill", "times"),
    [
        (lambda s: Sequence(s, 1), lambda x: [x], 1000),
        (lambda s: Optional((s,)), lambda x: (x,), 500),
    ],
)
def test_they_nest_as_deep_as_containers_do_and_no_deeper(wrap, fill, times):
    structure, value, wrong = Dense("int64", ["n"]), [1, 2], "text"
    for _ in range(times):
        structure, value, wrong = wrap(structure), fill(value), fill(wrong)
    copies = Structure.from_json(structure.to_json()), pickle.loads(pickle.dumps(structure))
    for same in (*copies, copy.deepcopy(structure), structure.with_sizes()):
        assert (same, hash(same), repr(same)) == (structure, hash(structure), repr(structure))
    assert structure.sizes_of(value) == {"n": 2} and problems(structure, wrong) == [(0,) * times]
    sized = structure.with_sizes(n=1)
    assert structure.is_compatible_with(sized)
    assert infer(structure, sized) == structure.with_sizes(n=None)
    with pytest.raises(nest.StructureError, match="irregular=True"):
        Structure.from_values([structure, sized])
    assert not problems(structure, structure.zeros()) and "(n,)" in str(nest.describe(structure))
    for deeper in Sequence, lambda s: Nested([s]):
        with pytest.raises(nest.NestingError):
            deeper(structure)


def test_describe_shows_what_is_inside():
    lines = [" ".join(line.split()) for line in str(nest.describe(CHAT)).splitlines()]
    assert "├─ score optional float64 ()" in lines and "│ ├─ role string ()" in lines


# Strategies for the values at one place of some records, so that one structure fits them all.
SCALARS = st.sampled_from(
    [st.integers(-9, 9), st.text("ab", max_size=2), st.floats(), st.booleans()]
)
COLUMNS = st.recursive(
    SCALARS,
    lambda inner: st.one_of(
        inner.map(lambda values: st.none() | values),
        inner.map(lambda values: st.lists(values, max_size=3)),
        st.tuples(inner, inner).map(lambda pair: st.tuples(*pair)),
        st.dictionaries(st.sampled_from("abc"), inner).map(
            lambda keys: st.fixed_dictionaries({}, optional=keys)
        ),
    ),
    max_leaves=6,
)
EXAMPLES = COLUMNS.flatmap(lambda values: st.lists(values, min_size=1, max_size=4))


@given(EXAMPLES, st.randoms(use_true_random=False))
def test_examples_fit_what_is_inferred_from_them_in_any_order(examples, random):
    structure = infer(*examples)
    for example in examples:
        assert quick_checks.fits(structure._schema, example, {}, False, False)
        assert structure.is_compatible_with(structure)
        structure.from_tensor_list(structure.to_tensor_list(example))
    text = infer(*random.sample(examples, len(examples))).to_json()
    assert text == structure.to_json() and Structure.from_json(text) == structure
    assert pickle.loads(pickle.dumps(structure)) == eval(repr(structure), vars(nest)) == structure
    assert structure.batch(2).unbatch() == structure


JSON = st.recursive(
    st.sampled_from([None, True, 0, 1, -1, 2**63, 10**400, 0.5, float("nan"), "", "a", "\ud800"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=8,
)
# Lists of one kind, whose rows and ranks differ.
TENSORS = st.recursive(st.sampled_from([1, 0.5]), lambda inner: st.lists(inner, max_size=3))


@given(
    st.one_of([st.lists(each, min_size=1, max_size=4) for each in (JSON, TENSORS)]), st.randoms()
)
def test_any_json_values_have_a_structure(examples, random):
    structure = infer(*examples)
    for example in examples:
        structure.validate(example)
    assert infer(*random.sample(examples, len(examples))).to_json() == structure.to_json()
    assert Structure.from_json(structure.to_json()) == structure


def test_what_is_inferred_serves_as_an_example_for_more():
    rows = [{"span": [0, None, "ORG"], "default": "no"}, {"span": [0, 5, "LOC"], "default": False}]
    more = {"span": [2, 1, "X"], "default": [1]}
    found = infer(infer(*rows), more).nested_structure
    assert found == {"span": [INT, Optional(INT), TEXT], "default": ANY}


@given(st.lists(TENSORS, min_size=1, max_size=4), st.booleans(), st.booleans())
def test_a_column_gives_what_its_values_do_one_by_one(values, may_be_ragged, as_arrays):
    def outcome():
        try:
            return narrowing.narrowest(values, may_be_ragged=may_be_ragged)
        except TypeError as error:
            return str(error)

    if as_arrays:
        values = [np.zeros([len(x)] if type(x) is list else [], type(x)) for x in values]
    fast = outcome()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(narrowing, "_of_python", lambda *_: None)
        patch.setattr(narrowing, "_of_arrays", lambda *_: None)
        assert fast == outcome()


@pytest.mark.parametrize("irregular", [False, True])
def test_a_part_is_variant_if_is_leaf_holds_in_any_example(irregular):
    rows = [{"id": 1, "free": free} for free in ({}, {"x": 1}, None)]
    for order in itertools.permutations(rows):
        found = Structure.from_values(order, irregular=irregular, is_leaf=lambda x: x == {"x": 1})
        assert found == Nested({"id": INT, "free": ANY})


def test_the_batch_of_a_contract_fits_what_batching_makes():
    rows = [*ROWS, {"id": 3, "messages": [], "info": {"ids": [1]}}, ROWS[0] | {"info": {"ids": []}}]
    contract, axis = infer(*rows), {"messages": list, "tools": list}
    optional = {key: True for row in rows for key in row}
    for count in 1, 2, 3:
        for chosen in itertools.permutations(rows[:3], count):
            batch = nest.pad_and_stack([*chosen, rows[2]], axis=axis, allow_missing=optional)
            assert contract.batch("n").sizes_of(batch) == {"n": count + 1}
            assert contract.batch_shape(batch) == (count + 1,)
    batch = nest.pad_and_stack(rows, axis=axis, allow_missing=True)
    assert not any(problems(contract, row) for row in nest.unstack(batch, axis))
