#include "engine/results/cursor.h"

#include "engine/results/convert.h"

struct cursor {
    engine *engine;
    arena *mem;
    duckdb_result *result;
    size_t count;
    const char **names;
    duckdb_logical_type *types;
    converter *converter;
    duckdb_arrow_options options;
};

static void release_options(void *handle) {
    duckdb_arrow_options options = handle;
    duckdb_destroy_arrow_options(&options);
}

static duckdb_arrow_options current_options(engine *e, arena *mem) {
    duckdb_arrow_options options;
    duckdb_connection_get_arrow_options(duck_side(e), &options);
    arena_defer(mem, release_options, options);
    return options;
}

void cursor_install(engine *e) {
    e->plain_arrow = current_options(e, e->mem);
}

silt_status cursor_open(engine *e, str sql, bool streaming, arena *mem, cursor **out,
                        silt_error *err) {
    cursor *c = NEW(mem, cursor);
    *c = (cursor){.engine = e, .mem = mem};
    TRY((streaming ? duck_stream : duck_query)(e, e->main, sql, mem, &c->result, err));
    c->count = duckdb_column_count(c->result);
    c->names = NEW_ARRAY(mem, const char *, c->count);
    c->types = NEW_ARRAY(mem, duckdb_logical_type, c->count);
    for (size_t i = 0; i < c->count; i++) {
        c->names[i] = duckdb_column_name(c->result, i);
        c->types[i] = duck_own_type(mem, duckdb_column_logical_type(c->result, i));
    }
    *out = c;
    return SILT_OK;
}

cursor_shape cursor_describe(const cursor *c, arena *mem) {
    duckdb_result_type kind = duckdb_result_return_type(*c->result);
    bool only_success = duckdb_result_statement_type(*c->result) != DUCKDB_STATEMENT_TYPE_SELECT &&
                        c->count == 1 && strcmp(c->names[0], "Success") == 0;
    cursor_shape shape = {.has_rows = kind == DUCKDB_RESULT_TYPE_QUERY_RESULT && !only_success,
                          .rows_changed = -1};
    if (kind == DUCKDB_RESULT_TYPE_CHANGED_ROWS)
        shape.rows_changed = (int64_t)duckdb_rows_changed(c->result);
    if (!shape.has_rows) return shape;
    shape.count = c->count;
    shape.names = NEW_ARRAY(mem, str, c->count);
    shape.types = NEW_ARRAY(mem, str, c->count);
    for (size_t i = 0; i < c->count; i++) {
        shape.names[i] = str_copy(mem, str_from(c->names[i]));
        shape.types[i] = duck_type_name(mem, c->types[i]);
    }
    return shape;
}

silt_status cursor_set_form(cursor *c, silt_values form, silt_error *err) {
    engine *e = c->engine;
    /* Settings can change Arrow's layout of strings, but the text forms promise utf8. */
    c->options = form == SILT_VALUES_NATIVE ? current_options(e, c->mem) : e->plain_arrow;
    return converter_new(e, c->types, c->count, form, c->mem, &c->converter, err);
}

silt_status cursor_schema(const cursor *c, struct ArrowSchema *out, silt_error *err) {
    duckdb_logical_type *types = NEW_ARRAY(c->mem, duckdb_logical_type, c->count);
    for (size_t i = 0; i < c->count; i++)
        types[i] = c->converter ? converter_type(c->converter, i) : c->types[i];
    return duck_check(c->engine, duckdb_to_arrow_schema(c->options, types, c->names, c->count, out),
                      err);
}

silt_status cursor_next(cursor *c, struct ArrowArray *out, silt_error *err) {
    *out = (struct ArrowArray){0};
    duckdb_data_chunk chunk;
    TRY(duck_fetch(c->engine, c->result, &chunk, err));
    if (!chunk) return SILT_OK;
    if (c->converter) TRY(converter_apply(c->converter, &chunk, err));
    silt_status status =
        duck_check(c->engine, duckdb_data_chunk_to_arrow(c->options, chunk, out), err);
    duckdb_destroy_data_chunk(&chunk);
    return status;
}

silt_status cursor_drain(cursor *c, silt_error *err) {
    for (;;) {
        duckdb_data_chunk chunk;
        TRY(duck_fetch(c->engine, c->result, &chunk, err));
        if (!chunk) return SILT_OK;
        duckdb_destroy_data_chunk(&chunk);
    }
}
