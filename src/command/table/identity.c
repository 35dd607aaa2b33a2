/* ALTER COLUMN ... SYNC IDENTITY. */
#include "command/table/alter.h"

#include "engine/scan.h"
#include "sql/quote.h"

/* The first of start, start + step... that is not short of `value`. False if there is none. */
static bool round_to_step(int64_t start, int64_t step, int64_t value, int64_t *out) {
    uint64_t stride = step > 0 ? (uint64_t)step : 0 - (uint64_t)step;
    uint64_t gone =
        step > 0 ? (uint64_t)value - (uint64_t)start : (uint64_t)start - (uint64_t)value;
    int64_t missing = (int64_t)((stride - gone % stride) % stride);
    return !__builtin_add_overflow(value, step > 0 ? missing : -missing, out);
}

static bool is_past(int64_t step, int64_t value, int64_t mark) {
    return step > 0 ? value > mark : value < mark;
}

silt_status alter_sync_identity(alteration *a, schema_field *field, silt_error *err) {
    command *c = a->c;
    int64_t start = 0, step = 0, furthest = 0, mark = 0, old_mark = 0;
    if (!field_get_int(field, FIELD_IDENTITY_START, &start) ||
        !field_get_int(field, FIELD_IDENTITY_STEP, &step) || step == 0)
        return error_set(err, SILT_INVALID, NULL, "\"%.*s\" is not an identity column",
                         STR_ARG(field->name));
    scan *rows = NULL;
    str found = STR_NULL;
    TRY(scan_add(c->engine, a->table.snapshot, NULL, &rows, err));
    txn_read(a->table.txn, NULL);
    str query = str_format(c->mem, "SELECT CAST(%s(%s) AS VARCHAR) FROM %s",
                           step > 0 ? "max" : "min", sql_name(c->mem, field->name), scan_sql(rows));
    TRY(engine_query_text(c->engine, query, c->mem, &found, err));
    if (!str_to_int64(found, &furthest) || is_past(step, start, furthest)) return SILT_OK;
    if (!round_to_step(start, step, furthest, &mark))
        return error_set(err, SILT_LIMIT, "Change or delete that row first.",
                         "identity column \"%.*s\" holds %.*s, which leaves it no further values",
                         STR_ARG(field->name), STR_ARG(found));
    /* It never moves back: the values of deleted rows are not given out again. */
    if (!field_get_int(field, FIELD_IDENTITY_HIGH_WATER_MARK, &old_mark) ||
        is_past(step, mark, old_mark))
        field_set_int(c->mem, field, FIELD_IDENTITY_HIGH_WATER_MARK, mark);
    return SILT_OK;
}
