"""A rebuild is right or refused, on each way in which a class may store its own children."""

import builtins
import collections.abc
import copy
import dataclasses
import pickle
import sys
import types

import attrs
import pytest
import rebuild_laws as laws
import wrapt
from corpus import KINDS, Chain, Frozen
from rebuild_laws import Sample

import nest


class Leaf(float):
    """Unlike a float, it has weak references."""


def double(x):
    return x * 2


class Settings(collections.abc.MutableMapping):
    """Its `copy` shares its storage."""

    def __init__(self, items, unit="m"):
        self._items, self.unit, self.total = dict(items), unit, f"{sum(items.values())} {unit}"
        self._strict, self.tags, self._lock, self._largest = False, [], object(), None

    def __getitem__(self, key):
        return self._items[key]

    def __setitem__(self, key, value):
        self._items[key] = value
        self.tags.append(key)

    def __delitem__(self, key):
        del self._items[key]

    def __iter__(self):
        return iter(self._items)

    def __len__(self):
        return len(self._items)

    def copy(self):
        return copy.copy(self)

    @property
    def largest(self):
        if self._largest is None:
            self._largest = max(self.values()) + 0.5
        return self._largest


def settings(a, b):
    made = Settings({"b": b, "a": a}, "km")
    made._strict, made.note = True, "late"
    made.tags.append("first")
    return made


class Titled(Chain):
    def __init__(self, items, title):
        super().__init__(items)
        self._title = title


class Rows(dict):
    def __init__(self, name, **columns):
        super().__init__(columns)
        self.name = name

    def __len__(self):
        return len(self["a"])

    def __iter__(self):
        return iter(zip(*self.values(), strict=True))

    def __contains__(self, row):
        return row in list(self)


class CountedRows(dict):
    def __init__(self, columns):
        super().__init__(columns)
        self.count = len(self["a"])

    def __len__(self):
        return self.count


class TwoWay(dict):
    def __init__(self, items):
        super().__init__(items)
        self.inverse = {value: key for key, value in items.items()}

    def __setitem__(self, key, value):
        super().__setitem__(key, value)
        self.inverse[value] = key


class Logged(list):
    def __init__(self, first, second):
        super().__init__([first, second])
        self.log = ["made"]

    def append(self, item):
        super().append(item)
        self.log.append("appended")


class HashedAtOnce(tuple):
    def __init__(self, items):
        self._hash = tuple.__hash__(self)

    def __hash__(self):
        return self._hash


def hash_unknown_as(blank):
    scope = {"BLANK": object()}
    exec(
        f"""class Hashed(dict):
        def __init__(self, **items):
            super().__init__(items)
            self._hash = {blank}
        def __hash__(self):
            if self._hash == {blank}:
                self._hash = hash(frozenset(self.items()))
            return self._hash""",
        scope,
    )
    return Sample(lambda a, b: scope["Hashed"](b=b, a=a), hash)


@dataclasses.dataclass
class Forwarding:
    a: object
    b: object

    def __setattr__(self, name, value):
        vars(self).setdefault("store", {})[name] = value

    def __getattr__(self, name):
        try:
            return vars(self)["store"][name]
        except KeyError:
            raise AttributeError(name) from None


@dataclasses.dataclass(init=False)
class Packed:
    """Its store doesn't have the very objects that are read from it."""

    a: object = property(lambda self: float(self.texts[0]), lambda self, x: self.put(0, x))
    b: object = property(lambda self: float(self.texts[1]), lambda self, x: self.put(1, x))

    def __init__(self, a, b):
        self.texts, self.note = [str(a), str(b)], None

    def put(self, position, value):
        self.texts[position] = str(value)


def packed(a, b):
    made = Packed(a, b)
    made.note = "late"
    return made


@dataclasses.dataclass
class Mirrored:
    a: object
    b: object

    def __setattr__(self, name, value):
        super().__setattr__(name, value)
        vars(self).setdefault("mirror", {})[name] = value


@attrs.define
class AttrsError(Exception):
    a: object
    b: object


@dataclasses.dataclass
class DataError(Exception):
    a: object
    b: object


class Tagging(wrapt.ObjectProxy):
    def __init__(self, wrapped, tags=None):
        super().__init__(wrapped)
        self._self_tags = tags


def text(number):
    return str(number) * 3


