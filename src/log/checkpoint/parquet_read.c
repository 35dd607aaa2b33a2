#include "log/checkpoint/parquet_read.h"

#include "base/parallel.h"
#include "base/uri.h"
#include "log/checkpoint/file_cells.h"
#include "log/replay/cache.h"
#include "parquet/reader.h"

enum { REMOTE_REQUESTS_AT_ONCE = 8 };
/* A group of up to this many rows may be a single page, which each slice would expand whole. */
enum { UNCUT_ROWS = 64 * VECTOR_ROWS };

static const action_kind KINDS[] = {ACTION_PROTOCOL, ACTION_METADATA, ACTION_TXN,   ACTION_DOMAIN,
                                    ACTION_SIDECAR,  ACTION_ADD,      ACTION_REMOVE};

/* Some of the fields of one action, with the types that the file gives them. */
typedef struct {
    const data_type *type;
    const parquet_column *column; /* NULL if the file has none of those fields */
} projection;

typedef struct {
    projection fields;
    projection probe; /* a single field: enough to tell which rows have the action */
    projection parsed_stats;
} action_column;

typedef struct {
    const log_file *listed;
    arena *mem;
    parquet_file *file;
    action_column columns[COUNT_OF(KINDS)];
} open_part;

/* Rows of one row group, and what they hold. */
typedef struct {
    const open_part *part;
    size_t group;
    parquet_rows rows;
    arena *mem;
    record_list records;
    checkpoint_content others;
} slice;

typedef struct {
    parquet_reader *reader;
    record_packer packer;
    arena *scratch;
} slice_worker;

typedef struct {
    const delta_log *log;
    bool with_files;
    open_part *parts;
    VEC(slice) slices;
    slice_worker *workers;
} reading;

static bool is_file_kind(action_kind kind) {
    return kind == ACTION_ADD || kind == ACTION_REMOVE;
}

/* Whatever keeps the reader from making sense of the bytes, older log files may stand in. */
static silt_status as_damage(silt_status status) {
    return status == SILT_UNSUPPORTED || status == SILT_INVALID ? SILT_CORRUPT : status;
}

/* --- Choosing columns --- */

static bool is_wanted(action_kind kind, const schema_field *field) {
    if (field->type->kind == TYPE_VOID || str_has_suffix(field->name, STR("_parsed"))) return false;
    if (kind == ACTION_REMOVE && (str_is(field->name, "stats") || str_is(field->name, "tags")))
        return false;
    return !is_file_kind(kind) || !str_is(field->name, "dataChange");
}

static silt_status project(open_part *part, const schema_field *whole, field_list fields,
                           projection *out, silt_error *err) {
    if (fields.count == 0) return SILT_OK;
    schema_field *field = NEW(part->mem, schema_field);
    *field = *whole;
    field->type = type_new(part->mem, TYPE_STRUCT);
    field->type->fields = fields;
    out->type = field->type;
    return as_damage(parquet_find_column(part->file, field, MAPPING_NONE, &out->column, err));
}

static field_list just(schema_field *field) {
    return (field_list){field, field != NULL, 0};
}

static silt_status find_action(open_part *part, action_kind kind, const schema_field *whole,
                               action_column *out, silt_error *err) {
    if (whole->type->kind != TYPE_STRUCT)
        return whole->type->kind == TYPE_VOID
                   ? SILT_OK
                   : error_set(err, SILT_CORRUPT, NULL, "%s is not a struct", action_key(kind));
    const field_list *all = &whole->type->fields;
    field_list wanted = {0};
    schema_field *cheapest = NULL;
    for (schema_field *field = all->items; field < all->items + all->count; field++) {
        if (!is_wanted(kind, field)) continue;
        VEC_PUSH(part->mem, &wanted, *field);
        if (!cheapest || field->type->kind < cheapest->type->kind) cheapest = field;
    }
    TRY(project(part, whole, wanted, &out->fields, err));
    if (kind != ACTION_ADD) return project(part, whole, just(cheapest), &out->probe, err);
    return project(part, whole, just(fields_find(all, STR("stats_parsed"))), &out->parsed_stats,
                   err);
}

