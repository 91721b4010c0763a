"""Classes that are registered with JAX, PyTorch or optree, flattened as those libraries do."""

from __future__ import annotations

import gc
import itertools
from collections.abc import Callable, Collection, Iterable
from typing import Any, NamedTuple

from nest._base.classes import class_names, derives
from nest._base.errors import unplaced_error
from nest._base.wording import type_name
from nest._traversal.kinds.attributes.comparison import holds
from nest._traversal.kinds.construction import is_from_standard_library
from nest._traversal.kinds.foreign.table import ARRAYS, foreign_kind
from nest._traversal.kinds.kind import LEAF, Kind
from nest._traversal.kinds.libraries import module_of, probe_of, table_of
from nest._traversal.kinds.records import declared_fields, is_namedtuple_class
from nest._traversal.kinds.registered import Registered
from nest._traversal.kinds.sequences import is_struct_sequence

# Where each class of JAX's and PyTorch's path entries keeps the plain key, name or index.
_JAX_ENTRIES = {
    "DictKey": "key",
    "FlattenedIndexKey": "key",
    "GetAttrKey": "name",
    "SequenceKey": "idx",
}
_TORCH_ENTRIES = {"GetAttrKey": "name", "MappingKey": "key", "SequenceKey": "idx"}
_INDICES = {"FlattenedIndexKey", "SequenceKey"}


class _Functions(NamedTuple):
    split: Callable[[Any], Any]
    build: Callable[[Any, Any], Any]
    keyless_split: Callable[[Any], Any] | None = None
    has_own_unflatten: bool = False  # whether the class gave JAX one, rather than its fields' names


class Adopted(Registered):
    context_fixes_keys = True
    hashes_context = False  # PyTorch's contexts are mostly lists.

    def __init__(self, cls: type, library: str, namespace: str | None, own: _Functions) -> None:
        super().__init__(cls, own.split, own.build)
        self._origin = "adopted", library, namespace
        self.keyless_split, self.has_own_unflatten = own.keyless_split, own.has_own_unflatten
        self.skips_initialisation = own.has_own_unflatten and _skips_initialisation(own.build)
        self._for_batching = (foreign_kind(cls) or LEAF).for_batching()

    def keys_of(self, node: Any) -> Any:
        """Return the keys after all, for an error in a walk that used the keyless split."""
        return self.split(node).keys

    def origin(self) -> tuple[Any, ...]:
        return self._origin

    def for_batching(self) -> Kind | None:
        return self._for_batching

    def static_fields_of(self, cls: type) -> tuple[list[str], list[str]] | None:
        """Return a record's fields that the library takes as static, and those that it drops.

        None means that some of its children are not fields.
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
    """Tell whether it evidently fills a blank instance, rather than call the class or its hook."""
    code = getattr(getattr(unflatten, "func", unflatten), "__code__", None)
    names = set(getattr(code, "co_names", ()))
    return "__new__" in names and names.isdisjoint(("__init__", "__post_init__"))


def adopted_kind(cls: type, library: str, namespace: str | None) -> Adopted | None:
    """Return the kind of `cls` if the user has imported `library` and it knows the class."""
    module = module_of(library)
    if module is None or keeps_own_rules(cls):
        return None
    try:
        functions = _FINDERS[library](module, cls, namespace)
    except (AttributeError, KeyError) as error:
        detail = f"nest cannot read how this release of {library} registers it; use register_node"
        raise unplaced_error(f"Cannot flatten the {type_name(cls)}", detail) from error
    return None if functions is None else Adopted(cls, library, namespace, functions)


def keeps_own_rules(cls: type) -> bool:
    return (
        cls is type(None)
        or type(cls).__hash__ is None  # No library could have registered it.
        or (is_from_standard_library(cls) and derives(cls, Collection))
        or is_namedtuple_class(cls)
        or is_struct_sequence(cls)
        or not ARRAYS.isdisjoint(class_names(cls))
    )


def _from_jax(tree_util: Any, cls: type, namespace: None) -> _Functions | None:
    if not probe_of("jax")(cls):
        return None
    registry, entries = tree_util.default_registry, _by_class(tree_util, _JAX_ENTRIES)
    with_keys = getattr(registry, "flatten_one_level_with_keys", None)

    def split(node: Any) -> Any:
        if with_keys is not None:
            return _parts(entries, *with_keys(node))
        found, _ = tree_util.tree_flatten_with_path(node, lambda subtree: subtree is not node)
        _, context = registry.flatten_one_level(node)
        return _parts(entries, [(entry, child) for [entry], child in found], context)

    def by_treedef(context: Any, children: Any) -> Any:
        """The public way takes six times as long, and JAX 0.6.2 to 0.7.2 lack it."""
        leaves = [tree_util.tree_structure(0)] * len(children)
        make = tree_util.PyTreeDef.from_node_data_and_children
        return make(registry, (cls, context), leaves).unflatten(children)

    def by_keywords(context: Any, children: Any) -> Any:  # In half the time of JAX's.
        return cls(**dict(zip(names or (), children + context, strict=True)))

    entry = table_of("jax").get(cls)
    unflatten = _unflatten_held_by(registry, cls) if entry is None else entry.from_iter
    names = _dataclass_keywords(unflatten)
    build = (unflatten or by_treedef) if names is None else by_keywords
    return _Functions(split, build, registry.flatten_one_level, build is unflatten)


def _unflatten_held_by(registry: Any, cls: type) -> Any:
    """JAX's C++ shows the collector each class twice, then any flatten and unflatten of it."""
    held = gc.get_referents(registry)
    after = itertools.dropwhile(lambda each: each is not cls, held)
    functions = list(itertools.takewhile(_is_function, itertools.islice(after, 2, None)))
    return functions[1] if len(functions) == 2 else None


