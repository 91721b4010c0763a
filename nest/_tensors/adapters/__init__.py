"""One adapter for each framework, and finding the one for a value."""

from __future__ import annotations

import functools
from types import ModuleType

from nest._base.classes import cached_by_class, class_names
from nest._base.wording import format_value
from nest._tensors.adapters.adapter import Adapter
from nest._tensors.adapters.array_api import ArrayApi
from nest._tensors.adapters.jax import Jax
from nest._tensors.adapters.numpy import NumPy
from nest._tensors.adapters.scipy import SciPy
from nest._tensors.adapters.tensorflow import TensorFlow
from nest._tensors.adapters.torch import PyTorch
from nest._tensors.spec import Variety

NUMPY = NumPy()
PYTORCH = PyTorch()
TENSORFLOW = TensorFlow()
_BY_NAME = {adapter.package: adapter for adapter in (NUMPY, PYTORCH, Jax(), TENSORFLOW)}
_ADAPTERS = (*_BY_NAME.values(), SciPy())


@cached_by_class
def recognise(cls: type) -> tuple[Adapter, Variety] | None:
    """Return the adapter for a framework's tensor class, and what its instances usually are."""
    names = class_names(cls)
    for adapter in _ADAPTERS:
        for name, variety in adapter.classes.items():
            if name in names:
                return adapter, variety
    if hasattr(cls, "__array_namespace__") or not names.isdisjoint(ArrayApi.classes):
        return _general_adapter(_package_of(cls)), Variety.DENSE
    return None


@functools.cache
def _general_adapter(package: str) -> Adapter:
    return ArrayApi(package)


def _package_of(cls: type) -> str:
    """Return the package of the array class, of which `cls` may be a user's subclass."""
    arrays = [
        base
        for base in cls.__mro__
        if "__array_namespace__" in vars(base) or not class_names(base).isdisjoint(ArrayApi.classes)
    ]
    return str((arrays or [cls])[-1].__module__).partition(".")[0]


def adapter_of(value: object) -> Adapter:
    """Return the adapter for `value`; NumPy's if it belongs to no framework."""
    found = recognise(type(value))
    return found[0] if found else NUMPY


def adapter_named(xp: object) -> Adapter:
    """Return the adapter for an `xp` argument: a framework's name, its module, or None."""
    if xp is None:
        return NUMPY
    name = xp.__name__ if isinstance(xp, ModuleType) else ""
    package = name.removeprefix("array_api_compat.").partition(".")[0]
    if adapter := _BY_NAME.get(xp if isinstance(xp, str) else package):
        adapter.xp  # noqa: B018 (it imports the framework)
        return adapter
    found = f"the module {name}" if name else format_value(xp)
    raise TypeError(f'xp must be "numpy", "torch", "jax", "tensorflow" or the module, not {found}.')
