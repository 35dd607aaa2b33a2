#include "command/upkeep/rewrite.h"

#include "base/map.h"
#include "base/platform.h"
#include "engine/scan.h"
#include "engine/write/splice.h"
#include "log/files/vectors.h"
#include "protocol/partition_key.h"
#include "protocol/property.h"

#include <inttypes.h>
#include <stdlib.h>

#define DEFAULT_FILE_BYTES (INT64_C(1) << 30) /* Spark's */

static silt_status group_by_partition(rewrite *r, const scan_read *selected, silt_error *err) {
    arena *mem = r->writing.command->mem;
    map places = {.mem = mem};
    const str_pairs *previous = NULL;
    size_t *place = NULL;
    for (size_t i = 0; i < selected->file_count; i++) {
        const str_pairs *values = file_list_partition(r->files, selected->files[i]);
        if (!place || values != previous) {
            partition_key found;
            TRY(partition_key_of(mem, r->writing.target.schema, values, &found, err));
            place = map_get(&places, found.text);
            if (!place) {
                place = NEW(mem, size_t);
                *place = r->partitions.count;
                map_put(&places, found.text, place);
                VEC_PUSH(mem, &r->partitions, (file_set){0});
            }
        }
        previous = values;
        VEC_PUSH(mem, &r->partitions.items[*place], selected->files[i]);
    }
    return SILT_OK;
}

int64_t rewrite_file_bytes(const table_metadata *metadata) {
    int64_t bytes = property_int(metadata, PROPERTY_TARGET_FILE_SIZE);
    return bytes > 0 ? bytes : DEFAULT_FILE_BYTES;
}

bool rewrite_is_possible(const table_schema *schema) {
    for (size_t i = 0; i < schema->fields.count; i++)
        if (!type_can_be_rewritten(schema->fields.items[i].type)) return false;
    return true;
}

silt_status rewrite_open(command *c, const char *operation, rewrite *r, silt_error *err) {
    TRY(session_check_upkeep(&r->table, UPKEEP_REORGANIZE, operation, err));
    TRY(writing_begin(c, &r->table, NULL, &r->writing, err));
    TRY(snapshot_files(r->table.snapshot, &r->files, err));
    r->file_bytes = rewrite_file_bytes(r->writing.target.metadata);
    r->writing.change.operation = operation;
    return SILT_OK;
}

silt_status rewrite_begin(command *c, const sql_statement *statement, const char *operation,
                          rewrite *out, silt_error *err) {
    *out = (rewrite){0};
    TRY(session_check_no_transaction(c->session, operation, err));
    TRY(command_write_table(c, &statement->target, &out->table, err));
    TRY(rewrite_open(c, operation, out, err));
    return rewrite_select(out, statement, err);
}

silt_status rewrite_select(rewrite *r, const sql_statement *statement, silt_error *err) {
    command *c = r->writing.command;
    str where = statement->optimize.where, condition = STR_NULL;
    txn_change_list(c->mem, &r->writing.change, "predicate", &where, where.ptr ? 1 : 0);
    if (where.ptr) TRY(command_bind(c, where, &condition, err));
    bool exact = false;
    scan_read selected;
    TRY(scan_match_partitions(c->engine, r->table.snapshot, sql_table_label(&statement->target),
                              condition, &exact, &selected, err));
    if (!exact)
        return error_set(err, SILT_INVALID, NULL,
                         "the WHERE of %s can use only partition columns of table \"%.*s\"",
                         r->writing.change.operation, STR_ARG(r->table.name));
    return group_by_partition(r, &selected, err);
}

double rewrite_deleted_share(const rewrite *r, size_t file) {
    const dv_descriptor *vector = file_list_vector(r->files, file);
    int64_t records = file_list_records(r->files, file);
    if (!vector) return 0;
    return records > vector->cardinality ? (double)vector->cardinality / (double)records : 1;
}

static int64_t live_bytes(const rewrite *r, size_t file) {
    return (int64_t)((double)file_list_size(r->files, file) * (1 - rewrite_deleted_share(r, file)));
}

