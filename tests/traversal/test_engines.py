import random

import pytest
from corpus import MAKERS, random_nest
from engines import OPERATIONS, REGISTRIES, assert_engines_agree
from programs import run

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
        outcomes.add(isinstance(outcome[0], nest.Layout))
    assert outcomes == {True, False}, "the cases should include both results and errors"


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
    names = ("flatten", "flatten_with_path", "flatten_up_to", "match", "pack", "map")
    for primitive in (*(getattr(walker, name) for name in names),):
        with pytest.raises(SystemError):
            primitive()
