"""Containers that report each write to an owner, which a copy must not do."""

from __future__ import annotations

import sys
from typing import Any

from nest._traversal.kinds.attributes import Attributes
from nest._traversal.kinds.kind import Kind
from nest._traversal.kinds.mappings import StandardMapping
from nest._traversal.kinds.own_storage.hooked_records import DerivingRecord
from nest._traversal.kinds.records import declared_fields
from nest._traversal.kinds.sequences import StandardSequence


class _Unlinked(Kind):
    """Goes ahead of a standard kind among the bases."""

    def __init__(self, cls: type, base: Any, link: str) -> None:
        super().__init__(cls, base)  # type: ignore[call-arg]
        self._link, self.c_can_rebuild = link, False

    def settings(self, node: Any) -> Any:
        return (super().settings(node) or {}) | {self._link: None}


class UnlinkedMapping(_Unlinked, StandardMapping):
    pass


class UnlinkedSequence(_Unlinked, StandardSequence):
    pass


class MappedRow(DerivingRecord):
    """A dataclass that SQLAlchemy maps. A rebuild is a new row, which is in no session."""

    def __init__(self, cls: type, told: tuple[str, ...] = (), passes_over: bool = False) -> None:
        super().__init__(cls, told, passes_over)
        names = [field.name for field in declared_fields(cls)]
        self._attributes = Attributes(cls, skipped=[*names, "_sa_instance_state"])
        self._write = _write_column


def _write_column(row: Any, name: str, value: object) -> None:
    manager = type(row)._sa_class_manager
    if "_sa_instance_state" not in vars(row):
        manager.mapper.registry.configure(cascade=True)
        manager.setup_instance(row)
    if name in manager.mapper.relationships:
        setattr(row, name, value)
    else:  # Around its validators. An INSERT reads the values from here.
        vars(row)[name] = value
        if name in manager:
            sys.modules["sqlalchemy.orm.attributes"].flag_modified(row, name)
