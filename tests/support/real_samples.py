"""Containers of real packages, each made as its package makes it, for `rebuild_laws`.

A sample says what a right rebuild looks like, not that nest manages one: some may be refused. Only
what the class itself derives depends on the leaves; every setting is the same for any two.
"""

import codecs
import configparser
import dataclasses
import functools
import http.cookies
import os
import time
import warnings
import weakref

import astropy.cosmology
import astropy.io.misc.ecsv
import boltons.listutils
import equinox
import flax.linen
import huggingface_hub.hf_api
import jax
import jax.numpy as jnp
import jax.scipy.interpolate
import jax.scipy.stats
import jinja2.utils
import jsonschema
import keras
import matplotlib
import numpy as np
import optree.functools
import pint.facets.plain
import pint.util
import rebuild_laws as laws
import requests.cookies
import scipy.optimize
import scipy.stats
import sqlalchemy
import sqlalchemy.ext.mutable
import sqlalchemy.ext.orderinglist
import sqlalchemy.orm
import torch
import torch.ao.quantization
import torch.fx.immutable_collections
import torch.utils.benchmark
import urllib3
import werkzeug.datastructures
import xarray
from ray.rllib.policy.view_requirement import ViewRequirement
from rebuild_laws import Sample
from versions import has, nnx_or_none


def array(number):
    return np.arange(6.0).reshape(3, 2) + 10 * number


def tensor(number):
    return torch.from_numpy(array(number)).float()


def jax_array(number):
    return jnp.asarray(array(number), jnp.float32)


def attributes(*names):
    return lambda container: [getattr(container, name) for name in names]


def setting(name, value):
    return lambda container: setattr(container, name, value)


# Records that derive attributes from their fields, or cache them.


class Table(sqlalchemy.orm.MappedAsDataclass, sqlalchemy.orm.DeclarativeBase):
    pass


class Reading(Table):
    __tablename__ = "reading"

    low: sqlalchemy.orm.Mapped[float]
    high: sqlalchemy.orm.Mapped[float]
    id: sqlalchemy.orm.Mapped[int] = sqlalchemy.orm.mapped_column(primary_key=True)


def row_state(row):
    state = sqlalchemy.inspect(row)
    return state.obj() is row, state.transient, [column.history for column in state.attrs]


def repo_file(a, b):
    return huggingface_hub.hf_api.RepoFile(path=f"shard-{a}.bin", size=b, oid="c0ffee")


def measurement(a, b):
    task = torch.utils.benchmark.utils.common.TaskSpec("x @ x", "x = f()", label="matmul")
    return torch.utils.benchmark.Measurement(4, [a, b], task)


def validator(a, b):
    return jsonschema.Draft202012Validator({"minimum": a, "maximum": b})


def cosmology(a, b):
    return astropy.cosmology.FlatLambdaCDM(60 + a, b / 10, Tcmb0=2.7, name="toy")


def dark_energy(a, b):
    return astropy.cosmology.w0waCDM(70, 0.3, 0.6, w0=-a / 4, wa=b / 10)


def kernel_shape(layer):
    shapes = jax.eval_shape(layer.init, jax.random.key(0), jnp.ones((1, 8, 2)))
    return jax.tree.map(lambda each: each.shape, shapes), layer.name


def equinox_linear(a, b):
    layer = equinox.nn.Linear(2, 3, key=jax.random.key(0))
    return equinox.tree_at(lambda each: (each.weight, each.bias), layer, (a, b[:, 0]))


