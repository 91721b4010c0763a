"""Node kinds: how each sort of container is taken apart and put together.

Other layers take what they need of them from here.
"""

from nest._traversal.kinds.attributes.in_common import (
    attributes_in_common,
    batch_extras,
    has_rows,
    is_derived,
    stale_attribute,
)
from nest._traversal.kinds.defaults import adopting_kind, default_kind, sequence_kind
from nest._traversal.kinds.foreign.composites import (
    SPARSE_FIELDS,
    TensorFlowRagged,
    TensorFlowSparse,
    composite_kind,
    is_tensorflow_composite,
)
from nest._traversal.kinds.kind import LEAF, MISSING, Kind, Node, Rows, Storage
from nest._traversal.kinds.other_containers import OtherSequence
from nest._traversal.kinds.records import is_attrs_class, is_namedtuple_class
from nest._traversal.kinds.sequences import RebuiltAsList
