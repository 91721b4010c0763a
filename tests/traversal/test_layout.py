import collections
import copy
import dataclasses
import pickle
import random
import weakref

import numpy as np
import pytest
from corpus import KINDS, Custom, Data, Named, Point, WithStatic, random_nest
from engines import fingerprint
from hypothesis import given
from hypothesis import strategies as st
from programs import ROOT, run
from unusual import UNUSUAL

import nest
from nest.testing.strategies import nests


def layout_of(structure, **options):
    return nest.flatten_with_layout(structure, **options)[1]


@given(nests(st.integers()))
def test_a_layout_agrees_with_the_functions(x):
    leaves, layout = nest.flatten_with_layout(x)
    assert leaves == layout.flatten(x) == nest.flatten(x)
    assert layout.paths == tuple(path for path, _ in nest.flatten_with_path(x))
    assert layout.num_leaves == len(leaves)
    assert repr(layout.pack(leaves)) == repr(layout.pack(iter(leaves))) == repr(x)
    twin = layout_of(nest.map_structure(str, x))
    assert (twin, hash(twin)) == (layout, hash(layout))
    assert copy.copy(layout) is copy.deepcopy(layout) is layout


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ({"a": 0, "b": 0}, {"b": 0, "a": 0}),
        ({"a": 0}, collections.OrderedDict(a=0)),
        ({1: 0}, {True: 0}),
        ({(1,): 0}, {(1.0,): 0}),
        ({frozenset([1]): 0}, {frozenset([1.0]): 0}),
        (Point(0, 0), collections.namedtuple("Point", "x y")(0, 0)),
        (WithStatic(0, 0, 1), WithStatic(0, 0, 2)),
        (WithStatic(0, 0, [1]), WithStatic(0, 0, [True])),
        (Custom([], "a"), Custom([], "b")),
        (collections.deque(maxlen=1), collections.deque(maxlen=2)),
        (collections.defaultdict(int), collections.defaultdict(list)),
        ([[], 0], [0, []]),
    ],
)
def test_layouts_that_pack_differently_are_unequal(a, b):
    assert layout_of(a) == layout_of(a) != layout_of(b)
    assert layout_of(a) != a


def test_it_makes_no_difference_whether_static_values_are_shared():
    assert layout_of([WithStatic(0, 0, [1])] * 2) == layout_of(
        [WithStatic(0, 0, [1]) for _ in "ab"]
    )


@pytest.mark.parametrize("make", [make for make, _ in KINDS.values()], ids=KINDS)
def test_a_layout_keeps_no_leaf_alive(make):
    leaf = np.zeros(1)
    layout, alive = layout_of(make(leaf, 0)), weakref.ref(leaf)
    assert layout.flatten(layout.pack([leaf, 0]))[0] is leaf
    del leaf
    assert alive() is None


def test_a_layout_drops_other_attributes_and_shares_nothing_with_its_results():
    assert not hasattr(layout_of(Named("n", a=1)).pack([2]), "name")
    layout = layout_of({"a": 0, "b": []})
    layout.pack([1])["b"].append("changed")
    assert layout.pack([2]) == {"a": 2, "b": []}


def test_layouts_cross_from_one_engine_to_the_other(tmp_path):
    layouts = [layout_of(random_nest(random.Random(seed))) for seed in range(60)]
    (tmp_path / "layouts").write_bytes(pickle.dumps(layouts))
    program = """
        import pathlib, pickle, random, sys, corpus, nest
        for seed, layout in enumerate(pickle.loads(pathlib.Path(sys.argv[1]).read_bytes())):
            leaves, own = nest.flatten_with_layout(corpus.random_nest(random.Random(seed)))
            assert layout == own and layout.pack(leaves) == own.pack(leaves)
        print(seed, nest.ENGINE)
    """
    other = "python" if nest.ENGINE == "c" else "c"
    assert run(program, tmp_path / "layouts", NEST_ENGINE=other) == f"59 {other}"


RELEASED = pickle.loads((ROOT / "tests/data/layouts_0.1.0.pickle").read_bytes())


@pytest.mark.parametrize("name", RELEASED)
def test_layouts_that_the_first_release_pickled_are_like_fresh_ones(name):
    make = UNUSUAL[name] if name in UNUSUAL else KINDS[name][0]
    loaded, fresh = RELEASED[name], layout_of(make(1, [2]))
    assert loaded == fresh and fresh == loaded and loaded != layout_of(make(1, 2))
    assert loaded.flatten(make(3, [4])) == [3, 4]
    assert fingerprint(loaded.pack([3, 4])) == fingerprint(fresh.pack([3, 4]))
    if name not in ("static list", "registered with keys"):  # Their contexts hold lists.
        assert hash(loaded) == hash(fresh)


