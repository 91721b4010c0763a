"""What is shown of one leaf. Whatever a leaf raises, it is still shown by its class."""

from __future__ import annotations

import contextlib
import math
from typing import Any, NamedTuple

from nest._base.wording import clip, format_value, type_name
from nest._structures.stand_ins import describe_leaf
from nest._tensors.adapters import adapter_of, recognise
from nest._tensors.extents import Extent, extent_of
from nest._tensors.python_values import as_tensor_list, is_tensor_list
from nest._tensors.spec import TensorSpec, Variety, shape_text

_PLAIN = (bool, int, float, complex, str, bytes)
# No real array has more, and the totals must stay within the floats.
_MAX_COUNT = 2**128


class LeafSummary(NamedTuple):
    title: str  # a dtype, or a class
    shape: str = ""  # or a plain value
    device: str = ""
    spec: TensorSpec | None = None
    elements: int | None = None  # known only for a dense tensor
    extent: Extent | None = None


def summarize(leaf: Any) -> LeafSummary:
    cls = type(leaf)
    if leaf is None:
        return LeafSummary("None")
    if any(cls is plain for plain in _PLAIN):
        return LeafSummary(type_name(cls), clip(format_value(leaf), 40))
    with contextlib.suppress(Exception):
        leaf = as_tensor_list(leaf)
        spec = describe_leaf(leaf)
        return LeafSummary("None") if spec.variety == Variety.NONE else _tensor_summary(leaf, spec)
    return LeafSummary(type_name(cls))


def _tensor_summary(leaf: Any, spec: TensorSpec) -> LeafSummary:
    prefix = spec.variety.value.removesuffix("tensor").strip()
    title = f"{prefix} {clip(str(spec.dtype), 60)}".strip()
    sizes: Any = spec.sizes
    is_counted = spec.variety == Variety.DENSE and sizes is not None and None not in sizes
    elements = math.prod(sizes) if is_counted and math.prod(sizes) <= _MAX_COUNT else None
    device, extent = "list" if is_tensor_list(leaf) else "", None
    if recognise(type(leaf)):
        with contextlib.suppress(Exception):
            device = adapter_of(leaf).device(leaf) or ""
        extent = _extent(leaf, sizes, spec.dtype.size) if elements else None
    return LeafSummary(title, clip(shape_text(spec), 100), device, spec, elements, extent)


def _extent(array: Any, sizes: tuple[int, ...], width: int | None) -> Extent | None:
    with contextlib.suppress(Exception):
        if width and (placement := adapter_of(array).placement(array)):
            return extent_of(placement, sizes, width)
    # Then it shares only with itself. Equal scalars are often one object by chance.
    size = math.prod(sizes) * (width or 1)
    return Extent(id(array), 0, size, size) if sizes else None
