# Shortcuts over CMake. On Debian and Ubuntu each first installs what is missing. Programs land in build/bin/.

BUILD ?= build
CMAKE_FLAGS ?=
JOBS ?= $(shell nproc)
# The seed of the sample of tests that runs on the devices other than cpu.
SEED ?= 0
NU_VERSION ?= 0.111.0
CLANG_FORMAT ?= $(shell command -v clang-format-14 || echo clang-format)
CLANG_TIDY ?= $$(command -v clang-tidy-22 || echo clang-tidy)

TENURE := $(BUILD)/bin/tenure
VENV := $(BUILD)/venv
PYTHON := PYTHONPATH=$(abspath $(BUILD))/python $(VENV)/bin/python
WITH_PYTHON := -DTENURE_BUILD_PYTHON=ON -DPython_EXECUTABLE=$(abspath $(VENV))/bin/python
FIND_PLUGIN := $(PYTHON) -c 'import tenure; print(*tenure.pjrt.installed_plugins()[:1])'
WITH_PLUGIN := TENURE_PJRT_PLUGIN="$${TENURE_PJRT_PLUGIN:-$$($(FIND_PLUGIN))}"
SOURCE_FOLDERS := $(wildcard cmake include src cli nushell python bench examples tests tools)
CXX_FILES = $(shell find $(SOURCE_FOLDERS) -name '*.cpp' -o -name '*.hpp')
TYPED_PYTHON_FILES = $(shell find $(filter-out tests,$(SOURCE_FOLDERS)) -name '*.py' -o -name '*.pyi')

.PHONY: all configure configure-python demo build-tests test test-devices test-full test-area test-packages test-sanitized test-threads wheel test-wheel test-arm test-amd generate docs lint format bench clean
# Two installs or two builds must not run at once; each step is parallel by itself.
.NOTPARALLEL:

all: configure
	cmake --build $(BUILD) --parallel $(JOBS)

configure:
	@tools/install_packages.sh
	CMAKE_GENERATOR=Ninja cmake -S . -B $(BUILD) $(CMAKE_FLAGS)

# From then on the build has the Python package too, in build/python/.
configure-python: $(VENV)/test.installed
	@$(MAKE) --no-print-directory configure CMAKE_FLAGS='$(CMAKE_FLAGS) $(WITH_PYTHON)'

demo: configure
	cmake --build $(BUILD) --parallel $(JOBS) --target tenure_cli
	@mkdir -p $(BUILD)/demo
	$(TENURE) eval 'astype(4 * sin(arange(4096 * 1024) ** 1.5), float32).reshape(4096, 1024)' \
	  -o $(BUILD)/demo/logits.npy --force
	$(TENURE) eval 'e = exp(x - max(x, axis=1, keepdims=True)); e / sum(e, axis=1, keepdims=True)' \
	  x=$(BUILD)/demo/logits.npy -o $(BUILD)/demo/p.npy --force --explain
	$(TENURE) eval 'p, sum(p, axis=1)' p=$(BUILD)/demo/p.npy

