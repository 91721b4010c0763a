"""Fine-tune distilgpt2 for a few steps, and generate with it, with nest as the collate function."""

import functools

import torch
from torch.utils.data import DataLoader
from transformers import AutoModelForCausalLM, AutoTokenizer

import nest

FACTS = {
    "The wren": " builds a dome of moss.",
    "A swallow's nest": " is made of mud.",
    "The weaver bird of Africa": " knots long blades of grass into a basket.",
    "Eagles": " pile up sticks, year after year.",
}
IGNORED = -100  # The loss skips this label.


def collate_for(tokenizer, side):
    """Return a function that pickles, as spawned workers need. Keys left out are padded with 0."""
    padding = {"input_ids": tokenizer.eos_token_id}
    if side == "right":
        padding["labels"] = IGNORED
    return functools.partial(
        nest.pad_and_stack, padding_values=padding, side=side, multiple_of=8, xp="torch"
    )


def train(model, tokenizer, steps, workers):
    """Yield the loss of each step."""
    encoded = [tokenizer(start + end) for start, end in FACTS.items()]
    dataset = [{**row, "labels": row["input_ids"]} for row in encoded] * steps
    loader = DataLoader(
        dataset,
        batch_size=len(FACTS),
        collate_fn=collate_for(tokenizer, "right"),
        num_workers=workers,
        multiprocessing_context="spawn" if workers else None,
    )
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-4)
    for batch in loader:
        # Two rows at a time. Each part is weighted by its tokens, so the sum is the batch's loss.
        tokens = (batch["labels"][:, 1:] != IGNORED).sum()
        total = 0.0
        for part in nest.split(batch, 2):
            loss = model(**part, num_items_in_batch=tokens).loss
            loss.backward()
            total += loss.item()
        optimizer.step()
        optimizer.zero_grad()
        yield total


def complete(model, tokenizer, prompts):
    """Generation continues from the last column, so the prompts are padded on the left."""
    batch = collate_for(tokenizer, "left")([tokenizer(prompt) for prompt in prompts])
    ids = model.generate(**batch, max_new_tokens=6, pad_token_id=tokenizer.eos_token_id)
    return tokenizer.batch_decode(ids, skip_special_tokens=True)


if __name__ == "__main__":
    tokenizer = AutoTokenizer.from_pretrained("distilbert/distilgpt2")
    model = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
    for step, loss in enumerate(train(model, tokenizer, steps=6, workers=2)):
        print(f"step {step}: loss {loss:.2f}")
    print(*complete(model, tokenizer, list(FACTS)), sep="\n")
