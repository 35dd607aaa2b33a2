#include "base/arena.h"

#include "base/reserve.h"

#include <stdalign.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#endif

enum {
    FIRST_BLOCK = 4 << 10,
    LAST_BLOCK = 1 << 20,
    LARGE = 32 << 10, /* from this size on, an allocation is a block of its own */
};

typedef struct block {
    struct block *next, **link; /* `link` is what points here, so that realloc can move us */
    alignas(max_align_t) char data[];
} block;

typedef struct deferred {
    struct deferred *next;
    void (*cleanup)(void *);
    void *handle;
} deferred;

struct arena {
    block *blocks;
    deferred *cleanups;
    char *free_start;
    size_t free_size, next_block_size;
};

static size_t block_bytes(size_t size) {
    return size < SIZE_MAX / 2 ? sizeof(block) + size : SIZE_MAX / 2;
}

static char *add_block(arena *mem, size_t size, bool may_fail) {
    block *b = may_fail ? malloc(block_bytes(size)) : sure_alloc(block_bytes(size));
    if (!b) return NULL;
    b->next = mem->blocks;
    b->link = &mem->blocks;
    if (b->next) b->next->link = &b->next;
    mem->blocks = b;
    return b->data;
}

static char *take(arena *mem, size_t size, size_t alignment) {
    if (size >= LARGE) return add_block(mem, size, false);
    size_t padding = -(uintptr_t)mem->free_start & (alignment - 1);
    if (!mem->free_start || padding + size > mem->free_size) {
        size_t block_size = mem->next_block_size ? mem->next_block_size : FIRST_BLOCK;
        while (block_size < size) block_size *= 2;
        char *data = add_block(mem, block_size, false);
        ASAN_POISON_MEMORY_REGION(data, block_size);
        mem->free_start = data;
        mem->free_size = block_size;
        mem->next_block_size = block_size < LAST_BLOCK ? block_size * 2 : block_size;
        padding = 0;
    }
    char *start = mem->free_start + padding;
    mem->free_start = start + size;
    mem->free_size -= padding + size;
    ASAN_UNPOISON_MEMORY_REGION(start, size);
    return start;
}

arena *arena_new(void) {
    return sure_zeroed(sizeof(arena));
}

void arena_reset(arena *mem) {
    while (mem->cleanups) { /* a cleanup may allocate here, and defer more */
        deferred *d = mem->cleanups;
        mem->cleanups = d->next;
        d->cleanup(d->handle);
    }
    for (block *b = mem->blocks, *next; b; b = next) {
        next = b->next;
        sure_free(b);
    }
    *mem = (arena){0};
}

void arena_free(arena *mem) {
    if (!mem) return;
    arena_reset(mem);
    sure_free(mem);
}

static void free_child(void *child) {
    arena_free(child);
}

arena *arena_child(arena *parent) {
    arena *child = arena_new();
    arena_defer(parent, free_child, child);
    return child;
}

void *arena_try_alloc(arena *mem, size_t size) {
    return size >= LARGE ? add_block(mem, size, true) : take(mem, size, alignof(max_align_t));
}

void *arena_alloc(arena *mem, size_t size) {
    return memset(take(mem, size, alignof(max_align_t)), 0, size);
}

static size_t product(size_t count, size_t size) {
    size_t total;
    return __builtin_mul_overflow(count, size, &total) ? SIZE_MAX : total;
}

void *arena_array(arena *mem, size_t count, size_t size) {
    return arena_alloc(mem, product(count, size));
}

char *arena_bytes(arena *mem, size_t size) {
    return take(mem, size, 1);
}

void *arena_grow(arena *mem, void *old, size_t old_size, size_t new_size) {
    if (old && new_size <= old_size) return old;
    if (!old || old_size < LARGE) {
        void *grown = take(mem, new_size, alignof(max_align_t));
        return old ? memcpy(grown, old, old_size) : grown;
    }
    block *b = (block *)((char *)old - offsetof(block, data));
    b = sure_realloc(b, block_bytes(new_size));
    *b->link = b;
    if (b->next) b->next->link = &b->next;
    return b->data;
}

void arena_defer(arena *mem, void (*cleanup)(void *), void *handle) {
    deferred *d = NEW(mem, deferred);
    *d = (deferred){.next = mem->cleanups, .cleanup = cleanup, .handle = handle};
    mem->cleanups = d;
}

void *vec_reserve(arena *mem, void *items, size_t count, size_t *capacity, size_t item_size) {
    if (count < *capacity) return items;
    size_t wanted = count ? count * 2 : 4;
    void *grown;
    if (count == *capacity) {
        grown = arena_grow(mem, items, count * item_size, product(wanted, item_size));
    } else { /* a view of items that are not ours, made without a capacity */
        grown = memcpy(arena_array(mem, wanted, item_size), items, count * item_size);
    }
    *capacity = wanted;
    return grown;
}
