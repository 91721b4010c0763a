"""Attributes that a class computes from its children follow the new ones. Settings stay."""

import collections
import copy
import dataclasses
import functools
import pickle
import time
import types
import uuid
import weakref
from dataclasses import InitVar, dataclass, field

import attrs
import numpy as np
import pytest
import rebuild_laws as laws
from rebuild_laws import Sample

import nest


def double(x):
    return x * 2


def array(number):
    return np.arange(6.0).reshape(3, 2) + 10 * number


def layout_of(structure):
    return nest.flatten_with_layout(structure)[1]


@dataclass
class Scores:
    values: list

    def __post_init__(self):
        self.best = max(self.values)


@dataclass
class Sized:
    a: object
    b: object

    def __post_init__(self):
        self.size = len(self.a)
        self.total = (self.a + self.b).sum()


@dataclass(frozen=True)
class Frozen:
    a: object
    b: object

    def __post_init__(self):
        object.__setattr__(self, "size", len(self.a))
        object.__setattr__(self, "total", (self.a + self.b).sum())


@dataclass
class ByHelper:
    a: object
    b: object

    def __post_init__(self):
        self.refresh()

    def refresh(self):
        self.size, self.total = len(self.a), (self.a + self.b).sum()


def measure(record):
    record.size, record.total = len(record.a), (record.a + record.b).sum()


@dataclass
class ByFunction:
    a: object
    b: object

    def __post_init__(self):
        measure(self)


@dataclass
class Inheriting(Sized):
    def __post_init__(self):
        super().__post_init__()
        self.total += 1


@dataclass(init=False)
class HandWritten:
    a: object
    b: object

    def __init__(self, a, b, scale=1):
        self.a, self.b, self.scale = a, b, scale
        self.size = len(a)
        self.total = (a + b).sum() * scale


@dataclass
class WithArgument:
    a: object
    b: object
    scale: InitVar[int] = 1

    def __post_init__(self, scale):
        self._scale = scale
        self.size = len(self.a)
        self.total = (self.a + self.b).sum() * scale


@attrs.define(slots=False)
class Hooked:
    a: object
    b: object

    def __attrs_post_init__(self):
        measure(self)


@dataclass
class StaticSize:
    a: object
    b: object
    size: int = field(init=False, metadata={"static": True})

    def __post_init__(self):
        self.size = len(self.a)
        self.total = (self.a + self.b).sum()


class Columns(dict):
    def __init__(self, *args, **columns):
        super().__init__(*args, **columns)
        self.size = len(self["a"])
        self.total = (self["a"] + self["b"]).sum()


class Named(dict):
    def __init__(self, name, columns):
        super().__init__(columns)
        self.name = name
        self.size = len(columns["a"])
        self.total = f"{name}: {sum(columns.values()).sum()}"


class Stored(collections.UserDict):
    def __init__(self, columns, scale=1):
        super().__init__(columns)
        self.scale = scale
        self.size, self.total = len(self["a"]), sum(self.values()).sum() * scale


class Series(list):
    def __init__(self, items):
        super().__init__(items)
        self.size, self.total = len(self[0]), sum(self).sum()


class Pair(tuple):
    def __new__(cls, a, b):
        pair = super().__new__(cls, (a, b))
        pair.size, pair.total = len(a), (a + b).sum()
        return pair

    def __getnewargs__(self):
        return tuple(self)


class Span(collections.namedtuple("Span", "a b")):
    def __init__(self, a, b):
        self.size, self.total = len(a), (a + b).sum()


@dataclass
class Lazy:
    a: object
    b: object

    def __post_init__(self):
        self._total = None

    @property
    def total(self):
        if self._total is None:
            self._total = (self.a + self.b).sum()
        return self._total

    @property
    def size(self):
        if not hasattr(self, "_size"):
            self._size = len(self.a)
        return self._size


@dataclass
class Closing:
    a: object
    b: object

    def __post_init__(self):
        self.measure = lambda: (self.a + self.b).sum()
        self.count = lambda: len(self.a)

    total = property(lambda self: self.measure())
    size = property(lambda self: self.count())


