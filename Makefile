# Each target makes the environment that it needs, and installs a clean build there.
# docs/contributing.md says what each one checks.
PYTHON ?= python3
FUZZ_SECONDS ?= 60
# Python 3.10 and PyTorch 2.6 are in test-oldest, and PyTorch 2.13 in test-frameworks.
PYTHONS := 3.12 3.13 3.14 3.14t 3.15
TORCHES := 2.8 2.10 2.12 2.14

SOURCES := pyproject.toml $(shell find nest -type f ! -name '*.pyc' ! -name '*.so')
UV := .venv-pip/bin/uv
INSTALL = $(UV) pip install -q --python $(@D)/bin/python
CONDA = micromamba create -q -y --no-pyc -c conda-forge -p $(CURDIR)/$(@D)
PYTEST = $(<D)/bin/pytest -q
# Property tests draw their full count of examples once, on the C engine in `make test`.
BRIEF = $(PYTEST) --hypothesis-profile=brief
# Most modules of a framework are never imported, so Python compiles and caches them on first use.
unexport PYTHONDONTWRITEBYTECODE

# The framework tests that depend on the engine, and those that need the newest packages.
ON_BOTH_ENGINES := adopting containers real_containers real_samples rebuilding torch_compile
NEWEST_ONLY := porting processes real_containers real_samples rebuilding recipes standing_in

.PHONY: demo test test-frameworks test-oldest test-pythons test-torches test-release
.PHONY: lint sanitize docs bench coverage fuzz clean
.SECONDARY:

demo: .venv-demo/installed
	NEST_ENGINE=c .venv-demo/bin/python examples/demo.py

# Once for each engine, side by side.
test: .venv-test/installed
	NEST_ENGINE=python $(BRIEF) > .venv-test/python.log 2>&1 & \
	NEST_ENGINE=c $(PYTEST); c=$$?; \
	wait $$!; python=$$?; cat .venv-test/python.log; test $$c$$python = 00

# Compiled into one graph, nest runs on the Python engine whichever is chosen.
test-frameworks: .venv-frameworks/installed
	NEST_ENGINE=c $(PYTEST) tests/frameworks
	NEST_ENGINE=python $(PYTEST) $(ON_BOTH_ENGINES:%=tests/frameworks/test_%.py) \
	    -k 'not one_graph'

# Two environments: one has the lowest versions of nest's own dependencies, one the frameworks'.
test-oldest: test-oldest-frameworks test-python-3.10

test-oldest-frameworks: .venv-oldest/installed
	NEST_ENGINE=c $(BRIEF) tests/frameworks --skip-missing-packages \
	    $(NEWEST_ONLY:%=--ignore=tests/frameworks/test_%.py)

test-pythons: $(PYTHONS:%=test-python-%)

test-python-%: .venv-python-%/installed
	.ci/build-engine $(<D) -fsyntax-only
	NEST_ENGINE=c $(BRIEF)
	NEST_ENGINE=python $(BRIEF) tests/traversal

test-torches: $(TORCHES:%=test-torch-%)

test-torch-%: .venv-torch-%/installed
	NEST_ENGINE=c $(PYTEST) tests/frameworks/test_torch_compile.py
	NEST_ENGINE=python $(PYTEST) tests/frameworks/test_torch_compile.py

test-release: .venv-release/tools
	.ci/check-release .venv-release

lint: .venv-lint/installed
	.venv-lint/bin/ruff check .
	.venv-lint/bin/ruff format --check .
	.venv-lint/bin/mypy
	.venv-lint/bin/lint-imports --no-cache
	.ci/check-typing .venv-lint
	.ci/build-engine .venv-lint -O3

sanitize: .venv-sanitize/installed
	.ci/sanitized .venv-sanitize $(PYTEST) tests/traversal

docs: .venv-docs/tools
	.venv-docs/bin/mkdocs build --strict

bench: .venv-frameworks/installed
	NEST_ENGINE=c .venv-frameworks/bin/python benchmarks/run.py $(BENCH)

coverage: .venv-frameworks/installed
	.ci/measure-coverage .venv-frameworks

fuzz: .venv-fuzz/installed
	tests/fuzz/run .venv-fuzz $(FUZZ_SECONDS) $(FUZZ_TARGETS)

clean:
	rm -rf .venv-* build dist site *.egg-info

# One installer and one build serve all the environments.
.venv-pip/uv-ready:
	$(PYTHON) -m venv .venv-pip
	.venv-pip/bin/python -m pip install -q 'uv>=0.10'
	touch $@

# The wheel is built from the source archive, so its extension is never a stale one out of build/.
.venv-pip/dist: .venv-pip/uv-ready $(SOURCES)
	rm -rf $@
	$(UV) build -q --python .venv-pip/bin/python --out-dir $@

# Another Python has to compile its own extension.
FORMAT := whl
.venv-python-%/installed .venv-torch-%/installed: FORMAT := tar.gz
.venv-oldest/installed: FORMAT := tar.gz

.venv-%/installed: .venv-%/tools .venv-pip/dist
	$(INSTALL) --reinstall-package nest-structures "$$(echo .venv-pip/dist/*.$(FORMAT))[arrays,testing]"
	touch $@

.venv-%/tools: .venv-pip/uv-ready pyproject.toml
	$(PYTHON) -m venv --without-pip $(@D)
	$(INSTALL) --group $*
	touch $@

# pip fetches PyTorch, since pip's settings are where a machine names its CPU build.
.venv-frameworks/tools: .venv-pip/uv-ready pyproject.toml
	$(PYTHON) -m venv --without-pip $(@D)
	.venv-pip/bin/python -m pip download -q --no-deps --dest $(@D)/wheels \
	    $(shell grep -o 'torch==[0-9.]*' pyproject.toml)
	$(INSTALL) --find-links $(@D)/wheels --group frameworks
	touch $@

.venv-python-%/tools: .venv-pip/uv-ready pyproject.toml
	$(CONDA) $(if $(filter %t,$*),python-freethreading=$(*:t=),python=$*)
	$(INSTALL) --group test
	touch $@

.venv-python-3.10/tools: .venv-pip/uv-ready pyproject.toml
	$(CONDA) python=3.10
	$(INSTALL) --group test
	$(INSTALL) --upgrade --resolution lowest-direct --all-extras -r pyproject.toml
	touch $@

# The lowest attrs also has to load on a Python that came after it.
.venv-python-3.12/tools: .venv-pip/uv-ready pyproject.toml
	$(CONDA) python=3.12
	$(INSTALL) --group test
	$(INSTALL) --upgrade --resolution lowest-direct -r pyproject.toml
	touch $@

.venv-oldest/tools: .venv-pip/uv-ready pyproject.toml .ci/oldest-overrides.txt
	$(CONDA) python=3.10 'pytorch=2.6=cpu_generic*'
	$(INSTALL) --group oldest --overrides .ci/oldest-overrides.txt
	touch $@

.venv-torch-%/tools: .venv-pip/uv-ready pyproject.toml
	$(CONDA) 'pytorch=$*=cpu*'
	$(INSTALL) --group test
	touch $@
