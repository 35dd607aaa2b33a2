/* The SQL functions that join a row of read_parquet to what the log says of its file. Each takes
 * a key: a lookup's number in the high half, and DuckDB's file_index in the low half. */
#include "engine/scan_state.h"
#include "protocol/partition.h"
#include "sql/quote.h"

enum { INDEX_BITS = 32 };

size_t scan_new_lookup(const scan_part *part, const scan_column *column) {
    scan_statement *current = scan_statement_of(part->scan->engine);
    VEC_PUSH(current->mem, &current->lookups, (scan_lookup){part, column});
    return current->lookups.count - 1;
}

const scan_lookup *scan_find_lookup(engine *e, uint64_t number) {
    const scan_statement *current = &e->scan->statement;
    return number < current->lookups.count ? &current->lookups.items[number] : NULL;
}

void scan_fail(duckdb_function_info info, silt_status status, const silt_error *err) {
    duck_remember_failure(duckdb_scalar_function_get_extra_info(info), status, err);
    duckdb_scalar_function_set_error(info, err->message);
}

/* Anyone can call these functions, so a key is checked like any other input. */
static const scan_lookup *find_key(duckdb_function_info info, uint64_t key, size_t *index) {
    const scan_lookup *lookup =
        scan_find_lookup(duckdb_scalar_function_get_extra_info(info), key >> INDEX_BITS);
    *index = key & UINT32_MAX;
    /* DuckDB tries a filter on partition values for the extra file too. */
    if (lookup && lookup->part->extra_path.ptr && *index == 1) *index = 0;
    if (lookup && *index < lookup->part->files.count) return lookup;
    duckdb_scalar_function_set_error(info, "this function is for silt's own use");
    return NULL;
}

static const void *argument(duckdb_data_chunk input, idx_t column) {
    return duckdb_vector_get_data(duckdb_data_chunk_get_vector(input, column));
}

static const char *key_sql(const scan_part *part, const scan_column *column) {
    return str_format(part->scan->mem, "file_index | %zu::UBIGINT",
                      scan_new_lookup(part, column) << INDEX_BITS)
        .ptr;
}

/* --- Paths. A list from a function costs far less than the same list parsed from SQL. --- */

const char *scan_paths_sql(const scan_part *part) {
    return str_format(part->scan->mem, "silt_scan_paths(%zu::UBIGINT)",
                      scan_new_lookup(part, NULL) << INDEX_BITS)
        .ptr;
}

static void paths_function(duckdb_function_info info, duckdb_data_chunk input,
                           duckdb_vector output) {
    duckdb_list_entry *lists = duckdb_vector_get_data(output);
    const uint64_t *keys = argument(input, 0);
    arena *scratch = arena_new();
    for (idx_t row = 0; row < duckdb_data_chunk_get_size(input); row++) {
        size_t index;
        const scan_lookup *lookup = find_key(info, keys[row], &index);
        if (!lookup) break;
        const scan *s = lookup->part->scan;
        const position_list *files = &lookup->part->files;
        idx_t start = duckdb_list_vector_get_size(output);
        size_t count = files->count + (lookup->part->extra_path.ptr != NULL);
        lists[row] = (duckdb_list_entry){start, count};
        duckdb_list_vector_reserve(output, start + count);
        duckdb_list_vector_set_size(output, start + count);
        for (size_t i = 0; i < count; i++) {
            str location = i < files->count ? scan_file_location(s, files->items[i], scratch)
                                            : lookup->part->extra_path;
            str path = engine_file_path(s->engine, scratch, location, true);
            duckdb_vector_assign_string_element_len(duckdb_list_vector_get_child(output), start + i,
                                                    path.ptr, path.len);
            arena_reset(scratch);
        }
    }
    arena_free(scratch);
}

/* --- Deletion vectors --- */

/* DuckDB expects a filter on a scan to keep a fifth of the rows, and would order joins by that. It
 * assumes nothing of a filter above a projection, where one that can fail, as "+" can, stays. */
const char *scan_live_sql(const scan_part *part, const char *files) {
    return str_format(part->scan->mem,
                      "(SELECT *, file_index, file_row_number FROM %s) "
                      "WHERE silt_row_is_live(file_index + %zu::UBIGINT, file_row_number)",
                      files, scan_new_lookup(part, NULL) << INDEX_BITS)
        .ptr;
}

