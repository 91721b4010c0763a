"""Jedi, on which many editors and IPython complete names, follows each public one."""

import importlib
import inspect
import pathlib

import jedi
import pytest
from pickles import MODULES

import nest

PROJECT = jedi.Project(pathlib.Path(nest.__file__).parents[1])


def script(text):
    return jedi.Script(text, project=PROJECT, environment=jedi.InterpreterEnvironment())


def named(parameters):
    """Jedi replaces a starred one with those of the function that it is passed on to."""
    return [each.name for each in parameters if not each.kind.name.startswith("VAR_")]


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path_factory):
    monkeypatch.setattr(jedi.settings, "cache_directory", tmp_path_factory.getbasetemp() / "jedi")


@pytest.mark.parametrize("path", MODULES)
def test_each_public_name_has_a_completion_a_definition_and_a_signature(path):
    module, start = importlib.import_module(path), f"import nest\n{path}."
    assert {each.name for each in script(start).complete()} >= set(module.__all__)
    for name in module.__all__:
        definitions = script(start + name).goto(follow_imports=True)
        assert definitions and all(each.module_name.startswith("nest") for each in definitions), (
            name
        )
        if inspect.isfunction(function := getattr(module, name)):
            found = [named(each.params) for each in script(f"{start}{name}(").get_signatures()]
            assert named(inspect.signature(function).parameters.values()) in found, name
