# Each target makes the environment that it needs, and installs a clean build there.
# docs/contributing.md says what each one checks.
PYTHON ?= python3
FUZZ_SECONDS ?= 60
# Python 3.10 and PyTorch 2.6 are in test-oldest, and PyTorch 2.13 in test-frameworks.
PYTHONS := 3.12 3.13 3.14 3.14t 3.15
TORCHES := 2.8 2.10 2.12 2.14
# Each minor version of JAX, with releases of other packages from about its time. test-oldest has
# JAX 0.4, and test-frameworks the last for Python 3.11, which is 0.10. Flax needs a JAX before 0.12.
MIDDLE := jax-0.6+flax-0.11+transformers-4.57+tensordict-0.10
VERSIONS := jax-0.5+flax-0.10+transformers-4.46+tensordict-0.7 $(MIDDLE) \
    jax-0.7+flax-0.12+transformers-5.0+tensordict-0.13 jax-0.8+transformers-5.12+tensordict-0.15 \
    jax-0.9 jax-0.10 jax-0.11 jax-0.12

SOURCES := pyproject.toml $(shell find nest -type f ! -name '*.pyc' ! -name '*.so')
UV := .venv-pip/bin/uv
INSTALL = $(UV) pip install -q --python $(@D)/bin/python
CONDA = micromamba create -q -y --no-pyc -c conda-forge -p $(CURDIR)/$(@D)
# Another platform's packages are fetched as wheels, without running its Python.
INSTALL_FOR = $(UV) pip install -q --python .venv-pip/bin/python --python-version 3.11 \
    --only-binary :all: --group test --all-extras -r pyproject.toml --python-platform
PYTEST = $(<D)/bin/pytest -q
# Property tests draw their full count of examples once, on the C engine in `make test`.
BRIEF = $(PYTEST) --hypothesis-profile=brief
# Most modules of a framework are never imported, so Python compiles and caches them on first use.
unexport PYTHONDONTWRITEBYTECODE

# The framework tests that depend on the engine, and those that need the newest packages.
ON_BOTH_ENGINES := adopting containers real_containers real_samples rebuilding torch_compile
NEWEST_ONLY := porting private_names processes readme real_containers real_samples rebuilding \
    recipes standing_in
# Those that use none of the packages in VERSIONS, and the README's table, which is about today's.
UNVERSIONED := compiled_classes compiling cuda drop_ins other_arrays private_names processes \
    readme standing_in tf_data torch_compile

.PHONY: demo test test-frameworks test-oldest test-pythons test-torches test-release
.PHONY: test-versions test-middle test-windows test-arm build-macos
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

# Between the ends, only what depends on the interpreter. Those tests compare the engines too.
test-python-3.12 test-python-3.13 test-python-3.14: ONLY := tests/traversal tests/batching \
    $(addprefix tests/test_,introspection.py loading.py pickles.py)

test-python-%: .venv-python-%/installed
	.ci/build-engine $(<D) -fsyntax-only
	NEST_ENGINE=c $(BRIEF) $(ONLY)

test-torches: $(TORCHES:%=test-torch-%)

test-torch-%: .venv-torch-%/installed
	NEST_ENGINE=c $(PYTEST) tests/frameworks/test_torch_compile.py
	NEST_ENGINE=python $(PYTEST) tests/frameworks/test_torch_compile.py

test-versions: $(VERSIONS:%=test-with-%)

test-middle: test-with-$(MIDDLE)

test-with-%: .venv-with-%/installed
	NEST_ENGINE=c $(BRIEF) tests/frameworks --skip-missing-packages \
	    $(UNVERSIONED:%=--ignore=tests/frameworks/test_%.py)

# The last has NumPy 1.26, whose default integer is int32 there.
test-windows: test-windows-c test-windows-python test-windows-numpy1

test-windows-c test-windows-python: test-windows-%: .venv-windows/cross-built
	NEST_ENGINE=$* .ci/wine-python $(<D) -m pytest -q --hypothesis-profile=brief

test-windows-numpy1: .venv-windows-numpy1/cross-built
	NEST_ENGINE=c .ci/wine-python $(<D) -m pytest -q --hypothesis-profile=brief

test-arm: .venv-arm/cross-built
	NEST_ENGINE=c $(<D)/bin/qemu-python -P -m pytest -q --hypothesis-profile=brief
	NEST_ENGINE=python $(<D)/bin/qemu-python -P -m pytest -q --hypothesis-profile=brief tests/traversal

