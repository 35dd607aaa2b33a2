#include "command/rows/row_edit.h"

#include "base/clock.h"
#include "base/uri.h"
#include "command/query/explain.h"
#include "command/rows/change_feed.h"
#include "command/rows/row_patch.h"
#include "engine/scan.h"
#include "log/files/vectors.h"
#include "protocol/stats.h"
#include "sql/quote.h"

enum { VECTOR_FILE_BYTES = 2 << 20, FEW_ROWS = 2048 };

void row_sets_take(arena *mem, row_sets *to, const row_sets *from, size_t index) {
    VEC_PUSH(mem, &to->files, from->files.items[index]);
    VEC_PUSH(mem, &to->numbers, from->numbers.items[index]);
    VEC_PUSH(mem, &to->rows, from->rows.items[index]);
}

splice_source *row_sets_as_sources(arena *mem, const row_sets *sets) {
    splice_source *sources = NEW_ARRAY(mem, splice_source, sets->files.count);
    for (size_t i = 0; i < sets->files.count; i++)
        sources[i] = (splice_source){.file = sets->files.items[i],
                                     .rows = sets->rows.items[i],
                                     .number = sets->numbers.items[i]};
    return sources;
}

bool row_edit_splices(const row_edit *edit, const add_file *file) {
    const writing *w = edit->writing;
    /* A new schema needs the scan's casts and NULLs. */
    return !edit->tracks_rows && !w->change.metadata && writer_should_splice(w->writer, file);
}

silt_status row_edit_begin(writing *w, row_share *share, row_edit *out, silt_error *err) {
    *out = (row_edit){
        .writing = w,
        .share = share,
        .tracks_rows =
            feature_enabled(w->target.protocol, w->target.metadata, FEATURE_ROW_TRACKING),
        .uses_vectors =
            feature_enabled(w->target.protocol, w->target.metadata, FEATURE_DELETION_VECTORS),
        .assigned = NEW_ARRAY(w->command->mem, bool, w->target.schema->fields.count),
        .started_ms = clock_steady_ms(),
    };
    TRY(snapshot_files(w->table->snapshot, &out->files, err));
    out->marks = NEW_ARRAY(w->command->mem, file_marks, file_list_count(out->files));
    if (share_is(share, SHARE_SURVEY))
        share->reached = NEW_ARRAY(w->command->mem, bool, file_list_count(out->files));
    return SILT_OK;
}

silt_status row_edit_check_removable(const row_edit *edit, silt_error *err) {
    txn *t = edit->writing->table->txn;
    return t ? txn_check_writable(t, true, err) : SILT_OK;
}

silt_status row_edit_mark(row_edit *edit, int64_t file, int64_t row, mark_kind kind,
                          silt_error *err) {
    if (file < 0 || (size_t)file >= file_list_count(edit->files)) return engine_foreign_value(err);
    roaring64_bitmap_t **rows = edit->marks[file].rows;
    if (!rows[kind]) rows[kind] = dv_new_bitmap(edit->writing->command->mem);
    bool is_new = roaring64_bitmap_add_checked(rows[kind], (uint64_t)row);
    const roaring64_bitmap_t *others = rows[kind == MARK_UPDATED ? MARK_DELETED : MARK_UPDATED];
    if ((kind == MARK_UPDATED && !is_new) ||
        (others && roaring64_bitmap_contains(others, (uint64_t)row)))
        return error_set(err, SILT_INVALID,
                         "Keep one source row for each key, for example with QUALIFY row_number() "
                         "OVER (PARTITION BY key ORDER BY ...) = 1.",
                         "multiple source rows matched the same row of table \"%.*s\" and would "
                         "update it, so the result is ambiguous",
                         STR_ARG(edit->writing->target.name));
    *(kind == MARK_UPDATED ? &edit->updated : &edit->deleted) += is_new;
    edit->updates_out_of_order |=
        file < edit->last_file || (file == edit->last_file && row < edit->last_row);
    edit->last_file = file;
    edit->last_row = row;
    return SILT_OK;
}

