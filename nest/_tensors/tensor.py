"""The class that stands for every framework's dense arrays."""

from __future__ import annotations

from typing import Any

from nest._base.exporting import exported
from nest._tensors.adapters import recognise
from nest._tensors.spec import Variety


class _AnyDenseArray(type):
    def __instancecheck__(cls, value: Any) -> bool:
        found = recognise(type(value)) if cls is Tensor else None
        if found is None:
            return super().__instancecheck__(value)
        return found[0].variety(value, found[1]) == Variety.DENSE

    def __subclasscheck__(cls, subclass: type) -> bool:
        found = recognise(subclass) if cls is Tensor and isinstance(subclass, type) else None
        return found[1] == Variety.DENSE if found else super().__subclasscheck__(subclass)


@exported
class Tensor(metaclass=_AnyDenseArray):
    """Matches any dense array of NumPy, PyTorch, JAX, TensorFlow or an array API library.

    >>> isinstance(np.zeros(3), nest.Tensor), isinstance([0, 0, 0], nest.Tensor)
    (True, False)

    It is for `isinstance` and `convert_legacy_structure`, and cannot be instantiated.
    """

    # For type checkers. Each framework has its own classes for these.
    shape: Any
    dtype: Any

    def __new__(cls, *args: object, **kwargs: object) -> Any:
        if cls is Tensor:
            raise TypeError("nest.Tensor is for isinstance; make arrays with NumPy or a framework.")
        return super().__new__(cls)
