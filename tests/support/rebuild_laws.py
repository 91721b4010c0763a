"""The rule "a rebuild is right, or refused", as checks that take any container.

The oracle is the container's own package: a rebuild with new leaves must be like what the package
makes from those leaves, however one looks at it.
"""

import contextlib
import copy
import dataclasses
import gc
import pickle
import re
import typing
import weakref
from collections import abc

import pytest

import nest


def entries(container):
    if isinstance(container, abc.Mapping):
        return list(container.keys())
    if dataclasses.is_dataclass(container) and dataclasses.fields(container):
        return [field.name for field in dataclasses.fields(container)]
    if hasattr(container, "__attrs_attrs__"):
        return [field.name for field in container.__attrs_attrs__]
    if not isinstance(container, abc.Sized):
        return sorted(getattr(container, "__dict__", ()))
    return getattr(container, "_fields", None) or range(len(container))


CONTENTS = {
    "class": lambda x: (type(x).__name__, x.__class__.__name__),
    "leaves": nest.flatten_with_path,
    "index": lambda x: [x[entry] for entry in entries(x)],
    "attribute": lambda x: [getattr(x, entry) for entry in entries(x)],
    "get": lambda x: [x.get(entry) for entry in entries(x)],
    "items": lambda x: list(x.items()),
    "values": lambda x: list(x.values()),
    "iter": list,
    "len": len,
}
VIEWS = {
    **CONTENTS,
    "repr": repr,
    "hash": lambda x: hash(x) == hash(copy.deepcopy(x)),
    "own copy": lambda x: nest.flatten(x.copy()),
    "copy": lambda x: nest.flatten(copy.copy(x)),
    "pickle": lambda x: nest.flatten(pickle.loads(pickle.dumps(x))),
}


class Sample(typing.NamedTuple):
    # Makes the container from two leaves, with settings that are not the defaults.
    make: typing.Callable
    # Reads what the general views cannot: settings, and the class's own ways to the children.
    look: typing.Callable = lambda container: None
    # Makes a leaf that the container takes, from a number.
    leaf: typing.Callable = float
    # Changes a setting.
    adjust: typing.Callable = lambda container: None
    among: dict = VIEWS

    def of(self, a, b):
        return self.make(self.leaf(a), self.leaf(b))


def views(container, look, among):
    """Return the text of what each view shows, or the class of what it raises."""
    seen = {"look": repr(look(container))}
    for name, view in among.items():
        try:
            seen[name] = re.sub(r"0x\w+", "", repr(view(container)))
        except Exception as error:
            seen[name] = type(error)
    return seen


def assert_alike(found, expected):
    different = {
        name: (found[name], text) for name, text in expected.items() if found[name] != text
    }
    assert not different, different


def write_to(container, leaf):
    """Try every usual way of changing a container. Most containers refuse some."""
    for entry in [*entries(container), "added"]:
        for write in (setattr, lambda x, key, value: x.__setitem__(key, value)):
            with contextlib.suppress(Exception):
                write(container, entry, leaf)
    for method, *arguments in [("append", leaf), ("add", leaf), ("popitem",), ("clear",)]:
        with contextlib.suppress(Exception):
            getattr(container, method)(*arguments)


def check_opened(sample, flatten=nest.flatten):
    """A leaf would pass every law, so the sample's own two leaves must show among its leaves."""
    one, other = (list(map(repr, flatten(sample.of(*pair)))) for pair in ((1, 2), (3, 4)))
    assert sum(a != b for a, b in zip(one, other, strict=True)) >= 2, "the sample is not opened"


def check_right(sample, rebuild):
    """`rebuild(original, other)` must give `original` with the leaves of `other`."""
    check_opened(sample)
    original, expected = sample.of(1, 2), sample.of(3, 4)
    # This also fills the caches that could go stale.
    before = views(original, sample.look, sample.among)
    result = rebuild(original, sample.of(3, 4))
    assert_alike(
        views(result, sample.look, sample.among), views(expected, sample.look, sample.among)
    )
    sample.adjust(result)
    write_to(result, sample.leaf(5))
    assert_alike(views(original, sample.look, sample.among), before)


def by_packing(original, other):
    return nest.pack_sequence_as(original, nest.flatten(other))


def by_mapping(original, other):
    leaves = iter(nest.flatten(other))
    return nest.map_structure(lambda _: next(leaves), original)


def by_mapping_two(original, other):
    return nest.map_structure(lambda _, new: new, original, other)


def by_replacing(original, other):
    for path, leaf in nest.flatten_with_path(other):
        original = nest.replace_at(original, path, leaf)
    return original


def by_layout(original, other):
    return nest.flatten_with_layout(original)[1].pack(nest.flatten(other))


def by_pickled_layout(original, other):
    """A layout may fail to pickle only if its container does."""
    layout = nest.flatten_with_layout(original)[1]
    try:
        layout = pickle.loads(pickle.dumps(layout))
    except (pickle.PicklingError, AttributeError, TypeError):
        with pytest.raises((pickle.PicklingError, AttributeError, TypeError)):
            pickle.dumps(original)
    return layout.pack(nest.flatten(other))


REBUILDS = [by_packing, by_mapping, by_mapping_two, by_replacing, by_layout, by_pickled_layout]


def check_layout(sample):
    """A layout is the same whatever the leaves, and keeps none of them."""
    check_opened(sample)
    original = sample.of(1, 2)
    leaves, layout = nest.flatten_with_layout(original)
    _, same = nest.flatten_with_layout(sample.of(3, 4))
    assert layout == same and hash(layout) == hash(same)

    references = [weakref.ref(leaf) for leaf in leaves if type(leaf).__weakrefoffset__]
    del original, leaves
    if any(reference() is not None for reference in references):
        gc.collect()
    assert all(reference() is None for reference in references)


def check_batched(sample, stack):
    """The sample's leaves are arrays of three rows, and `stack` is their framework's."""

    def seen(container):
        return views(container, sample.look, sample.among)

    original = sample.of(1, 2)
    before, (a, b, c, d) = seen(original), map(sample.leaf, (1, 2, 3, 4))
    rows = [0, 0, 2, 1]
    assert_alike(seen(nest.take(original, rows)), seen(sample.make(a[rows, :], b[rows, :])))
    stacked = nest.stack([original, sample.of(3, 4)])
    assert_alike(seen(stacked), seen(sample.make(stack([a, c]), stack([b, d]))))
    assert_alike(seen(original), before)


def check_refused(container):
    """The error names the class and the place, and its remedy works."""
    leaves = nest.flatten(container)
    with pytest.raises(nest.StructureError, match="register_leaf") as caught:
        nest.pack_sequence_as({"k": container}, [leaf + leaf for leaf in leaves])
    assert f"{type(container).__name__} at ['k']" in str(caught.value)
    layout = nest.flatten_with_layout(container)[1]
    with pytest.raises(nest.StructureError, match="register_leaf"):
        layout.pack([leaf + leaf for leaf in leaves])
    assert list(map(repr, nest.flatten(container))) == list(map(repr, leaves))

    registry = nest.Registry()
    nest.register_leaf(type(container), registry=registry)
    assert nest.map_structure(lambda x: x, [container], registry=registry)[0] is container
