# Each target makes the virtual environment that it needs, and installs a clean build there.
PYTHON ?= python3
FUZZ_SECONDS ?= 60

SOURCES := pyproject.toml $(shell find nest -type f ! -name '*.pyc' ! -name '*.so')
PIP := .venv-pip/bin/python -m pip
# Most modules of a framework are never imported, so Python compiles and caches them on first use.
INSTALL = $(PIP) --python .venv-$* install -q --no-compile
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-frameworks bench lint sanitize coverage fuzz test-release test-pythons clean
.SECONDARY:

demo: .venv-demo/installed
	NEST_ENGINE=c .venv-demo/bin/python examples/demo.py

# Once for each engine, side by side.
test: .venv-test/installed
	NEST_ENGINE=python .venv-test/bin/pytest -q > .venv-test/python.log 2>&1 & \
	NEST_ENGINE=c .venv-test/bin/pytest -q; c=$$?; \
	wait $$!; python=$$?; cat .venv-test/python.log; test $$c$$python = 00

test-frameworks: .venv-frameworks/installed
	NEST_ENGINE=c .venv-frameworks/bin/pytest -q tests/frameworks
	NEST_ENGINE=python .venv-frameworks/bin/pytest -q tests/frameworks

bench: .venv-frameworks/installed
	NEST_ENGINE=c .venv-frameworks/bin/python benchmarks/run.py $(BENCH)

lint: .venv-lint/installed
	.venv-lint/bin/ruff check .
	.venv-lint/bin/ruff format --check .
	.venv-lint/bin/mypy
	.ci/check-typing .venv-lint
	.ci/build-engine .venv-lint -O3

sanitize: .venv-sanitize/installed
	.ci/sanitized .venv-sanitize .venv-sanitize/bin/pytest -q tests/traversal

coverage: .venv-frameworks/installed
	.ci/measure-coverage .venv-frameworks

fuzz: .venv-fuzz/installed
	tests/fuzz/run .venv-fuzz $(FUZZ_SECONDS) $(FUZZ_TARGETS)

test-release: .venv-release/tools
	.ci/check-release .venv-release

test-pythons:
	.ci/test-pythons

clean:
	rm -rf .venv-* build dist *.egg-info

# One pip and one wheel serve all the environments.
.venv-pip/ready:
	$(PYTHON) -m venv .venv-pip
	$(PIP) install -q --upgrade 'pip>=25.1'
	touch $@

# setuptools would reuse a stale extension from build/ if the C no longer compiled.
.venv-pip/wheel: .venv-pip/ready $(SOURCES)
	rm -rf build $@
	$(PIP) wheel -q --no-deps --wheel-dir $@ .

.venv-%/tools: .venv-pip/ready pyproject.toml
	$(PYTHON) -m venv --without-pip .venv-$*
	$(INSTALL) --group $*
	touch $@

.venv-%/installed: .venv-%/tools .venv-pip/wheel
	$(INSTALL) --no-deps --force-reinstall .venv-pip/wheel/*.whl
	$(INSTALL) "$$(echo .venv-pip/wheel/*.whl)[arrays,testing]"
	touch $@
