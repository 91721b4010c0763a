"""Importing on demand: the packages of nest's extras, and its own upper layers."""

from __future__ import annotations

import atexit
import importlib
import sys
from collections import abc
from types import ModuleType
from typing import Any

from nest._base.locks import LOADING

_loaded: dict[str, ModuleType] = {}
# The modules that a walk may need. Python empties `sys.modules` before it runs the last `__del__`.
_at_exit: dict[str, Any] = dict.fromkeys(
    """attr builtins collections collections.abc dataclasses dis jax._src.tree_util jax.tree_util
    math numbers numpy optree optree.registry torch.utils._pytree""".split()  # noqa: SIM905
)
_INSTALLED_BY = {
    "numpy": "nest-structures[arrays]",
    "array_api_compat": "nest-structures[arrays]",
    "hypothesis": "nest-structures[testing]",
}


def require(module: str) -> Any:
    """Import `module`, or say what to install."""
    try:
        if (kept := _at_exit.get(module)) is not None:
            return kept
        if module == "numpy":
            import numpy  # PyInstaller and Nuitka bundle only what a statement names.

            return numpy
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        package = module.partition(".")[0]
        if error.name != package and sys.modules.get(package, True) is not None:
            raise
        remedy = _INSTALLED_BY.get(package, package)
        raise ModuleNotFoundError(
            f"This needs {package}: install {remedy}.", name=package
        ) from None


def imported(module: str) -> Any:
    """Return `module` if the program has imported it, and otherwise None."""
    return sys.modules.get(module) or _at_exit.get(module)


@atexit.register
def _keep_modules() -> None:
    import contextvars
    import dis  # noqa: F401 (few walks need these, so `import nest` leaves them out)
    import numbers

    _at_exit.update({name: sys.modules.get(name) for name in _at_exit})
    # As garbage, the abstract classes would forget even that a dict is a Mapping, before the last
    # `__del__` runs. The thread's context outlives that collection.
    contextvars.ContextVar[Any]("nest").set([*vars(abc).values(), *vars(numbers).values()])


def load(name: str) -> ModuleType:
    """Import one of nest's own modules."""
    with LOADING:
        # `mock.patch.dict` may have taken some out, and a second copy would have other classes.
        sys.modules.update(_loaded | _own_modules())
        module = importlib.import_module(name)
        _loaded.update(_own_modules())
        return module


def _own_modules() -> dict[str, ModuleType]:
    return {name: each for name, each in sys.modules.copy().items() if name.startswith("nest._")}
