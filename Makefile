# Each target first gets what it needs. docs/building.md describes them all.
PREFIX ?= /usr/local
BUILD ?= build
JOBS ?= $(shell nproc)
VENV = .deps/venv/bin
# PYTEST_FLAGS picks tests, as in: make test PYTEST_FLAGS='-k vacuum'
PYTEST = $(VENV)/python -m pytest --quiet --numprocesses=$(JOBS) $(PYTEST_FLAGS)
QUICK = not (slow or spark or unity or stores or long)
SOURCES = $(wildcard include src frontend adbc cli python examples tests bench)

# $(call compile,FOLDER,TARGETS[,CMAKE FLAGS])
define compile
@test -f $(1)/build.ninja || cmake -S . -B $(1) -G Ninja --log-level=WARNING $(CMAKE_FLAGS) $(3)
@cmake --build $(1) --parallel $(JOBS) --target $(2)
endef

.PHONY: all setup setup-test setup-servers setup-lint test-programs demo test test-all test-long \
	test-servers test-sanitized lint format install wheel clean
.NOTPARALLEL:

all: setup
	$(call compile,$(BUILD),all)

setup:
	@scripts/install-packages build

setup-test:
	@scripts/install-packages build test
	@scripts/install-requirements test

setup-servers: setup-test
	@scripts/install-packages servers
	@scripts/install-requirements servers
	@scripts/install-peer extension
	@scripts/fetch-servers
	@scripts/fetch-wheel-tools

setup-lint: setup-test
	@scripts/install-packages lint
	@scripts/install-requirements lint

# Configuring again picks up cmocka, which a plain `make` does without.
test-programs: setup-test all
	@cmake --log-level=WARNING $(BUILD) >/dev/null
	$(call compile,$(BUILD),unit_tests)

demo: all
	@scripts/demo $(BUILD)/silt $(BUILD)/demo

test: test-programs
	SILT_BUILD=$(BUILD) $(PYTEST) -m '$(QUICK)'

test-all: test test-sanitized test-servers

test-servers: setup-servers test-programs wheel
	SILT_BUILD=$(BUILD) SILT_WHEEL=$$(ls dist/silt_delta-*.whl) $(PYTEST) -m 'not long and not ($(QUICK))'

test-long: setup-servers test-programs
	SILT_BUILD=$(BUILD) $(PYTEST) -m long

# Python is not built with the sanitizer, so it needs the runtime preloaded, and it leaks by design.
# The programs that the tests start are checked for leaks.
test-sanitized: setup-test
	$(call compile,$(BUILD)-sanitized,all unit_tests,-DSILT_SANITIZE=ON -DCMAKE_BUILD_TYPE=Debug)
	SILT_BUILD=$(BUILD)-sanitized ASAN_OPTIONS=detect_leaks=0 \
	LD_PRELOAD="$$(cc -print-file-name=libasan.so) libstdc++.so.6" \
	$(PYTEST) --capture=sys -m '$(QUICK) and not unsanitized'

lint: setup-lint test-programs
	scripts/check-layers
	find $(SOURCES) -name '*.[ch]' -o -name '*.[ch]pp' | xargs clang-format --dry-run --Werror
	$(VENV)/ruff format --check --quiet
	$(VENV)/ruff check --quiet
	$(VENV)/mypy
	{ echo $(BUILD)/UnifiedSource.cpp; find $(SOURCES) -name '*.c' | xargs -n 8; } | \
		xargs -P $(JOBS) -L 1 clang-tidy --quiet -p $(BUILD) --extra-arg=-fno-caret-diagnostics

format: setup-lint
	find $(SOURCES) -name '*.[ch]' -o -name '*.[ch]pp' | xargs clang-format -i
	$(VENV)/ruff format --quiet

install: all
	cmake --install $(BUILD) --prefix $(PREFIX)

wheel: setup
	@scripts/build-wheel $(BUILD)-manylinux dist

clean:
	rm -rf $(BUILD) $(BUILD)-* dist

include $(wildcard mk/*.mk)
