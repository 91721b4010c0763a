"""Classes whose methods have no bytecode, as Cython and Nuitka make them."""

import importlib
import subprocess
import sys

import pytest

import nest

pytest.importorskip("Cython")

SOURCE = """
import collections.abc, dataclasses, functools

@dataclasses.dataclass
class Hooked:
    x: object
    def __post_init__(self):
        self.twice = self.x * 2

@dataclasses.dataclass
class Cached:
    x: object
    @functools.cached_property
    def twice(self):
        return self.x * 2

@dataclasses.dataclass
class Getter:
    x: object
    @property
    def twice(self):
        if not hasattr(self, "kept"):
            self.kept = self.x * 2
        return self.kept

class Subclass(dict):
    def __init__(self, x):
        super().__init__(x=x)
        self.twice = x * 2

class Wrapper(collections.abc.Sequence):
    def __init__(self, x):
        self.store, self.twice = [x], x * 2
    def __getitem__(self, index):
        return self.store[index]
    def __len__(self):
        return len(self.store)
"""


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compiled")
    (folder / "compiled_classes.pyx").write_text(SOURCE)
    build = [sys.executable, "-m", "Cython.Build.Cythonize", "-i", "compiled_classes.pyx"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CFLAGS", "-O0")
        subprocess.run(build, cwd=folder, check=True, capture_output=True)
        patch.syspath_prepend(folder)
        return importlib.import_module("compiled_classes")


def incremented(container, **options):
    assert container.twice == 2
    assert nest.map_structure(lambda x: x, container, **options).twice == 2
    result = nest.map_structure(lambda x: x + 1, container, **options)
    assert nest.flatten(result) == [2]
    return result


@pytest.mark.parametrize("name", ["Hooked", "Getter", "Subclass", "Wrapper"])
def test_what_compiled_code_may_have_derived_is_unavailable(compiled, name):
    result = incremented(getattr(compiled, name)(1))
    with pytest.raises(nest.StructureError, match="compiled"):
        int(result.twice)


def test_the_remedies_work(compiled, registry):
    assert incremented(compiled.Cached(1)).twice == 4
    for cls in (compiled.Hooked, compiled.Getter):
        nest.register_repeatable(cls, registry=registry)
    assert incremented(compiled.Hooked(1), registry=registry).twice == 4
    assert "unavailable" in repr(incremented(compiled.Getter(1), registry=registry).twice)
