"""Node kinds: how each sort of container is taken apart and put together.

Other layers take what they need of them from here.
"""

from typing import TYPE_CHECKING

from nest._base.importing import load_on_first_use
from nest._traversal.kinds.common_settings import can_have_settings, settings_in_common
from nest._traversal.kinds.defaults import adopting_kind, default_kind, sequence_kind
from nest._traversal.kinds.foreign.composites import (
    SPARSE_FIELDS,
    TensorFlowRagged,
    TensorFlowSparse,
    composite_kind,
)
from nest._traversal.kinds.kind import LEAF, MISSING, Kind, Node, Rows
from nest._traversal.kinds.records import is_attrs_class, is_namedtuple_class

if TYPE_CHECKING:
    from nest._traversal.kinds.own_storage.containers import OtherSequence, RebuiltAsList
else:
    __getattr__ = load_on_first_use()
