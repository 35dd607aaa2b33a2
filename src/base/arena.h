/* arena.h: memory that is freed all at once, by whoever made the arena. Not thread-safe.
 *
 * Running out of memory stops every statement in the process (reserve.h), except in
 * arena_try_alloc, so check any size that came from input before passing it here. */
#pragma once

#include <stddef.h>

typedef struct arena arena;

arena *arena_new(void);
/* Runs the deferred calls, newest first, then frees the memory. Accepts NULL. */
void arena_free(arena *mem);
/* The same, but the arena can be used again. */
void arena_reset(arena *mem);
/* An arena that is freed with `parent`. One thread may use it while another uses the parent. */
arena *arena_child(arena *parent);

/* Zeroed, and aligned for any type. */
void *arena_alloc(arena *mem, size_t size) __attribute__((returns_nonnull));
void *arena_array(arena *mem, size_t count, size_t size) __attribute__((returns_nonnull));
/* Not zeroed and not aligned: for text. */
char *arena_bytes(arena *mem, size_t size) __attribute__((returns_nonnull));
/* Aligned, not zeroed; NULL when the memory cannot be had. */
void *arena_try_alloc(arena *mem, size_t size);
/* Like realloc, for a block of this arena. Large blocks leave no old copy behind. */
void *arena_grow(arena *mem, void *block, size_t old_size, size_t new_size)
    __attribute__((returns_nonnull));
/* Ties a foreign handle to the arena's life. */
void arena_defer(arena *mem, void (*cleanup)(void *), void *handle);

#define NEW(mem, type) ((type *)arena_alloc((mem), sizeof(type)))
#define NEW_ARRAY(mem, type, count) ((type *)arena_array((mem), (count), sizeof(type)))

/* A growing array: `typedef VEC(int) int_list; int_list v = {0}; VEC_PUSH(mem, &v, 7);`.
 * A push may move the items, so keep indexes rather than pointers (or copies of the VEC), and
 * always push with the same arena. */
#define VEC(type)                                                                                  \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }
void *vec_reserve(arena *mem, void *items, size_t count, size_t *capacity, size_t item_size)
    __attribute__((returns_nonnull));
#define VEC_PUSH(mem, vec, ...)                                                                    \
    do {                                                                                           \
        __typeof__(*(vec)->items) pushed_ = __VA_ARGS__;                                           \
        (vec)->items = vec_reserve((mem), (vec)->items, (vec)->count, &(vec)->capacity,            \
                                   sizeof(__typeof__(pushed_)));                                   \
        (vec)->items[(vec)->count++] = pushed_;                                                    \
    } while (0)
