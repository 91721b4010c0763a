"""Every public function and method documents its arguments, its result and its errors."""

import builtins
import enum
import importlib
import inspect
import itertools
import linecache
import re
import traceback

import numpy as np
import pytest
from pickles import MODULES

import nest

RAGGED = nest.RaggedTensor.from_row_lengths(np.arange(3), [1, 2])
# What to call each class's methods on.
INSTANCES = {
    nest.Structure: nest.Structure.from_value({"a": np.zeros(2)}),
    nest.DType: nest.dtypes.int32,
    nest.Dimension: nest.Dimension(2),
    nest.Layout: nest.flatten_with_layout({"a": 1})[1],
    nest.RaggedTensor: RAGGED,
    nest.SparseTensor: nest.SparseTensor([[0]], [1], [2]),
    nest.TensorArray: nest.TensorArray("int64", 2),
    nest.TensorShape: nest.TensorShape([2, None]),
}
# Most of these are wrong for any one argument, which is the point.
VALUES = (None, -1, 3, "a", "int64", [2], [[1], 2], {"a": np.zeros(2)}, {"b": 1}, str, object())
NOT_CONSTRUCTED = (nest.Layout, nest.RaggedTensor, nest.Structure, nest.Tensor)


def public_callables():
    """Yield the name of each, and something to call: a function, a class or a bound method."""
    seen = set()
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            value, name = getattr(module, name), f"{module.__name__}.{name}"
            if inspect.isfunction(value):
                yield name, value
            elif inspect.isclass(value) and value.__module__ == "nest" and value not in seen:
                seen.add(value)
                if not issubclass(value, (Exception, enum.Enum)) and value not in NOT_CONSTRUCTED:
                    yield name, value
                yield from methods(name, value)


def methods(name, cls):
    for member, _ in inspect.getmembers(
        cls, lambda m: inspect.isfunction(m) or inspect.ismethod(m)
    ):
        is_inherited = cls is not nest.Structure and hasattr(nest.Structure, member)
        if member[0] != "_" and not (issubclass(cls, nest.Structure) and is_inherited):
            yield f"{name}.{member}", getattr(INSTANCES[cls], member)


CALLABLES = dict(public_callables())
each_callable = pytest.mark.parametrize("function", CALLABLES.values(), ids=CALLABLES)


def section(function, title):
    found = re.search(rf"^{title}:\n((?:    .*\n?)+)", inspect.getdoc(function) or "", re.M)
    return found[1] if found else ""


def entries(function, title):
    return re.findall(r"^    \*{0,2}([\w.]+): \S", section(function, title), re.M)


@each_callable
def test_each_argument_is_explained_in_order(function):
    assert inspect.getdoc(function)
    assert entries(function, "Args") == list(inspect.signature(function).parameters)


@each_callable
def test_the_result_is_explained(function):
    result = inspect.signature(function).return_annotation
    has_result = not inspect.isclass(function) and result not in (None, "None")
    assert bool(section(function, "Returns") or section(function, "Yields")) == has_result


def calls(function):
    """Yield all mixes of VALUES for the required arguments, and one optional one at a time."""
    parameters = inspect.signature(function).parameters.values()
    named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    count = sum(p.default is p.empty and p.kind is not p.KEYWORD_ONLY for p in named)
    count += any(p.kind is p.VAR_POSITIONAL for p in parameters)
    # `is_leaf` and `registry` mean the same everywhere, so the manual gives their errors once.
    optional = [p.name for p in named if p.default is not p.empty]
    optional = [name for name in optional if name not in ("is_leaf", "registry")]
    own = {"registry": nest.Registry()} if any(p.name == "registry" for p in named) else {}
    for args in itertools.product(VALUES, repeat=count):
        yield args, own
        for name, value in itertools.product(optional, VALUES if count < 3 else ()):
            yield args, {**own, name: value}


def raised_on_purpose(error):
    """Tell whether a `raise` statement of nest's made `error`."""
    *_, (frame, line) = traceback.walk_tb(error.__traceback__)
    statement = linecache.getline(frame.f_code.co_filename, line).lstrip()
    return frame.f_globals["__name__"].startswith("nest.") and statement.startswith("raise ")


@each_callable
def test_each_error_that_bad_arguments_cause_is_explained(function):
    listed = tuple(
        getattr(nest, n, None) or getattr(builtins, n) for n in entries(function, "Raises")
    )
    missing = {}
    for args, kwargs in calls(function):
        try:
            function(*args, **kwargs)
        except (*listed, *missing):
            pass
        except Exception as error:
            if raised_on_purpose(error):
                missing[type(error)] = error
    assert not missing