@dataclass
class Bound:
    a: object
    b: object

    def __post_init__(self):
        self.call = self.apply

    def apply(self):
        return (self.a + self.b).sum()

    total = property(lambda self: self.call())
    size = property(lambda self: len(self.call.__self__.a))


MAKERS = {
    **{
        cls.__name__: cls
        for cls in (Sized, Frozen, ByHelper, ByFunction, Inheriting, Hooked, StaticSize, Pair, Span)
    },
    **{cls.__name__: cls for cls in (Lazy, Closing, Bound)},
    "HandWritten": functools.partial(HandWritten, scale=3),
    "WithArgument": functools.partial(WithArgument, scale=3),
    "Columns": lambda a, b: Columns(b=b, a=a),
    "Named": lambda a, b: Named("train", {"b": b, "a": a}),
    "Stored": lambda a, b: Stored({"b": b, "a": a}, scale=3),
    "Series": lambda a, b: Series([a, b]),
}
SAMPLES = {name: Sample(make, lambda x: (x.size, x.total), array) for name, make in MAKERS.items()}
every_sample = pytest.mark.parametrize("sample", SAMPLES.values(), ids=SAMPLES)


@every_sample
@pytest.mark.parametrize("rebuild", laws.REBUILDS)
def test_a_derived_attribute_follows_the_new_leaves(sample, rebuild):
    laws.check_right(sample, rebuild)


@every_sample
def test_a_derived_attribute_follows_a_cut_and_a_stack(sample):
    laws.check_batched(sample, np.stack)


@every_sample
def test_a_derived_attribute_is_no_part_of_a_layout(sample):
    laws.check_layout(sample)


@every_sample
def test_a_map_to_shapes_succeeds_and_real_leaves_restore_the_attribute(sample):
    original = sample.of(1, 2)
    for func in (np.shape, lambda _: None):
        hollow = nest.map_structure(func, original)
        is_leaf = lambda x: type(x) is tuple  # noqa: E731
        restored = nest.pack_sequence_as(hollow, nest.flatten(sample.of(3, 4)), is_leaf=is_leaf)
        assert sample.look(restored) == sample.look(sample.of(3, 4))


@every_sample
def test_combine_and_unstack_restore_the_attribute(sample):
    original = sample.of(1, 2)
    halves = nest.partition(lambda x: x[0, 0] < 15, original)
    assert sample.look(nest.combine(*halves)) == sample.look(original)
    assert sample.look(nest.unstack(nest.stack([original] * 2))[1]) == sample.look(original)


def test_an_attribute_follows_leaves_deep_in_a_child():
    assert nest.map_structure(double, Scores([1, 2])).best == 4
    assert nest.replace_at(Scores([1, 2]), ("values", 0), 9).best == 9


def test_an_attribute_without_a_value_names_itself_at_any_use():
    hollow = nest.map_structure(lambda _: None, Scores([1, 2]))
    assert repr(hollow) == "Scores(values=[None, None])"
    for each in (
        hollow,
        copy.copy(hollow),
        copy.deepcopy(hollow),
        pickle.loads(pickle.dumps(hollow)),
    ):
        for use in (float, bool, double, len, np.asarray, str, format, lambda x: x.real):
            with pytest.raises(nest.StructureError, match=r"Scores\.best is unavailable"):
                use(each.best)
        assert nest.pack_sequence_as(each, [5, 6]).best == 6


def test_a_failing_check_does_not_stop_a_map():
    @dataclass
    class Rate:
        value: float

        def __post_init__(self):
            if self.value < 0:
                raise ValueError("negative")
            self.inverse = 1 / self.value

    negated = nest.map_structure(lambda x: -x, Rate(2))
    with pytest.raises(nest.StructureError, match=r"Rate\.inverse.*negative"):
        negated.inverse + 1
    assert (negated.value, nest.map_structure(abs, negated).inverse) == (-2, 0.5)


@dataclass
class Run:
    x: list

    def __post_init__(self):
        self.calls = 0
        self.id = uuid.uuid4()
        self.started = time.perf_counter_ns()
        self.size = len(self.x)
        self.best = max(self.x)


