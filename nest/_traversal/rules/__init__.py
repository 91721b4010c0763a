"""Rules: which classes are nodes, in what order keys go, and when two containers match."""
