"""Classes that are registered with JAX, PyTorch or optree, opened as those libraries open them."""

from __future__ import annotations

import sys
from collections.abc import Callable, Collection, Iterable
from typing import Any, NamedTuple

from nest._base.classes import class_names, derives
from nest._traversal.kinds.attributes.comparison import holds
from nest._traversal.kinds.construction import is_from_standard_library
from nest._traversal.kinds.foreign.table import ARRAYS, foreign_kind
from nest._traversal.kinds.kind import LEAF, Kind
from nest._traversal.kinds.records import declared_fields, is_namedtuple_class
from nest._traversal.kinds.registered import Registered
from nest._traversal.kinds.sequences import is_struct_sequence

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
    has_own_unflatten: bool = False  # whether the class gave JAX one, rather than its fields' names


class Adopted(Registered):
    context_fixes_keys = True

    def __init__(self, cls: type, library: str, namespace: str | None, own: _Functions) -> None:
        super().__init__(cls, own.split, own.build)
        self._origin = "adopted", library, namespace
        self.keyless_split, self.has_own_unflatten = own.keyless_split, own.has_own_unflatten
        self.skips_initialisation = own.has_own_unflatten and _skips_initialisation(own.build)
        self._for_batching = (foreign_kind(cls) or LEAF).for_batching()

    @property
    def hashes_context(self) -> bool:
        return False  # PyTorch's contexts are mostly lists.

    def keys_of(self, node: Any) -> Any:
        """Return the keys after all, for an error in a walk that used the keyless split."""
        return self.split(node).keys

    def origin(self) -> tuple[Any, ...]:
        return self._origin

    def for_batching(self) -> Kind | None:
        return self._for_batching

    def static_fields_of(self, cls: type) -> tuple[list[str], list[str]] | None:
        """Return a record's fields that are no children to the library, and those that it drops.

        None means that it has other children than fields.
        """
        markers = {field.name: object() for field in declared_fields(cls)}
        try:
            blank: object = object.__new__(cls)
            for name, marker in markers.items():
                object.__setattr__(blank, name, marker)
            opened = self.split(blank)
        except Exception:  # Its functions need more than the fields.
            return None
        if not (children := set(map(id, opened.children))) <= set(map(id, markers.values())):
            return None
        static = [name for name, marker in markers.items() if id(marker) not in children]
        return static, [name for name in static if not holds([opened.context], [markers[name]])]


def _skips_initialisation(unflatten: Any) -> bool:
    """Tell whether it plainly fills a blank instance, rather than call the class or its hook."""
    code = getattr(getattr(unflatten, "func", unflatten), "__code__", None)
    names = set(getattr(code, "co_names", ()))
    return "__new__" in names and names.isdisjoint(("__init__", "__post_init__"))


def adopted_kind(cls: type, library: str, namespace: str | None) -> Adopted | None:
    """Return the kind of `cls` if the user has imported `library` and it knows the class."""
    module = sys.modules.get(LIBRARIES[library].module)
    if module is None or _is_loading(module) or _keeps_own_rules(cls):
        return None
    functions = LIBRARIES[library].find(module, cls, namespace)
    return None if functions is None else Adopted(cls, library, namespace, functions)


def _is_loading(module: object) -> bool:
    return getattr(getattr(module, "__spec__", None), "_initializing", False)


def _keeps_own_rules(cls: type) -> bool:
    return (
        cls is type(None)
        or type(cls).__hash__ is None  # No library could have registered it.
        or (is_from_standard_library(cls) and derives(cls, Collection))
        or is_namedtuple_class(cls)
        or is_struct_sequence(cls)
        or not ARRAYS.isdisjoint(class_names(cls))
    )


class LibraryState(NamedTuple):
    """Tells cheaply that the libraries have changed. kinds.h reads it too."""

    watched: tuple[dict[Any, Any], ...]  # `sys.modules`, and the libraries' tables of classes
    size: int  # of all those together, with the weight below for each class
    registered: int  # the size of the tables alone


_latest = LibraryState((sys.modules,), -1, 0)
# So that a module that goes cannot hide a class that comes. kinds.h has this number too.
_WEIGHT = 4096


def library_state() -> LibraryState:
    """Return the same object until a module is imported or a library registers a class."""
    global _latest
    if len(sys.modules) + _WEIGHT * sum(map(len, _latest.watched[1:])) != _latest.size:
        tables, is_settled = [], True
        for library in LIBRARIES.values():
            # These are private. Without one, a class is adopted only if it is registered in time.
            home, name = library.table
            if _is_loading(sys.modules.get(library.module)):
                is_settled = False
            elif isinstance(table := getattr(sys.modules.get(home), name, None), dict):
                tables.append(table)
        registered = sum(map(len, tables))
        size = _WEIGHT * registered + len(sys.modules) if is_settled else -1
        _latest = LibraryState((sys.modules, *tables), size, registered)
    return _latest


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

    with_keys = getattr(registry, "flatten_one_level_with_keys", None)

    def split(node: Any) -> Any:
        if with_keys is not None:
            return _parts(*with_keys(node))
        found, _ = tree_util.tree_flatten_with_path(node, lambda subtree: subtree is not node)
        _, context = registry.flatten_one_level(node)
        return _parts([(entry, child) for [entry], child in found], context)

    def build(context: Any, children: Any) -> Any:
        return make_treedef(registry, (cls, context), [leaf] * len(children)).unflatten(children)

    # Calling the registration's own function is quicker, but its table is private.
    table = getattr(sys.modules.get("jax._src.tree_util"), "_registry", {})
    build = getattr(table.get(cls), "from_iter", build)
    if (names := _dataclass_keywords(build)) is not None:

        def build(context: Any, children: Any) -> Any:  # In half the time of JAX's.
            return cls(**dict(zip(names, children + context, strict=True)))

    return _Functions(split, build, registry.flatten_one_level, names is None)


def _dataclass_keywords(from_iter: Any) -> tuple[str, ...] | None:
    """Return the data fields and meta fields, if `from_iter` is that of `register_dataclass`."""
    if getattr(from_iter, "__qualname__", "") != "register_dataclass.<locals>.unflatten_func":
        return None
    cells = dict(zip(from_iter.__code__.co_freevars, from_iter.__closure__ or (), strict=True))
    if cells.keys() != {"data_fields", "meta_fields", "nodetype"}:
        return None
    return (*cells["data_fields"].cell_contents, *cells["meta_fields"].cell_contents)


def _from_torch(pytree: Any, cls: type, namespace: None) -> _Functions | None:
    entry = pytree.SUPPORTED_NODES.get(cls)
    if entry is None:
        return None

    def build(context: Any, children: Any) -> Any:
        return entry.unflatten_fn(list(children), context)

    def split(node: Any) -> Any:
        # The keyed function's context need not be the one that `unflatten_fn` takes.
        return _parts(entry.flatten_with_keys_fn(node)[0], entry.flatten_fn(node)[1])

    if entry.flatten_with_keys_fn is None:
        return _Functions(entry.flatten_fn, build)
    return _Functions(split, build, entry.flatten_fn)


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


class _Library(NamedTuple):
    module: str
    find: Callable[[Any, type, Any], _Functions | None]
    table: tuple[str, str]  # the module and the name of the dict that has its registered classes


LIBRARIES = {
    "jax": _Library("jax.tree_util", _from_jax, ("jax._src.tree_util", "_registry")),
    "torch": _Library(
        "torch.utils._pytree", _from_torch, ("torch.utils._pytree", "SUPPORTED_NODES")
    ),
    "optree": _Library("optree", _from_optree, ("optree.registry", "_NODETYPE_REGISTRY")),
}
