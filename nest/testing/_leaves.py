"""Comparing two leaves, and saying how they differ."""

from __future__ import annotations

import numbers
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from nest._base.classes import class_names
from nest._base.errors import Difference, Path
from nest._base.importing import require
from nest._base.wording import format_key, format_value, type_name
from nest._dtypes.dtype import DType, as_dtype
from nest._tensors.adapters import adapter_of, recognise
from nest._tensors.describing import describe_value
from nest._tensors.spec import CompositeTensor, TensorSpec, Variety, phrase
from nest._traversal import SAME_TYPES, Registry, walker_of
from nest._traversal.operations import find_differences, is_nested
from nest.testing._elements import Tolerance, agreement, numbers_agree, worst_position
from nest.testing._labels import (
    bare,
    has_own_operators,
    is_array_like,
    labels_agree,
    result_of,
    unrounded,
)
from nest.testing._parts import in_numpy, mask_of, parts_of, python_in_numpy, unmasked, zero_filled


class Comparison(NamedTuple):
    """Each `fault` method returns text that can follow a path, or None if all is well."""

    tolerance: Tolerance | None
    is_strict: bool = False

    def differences(
        self,
        a: object,
        b: object,
        is_leaf: Callable[[Any], Any] | None = None,
        registry: Registry | None = None,
    ) -> list[Difference]:
        table, fault = walker_of(registry).table, self._fault
        return find_differences(table, a, b, is_leaf, SAME_TYPES, fault, is_strict=self.is_strict)

    def _agree(self, a: object, b: object) -> bool:
        if type(a) is type(b) and type(a) in (str, bytes):
            return a == b
        return not self.differences(a, b)

    def _fault(self, path: Path, a: Any, b: Any) -> str | None:
        if type(a) is type(b) and (found := recognise(type(a))) and found[0].are_equal(a, b):
            return None
        if not _is_tensor(a) and not _is_tensor(b):
            return self._object_fault(a, b)
        x, y = (leaf if _is_tensor(leaf) else python_in_numpy(leaf) for leaf in (a, b))
        if x is None or y is None:
            return _contrast(format_value(a), format_value(b))
        return self._tensor_fault(x, y, self.tolerance is None and x is a and y is b)

    def _object_fault(self, a: Any, b: Any) -> str | None:
        if a is b:
            return None
        if is_array_like(a) and is_array_like(b):
            return self._array_like_fault(a, b)
        if type(a) is type(b) and type(a) in (list, tuple, dict):  # The caller made it a leaf.
            agree = self._agree(a, b)
        elif isinstance(a, (int, float, complex)) and isinstance(b, (int, float, complex)):
            if not (agree := numbers_agree(a, b, self.tolerance)):
                return _contrast(format_key(a), format_key(b)) + self._tolerance_text(a, b)
        else:
            agree = self._objects_agree(a, b)
        return None if agree else _contrast(format_key(a), format_key(b))

    def _tolerance_text(self, a: Any, b: Any) -> str:
        return "" if self.tolerance is None else self.tolerance.text(a, b)

    def _for_dtypes(self, a: DType, b: DType) -> Comparison:
        return self._replace(tolerance=self.tolerance and self.tolerance.for_dtypes(a, b))

    def _objects_agree(self, a: Any, b: Any) -> bool:
        if _coerces(a, b) or _coerces(b, a):
            return False
        if isinstance(a, numbers.Number) and isinstance(b, numbers.Number) and a != a:
            return b != b
        try:
            verdict = a == b
            if not getattr(verdict, "shape", ()):
                return bool(verdict)
            return getattr(a, "shape", ()) == getattr(b, "shape", ()) and bool(verdict.all())
        except (TypeError, ValueError, RuntimeError) as error:
            if type(a) is not type(b):
                return False
            if is_nested(a):  # The caller made it a leaf, and it holds arrays.
                return self._agree(a, b)
            name = type_name(type(a))
            raise TypeError(
                f"Cannot compare two of {name} with ==; if it holds arrays, call register_node."
            ) from error

    def _array_like_fault(self, a: Any, b: Any) -> str | None:
        """Compare arrays that no adapter knows, such as pandas', xarray's and pint's."""
        verdict = result_of(operator.eq, a, b)
        if verdict is not None and verdict.shape == () and a.shape == b.shape and verdict:
            return None
        if not isinstance(a, type(b)) and not isinstance(b, type(a)):
            return _contrast(format_value(a), format_value(b))
        x, y = bare(a), bare(b)
        if x.shape == () and is_array_like(x.item()):  # NumPy only wrapped it.
            return _contrast(format_key(a), format_key(b))
        if self.tolerance is None and as_dtype(x.dtype) != as_dtype(y.dtype):
            return _contrast(phrase(describe_value(x)), phrase(describe_value(y)))
        own = self._for_dtypes(as_dtype(x.dtype), as_dtype(y.dtype))
        return own._element_fault(unrounded(a, x), unrounded(b, y)) or self._label_fault(a, b)

    def _tensor_fault(self, a: Any, b: Any, needs_dtype: bool) -> str | None:
        a, b = (in_numpy(each) if adapter_of(each).is_lazy(each) else each for each in (a, b))
        x, y = describe_value(a), describe_value(b)
        if _variety_and_shape(x) != _variety_and_shape(y) or (needs_dtype and x.dtype != y.dtype):
            return _contrast(phrase(x), phrase(y))
        own = self._for_dtypes(x.dtype, y.dtype)
        if x.variety == Variety.DENSE:
            return own._dense_fault(a, b)
        first, second = parts_of(a, x.variety), parts_of(b, y.variety)
        if len(first) != len(second):
            return f"the tensor arrays have the sizes {len(first):,} and {len(second):,}"
        for (name, one), other in zip(first.items(), second.values(), strict=True):
            if (one is None) != (other is None):
                return f"the tensor arrays differ in which indices are written, first at {name}"
            comparison = _EXACT if name.startswith(("indices", "row splits")) else own
            if one is not None and (fault := comparison._dense_fault(one, other)):
                return f"in their {name}, {fault}"
        return None

    def _dense_fault(self, a: Any, b: Any) -> str | None:
        numpy = require("numpy")
        a, b = in_numpy(a), in_numpy(b)
        if a.shape != b.shape or type(a) is type(b) is numpy.ndarray:
            return self._element_fault(a, b)
        masks = mask_of(a), mask_of(b)
        if masks[0].dtype == masks[1].dtype and (fault := _EXACT._element_fault(*masks)):
            return f"in their masks, {fault}"
        fault = self._element_fault(zero_filled(a, masks[0]), zero_filled(b, masks[1]))
        return fault or self._label_fault(unmasked(a), unmasked(b))

    def _element_fault(self, a: Any, b: Any) -> str | None:
        if a.shape != b.shape:
            return _contrast(f"shape {a.shape}", str(b.shape))
        agree = agreement(a, b, self.tolerance, self._agree)
        if agree.all():
            return None
        used = self._tolerance_text(a, b)
        if not a.shape:
            return f"the values differ: {_element_text(a, ())} and {_element_text(b, ())}{used}"
        first, count = int(agree.argmin()), agree.size - require("numpy").count_nonzero(agree)
        fault = f"{count:,} of {agree.size:,} values differ, first at {_pair_text(a, b, first)}"
        worst = worst_position(a, b, agree)
        most = "" if worst in (None, first) else f"; most at {_pair_text(a, b, worst)}"
        return fault + most + used

    def _label_fault(self, a: Any, b: Any) -> str | None:
        if not has_own_operators(a) and not has_own_operators(b):
            return None
        if labels_agree(a, b, agreement(bare(a), bare(b), None, _EXACT._agree)):
            return None
        shown = (" ".join(format_key(each).split()) for each in (a, b))
        return f"the values agree, but not their units or labels: {' and '.join(shown)}"


