"""Node kinds: how each sort of container is taken apart and put together."""
