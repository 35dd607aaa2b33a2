/* reserve.h: allocation that does not fail, for code that has no way to report it.
 *
 * When malloc refuses, the block comes from address space that was set aside, and every listener is
 * told of the shortage. Each stops its statement as an interrupt would, so no code ever runs
 * without the memory that it asked for. Any thread may call these. */
#pragma once

#include "base/error.h"

#include <stddef.h>

/* As malloc, calloc, aligned_alloc, realloc and free. The last two also take a block of malloc's
 * own. */
void *sure_alloc(size_t size) __attribute__((returns_nonnull));
void *sure_zeroed(size_t size) __attribute__((returns_nonnull));
void *sure_aligned(size_t alignment, size_t size) __attribute__((returns_nonnull));
void *sure_realloc(void *block, size_t size) __attribute__((returns_nonnull));
void sure_free(void *block);

/* Call before a statement, with the bytes that it is known to need. Fails if there is not even
 * enough to stop on. */
MUST_CHECK silt_status reserve_refill(size_t expected, silt_error *err);

typedef struct shortage_listener {
    void (*notify)(void *context); /* must not allocate */
    void *context;
    struct shortage_listener *next;
} shortage_listener;

/* The listener is borrowed in between. A forked child has none of its parent's. */
void reserve_listen(shortage_listener *listener);
void reserve_stop_listening(shortage_listener *listener);
