"""Writing steps the way their nest would be written in Python."""

from __future__ import annotations

from collections.abc import Sequence

from nest._traversal.kinds.mappings import AnyMapping
from nest._traversal.kinds.proxies import unwrapped
from nest._traversal.kinds.records import Record
from nest._traversal.plan import Step, fold


def source_text(steps: Sequence[Step], leaves: Sequence[str]) -> str:
    return fold(steps, leaves, _container_text)


def _container_text(step: Step, children: list[str]) -> str:
    kind, cls, keys, context = unwrapped(step.kind), step.type, step.keys, step.context
    if isinstance(kind, AnyMapping):
        texts = dict(zip(keys, children, strict=True))
        items = ", ".join(f"{key!r}: {texts[key]}" for key in kind.key_order(context))
        return f"{{{items}}}" if cls is dict else f"{cls.__name__}({{{items}}})"
    if not isinstance(keys, range):
        fields = [f"{key}={child}" for key, child in zip(keys, children, strict=True)]
        if isinstance(kind, Record):
            fields += [f"{name}={value!r}" for name, value in context]
        return f"{cls.__name__}({', '.join(fields)})"
    items = ", ".join(children)
    if cls is tuple:
        return f"({items},)" if len(children) == 1 else f"({items})"
    return f"[{items}]" if cls is list else f"{cls.__name__}([{items}])"
