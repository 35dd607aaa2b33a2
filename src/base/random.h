/* random.h: unpredictable values from the kernel, so forked processes never share them. */
#pragma once

#include "base/str.h"

enum { UUID_BYTES = 16 };

uint64_t random_u64(void);
void uuid_generate(uint8_t out[UUID_BYTES]);
str uuid_format(arena *mem, const uint8_t bytes[UUID_BYTES]);
str uuid_new(arena *mem); /* generated and formatted */