static silt_status open_one(void *context, size_t item, size_t worker, silt_error *err) {
    (void)worker;
    const reading *r = context;
    open_part *part = &r->parts[item];
    str location = part->listed->location;
    TRY(monitor_check(r->log->watch, err));
    TRY(as_damage(
        parquet_open(r->log->files, location, part->listed->size, part->mem, &part->file, err)));
    field_list stored;
    TRY(parquet_known_fields(part->file, part->mem, &stored, err));
    for (size_t k = 0; k < COUNT_OF(KINDS); k++) {
        const schema_field *whole = fields_find(&stored, str_from(action_key(KINDS[k])));
        if (whole && (r->with_files || !is_file_kind(KINDS[k])))
            TRY(find_action(part, KINDS[k], whole, &part->columns[k], err));
    }
    return SILT_OK;
}

/* --- Skipping by null counts --- */

/* In how many rows of the slice's group a primitive field is NULL; -1 if the file does not say. */
static int64_t nulls_at(const projection *p, size_t position, const slice *s) {
    column_stats stats =
        parquet_group_stats(parquet_column_field(p->column, position), s->group, s->mem);
    return stats.has_null_count ? stats.null_count : -1;
}

static int64_t nulls_in(const projection *p, const char *name, const slice *s) {
    const schema_field *field = fields_find(&p->type->fields, str_from(name));
    return field ? nulls_at(p, (size_t)(field - p->type->fields.items), s) : -1;
}

/* Every action that makes sense has a field that is not nested. */
static bool group_lacks(const projection *p, const slice *s) {
    if (!p->column) return true;
    int64_t rows = parquet_group_rows(s->part->file, s->group).count;
    bool any = false;
    for (size_t i = 0; i < p->type->fields.count; i++) {
        if (type_is_nested(p->type->fields.items[i].type)) continue;
        if (nulls_at(p, i, s) != rows) return false;
        any = true;
    }
    return any;
}

static bool all_adds_have_json(const projection *add, const slice *s) {
    int64_t without = nulls_in(add, "stats", s);
    return without >= 0 && without == nulls_in(add, "path", s);
}

/* --- Reading rows --- */

/* A projection's place among the columns that a reader has started on. */
typedef struct {
    const data_type *type; /* NULL if it is not among them */
    size_t position;
} started;

typedef struct {
    action_kind kind;
    started fields, probe, parsed_stats;
} started_action;

typedef VEC(const parquet_column *) column_pointers;

static started enlist(arena *mem, const projection *p, column_pointers *columns) {
    if (!p->column) return (started){0};
    VEC_PUSH(mem, columns, p->column);
    return (started){p->type, columns->count - 1};
}

static silt_status read_cells(slice_worker *w, started column, parquet_rows rows, cells *out,
                              silt_error *err) {
    out->type = column.type;
    return as_damage(parquet_read(w->reader, column.position, rows, &out->vector, err));
}

/* From the first row that is not NULL to the last. */
static parquet_rows narrow(parquet_rows rows, const column_vector *vector) {
    if (!vector->validity) return rows;
    size_t first = 0, end = vector->count;
    while (first < end && !vector_is_valid(vector, first))
        first += first % 64 == 0 && !vector->validity[first / 64] ? 64 : 1;
    if (first >= end) return (parquet_rows){0};
    while (!vector_is_valid(vector, end - 1)) end--;
    return (parquet_rows){rows.first + (int64_t)first, (int64_t)(end - first)};
}

static silt_status keep_others(slice *s, cells column, action_kind kind, arena *scratch,
                               silt_error *err) {
    for (size_t row = 0; row < column.vector->count; row++) {
        action entry;
        TRY(cell_action(column, row, kind, scratch, &entry, err));
        checkpoint_keep_action(s->mem, &entry, &s->others);
    }
    return SILT_OK;
}

