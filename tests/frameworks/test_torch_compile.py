import collections
import dataclasses
import functools

import pytest
import torch
from corpus import KINDS, Data, Point, nested
from programs import run

import nest
from nest.compat import dm_tree, tf_nest

IS_TRACED = torch.__version__ >= "2.12"
needs_tracing = pytest.mark.skipif(not IS_TRACED, reason="fullgraph=True needs PyTorch 2.12")

TRACED = [
    *("list", "tuple", "namedtuple", "typed namedtuple", "dict", "int keys"),
    *(["OrderedDict"] if torch.__version__.startswith("2.13.") else []),
    *("defaultdict", "dataclass", "slotted dataclass", "static field"),
    *("attrs", "unslotted attrs", "registered", "dict subclass"),
]


class Ordered(collections.OrderedDict):
    pass


def sample():
    return {"b": [torch.ones(2), Point(torch.ones(2), torch.ones(2))], "a": torch.ones(2)}


def step(x):
    doubled = nest.pack_sequence_as(x, [leaf * 2 for leaf in nest.flatten(x)])
    return nest.map_structure(torch.add, x, doubled)


def negated(x):
    return nest.map_structure(torch.neg, x)


def through_layout(x):
    leaves, layout = nest.flatten_with_layout(x)
    return layout.pack([a + b for a, b in zip(leaves, layout.flatten(x), strict=True)])


def add_one(subtree):
    return subtree + 1 if isinstance(subtree, torch.Tensor) else None


def breaking(leaf):
    torch._dynamo.graph_break()
    return leaf + 1


def scaled(path, leaf):
    return leaf * len(path)


_, OUTER = nest.flatten_with_layout({"a": 0, "b": 0})
_, LAYOUT = nest.flatten_with_layout(sample())

ONE_GRAPH = {
    "layout": through_layout,
    "eager layout": lambda x: LAYOUT.pack([leaf * 2 for leaf in LAYOUT.flatten(x)]),
    "layout's parts": lambda x: (OUTER.flatten_up_to(x)[0] * LAYOUT.num_leaves, LAYOUT.paths),
    "top down": lambda x: nest.traverse(add_one, x),
    "bottom up": lambda x: nest.traverse(add_one, x, top_down=False),
    "only": lambda x: nest.map_structure(torch.neg, [x, "text", 1], only=torch.Tensor),
    "only, packed": lambda x: nest.pack_sequence_as(
        [x, 1], nest.flatten([2, negated(x)], only=torch.Tensor), only=torch.Tensor
    ),
    "only containers": lambda x: nest.map_structure(lambda p: p.x + p.y, x, only=Point),
    "only with paths": lambda x: nest.map_structure_with_path(scaled, [x, 1], only=torch.Tensor),
    "paths": lambda x: [scaled(*pair) for pair in nest.flatten_with_path(x)],
    "is_leaf": lambda x: nest.map_structure(sum, x, is_leaf=lambda s: isinstance(s, tuple)),
    "up to": lambda x: nest.map_structure_up_to([0], step, [x]),
    "checks": lambda x: (nest.assert_same_structure(x, x), nest.is_nested(x), -x["a"]),
    "composites": lambda x: nest.map_structure(torch.neg, x, expand_composites=True),
    "broadcast": lambda x: nest.broadcast_prefix({"a": x["a"], "b": -x["a"]}, x),
    "transpose": lambda x: nest.transpose_structure([0, 0], [x, step(x)]),
}
ANY_GRAPHS = {
    "graph break": lambda x: nest.map_structure(breaking, x),
    "at": lambda x: nest.replace_at(x, ("a",), -nest.get_at(x, ("b", 1, "x"))),
    "partition": lambda x: nest.combine(*nest.partition(lambda leaf: leaf.sum() > 1, x)),
    "path dict": lambda x: nest.from_path_dict(x, nest.to_path_dict(x)),
    "stack": lambda x: nest.stack([x, x]),
    "ravel": lambda x: nest.ravel(x)[0],
    "structure": lambda x: nest.Structure.from_value(x).to_json(),
    "drop-ins": lambda x: tf_nest.map_structure(torch.neg, dm_tree.map_structure(torch.neg, x)),
}


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch._dynamo.reset()


def compiled(function, fullgraph=False):
    """Return `function` compiled, and the list that its graphs will go to."""
    graphs = []

    def backend(graph, _):
        graphs.append(graph)
        return graph

    return torch.compile(function, fullgraph=fullgraph, backend=backend), graphs


def assert_same(found, expected):
    nest.testing.assert_equal(*map(nest.flatten_with_layout, (found, expected)))


