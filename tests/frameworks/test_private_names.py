"""The manual lists the private names that nest uses, and losing one harms only its own feature."""

import ast
import dataclasses
import importlib
import pathlib
import re

import pytest
from programs import ROOT, run

import nest

MANUAL = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
TABLE = MANUAL.partition("## Other libraries' private names")[2].partition("\n## ")[0]
LISTED = set(re.findall(r"\w+", " ".join(re.findall(r"`(.+?)`", TABLE))))
TREES = [ast.parse(p.read_text("utf-8")) for p in pathlib.Path(nest.__file__).parent.rglob("*.py")]
NODES = [node for tree in TREES for node in ast.walk(tree)]
# The strings that are no prose: names, or lists of them.
WORDS = {
    word
    for node in NODES
    if isinstance(node, ast.Constant) and isinstance(node.value, str)
    if re.fullmatch(r"[\w.]+|(\w+\.\w+\s+)+", node.value)
    for word in node.value.split()
    if not word.startswith("nest.")
}
# Documented, in spite of the underscore; then parts of names.
NOT_PRIVATE = {"_fields", "_replace", "_value_", "_self_"}
NOT_PRIVATE |= {"_cache", "_memo", "_cached_", "_dynamo_", "_torchdynamo_", "_post_init__"}
NOT_PRIVATE |= {"_finish"}  # nest's own, but only ever written as a string
# Where a package's public classes are, if not at its top.
PUBLIC_MODULES = {
    "boltons": "cacheutils dictutils listutils",
    "dask": "array",
    "diffusers": "configuration_utils utils",
    "flax": "core linen nnx",
    "gymnasium": "spaces",
    "jax": "core experimental.sparse",
    "numpy": "ma",
    "pandas": "api.extensions arrays",
    "pint": "util",
    "ray": "rllib.policy.sample_batch",
    "ruamel": "yaml yaml.error",
    "sqlalchemy": "ext.orderinglist orm.collections",
    "tensorflow": "compat.v1 compat.v1.ragged data experimental",
    "tomlkit": "container items",
    "torch": "distributed.tensor nn nn.utils.rnn",
    "transformers": "cache_utils utils",
    "werkzeug": "datastructures",
    "yacs": "config",
}


def own_names():
    for node in NODES:
        if isinstance(node, (ast.FunctionDef, ast.ClassDef)):
            yield node.name
        elif isinstance(node, ast.Name):
            yield node.id
        elif isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "self":
            yield node.attr


def test_each_name_with_an_underscore_is_listed():
    used = {part for word in WORDS for part in word.split(".")}
    used |= {node.attr for node in NODES if isinstance(node, ast.Attribute)}
    used |= {node.arg for node in NODES if isinstance(node, ast.keyword) and node.arg}
    private = {name for name in used if re.match("_[a-z]", name)} - {*own_names()} - NOT_PRIVATE
    assert len(private) > 20 and private - LISTED == set()


def is_public(package, name):
    paths = [package, *(f"{package}.{m}" for m in PUBLIC_MODULES.get(package, "").split())]
    return any(hasattr(importlib.import_module(path), name) for path in paths)


def test_each_class_that_is_known_by_name_is_public_or_listed():
    classes = [word.split(".") for word in WORDS if re.fullmatch(r"[a-z_]+\._?[A-Z]\w+", word)]
    classes = [(package, name) for package, name in classes if package not in ("cupy", "gym")]
    private = {name for package, name in classes if not is_public(package, name)}
    assert len(classes) > 100 and private - LISTED == set()


def test_without_the_registries_tables_only_their_own_classes_change():
    program = """
        import dataclasses, jax, optree, torch.utils._pytree as pytree, nest
        A, B, Other = (type(name, (), {}) for name in ("A", "B", "Other"))
        jax.tree_util.register_pytree_node(A, lambda _: ([1], None), lambda _, parts: parts[0])
        pytree.register_pytree_node(B, lambda _: ([2], None), B)
        pytree.RENAMED = vars(pytree).pop("SUPPORTED_NODES")
        del jax._src.tree_util._registry
        record = dataclasses.make_dataclass("Record", ["x"])(3)
        print(nest.flatten([record, A()]), nest.map_structure(str, A()), nest.is_nested(Other()))
        try:
            nest.flatten({"k": B()})
        except nest.StructureError as error:
            print(error)
    """
    first, second = run(program).splitlines()
    assert first == "[3, 1] 1 False"
    assert second.startswith("Cannot flatten the B") and "register_node" in second


def test_a_sparse_dict_of_keys_is_a_leaf_whatever_its_private_base_is_called():
    program = """
        import scipy.sparse, nest
        scipy.sparse._base._spbase.__name__ = "Renamed"
        array = scipy.sparse.dok_array((2, 2))
        print(nest.is_nested(array), type(nest.Structure.from_value(array)).__name__)
    """
    assert run(program) == "False SparseTensorStructure"


def test_encodings_under_another_name_are_not_carried_to_other_rows(monkeypatch):
    import transformers

    encoded = transformers.BatchEncoding({"input_ids": [1]})
    encoded.renamed = [object()]
    monkeypatch.setattr(type(encoded), "encodings", property(lambda self: self.renamed))
    with pytest.raises(nest.StructureError, match="cannot find its encodings"):
        nest.map_structure(str, encoded)


def test_a_tracker_under_another_name_is_not_shared():
    import keras

    layer = keras.layers.Layer()
    layer.held = [1.0]
    layer.held.renamed = vars(layer.held).pop("tracker")
    with pytest.raises(nest.StructureError, match="link to its owner"):
        nest.map_structure(str, layer.held)
    assert nest.map_structure(str, dataclasses.make_dataclass("Other", ["x"])(1)).x == "1"
