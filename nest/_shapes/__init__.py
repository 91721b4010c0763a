"""Partly known sizes and shapes."""
