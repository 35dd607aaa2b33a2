#include "engine/results/convert.h"

#include "engine/function.h"

struct converter {
    engine *engine;
    const duckdb_logical_type *inputs;
    duckdb_logical_type *outputs;
    size_t count;
    duckdb_prepared_statement casts;
    duckdb_data_chunk waiting;
};

/* silt_chunk() is a table of the one chunk that is being converted. */
struct convert_state {
    converter *active;
};

static void bind_chunk(duckdb_bind_info info) {
    const engine *e = duckdb_bind_get_extra_info(info);
    const converter *c = e->convert->active;
    if (!c) {
        duckdb_bind_set_error(info, "silt_chunk is internal to silt");
        return;
    }
    arena *mem = arena_new();
    for (size_t i = 0; i < c->count; i++)
        duckdb_bind_add_result_column(info, str_format(mem, "c%zu", i).ptr, c->inputs[i]);
    arena_free(mem);
}

static void init_chunk(duckdb_init_info info) {
    duckdb_init_set_max_threads(info, 1);
}

static void produce_chunk(duckdb_function_info info, duckdb_data_chunk output) {
    const engine *e = duckdb_function_get_extra_info(info);
    converter *c = e->convert->active;
    if (!c->waiting) return;
    for (size_t i = 0; i < c->count; i++)
        duckdb_vector_reference_vector(duckdb_data_chunk_get_vector(output, i),
                                       duckdb_data_chunk_get_vector(c->waiting, i));
    duckdb_data_chunk_set_size(output, duckdb_data_chunk_get_size(c->waiting));
    c->waiting = NULL;
}

silt_status convert_install(engine *e, silt_error *err) {
    static const duck_table_function chunk = {"silt_chunk", false, bind_chunk, init_chunk,
                                              .produce = produce_chunk};
    e->convert = NEW(e->own, struct convert_state);
    return duck_register_table(duck_home(e), &chunk, err);
}

/* Readers of JSON would round these, so they go as strings, as from DuckDB's shell. */
static bool exceeds_double(duckdb_logical_type type) {
    duckdb_type id = duckdb_get_type_id(type);
    return id == DUCKDB_TYPE_DECIMAL || id == DUCKDB_TYPE_HUGEINT || id == DUCKDB_TYPE_UHUGEINT ||
           id == DUCKDB_TYPE_UBIGINT || id == DUCKDB_TYPE_BIGNUM;
}

/* Appends the expression that gives column `i` in `form`; false if that is the column itself. */
static bool add_cast(strbuf *sql, size_t i, duckdb_logical_type type, silt_values form) {
    str name = duck_type_name(sql->mem, type), portable = duck_portable_type_name(sql->mem, type);
    bool has_variant = !str_eq(name, portable);
    const char *column = str_format(sql->mem, "c%zu", i).ptr;
    const char *value =
        has_variant ? str_format(sql->mem, "CAST(%s AS %s)", column, portable.ptr).ptr : column;
    if (str_is(name, "VARIANT")) /* the cast alone turns NULL into JSON's null */
        value = str_format(sql->mem, "if(%s IS NULL, NULL, %s)", column, value).ptr;
    if (form == SILT_VALUES_NATIVE) {
        strbuf_text(sql, value);
        return has_variant;
    }
    if (form == SILT_VALUES_TEXT) {
        strbuf_format(sql, "CAST(%s AS VARCHAR)", column);
        return !str_is(name, "VARCHAR");
    }
    if (str_is(name, "FLOAT") || str_is(name, "DOUBLE")) /* JSON has no number for NaN */
        strbuf_format(sql, "if(isfinite(%s), %s::VARCHAR, to_json(%s::VARCHAR)::VARCHAR)", value,
                      value, value);
    else
        strbuf_format(sql, "to_json(%s%s)::VARCHAR", value,
                      exceeds_double(type) ? "::VARCHAR" : "");
    return true;
}

silt_status converter_new(engine *e, const duckdb_logical_type *types, size_t count,
                          silt_values form, arena *mem, converter **out, silt_error *err) {
    strbuf sql = {.mem = mem};
    bool needed = false;
    for (size_t i = 0; i < count; i++) {
        strbuf_text(&sql, i ? ", " : "SELECT ");
        needed |= add_cast(&sql, i, types[i], form);
    }
    strbuf_text(&sql, " FROM silt_chunk()");
    *out = NULL;
    if (!needed) return SILT_OK;

    converter *c = NEW(mem, converter);
    *c = (converter){.engine = e, .inputs = types, .count = count};
    e->convert->active = c;
    duckdb_state state = duckdb_prepare(duck_side(e), strbuf_str(&sql).ptr, &c->casts);
    e->convert->active = NULL;
    duck_own_prepared(mem, c->casts);
    if (state != DuckDBSuccess) return duck_error(e, duckdb_prepare_error(c->casts), err);
    c->outputs = NEW_ARRAY(mem, duckdb_logical_type, count);
    for (size_t i = 0; i < count; i++)
        c->outputs[i] =
            duck_own_type(mem, duckdb_prepared_statement_column_logical_type(c->casts, i));
    *out = c;
    return SILT_OK;
}

duckdb_logical_type converter_type(const converter *c, size_t column) {
    return c->outputs[column];
}

silt_status converter_apply(converter *c, duckdb_data_chunk *chunk, silt_error *err) {
    engine *e = c->engine;
    duckdb_result result;
    c->waiting = *chunk;
    e->convert->active = c;
    duckdb_state state = duckdb_execute_prepared(c->casts, &result);
    e->convert->active = NULL;
    duckdb_destroy_data_chunk(chunk);
    silt_status status = SILT_OK;
    if (state == DuckDBSuccess) *chunk = duckdb_fetch_chunk(result);
    else status = duck_error(e, duckdb_result_error(&result), err);
    duckdb_destroy_result(&result);
    return status;
}
