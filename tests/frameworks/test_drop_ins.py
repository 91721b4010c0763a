"""Random nests go through each drop-in and through the real peer."""

import array
import collections
import copy
import inspect
import random

import attrs
import numpy as np
import pytest
import tensorflow as tf
import tree
from corpus import AttrsInDict, Data, Point
from tensorflow.python.data.util import nest as real_tf_data
from tensorflow.python.util import nest as real_tf_nest

import nest
from nest.compat import dm_tree, tf_data, tf_nest

PEERS = {tf_nest: real_tf_nest, tf_data: real_tf_data, dm_tree: tree}
PEER_NAMES = {"sequence_like": "_sequence_like"}
PLAIN = [list, tuple, collections.deque, lambda xs: Point(*[*xs, 0, 0][:2])]
PLAIN += [lambda xs, c=c: c(zip("cab", xs, strict=False)) for c in (dict, collections.OrderedDict)]
PLAIN += [lambda xs: collections.defaultdict(list, enumerate(xs))]
ALL = [*PLAIN, lambda xs: AttrsInDict(*[*xs, 0, 0][:2])]


def random_nest(rng, makers, depth=3):
    if depth == 0 or rng.random() < 0.25:
        return rng.choice([1, 2, None, "", b"", Data(1, 2)])  # dm-tree would index into text.
    children = [random_nest(rng, makers, depth - 1) for _ in range(rng.randint(0, 3))]
    return rng.choice(makers)(children)


def makers_for(module, name):
    """Leave out what the peer itself fails on; docs/porting.md has a row for each."""
    ranges, byte_arrays = [lambda xs: range(len(xs))], [lambda xs: bytearray(len(xs))]
    if module is dm_tree:
        is_rebuilding = name.startswith(("map", "traverse", "unflatten"))
        return ALL + ranges * (not is_rebuilding) + byte_arrays * (name in ("flatten", "is_nested"))
    is_shallow = name.endswith(("up_to", "paths")) or "shallow" in name
    is_rebuilding = name.startswith("map")
    return (PLAIN if is_shallow else ALL) + ranges + byte_arrays * (not is_rebuilding)


def random_pair(rng, makers):
    """Return a nest, and the same with at most one subtree replaced."""
    a = random_nest(rng, makers)
    paths = [
        path[: rng.randint(1, 3)] for path, _ in nest.flatten_with_path(a, registry=dm_tree._RULES)
    ]
    if not paths or rng.random() < 0.3:
        return a, a
    return a, nest.replace_at(
        a, rng.choice(paths), random_nest(rng, makers, 1), registry=dm_tree._RULES
    )


def pack(*arguments):
    return repr(arguments)


def rewrite(*arguments):
    return {tuple: "a tuple", int: 7}.get(type(arguments[-1])) and pack(*arguments)


def choose(subtree):
    return [False] * len(subtree) if type(subtree) is list else not isinstance(subtree, dict)


def arguments_for(name, a, b, rng, module):
    if name in ("pack_sequence_as", "unflatten_as"):
        return a, list(range(len(module.flatten(b))))
    if name.startswith("map_structure"):
        return (a, pack, b, b) if name.endswith("up_to") else (pack, a, b)
    if name.startswith("traverse"):
        return rewrite, a, rng.random() < 0.5
    if name == "get_traverse_shallow_structure":
        return choose, a
    if name == "sequence_like":
        return {"b": a, "a": b}, [1, 2]
    if name == "flatten_dict_items":
        return ({(1, (2, rng.randint(2, 3))): (a, b), 4: b},)
    return (a, b) if name.startswith("assert") or name.endswith("up_to") else (a,)


def outcome(function, arguments):
    try:
        result = function(*arguments)
        return repr(list(result) if inspect.isgenerator(result) else result)
    except (TypeError, ValueError, KeyError) as error:
        return error


FUNCTIONS = [(module, name) for module in PEERS for name in module.__all__ if name[0].islower()]


@pytest.mark.parametrize(("module", "name"), FUNCTIONS, ids=lambda x: getattr(x, "__name__", x))
def test_a_drop_in_answers_as_its_peer_does(module, name):
    ours, theirs = getattr(module, name), getattr(PEERS[module], PEER_NAMES.get(name, name))
    assert list(inspect.signature(ours).parameters) == list(inspect.signature(theirs).parameters)
    makers = makers_for(module, name)
    rng, results = random.Random(name), 0
    for _ in range(400):
        arguments = arguments_for(name, *random_pair(rng, makers), rng, module)
        expected, found = outcome(theirs, arguments), outcome(ours, arguments)
        if isinstance(expected, KeyError):
            continue  # TensorFlow accepts a namedtuple for a shallow tuple, then trips over it.
        if isinstance(expected, Exception):
            assert isinstance(found, type(expected)), (arguments, expected, found)
        else:
            assert found == expected, arguments
            results += 1
    assert results > 10


