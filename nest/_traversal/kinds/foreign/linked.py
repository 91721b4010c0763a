"""Containers that report each write to an owner, which a copy must not do."""

from __future__ import annotations

import sys
from typing import Any

from nest._base.importing import imported
from nest._traversal.kinds.attributes.access import Attributes
from nest._traversal.kinds.attributes.carrying import WithAttributes
from nest._traversal.kinds.construction import cannot_rebuild
from nest._traversal.kinds.initialisation.recipe import Recipe
from nest._traversal.kinds.mappings import StandardMapping
from nest._traversal.kinds.records import Record, declared_fields
from nest._traversal.kinds.sequences import StandardSequence


class _Unlinked(WithAttributes):
    """Goes ahead of a standard kind among the bases."""

    def __init__(self, cls: type, base: Any, link: str) -> None:
        super().__init__(cls, base)  # type: ignore[call-arg]
        self._link, self._is_native, self.c_can_rebuild = link, False, False

    def _state(self, node: Any) -> dict[Any, Any]:
        if not hasattr(node, self._link):
            raise cannot_rebuild(type(node), "nest cannot find its link to its owner")
        return super()._state(node) | {self._link: None}

    def _is_carried(self, name: str, value: object) -> bool:
        return name == self._link or super()._is_carried(name, value)


class UnlinkedMapping(_Unlinked, StandardMapping):
    pass


class UnlinkedSequence(_Unlinked, StandardSequence):
    pass


class MappedRow(Record):
    """A dataclass that SQLAlchemy maps. A rebuild is a new row, which is in no session."""

    def __init__(self, cls: type) -> None:
        super().__init__(cls, recipe=Recipe(cls, declared_fields(cls), only_hook=True))
        state = mapper_of(cls).class_manager.STATE_ATTR
        self._attributes = Attributes(cls, skipped=[*self._attributes.skipped, state])
        self._write = _write_column


def mapper_of(cls: type) -> Any:
    """Return None unless SQLAlchemy maps the class."""
    inspection = imported("sqlalchemy.inspection")
    return getattr(inspection, "inspect", None) and inspection.inspect(cls, raiseerr=False)


def _write_column(row: Any, name: str, value: object) -> None:
    manager = mapper_of(type(row)).class_manager
    if not manager.has_state(row):
        manager.mapper.registry.configure(cascade=True)
        manager.setup_instance(row)
    if name in manager.mapper.relationships:
        setattr(row, name, value)
    else:  # Around its validators. An INSERT reads the values from here.
        vars(row)[name] = value
        if name in manager:
            sys.modules["sqlalchemy.orm.attributes"].flag_modified(row, name)