/* How many rows from the first on are of one file, and ascend. As a rule that is the whole batch.
 */
static size_t run_length(const uint64_t *keys, const int64_t *rows, size_t count) {
    size_t end = 1;
    while (end < count && keys[end] == keys[0] && (uint64_t)rows[end] > (uint64_t)rows[end - 1])
        end++;
    return end;
}

static void live_function(duckdb_function_info info, duckdb_data_chunk input,
                          duckdb_vector output) {
    const uint64_t *keys = argument(input, 0);
    const int64_t *rows = argument(input, 1);
    bool *live = duckdb_vector_get_data(output);
    size_t count = duckdb_data_chunk_get_size(input);
    for (size_t start = 0, end; start < count; start = end) {
        end = start + run_length(keys + start, rows + start, count - start);
        size_t index;
        const scan_lookup *lookup = find_key(info, keys[start], &index);
        if (!lookup) return;
        scan_mark_live(lookup->part, index, rows + start, end - start, live + start);
    }
}

/* --- Values that are the same for a whole file --- */

duckdb_type scan_carrier(const data_type *type) {
    switch (type->kind) {
    case TYPE_FLOAT:
    case TYPE_DOUBLE: return DUCKDB_TYPE_DOUBLE;
    case TYPE_DECIMAL:
    case TYPE_STRING: return DUCKDB_TYPE_VARCHAR;
    case TYPE_BINARY: return DUCKDB_TYPE_BLOB;
    default: return DUCKDB_TYPE_BIGINT;
    }
}

/* DuckDB converts a batch of one file as a single value, so this costs nothing for each row. */
const char *scan_from_carrier(arena *mem, const data_type *type, const char *carried) {
    switch (type->kind) {
    case TYPE_DATE: return str_format(mem, "make_date(CAST(%s AS INTEGER))", carried).ptr;
    case TYPE_TIMESTAMP: return str_format(mem, "make_timestamptz(%s)", carried).ptr;
    case TYPE_TIMESTAMP_NTZ: return str_format(mem, "make_timestamp(%s)", carried).ptr;
    default: return str_format(mem, "CAST(%s AS %s)", carried, sql_type(mem, type)).ptr;
    }
}

static silt_status partition_value(const scan *s, const schema_field *field, size_t file,
                                   arena *scratch, scalar *out, silt_error *err) {
    str text = partition_text(scan_file_partition(s, file), field->physical_name);
    silt_status status = partition_parse(field->type, text, out, err);
    if (status != SILT_OK)
        return error_prefix(err, status, "partition column \"%.*s\" of file \"%s\"",
                            STR_ARG(field->name), scan_file_location(s, file, scratch).ptr);
    if (out->is_null) return SILT_OK;
    if (out->kind == TYPE_BOOLEAN) *out = (scalar){TYPE_LONG, .integer = out->boolean};
    if (out->kind == TYPE_DECIMAL)
        *out = (scalar){TYPE_STRING, .bytes = scalar_format(scratch, out)};
    return SILT_OK;
}

static scalar integer_if(bool present, int64_t value) {
    return (scalar){TYPE_LONG, .is_null = !present, .integer = value};
}

static scalar hidden_value(const scan *s, column_origin origin, size_t file, arena *scratch) {
    if (origin == ORIGIN_FILE) return integer_if(true, (int64_t)file);
    if (origin == ORIGIN_ROW_ID || origin == ORIGIN_ROW_VERSION) {
        add_file add = scan_file_get(s, file, scratch);
        return origin == ORIGIN_ROW_ID
                   ? integer_if(add.has_base_row_id, add.base_row_id)
                   : integer_if(add.has_default_row_commit_version, add.default_row_commit_version);
    }
    const scan_change *change = &s->options.changes[file];
    if (origin == ORIGIN_CHANGE_TYPE)
        return (scalar){TYPE_STRING, .is_null = !change->type, .bytes = str_from(change->type)};
    if (origin == ORIGIN_CHANGE_VERSION) return integer_if(true, change->version);
    int64_t micros;
    bool overflows = __builtin_mul_overflow(change->timestamp_ms, 1000, &micros);
    return integer_if(!overflows, micros);
}

