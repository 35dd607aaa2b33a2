#include "protocol/definition_schema.h"

#include "base/bounds.h"
#include "base/random.h"
#include "protocol/property.h"

#include <inttypes.h>

#define MAPPING_HINT                                                                               \
    "Turn column mapping on with TBLPROPERTIES ('delta.columnMapping.mode' = 'name'), in CREATE "  \
    "TABLE or after ALTER TABLE ... SET."

/* Checks. */

typedef struct {
    arena *mem;
    column_mapping mapping;
    size_t field_count;
} checker;

static bool nests_deeper(const data_type *type, int limit) {
    if (limit < 0) return true;
    for (size_t i = 0; i < type->fields.count; i++)
        if (nests_deeper(type->fields.items[i].type, limit - 1)) return true;
    return (type->key && nests_deeper(type->key, limit - 1)) ||
           (type->element && nests_deeper(type->element, limit - 1));
}

static silt_status check_name(const checker *c, const schema_field *field, silt_error *err) {
    str name = field->name;
    if (name.len == 0 || memchr(name.ptr, '\0', name.len) || !str_is_utf8(name))
        return error_set(err, SILT_INVALID, NULL, "a column's name is empty or is not valid text");
    bool is_new = !field->physical_name.ptr;
    if (is_new && c->mapping == MAPPING_NONE && name_needs_mapping(name))
        return error_set(err, SILT_INVALID, "Rename it with AS, or: " MAPPING_HINT,
                         "the column name \"%.*s\" holds a space or one of ,;{}()=, which "
                         "needs column mapping",
                         STR_ARG(name));
    return SILT_OK;
}

static silt_status check_fields(void *context, const field_list *fields, silt_error *err) {
    checker *c = context;
    if (fields->count == 0)
        return error_set(err, SILT_INVALID, NULL, "a table or struct needs at least one column");
    c->field_count += fields->count;
    if (c->field_count > LIMIT_COLUMNS)
        return error_set(err, SILT_LIMIT, NULL, "a table can have at most %d columns",
                         LIMIT_COLUMNS);
    map by_name = fields_by_name(c->mem, fields);
    for (size_t i = 0; i < fields->count; i++) {
        const schema_field *field = &fields->items[i];
        TRY(check_name(c, field, err));
        if (map_get(&by_name, str_lower(c->mem, field->name)) != field)
            return error_set(err, SILT_INVALID, "Names that differ only in case count as the same.",
                             "duplicate column name \"%.*s\"", STR_ARG(field->name));
    }
    return SILT_OK;
}

static silt_status check_change_feed_names(const table_definition *definition, silt_error *err) {
    static const char *const reserved[] = {"_change_type", "_commit_version", "_commit_timestamp"};
    if (!property_bool(definition->metadata, PROPERTY_CHANGE_DATA_FEED)) return SILT_OK;
    for (size_t i = 0; i < COUNT_OF(reserved); i++)
        if (fields_find(&definition->schema->fields, str_from(reserved[i])))
            return error_set(err, SILT_INVALID, "Rename the column, or leave the feed off.",
                             "the change data feed reserves the column name \"%s\"", reserved[i]);
    return SILT_OK;
}

silt_status definition_check_columns(arena *mem, const table_definition *definition,
                                     silt_error *err) {
    const table_schema *schema = definition->schema;
    for (size_t i = 0; i < schema->fields.count; i++)
        if (nests_deeper(schema->fields.items[i].type, LIMIT_TYPE_DEPTH))
            return error_set(err, SILT_LIMIT, NULL, "column \"%.*s\" nests more than %d deep",
                             STR_ARG(schema->fields.items[i].name), LIMIT_TYPE_DEPTH);
    checker c = {.mem = mem, .mapping = schema->mapping};
    /* A table may wait for its first load to get columns, but cannot lose its last one. */
    const table_schema *old = definition->previous_schema;
    if (schema->fields.count > 0 || (old && old->fields.count > 0))
        TRY(fields_walk(&schema->fields, check_fields, &c, err));
    return check_change_feed_names(definition, err);
}

/* Changes to columns that old files hold. */

typedef struct {
    arena *mem;
    column_mapping mapping;
    silt_error *err;
} comparer;