def test_composites_open_as_in_tf_nest():
    batch = nest.stack([tf.ragged.constant([[1], [2, 3]])] * 2)
    values = {"ragged": batch, "sparse": tf.sparse.from_dense([[0, 4]])}
    for module in (nest, tf_nest):
        flat = module.flatten(values, expand_composites=True)
        nest.testing.assert_equal(flat, tf.nest.flatten(values, expand_composites=True))
        nest.testing.assert_equal(module.pack_sequence_as(values, flat, True), values)


class Masked(tf.experimental.ExtensionType):
    values: tf.RaggedTensor
    mask: tf.Tensor
    label: str = "tokens"


COMPOSITES = {
    "sparse": lambda: tf.sparse.from_dense([[0, 4]]),
    "ragged": lambda: tf.ragged.constant([[[1], [2, 3]], [[4], []]]),
    "uniform": lambda: tf.RaggedTensor.from_uniform_row_length(tf.ragged.constant([[1], []]), 2),
    "slices": lambda: tf.IndexedSlices(tf.ones([1, 2]), tf.constant([0]), tf.constant([3, 2])),
    "extension type": lambda: Masked(tf.ragged.constant([[1], []]), [True]),
    "operator": lambda: tf.linalg.LinearOperatorDiag([1.0, 2.0]),
    "structured": lambda: tf.experimental.StructuredTensor.from_pyval({"a": [1, 2]}),
    "dataset": lambda: tf.data.Dataset.range(2),
    "optional": lambda: tf.experimental.Optional.from_value(1),
    "variable": lambda: tf.Variable(1.0),
    "tensor": lambda: tf.ones(1),
    "tensor array": lambda: tf.TensorArray(tf.float32, 1),
}


def text(value):
    spec = getattr(value, "_type_spec", None)
    return type(value), spec, list(map(repr, tf.nest.flatten(value, expand_composites=True)))


@pytest.mark.parametrize("make", COMPOSITES.values(), ids=COMPOSITES)
def test_every_composite_and_its_spec_open_as_in_tf_nest(make):
    value = make()
    spec, flat = tf.type_spec_from_value(value), tf.nest.flatten(value, expand_composites=True)
    for each in (value, spec):
        expected = tf.nest.flatten(each, expand_composites=True)
        assert list(map(repr, tf_nest.flatten(each, True))) == list(map(repr, expected))
        assert tf_nest.flatten(each) == [each]
        if len(expected) == len(flat) and not (each is spec and isinstance(value, tf.TensorArray)):
            packed = (module.pack_sequence_as(each, flat, True) for module in (tf_nest, tf.nest))
            assert text(next(packed)) == text(next(packed))
    if not isinstance(value, tf.TensorArray):
        tf_nest.assert_same_structure(value, spec, expand_composites=True)
        found = tf_nest.flatten_up_to(spec, value, expand_composites=True)
        assert list(map(repr, found)) == list(map(repr, flat))


def test_composites_have_tensorflows_paths_but_sparse_and_ragged_ones_nests():
    slices, sparse, masked = (COMPOSITES[name]() for name in ("slices", "sparse", "extension type"))
    paths = [list(tf_nest.yield_flat_paths(x, True)) for x in (slices, sparse, masked)]
    assert paths[0] == list(real_tf_nest.yield_flat_paths(slices, True))
    assert paths[1] == [("indices",), ("values",), ("dense_shape",)]
    assert paths[2] == [("Masked", 0, 0), ("Masked", 0, 1), ("Masked", 1)]


def test_composites_match_if_their_specs_have_a_common_supertype():
    rows = tf.ragged.constant([[1], []])
    for module in (tf.nest, tf_nest):
        module.assert_same_structure(Masked(rows, [True]), Masked(rows, [True] * 2), True, True)
        for other in (Masked(rows, [True], "other"), Masked(rows, [1]), COMPOSITES["slices"]()):
            with pytest.raises(ValueError):
                module.assert_same_structure(Masked(rows, [True]), other, True, True)


