# BENCH_FLAGS picks workloads and a size, as in: make bench BENCH_FLAGS='--scale 0.02 merge'
BENCH = SILT_BUILD=$(BUILD) PYTHONPATH=$(BUILD)/python $(VENV)/python -m bench --folder $(BUILD)/bench

.PHONY: setup-bench bench bench-atomic bench-publish

setup-bench: setup-test
	@scripts/install-packages servers
	@scripts/install-requirements bench
	@scripts/install-peer extension sail
	@scripts/fetch-jars spark
	@scripts/fetch-object-stores

bench: setup-bench all
	$(BENCH) $(BENCH_FLAGS)

bench-atomic: setup-bench all
	PYTHONPATH=$(BUILD)/python $(VENV)/python -m bench.atomic --folder $(BUILD)/bench-atomic $(BENCH_FLAGS)

# Writes the last run's table and chart into docs/performance.md.
bench-publish: setup-bench all
	$(BENCH) --publish $(BENCH_FLAGS)
