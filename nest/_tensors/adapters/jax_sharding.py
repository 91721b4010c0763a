"""Where JAX's arrays lie.

With explicit sharding, JAX cannot slice a sharded axis, or join arrays that are sharded
differently. These functions reshard such arrays among the devices that they are already on.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from nest._base.importing import require


def explicit_spec(array: Any) -> tuple[Any, ...]:
    """Return the mesh axes over which the array's type spreads each axis; () if it has none."""
    jax = require("jax")
    if not hasattr(jax, "typeof"):  # It came with explicit sharding, in 0.5.3.
        return ()
    spec = tuple(jax.typeof(array).sharding.spec)
    return spec if any(spec) else ()


def gathered(array: Any, axes: Iterable[int]) -> Any:
    """Return `array` with each of `axes` whole on every device."""
    spec, axes = explicit_spec(array), set(axes)
    wanted = tuple(None if axis in axes else name for axis, name in enumerate(spec))
    return array if wanted == spec else _resharded(array, wanted, array)


def sharded_alike(arrays: Sequence[Any]) -> Sequence[Any] | None:
    """Return `arrays` with one sharding; None if they have one already."""
    specs = list(map(explicit_spec, arrays))
    if len(set(specs)) == 1:
        return None
    model = next(array for array, spec in zip(arrays, specs, strict=True) if spec)
    spec = tuple(
        name if all(array.shape[axis] == model.shape[axis] for array in arrays) else None
        for axis, name in enumerate(explicit_spec(model))
    )
    return [_resharded(array, spec, model) for array in arrays]


def _resharded(array: Any, spec: tuple[Any, ...], model: Any) -> Any:
    jax = require("jax")
    is_traced = isinstance(array, jax.core.Tracer) or isinstance(model, jax.core.Tracer)
    mesh = (jax.typeof(model) if is_traced else model).sharding.mesh
    sharding = jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec(*spec))
    if not is_traced:
        return jax.device_put(array, sharding)
    home = jax.sharding if hasattr(jax.sharding, "reshard") else require("jax.experimental.shard")
    return home.reshard(array, sharding)  # It moved in 0.7.


def replicated_like(like: Any) -> Any:
    """Return the sharding that puts an array whole on each device of `like`; None for any."""
    jax = require("jax")
    if like is None or isinstance(like, jax.core.Tracer):
        return None
    sharding = like.sharding
    if isinstance(sharding, jax.sharding.NamedSharding):
        whole = jax.sharding.PartitionSpec()
        return jax.sharding.NamedSharding(sharding.mesh, whole, memory_kind=sharding.memory_kind)
    # An array that is not committed to a device follows those that are.
    is_committed = getattr(like, "committed", True)
    return sharding if is_committed and len(sharding.device_set) == 1 else None