@pytest.mark.parametrize("name", ["sparse", "ragged", "uniform"])
def test_a_mapped_composite_keeps_its_static_shape_in_a_graph(name):
    value = COMPOSITES[name]()

    @tf.function(input_signature=[tf.type_spec_from_value(value)])
    def mapped(x):
        ours = tf_nest.map_structure(tf.identity, x, expand_composites=True)
        assert ours.shape.as_list() == x.shape.as_list() == value.shape.as_list()
        if name == "sparse":
            assert nest.map_structure(lambda t: t, x, expand_composites=True).shape == [1, 2]
        return ours

    assert text(mapped(value)) == text(value)


def test_components_that_contradict_the_templates_shape_win():
    for module in (nest, tf_nest):
        for template, value in [
            (COMPOSITES["sparse"](), tf.sparse.from_dense([1, 0, 2])),
            (COMPOSITES["uniform"](), tf.ragged.constant([[[1]], [[2], [], [3]]])),
        ]:
            flat = tf.nest.flatten(value, expand_composites=True)
            assert text(module.pack_sequence_as(template, flat, True)) == text(value)


@pytest.mark.parametrize(
    "container", [{"b": 1, "a": 2}, Point(1, 2), AttrsInDict(1, 2), collections.deque([1, 2])]
)
def test_the_private_names_answer_as_the_peers_do(container):
    for name in ("_yield_value", "_yield_sorted_items"):
        for each in (container, COMPOSITES["slices"](), iter("")):
            found, expected = (repr(list(getattr(m, name)(each))) for m in (tf_nest, real_tf_nest))
            assert found == expected
    assert tf_nest._is_namedtuple(container) == real_tf_nest._is_namedtuple(container)
    for module in (tf_nest, dm_tree):
        assert module._sequence_like(container, "xy") == PEERS[module]._sequence_like(
            container, "xy"
        )


@pytest.mark.parametrize("module", [tf_nest, tf_data])
@pytest.mark.parametrize("base", [object, tuple, collections.deque])
def test_tf_unflatten_is_called_on_the_instance(module, base):
    class Tagged(base):
        def __tf_flatten__(self):
            return "metadata", (self.value,)

        def __tf_unflatten__(self, metadata, components):
            return self.tag, metadata, components

    tagged = Tagged()
    tagged.tag, tagged.value = "tag", 1
    for each in (module, PEERS[module]):
        assert each.flatten(tagged) == [1]
        assert each.map_structure(str, tagged) == ("tag", "metadata", ("1",))
        assert each.pack_sequence_as((tagged,), [2]) == (("tag", "metadata", (2,)),)


def stored(base, **methods):
    """Return an instance of a subclass of `base` that has two items."""
    cls = type("Subclass", (base,), methods)
    return cls({"b": 2, "a": 1} if hasattr(base, "keys") else [1, 2])


def tenfold(base):
    return stored(base, __getitem__=lambda self, key: base.__getitem__(self, key) * 10)


@attrs.define
class TenfoldField:
    x: int

    def __getattribute__(self, name):
        value = object.__getattribute__(self, name)
        return value * 10 if name == "x" else value


ALWAYS_CALLED = [collections.UserDict, collections.ChainMap, collections.UserList]
SOMETIMES_CALLED = [dict, collections.OrderedDict, collections.Counter]
NEVER_CALLED = [list, tuple, collections.deque]
READERS = [(module, name) for module, name in FUNCTIONS if name.startswith(("flat", "yield"))]
READERS.remove((tf_nest, "flatten_dict_items"))


@pytest.mark.parametrize("base", ALWAYS_CALLED + SOMETIMES_CALLED + NEVER_CALLED)
def test_a_subclass_is_read_through_its_getitem_wherever_the_peer_does_so(base):
    for module, name in READERS:
        arguments = [tenfold(base)] * (1 + name.endswith("up_to"))
        found, expected = (outcome(getattr(m, name), arguments) for m in (module, PEERS[module]))
        assert found == expected, (module, name)


@pytest.mark.parametrize("module", PEERS)
def test_overridden_keys_and_fields_are_read_as_the_peer_reads_them(module):
    structure = stored(collections.UserDict, keys=lambda self: ["b"]), TenfoldField(1)
    assert module.flatten(structure) == PEERS[module].flatten(structure) == [2, 10]
    assert module.map_structure(str, structure[0]).data == {"b": "2", "a": 1}


