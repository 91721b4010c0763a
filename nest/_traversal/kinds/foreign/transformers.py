"""The classes of the package transformers that keep rows beside their children."""

from __future__ import annotations

from typing import Any

from nest._base.classes import class_names
from nest._base.errors import unplaced_error
from nest._base.wording import type_name
from nest._traversal.engines.dynamo import set_traced_version
from nest._traversal.kinds.attributes.access import Attributes, unbound
from nest._traversal.kinds.attributes.carrying import Source
from nest._traversal.kinds.attributes.comparison import detached, is_array, leaves_within
from nest._traversal.kinds.construction import cannot_rebuild
from nest._traversal.kinds.kind import Kind, Leaf, Node
from nest._traversal.kinds.mappings import StandardMapping


class BatchEncoding(StandardMapping):
    """A tokenizer's encodings describe its own rows, and would answer for others."""

    unbatched = frozenset(["_encodings"])

    def _set_flags(self) -> None:
        super()._set_flags()
        self.inspects_extras = True  # So the C engine rebuilds only those without encodings.

    def _state(self, node: Any) -> dict[Any, Any]:
        state = super()._state(node)
        if node.encodings is not state.get("_encodings"):
            raise cannot_rebuild(type(node), "nest cannot find its encodings")
        return state | {"_encodings": None}

    def extras(self, node: Any) -> Any:
        own = super().extras(node)
        return own if node.encodings is None else (own, node.data.get("input_ids"), node.encodings)

    def settings(self, node: Any) -> Any:
        own = super().extras(node)
        return self._for_layout(own) if type(own) is Source else own

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        own, ids, encodings = extras if type(extras) is tuple else (extras, None, None)
        node = super().build(cls, keys, context, own, children)
        if ids is not None and _same_ids(ids, node.data["input_ids"]):
            vars(node)["_encodings"] = detached(encodings)
        return node


def _same_ids(old: Any, new: Any) -> bool:
    try:
        if is_array(old) and is_array(new) and tuple(old.shape) != tuple(new.shape):
            return False
        return old is new or (len(old) == len(new) and bool(_listed(old) == _listed(new)))
    except Exception:  # They are not rows, or they are traced.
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
_KNOWN = """Cache DynamicCache EncoderDecoderCache StaticCache DynamicCompressedLayer DynamicLayer
    DynamicSlidingWindowCompressedLayer DynamicSlidingWindowLayer LinearAttentionLayer
    LinearAttentionAndFullAttentionLayer LinearAttentionAndSlidingWindowAttentionLayer
    LinearAttentionAndStaticFullAttentionLayer LinearAttentionAndStaticSlidingWindowAttentionLayer
    StaticLayer StaticSlidingWindowLayer""".split()  # noqa: SIM905


class CacheLeaf(Leaf):
    """A generation cache, or one of its layers. A model writes to it, so a copy would not do."""

    def __init__(self, cls: type) -> None:
        pass

    def in_batches(self, cls: type) -> Kind:
        return _Cache(cls)


class _Cache(Kind):
    entry = "field"

    def __init__(self, cls: type) -> None:
        self._attributes = Attributes(cls, skipped=_ROWS)

    def split(self, node: Any) -> Node:
        cls, state = type(node), vars(node)
        if cls.__module__ != "transformers.cache_utils" or cls.__name__ not in _KNOWN:
            detail = "nest does not know where it keeps its rows. Give it an axis of None or list"
            raise unplaced_error(f"Cannot batch the {type_name(cls)}", detail)
        keys = tuple([name for name in _ROWS if name in state])
        return Node(self, type(node), keys, [state[name] for name in keys], None)

    def settings(self, node: Any) -> Any:
        state = unbound(self._attributes.read(node), node)
        if "keys" in vars(node):
            state |= {name: None for name in _OF_THE_KEYS if name in state}
        return _apart(state) or None

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        state = _apart(extras or {})
        for name, value in state.items():
            if any(is_array(each) and len(each.shape) > 0 for each in leaves_within([value])):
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
