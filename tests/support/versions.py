"""For tests that need more of a package than its older releases have."""

import importlib.metadata
import re

import pytest


def _numbers(version):
    return [int(part) for part in re.findall(r"\d+", version)[:3]]


def has(package, version):
    return _numbers(importlib.metadata.version(package)) >= _numbers(version)


def since(package, version):
    """Return a mark that skips a test with an earlier release."""
    try:
        is_old = not has(package, version)
    except importlib.metadata.PackageNotFoundError:
        is_old = False  # Then the test's own import says so.
    return pytest.mark.skipif(is_old, reason=f"it needs {package} {version}")


def nnx_or_none():
    """Flax NNX 0.12 imports a private name that JAX 0.12 dropped."""
    try:
        from flax import nnx
    except ImportError:
        if not has("jax", "0.12"):
            raise
        return None
    return nnx
