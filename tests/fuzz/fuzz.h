/* fuzz.h: what every fuzzer shares. A target defines fuzz_one, and asserts whatever must hold of
 * input that was accepted, such as that it survives being written and read again. */
#pragma once

#include "base/str.h"

#include <assert.h>

/* `input` does not end in a NUL, so reading past it is caught. `mem` is freed afterwards. */
void fuzz_one(arena *mem, str input);