static silt_status read_batch(slice_worker *w, slice *s, const started_action *a, parquet_rows rows,
                              silt_error *err) {
    cells found;
    if (a->probe.type) {
        TRY(read_cells(w, a->probe, rows, &found, err));
        rows = narrow(rows, found.vector);
        if (rows.count == 0) return SILT_OK;
    }
    TRY(read_cells(w, a->fields, rows, &found, err));
    if (!is_file_kind(a->kind)) return keep_others(s, found, a->kind, w->scratch, err);
    file_cells files = {.kind = a->kind, .actions = found};
    if (a->parsed_stats.type) {
        TRY(read_cells(w, a->parsed_stats, rows, &found, err));
        files.parsed_stats = cells_field(found, "stats_parsed");
    }
    return file_cells_pack(&files, &w->packer, w->scratch, s->mem, &s->records, err);
}

static silt_status read_slice(const reading *r, slice_worker *w, slice *s, silt_error *err) {
    started_action actions[COUNT_OF(KINDS)];
    size_t count = 0;
    column_pointers columns = {0};
    for (size_t k = 0; k < COUNT_OF(KINDS); k++) {
        const action_column *column = &s->part->columns[k];
        if (group_lacks(&column->fields, s)) continue;
        started_action *a = &actions[count++];
        *a = (started_action){.kind = KINDS[k], .probe = enlist(s->mem, &column->probe, &columns)};
        a->fields = enlist(s->mem, &column->fields, &columns);
        if (column->parsed_stats.column && !all_adds_have_json(&column->fields, s))
            a->parsed_stats = enlist(s->mem, &column->parsed_stats, &columns);
    }
    if (count == 0) return SILT_OK;
    TRY(as_damage(parquet_start_group(w->reader, s->part->file, s->group, columns.items,
                                      columns.count, &(parquet_row_list){&s->rows, 1, 1}, err)));
    for (int64_t done = 0; done < s->rows.count; done += VECTOR_ROWS) {
        int64_t left = s->rows.count - done;
        parquet_rows rows = {s->rows.first + done, left < VECTOR_ROWS ? left : VECTOR_ROWS};
        TRY(monitor_check(r->log->watch, err));
        arena_reset(w->scratch);
        for (size_t i = 0; i < count; i++) TRY(read_batch(w, s, &actions[i], rows, err));
    }
    return SILT_OK;
}

static silt_status run_slice(void *context, size_t item, size_t worker, silt_error *err) {
    const reading *r = context;
    silt_status status = read_slice(r, &r->workers[worker], &r->slices.items[item], err);
    parquet_leave_group(r->workers[worker].reader);
    return status;
}

/* --- The whole --- */

/* Spark and delta-rs put a million files in one row group, so groups are cut for the cores to
 * share. Not from an object store, where each slice might fetch the pages before its own. */
static void cut_slices(reading *r, size_t part_count, arena *mem) {
    int64_t most = INT64_MAX, cores = (int64_t)parallel_cores();
    if (r->with_files && location_is_local(r->log->root)) {
        double share = 0;
        for (size_t p = 0; p < part_count; p++)
            share += (double)parquet_row_count(r->parts[p].file) / (double)cores;
        if (share < (double)INT32_MAX) most = share < UNCUT_ROWS ? UNCUT_ROWS : (int64_t)share + 1;
    }
    for (const open_part *part = r->parts; part < r->parts + part_count; part++) {
        for (size_t group = 0; group < parquet_group_count(part->file); group++) {
            parquet_rows left = parquet_group_rows(part->file, group);
            for (int64_t pieces = (left.count - 1) / most + 1; left.count > 0; pieces--) {
                parquet_rows rows = {left.first, left.count / pieces};
                VEC_PUSH(
                    mem, &r->slices,
                    (slice){.part = part, .group = group, .rows = rows, .mem = arena_child(mem)});
                left = (parquet_rows){left.first + rows.count, left.count - rows.count};
            }
        }
    }
}

static void free_reader(void *reader) {
    parquet_reader_free(reader);
}

