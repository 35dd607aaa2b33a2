/* row_edit.h: turns "these rows go, those come" into files and actions, for UPDATE, DELETE and
 * MERGE. Rows that go are marked by position. Their files then get a deletion vector, or are
 * written again without them.
 *
 * Ownership: all of it lives until the statement ends. */
#pragma once

#include "command/rows/row_share.h"
#include "engine/write/splice.h"

typedef enum { MARK_UPDATED, MARK_DELETED, MARK_KINDS } mark_kind;

typedef struct {
    roaring64_bitmap_t *rows[MARK_KINDS]; /* NULL while there are none */
} file_marks;

/* Files, each with its position in the snapshot and a set of its rows. */
typedef struct {
    add_list files;
    VEC(int64_t) numbers;
    VEC(roaring64_bitmap_t *) rows;
} row_sets;
void row_sets_take(arena *mem, row_sets *to, const row_sets *from, size_t index);
splice_source *row_sets_as_sources(arena *mem, const row_sets *sets);

typedef struct row_patch row_patch;

typedef struct {
    writing *writing;
    row_share *share;       /* may be NULL */
    const file_list *files; /* the snapshot's */
    file_marks *marks;      /* one for each of `files` */
    add_list dropped;       /* files that go whole */
    bool tracks_rows, uses_vectors;
    bool *assigned;         /* for each column, whether an update sets it */
    const row_patch *patch; /* see row_patch.h; may be NULL */

    /* Queries from writer_rows. Where the table tracks rows, updated ones have SCAN_ROW_ID; with a
     * `patch`, SCAN_FILE and SCAN_ROW. */
    str_list updated_rows, inserted_rows;
    str_list unwritten_updates;
    bool rows_are_kept;
    bool updates_out_of_order; /* of file and row, as they were marked */
    int64_t last_file, last_row;

    int64_t updated, deleted, inserted, copied;
    bool miscounts; /* `deleted` lacks the rows of a dropped file that has no statistics */
    int64_t vectors_added, vectors_removed, vectors_updated;
    int64_t files_added, files_removed, bytes_removed; /* a new deletion vector counts as neither */
    int64_t started_ms, scanned_ms;
} row_edit;

MUST_CHECK silt_status row_edit_begin(writing *w, row_share *share, row_edit *out, silt_error *err);
/* Refuses an append-only table. A share leaves that to whoever commits it. */
MUST_CHECK silt_status row_edit_check_removable(const row_edit *edit, silt_error *err);
/* Deleting a row twice deletes it once. Any other second mark on a row is an error. */
MUST_CHECK silt_status row_edit_mark(row_edit *edit, int64_t file, int64_t row, mark_kind kind,
                                     silt_error *err);
/* Deletes all the rows of a file without opening it. Do not mix this with marks. */
void row_edit_drop_file(row_edit *edit, size_t file);
/* The marked files, with the rows of one kind of mark; MARK_KINDS stands for both. */
row_sets row_edit_marked(const row_edit *edit, mark_kind wanted);
/* Whether a file is written again by copying what it can, and not through a query. */
bool row_edit_splices(const row_edit *edit, const add_file *file);
/* For new rows that will be read twice, and must not draw other identities the second time. */
MUST_CHECK silt_status row_edit_keep_rows(row_edit *edit, silt_error *err);
/* Writes the files, change data included, and fills the writing's change. */
MUST_CHECK silt_status row_edit_apply(row_edit *edit, silt_error *err);
/* After that: gives the writing's RETURNING the rows that came and went. */
MUST_CHECK silt_status row_edit_return(const row_edit *edit, silt_error *err);

/* The metrics that the three statements share, under MERGE's names or the others'. Counts the rows
 * towards the statement's result. */
void row_edit_metrics(const row_edit *edit, bool is_merge);
