/* One thread's way through a run: parts, batches, deleted rows, and each column's values. */
#include "scan/run_state.h"

/* The values of a source that the worker makes itself. */
typedef struct {
    column_vector vector;
    int64_t *numbers;
    uint64_t validity[VECTOR_ROWS / 64];
} made_column;

struct scan_worker {
    arena *mem, *part_mem, *scratch;
    scan_run *run;
    parquet_reader *reader;
    bool wanted_more;
    run_part part;
    parquet_row_list ranges; /* what is left of the part */
    parquet_rows rows;       /* the batch */
    made_column *made;       /* for each source */
    scan_values *values;     /* likewise */
    uint32_t live[VECTOR_ROWS];
};

scan_worker *scan_worker_new(scan_run *run) {
    arena *mem = arena_new();
    scan_worker *w = NEW(mem, scan_worker);
    w->mem = mem;
    w->part_mem = arena_child(mem);
    w->scratch = arena_child(mem);
    w->run = run;
    w->reader = parquet_reader_new(&run->request.memory);
    w->made = NEW_ARRAY(mem, made_column, run->sources.count + 1);
    w->values = NEW_ARRAY(mem, scan_values, run->sources.count + 1);
    run_add_worker(run);
    return w;
}

static void leave_part(scan_worker *w) {
    parquet_leave_group(w->reader);
    open_file_release(w->part.file);
    w->part.file = NULL;
    w->ranges = (parquet_row_list){0};
    arena_reset(w->part_mem);
}

void scan_worker_free(scan_worker *w) {
    leave_part(w);
    parquet_reader_free(w->reader);
    run_remove_worker(w->run);
    arena_free(w->mem);
}

/* The part may turn out to have no rows. */
static silt_status start_part(scan_worker *w, silt_error *err) {
    scan_run *run = w->run;
    leave_part(w);
    const predicate *condition = run_condition_now(run, w->part_mem);
    TRY(run_take_part(run, condition, w->scratch, &w->part, err));
    open_file *file = w->part.file;
    if (!file) return SILT_OK;
    if (!file->parquet) {
        int64_t rows = scan_file_live_rows(run->scan, file->position);
        if (rows) VEC_PUSH(w->part_mem, &w->ranges, (parquet_rows){0, rows});
        return SILT_OK;
    }
    bool is_started = false;
    if (w->part.early)
        TRY(early_part_adopt(w->part.early, &w->reader, w->part_mem, &w->ranges, &is_started, err));
    if (is_started) return SILT_OK;
    return run_start_part(run, &w->part, condition, w->reader, w->part_mem, &w->ranges, err);
}

static void take_rows(scan_worker *w) {
    parquet_rows *range = w->ranges.items;
    w->rows = (parquet_rows){range->first, range->count < VECTOR_ROWS ? range->count : VECTOR_ROWS};
    range->first += w->rows.count;
    range->count -= w->rows.count;
    if (range->count) return;
    w->ranges.items++;
    w->ranges.count--;
}

static void mark_members(const roaring64_bitmap_t *members, parquet_rows rows, bool value,
                         bool *flags) {
    roaring64_iterator_t *cursor = roaring64_iterator_create(members);
    for (bool more = roaring64_iterator_move_equalorlarger(cursor, (uint64_t)rows.first); more;
         more = roaring64_iterator_advance(cursor)) {
        uint64_t at = roaring64_iterator_value(cursor) - (uint64_t)rows.first;
        if (at >= (uint64_t)rows.count) break;
        flags[at] = value;
    }
    roaring64_iterator_free(cursor);
}

static size_t find_live(scan_worker *w) {
    const open_file *file = w->part.file;
    size_t rows = (size_t)w->rows.count, count = 0;
    if (!file->deleted && !file->only) return rows;
    bool is_live[VECTOR_ROWS];
    memset(is_live, !file->only, rows);
    if (file->only) mark_members(file->only, w->rows, true, is_live);
    if (file->deleted) mark_members(file->deleted, w->rows, false, is_live);
    for (uint32_t row = 0; row < rows; row++) {
        w->live[count] = row;
        count += is_live[row];
    }
    return count;
}

