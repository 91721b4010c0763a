"""Batching: work on whole nests of arrays."""