@pytest.mark.parametrize("module", PEERS)
def test_a_copy_that_would_read_as_other_children_is_refused(module):
    for container in (*map(tenfold, ALWAYS_CALLED), TenfoldField(1)):
        with pytest.raises(nest.StructureError, match=r"Cannot rebuild the \w+ at \[0\]: reading"):
            module.map_structure(abs, (container,))
    with pytest.raises(nest.StructureError, match="Convert it to a plain dict"):
        module.map_structure_up_to({"a": 0, "b": tenfold(dict)}, abs, {"a": 0, "b": tenfold(dict)})


@pytest.mark.parametrize("module", PEERS)
@pytest.mark.parametrize("base", [collections.UserDict, dict])
def test_a_subclass_that_decodes_what_it_encodes_is_rebuilt_with_its_attributes(module, base):
    class Negated(base):
        def __getitem__(self, key):
            return -super().__getitem__(key)

        def __setitem__(self, key, value):
            super().__setitem__(key, -value)

    negated = Negated()
    negated["a"], negated.name = 1, "kept"
    found = module.map_structure_up_to(negated, lambda x: x + 1, negated)
    assert (type(found), found["a"], found.name, negated["a"]) == (Negated, 2, "kept", 1)
    assert tf.nest.flatten(found) == tf.nest.flatten(
        real_tf_nest.map_structure_up_to(negated, lambda x: x + 1, negated)
    )


@pytest.mark.parametrize("module", PEERS)
def test_a_subclass_that_copies_what_it_gives_is_rebuilt(module):
    class Copying(collections.UserDict):
        def __getitem__(self, key):
            return copy.deepcopy(self.data[key])

    copying = Copying(a=(np.array([1, np.nan]), 2.5))
    found, expected = (m.map_structure(np.negative, copying) for m in (module, PEERS[module]))
    assert (type(found), repr(found)) == (Copying, repr(expected))


def test_checking_a_copy_leaves_the_inputs_cache_alone():
    class Caching(collections.UserDict):
        def __getitem__(self, key):
            if key not in self.latest:
                self.latest.clear()
                self.latest[key] = self.data[key]
            return self.latest[key]

    caching = Caching(a=1, b=2)
    caching.latest = {}
    assert (dm_tree.map_structure(str, caching)["b"], caching["b"]) == ("2", 2)


@pytest.mark.parametrize("mapping", [{"b": 1, "a": (2,)}, collections.UserDict(a=1)])
@pytest.mark.parametrize("method", ["keys", "values", "items"])
def test_dm_tree_stops_at_a_dict_view_where_its_peer_does(mapping, method):
    view = getattr(mapping, method)()
    assert dm_tree.flatten_with_path([view]) == [((0,), view)]
    for name, *arguments in [
        ("flatten", [view]),
        ("flatten_with_path", [view]),
        ("flatten_up_to", [view], [view]),
        ("flatten_with_path_up_to", [view], [view]),
        ("flatten_with_path_up_to", [0] * len(view), view, False),
        ("map_structure", str, [view]),
        ("map_structure_up_to", [0] * len(view), str, view),
        ("traverse_with_path", rewrite, [view]),
    ]:
        assert getattr(dm_tree, name)(*arguments) == getattr(tree, name)(*arguments), name
    for module in (dm_tree, tree):
        with pytest.raises(TypeError):
            module.flatten_up_to([view], [0])


@pytest.mark.parametrize("flat", [array.array("i", [1, 2]), memoryview(b"12"), bytearray(b"12")])
@pytest.mark.parametrize("module", PEERS)
def test_a_buffer_is_a_flat_sequence_if_it_is_one_to_the_peer(module, flat):
    name = "unflatten_as" if module is dm_tree else "pack_sequence_as"
    found, expected = (outcome(getattr(m, name), [(0, 0), flat]) for m in (module, PEERS[module]))
    assert found == expected or type(found) is type(expected) is TypeError


class SubPoint(Point):
    pass


class SubAttrs(AttrsInDict):
    pass


class Pair(tuple):
    pass


@pytest.mark.parametrize(
    "value",
    [
        *(1, {}, (1, 2), Pair((1, 2)), Point(1, 2), SubPoint(1, 2), Point),
        *(Data(1, 2), AttrsInDict(1, 2), SubAttrs(1, 2), AttrsInDict),
    ],
    ids=repr,
)
def test_the_predicates_agree_with_tensorflows(value):
    assert tf_nest.is_attrs(value) == real_tf_nest.is_attrs(value)
    assert tf_nest.is_mapping(value) == real_tf_nest.is_mapping(value)
    for strict in (False, True):
        assert tf_nest.is_namedtuple(value, strict) == real_tf_nest.is_namedtuple(value, strict)
