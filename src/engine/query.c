/* Queries whose results silt itself reads. */
#include "engine/adapter/statement.h"
#include "engine/results/convert.h"
#include "sql/quote.h"
#include "sql/type_text.h"

#include <inttypes.h>

silt_status engine_exec(engine *e, str sql, silt_error *err) {
    arena *mem = arena_new();
    duckdb_result *result;
    silt_status status = duck_query(e, duck_current(e), sql, mem, &result, err);
    arena_free(mem);
    return status;
}

/* The common types are read here, which saves a second query for the casts. */
static bool is_read_directly(duckdb_type id) {
    return id == DUCKDB_TYPE_VARCHAR || id == DUCKDB_TYPE_BLOB || id == DUCKDB_TYPE_BOOLEAN ||
           id == DUCKDB_TYPE_INTEGER || id == DUCKDB_TYPE_BIGINT || id == DUCKDB_TYPE_UBIGINT;
}

static str read_directly(arena *mem, duckdb_type id, duckdb_vector vector, size_t row) {
    if (!duck_is_valid(vector, row)) return STR_NULL;
    const void *data = duckdb_vector_get_data(vector);
    switch (id) {
    case DUCKDB_TYPE_BOOLEAN: return ((const bool *)data)[row] ? STR("true") : STR("false");
    case DUCKDB_TYPE_INTEGER: return str_format(mem, "%" PRId32, ((const int32_t *)data)[row]);
    case DUCKDB_TYPE_BIGINT: return str_format(mem, "%" PRId64, ((const int64_t *)data)[row]);
    case DUCKDB_TYPE_UBIGINT: return str_format(mem, "%" PRIu64, ((const uint64_t *)data)[row]);
    default: return str_copy(mem, duck_text_at(vector, row));
    }
}

/* Fills the cells of the columns that are read directly or, from a converted chunk, the others. */
static void read_cells(duckdb_data_chunk chunk, const duckdb_logical_type *types, size_t count,
                       bool converted, arena *mem, str *cells) {
    size_t rows = duckdb_data_chunk_get_size(chunk);
    for (size_t column = 0; column < count; column++) {
        duckdb_type id = duckdb_get_type_id(types[column]);
        if (is_read_directly(id) == converted) continue;
        duckdb_vector vector = duckdb_data_chunk_get_vector(chunk, column);
        for (size_t row = 0; row < rows; row++)
            cells[row * count + column] =
                read_directly(mem, converted ? DUCKDB_TYPE_VARCHAR : id, vector, row);
    }
}

static silt_status read_rows(engine *e, str sql, arena *scratch, arena *mem, engine_rows *out,
                             silt_error *err) {
    duckdb_result *result;
    TRY(duck_query(e, duck_current(e), sql, scratch, &result, err));
    size_t count = duckdb_column_count(result);
    *out = (engine_rows){.column_count = count,
                         .names = NEW_ARRAY(mem, str, count),
                         .types = NEW_ARRAY(mem, str, count),
                         .cells = NEW_ARRAY(mem, str, count * duckdb_row_count(result))};
    duckdb_logical_type *types = NEW_ARRAY(scratch, duckdb_logical_type, count);
    bool all_direct = true;
    for (size_t i = 0; i < count; i++) {
        types[i] = duck_own_type(scratch, duckdb_column_logical_type(result, i));
        out->names[i] = str_copy(mem, str_from(duckdb_column_name(result, i)));
        out->types[i] = duck_type_name(mem, types[i]);
        all_direct &= is_read_directly(duckdb_get_type_id(types[i]));
    }
    converter *to_text = NULL;
    if (!all_direct) TRY(converter_new(e, types, count, SILT_VALUES_TEXT, scratch, &to_text, err));
    for (;;) {
        duckdb_data_chunk chunk;
        TRY(duck_fetch(e, result, &chunk, err));
        if (!chunk) return SILT_OK;
        str *cells = out->cells + out->row_count * count;
        out->row_count += duckdb_data_chunk_get_size(chunk);
        read_cells(chunk, types, count, false, mem, cells);
        if (to_text) {
            TRY(converter_apply(to_text, &chunk, err));
            read_cells(chunk, types, count, true, mem, cells);
        }
        duckdb_destroy_data_chunk(&chunk);
    }
}

