"""The names that an initialisation may use and still only compute. The manual prints them."""

from __future__ import annotations

import enum
from types import EllipsisType, NoneType

from nest._base.importing import imported


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


BUILT_INS = _names(
    """abs all any bin bool bytes callable chr complex dict divmod enumerate filter float format
    frozenset hash hex int isinstance issubclass iter len list map max min next object ord pow range
    repr reversed round set slice sorted str sum tuple type zip Counter OrderedDict defaultdict
    deque"""
)
# Of Python's own values. Those that change a list, dict or set act on a copy of a child.
METHODS = _names(
    """count endswith format fromkeys get index isdigit items join keys lower lstrip name
    replace rstrip split startswith strip upper value values"""
)
MUTATORS = _names("add append extend insert reverse setdefault sort update")
# As a function of one of `ARRAY_MODULES`, and as a method or an attribute of any value.
ARRAYS = _names(
    """Size T abs absolute add all allclose amax amin any arange argmax argmin argsort array
    array_equal as_list as_tensor asarray astype atleast_1d atleast_2d average bfloat16 bincount
    bool bool_ broadcast_to cast cat ceil clamp clamp_max clamp_min clip clone concat concatenate
    constant contiguous convert_to_tensor copy cos count_nonzero cpu cumprod cumsum det detach
    device diag diff dim div divide dot double dtype einsum element_size eq equal exp expand
    expand_as expand_dims eye finfo flatnonzero flatten flip float float16 float32 float64 floating
    floor from_numpy full full_like ge greater gt half hstack iinfo imag indices int int16 int32
    int64 int8 integer inv is_contiguous is_cuda is_floating_point is_tensor isclose isfinite isin
    isinf isnan isscalar issubdtype item itemsize kind le less linspace log log10 log1p log2
    log_softmax logical_and logical_not logical_or logsumexp long lt masked_fill matmul max maximum
    mean median min minimum mul multiply nan_to_num nanmax nanmean nanmin nansum nbytes ndim ne
    negative nelement new_ones new_zeros nonzero norm not_equal numel numpy ones ones_like outer pad
    percentile permute pow power prod quantile rank ravel real reciprocal reduce_all reduce_any
    reduce_max reduce_mean reduce_min reduce_prod reduce_sum repeat requires_grad reshape roll round
    rsqrt searchsorted shape sigmoid sign sin size softmax sort split sqrt square squeeze stack std
    sub subtract sum swapaxes t take tanh tensor tile to tolist topk trace transpose tril triu type
    type_as uint8 unique unsqueeze var vector_norm view vstack where zeros zeros_like"""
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
        members = getattr(imported(package), "__dict__", {})
        for name in path:  # TensorFlow's submodules have other names in `sys.modules`.
            members = getattr(members.get(name), "__dict__", {})
        for name in names or members:
            if members.get(name) is value:
                return name
    return None
