"""Importing on demand: the packages of nest's extras, its own modules, and old paths."""

from __future__ import annotations

import importlib
import sys
from importlib.machinery import ModuleSpec

from nest._base.locks import LOADING

TYPE_CHECKING = False  # `import nest` loads this module, and typing is slow to import.
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType
    from typing import Any

_loaded: dict[str, ModuleType] = {}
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
        if (
            name not in homes
            or name.startswith("_")
            or not hasattr(home := _load(homes[name]), name)
        ):
            raise AttributeError(f"module {namespace['__name__']!r} has no attribute {name!r}")
        namespace[name] = value = getattr(home, name)
        return value

    return look_up


def _load(name: str) -> ModuleType:
    with LOADING:
        # `mock.patch.dict` may have taken them out, and a second copy would have other registries.
        for each, module in _loaded.items():
            sys.modules.setdefault(each, module)
        is_new, path = name not in sys.modules, name.split(".")
        for end in range(2, len(path) + 1):  # Parents first, as `import nest.compat` does.
            module = importlib.import_module(".".join(path[:end]))
        if is_new:
            _loaded.update({k: v for k, v in sys.modules.copy().items() if k.startswith("nest._")})
        return module


class OldPathFinder:
    """Stands last in `sys.meta_path`, so it is only asked for modules that do not exist."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if not name.startswith("nest."):
            return None
        from nest._base.old_paths import stand_in_for

        return stand_in_for(name)
