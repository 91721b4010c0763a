"""Fuzz targets. Each turns bytes into choices, and raises if nest breaks a promise."""

import json
import pickle

import fuzz_joining
import numpy as np
import stored
from corpus import Colour, identity
from engines import MAKERS, OPERATIONS, assert_engines_agree, fingerprint
from unusual import Level

import nest

KEYS = [
    "a",
    "b",
    "",
    "\0",
    "é",
    "鍵",
    "k" * 9,
    "k" * 300,
    0,
    1.0,
    None,
    (0, "a"),
    (0, 1),
    Colour.RED,
    Level.HIGH,
    -(2**63),
    2**63,
    2.0**53,
    b"a",
    ((), (None, 0.5)),
]


class Choices:
    def __init__(self, data):
        self._bytes = iter(data)

    def below(self, limit):
        return next(self._bytes, 0) % limit

    def among(self, options):
        return options[self.below(len(options))]

    def key(self):
        key = self.among(KEYS)
        return key + chr(self.below(256)) * self.below(3) if isinstance(key, str) else key

    def nest(self, leaves, depth=5):
        form = self.below(8) if depth else 0
        if form < 2:
            return self.among(leaves)
        if form < 5:
            return self.among(MAKERS)(self.nest(leaves, depth - 1), self.nest(leaves, depth - 1))
        children = [self.nest(leaves, depth - 1) for _ in range(self.among([0, 1, 2, 3, 3, 14]))]
        return {self.key(): child for child in children} if form < 7 else children

    def variant(self, structure, leaves):
        paths = [path for path, _ in nest.flatten_with_path(structure)]
        if not paths or not self.below(3):
            return structure
        return nest.replace_at(structure, self.among(paths)[: self.below(6)], self.nest(leaves, 1))


def traversal(data):
    """The engines agree, and rebuilding is faithful."""
    choices, leaves = Choices(data), [0, 1, None, "text", 2.5]
    operation = choices.among(list(OPERATIONS.values()))
    options = choices.below(2), choices.among([None, None, tuple, dict]), choices.below(8)
    a = choices.nest(leaves)
    assert_engines_agree(operation, a, choices.variant(a, leaves), *options)
    flat, layout = nest.flatten_with_layout(a)
    for rebuilt in (nest.map_structure(identity, a), layout.pack(flat)):
        assert nest.flatten_with_layout(rebuilt) == (nest.flatten(a), layout)
    loaded = pickle.loads(pickle.dumps(layout))
    assert loaded == layout and loaded.flatten(a) == flat
    assert fingerprint(loaded.pack(flat)) == fingerprint(layout.pack(flat))


CLASSES = [nest.Tensor, np.ndarray, nest.SparseTensor, nest.TensorArray, stored.STRUCTURE]
CLASSES += nest.flatten(stored.records().nested_structure)
TYPES = ["float32", "INT8", np.uint8, np.dtype("U2"), np.dtype("M8"), bool, nest.dtypes.variant]
SHAPES = [None, [], (1, 0), [None, 1, 3], nest.TensorShape([1, None]), 4, np.array([0, 1])]
JUNK = [
    None,
    "float",
    -1,
    2.5,
    float("nan"),
    10**5000,
    b"",
    dict,
    np.floating,
    np.ones((2, 2)),
    {1},
]


def converter(data):
    """A triple converts to a structure that obeys the laws, or gets a short StructureError."""
    choices = Choices(data)
    classes = choices.nest(CLASSES, 3)
    triple = [nest.map_structure(lambda _, o=o: choices.among(o), classes) for o in (TYPES, SHAPES)]
    triple.append(classes)
    spoilt = choices.below(3)
    triple[spoilt] = choices.variant(triple[spoilt], JUNK)
    triple[1:] = [part if choices.below(6) else None for part in triple[1:]]
    try:
        structure = nest.convert_legacy_structure(*triple)
    except nest.StructureError as error:
        assert len(str(error)) < 600
    else:
        assert nest.convert_legacy_structure(*structure.to_legacy()) == structure
        assert pickle.loads(pickle.dumps(structure)) == structure
        assert structure.is_compatible_with(structure)


DOCUMENT = json.loads(nest.NestedStructure([stored.STRUCTURE, stored.records()]).to_json())
PARTS = [*nest.flatten(DOCUMENT), *DOCUMENT["nodes"], -1, 10**400, 1e999, "nan", "\ud800", [], {}]
PARTS += [
    {tag: part} for tag in ("tuple", "list", "frozenset", "enum") for part in ([[]], ["Point", "x"])
]


def from_json(data):
    """Text loads as a structure that saves and loads again, or gets a short error of nest's."""
    choices, document = Choices(data), dict(DOCUMENT)
    if choices.below(2):
        document["nodes"] = [choices.among(DOCUMENT["nodes"]) for _ in range(choices.below(8))]
    for _ in range(choices.below(4)):
        if leaves := nest.flatten_with_path(document):
            path = choices.among(leaves)[0][: 1 + choices.below(7)]
            document = nest.replace_at(document, path, choices.among(PARTS))
    text = json.dumps(document).encode()
    if not choices.below(4):
        at = choices.below(256) * len(text) // 256
        text = text[:at] + data[-8:][: choices.below(9)] + text[at + choices.below(9) :]
    for attempt in (text, data):
        try:
            structure = nest.Structure.from_json(attempt, stored.TYPES)
        except (nest.StructureError, nest.NestingError) as error:
            assert len(str(error)) < 600
        else:
            again = nest.Structure.from_json(structure.to_json(), stored.TYPES)
            assert (again, hash(again)) == (structure, hash(structure))


def joining(data):
    """The C primitive of batching gives what its Python does, or declines."""
    choices = Choices(data)
    choices.among([fuzz_joining.check_agreement, fuzz_joining.check_changing_lists])(choices)


TARGETS = {each.__name__: each for each in (traversal, converter, from_json, joining)}
