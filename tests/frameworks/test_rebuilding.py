"""Other libraries' classes are rebuilt exactly and with no side effect, or are refused."""

import contextlib
import dataclasses
import pickle

import box
import chex
import diffusers
import dotmap
import hooked
import jax
import jax.numpy as jnp
import numpy as np
import omegaconf
import pydantic
import pytest
import ruamel.yaml
import sortedcontainers
import tensordict
import tomlkit
import torch
import transformers
from corpus import identity
from diffusers.schedulers.scheduling_ddpm import DDPMSchedulerOutput
from programs import ROOT
from tensordict import TensorDict
from versions import has, nnx_or_none, since

import nest

nnx = nnx_or_none()
with_nnx = pytest.mark.skipif(not nnx or not has("flax", "0.12"), reason="it needs Flax NNX 0.12")


def double(x):
    return x * 2


def layout_of(structure):
    return nest.flatten_with_layout(structure)[1]


@dataclasses.dataclass
class Summary:
    x: object

    def __post_init__(self):
        if self.x.ndim != 1:
            raise ValueError(f"{self.x.shape} is no vector")
        self.size, self.mask, self.steps = self.x.shape[0], self.x > 1, 0
        self.total = 0
        for part in (self.x, self.x):
            self.total += part.sum()


@pytest.mark.parametrize("array", [np.asarray, torch.tensor, jnp.asarray])
def test_an_ordinary_tensor_record_needs_no_registration(array):
    record = Summary(array([1.0, 1.0, 2.0]))
    record.steps = 7
    part = nest.map_structure(lambda x: x[1:] * 2, record)
    assert (part.size, part.mask.tolist(), part.total, part.steps) == (2, [True, True], 12, 7)


def test_a_hook_that_writes_to_a_tensor_gets_a_copy():
    @dataclasses.dataclass
    class Clipped:
        x: torch.Tensor

        def __post_init__(self):
            y = self.x
            y *= 2
            self.top = y.max()

    record = Clipped(torch.ones(2))
    part = nest.map_structure(lambda x: x[:1], record)
    assert (record.x.tolist(), repr(part.top)) == ([2, 2], "<unavailable Clipped.top>")


@pytest.mark.parametrize(
    "make",
    [
        lambda: TensorDict({"a": {"b": torch.ones(2)}}, [2]),
        lambda: omegaconf.OmegaConf.create({"a": [1.5]}),
        pytest.param(lambda: nnx.state(linear()), marks=with_nnx),
        pytest.param(lambda: nnx.Sequential(linear(), nnx.relu), marks=with_nnx),
        lambda: sortedcontainers.SortedDict(a=sortedcontainers.SortedList([1.5])),
    ],
)
def test_a_child_that_is_rebuilt_around_the_same_leaves_has_not_changed(make):
    @dataclasses.dataclass
    class Named:
        child: object

        def __post_init__(self):
            self.name = f"{id(self.child)}"

    record = Named(make())
    assert nest.map_structure(identity, record).name == record.name
    assert "unavailable" in repr(nest.map_structure(double, record).name)


def test_a_checkpoint_is_not_saved_again(tmp_path):
    @dataclasses.dataclass
    class Saved:
        w: torch.Tensor

        def __post_init__(self):
            self.norm = self.w.norm()
            torch.save(self.w, tmp_path / "w")

    nest.map_structure(torch.zeros_like, Saved(torch.ones(2)))
    assert torch.load(tmp_path / "w").tolist() == [1, 1]


def tiny_model():
    config = transformers.GPT2Config(n_layer=2, n_head=1, n_embd=8, vocab_size=16)
    return transformers.GPT2LMHeadModel(config).eval()


def test_a_trainer_still_trains_after_its_arguments_are_mapped(tmp_path):
    arguments = transformers.TrainingArguments(tmp_path, max_steps=1, use_cpu=True, report_to=[])
    rows = [{"input_ids": [1, 2], "labels": [1, 2]}] * 2
    trainer = transformers.Trainer(tiny_model(), arguments, train_dataset=rows)
    same = nest.map_structure(identity, arguments)
    nest.merge(arguments, {"max_steps": 2}), layout_of(arguments)
    assert vars(same).keys() == vars(arguments).keys() and "unavailable" not in repr(vars(same))
    assert trainer.train().global_step == 1


