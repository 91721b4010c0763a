"""Putting text in NumPy arrays: of fixed width where that is faithful and thrifty."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from nest._base.extras import require


def is_wasteful(count: int, width: int, needed: int) -> bool:
    """Tell whether `count` slots of `width` bytes are far too much for `needed` bytes of text."""
    return width > 1024 and count * width > max(16 * needed, 1 << 24)


def plain_scalar(value: Any) -> Any:
    """NumPy would take the `str()` of a string enum's member, which is its name."""
    return str.__str__(value) if isinstance(value, str) else value


def text_vector(texts: Sequence[Any]) -> Any:
    """Return a vector of strings or bytes."""
    types = set(map(type, texts))
    if not types <= {str, bytes}:
        texts = list(map(plain_scalar, texts))
    kinds = {bytes if issubclass(cls, bytes) else str for cls in types} or {str}
    # A fixed width cannot mix str with bytes.
    dtype = kinds.pop() if len(kinds) == 1 else object
    if dtype is not object and not _suits_fixed_width(texts, dtype is bytes):
        dtype = object
    return require("numpy").array(texts, dtype=dtype)


def _suits_fixed_width(texts: Sequence[Any], are_bytes: bool) -> bool:
    nul: Any = b"\0" if are_bytes else "\0"
    joined = nul[:0].join(texts)
    if nul in joined and any(text.endswith(nul) for text in texts):  # It would be dropped.
        return False
    unit = 1 if are_bytes else 4
    return not is_wasteful(len(texts), max(map(len, texts), default=0) * unit, len(joined) * unit)
