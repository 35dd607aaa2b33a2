#include "engine/scan_layout.h"

#include "base/json.h"
#include "protocol/property.h"
#include "sql/quote.h"

#include <inttypes.h>

/* No file has a column of this name, so asking for it gives NULL. */
#define ABSENT_PREFIX "_silt_absent_"

struct file_layout {
    str location;                /* of one file that has it */
    duckdb_logical_type columns; /* a struct */
    map name_by_id;
    size_t group;
};

/* --- Which files need their footers read --- */

static int64_t count_fields(const field_list *fields);

static int64_t count_nested_fields(const data_type *type) {
    if (!type) return 0;
    return count_fields(&type->fields) + count_nested_fields(type->key) +
           count_nested_fields(type->element);
}

static int64_t count_fields(const field_list *fields) {
    int64_t count = (int64_t)fields->count;
    for (size_t i = 0; i < fields->count; i++) count += count_nested_fields(fields->items[i].type);
    return count;
}

static bool needs_footers(const scan *s) {
    const field_list *fields = &s->schema->fields;
    const data_type row = {.kind = TYPE_STRUCT, .fields = *fields};
    /* One writer marks a variant as such, and another leaves it a struct. */
    if (s->schema->mapping == MAPPING_ID || type_contains(&row, TYPE_VARIANT)) return true;
    /* Once a field is dropped, an old struct may share none with the table, which DuckDB refuses.
     */
    int64_t all = count_fields(fields);
    return s->schema->mapping == MAPPING_NAME && all > (int64_t)fields->count &&
           property_int(s->metadata, PROPERTY_MAX_COLUMN_ID) > all;
}

/* --- Reading footers --- */

static silt_status read_columns(const scan *s, file_layout *layout, silt_error *err) {
    str path = engine_file_path(s->engine, s->mem, layout->location, true);
    str sql = str_format(s->mem,
                         "SELECT _silt_file FROM read_parquet(%s, hive_partitioning = false) "
                         "_silt_file LIMIT 0",
                         sql_text(s->mem, path));
    duckdb_result *result;
    TRY(duck_query(s->engine, duck_side(s->engine), sql, s->mem, &result, err));
    layout->columns = duck_own_type(s->mem, duckdb_column_logical_type(result, 0));
    return SILT_OK;
}

/* `signature` lists the nodes of the file's schema, each as [field id, name, ...]. */
static silt_status read_layout(const scan *s, str location, str signature, file_layout *layout,
                               silt_error *err) {
    *layout = (file_layout){.location = location, .name_by_id.mem = s->mem};
    yyjson_val *nodes;
    TRY(json_parse(s->mem, signature, 0, &nodes, err));
    yyjson_arr_iter cursor = yyjson_arr_iter_with(nodes);
    for (yyjson_val *node; (node = yyjson_arr_iter_next(&cursor));) {
        str id = json_str(yyjson_arr_get(node, 0));
        if (id.ptr) map_put(&layout->name_by_id, id, yyjson_arr_get(node, 1));
    }
    if (s->schema->mapping == MAPPING_ID && layout->name_by_id.count == 0)
        return error_set(err, SILT_CORRUPT, "Write the file again with field ids.",
                         "table \"%.*s\" maps columns by id, but file \"%s\" has no field ids",
                         STR_ARG(s->name), location.ptr);
    return read_columns(s, layout, err);
}

static silt_status read_signatures(const scan *s, const position_list *files, map *by_path,
                                   silt_error *err) {
    scan_part *part = NEW(s->mem, scan_part);
    *part = (scan_part){.scan = s, .files = *files};
    str sql = str_format(
        s->mem,
        "SELECT signature, list(file_name) FROM (SELECT file_name, to_json(list([field_id::VARCHAR,"
        " name, num_children::VARCHAR, repetition_type, duckdb_type, logical_type] ORDER BY "
        "column_id))"
        "::VARCHAR AS signature FROM parquet_schema(%s) GROUP BY file_name) GROUP BY signature",
        scan_paths_sql(part));
    duckdb_result *result;
    TRY(duck_query(s->engine, duck_side(s->engine), sql, s->mem, &result, err));
    for (;;) {
        duckdb_data_chunk chunk;
        TRY(duck_fetch(s->engine, result, &chunk, err));
        if (!chunk) return SILT_OK;
        duck_own_chunk(s->mem, chunk);
        duckdb_vector paths = duckdb_data_chunk_get_vector(chunk, 1);
        const duckdb_list_entry *lists = duckdb_vector_get_data(paths);
        for (size_t row = 0; row < duckdb_data_chunk_get_size(chunk); row++) {
            str *signature = NEW(s->mem, str);
            *signature = duck_text_at(duckdb_data_chunk_get_vector(chunk, 0), row);
            for (size_t i = 0; i < lists[row].length; i++)
                map_put(by_path,
                        duck_text_at(duckdb_list_vector_get_child(paths), lists[row].offset + i),
                        signature);
        }
    }
}