@torch.no_grad()
def test_moving_each_layers_inputs_leaves_generation_as_it_was():
    def move(layer, *inputs):
        return nest.map_structure(lambda x: x.to("cpu"), inputs, only=torch.Tensor)

    def scores():
        options = {"max_new_tokens": 3, "output_scores": True, "return_dict_in_generate": True}
        return model.generate(torch.tensor([[1, 2]]), pad_token_id=0, **options).scores

    model = tiny_model()
    expected = scores()
    for layer in model.transformer.h:
        layer.register_forward_pre_hook(move, with_kwargs=True)
    nest.testing.assert_equal(scores(), expected)


@since("transformers", "4.56")
def test_a_cache_is_a_leaf_and_batching_opens_only_the_known_classes(registry):
    keys = torch.arange(2.0).reshape(2, 1, 1, 1)
    cache = transformers.DynamicCache([(keys, keys)])
    assert nest.flatten([cache]) == [cache]
    assert nest.take(cache, [1]).layers[0].keys.item() == 1
    other = type("Other", (transformers.DynamicCache,), {})([(keys, keys)])
    with pytest.raises(nest.StructureError, match=r"Cannot batch the Other at \['past'\]"):
        nest.take({"x": keys, "past": other}, [1])
    assert nest.take({"x": keys, "past": other}, [1], {"past": None})["past"] is other


@since("transformers", "5.12")
def test_a_cache_that_keeps_rows_in_a_list_is_refused():
    from transformers.models.minimax.modeling_minimax import MiniMaxCache

    keys = torch.arange(2.0).reshape(2, 1, 1, 1)
    minimax, plain = MiniMaxCache(), transformers.DynamicCache([(keys, keys)])
    minimax.set_linear_cache(0, keys)
    plain.extra = [keys]
    with pytest.raises(nest.StructureError, match="Cannot batch the MiniMaxCache"):
        nest.take({"x": keys, "past": minimax}, [1, 0])
    with pytest.raises(nest.StructureError, match="extra is unavailable"):
        nest.take({"x": keys, "past": plain}, [1, 0])["past"].extra[0]


@since("transformers", "5.12")
def test_the_outputs_and_configs_of_transformers_and_diffusers_keep_their_attributes():
    config = nest.merge(transformers.GPT2Config(name_or_path="mine"), {"n_layer": 2})
    assert (config.n_layer, config.name_or_path) == (2, "mine")
    output = DDPMSchedulerOutput(prev_sample=torch.ones(1))
    output.note = "kept"
    output = nest.map_structure(double, output)
    assert (output.prev_sample.item(), output.pred_original_sample, output.note) == (
        2,
        None,
        "kept",
    )
    config = nest.merge(diffusers.DDPMScheduler(9).config, {"num_train_timesteps": 5})
    assert config.num_train_timesteps == 5 and config.beta_end == 0.02


def linear():
    return nnx.Linear(2, 2, rngs=nnx.Rngs(0))


@with_nnx
def test_nnx_containers_have_the_leaves_that_jax_finds():
    model, x = nnx.Sequential(linear(), nnx.relu), jnp.ones(2)
    vector, unravel = nest.ravel(model)
    expected = jax.tree.map(double, model)(x).tolist()
    assert (
        nest.map_structure(double, model)(x).tolist() == unravel(vector * 2)(x).tolist() == expected
    )
    mixed = nnx.List([linear(), 3])
    assert nest.map_structure(double, mixed)[1] == layout_of(mixed).pack([1, 2])[1] == 3


@with_nnx
def test_where_the_leaves_agree_paths_and_json_are_nests():
    arrays = nnx.List([jnp.ones(1), jnp.ones(2)])
    assert layout_of(arrays).paths == ((0,), (1,))
    structure = nest.Structure.from_value(arrays)
    assert structure.to_json() == nest.Structure.from_value(tuple(arrays)).to_json()
    same = jnp.ones(1)
    packed = nest.pack_sequence_as(nnx.Dict(b=same, a=same), [1, 2])
    assert list(packed.items()) == [("b", 2), ("a", 1)]
    state = nnx.state(nnx.List([linear()]))
    assert jax.tree.structure(nest.map_structure(double, state)) == jax.tree.structure(state)
    assert type(nest.get_at(state, (0,))) is nnx.State


