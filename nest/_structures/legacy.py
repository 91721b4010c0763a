"""From a legacy `(types, shapes, classes)` triple to a structure."""

from __future__ import annotations

from typing import Any

from nest._base.classes import cached_by_class, class_names
from nest._base.errors import error_at
from nest._base.exporting import exported
from nest._base.wording import an_instance, clip, format_value
from nest._dtypes.dtype import as_dtype
from nest._shapes.shape import TensorShape, as_sizes
from nest._structures.inference import schema_for
from nest._structures.schema import Schema
from nest._structures.specs import tensor_array_spec
from nest._structures.stand_ins import stands_in
from nest._structures.storage import stored_plan
from nest._structures.structure import Structure, assemble
from nest._tensors.adapters import recognise
from nest._tensors.sparse import SparseTensor
from nest._tensors.spec import TensorSpec, Variety
from nest._tensors.tensor import Tensor
from nest._tensors.tensor_array import TensorArray
from nest._traversal import SAME_TYPES, Matching, leaf_path, walker_of
from nest._traversal.kinds import Node


class _SameKeys(Matching):
    """Any containers match, but fields and keys are never paired by position."""

    def by_key(self, first: Node, other: Node) -> bool:
        return not (isinstance(first.keys, range) and isinstance(other.keys, range))


def _matching(*arguments: str) -> Matching:
    return _SameKeys(False, up_to=True, name=arguments, summary="Arguments differ")


_TYPES = _matching("output_classes", "output_types")
_GUIDED_BY_CLASSES = _matching("output_classes", "output_shapes")
_GUIDED_BY_TYPES = _matching("output_types", "output_shapes")
_ONE_CLASS = "Cannot match output_classes to output_types"


@exported
def convert_legacy_structure(
    output_types: object, output_shapes: object = None, output_classes: object = None
) -> Structure:
    """Combine TensorFlow 1's three parallel nests of dtypes, shapes and classes into a structure.

    >>> nest.convert_legacy_structure({"x": "int8"}, {"x": [3]}, {"x": nest.SparseTensor})
    NestedStructure({'x': SparseTensorStructure('int8', [3])})

    Args:
        output_types: A nest of dtypes.
        output_shapes: A matching nest of shapes; by default, all unknown. A tensor array's shape
            starts with its `dynamic_size` and `infer_shape`.
        output_classes: A matching nest of dense, sparse or tensor array classes; by default, all
            dense. A `Structure` or a TensorFlow spec in place of a class is used as it is.

    Returns:
        A structure that is nested like `output_classes`, or like `output_types` without it.

    Raises:
        StructureError: If the nests do not match, or a dtype, shape or class is invalid.
    """
    walker = walker_of(None)
    if output_classes is None:
        guide, matching = output_types, _GUIDED_BY_TYPES
        types, plan = walker.plan((guide,), None, SAME_TYPES, False)
        classes = [each if stands_in(each) else Tensor for each in types]
    else:
        guide, matching = output_classes, _GUIDED_BY_CLASSES
        classes, plan = walker.plan((guide,), None, SAME_TYPES, False)
        types = walker.flatten_up_to(guide, output_types, None, _TYPES)
    if output_shapes is None:
        shapes = [None] * len(types)
    else:
        shapes = walker.flatten_up_to(guide, output_shapes, None, matching)
    leaves: list[Any] = []
    for cls, dtype, shape in zip(classes, types, shapes, strict=True):
        argument = "output_classes"
        try:
            if not isinstance(cls, type) or (variety := _variety_of(cls)) is None:
                if output_classes is None and shape is not None and not stands_in(shape):
                    argument = "output_shapes"
                    raise TypeError("the structure in output_types has its own shapes; write None")
                leaves.append(_given_structure(cls))
                continue
            argument = "output_types"
            dtype = as_dtype(dtype)
            argument = "output_shapes"
            spec = TensorSpec(variety, dtype, as_sizes(shape))
            leaves.append(_tensor_array(spec) if variety is Variety.TENSOR_ARRAY else spec)
        except (TypeError, ValueError) as error:
            path = leaf_path(plan.steps(), len(leaves))
            if argument == "output_types" and walker.is_nested(dtype):
                found = f"one class, but output_types has {an_instance(type(dtype))}"
                detail = f"output_classes has {found}; give a class for each dtype"
                raise error_at(path, _ONE_CLASS, detail) from None
            raise error_at(path, f"Cannot read {argument}", error) from None
    return assemble(stored_plan(plan), leaves)


@cached_by_class
def _variety_of(cls: type) -> Variety | None:
    if issubclass(cls, Tensor):
        return Variety.DENSE
    if issubclass(cls, (SparseTensor, TensorArray)):
        return Variety.SPARSE if issubclass(cls, SparseTensor) else Variety.TENSOR_ARRAY
    found = recognise(cls)
    return found[1] if found and found[1] != Variety.RAGGED else None


def _given_structure(given: Any) -> Schema | Structure:
    if isinstance(given, Structure):
        return given
    if "tensorflow.TypeSpec" in class_names(type(given)) and (schema := schema_for(given)):
        return schema
    found = (
        f"the class {clip(given.__name__, 60)}" if isinstance(given, type) else format_value(given)
    )
    raise TypeError(
        f"expected a tensor, sparse tensor or tensor array class, or a Structure; found {found}"
    )


def _tensor_array(spec: TensorSpec) -> TensorSpec:
    sizes = spec.sizes
    if sizes is None:
        return tensor_array_spec(spec.dtype, None, None, None)
    if len(sizes) < 2 or not {*sizes[:2]} <= {0, 1, None}:
        raise ValueError(
            "a tensor array's shape starts with dynamic_size and infer_shape, each 1, 0 or None, "
            f"but this is {TensorShape(sizes)._brief()}"
        )
    dynamic_size, infer_shape = (None if flag is None else bool(flag) for flag in sizes[:2])
    return tensor_array_spec(spec.dtype, sizes[2:], dynamic_size, infer_shape)
