"""Other libraries' registrations, by default and by `register_from`, beside those libraries."""

import collections
import dataclasses
import pickle

import jax
import jax.numpy as jnp
import optree
import pytest
import torch
import torch.utils._pytree as torch_pytree
from jax.experimental import sparse
from programs import run
from versions import since

import nest
from nest.compat import dm_tree, tf_nest


@jax.tree_util.register_pytree_node_class
class Scaled:
    def __init__(self, values, scale):
        self.values, self.scale = values, scale

    def tree_flatten(self):
        return (self.values,), self.scale

    @classmethod
    def tree_unflatten(cls, scale, children):
        return cls(*children, scale)


@dataclasses.dataclass
class Attention:
    heads: int
    value: object
    query: object


jax.tree_util.register_dataclass(Attention, ["query", "value"], ["heads"])


class Table(collections.UserDict):
    """Each library takes it in the order of insertion."""


jax.tree_util.register_pytree_with_keys(
    Table,
    lambda table: ([(jax.tree_util.DictKey(k), v) for k, v in table.items()], tuple(table)),
    lambda keys, values: Table(zip(keys, values, strict=True)),
)
torch_pytree.register_pytree_node(
    Table,
    lambda table: (list(table.values()), list(table)),
    lambda values, keys: Table(zip(keys, values, strict=True)),
    flatten_with_keys_fn=lambda t: ([(torch_pytree.MappingKey(k), v) for k, v in t.items()], [*t]),
)
torch_pytree.register_pytree_node(
    Scaled, lambda s: ([s.values], s.scale), lambda children, scale: Scaled(*children, scale)
)


def adopting(library, **options):
    registry = nest.Registry()
    nest.register_from(library, registry=registry, **options)
    return registry


def double(x):
    return x * 2


def assert_as_in_jax(tree):
    registry = adopting("jax")
    nest.register_node(type(None), lambda _: ((), None), lambda *_: None, registry=registry)
    leaves, treedef = jax.tree.flatten(tree)
    found, layout = nest.flatten_with_layout(tree, registry=registry)
    assert leaves
    for ours in (found, nest.flatten(tree, registry=registry)):
        assert list(map(id, ours)) == list(map(id, leaves))
    new = [object() for _ in leaves]
    fresh = iter(new)
    mapped = nest.map_structure(lambda *_: next(fresh), tree, tree, registry=registry)
    for rebuilt in (mapped, layout.pack(new), nest.pack_sequence_as(tree, new, registry=registry)):
        assert jax.tree.flatten(rebuilt) == (new, treedef)
    assert hash(layout) == hash(nest.flatten_with_layout(mapped, registry=registry)[1])
    assert {type(key) for path in layout.paths for key in path} <= {str, int}


@pytest.mark.parametrize(
    "tree",
    [
        Scaled([1.0, {"b": 2.0, "a": 3.0}], 0.5),
        Attention(8, 1.0, 2.0),
        Table(b=1.0, a=Table()),
        jax.tree_util.Partial(max, 1.0, key=2.0),
    ],
    ids=lambda tree: type(tree).__name__,
)
def test_leaves_and_rebuilt_trees_are_jaxs_own(tree):
    assert_as_in_jax(tree)


def test_a_meta_field_is_not_mapped_and_must_match():
    registry, layer = adopting("jax"), Attention(8, 1, 2)
    assert nest.map_structure(double, layer, registry=registry) == Attention(8, 2, 4)
    with pytest.raises(nest.StructureError, match="context"):
        nest.assert_same_structure(layer, Attention(4, 1, 2), registry=registry)


@pytest.mark.parametrize("library", ["jax", "torch"])
def test_paths_and_errors_have_plain_entries_in_the_librarys_order(library):
    registry, tree = adopting(library), Table(b=Scaled(1, 0), a="text")
    assert nest.flatten_with_path(tree, registry=registry) == [(("b", 0), 1), (("a",), "text")]
    assert nest.get_at(tree, ("b", 0), registry=registry) == 1
    with pytest.raises(TypeError) as caught:
        nest.map_structure(abs, tree, registry=registry)
    assert caught.value.__notes__ == ["Raised while nest was at ['a']."]
    with pytest.raises(nest.StructureError, match=r"run out at \['a'\]"):
        nest.pack_sequence_as(tree, [1], registry=registry)