def test_a_class_that_gave_jax_its_own_unflatten_is_rebuilt_by_that():
    runs = []

    @jax.tree_util.register_pytree_node_class
    @dataclasses.dataclass
    class Measured:
        x: object

        def __post_init__(self):
            runs.append(1)
            self.size = len(self.x)

        def tree_flatten(self):
            return (self.x,), None

        @classmethod
        def tree_unflatten(cls, _, children):
            node = object.__new__(cls)
            [node.x], node.size = children, len(children[0])
            return node

    part = nest.map_structure(lambda x: x[:1], Measured(np.ones(3)))
    assert (part.size, runs, layout_of(part).paths) == (1, [1], (("x",),))


def test_a_chex_dataclass_is_rebuilt_without_its_hook():
    @chex.dataclass
    class Scaled:
        x: float

        def __post_init__(self):
            self.x = self.x / 2

    assert nest.map_structure(double, Scaled(x=2.0)).x == 2


def test_the_children_of_a_dot_map_or_a_box_keep_their_settings():
    dotted = nest.map_structure(double, dotmap.DotMap({"a": {"b": 1}}, _dynamic=False))
    assert dotted.a.b == 2 and not hasattr(dotted.a, "absent")
    frozen = nest.map_structure(double, box.Box({"a": {"b": 1}}, frozen_box=True))
    with pytest.raises(box.BoxError):
        frozen.a.b = 3


DOCUMENTS = {
    "OmegaConf": lambda: omegaconf.OmegaConf.create(
        {"auth": {"token": "hunter2"}, "n": ["hunter2"]}
    ),
    "part of one": lambda: omegaconf.OmegaConf.create({"token": "hunter2", "a": {"b": "c"}}).a,
    "tomlkit": lambda: tomlkit.parse('[[auth]]\ntoken = "hunter2"  # mine\n'),
    "ruamel.yaml": lambda: ruamel.yaml.YAML().load("auth:\n  token: hunter2  # mine\n"),
}


@pytest.mark.parametrize("make", DOCUMENTS.values(), ids=DOCUMENTS)
def test_the_layout_of_a_document_holds_none_of_its_values(make):
    leaves, layout = nest.flatten_with_layout(make())
    assert b"hunter2" not in (data := pickle.dumps(layout))
    assert pickle.loads(data).pack(leaves) == make()


@with_nnx
@since("transformers", "5.27")
def test_the_layouts_that_0_3_0_pickled_pack_and_forget_their_values():
    data = (ROOT / "tests/data/frameworks_layout_0.3.0.pickle").read_bytes()
    layout, expected = pickle.loads(data), hooked.of_frameworks(2)
    assert b"secret" in data and b"secret" not in pickle.dumps(layout)
    [layer] = expected.pop("cache").layers
    leaves = nest.flatten({**expected, "cache": [layer.keys, layer.values]})
    packed = pickle.loads(pickle.dumps(layout)).pack(leaves)
    assert packed.pop("cache").layers[0].values is layer.values
    assert (packed["box"].a_b, packed["munch"].a) == (2, 2)
    nest.testing.assert_equal(packed, expected)


@with_nnx
@since("transformers", "5.27")
def test_the_layouts_that_0_4_0_pickled_pack_and_hold_no_value():
    data = (ROOT / "tests/data/frameworks_layout_0.4.0.pickle").read_bytes()
    expected = hooked.of_frameworks(2)
    packed = pickle.loads(data).pack(nest.flatten(expected))
    assert b"secret" not in data and packed.pop("cache") is expected.pop("cache")
    assert (packed["box"].a_b, packed["munch"].a) == (2, 2)
    nest.testing.assert_equal(packed, expected)


def test_batching_asks_is_leaf_only_about_containers_within_a_tensor_dict():
    asked = []
    nest.take(
        TensorDict({"a": torch.ones(3), "b": {"c": torch.ones(3)}}, [3]), [0], is_leaf=asked.append
    )
    assert list(map(type, asked)) == [TensorDict, TensorDict]


def test_an_unbatched_tensor_stays_apart_from_the_rows():
    shared = tensordict.UnbatchedTensor(torch.arange(3.0))
    batch = TensorDict({"a": torch.ones(3, 2), "u": shared}, [3])
    for result, size in [
        (nest.map_structure(identity, batch), [3]),
        (nest.map_structure(lambda x: torch.tensor(x.tolist()), batch), [3]),
        (nest.take(batch, [0]), [1]),
        (nest.stack([batch, batch]), [2, 3]),
    ]:
        assert (list(result.batch_size), result["u"].tolist()) == (size, [0, 1, 2])
        assert type(result.get("u")) is type(shared) and batch["u"].shape == (3,)
    assert list(getattr(batch.get("u"), "batch_size", [3])) == [3]  # Not every release has it.


