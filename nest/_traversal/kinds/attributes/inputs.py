"""What an initialisation that runs again is given in place of the user's own values."""

from __future__ import annotations

import copy
import operator
from collections import OrderedDict, deque
from typing import Any

from nest._base.importing import imported
from nest._base.wording import an_instance
from nest._traversal.kinds.attributes.comparison import SCALARS, is_array
from nest._traversal.kinds.attributes.unavailable import Unavailable
from nest._traversal.kinds.initialisation.allow_list import FRAMEWORKS, is_constant, package_of
from nest._traversal.kinds.initialisation.summary import Initialisation

_SEQUENCES = (list, tuple, deque, set, frozenset, bytearray)


def guarded(value: Any, code: Initialisation, faults: list[str]) -> Any:
    """Return `value` with read-only views of NumPy's arrays; or, if the code may write, a copy.

    `faults` gains a reason if the code must not run on it.
    """
    cls, is_shallow = type(value), not code.looks_inside and not code.writes
    if cls in SCALARS:
        return value
    if cls is _ndarray() or (is_array(value) and package_of(cls) in FRAMEWORKS):
        return value if is_shallow else _guarded_array(value, code, faults)
    is_mapping = cls is dict or cls is OrderedDict
    if is_mapping or cls in _SEQUENCES or (cls.__bases__ == (tuple,) and hasattr(cls, "_fields")):
        old = [] if is_shallow else [*value, *value.values()] if is_mapping else list(value)
        new = [guarded(each, code, faults) for each in old]
        if not code.writes and all(map(operator.is_, old, new)):
            return value
        if is_mapping:
            return cls(zip(value, new[len(value) :], strict=True))
        if cls is deque:
            return deque(new, value.maxlen)
        return cls(new) if cls in _SEQUENCES else tuple.__new__(cls, new)
    if not code.is_vouched_for and cls is not Unavailable and not is_constant(value):
        faults.append(f"is given {an_instance(cls)}, which is no plain data or array")
    return value


def _guarded_array(array: Any, code: Initialisation, faults: list[str]) -> Any:
    if isinstance(array, _ndarray()):
        if array.dtype.hasobject and not code.is_vouched_for:
            faults.append("is given an array of objects")
        view = array.view()
        view.setflags(False)  # for `write`, whose keyword is slower
        return view
    if code.writes and package_of(type(array)) in ("torch", "dask"):
        return array.clone() if hasattr(array, "clone") else copy.copy(array)
    return array


def _ndarray() -> Any:
    return getattr(imported("numpy"), "ndarray", ())


def is_independent(value: Any, code: Initialisation) -> bool:
    """Tell whether a result is plainly none of the views and copies, and holds none."""
    if type(value) in SCALARS:
        return True
    if is_array(value):
        return value.base is None if package_of(type(value)) == "numpy" else not code.writes
    return is_constant(value)
