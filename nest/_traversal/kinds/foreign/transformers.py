"""The classes of the package transformers that keep rows beside their children."""

from __future__ import annotations

from typing import Any

from nest._base.classes import class_names
from nest._traversal.engines.dynamo import set_traced_version
from nest._traversal.kinds.attributes import Attributes
from nest._traversal.kinds.construction import cannot_rebuild
from nest._traversal.kinds.kind import NOTES, Kind, Node
from nest._traversal.kinds.mappings import StandardMapping
from nest._traversal.kinds.own_storage.inspection import detached, is_array


class BatchEncoding(StandardMapping):
    """A tokenizer's encodings describe its own rows, and would answer for others."""

    def __init__(self, cls: type, base: Any) -> None:
        super().__init__(cls, base)
        self.inspects_extras = True  # So the C engine rebuilds only those without encodings.

    def settings(self, node: Any) -> Any:
        return (super().settings(node) or {}) | {"_encodings": None}

    def extras(self, node: Any) -> Any:
        encodings = vars(node).get("_encodings")
        return self.settings(node) | {NOTES: (encodings, node.data.get("input_ids"))}

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        state = dict(extras or {})
        encodings, ids = state.pop(NOTES, (None, None))
        node = super().build(cls, keys, context, state, children)
        if encodings is not None and ids is not None and _same_ids(ids, node.data["input_ids"]):
            vars(node)["_encodings"] = detached(encodings)
        return node


def _same_ids(old: Any, new: Any) -> bool:
    try:
        if is_array(old) and is_array(new) and tuple(old.shape) != tuple(new.shape):
            return False
        return old is new or (len(old) == len(new) and bool(_listed(old) == _listed(new)))
    except Exception:  # They are no rows, or their values are not known here.
        return False


def _listed(ids: Any) -> Any:
    if type(ids) in (list, tuple):
        return [each if type(each) is int else _listed(each) for each in ids]
    return (ids if hasattr(ids, "tolist") else ids.__array__()).tolist()


set_traced_version(_same_ids, lambda old, new: old is new)

# The attributes that hold a cache's rows. Releases before 4.56 have the last two.
_ROWS = """layers self_attention_cache cross_attention_cache keys values keys_history values_history
    conv_states recurrent_states recurrent_states_history compressed_states compression_tails
    compression_history key_cache value_cache""".split()  # noqa: SIM905
# A layer's attributes that describe its keys.
_OF_THE_KEYS = ("batch_size", "device", "dtype")


class Cache(Kind):
    """A generation cache, or one of its layers."""

    entry = "field"

    def __init__(self, cls: type) -> None:
        self._attributes = Attributes(cls, skipped=_ROWS)

    def split(self, node: Any) -> Node:
        state = vars(node)
        keys = tuple([name for name in _ROWS if name in state])
        return Node(self, type(node), keys, [state[name] for name in keys], None)

    def settings(self, node: Any) -> Any:
        state = self._attributes.carried(node)
        if "keys" in vars(node):
            state |= {name: None for name in _OF_THE_KEYS if name in state}
        return _apart(state) or None

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        state = _apart(extras or {})
        for name, value in state.items():
            values = value if type(value) is tuple else [value]
            if any([is_array(each) and len(each.shape) > 0 for each in values]):  # noqa: C419
                raise cannot_rebuild(cls, f"it has rows in its attribute {name!r} as well")
        state |= dict(zip(keys, children, strict=True))
        tensor: Any = state.get("keys")
        if _is_tensor(tensor):
            size = tensor.shape[0] if tensor.ndim else None
            found = {"batch_size": size, "device": tensor.device, "dtype": tensor.dtype}
            state |= {name: found[name] for name in _OF_THE_KEYS if name in state}
        node = object.__new__(cls)
        self._attributes.write(node, state)
        return node


def _is_tensor(value: object) -> bool:
    return "torch.Tensor" in class_names(type(value))


def _apart(state: dict[Any, Any]) -> dict[Any, Any]:
    """Generation changes a cache's flags and counters in place."""
    return {k: v.clone() if _is_tensor(v) else detached(v) for k, v in state.items()}
