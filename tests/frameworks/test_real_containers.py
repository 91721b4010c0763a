"""A rebuild is right or refused, on the containers of popular packages."""

import collections
import io
import pickle

import addict
import attrs
import bidict
import boltons.cacheutils
import boltons.dictutils
import box
import cachetools
import chex
import easydict
import flax.core
import flax.struct
import frozendict
import frozenlist
import gymnasium.spaces
import immutabledict
import immutables
import ml_collections
import multidict
import munch
import numpy as np
import omegaconf
import pydantic.dataclasses
import pyrsistent
import pytest
import rebuild_laws as laws
import requests.structures
import ruamel.yaml
import sklearn.utils
import sortedcontainers
import tensordict
import tensordict.nn
import tensorflow as tf
import tomlkit
import torch
import transformers
import tree
import werkzeug.datastructures
import wrapt
import yacs.config
from ray.rllib.policy.sample_batch import SampleBatch
from rebuild_laws import Sample
from tensordict import TensorDict
from versions import has

import nest
from nest.compat import dm_tree, tf_nest


def then(container, *changes):
    for change in changes:
        change(container)
    return container


def keyed(cls, **settings):
    return lambda a, b: cls({"b": b, "a": a}, **settings)


def tensor(number):
    return torch.full((3, 2), float(number))


def array(number):
    return np.full((3, 2), float(number))


def rows(batch):
    return batch.batch_size, batch.names, batch.device, batch.is_locked, nest.flatten(batch[0])


@tensordict.tensorclass
class Transition:
    obs: torch.Tensor
    action: torch.Tensor
    task: str = "walk"
    reward: torch.Tensor = None


class Observation(tensordict.TensorClass["frozen"]):
    pixels: torch.Tensor
    state: torch.Tensor


if has("tensordict", "0.13"):

    class Typed(tensordict.TypedTensorDict):
        a: torch.Tensor
        b: torch.Tensor


@chex.dataclass
class ChexState:
    b: float
    a: float


@flax.struct.dataclass
class TrainState:
    a: float
    b: float
    name: str = flax.struct.field(pytree_node=False)


@pydantic.dataclasses.dataclass(config={"validate_assignment": True})
class Validated:
    a: float
    b: float


@attrs.define
class DivergedError(Exception):
    loss: float
    step: float


@attrs.define
class Schema:
    b: float = 0.0
    a: float = 0.0


def config(*flags):
    def make(a, b):
        made = omegaconf.OmegaConf.create({"b": {"c": [b]}, "a": a})
        made._set_flag(list(flags), [True] * len(flags))
        return made

    return Sample(
        make,
        lambda c: [(omegaconf.OmegaConf.is_struct(x), x._get_flag("readonly")) for x in (c, c.b)],
        adjust=lambda c: c._set_flag(["struct", "readonly"], [False, False]),
    )


def commented(a, b):
    return ruamel.yaml.YAML().load(f"b: [{b}]  # the rate\na: {a}\n")


def as_yaml(document):
    ruamel.yaml.YAML().dump(document, text := io.StringIO())
    return text.getvalue()


def tracked(a, b):
    module = tf.Module()
    module.table = {"b": [b], "a": a}
    return module.table


