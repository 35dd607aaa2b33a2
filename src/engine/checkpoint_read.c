/* The rows of Parquet checkpoints, as actions. A plain add, which is nearly every row of a large
 * one, is read straight from its columns. Any other row goes by way of JSON, so that it meets the
 * same parser and the same checks as a line of a commit. */
#include "engine/checkpoint_column.h"
#include "engine/checkpoint_seam.h"
#include "sql/quote.h"

#define OTHER_ACTIONS "protocol|metaData|txn|domainMetadata|sidecar"

typedef struct {
    const checkpoint_column *add, *path, *partition_values, *size, *time, *stats, *stats_parsed;
    const checkpoint_column *base_row_id, *commit_version, *vector, *tags, *clustering;
} add_columns;

typedef struct {
    checkpoint_seam *seam;
    arena *mem, *scratch;
    duckdb_result *result;
    checkpoint_column row; /* a struct of the result's columns */
    add_columns add;
    str_pairs partition; /* reused from row to row */
    action_visitor visit;
    void *context;
} checkpoint_reader;

static add_columns find_add_columns(const checkpoint_column *row) {
    const checkpoint_column *add = checkpoint_column_field(row, "add");
    return (add_columns){.add = add,
                         .path = checkpoint_column_field(add, "path"),
                         .partition_values = checkpoint_column_field(add, "partitionValues"),
                         .size = checkpoint_column_field(add, "size"),
                         .time = checkpoint_column_field(add, "modificationTime"),
                         .stats = checkpoint_column_field(add, "stats"),
                         .stats_parsed = checkpoint_column_field(add, "stats_parsed"),
                         .base_row_id = checkpoint_column_field(add, "baseRowId"),
                         .commit_version = checkpoint_column_field(add, "defaultRowCommitVersion"),
                         .vector = checkpoint_column_field(add, "deletionVector"),
                         .tags = checkpoint_column_field(add, "tags"),
                         .clustering = checkpoint_column_field(add, "clusteringProvider")};
}

/* False unless it is NULL or a map of text. */
static bool read_pairs(const checkpoint_column *column, size_t row, arena *mem, str_pairs *out) {
    out->count = 0;
    if (!checkpoint_has(column, row)) return true;
    if (column->type != DUCKDB_TYPE_MAP || column->children->child_count != 2) return false;
    const checkpoint_column *keys = &column->children->children[0], *values = keys + 1;
    duckdb_list_entry entries = ((const duckdb_list_entry *)column->data)[row];
    for (size_t i = entries.offset; i < entries.offset + entries.length; i++)
        VEC_PUSH(mem, out, (str_pair){checkpoint_text(keys, i), checkpoint_text(values, i)});
    return keys->type == DUCKDB_TYPE_VARCHAR && values->type == DUCKDB_TYPE_VARCHAR;
}

static bool read_plain_add(checkpoint_reader *reader, size_t row, add_file *out) {
    const add_columns *columns = &reader->add;
    *out = (add_file){.path = checkpoint_text(columns->path, row),
                      .stats = checkpoint_text(columns->stats, row)};
    if (checkpoint_has(columns->vector, row) || checkpoint_has(columns->clustering, row) ||
        !read_pairs(columns->tags, row, reader->mem, &reader->partition) ||
        reader->partition.count > 0 ||
        !read_pairs(columns->partition_values, row, reader->mem, &reader->partition))
        return false;
    out->partition_values = reader->partition;
    out->has_base_row_id = checkpoint_int(columns->base_row_id, row, &out->base_row_id);
    out->has_default_row_commit_version =
        checkpoint_int(columns->commit_version, row, &out->default_row_commit_version);
    return out->path.len > 0 && !memchr(out->path.ptr, '\0', out->path.len) &&
           checkpoint_int(columns->time, row, &out->modification_time) &&
           checkpoint_int(columns->size, row, &out->size) && out->size >= 0;
}

static silt_status parse_cell(checkpoint_reader *reader, const checkpoint_column *column,
                              size_t row, action *out, silt_error *err) {
    strbuf line = {.mem = reader->scratch};
    strbuf_format(&line, "{\"%s\":", column->name.ptr);
    if (!checkpoint_json(column, row, &line)) strbuf_text(&line, "null");
    strbuf_char(&line, '}');
    action_list actions = {0};
    *out = (action){.kind = ACTION_UNKNOWN};
    /* Some writers fill the columns of other actions with structs of NULLs. */
    if (line.len == column->name.len + strlen("{\"\":{}}")) return SILT_OK;
    TRY(actions_parse(reader->scratch, strbuf_str(&line), &actions, err));
    if (actions.count > 0) *out = actions.items[0];
    return SILT_OK;
}

static silt_status visit_cell(checkpoint_reader *reader, const checkpoint_column *column,
                              size_t row, silt_error *err) {
    action entry;
    entry.kind = ACTION_ADD;
    bool is_add = column == reader->add.add;
    if (!is_add || !read_plain_add(reader, row, &entry.add))
        TRY(parse_cell(reader, column, row, &entry, err));
    if (entry.kind == ACTION_ADD && !entry.add.stats.ptr) {
        strbuf stats = {.mem = reader->scratch};
        if (checkpoint_json(reader->add.stats_parsed, row, &stats))
            entry.add.stats = strbuf_str(&stats);
    }
    return reader->visit(reader->context, &entry, err);
}