def check(function, x, fullgraph=False):
    fast, graphs = compiled(function, fullgraph)
    for _ in range(2):
        x = nest.map_structure(torch.rand_like, x)
        assert_same(fast(x), function(x))
    assert not fullgraph or len(graphs) == 1


def container(kind):
    make, _ = KINDS[kind]
    return make(torch.ones(2), [torch.ones(3)])


@needs_tracing
@pytest.mark.parametrize("kind", TRACED)
def test_one_graph_is_traced_through_each_container(kind):
    check(step, container(kind), fullgraph=True)


@needs_tracing
@pytest.mark.parametrize("name", ONE_GRAPH)
def test_one_graph_is_traced_through_each_operation(name):
    check(ONE_GRAPH[name], sample(), fullgraph=True)


@needs_tracing
def test_deep_nests_are_traced():
    check(negated, nested(20, lambda x: {"k": [x]}, torch.ones(1)), fullgraph=True)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if not (IS_TRACED and kind in TRACED)])
def test_any_container_gives_the_eager_result(kind):
    if kind == "SortedDict" and torch.__version__ < "2.7":
        pytest.skip("PyTorch miscompiles its constructor, with or without nest")
    check(negated, container(kind))


@pytest.mark.parametrize("name", ANY_GRAPHS if IS_TRACED else ANY_GRAPHS | ONE_GRAPH)
def test_any_operation_gives_the_eager_result(name):
    check((ONE_GRAPH | ANY_GRAPHS)[name], sample())


def test_after_a_graph_break_nest_itself_is_not_compiled():
    fast, graphs = compiled(lambda x: (nest.map_structure(breaking, x), nest.stack([x, x])))
    fast(sample())
    operations = {node.name for graph in graphs for node in graph.graph.nodes}
    assert "add" in operations and "stack" not in operations


@needs_tracing
@pytest.mark.filterwarnings("error:Dynamo does not know")
def test_cuts_of_plain_tensors_are_traced_and_an_axis_nest_runs_eagerly():
    def cuts(x):
        return nest.unstack(nest.concatenate(nest.split(x, 1)))

    def with_axis(x):
        return nest.pad_and_stack(nest.split(x, 1, {"a": 1}), axis={"a": 1})

    x = {"a": torch.arange(4.0).reshape(2, 2)}
    nest.testing.assert_equal(compiled(cuts, fullgraph=True)[0](x), cuts(x))
    nest.testing.assert_equal(compiled(with_axis)[0](x), with_axis(x))


def test_a_function_of_nests_may_be_compiled_itself():
    fast, _ = compiled(nest.map_structure_with_path)
    x = container("list")
    assert_same(fast(scaled, x), nest.map_structure_with_path(scaled, x))


def test_a_mismatch_raises_nests_own_error():
    fast, _ = compiled(lambda x, y: nest.map_structure(torch.add, x, y))
    with pytest.raises(nest.StructureError, match=r"at \['b'\]: the first has 2 items"):
        fast(sample(), {**sample(), "b": []})


def test_an_error_in_func_keeps_its_class_and_gets_its_path():
    fast, _ = compiled(lambda x: nest.map_structure(lambda leaf: {}["absent"], x))
    with pytest.raises(KeyError) as caught:
        fast(sample())
    assert caught.value.__notes__ == ["Raised while nest was at ['a']."]


def test_compiled_code_follows_a_change_of_rules(registry):
    fast, _ = compiled(lambda x: nest.map_structure(sum, x, registry=registry))
    x = [(torch.ones(2), torch.ones(2))]
    assert_same(fast(x), [(torch.tensor(2.0), torch.tensor(2.0))])
    nest.register_leaf(tuple, registry=registry)
    assert_same(fast(x), [torch.full([2], 2.0)])


def test_a_wrapper_is_not_skipped():
    @functools.wraps(nest.map_structure)
    def twice(func, x):
        return nest.map_structure(func, nest.map_structure(func, x))

    check(lambda x: twice(torch.exp, x), sample())


@needs_tracing
def test_equal_layouts_share_a_graph_and_others_get_their_own():
    fast, graphs = compiled(lambda leaves, layout: layout.pack([-t for t in leaves]), True)
    a, b = torch.ones(1), torch.zeros(1)
    nests = [{"a": a, "b": b}, {"a": b, "b": a}, {"b": b, "a": a}, {"a": a, "c": b}, Data(a, b)]
    for x in nests:
        assert_same(fast(*nest.flatten_with_layout(x)), negated(x))
    assert len(graphs) == len(nests) - 1


def test_a_layout_made_in_compiled_code_serves_outside_it():
    fast, _ = compiled(lambda x: nest.flatten_with_layout(step(x)), IS_TRACED)
    leaves, layout = fast(sample())
    assert layout == LAYOUT == layout and hash(layout) == hash(LAYOUT)
    assert_same(layout.pack(layout.flatten(layout.pack(leaves))), step(sample()))