RIGHT = {
    "settings": Sample(
        settings,
        lambda x: (x.unit, x.total, x._strict, x.note, x.tags, x.largest),
    ),
    "a required argument": Sample(lambda a, b: Titled([a, b], "t"), lambda x: x._title, Leaf),
    "rows": Sample(lambda a, b: Rows("n", b=b, a=a), lambda x: x.name, text),
    "counted rows": Sample(lambda a, b: CountedRows({"b": b, "a": a}), len, lambda n: "x" * n * 3),
    "an index": Sample(
        lambda a, b: TwoWay({"b": b, "a": a}),
        lambda x: dict(x.inverse),
        among=laws.CONTENTS,
    ),
    "a log": Sample(Logged, lambda x: x.log, Leaf, among=laws.CONTENTS),
    "a fixed hash": Sample(lambda a, b: HashedAtOnce([a, b]), hash),
    **{f"a hash that is {blank}": hash_unknown_as(blank) for blank in ("-1", "0", "BLANK")},
    "a store behind hooks": Sample(Forwarding, lambda x: x.store, Leaf, among=laws.CONTENTS),
    "a store behind properties": Sample(packed, lambda x: (x.texts, x.note)),
    "attrs exception": Sample(AttrsError, lambda x: x.args, Leaf),
    "dataclass exception": Sample(DataError, lambda x: x.args, Leaf),
    "a proxy with attributes": Sample(
        lambda a, b: Tagging([a, b], ["t"]),
        lambda x: x._self_tags,
        adjust=lambda x: x._self_tags.clear(),
    ),
    **{name: Sample(make, leaf=Leaf) for name, (make, _) in KINDS.items()},
}
del RIGHT["registered"]  # It is as right as its own functions.

if hasattr(builtins, "frozendict"):

    class Stamped(builtins.frozendict):
        def __new__(cls, stamp, **items):
            made = super().__new__(cls, items)
            made.stamp, made.a = stamp, items["a"]
            return made

    RIGHT["frozendict"] = Sample(lambda a, b: builtins.frozendict(b=b, a=a), hash, Leaf)
    RIGHT["frozendict subclass"] = Sample(
        lambda a, b: Stamped("s", b=b, a=a),
        lambda x: (x.stamp, x.a, hash(x)),
        Leaf,
    )

every_sample = pytest.mark.parametrize("sample", RIGHT.values(), ids=RIGHT)


@every_sample
def test_a_rebuild_is_like_what_the_class_makes(sample):
    for rebuild in laws.REBUILDS:
        laws.check_right(sample, rebuild)


@every_sample
def test_a_layout_is_the_same_for_any_leaves(sample):
    laws.check_layout(sample)


class Scaled(Frozen):
    scale = 1

    def __getitem__(self, key):
        return super().__getitem__(key) * self.scale


class ScaledByOption(Scaled):
    def __init__(self, items, scale=1):
        super().__init__(items)
        self.scale = scale


class ScaledByArgument(ScaledByOption):
    def __init__(self, items, scale):
        super().__init__(items, scale)


class FirstOfMany(dict):
    def __init__(self, items):
        super().__init__({k: v if type(v) is list else [v] for k, v in items.items()})

    def __getitem__(self, key):
        return super().__getitem__(key)[0]

    def __iter__(self):
        return super().__iter__()


class Repeating(Frozen):
    def __iter__(self):
        return iter([*self._items] * 2)


class ReadsACopy(dict):
    def __init__(self, name, **items):
        super().__init__(items)
        self.copied = items

    def __getitem__(self, key):
        return self.copied[key]

    def __setitem__(self, key, value):
        self.copied[key] = value


class Doubling(Forwarding):
    def __init__(self, a, b):
        super().__init__(a * 2, b)


class Indirect(wrapt.ObjectProxy):
    def __init__(self, wrapped):
        super().__init__([wrapped])


def scaled():
    made = Scaled({"a": 1})
    made.scale = 3
    return made


def indirect():
    made = Indirect(None)
    made.__wrapped__ = {"a": 1}
    return made


@pytest.mark.parametrize(
    "container",
    [
        *(scaled(), FirstOfMany({"a": [1, 2]}), Repeating({"a": 1})),
        *(ScaledByOption({"a": 1}, 3), ScaledByArgument({"a": 1}, 3)),
        ReadsACopy("n", a=1),
    ],
    ids=lambda container: type(container).__name__,
)
def test_what_cannot_be_rebuilt_is_refused(container):
    laws.check_refused(container)


def test_a_constructor_that_would_change_the_children_is_not_needed_for_a_copy():
    assert nest.flatten(nest.map_structure(double, Doubling(1, 2))) == [4, 4]
    assert nest.map_structure(double, indirect()).__wrapped__ == {"a": 2}


