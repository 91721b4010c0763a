"""Loading the pickles of 0.1.0 and 0.2.0, which name private modules."""

from __future__ import annotations

import functools
import importlib
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# Where the public names of each module are today, or one private "module:name". Modules that
# still exist are here too, so that they may move. Later releases pickle no private path.
OLD_PATHS = {
    "nest._base.errors": "nest",
    "nest._batching.cutting": "nest",
    "nest._batching.joining": "nest",
    "nest._batching.padding": "nest",
    "nest._batching.raveling": "nest",
    "nest._batching.stacking": "nest",
    "nest._display.describing": "nest",
    "nest._display.outline:Entry": "nest._base.old_paths:Fields",
    "nest._display.outline:Totals": "nest._base.old_paths:Fields",
    "nest._dtypes.dtype": "nest.dtypes",
    "nest._dtypes.promotion": "nest.dtypes",
    "nest._shapes.dimension": "nest.tensor_shape",
    "nest._shapes.shape": "nest.tensor_shape",
    "nest._structures.component:Component": "nest:TensorStructure",
    "nest._structures.components": "nest",
    "nest._structures.legacy": "nest",
    "nest._structures.nested": "nest",
    "nest._structures.structure": "nest",
    "nest._structures.structure:LeafStructure": "nest:TensorStructure",
    "nest._tensors.constants": "nest",
    "nest._tensors.ragged": "nest",
    "nest._tensors.sparse": "nest",
    "nest._tensors.tensor": "nest",
    "nest._tensors.tensor_array": "nest",
    "nest._traversal.core": "nest",
    "nest._traversal.differences": "nest",
    "nest._traversal.layouts.layout": "nest",
    "nest._traversal.partitions": "nest",
    "nest._traversal.path_dicts": "nest",
    "nest._traversal.paths": "nest",
    "nest._traversal.prefixes": "nest",
    "nest._traversal.registering": "nest",
    "nest._traversal.registry": "nest",
    "nest._traversal.rewriting": "nest",
    "nest._traversal.rewriting:_Marker": "nest._traversal.operations.rewriting:_Marker",
    "nest.testing._assertions": "nest.testing",
}


class Fields(tuple[Any, ...]):
    """Loads a namedtuple whose fields differ between releases."""

    def __new__(cls, *fields: Any) -> Fields:
        return super().__new__(cls, fields)


class Finder:
    """Serves each old path, and the packages on the way to one.

    It stands last in `sys.meta_path`, so it is only asked for modules that do not exist.
    """

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        is_known = any(f"{old}:".startswith((f"{name}:", f"{name}.")) for old in OLD_PATHS)
        loader: Any = self
        return ModuleSpec(name, loader, is_package=True) if is_known and "." in name else None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = functools.partial(_look_up, module.__name__)


def _look_up(module: str, name: str) -> Any:
    public = None if name.startswith("_") else OLD_PATHS.get(module)
    if (path := OLD_PATHS.get(f"{module}:{name}", public)) is None:
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    home, _, new_name = path.partition(":")
    return getattr(importlib.import_module(home), new_name or name)
