"""Frameworks' own containers."""

import dataclasses
import pickle
import warnings

import cloudpickle
import jax
import numpy as np
import pytest
import scipy.sparse
import tensorflow as tf
import torch
import transformers
from corpus import WithStatic, identity
from versions import has

import nest


@pytest.fixture(scope="module")
def tokenizer():
    return transformers.AutoTokenizer.from_pretrained("distilbert/distilgpt2", pad_token="!")


def test_a_quantized_model_loads_its_mapped_state_dict():
    def quantized():
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return torch.ao.quantization.quantize_dynamic(
                torch.nn.Sequential(torch.nn.Linear(4, 2))
            )

    source, target, x = quantized(), quantized(), torch.ones(1, 4)
    target.load_state_dict(nest.map_structure(identity, source.state_dict()))
    assert torch.equal(source(x), target(x))


def test_tokenizer_output_still_answers_word_ids(tokenizer):
    encoded = tokenizer("Nests of arrays")
    assert nest.map_structure(identity, encoded).word_ids() == encoded.word_ids() == [0, 0, 1, 2]


def test_a_map_keeps_the_encodings_only_while_the_ids_are_the_same(tokenizer):
    encoded = tokenizer(["a", "b c"], padding=True, return_tensors="np")
    assert nest.map_structure(torch.tensor, encoded).word_ids(1) == encoded.word_ids(1)
    leaves, layout = nest.flatten_with_layout(encoded)
    for other in (nest.map_structure(lambda x: x[::-1], encoded), layout.pack(leaves)):
        with pytest.raises(ValueError, match="word_ids"):
            other.word_ids(0)
    assert nest.take(encoded, [1]).encodings is None


def test_batching_does_not_let_one_rows_encodings_answer_for_another(tokenizer):
    rows = nest.unstack(tokenizer(["a", "b c d"], padding=True, return_tensors="np"))
    batch = pickle.loads(pickle.dumps(nest.pad_and_stack([tokenizer("a"), tokenizer("b c")])))
    assert batch.attention_mask.tolist() == [[1, 0], [1, 1]]
    for encoded in (rows[1], batch):
        with pytest.raises(ValueError, match="word_ids"):
            encoded.word_ids()


def test_torchs_tuples_keep_their_types():
    result, size = torch.max(torch.eye(2), 0), torch.Size([2, 3])
    assert type(nest.map_structure(identity, result)) is type(result)
    assert type(nest.map_structure(abs, size)) is torch.Size
    assert repr(nest.map_structure(bool, size)) == "(True, True)"
    assert nest.combine(*nest.partition(bool, size)) == size


def test_a_model_outputs_attributes_follow_its_items():
    output = transformers.modeling_outputs.CausalLMOutput(logits=torch.ones(1))
    layout = nest.flatten_with_layout(output)[1]
    for doubled in (nest.map_structure(lambda x: x * 2, output), layout.pack([torch.tensor([2])])):
        assert doubled.logits is doubled["logits"] is doubled[0]
        assert (doubled.logits.item(), doubled.loss) == (2, None)
    assert output.logits.item() == output["logits"].item() == 1


def test_containers_that_a_module_tracks_are_rebuilt_apart():
    module = tf.Module()
    module.sizes, module.table, module.pair = [1, 2], {"b": 1, "a": [2]}, ([1], 2)
    for held in (module.sizes, module.table, module.pair):
        mapped = nest.map_structure(lambda x: x * 10, held)
        assert type(mapped) is type(held)
        assert sorted(nest.flatten(mapped)) == [10, 20] and sorted(nest.flatten(held)) == [1, 2]
    nest.map_structure(identity, module.sizes).append(3)
    nest.assert_same_structure(module.sizes, [0, 0])


def test_arrays_are_leaves_even_if_they_are_dicts():
    arrays = [scipy.sparse.dok_array(np.eye(2)), torch.ones(2), jax.numpy.ones(2), tf.ones(2)]
    assert len(nest.flatten(arrays)) == 4