def test_a_second_store_that_only_unknown_code_fills_is_unavailable():
    result = nest.map_structure(double, Mirrored(1, 2))
    assert (result.a, repr(result.mirror)) == (2, "<unavailable Mirrored.mirror>")


def test_a_dict_that_counts_rows_takes_leaves_that_have_none():
    class Unnamed(Rows):
        __init__ = dict.__init__

    for batch in (Rows("n", a="xyz"), Unnamed(a="xyz")):
        assert nest.flatten_with_path(nest.map_structure(len, batch)) == [(("a",), 3)]
        assert len(nest.map_structure(double, batch)) == 6


def test_a_count_of_rows_that_would_go_stale_is_refused():
    class Named(CountedRows):
        def __init__(self, name, columns):
            super().__init__(columns)

    batch = Named("n", {"a": "xyz"})
    with pytest.raises(nest.StructureError, match="Cannot rebuild the Named"):
        nest.map_structure(double, batch)


def test_a_constructor_does_not_take_the_inputs_children_away():
    class Parent(Chain):
        def __init__(self, items):
            super().__init__(items)
            for item in items:
                item.parent = self

    original = Parent([Leaf(1)])
    result = nest.map_structure(lambda x: Leaf(2), original)
    nest.map_structure(lambda x: x, original)
    assert not hasattr(result[0], "parent") and original[0].parent is original


@pytest.mark.parametrize("base", [list, Chain])
def test_an_owner_is_kept_and_not_told_of_the_copy(base):
    class Owned(base):
        def __init__(self, items, owner=None):
            super().__init__(items)
            self.owner = owner
            if owner:
                owner.weights.extend(items)

        def append(self, item):
            raise NotImplementedError

    owner = types.SimpleNamespace(weights=[])
    result = nest.map_structure(double, Owned([Leaf(1)], owner))
    assert result.owner is owner and (list(result), owner.weights) == ([2], [1])


def test_a_descriptor_that_stores_in_the_instance_needs_no_constructor():
    @dataclasses.dataclass(init=False)
    class Guarded:
        x: int = property(lambda self: self._x, lambda self, x: setattr(self, "_x", x))

        def __init__(self, x, history):
            self.x, self.history = x * 100, history

    result = nest.map_structure(double, Guarded(1, [100]))
    assert (result.x, result.history) == (200, [100])


def test_an_exception_keeps_the_arguments_that_are_no_fields():
    error = DataError(1.5, 2.5)
    error.args = ("diverged", error.b)
    assert nest.map_structure(double, error).args == ("diverged", 5)


@pytest.mark.skipif(not hasattr(wrapt, "LazyObjectProxy"), reason="wrapt 2 has it")
def test_a_lazy_proxys_layout_pickles():
    layout = nest.flatten_with_layout(wrapt.LazyObjectProxy(lambda: {"a": 1}))[1]
    packed = pickle.loads(pickle.dumps(layout)).pack([2])
    assert isinstance(packed, wrapt.LazyObjectProxy) and dict(packed) == {"a": 2}


def test_looking_up_a_key_goes_through_no_others_and_makes_no_default():
    class Unlisted(Frozen):
        def __iter__(self):
            raise AssertionError

    class Defaulting(Frozen):
        def __getitem__(self, key):
            return self._items.setdefault(key, 0)

    assert nest.get_at(Unlisted({"a": 1}), ("a",)) == 1
    with pytest.raises(nest.StructureError, match="there is no"):
        nest.get_at(mapping := Defaulting({}), ("a",))
    assert not mapping


def test_the_laws_fail_for_a_sample_that_is_a_leaf():
    sample = Sample(lambda a, b: types.SimpleNamespace(a=a, b=b))
    for check in (laws.check_layout, lambda each: laws.check_right(each, laws.by_packing)):
        with pytest.raises(AssertionError, match="not opened"):
            check(sample)


def test_a_constructors_keywords_are_read_without_evaluating_its_annotations():
    # From Python 3.14 an annotation without quotes may name what is only imported for typing.
    hint = "Unimported" if sys.version_info >= (3, 14) else "'Unimported'"
    names = {"Frozen": Frozen}
    source = f"""
class Measured(Frozen):
    def __init__(self, items, /, *, unit: {hint}):
        super().__init__(items)
        self.unit = unit
"""
    exec(source, names)
    mapped = nest.map_structure(str, names["Measured"]({"a": 1}, unit="km"))
    assert (dict(mapped), mapped.unit) == ({"a": "1"}, "km")
