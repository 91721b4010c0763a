"""The JSON form of structures, which docs/structures.md specifies."""
