"""Importing on demand: the packages of nest's extras, its own modules, and old paths."""

from __future__ import annotations

import importlib
import sys
from importlib.machinery import ModuleSpec

TYPE_CHECKING = False  # This is all that `import nest` loads, and typing is slow to import.
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_INSTALLED_BY = {
    "numpy": "nest-structures[arrays]",
    "array_api_compat": "nest-structures[arrays]",
    "hypothesis": "nest-structures[testing]",
}


def require(module: str) -> Any:
    """Import `module`, or say what to install."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        package = module.partition(".")[0]
        if error.name != package and sys.modules.get(package, True) is not None:
            raise
        remedy = _INSTALLED_BY.get(package, package)
        raise ModuleNotFoundError(
            f"This needs {package}: install {remedy}.", name=package
        ) from None


def load_on_first_use() -> Callable[[str], Any]:
    """Return a `__getattr__` for the calling module, which runs its imports for type checkers."""
    caller = sys._getframe(1)
    namespace, homes, module = caller.f_globals, {}, ""
    # The code lists the names of each `from module import ...` after the module's.
    for name in caller.f_code.co_names:
        if name.startswith("nest."):
            module = name
        elif module:
            homes[name] = module

    def look_up(name: str) -> Any:
        home, path = None, homes.get(name, "").split(".")
        # Parents first. Python would lock the child first, and two threads could then deadlock.
        for end in range(2, len(path) + 1):
            home = importlib.import_module(".".join(path[:end]))
        if name.startswith("_") or not hasattr(home, name):
            raise AttributeError(f"module {namespace['__name__']!r} has no attribute {name!r}")
        return getattr(home, name)

    return look_up


class OldPathFinder:
    """Stands last in `sys.meta_path`, so it is only asked for modules that do not exist."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if not name.startswith("nest."):
            return None
        from nest._base.old_paths import stand_in_for

        return stand_in_for(name)
