#include "engine/adapter/sink.h"
#include "engine/function.h"
#include "engine/write/state.h"
#include "sql/quote.h"

/* Users can call these functions too, so they trust no argument. */
struct write_hooks {
    VEC(identity_counter *) counters; /* the current statement's */
    const curve *curve;
    arena *curve_memory;
};

static void forget_counters(void *handle) {
    struct write_hooks *state = handle;
    memset(&state->counters, 0, sizeof state->counters);
}

void hooks_add_counter(engine *e, identity_counter *counter) {
    struct write_hooks *state = e->write_hooks;
    if (state->counters.count == 0) arena_defer(e->statement, forget_counters, state);
    counter->slot = state->counters.count;
    VEC_PUSH(e->statement, &state->counters, counter);
}

arena *hooks_curve_memory(engine *e) {
    e->write_hooks->curve = NULL;
    arena_reset(e->write_hooks->curve_memory);
    return e->write_hooks->curve_memory;
}

void hooks_use_curve(engine *e, const curve *c) {
    e->write_hooks->curve = c;
}

static void fail(duckdb_function_info info, const silt_error *err) {
    duck_remember_failure(duckdb_scalar_function_get_extra_info(info), SILT_CONSTRAINT, err);
    duckdb_scalar_function_set_error(info, err->message);
}

static struct write_hooks *state_of(duckdb_function_info info) {
    const engine *e = duckdb_scalar_function_get_extra_info(info);
    return e->write_hooks;
}

/* The constant number that is a function's only argument; out of any range if it is NULL. */
static size_t index_argument(duckdb_data_chunk input) {
    duckdb_vector argument = duckdb_data_chunk_get_vector(input, 0);
    const int64_t *values = duckdb_vector_get_data(argument);
    return duck_is_valid(argument, 0) ? (size_t)values[0] : SIZE_MAX;
}

static void refuse(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output) {
    (void)output;
    if (duckdb_data_chunk_get_size(input) == 0) return;
    str message = duck_text_at(duckdb_data_chunk_get_vector(input, 0), 0);
    silt_error err;
    error_format(&err, NULL, "%.*s", STR_ARG(message));
    fail(info, &err);
}

static void next_identity(duckdb_function_info info, duckdb_data_chunk input,
                          duckdb_vector output) {
    const struct write_hooks *state = state_of(info);
    int64_t count = (int64_t)duckdb_data_chunk_get_size(input);
    if (count == 0) return;
    size_t slot = index_argument(input);
    if (slot >= state->counters.count) {
        duckdb_scalar_function_set_error(info, "no identity column is being written");
        return;
    }
    identity_counter *counter = state->counters.items[slot];
    int64_t drawn = atomic_fetch_add(&counter->drawn, count);
    int64_t *values = duckdb_vector_get_data(output);
    for (int64_t row = 0; row < count; row++) {
        int128 value = counter->first + (int128)(drawn + row) * counter->step;
        if (counter->exhausted || value > INT64_MAX || value < INT64_MIN) {
            silt_error err;
            error_format(&err, NULL, "identity column \"%.*s\" has run out of BIGINT values",
                         STR_ARG(counter->field->name));
            fail(info, &err);
            return;
        }
        values[row] = (int64_t)value;
    }
}

/* `how` is a letter for the kind, a letter for the habits, and the column's name. */
const char *tidy_sql(arena *mem, tidy_kind kind, unsigned habits, str column, const char *text) {
    str how = str_format(mem, "%c%c%.*s", kind, 'a' + habits, STR_ARG(column));
    return str_format(mem, "silt_tidy(%s, %s)", text, sql_text(mem, how)).ptr;
}

static silt_status tidy_rows(arena *scratch, duckdb_data_chunk input, duckdb_vector output,
                             silt_error *err) {
    duckdb_vector texts = duckdb_data_chunk_get_vector(input, 0);
    duckdb_vector hows = duckdb_data_chunk_get_vector(input, 1);
    duckdb_vector_ensure_validity_writable(output);
    for (size_t row = 0, rows = duckdb_data_chunk_get_size(input); row < rows; row++) {
        str how = duck_text_at(hows, row), text = duck_text_at(texts, row);
        silt_status status = SILT_OK;
        if (how.len >= 2 && text.ptr)
            status = tidy_value(scratch, (tidy_kind)how.ptr[0], (unsigned)(how.ptr[1] - 'a'), text,
                                &text, err);
        if (status != SILT_OK)
            return error_prefix(err, status, "column \"%.*s\"", STR_ARG(str_skip(how, 2)));
        if (text.ptr) duckdb_vector_assign_string_element_len(output, row, text.ptr, text.len);
        else duckdb_validity_set_row_invalid(duckdb_vector_get_validity(output), row);
    }
    return SILT_OK;
}

static void tidy(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output) {
    arena *scratch = arena_new();
    silt_error err;
    if (tidy_rows(scratch, input, output, &err) != SILT_OK) fail(info, &err);
    arena_free(scratch);
}

static void locate(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output) {
    if (!curve_locate(state_of(info)->curve, input, duckdb_vector_get_data(output)))
        duckdb_scalar_function_set_error(info, "no rows are being ordered by these columns");
}

static const duck_scalar_function HOOKS[] = {
    {"silt_refuse", refuse, DUCKDB_TYPE_BOOLEAN, .parameters = {DUCKDB_TYPE_VARCHAR}},
    {"silt_next_identity", next_identity, DUCKDB_TYPE_BIGINT, .parameters = {DUCKDB_TYPE_BIGINT}},
    {"silt_tidy", tidy, DUCKDB_TYPE_VARCHAR,
     .parameters = {DUCKDB_TYPE_VARCHAR, DUCKDB_TYPE_VARCHAR}},
    {"silt_curve", locate, DUCKDB_TYPE_BIGINT, .any_number_of = DUCKDB_TYPE_BLOB},
};

silt_status write_install(engine *e, silt_error *err) {
    e->write_hooks = NEW(e->mem, struct write_hooks);
    e->write_hooks->curve_memory = arena_child(e->mem);
    for (size_t i = 0; i < COUNT_OF(HOOKS); i++) {
        duck_scalar_function hook = HOOKS[i];
        hook.has_effects = true;
        TRY(duck_register_scalar(duck_home(e), &hook, err));
    }
    return sink_install(e, err);
}