static void record_widening(arena *mem, schema_field *field, str path, const data_type *from,
                            const data_type *to) {
    str earlier = str_pairs_get(&field->metadata, STR(FIELD_TYPE_CHANGES));
    strbuf changes = {.mem = mem};
    bool has_earlier = str_has_prefix(earlier, STR("[{"));
    strbuf_add(&changes, has_earlier ? str_slice(earlier, 0, earlier.len - 1) : STR("["));
    strbuf_format(&changes, "%s{\"fromType\":\"%s\",\"toType\":\"%s\"", has_earlier ? "," : "",
                  type_log_name(mem, from).ptr, type_log_name(mem, to).ptr);
    if (path.len) strbuf_format(&changes, ",\"fieldPath\":\"%.*s\"", STR_ARG(path));
    strbuf_text(&changes, "}]");
    str_pairs_set(mem, &field->metadata, STR(FIELD_TYPE_CHANGES), strbuf_str(&changes));
}

static str path_step(arena *mem, str path, const char *step) {
    return str_format(mem, "%.*s%s%s", STR_ARG(path), path.len ? "." : "", step);
}

static silt_status compare_fields(const comparer *c, const field_list *old, const field_list *now);

/* `path` leads from `field` through arrays and maps to the types compared. */
static silt_status compare_types(const comparer *c, schema_field *field, str path,
                                 const data_type *old, data_type *now) {
    if (now->kind == TYPE_STRING)
        now->collation = old->collation; /* no statement here changes it */
    if (old->interval.first && type_equal(old, now)) now->interval = old->interval;
    if (old->kind == now->kind && type_is_nested(now)) {
        if (now->kind == TYPE_STRUCT) return compare_fields(c, &old->fields, &now->fields);
        bool is_map = now->kind == TYPE_MAP;
        if (is_map)
            TRY(compare_types(c, field, path_step(c->mem, path, "key"), old->key, now->key));
        return compare_types(c, field, path_step(c->mem, path, is_map ? "value" : "element"),
                             old->element, now->element);
    }
    if (old->kind == TYPE_VOID || type_equal(old, now)) return SILT_OK;
    if (!type_can_widen(old, now))
        return error_set(c->err, SILT_INVALID, "Rewrite the table with CREATE OR REPLACE TABLE.",
                         "column \"%.*s\" cannot change from %s to %s", STR_ARG(field->name),
                         type_name(c->mem, old).ptr, type_name(c->mem, now).ptr);
    record_widening(c->mem, field, path, old, now);
    return SILT_OK;
}

static silt_status compare_fields(const comparer *c, const field_list *old, const field_list *now) {
    map by_physical_name = {.mem = c->mem};
    for (size_t i = 0; i < old->count; i++)
        map_put(&by_physical_name, old->items[i].physical_name, &old->items[i]);
    for (size_t i = 0; i < now->count; i++) {
        schema_field *field = &now->items[i];
        if (!field->physical_name.ptr) continue;
        const schema_field *before = map_get(&by_physical_name, field->physical_name);
        if (!before) continue;
        if (c->mapping == MAPPING_NONE && !str_eq(before->name, field->name))
            return error_set(c->err, SILT_INVALID, MAPPING_HINT,
                             "renaming column \"%.*s\" needs column mapping",
                             STR_ARG(before->name));
        TRY(compare_types(c, field, STR_NULL, before->type, field->type));
    }
    return SILT_OK;
}

silt_status definition_record_changes(arena *mem, table_definition *definition, silt_error *err) {
    const table_schema *old = definition->previous_schema, *now = definition->schema;
    if (!old) return SILT_OK;
    if (old->mapping != now->mapping &&
        !(old->mapping == MAPPING_NONE && now->mapping == MAPPING_NAME))
        return error_set(err, SILT_UNSUPPORTED, "Rewrite the table with CREATE OR REPLACE TABLE.",
                         "delta.columnMapping.mode can only change from 'none' to 'name'");
    return compare_fields(&(comparer){mem, now->mapping, err}, &old->fields, &now->fields);
}

/* Column mapping. */

typedef struct {
    arena *mem;
    int64_t max_id;
    bool was_mapped;
} mapper;

static silt_status find_max_id(void *context, const field_list *fields, silt_error *err) {
    (void)err;
    mapper *m = context;
    for (size_t i = 0; i < fields->count; i++) {
        int64_t id;
        if (field_get_int(&fields->items[i], FIELD_ID, &id) && id > m->max_id) m->max_id = id;
    }
    return SILT_OK;
}

