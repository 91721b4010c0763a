"""The values of tensors, as far as they are known before anything runs."""

from __future__ import annotations

from typing import Any

from nest._base.classes import class_names
from nest._base.exporting import exported
from nest._base.importing import require
from nest._base.wording import an_instance, clip
from nest._shapes.dimension import Dimension, as_size, is_symbolic
from nest._shapes.shape import TensorShape, as_sizes, is_shape
from nest._tensors.adapters import NUMPY, adapter_of, recognise
from nest._tensors.casting import promoted
from nest._tensors.describing import describe_value
from nest._tensors.python_values import is_python_tensor, read_python_tensor
from nest._tensors.spec import CompositeTensor, Placeholder, Variety
from nest._traversal import SAME_TYPES, Step, fold, walker_of


@exported
def constant_value(x: object) -> Any:
    """Get the NumPy value of a tensor, if that needs no computation.

    >>> nest.constant_value([np.int64(4), 2])
    array([4, 2])
    >>> print(nest.constant_value([nest.Dimension(None), 2]))
    None

    Args:
        x: A scalar, a dense array of any framework, or nested lists and tuples of them.

    Returns:
        A NumPy array, which keeps any mask or unit. None if any part is a traced, lazy, meta or
        fake array, a TensorFlow graph tensor that is not a constant, a spec, or None.

    Raises:
        TypeError: If `x` is not a dense tensor, or mixes strings and numbers.
        ValueError: If its rows are uneven.
    """
    if (found := recognise(type(x))) and found[0].are_exact_dense([x]):
        return found[0].to_numpy(x)
    parts, plan = walker_of(None).plan((x,), _is_part, SAME_TYPES, False)
    steps = plan.steps()
    values = [_part_value(part) for part in parts]
    if any(value is None for value in values):
        return None
    if len({value.dtype.kind in "USTO" for value in values if value.size}) > 1:
        raise TypeError("The value mixes strings and numbers, so it is no tensor.")
    return fold(steps, values, _stack)


def is_unknown(value: Any) -> bool:
    """Tell whether `value` is a dense array whose values may not be read here."""
    found = recognise(type(value))
    if found is None or found[0].variety(value, found[1]) != Variety.DENSE:
        return False
    return not found[0].is_known(value)


def _is_part(subtree: object) -> bool:
    return not isinstance(subtree, (list, tuple)) or is_python_tensor(subtree)


def _stack(step: Step, rows: list[Any]) -> Any:
    if len({row.shape for row in rows}) > 1:
        raise ValueError("The value has uneven rows, so it is no tensor.")
    if not rows or not rows[0].size:
        return require("numpy").array(rows)
    return NUMPY.stack(promoted(rows, "item {}".format), 0)


def _part_value(part: Any) -> Any:
    if isinstance(part, Dimension):
        part = part.value
    elif is_shape(part):
        shape = TensorShape(part)
        return require("numpy").asarray(shape) if shape.is_fully_defined() else None
    if part is None or isinstance(part, Placeholder) or is_symbolic(part):
        return None
    if is_python_tensor(part):
        return read_python_tensor(part).to_numpy()
    variety = describe_value(part).variety
    if not recognise(type(part)) and not isinstance(part, CompositeTensor):
        is_concrete = hasattr(part, "__array__") and "keras.KerasTensor" not in class_names(
            type(part)
        )
        return require("numpy").asarray(part) if is_concrete else None
    if variety != Variety.DENSE:
        raise TypeError(
            f"constant_value takes dense values, not a {variety.value}; densify it first."
        )
    return adapter_of(part).to_numpy(part)


@exported
def constant_value_as_shape(x: Any) -> TensorShape:
    """Read an integer vector as a shape, even if only some of its entries have values yet.

    >>> print(nest.constant_value_as_shape([-1, np.int32(2)]))
    (?, 2)

    Args:
        x: A list, tuple or 1-d array of sizes, or -1 for an unknown rank.

    Returns:
        A `TensorShape`, in which an entry that is -1, None, traced or lazy is unknown.

    Raises:
        TypeError: If an entry is not a number.
        ValueError: If `x` is not a vector or -1, or an entry is below -1.
    """
    if isinstance(x, (list, tuple)):
        return TensorShape([_entry(entry) for entry in x])
    if is_shape(x):
        return TensorShape(x)
    value = constant_value(x)
    sizes = as_sizes(getattr(x if value is None else value, "shape", None))
    if sizes == () and (value is None or value == -1):
        return TensorShape(None)
    if sizes is not None and len(sizes) != 1:
        raise ValueError(
            f"A shape is a vector, or -1, but this value has shape {TensorShape(sizes)}."
        )
    if value is not None:
        return constant_value_as_shape(value.tolist())
    return TensorShape(None if sizes is None else adapter_of(x).known_sizes(x))


def _entry(entry: Any) -> int | None:
    if isinstance(entry, (list, tuple, str, bytes)):
        raise TypeError(f"A shape's entries are integers, not {an_instance(type(entry))}.")
    if type(entry) is not int:
        entry = constant_value(entry)
        if entry is not None and entry.ndim:
            raise ValueError(
                f"A shape's entries are scalars, not {clip(str(entry.shape), 60)} arrays."
            )
    return None if entry is None or entry == -1 else as_size(entry)
