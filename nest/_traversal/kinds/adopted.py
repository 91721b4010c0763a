"""Classes that are registered with JAX, PyTorch or optree."""

from nest._traversal.kinds.kind import Kind

LIBRARIES = ("jax", "torch", "optree")


def adopted_kind(cls: type, library: str, namespace: str | None) -> Kind | None:
    raise NotImplementedError
