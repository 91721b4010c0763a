"""Containers that only their class's own initialisation can rebuild."""
