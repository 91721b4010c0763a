"""The names that an initialisation may use and still only compute. The manual prints them."""

from __future__ import annotations

import enum
import sys
from types import EllipsisType, NoneType


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


BUILT_INS = _names(
    """abs all any bin bool bytes chr complex dict divmod enumerate filter float format frozenset
    hash hex int isinstance issubclass iter len list map max min next object ord pow range repr
    reversed round set slice sorted str sum tuple type zip Counter OrderedDict defaultdict deque"""
)
# Of Python's own values. Those that change a list, dict or set act on a copy of a child.
METHODS = _names(
    """count endswith format fromkeys get index isdigit items join keys lower lstrip name
    replace rstrip split startswith strip upper value values"""
)
MUTATORS = _names("add append extend insert reverse setdefault sort update")
# As a function of one of `ARRAY_MODULES`, and as a method or an attribute of any value.
ARRAYS = _names(
    """T abs absolute add all allclose amax amin any arange argmax argmin argsort array array_equal
    as_list as_tensor asarray astype average bfloat16 bincount bool bool_ broadcast_to cast cat ceil
    clamp clip clone concat concatenate constant contiguous convert_to_tensor copy cos count_nonzero
    cpu cumprod cumsum det detach device diag diff dim divide dot double dtype einsum eq equal exp
    expand expand_dims eye finfo flatten flip float float16 float32 float64 floating floor full
    full_like ge greater gt hstack iinfo imag int int16 int32 int64 int8 integer inv
    is_floating_point is_tensor isclose isfinite isin isinf isnan issubdtype item itemsize kind le
    less linspace log log10 log1p log2 logical_and logical_not logical_or logsumexp long lt matmul
    max maximum mean median min minimum multiply nan_to_num nanmax nanmean nanmin nansum nbytes ndim
    ne negative new_ones new_zeros nonzero norm not_equal numel numpy ones ones_like outer pad
    permute pow power prod quantile rank ravel real reciprocal reduce_all reduce_any reduce_max
    reduce_mean reduce_min reduce_prod reduce_sum repeat requires_grad reshape roll round rsqrt
    searchsorted shape sigmoid sign sin size softmax sort split sqrt square squeeze stack std
    subtract sum swapaxes take tanh tensor tile to tolist trace transpose tril triu uint8 unique
    unsqueeze var vector_norm view vstack where zeros zeros_like"""
)
ARRAY_MODULES = _names(
    """numpy numpy.linalg torch torch.linalg jax.numpy jax.numpy.linalg tensorflow tensorflow.math
    tensorflow.linalg"""
)
ATTRIBUTES = METHODS | MUTATORS | ARRAYS | {"__name__"}
# These look at a value, but not at what it holds.
SHALLOW = _names("dict isinstance len list tuple OrderedDict __name__ dtype ndim shape")

_SCALARS = (NoneType, EllipsisType, bool, int, float, complex, str, bytes, range, slice, object)
_IMMUTABLE_MODULES = ("dataclasses", "datetime", "decimal", "fractions")  # The first has markers.
_DESCRIPTIONS = ("dtype", "DType", "device", "Device", "Size", "TensorShape")
FRAMEWORKS = ("numpy", "torch", "jax", "jaxlib", "tensorflow", "dask")


def package_of(cls: type) -> str:
    return str(getattr(cls, "__module__", "")).partition(".")[0]


def is_constant(value: object) -> bool:
    """Tell whether `value` can neither change nor do anything."""
    cls = type(value)
    if cls is tuple or cls is frozenset:
        return all(map(is_constant, value))  # type: ignore[call-overload]
    if cls in _SCALARS or issubclass(cls, enum.Enum) or package_of(cls) in _IMMUTABLE_MODULES:
        return True
    is_description = cls.__name__.endswith(_DESCRIPTIONS) or hasattr(cls, "as_integer_ratio")
    return is_description and package_of(cls) in FRAMEWORKS


def allowed_name(value: object) -> str | None:
    """Return the name under which the list has it; "" for a constant or an exception; or None."""
    is_class = isinstance(value, type) and issubclass(value, (BaseException, enum.Enum))
    if is_class or is_constant(value):
        return ""
    lists = dict.fromkeys(ARRAY_MODULES, ARRAYS) | {"builtins": BUILT_INS, "collections": BUILT_INS}
    for module, names in (*lists.items(), ("math", None)):
        package, *path = module.split(".")
        members = getattr(sys.modules.get(package), "__dict__", {})
        for name in path:  # TensorFlow's submodules have other names in `sys.modules`.
            members = getattr(members.get(name), "__dict__", {})
        for name in names or members:
            if members.get(name) is value:
                return name
    return None
