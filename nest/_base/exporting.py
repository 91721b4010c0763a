"""Preparing what is public for the tools that will meet it."""

import importlib
import sys
from collections.abc import Callable, Iterable, Iterator
from types import FunctionType, ModuleType
from typing import Any, ForwardRef, TypeVar

_T = TypeVar("_T")

# The module that defines each exported class, by the class's id.
_homes: dict[int, str] = {}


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
    home = _homes[id(cls)] = cls.__module__
    first_line = vars(cls).get("__firstlineno__")
    cls.__module__ = module
    if first_line is not None:  # Python 3.13 and later drop it when the module changes.
        cls.__firstlineno__ = first_line  # type: ignore[attr-defined]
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


class _Package(ModuleType):
    """The module `nest`, which tells `inspect` the file of each exported class.

    `inspect` takes a class's file from the module that its `__module__` names, and has no hook.
    `pickle` writes that same attribute, so it has to stay the plain string "nest".
    """

    @property
    def __file__(self) -> str | None:  # type: ignore[override]
        asker = sys._getframe().f_back
        if asker and (asker.f_globals.get("__name__"), asker.f_code.co_name) == _INSPECT_GETFILE:
            home = _homes.get(id(asker.f_locals.get("object")))
            if home is not None:
                return sys.modules[home].__file__
        return self.__spec__.origin if self.__spec__ else None

    def __reduce__(self) -> tuple[Any, ...]:
        # cloudpickle knows modules by their exact type.
        return importlib.import_module, (self.__name__,)


_INSPECT_GETFILE = ("inspect", "getfile")
sys.modules["nest"].__class__ = _Package
if sys.version_info >= (3, 14):  # Its interpreter would read the entry and pass over the property.
    vars(sys.modules["nest"]).pop("__file__", None)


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