RECORDS = {
    "SQLAlchemy row": Sample(lambda a, b: Reading(a, b, id=7), row_state),
    "hub RepoFile": Sample(repo_file, attributes("rfilename", "lastCommit"), int),
    "hub BlobLfsInfo": Sample(
        lambda a, b: huggingface_hub.hf_api.BlobLfsInfo(a, "c0ffee", b),
        lambda info: (dict(info), info.size, info.pointer_size),
        int,
    ),
    "hub CommitOperationAdd": Sample(
        lambda a, b: huggingface_hub.CommitOperationAdd(f"shard-{a}.bin", b"x" * b),
        lambda add: (add.b64content(), add.upload_info.size, add.upload_info.sha256),
        int,
    ),
    "benchmark Measurement": Sample(measurement, attributes("median", "mean", "iqr", "label")),
    "jsonschema validator": Sample(
        validator,
        lambda v: [[error.message for error in v.iter_errors(x)] for x in (1.5, 3.5)],
    ),
    "astropy FlatLambdaCDM": Sample(
        cosmology,
        lambda c: (c.h, float(c.Ode0), c.Ogamma0, c.hubble_time, c.age(1), c.name),
        among={"repr": repr},  # Its descriptor makes a plain float of the NumPy one in `Ode0`.
    ),
    "astropy w0waCDM": Sample(dark_energy, lambda c: (c.Ok0, c.w(1), c.comoving_distance(1))),
    "astropy ColumnECSV": Sample(
        lambda a, b: astropy.io.misc.ecsv.ColumnECSV("flux", a, unit="Jy", description=b),
        attributes("dtype", "csv_np_type", "shape"),
        ["bool", "int8", "int16", "float32", "float64", "int64"].__getitem__,
    ),
    "pint PrefixDefinition": Sample(
        lambda a, b: pint.facets.plain.PrefixDefinition("many", a, f"m{b:.0f}"),
        attributes("converter", "symbol"),
    ),
    "RLlib ViewRequirement": Sample(
        lambda a, b: ViewRequirement("obs", shift=f"-{a}:0", batch_repeat_value=b),
        attributes("shift_from", "shift_to", "shift_step", "shift_arr"),
        int,
    ),
    "linen Conv": Sample(
        lambda a, b: flax.linen.Conv(a, (b,), use_bias=False, name="stem"), kernel_shape, int
    ),
}


# Subclasses of dict, list and tuple.


def tracked(wrap, leaf=array):
    def make(a, b):
        layer = keras.layers.Layer(name="holder")
        layer.held = wrap(a, b)
        return layer.held

    return Sample(make, leaf=leaf)


def observer():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return torch.ao.quantization.PerChannelMinMaxObserver(eps=0.125)


def observer_state(a, b):
    made = observer()
    made.min_val, made.max_val = a, b
    return made.state_dict()


def loaded(state):
    """Without its version, the observer looks for other keys and resets `eps`."""
    made = observer()
    made.load_state_dict(state)
    return state._metadata, made.min_val, made.max_val, made.eps


POINTS = [1.0, 2.0, 3.0, 4.0], [1.0, 3.0, 2.0, 5.0]
LinregressResult = type(scipy.stats.linregress(*POINTS))
PearsonRResult = type(scipy.stats.pearsonr(*POINTS))
TtestResult = type(scipy.stats.ttest_1samp(POINTS[0], 0))


def regression(a, b):
    return LinregressResult(a, b, array(6), array(7), array(8), intercept_stderr=0.25)


def correlation(a, b):
    x, y = map(np.array, POINTS)
    return PearsonRResult(np.float64(a / 10), b / 10, alternative="less", n=4, x=x, y=y, axis=-1)


def t_test(a, b):
    return TtestResult(a, b, df=3, alternative=1, standard_error=0.5, estimate=2.5)


def morsel(a, b):
    made = http.cookies.Morsel()
    made.set("session", "x y", '"x y"')
    made.update({"max-age": a, "version": b})
    return made


def languages(a, b):
    # It sorts by quality, and replacing one leaf must not change the order.
    return werkzeug.datastructures.LanguageAccept([("de", 1 - a / 16), ("en", b / 16)])


def codec(number):
    info = codecs.lookup(["ascii", "utf-8", "utf-16", "latin-1", "utf-32", "utf-7"][number])
    return info.encode if number % 2 else info.decode


