"""Every batching function keeps CUDA tensors on their device, and gives what it does on the CPU."""

import pytest
import torch
from device_calls import CALLS, check_on_device

import nest

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.mark.parametrize("name", CALLS)
def test_results_lie_where_the_inputs_do(name):
    last = torch.device("cuda", torch.cuda.device_count() - 1)
    nest.testing.assert_equal(check_on_device(name, last), check_on_device(name, "cpu"))


@pytest.mark.parametrize("name", CALLS)
def test_the_default_device_attracts_nothing(name):
    check_on_device(name, "cpu", default="cuda")


@pytest.mark.parametrize("join", [nest.stack, nest.pad_and_stack, nest.concatenate, nest.ravel])
def test_nothing_is_moved_between_devices_unasked(join):
    pair = [torch.ones(1), torch.ones(1, device="cuda")]
    for column in pair, pair[::-1]:
        with pytest.raises(nest.StructureError, match="on cuda:0"):
            join(column)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_an_index_out_of_range_is_refused_before_it_can_break_the_gpu(device):
    x = torch.arange(3, device="cuda")
    with pytest.raises(IndexError, match="out of range"):
        nest.take(x, torch.tensor([3], device=device))
    assert x.sum().item() == 3


def test_indices_on_the_gpu_serve_leaves_anywhere():
    batch = {"gpu": torch.arange(3, device="cuda"), "cpu": torch.arange(3), "text": list("abc")}
    taken = nest.take(batch, batch["gpu"] > 0)
    assert taken["gpu"].is_cuda and taken["cpu"].is_cpu and taken["text"] == ["b", "c"]


@pytest.mark.filterwarnings("ignore:Synchronization debug mode")
def test_alike_tensors_are_batched_without_waiting_for_the_gpu():
    rows = [torch.ones(n % 3, device="cuda") for n in range(100)]
    torch.cuda.set_sync_debug_mode("error")
    try:
        batch = nest.pad_and_stack(rows, -1, side="left")
        batch = nest.concatenate(nest.split(nest.stack(nest.unstack(batch)), 1))
        vector, unravel = nest.ravel(nest.take(batch, slice(3)))
        result = unravel(vector)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert result.tolist() == [[-1, -1], [-1, 1], [1, 1]]


def test_take_with_indices_on_the_gpu_is_captured_in_a_graph():
    x, indices = torch.arange(3, device="cuda"), torch.tensor([0, 1], device="cuda")
    graph = torch.cuda.CUDAGraph()
    nest.take(x, indices)  # Kernels are loaded before a capture.
    with torch.cuda.graph(graph):
        rows = nest.take({"x": x, "task": "qa"}, indices)["x"]
    indices.copy_(torch.tensor([-1, 0]))
    graph.replay()
    assert rows.tolist() == [2, 0]
