"""Random nests go through each drop-in and through the real peer."""

import collections
import inspect
import random

import pytest
import tensorflow as tf
import tree
from corpus import AttrsInDict, Data, Point
from programs import run
from tensorflow.python.data.util import nest as real_tf_data
from tensorflow.python.util import nest as real_tf_nest

import nest
from nest.compat import dm_tree, tf_data, tf_nest

PEERS = {tf_nest: real_tf_nest, tf_data: real_tf_data, dm_tree: tree}
PEER_NAMES = {"sequence_like": "_sequence_like"}
PLAIN = [list, tuple, collections.deque, lambda xs: Point(*[*xs, 0, 0][:2])]
PLAIN += [lambda xs, c=c: c(zip("cab", xs, strict=False)) for c in (dict, collections.OrderedDict)]
PLAIN += [lambda xs: collections.defaultdict(list, enumerate(xs))]
ALL = [*PLAIN, lambda xs: AttrsInDict(*[*xs, 0, 0][:2])]


def random_nest(rng, makers, depth=3):
    if depth == 0 or rng.random() < 0.25:
        return rng.choice([1, 2, None, "", b"", Data(1, 2)])  # dm-tree would index into text.
    children = [random_nest(rng, makers, depth - 1) for _ in range(rng.randint(0, 3))]
    return rng.choice(makers)(children)


def makers_for(module, name):
    """Leave out what the peer itself fails on; docs/porting.md has a row for each."""
    ranges, byte_arrays = [lambda xs: range(len(xs))], [lambda xs: bytearray(len(xs))]
    if module is dm_tree:
        is_rebuilding = name.startswith(("map", "traverse", "unflatten"))
        return ALL + ranges * (not is_rebuilding) + byte_arrays * (name in ("flatten", "is_nested"))
    is_shallow = name.endswith(("up_to", "paths")) or "shallow" in name
    is_rebuilding = name.startswith("map")
    return (PLAIN if is_shallow else ALL) + ranges + byte_arrays * (not is_rebuilding)


def random_pair(rng, makers):
    """Return a nest, and the same with at most one subtree replaced."""
    a = random_nest(rng, makers)
    paths = [
        path[: rng.randint(1, 3)] for path, _ in nest.flatten_with_path(a, registry=dm_tree._RULES)
    ]
    if not paths or rng.random() < 0.3:
        return a, a
    return a, nest.replace_at(
        a, rng.choice(paths), random_nest(rng, makers, 1), registry=dm_tree._RULES
    )


def pack(*arguments):
    return repr(arguments)


def rewrite(*arguments):
    return {tuple: "a tuple", int: 7}.get(type(arguments[-1])) and pack(*arguments)


def choose(subtree):
    return [False] * len(subtree) if type(subtree) is list else not isinstance(subtree, dict)


def arguments_for(name, a, b, rng, module):
    if name in ("pack_sequence_as", "unflatten_as"):
        return a, list(range(len(module.flatten(b))))
    if name.startswith("map_structure"):
        return (a, pack, b, b) if name.endswith("up_to") else (pack, a, b)
    if name.startswith("traverse"):
        return rewrite, a, rng.random() < 0.5
    if name == "get_traverse_shallow_structure":
        return choose, a
    if name == "sequence_like":
        return {"b": a, "a": b}, [1, 2]
    if name == "flatten_dict_items":
        return ({(1, (2, rng.randint(2, 3))): (a, b), 4: b},)
    return (a, b) if name.startswith("assert") or name.endswith("up_to") else (a,)


def outcome(function, arguments):
    try:
        result = function(*arguments)
        return repr(list(result) if inspect.isgenerator(result) else result)
    except (TypeError, ValueError, KeyError) as error:
        return error


FUNCTIONS = [(module, name) for module in PEERS for name in module.__all__ if name[0].islower()]


@pytest.mark.parametrize(("module", "name"), FUNCTIONS, ids=lambda x: getattr(x, "__name__", x))
def test_a_drop_in_answers_as_its_peer_does(module, name):
    ours, theirs = getattr(module, name), getattr(PEERS[module], PEER_NAMES.get(name, name))
    assert list(inspect.signature(ours).parameters) == list(inspect.signature(theirs).parameters)
    makers = makers_for(module, name)
    rng, results = random.Random(name), 0
    for _ in range(400):
        arguments = arguments_for(name, *random_pair(rng, makers), rng, module)
        expected, found = outcome(theirs, arguments), outcome(ours, arguments)
        if isinstance(expected, KeyError):
            continue  # TensorFlow accepts a namedtuple for a shallow tuple, then trips over it.
        if isinstance(expected, Exception):
            assert isinstance(found, type(expected)), (arguments, expected, found)
        else:
            assert found == expected, arguments
            results += 1
    assert results > 10


def test_composites_open_as_in_tf_nest():
    batch = nest.stack([tf.ragged.constant([[1], [2, 3]])] * 2)
    values = {"ragged": batch, "sparse": tf.sparse.from_dense([[0, 4]])}
    for module in (nest, tf_nest):
        flat = module.flatten(values, expand_composites=True)
        nest.testing.assert_equal(flat, tf.nest.flatten(values, expand_composites=True))
        nest.testing.assert_equal(module.pack_sequence_as(values, flat, True), values)


def test_dm_envs_own_tests_pass_on_the_drop_in():
    program = """
        import sys, pytest
        from nest.compat import dm_tree
        sys.modules["tree"] = dm_tree
        code = pytest.main(["-q", "-pno:cacheprovider", "-c", "/dev/null", "--pyargs", "dm_env"])
        assert code == 0 and sys.modules["dm_env.test_utils"].tree is dm_tree
    """
    assert " passed" in run(program)
