"""Every public function and class, and every kind of value, as a user might pickle them.

Run this file with a release installed to write that release's file in tests/data. Do so with the
oldest supported NumPy, whose arrays every later one loads.
"""

import functools
import importlib
import inspect
import operator
import pathlib
import pickle
import typing

import numpy as np
import stored
from corpus import KINDS
from unusual import UNUSUAL

import nest
from nest.compat import dm_tree
from nest.testing import strategies

MODULES = ["nest", "nest.tensor_shape", "nest.dtypes", "nest.testing", "nest.testing.strategies"]
MODULES += [f"nest.compat.{name}" for name in ("tf_nest", "tf_data", "dm_tree")]
# The first names classes in another way, and makes instances without their `__new__`.
PROTOCOLS = (0, 5)


def by_name():
    """Yield the public name and the value of each function, class and method."""
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}:{name}"
            if inspect.isfunction(value):
                yield path, value
            elif inspect.isclass(value) and not typing.get_origin(value):
                yield path, value
                for member, method in inspect.getmembers(value, inspect.isfunction):
                    if is_public(member) and str(method.__module__).startswith("nest"):
                        yield f"{path}.{member}", method


def is_public(member):
    return not member.startswith("_") or member in ("__eq__", "__hash__", "__repr__", "__add__")


def find(path):
    module, name = path.split(":")
    return operator.attrgetter(name)(importlib.import_module(module))


def raised(function, *arguments):
    try:
        function(*arguments)
    except Exception as error:
        return error


def layout_of(structure, **options):
    return nest.flatten_with_layout(structure, **options)[1]


def without_settings(layout):
    """Return what the layout would be in format 1."""
    _, records, whole = layout.__getstate__()
    bare = object.__new__(nest.Layout)
    bare.__setstate__((1, [record[:5] for record in records], whole))
    return bare


def loop():
    inner = []
    inner.append({"again": inner})
    return inner


def drawn():
    return strategies.Pair(strategies.Tagged(1, "x"), strategies.Box(2))


def outline():
    layers = [np.zeros((8, 4), "float32") for _ in range(3)]
    return nest.describe({"layers": layers, "a.b": 0.5, "a.c": np.array(["text"])})


def itself(value):
    return value


def problems(error):
    return type(error), error.path, [problem.path for problem in error.problems]


# {name: (how to make it, what to compare with a fresh one's)}
VALUES = {
    "descriptions": (lambda: stored.DESCRIPTIONS, itself),
    "opaque dtype": (lambda: nest.DType("qint8", opaque=True), repr),
    "leaf structures": (lambda: nest.flatten(stored.STRUCTURE.nested_structure), itself),
    "tensors": (stored.tensors, lambda tensors: (repr(tensors), tensors[2].read(0).tolist())),
    "marker": (lambda: dm_tree.MAP_TO_NONE, id),
    "registry": (stored.span_registry, lambda rules: nest.flatten(stored.spans(), registry=rules)),
    "private layout": (lambda: layout_of(stored.spans(), registry=stored.span_registry()), itself),
    "unravel": (lambda: nest.ravel(stored.parameters())[1], lambda f: repr(f(np.arange(8.0)))),
    "outline": (outline, lambda shown: (repr(shown), shown._repr_html_())),
    "drawn containers": (drawn, itself),
    "layout of drawn containers": (lambda: layout_of(drawn()), itself),
    "mismatch": (lambda: raised(nest.assert_same_structure, {"a": [1]}, {"a": 1}), problems),
    "cycle": (lambda: raised(nest.flatten, loop()), lambda error: (type(error), error.path)),
    "failed assertion": (
        lambda: raised(nest.testing.assert_equal, [1], [2]),
        lambda error: [problem.path for problem in error.problems],
    ),
    "collate function": (
        lambda: functools.partial(nest.pad_and_stack, padding_values=-1),
        lambda collate: collate([[1, 2], [3]]).tolist(),
    ),
    "bound method": (lambda: layout_of({"a": [0]}).pack, lambda pack: pack([1])),
    "function as a static field": (lambda: layout_of(stored.WithStatic(0, 0, nest.diff)), itself),
    **{
        f"layout of {name}": (lambda make=make: layout_of(make(1, [2])), without_settings)
        for name, make in ({name: make for name, (make, _) in KINDS.items()} | UNUSUAL).items()
    },
}
if nest.__version__ != "0.1.0":
    VALUES["named sizes"] = stored.contract, itself
if hasattr(nest, "SequenceStructure"):
    VALUES["records"] = stored.records, repr


def everything():
    """Return {(name, protocol): pickle}."""
    values = dict(by_name()) | {name: make() for name, (make, _) in VALUES.items()}
    return {(name, p): pickle.dumps(value, p) for name, value in values.items() for p in PROTOCOLS}


def is_whole(name, loaded):
    if name not in VALUES:
        return loaded is find(name)
    make, look = VALUES[name]
    return look(loaded) == look(make())


if __name__ == "__main__":
    data = pathlib.Path(__file__).parents[1] / "data"
    with open(data / f"everything_{nest.__version__}.pickle", "xb") as file:
        pickle.dump(everything(), file, 4)
