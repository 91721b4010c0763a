"""nest as a DataLoader's collate function."""

import copy
import functools
import pathlib
import re
import runpy

import numpy as np
import pytest
import torch
import transformers
from corpus import Data
from programs import ROOT
from torch.utils.data import DataLoader, default_collate
from versions import since
from workers import collate_each, keep_stacks_with_few_files, stack_and_tell_if_shared

import nest
from nest.testing import assert_close, assert_equal

TEXTS = ["Hello", "Nests of arrays, of any depth at all, are padded", "to the longest", "of them"]


@pytest.fixture(scope="module")
def tokenizer():
    tokenizer = transformers.AutoTokenizer.from_pretrained("distilbert/distilgpt2")
    tokenizer.pad_token = tokenizer.eos_token
    return tokenizer


def test_one_partial_gives_what_the_seq2seq_collator_gives_in_spawned_workers(tokenizer):
    pairs = zip(TEXTS, TEXTS[::-1], strict=True)
    dataset = [dict(tokenizer(text, text_target=target)) for text, target in pairs]
    padding = {"input_ids": tokenizer.pad_token_id, "labels": -100}
    ours, expected = [], []
    for side in ("left", "right"):
        padder = copy.deepcopy(tokenizer)
        padder.padding_side = side
        for multiple in (None, 8):
            options = {"side": side, "multiple_of": multiple, "xp": "torch"}
            ours.append(functools.partial(nest.pad_and_stack, padding_values=padding, **options))
            theirs = transformers.DataCollatorForSeq2Seq(padder, pad_to_multiple_of=multiple)
            expected.append([dict(theirs(rows)) for rows in (dataset[:2], dataset[2:])])
    options = {"num_workers": 2, "multiprocessing_context": "spawn"}
    loader = DataLoader(dataset, 2, collate_fn=functools.partial(collate_each, ours), **options)
    batches = list(map(list, zip(*loader, strict=True)))
    assert_equal(batches, expected)
    assert {type(leaf) for leaf in nest.flatten(batches)} == {torch.Tensor}


def test_a_tokenizers_offsets_are_padded_once_they_are_kept_whole(tokenizer):
    rows = [tokenizer(text, return_offsets_mapping=True) for text in TEXTS]
    with pytest.raises(nest.StructureError, match=r"\['offset_mapping'\].*pass is_leaf"):
        nest.pad_and_stack(rows)
    padding = {"input_ids": tokenizer.pad_token_id}
    batch = nest.pad_and_stack(rows, padding, xp="torch", is_leaf=lambda x: type(x) is list)
    expected = tokenizer(TEXTS, return_offsets_mapping=True, padding=True, return_tensors="pt")
    assert_equal(batch, expected)


def test_encodings_are_left_behind_under_any_registry(tokenizer, registry):
    encoded = tokenizer(TEXTS, padding=True)
    for part in nest.take(encoded, [1]), nest.split(encoded, 2, registry=registry)[1]:
        assert part.encodings is None
    nest.register_leaf(type(encoded), registry=registry)
    assert nest.stack([encoded], registry=registry)[0] is encoded


def test_a_worker_stacks_images_straight_into_shared_memory():
    image = np.arange(3 * 64 * 64, dtype="float32").reshape(3, 64, 64)
    dataset = [
        {"array": image + n, "tensor": torch.tensor(image - n), "path": pathlib.Path(str(n))}
        for n in range(2)
    ]
    options = {"num_workers": 1, "multiprocessing_context": "spawn"}
    [(batches, shared)] = DataLoader(dataset, 2, collate_fn=stack_and_tell_if_shared, **options)
    assert shared == [True] * 4
    for batch in batches:
        assert_equal(batch, nest.stack(dataset, xp="torch"))


def test_a_worker_that_keeps_its_results_does_not_run_out_of_files():
    options = {"num_workers": 1, "multiprocessing_context": "spawn"}
    loader = DataLoader(
        [torch.ones(2**14)] * 2, 2, collate_fn=keep_stacks_with_few_files, **options
    )
    assert list(loader) == [([True] * 32 + [False] * 368, True)]


def test_a_worker_stacks_without_pytorchs_private_call_for_shared_memory(monkeypatch):
    rows = [torch.ones(2**14)] * 2
    monkeypatch.setattr("torch.utils.data._utils.worker._worker_info", object())
    assert nest.stack(rows).is_shared()
    monkeypatch.setattr(torch.UntypedStorage, "_new_shared", None)
    batch = nest.stack(rows)
    assert batch.equal(torch.stack(rows)) and not batch.is_shared()


@since("transformers", "4.56")
def test_outputs_with_caches_are_gathered():
    config = transformers.GPT2Config(vocab_size=9, n_layer=1, n_head=1, n_embd=4)
    model = transformers.GPT2LMHeadModel(config).eval()
    outputs = [model(ids, labels=ids) for ids in (torch.ones(2, 3).long(), torch.ones(1, 2).long())]
    gathered = nest.concatenate(outputs, padding_values=0)
    assert gathered.loss.tolist() == [output.loss.item() for output in outputs]
    assert gathered.past_key_values.layers[0].keys.shape == (3, 1, 3, 4)


def _exactly(value):
    if isinstance(value, torch.Tensor):
        return value.dtype, value.layout, value.to_dense().tolist()
    return type(value), repr(value)


def _outcome(call):
    try:
        return nest.map_structure(_exactly, call())
    except Exception as error:
        return _exactly(type(error))


DIFFERENCES = re.findall(
    r"^\| [^|]+ \| `(\[.*)` \| `(.+)` \| `(.+)` \|$",
    (ROOT / "docs/porting.md").read_text("utf-8"),
    re.M,
)


def test_the_listed_differences_from_default_collate_are_real():
    names = {name: getattr(torch, name) for name in ("tensor", "ones", "float64")}
    names |= {name: getattr(np, name) for name in ("array", "fromiter", "ma", "str_")}
    names |= {"Path": pathlib.Path, "Data": Data, "StructureError": nest.StructureError}
    assert len(DIFFERENCES) > 20
    for rows, *results in DIFFERENCES:
        collates = default_collate, functools.partial(nest.stack, xp="torch")
        found = [_outcome(functools.partial(each, eval(rows, names))) for each in collates]
        assert found == [nest.map_structure(_exactly, eval(code, names)) for code in results], rows
        assert found[0] != found[1]


@since("transformers", "4.56")
def test_the_example_accumulates_the_whole_gradient_and_generates_as_without_padding(tokenizer):
    example = runpy.run_path(str(ROOT / "examples/data_loader.py"))
    torch.manual_seed(0)
    config = transformers.GPT2Config(n_layer=1, n_head=1, n_embd=8, initializer_range=0.5)
    model = transformers.GPT2LMHeadModel(config).eval()
    whole = tokenizer(
        [a + b for a, b in example["FACTS"].items()], padding=True, return_tensors="pt"
    )
    loss = model(**whole, labels=whole.input_ids.where(whole.attention_mask == 1, -100)).loss
    first, second = example["train"](model, tokenizer, steps=2, workers=0)
    assert_close(first, loss.item(), rtol=1e-5)
    assert second < first
    prompts = list(example["FACTS"])
    alone = [model.generate(**tokenizer(p, return_tensors="pt"), max_new_tokens=6) for p in prompts]
    assert example["complete"](model, tokenizer, prompts) == [tokenizer.decode(x[0]) for x in alone]