/* Removes the files, and gives their rows, with the options for writing those. */
static silt_status take_files(rewrite *r, const size_t *files, size_t count, const char **rows,
                              put_options *options, silt_error *err) {
    writing *w = &r->writing;
    arena *mem = w->command->mem;
    add_file *taken = NEW_ARRAY(mem, add_file, count);
    for (size_t i = 0; i < count; i++) {
        taken[i] = file_list_get(r->files, files[i], mem);
        writing_remove(w, &taken[i], false);
    }
    bool row_tracking =
        feature_enabled(w->target.protocol, w->target.metadata, FEATURE_ROW_TRACKING);
    *options = (put_options){
        .row_tracking = row_tracking, .one_file = true, .partition = &taken[0].partition_values};
    scan_options all = {.files = taken, .file_count = count, .with_row_tracking = row_tracking};
    scan *s = NULL;
    TRY(scan_add(w->command->engine, r->table.snapshot, &all, &s, err));
    *rows = scan_sql(s);
    return SILT_OK;
}

/* Compaction. */

static int by_position(const void *a, const void *b) {
    size_t x = *(const size_t *)a, y = *(const size_t *)b;
    return (x > y) - (x < y);
}

static int by_size(const void *a, const void *b, void *context) {
    int64_t x = live_bytes(context, *(const size_t *)a),
            y = live_bytes(context, *(const size_t *)b);
    return x == y ? by_position(a, b) : (x > y) - (x < y);
}

void rewrite_pack(rewrite *r, file_set files, bool always) {
    if (files.count == 0) return;
    platform_sort(files.items, files.count, sizeof *files.items, by_size, r);
    for (size_t from = 0, to = 0; from < files.count; from = to) {
        int64_t room = r->file_bytes - live_bytes(r, files.items[to++]);
        while (to < files.count && live_bytes(r, files.items[to]) <= room)
            room -= live_bytes(r, files.items[to++]);
        file_set bin = {.items = &files.items[from], .count = to - from};
        if (!always && bin.count == 1 &&
            rewrite_deleted_share(r, bin.items[0]) <= MANY_DELETED_ROWS)
            continue;
        /* The order of arrival is often a useful one, such as that of time. */
        qsort(bin.items, bin.count, sizeof *bin.items, by_position);
        VEC_PUSH(r->writing.command->mem, &r->tasks, (rewrite_task){.files = bin});
    }
}

static void note_part(rewrite *r, size_t removes, size_t adds, bool keeps_order) {
    if (r->may_land_in_part)
        VEC_PUSH(r->writing.command->mem, &r->writing.change.rewrites,
                 (txn_rewrite){removes, adds, keeps_order});
}

/* As far as the log's row counts can tell. */
static bool has_rows_of(const rewrite *r, const add_file *file, const file_set *sources) {
    int64_t rows = 0;
    if (!add_file_live_rows(file, &rows)) return true;
    for (size_t i = 0; i < sources->count && rows >= 0; i++) {
        const dv_descriptor *vector = file_list_vector(r->files, sources->items[i]);
        int64_t records = file_list_records(r->files, sources->items[i]);
        if (records < 0) return true;
        rows -= records - (vector ? vector->cardinality : 0);
    }
    return rows == 0;
}

/* The files of each task become one, without passing through SQL. */
static silt_status join_files(rewrite *r, const rewrite_task *tasks, size_t count,
                              silt_error *err) {
    writing *w = &r->writing;
    arena *mem = w->command->mem;
    VEC(splice_source) sources = {0};
    for (size_t t = 0; t < count; t++)
        for (size_t i = 0; i < tasks[t].files.count; i++) {
            add_file file = file_list_get(r->files, tasks[t].files.items[i], mem);
            writing_remove(w, &file, false);
            VEC_PUSH(mem, &sources, (splice_source){.file = file, .joins_previous = i > 0});
        }
    const dv_descriptor **vectors = NEW_ARRAY(mem, const dv_descriptor *, sources.count);
    roaring64_bitmap_t **deleted = NEW_ARRAY(mem, roaring64_bitmap_t *, sources.count);
    for (size_t i = 0; i < sources.count; i++) vectors[i] = sources.items[i].file.deletion_vector;
    TRY(log_load_vectors(r->table.log, vectors, sources.count, mem, deleted, err));
    for (size_t i = 0; i < sources.count; i++) sources.items[i].rows = deleted[i];

    written_files written = {0};
    TRY(writing_name_table(
        w, writer_rewrite(w->writer, sources.items, sources.count, &written, err), err));
    writing_add(w, &written, false);
    bool paired = written.files.count == count;
    for (size_t t = 0; paired && t < count; t++)
        paired = has_rows_of(r, &written.files.items[t], &tasks[t].files);
    /* After a task with no row left, and so no file, they stand or fall together. */
    if (!paired) note_part(r, sources.count, written.files.count, false);
    for (size_t t = 0; paired && t < count; t++) note_part(r, tasks[t].files.count, 1, true);
    return SILT_OK;
}

