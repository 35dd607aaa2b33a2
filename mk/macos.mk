# Only compiles: nothing is linked or run. The headers of the wheel's libraries stand in for a Mac's.
.PHONY: test-macos
test-macos: all
	@scripts/fetch-wheel-tools
	@scripts/fetch-library yyjson roaring
	.deps/peers/wheel/bin/python scripts/compile-for-macos $(BUILD) .deps/yyjson .deps/roaring \
		.deps/manylinux/libraries/include .deps/manylinux/compilers/include/python3.10
test-all: test-macos
