"""Classes with many styles of initialisation, with and without effects, written from a seed."""

import dataclasses
import re
import sys
import textwrap
import types

PRELUDE = """
import collections, collections.abc, dataclasses, functools, itertools, math, queue, random
import statistics, threading, uuid
import attrs
import numpy as np
from numpy import sqrt

EFFECTS, TABLE, TICKETS, JOBS = [], {}, itertools.count(), queue.SimpleQueue()
CALLS, SCALE, NAMES = 0, 3, ("a", "b")

def effects():
    return len(EFFECTS), [*map(id, TABLE.values())], repr(TICKETS), JOBS.qsize(), CALLS

def total(x):
    return float(x.sum())

def note(x):
    EFFECTS.append(1)
    return x

def count():
    global CALLS
    CALLS += 1

def measure(record, x):
    object.__setattr__(record, "by_function", float(x.min()))

def fill(record, x):
    record.filled["top"] = float(x.max())

class Filler:
    def fill(self, record, x):
        record.by_object["top"] = float(x.max())

def bare(hook):
    def wrapper(self, *args, **options):
        return hook(self, *args, **options)
    return wrapper

def starred(hook):
    def wrapper(*args, **options):
        return hook(*args, **options)
    return wrapper

def counting(hook):
    @functools.wraps(hook)
    def wrapper(*args, **options):
        count()
        return hook(*args, **options)
    return wrapper
"""
MEMBERS = """
@functools.cached_property
def cached(self):
    return float(A.sum())

@property
def lazy(self):
    if getattr(self, "_lazy", None) is None:
        object.__setattr__(self, "_lazy", float(B.sum()))
    return self._lazy

def refresh(self):
    SET(by_method, float(B.max()))

def announce(self):
    EFFECTS.append(1)
"""
# {the attribute: the statements}. A and B stand for the children.
ORDINARY = {
    "size": "SET(size, len(A))",
    "shape": "SET(shape, A.shape)",
    "norm": "SET(norm, np.linalg.norm(A))",
    "root": "SET(root, math.sqrt(abs(total(A))) + sqrt(abs(B)).sum())",
    "mask": "SET(mask, A > 12)",
    "first": "SET(first, A[:1])",
    "alias": "SET(alias, B)",
    "scaled": "k = SCALE * 2\nSET(scaled, A * k)",
    "sign": "if A.sum() > 100:\n    SET(sign, 1)\nelse:\n    SET(sign, 0)",
    "chosen": "SET(chosen, 1 if A.sum() > 100 else 0)",
    "either": "SET(either, bool(A.sum() > 100) and 2)",
    "looped": "t = 0\nfor x in (A, B):\n    t += x.sum()\nSET(looped, t)",
    "sums": "SET(sums, [float(x.sum()) for x in (A, B)])",
    "constants": "SET(constants, [0 for _ in A])",
    "generated": "SET(generated, sum(float(row.sum()) * len(B) for row in A))",
    "max_a": "for n, x in zip(NAMES, (A, B)):\n    object.__setattr__(self, f'max_{n}', x.max())",
    "by_method": "self.refresh()",
    "by_function": "measure(self, A)",
    "half": "SET(half, self.cached / 2)",
    "filled": "SET(filled, {})\nfill(self, B)",
    "grown": "SET(grown, [])\nself.grown.append(float(A.sum()))",
    "flag": "SET(flag, False)\nif B.sum() > 150:\n    SET(flag, True)",
    "tried": "try:\n    SET(tried, float(A.sum()))\nexcept TypeError:\n    SET(tried, None)",
    "checked": "if len(A) != len(B):\n    raise ValueError(type(self).__name__)\nSET(checked, 1)",
}
# These must be carried over, unless the code also sets attributes that it doesn't name.
PLAIN = {"calls": "SET(calls, 0)", "log": "SET(log, [])", "unit": "SET(unit, 'm' * SCALE)"}
ESCAPING = {"max_a", "by_object", "updated", "by_name"}
UNKNOWN = {
    "mode": "SET(mode, statistics.fmean(A.ravel()))",
    "by_object": "SET(by_object, {})\nFiller().fill(self, A)",
    "updated": "SET(updated, None)\nvars(self).update(updated=float(A.sum()))",
    "by_name": "SET(by_name, getattr(self, 'ca' + NAMES[0][:0] + 'ched'))",
    "noted": "SET(noted, note(float(A.sum())))",
    "locked": "with threading.Lock():\n    SET(locked, float(B.sum()))",
    "wrapped": "SET(wrapped, functools.partial(total, A)())",
}
EFFECTS = [
    "EFFECTS.append(1)",
    "count()",
    "self.announce()",
    "next(TICKETS)",
    "JOBS.put(1)",
    "TABLE['latest'] = self",
    "random.random()",
    "np.random.rand()",
    "list(map(note, [1]))",
    "f = EFFECTS.append\nf(1)",
    "[EFFECTS.append(1) for _ in A]",
    "(lambda: count())()",
    "type(self).announce(self)",
    "assert note(True)",
    "import random as r\nr.random()",
    "np.add(A, 1, A)",
    "x = B\nx += 1",
]
_FIELDS = "    a: object\n    b: object\n"
_MAPPING = """
    def __getitem__(self, key):
        return self._items[key]
    def __iter__(self):
        return iter(self._items)
    def __len__(self):
        return len(self._items)
"""
_POST_INIT, _INIT = "def __post_init__(self):", "def __init__(self, items):\n        "
# {name: (the head of the class, that of its hook)}
FORMS = {
    "dataclass": (f"@dataclasses.dataclass\nclass C:\n{_FIELDS}", _POST_INIT),
    "frozen": (f"@dataclasses.dataclass(frozen=True)\nclass C:\n{_FIELDS}", _POST_INIT),
    "attrs": (f"@attrs.define(slots=False)\nclass C:\n{_FIELDS}", "def __attrs_post_init__(self):"),
    "by hand": (
        f"@dataclasses.dataclass\nclass C:\n{_FIELDS}",
        "def __init__(self, a, b):\n        self.a, self.b = a, b",
    ),
    "namedtuple": ("class C(collections.namedtuple('C', 'a b')):\n", "def __init__(self, a, b):"),
    "dict": ("class C(dict):\n", f"{_INIT}super().__init__(items)"),
    "UserDict": ("class C(collections.UserDict):\n", f"{_INIT}super().__init__(items)"),
    "mapping": (
        f"class C(collections.abc.Mapping):{_MAPPING}",
        f"{_INIT}self._items = dict(items)",
    ),
    "list": ("class C(list):\n", f"{_INIT}list.__init__(self, items)"),
}


