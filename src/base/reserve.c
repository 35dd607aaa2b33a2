#include "base/reserve.h"

#include "base/platform.h"

#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* A region is not touched until it is needed, so it costs no memory. */
enum { USUAL_BYTES = 64 << 20, LEAST_BYTES = 4 << 20 };

typedef struct region {
    struct region *older;
    size_t size, used, blocks;
    alignas(max_align_t) char data[];
} region;

typedef struct {
    size_t size;
    alignas(max_align_t) char data[];
} lent_block;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static region *newest; /* older ones stay until their last block is freed */
static shortage_listener *listeners;
static atomic_size_t room, lent_count; /* so that the usual paths take no lock */

static void acquire(void) {
    pthread_mutex_lock(&lock);
}

static void release(void) {
    room = newest ? newest->size - newest->used : 0;
    pthread_mutex_unlock(&lock);
}

static void release_in_child(void) {
    listeners = NULL;
    release();
}

__attribute__((constructor)) static void prepare_for_forks(void) {
    pthread_atfork(acquire, release, release_in_child);
}

/* The functions from here to `lend` run under the lock. */

static void drop_unused_regions(void) {
    for (region **at = &newest->older; *at;) {
        region *r = *at;
        if (r->blocks) {
            at = &r->older;
            continue;
        }
        *at = r->older;
        munmap(r, sizeof *r + r->size);
    }
}

static bool add_region(size_t size, int fd) {
    region *r = mmap(NULL, sizeof *r + size, PROT_READ | PROT_WRITE,
                     fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd, 0);
    if (r == MAP_FAILED) return false;
    *r = (region){.older = newest, .size = size};
    newest = r;
    drop_unused_regions();
    return true;
}

/* A file's pages count towards neither `ulimit -d` nor the kernel's limit on overcommitting. */
static bool add_region_in_file(size_t size) {
    FILE *file = tmpfile();
    bool is_added = file && platform_allocate(fileno(file), sizeof(region) + size) == 0 &&
                    add_region(size, fileno(file));
    if (file) fclose(file);
    return is_added;
}

static bool has_room(size_t size) {
    return newest && newest->size - newest->used >= size;
}

static void *lend(size_t size) {
    acquire();
    for (shortage_listener *it = listeners; it; it = it->next) it->notify(it->context);
    size_t whole = (sizeof(lent_block) + size + alignof(max_align_t) - 1) & -alignof(max_align_t);
    if (size > SIZE_MAX / 4 || !(has_room(whole) || add_region(whole + LEAST_BYTES, -1) ||
                                 add_region_in_file(whole + USUAL_BYTES))) {
        fputs("silt: out of memory, and of its reserve\n", stderr);
        abort();
    }
    lent_block *block = (lent_block *)(newest->data + newest->used);
    block->size = size;
    newest->used += whole;
    newest->blocks++;
    lent_count++;
    release();
    return block->data;
}

static region *lender_of(const void *block) {
    if (lent_count == 0) return NULL;
    acquire();
    region *r = newest;
    while (r && (uintptr_t)block - (uintptr_t)r->data >= r->size) r = r->older;
    release();
    return r;
}

static bool set_aside(size_t size) {
    if (room >= size) return true;
    acquire();
    bool is_there = has_room(size) || add_region(size, -1);
    release();
    return is_there;
}

/* What grows, doubles: the reserve should have room for a large block's next step. */
static void *expect_growth(void *block, size_t size) {
    if (size > USUAL_BYTES / 4) set_aside(4 * size);
    return block;
}

void *sure_alloc(size_t size) {
    void *block = malloc(size ? size : 1);
    return block ? expect_growth(block, size) : lend(size);
}

void *sure_zeroed(size_t size) {
    return memset(sure_alloc(size), 0, size);
}

void *sure_aligned(size_t alignment, size_t size) {
    void *block;
    if (posix_memalign(&block, alignment, size ? size : 1) == 0) return block;
    char *lent = lend(size + alignment);
    return lent + (-(uintptr_t)lent & (alignment - 1));
}

void *sure_realloc(void *block, size_t size) {
    if (!block) return sure_alloc(size);
    bool is_lent = lender_of(block) != NULL;
    void *moved = is_lent ? NULL : realloc(block, size ? size : 1);
    if (moved) return expect_growth(moved, size);
    size_t old_size = is_lent ? ((lent_block *)block - 1)->size : platform_block_size(block);
    moved =
        memcpy(is_lent ? sure_alloc(size) : lend(size), block, old_size < size ? old_size : size);
    sure_free(block);
    return moved;
}

void sure_free(void *block) {
    region *r = lender_of(block);
    if (!r) {
        free(block);
        return;
    }
    acquire();
    lent_count--;
    if (--r->blocks == 0) r->used = 0;
    drop_unused_regions();
    release();
}

silt_status reserve_refill(size_t expected, silt_error *err) {
    for (size_t spare = USUAL_BYTES; spare >= LEAST_BYTES; spare /= 2)
        if (room >= expected + spare / 2 || set_aside(expected + spare)) return SILT_OK;
    return error_set(err, SILT_LIMIT, "Free memory, or raise the process's limit.",
                     "out of memory: there is too little to start a statement");
}

void reserve_listen(shortage_listener *listener) {
    acquire();
    listener->next = listeners;
    listeners = listener;
    release();
}

void reserve_stop_listening(shortage_listener *listener) {
    acquire();
    shortage_listener **at = &listeners;
    while (*at && *at != listener) at = &(*at)->next;
    if (*at) *at = listener->next;
    release();
}
