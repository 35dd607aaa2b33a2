/* Finding a batch's bad rows. Our own checks take note of a row and go on. Any other failure, such
 * as that of a cast in the user's list, ends the query, and its row is found by halving. */
#include "command/load/load.h"

#include <inttypes.h>
#include <stdlib.h>

#define WINDOW "_silt_window"

static str row_key(const int64_t *row) {
    return (str){(const char *)row, sizeof *row};
}

void batch_note(load_batch *b, int64_t row, silt_status status, const silt_error *failure) {
    const load *l = b->load;
    if (row < 0 || (size_t)(row >> ROW_BITS) >= b->files.count) return;
    /* To drop rows for a column that the table lacks would be to lose them all. */
    bool is_fatal = !l->sets_aside || (status == SILT_INVALID && !l->bad_records_path.ptr);
    /* If it is a header after all, the other rows' values would go to the wrong columns. */
    is_fatal |= b->layout.first_row_hint && row_in_file(row) == 0;
    pthread_mutex_lock(&b->lock);
    if (is_fatal && (b->first_status == SILT_OK || row < b->first_row)) {
        b->first_row = row;
        b->first_status = status;
        b->first_failure = *failure;
    } else if (!is_fatal && !map_get(&b->by_row, row_key(&row))) {
        map_put(&b->by_row, str_copy(b->notes, row_key(&row)), b);
        str reason =
            l->bad_records_path.ptr ? str_copy(b->notes, str_from(failure->message)) : STR_NULL;
        VEC_PUSH(b->notes, &b->bad_rows, (bad_row){row, reason});
    }
    pthread_mutex_unlock(&b->lock);
}

silt_status batch_note_text(void *context, arena *scratch, int64_t row, str text, str *out,
                            silt_error *err) {
    (void)scratch, (void)out;
    error_format(err, NULL, "%.*s", STR_ARG(text));
    batch_note(context, row, SILT_CONSTRAINT, err);
    return SILT_OK;
}

silt_status batch_is_noted(void *context, arena *scratch, int64_t row, str text, str *out,
                           silt_error *err) {
    (void)scratch, (void)err;
    const load_batch *b = context;
    if (map_get(&b->by_row, row_key(&row))) *out = text;
    return SILT_OK;
}

/* A query that runs the rows of `from` through all of the table's checks, and writes nothing. */
static silt_status screening_sql(load_batch *b, const write_target *target, str from, str *out,
                                 silt_error *err) {
    const load *l = b->load;
    engine *e = l->command->engine;
    row_source source;
    TRY(load_source(b, from, &source, err));
    row_mapping mapping = l->mapping;
    VEC_PUSH(l->mem, &mapping.carried, STR(FEED_ROW));
    mapping.refusal = feed_call(e, batch_note_text, b, FEED_ROW);
    /* A writer of its own, so that the table's identity values are not used up. */
    TRY(writer_rows(writer_new(e, l->command->files, target), &source, &mapping, out, err));
    *out = str_format(l->mem, "SELECT max(hash(COLUMNS(*))) FROM (%s)", out->ptr);
    return SILT_OK;
}

static bool may_be_a_rows_fault(silt_status status) {
    return status == SILT_CONSTRAINT || status == SILT_ERROR || status == SILT_INVALID;
}

static silt_status try_window(engine *e, str table, int64_t first, int64_t count, str screening,
                              silt_error *err) {
    arena *mem = arena_new();
    silt_status status = engine_exec(
        e,
        str_format(mem,
                   "WITH " WINDOW " AS NOT MATERIALIZED (FROM %s WHERE rowid >= %" PRId64
                   " AND rowid < %" PRId64 ") %s",
                   table.ptr, first, first + count, screening.ptr),
        err);
    arena_free(mem);
    return status;
}

/* The window halves after a failure, and doubles after two successes. */
static silt_status screen_by_halving(load_batch *b, const write_target *target, silt_error *err) {
    const load *l = b->load;
    engine *e = l->command->engine;
    str table = engine_scratch_table(e), screening;
    int64_t count = 0;
    TRY(engine_query_int(
        e,
        str_format(l->mem, "CREATE TEMP TABLE %s AS FROM %s ORDER BY " FEED_ROW " LIMIT %" PRId64,
                   table.ptr, b->reader.ptr,
                   b->row_limit < INT64_MAX ? b->row_limit : INT64_MAX >> 2),
        &count, err));
    TRY(screening_sql(b, target, STR(WINDOW), &screening, err));
    TRY(try_window(e, table, 0, 0, screening, err)); /* what fails with no row is no row's fault */
    bool was_clean = false;
    for (int64_t first = 0, size = (count + 1) / 2; first < count;) {
        silt_status status = try_window(e, table, first, size, screening, err);
        if (status != SILT_OK && !may_be_a_rows_fault(status)) return status;
        if (status == SILT_OK || size == 1) first += size;
        if (status == SILT_OK && was_clean) size *= 2;
        was_clean = status == SILT_OK;
        if (was_clean) continue;
        if (size > 1) {
            size = (size + 1) / 2;
            continue;
        }
        silt_error failure = *err;
        int64_t row = 0;
        TRY(engine_query_int(e,
                             str_format(l->mem,
                                        "SELECT " FEED_ROW " FROM %s WHERE rowid = %" PRId64,
                                        table.ptr, first - 1),
                             &row, err));
        char *advice = strstr(failure.message, "\n\n");
        if (advice) *advice = '\0';
        batch_note(b, row, SILT_CONSTRAINT, &failure);
        if (b->first_status != SILT_OK) break;
    }
    return SILT_OK;
}

static silt_status screen(load_batch *b, const write_target *target, silt_error *err) {
    engine *e = b->load->command->engine;
    str screening;
    TRY(screening_sql(b, target, b->reader, &screening, err));
    silt_status status = engine_exec(e, screening, err);
    /* Nothing more runs in a DuckDB transaction that has failed. */
    if (!may_be_a_rows_fault(status) || engine_in_transaction(e)) return status;
    return screen_by_halving(b, target, err);
}

static silt_status name_row(void *context, const bad_row *row, const row_origin *origin,
                            silt_error *err) {
    const load_batch *b = context;
    int64_t number = row_in_file(row->row);
    str place = origin->is_numbered ? str_format(b->load->mem, "record %" PRId64, number + 1)
                                    : str_format(b->load->mem, "line %" PRId64, origin->line);
    *err = b->first_failure;
    if (number == 0 && b->layout.first_row_hint)
        error_format(err, b->layout.first_row_hint, "%s", err->message);
    return load_name_place(&b->files.items[row->row >> ROW_BITS], place, b->first_status, err);
}

static int row_order(const void *a, const void *b) {
    int64_t left = ((const bad_row *)a)->row, right = ((const bad_row *)b)->row;
    return (left > right) - (left < right);
}

silt_status load_screen(load_batch *b, const write_target *target, silt_error *err) {
    b->is_screening = true;
    silt_status status = screen(b, target, err);
    b->is_screening = false;
    TRY(status);
    if (b->first_status != SILT_OK)
        return b->load->format->trace(b, &(bad_row){.row = b->first_row}, 1, name_row, b, err);
    if (b->bad_rows.count > 0)
        qsort(b->bad_rows.items, b->bad_rows.count, sizeof(bad_row), row_order);
    return SILT_OK;
}
