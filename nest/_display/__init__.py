"""Showing a nest to a person."""
