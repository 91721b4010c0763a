"""The Hessian of a loss over nested parameters, as one matrix."""

import jax
import jax.numpy as jnp

import nest


def loss(parameters):
    return jnp.sum(parameters["layer"]["w"] ** 2) * parameters["scale"]


parameters = {"layer": {"w": jnp.array([1.0, 2.0])}, "scale": jnp.array(3.0)}
vector, unravel = nest.ravel(parameters)
hessian = jax.hessian(lambda vector: loss(unravel(vector)))(vector)
print(hessian.tolist())
