"""Walking nests: node kinds, registries, the two engines, and the operations on top."""
