"""Hand one of the fuzz targets to atheris. The other arguments are libFuzzer's."""

import sys

import atheris

with atheris.instrument_imports(include=["nest"]):
    from fuzz_targets import TARGETS

    target = TARGETS[sys.argv[1]]
    target(b"")  # So that what nest loads on first use is instrumented too.

atheris.Setup([sys.argv[0], *sys.argv[2:]], target)
atheris.Fuzz()