@pytest.mark.parametrize("cls", [collections.OrderedDict, Ordered])
def test_a_state_dict_keeps_its_metadata(cls):
    state = cls(w=torch.ones(1))
    state._metadata = {"version": 1}
    fast, _ = compiled(negated)
    assert_same(fast(state), negated(state))
    assert fast(state)._metadata == {"version": 1}


def test_a_deque_breaks_the_graph_and_so_keeps_its_maxlen():
    assert compiled(negated)[0](collections.deque([torch.ones(1)], 3)).maxlen == 3


@needs_tracing
def test_one_graph_is_refused_for_a_deque():
    with pytest.raises(torch._dynamo.exc.Unsupported, match="a_deque_would_lose_its_maxlen"):
        compiled(negated, fullgraph=True)[0](collections.deque([torch.ones(1)], 3))


@needs_tracing
def test_nest_is_not_compiled_in_pieces_after_the_collector_was_frozen():
    program = """
        import gc, nest, torch
        nest.pad_and_stack
        gc.freeze()
        collate = torch.compile(lambda rows: nest.pad_and_stack(rows) + 1, backend="eager")
        print(collate([torch.ones(2), torch.ones(1)]).tolist())
        print(torch._dynamo.utils.counters["frames"]["total"])
    """
    batch, frames = run(program).splitlines()
    assert batch == "[[2.0, 2.0], [2.0, 1.0]]" and int(frames) < 10  # In pieces, it is over 40.


def test_gradients_flow_through_a_compiled_map():
    x = collections.OrderedDict(w=torch.ones(2, requires_grad=True))
    torch.compile(step, backend="aot_eager")(x)["w"].sum().backward()
    assert x["w"].grad.tolist() == [3, 3]


@dataclasses.dataclass
class Measured:
    x: torch.Tensor

    def __post_init__(self):
        self.size = len(self.x)
        self.total = self.x.sum()
        self.calls = 0
        self.history = []


def measuring(x):
    first = nest.map_structure(lambda leaf: leaf[:1] * 2, x)
    return first.x * first.size + first.total + first.calls


@needs_tracing
@pytest.mark.parametrize("wrap", [Measured, lambda x: x], ids=["given", "made inside"])
def test_one_graph_is_traced_through_a_derived_attribute(wrap):
    def function(x):
        return measuring(Measured(x) if isinstance(x, torch.Tensor) else x)

    check(function, wrap(torch.ones(3)), fullgraph=True)


def test_a_compiled_map_keeps_settings_and_derives_the_rest():
    record = Measured(torch.ones(3))
    record.calls, record.size = 7, 100
    found = compiled(negated)[0](record)
    assert (found.calls, found.size, found.total) == (7, 100, -3)


@pytest.mark.parametrize("rows", [3, 1])
def test_a_compiled_map_keeps_a_tensor_that_was_set_by_hand(rows):
    @dataclasses.dataclass
    class Averaged:
        x: torch.Tensor

        def __post_init__(self):
            self.average = self.x * 1

    record = Averaged(torch.ones(3))
    fast, _ = compiled(lambda x: nest.map_structure(lambda leaf: -leaf[:rows], x))
    assert fast(record).average.tolist() == [-1] * rows
    record.average = torch.zeros(3)
    assert fast(record).average.tolist() == [0] * 3


def test_a_compiled_map_does_not_normalise_again():
    @dataclasses.dataclass
    class Image:
        x: torch.Tensor

        def __post_init__(self):
            self.x /= 2
            self.total = self.x.sum()

    image = Image(torch.full([2], 2.0))
    part = compiled(lambda x: nest.map_structure(lambda leaf: leaf[:1], x))[0](image)
    assert (part.x.tolist(), image.x.tolist()) == ([1], [1, 1])
    assert repr(part.total) == "<unavailable Image.total>"


@needs_tracing
@pytest.mark.parametrize("kind", ["deque", "list subclass", "dict"])
def test_nested_graph_breaks_give_the_eager_result(kind):
    with torch._dynamo.config.patch(nested_graph_breaks=True):
        check(negated, container(kind))
        check(ANY_GRAPHS["graph break"], container(kind))


@dataclasses.dataclass
class Listed:
    x: object

    def __post_init__(self):
        self.sizes = []
        self.sizes.append(len(self.x))


def test_a_layout_whose_packing_breaks_the_graph_still_packs():
    x = Listed(torch.ones(2))
    fast, _ = compiled(through_layout, False)
    assert_same(fast(x), through_layout(x))
