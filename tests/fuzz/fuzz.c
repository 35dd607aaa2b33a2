#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    arena *mem = arena_new();
    fuzz_one(mem, (str){(const char *)data, size});
    arena_free(mem);
    return 0;
}
