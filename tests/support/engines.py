"""Running one operation on both engines, and recording all that a caller could see."""

import collections.abc
import enum

import corpus
import wrapt
from unusual import UNUSUAL

import nest
from nest._traversal.engines import c_engine, python_engine


class OnEngine(nest.Registry):
    def __init__(self, engine):
        self.engine = engine
        super().__init__()

    def _refresh(self):
        super()._refresh()
        self._walker = self.engine.Walker(self._walker.table)


MAKERS = [*corpus.MAKERS, *UNUSUAL.values()]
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
    "only": lambda a, b, f, walk, both: nest.map_structure(f, a, b, only=int | list, **both),
    "flatten only": lambda a, b, f, walk, both: nest.flatten(a, only=int | list, **walk),
    "paths only": lambda a, b, f, walk, both: nest.flatten_with_path(a, only=str, **walk),
    "map paths only": lambda a, b, f, walk, both: nest.map_structure_with_path(
        f, a, only=int, **both
    ),
    "pack only": lambda a, b, f, walk, both: nest.pack_sequence_as(
        a, nest.flatten(b, only=int), only=int, **walk
    ),
    "from names only": lambda a, b, f, walk, both: nest.from_path_dict(
        a, nest.to_path_dict(b, only=int), only=int, **walk
    ),
    "upwards": lambda a, b, f, walk, both: nest.traverse(lambda x: f(x) and None, a, False, **walk),
    "select": lambda a, b, f, walk, both: nest.partition_with_path(f, a, **walk),
    "get": lambda a, b, f, walk, both: nest.get_at(a, last_path(b), **walk),
    "layout": lambda a, b, f, walk, both: nest.flatten_with_layout(a, **walk),
    "layout pack": lambda a, b, f, walk, both: packed_thrice(layout_of(a, walk), nest.flatten(b)),
    "layout flatten": lambda a, b, f, walk, both: layout_of(a, walk).flatten(b, **both),
    "layout up to": lambda a, b, f, walk, both: layout_of(a, walk).flatten_up_to(b, **both),
    "layout ==": lambda a, b, f, walk, both: layout_of(a, walk) == layout_of(b, walk),
}


def last_path(structure):
    return [(), *(path for path, _ in nest.flatten_with_path(structure))][-1]


def layout_of(structure, options):
    return nest.flatten_with_layout(structure, **options)[1]


def packed_thrice(layout, leaves):
    """The C engine packs in another way from the second time on."""
    return [layout.pack(leaves) for _ in range(3)]


class PlannedError(Exception):
    pass


def fingerprint(value):
    """Spell out all that can be seen of `value`, without the help of nest's walks."""
    cls = type(value)
    if isinstance(value, wrapt.ObjectProxy):
        return cls, fingerprint(value.__wrapped__)
    if isinstance(value, nest.Layout):
        return cls, repr(value), value.paths, value.num_leaves
    if isinstance(value, (str, bytes, enum.Enum, type)):
        return cls, repr(value)
    if callable(value):  # A SortedDict keeps bound methods.
        return cls
    names = [name for base in cls.__mro__ for name in getattr(base, "__slots__", ())]
    names += ["maxlen", "default_factory", *getattr(value, "__dict__", ())]
    names = [name for name in names if not name.startswith("__") and hasattr(value, name)]
    attributes = [(name, fingerprint(getattr(value, name))) for name in names]
    if isinstance(value, collections.abc.Mapping):
        return cls, attributes, [(fingerprint(k), fingerprint(v)) for k, v in value.items()]
    if isinstance(value, collections.abc.Collection):
        return cls, attributes, [fingerprint(item) for item in value]
    return cls, attributes or repr(value)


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
        result = operation(a, b, record, walk, {**walk, "check_types": check_types})
        return calls, ("result", fingerprint(result))
    except (nest.StructureError, nest.NestingError, PlannedError) as error:
        return calls, ("error", type(error), error.args, vars(error))


def assert_engines_agree(*case):
    reference, observed = (observe(registry, *case) for registry in REGISTRIES)
    assert observed == reference
    return reference[1]
