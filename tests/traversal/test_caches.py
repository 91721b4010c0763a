"""Which attributes are caches, however people write them, and which are state."""

from dataclasses import dataclass

import attrs
import pytest

import nest


def lazy(compute):
    @property
    def getter(self):
        if not hasattr(self, "_lazy_" + compute.__name__):
            setattr(self, "_lazy_" + compute.__name__, compute(self))
        return getattr(self, "_lazy_" + compute.__name__)

    return getter


class Lazy:
    def __init__(self, compute):
        self.compute = compute

    def __set_name__(self, owner, name):
        self.name = "_" + name

    def __get__(self, instance, owner):
        if self.name not in instance.__dict__:
            instance.__dict__[self.name] = self.compute(instance)
        return instance.__dict__[self.name]


@dataclass
class Totals:
    x: list

    def __post_init__(self):
        self._a = self._b = self._c = None
        self._cache, self._memo_cache, self._memo, self._statistics = {}, {}, {}, {}

    def after_a_check(self):
        if self._a is None:
            if self.x is None:
                raise ValueError
            self._a = sum(self.x)
        return self._a

    def by_a_branch(self):
        if self._b is None:
            self._b = sum(self.x) if self.x else 0
        return self._b

    def by_a_helper(self):
        if self._c is None:
            self._compute()
        return self._c

    def _compute(self):
        self._c = sum(self.x)

    def as_if_frozen(self):
        if getattr(self, "_d", None) is None:
            object.__setattr__(self, "_d", sum(self.x))
        return self._d

    def by_trying(self):
        try:
            return self._e
        except AttributeError:
            self._e = sum(self.x)
        return self._e

    def by_setdefault(self, key=0):
        return self._cache.setdefault(key, sum(self.x))

    def under_a_local_name(self, key=0):
        cache = self._memo_cache
        if key not in cache:
            cache[key] = sum(self.x)
        return cache[key]

    def in_a_memo(self, key=0):
        return self._memo.setdefault(key, sum(self.x))

    def in_a_new_dict(self, key=0):
        return self.__dict__.setdefault("_new_cache", {}).setdefault(key, sum(self.x))

    @property
    def in_any_dict(self):
        known = self._statistics
        if "sum" not in known:
            known["sum"] = sum(self.x)
        return known["sum"]

    @lazy
    def decorated(self):
        return sum(self.x)

    @Lazy
    def described(self):
        return sum(self.x)


@pytest.mark.parametrize("name", [name for name in vars(Totals) if name[0] != "_"])
def test_a_filled_cache_is_dropped(name):
    def total(record):
        found = getattr(record, name)
        return found() if callable(found) else found

    record = Totals([1, 2])
    assert total(record) == 3
    assert total(nest.map_structure(lambda x: x * 2, record)) == 6
    assert total(nest.flatten_with_layout(record)[1].pack([5, 5])) == 10
    assert total(record) == 3


@dataclass
class Running:
    x: list

    def __post_init__(self):
        self.step, self.mean, self.best = 0, None, None

    @property
    def following(self):
        self.step = (self.step + 1) % len(self.x)
        return self.x[self.step]

    def update_mean(self):
        if self.mean is None:
            self.mean = self.x[0]
        else:
            self.mean = (self.mean + self.x[0]) / 2
        return self.mean

    def update_best(self):
        if self.best is None or self.x[0] > self.best:
            self.best = self.x[0]
        return self.best


def test_what_a_getter_advances_is_state():
    record = Running([4, 6])
    assert (record.following, record.update_mean(), record.update_best()) == (6, 4, 4)
    result = nest.map_structure(lambda x: -x, record)
    assert (result.step, result.mean, result.best) == (1, 4, 4)


def test_an_attrs_class_may_have_a_getattr_with_a_default():
    @attrs.define
    class Lenient:
        x: int

        def __getattr__(self, name, default=None):
            raise AttributeError(name)

    assert nest.map_structure(str, Lenient(1)).x == "1"