static bool can_join(const rewrite *r, const rewrite_task *task) {
    return task->order.columns.count == 0 && writer_can_splice(r->writing.writer);
}

/* Sorting. */

/* Files of equal row counts leave no small last one. So the sorted rows are numbered in a scratch
 * table, which spills to disk, and each file takes one range of them. */
static silt_status put_in_pieces(rewrite *r, str sorted, int64_t pieces, const put_options *options,
                                 silt_error *err) {
    const command *c = r->writing.command;
    const char *scratch = engine_scratch_table(c->engine).ptr;
    int64_t total = 0;
    TRY(engine_query_int(c->engine,
                         str_format(c->mem,
                                    "CREATE TEMP TABLE %s AS SELECT *, row_number() OVER () AS "
                                    "_silt_place FROM (%s)",
                                    scratch, sorted.ptr),
                         &total, err));
    int64_t each = total / pieces + (total % pieces != 0);
    for (int64_t done = 0; done < total; done += each)
        TRY(writing_put(&r->writing,
                        str_format(c->mem,
                                   "FROM %s WHERE _silt_place BETWEEN %" PRId64 " AND %" PRId64,
                                   scratch, done + 1, done + each),
                        options, err));
    return engine_exec(c->engine, str_format(c->mem, "DROP TABLE %s", scratch), err);
}

static silt_status write_through_sql(rewrite *r, const rewrite_task *task, silt_error *err) {
    writing *w = &r->writing;
    const file_set *files = &task->files;
    const rewrite_order *order = &task->order;
    const char *rows = NULL, *key = NULL;
    put_options options;
    TRY(take_files(r, files->items, files->count, &rows, &options, err));
    if (order->columns.count == 0)
        return writing_put(w, str_format(w->command->mem, "FROM %s", rows), &options, err);
    TRY(curve_order(w->command->engine, order->curve, &order->columns, rows, &key, err));
    str sorted = str_format(w->command->mem, "FROM %s AS _silt_rows ORDER BY %s", rows, key);

    double bytes = 0;
    for (size_t i = 0; i < files->count; i++) bytes += (double)live_bytes(r, files->items[i]);
    double pieces = bytes / (double)r->file_bytes + 0.5;
    size_t first = w->change.adds.count;
    if (pieces < 2) TRY(writing_put(w, sorted, &options, err));
    else
        TRY(put_in_pieces(r, sorted, pieces < INT32_MAX ? (int64_t)pieces : INT32_MAX, &options,
                          err));
    for (size_t i = first; i < w->change.adds.count; i++)
        w->change.adds.items[i].extras = order->extras;
    return SILT_OK;
}

silt_status rewrite_run(rewrite *r, const rewrite_task *task, silt_error *err) {
    if (can_join(r, task)) return join_files(r, task, 1, err);
    size_t before = r->writing.change.adds.count;
    TRY(write_through_sql(r, task, err));
    note_part(r, task->files.count, r->writing.change.adds.count - before,
              task->order.columns.count == 0);
    return SILT_OK;
}

silt_status rewrite_finish(rewrite *r, silt_error *err) {
    txn_change *change = &r->writing.change;
    for (size_t i = 0; i < change->adds.count; i++) change->adds.items[i].data_change = false;
    txn_change_rewrite_metrics(r->writing.command->mem, change);
    return writing_stage(&r->writing, err);
}

silt_status rewrite_all(rewrite *r, silt_error *err) {
    const rewrite_task *tasks = r->tasks.items;
    for (size_t from = 0, to = 0; from < r->tasks.count; from = to) {
        while (to < r->tasks.count && can_join(r, &tasks[to])) to++;
        if (to > from) TRY(join_files(r, &tasks[from], to - from, err));
        else TRY(rewrite_run(r, &tasks[to++], err));
    }
    return rewrite_finish(r, err);
}
