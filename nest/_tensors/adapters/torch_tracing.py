"""Telling whether a PyTorch tensor has values that are here, and that will stay its own."""

from __future__ import annotations

import sys
from typing import Any

from nest._base.classes import class_names
from nest._tensors.adapters.adapter import attempt


def has_memory(tensor: Any) -> bool:
    """A meta, fake or lazy tensor has none, and nor have those of torch.func's transforms."""
    if tensor.is_meta or "torch.FakeTensor" in class_names(type(tensor)):  # It would warn.
        return False
    if (address := attempt(tensor.data_ptr)) is None:
        return bool(tensor.is_mkldnn)
    return address != tensor.storage_offset() * tensor.element_size() or not tensor.numel()


def is_recording(torch: Any, tensor: Any) -> bool:
    """Tell whether operations go into a graph that will be run on other values."""
    if torch.jit.is_tracing() or (tensor.is_cuda and torch.cuda.is_current_stream_capturing()):
        return True
    return _is_in_make_fx(torch)


def tracer() -> str | None:
    """Name what is tracing PyTorch's operations, of "jit", "dynamo" and "make_fx"."""
    torch: Any = sys.modules.get("torch")
    if torch is None:
        return None
    try:
        if torch.jit.is_tracing():
            return "jit"
        if torch.compiler.is_dynamo_compiling():
            return "dynamo"
        has_mode = torch.overrides.has_torch_function_unary(None)
    except AttributeError:  # Another thread is importing it.
        return None
    return "make_fx" if has_mode and _is_in_make_fx(torch) else None


def _is_in_make_fx(torch: Any) -> bool:
    module = sys.modules.get("torch.fx.experimental.proxy_tensor")
    if hasattr(module, "get_proxy_mode"):
        return module.get_proxy_mode() is not None  # type: ignore[union-attr]
    return module is not None and may_be_traced(torch)


def may_be_traced(torch: Any) -> bool:
    """Tell cheaply whether Dynamo or any mode is at work, as one is in make_fx."""
    return bool(torch.overrides.has_torch_function_unary(None) or torch.compiler.is_compiling())
