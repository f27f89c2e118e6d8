PREFIX ?= /usr/local
BUILD ?= build
CMAKE_FLAGS ?=
PYTHON ?= python3

# With paths relative to the checkout, another clone hits the same cache.
export CCACHE_BASEDIR := $(CURDIR)
IRON = $(abspath $(BUILD))/bin/iron
# A target runs this after it has installed its packages, so that CMake finds them.
CONFIGURE = cmake -S . -B "$(BUILD)" -G Ninja --log-level=WARNING \
  -DCMAKE_CXX_COMPILER_LAUNCHER="$$(command -v ccache)" $(CMAKE_FLAGS)

.PHONY: all setup configure demo test install package compare-with-apple bench lint format sanitize sanitize-threads fuzz

all: configure
	cmake --build "$(BUILD)" --target iron-cli iron-llvm-programs iron-host-programs iron-kernels iron-completions

setup:
	@scripts/install-packages build
	@scripts/install-packages metal
	@scripts/install-packages host
	@scripts/install-dispatch

configure: setup
	$(CONFIGURE)

# The first results need no LLVM, whose part takes a third of the build.
demo: configure
	cmake --build "$(BUILD)" --target iron-cli
	rm -rf "$(BUILD)/first" && "$(IRON)" init "$(BUILD)/first"
	cd "$(BUILD)/first" && "$(IRON)" test --device cpu && "$(IRON)" bench --device cpu
	cmake --build "$(BUILD)" --target iron-llvm-programs
	cd kernels && "$(IRON)" test --device cpu && "$(IRON)" bench --device cpu -v

test: setup
	@scripts/install-packages test
	python=$$(scripts/python-environment) && $(CONFIGURE) -DIRON_TEST_PYTHON="$$python"
	cmake --build "$(BUILD)"
	ctest --test-dir "$(BUILD)" --parallel "$$(getconf _NPROCESSORS_ONLN)" --verbose

install: all
	cmake --install "$(BUILD)" --prefix "$(PREFIX)"

package: all
	@scripts/install-packages package
	$(CONFIGURE)
	cpack --config "$(BUILD)/CPackConfig.cmake" -B "$(BUILD)/packages"
	rm -rf "$(BUILD)/wheel" && cmake --install "$(BUILD)" --strip --prefix "$(BUILD)/wheel" >/dev/null
	scripts/build-wheel "$(PYTHON)" "$(BUILD)/wheel" "$(BUILD)/packages"

compare-with-apple: all
	IRON_PREFIX="$(abspath $(BUILD))" PYTHONPATH=tests/cli/metal pytest -q -p against_apple -p no:cacheprovider \
	  tests/cli/metal -k "not cuda and not cpu and not against_apple"

bench: all
	@scripts/install-packages bench
	benchmarks/run "$(BUILD)"

lint:
	@scripts/install-packages lint
	@python=$$(scripts/python-environment) && $(MAKE) --no-print-directory configure BUILD="$(BUILD)/lint" \
	  CMAKE_FLAGS="-DIRON_UNITY_BUILD=OFF -DIRON_TEST_PYTHON='$$python'"
	scripts/lint.py "$(BUILD)/lint"

sanitize:
	scripts/sanitize address "$(BUILD)-address"

sanitize-threads:
	scripts/sanitize thread "$(BUILD)-thread"

fuzz:
	scripts/sanitize fuzz "$(BUILD)-address"

format:
	scripts/lint.py --format
