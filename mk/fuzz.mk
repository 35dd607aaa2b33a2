# libFuzzer on every parser, under AddressSanitizer and UndefinedBehaviorSanitizer.
.PHONY: fuzzers fuzz fuzz-long
# FUZZERS picks targets, as in: make fuzz-long FUZZERS='schema stats' FUZZ_SECONDS=3600
FUZZERS ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SECONDS ?= 600
FUZZ_FLAGS = -DCMAKE_C_COMPILER=clang -DSILT_SANITIZE=address -DSILT_WERROR=OFF -DCMAKE_BUILD_TYPE=Fuzz \
	-DCMAKE_C_FLAGS='-O1 -gline-tables-only -fsanitize=undefined,fuzzer-no-link'

fuzzers: setup
	@scripts/install-packages fuzz
	$(call compile,$(BUILD)-fuzz,$(FUZZERS:%=fuzz_%),$(FUZZ_FLAGS))

# The same inputs every time, so a failure in CI repeats anywhere.
fuzz: fuzzers
	@scripts/fuzz $(BUILD)-fuzz '-seed=1 -runs=20000' $(FUZZERS)

# Keeps what it finds in the build folder, and goes on from there next time.
fuzz-long: fuzzers
	@KEEP_CORPUS=1 scripts/fuzz $(BUILD)-fuzz -max_total_time=$(FUZZ_SECONDS) $(FUZZERS)
