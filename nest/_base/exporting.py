"""Preparing what is public for the tools that will meet it."""

from collections.abc import Callable, Iterable, Iterator
from types import FunctionType
from typing import Any, ForwardRef, TypeVar

_T = TypeVar("_T")


def exported(value: _T, module: str = "nest") -> _T:
    """Make pickles and tracebacks give a function's or class's public name, so that it can move."""
    if isinstance(value, type):
        _export_class(value, module)
    else:
        _export_function(value, module)
    return value


def exported_by(module: str) -> Callable[[_T], _T]:
    """Like `exported`, for another public module than `nest`."""
    return lambda value: exported(value, module)


def _export_function(function: Any, module: str) -> None:
    function.__module__ = module
    mark(function, autograph_info__=None)


def _export_class(cls: type, module: str) -> None:
    home, cls.__module__ = cls.__module__, module
    if "__firstlineno__" in vars(cls):  # `inspect` would show that line of the public module.
        delattr(cls, "__firstlineno__")
    annotations = vars(cls).get("__annotations__", {})
    for name, hint in annotations.items():
        if isinstance(hint, str):
            annotations[name] = ForwardRef(hint, module=home, is_class=True)
    # A private base's method goes by the name of the first exported class that inherits it.
    for name in dir(cls):
        method = getattr(cls, name, None)
        if isinstance(method, FunctionType) and str(method.__module__).startswith("nest._"):
            method.__qualname__ = f"{cls.__name__}.{name}"
            _export_function(method, module)


def hide_from_autograph(members: Iterable[object]) -> None:
    """Have `tf.function` call these as it does exported functions: without trying to rewrite."""
    for member in members:
        if isinstance(member, FunctionType) and member.__module__.startswith("nest."):
            mark(member, autograph_info__=None)


def mark(function: Any, **marks: object) -> None:
    """Give `function` attributes for a framework to read, which `functools.wraps` won't copy."""
    function.__dict__ = _Marks(dict.items(vars(function)), **marks)


class _Marks(dict[str, object]):
    """A function's attributes, of which those for frameworks can be looked up but are not listed.

    On a user's wrapper they would have the framework skip the wrapper, or leave it unconverted.
    """

    def __iter__(self) -> Iterator[str]:
        return (name for name in super().__iter__() if not name.startswith(_FOR_FRAMEWORKS))

    def keys(self) -> list[str]:  # type: ignore[override]
        return list(self)


_FOR_FRAMEWORKS = ("autograph_", "_torchdynamo_", "_dynamo_")