RIGHT = {
    "TensorDict": Sample(keyed(TensorDict, batch_size=[3], names=["time"]), rows, tensor),
    "TensorDict, locked": Sample(
        keyed(TensorDict, batch_size=[3, 2], device="cpu", lock=True),
        rows,
        tensor,
        adjust=TensorDict.unlock_,
    ),
    "TensorDict, no batch": Sample(keyed(TensorDict), lambda td: td.batch_size, tensor),
    "TensorDict, nested, with text": Sample(
        lambda a, b: TensorDict(
            {
                "next": TensorDict({"b": b}, [3, 2]),
                "a": a,
                "task": "walk",
                "ids": tensordict.NonTensorStack("x", "y", "z"),
                "empty": {},
            },
            [3],
        ),
        rows,
        tensor,
    ),
    "LazyStackedTensorDict": Sample(
        lambda a, b: tensordict.lazy_stack(TensorDict({"a": a, "b": b}, [3, 2]).unbind(1), 1),
        lambda td: (rows(td), td.stack_dim),
        tensor,
    ),
    "TensorDictParams": Sample(
        lambda a, b: tensordict.TensorDictParams(TensorDict({"a": a, "b": b}, [3])),
        lambda td: (td.batch_size, list(td.named_parameters())),
        tensor,
    ),
    "TypedTensorDict": Sample(lambda a, b: Typed(a=a, b=b, batch_size=[3]), rows, tensor),
    "tensorclass": Sample(lambda a, b: Transition(a, b, "run", batch_size=[3]), rows, tensor),
    "TensorClass": Sample(lambda a, b: Observation(a, b, batch_size=[3]), rows, tensor),
    "SampleBatch": Sample(
        keyed(SampleBatch, _is_training=True, _num_grad_updates=7),
        lambda batch: (batch.is_training, batch.num_grad_updates, batch[1:]["a"]),
        array,
    ),
    "gymnasium Dict": Sample(
        lambda a, b: gymnasium.spaces.Dict(collections.OrderedDict(b=b, a=a)),
        lambda space: gymnasium.spaces.flatten_space(space),
        gymnasium.spaces.Discrete,
    ),
    "gymnasium Tuple": Sample(
        lambda a, b: gymnasium.spaces.Tuple([a, b]), leaf=gymnasium.spaces.Discrete
    ),
    "ModelOutput": Sample(
        lambda a, b: transformers.modeling_outputs.CausalLMOutput(loss=a, logits=b),
        lambda output: output.to_tuple(),
        tensor,
    ),
    "BatchEncoding": Sample(
        keyed(transformers.BatchEncoding, n_sequences=2),
        lambda encoding: encoding.n_sequences,
    ),
    "BatchFeature": Sample(keyed(transformers.BatchFeature), leaf=array),
    "PackedSequence": Sample(
        lambda a, b: torch.nn.utils.rnn.PackedSequence(a, b.long()), leaf=tensor
    ),
    "torch.return_types": Sample(lambda a, b: torch.return_types.max([a, b]), leaf=tensor),
    "tf.Module's dict": Sample(tracked),
    "flax FrozenDict": Sample(lambda a, b: flax.core.freeze({"b": {"c": b}, "a": a})),
    "flax struct": Sample(lambda a, b: TrainState(a, b, "sgd")),
    "chex dataclass": Sample(lambda a, b: ChexState(a=a, b=b)),
    "sklearn Bunch": Sample(lambda a, b: sklearn.utils.Bunch(b=b, a=a)),
    "OmegaConf, struct": config("struct"),
    "OmegaConf, read-only": config("struct", "readonly"),
    "OmegaConf, typed": Sample(
        lambda a, b: omegaconf.OmegaConf.structured(Schema(b, a)),
        omegaconf.OmegaConf.to_object,
    ),
    "yacs CfgNode": Sample(
        lambda a, b: then(keyed(yacs.config.CfgNode)(a, b), yacs.config.CfgNode.freeze),
        yacs.config.CfgNode.is_frozen,
        adjust=yacs.config.CfgNode.defrost,
    ),
    "Box": Sample(
        lambda a, b: box.Box({"b c": b, "a": a}, box_dots=True),
        lambda c: (c.b_c, c._box_config["box_dots"], dict(c._box_config["__safe_keys"])),
        adjust=lambda c: c.update({"x y": 1}),
    ),
    "Box, frozen": Sample(keyed(box.Box, frozen_box=True), hash),
    "BoxList": Sample(lambda a, b: box.BoxList([a, b])),
    "addict": Sample(lambda a, b: addict.Dict({"b": {"c": b}, "a": a})),
    "EasyDict": Sample(lambda a, b: easydict.EasyDict({"b": {"c": b}, "a": a})),
    "Munch": Sample(keyed(munch.Munch)),
    "DefaultMunch": Sample(
        lambda a, b: munch.DefaultMunch(0, b=b, a=a),
        lambda c: c.absent,
    ),
    "ruamel.yaml": Sample(commented, as_yaml, int, adjust=lambda c: c.ca.items.clear()),
    "tomlkit": Sample(
        lambda a, b: tomlkit.parse(f"b = [{b}]  # the rate\na = {a}\n[t]\nc = 1\n"),
        tomlkit.dumps,
        int,
    ),
    "pydantic dataclass": Sample(Validated),
    "attrs exception": Sample(DivergedError, lambda error: error.args),
    "frozendict": Sample(keyed(frozendict.frozendict), hash),
    "immutabledict": Sample(keyed(immutabledict.immutabledict), hash),
    "immutables.Map": Sample(keyed(immutables.Map), hash),
    "bidict": Sample(keyed(bidict.bidict), lambda c: dict(c.inverse)),
    "OrderedBidict": Sample(keyed(bidict.OrderedBidict), lambda c: dict(c.inverse)),
    "boltons LRU": Sample(
        lambda a, b: boltons.cacheutils.LRU(5, {"b": b, "a": a}), lambda cache: cache.max_size
    ),
    "boltons FrozenDict": Sample(keyed(boltons.dictutils.FrozenDict), hash),
    "boltons OneToOne": Sample(
        keyed(boltons.dictutils.OneToOne),
        lambda c: dict(c.inv),
        among=laws.CONTENTS,  # The standard library's copy of one changes the original.
    ),
    "CaseInsensitiveDict": Sample(keyed(requests.structures.CaseInsensitiveDict), lambda c: c["A"]),
    "CIMultiDict": Sample(keyed(multidict.CIMultiDict), lambda c: c.getall("A")),
    "werkzeug MultiDict": Sample(
        keyed(werkzeug.datastructures.MultiDict), lambda c: c.getlist("a")
    ),
    "SortedDict, with a key": Sample(
        lambda a, b: sortedcontainers.SortedDict(str.lower, {"B": b, "a": a}),
        lambda c: (c.key, c.peekitem(0)),
    ),
    "SortedKeyList": Sample(
        lambda a, b: sortedcontainers.SortedKeyList([a, b], key=lambda x: x % 10),
        lambda c: c.bisect_key_left(4),
        [0, 1, 7, 3, 8, 9].__getitem__,
    ),
    "LazyObjectProxy": Sample(
        lambda a, b: wrapt.LazyObjectProxy(lambda: {"b": b, "a": a}, interface=dict)
    ),
    "AutoObjectProxy": Sample(lambda a, b: wrapt.AutoObjectProxy([a, b])),
}
if not has("tensordict", "0.13"):
    del RIGHT["TypedTensorDict"]
