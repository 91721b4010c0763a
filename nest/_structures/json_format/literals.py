"""Keys and static fields in JSON, with their exact types."""

from __future__ import annotations

import enum
import re
from collections.abc import Callable
from typing import Any

from nest._base.wording import an_instance, format_key, type_name

_MAX_NESTING = 32
_SURROGATE = re.compile("[\ud800-\udfff]")
_COLLECTIONS: dict[str, Any] = {"tuple": tuple, "list": list, "frozenset": frozenset}
# Tools that hold JSON numbers as doubles would round a larger integer.
LARGEST_PLAIN_INT = 2**53


def write_literal(value: Any, name_class: Callable[[type], str], depth: int = 0) -> Any:
    """Return `value` as JSON data; raise `TypeError` or `ValueError` if it would not come back."""
    _check_depth(depth)
    cls = type(value)
    if cls is str and _SURROGATE.search(value):  # A parser would make one character of a pair.
        return {"str": value.encode(errors="surrogatepass").hex()}
    if value is None or cls in (str, bool):
        return value
    if cls is int:
        return value if abs(value) <= LARGEST_PLAIN_INT else {"int": hex(value)}
    if cls in (float, complex) and value == value:
        return {cls.__name__: repr(value)}
    if cls is bytes:
        return {"bytes": value.hex()}
    if cls in _COLLECTIONS.values():
        parts = [write_literal(part, name_class, depth + 1) for part in value]
        return {cls.__name__: sorted(parts, key=repr) if cls is frozenset else parts}
    if isinstance(value, enum.Enum) and cls.__members__.get(value.name) is value:
        return {"enum": [name_class(cls), write_literal(value.name, name_class)]}
    found = "NaN" if cls in (float, complex) else an_instance(cls)
    raise TypeError(f"{found} as a key or static field would not come back from JSON")


def read_literal(data: Any, find_class: Callable[[str], Any], depth: int = 0) -> Any:
    _check_depth(depth)
    if data is None or type(data) in (str, bool, int):
        return data
    tag, content = next(iter(data.items())) if type(data) is dict and len(data) == 1 else ("", None)
    if tag in _COLLECTIONS and type(content) is list:
        return _COLLECTIONS[tag](read_literal(part, find_class, depth + 1) for part in content)
    if tag == "enum" and type(content) is list and len(content) == 2 and type(content[0]) is str:
        cls, name = find_class(content[0]), read_literal(content[1], find_class, depth + 1)
        if not issubclass(cls, enum.Enum) or type(name) is not str or name not in cls.__members__:
            raise ValueError(f"{type_name(cls)} has no enum member {format_key(name)}")
        return cls[name]
    if tag in _PARSERS and type(content) is str and (value := _PARSERS[tag](content)) == value:
        return value
    raise ValueError(f"{format_key(data)} is no key or static value")


_PARSERS: dict[str, Callable[[str], Any]] = {
    "int": lambda text: int(text, 16),
    "float": float,
    "complex": complex,
    "bytes": bytes.fromhex,
    "str": lambda text: bytes.fromhex(text).decode(errors="surrogatepass"),
}


def _check_depth(depth: int) -> None:
    if depth > _MAX_NESTING:
        raise ValueError(f"a key or static field is nested more than {_MAX_NESTING} levels deep")