def _is_function(value: object) -> bool:
    return callable(value) and not isinstance(value, type)


def _dataclass_keywords(from_iter: Any) -> tuple[str, ...] | None:
    """Return the data fields and meta fields, if `from_iter` is that of `register_dataclass`."""
    if getattr(from_iter, "__qualname__", "") != "register_dataclass.<locals>.unflatten_func":
        return None
    cells = dict(zip(from_iter.__code__.co_freevars, from_iter.__closure__ or (), strict=True))
    if cells.keys() != {"data_fields", "meta_fields", "nodetype"}:
        return None
    return (*cells["data_fields"].cell_contents, *cells["meta_fields"].cell_contents)


def _from_torch(pytree: Any, cls: type, namespace: None) -> _Functions | None:
    if cls not in table_of("torch"):
        return None
    entry, entries = pytree.SUPPORTED_NODES[cls], _by_class(pytree, _TORCH_ENTRIES)

    def build(context: Any, children: Any) -> Any:
        return entry.unflatten_fn(list(children), context)

    def split(node: Any) -> Any:
        # The keyed function's context need not be the one that `unflatten_fn` takes.
        return _parts(entries, entry.flatten_with_keys_fn(node)[0], entry.flatten_fn(node)[1])

    if entry.flatten_with_keys_fn is None:
        return _Functions(entry.flatten_fn, build)
    return _Functions(split, build, entry.flatten_fn)


def _from_optree(optree: Any, cls: type, namespace: str | None) -> _Functions | None:
    entry = optree.register_pytree_node.get(cls, namespace=namespace or "")
    return None if entry is None else _Functions(entry.flatten_func, entry.unflatten_func)


def _by_class(module: Any, entries: dict[str, str]) -> dict[type, tuple[str, bool]]:
    """Give each class of path entries its plain part, and tell whether that is an index."""
    return {getattr(module, name): (part, name in _INDICES) for name, part in entries.items()}


def _parts(
    entries: dict[type, tuple[str, bool]], pairs: Iterable[tuple[Any, Any]], context: Any
) -> tuple[Any, Any, Any]:
    """Turn a library's (path entry, child) pairs into what a `split` returns."""
    children: list[Any] = []
    keys = []
    are_indices = True
    for entry, child in pairs:
        part, is_index = entries.get(type(entry), (None, False))
        key = getattr(entry, part) if part else entry
        are_indices = are_indices and is_index and key == len(children)
        keys.append(key)
        children.append(child)
    return children, context, None if keys and are_indices else keys


_FINDERS: dict[str, Callable[[Any, type, Any], _Functions | None]] = {
    "jax": _from_jax,
    "torch": _from_torch,
    "optree": _from_optree,
}
