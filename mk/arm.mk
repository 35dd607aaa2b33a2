# The Parquet kernels for Arm64, under emulation. On an Arm64 machine `make test` runs them too.
.PHONY: test-arm
test-arm:
	@scripts/install-packages arm
	@mkdir -p $(BUILD)-arm
	aarch64-linux-gnu-gcc -std=gnu11 -O2 -Wall -Wextra -Werror -static -Isrc \
		src/parquet/kernels/*.c src/parquet/write/ranges.c \
		tests/unit/test_parquet_kernels.c -o $(BUILD)-arm/test_kernels
	qemu-aarch64 $(BUILD)-arm/test_kernels
ifneq ($(shell uname -m),aarch64)
test-all: test-arm
endif