def test_an_adam_state_dict_goes_through_a_path_dict():
    parameters = [torch.nn.Parameter(torch.ones(size)) for size in range(1, 13)]
    adam, fresh = torch.optim.Adam(parameters), torch.optim.Adam(parameters)
    sum(parameter.sum() for parameter in parameters).backward()
    adam.step()
    flat = dict(sorted(nest.to_path_dict(adam.state_dict()).items()))
    fresh.load_state_dict(nest.from_path_dict(adam.state_dict(), flat))
    nest.testing.assert_equal(fresh.state_dict(), adam.state_dict())
    assert [len(fresh.state[p]["exp_avg"]) for p in parameters] == list(range(1, 13))


def test_a_layout_is_a_static_argument_of_jit():
    traces = []

    def total(leaves, layout):
        traces.append(layout)
        return layout.pack(leaves)["a"]

    compiled = jax.jit(total, static_argnums=1)
    nests = [{"a": 1.0, "b": 2.0}, {"a": 3.0, "b": 4.0}, {"b": 6.0, "a": 5.0}]
    assert [compiled(*nest.flatten_with_layout(x)) for x in nests] == [1, 3, 5]
    assert len(traces) == 2


def test_cloudpickle_takes_a_layout_that_pickle_cannot():
    layout = nest.flatten_with_layout(WithStatic(0, 0, lambda: 7))[1]
    assert pickle.loads(cloudpickle.dumps(layout)).pack([1, 2]).name() == 7


def test_functions_written_for_jax_register_as_they_are(registry):
    cls = jax.tree_util.Partial
    split = jax.tree_util.default_registry.flatten_one_level
    nest.register_node(cls, split, lambda f, c: cls(f, *c[0], **c[1]), registry=registry)
    assert nest.map_structure(abs, cls(max, -3), registry=registry)(1) == 3


def test_an_optimizers_state_whose_keys_are_tensors_keeps_its_order():
    layer = torch.nn.Linear(2, 2)
    optimizer = torch.optim.SGD(layer.parameters(), momentum=0.9)
    layer(torch.ones(2)).sum().backward()
    optimizer.step()
    zeros = nest.map_structure(torch.sub, optimizer.state, optimizer.state)
    assert [state["momentum_buffer"].shape for state in zeros.values()] == [(2, 2), (2,)]
    assert nest.get_at(zeros, (layer.bias, "momentum_buffer")).tolist() == [0, 0]
    assert nest.diff(zeros, {layer.weight: zeros[layer.weight]})


@dataclasses.dataclass
class Totalled:
    x: object

    def __post_init__(self):
        self.total = self.x.sum()


def test_a_gradient_flows_through_a_derived_attribute():
    def total(x):
        return nest.map_structure(lambda leaf: 2 * leaf, Totalled(x)).total

    for gradient in (jax.grad(total), jax.jit(jax.grad(total))):
        assert gradient(np.ones(1, "float32")).tolist() == [2]
    total(x := torch.ones(1, requires_grad=True)).backward()
    assert x.grad.tolist() == [2]
    assert tf.function(lambda x: nest.map_structure(tf.negative, Counted(x)).size)(tf.ones(3)) == 3


@dataclasses.dataclass
class Counted:
    x: object

    def __post_init__(self):
        self.size = self.x.shape[0]


def test_normalising_a_tensor_in_place_never_acts_again():
    @dataclasses.dataclass
    class Image:
        x: torch.Tensor

        def __post_init__(self):
            self.x.div_(255)
            self.size = len(self.x)

    image = Image(torch.full([2], 255.0))
    part = nest.map_structure(lambda x: x[:1], image)
    assert (part.x.tolist(), image.x.tolist()) == ([1], [1, 1])
    assert repr(part.size) == "<unavailable Image.size>"


