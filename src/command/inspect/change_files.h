/* change_files.h: the files, and the rows of them, that make up a table's changes over a range of
 * versions.
 *
 * Ownership: results live in the arena passed in. */
#pragma once

#include "engine/scan.h"
#include "log/log.h"

typedef struct {
    add_list files;
    VEC(scan_change) changes; /* one for each file */
} change_files;

typedef struct {
    change_files exact;
    /* Of versions that rewrote files without a change feed: rows that were only carried over are
     * here twice, as a delete and as an insert. */
    change_files to_cancel;
    /* A version that deleted rows and swapped columns of theirs for others, so that the deleted
     * rows read as NULL there; 0 if there is none. */
    int64_t replaced_at;
} change_set;

/* The changes from version `first` up to that of `last`, whose schema they are to be read with. */
MUST_CHECK silt_status change_files_find(snapshot *last, const log_tail *tail, int64_t first,
                                         arena *mem, change_set *out, silt_error *err);
