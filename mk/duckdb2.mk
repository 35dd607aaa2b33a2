# The quick tests again, with the same build on DuckDB 2.0's library; see docs/duckdb-2.md.
.PHONY: setup-duckdb2 test-duckdb2
DUCKDB2 = $(abspath .deps/duckdb2)

setup-duckdb2: setup
	@scripts/fetch-library duckdb2

test-duckdb2: setup-duckdb2 test-programs
	SILT_BUILD=$(BUILD) LD_LIBRARY_PATH=$(DUCKDB2) PYTHONPATH=$(DUCKDB2)/python $(PYTEST) -m '$(QUICK)'
test-all: test-duckdb2
