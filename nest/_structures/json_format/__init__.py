"""The JSON form of structures, which docs/structures.md specifies."""

FORMAT = "nest.structure"
# A structure is written in the oldest version that holds it, so that older releases read it.
FIRST_VERSION = 1
VERSION_WITH_NAMES = 2
MAX_BYTES = 16 * 2**20
