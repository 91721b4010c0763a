"""What nest creates lies where its inputs do. These need no GPU."""

import pytest
from device_calls import CALLS, DENSE_CALLS, check_on_device
from programs import run


@pytest.mark.parametrize("name", DENSE_CALLS)
def test_meta_tensors_give_meta_tensors(name):
    check_on_device(name, "meta")


@pytest.mark.parametrize("name", CALLS)
def test_the_default_device_attracts_nothing(name):
    check_on_device(name, "cpu", default="meta")


def test_jax_arrays_stay_on_their_device_or_mesh():
    program = """
        import contextlib, jax, numpy as np, nest
        from jax.experimental.sparse import BCOO
        from jax.sharding import NamedSharding, PartitionSpec

        def results(x, short):
            vector, unravel = nest.ravel([x, short, 1.0])
            return [
                nest.pad_and_stack([x, short, []], -1, side="left", multiple_of=5),
                nest.pad_and_stack([x, short]),
                nest.stack([x, np.ones((4, 2)).tolist()]),
                nest.concatenate([x, [], [[1]]], padding_values=0),
                nest.unstack(x), nest.split(x, 3), unravel(vector)[:2],
                [nest.take(x, key) for key in (1, slice(1, 2), [3, 0, 0])],
            ]

        def check(place, function=results):
            found = function(*(jax.device_put(x, place) for x in (dense, dense[:2])))
            expected = results(dense, dense[:2])
            nest.testing.assert_equal(found, jax.tree.map(np.float32, expected))
            print({len(leaf.devices()) for leaf in nest.flatten(found)})
            return found

        dense, second = np.arange(8, dtype="float32").reshape(4, 2), jax.devices()[1]
        found = check(second)
        sparse = jax.device_put(BCOO.fromdense(dense), second)
        found += [nest.stack([sparse] * 2), nest.unstack(sparse), nest.take(sparse, [1])]
        print({device.id for leaf in jax.tree.leaves(found) for device in leaf.devices()})
        mesh = jax.make_mesh((2,), ("x",))
        with jax.set_mesh(mesh) if hasattr(jax, "set_mesh") else contextlib.nullcontext():
            check(NamedSharding(mesh, PartitionSpec("x")))
            check(NamedSharding(mesh, PartitionSpec(None, "x")), jax.jit(results))
    """
    printed = run(program, XLA_FLAGS="--xla_force_host_platform_device_count=2")
    assert printed.splitlines() == ["{1}", "{1}", "{2}", "{2}"]
