"""Nests as real programs have them. Each function makes a new one, of the size that it is given."""

import jax.numpy as jnp
import numpy as np
import optax
import tensorflow as tf
import torch
from transformers import BatchEncoding


def config(datasets=1):
    """A training run's configuration, as Hydra composes it."""

    def dataset(number):
        augment = [{"name": "crop", "size": [224, 224]}, {"name": "flip", "chance": 0.5}]
        return {"path": f"data/{number}", "weight": 1.0, "shuffle": True, "augment": augment}

    return {
        "seed": 7,
        "model": {"_target_": "models.ViT", "depth": 12, "width": 768, "dropout": 0.1},
        "optimizer": {
            "_target_": "torch.optim.AdamW",
            "lr": 3e-4,
            "betas": [0.9, 0.95],
            "schedule": {"warmup": 500, "decay": "cosine"},
        },
        "trainer": {"epochs": 90, "precision": "bf16", "log": {"every": 50, "to": "runs"}},
        "data": {f"set{number}": dataset(number) for number in range(datasets)},
    }


def parameters(blocks=2, convert=jnp.asarray):
    """A residual network's parameters, as Flax names them."""

    def layer(**shapes):
        return {name: convert(np.ones(shape, "float32")) for name, shape in shapes.items()}

    def block():
        return {
            "Conv_0": layer(kernel=(3, 3, 8, 8), bias=8),
            "GroupNorm_0": layer(scale=8, bias=8),
        }

    body = {f"Block_{number}": block() for number in range(blocks)}
    return {"params": body | {"Dense_0": layer(kernel=(8, 10), bias=10)}}


def optax_state(blocks=48):
    """Tuples and namedtuples around two copies of the parameters, with JAX's arrays."""
    adamw = optax.adamw(optax.cosine_decay_schedule(1e-3, 1000))
    return optax.chain(optax.clip_by_global_norm(1.0), adamw).init(parameters(blocks))


def agents_step(agents=4, *rows):
    """Observations, rewards and terminations by agent, as from a PettingZoo environment."""
    names = [f"agent_{number}" for number in range(agents)]

    def array(dtype, *shape):
        return np.ones((*rows, *shape), dtype)

    observations = {
        name: {"observation": array("float32", 18), "action_mask": array("int8", 5)}
        for name in names
    }
    rewards = {name: array("float32") for name in names}
    return observations, rewards, {name: array("bool") for name in names}


def tokenized(rows=8):
    """A transformers batch, with PyTorch's tensors."""
    ids = torch.arange(rows * 128).reshape(rows, 128)
    return BatchEncoding({"input_ids": ids, "attention_mask": ids**0, "labels": ids + 1})


def features(count):
    """Parsed examples, with ragged and sparse features."""
    ragged = {f"tokens_{n}": tf.ragged.constant([[1, 2], [], [3]]) for n in range(count)}
    return ragged | {"clicks": tf.sparse.from_dense([[0, 1], [2, 0]]), "label": tf.ones(3)}
