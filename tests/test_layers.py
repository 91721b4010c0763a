"""Who may import whom."""

import ast
import graphlib
import pathlib

import pytest

import nest

LAYERS = [
    ["_base"],
    ["_traversal"],
    ["_shapes", "_dtypes", "tensor_shape", "dtypes"],
    ["_tensors"],
    ["_structures"],
    ["_batching", "_display"],
    ["compat", "testing"],
]
RANKS = {name: rank for rank, names in enumerate(LAYERS) for name in names}
SOURCE = pathlib.Path(nest.__file__).parent
SOURCES = {
    ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts).removesuffix(".__init__"): (
        path.read_text(encoding="utf-8")
    )
    for path in SOURCE.rglob("*.py")
}


def imports_of(sources):
    """Return {module: the modules among `sources` that it imports, anywhere in its text}."""
    graph = {module: set() for module in sources}
    for module, text in sources.items():
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.Import):
                graph[module].update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{module} has a relative import"
                names = [f"{node.module}.{alias.name}" for alias in node.names]
                graph[module].update(name if name in sources else node.module for name in names)
        graph[module] &= sources.keys()
    return graph


def rank_of(module):
    """The package itself comes after every layer."""
    return len(LAYERS) if module == "nest" else RANKS[module.split(".")[1]]


def upward_imports(graph):
    return {(a, b) for a, imported in graph.items() for b in imported if rank_of(b) > rank_of(a)}


def test_layers_import_only_from_those_before_them():
    assert upward_imports(imports_of(SOURCES)) == set()


def test_batching_needs_no_structures():
    graph = imports_of(SOURCES)
    imported = {name for module in graph if "._batching" in module for name in graph[module]}
    assert imported and not {name for name in imported if "._structures" in name}


def test_no_files_import_each_other_in_a_circle():
    order = list(graphlib.TopologicalSorter(imports_of(SOURCES)).static_order())
    assert sorted(order) == sorted(SOURCES)


@pytest.mark.parametrize(
    "line",
    [
        "import nest._traversal.core",
        "import os, nest._traversal.core as core",
        "from nest._traversal import core",
        "def late():\n    from nest._traversal.core import flatten",
        "if TYPE_CHECKING:\n    from nest._traversal.core import flatten",
    ],
)
def test_the_checks_see_every_way_of_importing(line):
    graph = imports_of(SOURCES | {"nest._base.errors": line})
    assert upward_imports(graph) == {("nest._base.errors", "nest._traversal.core")}
    with pytest.raises(graphlib.CycleError):
        graphlib.TopologicalSorter(graph).prepare()
