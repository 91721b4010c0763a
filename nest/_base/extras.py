"""Importing the packages that nest's extras install."""

from __future__ import annotations

import importlib
import sys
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
