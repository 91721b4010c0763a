"""When keys and static values are equal. Plain `==` won't do: on an array it goes by element."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

# What array libraries, and classes that hold arrays, raise where `==` has no one answer.
INCOMPARABLE = (ValueError, RuntimeError, TypeError, AttributeError)


def same_value(a: Any, b: Any) -> bool:
    """Like `==`, but arrays are equal if they have one shape and equal elements."""
    if a is b:
        return True
    cls = type(a)
    if cls is type(b) and (cls is tuple or cls is list):
        return len(a) == len(b) and all(map(same_value, a, b))
    if cls is type(b) is dict:
        return a.keys() == b.keys() and all(same_value(a[key], b[key]) for key in a)
    shape, other_shape = _array_shape(a), _array_shape(b)
    if shape is None and other_shape is None:
        return bool(a == b)
    if (shape or ()) != (other_shape or ()) or isinstance(b if shape == () else a, (tuple, list)):
        return False
    return bool((a == b).all() if shape else a == b)


def same_context(a: Any, b: Any) -> bool:
    """Like `same_value`, but False where that has no answer."""
    try:
        return same_value(a, b)
    except INCOMPARABLE:
        return False


def _array_shape(value: Any) -> tuple[int, ...] | None:
    is_array = hasattr(type(value), "__array__") and hasattr(value, "shape")
    return tuple(value.shape) if is_array else None


def same_key(a: Any, b: Any) -> bool:
    """Tell whether a dict would take the two for one key. A registered class's need not hash."""
    if a is b:
        return True
    if isinstance(a, tuple) and isinstance(b, tuple) and type(a).__eq__ is tuple.__eq__:
        return len(a) == len(b) and all(map(same_key, a, b))
    try:
        has_same_hash = hash(a) == hash(b)
    except TypeError:
        return same_value(a, b)
    return has_same_hash and bool(a == b)


def same_keys(a: Sequence[Any], b: Sequence[Any]) -> bool:
    """Compare the keys of two nodes. Indices are not the same as keys that are numbers."""
    if a is b or len(a) != len(b):
        return a is b
    if type(a) is range or type(b) is range:
        return a == b
    if len(a) > 8 and {*map(type, a), *map(type, b)} in ({str}, {int}):
        return list(a) == list(b)
    for position, key in enumerate(a):
        other = b[position]
        is_plainly_same = key is other or (type(key) is type(other) is str and key == other)
        if not is_plainly_same and not same_key(key, other):
            return False
    return True


def position_of(entry: Any, keys: Sequence[Any]) -> int | None:
    """Return where a path's entry is among a node's keys. A negative index counts from the end."""
    if isinstance(keys, range):
        try:
            return keys[operator.index(entry)]
        except IndexError:
            return None
        except TypeError:  # Not an integer, but it may equal one, as 1.0 does.
            pass
    elif type(entry) in (str, int) and set(map(type, keys)) == {type(entry)}:
        return keys.index(entry) if entry in keys else None
    return next((position for position, key in enumerate(keys) if same_key(key, entry)), None)
