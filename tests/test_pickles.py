import collections
import io
import pickle

import numpy as np
import pickles
import pytest
import stored
from programs import ROOT, run

import nest
from nest._base import old_paths

RELEASES = sorted((ROOT / "tests/data").glob("everything_*.pickle"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)


def names_in(data):
    """Return the (module, name) of each of nest's things that a pickle looks up."""
    names = set()

    class Recording(pickle.Unpickler):
        def find_class(self, module, name):
            if module.partition(".")[0] == "nest":
                names.add((module, name))
            return super().find_class(module, name)

    Recording(io.BytesIO(data)).load()
    return names


@each_release
def test_all_that_a_release_pickled_loads_whole_in_a_fresh_process(release):
    program = """
        import pickle, sys
        with open(sys.argv[1], "rb") as file:
            loaded = {key: pickle.loads(data) for key, data in pickle.load(file).items()}
        import pickles
        changed = [key for key, value in loaded.items() if not pickles.is_whole(key[0], value)]
        print(len(loaded) > 700, changed)
    """
    assert run(program, release) == "True []"


@each_release
@pytest.mark.filterwarnings("ignore:numpy.core")  # NumPy's own old path
def test_the_table_has_every_private_path_so_that_any_module_may_move(release):
    names = set().union(*map(names_in, pickle.loads(release.read_bytes()).values()))
    private = {(module, name.partition(".")[0]) for module, name in names if "._" in module}
    if release.stem.endswith(("0.1.0", "0.2.0")):
        assert ("nest._batching.raveling", "Unravel") in private
    else:
        assert not private
    for module, name in private:
        assert callable(old_paths._look_up(module, name))


def test_everything_pickles_by_public_names_and_comes_back_whole():
    for (name, _), data in pickles.everything().items():
        for module, path in names_in(data):
            assert module in pickles.MODULES and not path.startswith("_"), name
        assert pickles.is_whole(name, pickle.loads(data)), name


@pytest.mark.parametrize("name", ["outline", "unravel", "marker", "collate function"])
def test_an_old_pickle_is_stored_again_by_public_names(name):
    loaded = pickle.loads(pickle.loads(RELEASES[0].read_bytes())[name, 5])
    assert {module for module, _ in names_in(pickle.dumps(loaded))} == {"nest"}
    assert pickles.is_whole(name, pickle.loads(pickle.dumps(loaded)))


def test_old_paths_hide_no_missing_module():
    program = """
        import importlib.util, nest
        print({"Outline", "Unavailable", "Unravel"} & set(dir(nest)))
        print([importlib.util.find_spec(name) for name in ("nest._traversal.cor", "nest.core")])
    """
    assert run(program).splitlines() == ["set()", "[None, None]"]


def load_pickle(name):
    return pickle.loads((ROOT / f"tests/data/{name}.pickle").read_bytes())


def test_the_first_releases_layout_from_a_private_registry_loads():
    layout, registry = load_pickle("private_layout_0.1.0")
    assert layout == nest.flatten_with_layout(stored.spans(), registry=stored.span_registry())[1]
    assert layout.flatten(stored.spans()) == [(3, 4), 1, 2]
    assert nest.flatten(stored.spans(), registry=registry) == [(3, 4), 1, 2]
    packed = layout.pack(["a", "b", "c"])
    assert (list(packed), packed["a"]) == (["z", "a"], "a")
    assert vars(packed["z"]) == {"start": "b", "stop": ["c"], "unit": "s"}


def test_the_first_releases_unravel_loads():
    restored = load_pickle("unravel_0.1.0")(np.array([6, 7j, 0, 1, 2, 3, 4, 5]))
    nest.testing.assert_equal(restored, stored.parameters())
    assert (type(restored), list(restored)) == (collections.OrderedDict, ["z", "a"])


@pytest.mark.skipif(np.__version__.startswith("1."), reason="the file holds NumPy 2's arrays")
def test_pickles_of_the_first_release_load():
    descriptions, tensors, unravel, registry, error = load_pickle("release_0.1.0")
    assert descriptions == stored.DESCRIPTIONS
    nest.testing.assert_equal(tensors, stored.tensors())
    nest.testing.assert_equal(unravel(np.arange(2.0)), {"w": np.array([0, 1], "float32")})
    assert nest.flatten(([1],), registry=registry) == [[1]]
    assert (type(error), error.path) == (nest.StructureError, ("a",))


def test_named_sizes_load():
    assert load_pickle("named_sizes") == stored.contract()


def test_optionals_and_sequences_load():
    assert repr(load_pickle("records")) == repr(stored.records())


def test_a_layout_of_format_2_loads_with_its_settings():
    layout = load_pickle("layout_format_2")
    leaves, fresh = nest.flatten_with_layout(stored.with_settings(3))
    scores, sized, lengths, chain = layout.pack(leaves)
    assert layout.paths == fresh.paths
    assert (scores.best, scores.views, sized.total, lengths.unit) == (4, 7, 3, "km")
    assert (
        chain.maps == stored.with_settings(3)[-1].maps
    )  # A new layout would hold no hidden value.