@pytest.fixture
def repeatable():
    """Registers classes for one test."""
    classes = []
    yield lambda cls: (nest.register_repeatable(cls), classes.append(cls))
    for cls in classes:
        nest.unregister(cls)


@pytest.mark.parametrize("rebuild", laws.REBUILDS)
def test_a_counter_an_id_and_a_value_set_by_hand_stay(rebuild, repeatable):
    repeatable(Run)
    run = Run([1, 2])
    run.calls, run.size, run.note = 7, 100, "mine"
    result = rebuild(run, Run([3, 4]))
    assert vars(result) == vars(run) | {"x": [3, 4], "best": 4}


def test_layouts_of_records_with_different_ids_are_unequal_but_hash_alike():
    one, other = layout_of(Run([1])), layout_of(Run([1]))
    assert one != other and hash(one) == hash(other)


def test_converters_and_validators_do_not_run_when_the_hook_does():
    @attrs.define(slots=False)
    class Checked:
        x: float = attrs.field(converter=lambda x: x + 1, validator=attrs.validators.lt(5))

        def __attrs_post_init__(self):
            self.square = self.x**2

    assert vars(nest.map_structure(double, Checked(3))) == {"x": 8, "square": 64}


@dataclass
class Stats:
    x: object
    mean: float = field(init=False)

    def __post_init__(self):
        self.mean = float(self.x.mean())


def test_a_late_field_is_a_child_and_keeps_the_value_that_it_is_given():
    restored = nest.from_path_dict(Stats(np.ones(2)), {"x": np.zeros(2), "mean": 7.0})
    assert restored.mean == 7


def test_a_late_field_that_a_map_passes_over_is_derived():
    assert nest.map_structure(double, Stats(np.ones(2)), only=np.ndarray).mean == 2


@dataclass
class Rebinding:
    x: object

    def __post_init__(self):
        self.x = self.x / 255
        self.peak = self.x.max()


@dataclass
class InPlace:
    x: object

    def __post_init__(self):
        self.x /= 255
        self.peak = self.x.max()


@dataclass
class ByCall:
    x: object

    def __post_init__(self):
        np.divide(self.x, 255, out=self.x)
        self.peak = self.x.max()


@pytest.mark.parametrize("cls", [Rebinding, InPlace, ByCall])
def test_normalising_never_acts_again_even_on_a_view_of_the_input(cls):
    image = cls(np.array([51.0, 255.0]))
    for part in (nest.map_structure(lambda x: x[:1], image), layout_of(image).pack([image.x[:1]])):
        assert (part.x.tolist(), image.x.tolist(), image.peak) == ([0.2], [0.2, 1], 1)
        assert repr(part.peak).startswith("<unavailable")


def test_sorting_in_place_does_not_act_on_the_result():
    @dataclass
    class Ranked:
        x: list

        def __post_init__(self):
            self.x.sort()
            self.size = len(self.x)

    result = nest.map_structure(lambda x: -x, Ranked([2, 1]))
    assert (result.x, repr(result.size)) == ([-1, -2], "<unavailable Ranked.size>")
    assert vars(nest.map_structure(double, Ranked([2, 1]))) == {"x": [2, 4], "size": 2}


def test_an_attribute_computed_from_an_argument_that_is_gone_is_not_guessed():
    @dataclass
    class Scaled:
        x: float
        scale: InitVar[float] = 1

        def __post_init__(self, scale):
            self.scaled = self.x * scale

    with pytest.raises(nest.StructureError, match=r"Scaled\.scaled.*'scale'"):
        nest.map_structure(double, Scaled(1, 10)).scaled + 0


def test_an_attribute_follows_a_static_field_that_merge_changes():
    @dataclass
    class Attention:
        heads: int = field(metadata={"static": True})

        def __post_init__(self):
            self.width = 64 * self.heads

    assert nest.merge(Attention(8), {"heads": 2}).width == 128
    assert layout_of(Attention(8)).pack([]).width == 512


