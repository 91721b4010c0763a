"""Tensors: the only layer that calls a framework, and nest's own composite values."""
