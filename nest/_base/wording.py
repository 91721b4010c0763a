"""Pieces of error messages, each of bounded length whatever the input."""

from __future__ import annotations

from collections.abc import Sequence

MESSAGE_LIMIT = 599
_KEY_LIMIT = 72
_PATH_LIMIT = 180


def clip(text: str, limit: int) -> str:
    """Return `text`, with its middle cut out if it is longer than `limit`."""
    if len(text) <= limit:
        return text
    kept = (limit - 3) // 2
    return f"{text[:kept]}...{text[-kept:]}"


def type_name(cls: type) -> str:
    return clip(cls.__name__, 40)


def format_key(key: object) -> str:
    try:
        return clip(repr(key), _KEY_LIMIT)
    except Exception:  # A key's broken repr must not hide the error being reported.
        return f"<{type_name(type(key))}>"


def format_value(value: object) -> str:
    """Spell out a scalar; name only the type of anything else, which may be a leaf."""
    if value is None or type(value) in (str, bytes, bool, int, float, complex):
        return format_key(value)
    return an_instance(type(value))


def format_keys(noun: str, keys: Sequence[object]) -> str:
    """Return, say, "key 'a'" or "keys 'a', 'b', 'c' and 7 more"."""
    shown = [format_key(key) for key in keys[:5]]
    while len(", ".join(shown)) > 2 * _KEY_LIMIT:
        shown.pop()
    more = f" and {len(keys) - len(shown)} more" if len(keys) > len(shown) else ""
    return f"{noun}{'s' * (len(keys) > 1)} {', '.join(shown)}{more}"


def format_path(path: Sequence[object]) -> str:
    return clip("".join(f"[{format_key(key)}]" for key in path), _PATH_LIMIT) or "the top level"


def an_instance(cls: type) -> str:
    name = type_name(cls)
    return f"{'an' if name.lower().startswith((*'aeio', 'nd')) else 'a'} {name}"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {plural or noun + 's'}"