def ordering_list(a, b):
    made = sqlalchemy.ext.orderinglist.ordering_list("rank", count_from=10)()
    list.extend(made, [a, b])  # Its own methods would write a rank on each leaf.
    return made


def tracked_json(a, b):
    return sqlalchemy.ext.mutable.MutableDict.coerce("column", {"b": b, "a": a})


def rc_params(a, b):
    return matplotlib.RcParams({"lines.linewidth": b, "font.size": a})


SUBCLASSES = {
    "Keras TrackedList": tracked(lambda a, b: [a, b]),
    "Keras TrackedList, of variables": tracked(
        lambda a, b: [a, b], lambda number: keras.Variable(array(number), name="weight")
    ),
    "Keras TrackedDict": tracked(lambda a, b: {"b": b, "a": a}),
    "observer's state dict": Sample(
        observer_state, loaded, tensor, adjust=setting("_metadata", {})
    ),
    "SciPy linregress": Sample(regression, attributes("slope", "intercept_stderr"), array),
    "SciPy pearsonr": Sample(correlation, lambda r: (r.correlation, r.confidence_interval())),
    "SciPy ttest": Sample(t_test, lambda r: (r.statistic, r.df, r.confidence_interval()), array),
    "SciPy OptimizeResult": Sample(
        lambda a, b: scipy.optimize.OptimizeResult(x=a, jac=b), attributes("x", "jac"), array
    ),
    "struct_time": Sample(
        lambda a, b: time.struct_time((2020, a, b, 0, 0, 0, 0, 1, 0, "CET", 3600)),
        attributes("tm_mon", "tm_zone", "tm_gmtoff"),
        int,
    ),
    "stat_result": Sample(
        lambda a, b: os.stat_result((0o644, a, 0, 1, 0, 0, b, 5, 6, 7), {"st_mtime": 6.5}),
        attributes("st_ino", "st_size", "st_mtime"),
        int,
    ),
    "CodecInfo": Sample(
        lambda a, b: codecs.CodecInfo(a, b, name="mixed"),
        lambda info: (info.name, info.encode.__name__, info.decode.__name__),
        codec,
    ),
    "Morsel": Sample(
        morsel,
        lambda m: (m.key, m.value, m.OutputString()),
        int,
        adjust=lambda m: m.set("other", "z", "z"),
    ),
    "werkzeug ImmutableDict": Sample(
        lambda a, b: werkzeug.datastructures.ImmutableDict(b=b, a=a), hash
    ),
    "werkzeug ImmutableList": Sample(
        lambda a, b: werkzeug.datastructures.ImmutableList([a, b]), hash
    ),
    "werkzeug LanguageAccept": Sample(
        languages,
        lambda accept: (accept.provided, accept.best, accept["en"], accept.to_header()),
    ),
    "werkzeug ResponseCacheControl": Sample(
        lambda a, b: werkzeug.datastructures.ResponseCacheControl(
            {"s-maxage": b, "max-age": a}, on_update=len
        ),
        attributes("max_age", "s_maxage", "on_update", "provided"),
        str,
        adjust=setting("on_update", None),
    ),
    "SQLAlchemy OrderingList": Sample(
        ordering_list,
        lambda c: (c.ordering_attr, c.ordering_func(0, c), c.reorder_on_append),
        array,
        adjust=setting("ordering_attr", "place"),
    ),
    "SQLAlchemy MutableDict": Sample(tracked_json, lambda c: dict(c._parents), array),
    "SQLAlchemy immutabledict": Sample(
        lambda a, b: sqlalchemy.util.immutabledict(b=b, a=a), lambda c: c.union({"c": 0}), array
    ),
    "fx immutable_list": Sample(
        lambda a, b: torch.fx.immutable_collections.immutable_list([a, b]), hash
    ),
    "matplotlib RcParams": Sample(rc_params, lambda rc: dict(rc.find_all("font"))),
}


