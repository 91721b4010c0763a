"""`import nest` loads traversal, and the other layers load on first use."""

import ast
import os
import pathlib
import types

import pytest
from programs import run

import nest


def test_nest_is_an_ordinary_module(monkeypatch):
    assert type(nest) is types.ModuleType and vars(nest)["__file__"] == nest.__spec__.origin
    monkeypatch.setattr(nest, "__file__", "elsewhere")
    assert nest.__file__ == "elsewhere"


def test_traversal_loads_at_once_and_the_rest_on_first_use():
    program = """
        import sys, nest
        def layers():
            return sorted({name.split(".")[1] for name in sys.modules if name.startswith("nest.")})
        print(layers(), "flatten" in vars(nest), set(nest.__all__) - set(dir(nest)))
        print({"attr", "dataclasses", "numpy", "typing_extensions"} & set(sys.modules))
        nest.TensorShape
        print(layers(), hasattr(nest, "stak"), hasattr(nest.testing, "strategy"))
    """
    assert run(program).splitlines() == [
        "['_base', '_traversal'] True set()",
        "set()",
        "['_base', '_shapes', '_traversal'] False False",
    ]


def test_the_table_and_the_imports_for_tools_agree():
    body = ast.parse(pathlib.Path(nest.__file__).read_text("utf-8")).body
    [for_tools] = [statement.body for statement in body if isinstance(statement, ast.If)]
    listed = {(each.module, alias.name) for each in for_tools for alias in each.names}
    table = {"nest": nest._SUBMODULES, **nest._LAZY}
    assert listed == {(module, name) for module, names in table.items() for name in names}


def test_a_bundler_finds_every_module_and_numpy_from_import_statements():
    """PyInstaller's analysis is a descendant of this one."""
    program = """
        import modulefinder, pathlib, nest
        root = pathlib.Path(nest.__file__).parent
        finder = modulefinder.ModuleFinder([str(root.parent)])
        load = finder.import_module
        finder.import_module = lambda *names: load(*names) if names[1][:4] == "nest" else None
        finder.import_hook("nest")
        found = {pathlib.Path(module.__file__) for module in finder.modules.values()}
        print(set(root.rglob("*.py")) - found)
        print({"jax", "numpy", "tensorflow", "torch"} & set(finder.badmodules))
    """
    assert run(program).splitlines() == ["set()", "{'numpy'}"]


def test_a_first_walk_works_while_python_shuts_down():
    program = """
        import collections, dataclasses, functools, sys, attrs, nest

        @dataclasses.dataclass
        class Derived:
            x: int
            unit: str = dataclasses.field(default="m", metadata={"static": True})
            def __post_init__(self):
                self.twice = abs(self.x) * 2
            @functools.cached_property
            def cached(self):
                return self.x

        @attrs.define
        class Pair:
            a: int
            b: list = attrs.Factory(list)

        class Table(collections.UserDict):
            pass

        class Last:
            def __del__(self):
                assert sys.is_finalizing()
                keys = {2.5: 1, 1: 2, None: 3}
                given = [Derived(1), Pair(2, [3]), Table(a=4), collections.ChainMap(keys)]
                given[0].cached
                mapped = nest.map_structure(lambda x: x * 10, given)
                packed = nest.flatten_with_layout(given)[1].pack(nest.flatten(mapped))
                print(nest.flatten(packed), packed == mapped, packed[0].twice, mapped[0].cached)

        last = Last()
    """
    assert run(program) == "[10, 20, 30, 40, 30, 20, 10] True 20 10"


def test_it_does_so_though_nothing_has_imported_what_the_walk_needs():
    program = """
        import nest
        class Sized(dict):
            def __init__(self, items):
                super().__init__(items)
                self.total = sum(items.values())
        class Last:
            def __del__(self):
                print(nest.map_structure(abs, Sized({1j: -1, 2: -2})).total)
        last = Last()
    """
    assert run(program) == "3"


def test_a_class_that_is_only_registered_as_a_mapping_is_no_leaf_then():
    program = """
        import collections.abc, numpy, nest
        @collections.abc.Mapping.register
        class Table:
            def __getitem__(self, key): return 1
            def __len__(self): return 1
            def __iter__(self): return iter("a")
        class Last:
            def __del__(self):
                print(len(nest.flatten([numpy.ones(2), "ab", object()])))
                try:
                    print(nest.flatten(Table()))
                except nest.StructureError as error:
                    print("shutting down" in str(error))
        last = Last()
    """
    assert run(program).split() == ["3", "True"]


def test_a_first_use_under_a_patch_of_the_modules_leaves_one_nest():
    program = """
        import sys, nest
        from unittest import mock
        with mock.patch.dict(sys.modules):
            nest.Structure
        print(isinstance(nest.NoneStructure(), nest.Structure))
    """
    assert run(program) == "True"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it needs fork")
def test_a_fork_waits_for_a_name_that_another_thread_is_loading():
    program = """
        import os, signal, sys, threading, time, nest
        threading.Thread(target=lambda: nest.Structure).start()
        while "nest._structures" not in sys.modules:
            time.sleep(0)
        if not (child := os.fork()):
            signal.alarm(20)
            os._exit(nest.Structure.from_value([0] * 7).shape[0].value)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    """
    assert run(program) == "7"


def test_threads_may_load_names_at_once():
    program = """
        import concurrent.futures, sys, threading, nest
        sys.setswitchinterval(1e-6)
        names = ["stack", "Structure", "DType", "describe", "RaggedTensor", "testing", "compat"]
        barrier = threading.Barrier(len(names))
        def load(name):
            barrier.wait()
            return getattr(nest, name)
        with concurrent.futures.ThreadPoolExecutor(len(names)) as pool:
            print(list(pool.map(load, names)) == [getattr(nest, name) for name in names])
    """
    assert run(program) == "True"
