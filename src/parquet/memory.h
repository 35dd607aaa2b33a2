/* memory.h: where the buffers of pages and values come from, so that they count against a limit.
 * Threads may share one. Wherever a pointer to one is NULL, malloc serves. */
#pragma once

#include "base/error.h"

typedef struct {
    /* Aligned for any type, and not zeroed. Running out is an error, never an abort. */
    silt_status (*take)(void *context, size_t size, void **out, silt_error *err);
    void (*give_back)(void *context, void *block, size_t size);
    void *context;
} parquet_memory;

MUST_CHECK silt_status memory_take(const parquet_memory *memory, size_t size, void **out,
                                   silt_error *err);
void memory_give_back(const parquet_memory *memory, void *block, size_t size); /* accepts NULL */