build-macos: .venv-macos/cross-built

test-release: .venv-release/tools
	.ci/check-release .venv-release

lint: .venv-lint/installed .venv-actionlint/tools
	.venv-lint/bin/ruff check .
	.venv-lint/bin/ruff format --check .
	.venv-lint/bin/mypy
	.venv-lint/bin/lint-imports --no-cache
	.ci/check-typing .venv-lint
	.ci/build-engine .venv-lint -O3
	.venv-actionlint/bin/actionlint .github/workflows/*.yml

sanitize: .venv-sanitize/installed
	.ci/sanitized .venv-sanitize $(PYTEST) tests/traversal tests/batching

docs: .venv-docs/tools
	.venv-docs/bin/mkdocs build --strict

bench: .venv-bench/installed
	NEST_ENGINE=c .venv-bench/bin/python benchmarks/run.py $(BENCH)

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
.venv-python-%/installed .venv-torch-%/installed .venv-with-%/installed: FORMAT := tar.gz
.venv-oldest/installed .venv-bench/installed .venv-sanitize/installed: FORMAT := tar.gz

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

# The lowest dependencies also have to load on the Pythons that came after them.
.venv-python-3.12/tools .venv-python-3.15/tools: .venv-python-%/tools: .venv-pip/uv-ready pyproject.toml
	$(CONDA) python=$*
	$(INSTALL) --group test
	$(INSTALL) --upgrade --resolution lowest-direct -r pyproject.toml
	touch $@

.venv-oldest/tools: .venv-pip/uv-ready pyproject.toml .ci/oldest-overrides.txt
	$(CONDA) python=3.10 'pytorch=2.6=cpu_generic*'
	$(INSTALL) --group oldest --overrides .ci/oldest-overrides.txt
	touch $@

# Part of the C is only compiled from Python 3.12.
.venv-sanitize/tools: .venv-pip/uv-ready pyproject.toml
	$(CONDA) python=3.13
	$(INSTALL) --group sanitize
	touch $@

.venv-bench/tools: .venv-pip/uv-ready pyproject.toml .ci/bench-overrides.txt
	$(CONDA) python=3.13 'pytorch=2.14=cpu*'
	$(INSTALL) --group frameworks --overrides .ci/bench-overrides.txt
	touch $@

.venv-torch-%/tools: .venv-pip/uv-ready pyproject.toml
	$(CONDA) 'pytorch=$*=cpu*'
	$(INSTALL) --group test
	touch $@

# "jax-0.6+flax-0.11" stands for jax==0.6.* and flax==0.11.*.
.venv-with-%/tools: .venv-pip/uv-ready pyproject.toml
	$(CONDA) python=3.12 'pytorch=2.13=cpu_generic*'
	$(INSTALL) --group frameworks $(patsubst %,'%.*',$(subst -,==,$(subst +, ,$*)))
	touch $@

.venv-actionlint/tools:
	$(CONDA) actionlint
	touch $@

.venv-%/cross-built: .venv-%/tools $(SOURCES)
	.ci/cross-build $(@D)
	touch $@

.venv-arm/cross-built .venv-macos/cross-built: .venv-cross/tools

.venv-windows-numpy1/tools: PINS := 'numpy==1.26.*'
.venv-windows/tools .venv-windows-numpy1/tools: .venv-pip/uv-ready pyproject.toml
	.ci/need-packages wine wine64 gcc-mingw-w64-x86-64
	$(CONDA) --platform win-64 python=3.11
	$(INSTALL_FOR) x86_64-pc-windows-msvc --target $(@D)/Lib/site-packages $(PINS)
	touch $@

.venv-arm/tools: .venv-pip/uv-ready pyproject.toml .ci/qemu-python
	.ci/need-packages qemu-user-static libc6-arm64-cross libstdc++6-arm64-cross libgcc-s1-arm64-cross
	$(CONDA) --platform linux-aarch64 python=3.11
	$(INSTALL_FOR) aarch64-manylinux_2_28 --target $(@D)/lib/python3.11/site-packages
	cp .ci/qemu-python $(@D)/bin
	touch $@

.venv-macos/tools:
	$(CONDA) --platform osx-arm64 --no-deps python=3.11
	touch $@
