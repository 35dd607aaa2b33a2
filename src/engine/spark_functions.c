#include "engine/spark_functions.h"

#include "engine/function.h"
#include "sql/spark/hash.h"
#include "sql/spark/json_path.h"

#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

/* Hashes. */

/* A vector and its parts, looked up once for all rows. */
typedef struct hashed {
    duckdb_vector vector;
    type_kind kind; /* TYPE_VOID for a type that cannot be hashed */
    int precision;
    size_t width, child_count;
    struct hashed *children;
} hashed;

static const struct {
    type_kind kind;
    size_t width;
} HASHED_AS[] = {
    [DUCKDB_TYPE_BOOLEAN] = {TYPE_BOOLEAN, 1}, [DUCKDB_TYPE_TINYINT] = {TYPE_BYTE, 1},
    [DUCKDB_TYPE_SMALLINT] = {TYPE_SHORT, 2},  [DUCKDB_TYPE_INTEGER] = {TYPE_INTEGER, 4},
    [DUCKDB_TYPE_BIGINT] = {TYPE_LONG, 8},     [DUCKDB_TYPE_FLOAT] = {TYPE_FLOAT, 4},
    [DUCKDB_TYPE_DOUBLE] = {TYPE_DOUBLE, 8},   [DUCKDB_TYPE_DATE] = {TYPE_DATE, 4},
    [DUCKDB_TYPE_TIMESTAMP] = {TYPE_LONG, 8},  [DUCKDB_TYPE_TIMESTAMP_TZ] = {TYPE_LONG, 8},
    [DUCKDB_TYPE_VARCHAR] = {TYPE_STRING, 0},  [DUCKDB_TYPE_BLOB] = {TYPE_BINARY, 0},
    [DUCKDB_TYPE_DECIMAL] = {TYPE_DECIMAL, 0}, [DUCKDB_TYPE_LIST] = {TYPE_ARRAY, 0},
    [DUCKDB_TYPE_STRUCT] = {TYPE_STRUCT, 0},   [DUCKDB_TYPE_HUGEINT] = {TYPE_VOID, 16},
};

/* False if some part of it cannot be hashed. */
static bool describe(arena *mem, duckdb_vector vector, hashed *out) {
    duckdb_logical_type type = duck_own_type(mem, duckdb_vector_get_column_type(vector));
    duckdb_type id = duckdb_get_type_id(type);
    if (id >= COUNT_OF(HASHED_AS) || HASHED_AS[id].kind == TYPE_VOID) return false;
    *out = (hashed){vector, HASHED_AS[id].kind, .width = HASHED_AS[id].width};
    if (out->kind == TYPE_DECIMAL) {
        out->precision = duckdb_decimal_width(type);
        out->width = HASHED_AS[duckdb_decimal_internal_type(type)].width;
    }
    out->child_count =
        out->kind == TYPE_STRUCT ? duckdb_struct_type_child_count(type) : out->kind == TYPE_ARRAY;
    out->children = NEW_ARRAY(mem, hashed, out->child_count);
    for (size_t i = 0; i < out->child_count; i++) {
        duckdb_vector child = out->kind == TYPE_STRUCT ? duckdb_struct_vector_get_child(vector, i)
                                                       : duckdb_list_vector_get_child(vector);
        if (!describe(mem, child, &out->children[i])) return false;
    }
    return true;
}

static scalar value_at(const hashed *column, size_t row) {
    scalar value = {.kind = column->kind};
    if (column->width == 0) {
        value.bytes = duck_text_at(column->vector, row);
        return value;
    }
    const char *bytes = (const char *)duckdb_vector_get_data(column->vector) + row * column->width;
    int128 number = (bytes[column->width - 1] & 0x80) ? -1 : 0;
    memcpy(&number, bytes, column->width);
    if (value.kind == TYPE_BOOLEAN) value.boolean = number != 0;
    else if (value.kind == TYPE_FLOAT) value.real = *(const float *)bytes;
    else if (value.kind == TYPE_DOUBLE) value.real = *(const double *)bytes;
    else if (value.kind == TYPE_DECIMAL) value.decimal = number;
    else value.integer = (int64_t)number;
    return value;
}

static uint64_t hash_row(spark_hash_kind kind, uint64_t seed, const hashed *column, size_t row) {
    if (!duck_is_valid(column->vector, row)) return seed;
    if (column->kind == TYPE_STRUCT) {
        for (size_t i = 0; i < column->child_count; i++)
            seed = hash_row(kind, seed, &column->children[i], row);
        return seed;
    }
    if (column->kind == TYPE_ARRAY) {
        const duckdb_list_entry *lists = duckdb_vector_get_data(column->vector);
        for (size_t i = 0; i < lists[row].length; i++)
            seed = hash_row(kind, seed, column->children, lists[row].offset + i);
        return seed;
    }
    scalar value = value_at(column, row);
    return spark_hash(kind, seed, &value, column->precision);
}

