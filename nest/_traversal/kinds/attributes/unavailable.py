"""What stands for an attribute whose value a rebuild cannot tell."""

from __future__ import annotations

from typing import Any, NoReturn

from nest._base.errors import StructureError
from nest._base.exporting import exported


@exported
class Unavailable:
    """It has a `repr` and a hash, and copies and pickles. Any other use raises."""

    __slots__ = ("_is_restorable", "_name", "_reason")

    def __init__(self, name: str, reason: str, is_restorable: bool = True) -> None:
        self._name, self._reason, self._is_restorable = name, reason, is_restorable

    def __repr__(self) -> str:
        return f"<unavailable {self._name}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Unavailable, (self._name, self._reason, self._is_restorable)

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("__"):  # Libraries probe for their protocols.
            raise AttributeError(name)
        _raise(self)


def is_restorable(value: object) -> bool:
    """Tell whether `value` is unavailable only until the initialisation can run."""
    return type(value) is Unavailable and value._is_restorable


def reason_of(value: Unavailable) -> str:
    return value._reason


def _raise(value: Unavailable, *args: object, **options: object) -> NoReturn:
    raise StructureError(f"{value._name} is unavailable: {value._reason}.")


_BINARY = "add sub mul matmul truediv floordiv mod divmod pow lshift rshift and or xor"
_OTHERS = """eq ne lt le gt ge neg pos abs invert bool int float complex index round trunc len iter
    next contains getitem setitem delitem call enter fspath array str format bytes"""
for _name in (*_OTHERS.split(), *(side + name for name in _BINARY.split() for side in ("", "r"))):
    setattr(Unavailable, f"__{_name}__", _raise)
