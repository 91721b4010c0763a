"""Structures: descriptions of whole nests of tensors."""