@pytest.mark.parametrize("library", ["jax", "torch"])
def test_an_adopted_mapping_matches_a_dict_by_key(library):
    summed = nest.map_structure(max, Table(b=1, a=2), {"a": 0, "b": 5}, registry=adopting(library))
    assert type(summed) is Table and list(summed.items()) == [("b", 5), ("a", 2)]


@pytest.mark.parametrize("library", ["jax", "torch"])
def test_standard_containers_and_arrays_keep_nests_rules(library):
    tree = [
        None,
        collections.OrderedDict(b=1, a=2),
        collections.defaultdict(int, b=3, a=4),
        collections.deque([5]),
        collections.namedtuple("Pair", "x y")(6, 7),
        torch.ones(2).max(0),
        sparse.BCOO.fromdense(jnp.eye(2)),
    ]
    assert (
        nest.flatten_with_layout(tree, registry=adopting(library))[1]
        == (nest.flatten_with_layout(tree)[1])
    )


def test_a_direct_registration_wins_whenever_it_was_made():
    registry = nest.Registry()
    nest.register_leaf(Scaled, registry=registry)
    nest.register_from("jax", registry=registry)
    nest.register_node(Attention, lambda a: ([a.heads], None), Attention, registry=registry)
    tree = [Scaled(1, 2), Attention(8, 1, 2), Table(b=1, a=2)]
    assert nest.flatten(tree, registry=registry) == [tree[0], 8, 1, 2]
    nest.unregister("jax", registry=registry)
    assert nest.flatten(tree, registry=registry) == [tree[0], 8, 2, 1]


def test_a_class_may_be_registered_with_the_library_afterwards():
    registry, late = adopting("jax"), type("Late", (), {})
    jax.tree_util.register_pytree_node(late, lambda _: ([7], None), lambda *_: late())
    assert nest.flatten(late(), registry=registry) == [7]


@pytest.mark.parametrize("library", ["jax", "torch"])
def test_registries_and_layouts_pickle(library):
    registry = pickle.loads(pickle.dumps(adopting(library)))
    leaves, layout = nest.flatten_with_layout(Table(b=1, a=Scaled(2, 3)), registry=registry)
    loaded = pickle.loads(pickle.dumps(layout))
    assert (leaves, loaded, hash(loaded)) == ([1, 2], layout, hash(layout))
    assert vars(loaded.pack([10, 20])["a"]) == {"values": 20, "scale": 3}


def test_loading_says_that_the_library_lacks_the_class(monkeypatch):
    saved = pickle.dumps(nest.flatten_with_layout(Table(), registry=adopting("torch"))[1])
    monkeypatch.delitem(torch_pytree.SUPPORTED_NODES, Table)
    with pytest.raises(nest.StructureError, match="Register Table with torch"):
        pickle.loads(saved)


def test_an_optree_namespace_is_opened_as_optree_does():
    optree.register_pytree_node(
        Scaled,
        lambda s: ((s.scale, s.values), None, ("scale", "values")),
        lambda _, children: Scaled(*reversed(children)),
        namespace="nest's tests",
    )
    tree, registry = [Scaled([1, 2], 3)], adopting("optree", namespace="nest's tests")
    paths, leaves, _ = optree.tree_flatten_with_path(tree, namespace="nest's tests")
    assert nest.flatten_with_path(tree, registry=registry) == list(zip(paths, leaves, strict=True))
    [theirs] = optree.tree_map(double, tree, namespace="nest's tests")
    assert vars(nest.map_structure(double, tree, registry=registry)[0]) == vars(theirs)
    nest.register_from("optree", registry=(without := nest.Registry(parent=None)))
    assert nest.flatten(tree, registry=without) == tree