REFUSED = {
    "pyrsistent pmap": lambda: pyrsistent.m(a=1),
    "pyrsistent pvector": lambda: pyrsistent.v(1),
    "FrozenList": lambda: then(frozenlist.FrozenList([1]), frozenlist.FrozenList.freeze),
    "LRUCache": lambda: then(cachetools.LRUCache(5), lambda c: c.update(a=1)),
    "multidict, repeated key": lambda: multidict.MultiDict([("a", 1), ("a", 2)]),
    "werkzeug, repeated key": lambda: werkzeug.datastructures.MultiDict([("a", 1), ("a", 2)]),
    "boltons, repeated key": lambda: boltons.dictutils.OrderedMultiDict([("a", 1), ("a", 2)]),
    "a view of a TensorDict": lambda: TensorDict({"a": tensor(1)}, [3])._get_sub_tensordict(0),
}
every_sample = pytest.mark.parametrize("sample", RIGHT.values(), ids=RIGHT)


@every_sample
@pytest.mark.parametrize("rebuild", laws.REBUILDS)
def test_a_rebuild_is_like_what_the_package_makes(sample, rebuild):
    laws.check_right(sample, rebuild)


# The first one's comments have the text that they were read from, and the second has a lock.
@pytest.mark.parametrize("name", [k for k in RIGHT if k not in ("ruamel.yaml", "boltons LRU")])
def test_a_layout_is_the_same_for_any_leaves(name):
    laws.check_layout(RIGHT[name])


def test_deleting_from_a_mapped_yaml_list_leaves_the_inputs_comments():
    document = ruamel.yaml.YAML().load(text := "- 1 # one\n- 2 # two\n")
    del nest.map_structure(abs, document)[0]
    assert as_yaml(document) == text


