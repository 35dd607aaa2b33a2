#include "parquet/read/pool.h"

#include "parquet/buffer.h"

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#endif

/* Blocks come in four sizes for each power of two, from the least that a buffer asks for. */
enum { LEAST_BLOCK = 256, MOST_IDLE_BYTES = 64 << 20 };

static size_t block_size(size_t rank) {
    return (4 + rank % 4) << rank / 4;
}

static size_t rank_of(size_t size) {
    size_t last = (size > LEAST_BLOCK ? size : LEAST_BLOCK) - 1;
    size_t shift = 61 - (size_t)__builtin_clzll(last);
    return 4 * shift + (last >> shift) - 3;
}

static void release(block_pool *pool, void *block, size_t rank) {
    ASAN_UNPOISON_MEMORY_REGION(block, block_size(rank));
    memory_give_back(pool->source, block, block_size(rank));
}

static void *pop(block_pool *pool, size_t rank) {
    void *block = pool->idle[rank];
    pool->idle[rank] = *(void **)block;
    pool->idle_bytes -= block_size(rank);
    return block;
}

void pool_drain(block_pool *pool) {
    for (size_t rank = 0; pool->idle_bytes; rank++)
        while (pool->idle[rank]) release(pool, pop(pool, rank), rank);
}

static silt_status take(void *context, size_t size, void **out, silt_error *err) {
    block_pool *pool = context;
    size_t rank = rank_of(size);
    if (pool->idle[rank]) {
        *out = pop(pool, rank);
    } else if (memory_take(pool->source, block_size(rank), out, err) != SILT_OK) {
        pool_drain(pool);
        TRY(memory_take(pool->source, block_size(rank), out, err));
    }
    ASAN_POISON_MEMORY_REGION(*out, block_size(rank));
    ASAN_UNPOISON_MEMORY_REGION(*out, size);
    return SILT_OK;
}

static void give_back(void *context, void *block, size_t size) {
    block_pool *pool = context;
    size_t rank = rank_of(size);
    if (pool->idle_bytes + block_size(rank) > MOST_IDLE_BYTES) {
        release(pool, block, rank);
        return;
    }
    *(void **)block = pool->idle[rank];
    ASAN_POISON_MEMORY_REGION((void **)block + 1, block_size(rank) - sizeof(void *));
    pool->idle[rank] = block;
    pool->idle_bytes += block_size(rank);
}

void pool_init(block_pool *pool, const parquet_memory *source) {
    *pool = (block_pool){.memory = {take, give_back, pool}, .source = source};
}