_EXACT = Comparison(None)


def _is_tensor(leaf: object) -> bool:
    return isinstance(leaf, CompositeTensor) or recognise(type(leaf)) is not None


def _coerces(one: object, other: object) -> bool:
    """Tell whether `one == other` would compare with something that `other` merely suggests."""
    if other is None:  # A dtype or a shape reads it as a default. `mock.ANY` equals anything.
        return (one == object()) is not True
    is_array = not isinstance(other, type) and hasattr(other, "shape") and hasattr(other, "dtype")
    return is_array and "numpy.dtype" in class_names(type(one))


def _variety_and_shape(spec: TensorSpec) -> tuple[Any, ...]:
    # The parts of the others say more than their partly known shapes.
    sizes = spec.sizes if spec.variety in (Variety.DENSE, Variety.SPARSE) else None
    return spec.variety, sizes, spec.ragged_rank


def _pair_text(a: Any, b: Any, position: int | None) -> str:
    at = tuple(map(int, require("numpy").unravel_index(position, a.shape)))
    return f"{at}: {_element_text(a, at)} and {_element_text(b, at)}"


def _element_text(array: Any, at: tuple[int, ...]) -> str:
    # `item` would give a count of nanoseconds, or None for NaT.
    return str(array[at]) if array.dtype.kind in "mM" else format_key(array.item(*at))


def _contrast(a: str, b: str) -> str:
    return f"the first has {a}, but the second has {b}"
