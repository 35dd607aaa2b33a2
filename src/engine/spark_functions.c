#include "engine/spark_functions.h"

#include "engine/function.h"
#include "sql/spark/hash.h"
#include "sql/spark/kernels/kernel.h"

/* A vector and its parts, looked up once for all rows. */
typedef struct column {
    duckdb_vector vector;
    type_kind kind; /* TYPE_VOID for a type that cannot be column */
    int precision, scale;
    size_t width, child_count;
    struct column *children;
} column;

static const struct {
    type_kind kind;
    size_t width;
} READ_AS[] = {
    [DUCKDB_TYPE_BOOLEAN] = {TYPE_BOOLEAN, 1},
    [DUCKDB_TYPE_TINYINT] = {TYPE_BYTE, 1},
    [DUCKDB_TYPE_SMALLINT] = {TYPE_SHORT, 2},
    [DUCKDB_TYPE_INTEGER] = {TYPE_INTEGER, 4},
    [DUCKDB_TYPE_BIGINT] = {TYPE_LONG, 8},
    [DUCKDB_TYPE_FLOAT] = {TYPE_FLOAT, 4},
    [DUCKDB_TYPE_DOUBLE] = {TYPE_DOUBLE, 8},
    [DUCKDB_TYPE_DATE] = {TYPE_DATE, 4},
    [DUCKDB_TYPE_TIMESTAMP] = {TYPE_TIMESTAMP_NTZ, 8},
    [DUCKDB_TYPE_TIMESTAMP_TZ] = {TYPE_TIMESTAMP, 8},
    [DUCKDB_TYPE_VARCHAR] = {TYPE_STRING, 0},
    [DUCKDB_TYPE_BLOB] = {TYPE_BINARY, 0},
    [DUCKDB_TYPE_DECIMAL] = {TYPE_DECIMAL, 0},
    [DUCKDB_TYPE_LIST] = {TYPE_ARRAY, 0},
    [DUCKDB_TYPE_STRUCT] = {TYPE_STRUCT, 0},
    [DUCKDB_TYPE_HUGEINT] = {TYPE_VOID, 16},
};

/* False if Spark lacks some part of it. */
static bool describe(arena *mem, duckdb_vector vector, column *out) {
    duckdb_logical_type type = duck_own_type(mem, duckdb_vector_get_column_type(vector));
    duckdb_type id = duckdb_get_type_id(type);
    if (id >= COUNT_OF(READ_AS) || READ_AS[id].kind == TYPE_VOID) return false;
    *out = (column){vector, READ_AS[id].kind, .width = READ_AS[id].width};
    if (out->kind == TYPE_DECIMAL) {
        out->precision = duckdb_decimal_width(type);
        out->scale = duckdb_decimal_scale(type);
        out->width = READ_AS[duckdb_decimal_internal_type(type)].width;
    }
    out->child_count =
        out->kind == TYPE_STRUCT ? duckdb_struct_type_child_count(type) : out->kind == TYPE_ARRAY;
    out->children = NEW_ARRAY(mem, column, out->child_count);
    for (size_t i = 0; i < out->child_count; i++) {
        duckdb_vector child = out->kind == TYPE_STRUCT ? duckdb_struct_vector_get_child(vector, i)
                                                       : duckdb_list_vector_get_child(vector);
        if (!describe(mem, child, &out->children[i])) return false;
    }
    return true;
}

static scalar value_at(const column *c, size_t row) {
    scalar value = {.kind = c->kind, .scale = c->scale};
    if (c->width == 0) {
        value.bytes = duck_text_at(c->vector, row);
        return value;
    }
    const char *bytes = (const char *)duckdb_vector_get_data(c->vector) + row * c->width;
    int128 number = (bytes[c->width - 1] & 0x80) ? -1 : 0;
    memcpy(&number, bytes, c->width);
    if (value.kind == TYPE_BOOLEAN) value.boolean = number != 0;
    else if (value.kind == TYPE_FLOAT) value.real = *(const float *)bytes;
    else if (value.kind == TYPE_DOUBLE) value.real = *(const double *)bytes;
    else if (value.kind == TYPE_DECIMAL) value.decimal = number;
    else value.integer = (int64_t)number;
    return value;
}

/* Hashes. */

static uint64_t hash_row(spark_hash_kind kind, uint64_t seed, const column *c, size_t row) {
    if (!duck_is_valid(c->vector, row)) return seed;
    if (c->kind == TYPE_STRUCT) {
        for (size_t i = 0; i < c->child_count; i++)
            seed = hash_row(kind, seed, &c->children[i], row);
        return seed;
    }
    if (c->kind == TYPE_ARRAY) {
        const duckdb_list_entry *lists = duckdb_vector_get_data(c->vector);
        for (size_t i = 0; i < lists[row].length; i++)
            seed = hash_row(kind, seed, c->children, lists[row].offset + i);
        return seed;
    }
    scalar value = value_at(c, row);
    return spark_hash(kind, seed, &value, c->precision);
}

