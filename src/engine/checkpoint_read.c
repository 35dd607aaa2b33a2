/* The queries that read a Parquet checkpoint. A small one takes a single query. In a large one, the
 * adds are handed to a scalar function instead: that runs on all of DuckDB's threads, and saves
 * copying each row into a result. */
#include "engine/checkpoint_cell.h"
#include "engine/checkpoint_seam.h"
#include "engine/function.h"
#include "sql/quote.h"

#define OTHER_ACTIONS "protocol|metaData|txn|domainMetadata|sidecar"
#define ADDS_FUNCTION "silt_checkpoint_adds"

enum { LARGE_BYTES = 2 << 20, ROW_NUMBER_BITS = 40 };

typedef struct checkpoint_reader {
    checkpoint_seam *seam;
    const checkpoint_sink *sink;
    arena *mem, *scratch;
    const char *files, *source; /* in SQL: the list of paths, and the call that reads them */
    duckdb_result *result;
    checkpoint_column row; /* a struct of the result's columns */
    add_columns add;
    str_list wall_clocks; /* the names of the fields whose timestamps are not instants */
} checkpoint_reader;

/* Returns whether there is any field that might be one. */
static bool mark_wall_clocks(const checkpoint_column *column, const str_list *names) {
    bool any = false;
    for (size_t i = 0; column && i < column->child_count; i++) {
        checkpoint_column *field = &column->children[i];
        for (size_t n = 0; field->type == DUCKDB_TYPE_TIMESTAMP && n < names->count; n++)
            if (str_eq(field->name, names->items[n])) field->is_wall_clock = true;
        if (mark_wall_clocks(field, names) || field->type == DUCKDB_TYPE_TIMESTAMP) any = true;
    }
    return any;
}

/* DuckDB gives INT96, which is an instant, the same type as a wall-clock time. */
static silt_status find_wall_clocks(checkpoint_reader *reader, silt_error *err) {
    engine *e = reader->seam->engine;
    duckdb_result *result;
    str sql = str_format(reader->mem,
                         "SELECT DISTINCT name FROM parquet_schema(%s) WHERE logical_type LIKE "
                         "'%%isAdjustedToUTC=0%%'",
                         reader->files);
    TRY(duck_query(e, reader->seam->connection, sql, reader->mem, &result, err));
    for (;;) {
        duckdb_data_chunk chunk;
        TRY(duck_fetch(e, result, &chunk, err));
        if (!chunk) return SILT_OK;
        duckdb_vector names = duckdb_data_chunk_get_vector(duck_own_chunk(reader->mem, chunk), 0);
        for (size_t row = 0; row < duckdb_data_chunk_get_size(chunk); row++)
            VEC_PUSH(reader->mem, &reader->wall_clocks, duck_text_at(names, row));
    }
}

/* Starts a query of the columns that `pattern` matches. */
static silt_status open_stream(checkpoint_reader *reader, const char *pattern, const char *clause,
                               silt_error *err) {
    arena *mem = reader->mem;
    str sql =
        str_format(mem, "SELECT COLUMNS('^(%s)$') FROM %s %s", pattern, reader->source, clause);
    TRY(duck_stream(reader->seam->engine, reader->seam->connection, sql, mem, &reader->result,
                    err));
    size_t count = duckdb_column_count(reader->result);
    reader->row = (checkpoint_column){.type = DUCKDB_TYPE_STRUCT,
                                      .children = NEW_ARRAY(mem, checkpoint_column, count),
                                      .child_count = count};
    for (size_t c = 0; c < count; c++)
        reader->row.children[c] = checkpoint_column_new(
            mem, str_copy(mem, str_from(duckdb_column_name(reader->result, c))),
            duck_own_type(mem, duckdb_column_logical_type(reader->result, c)));
    reader->add = add_columns_of(checkpoint_column_field(&reader->row, "add"));
    mark_wall_clocks(reader->add.stats_parsed, &reader->wall_clocks);
    return SILT_OK;
}

static silt_status visit_chunk(checkpoint_reader *reader, duckdb_data_chunk chunk,
                               silt_error *err) {
    size_t rows = duckdb_data_chunk_get_size(chunk);
    for (size_t c = 0; c < reader->row.child_count; c++) {
        checkpoint_column *column = &reader->row.children[c];
        checkpoint_column_attach(column, duckdb_data_chunk_get_vector(chunk, c));
        for (size_t row = 0; row < rows; row++) {
            if (!checkpoint_has(column, row)) continue;
            action entry;
            TRY(checkpoint_cell_read(column, &reader->add, row, reader->scratch, &entry, err));
            TRY(reader->sink->visit(reader->sink->context, &entry, err));
        }
    }
    return SILT_OK;
}

static silt_status visit_stream(checkpoint_reader *reader, silt_error *err) {
    engine *e = reader->seam->engine;
    for (;;) {
        duckdb_data_chunk chunk;
        arena_reset(reader->scratch);
        TRY(monitor_check(e->watch, err));
        TRY(duck_fetch(e, reader->result, &chunk, err));
        if (!chunk) return SILT_OK;
        TRY(visit_chunk(reader, duck_own_chunk(reader->scratch, chunk), err));
    }
}

