"""Reading other libraries' descriptions: TensorFlow's specs, Gymnasium's spaces, pandas' dtypes."""

from __future__ import annotations

from typing import Any, NamedTuple

from nest._base.classes import cached_by_class, class_names
from nest._base.importing import require
from nest._base.wording import an_instance
from nest._dtypes.dtype import STANDARD, DType, as_dtype
from nest._structures.schema import HasSchema, Place
from nest._tensors.adapters import TENSORFLOW, recognise
from nest._tensors.describing import describe_value
from nest._tensors.spec import TensorSpec, Variety, dense_part
from nest._traversal.kinds import is_tensorflow_composite

_CLASSES = frozenset(
    ["tensorflow.TypeSpec", "tensorflow.DatasetV2", "tensorflow.Optional", "gymnasium.Sequence"]
)
_COLUMNS = frozenset(["pandas.Series", "pandas.Index", "pandas.ExtensionArray"])
_ARROW_TEXT = ("string", "binary", "fixed_size_binary")


class Holder(NamedTuple):
    """What a dataset, an optional, their specs or a space of sequences say that they hold."""

    variety: Variety
    inside: Any  # a nest of specs or spaces
    is_stacked: bool = False  # Then a value is one batch of the inside.


@cached_by_class
def _is_stand_in_class(cls: type) -> bool:
    return issubclass(cls, HasSchema) or not _CLASSES.isdisjoint(class_names(cls))


def stands_in(value: object) -> bool:
    """Tell whether `value` may describe more than one tensor: a nest, an optional or a sequence."""
    return _is_stand_in_class(type(value))


def holder_of(value: Any) -> Holder | None:
    if "gymnasium.Sequence" in class_names(type(value)):
        return Holder(Variety.SEQUENCE, value.feature_space, value.stack)
    found = TENSORFLOW.element_spec(value)
    return found and Holder(*found)


def describe_leaf(value: Any) -> TensorSpec:
    """Like `describe_value`, but it also takes what only stands for one tensor."""
    cls = type(value)
    if cls is Place:
        return value.spec  # type: ignore[no-any-return]
    if issubclass(cls, HasSchema) and (spec := value._schema.lone_spec) is not None:
        return spec  # type: ignore[no-any-return]
    if "gymnasium.Text" in (names := class_names(cls)):  # Its shape is None.
        return TensorSpec(Variety.DENSE, STANDARD["string"], ())
    if not names.isdisjoint(_COLUMNS) and _is_pandas_own(value.dtype):
        if cls.__name__ == "NumpyExtensionArray":  # Unlike its subclasses, it only wraps NumPy's.
            return describe_value(value.to_numpy())
        return TensorSpec(Variety.DENSE, _column_dtype(value.dtype), value.shape)
    if _is_unknown_composite(cls) and hasattr(value, "shape"):
        raise TypeError(
            f"{an_instance(cls)} is a composite tensor that no structure describes; "
            "convert it to a tensor, or make it a container with register_node"
        )
    spec = describe_value(value)
    if (array := dense_part(value)) is not value:  # Objects may be text or not.
        return spec._replace(dtype=describe_value(array).dtype)
    return spec


def holds_objects(value: object) -> bool:
    return getattr(getattr(dense_part(value), "dtype", None), "kind", None) == "O"


@cached_by_class
def _is_unknown_composite(cls: type) -> bool:
    """IndexedSlices and extension types may have a shape and a dtype, but are not dense."""
    is_known = recognise(cls) or class_names(cls) & {"tensorflow.DenseSpec", *TENSORFLOW.specs}
    return not is_known and is_tensorflow_composite(cls)


def _is_pandas_own(dtype: object) -> bool:
    return "pandas.ExtensionDtype" in class_names(type(dtype))


def _column_dtype(dtype: Any) -> DType:
    """Return the dtype of the values that are not missing."""
    if getattr(dtype, "categories", None) is not None:
        return describe_leaf(dtype.categories).dtype
    if (arrow := getattr(dtype, "pyarrow_dtype", None)) is not None:
        types = require("pyarrow").types
        if types.is_dictionary(arrow) or types.is_run_end_encoded(arrow):
            return _column_dtype(type(dtype)(arrow.value_type))
        if dtype.kind not in "biufcmM":  # For some, such as views, pandas cannot tell the `type`.
            is_text = str(arrow).removeprefix("large_").startswith(_ARROW_TEXT)
            return STANDARD["string" if is_text else "variant"]
    if dtype.type in (str, bytes):
        return STANDARD["string"]
    if dtype.kind not in "biufcmM":
        return STANDARD["variant"]
    # These are the NumPy dtypes of a nullable, a sparse and a zoned column.
    found = (getattr(dtype, name, None) for name in ("numpy_dtype", "subtype", "base"))
    return as_dtype(next((each for each in found if each is not None), dtype.type))
