"""Columns: what several nests have at one path, made ready to be joined."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from nest._base.errors import StructureError, unplaced_error
from nest._base.wording import an_instance
from nest._batching.rules import RULES
from nest._shapes.shape import TensorShape, sizes_are_compatible
from nest._tensors.adapters import adapter_of, recognise
from nest._tensors.adapters.adapter import Adapter
from nest._tensors.dense import default_padding
from nest._tensors.describing import is_one_tensor
from nest._tensors.elements import describe_each
from nest._tensors.python_values import is_python_tensor, read_python_tensor
from nest._tensors.ragged import RaggedTensor
from nest._tensors.sparse import SparseTensor
from nest._tensors.spec import CompositeTensor, TensorSpec, Variety, phrase
from nest._traversal.matching import Matching
from nest._traversal.registry import walker_of


class Column(NamedTuple):
    """Values of one variety and framework; Python's have become NumPy's."""

    values: list[Any]
    descriptions: list[TensorSpec]
    noun: str

    @property
    def variety(self) -> Variety:
        return self.descriptions[0].variety

    @property
    def adapter(self) -> Adapter:
        return adapter_of(self.values[0])

    def require(self, agrees: Callable[[TensorSpec, TensorSpec], bool], remedy: str = "") -> None:
        """Raise unless `agrees(first, other)` holds for each value."""
        first = self.descriptions[0]
        for index, other in enumerate(self.descriptions):
            if other is not first and not agrees(first, other):
                found = f"{self.noun} {index} has {phrase(other)}"
                raise ValueError(f"{self.noun} 0 has {phrase(first)}, but {found}{remedy}")

    def require_one_rank(self) -> None:
        self.require(
            lambda a, b: a.sizes is None or b.sizes is None or len(a.sizes) == len(b.sizes),
            ", of another rank",
        )

    def require_shapes(self, free_axis: int | None = None, remedy: str = "") -> None:
        def agrees(a: TensorSpec, b: TensorSpec) -> bool:
            if free_axis is None or a.sizes is None or b.sizes is None:
                return sizes_are_compatible(a.sizes, b.sizes)
            x, y = (sizes[:free_axis] + sizes[free_axis + 1 :] for sizes in (a.sizes, b.sizes))
            return len(a.sizes) == len(b.sizes) and sizes_are_compatible(x, y)

        self.require(agrees, remedy)

    def axis(self, axis: int, added: int = 0) -> int:
        """Return `axis` counted from the front, in a result that has `added` more axes."""
        sizes = self.descriptions[0].sizes
        if sizes is None:
            return axis
        if not -len(sizes) - added <= axis < len(sizes) + added:
            raise ValueError(f"axis {axis} is out of range for shape {TensorShape(sizes)._brief()}")
        return axis % (len(sizes) + added)


def map_columns(
    join: Callable[[Sequence[Any]], Any], nests: tuple[Any, ...], action: str, noun: str
) -> Any:
    """Return the first of `nests` with `join` of each column, locating what that raises."""

    def join_located(*values: Any) -> Any:
        with located(f"Cannot {action}"):
            return join(values)

    # The first nest is there twice: as the guide that says where the tensors are, and as itself.
    matching = Matching(
        True, up_to=True, name=lambda i: f"{noun} {max(i - 1, 0)}", summary=f"Cannot {action}"
    )
    return walker_of(RULES).map(join_located, (nests[0], *nests), is_one_tensor, matching, False)


@contextlib.contextmanager
def located(summary: str) -> Iterator[None]:
    """Within a function that an engine calls, give a `TypeError` or `ValueError` the path."""
    try:
        yield
    except StructureError:
        raise
    except (TypeError, ValueError) as error:
        raise unplaced_error(summary, str(error).rstrip(".")) from error


def read_column(values: Sequence[Any], noun: str) -> Column:
    values, given = list(values), values
    column = Column(values, describe_each(values, noun), noun)
    empty = []
    for index, value in enumerate(values):
        if recognise(type(value)) or value is None or isinstance(value, CompositeTensor):
            continue
        if not is_python_tensor(value):
            raise TypeError(f"{noun} {index} has {an_instance(type(value))}, which holds no values")
        tensor = read_python_tensor(value)
        values[index] = tensor.to_numpy(column.descriptions[index].dtype)
        if not tensor.scalars:
            empty.append(index)
    _fill_in_empty_lists(column, empty)
    column.require(lambda a, b: a.variety == b.variety and a.ragged_rank == b.ragged_rank)
    if column.variety == Variety.TENSOR_ARRAY:
        raise TypeError("a tensor array has no batched form")
    column.require(
        lambda a, b: (a.dtype in ("string", "variant")) == (b.dtype in ("string", "variant"))
    )
    homes = [whereabouts(value) for value in values]
    for index, home in enumerate(homes):
        if home != homes[0]:
            first, other = (
                homes[i] + " (from Python)" * is_python_tensor(given[i]) for i in (0, index)
            )
            raise TypeError(f"{noun} 0 is {first}, but {noun} {index} is {other}; move one of them")
    is_text = column.descriptions[0].dtype == "string" and homes[0] == "in NumPy"
    if is_text and {value.dtype.kind for value in values} >= {"U", "S"}:
        values[:] = [value.astype(object) for value in values]  # NumPy would decode the bytes.
    return column


def _fill_in_empty_lists(column: Column, empty: list[int]) -> None:
    """Give each empty list the framework and dtype of the others, and `[]` their rank."""
    values, descriptions, _ = column
    model = min(set(range(len(values))) - set(empty), default=None) if empty else None
    if model is None or descriptions[model].variety != Variety.DENSE:
        return
    like = values[model]
    for index in empty:
        sizes = values[index].shape
        if sizes == (0,):
            sizes = (0, *like.shape[1:])
        values[index] = adapter_of(like).full(sizes, default_padding(like), like)
        descriptions[index] = descriptions[model]._replace(sizes=tuple(sizes))


def whereabouts(value: Any) -> str:
    """Name the framework and, for PyTorch, which never moves data by itself, the device."""
    if isinstance(value, (SparseTensor, RaggedTensor)):
        inner = value.values if isinstance(value, SparseTensor) else value.flat_values
        return f"nest's own, {whereabouts(inner)}"
    adapter = adapter_of(value)
    return f"in {adapter.name}" + (f" on {value.device}" if adapter.package == "torch" else "")
