/* Statistics for add actions: from the rows of files that exist. */
#include "protocol/stats.h"
#include "engine/scan.h"
#include "engine/write/state.h"
#include "sql/quote.h"

/* Any of the three may be absent, and a bound such as "infinity" does not parse: it is left out. */
static column_stats stats_from_text(const column_ref *column, str min, str max, str nulls) {
    column_stats stats = {0};
    stats.has_null_count = nulls.ptr && str_to_int64(nulls, &stats.null_count);
    if (!stats_has_bounds(column->type)) return stats;
    stats.has_min = min.ptr && scalar_parse(column->type, min, &stats.min);
    stats.has_max = max.ptr && scalar_parse(column->type, max, &stats.max);
    return stats;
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
