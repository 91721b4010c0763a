"""The public functions, and `Layout`. Other layers take them from here."""

from nest._traversal.operations.core import is_nested, raise_for_bad_map
from nest._traversal.operations.differences import Pair, find_differences
from nest._traversal.operations.layout import Description, Layout, layout_of, plan_of
from nest._traversal.operations.registering import register_leaf
from nest._traversal.operations.rewriting import (
    MAP_TO_NONE,
    rewrite_bottom_up,
    rewrite_top_down,
)