DATACLASSES = ["tensorclass", "TensorClass", "flax struct", "pydantic dataclass"]


@pytest.mark.parametrize("name", DATACLASSES)
@pytest.mark.parametrize(("module", "peer"), [(tf_nest, tf.nest), (dm_tree, tree)])
def test_to_the_drop_ins_a_dataclass_is_a_leaf_as_to_their_peers(name, module, peer):
    container = RIGHT[name].of(1, 2)
    assert not module.is_nested(container) and not peer.is_nested(container)


@pytest.mark.parametrize("cls", [ml_collections.ConfigDict, ml_collections.FrozenConfigDict])
def test_a_config_dict_is_no_mapping_and_so_a_leaf(cls):
    config = cls({"a": 1})
    assert nest.flatten([config])[0] is config
    assert cls(nest.map_structure(str, config.to_dict())).a == "1"


@pytest.mark.parametrize("name", [name for name in RIGHT if name not in DATACLASSES])
@pytest.mark.parametrize("module", [tf_nest, dm_tree])
def test_the_drop_ins_rebuild_as_rightly(name, module):
    sample = RIGHT[name]
    laws.check_opened(sample, module.flatten)
    laws.check_right(sample, lambda a, b: module.map_structure(lambda _, new: new, a, b))


@pytest.mark.parametrize("make", REFUSED.values(), ids=REFUSED)
def test_what_cannot_be_rebuilt_is_refused(make):
    laws.check_refused(make())


def labelled(rows):
    ids = tensordict.NonTensorStack(*"xyz"[:rows]) if rows else "none"
    entries = {"a": torch.ones(rows, 2), "next": {"b": torch.ones(rows)}, "empty": {}, "ids": ids}
    return TensorDict({**entries, "task": "walk"}, [rows], names=["time"])


@pytest.mark.parametrize(
    ("func", "batch_size", "names"),
    [
        (lambda x: x * 2, [3], ["time"]),
        (lambda x: x.unsqueeze(-1), [3], ["time"]),
        (lambda x: x[:2], [2], ["time"]),
        (lambda x: x[:0], [0], ["time"]),
        (lambda x: x[0], [], []),
        (lambda x: torch.stack([x] * 5), [5, 3], [None, "time"]),
        (torch.sum, [], []),
    ],
)
def test_a_batch_keeps_its_size_or_takes_the_new_one(func, batch_size, names):
    batch = labelled(3).exclude("ids")
    step = Transition(batch["a"], batch["next", "b"], batch_size=[3], names=["time"])
    for each in (batch, step):
        result = nest.map_structure(func, each, only=torch.Tensor)
        leaves, layout = nest.flatten_with_layout(result)[0], nest.flatten_with_layout(each)[1]
        for rebuilt in (result, pickle.loads(pickle.dumps(layout)).pack(leaves)):
            assert (list(rebuilt.batch_size), rebuilt.names) == (batch_size, names)
            assert rebuilt.get_non_tensor("task") == "walk"
    assert list(nest.map_structure(func, batch, only=torch.Tensor)["empty"].shape) == batch_size


def test_batches_of_tensor_dicts_and_tensorclasses_are_the_packages_own():
    step = Transition(tensor(1), tensor(2), None, batch_size=[3])
    for each in (step, step.to_tensordict(retain_none=False)):
        for found, expected in [
            (nest.stack([each] * 2), torch.stack([each] * 2)),
            (nest.concatenate([each] * 2), torch.cat([each] * 2)),
            (nest.take(each, [0, 2]), each[[0, 2]]),
            (nest.unstack(each)[1], each[1]),
        ]:
            assert (type(found), found.batch_size) == (type(expected), expected.batch_size)
            assert (found == expected).all()


def test_a_tensorclass_has_a_structure_that_is_saved_whatever_its_rows():
    structure = nest.Structure.from_value(Observation(tensor(1), tensor(2), batch_size=[3]))
    assert nest.Structure.from_json(structure.to_json(), [Observation]) == structure
    structure.validate(Observation(tensor(1), tensor(2), batch_size=[3, 2]))