@since("transformers", "4.56")
def test_a_registered_transformers_cache_is_opened_as_torch_does():
    transformers = pytest.importorskip("transformers")
    from transformers.integrations.executorch import register_dynamic_cache_export_support

    register_dynamic_cache_export_support()
    cache, registry = transformers.DynamicCache(), adopting("torch")
    for layer in range(2):
        cache.update(torch.rand(1, 2, 3, 4), torch.rand(1, 2, 3, 4), layer)
    leaves = torch_pytree.tree_leaves(cache)
    assert len(leaves) == 4
    assert list(map(id, nest.flatten(cache, registry=registry))) == list(map(id, leaves))
    ours = torch_pytree.tree_flatten(nest.map_structure(double, cache, registry=registry))
    nest.testing.assert_equal(ours, torch_pytree.tree_flatten(torch_pytree.tree_map(double, cache)))


def test_flax_nnx_models_and_states_are_opened_as_jax_does():
    nnx = pytest.importorskip("flax.nnx", exc_type=ImportError)
    model = nnx.Sequential(nnx.Linear(2, 2, rngs=nnx.Rngs(0)), nnx.relu)
    for tree in (nnx.Param(jnp.ones(1)), nnx.state(model), model):
        assert_as_in_jax(tree)


def test_flax_linen_and_optax_states_are_opened_as_jax_does():
    flax, optax = pytest.importorskip("flax"), pytest.importorskip("optax")
    from flax.training.train_state import TrainState

    layer = flax.linen.Dense(2)
    params = flax.core.freeze(layer.init(jax.random.key(0), jnp.ones(2)))
    boxed = flax.linen.Partitioned(jnp.ones(2), ("model",))
    state = TrainState.create(apply_fn=layer.apply, params=params, tx=optax.adamw(0.1))
    for tree in (params, boxed, state, optax.MultiSteps(optax.sgd(0.1), 2).init(params)):
        assert_as_in_jax(tree)


def test_equinox_modules_are_opened_as_jax_does():
    equinox = pytest.importorskip("equinox")
    assert_as_in_jax(equinox.nn.MLP(2, 2, 2, 1, key=jax.random.key(0)))


def test_an_nnx_model_trains_with_optax_while_nest_does_the_tree_work():
    nnx, optax = pytest.importorskip("flax.nnx", exc_type=ImportError), pytest.importorskip("optax")
    registry, optimizer = adopting("jax"), optax.adam(0.1)
    graph, params = nnx.split(nnx.Linear(2, 1, rngs=nnx.Rngs(0)))
    x = jnp.array([[1.0, 0.0], [0.0, 1.0], [1.0, 1.0]])
    _, layout = nest.flatten_with_layout(params, registry=registry)

    @jax.jit
    @jax.value_and_grad
    def loss(leaves):
        return jnp.mean((nnx.merge(graph, layout.pack(leaves))(x) - 3) ** 2)

    state, losses = optimizer.init(nest.map_structure(jnp.asarray, params, registry=registry)), []
    for _ in range(5):
        value, gradients = loss(layout.flatten(params, registry=registry))
        updates, state = optimizer.update(layout.pack(gradients), state)
        params = nest.map_structure(jnp.add, params, updates, registry=registry)
        losses.append(float(value))
    assert losses == sorted(set(losses), reverse=True)
    assert list(nest.to_path_dict(params, registry=registry)) == ["bias/value", "kernel/value"]


def test_by_default_a_leaf_is_opened_as_jax_opens_it_unless_one_opts_out(registry):
    tree = Scaled([1, 2], 3)
    assert vars(nest.map_structure(double, tree)) == {"values": [2, 4], "scale": 3}
    nest.register_leaf(Scaled, registry=registry)
    for opted_out in (registry, nest.Registry(parent=None)):
        assert nest.flatten(tree, registry=opted_out) == [tree]
    assert tf_nest.flatten(tree) == dm_tree.flatten(tree) == [tree]


def test_by_default_a_record_has_the_static_fields_that_jax_was_told():
    layer = Attention(8, 1, 2)
    assert nest.map_structure(double, layer) == Attention(8, 2, 4)
    assert nest.flatten_with_path(layer) == [(("value",), 1), (("query",), 2)]
    layout = pickle.loads(pickle.dumps(nest.flatten_with_layout(layer)[1]))
    assert layout.pack([3, 4]) == Attention(8, 3, 4)
    structure = nest.Structure.from_value(layer)
    assert nest.Structure.from_json(structure.to_json(), types=[Attention]) == structure


