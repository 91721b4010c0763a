"""Hand one of the fuzz targets to atheris. The other arguments are libFuzzer's."""

import sys

import atheris

with atheris.instrument_imports(include=["nest"]):
    import fuzz_targets

atheris.Setup([sys.argv[0], *sys.argv[2:]], fuzz_targets.TARGETS[sys.argv[1]])
atheris.Fuzz()
