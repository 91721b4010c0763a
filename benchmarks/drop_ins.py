"""Each module of `nest.compat` beside the one that it replaces, on the same statement."""

import programs
import tree
from tensorflow.python.data.util import nest as data_nest
from tensorflow.python.util import nest as tensorflow_nest
from timing import Case, check_and_race

from nest.compat import dm_tree, tf_data, tf_nest

# `a` and `b` are alike nests, `shallow` their first level, and `leaves` those of `a`.
_SHARED = {
    "is_nested": "a",
    "flatten": "a",
    "assert_same_structure": "a, b",
    "map_structure": "last, a, b",
    "flatten_up_to": "shallow, a",
    "map_structure_up_to": "shallow, last, a, b",
}
_TENSORFLOW = _SHARED | {"pack_sequence_as": "a, leaves", "assert_shallow_structure": "a, b"}
_TF_NEST = _TENSORFLOW | {
    "flatten_with_tuple_paths": "a",
    "flatten_with_tuple_paths_up_to": "shallow, a",
    "flatten_with_joined_string_paths": "a",
    "yield_flat_paths": "a",
    "map_structure_with_paths": "last, a",
    "map_structure_with_tuple_paths": "last, a",
    "map_structure_with_tuple_paths_up_to": "shallow, last, a",
    "get_traverse_shallow_structure": "always, a",
    "list_to_tuple": "a",
    "flatten_dict_items": "feeds",
    "_sequence_like": "a, children",  # TensorFlow's own name for `sequence_like`.
    "is_mapping": "a",
    "is_attrs": "a",
    "is_namedtuple": "a",
}
_DM_TREE = _SHARED | {
    "unflatten_as": "a, leaves",
    "flatten_with_path": "a",
    "flatten_with_path_up_to": "shallow, a",
    "map_structure_with_path": "last, a",
    "map_structure_with_path_up_to": "shallow, last, a",
    "traverse": "keep, a",
    "traverse_with_path": "keep, a",
}
_COMPOSITES = {
    "flatten": "a, expand_composites=True",
    "pack_sequence_as": "a, arrays, expand_composites=True",
    "map_structure": "last, a, expand_composites=True",
    "assert_same_structure": "a, b, expand_composites=True",
}
NESTS = {"small": programs.config, "large": programs.optax_state}
FEATURES = {"small": lambda: programs.features(1), "large": lambda: programs.features(30)}
# The drop-in, the original and its name, {function: arguments}, and the inputs.
MODULES = [
    (tf_nest, tensorflow_nest, "tf.nest", _TF_NEST, NESTS),
    (tf_nest, tensorflow_nest, "tf.nest", _COMPOSITES, FEATURES),
    (tf_data, data_nest, "tf.data", _TENSORFLOW, NESTS),
    (dm_tree, tree, "dm-tree", _DM_TREE, NESTS),
]


def variables(original, make):
    a = make()
    children = [a[key] for key in sorted(a)] if isinstance(a, dict) else list(a)
    leaves = original.flatten(a)
    return {
        "a": a,
        "b": make(),
        "shallow": tf_nest.sequence_like(a, [0] * len(a)),
        "children": children,
        "leaves": leaves,
        "arrays": tensorflow_nest.flatten(a, expand_composites=True),
        "feeds": {(f"h{n}", f"c{n}"): (x, x) for n, x in enumerate(leaves[::8])},
        "last": lambda *arguments: arguments[-1],
        "keep": lambda *arguments: None,
        "always": lambda subtree: True,
    }


def main():
    for ours, original, name, functions, nests in MODULES:
        inputs = {size: variables(original, make) for size, make in nests.items()}
        for function, arguments in functions.items():
            call = f"m.{function}({arguments})"
            statement = f"list({call})" if function.startswith("yield") else call
            row = f"`{function.lstrip('_')}`" + " of composites" * (nests is FEATURES)
            for size, found in inputs.items():
                modules = {"nest": ours, name: original}
                entries = {key: (statement, found | {"m": m}) for key, m in modules.items()}
                yield Case(row, f"{name}, {size}", check_and_race(entries))