def test_json_that_was_saved_before_the_static_fields_counted_still_loads():
    @dataclasses.dataclass
    class Block:
        heads: int
        query: int

    saved = nest.Structure.from_value(Block(8, 1))
    text = saved.to_json()
    jax.tree_util.register_dataclass(Block, data_fields=["query"], meta_fields=["heads"])
    loaded = nest.Structure.from_json(text, types=[Block])
    assert loaded == saved and loaded.to_json() == text and loaded.zeros() == Block(0, 0)
    loaded.validate(Block(4, 2))


def test_by_default_a_mapping_keeps_nests_rules():
    assert nest.flatten(Table(b=1, a=2)) == [2, 1]


GLOBAL = vars(optree.registry)["__GLOBAL_NAMESPACE"]
LATE = {
    "jax": lambda cls: jax.tree_util.register_pytree_node(cls, lambda _: ([7], None), cls),
    "torch": lambda cls: torch_pytree.register_pytree_node(cls, lambda _: ([7], None), cls),
    "optree": lambda cls: optree.register_pytree_node(
        cls, lambda _: ([7], None), cls, namespace=GLOBAL
    ),
}


@pytest.mark.parametrize("register", LATE.values(), ids=LATE)
def test_a_registration_counts_even_after_nest_has_met_the_class(register, registry):
    late = type("Late", (), {})()
    assert nest.flatten([late]) == nest.flatten([late], registry=registry) == [late]
    register(type(late))
    assert nest.is_nested(late)
    assert nest.flatten([late]) == nest.flatten([late], registry=registry) == [7]


def holding(number):
    return lambda _: ([number], None)


# How to register a class so that it holds a number, how to unregister it, and nest's registry.
OWN = "nest's changes"
CHANGING = {
    "torch": (
        lambda cls, n: torch_pytree._private_register_pytree_node(cls, holding(n), cls),
        torch_pytree.SUPPORTED_NODES.pop,  # It has no public way to register anew.
        lambda: None,
    ),
    "optree": (
        lambda cls, n: optree.register_pytree_node(cls, holding(n), cls, namespace=GLOBAL),
        lambda cls: optree.unregister_pytree_node(cls, namespace=GLOBAL),
        lambda: None,
    ),
    "a namespace of optree": (
        lambda cls, n: optree.register_pytree_node(cls, holding(n), cls, namespace=OWN),
        lambda cls: optree.unregister_pytree_node(cls, namespace=OWN),
        lambda: nest.Registry(adopting("optree", namespace=OWN)),
    ),
}


@pytest.mark.parametrize(("register", "unregister", "rules"), CHANGING.values(), ids=CHANGING)
def test_a_change_counts_that_leaves_as_many_classes_registered(register, unregister, rules):
    a, b = both = [type(name, (), {})() for name in "AB"]
    registry = rules()
    register(type(a), 1)
    assert nest.flatten(both, registry=registry) == [1, b]
    unregister(type(a)), register(type(a), 2)
    assert nest.flatten(both, registry=registry) == [2, b]
    unregister(type(a)), register(type(b), 3)
    assert nest.flatten(both, registry=registry) == [a, 3]
    unregister(type(b))
    assert not nest.is_nested(b, registry=registry)


def test_a_registration_that_torch_overwrites_counts():
    @dataclasses.dataclass
    class Pair:
        a: int
        b: int

    registry = adopting("torch")
    torch.export.register_dataclass(Pair, serialized_type_name="tests.Pair")
    assert nest.flatten(Pair(1, None), registry=registry) == [1]
    with pytest.warns(UserWarning, match="Overwriting"):
        torch_pytree._private_register_pytree_node(Pair, holding(7), Pair)
    assert nest.flatten(Pair(1, None), registry=registry) == [7]


