/* splice.h: writing a table's files again without SQL, and without encoding what does not change.
 * Row groups and column chunks are copied where they can be, and encoded again where not.
 *
 * Each call appends to `out`, as writer_put does: a failure leaves none of its files behind. */
#pragma once

#include "engine/write/write.h"
#include "protocol/deletion_vector.h"

typedef struct {
    add_file file;                  /* its deletion vector is not looked at */
    const roaring64_bitmap_t *rows; /* by position in the file; may be NULL */
    int64_t number;                 /* writer_patch: its SCAN_FILE. These rise. */
    bool joins_previous;            /* writer_rewrite: goes into the same new file */
} splice_source;

/* False for a table whose files hold values that only a scan can work out, such as row ids. */
bool writer_can_splice(const writer *w);
/* Whether, besides, this file is large enough to be worth a new file of its own. */
bool writer_should_splice(const writer *w, const add_file *file);

/* Each source again, in order, without its `rows`. No rows, no file. */
MUST_CHECK silt_status writer_rewrite(writer *w, const splice_source *sources, size_t count,
                                      written_files *out, silt_error *err);

/* Each source again, with new values in its `rows` for `columns`, which are logical names and no
 * partition columns. `query` has SCAN_FILE, SCAN_ROW and those columns, for just those rows, in
 * order. Nothing is checked but that. */
MUST_CHECK silt_status writer_patch(writer *w, const splice_source *sources, size_t count,
                                    const str_list *columns, str query, written_files *out,
                                    silt_error *err);