static silt_status visit_chunk(checkpoint_reader *reader, duckdb_data_chunk chunk,
                               silt_error *err) {
    size_t rows = duckdb_data_chunk_get_size(chunk);
    for (size_t c = 0; c < reader->row.child_count; c++) {
        checkpoint_column *column = &reader->row.children[c];
        checkpoint_column_attach(column, duckdb_data_chunk_get_vector(chunk, c));
        for (size_t row = 0; row < rows; row++)
            if (checkpoint_has(column, row)) TRY(visit_cell(reader, column, row, err));
    }
    return SILT_OK;
}

static silt_status open_stream(checkpoint_reader *reader, str sql, silt_error *err) {
    TRY(duck_stream(reader->seam->engine, reader->seam->connection, sql, reader->mem,
                    &reader->result, err));
    if (reader->row.children) return SILT_OK;
    size_t count = duckdb_column_count(reader->result);
    reader->row = (checkpoint_column){.type = DUCKDB_TYPE_STRUCT,
                                      .children = NEW_ARRAY(reader->mem, checkpoint_column, count),
                                      .child_count = count};
    for (size_t c = 0; c < count; c++)
        reader->row.children[c] = checkpoint_column_new(
            reader->mem, str_copy(reader->mem, str_from(duckdb_column_name(reader->result, c))),
            duck_own_type(reader->mem, duckdb_column_logical_type(reader->result, c)));
    reader->add = find_add_columns(&reader->row);
    return SILT_OK;
}

typedef VEC(checkpoint_column *) column_pointers;

static void find_timestamps(const checkpoint_column *column, arena *mem, column_pointers *out) {
    for (size_t i = 0; column && i < column->child_count; i++) {
        if (column->children[i].type == DUCKDB_TYPE_TIMESTAMP)
            VEC_PUSH(mem, out, &column->children[i]);
        find_timestamps(&column->children[i], mem, out);
    }
}

/* DuckDB gives INT96, which is an instant, the same type as a wall-clock time. */
static silt_status mark_wall_clocks(checkpoint_reader *reader, str files,
                                    const column_pointers *columns, silt_error *err) {
    engine *e = reader->seam->engine;
    duckdb_result *result;
    str sql = str_format(reader->mem,
                         "SELECT DISTINCT name FROM parquet_schema(%s) WHERE logical_type LIKE "
                         "'%%isAdjustedToUTC=0%%'",
                         files.ptr);
    TRY(duck_query(e, reader->seam->connection, sql, reader->mem, &result, err));
    for (;;) {
        duckdb_data_chunk chunk;
        TRY(duck_fetch(e, result, &chunk, err));
        if (!chunk) return SILT_OK;
        duckdb_vector names = duckdb_data_chunk_get_vector(duck_own_chunk(reader->mem, chunk), 0);
        for (size_t row = 0; row < duckdb_data_chunk_get_size(chunk); row++)
            for (size_t i = 0; i < columns->count; i++)
                if (str_eq(columns->items[i]->name, duck_text_at(names, row)))
                    columns->items[i]->is_wall_clock = true;
    }
}

static str file_list_sql(engine *e, const str *paths, size_t count, arena *mem) {
    strbuf sql = {.mem = mem};
    for (size_t i = 0; i < count; i++) {
        strbuf_char(&sql, i ? ',' : '[');
        sql_quote_text(&sql, engine_file_path(e, mem, paths[i], true));
    }
    strbuf_char(&sql, ']');
    return strbuf_str(&sql);
}

static silt_status read_rows(checkpoint_reader *reader, const str *paths, size_t count,
                             bool with_files, silt_error *err) {
    engine *e = reader->seam->engine;
    str files = file_list_sql(e, paths, count, reader->mem);
    str sql =
        str_format(reader->mem,
                   "SELECT COLUMNS('^(" OTHER_ACTIONS
                   "%s)$') FROM read_parquet(%s, hive_partitioning = false, union_by_name = %s)",
                   with_files ? "|add|remove" : "", files.ptr, count > 1 ? "true" : "false");
    TRY(open_stream(reader, sql, err));
    column_pointers timestamps = {0};
    find_timestamps(reader->add.stats_parsed, reader->mem, &timestamps);
    if (timestamps.count > 0) {
        TRY(mark_wall_clocks(reader, files, &timestamps, err));
        TRY(open_stream(reader, sql, err));
    }
    for (;;) {
        duckdb_data_chunk chunk;
        arena_reset(reader->scratch);
        TRY(monitor_check(e->watch, err));
        TRY(duck_fetch(e, reader->result, &chunk, err));
        if (!chunk) return SILT_OK;
        TRY(visit_chunk(reader, duck_own_chunk(reader->scratch, chunk), err));
    }
}

silt_status checkpoint_parquet_read(log_parquet *p, const str *paths, size_t count, bool with_files,
                                    action_visitor visit, void *context, silt_error *err) {
    checkpoint_reader reader = {.seam = (checkpoint_seam *)p, .visit = visit, .context = context};
    TRY(checkpoint_connect(reader.seam, err));
    reader.mem = arena_new();
    reader.scratch = arena_child(reader.mem);
    silt_status status = read_rows(&reader, paths, count, with_files, err);
    arena_free(reader.mem);
    bool not_the_file = status == SILT_OK || status == SILT_INTERRUPTED || status == SILT_LIMIT ||
                        status == SILT_UNSUPPORTED;
    return not_the_file ? status : SILT_CORRUPT;
}