# Vulkan is tested on its software driver at least, and under the validation layer; PJRT on XLA's plugin for CPUs. All
# suites share one cache of kernels.
test test-devices test-full test-area: export TENURE_VULKAN_VALIDATE ?= 1
test test-devices test-full test-area: export TENURE_CACHE_DIR = $(abspath $(BUILD))/test-cache
test test-devices test-full test-area: export TENURE_BIN = $(TENURE)
# This assembler knows all the GPUs that Tenure supports; CUDA 13's has dropped the oldest.
test test-devices test-full test-area test-sanitized: export TENURE_PTXAS = \
  $(shell ls $(abspath $(VENV))/lib/*/site-packages/nvidia/cuda_nvcc/bin/ptxas 2>/dev/null)
test test-devices test-area test-sanitized: export TENURE_TEST_SAMPLE = $(SEED)
test: export TENURE_TEST_PART = first
test-devices: export TENURE_TEST_PART = rest
test-devices: CTEST_FLAGS = -R conformance

build-tests:
	@tools/install_packages.sh python vulkan formats strace eigen
	@$(MAKE) --no-print-directory configure-python
	@tools/install_nushell.sh $(BUILD) $(NU_VERSION)
	cmake --build $(BUILD) --parallel $(JOBS)

# Many tests wait for a process or for the disk, so pytest gets one more worker than there are cores.
test test-devices test-full: build-tests
	$(WITH_PLUGIN) ctest --test-dir $(BUILD) --output-on-failure --parallel $(JOBS) $(CTEST_FLAGS)
	$(WITH_PLUGIN) $(PYTHON) -m pytest -q -rs -n $$(($(JOBS) + 1)) --dist worksteal tests --ignore tests/packages --ignore tests/wheel

test-area: build-tests
	$(WITH_PLUGIN) $(PYTHON) tools/test_area.py --build $(BUILD) --jobs $(JOBS) $(AREA)

# Each of these builds the library again: as a wheel, and within another project.
test-packages: $(VENV)/test.installed
	@tools/install_packages.sh
	$(VENV)/bin/python -m pytest -q -rs tests/packages

# The C++ tests, built by Clang with ASan and UBSan. The kernels are those of `test`, and so come from its
# cache. The library is not optimised, which would take longer than the tests do.
test-sanitized: configure-python
	@tools/install_packages.sh vulkan clang
	cmake --build $(BUILD) --parallel $(JOBS) --target tenure_python
	CMAKE_GENERATOR=Ninja cmake -S . -B $(BUILD)/sanitized $(CMAKE_FLAGS) -DCMAKE_CXX_COMPILER=clang++ \
	  -DCMAKE_BUILD_TYPE=None -DTENURE_SANITIZE=ON \
	  -DTENURE_TEST_CACHE_DIR=$(abspath $(BUILD))/test-cache
	cmake --build $(BUILD)/sanitized --parallel $(JOBS) --target conformance_tests internal_tests
	$(WITH_PLUGIN) ctest --test-dir $(BUILD)/sanitized --output-on-failure --parallel $(JOBS)

# ThreadSanitizer cannot follow the drivers' own threads, so a second run, on a sample, checks only Tenure's accesses.
test-threads: configure-python
	@tools/install_packages.sh vulkan clang
	cmake --build $(BUILD) --parallel $(JOBS) --target tenure_python
	CMAKE_GENERATOR=Ninja cmake -S . -B $(BUILD)/threads $(CMAKE_FLAGS) -DCMAKE_CXX_COMPILER=clang++ \
	  -DCMAKE_BUILD_TYPE=None -DTENURE_SANITIZE_THREADS=ON \
	  -DTENURE_TEST_CACHE_DIR=$(abspath $(BUILD))/test-cache
	cmake --build $(BUILD)/threads --parallel $(JOBS) --target conformance_tests internal_tests
	env -u TENURE_PJRT_PLUGIN GTEST_FILTER='-*cuda*:*Cuda*:*vulkan*:*Vulkan*:*pjrt*:*Pjrt*' \
	  ctest --test-dir $(BUILD)/threads --output-on-failure --parallel $(JOBS)
	$(WITH_PLUGIN) TENURE_TEST_SAMPLE=$(SEED) TENURE_TEST_DEVICES=vulkan,pjrt \
	  TSAN_OPTIONS=ignore_noninstrumented_modules=1:suppressions=$(abspath tests/support/foreign_races.txt) \
	  ctest --test-dir $(BUILD)/threads --output-on-failure --parallel $(JOBS) -R conformance

# The wheel that needs nothing but Python. It lands in build/wheel/dist/.
wheel:
	JOBS=$(JOBS) tools/build_wheel.sh $(BUILD)/wheel

test-wheel: wheel $(VENV)/test.installed
	@tools/install_packages.sh debootstrap vulkan
	TENURE_WHEEL_DIR=$(abspath $(BUILD))/wheel $(VENV)/bin/python -m pytest -q -rs tests/wheel

test-arm:
	JOBS=$(JOBS) tools/test_arm.sh $(BUILD)/arm

test-amd: build-tests
	JOBS=$(JOBS) tools/test_amd.sh $(BUILD)

# The second build copies the stubs into the package.
generate: configure-python
	cmake --build $(BUILD) --parallel $(JOBS) --target tenure_python
	$(PYTHON) tools/generate.py
	cmake --build $(BUILD) --parallel $(JOBS) --target tenure_python

# The manual as a web site. It compiles nothing, and fails on a broken link or a page that mkdocs.yml does not list.
docs: $(VENV)/docs.installed
	NO_MKDOCS_2_WARNING=1 $(VENV)/bin/mkdocs build --site-dir $(abspath $(BUILD))/site
	@echo "To read and search it: python3 -m http.server --bind 127.0.0.1 --directory $(BUILD)/site"

lint: configure-python $(VENV)/lint.installed
	@tools/install_packages.sh lint
	$(VENV)/bin/python tools/check_layers.py
	$(VENV)/bin/python tools/derive_coefficients.py --check
	$(VENV)/bin/python tools/derive_poseidon2.py --check
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy --strict $(TYPED_PYTHON_FILES)
	@echo clang-format
	@$(CLANG_FORMAT) --dry-run --Werror $(CXX_FILES)
	@echo clang-tidy
	@CMAKE_GENERATOR=Ninja cmake -S . -B $(BUILD)/lint --log-level=WARNING -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON \
	  $(WITH_PYTHON)
	@$(VENV)/bin/python tools/tidy.py $(BUILD)/lint --clang-tidy $(CLANG_TIDY) --jobs $(JOBS)

format: $(VENV)/lint.installed
	@tools/install_packages.sh lint
	@$(CLANG_FORMAT) -i $(CXX_FILES)
	$(VENV)/bin/ruff format .

bench: configure-python
	cmake --build $(BUILD) --parallel $(JOBS) --target tenure_cli tenure_python
	$(PYTHON) bench/run.py $(ARGS)

clean:
	rm -rf $(BUILD)

# mypy reads the packages that the tools import.
$(VENV)/lint.installed: $(VENV)/test.installed $(VENV)/docs.installed

$(VENV)/%.installed: tools/requirements-%.txt
	@tools/install_packages.sh python
	@test -x $(VENV)/bin/pip || python3 -m venv $(VENV)
	@echo "Installing into $(VENV):" $$(cut -d= -f1 $< | uniq)
	@$(VENV)/bin/pip install --quiet --disable-pip-version-check -r $<
	@touch $@
