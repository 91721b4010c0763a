"""The errors that nest raises, and how one learns where it happened."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

from nest._base.exporting import exported
from nest._base.wording import MESSAGE_LIMIT, clip, format_path

Path: TypeAlias = tuple[Any, ...]
_E = TypeVar("_E", bound=Exception)


@exported
class Difference:
    """One place where two nests differ, as listed by `diff` and `StructureError.problems`.

    >>> [difference] = nest.diff({"a": [1]}, {"a": [1, 2]})
    >>> difference.path, difference.message
    (('a',), 'the first has 1 item, but the second has 2')

    Args:
        path: The keys, field names and indices that lead to the place.
        message: What is wrong there.
    """

    __slots__ = ("_message", "_path")

    def __init__(self, path: Path, message: str) -> None:
        self._path = path
        self._message = message

    @property
    def path(self) -> Path:
        """The keys, field names and indices that lead to the place."""
        return self._path

    @property
    def message(self) -> str:
        """What is wrong there."""
        return self._message

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Difference):
            return NotImplemented
        return (self._path, self._message) == (other._path, other._message)

    def __hash__(self) -> int:
        return hash((self._path, self._message))

    def __reduce__(self) -> tuple[type[Difference], tuple[Path, str]]:
        return Difference, (self._path, self._message)

    def __repr__(self) -> str:
        return f"Difference({self._path!r}, {self._message!r})"

    def __str__(self) -> str:
        return f"at {format_path(self._path)}: {self._message}"


@exported
class StructureError(TypeError, ValueError):
    """A nest does not have the structure, or the leaves, that an operation needs.

    >>> try:
    ...     nest.assert_same_structure({"a": [1]}, {"a": 1})
    ... except nest.StructureError as error:
    ...     print(error.path)
    ('a',)

    `path` leads to the first problem, and `problems` has a `Difference` for each one found.
    """

    path: Path = ()
    problems: tuple[Difference, ...] = ()


@exported
class NestingError(RecursionError):
    """A nest contains itself, or is more than 1,000 levels deep.

    >>> loop = []
    >>> loop.append({"again": loop})
    >>> nest.flatten(loop)
    Traceback (most recent call last):
    nest.NestingError: The nest has a cycle: the list at [0]['again'] is the one at the top level.
    """

    path: Path = ()


def error_at(path: Path, summary: str, detail: str | Exception) -> StructureError:
    """Return the error "`summary` at `path`: `detail`."."""
    return error_listing(summary, [Difference(path, str(detail).rstrip("."))])


def error_listing(summary: str, problems: Sequence[Difference]) -> StructureError:
    """Return one error for all of `problems`, whose message names as many as fit."""
    error = StructureError()
    _report(error, summary, problems)
    return error


def unplaced_error(summary: str, detail: str) -> StructureError:
    """Return an error for code that an engine calls; the engine adds the path."""
    return awaiting_path(
        StructureError(f"{summary}: {detail}."),
        lambda error, path: _report(error, summary, [Difference(path, detail)]),
    )


def awaiting_path(error: _E, finish: Callable[[_E, Path], None]) -> _E:
    """Have `locate` call `finish(error, path)`."""
    vars(error)["_finish"] = finish
    return error


def locate(error: Exception, path: Path) -> None:
    """Make `error` say that it arose at `path`: in the message if it is nest's, else in a note."""
    # Through vars(), since a frozen exception class does not allow assignment.
    state = vars(error)
    if isinstance(error, (StructureError, NestingError)) and "_finish" in state:
        state.pop("_finish")(error, path)
        return
    notes = state.setdefault("__notes__", [])
    note = f"Raised while nest was at {format_path(path)}."
    if isinstance(notes, list) and note not in notes:
        notes.append(note)


def _report(error: StructureError, summary: str, problems: Sequence[Difference]) -> None:
    error.path = problems[0].path
    error.problems = tuple(problems)
    if len(problems) == 1:
        end = "" if problems[0].message.endswith("?") else "."
        error.args = (clip(f"{summary} {problems[0]}{end}", MESSAGE_LIMIT),)
        return
    message = f"{summary} in {len(problems)} places:"
    line_limit = (MESSAGE_LIMIT - len(message) - 50) // min(len(problems), 3)
    for shown, problem in enumerate(problems):
        line = clip(f"\n  {problem}", line_limit)
        if len(message) + len(line) > MESSAGE_LIMIT - 50:
            message += f"\n  and {len(problems) - shown} more, listed in .problems"
            break
        message += line
    error.args = (message,)
