"""Containers that only their class's own initialisation can rebuild."""

from typing import TYPE_CHECKING

from nest._base.importing import load_on_first_use

# Lists, tuples and dicts need none of this.
if TYPE_CHECKING:
    from nest._traversal.kinds.own_storage.containers import (
        FrozenDictSubclass,
        OtherMapping,
        OtherSequence,
        RebuiltAsList,
        RowsMapping,
    )
    from nest._traversal.kinds.own_storage.deriving import Deriving
    from nest._traversal.kinds.own_storage.hooked_records import DerivingRecord, HookedRecord
    from nest._traversal.kinds.own_storage.pure_records import PureRecord
    from nest._traversal.kinds.own_storage.subclasses import (
        DerivingMapping,
        DerivingNamedTuple,
        DerivingSequence,
    )
else:
    __getattr__ = load_on_first_use()
