"""Frameworks' own containers."""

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


def test_a_map_keeps_the_encodings_of_the_old_rows_and_take_drops_them(tokenizer):
    encoded = tokenizer(["a", "b c"], padding=True, return_tensors="np")
    assert nest.map_structure(lambda x: x[1:], encoded).word_ids(0) == encoded.word_ids(0)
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