@pytest.mark.parametrize("name", ["GetAttrKey", "DictKey", "MappingKey", "SequenceKey"])
@pytest.mark.parametrize("library", ["jax", "torch"])
def test_a_users_own_key_is_the_path_entry_whatever_its_name(library, name):
    cls, key = type("Keyed", (), {}), type(name, (), {})()

    def with_keys(_):
        return [(key, 7)], None

    if library == "jax":
        jax.tree_util.register_pytree_with_keys(cls, with_keys, cls)
    else:
        torch_pytree.register_pytree_node(cls, holding(7), cls, flatten_with_keys_fn=with_keys)
    assert nest.flatten_with_path(cls()) == [((key,), 7)]


def test_a_partial_is_opened_and_rebuilt():
    doubled = nest.map_structure(double, jax.tree_util.Partial(max, 1))
    assert (nest.flatten(doubled), doubled(0)) == ([2], 2)


def test_registrations_count_while_python_shuts_down():
    program = """
        import gc, sys, nest, jax, torch.utils._pytree
        A, B = type("A", (), {}), type("B", (), {})
        jax.tree_util.register_pytree_node(A, lambda _: ([1], None), A)
        torch.utils._pytree.register_pytree_node(B, lambda _: ([2], None), B)
        class Last:
            def __del__(self):
                print(len(sys.modules), nest.flatten([A(), B()]))
        gc.disable()  # So that only the last collection finds it.
        last = Last()
        last.cycle = last
        del last
    """
    assert run(program) == "0 [1, 2]"


@pytest.mark.parametrize("library", [None, "torch"])
def test_a_dataclass_of_torch_export_is_packed_and_stacked(library):
    @dataclasses.dataclass
    class Boxes:
        corners: torch.Tensor
        masks: torch.Tensor | None = None

    torch.export.register_dataclass(Boxes, serialized_type_name=f"tests.Boxes.{library}")
    registry, row = library and adopting(library), Boxes(torch.ones(4))
    packed = nest.pack_sequence_as(row, nest.flatten(row, registry=registry), registry=registry)
    stacked = nest.stack([row, packed], registry=registry)
    assert (stacked.corners.shape, stacked.masks) == ((2, 4), None)


@since("flax", "0.12")
def test_nnx_works_with_nothing_registered_and_its_variables_can_be_kept_whole():
    nnx = pytest.importorskip("flax.nnx", exc_type=ImportError)
    state = nnx.state(nnx.Linear(2, 1, rngs=nnx.Rngs(0)))
    assert not nest.map_structure(jnp.zeros_like, state, only=jax.Array)["kernel"][...].any()
    assert nest.flatten(nnx.List([nnx.data(1.0), 2.0])) == [1]
    assert list(nest.to_path_dict(state)) == ["bias/value", "kernel/value"]
    with pytest.raises(nest.StructureError, match="register_leaf"):
        nest.Structure.from_value(dict(state)).to_json()

    nest.register_leaf(nnx.Variable)
    try:
        assert list(nest.to_path_dict(state)) == ["bias", "kernel"]
        structure = nest.Structure.from_value(dict(state))
        assert nest.Structure.from_json(structure.to_json()) == structure
    finally:
        nest.unregister(nnx.Variable)


def test_an_equinox_module_is_rebuilt_as_jax_does_it_without_its_hook():
    equinox = pytest.importorskip("equinox")

    class Sized(equinox.Module):
        x: jax.Array
        size: int = equinox.field(static=True, init=False)

        def __post_init__(self):
            self.size = len(self.x)

    part = nest.map_structure(lambda x: x[:2], Sized(jnp.ones(3)))
    assert equinox.tree_equal(part, jax.tree.map(lambda x: x[:2], Sized(jnp.ones(3))))
    assert part.size == 3


def test_a_dataclass_that_jax_opens_gets_each_field_by_its_name():
    @dataclasses.dataclass
    class Shuffled:
        a: object
        b: object
        c: object

    jax.tree_util.register_dataclass(Shuffled, data_fields=["c", "a"], meta_fields=["b"])
    registry = nest.Registry(None)
    nest.register_from("jax", registry=registry)
    packed = nest.pack_sequence_as(Shuffled(1, "b", 3), [30, 10], registry=registry)
    assert packed == Shuffled(10, "b", 30) == jax.tree.map(lambda x: x * 10, Shuffled(1, "b", 3))