silt_status engine_query(engine *e, str sql, arena *mem, engine_rows *out, silt_error *err) {
    arena *scratch = arena_new();
    silt_status status = read_rows(e, sql, scratch, mem, out, err);
    arena_free(scratch);
    return status;
}

silt_status engine_query_text(engine *e, str sql, arena *mem, str *out, silt_error *err) {
    engine_rows rows;
    TRY(engine_query(e, sql, mem, &rows, err));
    *out = rows.row_count && rows.column_count ? rows.cells[0] : STR_NULL;
    return SILT_OK;
}

silt_status engine_query_int(engine *e, str sql, int64_t *out, silt_error *err) {
    str text;
    TRY(engine_query_text(e, sql, e->statement, &text, err));
    *out = 0;
    if (!text.ptr || str_to_int64(text, out)) return SILT_OK;
    return error_set(err, SILT_INVALID, NULL, "%.*s is not a 64-bit integer", STR_ARG(text));
}

/* The log can show a literal, and a view can hold one. */
static silt_status prefer_literal(engine *e, str type, str *constant, silt_error *err) {
    arena *mem = e->statement;
    engine_rows exact;
    TRY(engine_query(e,
                     str_format(mem,
                                "SELECT CAST(v AS VARCHAR) FROM (SELECT %s AS v) WHERE "
                                "TRY_CAST(CAST(v AS VARCHAR) AS %s) IS NOT DISTINCT FROM v",
                                constant->ptr, type.ptr),
                     mem, &exact, err));
    if (exact.row_count)
        *constant = str_format(mem, "CAST(%s AS %s)", sql_text(mem, exact.cells[0]), type.ptr);
    return SILT_OK;
}

silt_status engine_constant(engine *e, str expression, str *out, silt_error *err) {
    arena *mem = e->statement;
    duckdb_result *result;
    *out = STR_NULL;
    TRY(duck_query(e, duck_current(e), str_format(mem, "SELECT %.*s", STR_ARG(expression)), mem,
                   &result, err));
    if (duckdb_row_count(result) != 1 || duckdb_column_count(result) != 1) return SILT_OK;
    int64_t number = 0;
    TRY(statement_keep_value(e, duck_current(e), result, mem, &number, err));
    *out = str_format(mem, "silt_argument(%" PRId64 ")", number);
    str type = duck_type_name(mem, duck_own_type(mem, duckdb_column_logical_type(result, 0)));
    return sql_type_is_plain(type) ? prefer_literal(e, type, out, err) : SILT_OK;
}

silt_status engine_foreign_value(silt_error *err) {
    return error_set(err, SILT_INVALID, "Drop any macro whose name starts with silt_.",
                     "one of silt's own SQL functions gave a value that it cannot give");
}

static silt_status visit_ints(engine *e, str sql, engine_int_visitor visit, void *context,
                              arena *mem, silt_error *err) {
    duckdb_result *result;
    TRY(duck_stream(e, duck_current(e), sql, mem, &result, err));
    size_t count = duckdb_column_count(result);
    for (size_t i = 0; i < count; i++)
        if (duckdb_column_type(result, i) != DUCKDB_TYPE_BIGINT) return engine_foreign_value(err);
    const int64_t **columns = NEW_ARRAY(mem, const int64_t *, count);
    for (;;) {
        duckdb_data_chunk chunk;
        TRY(duck_fetch(e, result, &chunk, err));
        if (!chunk) return SILT_OK;
        for (size_t i = 0; i < count; i++)
            columns[i] = duckdb_vector_get_data(duckdb_data_chunk_get_vector(chunk, i));
        silt_status status = visit(context, columns, duckdb_data_chunk_get_size(chunk), err);
        duckdb_destroy_data_chunk(&chunk);
        TRY(status);
    }
}

silt_status engine_each_int(engine *e, str sql, engine_int_visitor visit, void *context,
                            silt_error *err) {
    arena *mem = arena_new();
    silt_status status = visit_ints(e, sql, visit, context, mem, err);
    arena_free(mem);
    return status;
}