@pytest.mark.parametrize("framework", [torch, tf])
def test_an_initialisation_that_draws_from_a_frameworks_generator_is_not_run(framework):
    @dataclasses.dataclass
    class Noisy:
        x: float

        def __post_init__(self):
            noise = torch.rand(()) if framework is torch else tf.random.uniform([])
            self.jittered = self.x + float(noise)

    tf.random.set_seed(0)
    noisy, before = Noisy(1.0), torch.get_rng_state()
    with pytest.raises(nest.StructureError, match="jittered is unavailable"):
        float(nest.map_structure(lambda x: x + 1, noisy).jittered)
    assert torch.get_rng_state().equal(before)


def tiny_model():
    config = transformers.GPT2Config(n_layer=2, n_head=1, n_embd=8, vocab_size=16)
    return transformers.GPT2LMHeadModel(config).eval()


@torch.no_grad()
def test_generation_goes_on_rightly_from_reordered_rows():
    sizes = {"hidden_size": 8, "intermediate_size": 8, "vocab_size": 16}
    config = transformers.LlamaConfig(num_hidden_layers=2, num_attention_heads=1, **sizes)
    model = transformers.LlamaForCausalLM(config).eval()
    ids, following = torch.tensor([[1, 2], [3, 4]]), torch.tensor([[5], [6]])
    # Older releases return tuples unless they are given a cache.
    given = {} if has("transformers", "4.56") else {"past_key_values": transformers.DynamicCache()}
    output = model(ids, **given)
    expected = model(torch.cat([ids.flip(0), following], 1)).logits[:, -1:]
    for swapped in (nest.take(output, [1, 0]), nest.concatenate(nest.split(output, 1)[::-1])):
        found = model(following, past_key_values=swapped.past_key_values).logits
        torch.testing.assert_close(found, expected)
    assert output.past_key_values.get_seq_length() == 2


@torch.no_grad()
@pytest.mark.parametrize(
    "make",
    [
        lambda: tiny_model().state_dict(),
        lambda: tiny_model()(torch.tensor([[1, 2]]), use_cache=False),
    ],
)
def test_a_layout_with_settings_is_a_static_argument_that_compiles_once(make):
    traces = []
    count = jax.jit(lambda leaves, layout: traces.append(layout) or len(leaves), static_argnums=1)
    for _ in range(2):
        leaves, layout = nest.flatten_with_layout(make())
        count([leaf.numpy() for leaf in leaves], layout)
    assert len(traces) == 1


@dataclasses.dataclass
class Averaged:
    x: object

    def __post_init__(self):
        self.average = self.x * 1


@pytest.mark.parametrize(("trace", "array"), [(jax.jit, np.float32), (tf.function, tf.constant)])
def test_a_trace_keeps_an_array_changed_by_hand_and_derives_one_that_is_not(trace, array):
    def average(x, change, rebuild=lambda record: nest.map_structure(lambda x: -x, record)):
        record = Averaged(x)
        record.average = record.average + change
        return rebuild(record).average + 0

    x = array([1.0, 2.0])
    assert np.asarray(trace(average)(x, array(0.0))).tolist() == [-1, -2]
    assert np.asarray(trace(average)(x, array(5.0))).tolist() == [6, 7]
    for rebuild in (
        lambda record: nest.map_structure(lambda x: x[:1], record),
        lambda record: nest.flatten_with_layout(record)[1].pack([record.x]),
    ):
        with pytest.raises(Exception, match="average is unavailable: while tracing"):
            trace(lambda x, rebuild=rebuild: average(x, 5, rebuild))(x)


def test_every_frameworks_dtypes_devices_and_functions_are_ordered_by_name():
    for keys in (
        [torch.bfloat16, torch.float32, torch.int8],
        [tf.float32, tf.int16, tf.int8],
        [jax.numpy.float32, np.dtype("int16"), jax.numpy.int8],
        [(torch.device("cpu"), torch.int8), (torch.device("meta"), torch.bool)],
        [jax.nn.gelu, jax.nn.relu, torch.tanh],
    ):
        assert nest.flatten({key: keys.index(key) for key in keys[::-1]}) == [*range(len(keys))]