silt_status scan_logged_value(const scan *s, const scan_column *column, size_t file, arena *scratch,
                              scalar *out, silt_error *err) {
    if (column->origin == ORIGIN_PARTITION)
        return partition_value(s, column->field, file, scratch, out, err);
    *out = hidden_value(s, column->origin, file, scratch);
    return SILT_OK;
}

static void fill(duckdb_vector output, duckdb_type carrier, const scalar *value, size_t start,
                 size_t end) {
    void *data = duckdb_vector_get_data(output);
    if (value->is_null) {
        duckdb_vector_ensure_validity_writable(output);
        uint64_t *validity = duckdb_vector_get_validity(output);
        for (size_t row = start; row < end; row++) validity[row / 64] &= ~(UINT64_C(1) << row % 64);
    } else if (carrier == DUCKDB_TYPE_BIGINT) {
        for (size_t row = start; row < end; row++) ((int64_t *)data)[row] = value->integer;
    } else if (carrier == DUCKDB_TYPE_DOUBLE) {
        for (size_t row = start; row < end; row++) ((double *)data)[row] = value->real;
    } else {
        duckdb_string_t *texts = data;
        duckdb_vector_assign_string_element_len(output, start, value->bytes.ptr, value->bytes.len);
        for (size_t row = start + 1; row < end; row++) texts[row] = texts[start];
    }
}

static void value_function(duckdb_function_info info, duckdb_data_chunk input,
                           duckdb_vector output) {
    const uint64_t *keys = argument(input, 0);
    size_t count = duckdb_data_chunk_get_size(input);
    arena *scratch = arena_new();
    duckdb_type carrier =
        duckdb_get_type_id(duck_own_type(scratch, duckdb_vector_get_column_type(output)));
    for (size_t start = 0, end; start < count; start = end) {
        /* As a rule a batch comes from one file, and then each key equals the next. */
        end = memcmp(keys, keys + 1, (count - 1) * sizeof *keys) == 0 ? count : start + 1;
        while (end < count && keys[end] == keys[start]) end++;
        size_t index;
        const scan_lookup *lookup = find_key(info, keys[start], &index);
        if (!lookup) break;
        scalar value = {.is_null = true};
        silt_error err;
        silt_status status = SILT_OK;
        if (lookup->column && scan_carrier(lookup->column->field->type) == carrier)
            status = scan_logged_value(lookup->part->scan, lookup->column,
                                       lookup->part->files.items[index], scratch, &value, &err);
        if (status != SILT_OK) {
            scan_fail(info, status, &err);
            break;
        }
        fill(output, carrier, &value, start, end);
    }
    arena_free(scratch);
}

static const duck_scalar_function functions[] = {
    {"silt_scan_paths",
     paths_function,
     DUCKDB_TYPE_LIST,
     {DUCKDB_TYPE_UBIGINT},
     .result_element = DUCKDB_TYPE_VARCHAR},
    {"silt_row_is_live", live_function, DUCKDB_TYPE_BOOLEAN,
     .parameters = {DUCKDB_TYPE_UBIGINT, DUCKDB_TYPE_BIGINT}},
    {"silt_file_integer", value_function, DUCKDB_TYPE_BIGINT, .parameters = {DUCKDB_TYPE_UBIGINT}},
    {"silt_file_double", value_function, DUCKDB_TYPE_DOUBLE, .parameters = {DUCKDB_TYPE_UBIGINT}},
    {"silt_file_text", value_function, DUCKDB_TYPE_VARCHAR, .parameters = {DUCKDB_TYPE_UBIGINT}},
    {"silt_file_blob", value_function, DUCKDB_TYPE_BLOB, .parameters = {DUCKDB_TYPE_UBIGINT}},
};

const char *scan_logged_sql(const scan_part *part, const scan_column *column) {
    const duck_scalar_function *function = functions;
    while (function->result != scan_carrier(column->field->type)) function++;
    arena *mem = part->scan->mem;
    str call = str_format(mem, "%s(%s)", function->name, key_sql(part, column));
    return scan_from_carrier(mem, column->field->type, call.ptr);
}

silt_status scan_install_functions(engine *e, silt_error *err) {
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        TRY(duck_register_scalar(duck_home(e), &functions[i], err));
    return SILT_OK;
}
