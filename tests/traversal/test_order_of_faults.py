"""Every function goes in flatten order: for its faults, and for its questions to `is_leaf`."""

import pytest

import nest


def layout_of(structure):
    return nest.flatten_with_layout(structure)[1]


COMPARISONS = {
    "same": nest.assert_same_structure,
    "map": lambda a, b, **options: nest.map_structure(max, a, b, **options),
    "shallow": nest.assert_shallow_structure,
    "up to": nest.flatten_up_to,
    "broadcast": nest.broadcast_prefix,
    "transpose": nest.transpose_structure,
    "combine": nest.combine,
    "Layout.flatten": lambda a, b, **options: layout_of(a).flatten(b, **options),
    "Layout.flatten_up_to": lambda a, b, **options: layout_of(a).flatten_up_to(b, **options),
}


@pytest.mark.parametrize("compare", COMPARISONS.values(), ids=COMPARISONS)
def test_the_first_fault_is_reported(compare):
    with pytest.raises(nest.StructureError) as caught:
        compare({"b": [1], "a": [[1], [1]]}, {"b": [], "a": [[], []]})
    assert caught.value.path == ("a", 0)


def test_the_first_of_several_transposed_faults_is_reported():
    with pytest.raises(nest.StructureError) as caught:
        nest.transpose_structure(
            [0, 0, 0], [{"a": 0, "b": 0}, {"a": 0, "b": []}, {"a": [], "b": 0}]
        )
    assert caught.value.path == (1, "b")


WALKS = {
    "flatten": nest.flatten,
    "layout": nest.flatten_with_layout,
    "Layout.flatten": lambda x, **options: layout_of(x).flatten(x, **options),
    "partition": lambda x, **options: nest.partition(bool, x, **options),
    "to names": nest.to_path_dict,
    "from names": lambda x, **options: nest.from_path_dict(x, nest.to_path_dict(x), **options),
    "traverse": lambda x, **options: nest.traverse(lambda _: None, x, **options),
    "traverse upwards": lambda x, **options: nest.traverse(lambda _: None, x, False, **options),
}


@pytest.mark.parametrize("walk", WALKS.values(), ids=WALKS)
def test_is_leaf_is_asked_once_about_each_subtree_parents_first(walk):
    structure, asked = {"b": 3, "a": [1, (2,)]}, []
    walk(structure, is_leaf=asked.append)
    assert asked == [structure, [1, (2,)], 1, (2,), 2, 3]