static silt_status assign_mapping(void *context, const field_list *fields, silt_error *err) {
    mapper *m = context;
    for (size_t i = 0; i < fields->count; i++) {
        schema_field *field = &fields->items[i];
        if (!field_has(field, FIELD_ID)) {
            if (m->max_id >= INT32_MAX)
                return error_set(err, SILT_LIMIT, NULL, "the table has used up its column ids");
            field_set_int(m->mem, field, FIELD_ID, ++m->max_id);
        }
        if (field_has(field, FIELD_PHYSICAL_NAME)) continue;
        /* A column that files already hold keeps the name that it has in them. */
        str name = field->physical_name;
        if (!name.ptr || m->was_mapped) name = str_format(m->mem, "col-%s", uuid_new(m->mem).ptr);
        field_set_text(m->mem, field, FIELD_PHYSICAL_NAME, name);
    }
    return SILT_OK;
}

static silt_status strip_mapping(void *context, const field_list *fields, silt_error *err) {
    (void)context, (void)err;
    for (size_t i = 0; i < fields->count; i++) {
        str_pairs_remove(&fields->items[i].metadata, STR(FIELD_ID));
        str_pairs_remove(&fields->items[i].metadata, STR(FIELD_PHYSICAL_NAME));
    }
    return SILT_OK;
}

silt_status definition_map_columns(arena *mem, table_definition *definition, silt_error *err) {
    const field_list *fields = &definition->schema->fields;
    const table_schema *old = definition->previous_schema;
    mapper m = {mem, property_int(definition->metadata, PROPERTY_MAX_COLUMN_ID),
                old && old->mapping != MAPPING_NONE};
    /* Names left over in a table that is not mapped are not the ones that its files use. */
    if (definition->schema->mapping == MAPPING_NONE || (old && !m.was_mapped))
        TRY(fields_walk(fields, strip_mapping, NULL, err));
    if (definition->schema->mapping == MAPPING_NONE) return SILT_OK;
    if (old) TRY(fields_walk(&old->fields, find_max_id, &m, err));
    TRY(fields_walk(fields, find_max_id, &m, err));
    TRY(fields_walk(fields, assign_mapping, &m, err));
    property_set(mem, definition->metadata, PROPERTY_MAX_COLUMN_ID,
                 str_format(mem, "%" PRId64, m.max_id));
    return SILT_OK;
}

/* Schema evolution. */

/* Nothing of where a type came from carries over, and rows already written have no value in it. */
static data_type *type_as_new(arena *mem, const data_type *type);

static schema_field field_as_new(arena *mem, const schema_field *field) {
    return (schema_field){.name = str_copy(mem, field->name),
                          .type = type_as_new(mem, field->type),
                          .nullable = true};
}

static data_type *type_as_new(arena *mem, const data_type *type) {
    if (!type_is_nested(type)) return type_copy(mem, type);
    data_type *fresh = type_new(mem, type->kind);
    for (size_t i = 0; i < type->fields.count; i++)
        VEC_PUSH(mem, &fresh->fields, field_as_new(mem, &type->fields.items[i]));
    if (type->key) fresh->key = type_as_new(mem, type->key);
    if (type->element) fresh->element = type_as_new(mem, type->element);
    return fresh;
}

/* As in Spark, an integer becomes a decimal or a double only when ALTER TABLE asks for it. */
static bool widens_by_itself(const data_type *from, const data_type *to) {
    return type_can_widen(from, to) && (from->kind > TYPE_LONG || to->kind <= TYPE_LONG);
}

static bool merge_type(arena *mem, data_type *type, const data_type *incoming, bool widen) {
    if ((type->kind == TYPE_VOID && incoming->kind != TYPE_VOID) ||
        (widen && widens_by_itself(type, incoming))) {
        *type = *type_as_new(mem, incoming);
        return true;
    }
    if (type->kind != incoming->kind || !type_is_nested(type)) return false;
    if (type->kind == TYPE_STRUCT)
        return fields_merge(mem, &type->fields, &incoming->fields, widen);
    bool key_changed = type->key && merge_type(mem, type->key, incoming->key, widen);
    return merge_type(mem, type->element, incoming->element, widen) || key_changed;
}

bool fields_merge(arena *mem, field_list *fields, const field_list *incoming, bool widen) {
    map by_name = fields_by_name(mem, fields);
    field_list added = {0};
    bool changed = false;
    for (size_t i = 0; i < incoming->count; i++) {
        const schema_field *source = &incoming->items[i];
        schema_field *target = map_get(&by_name, str_lower(mem, source->name));
        if (target) changed |= merge_type(mem, target->type, source->type, widen);
        else VEC_PUSH(mem, &added, field_as_new(mem, source));
    }
    for (size_t i = 0; i < added.count; i++) VEC_PUSH(mem, fields, added.items[i]);
    return changed || added.count > 0;
}