# Mappings and sequences with storage of their own.


def dataset(a, b):
    made = xarray.Dataset(
        {"b": (("time", "x"), b, {"units": "K"}), "a": (("time", "x"), a)},
        coords={"time": [10, 20, 30], "level": [850, 500]},  # No variable has a level.
        attrs={"title": "run 7"},
    )
    made.encoding = {"unlimited_dims": {"time"}}
    return made


def result_row(a, b):
    engine = sqlalchemy.create_engine("sqlite://")
    with engine.connect() as connection:
        query = sqlalchemy.text("select :a as low, :b as high")
        row = connection.execute(query, {"a": a, "b": b}).one()
    engine.dispose()
    return row


def cookie_jar(a, b):
    jar = requests.cookies.RequestsCookieJar()
    jar.set("a", a, domain="example.org", path="/api")
    jar.set("b", b, domain="example.org", secure=True)
    return jar


def parser(a, b):
    made = configparser.ConfigParser(delimiters=[":"], converters={"words": str.split})
    made.read_dict({"train": {"rate": b, "epochs": a}})
    return made


def template_cache(a, b):
    cache = jinja2.utils.LRUCache(5)
    cache["b"], cache["a"] = b, a
    return cache


# A weak container needs someone else to keep its leaves alive.
kept_array = functools.cache(array)

OWN_STORAGE = {
    "xarray Dataset": Sample(
        dataset,
        lambda ds: (ds.to_dict(), ds.encoding, dict(ds.sizes), list(ds.xindexes)),
        array,
        adjust=lambda ds: (ds.attrs.clear(), ds.encoding.clear()),
    ),
    "xarray Frozen": Sample(
        lambda a, b: xarray.core.utils.Frozen({"b": b, "a": a}), lambda c: c.mapping, array
    ),
    "nnx.State": Sample(
        lambda a, b: nnx.State({"out": {"b": nnx.BatchStat(b)}, "a": nnx.Param(a, tag="first")}),
        lambda state: (nnx.to_pure_dict(state), type(state["out"]["b"]), state["a"].tag),
        jax_array,
    ),
    "nnx.List": Sample(lambda a, b: nnx.List([a, b]), jax.tree.flatten, jax_array),
    "nnx.Dict": Sample(lambda a, b: nnx.Dict(b=b, a=a), jax.tree.flatten, jax_array),
    "SQLAlchemy Row": Sample(result_row, lambda row: (row.low, dict(row._mapping))),
    "pint UnitsContainer": Sample(
        lambda a, b: pint.util.UnitsContainer({"second": b, "meter": a}),
        lambda units: (hash(units), str(units**2)),
    ),
    "pint ParserHelper": Sample(
        lambda a, b: pint.util.ParserHelper(1000, {"second": b, "meter": a}),
        lambda units: (units.scale, str(units)),
    ),
    "urllib3 HTTPHeaderDict": Sample(
        lambda a, b: urllib3.HTTPHeaderDict({"X-Retry": b, "Age": a}),
        lambda headers: (headers.getlist("age"), list(headers.itermerged())),
        str,
    ),
    "RequestsCookieJar": Sample(
        cookie_jar, lambda jar: [(c.name, c.value, c.domain, c.path, c.secure) for c in jar], str
    ),
    "ConfigParser": Sample(
        parser, lambda p: (p.getint("train", "epochs"), p["train"].getwords("rate")), str
    ),
    "WeakValueDictionary": Sample(
        lambda a, b: weakref.WeakValueDictionary(b=b, a=a),
        lambda c: [reference() for reference in c.valuerefs()],
        kept_array,
    ),
    "jinja2 LRUCache": Sample(template_cache, lambda cache: cache.capacity, array),
    "boltons BarrelList": Sample(
        lambda a, b: boltons.listutils.BarrelList([a, b]),
        lambda c: c.lists,
        array,
        among=laws.CONTENTS,  # The standard library's copy of one appends to it without end.
    ),
}


