import contextlib
import functools
import importlib
import inspect
import traceback
import typing

import pytest
from pickles import MODULES

import nest

PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in map(importlib.import_module, MODULES)
    for name in module.__all__
}
CLASSES = {n: v for n, v in PUBLIC.items() if inspect.isclass(v) and not typing.get_origin(v)}
FUNCTIONS = {name: value for name, value in PUBLIC.items() if inspect.isfunction(value)}


def methods(cls):
    for _, member in inspect.getmembers(cls):
        function = member.fget if isinstance(member, property) else member
        if inspect.isfunction(function) and str(function.__module__).startswith("nest"):
            yield function


@pytest.mark.parametrize("name", CLASSES)
def test_inspect_gives_the_source_of_a_class_or_raises(name):
    cls = CLASSES[name]
    with contextlib.suppress(OSError):
        assert f"class {cls.__name__}" in inspect.getsource(cls)
    for method in methods(cls):
        assert "def " in inspect.getsource(method)


@pytest.mark.parametrize("name", CLASSES)
def test_the_hints_of_a_class_resolve(name):
    hints = typing.get_type_hints(CLASSES[name])
    assert hints.keys() >= inspect.get_annotations(CLASSES[name]).keys()
    assert not any(isinstance(hint, (str, typing.ForwardRef)) for hint in hints.values())


def test_hints_are_read_in_the_module_that_wrote_them():
    assert typing.get_type_hints(nest.SparseTensor)["values"] is typing.Any
    assert typing.get_type_hints(nest.StructureError)["problems"] == tuple[nest.Difference, ...]


def test_tracebacks_give_the_public_name():
    assert traceback.format_exception(nest.StructureError("no")) == ["nest.StructureError: no\n"]


def test_a_wrapper_inherits_nothing_that_is_meant_for_a_framework():
    everything = [*FUNCTIONS.values(), *(m for cls in CLASSES.values() for m in methods(cls))]
    assert hasattr(nest.map_structure, "autograph_info__")
    for function in everything:
        wrapper = functools.wraps(function)(lambda: None)
        assert vars(wrapper).keys() <= {"__wrapped__", "__isabstractmethod__"}, function
