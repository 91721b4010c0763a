"""One adapter for each framework, and finding the one for a value."""

from __future__ import annotations

from types import ModuleType

from nest._base.class_cache import cached_by_class
from nest._base.class_names import class_names
from nest._base.extras import require
from nest._base.wording import format_value
from nest._tensors.adapters.adapter import Adapter
from nest._tensors.adapters.jax import Jax
from nest._tensors.adapters.numpy import NumPy
from nest._tensors.adapters.scipy import SciPy
from nest._tensors.adapters.tensorflow import TensorFlow
from nest._tensors.adapters.torch import PyTorch
from nest._tensors.spec import Variety

NUMPY = NumPy()
TENSORFLOW = TensorFlow()
_ADAPTERS = (NUMPY, PyTorch(), Jax(), TENSORFLOW, SciPy())


@cached_by_class
def recognise(cls: type) -> tuple[Adapter, Variety] | None:
    """Return the adapter for a framework's tensor class, and what its instances usually are."""
    names = class_names(cls)
    for adapter in _ADAPTERS:
        for name, variety in adapter.classes.items():
            if name in names:
                return adapter, variety
    return None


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
    if isinstance(xp, str):
        package = xp.removesuffix(".numpy")
    for adapter in _ADAPTERS:
        if adapter.package == package and Variety.DENSE in adapter.classes.values():
            require(package)
            return adapter
    found = f"the module {name}" if name else format_value(xp)
    raise TypeError(f"xp must be numpy, torch, jax.numpy or tensorflow, not {found}.")
