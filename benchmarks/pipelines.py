"""Batching beside the functions that transformers, accelerate, Gymnasium and others ship."""

# ruff: noqa: F401 (the statements use the imports)
import accelerate.utils as accelerate
import gymnasium
import jax
import numpy as np
import programs
import scipy.sparse
import tensorflow as tf
import tokenizers
import transformers
from gymnasium.vector import utils as vector
from jax.flatten_util import ravel_pytree
from optree.integrations.jax import tree_ravel
from timing import cases
from torch.utils.data import default_collate

import nest

TASKS = {
    "`stack` multi-agent steps": {
        "nest": "nest.stack(steps)",
        "Gymnasium": "vector.concatenate(space, steps, vector.create_empty_array(space, rows))",
        "`jax.tree.map`": "jax.tree.map(lambda *xs: np.array(xs), *steps)",
    },
    "`unstack` multi-agent steps": {
        "nest": "nest.unstack(rollout)",
        "Gymnasium": "list(vector.iterate(batched_space, rollout))",
    },
    "`take` multi-agent steps": {
        "nest": "nest.take(rollout, order)",
        "`jax.tree.map`": "jax.tree.map(lambda x: x[order], rollout)",
    },
    "`put` a multi-agent step": {
        "nest": "nest.put(rollout, 3, steps[0])",
        "`jax.tree.map`": "jax.tree.map(write_row, rollout, steps[0])",
    },
    "`where` of multi-agent steps": {
        "nest": "nest.where(done, 0, rollout[0])",
        "`jax.tree.map`": "jax.tree.map(lambda x: np.where(done[:, None], 0, x), rollout[0])",
    },
    "`pad_and_stack` tokenized texts": {
        "nest": "nest.pad_and_stack(texts, multiple_of=8, xp='torch')",
        "transformers": "tokenizer.pad(texts, pad_to_multiple_of=8, return_tensors='pt')",
    },
    "`stack` tokenized blocks": {
        "nest": "nest.stack(blocks)",
        "transformers": "transformers.default_data_collator(blocks)",
        "`default_collate`": "default_collate(blocks)",
    },
    "`concatenate` transformers batches": {
        "nest": "nest.concatenate([tokens] * 4)",
        "accelerate": "accelerate.concatenate([tokens] * 4)",
    },
    "`take` a slice of a transformers batch": {
        "nest": "nest.take(tokens, slice(0, 4))",
        "accelerate": "accelerate.slice_tensors(tokens, slice(0, 4))",
    },
    "`split` a transformers batch in four": {
        "nest": "nest.split(tokens, rows // 4)",
        "accelerate": "[accelerate.slice_tensors(tokens, quarter) for quarter in quarters]",
    },
    "`batch_size` of a transformers batch": {
        "nest": "nest.batch_size(tokens)",
        "accelerate": "accelerate.find_batch_size(tokens)",
    },
    "`stack` TensorFlow's tensors": {
        "nest": "nest.stack(examples)",
        "tf.nest": "tf.nest.map_structure(lambda *xs: tf.stack(xs), *examples)",
    },
    "`concatenate` ragged tensors": {
        "nest": "nest.concatenate([ragged] * 4)",
        "TensorFlow": "tf.concat([ragged] * 4, 0)",
    },
    "`concatenate` sparse matrices": {
        "nest": "nest.concatenate([counts] * 4)",
        "SciPy": "scipy.sparse.vstack([counts] * 4)",
    },
    "`ravel` Flax parameters": {
        "nest": "nest.ravel(params)[0].block_until_ready()",
        "JAX": "ravel_pytree(params)[0].block_until_ready()",
        "optree": "tree_ravel(params)[0].block_until_ready()",
    },
}


def write_row(array, row):
    array[3] = row
    return array


def space_of(value):
    match value:
        case tuple():
            return gymnasium.spaces.Tuple(map(space_of, value))
        case dict():
            return gymnasium.spaces.Dict({key: space_of(child) for key, child in value.items()})
    return gymnasium.spaces.Box(0, 1, value.shape, value.dtype)


def variables(rows):
    space = space_of(programs.agents_step())
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({"[PAD]": 0}, "[PAD]"))
    texts = [list(range(1, 20 + number * 37 % 200)) for number in range(rows)]
    tokens = programs.tokenized(rows)
    return globals() | {
        "rows": rows,
        "space": space,
        "batched_space": vector.batch_space(space, rows),
        "steps": [programs.agents_step() for _ in range(rows)],
        "rollout": programs.agents_step(4, rows),
        "order": np.random.default_rng(0).permutation(rows),
        "done": np.arange(rows) % 5 == 0,
        "tokenizer": transformers.PreTrainedTokenizerFast(
            tokenizer_object=words, pad_token="[PAD]"
        ),
        "texts": [{"input_ids": ids, "attention_mask": [1] * len(ids)} for ids in texts],
        "tokens": tokens,
        "blocks": nest.unstack(dict(tokens)),
        "quarters": [slice(start, start + rows // 4) for start in range(0, rows, rows // 4)],
        "examples": [{"image": tf.ones([28, 28]), "label": tf.constant(n)} for n in range(rows)],
        "ragged": tf.ragged.constant(texts),
        "counts": scipy.sparse.random_array((rows, 1000), density=0.02, format="csr", rng=0),
        "params": programs.parameters(rows // 4),
    }


def main():
    return cases(TASKS, {f"{rows} rows": variables(rows) for rows in (8, 128)})