def test_a_derived_object_is_made_anew(repeatable):
    @dataclass
    class Indexed:
        words: list

        def __post_init__(self):
            self.index = {}
            for position, word in enumerate(self.words):
                self.index[word] = position
            self.ends = types.SimpleNamespace(first=self.words[0])

    repeatable(Indexed)
    original = Indexed(["a", "b"])
    upper = nest.map_structure(str.upper, original)
    assert (upper.index, upper.ends.first) == ({"A": 0, "B": 1}, "A")
    assert dataclasses.replace(original).index == original.index


@dataclass
class Optional:
    x: object

    def __post_init__(self):
        if self.x is None:
            return
        self.size = len(self.x)


def test_an_attribute_that_is_set_only_for_some_leaves_comes_and_goes():
    assert nest.merge(Optional(None), {"x": "ab"}).size == 2
    assert pickle.loads(pickle.dumps(layout_of(Optional(None)))).pack(["ab"]).size == 2
    assert layout_of(Optional(None)) == layout_of(Optional("ab"))
    holes, rest = nest.partition(lambda _: False, Optional("ab"))
    assert not hasattr(holes, "size") and nest.combine(holes, rest).size == 2


def test_an_index_that_holes_left_unfinished_is_restored():
    class Measuring(dict):
        def __init__(self, items):
            self.sizes = {}
            for key in items:
                self[key] = items[key]

        def __setitem__(self, key, value):
            super().__setitem__(key, value)
            self.sizes[key] = len(value)

    parts = nest.partition(lambda text: text == "a", Measuring({"x": "a", "y": "bb"}))
    assert nest.combine(*parts).sizes == {"x": 1, "y": 2}


class Scaler:
    def fit(self, x):
        self.mean = x
        return 0


class Lazily:
    def __get__(self, instance, owner=None):
        instance.__dict__["answer"] = instance.x
        return instance.x


@dataclass
class One:
    x: int


@dataclass
class Fitted(One):
    answer = property(lambda self: self.scaler.mean)

    def __post_init__(self):
        self.scaler = Scaler()
        self.error = self.scaler.fit(self.x)


@dataclass
class Seeded(One):
    answer = property(lambda self: self.generator.bit_generator.state)

    def __post_init__(self):
        self.generator = np.random.default_rng(self.x)


@dataclass
class Memoised(One):
    answer = property(lambda self: self.times(1))

    def __post_init__(self):
        self.times = functools.cache(lambda factor: self.x * factor)


class ByComputedName(One):
    def __init__(self, x):
        self.x = x
        for name in ["answer"]:
            setattr(self, name, x)


@dataclass
class BySetter(One):
    answer = property(lambda self: self._answer, lambda self, x: setattr(self, "_answer", x))

    def __post_init__(self):
        self.answer = self.x


@dataclass
class OnWrite(One):
    def __setattr__(self, name, value):
        object.__setattr__(self, name, value)
        object.__setattr__(self, "answer", value)


@dataclass
class ByDescriptor(One):
    answer = Lazily()


@dataclass
class ByMethod(One):
    def __post_init__(self):
        self._answer = None

    def answer(self):
        if self._answer is None:
            self._answer = self.x
        return self._answer


@dataclass
class ByMemo(One):
    def __post_init__(self):
        self._cache = {}

    def answer(self, factor=3):
        if factor not in self._cache:
            self._cache[factor] = self.x * factor
        return self._cache[factor]


@dataclass
class Weakly(One):
    answer = property(lambda self: self.view.owner.x)

    def __post_init__(self):
        self.view = types.SimpleNamespace(owner=weakref.proxy(self))


class Popping(dict):
    def __init__(self, x, **options):
        self.scale = options.pop("scale")
        super().__init__(x=x)
        self.answer = self["x"] * self.scale


class Renaming(dict):
    def __init__(self, observation):
        super().__init__(x=observation)
        self.answer = observation * 2


INDIRECT = [Fitted, Seeded, Memoised, ByComputedName, BySetter, OnWrite, ByDescriptor, ByMethod]


@pytest.mark.parametrize("make", [*INDIRECT, ByMemo, Weakly, Renaming])
def test_an_attribute_follows_the_leaves_however_the_class_computes_it(make, repeatable):
    def answer(node):
        return node.answer() if callable(node.answer) else node.answer

    node = make(1)
    if make in (Fitted, Seeded, Memoised, Weakly):
        repeatable(make)
    before = answer(node)
    for result in (nest.map_structure(double, node), layout_of(node).pack([2])):
        assert answer(result) == answer(make(2)) != before == answer(node)


