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
from pickles import without_settings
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


def test_a_layout_keeps_other_attributes_and_shares_nothing_with_its_results():
    assert layout_of(Named("n", a=1)).pack([2]).name == "n"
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
    loaded, fresh = RELEASED[name], without_settings(layout_of(make(1, [2])))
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
    with pytest.raises(nest.StructureError, match="format 4; upgrade"):
        object.__new__(nest.Layout).__setstate__((4, [], []))


def test_a_part_that_cannot_hash_is_located():
    with pytest.raises(nest.StructureError, match=r"WithStatic at \['a'\]\[1\]"):
        hash(layout_of({"a": [0, WithStatic(0, 0, [])]}))


def test_a_part_that_cannot_pickle_gets_pickles_own_error():
    with pytest.raises(TypeError, match="cannot pickle 'module' object"):
        pickle.dumps(layout_of(WithStatic(0, 0, random)))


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
    with pytest.raises(nest.StructureError, match="Data is now a leaf"):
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


def test_loading_refuses_a_class_whose_static_field_was_renamed(monkeypatch):
    saved = pickle.dumps(layout_of(WithStatic(1, 2, "saved")))
    label = ("label", str, dataclasses.field(default="", metadata={"static": True}))
    monkeypatch.setattr("corpus.WithStatic", dataclasses.make_dataclass("W", ["y", "x", label]))
    with pytest.raises(nest.StructureError, match=r"had fields .*'name'.* now has .*'label'"):
        pickle.loads(saved)


@pytest.mark.parametrize("cls", [dict, collections.OrderedDict, collections.UserDict])
@pytest.mark.parametrize("key", [float("nan"), (1, float("nan")), complex("nan")])
def test_a_pickled_layout_packs_a_nan_key_once(cls, key):
    layout = pickle.loads(pickle.dumps(layout_of(cls({key: 0, 1.5: 0}))))
    assert sorted(layout.pack([1, 2]).values()) == [1, 2]


def test_a_layout_remembers_that_is_leaf_kept_a_registered_class_whole(registry):
    class Private:
        pass

    nest.register_node(Private, lambda _: ([1], None), lambda *_: Private(), registry=registry)
    tree = [Private()]
    layout = layout_of(tree, is_leaf=lambda x: type(x) is Private, registry=registry)
    assert layout.flatten(tree, registry=registry) == tree


AS_TEMPLATE = {
    "pack_sequence_as": lambda t, x: nest.pack_sequence_as(t, [5, 6]),
    "from_path_dict": lambda t, x: nest.from_path_dict(t, nest.to_path_dict(x)),
    "broadcast_prefix": lambda t, x: nest.broadcast_prefix(7, t),
    "transpose_structure": lambda t, x: nest.transpose_structure(
        t, nest.map_structure(divmod, x, x)
    ),
    "flatten_up_to": lambda t, x: nest.flatten_up_to(t, nest.map_structure(divmod, x, x)),
    "map_structure_up_to": lambda t, x: nest.map_structure_up_to(t, str, x),
    "assert_shallow_structure": nest.assert_shallow_structure,
    "assert_same_structure": nest.assert_same_structure,
    "diff": lambda t, x: (nest.diff(t, x), [p.path for p in nest.diff([[0], 0, 0], t)]),
}


@pytest.mark.parametrize("call", AS_TEMPLATE.values(), ids=AS_TEMPLATE)
@pytest.mark.parametrize("make", [make for make, _ in KINDS.values()], ids=KINDS)
def test_at_the_top_level_a_layout_stands_for_its_nest(call, make):
    x = make(1, [2])
    assert fingerprint(call(layout_of(x), x)) == fingerprint(call(x, x))


@pytest.mark.parametrize("describe", [layout_of, nest.Structure.from_value])
def test_descriptions_of_different_nests_do_not_match(describe):
    one, other = describe({"a": np.ones(1)}), describe({"b": np.ones(1)})
    with pytest.raises(nest.StructureError, match="lacks key 'a'"):
        nest.assert_same_structure(one, other)
    assert nest.diff(one, other) and not nest.diff(one, {"a": 0})


def test_inside_a_nest_and_to_is_leaf_a_layout_is_a_leaf():
    layout = layout_of([0, 0])
    assert nest.flatten(layout) == [layout] and nest.pack_sequence_as([layout], [1]) == [1]
    nest.assert_same_structure([layout], [0])
    assert nest.flatten_up_to(layout, [1, 2], is_leaf=lambda x: x is layout) == [[1, 2]]