static void remove_whole(row_edit *edit, const add_file *file) {
    writing_remove(edit->writing, file, true);
    edit->files_removed++;
    edit->bytes_removed += file->size;
    edit->vectors_removed += file->deletion_vector != NULL;
}

void row_edit_drop_file(row_edit *edit, size_t file) {
    add_file whole = file_list_get(edit->files, file, edit->writing->command->mem);
    int64_t rows = 0;
    if (add_file_live_rows(&whole, &rows)) edit->deleted += rows;
    else edit->miscounts = true;
    VEC_PUSH(edit->writing->command->mem, &edit->dropped, whole);
}

row_sets row_edit_marked(const row_edit *edit, mark_kind wanted) {
    arena *mem = edit->writing->command->mem;
    row_sets sets = {0};
    for (size_t i = 0; i < file_list_count(edit->files); i++) {
        roaring64_bitmap_t *rows = NULL;
        for (mark_kind kind = 0; kind < MARK_KINDS; kind++) {
            if (!edit->marks[i].rows[kind] || (wanted != MARK_KINDS && wanted != kind)) continue;
            if (!rows) rows = dv_new_bitmap(mem);
            roaring64_bitmap_or_inplace(rows, edit->marks[i].rows[kind]);
        }
        if (!rows) continue;
        VEC_PUSH(mem, &sets.files, file_list_get(edit->files, i, mem));
        VEC_PUSH(mem, &sets.numbers, (int64_t)i);
        VEC_PUSH(mem, &sets.rows, rows);
    }
    return sets;
}

static silt_status add_deleted_before(const row_edit *edit, const row_sets *gone, silt_error *err) {
    arena *mem = edit->writing->command->mem;
    size_t count = gone->files.count;
    const dv_descriptor **descriptors = NEW_ARRAY(mem, const dv_descriptor *, count);
    roaring64_bitmap_t **before = NEW_ARRAY(mem, roaring64_bitmap_t *, count);
    for (size_t i = 0; i < count; i++) descriptors[i] = gone->files.items[i].deletion_vector;
    TRY(log_load_vectors(edit->writing->table->log, descriptors, count, mem, before, err));
    for (size_t i = 0; i < count; i++)
        if (before[i]) roaring64_bitmap_or_inplace(gone->rows.items[i], before[i]);
    return SILT_OK;
}

static silt_status put_vectors(const writing *w, const dv_file *vectors, silt_error *err) {
    if (w->table->txn) return txn_put_vectors(w->table->txn, vectors, err);
    str location = location_join(w->command->mem, w->target.root, vectors->name);
    silt_status status =
        store_put_new(w->command->files, location, strbuf_str(&vectors->content), NULL, err);
    return status == SILT_OUTCOME_UNKNOWN ? SILT_IO : status; /* no commit was tried */
}

static silt_status flush_vectors(const row_edit *edit, dv_file *vectors, silt_error *err) {
    if (vectors->name.ptr) TRY(put_vectors(edit->writing, vectors, err));
    *vectors = (dv_file){0};
    return SILT_OK;
}

static silt_status give_vector(row_edit *edit, add_file file, int64_t records,
                               roaring64_bitmap_t *rows, dv_file *vectors, silt_error *err) {
    writing *w = edit->writing;
    arena *mem = w->command->mem;
    writing_remove(w, &file, true);
    edit->vectors_added++;
    edit->vectors_removed += file.deletion_vector != NULL;
    edit->vectors_updated += file.deletion_vector != NULL;
    if (!vectors->name.ptr) *vectors = dv_file_new(mem);
    TRY(dv_file_add(vectors, rows, &file.deletion_vector, err));
    file.stats = stats_with_wide_bounds(mem, file.stats, records);
    file.data_change = true;
    VEC_PUSH(mem, &w->change.adds, file);
    return vectors->content.len > VECTOR_FILE_BYTES ? flush_vectors(edit, vectors, err) : SILT_OK;
}

