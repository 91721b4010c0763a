"""What is known of other packages' initialisations, which reading their code cannot show.

A row names a class as "package.Class". It does not cover what a subclass overrides.
"""

from __future__ import annotations

from nest._traversal.kinds.initialisation.allow_list import package_of

# It is safe to run again, and makes all of its own objects anew, but for the attributes listed.
REPEATABLE: dict[str, tuple[str, ...]] = {
    "bidict.OrderedBidict": (),
    "bidict.bidict": (),
    "bidict.frozenbidict": (),
    "boltons.BarrelList": (),
    "boltons.LRI": (),
    "boltons.LRU": (),
    "boltons.OneToOne": (),
    "box.Box": ("_box_config",),
    "flax.Dict": (),
    "flax.FrozenDict": (),
    "flax.List": (),
    "flax.State": (),
    "frozendict.frozendict": (),
    "gym.Dict": ("_np_random",),
    "gym.Tuple": ("_np_random",),
    "gymnasium.Dict": ("_np_random",),
    "gymnasium.Tuple": ("_np_random",),
    "immutables.Map": (),
    "multidict.CIMultiDict": (),
    "multidict.MultiDict": (),
    "pint.UnitsContainer": (),
    "ray.SampleBatch": (),
    "referencing.Registry": (),
    "sortedcontainers.SortedDict": (),
    "sortedcontainers.SortedKeyList": (),
    "sortedcontainers.SortedList": (),
    "sqlalchemy.immutabledict": (),
    "werkzeug.Accept": (),
}
# It computes no attribute from the children, so there is no need to run it.
DERIVING_NOTHING = frozenset(
    """addict.Dict box.Box box.BoxList diffusers.BaseOutput diffusers.FrozenDict dotmap.DotMap
    flax.Module keras.TrackedDict keras.TrackedList keras.TrackedOrderedDict munch.DefaultMunch
    munch.DefaultFactoryMunch sqlalchemy.OrderingList transformers.BatchEncoding
    transformers.BatchFeature transformers.ModelOutput transformers.PreTrainedConfig yacs.CfgNode
    """.split()  # noqa: SIM905
)


def name_of(cls: type) -> str:
    return f"{package_of(cls)}.{cls.__name__}"


def is_wrapts(cls: type) -> bool:
    """The module differs between wrapt's versions, and between its C and its Python."""
    return package_of(cls) in ("wrapt", "_wrappers", "builtins") and cls.__name__.endswith("Proxy")


def is_scipys_result(cls: type) -> bool:
    """It has hundreds. What one sets without naming it is an extra field, and so a setting."""
    return package_of(cls) == "scipy" and issubclass(cls, tuple)


def is_repeatable(cls: type) -> bool:
    return name_of(cls) in REPEATABLE or is_wrapts(cls) or is_scipys_result(cls)


def known_settings(cls: type) -> tuple[str, ...] | None:
    return next((REPEATABLE[n] for n in map(name_of, cls.__mro__) if n in REPEATABLE), None)


def derives_nothing(cls: type) -> bool:
    return name_of(cls) in DERIVING_NOTHING
