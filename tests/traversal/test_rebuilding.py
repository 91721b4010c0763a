import collections
import dataclasses
import functools
import sys

import attrs
import pytest
import sortedcontainers
from corpus import Chain, Data, Frozen, Named, Point, Segment, identity

import nest


def double(x):
    return x * 2


def test_containers_keep_their_settings():
    assert nest.map_structure(double, collections.deque([1], maxlen=3)).maxlen == 3
    assert nest.map_structure(double, collections.defaultdict(set, a=1)).default_factory is set
    assert nest.map_structure(double, collections.Counter("aab")) == {"a": 4, "b": 2}


def test_subclasses_keep_their_settings():
    window = type("Window", (collections.deque,), {})([1], 3)
    groups = type("Groups", (collections.defaultdict,), {})(set, a=1)
    assert nest.map_structure(double, window).maxlen == 3
    assert nest.map_structure(double, groups).default_factory is set


@pytest.mark.parametrize("cls", [dict, collections.OrderedDict, collections.UserDict, Frozen])
def test_a_mapping_keeps_its_key_order(cls):
    assert list(nest.map_structure(double, cls({"b": 1, "c": 2, "a": 3}))) == ["b", "c", "a"]


def test_an_ordered_dict_keeps_its_order_after_a_move():
    moved = collections.OrderedDict(a=1, b=2)
    moved.move_to_end("a")
    assert list(nest.map_structure(double, moved).items()) == [("b", 4), ("a", 2)]


def test_reading_a_chain_map_adds_nothing_to_a_defaultdict_in_it():
    front = collections.defaultdict(int)
    assert nest.flatten(collections.ChainMap(front, {"a": 1})) == [1]
    assert not front


def test_a_computed_field_is_not_computed_again():
    assert tuple(nest.map_structure(identity, Segment(10, 5))) == (10, 15)


def test_converters_and_validators_do_not_run():
    @attrs.define
    class Price:
        cents: int = attrs.field(converter=lambda x: x * 100, validator=attrs.validators.gt(0))
        _note: str = attrs.field(kw_only=True)

    price = nest.map_structure(str, Price(2, note="n"))
    assert (price.cents, price._note) == ("200", "n")


@pytest.mark.parametrize("slots", [False, True])
def test_every_sort_of_dataclass_field_works(slots):
    @dataclasses.dataclass(slots=slots)
    class Model:
        scale: dataclasses.InitVar[int]
        weight: int = dataclasses.field(kw_only=True)
        scaled: int = dataclasses.field(init=False)
        unset: int = dataclasses.field(init=False)

        def __post_init__(self, scale):
            self.scaled = self.weight * scale

    model = nest.map_structure(str, Model(3, weight=2))
    assert (model.weight, model.scaled, hasattr(model, "unset")) == ("2", "6", False)
    assert nest.flatten(model) == ["2", "6"]


@pytest.mark.parametrize(
    "make",
    [lambda: Named("n", a=1), lambda: Segment(1, 2), lambda: Data(1, 2), collections.OrderedDict],
)
def test_other_attributes_are_carried_over_but_not_shared(make):
    original = make()
    original.note = note = ["kept"]
    result = nest.map_structure(double, original)
    assert result.note is note
    result.note = None
    assert original.note is note


def test_attributes_in_slots_are_carried_over():
    class Tagged(list):
        __slots__ = ("__tag", "unset")

    original = Tagged([1])
    original._Tagged__tag = "t"
    result = nest.map_structure(double, original)
    assert (result, result._Tagged__tag, hasattr(result, "unset")) == ([2], "t", False)


@pytest.mark.parametrize("make", [lambda x: Named("n", start=x), lambda x: Segment._make([x, x])])
def test_an_attribute_that_is_an_item_follows_it(make):
    original = make(1.5)
    vars(original)["start"] = nest.flatten(original)[0]
    leaves, layout = nest.flatten_with_layout(original)
    assert vars(nest.map_structure(double, original))["start"] == 3
    assert vars(layout.pack([3] * len(leaves)))["start"] == 3


def test_an_attribute_that_only_shares_an_items_name_stays():
    original = Named("attribute")
    original["name"] = "item"
    result = nest.map_structure(str.upper, original)
    assert (result.name, result["name"]) == ("attribute", "ITEM")


def test_a_dict_that_is_its_own_namespace_stays_so():
    original = Named("n", a=1)
    original.__dict__ = original
    result = nest.map_structure(double, original)
    assert vars(result) is result
    assert (result.a, original.a) == (2, 1)


@pytest.mark.parametrize("record", [dataclasses.dataclass, attrs.define, attrs.frozen])
def test_cached_properties_are_dropped(record):
    if record is not dataclasses.dataclass and attrs.__version_info__ < (23, 2):
        pytest.skip("attrs has cached properties in slotted classes from 23.2")

    @record
    class Square:
        side: int

        @functools.cached_property
        def area(self):
            return self.side**2

    square = Square(2)
    assert square.area == 4
    assert nest.map_structure(double, square).area == 16