/* Takes the marked rows out. `rewritten` gets the files whose other rows must be copied, with the
 * rows to leave behind. */
static silt_status take_out(row_edit *edit, const row_sets *patched, row_sets *rewritten,
                            silt_error *err) {
    writing *w = edit->writing;
    row_sets gone = row_edit_marked(edit, MARK_KINDS);
    TRY(add_deleted_before(edit, &gone, err));
    dv_file vectors = {0};
    for (size_t i = 0, next_patched = 0; i < gone.files.count; i++) {
        const add_file *file = &gone.files.items[i];
        if (next_patched < patched->files.count &&
            patched->numbers.items[next_patched] == gone.numbers.items[i]) {
            next_patched++;
            remove_whole(edit, file);
            continue;
        }
        roaring64_bitmap_t *rows = gone.rows.items[i];
        /* A file with a vector must state its row count, so one that does not is rewritten. */
        int64_t records = 0;
        bool counted = stats_num_records(file->stats, &records) && records > 0 &&
                       roaring64_bitmap_maximum(rows) < (uint64_t)records;
        bool emptied = counted && roaring64_bitmap_get_cardinality(rows) == (uint64_t)records;
        if (edit->uses_vectors && counted && !emptied) {
            TRY(give_vector(edit, *file, records, rows, &vectors, err));
            continue;
        }
        remove_whole(edit, file);
        if (!emptied) row_sets_take(w->command->mem, rewritten, &gone, i);
    }
    return flush_vectors(edit, &vectors, err);
}

/* Queries. */

typedef struct {
    arena *mem;
    str columns; /* the table's */
    str_list parts;
} row_union;

static row_union union_new(const row_edit *edit) {
    arena *mem = edit->writing->command->mem;
    return (row_union){.mem = mem, .columns = columns_listed(mem, edit->writing->target.schema)};
}

/* `more` is what follows the table's columns in the select list. */
static void union_add(row_union *u, const char *from, const char *more) {
    VEC_PUSH(u->mem, &u->parts,
             str_format(u->mem, "SELECT %s%s FROM %s", u->columns.ptr, more, from));
}

static void union_add_queries(row_union *u, const str_list *queries, const char *more) {
    for (size_t i = 0; i < queries->count; i++)
        union_add(u, str_format(u->mem, "(%.*s)", STR_ARG(queries->items[i])).ptr, more);
}

/* Reads with the schema that the statement leaves, which may have grown. */
static silt_status union_add_files(row_union *u, const row_edit *edit, const row_sets *sets,
                                   bool only_those, const char *more, silt_error *err) {
    if (sets->files.count == 0) return SILT_OK;
    const writing *w = edit->writing;
    scan_options options = {.files = sets->files.items,
                            .file_count = sets->files.count,
                            .rows = sets->rows.items,
                            .only_rows = only_those,
                            .with_row_tracking = edit->tracks_rows && !only_those};
    scan *rows = NULL;
    TRY(scan_add_files(w->command->engine, w->target.root, w->target.metadata, w->target.schema,
                       &options, &rows, err));
    union_add(u, scan_sql(rows), more);
    return SILT_OK;
}

static str union_sql(const row_union *u) {
    return str_join(u->mem, u->parts.items, u->parts.count, " UNION ALL ");
}

static silt_status union_put(const row_union *u, writing *w, put_options options, silt_error *err) {
    if (u->parts.count == 0) return SILT_OK;
    return writing_put(w, union_sql(u), &options, err);
}

static silt_status keep_rows(const row_edit *edit, str_list *queries, silt_error *err) {
    command *c = edit->writing->command;
    for (size_t i = 0; i < queries->count; i++) {
        str table = engine_scratch_table(c->engine);
        str keep = str_format(c->mem, "CREATE TEMP TABLE %s AS %.*s", table.ptr,
                              STR_ARG(queries->items[i]));
        TRY(writing_name_table(edit->writing, engine_exec(c->engine, keep, err), err));
        queries->items[i] = str_format(c->mem, "FROM %s", table.ptr);
    }
    return SILT_OK;
}

