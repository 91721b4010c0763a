"""Walking nests.

Other layers come in by three doors: this module to walk a nest and read its plan, `operations`
for the public functions and layouts, and `kinds` to add a kind of container.
"""

from nest._traversal.engines.dynamo import constant, untraced
from nest._traversal.engines.plan import (
    Step,
    fold,
    leaf_path,
    places,
    rebuild,
    source_text,
    step_path,
)
from nest._traversal.engines.python_engine import (
    CONTAINERS,
    CONTAINERS_BUT_DICTS,
    EVERYTHING,
    Level,
)
from nest._traversal.engines.selected import Plan, Walker, join_column
from nest._traversal.engines.shared import ENTER, MAX_DEPTH, IsLeaf, too_deep
from nest._traversal.engines.tracing import all_are, are_within
from nest._traversal.rules.equality import INCOMPARABLE, same_context, same_value
from nest._traversal.rules.key_order import in_visiting_order
from nest._traversal.rules.matching import ANY_TYPES, SAME_TYPES, Matching, shallow_first
from nest._traversal.rules.registry import (
    DEFAULT,
    Registry,
    add_rule,
    in_batches,
    walker_of,
    walker_with,
)
from nest._traversal.rules.table import Rule
