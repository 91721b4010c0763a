"""Batching rows that are not alike, beside code that is written for just those rows."""

import functools
import itertools

import numpy as np
import torch
from batching import COUNTS, by_key, compare, inputs, pad_tensors, tokens
from report import table
from timing import Case, race
from torch.nn.utils.rnn import pad_sequence

import nest  # noqa: F401 (the statements use it)

PLAIN = {"task": "qa", "use_cache": False, "mask": None}
MIXED = {
    "take": "nest.take(batch, indices)",
    "split": "nest.split(batch, 4)",
    "unstack": "nest.unstack(batch)",
    "concatenate": "nest.concatenate(batches)",
}


def mixed():
    """Return a table of the time with plain values beside the arrays, over the time without."""
    rows = {}
    for leaves, count in itertools.product(("NumPy", "PyTorch"), COUNTS):
        alone = globals() | inputs(leaves, count)
        beside = alone | {
            "batch": alone["batch"] | PLAIN,
            "batches": [batch | PLAIN for batch in alone["batches"]],
        }
        for function, statement in MIXED.items():
            times = race({"alone": (statement, alone), "beside": (statement, beside)})
            row = rows.setdefault(function, [f"`{function}`"])
            row.append(f"{times['beside'] / times['alone']:.2f}×")
    header = [f"{leaves}, {count} rows" for leaves in ("NumPy", "PyTorch") for count in COUNTS]
    return table(["", *header], rows.values())


def detection(number):
    target = {"boxes": torch.ones(number % 5, 4), "labels": torch.ones(number % 5, dtype=int)}
    return torch.ones(3, 64, 64), target


def recurrent(number):
    return {"x": np.ones(8), "state": np.ones((2, 16)), "tags": ["a"] * (number % 3), "task": "qa"}


def chat(number):
    row = {"ids": torch.arange(16 + number * 28 % 52)}
    return row | {"pixels": torch.ones(3, 32, 32)} if number % 2 else row


def info(number):
    return {"lives": 3} | ({"episode": {"r": 1.5, "l": 7}} if number % 4 == 1 else {})


def question(number):
    choices = range(2 + number % 3)
    return {"ids": [list(range(8 + (number + n) * 7 % 24)) for n in choices], "label": 1}


def collate_recurrent(rows):
    return {
        "x": np.stack([row["x"] for row in rows]),
        "state": np.stack([row["state"] for row in rows], 1),
        "tags": [row["tags"] for row in rows],
        "task": rows[0]["task"],
    }


def collate_text(rows):
    return {
        key: pad_sequence([torch.tensor(row[key]) for row in rows], True, value, "left")
        for key, value in {"input_ids": 0, "attention_mask": 0, "labels": -100}.items()
    }


def collate_chat(rows):
    blank = torch.zeros(3, 32, 32)
    pixels = torch.stack([row.get("pixels", blank) for row in rows])
    return {"ids": pad_tensors([row["ids"] for row in rows]), "pixels": pixels}


def collate_infos(rows):
    episodes = [row.get("episode", {"r": 0.0, "l": 0}) for row in rows]
    lives = np.array([row["lives"] for row in rows])
    return {"lives": lives, "episode": by_key(np.array, episodes)}


def collate_questions(rows):
    choices = [row["ids"] for row in rows]
    width = max(len(ids) for each in choices for ids in each)
    batch = np.zeros((len(rows), max(map(len, choices)), width), int)
    for block, each in zip(batch, choices, strict=True):
        for line, ids in zip(block, each, strict=False):
            line[: len(ids)] = ids
    return {"ids": batch, "label": np.array([row["label"] for row in rows])}


# For each sort of batch: its rows, nest's statement, and one that is written for those rows.
COLLATES = {
    "`stack` detection targets": (
        detection,
        "nest.stack(rows, (0, list))",
        "torch.stack([row[0] for row in rows]), [row[1] for row in rows]",
    ),
    "`stack` recurrent state": (
        recurrent,
        "nest.stack(rows, {'state': 1, 'tags': list, 'task': None})",
        "collate_recurrent(rows)",
    ),
    "pad text on the left": (
        functools.partial(tokens, np.ndarray.tolist),
        "nest.pad_and_stack(rows, {'labels': -100}, side='left', xp='torch')",
        "collate_text(rows)",
    ),
    "pad text, some with images": (
        chat,
        "nest.pad_and_stack(rows, allow_missing={'pixels': True})",
        "collate_chat(rows)",
    ),
    "pad infos that lack keys": (
        info,
        "nest.pad_and_stack(rows, allow_missing=True)",
        "collate_infos(rows)",
    ),
    "pad multiple choices": (question, "nest.pad_and_stack(rows)", "collate_questions(rows)"),
}


AXIS = {"state": 1, "tags": list, "task": None}
SPLITS = {
    "`take` recurrent state": ("nest.take(batch, indices, AXIS)", "take_recurrent(batch, indices)"),
    "`split` recurrent state": (
        "nest.split(batch, 4, AXIS)",
        "[take_recurrent(batch, slice(at, at + 4)) for at in range(0, len(indices), 4)]",
    ),
}


def take_recurrent(batch, key):
    tags = batch["tags"]
    return {
        "x": batch["x"][key],
        "state": batch["state"][:, key],
        "tags": tags[key] if type(key) is slice else [tags[index] for index in key],
        "task": batch["task"],
    }


def main():
    for count in COUNTS:
        for name, (make, *statements) in COLLATES.items():
            variables = globals() | {"rows": list(map(make, range(count)))}
            yield Case(name, f"{count} samples", compare(*statements, variables))
        batch = collate_recurrent(list(map(recurrent, range(count))))
        variables = globals() | {"batch": batch, "indices": np.arange(count)[::-1].copy()}
        for name, statements in SPLITS.items():
            yield Case(name, f"{count} samples", compare(*statements, variables))
