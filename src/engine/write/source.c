#include "engine/write/write.h"
#include "sql/types.h"

silt_status source_describe(engine *e, str query, row_source *out, silt_error *err) {
    arena *mem = engine_statement_memory(e);
    engine_rows described;
    silt_status status =
        engine_query(e, str_format(mem, "DESCRIBE %.*s", STR_ARG(query)), mem, &described, err);
    if (status != SILT_OK) {
        /* The excerpt would show a statement that the user did not write. */
        char *excerpt = strstr(err->message, "\n\nLINE 1: DESCRIBE");
        if (excerpt) *excerpt = '\0';
        return status;
    }
    *out = (row_source){.query = query};
    for (size_t i = 0; i < described.row_count; i++) {
        source_column column = {.name = engine_cell(&described, i, 0),
                                .sql_type = engine_cell(&described, i, 1)};
        /* A type that Delta lacks may still be cast to a column's. */
        if (sql_parse_type(mem, column.sql_type, SQL_DUCKDB, &column.type, err) != SILT_OK)
            column.type = NULL;
        VEC_PUSH(mem, &out->columns, column);
    }
    return SILT_OK;
}

silt_status source_fields(arena *mem, const row_source *source, field_list *out, silt_error *err) {
    *out = (field_list){0};
    for (size_t i = 0; i < source->columns.count; i++) {
        const source_column *column = &source->columns.items[i];
        schema_field field = {.name = column->name, .nullable = true};
        silt_status status = sql_parse_type(mem, column->sql_type, SQL_DUCKDB, &field.type, err);
        if (status != SILT_OK)
            return error_prefix(err, SILT_UNSUPPORTED, "column \"%.*s\"", STR_ARG(column->name));
        VEC_PUSH(mem, out, field);
    }
    return SILT_OK;
}