silt_status scan_group_files(const scan *s, const position_list *files, layout_groups *out,
                             silt_error *err) {
    *out = (layout_groups){0};
    if (!needs_footers(s)) {
        VEC_PUSH(s->mem, out, (layout_group){NULL, *files});
        return SILT_OK;
    }
    map signatures = {.mem = s->mem};
    map layouts = {.mem = s->mem};
    TRY(read_signatures(s, files, &signatures, err));
    for (size_t i = 0; i < files->count; i++) {
        str location = scan_file_location(s, files->items[i], s->mem);
        const str *signature =
            map_get(&signatures, engine_file_path(s->engine, s->mem, location, false));
        if (!signature)
            return error_set(err, SILT_NOT_FOUND, NULL, "could not read the footer of \"%s\"",
                             location.ptr);
        file_layout *layout = map_get(&layouts, *signature);
        if (!layout) {
            layout = NEW(s->mem, file_layout);
            TRY(read_layout(s, location, *signature, layout, err));
            layout->group = out->count;
            map_put(&layouts, *signature, layout);
            VEC_PUSH(s->mem, out, (layout_group){.layout = layout});
        }
        VEC_PUSH(s->mem, &out->items[layout->group].files, files->items[i]);
    }
    return SILT_OK;
}

/* --- From a stored type to the table's --- */

typedef struct {
    const scan *scan;
    arena *mem;
    const file_layout *layout;
    bool guard_clocks;
    int depth;
} converter;

/* How a value differs from the table's, in rising order of work. */
typedef enum { CHANGE_NONE, CHANGE_CAST, CHANGE_REBUILD } change;

typedef struct {
    const char *type, *value;
    change change;
} conversion;

#define SQL(c, ...) (str_format((c)->mem, __VA_ARGS__).ptr)

/* `stored` is the type in the file, wherever that is known and the file has the value. */
static conversion convert(converter *c, const data_type *type, duckdb_logical_type stored,
                          const char *source);

static bool is_stored_as(duckdb_logical_type stored, duckdb_type id) {
    return stored && duckdb_get_type_id(stored) == id;
}

static duckdb_logical_type stored_field(converter *c, duckdb_logical_type stored, str name) {
    if (!is_stored_as(stored, DUCKDB_TYPE_STRUCT)) return NULL;
    for (idx_t i = 0; i < duckdb_struct_type_child_count(stored); i++) {
        char *candidate = duckdb_struct_type_child_name(stored, i);
        bool matches = str_is_nocase(name, candidate);
        duckdb_free(candidate);
        if (matches) return duck_own_type(c->mem, duckdb_struct_type_child_type(stored, i));
    }
    return NULL;
}

static str stored_name(converter *c, const schema_field *field, bool by_id) {
    if (!by_id) return field->physical_name;
    str id = str_format(c->mem, "%" PRId32, field->id);
    yyjson_val *name = map_get(&c->layout->name_by_id, id);
    return name ? json_str(name) : str_format(c->mem, ABSENT_PREFIX "%s", id.ptr);
}

static conversion finish(converter *c, const data_type *type, const char *source,
                         conversion rebuilt) {
    if (rebuilt.change == CHANGE_NONE) rebuilt.value = source;
    if (rebuilt.change == CHANGE_CAST)
        rebuilt.value = SQL(c, "CAST(%s AS %s)", source, sql_type(c->mem, type));
    return rebuilt;
}

static change greater(change a, change b) {
    return a > b ? a : b;
}

static conversion convert_struct(converter *c, const data_type *type, duckdb_logical_type stored,
                                 const char *source) {
    strbuf asked = {.mem = c->mem};
    strbuf packed = {.mem = c->mem};
    change most = CHANGE_NONE;
    bool shares_field = false;
    for (size_t i = 0; i < type->fields.count; i++) {
        const schema_field *field = &type->fields.items[i];
        str name = stored_name(c, field, c->scan->schema->mapping == MAPPING_ID);
        duckdb_logical_type child = stored_field(c, stored, name);
        conversion part = convert(c, field->type, child,
                                  SQL(c, "struct_extract(%s, %s)", source, sql_text(c->mem, name)));
        shares_field = shares_field || child;
        most = greater(most, str_eq(name, field->name) ? part.change : CHANGE_REBUILD);
        strbuf_format(&asked, "%s%s %s", i ? ", " : "", sql_name(c->mem, name), part.type);
        strbuf_format(&packed, "%s%s := %s", i ? ", " : "", sql_name(c->mem, field->name),
                      part.value);
    }
    if (is_stored_as(stored, DUCKDB_TYPE_STRUCT) && !shares_field) {
        /* Any stored field will do, to tell a NULL struct from one of NULLs. */
        str name = duck_take_text(c->mem, duckdb_struct_type_child_name(stored, 0));
        strbuf_format(&asked, ", %s %s", sql_name(c->mem, name),
                      duck_type_name(c->mem, stored_field(c, stored, name)).ptr);
        most = CHANGE_REBUILD;
    }
    return finish(c, type, source,
                  (conversion){SQL(c, "STRUCT(%s)", strbuf_str(&asked).ptr),
                               SQL(c, "CASE WHEN %s IS NOT NULL THEN struct_pack(%s) END", source,
                                   strbuf_str(&packed).ptr),
                               most});
}