silt_status row_edit_keep_rows(row_edit *edit, silt_error *err) {
    if (edit->rows_are_kept) return SILT_OK;
    edit->rows_are_kept = true;
    TRY(keep_rows(edit, &edit->updated_rows, err));
    return keep_rows(edit, &edit->inserted_rows, err);
}

#define CHANGE_LABEL(type) ", '" type "' AS " CHANGE_TYPE_COLUMN
#define NO_ROW_ID ", CAST(NULL AS BIGINT) AS " SCAN_ROW_ID
#define NO_ROW_VERSION ", CAST(NULL AS BIGINT) AS " SCAN_ROW_VERSION

static silt_status write_data(row_edit *edit, const row_sets *rewritten, silt_error *err) {
    writing *w = edit->writing;
    bool tracks = edit->tracks_rows && (rewritten->files.count || edit->updated);
    row_union u = union_new(edit);
    TRY(union_add_files(&u, edit, rewritten, false,
                        tracks ? ", " SCAN_ROW_ID ", " SCAN_ROW_VERSION : "", err));
    union_add_queries(&u, &edit->unwritten_updates, tracks ? ", " SCAN_ROW_ID NO_ROW_VERSION : "");
    union_add_queries(&u, &edit->inserted_rows, tracks ? NO_ROW_ID NO_ROW_VERSION : "");

    bool small = rewritten->files.count == 0 && edit->updated + edit->inserted <= FEW_ROWS;
    return union_put(&u, w, (put_options){.row_tracking = tracks, .small = small}, err);
}

/* Writes those of the files that are spliced, and takes them out of `rewritten`. */
static silt_status splice_files(const row_edit *edit, row_sets *rewritten, silt_error *err) {
    writing *w = edit->writing;
    arena *mem = w->command->mem;
    row_sets spliced = {0}, others = {0};
    for (size_t i = 0; i < rewritten->files.count; i++)
        row_sets_take(mem, row_edit_splices(edit, &rewritten->files.items[i]) ? &spliced : &others,
                      rewritten, i);
    *rewritten = others;
    if (spliced.files.count == 0) return SILT_OK;
    written_files written = {0};
    TRY(writer_rewrite(w->writer, row_sets_as_sources(mem, &spliced), spliced.files.count, &written,
                       err));
    writing_add(w, &written, false);
    return SILT_OK;
}

static silt_status write_files(row_edit *edit, bool has_marks, silt_error *err) {
    writing *w = edit->writing;
    int64_t rows_before = w->rows;
    size_t files_before = w->change.adds.count;
    row_sets patched = {0}, rewritten = {0};
    edit->unwritten_updates = edit->updated_rows;
    TRY(patch_files(edit, &patched, err));
    if (has_marks) TRY(take_out(edit, &patched, &rewritten, err));
    TRY(splice_files(edit, &rewritten, err));
    TRY(write_data(edit, &rewritten, err));
    edit->copied = w->rows - rows_before - edit->updated - edit->inserted;
    edit->files_added = (int64_t)(w->change.adds.count - files_before) - edit->vectors_added;
    return SILT_OK;
}

static silt_status write_changes(const row_edit *edit, silt_error *err) {
    row_sets updated = row_edit_marked(edit, MARK_UPDATED),
             deleted = row_edit_marked(edit, MARK_DELETED);
    row_union u = union_new(edit);
    TRY(union_add_files(&u, edit, &deleted, true, CHANGE_LABEL("delete"), err));
    TRY(union_add_files(&u, edit, &updated, true, CHANGE_LABEL("update_preimage"), err));
    union_add_queries(&u, &edit->updated_rows, CHANGE_LABEL("update_postimage"));
    union_add_queries(&u, &edit->inserted_rows, CHANGE_LABEL("insert"));
    if (!edit->share) change_feed_watch(edit->writing);
    bool small = edit->updated + edit->deleted + edit->inserted <= FEW_ROWS;
    return union_put(&u, edit->writing, (put_options){.change_data = true, .small = small}, err);
}

