/* DuckDB's own duckdb_arrow_scan cannot serve: its view is not temporary, and it lets a second scan
 * of a spent stream pass as an empty table. It is only asked for the column types. */
#include "engine/arrow/source.h"

#include "base/reserve.h"
#include "engine/adapter/statement.h"
#include "engine/arrow/plain.h"
#include "engine/duck.h"
#include "engine/function.h"
#include "sql/quote.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct source {
    struct source *next;
    arena *mem;
    int64_t number;
    str name;
    struct ArrowArrayStream stream;
    struct ArrowSchema schema;
    duckdb_arrow_converted_schema layout;
    duckdb_result *columns; /* with no rows */
    duckdb_selection_vector selection;
    bool is_frame; /* its batches are kept, so that it can be scanned again */
    atomic_bool scanned;

    pthread_mutex_t lock; /* two scans of a frame may run at once */
    bool ended;
    VEC(struct ArrowArray) batches; /* of a stream, only the one that is being handed out */
    arena *scratch;
} source;

/* How far a scan has come. */
typedef struct {
    size_t batch;
    int64_t row;
} place;

struct arrow_state {
    source *sources;
    int64_t numbers_used;
};

static void release_batches(source *s) {
    for (size_t i = 0; i < s->batches.count; i++) s->batches.items[i].release(&s->batches.items[i]);
    s->batches.count = 0;
}

static void release_source(void *handle) {
    source *s = handle;
    release_batches(s);
    pthread_mutex_destroy(&s->lock);
    duckdb_destroy_selection_vector(s->selection);
    duckdb_destroy_arrow_converted_schema(&s->layout);
    if (s->schema.release) s->schema.release(&s->schema);
    if (s->stream.release) s->stream.release(&s->stream);
}

static silt_status stream_failure(source *s, silt_error *err) {
    const char *reason = s->stream.get_last_error(&s->stream);
    return error_set(err, SILT_ERROR, NULL, "could not read the Arrow stream \"%s\": %s",
                     s->name.ptr, reason ? reason : "it gave no reason");
}

/* Moves on to a batch that has rows left; past all of them at the end of the stream. */
static silt_status find_rows(source *s, place *at, silt_error *err) {
    for (;;) {
        if (at->batch < s->batches.count) {
            if (at->row < s->batches.items[at->batch].length) return SILT_OK;
            if (!s->is_frame) release_batches(s);
            *at = (place){.batch = s->is_frame ? at->batch + 1 : 0};
            continue;
        }
        if (s->ended) return SILT_OK;
        struct ArrowArray batch = {0};
        if (s->stream.get_next(&s->stream, &batch) != 0) return stream_failure(s, err);
        if (batch.release) VEC_PUSH(s->mem, &s->batches, batch);
        else s->ended = true;
    }
}

static silt_status copy_rows(engine *e, source *s, place *at, duckdb_data_chunk output,
                             silt_error *err) {
    TRY(find_rows(s, at, err));
    if (at->batch == s->batches.count) return SILT_OK;
    struct ArrowArray *batch = &s->batches.items[at->batch];
    int64_t rows = batch->length - at->row;
    if (rows > (int64_t)duckdb_vector_size()) rows = (int64_t)duckdb_vector_size();
    arena_reset(s->scratch);
    struct ArrowArray plain;
    duckdb_data_chunk chunk = NULL;
    silt_status status =
        arrow_plain_rows(s->scratch, &s->schema, batch, at->row, rows, &plain, err);
    if (status == SILT_OK)
        status =
            duck_check(e, duckdb_data_chunk_from_arrow(e->side, &plain, s->layout, &chunk), err);
    if (status != SILT_OK)
        return error_prefix(err, status, "could not read the Arrow stream \"%s\"", s->name.ptr);
    for (idx_t i = 0; i < duckdb_data_chunk_get_column_count(output); i++)
        duckdb_vector_copy_sel(duckdb_data_chunk_get_vector(chunk, i),
                               duckdb_data_chunk_get_vector(output, i), s->selection, (idx_t)rows,
                               0, 0);
    duckdb_destroy_data_chunk(&chunk);
    duckdb_data_chunk_set_size(output, (idx_t)rows);
    at->row += rows;
    return SILT_OK;
}

static void produce_rows(duckdb_function_info info, duckdb_data_chunk output) {
    engine *e = duckdb_function_get_extra_info(info);
    silt_error failure;
    source *s = duckdb_function_get_bind_data(info);
    pthread_mutex_lock(&s->lock);
    silt_status status = copy_rows(e, s, duckdb_function_get_init_data(info), output, &failure);
    pthread_mutex_unlock(&s->lock);
    if (status == SILT_OK) return;
    duck_remember_failure(e, status, &failure);
    duckdb_function_set_error(info, failure.message);
}

