/* Statistics for add actions: from what COPY returns, or from the rows of files that exist. */
#include "protocol/stats.h"
#include "engine/scan.h"
#include "engine/write/state.h"
#include "sql/quote.h"

/* The columns of RETURN_STATS. */
enum { COPIED_PATH, COPIED_ROWS, COPIED_BYTES, COPIED_FOOTER, COPIED_STATS, COPIED_PARTITION };

/* Any of the three may be absent, and a bound such as "infinity" does not parse: it is left out. */
static column_stats stats_from_text(const column_ref *column, str min, str max, str nulls) {
    column_stats stats = {0};
    stats.has_null_count = nulls.ptr && str_to_int64(nulls, &stats.null_count);
    if (!stats_has_bounds(column->type)) return stats;
    stats.has_min = min.ptr && scalar_parse(column->type, min, &stats.min);
    stats.has_max = max.ptr && scalar_parse(column->type, max, &stats.max);
    return stats;
}

/* One value of a MAP vector. */
typedef struct {
    duckdb_vector keys, values;
    size_t from, to;
} map_value;

static map_value map_at(duckdb_vector vector, size_t row) {
    if (!duck_is_valid(vector, row)) return (map_value){0};
    const duckdb_list_entry *entry = (duckdb_list_entry *)duckdb_vector_get_data(vector) + row;
    duckdb_vector entries = duckdb_list_vector_get_child(vector);
    return (map_value){duckdb_struct_vector_get_child(entries, 0),
                       duckdb_struct_vector_get_child(entries, 1), entry->offset,
                       entry->offset + entry->length};
}

static str map_text(const map_value *texts, const char *key) {
    for (size_t at = texts->from; at < texts->to; at++)
        if (str_is(duck_text_at(texts->keys, at), key)) return duck_text_at(texts->values, at);
    return STR_NULL;
}

static int64_t count_at(duckdb_data_chunk chunk, size_t column, size_t row) {
    const uint64_t *counts = duckdb_vector_get_data(duckdb_data_chunk_get_vector(chunk, column));
    return (int64_t)counts[row];
}

typedef struct {
    const writer *writer;
    const copy_notes *notes;
    map columns; /* DuckDB's name for a leaf, "a"."b", to its column_ref */
    column_stats *values;
} stats_reader;

static str file_stats(const stats_reader *r, map_value leaves, int64_t rows) {
    const column_list *columns = &r->writer->stats_columns;
    memset(r->values, 0, columns->count * sizeof *r->values);
    for (size_t at = leaves.from; at < leaves.to; at++) {
        const column_ref *column = map_get(&r->columns, duck_text_at(leaves.keys, at));
        if (!column || type_is_nested(column->type)) continue;
        size_t index = (size_t)(column - columns->items);
        map_value facts = map_at(leaves.values, at);
        r->values[index] = stats_from_text(column, map_text(&facts, "min"), map_text(&facts, "max"),
                                           map_text(&facts, "null_count"));
        /* DuckDB's own has_nan tells only of a file's last row group. */
        if (r->notes->saw_nan[index]) r->values[index].has_max = false;
    }
    return stats_write(r->writer->mem, rows, columns, r->values);
}

static copied_file file_at(const stats_reader *r, duckdb_data_chunk chunk, size_t row) {
    arena *mem = r->writer->mem;
    copied_file file = {
        .path = str_copy(mem, duck_text_at(duckdb_data_chunk_get_vector(chunk, COPIED_PATH), row)),
        .rows = count_at(chunk, COPIED_ROWS, row),
        .bytes = count_at(chunk, COPIED_BYTES, row)};
    file.stats =
        file_stats(r, map_at(duckdb_data_chunk_get_vector(chunk, COPIED_STATS), row), file.rows);
    map_value keys = map_at(duckdb_data_chunk_get_vector(chunk, COPIED_PARTITION), row);
    for (size_t at = keys.from; at < keys.to; at++)
        VEC_PUSH(mem, &file.partition_keys,
                 (str_pair){str_copy(mem, duck_text_at(keys.keys, at)),
                            str_copy(mem, duck_text_at(keys.values, at))});
    return file;
}

silt_status copied_files_read(const writer *w, duckdb_result *result, const copy_notes *notes,
                              copied_files *out, silt_error *err) {
    stats_reader reader = {
        w, notes, {.mem = w->mem}, NEW_ARRAY(w->mem, column_stats, w->stats_columns.count)};
    for (size_t i = 0; i < w->stats_columns.count; i++) {
        column_ref *column = &w->stats_columns.items[i];
        strbuf name = {.mem = w->mem};
        sql_quote_names(&name, column->physical_names, column->depth);
        map_put(&reader.columns, strbuf_str(&name), column);
    }
    for (;;) {
        duckdb_data_chunk chunk = NULL;
        TRY(duck_fetch(w->engine, result, &chunk, err));
        if (!chunk) return SILT_OK;
        for (size_t row = 0; row < duckdb_data_chunk_get_size(chunk); row++)
            VEC_PUSH(w->mem, out, file_at(&reader, chunk, row));
        duckdb_destroy_data_chunk(&chunk);
    }
}

/* A row for each file that has any: its position, its rows, and three values for each column. */
static str measure_sql(const writer *w, const scan *rows) {
    arena *mem = w->mem;
    strbuf sql = {.mem = mem};
    strbuf_text(&sql, "SELECT " SCAN_FILE ", count(*)");
    for (size_t i = 0; i < w->stats_columns.count; i++) {
        const column_ref *column = &w->stats_columns.items[i];
        const char *value = value_at(mem, column);
        if (stats_has_bounds(column->type))
            strbuf_format(&sql, ", %s, %s",
                          value_text(mem, column->type, str_format(mem, "min(%s)", value).ptr),
                          value_text(mem, column->type, str_format(mem, "max(%s)", value).ptr));
        else strbuf_text(&sql, ", NULL, NULL");
        strbuf_format(&sql, ", count(*) - count(%s)", value);
    }
    strbuf_format(&sql, " FROM %s GROUP BY " SCAN_FILE, scan_sql(rows));
    return strbuf_str(&sql);
}

silt_status writer_measure(writer *w, add_file *files, size_t count, silt_error *err) {
    if (count == 0) return SILT_OK;
    const column_list *columns = &w->stats_columns;
    scan *rows = NULL;
    engine_rows found;
    scan_options options = {.files = files, .file_count = count, .with_position = true};
    TRY(scan_add_files(w->engine, w->target.root, w->target.metadata, w->target.schema, &options,
                       &rows, err));
    TRY(engine_query(w->engine, measure_sql(w, rows), w->mem, &found, err));

    column_stats *values = NEW_ARRAY(w->mem, column_stats, columns->count);
    str of_no_rows = stats_write(w->mem, 0, columns, values);
    for (size_t i = 0; i < count; i++) files[i].stats = of_no_rows;
    for (size_t row = 0; row < found.row_count; row++) {
        const str *cells = &found.cells[row * found.column_count];
        int64_t file = 0, records = 0;
        if (!str_to_int64(cells[0], &file) || !str_to_int64(cells[1], &records))
            return error_set(err, SILT_ERROR, NULL, "DuckDB gave a count that is no number");
        for (size_t i = 0; i < columns->count; i++) {
            const str *facts = &cells[2 + 3 * i];
            values[i] = stats_from_text(&columns->items[i], facts[0], facts[1], facts[2]);
        }
        files[file].stats = stats_write(w->mem, records, columns, values);
    }
    return SILT_OK;
}
