"""Running one operation on both engines, and recording all that a caller could see."""

import nest
from nest._traversal.engines import c_engine, python_engine


class OnEngine(nest.Registry):
    def __init__(self, engine):
        self.engine = engine
        super().__init__()

    def _refresh(self):
        super()._refresh()
        self._walker = self.engine.Walker(self._walker.table)


REGISTRIES = [OnEngine(python_engine), OnEngine(c_engine)]

# Each takes two nests, a function, and the keywords that walks and comparisons have.
OPERATIONS = {
    "flatten": lambda a, b, f, walk, both: nest.flatten(a, **walk),
    "paths": lambda a, b, f, walk, both: nest.flatten_with_path(a, **walk),
    "pack": lambda a, b, f, walk, both: nest.pack_sequence_as(a, nest.flatten(b), **walk),
    "map": lambda a, b, f, walk, both: nest.map_structure(f, a, **both),
    "map three": lambda a, b, f, walk, both: nest.map_structure(f, a, a, b, **both),
    "map paths": lambda a, b, f, walk, both: nest.map_structure_with_path(f, a, b, **both),
    "same": lambda a, b, f, walk, both: nest.assert_same_structure(a, b, **both),
    "shallow": lambda a, b, f, walk, both: nest.assert_shallow_structure(a, b, **both),
    "up to": lambda a, b, f, walk, both: nest.flatten_up_to(a, b, **both),
    "map up to": lambda a, b, f, walk, both: nest.map_structure_up_to(a, f, b, a, **both),
    "broadcast": lambda a, b, f, walk, both: nest.broadcast_prefix(a, b, **both),
    "transpose": lambda a, b, f, walk, both: nest.transpose_structure([0, 0], [a, b], **both),
    "traverse": lambda a, b, f, walk, both: nest.traverse(lambda x: f(x) and None, a, **walk),
    "partition": lambda a, b, f, walk, both: nest.partition(f, a, **walk),
    "combine": lambda a, b, f, walk, both: nest.combine(a, b, **both),
    "to names": lambda a, b, f, walk, both: nest.to_path_dict(a, **walk),
    "from names": lambda a, b, f, walk, both: nest.from_path_dict(a, nest.to_path_dict(b), **walk),
}


class PlannedError(Exception):
    pass


def fingerprint(value):
    leaves, layout = nest.flatten_with_layout(value)
    return layout, leaves


def observe(registry, operation, a, b, check_types, leaf_class, failing_call):
    """Return the calls that `operation` makes, and its result or exception."""
    calls = []

    def record(*arguments):
        calls.append(fingerprint(arguments))
        if len(calls) == failing_call:
            raise PlannedError
        return len(calls) % 3

    def is_leaf(subtree):
        record("is_leaf", subtree)
        return isinstance(subtree, leaf_class)

    walk = {"registry": registry, "is_leaf": leaf_class and is_leaf}
    try:
        return calls, fingerprint(
            operation(a, b, record, walk, {**walk, "check_types": check_types})
        )
    except (nest.StructureError, nest.NestingError, PlannedError) as error:
        return calls, (type(error), error.args, vars(error))


def assert_engines_agree(*case):
    reference, observed = (observe(registry, *case) for registry in REGISTRIES)
    assert observed == reference
    return reference[1]
