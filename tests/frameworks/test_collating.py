"""nest as a DataLoader's collate function."""

import copy
import functools
import pathlib
import runpy

import numpy as np
import pytest
import torch
import transformers
from programs import ROOT
from torch.utils.data import DataLoader
from workers import collate_each, stack_and_tell_if_shared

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
