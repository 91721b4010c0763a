"""Importing on demand: the packages of nest's extras, its own upper layers, and old paths."""

from __future__ import annotations

import functools
import importlib
import sys
from importlib.machinery import ModuleSpec
from types import CodeType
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


@functools.cache
def imports_in(code: CodeType) -> dict[str, str]:
    """Return {name: module} for each `from module import name` in `code`, whether run or not."""
    import dis  # Slow to import.

    modules = {}
    for instruction in dis.get_instructions(code):
        if instruction.opname == "IMPORT_NAME":
            module = instruction.argval
        elif instruction.opname == "IMPORT_FROM":
            modules[instruction.argval] = module
    return modules


class OldPathFinder:
    """Stands last in `sys.meta_path`, so it is only asked for modules that do not exist."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if not name.startswith("nest."):
            return None
        from nest._base.old_paths import stand_in_for

        return stand_in_for(name)