/* A query's result shows Arrow's null type as INTEGER, and a new table would take that. This puts
 * it back, at any depth. It destroys `shown`. */
static duckdb_logical_type with_nulls(const struct ArrowSchema *given, duckdb_logical_type shown) {
    arena *mem = arena_new();
    given = arrow_plain_type(mem, given);
    duckdb_logical_type type = NULL;
    duckdb_type id = duckdb_get_type_id(shown);
    if (strcmp(given->format, "n") == 0) {
        type = duckdb_create_logical_type(DUCKDB_TYPE_SQLNULL);
    } else if (id == DUCKDB_TYPE_LIST && given->n_children == 1) {
        type = duckdb_create_list_type(
            duck_own_type(mem, with_nulls(given->children[0], duckdb_list_type_child_type(shown))));
    } else if (id == DUCKDB_TYPE_MAP && given->n_children == 1) {
        type = duckdb_create_map_type(
            duck_own_type(
                mem, with_nulls(given->children[0]->children[0], duckdb_map_type_key_type(shown))),
            duck_own_type(mem, with_nulls(given->children[0]->children[1],
                                          duckdb_map_type_value_type(shown))));
    } else if (id == DUCKDB_TYPE_STRUCT &&
               (idx_t)given->n_children == duckdb_struct_type_child_count(shown)) {
        size_t count = (size_t)given->n_children;
        duckdb_logical_type *parts = NEW_ARRAY(mem, duckdb_logical_type, count);
        const char **names = NEW_ARRAY(mem, const char *, count);
        for (size_t i = 0; i < count; i++) {
            parts[i] = duck_own_type(
                mem, with_nulls(given->children[i], duckdb_struct_type_child_type(shown, i)));
            names[i] = duck_take_text(mem, duckdb_struct_type_child_name(shown, i)).ptr;
        }
        type = duckdb_create_struct_type(parts, names, count);
    }
    arena_free(mem);
    if (!type) return shown;
    duckdb_destroy_logical_type(&shown);
    return type;
}

static void bind_source(duckdb_bind_info info) {
    const engine *e = duckdb_bind_get_extra_info(info);
    int64_t number = duck_bound_number(info);
    source *s = e->arrow->sources;
    while (s && s->number != number) s = s->next;
    if (!s) {
        duckdb_bind_set_error(info, "this Arrow stream is no longer registered");
        return;
    }
    for (idx_t i = 0; i < duckdb_column_count(s->columns); i++) {
        duckdb_logical_type type =
            with_nulls(s->schema.children[i], duckdb_column_logical_type(s->columns, i));
        duckdb_bind_add_result_column(info, duckdb_column_name(s->columns, i), type);
        duckdb_destroy_logical_type(&type);
    }
    duckdb_bind_set_bind_data(info, s, NULL);
}

static void init_source(duckdb_init_info info) {
    source *s = duckdb_init_get_bind_data(info);
    place *start = sure_zeroed(sizeof *start);
    duckdb_init_set_init_data(info, start, sure_free);
    if (!s->is_frame && atomic_exchange(&s->scanned, true)) {
        silt_error failure;
        error_format(&failure, "Register it again, or copy it with CREATE TEMP TABLE ... AS.",
                     "the Arrow stream \"%s\" can be read only once", s->name.ptr);
        duck_remember_failure(duckdb_init_get_extra_info(info), SILT_ERROR, &failure);
        duckdb_init_set_error(info, failure.message);
    }
}

static void release_all(void *handle) {
    struct arrow_state *state = handle;
    for (source *s = state->sources, *next; s; s = next) {
        next = s->next;
        arena_free(s->mem);
    }
}

silt_status arrow_source_install(engine *e, silt_error *err) {
    static const duck_table_function rows = {"silt_arrow", true, bind_source, init_source,
                                             .produce = produce_rows};
    e->arrow = NEW(e->mem, struct arrow_state);
    arena_defer(e->mem, release_all, e->arrow);
    return duck_register_table(duck_home(e), &rows, err);
}

/* Finds the column that DuckDB refused, since its own message does not say. */
static silt_status refuse_type(engine *e, const source *s, silt_error *err) {
    struct ArrowSchema one = *arrow_plain_type(s->mem, &s->schema);
    one.n_children = 1;
    for (int64_t i = 0; i + 1 < s->schema.n_children; i++, one.children++) {
        duckdb_arrow_converted_schema layout = NULL;
        silt_status status = duck_check(e, duckdb_schema_from_arrow(e->side, &one, &layout), err);
        duckdb_destroy_arrow_converted_schema(&layout);
        if (status != SILT_OK) break;
    }
    const struct ArrowSchema *column = *one.children;
    return error_set(
        err, SILT_UNSUPPORTED,
        "Cast it first: half floats and 256-bit decimals have no type in DuckDB.",
        "cannot read the type of column \"%s\" (format \"%s\") of the Arrow stream \"%s\"",
        column->name ? column->name : "", column->format, s->name.ptr);
}

