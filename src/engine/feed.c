#include "engine/feed.h"

#include "engine/function.h"

#include <stdio.h>

enum { MOST_THREADS = 8 }; /* more would only wait for the one that reads */

typedef struct {
    feed rows;
    feed_function *function; /* NULL for rows */
    void *context;
} slot;

/* Users can call the two SQL functions too, so they trust no argument. */
typedef struct feeds {
    engine *engine;
    VEC(slot) slots; /* the current statement's */
    pthread_mutex_t reading;
} feeds;

static void forget_slots(void *handle) {
    feeds *all = handle;
    memset(&all->slots, 0, sizeof all->slots);
}

static size_t add_slot(engine *e, slot added) {
    feeds *all = e->feeds;
    if (all->slots.count == 0) arena_defer(e->statement, forget_slots, all);
    VEC_PUSH(e->statement, &all->slots, added);
    return all->slots.count - 1;
}

static const slot *find_slot(const feeds *all, int64_t number) {
    return number >= 0 && (size_t)number < all->slots.count ? &all->slots.items[number] : NULL;
}

static void put_text(duckdb_vector vector, size_t row, str text) {
    if (text.ptr) {
        duckdb_vector_assign_string_element_len(vector, row, text.ptr, text.len);
        return;
    }
    duckdb_vector_ensure_validity_writable(vector);
    duckdb_validity_set_row_invalid(duckdb_vector_get_validity(vector), row);
}

/* Rows. */

str feed_sql(engine *e, const feed *rows) {
    return str_format(e->statement, "silt_feed(%zu)", add_slot(e, (slot){.rows = *rows}));
}

static void bind_rows(duckdb_bind_info info) {
    const slot *found = find_slot(duckdb_bind_get_extra_info(info), duck_bound_number(info));
    if (!found || found->function) {
        duckdb_bind_set_error(info, "silt_feed is internal to silt");
        return;
    }
    duck_bind_column(info, FEED_ROW, DUCKDB_TYPE_BIGINT);
    for (size_t i = 0; i < found->rows.width; i++) {
        char name[24];
        (void)snprintf(name, sizeof name, "c%zu", i);
        duck_bind_column(info, name, DUCKDB_TYPE_VARCHAR);
    }
    duckdb_bind_set_bind_data(info, (void *)&found->rows, NULL);
}

static void start_rows(duckdb_init_info info) {
    feeds *all = duckdb_init_get_extra_info(info);
    const feed *rows = duckdb_init_get_bind_data(info);
    pthread_mutex_lock(&all->reading);
    rows->rewind(rows->context);
    pthread_mutex_unlock(&all->reading);
    duckdb_init_set_max_threads(info, rows->any_order ? MOST_THREADS : 1);
}

static silt_status fill_chunk(const feed *rows, duckdb_data_chunk output, silt_error *err) {
    int64_t *numbers = duckdb_vector_get_data(duckdb_data_chunk_get_vector(output, 0));
    size_t count = 0;
    for (size_t most = duckdb_vector_size(); count < most; count++) {
        const str *cells = NULL;
        TRY(rows->next(rows->context, &numbers[count], &cells, err));
        if (!cells) break;
        for (size_t i = 0; i < rows->width; i++)
            put_text(duckdb_data_chunk_get_vector(output, i + 1), count, cells[i]);
    }
    duckdb_data_chunk_set_size(output, count);
    return SILT_OK;
}

static void produce_rows(duckdb_function_info info, duckdb_data_chunk output) {
    feeds *all = duckdb_function_get_extra_info(info);
    silt_error failure;
    pthread_mutex_lock(&all->reading);
    silt_status status = fill_chunk(duckdb_function_get_bind_data(info), output, &failure);
    if (status != SILT_OK) duck_remember_failure(all->engine, status, &failure);
    pthread_mutex_unlock(&all->reading);
    if (status != SILT_OK) duckdb_function_set_error(info, failure.message);
}

/* Functions. */

const char *feed_call(engine *e, feed_function *function, void *context, const char *row) {
    size_t number = add_slot(e, (slot){.function = function, .context = context});
    return str_format(e->statement, "silt_call(%zu, %s, ", number, row).ptr;
}

static silt_status call_each(const feeds *all, arena *scratch, duckdb_data_chunk input,
                             duckdb_vector output, silt_error *err) {
    duckdb_vector slots = duckdb_data_chunk_get_vector(input, 0);
    duckdb_vector rows = duckdb_data_chunk_get_vector(input, 1);
    duckdb_vector texts = duckdb_data_chunk_get_vector(input, 2);
    const int64_t *slot_numbers = duckdb_vector_get_data(slots);
    const int64_t *row_numbers = duckdb_vector_get_data(rows);
    size_t count = duckdb_data_chunk_get_size(input);
    if (count == 0) return SILT_OK;
    const slot *found = duck_is_valid(slots, 0) ? find_slot(all, slot_numbers[0]) : NULL;
    if (!found || !found->function)
        return error_set(err, SILT_INVALID, NULL, "silt_call is internal to silt");
    for (size_t i = 0; i < count; i++) {
        str text = duck_text_at(texts, i), result = STR_NULL;
        if (text.ptr)
            TRY(found->function(found->context, scratch, row_numbers[i], text, &result, err));
        put_text(output, i, result);
    }
    return SILT_OK;
}

static void call(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output) {
    const feeds *all = duckdb_scalar_function_get_extra_info(info);
    arena *scratch = arena_new();
    silt_error failure;
    silt_status status = call_each(all, scratch, input, output, &failure);
    arena_free(scratch);
    if (status == SILT_OK) return;
    duck_remember_failure(all->engine, status, &failure);
    duckdb_scalar_function_set_error(info, failure.message);
}

silt_status feed_check_access(engine *e, str location, silt_error *err) {
    return duck_check_access(e, location, err);
}

silt_status feed_install(engine *e, silt_error *err) {
    static const duck_table_function ROWS = {"silt_feed", true, bind_rows, start_rows,
                                             .produce = produce_rows};
    static const duck_scalar_function CALL = {
        "silt_call", call, DUCKDB_TYPE_VARCHAR,
        .parameters = {DUCKDB_TYPE_BIGINT, DUCKDB_TYPE_BIGINT, DUCKDB_TYPE_VARCHAR},
        .has_effects = true};
    e->feeds = NEW(e->mem, feeds);
    *e->feeds = (feeds){.engine = e, .reading = PTHREAD_MUTEX_INITIALIZER};
    function_home home = {e->main, e->feeds};
    TRY(duck_register_table(home, &ROWS, err));
    return duck_register_scalar(home, &CALL, err);
}
