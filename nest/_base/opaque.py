"""The marker of nest's own leaf classes."""


class Opaque:
    """A base for classes that are leaves although they are built with attrs."""

    __slots__ = ()
