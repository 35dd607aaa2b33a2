/* reconcile.h: building a file list from an older one and the file actions since. For each logical
 * file, a path with its deletion vector, the newest action wins.
 *
 * Ownership: lists are counted, and keep alive the pools that their records live in. */
#pragma once

#include "log/files/file_list.h"
#include "log/files/file_record.h"
#include "log/replay/shared.h"

/* File actions in log order. Both the list and its records live in `pool`. */
typedef struct {
    shared_arena *pool;
    record_list records;
} file_changes;

struct file_list {
    shared_arena *self;
    const file_record **live, **tombstones;
    size_t live_count, tombstone_count;
    int64_t bytes;
    bool has_vectors;
    shared_arena **pools;
    size_t pool_count;
    size_t weight; /* roughly how many records the pools hold, dead ones included */
};

/* From a checkpoint's actions, which are reconciled already. */
file_list *file_list_of(const file_changes *state);
/* `base` is NULL for a table with no past. `changes` are oldest first. */
file_list *file_list_apply(const file_list *base, const file_changes *changes, size_t count,
                           str root);
/* Whether two of these records are about one logical file. */
bool records_repeat(const file_record *const *records, size_t count, str root);
size_t file_list_memory(const file_list *files);
void file_list_release(file_list *files); /* accepts NULL */