@dataclasses.dataclass
class Generated:
    source: str
    module: types.ModuleType
    form: str
    names: list  # of its attributes
    is_ordinary: bool
    changes_children: bool

    def make(self, a, b):
        if self.form in ("dict", "UserDict", "mapping"):
            return self.module.C({"a": a, "b": b})
        return self.module.C([a, b]) if self.form == "list" else self.module.C(a, b)


def generate(rng):
    form = rng.choice(list(FORMS))
    styles = dict(rng.sample(sorted((ORDINARY | PLAIN).items()), rng.randint(1, 4)))
    unknown = dict(rng.sample(sorted(UNKNOWN.items()), rng.choice([0, 0, 1])))
    effects = rng.sample(EFFECTS, rng.choice([0, 0, 1, 2]))
    decorator = rng.choice(["", "", "", "bare", "starred", "counting"])
    statements = [*styles.values(), *unknown.values(), *effects]
    rng.shuffle(statements)

    head, hook = FORMS[form]
    body = textwrap.indent("\n".join(statements), " " * 8)
    source = head + textwrap.indent(MEMBERS, "    ") + f"    @{decorator}\n" * bool(decorator)
    source += f"    {hook}\n{body}\n"
    is_mapping = form in ("dict", "UserDict", "mapping")
    for position, name in enumerate("ab"):
        child = f"self['{name}']" if is_mapping else f"self.{name}"
        source = re.sub(
            rf"\b{name.upper()}\b", f"self[{position}]" if form == "list" else child, source
        )
    written = r"object.__setattr__(self, '\1', \2)" if form == "frozen" else r"self.\1 = \2"
    source = re.sub(r"SET\((\w+), (.*)\)", written, source)

    module = sys.modules["generated"] = types.ModuleType("generated")
    exec(PRELUDE + source, vars(module))
    is_ordinary = not unknown and not effects and decorator != "counting"
    changes_children = not set(EFFECTS[-2:]).isdisjoint(effects)
    return Generated(source, module, form, [*styles, *unknown], is_ordinary, changes_children)