static void hash_rows(spark_hash_kind kind, duckdb_function_info info, duckdb_data_chunk input,
                      duckdb_vector output) {
    arena *mem = arena_new();
    size_t count = duckdb_data_chunk_get_column_count(input);
    column *columns = NEW_ARRAY(mem, column, count);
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

/* Kernels. */

static void put_result(duckdb_vector output, size_t row, kernel_result kind, const scalar *result) {
    void *data = duckdb_vector_get_data(output);
    if (result->is_null) {
        duckdb_vector_ensure_validity_writable(output);
        duckdb_validity_set_row_invalid(duckdb_vector_get_validity(output), row);
    } else if (kind == KERNEL_LONG) {
        ((int64_t *)data)[row] = result->integer;
    } else if (kind == KERNEL_REAL) {
        ((double *)data)[row] = result->real;
    } else if (kind == KERNEL_WIDE) {
        ((duckdb_hugeint *)data)[row] =
            (duckdb_hugeint){(uint64_t)result->decimal, (int64_t)(result->decimal >> 64)};
    } else {
        duckdb_vector_assign_string_element_len(output, row, result->bytes.ptr, result->bytes.len);
    }
}

/* The first argument names the kernel, and is the same in every row. */
static silt_status run_rows(arena *mem, kernel_result kind, duckdb_data_chunk input,
                            duckdb_vector output, silt_error *err) {
    size_t count = duckdb_data_chunk_get_column_count(input),
           rows = duckdb_data_chunk_get_size(input);
    column *columns = NEW_ARRAY(mem, column, count);
    scalar *args = NEW_ARRAY(mem, scalar, count);
    for (size_t i = 0; i < count; i++) {
        duckdb_vector vector = duckdb_data_chunk_get_vector(input, i);
        if (!describe(mem, vector, &columns[i]) || columns[i].child_count)
            columns[i] = (column){.vector = vector};
    }
    if (rows == 0) return SILT_OK;
    str name =
        count && columns[0].kind == TYPE_STRING ? duck_text_at(columns[0].vector, 0) : STR_NULL;
    bool is_lenient = str_has_prefix(name, STR(KERNEL_LENIENT));
    const spark_kernel *kernel =
        spark_kernel_find(str_skip(name, is_lenient ? strlen(KERNEL_LENIENT) : 0));
    if (!kernel || kernel->result != kind)
        return error_set(err, SILT_ERROR, NULL, "%s is for silt's own use",
                         spark_kernel_entry(kind));
    kernel_call k = {.mem = arena_child(mem),
                     .lasting = arena_child(mem),
                     .err = err,
                     .args = args + 1,
                     .count = count - 1};
    for (size_t row = 0; row < rows; row++) {
        for (size_t i = 1; i < count; i++) {
            bool is_null = !duck_is_valid(columns[i].vector, row);
            if (!is_null && columns[i].kind == TYPE_VOID)
                return error_set(err, SILT_ERROR, NULL, "%s does not take these arguments",
                                 kernel->name);
            args[i] = is_null ? (scalar){.is_null = true} : value_at(&columns[i], row);
        }
        silt_status status = spark_kernel_run(kernel, &k);
        if (status == SILT_INVALID && is_lenient) k.result.is_null = true;
        else TRY(status);
        put_result(output, row, kind, &k.result);
        arena_reset(k.mem);
    }
    return SILT_OK;
}

static void run_kernel(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output) {
    arena *mem = arena_new();
    silt_error err;
    const kernel_result *kind = duckdb_scalar_function_get_extra_info(info);
    if (run_rows(mem, *kind, input, output, &err) != SILT_OK)
        duckdb_scalar_function_set_error(info, err.message);
    arena_free(mem);
}

static const duck_scalar_function FUNCTIONS[] = {
    {"silt_spark_hash", murmur3, DUCKDB_TYPE_INTEGER, .any_number_of = DUCKDB_TYPE_ANY,
     .sees_nulls = true},
    {"silt_spark_xxhash64", xxhash64, DUCKDB_TYPE_BIGINT, .any_number_of = DUCKDB_TYPE_ANY,
     .sees_nulls = true},
};

silt_status spark_functions_install(engine *e, silt_error *err) {
    for (size_t i = 0; i < COUNT_OF(FUNCTIONS); i++)
        TRY(duck_register_scalar(duck_home(e), &FUNCTIONS[i], err));
    static const struct {
        kernel_result kind;
        duckdb_type type;
    } entries[] = {{KERNEL_TEXT, DUCKDB_TYPE_VARCHAR},
                   {KERNEL_BYTES, DUCKDB_TYPE_BLOB},
                   {KERNEL_LONG, DUCKDB_TYPE_BIGINT},
                   {KERNEL_REAL, DUCKDB_TYPE_DOUBLE},
                   {KERNEL_WIDE, DUCKDB_TYPE_HUGEINT}};
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        duck_scalar_function entry = {
            spark_kernel_entry(entries[i].kind), run_kernel,         entries[i].type,
            .any_number_of = DUCKDB_TYPE_ANY,    .sees_nulls = true, .may_fail = true};
        TRY(duck_register_scalar((function_home){e->main, (void *)&entries[i].kind}, &entry, err));
    }
    return SILT_OK;
}