static conversion convert_array(converter *c, const data_type *type, duckdb_logical_type stored,
                                const char *source) {
    duckdb_logical_type child = is_stored_as(stored, DUCKDB_TYPE_LIST)
                                    ? duck_own_type(c->mem, duckdb_list_type_child_type(stored))
                                    : NULL;
    const char *item = SQL(c, "_silt_item%d", c->depth++);
    conversion element = convert(c, type->element, child, item);
    return finish(
        c, type, source,
        (conversion){SQL(c, "%s[]", element.type),
                     SQL(c, "list_transform(%s, lambda %s: %s)", source, item, element.value),
                     element.change});
}

static conversion convert_map(converter *c, const data_type *type, duckdb_logical_type stored,
                              const char *source) {
    bool known = is_stored_as(stored, DUCKDB_TYPE_MAP);
    const char *entry = SQL(c, "_silt_item%d", c->depth++);
    conversion key = convert(c, type->key,
                             known ? duck_own_type(c->mem, duckdb_map_type_key_type(stored)) : NULL,
                             SQL(c, "struct_extract(%s, 'key')", entry));
    conversion value = convert(
        c, type->element, known ? duck_own_type(c->mem, duckdb_map_type_value_type(stored)) : NULL,
        SQL(c, "struct_extract(%s, 'value')", entry));
    return finish(c, type, source,
                  (conversion){SQL(c, "MAP(%s, %s)", key.type, value.type),
                               SQL(c,
                                   "map_from_entries(list_transform(map_entries(%s), "
                                   "lambda %s: {'key': %s, 'value': %s}))",
                                   source, entry, key.value, value.value),
                               greater(key.change, value.change)});
}

static conversion convert_variant(converter *c, duckdb_logical_type stored, const char *source) {
    if (!is_stored_as(stored, DUCKDB_TYPE_STRUCT))
        return (conversion){"VARIANT", source, CHANGE_NONE};
    if (stored_field(c, stored, STR("typed_value")))
        return (conversion){duck_type_name(c->mem, stored).ptr,
                            SQL(c, "variant_bytes_to_variant(silt_unshred(%s))", source),
                            CHANGE_REBUILD};
    const char *bytes =
        SQL(c, "struct_extract(%s, 'metadata') || struct_extract(%s, 'value')", source, source);
    return (conversion){"STRUCT(metadata BLOB, value BLOB)",
                        SQL(c, "variant_bytes_to_variant(%s)", bytes), CHANGE_REBUILD};
}

static conversion convert(converter *c, const data_type *type, duckdb_logical_type stored,
                          const char *source) {
    if (type->kind == TYPE_STRUCT && type->fields.count)
        return convert_struct(c, type, stored, source);
    if (type->kind == TYPE_ARRAY) return convert_array(c, type, stored, source);
    if (type->kind == TYPE_MAP) return convert_map(c, type, stored, source);
    if (type->kind == TYPE_VARIANT) return convert_variant(c, stored, source);
    conversion plain = {.type = sql_type(c->mem, type)};
    if (c->guard_clocks && type->kind == TYPE_TIMESTAMP)
        plain = (conversion){.type = SCAN_INSTANT_TYPE, .change = CHANGE_CAST};
    if (c->guard_clocks && type->kind == TYPE_TIMESTAMP_NTZ)
        plain = (conversion){.type = SCAN_WALL_CLOCK_TYPE, .change = CHANGE_CAST};
    return finish(c, type, source, plain);
}

/* DuckDB casts a filter's constant to the type in the file, which may round it. */
static bool filter_may_round(const schema_field *field) {
    type_kind kind = field->type->kind;
    return field_has(field, FIELD_TYPE_CHANGES) &&
           (kind == TYPE_DOUBLE || kind == TYPE_DECIMAL || kind == TYPE_TIMESTAMP_NTZ);
}

/* The same value, which the optimizer cannot see through. */
static const char *opaque(converter *c, const char *value) {
    return SQL(c, "coalesce(%s, %s)", value, value);
}

stored_column scan_stored_column(const scan *s, const file_layout *layout,
                                 const schema_field *field, const char *source) {
    converter c = {.scan = s, .mem = s->mem, .layout = layout};
    c.guard_clocks = (type_contains(field->type, TYPE_TIMESTAMP) ||
                      type_contains(field->type, TYPE_TIMESTAMP_NTZ)) &&
                     !scan_session_is_utc(s->engine);
    bool is_hidden = !fields_find(&s->schema->fields, field->name);
    str name = stored_name(&c, field, s->schema->mapping == MAPPING_ID && !is_hidden);
    conversion made =
        convert(&c, field->type, layout ? stored_field(&c, layout->columns, name) : NULL, source);
    bool is_plain = !type_is_nested(field->type) && field->type->kind != TYPE_VARIANT;
    if (filter_may_round(field) || (is_plain && s->engine->scan->statement.hides_filters))
        made.value = opaque(&c, made.value);
    return (stored_column){name, made.type, made.value};
}
