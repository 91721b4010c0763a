import enum
import importlib
import inspect
import json
import pathlib
import re

import numpy as np
import pytest
from manual import FRAMEWORK_PAGES, PAGES, run_examples, run_page
from pickles import MODULES
from programs import ROOT, run, run_example

import nest

SOURCE = pathlib.Path(nest.__file__).parent


def exports():
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            yield f"{module.__name__}.{name}", getattr(module, name)


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    bare = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
    return re.sub(r"<nest.Registry object at \w+>", "default_registry", str(bare))


def public_api():
    for name, value in exports():
        yield name + signature(value) if inspect.isfunction(value) else name
        if inspect.isclass(value) and not isinstance(value, enum.EnumMeta):
            own = {
                m
                for base in value.__mro__
                if base.__module__.startswith("nest")
                for m in vars(base)
            }
            for member in sorted(m for m in own if m in ("__init__", "__new__") or m[0] != "_"):
                found = getattr(value, member)
                yield f"{name}.{member}{signature(found) if inspect.isfunction(found) else ''}"


def test_public_names_and_signatures_are_the_pinned_ones():
    """Lines may be added to the file. Changing or removing one breaks users' programs."""
    assert list(public_api()) == (ROOT / "tests/data/public_api.txt").read_text().splitlines()


def test_every_other_module_is_private():
    paths = [path.relative_to(SOURCE.parent).with_suffix("").parts for path in SOURCE.rglob("*.py")]
    names = {".".join(parts).removesuffix(".__init__") for parts in paths}
    assert {name for name in names if "._" not in name} == {*MODULES, "nest.compat"}


def test_the_main_job_needs_no_numpy_and_the_rest_says_what_to_install():
    program = """
        import runpy, sys
        sys.modules.update(numpy=None, hypothesis=None)
        runpy.run_module("main_job", run_name="__main__")
        import nest
        for use in (lambda: nest.stack([1]), lambda: nest.testing.strategies):
            try:
                use()
            except ImportError as error:
                print(error)
    """
    assert run(program).splitlines()[1:] == [
        "This needs numpy: install nest-structures[arrays].",
        "This needs hypothesis: install nest-structures[testing].",
    ]


DOCUMENTED = {n: v for n, v in exports() if inspect.isfunction(v) or inspect.isclass(v)}
DOCUMENTED = {n: v for n, v in DOCUMENTED.items() if ".compat." not in n and n != "nest.Path"}
DOCUMENTED |= {name: importlib.import_module(name) for name in ["nest", *MODULES[-3:]]}


@pytest.mark.parametrize("name", DOCUMENTED)
def test_each_docstring_has_an_example_that_runs(name):
    failed, attempted = run_examples(
        inspect.getdoc(DOCUMENTED[name]), name, {"nest": nest, "np": np}
    )
    assert attempted and not failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_manuals_examples_run_and_its_links_lead_somewhere(page):
    text = page.read_text(encoding="utf-8")
    assert "```python" not in text, "write examples as pycon, so that they run"
    assert page.name in FRAMEWORK_PAGES or not run_page(page).failed
    for link in re.findall(r"\]\((?!http)([\w./-]+)[^)]*\)", text):
        assert (page.parent / link).exists(), link


def test_the_manual_gives_the_versions_that_nest_writes():
    text = (ROOT / "docs/limits.md").read_text(encoding="utf-8")
    newest = re.findall(r"^\| [\w.]+ \| version (\d+).* \| format (\d+)", text, re.M)[-1]
    document = json.loads(nest.NoneStructure().to_json())
    layout_format, *_ = nest.flatten_with_layout([0])[1].__getstate__()
    assert newest == (str(document["version"]), str(layout_format))


def test_every_public_name_is_in_the_manual():
    words = set(re.findall(r"\w+", "".join(page.read_text(encoding="utf-8") for page in PAGES[1:])))
    names = {re.match(r"[\w.]+", line)[0].rpartition(".")[2] for line in public_api()}
    assert names - words - {"__init__", "__new__"} == set()


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("shape_inference.py", "sparse concat: indices (?, 2), values (?,), dense shape (4, 8)"),
        ("beam_search.py", "best sequences: [[1, 2, 3, 4], [3, 4, 0, 1]]"),
        ("replay_buffer.py", "rewards: [4.0, 5.0, 2.0, 3.0]"),
    ],
)
def test_examples_run(name, line):
    assert line in run_example(name).splitlines()


def test_all_of_nests_code_is_found_for_dynamo_to_skip():
    """The collector knows every function, but only while none is frozen."""
    program = """
        import gc, sys, types, typing, nest
        from nest import *
        from nest import compat, dtypes, tensor_shape, testing
        from nest._traversal.engines.dynamo import code_objects
        modules = frozenset(name for name in sys.modules if name.startswith("nest."))
        getattr(typing, "clear_overloads", list)()  # Their bodies never run.
        gc.collect()
        functions = [each for each in gc.get_objects() if type(each) is types.FunctionType]
        own = [each for each in functions if each.__globals__.get("__name__") in modules]
        own = [each for each in own if each.__name__ != "__annotate__"]  # Nor do these, in 3.14.
        found = set(map(id, code_objects(modules)))
        print(len(own) > 500, [each for each in own if id(each.__code__) not in found])
    """
    assert run(program) == "True []"