def test_a_lazy_stack_of_lazy_stacks_with_different_keys_is_refused():
    def stack():
        members = [TensorDict({"a": torch.ones(1)}), TensorDict({"a": torch.ones(1), "b": 0})]
        return tensordict.lazy_stack(members)

    with pytest.raises(nest.StructureError, match="different keys"):
        nest.map_structure(identity, tensordict.lazy_stack([stack(), stack()]))


@since("tensordict", "0.10")
def test_writing_to_a_mapped_linked_list_leaves_the_tensor_dict():
    batch = TensorDict(batch_size=[2])
    batch["names"] = ["a", "b"]
    for func in (identity, str.upper):
        nest.map_structure(func, batch["names"])[0] = "z"
    assert batch["names"] == ["a", "b"]


@pytest.mark.parametrize(
    "base",
    [sortedcontainers.SortedDict, ruamel.yaml.CommentedMap, omegaconf.DictConfig]
    + ([nnx.State] if nnx else []),
)
def test_the_initialisation_that_a_subclass_adds_follows_the_rule(base):
    runs = []

    class Counted(base):
        def __init__(self, *args, **options):
            super().__init__(*args, **options)
            runs.append(1)

    class Derived(base):
        def __init__(self, *args, **options):
            super().__init__(*args, **options)
            object.__setattr__(self, "first", self["a"])

    with contextlib.suppress(nest.StructureError):
        assert nest.map_structure(double, Counted({"a": 1}))["a"] == 2
    result = nest.map_structure(double, Derived({"a": 1}))
    assert (runs, type(result), result.first) == ([1], Derived, 2)


def test_an_attribute_that_is_attached_to_a_yaml_document_stays():
    document = ruamel.yaml.YAML().load("a: 1  # mine\n")
    document.origin = "here"
    assert nest.map_structure(double, document).origin == "here"


def test_an_unflatten_that_calls_the_class_is_not_used():
    @jax.tree_util.register_pytree_node_class
    @dataclasses.dataclass
    class Shifted:
        x: object

        def __post_init__(self):
            self.x -= 1
            self.size = len(self.x)

        def tree_flatten(self):
            return (self.x,), None

        @classmethod
        def tree_unflatten(cls, _, children):
            return cls(*children)

    new = np.zeros(1)
    result = nest.replace_at(Shifted(np.ones(2)), ("x",), new)
    assert result.x is new and new[0] == 0 and "unavailable" in repr(result.size)


def test_a_keyword_that_writes_to_a_tensor_acts_on_a_copy():
    @dataclasses.dataclass
    class Cleaned:
        x: object

        def __post_init__(self):
            self.mean = np.nan_to_num(self.x.numpy(), copy=False).mean()

    new = torch.tensor([np.nan, 1.0])
    nest.replace_at(Cleaned(torch.ones(2)), ("x",), new)
    assert new[0].isnan()


def test_a_derived_view_is_of_the_new_tensor_though_the_hook_may_write():
    @dataclasses.dataclass
    class Flat:
        x: object

        def __post_init__(self):
            self.size = 0
            self.size += len(self.x)
            self.flat = self.x.reshape(-1)

    result = nest.map_structure(double, Flat(torch.ones(2, 2)))
    assert result.flat.data_ptr() == result.x.data_ptr()


def test_what_a_pydantic_validator_sets_is_unavailable():
    @pydantic.dataclasses.dataclass
    class Checked:
        x: list

        @pydantic.model_validator(mode="after")
        def measure(self):
            self.size = len(self.x)
            return self

    assert "unavailable" in repr(nest.replace_at(Checked([1, 2]), ("x",), [1]).size)


@pytest.mark.parametrize("make", [omegaconf.OmegaConf.create, tomlkit.item])
def test_the_first_walk_of_a_config_reads_none_of_its_packages_bytecode(make, monkeypatch):
    config = make({"a": [1]})
    monkeypatch.setattr("dis.Bytecode", None)  # Reading OmegaConf's takes seconds.
    assert nest.map_structure(double, config, registry=nest.Registry()) == {"a": [2]}