static size_t hire_workers(reading *r, shared_arena *pool, arena *mem) {
    size_t large = 0;
    for (size_t i = 0; i < r->slices.count; i++)
        large += r->slices.items[i].rows.count >= VECTOR_ROWS;
    size_t count = large < parallel_cores() ? large + !large : parallel_cores();
    if (!location_is_local(r->log->root) && count < REMOTE_REQUESTS_AT_ONCE)
        count = REMOTE_REQUESTS_AT_ONCE;
    if (count > r->slices.count) count = r->slices.count;
    r->workers = NEW_ARRAY(mem, slice_worker, count);
    for (size_t i = 0; i < count; i++) {
        r->workers[i] = (slice_worker){
            parquet_reader_new(NULL),
            record_packer_new(pool, r->log->root, cache_file_list_limit(r->log)), arena_child(mem)};
        arena_defer(mem, free_reader, r->workers[i].reader);
    }
    return count;
}

static void gather(const reading *r, arena *mem, checkpoint_content *out) {
    for (slice *s = r->slices.items; s < r->slices.items + r->slices.count; s++) {
        for (size_t i = 0; i < s->others.head_actions.count; i++)
            checkpoint_keep_action(mem, &s->others.head_actions.items[i], out);
        for (size_t i = 0; i < s->others.sidecars.count; i++)
            checkpoint_keep_action(
                mem, &(action){.kind = ACTION_SIDECAR, .sidecar = s->others.sidecars.items[i]},
                out);
        for (size_t i = 0; i < s->records.count; i++)
            VEC_PUSH(mem, &out->files.records, s->records.items[i]);
        arena_reset(s->mem);
    }
}

static silt_status read_parts(reading *r, const log_file *files, size_t count, shared_arena *pool,
                              arena *mem, silt_error *err) {
    r->parts = NEW_ARRAY(mem, open_part, count);
    for (size_t i = 0; i < count; i++) {
        r->parts[i] = (open_part){.listed = &files[i], .mem = arena_child(mem)};
        monitor_trace(r->log->watch, "Reading %.*s", STR_ARG(files[i].location));
    }
    size_t openers = location_is_local(r->log->root) ? parallel_cores() : REMOTE_REQUESTS_AT_ONCE;
    TRY(parallel_for(count, openers, open_one, r, err));
    cut_slices(r, count, mem);
    size_t workers = hire_workers(r, pool, mem);
    return parallel_for(r->slices.count, workers, run_slice, r, err);
}

/* A file is read in many pieces, so what looks like damage may be a clean-up at work, and what
 * looks sound may be halves of two writers' checkpoints. */
static silt_status check_unchanged(const delta_log *log, const log_file *files, size_t count,
                                   bool is_damaged, silt_error *err) {
    for (const log_file *file = files; file < files + count; file++) {
        bool came_whole = !location_is_local(log->root) && file->size <= ONE_REQUEST_BYTES;
        if (!is_damaged && (!file->tag || came_whole)) continue;
        store_entry entry;
        silt_error ignored;
        silt_status status = store_stat(log->files, file->location, &entry, &ignored);
        if (status == SILT_OK ? file->tag && file->tag != entry.tag
                              : status == SILT_NOT_FOUND && is_damaged)
            return error_set(err, SILT_NOT_FOUND, NULL, "\"%.*s\" changed while it was being read",
                             STR_ARG(file->location));
    }
    return SILT_OK;
}

silt_status checkpoint_read_parquet(const delta_log *log, const log_file *files, size_t count,
                                    arena *mem, checkpoint_content *out, silt_error *err) {
    reading r = {.log = log, .with_files = out->has_files};
    arena *work = arena_new();
    silt_status status = read_parts(&r, files, count, out->files.pool, work, err);
    if (status == SILT_OK) gather(&r, mem, out);
    arena_free(work);
    if (status == SILT_OK || status == SILT_CORRUPT)
        TRY(check_unchanged(log, files, count, status == SILT_CORRUPT, err));
    return status;
}
