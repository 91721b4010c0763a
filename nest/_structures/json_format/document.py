"""From JSON text to a version and a list of nodes."""

from __future__ import annotations

import json
from typing import Any, NamedTuple

from nest._base.errors import NestingError, StructureError
from nest._base.wording import clip, format_key, format_value
from nest._structures.json_format.literals import LARGEST_PLAIN_INT

FORMAT = "nest.structure"
VERSION = 3
MAX_BYTES = 16 * 2**20


class Document(NamedTuple):
    version: int
    nodes: list[Any]


def read_document(text: str | bytes) -> Document:
    document = _parse(text)
    if type(document) is not dict or document.get("format") != FORMAT:
        raise StructureError(f'This JSON is no structure: it lacks "format": "{FORMAT}".')
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise StructureError(
            f"The JSON's version must be a number from 1, not {format_key(version)}."
        )
    if version > VERSION:
        raise StructureError(
            f"The JSON has format version {format_key(version)}, which is newer than this nest's "
            f"{VERSION}. Upgrade nest to read it."
        )
    nodes = document.get("nodes")
    if type(nodes) is not list:
        raise StructureError(f'The JSON\'s "nodes" must be a list, not {format_value(nodes)}.')
    return Document(version, nodes)


def _parse(text: str | bytes) -> Any:
    if not isinstance(text, (str, bytes, bytearray)):
        raise TypeError(f"from_json takes JSON text as str or bytes, not {format_value(text)}.")
    data = text[: MAX_BYTES + 1].encode(errors="surrogatepass") if isinstance(text, str) else text
    if len(data) > MAX_BYTES:
        raise StructureError("The JSON is over the limit of 16 MiB.")
    try:
        return json.loads(data, object_pairs_hook=_without_repeats, parse_float=_number)
    except RecursionError:
        raise NestingError("The JSON nests deeper than any structure's does.") from None
    except json.JSONDecodeError as error:
        is_at_the_end = "}" not in error.doc[error.pos :] and error.msg != "Extra data"
        cause = "cut short, or no valid JSON" if is_at_the_end else "no valid JSON"
        # The text itself shows a comment, a stray comma or a Markdown fence.
        near = " ".join(error.doc[max(error.pos - 20, 0) : error.pos + 20].split())
        fault = f"{cause}, near {format_key(near)}: {error}"
        raise StructureError(f"The text is {fault if error.doc.strip() else 'empty'}.") from None
    except ValueError as error:
        raise StructureError(f"Cannot read the text as JSON: {clip(str(error), 300)}.") from None


def _number(text: str) -> float:
    """Tools that hold numbers as doubles write 3 as 3.0. The format has no untagged floats."""
    number = float(text)
    return int(number) if number.is_integer() and abs(number) <= LARGEST_PLAIN_INT else number


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for name, value in pairs:
        if name in members:
            raise ValueError(f"an object has the member {format_key(name)} twice")
        members[name] = value
    return members