/* A stream of no rows that has the source's plain type, so both views of the columns agree. */
static int give_plain_type(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    const source *s = stream->private_data;
    *out = *arrow_plain_type(s->mem, &s->schema);
    return 0;
}

static int give_no_rows(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    (void)stream;
    *out = (struct ArrowArray){0};
    return 0;
}

static void mark_released(struct ArrowArrayStream *stream) {
    stream->release = NULL;
}

static silt_status learn_columns(engine *e, source *s, silt_error *err) {
    if (s->stream.get_schema(&s->stream, &s->schema) != 0) return stream_failure(s, err);
    if (strcmp(s->schema.format, "+s") != 0 || s->schema.n_children == 0)
        return error_set(err, SILT_INVALID, "Register a table or a stream of record batches.",
                         "the Arrow stream \"%s\" has no columns", s->name.ptr);
    struct ArrowSchema *plain = arrow_plain_type(s->mem, &s->schema);
    if (duck_check(e, duckdb_schema_from_arrow(e->side, plain, &s->layout), err) != SILT_OK)
        return refuse_type(e, s, err);
    struct ArrowArrayStream empty = {give_plain_type, give_no_rows, NULL, mark_released, s};
    if (duckdb_arrow_scan(e->side, "silt_columns", (duckdb_arrow_stream)&empty) != DuckDBSuccess)
        return error_set(err, SILT_UNSUPPORTED, NULL,
                         "DuckDB cannot read the types of the Arrow stream \"%s\"", s->name.ptr);
    silt_status status =
        duck_query(e, e->side, STR("FROM silt_columns LIMIT 0"), s->mem, &s->columns, err);
    duck_run_regardless(e, e->side, "DROP VIEW silt_columns", NULL);
    return status;
}

static silt_status define_view(engine *e, source *s, silt_error *err) {
    TRY(learn_columns(e, s, err));
    return engine_exec(e,
                       str_format(s->mem,
                                  "CREATE OR REPLACE TEMP VIEW %s AS FROM silt_arrow(%" PRId64 ")",
                                  sql_name(s->mem, s->name), s->number),
                       err);
}

static source *unlink_source(source **link, str name) {
    while (*link && !str_eq_nocase((*link)->name, name)) link = &(*link)->next;
    source *found = *link;
    if (found) *link = found->next;
    return found;
}

silt_status arrow_source_set(engine *e, str name, struct ArrowArrayStream *stream, bool is_frame,
                             silt_error *err) {
    struct arrow_state *state = e->arrow;
    source *earlier = unlink_source(&state->sources, name);
    if (earlier) arena_free(earlier->mem);
    if (!stream) {
        if (!earlier) return SILT_OK;
        const char *view = sql_name(e->statement, name);
        return engine_exec(e, str_format(e->statement, "DROP VIEW IF EXISTS temp.%s", view), err);
    }
    arena *mem = arena_new();
    source *s = NEW(mem, source);
    *s = (source){.next = state->sources,
                  .mem = mem,
                  .number = state->numbers_used++,
                  .name = str_copy(mem, name),
                  .stream = *stream,
                  .is_frame = is_frame,
                  .selection = duckdb_create_selection_vector(duckdb_vector_size()),
                  .scratch = arena_child(mem)};
    sel_t *every_row = duckdb_selection_vector_get_data_ptr(s->selection);
    for (sel_t i = 0; i < duckdb_vector_size(); i++) every_row[i] = i;
    pthread_mutex_init(&s->lock, NULL);
    stream->release = NULL;
    arena_defer(mem, release_source, s);
    state->sources = s;
    silt_status status = define_view(e, s, err);
    if (status != SILT_OK) arena_free(unlink_source(&state->sources, name)->mem);
    return status;
}

silt_status arrow_source_check_name(const engine *e, str name, silt_error *err) {
    for (const source *s = e->arrow->sources; s; s = s->next) {
        for (idx_t i = 0; i < duckdb_column_count(s->columns); i++) {
            const char *given = s->schema.children[i]->name;
            if (!given || !*given || str_is(name, given) ||
                !str_is(name, duckdb_column_name(s->columns, i)))
                continue;
            return error_set(
                err, SILT_INVALID, "Rename one. Names that differ only in case count as the same.",
                "duplicate column name \"%s\" in the Arrow stream \"%s\"", given, s->name.ptr);
        }
    }
    return SILT_OK;
}