/* The chunk has a position and an add in each row. */
static silt_status pass_on_adds(const checkpoint_reader *reader, duckdb_data_chunk chunk,
                                arena *mem, silt_error *err) {
    if (!reader) return error_set(err, SILT_INVALID, NULL, ADDS_FUNCTION " is for silt's own use");
    TRY(monitor_check(reader->seam->engine->watch, err));
    duckdb_vector vector = duckdb_data_chunk_get_vector(chunk, 1);
    checkpoint_column column = checkpoint_column_new(
        mem, STR("add"), duck_own_type(mem, duckdb_vector_get_column_type(vector)));
    checkpoint_column_attach(&column, vector);
    add_columns adds = add_columns_of(&column);
    mark_wall_clocks(adds.stats_parsed, &reader->wall_clocks);

    size_t rows = duckdb_data_chunk_get_size(chunk), count = 0;
    add_file *files = NEW_ARRAY(mem, add_file, rows);
    for (size_t row = 0; row < rows; row++) {
        if (!checkpoint_has(&column, row) || !checkpoint_has(adds.size, row)) continue;
        action entry;
        TRY(checkpoint_cell_read(&column, &adds, row, mem, &entry, err));
        if (entry.kind == ACTION_ADD) files[count++] = entry.add;
    }
    const uint64_t *positions = duckdb_vector_get_data(duckdb_data_chunk_get_vector(chunk, 0));
    return count > 0
               ? reader->sink->take_adds(reader->sink->context, positions[0], files, count, err)
               : SILT_OK;
}

static void take_adds(duckdb_function_info info, duckdb_data_chunk chunk, duckdb_vector out) {
    const checkpoint_seam *seam = duckdb_scalar_function_get_extra_info(info);
    memset(duckdb_vector_get_data(out), 0, duckdb_data_chunk_get_size(chunk) * sizeof(bool));
    arena *mem = arena_new();
    silt_error err;
    silt_status status = pass_on_adds(seam->reader, chunk, mem, &err);
    arena_free(mem);
    if (status == SILT_OK) return;
    duck_remember_failure(seam->engine, status, &err);
    duckdb_scalar_function_set_error(info, err.message);
}

static silt_status register_adds(checkpoint_seam *seam, silt_error *err) {
    static const duck_scalar_function adds = {ADDS_FUNCTION,
                                              take_adds,
                                              DUCKDB_TYPE_BOOLEAN,
                                              {DUCKDB_TYPE_UBIGINT, DUCKDB_TYPE_ANY},
                                              .has_effects = true};
    if (seam->can_read_in_parallel) return SILT_OK;
    TRY(duck_register_scalar((function_home){seam->connection, seam}, &adds, err));
    seam->can_read_in_parallel = true;
    return SILT_OK;
}

static silt_status read_adds_in_parallel(checkpoint_reader *reader, silt_error *err) {
    checkpoint_seam *seam = reader->seam;
    TRY(register_adds(seam, err));
    str sql = str_format(reader->mem,
                         "SELECT max(" ADDS_FUNCTION
                         "((file_index << %d) + file_row_number::UBIGINT, add)) FROM %s",
                         ROW_NUMBER_BITS, reader->source);
    duckdb_result *result;
    seam->reader = reader;
    silt_status status = duck_query(seam->engine, seam->connection, sql, reader->mem, &result, err);
    seam->reader = NULL;
    return status;
}

static silt_status read_rows(checkpoint_reader *reader, bool is_large, silt_error *err) {
    const char *everything = OTHER_ACTIONS "|add|remove";
    const char *wanted = reader->sink->with_files ? everything : OTHER_ACTIONS;
    TRY(open_stream(reader, is_large ? everything : wanted, is_large ? "LIMIT 0" : "", err));
    if (is_large) TRY(visit_stream(reader, err)); /* a connection has one stream at a time */
    bool has_timestamps = reader->sink->with_files &&
                          mark_wall_clocks(reader->add.stats_parsed, &reader->wall_clocks);
    bool adds_apart = is_large && reader->add.size;
    if (has_timestamps) TRY(find_wall_clocks(reader, err));
    /* Parquet's statistics let this condition skip the row groups that hold only adds. */
    if (is_large || has_timestamps)
        TRY(open_stream(reader, wanted, adds_apart ? "WHERE add.size IS NULL" : "", err));
    TRY(visit_stream(reader, err));
    return adds_apart && reader->sink->with_files ? read_adds_in_parallel(reader, err) : SILT_OK;
}

static const char *file_list_sql(engine *e, const str *paths, size_t count, arena *mem) {
    strbuf sql = {.mem = mem};
    for (size_t i = 0; i < count; i++) {
        strbuf_char(&sql, i ? ',' : '[');
        sql_quote_text(&sql, engine_file_path(e, mem, paths[i], true));
    }
    strbuf_char(&sql, ']');
    return strbuf_str(&sql).ptr;
}

silt_status checkpoint_parquet_read(log_parquet *p, const str *paths, size_t count, int64_t bytes,
                                    const checkpoint_sink *sink, silt_error *err) {
    checkpoint_reader reader = {.seam = (checkpoint_seam *)p, .sink = sink};
    TRY(checkpoint_connect(reader.seam, err));
    reader.mem = arena_new();
    reader.scratch = arena_child(reader.mem);
    reader.files = file_list_sql(reader.seam->engine, paths, count, reader.mem);
    reader.source =
        str_format(reader.mem, "read_parquet(%s, hive_partitioning = false, union_by_name = %s)",
                   reader.files, count > 1 ? "true" : "false")
            .ptr;
    silt_status status = read_rows(&reader, bytes >= LARGE_BYTES, err);
    arena_free(reader.mem);
    bool not_the_file = status == SILT_OK || status == SILT_INTERRUPTED || status == SILT_LIMIT ||
                        status == SILT_UNSUPPORTED;
    return not_the_file ? status : SILT_CORRUPT;
}
