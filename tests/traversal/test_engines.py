import itertools
import random

import pytest
from corpus import random_nest
from engines import MAKERS, OPERATIONS, REGISTRIES, assert_engines_agree, fingerprint, layout_of
from hypothesis import given
from hypothesis import strategies as st
from programs import run
from unusual import Level, moved

import nest
from nest._traversal.engines import c_engine, python_engine


def variant_of(x, rng):
    """Return `x` again, or with one subtree changed."""
    paths = [path[: rng.randint(0, len(path))] for path, _ in nest.flatten_with_path(x)]
    if not paths or rng.random() < 0.4:
        return x
    return nest.replace_at(x, rng.choice(paths), random_nest(rng, 1))


@pytest.mark.parametrize("operation", OPERATIONS.values(), ids=OPERATIONS)
def test_results_calls_and_errors_agree(operation):
    rng = random.Random(0)
    outcomes = set()
    for a in [*(make(1, [2]) for make in MAKERS), *(random_nest(rng) for _ in range(150))]:
        options = rng.random() < 0.5, rng.choice([None, None, tuple]), rng.choice([0, 0, 1, 4])
        outcome = assert_engines_agree(operation, a, variant_of(a, rng), *options)
        outcomes.add(outcome[0])
    assert outcomes == {"result", "error"}


@pytest.mark.parametrize(
    "name", ["map three", "same", "layout pack", "layout flatten", "layout =="]
)
def test_every_pair_of_containers_is_treated_alike(name):
    for make, other in itertools.product(MAKERS, repeat=2):
        assert_engines_agree(OPERATIONS[name], make(1, [2]), other(3, [4]), True, None, 0)


@pytest.mark.parametrize("make", MAKERS)
def test_plans_of_the_two_engines_are_interchangeable(make):
    ours, theirs = (layout_of(make(1, [2]), {"registry": each}) for each in REGISTRIES)
    assert ours == theirs and theirs == ours
    assert ours.flatten(make(3, [4]), registry=REGISTRIES[1]) == [3, 4]
    assert theirs.flatten(make(3, [4]), registry=REGISTRIES[0]) == [3, 4]
    assert outcome_of(hash, ours) == outcome_of(hash, theirs)


def outcome_of(function, argument):
    try:
        return function(argument)
    except nest.StructureError as error:
        return str(error)


KEYS = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.sampled_from(Level),
    lambda parts: st.lists(parts, max_size=3).map(tuple),
    max_leaves=4,
)


@given(st.lists(KEYS, max_size=20) | st.lists(st.integers(-(2**63), 2**63)) | st.lists(st.binary()))
def test_keys_come_in_one_order(keys):
    mapping = {key: position for position, key in enumerate(keys)}
    reference, found = (nest.flatten(mapping, registry=each) for each in REGISTRIES)
    assert found == reference


def test_the_fingerprint_sees_what_an_engine_could_get_wrong():
    made = [make(1, [2]) for make in MAKERS if make is not moved]  # which is a plain OrderedDict
    assert len({repr(fingerprint(each)) for each in made}) == len(made)


def test_the_comparison_really_uses_both_engines():
    walkers = [type(registry._walker) for registry in REGISTRIES]
    assert walkers == [python_engine.Walker, c_engine.Walker]


WITHOUT_EXTENSION = """
    import sys
    sys.modules["nest._traversal.engines.c_engine"] = None
    try:
        import nest
        print(nest.ENGINE, nest.flatten([(1,)]))
    except ImportError as error:
        print(error)
"""


@pytest.mark.parametrize(
    ("setting", "output"),
    [("", "python [1]"), ("c", "C extension is missing"), ("rust", "must be 'c' or 'python'")],
)
def test_a_missing_extension_is_an_error_only_on_request(setting, output):
    assert output in run(WITHOUT_EXTENSION, NEST_ENGINE=setting)


@pytest.mark.parametrize(("setting", "engine"), [("", "c"), ("python", "python")])
def test_the_environment_chooses_the_engine(setting, engine):
    assert run("import nest; print(nest.ENGINE)", NEST_ENGINE=setting) == engine


def test_the_c_primitives_refuse_calls_that_nest_would_never_make():
    walker = REGISTRIES[1]._walker
    names = {name for name in vars(python_engine.Walker) if name[0] != "_"} - {
        "is_nested",
        "allocate",
    }
    for primitive in (getattr(walker, name) for name in names):
        with pytest.raises(SystemError):
            primitive()
