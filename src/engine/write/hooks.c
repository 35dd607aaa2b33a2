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

static void locate(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output) {
    if (!curve_locate(state_of(info)->curve, input, duckdb_vector_get_data(output)))
        duckdb_scalar_function_set_error(info, "no rows are being ordered by these columns");
}

static const duck_scalar_function HOOKS[] = {
    {"silt_refuse", refuse, DUCKDB_TYPE_BOOLEAN, .parameters = {DUCKDB_TYPE_VARCHAR}},
    {"silt_next_identity", next_identity, DUCKDB_TYPE_BIGINT, .parameters = {DUCKDB_TYPE_BIGINT}},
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
