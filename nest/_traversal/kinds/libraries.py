"""The registries of JAX, PyTorch and optree, none of which tells when it changes."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

from nest._base.importing import imported

# Gives another object for a class once a library has registered it, or has done so anew.
Probe: TypeAlias = Callable[[type], object]

# The module of each, then the module and the name of its private dict of classes.
LIBRARIES = {
    "jax": ("jax.tree_util", "jax._src.tree_util", "_registry"),
    "torch": ("torch.utils._pytree", "torch.utils._pytree", "SUPPORTED_NODES"),
    "optree": ("optree", "optree.registry", "_NODETYPE_REGISTRY"),
}


def is_loading(library: str) -> bool:
    spec = getattr(imported(LIBRARIES[library][0]), "__spec__", None)
    return getattr(spec, "_initializing", False)


def module_of(library: str) -> Any:
    """Return None unless the program has imported it."""
    return None if is_loading(library) else imported(LIBRARIES[library][0])


def table_of(library: str) -> dict[Any, Any]:
    """If the dict is gone, any other that goes by class will tell which classes are registered."""
    _, home, name = LIBRARIES[library]
    members = getattr(imported(home), "__dict__", {})
    candidates = members.get(name), *members.values()
    return next((each for each in candidates if type(each) is dict and list in each), {})


def probe_of(library: str, namespace: str | None = None) -> Probe:
    """For a library that is imported. A look-up in its dict is several times as fast as a call."""
    module, table = module_of(library), table_of(library)
    if library == "optree" and (namespace or not table):
        return functools.partial(module.register_pytree_node.get, namespace=namespace or "")
    if library == "jax" and not table:  # From 0.12 on, only its C++ has the classes.
        return module.is_tree_node  # type: ignore[no-any-return]
    return table.get