def test_a_tensor_dict_without_rows_still_has_its_leaves():
    paths = [path for path, _ in nest.flatten_with_path(labelled(0))]
    assert paths == [("a",), ("ids",), ("next", "b"), ("task",)]


def test_a_tensor_dict_follows_its_tensors_to_another_device():
    moved = nest.map_structure(lambda x: x.to("meta"), TensorDict({"a": tensor(1)}, [3], "cpu"))
    assert moved.device == moved["a"].device == torch.device("meta")


def test_a_tensor_dict_holds_other_leaves_as_they_are_but_refuses_other_arrays():
    batch = labelled(3)
    assert nest.map_structure(len, batch)["next", "b"] == 3
    joined = nest.combine(*nest.partition(torch.is_tensor, batch))
    assert repr(joined) == repr(batch) and joined[1]["ids"] == "y"
    with pytest.raises(nest.StructureError, match="cannot hold an ndarray as a tensor"):
        nest.map_structure(torch.Tensor.numpy, batch, only=torch.Tensor)
    with pytest.raises(nest.StructureError, match="Cannot rebuild the TensorDict"):
        nest.map_structure(lambda x: x[:2], batch, only=torch.Tensor)  # Three ids, for two rows.


def test_a_lazy_stack_of_members_with_different_keys_is_refused():
    members = [TensorDict({"a": tensor(1)}, [3]), TensorDict({"a": tensor(1), "b": tensor(2)}, [3])]
    laws.check_refused(tensordict.lazy_stack(members))


def test_a_tensorclass_is_rebuilt_without_its_post_init():
    @tensordict.tensorclass
    class Scaled:
        x: torch.Tensor

        def __post_init__(self):
            self.x = self.x * 10

    assert (
        nest.map_structure(torch.neg, Scaled(torch.ones(2), batch_size=[2])).x.tolist() == [-10] * 2
    )


def test_a_sample_batch_counts_and_slices_its_new_rows():
    batch = SampleBatch({"obs": np.arange(4), "seq_lens": [2, 2]})
    assert batch[2:]["obs"].tolist() == [2, 3]  # This fills its map of where sequences start.
    result = nest.pack_sequence_as(batch, [np.arange(3), np.array([1, 2])])
    assert (len(result), result[1:]["obs"].tolist()) == (3, [1, 2])


def test_a_typed_config_refuses_a_leaf_that_it_would_convert():
    with pytest.raises(nest.StructureError, match="converts what is put at 'a'"):
        nest.map_structure(str, omegaconf.OmegaConf.structured(Schema(1, 2)))


def test_a_config_keeps_an_interpolation_whose_value_was_left_alone():
    config = omegaconf.OmegaConf.create({"rate": 0.5, "copy": "${rate}", "steps": 1})
    result = nest.replace_at(config, ("steps",), 2)
    assert omegaconf.OmegaConf.to_container(result) == {"rate": 0.5, "copy": "${rate}", "steps": 2}


def test_a_boltons_cache_whose_items_could_not_be_read_is_refused():
    cache = boltons.cacheutils.LRU(max_size=3)
    cache.update(b=1, a=2)
    assert cache["b"] == 1
    with pytest.raises(nest.StructureError, match="reads its items from the attribute"):
        nest.map_structure(lambda x: x * 2, cache)


def test_a_frozen_dict_shows_frozen_dicts_and_shares_nothing_that_can_change():
    frozen = flax.core.freeze({"b": {"c": {"d": 1}}, "a": 2})
    [_, inner] = nest.flatten_up_to({"a": 0, "b": 0}, frozen)
    assert type(inner) is flax.core.FrozenDict and inner == frozen["b"]
    assert hash(inner) == hash(frozen["b"])
    leaf = {"e": 3}
    result = nest.map_structure(lambda x, y: leaf if x == 2 else x + y, frozen, frozen.unfreeze())
    leaf["e"] = 4
    assert list(result) == ["b", "a"] and result.unfreeze() == {"b": {"c": {"d": 2}}, "a": {"e": 3}}
    assert type(result._dict["b"]) is dict  # JAX compares the types of what it stores.
