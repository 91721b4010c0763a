"""Recognising another package's class by name, without importing the package."""

from __future__ import annotations

from nest._base.class_cache import cached_by_class


@cached_by_class
def class_names(cls: type) -> frozenset[str]:
    """Return "package.Name" for `cls` and each of its bases.

    Only the top-level package counts, since frameworks move classes between private modules.
    """
    return frozenset(
        f"{base.__module__.partition('.')[0]}.{base.__name__.rpartition('.')[2]}"
        for base in cls.__mro__
        # A proxy class may hold a property here, and a class made by exec() nothing.
        if isinstance(getattr(base, "__module__", None), str)
    )
