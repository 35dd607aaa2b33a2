# DuckDB is not built with the sanitizer, which therefore cannot see how it orders its own memory.
.PHONY: test-threads
test-threads: setup-test
	$(call compile,$(BUILD)-threads,test_threads,-DSILT_SANITIZE=thread -DCMAKE_BUILD_TYPE=Debug)
	cd $(BUILD)-threads && TSAN_OPTIONS=ignore_noninstrumented_modules=1 tests/unit/test_threads
test-all: test-threads
