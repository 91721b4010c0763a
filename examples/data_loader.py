"""Batch a tokenizer's output, of unequal lengths, with a PyTorch DataLoader."""

import functools

from torch.utils.data import DataLoader
from transformers import AutoTokenizer

import nest

tokenizer = AutoTokenizer.from_pretrained("distilbert/distilgpt2")
texts = ["Hello", "Nests of arrays", "are padded to the longest"]
dataset = [{**tokenizer(text), "label": label} for label, text in enumerate(texts)]

batch = next(iter(DataLoader(dataset, batch_size=3, collate_fn=nest.pad_and_stack)))
print(nest.describe(batch))

# To pad with something other than zero, say so for each field.
padding = {"input_ids": tokenizer.eos_token_id, "attention_mask": 0, "label": None}
collate = functools.partial(nest.pad_and_stack, padding_values=padding)
batch = next(iter(DataLoader(dataset, batch_size=3, collate_fn=collate)))
print(tokenizer.batch_decode(batch["input_ids"], skip_special_tokens=True))
