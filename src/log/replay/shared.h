/* shared.h: an arena with several owners. The last one to let go frees it. */
#pragma once

#include "base/arena.h"

#include <stdatomic.h>

typedef struct {
    arena *mem;
    atomic_size_t owners;
    atomic_size_t record_bytes; /* for a pool of file records */
} shared_arena;

static inline shared_arena *shared_new(void) {
    arena *mem = arena_new();
    shared_arena *shared = NEW(mem, shared_arena);
    shared->mem = mem;
    atomic_init(&shared->owners, 1);
    return shared;
}

/* Both accept NULL. */
static inline shared_arena *shared_retain(shared_arena *shared) {
    if (shared) atomic_fetch_add(&shared->owners, 1);
    return shared;
}
static inline void shared_release(shared_arena *shared) {
    if (shared && atomic_fetch_sub(&shared->owners, 1) == 1) arena_free(shared->mem);
}
