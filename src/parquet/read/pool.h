/* pool.h: one thread's parquet_memory, which keeps the blocks given back to it for their next use.
 */
#pragma once

#include "parquet/memory.h"

enum { POOL_SIZES = 4 * 64 };

typedef struct {
    parquet_memory memory; /* what users of the pool take from */
    const parquet_memory *source;
    void *idle[POOL_SIZES]; /* for each size, a chain through the blocks' first bytes */
    size_t idle_bytes;
} block_pool;

/* The pool may not move afterwards. */
void pool_init(block_pool *pool, const parquet_memory *source);
/* Gives the idle blocks back to the source. */
void pool_drain(block_pool *pool);
