"""Preparing what is public for the tools that will meet it."""

import importlib
import sys
from collections.abc import Iterable, Iterator
from types import FunctionType, ModuleType
from typing import Any, ForwardRef, TypeVar

_C = TypeVar("_C", bound=type)

# The module that defines each exported class, by the class's id.
_homes: dict[int, str] = {}


def exported(cls: _C) -> _C:
    """Make tracebacks and pickles say `nest.Name`, so private modules stay free to move."""
    home = _homes[id(cls)] = cls.__module__
    first_line = vars(cls).get("__firstlineno__")
    cls.__module__ = "nest"
    if first_line is not None:  # Python 3.13 and later drop it when the module changes.
        cls.__firstlineno__ = first_line  # type: ignore[attr-defined]
    annotations = vars(cls).get("__annotations__", {})
    for name, hint in annotations.items():
        if isinstance(hint, str):
            annotations[name] = ForwardRef(hint, module=home, is_class=True)
    hide_from_autograph(vars(cls).values())
    return cls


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
    """Have `tf.function` call these functions as they are. It warns if it cannot rewrite one."""
    for member in members:
        function = member.__func__ if isinstance(member, staticmethod) else member
        if isinstance(function, FunctionType) and str(function.__module__).startswith("nest."):
            mark(function, autograph_info__=None)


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
