#include "command/table/convert_schema.h"

#include "engine/write/write.h"
#include "sql/quote.h"

#define REWRITE_HINT "Write the rows afresh: CREATE TABLE ... AS FROM read_parquet(...)."

/* One row for each distinct layout: a file that has it, a letter for each of its leaf columns
 * ("i" for INT96), and the first column whose encoding Delta lacks. */
#define LAYOUTS_SQL                                                                                \
    "SELECT min(file_name), leaves, any_value(foreign_column) FROM (SELECT file_name, "            \
    "list((name, type, repetition_type, num_children, converted_type, logical_type, scale, "       \
    "precision) ORDER BY column_id) AS layout, "                                                   \
    "string_agg(if(type = 'INT96', 'i', '-'), '' ORDER BY column_id) FILTER (type IS NOT NULL) "   \
    "AS leaves, "                                                                                  \
    "min(name) FILTER (regexp_matches(logical_type, 'UUID|Float16|Variant|NANOS=Nano')) AS "       \
    "foreign_column "                                                                              \
    "FROM parquet_schema([%s]) GROUP BY file_name) GROUP BY layout, leaves ORDER BY 1"

/* INT96 holds an instant, though DuckDB shows it as a TIMESTAMP. */
static void mark_instants(data_type *type, str *leaves) {
    for (size_t i = 0; i < type->fields.count; i++)
        mark_instants(type->fields.items[i].type, leaves);
    if (type->key) mark_instants(type->key, leaves);
    if (type->element) mark_instants(type->element, leaves);
    if (type_is_nested(type) || leaves->len == 0) return;
    if (leaves->ptr[0] == 'i') type->kind = TYPE_TIMESTAMP;
    *leaves = str_skip(*leaves, 1);
}

/* Whether every part of `part` has the same type in `whole`. */
static bool is_within(const data_type *part, const data_type *whole) {
    if (!type_is_nested(part)) return part->kind == TYPE_VOID || type_equal(part, whole);
    if (part->kind != whole->kind) return false;
    for (size_t i = 0; i < part->fields.count; i++) {
        const schema_field *same = fields_find(&whole->fields, part->fields.items[i].name);
        if (!same || !is_within(part->fields.items[i].type, same->type)) return false;
    }
    return (!part->key || is_within(part->key, whole->key)) &&
           (!part->element || is_within(part->element, whole->element));
}

static silt_status add_layout(command *c, str file, str leaves, field_list *out, silt_error *err) {
    str pattern = engine_file_path(c->engine, c->mem, file, true);
    row_source source;
    data_type row = {.kind = TYPE_STRUCT};
    TRY(source_describe(c->engine,
                        str_format(c->mem, "FROM read_parquet(%s, hive_partitioning = false)",
                                   sql_text(c->mem, pattern)),
                        &source, err));
    TRY(source_fields(c->mem, &source, &row.fields, err));
    mark_instants(&row, &leaves);
    fields_merge(c->mem, out, &row.fields, false);
    map merged = fields_by_name(c->mem, out);
    for (size_t i = 0; i < row.fields.count; i++) {
        const schema_field *field = &row.fields.items[i];
        const schema_field *same = map_get(&merged, str_lower(c->mem, field->name));
        if (!is_within(field->type, same->type))
            return error_set(err, SILT_INVALID, REWRITE_HINT,
                             "column \"%.*s\" is %s here, but %s in another file",
                             STR_ARG(field->name), type_name(c->mem, field->type).ptr,
                             type_name(c->mem, same->type).ptr);
    }
    return SILT_OK;
}

silt_status convert_schema(command *c, const str_list *locations, field_list *out,
                           silt_error *err) {
    strbuf files = {.mem = c->mem};
    map by_engine_path = {.mem = c->mem};
    for (size_t i = 0; i < locations->count; i++) {
        str *location = &locations->items[i];
        if (i > 0) strbuf_text(&files, ", ");
        sql_quote_text(&files, engine_file_path(c->engine, c->mem, *location, true));
        map_put(&by_engine_path, engine_file_path(c->engine, c->mem, *location, false), location);
    }
    engine_rows layouts;
    TRY(engine_query(c->engine, str_format(c->mem, LAYOUTS_SQL, strbuf_str(&files).ptr), c->mem,
                     &layouts, err));
    for (size_t i = 0; i < layouts.row_count; i++) {
        const str *known = map_get(&by_engine_path, engine_cell(&layouts, i, 0));
        str file = known ? *known : engine_cell(&layouts, i, 0);
        str foreign = engine_cell(&layouts, i, 2);
        silt_status status =
            foreign.ptr ? error_set(err, SILT_UNSUPPORTED, REWRITE_HINT,
                                    "column \"%.*s\" holds UUIDs, nanoseconds, half floats or "
                                    "variants, in a form that cannot be taken as it is",
                                    STR_ARG(foreign))
                        : add_layout(c, file, engine_cell(&layouts, i, 1), out, err);
        if (status != SILT_OK) return error_prefix(err, status, "file \"%.*s\"", STR_ARG(file));
    }
    return SILT_OK;
}
