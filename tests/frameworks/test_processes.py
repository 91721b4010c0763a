"""Functions, structures, layouts and errors cross to other processes."""

import functools

import numpy as np
import pytest
from corpus import Point
from distributed import Client, LocalCluster
from torch.utils.data import DataLoader
from workers import collate_checked

import nest

ELEMENTS = [{"ids": np.arange(n % 3), "at": Point(np.int64(n), None)} for n in range(8)]
STRUCTURE = nest.Structure.from_values(ELEMENTS)
LAYOUT = nest.flatten_with_layout(ELEMENTS[0])[1]
COLLATE = functools.partial(collate_checked, STRUCTURE, LAYOUT)
EXPECTED = nest.pad_and_stack(ELEMENTS)
BAD = [{"ids": np.ones(1), "at": Point(0, None)}]


def test_spawned_data_loader_workers():
    options = {"num_workers": 1, "multiprocessing_context": "spawn", "collate_fn": COLLATE}
    batches = iter(DataLoader(ELEMENTS + BAD, batch_size=4, **options))
    nest.testing.assert_equal(nest.concatenate([next(batches), next(batches)]), EXPECTED)
    with pytest.raises(nest.StructureError, match=r"at \['ids'\]: expected int64"):
        next(batches)


def test_a_dask_cluster_on_loopback():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        parts = [client.submit(COLLATE, part) for part in (ELEMENTS[:4], ELEMENTS[4:])]
        nest.testing.assert_equal(client.submit(nest.concatenate, parts).result(), EXPECTED)
        with pytest.raises(nest.StructureError) as caught:
            client.submit(COLLATE, BAD).result()
    assert caught.value.path == ("ids",)