silt_status scan_next(scan_worker *w, bool same_part, scan_batch *out, silt_error *err) {
    *out = (scan_batch){0};
    if (w->run->is_remote && w->rows.count && !same_part && !w->wanted_more) {
        w->wanted_more = true;
        run_want_more(w->run, w->scratch);
    }
    while (out->live_count == 0) {
        TRY(monitor_check(w->run->scan->table.watch, err));
        if (w->ranges.count == 0) {
            if (same_part) return SILT_OK;
            TRY(start_part(w, err));
            if (!w->part.file) return SILT_OK;
            continue;
        }
        take_rows(w);
        out->live_count = find_live(w);
    }
    out->rows = (size_t)w->rows.count;
    out->live = out->live_count < out->rows ? w->live : NULL;
    out->part = w->part.number;
    return SILT_OK;
}

static silt_status read_stored(scan_worker *w, size_t stored, const column_vector **out,
                               silt_error *err) {
    silt_status status = parquet_read(w->reader, stored, w->rows, out, err);
    if (status == SILT_NOT_FOUND) w->run->scan->missing = w->part.file->position + 1;
    open_file_count_bytes(w->part.file, w->run->scan);
    return status;
}

/* What a file stores of a row's id or version overrides what follows from the log. */
static const column_vector *make_numbers(scan_worker *w, size_t source, bool counts_up,
                                         const column_vector *stored) {
    const scalar *logged = &w->part.file->logged[source];
    made_column *made = &w->made[source];
    if (!made->numbers) made->numbers = NEW_ARRAY(w->mem, int64_t, VECTOR_ROWS);
    size_t rows = (size_t)w->rows.count;
    uint64_t first = (uint64_t)logged->integer + (counts_up ? (uint64_t)w->rows.first : 0);
    for (size_t row = 0; row < rows; row++) made->numbers[row] = (int64_t)(first + row * counts_up);
    memset(made->validity, logged->is_null ? 0 : 0xFF, sizeof made->validity);
    for (size_t row = 0; stored && row < rows; row++) {
        if (!vector_is_valid(stored, row)) continue;
        const int64_t *values = stored->dictionary ? stored->dictionary->values : stored->values;
        made->numbers[row] = values[stored->dictionary ? stored->indexes[row] : row];
        made->validity[row / 64] |= UINT64_C(1) << row % 64;
    }
    made->vector =
        (column_vector){rows, logged->is_null ? made->validity : NULL, .values = made->numbers};
    return &made->vector;
}

silt_status scan_get_values(scan_worker *w, size_t position, scan_values *out, silt_error *err) {
    const column_source *source = &w->run->sources.items[position];
    const open_file *file = w->part.file;
    const scalar *logged = &file->logged[position];
    column_origin origin = source->column ? source->column->origin : ORIGIN_STORED;
    *out = (scan_values){0};
    if (origin == ORIGIN_FIELDS) {
        out->fields = &w->values[source->first_field];
        for (size_t i = source->first_field; i < source->first_field + source->column->fields.count;
             i++)
            TRY(scan_get_values(w, i, &w->values[i], err));
        return SILT_OK;
    }
    /* A data file may have a stray _change_type. */
    bool is_stored = source->stored != NOT_STORED &&
                     parquet_column_is_stored(file->columns[source->stored]) &&
                     (origin != ORIGIN_CHANGE_TYPE || logged->is_null);
    if (is_stored) TRY(read_stored(w, source->stored, &out->vector, err));
    bool counts_up = origin == ORIGIN_ROW || origin == ORIGIN_ROW_ID;
    if (counts_up || (is_stored && origin == ORIGIN_ROW_VERSION))
        out->vector = make_numbers(w, position, counts_up, out->vector);
    if (!out->vector) out->constant = logged;
    return SILT_OK;
}
