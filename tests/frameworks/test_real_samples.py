"""The laws of a right rebuild, on the classes of `real_samples`."""

import keras
import numpy as np
import pytest
import rebuild_laws as laws
import sqlalchemy.orm
import torch
from real_samples import SAMPLES, Reading, Table, array, tensor

import nest

REFUSED = [
    *("SQLAlchemy Row", "pint ParserHelper", "RequestsCookieJar", "ConfigParser"),
    *("WeakValueDictionary", "jinja2 LRUCache"),
]
# Their initialisations call code that nest does not know.
UNAVAILABLE = ["astropy FlatLambdaCDM", "astropy w0waCDM", "RLlib ViewRequirement"]
RIGHT = [name for name in SAMPLES if name not in (*REFUSED, *UNAVAILABLE)]
# The first has an id. The second has a static field that it derives from its leaves.
UNEQUAL_LAYOUTS = ["linen Conv", "jsonschema validator"]
BATCHED = [
    *("Keras TrackedList", "Keras TrackedDict", "SciPy OptimizeResult", "SQLAlchemy OrderingList"),
    *("SQLAlchemy MutableDict", "SQLAlchemy immutabledict", "xarray Frozen", "boltons BarrelList"),
    *("JAX dataclass", "torch.export dataclass", "JAX Partial", "optree partial"),
]


# Code that nest does not repeat sets these init=False fields, which `replace_at` passes over.
PASSED_OVER = {
    "hub CommitOperationAdd": ("path_or_fileobj", "upload_info"),
    "jsonschema validator": ("schema", "_validators"),
}


@pytest.mark.parametrize(
    ("name", "rebuild"),
    [
        (name, rebuild)
        for name in RIGHT
        for rebuild in laws.REBUILDS
        if rebuild is not laws.by_replacing or name not in PASSED_OVER
    ],
)
def test_a_rebuild_is_like_what_the_package_makes(name, rebuild):
    laws.check_right(SAMPLES[name], rebuild)


@pytest.mark.parametrize("name", PASSED_OVER)
def test_replacing_one_field_leaves_no_field_stale(name):
    (given, derived), sample = PASSED_OVER[name], SAMPLES[name]
    result = nest.replace_at(sample.of(1, 2), (given,), getattr(sample.of(3, 4), given))
    with pytest.raises(nest.StructureError, match=f"{derived} is unavailable"):
        bool(getattr(result, derived))


# The leaves of a CodecInfo are functions that their modules keep alive.
@pytest.mark.parametrize("name", [k for k in RIGHT if k not in (*UNEQUAL_LAYOUTS, "CodecInfo")])
def test_a_layout_is_the_same_for_any_leaves(name):
    laws.check_layout(SAMPLES[name])


@pytest.mark.parametrize("name", BATCHED)
def test_a_cut_and_a_stack_are_like_what_the_package_makes(name):
    sample = SAMPLES[name]
    laws.check_batched(sample, {array: np.stack, tensor: torch.stack}[sample.leaf])


@pytest.mark.parametrize("name", REFUSED)
@pytest.mark.parametrize("rebuild", laws.REBUILDS)
def test_what_cannot_be_rebuilt_is_refused(name, rebuild):
    with pytest.raises(nest.StructureError, match="Cannot rebuild"):
        rebuild(SAMPLES[name].of(1, 2), SAMPLES[name].of(3, 4))


@pytest.mark.parametrize("name", UNAVAILABLE)
@pytest.mark.parametrize("rebuild", laws.REBUILDS)
def test_what_unknown_code_derives_is_unavailable(name, rebuild):
    sample = SAMPLES[name]
    with pytest.raises(nest.StructureError, match="register_repeatable"):
        list(map(str, sample.look(rebuild(sample.of(1, 2), sample.of(3, 4)))))


@pytest.mark.parametrize("rebuild", laws.REBUILDS)
def test_appending_to_a_rebuilt_tracked_list_adds_no_weight_to_the_layer(rebuild):
    layer = keras.layers.Layer()
    layer.held = [1.0]
    rebuild(layer.held, layer.held).append(keras.Variable(1.0))
    assert layer.weights == []


@pytest.mark.parametrize("rebuild", laws.REBUILDS)
def test_saving_a_rebuilt_row_saves_its_own_values(rebuild):
    engine = sqlalchemy.create_engine("sqlite://")
    Table.metadata.create_all(engine)
    with sqlalchemy.orm.Session(engine) as session:
        session.add(rebuild(Reading(1.0, 2.0, id=7), Reading(3.0, 4.0, id=8)))
        session.commit()
        assert session.execute(sqlalchemy.text("select low, high, id from reading")).all() == [
            (3, 4, 8)
        ]
    engine.dispose()