@pytest.mark.parametrize("slots", [False, True])
def test_the_hash_that_attrs_caches_is_dropped(slots):
    @attrs.frozen(cache_hash=True, slots=slots)
    class Key:
        value: int

    key = Key(1)
    assert hash(key) != hash(Key(2))
    assert hash(nest.map_structure(double, key)) == hash(Key(2))


class HashSetToNone(dict):
    def __init__(self, **items):
        super().__init__(items)
        self._hash = None

    def __hash__(self):
        if self._hash is None:
            self._hash = hash(frozenset(self.items()))
        return self._hash


class HashLeftUnset(dict):
    def __hash__(self):
        if not hasattr(self, "_cached_hash"):
            self._cached_hash = hash(frozenset(self.items()))
        return self._cached_hash


@pytest.mark.parametrize("cls", [HashSetToNone, HashLeftUnset])
def test_a_hash_cached_by_hand_is_dropped(cls):
    original = cls(a=1)
    assert hash(original) != hash(cls(a=2))
    assert hash(nest.map_structure(double, original)) == hash(cls(a=2))


def test_a_sorted_dict_gets_storage_of_its_own():
    original = sortedcontainers.SortedDict(b=1)
    result = nest.map_structure(double, original)
    result["a"] = 0
    assert (list(result.items()), list(original)) == ([("a", 0), ("b", 2)], ["b"])


def test_records_that_derive_from_a_list_or_an_exception_keep_that_part():
    @dataclasses.dataclass
    class History(list):
        best: int

    @dataclasses.dataclass
    class FailureError(Exception):
        code: int

    history = History(1)
    history.append("item")
    history, failure = nest.map_structure(double, (history, FailureError(2)))
    assert (history.best, list(history), failure.code, failure.args) == (2, ["item"], 4, (4,))


def test_a_record_is_read_beneath_its_attribute_hooks():
    @dataclasses.dataclass
    class Wrapping:
        value: int

        def __getattribute__(self, name):
            found = object.__getattribute__(self, name)
            return found + 100 if name == "value" else found

    assert nest.map_structure(identity, Wrapping(1)).value == 101


class NeedsName(Frozen):
    def __init__(self, items, name):
        super().__init__(items)


class TakesStar(Chain):
    def __init__(self, *items):
        super().__init__(items)


@dataclasses.dataclass
class Measured(float):
    value: float


@dataclasses.dataclass(init=False)
class ReadOnly:
    value: int = property(lambda self: 1)


@pytest.mark.parametrize(
    "container",
    [NeedsName({"a": 1}, "n"), TakesStar(1, 2), sys.version_info, Measured(1), ReadOnly()],
)
def test_a_container_that_cannot_be_rebuilt_is_named_with_its_path(container):
    structure = {"k": Point(0, container)}
    leaves, layout = nest.flatten_with_layout(structure)
    for attempt in (
        lambda: nest.map_structure(identity, structure),
        lambda: layout.pack(leaves),
        lambda: nest.traverse(lambda _: None, structure, top_down=False),
        lambda: nest.replace_at(structure, layout.paths[-1], 1),
    ):
        with pytest.raises(nest.StructureError, match="register_node") as caught:
            attempt()
        assert caught.value.path == ("k", "y")
        assert f"{type(container).__name__} at ['k']['y']" in str(caught.value)


def test_a_sorted_dict_keeps_its_key_function():
    descending = sortedcontainers.SortedDict(lambda key: -key, {1: 1, 2: 2})
    result = nest.map_structure(double, descending)
    result[3] = 0
    assert (list(result.items()), list(descending)) == ([(3, 0), (2, 4), (1, 2)], [2, 1])
    assert (result.bisect_key_left(-1), descending.bisect_key_left(-1)) == (2, 1)
    assert list(nest.flatten_with_layout(descending)[1].pack([0, 0])) == [2, 1]


def test_a_field_without_a_slot_is_refused():
    @dataclasses.dataclass
    class Half:
        __slots__ = ("x",)
        x: int
        y: int = dataclasses.field(default=1, init=False)

    with pytest.raises(nest.StructureError, match="field 'y' cannot be set"):
        nest.map_structure(double, Half(1))


def test_a_metaclass_cannot_hide_a_base_written_in_c():
    meta = type("Meta", (type,), {"__mro__": property(lambda cls: (cls, object))})
    cls = meta("Call", (functools.partial,), {"__dataclass_fields__": {}})
    with pytest.raises(nest.StructureError, match="its base partial has state"):
        nest.map_structure(double, cls(print))


def test_a_mapping_is_read_from_its_storage():
    ordered = collections.OrderedDict(a=1)
    dict.__setitem__(ordered, "b", 2)
    hooked = type("Hooked", (dict,), {"__getattribute__": dict.__getitem__})(a=1)
    assert nest.map_structure(double, [ordered, hooked]) == [{"a": 2, "b": 4}, {"a": 2}]
