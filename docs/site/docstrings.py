"""A Griffe extension that prepares what the source says for the reference."""

import re

import griffe

EXAMPLE = re.compile(r"^>>> .*(?:\n.+)*", re.MULTILINE)


class ForReference(griffe.Extension):
    def on_instance(self, *, obj, **_):
        """Have Markdown show a docstring's examples as code."""
        if obj.docstring:
            obj.docstring.value = EXAMPLE.sub(r"```pycon\n\g<0>\n```", obj.docstring.value)

    def on_class_members(self, *, cls, **_):
        """A class's signature is read from `__init__`, which immutable classes lack."""
        if "__new__" in cls.members and "__init__" not in cls.members:
            cls.set_member(
                "__init__", griffe.Function("__init__", parameters=cls["__new__"].parameters)
            )
