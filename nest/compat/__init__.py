"""Drop-in replacements: `tf_nest`, `tf_data` and `dm_tree`. Import the one you need."""

__all__ = ["dm_tree", "tf_data", "tf_nest"]

from nest.compat import dm_tree, tf_data, tf_nest
