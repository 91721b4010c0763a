"""A user's program, for mypy and pyright. An ignore that is not needed fails the check."""

# pyright: reportUnnecessaryTypeIgnoreComment=true
from typing import Any, Literal

from typing_extensions import assert_type

import nest
from nest.compat import dm_tree, tf_nest


def annotated(ints: list[int], layers: dict[str, tuple[list[int], int]]) -> None:
    accepted: list[nest.Nest[int]] = [1, ints, layers, {"a": [1, (2, {3: 4})], "b": 5}]
    accepted.append({"a": [1, 2.5]})  # type: ignore[list-item]
    accepted.append(2.5)  # type: ignore[arg-type]
    nest.from_path_dict(layers, {("a", 1): 2}, allow_missing=True)
    nest.expand_path_dict(nest.to_path_dict(layers, only=int))


class Box:
    content: int = 0


def traversal(batch: dict[str, list[int]]) -> None:
    registry = nest.Registry()
    nest.register_node(
        Box, lambda box: ([box.content], None), lambda _, __: Box(), registry=registry
    )
    assert_type(nest.flatten(batch, registry=registry), list[Any])
    assert_type(nest.flatten_with_path(batch), list[tuple[nest.Path, Any]])
    assert_type(nest.replace_at(batch, ("a", 0), 1), dict[str, list[int]])
    assert_type(nest.diff(batch, batch), list[nest.Difference])
    assert_type(nest.flatten_with_layout(batch)[1].num_leaves, int)
    assert_type(nest.ENGINE, Literal["c", "python"])
    assert_type(tf_nest.is_nested(batch), bool)
    nested: dm_tree.Structure[int] = batch
    nest.testing.assert_equal(nested, nest.stack([batch]))
    nest.flatten(batch, is_leaf=3)  # type: ignore[arg-type]
    nest.map_structure(batch, batch)  # type: ignore[arg-type]
    nest.flaten(batch)  # type: ignore[attr-defined]


def descriptions() -> None:
    structure = nest.TensorStructure(nest.dtypes.float32, [None, 3])
    assert_type(structure.dtype, nest.DType)
    assert_type(structure.shape[0] * 2, nest.Dimension)
    assert_type(structure.shape[1:] + [2], nest.TensorShape)
    assert_type(structure.batch(None).flat_shapes, list[nest.TensorShape])
    assert_type(nest.Structure.from_json(structure.to_json()), nest.Structure)
    assert_type(nest.convert_legacy_structure("int8", [], nest.Tensor), nest.Structure)
    assert_type(nest.tensor_shape.vector(2).as_list(), list[int | None])
    assert_type(nest.RaggedTensor.from_row_lengths([1], [1]).ragged_rank, int)
    assert_type(nest.TensorArray("int8").write(0, 1), nest.TensorArray)
    nest.TensorShape([1.5])  # type: ignore[list-item]


class Row(nest.NestedStructure): ...


def structures_keep_their_class(
    dense: nest.TensorStructure,
    sparse: nest.SparseTensorStructure,
    ragged: nest.RaggedTensorStructure,
    none: nest.NoneStructure,
    optional: nest.OptionalStructure,
    sequence: nest.SequenceStructure,
    row: Row,
    unknown: nest.Structure,
) -> None:
    assert_type(dense.batch("n").with_sizes(n=2).unbatch(), nest.TensorStructure)
    assert_type(sparse.batch("n").with_sizes(n=2).unbatch(), nest.SparseTensorStructure)
    assert_type(ragged.batch("n").with_sizes(n=2).unbatch(), nest.RaggedTensorStructure)
    assert_type(none.batch(2).unbatch(), nest.NoneStructure)
    assert_type(optional.batch("n").with_sizes(n=2).unbatch(), nest.OptionalStructure)
    assert_type(row.batch("n").with_sizes(n=2).unbatch(), Row)
    assert_type(sequence.batch("n").with_sizes(n=2), nest.SequenceStructure)
    assert_type(sequence.unbatch(), nest.Structure)
    assert_type(unknown.unbatch(), nest.Structure)


def merging(box: Box, settings: dict[str, float], maybe: Box | None) -> None:
    assert_type(nest.merge(box, {"content": 1}, settings, box), Box)
    assert_type(nest.merge(settings, {"rate": 0.5}, allow_new=True), dict[str, float])
    # What is no mapping replaces the base.
    assert_type(nest.merge(box, maybe), Box | None)


def leaves_may_change(batch: dict[str, list[int]]) -> None:
    assert_type(nest.map_structure(str, batch), Any)
    assert_type(nest.partition(bool, batch), tuple[Any, Any])
    assert_type(nest.broadcast_prefix("a", batch), Any)
    assert_type(nest.from_path_dict(batch, {"a/0": "text"}), Any)


def tensors(leaf: object) -> None:
    if isinstance(leaf, nest.Tensor):
        nest.TensorStructure(leaf.dtype, leaf.shape)
        leaf.numpy()  # type: ignore[attr-defined]
