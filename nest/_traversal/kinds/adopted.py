"""Classes that are registered with JAX, PyTorch or optree, opened as those libraries open them."""

from __future__ import annotations

import sys
from collections.abc import Callable, Collection, Iterable
from typing import Any, NamedTuple

from nest._base.class_names import class_names
from nest._traversal.kinds.defaults import derives
from nest._traversal.kinds.foreign import ARRAYS
from nest._traversal.kinds.kind import Facts, Kind
from nest._traversal.kinds.records import is_namedtuple_class
from nest._traversal.kinds.registered import Registered

# Where each class of JAX's and PyTorch's path entries keeps the plain key, name or index.
_PLAIN_PART = {
    "DictKey": "key",
    "FlattenedIndexKey": "key",
    "GetAttrKey": "name",
    "MappingKey": "key",
    "SequenceKey": "idx",
}
_INDICES = {"FlattenedIndexKey", "SequenceKey"}


class _Functions(NamedTuple):
    split: Callable[[Any], Any]
    build: Callable[[Any, Any], Any]
    keyless_split: Callable[[Any], Any] | None = None


class Adopted(Registered):
    context_fixes_keys = True

    def __init__(self, cls: type, library: str, namespace: str | None, own: _Functions) -> None:
        super().__init__(cls, own.split, own.build)
        self._origin = "adopted", library, namespace
        self._keyless_split = own.keyless_split

    @property
    def hashes_context(self) -> bool:
        return False  # PyTorch's contexts are mostly lists.

    def facts(self) -> Facts:
        return super().facts()._replace(keyless_split=self._keyless_split)

    def keys_of(self, node: Any) -> Any:
        """Return the keys after all, for an error in a walk that used the keyless split."""
        return self.split(node).keys

    def origin(self) -> tuple[Any, ...]:
        return self._origin


def adopted_kind(cls: type, library: str, namespace: str | None) -> Kind | None:
    """Return the kind of `cls` if the user has imported `library` and it knows the class."""
    module_name, find = LIBRARIES[library]
    module = sys.modules.get(module_name)
    if module is None or _keeps_own_rules(cls):
        return None
    functions = find(module, cls, namespace)
    return None if functions is None else Adopted(cls, library, namespace, functions)


def _keeps_own_rules(cls: type) -> bool:
    package = str(getattr(cls, "__module__", "")).partition(".")[0]
    return (
        cls is type(None)
        or type(cls).__hash__ is None  # No library could have registered it.
        or (package in sys.stdlib_module_names and _is_defined_there(cls, package))
        or is_namedtuple_class(cls)
        or (issubclass(cls, tuple) and "n_sequence_fields" in vars(cls))
        or not ARRAYS.isdisjoint(class_names(cls))
    )


def _is_defined_there(cls: type, package: str) -> bool:
    """A class made by `types.new_class` or `make_dataclass` only claims such a module."""
    is_named = package == "builtins" or getattr(sys.modules.get(package), cls.__name__, 0) is cls
    return is_named and derives(cls, Collection)


def _from_jax(tree_util: Any, cls: type, namespace: None) -> _Functions | None:
    if hasattr(tree_util, "is_tree_node"):
        is_registered = tree_util.is_tree_node(cls)
    else:  # An older JAX has no public way to ask about a class.
        is_registered = cls in sys.modules["jax._src.tree_util"]._registry
    if not is_registered:
        return None
    registry, treedef_class = tree_util.default_registry, tree_util.PyTreeDef
    make_treedef = getattr(treedef_class, "from_node_data_and_children", None)
    make_treedef = make_treedef or treedef_class.make_from_node_data_and_children
    leaf = tree_util.tree_structure(0)

    def split(node: Any) -> Any:
        if hasattr(registry, "flatten_one_level_with_keys"):
            return _parts(*registry.flatten_one_level_with_keys(node))
        found, _ = tree_util.tree_flatten_with_path(node, lambda subtree: subtree is not node)
        _, context = registry.flatten_one_level(node)
        return _parts([(entry, child) for [entry], child in found], context)

    def build(context: Any, children: Any) -> Any:
        return make_treedef(registry, (cls, context), [leaf] * len(children)).unflatten(children)

    return _Functions(split, build, registry.flatten_one_level)


def _from_torch(pytree: Any, cls: type, namespace: None) -> _Functions | None:
    entry = pytree.SUPPORTED_NODES.get(cls)
    if entry is None:
        return None

    def build(context: Any, children: Any) -> Any:
        return entry.unflatten_fn(list(children), context)

    if entry.flatten_with_keys_fn is None:
        return _Functions(entry.flatten_fn, build)
    return _Functions(lambda x: _parts(*entry.flatten_with_keys_fn(x)), build, entry.flatten_fn)


def _from_optree(optree: Any, cls: type, namespace: str | None) -> _Functions | None:
    entry = optree.register_pytree_node.get(cls, namespace=namespace or "")
    return None if entry is None else _Functions(entry.flatten_func, entry.unflatten_func)


def _parts(pairs: Iterable[tuple[Any, Any]], context: Any) -> tuple[Any, Any, Any]:
    """Turn a library's (path entry, child) pairs into what a `split` returns."""
    children: list[Any] = []
    keys = []
    are_indices = True
    for entry, child in pairs:
        name = type(entry).__name__
        key = getattr(entry, _PLAIN_PART[name]) if name in _PLAIN_PART else entry
        are_indices = are_indices and name in _INDICES and key == len(children)
        keys.append(key)
        children.append(child)
    return children, context, None if keys and are_indices else keys


# For each library: the module that has its registry, and how to read that.
LIBRARIES: dict[str, tuple[str, Callable[[Any, type, Any], _Functions | None]]] = {
    "jax": ("jax.tree_util", _from_jax),
    "torch": ("torch.utils._pytree", _from_torch),
    "optree": ("optree", _from_optree),
}