static void return_union(const row_edit *edit, const char *action, const row_union *u) {
    writing *w = edit->writing;
    if (u->parts.count) returning_add(w->command, &w->returned, action, union_sql(u));
}

silt_status row_edit_return(const row_edit *edit, silt_error *err) {
    if (!edit->writing->returned.list.ptr) return SILT_OK;
    row_union updated = union_new(edit), inserted = union_new(edit), deleted = union_new(edit);
    union_add_queries(&updated, &edit->updated_rows, "");
    union_add_queries(&inserted, &edit->inserted_rows, "");
    row_sets marked = row_edit_marked(edit, MARK_DELETED);
    TRY(union_add_files(&deleted, edit, &marked, true, "", err));
    TRY(union_add_files(&deleted, edit, &(row_sets){.files = edit->dropped}, false, "", err));
    return_union(edit, "UPDATE", &updated);
    return_union(edit, "DELETE", &deleted);
    return_union(edit, "INSERT", &inserted);
    return SILT_OK;
}

silt_status row_edit_apply(row_edit *edit, silt_error *err) {
    writing *w = edit->writing;
    if (explain_is_dry(w->command) || share_is(edit->share, SHARE_SURVEY)) return SILT_OK;
    edit->scanned_ms = clock_steady_ms();
    for (size_t i = 0; i < edit->dropped.count; i++) remove_whole(edit, &edit->dropped.items[i]);
    bool has_marks = edit->dropped.count == 0 && edit->updated + edit->deleted > 0;
    if (has_marks) TRY(row_edit_check_removable(edit, err));
    /* Whole files that come or go tell the change feed enough, unless another share marks rows. */
    bool needs_feed = has_marks || (edit->share && edit->share->others_may_mark);
    bool has_feed = needs_feed && feature_enabled(w->target.protocol, w->target.metadata,
                                                  FEATURE_CHANGE_DATA_FEED);
    if (has_feed || w->returned.list.ptr) TRY(row_edit_keep_rows(edit, err));
    TRY(write_files(edit, has_marks, err));
    return has_feed ? write_changes(edit, err) : SILT_OK;
}

void row_edit_metrics(const row_edit *edit, bool is_merge) {
    writing *w = edit->writing;
    int64_t now = clock_steady_ms();
    const struct {
        const char *name, *merge_name;
        int64_t value;
    } metrics[] = {
        {"numRemovedFiles", "numTargetFilesRemoved", edit->files_removed},
        {"numRemovedBytes", "numTargetBytesRemoved", edit->bytes_removed},
        {"numAddedFiles", "numTargetFilesAdded", edit->files_added},
        {"numAddedBytes", "numTargetBytesAdded", w->bytes},
        {"numCopiedRows", "numTargetRowsCopied", edit->copied},
        {"numAddedChangeFiles", "numTargetChangeFilesAdded", (int64_t)w->change.change_files.count},
        {"numDeletionVectorsAdded", "numTargetDeletionVectorsAdded", edit->vectors_added},
        {"numDeletionVectorsRemoved", "numTargetDeletionVectorsRemoved", edit->vectors_removed},
        {"numDeletionVectorsUpdated", "numTargetDeletionVectorsUpdated", edit->vectors_updated},
        {"executionTimeMs", "executionTimeMs", now - edit->started_ms},
        {"scanTimeMs", "scanTimeMs", edit->scanned_ms - edit->started_ms},
        {"rewriteTimeMs", "rewriteTimeMs", now - edit->scanned_ms},
    };
    for (size_t i = 0; i < COUNT_OF(metrics); i++)
        txn_change_metric(w->command->mem, &w->change,
                          is_merge ? metrics[i].merge_name : metrics[i].name, metrics[i].value);
    int64_t rows = edit->updated + edit->deleted + edit->inserted;
    if (edit->share) edit->share->rows = rows;
    else session_count_rows(w->command->session, w->table, rows);
}