# Classes that JAX, PyTorch or optree has been told how to open.


@dataclasses.dataclass
class Moments:
    mean: np.ndarray
    variance: np.ndarray
    axis_name: str = "batch"
    ddof: int = 0


jax.tree_util.register_dataclass(Moments, ["mean", "variance"], ["axis_name", "ddof"])


@dataclasses.dataclass
class Detections:
    boxes: torch.Tensor
    scores: torch.Tensor
    masks: torch.Tensor | None = None


torch.export.register_dataclass(Detections, serialized_type_name="real_samples.Detections")


def nnx_linear(a, b):
    layer = nnx.Linear(3, 2, precision="highest", rngs=nnx.Rngs(0))
    layer.kernel, layer.bias = nnx.Param(a), nnx.Param(b[0])
    return layer


def average(a, b):
    metric = nnx.metrics.Average("loss")
    metric.total, metric.count = nnx.metrics.MetricState(a), nnx.metrics.MetricState(b)
    return metric


def interpolator(a, b):
    grid = a[:, 0], jnp.arange(2.0)
    return jax.scipy.interpolate.RegularGridInterpolator(grid, b, "nearest", fill_value=-1.0)


def call(partial):
    return partial.func, partial.args, partial.keywords, partial()


def blend(a, *, b):
    return a + 2 * b


# Flax's own unflattening sorts a module's attributes, and its repr shows their order.
NO_REPR = {name: view for name, view in laws.VIEWS.items() if name != "repr"}

REGISTERED = {
    "JAX dataclass": Sample(
        lambda a, b: Moments(a, b, "devices", 1),
        lambda m: (m.axis_name, m.ddof, jax.tree.flatten(m)),
        array,
    ),
    "torch.export dataclass": Sample(Detections, torch.utils._pytree.tree_flatten, tensor),
    "equinox Linear": Sample(
        equinox_linear, lambda layer: (layer.in_features, layer(jnp.ones(2))), jax_array
    ),
    "JAX gaussian_kde": Sample(
        lambda a, b: jax.scipy.stats.gaussian_kde(a[:, 0], "silverman", b[:, 0]),
        lambda kde: (kde.neff, kde.covariance, kde(jnp.array([12.0, 32.0]))),
        jax_array,
    ),
    "nnx.Param": Sample(
        lambda a, b: nnx.Param({"b": b, "a": a}, tag="embedding"),
        lambda param: (jax.tree.leaves(param), param.tag),
        jax_array,
        adjust=lambda param: param.set_metadata(tag="head"),
    ),
    "nnx.Linear": Sample(
        nnx_linear,
        lambda layer: (layer.in_features, layer.precision, layer(jnp.ones(3))),
        jax_array,
        adjust=setting("precision", None),
        among=NO_REPR,
    ),
    "nnx Average": Sample(
        average,
        lambda metric: (metric.argname, metric.compute()),
        jax_array,
        adjust=setting("argname", "values"),
        among=NO_REPR,
    ),
    "JAX RegularGridInterpolator": Sample(
        interpolator, lambda f: (f.method, f(jnp.array([[12.0, 0.0], [32.0, 1.0]]))), jax_array
    ),
    "JAX Partial": Sample(lambda a, b: jax.tree_util.Partial(blend, a, b=b), call, array),
    "optree partial": Sample(lambda a, b: optree.functools.partial(blend, a, b=b), call, array),
}

SAMPLES = {**RECORDS, **SUBCLASSES, **OWN_STORAGE, **REGISTERED}
if not (nnx := nnx_or_none()) or not has("flax", "0.12"):  # Earlier ones lack most of these.
    kept = ["nnx.State"] if nnx else []
    SAMPLES = {k: v for k, v in SAMPLES.items() if not k.startswith("nnx") or k in kept}
