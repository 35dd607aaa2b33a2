/* silt_log_rows: as many rows as the log counts, with their partition values. Every batch is made
 * of constants, so counting it costs the same as counting one row. */
#include "engine/scan_state.h"
#include "sql/quote.h"

/* DuckDB wants one column even from a query that reads none, so the first is a filler. */
enum { FILLER_COLUMNS = 1 };

typedef struct {
    size_t next_file;
    size_t file;  /* whose partition values the pending rows have */
    int64_t rows; /* pending */
    size_t column_count;
    const scan_column *columns[]; /* NULL for the filler */
} log_cursor;

/* The partition column at this position among the function's columns. */
static const scan_column *column_at(const scan *s, size_t position) {
    size_t seen = FILLER_COLUMNS;
    for (size_t i = 0; i < s->columns.count; i++)
        if (s->columns.items[i].origin == ORIGIN_PARTITION && seen++ == position)
            return &s->columns.items[i];
    return NULL;
}

static void bind_rows(duckdb_bind_info info) {
    arena *mem = arena_new();
    const scan_lookup *lookup =
        scan_find_lookup(duckdb_bind_get_extra_info(info), (uint64_t)duck_bound_number(info));
    if (lookup) {
        const scan_part *part = lookup->part;
        duck_bind_column(info, "filler", DUCKDB_TYPE_BOOLEAN);
        const scan_column *column;
        for (size_t i = FILLER_COLUMNS; (column = column_at(part->scan, i)); i++)
            duck_bind_column(info, str_format(mem, "p%zu", i).ptr,
                             scan_carrier(column->field->type));
        uint64_t rows = 0;
        for (size_t i = 0; i < part->files.count; i++)
            rows += (uint64_t)scan_file_live_rows(part->scan, part->files.items[i]);
        duckdb_bind_set_cardinality(info, rows, false);
        duckdb_bind_set_bind_data(info, (void *)part, NULL);
    } else {
        duckdb_bind_set_error(info, "this function is for silt's own use");
    }
    arena_free(mem);
}

static void start_rows(duckdb_init_info info) {
    const scan_part *part = duckdb_init_get_bind_data(info);
    size_t count = duckdb_init_get_column_count(info);
    log_cursor *cursor = duckdb_malloc(sizeof *cursor + (count * sizeof(const scan_column *)));
    if (!cursor) {
        duckdb_init_set_error(info, "out of memory");
        return;
    }
    *cursor = (log_cursor){.column_count = count};
    for (size_t i = 0; i < count; i++)
        cursor->columns[i] = column_at(part->scan, duckdb_init_get_column_index(info, i));
    duckdb_init_set_init_data(info, cursor, duckdb_free);
}

static bool needs_values(const log_cursor *cursor) {
    for (size_t i = 0; i < cursor->column_count; i++)
        if (cursor->columns[i]) return true;
    return false;
}

/* Takes on files until there is a full batch, or the next has other values. */
static void gather(const scan_part *part, log_cursor *cursor) {
    const scan *s = part->scan;
    bool by_partition = needs_values(cursor);
    while (cursor->rows < (int64_t)duckdb_vector_size() && cursor->next_file < part->files.count) {
        size_t file = part->files.items[cursor->next_file];
        if (cursor->rows == 0) cursor->file = file;
        if (by_partition && scan_file_partition(s, file) != scan_file_partition(s, cursor->file))
            return;
        int64_t rows = scan_file_live_rows(s, file);
        if (rows > INT64_MAX - cursor->rows) return;
        if (rows > 0) cursor->rows += rows;
        cursor->next_file++;
    }
}

static duckdb_value carried_value(duckdb_type carrier, const scalar *value) {
    switch (carrier) {
    case DUCKDB_TYPE_DOUBLE: return duckdb_create_double(value->real);
    case DUCKDB_TYPE_VARCHAR:
        return duckdb_create_varchar_length(value->bytes.ptr, value->bytes.len);
    case DUCKDB_TYPE_BLOB:
        return duckdb_create_blob((const uint8_t *)value->bytes.ptr, value->bytes.len);
    default: return duckdb_create_int64(value->integer);
    }
}

static silt_status set_values(const scan *s, const log_cursor *cursor, duckdb_data_chunk output,
                              arena *scratch, silt_error *err) {
    for (size_t i = 0; i < cursor->column_count; i++) {
        const scan_column *column = cursor->columns[i];
        if (!column) continue;
        duckdb_vector vector = duckdb_data_chunk_get_vector(output, i);
        scalar value;
        TRY(scan_logged_value(s, column, cursor->file, scratch, &value, err));
        if (value.is_null) {
            duckdb_vector_ensure_validity_writable(vector);
            memset(duckdb_vector_get_validity(vector), 0, duckdb_vector_size() / 8);
            continue;
        }
        duckdb_value constant = carried_value(scan_carrier(column->field->type), &value);
        if (!constant) return error_set(err, SILT_CORRUPT, NULL, "a partition value is not UTF-8");
        duckdb_vector_reference_value(vector, duck_own_value(scratch, constant));
    }
    return SILT_OK;
}

static void next_rows(duckdb_function_info info, duckdb_data_chunk output) {
    const scan_part *part = duckdb_function_get_bind_data(info);
    log_cursor *cursor = duckdb_function_get_init_data(info);
    gather(part, cursor);
    int64_t count = (int64_t)duckdb_vector_size();
    if (cursor->rows < count) count = cursor->rows;
    cursor->rows -= count;
    duckdb_data_chunk_set_size(output, (idx_t)count);
    if (count == 0 || !needs_values(cursor)) return;

    arena *scratch = arena_new();
    silt_error err;
    silt_status status = set_values(part->scan, cursor, output, scratch, &err);
    arena_free(scratch);
    if (status == SILT_OK) return;
    duck_remember_failure(part->scan->engine, status, &err);
    duckdb_function_set_error(info, err.message);
}

str scan_log_rows_query(const scan_part *part) {
    const scan *s = part->scan;
    strbuf sql = {.mem = s->mem};
    size_t position = FILLER_COLUMNS;
    for (size_t i = 0; i < s->columns.count; i++) {
        const schema_field *field = s->columns.items[i].field;
        const char *value =
            s->columns.items[i].origin == ORIGIN_PARTITION
                ? scan_from_carrier(s->mem, field->type, str_format(s->mem, "p%zu", position++).ptr)
                : str_format(s->mem, "CAST(NULL AS %s)", sql_type(s->mem, field->type)).ptr;
        strbuf_format(&sql, "%s%s AS %s", i ? ", " : "SELECT ", value,
                      sql_name(s->mem, field->name));
    }
    strbuf_format(&sql, " FROM silt_log_rows(%zu)", scan_new_lookup(part, NULL));
    return strbuf_str(&sql);
}

silt_status scan_install_log_rows(engine *e, silt_error *err) {
    static const duck_table_function rows = {"silt_log_rows", true,      bind_rows,
                                             start_rows,      next_rows, .projects = true};
    return duck_register_table(duck_home(e), &rows, err);
}