def test_flatten_up_to_gives_the_subtrees_at_the_leaves():
    layout = layout_of({"b": 0, "a": Point(0, [0])})
    assert layout.flatten_up_to({"a": Point([1], [{2: 2}]), "b": ()}) == [[1], {2: 2}, ()]
    other = {"a": (1, (2,)), "b": 3}
    assert layout.flatten_up_to(other, check_types=False) == [1, 2, 3]
    with pytest.raises(nest.StructureError, match=r"at \['a'\]: the layout has a Point"):
        layout.flatten_up_to(other)
    with pytest.raises(nest.StructureError, match="the structure has a leaf"):
        layout.flatten_up_to({"a": Point(0, [0]), "b": 0}, is_leaf=lambda x: type(x) is list)


def split_data(data):
    return [data.x], data.y


def build_data(y, children):
    return Data(y, *children)


def test_a_layout_remembers_a_private_registry(registry):
    nest.register_node(Data, split_data, build_data, registry=registry)
    nest.register_leaf(list, registry=registry)
    layout = pickle.loads(pickle.dumps(layout_of(Data("y", [1]), registry=registry)))
    assert layout.pack([2]) == Data("y", 2)
    assert layout.flatten(Data("y", [3, 4])) == [[3, 4]]


def test_loading_says_which_registration_or_release_is_missing():
    nest.register_node(Data, split_data, build_data)
    saved = pickle.dumps(layout_of(Data(1, 2)))
    nest.unregister(Data)
    with pytest.raises(nest.StructureError, match="register_node for Data"):
        pickle.loads(saved)
    with pytest.raises(nest.StructureError, match="format 2; upgrade"):
        object.__new__(nest.Layout).__setstate__((2, [], []))


@pytest.mark.parametrize(("use", "part"), [(hash, []), (pickle.dumps, lambda: 0)])
def test_a_part_that_cannot_hash_or_pickle_is_located(use, part):
    with pytest.raises(nest.StructureError, match=r"WithStatic at \['a'\]\[1\]"):
        use(layout_of({"a": [0, WithStatic(0, 0, part)]}))


@pytest.mark.parametrize("other", [{"a": [1]}, {"a": [1, [2]]}, {"a": 1}, {"b": [1, 2]}])
def test_flatten_refuses_another_structure(other):
    with pytest.raises(nest.StructureError, match=r"the layout has|the structure lacks"):
        layout_of({"a": [0, 0]}).flatten(other)


def test_pack_counts_the_leaves():
    with pytest.raises(nest.StructureError, match=r"run out at \['a'\]\[1\]"):
        layout_of({"a": [0, 0]}).pack([1])


def test_a_layout_prints_like_its_nest_and_has_no_constructor():
    layout = layout_of({"b": (0,), "a": [WithStatic(0, (), "n"), collections.deque([0])]})
    assert repr(layout) == "Layout({'b': (*,), 'a': [WithStatic(y=*, x=(), name='n'), deque([*])]})"
    with pytest.raises(TypeError, match="flatten_with_layout"):
        nest.Layout()


def test_loading_refuses_a_class_that_is_no_container_any_more(monkeypatch):
    saved = pickle.dumps(layout_of(Data(1, 2)))
    monkeypatch.setattr("corpus.Data", type("Data", (), {}))
    with pytest.raises(nest.StructureError, match="Data is no container now"):
        pickle.loads(saved)


@pytest.mark.parametrize(
    "sizes", [[(2, 3)], [(2, 1)], [(1, 1), (1, 0)], [(0, 0), (0, 0)], [(0, -1)]]
)
def test_loading_refuses_containers_that_form_no_tree(sizes):
    records = [((), list, range(count), None, leaf_end) for count, leaf_end in sizes]
    with pytest.raises(nest.StructureError, match="damaged"):
        object.__new__(nest.Layout).__setstate__((1, records, []))


@pytest.mark.parametrize(
    ("old", "new"),
    [(Data, dataclasses.make_dataclass("Data", "xz")), (Point, collections.namedtuple("P", "y x"))],
)
def test_loading_refuses_a_class_whose_fields_have_changed(monkeypatch, old, new):
    saved = pickle.dumps(layout_of(old(1, 2)))
    monkeypatch.setattr(f"corpus.{old.__name__}", new)
    with pytest.raises(nest.StructureError, match=r"had fields .* but now has"):
        pickle.loads(saved)