def test_a_keyword_that_was_popped_is_not_guessed(repeatable):
    repeatable(Popping)
    with pytest.raises(nest.StructureError, match=r"Popping\.answer.*'\*\*'"):
        int(nest.map_structure(double, Popping(1, scale=5)).answer)


def test_a_method_that_keeps_a_record_so_far_is_no_getter():
    @dataclass
    class Tracking(One):
        def __post_init__(self):
            self._best = None

        def best(self):
            if self._best is None or self.x > self._best:
                self._best = self.x
            return self._best

    (record := Tracking(5)).best()
    assert nest.replace_at(record, ("x",), 1).best() == 5


def test_a_branch_on_an_argument_that_is_gone_is_not_guessed():
    @dataclass
    class Branching(One):
        twice: InitVar[bool] = False

        def __post_init__(self, twice):
            if twice:
                self.answer = self.x * 2
            else:
                self.answer = self.x

    with pytest.raises(nest.StructureError, match="'twice'"):
        int(nest.map_structure(double, Branching(1, True)).answer)


def test_merge_derives_a_late_field_that_it_passes_over():
    @dataclass
    class Config(One):
        half: int = field(init=False)

        def __post_init__(self):
            self.half = self.x // 2

    assert nest.merge(Config(8), {"x": 32}).half == 16
    assert nest.merge(Config(8), {"x": 32, "half": 1}).half == 1


class Lazy(One):
    def by_hasattr(self):
        if not hasattr(self, "_a"):
            self._a = self.x + 1
        return self._a

    def by_getattr(self):
        if getattr(self, "_b", None) is None:
            self._b = self.x + 1
        return self._b

    def by_dict(self):
        if "_c" not in self.__dict__:
            self._c = self.x + 1
        return self._c

    def by_error(self):
        try:
            return self._d
        except AttributeError:
            self._d = self.x + 1
            return self._d


@pytest.mark.parametrize("method", ["by_hasattr", "by_getattr", "by_dict", "by_error"])
def test_a_method_that_computes_an_absent_attribute_is_a_getter(method):
    assert getattr(record := Lazy(2), method)() == 3
    assert getattr(nest.replace_at(record, ("x",), 4), method)() == 5


def test_a_hook_that_is_written_in_c_leaves_its_attributes_unavailable():
    @dataclasses.dataclass(eq=False)
    class Doubled:
        x: int

        @functools.cache  # noqa: B019 (it stands for any wrapper without bytecode)
        def __post_init__(self):
            self.twice = self.x * 2

    assert "unavailable" in repr(nest.map_structure(lambda x: x + 1, Doubled(1)).twice)


@pytest.mark.parametrize("is_static", [False, True])
def test_merge_keeps_a_derived_field_that_is_given_the_value_it_had(is_static):
    @dataclasses.dataclass
    class Doubled:
        a: int
        b: int = dataclasses.field(init=False, metadata={"static": is_static})

        def __post_init__(self):
            self.b = 2 * self.a

    assert vars(nest.merge(Doubled(1), {"a": 5, "b": 2})) == {"a": 5, "b": 2}
    assert vars(nest.merge(Doubled(1), {"a": 5})) == {"a": 5, "b": 10}


@dataclass
class Late:
    x: list
    size: int = field(init=False)

    def __post_init__(self):
        self.head, self.describe = self.x[:1], lambda: (self.x, self.size)
        if self.x[0] > 1:
            self.size = len(self.x)


def test_a_closure_sees_the_leaves_of_the_result():
    assert nest.map_structure(double, Late([2])).describe() == ([4], 2)


def test_running_the_hook_sets_no_field_that_the_input_lacks():
    @dataclass
    class Sometimes(Late):
        def __post_init__(self):
            self.head = self.x[:1]
            if self.x[0] > 1:
                self.size = len(self.x)

    assert vars(nest.map_structure(double, Sometimes([1]))) == {"x": [2], "head": [2]}