static void hash_rows(spark_hash_kind kind, duckdb_function_info info, duckdb_data_chunk input,
                      duckdb_vector output) {
    arena *mem = arena_new();
    size_t count = duckdb_data_chunk_get_column_count(input);
    hashed *columns = NEW_ARRAY(mem, hashed, count);
    bool known = true;
    for (size_t i = 0; known && i < count; i++)
        known = describe(mem, duckdb_data_chunk_get_vector(input, i), &columns[i]);
    if (!known)
        duckdb_scalar_function_set_error(info, "Spark has no hash for a value of this type");
    void *results = duckdb_vector_get_data(output);
    for (size_t row = 0, rows = known ? duckdb_data_chunk_get_size(input) : 0; row < rows; row++) {
        uint64_t state = SPARK_HASH_SEED;
        for (size_t i = 0; i < count; i++) state = hash_row(kind, state, &columns[i], row);
        if (kind == SPARK_MURMUR3) ((uint32_t *)results)[row] = (uint32_t)state;
        else ((uint64_t *)results)[row] = state;
    }
    arena_free(mem);
}

static void murmur3(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output) {
    hash_rows(SPARK_MURMUR3, info, input, output);
}

static void xxhash64(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output) {
    hash_rows(SPARK_XXHASH64, info, input, output);
}

/* The others. */

static void set_null(duckdb_vector output, size_t row) {
    duckdb_vector_ensure_validity_writable(output);
    duckdb_validity_set_row_invalid(duckdb_vector_get_validity(output), row);
}

static void checksum(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output) {
    (void)info;
    int64_t *results = duckdb_vector_get_data(output);
    for (size_t row = 0, rows = duckdb_data_chunk_get_size(input); row < rows; row++) {
        str bytes = duck_text_at(duckdb_data_chunk_get_vector(input, 0), row);
        if (bytes.ptr) results[row] = (int64_t)crc32_z(0, (const Bytef *)bytes.ptr, bytes.len);
        else set_null(output, row);
    }
}

static void json_object(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output) {
    arena *scratch = arena_new();
    for (size_t row = 0, rows = duckdb_data_chunk_get_size(input); row < rows; row++) {
        str json = duck_text_at(duckdb_data_chunk_get_vector(input, 0), row), found = STR_NULL;
        str path = duck_text_at(duckdb_data_chunk_get_vector(input, 1), row);
        silt_error err;
        arena_reset(scratch);
        if (json.ptr && spark_json_path_is_plain(path) &&
            spark_json_get(scratch, json, path, &found, &err) != SILT_OK) {
            duckdb_scalar_function_set_error(info, err.message);
            break;
        }
        if (found.ptr) duckdb_vector_assign_string_element_len(output, row, found.ptr, found.len);
        else set_null(output, row);
    }
    arena_free(scratch);
}

/* The account that runs the process, as for a Spark on this machine. */
static void user_name(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output) {
    struct passwd account, *found = NULL;
    char texts[4096];
    const char *name = getenv("SPARK_USER");
    if (!name && getpwuid_r(getuid(), &account, texts, sizeof texts, &found) == 0 && found)
        name = found->pw_name;
    if (!name) {
        duckdb_scalar_function_set_error(
            info, "current_user() has no value, since this account has no name. Set SPARK_USER.");
        return;
    }
    for (size_t row = 0, rows = duckdb_data_chunk_get_size(input); row < rows; row++)
        duckdb_vector_assign_string_element(output, row, name);
}

static const duck_scalar_function FUNCTIONS[] = {
    {"silt_spark_hash", murmur3, DUCKDB_TYPE_INTEGER, .any_number_of = DUCKDB_TYPE_ANY,
     .sees_nulls = true},
    {"silt_spark_xxhash64", xxhash64, DUCKDB_TYPE_BIGINT, .any_number_of = DUCKDB_TYPE_ANY,
     .sees_nulls = true},
    {"silt_spark_crc32", checksum, DUCKDB_TYPE_BIGINT, .parameters = {DUCKDB_TYPE_BLOB}},
    {"silt_spark_json", json_object, DUCKDB_TYPE_VARCHAR,
     .parameters = {DUCKDB_TYPE_VARCHAR, DUCKDB_TYPE_VARCHAR}},
    {"silt_spark_user", user_name, .result = DUCKDB_TYPE_VARCHAR},
};

silt_status spark_functions_install(engine *e, silt_error *err) {
    for (size_t i = 0; i < COUNT_OF(FUNCTIONS); i++)
        TRY(duck_register_scalar(duck_home(e), &FUNCTIONS[i], err));
    return SILT_OK;
}
