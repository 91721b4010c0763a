"""On classes of many styles: no effect is repeated, no input changed and no attribute stale."""

import pickle
import random

import generated_classes
import numpy as np
import pytest

import nest

pytestmark = pytest.mark.filterwarnings("ignore:Pickle, copy")


def array(number):
    return np.arange(6.0).reshape(3, 2) + 10 * number


def layout_of(structure):
    return nest.flatten_with_layout(structure)[1]


def pickled(value):
    return pickle.loads(pickle.dumps(value))


def replaced(x):
    return nest.replace_at(x, layout_of(x).paths[0], array(5))


def merged(x):
    return replaced(x) if isinstance(x, list) else nest.merge(x, {"a": array(5)})


def halves(x):
    first, _ = nest.flatten(x)
    return nest.partition(lambda leaf: leaf is first, x)


CALLS = {
    "map": lambda x: nest.map_structure(lambda leaf: leaf * 3, x),
    "map two": lambda x: nest.map_structure(np.add, x, x),
    "only": lambda x: nest.map_structure(np.square, [x, 0], only=np.ndarray)[0],
    "view": lambda x: nest.map_structure(lambda leaf: leaf[1:], x),
    "pack": lambda x: nest.pack_sequence_as(x, [array(5), array(6)]),
    "replace_at": replaced,
    "merge": merged,
    "combine": lambda x: nest.combine(*halves(x)),
    "layout": lambda x: layout_of(x).pack([array(5), array(6)]),
    "pickled layout": lambda x: pickled(layout_of(x)).pack([array(5), array(6)]),
    "unravel": lambda x: nest.ravel(x)[1](np.arange(40.0, 52)),
    "take": lambda x: nest.take(x, [2, 2, 2, 2]),
    "split": lambda x: nest.split(x, 2)[0],
    "unstack": lambda x: nest.unstack(nest.stack([x, x]))[1],
    "stack": lambda x: nest.stack([x, x]),
    "concatenate": lambda x: nest.concatenate([x, x]),
    "pad_and_stack": lambda x: nest.pad_and_stack([x, x]),
}


def world(module):
    return module.effects(), random.getstate(), repr(np.random.get_state())


def seen(x):
    return repr([nest.flatten(x), vars(x)])


def is_unavailable(value):
    return repr(value).startswith("<unavailable")


def check(generated, by_hand):
    original = generated.make(array(1), array(2))
    assert original.cached and original.lazy
    for name in by_hand:
        object.__setattr__(original, name, 7)
    is_escaping = not generated_classes.ESCAPING.isdisjoint(generated.names)
    plain = set() if is_escaping else set(generated_classes.PLAIN)
    for call_name, call in CALLS.items():
        # Nones fail the constructor, or leave nothing to show that a value was set by hand.
        if call_name == "combine" and (generated.form == "mapping" or set(by_hand) - plain):
            continue
        before = world(generated.module), seen(original)
        try:
            result = call(original)
        except nest.StructureError:
            assert generated.form == "mapping" and generated.changes_children
            continue
        finally:
            assert (world(generated.module), seen(original)) == before, call_name
        a, b = nest.flatten(result)
        assert (result.cached, result.lazy) == (a.sum(), b.sum()), call_name
        expected = generated.make(a.copy(), b.copy())
        for name in dict.fromkeys([*generated.names, *by_hand]):
            found = getattr(result, name)
            if is_unavailable(found):
                assert not generated.is_ordinary and name not in plain, (call_name, name, found + 0)
            elif name in by_hand or not generated.changes_children:
                wanted = 7 if name in by_hand else getattr(expected, name)
                assert repr(found) == repr(wanted), (call_name, name)
            else:
                assert name in (*generated_classes.PLAIN, "alias", "checked"), (call_name, name)
    same = nest.map_structure(lambda leaf: leaf, original)
    assert [repr(getattr(same, n)) for n in generated.names] == [
        repr(getattr(original, n)) for n in generated.names
    ]


@pytest.mark.parametrize("seed", range(8))
def test_a_rebuild_does_no_harm_and_each_attribute_is_right_or_unavailable(seed):
    rng, outcomes = random.Random(seed), set()
    for _ in range(25):
        generated = generated_classes.generate(rng)
        by_hand = [name for name in (*generated.names, "note") if rng.random() < 0.2]
        try:
            check(generated, by_hand)
        except Exception as error:
            raise AssertionError(f"{by_hand} set by hand in\n{generated.source}") from error
        outcomes.add(generated.is_ordinary)
    assert outcomes == {True, False}
