/* ALTER TABLE: adding, dropping, renaming, changing and replacing columns and the fields inside
 * them. */
#include "command/table/alter.h"

#include "command/table/keys.h"
#include "protocol/property.h"
#include "protocol/stats.h"
#include "sql/quote.h"

#include <inttypes.h>

#define REWRITE_HINT "Rewrite the table with CREATE OR REPLACE TABLE ... AS."

/* Where a path leads. Spark's `element`, `key` and `value` step into lists and maps. */
typedef struct {
    field_list *siblings;
    schema_field *field; /* NULL if the path ends on one of those three words */
    data_type *type;     /* NULL if the path leads nowhere */
    bool in_collection;
} spot;

static const char *path_text(const alteration *a, const str_list *path) {
    return sql_spark_path(a->c->mem, path->items, path->count).ptr;
}

static data_type *step_into_collection(const data_type *type, str name) {
    if (type->kind == TYPE_MAP && str_is_nocase(name, "key")) return type->key;
    return str_is_nocase(name, type->kind == TYPE_MAP ? "value" : "element") ? type->element : NULL;
}

static spot look_up(alteration *a, const str *names, size_t count) {
    spot at = {0};
    for (size_t i = 0; i < count && (i == 0 || at.type); i++) {
        if (i > 0 && at.type->kind != TYPE_STRUCT) {
            at = (spot){.type = step_into_collection(at.type, names[i]), .in_collection = true};
            continue;
        }
        at.siblings = i == 0 ? &a->definition.schema->fields : &at.type->fields;
        at.field = fields_find(at.siblings, names[i]);
        at.type = at.field ? at.field->type : NULL;
    }
    return at;
}

static silt_status no_such_column(const alteration *a, const str_list *path, silt_error *err) {
    return error_set(err, SILT_NOT_FOUND, "DESCRIBE lists the table's columns.",
                     "column \"%s\" does not exist", path_text(a, path));
}

static void remove_field(field_list *fields, const schema_field *field) {
    size_t index = (size_t)(field - fields->items);
    memmove(&fields->items[index], field + 1, (--fields->count - index) * sizeof *field);
}

static silt_status insert_field(arena *mem, field_list *fields, schema_field field, sql_place place,
                                silt_error *err) {
    size_t index = place.kind == SQL_PLACE_FIRST ? 0 : fields->count;
    if (place.kind == SQL_PLACE_AFTER) {
        const schema_field *before = fields_find(fields, place.after);
        if (!before)
            return error_set(err, SILT_NOT_FOUND, NULL,
                             "there is no other column \"%.*s\" to put it after",
                             STR_ARG(place.after));
        index = (size_t)(before - fields->items) + 1;
    }
    VEC_PUSH(mem, fields, field);
    memmove(&fields->items[index + 1], &fields->items[index],
            (fields->count - 1 - index) * sizeof field);
    fields->items[index] = field;
    return SILT_OK;
}

static str place_text(arena *mem, sql_place place) {
    if (place.kind == SQL_PLACE_AFTER) return str_format(mem, "AFTER %.*s", STR_ARG(place.after));
    return place.kind == SQL_PLACE_FIRST ? STR("FIRST") : STR_NULL;
}

/* The members of a column's entry in the history, without the braces around them. */
static void add_column_json(strbuf *out, const char *name, const schema_field *field) {
    static const char *const nested[] = {
        [TYPE_STRUCT] = "struct", [TYPE_ARRAY] = "array", [TYPE_MAP] = "map"};
    strbuf_text(out, "\"name\":");
    json_quote(out, str_from(name));
    strbuf_format(out, ",\"type\":\"%s\",\"nullable\":%s,\"metadata\":{",
                  type_is_nested(field->type) ? nested[field->type->kind]
                                              : type_log_name(out->mem, field->type).ptr,
                  field->nullable ? "true" : "false");
    for (size_t i = 0; i < field->metadata.count; i++) {
        if (i > 0) strbuf_char(out, ',');
        json_quote(out, field->metadata.items[i].key);
        strbuf_format(out, ":%.*s", STR_ARG(field->metadata.items[i].value));
    }
    strbuf_char(out, '}');
}

static void add_place_json(strbuf *out, sql_place place) {
    if (place.kind == SQL_PLACE_UNSAID) return;
    strbuf_text(out, ",\"position\":");
    json_quote(out, place_text(out->mem, place));
}

/* As in Spark, a feature that shuts out other readers or writers has to be asked for. */
static silt_status check_supported(alteration *a, table_feature feature, const char *what,
                                   silt_error *err) {
    if (protocol_supports(a->definition.protocol, feature)) return SILT_OK;
    const char *name = feature_name(feature);
    return alter_needs(a, str_format(a->c->mem, "%s needs the feature %s", what, name).ptr,
                       str_format(a->c->mem, PROPERTY_FEATURE_PREFIX "%s", name).ptr, "supported",
                       err);
}

static silt_status check_mapped(alteration *a, const char *what, silt_error *err) {
    if (a->definition.schema->mapping != MAPPING_NONE) return SILT_OK;
    return alter_needs(a, str_format(a->c->mem, "%s needs column mapping", what).ptr,
                       property_key(PROPERTY_COLUMN_MAPPING_MODE), "name", err);
}

/* Adding. */

static silt_status check_new_type(alteration *a, const data_type *type, silt_error *err) {
    if (!type_contains(type, TYPE_TIMESTAMP_NTZ)) return SILT_OK;
    return check_supported(a, FEATURE_TIMESTAMP_NTZ, "a TIMESTAMP column (unlike TIMESTAMPTZ)",
                           err);
}

static silt_status define_new_column(alteration *a, const sql_column *column, schema_field *out,
                                     silt_error *err) {
    const char *name = path_text(a, &column->path);
    if (column->generated.ptr || column->identity.present)
        return error_set(err, SILT_UNSUPPORTED, REWRITE_HINT,
                         "cannot add generated column \"%s\": existing rows would lack its values",
                         name);
    if (column->not_null || column->default_value.ptr)
        return error_set(
            err, SILT_UNSUPPORTED,
            "Add the column without it, fill it with UPDATE, then use ALTER COLUMN ... "
            "SET NOT NULL or SET DEFAULT.",
            "cannot add column \"%s\" with %s: it is NULL in the existing rows", name,
            column->not_null ? "NOT NULL" : "a DEFAULT");
    TRY(column_define(a->c, column, NULL, out, err));
    return check_new_type(a, out->type, err);
}

static silt_status add_column(alteration *a, const sql_column *column, strbuf *json,
                              silt_error *err) {
    str_list parent = column->path;
    field_list *fields = &a->definition.schema->fields;
    if (--parent.count > 0) {
        data_type *type = look_up(a, parent.items, parent.count).type;
        if (!type) return no_such_column(a, &parent, err);
        if (type->kind != TYPE_STRUCT)
            return error_set(
                err, SILT_INVALID, "Step into a list with .element, and a map with .key or .value.",
                "cannot add a field to \"%s\": it is not a struct", path_text(a, &parent));
        fields = &type->fields;
    }
    if (fields_find(fields, column->path.items[parent.count]))
        return a->asked->lenient ? SILT_OK
                                 : error_set(err, SILT_EXISTS, NULL, "column \"%s\" already exists",
                                             path_text(a, &column->path));
    schema_field field;
    TRY(define_new_column(a, column, &field, err));
    strbuf_text(json, json->len > 0 ? ",{\"column\":{" : "{\"column\":{");
    add_column_json(json, path_text(a, &column->path), &field);
    strbuf_char(json, '}');
    add_place_json(json, column->place);
    strbuf_char(json, '}');
    return insert_field(a->c->mem, fields, field, column->place, err);
}

silt_status alter_add_columns(alteration *a, silt_error *err) {
    strbuf json = {.mem = a->c->mem};
    for (size_t i = 0; i < a->asked->columns.count; i++)
        TRY(add_column(a, &a->asked->columns.items[i], &json, err));
    if (json.len > 0) a->change.operation = "ADD COLUMNS";
    alter_note(a, "columns", str_format(a->c->mem, "[%s]", strbuf_str(&json).ptr));
    return SILT_OK;
}

/* Dropping and renaming. */

typedef struct {
    arena *mem;
    const table_schema *schema; /* as it was before the statement */
    const str_list *path;
    const schema_field *leaving; /* its own expressions go with it */
} dependence;

static silt_status check_fields_independent(void *context, const field_list *fields,
                                            silt_error *err) {
    const dependence *d = context;
    for (size_t i = 0; i < fields->count; i++) {
        const schema_field *field = &fields->items[i];
        str generated = field_get_text(d->mem, field, FIELD_GENERATED);
        str invariant = STR_NULL;
        TRY(field_invariant(d->mem, field, &invariant, err));
        if (field == d->leaving) continue;
        if (generated.ptr && sql_stored_reads(d->mem, generated, d->schema, d->path))
            return error_set(err, SILT_INVALID, "Drop that column first.",
                             "the generated column \"%.*s\" depends on it", STR_ARG(field->name));
        if (invariant.ptr && sql_stored_reads(d->mem, invariant, d->schema, d->path))
            return error_set(err, SILT_INVALID, REWRITE_HINT, "the invariant (%.*s) depends on it",
                             STR_ARG(invariant));
    }
    return SILT_OK;
}

static silt_status check_independent(alteration *a, const char *verb, const str_list *path,
                                     const schema_field *leaving, silt_error *err) {
    dependence d = {a->c->mem, a->definition.previous_schema, path, leaving};
    silt_status status =
        fields_walk(&a->definition.schema->fields, check_fields_independent, &d, err);
    str_pairs constraints = property_constraints(d.mem, a->definition.metadata);
    for (size_t i = 0; status == SILT_OK && i < constraints.count; i++)
        if (sql_stored_reads(d.mem, constraints.items[i].value, d.schema, path))
            status = error_set(
                err, SILT_INVALID, "Drop the constraint first, and add it again after.",
                "the CHECK constraint \"%.*s\" depends on it", STR_ARG(constraints.items[i].key));
    if (status == SILT_OK) return SILT_OK;
    return error_prefix(err, status, "cannot %s column \"%s\"", verb, path_text(a, path));
}

/* A property that lists columns follows a rename, or with no `new_name` a drop. */
static void follow_in(alteration *a, table_property property, const str_list *path, str new_name) {
    arena *mem = a->c->mem;
    str text = property_text(a->definition.metadata, property);
    column_paths listed;
    column_paths kept = {0};
    if (!text.ptr || !column_paths_parse(mem, text, &listed)) return;
    for (size_t i = 0; i < listed.count; i++) {
        bool is_affected = sql_path_starts_with(&listed.items[i], path);
        if (is_affected) listed.items[i].items[path->count - 1] = new_name;
        if (!is_affected || new_name.ptr) VEC_PUSH(mem, &kept, listed.items[i]);
    }
    property_set(mem, a->definition.metadata, property, column_paths_format(mem, &kept));
}

static void follow_in_statistics(alteration *a, const str_list *path, str new_name) {
    follow_in(a, PROPERTY_STATS_COLUMNS, path, new_name);
    follow_in(a, PROPERTY_BLOOM_FILTER_COLUMNS, path, new_name);
}

static silt_status check_not_in_key(alteration *a, const char *verb, const str_list *path,
                                    silt_error *err) {
    str key = key_with_column(a->c->mem, a->definition.metadata, path->items[0]);
    if (!key.ptr || path->count > 1) return SILT_OK;
    return error_set(err, SILT_INVALID, "Drop the constraint first, and add it again after.",
                     "cannot %s column \"%s\": it is part of the key \"%.*s\"", verb,
                     path_text(a, path), STR_ARG(key));
}

static silt_status check_not_in_layout(alteration *a, const str_list *path,
                                       const schema_field *field, silt_error *err) {
    if (field->is_partition)
        return error_set(err, SILT_INVALID, REWRITE_HINT, "cannot drop partition column \"%s\"",
                         path_text(a, path));
    column_list clustering;
    TRY(clustering_of(a->c->mem, a->table.snapshot, &clustering, err));
    for (size_t i = 0; i < clustering.count; i++) {
        str_list clustered = {.items = (str *)clustering.items[i].names,
                              .count = clustering.items[i].depth};
        if (sql_path_starts_with(&clustered, path))
            return error_set(
                err, SILT_INVALID, "Change that first, with ALTER TABLE ... CLUSTER BY.",
                "cannot drop column \"%s\": the table is clustered by it", path_text(a, path));
    }
    return SILT_OK;
}

static silt_status drop_column(alteration *a, const str_list *path, spot at, silt_error *err) {
    TRY(check_mapped(a, "dropping a column", err));
    TRY(check_not_in_layout(a, path, at.field, err));
    TRY(check_not_in_key(a, "drop", path, err));
    TRY(check_independent(a, "drop", path, at.field, err));
    remove_field(at.siblings, at.field);
    follow_in_statistics(a, path, STR_NULL);
    return SILT_OK;
}

silt_status alter_drop_columns(alteration *a, silt_error *err) {
    str_list dropped = {0};
    for (size_t i = 0; i < a->asked->columns.count; i++) {
        const str_list *path = &a->asked->columns.items[i].path;
        spot at = look_up(a, path->items, path->count);
        if (!at.field && a->asked->lenient) continue;
        if (!at.field) return no_such_column(a, path, err);
        TRY(drop_column(a, path, at, err));
        VEC_PUSH(a->c->mem, &dropped, str_from(path_text(a, path)));
    }
    if (dropped.count > 0) a->change.operation = "DROP COLUMNS";
    txn_change_list(a->c->mem, &a->change, "columns", dropped.items, dropped.count);
    return SILT_OK;
}

silt_status alter_rename_column(alteration *a, silt_error *err) {
    const str_list *path = &a->asked->columns.items[0].path;
    str name = a->asked->new_name;
    spot at = look_up(a, path->items, path->count);
    if (!at.field) return no_such_column(a, path, err);
    TRY(check_mapped(a, "renaming a column", err));
    const schema_field *namesake = fields_find(at.siblings, name);
    if (namesake && namesake != at.field)
        return error_set(err, SILT_EXISTS, NULL, "column \"%.*s\" already exists", STR_ARG(name));
    TRY(check_not_in_key(a, "rename", path, err));
    TRY(check_independent(a, "rename", path, NULL, err));
    str_list *partitions = &a->definition.schema->partition_columns;
    for (size_t i = 0; at.field->is_partition && i < partitions->count; i++)
        if (str_eq_nocase(partitions->items[i], at.field->name)) partitions->items[i] = name;
    at.field->name = name;
    follow_in_statistics(a, path, name);

    str_list renamed = names_copy(a->c->mem, path);
    renamed.items[renamed.count - 1] = name;
    a->change.operation = "RENAME COLUMN";
    alter_note(a, "oldColumnPath", str_from(path_text(a, path)));
    alter_note(a, "newColumnPath", str_from(path_text(a, &renamed)));
    return SILT_OK;
}

/* Changing. */

static bool holds_all_strings(const data_type *old, const data_type *now) {
    if (now->is_char) return old->is_char && old->max_length == now->max_length;
    return now->max_length == 0 || (old->max_length > 0 && now->max_length >= old->max_length);
}

/* Changes the primitive types within `old` in place, so that its fields keep their identities. */
static bool retype(data_type *old, const data_type *now, bool *widened) {
    if (!type_is_nested(old)) {
        bool is_same = type_equal(old, now);
        if (is_same ? old->kind == TYPE_STRING && !holds_all_strings(old, now)
                    : !type_can_widen(old, now))
            return false;
        *widened |= !is_same;
        *old = *now;
        return true;
    }
    if (old->kind != now->kind || old->fields.count != now->fields.count) return false;
    for (size_t i = 0; i < old->fields.count; i++)
        if (!str_eq_nocase(old->fields.items[i].name, now->fields.items[i].name) ||
            !retype(old->fields.items[i].type, now->fields.items[i].type, widened))
            return false;
    return (!old->key || retype(old->key, now->key, widened)) &&
           (!old->element || retype(old->element, now->element, widened));
}

static silt_status change_type(alteration *a, const str_list *path, spot at, const data_type *type,
                               silt_error *err) {
    arena *mem = a->c->mem;
    const char *name = path_text(a, path);
    const char *before = type_name(mem, at.type).ptr;
    bool widened = false;
    if (!retype(at.type, type, &widened))
        return error_set(err, SILT_INVALID, REWRITE_HINT,
                         "cannot change column \"%s\" from %s to %s: a type can only be widened",
                         name, before, type_name(mem, type).ptr);
    if (!widened) return SILT_OK;
    if (!feature_enabled(a->definition.protocol, a->definition.metadata, FEATURE_TYPE_WIDENING))
        return alter_needs(a, "changing a column's type needs type widening",
                           property_key(PROPERTY_TYPE_WIDENING), "true", err);
    if (at.field && field_is_computed(at.field))
        return error_set(err, SILT_INVALID, REWRITE_HINT,
                         "cannot change the type of generated column \"%s\"", name);
    return check_independent(a, "change the type of", path, NULL, err);
}

static silt_status set_not_null(alteration *a, const str_list *path, spot at, silt_error *err) {
    arena *mem = a->c->mem;
    if (!at.field->nullable) return SILT_OK;
    if (at.in_collection)
        return error_set(err, SILT_UNSUPPORTED, NULL,
                         "cannot make \"%s\" NOT NULL: it is inside a list or a map",
                         path_text(a, path));
    /* A struct that is NULL as a whole is allowed. */
    const char *parent = "true";
    const char *value = sql_name(mem, path->items[0]);
    for (size_t i = 1; i < path->count; i++) {
        parent = value;
        value =
            str_format(mem, "struct_extract(%s, %s)", parent, sql_text(mem, path->items[i])).ptr;
    }
    int64_t nulls = 0;
    TRY(alter_count_rows(a, str_format(mem, "%s IS NULL AND %s IS NOT NULL", value, parent).ptr,
                         &nulls, err));
    if (nulls > 0)
        return error_set(err, SILT_CONSTRAINT, "Update or delete those rows first.",
                         "cannot make column \"%s\" NOT NULL: it is NULL in %" PRId64
                         " existing %s",
                         path_text(a, path), nulls, nulls == 1 ? "row" : "rows");
    at.field->nullable = false;
    return SILT_OK;
}

static silt_status change_field(alteration *a, const sql_column_change *change, spot at,
                                silt_error *err) {
    arena *mem = a->c->mem;
    const sql_column *column = &change->column;
    if (column->not_null) TRY(set_not_null(a, &column->path, at, err));
    if (change->drop_not_null) at.field->nullable = true;
    if (column->comment.ptr || change->drop_comment)
        field_set_text(mem, at.field, FIELD_COMMENT, column->comment);
    if (change->drop_default) field_set_text(mem, at.field, FIELD_DEFAULT, STR_NULL);
    if (column->default_value.ptr) {
        if (column->path.count > 1)
            return error_set(err, SILT_INVALID, NULL,
                             "only a column can have a DEFAULT, not field \"%s\"",
                             path_text(a, &column->path));
        TRY(check_supported(a, FEATURE_COLUMN_DEFAULTS, "a DEFAULT", err));
        TRY(column_set_default(a->c, at.field, column->default_value, err));
    }
    return SILT_OK;
}

static silt_status change_column(alteration *a, const sql_column_change *change, strbuf *json,
                                 silt_error *err) {
    const sql_column *column = &change->column;
    spot at = look_up(a, column->path.items, column->path.count);
    if (!at.type || (!at.field && !column->type.ptr)) return no_such_column(a, &column->path, err);
    if (column->type.ptr) {
        data_type *type = NULL;
        TRY(column_type(a->c, column, &type, err));
        TRY(change_type(a, &column->path, at, type, err));
    }
    if (at.field) TRY(change_field(a, change, at, err));
    schema_field field = at.field ? *at.field : (schema_field){.type = at.type, .nullable = true};
    add_column_json(json, path_text(a, &column->path), &field);
    if (!at.field) return SILT_OK;
    if (change->sync_identity) TRY(alter_sync_identity(a, at.field, err));
    if (column->place.kind == SQL_PLACE_UNSAID) return SILT_OK;
    field = *at.field;
    remove_field(at.siblings, at.field);
    return insert_field(a->c->mem, at.siblings, field, column->place, err);
}

silt_status alter_change_columns(alteration *a, silt_error *err) {
    const sql_column_change *changes = a->asked->changes.items;
    bool several = a->asked->changes.count > 1;
    strbuf json = {.mem = a->c->mem};
    for (size_t i = 0; i < a->asked->changes.count; i++) {
        strbuf_text(&json, i > 0 ? ",{" : "{");
        TRY(change_column(a, &changes[i], &json, err));
        if (several) add_place_json(&json, changes[i].column.place);
        strbuf_char(&json, '}');
    }
    a->change.operation = several ? "CHANGE COLUMNS" : "CHANGE COLUMN";
    if (several) alter_note(a, "columns", str_format(a->c->mem, "[%s]", strbuf_str(&json).ptr));
    else alter_note(a, "column", strbuf_str(&json));
    if (!several && changes[0].column.place.kind != SQL_PLACE_UNSAID)
        alter_note(a, "position", place_text(a->c->mem, changes[0].column.place));
    return SILT_OK;
}

/* Replacing: columns and fields are matched by name, and the rest follows the rules above. */

static str_list path_with(const alteration *a, const str_list *path, str name) {
    str_list longer = names_copy(a->c->mem, path);
    VEC_PUSH(a->c->mem, &longer, name);
    return longer;
}

static silt_status replace_fields(alteration *a, const str_list *path, field_list *fields,
                                  const field_list *wanted, silt_error *err);

static silt_status replace_type(alteration *a, const str_list *path, spot at, const data_type *type,
                                silt_error *err) {
    data_type *old = at.type;
    if (old->kind != type->kind || !type_is_nested(old)) return change_type(a, path, at, type, err);
    if (old->kind == TYPE_STRUCT) return replace_fields(a, path, &old->fields, &type->fields, err);
    if (old->key) {
        str_list key = path_with(a, path, STR("key"));
        TRY(replace_type(a, &key, (spot){.type = old->key}, type->key, err));
    }
    str_list element = path_with(a, path, old->key ? STR("value") : STR("element"));
    return replace_type(a, &element, (spot){.type = old->element}, type->element, err);
}

/* Makes `*wanted` the field that the table is to have. */
static silt_status replace_field(alteration *a, const str_list *path, schema_field *old,
                                 schema_field *wanted, silt_error *err) {
    if (!wanted->nullable && (!old || old->nullable))
        return error_set(err, SILT_INVALID, "Use ALTER COLUMN ... SET NOT NULL afterwards.",
                         "REPLACE COLUMNS cannot make \"%s\" NOT NULL", path_text(a, path));
    if (!old) return check_new_type(a, wanted->type, err);
    TRY(replace_type(a, path, (spot){.field = old, .type = old->type}, wanted->type, err));
    str comment = field_get_text(a->c->mem, wanted, FIELD_COMMENT);
    if (comment.ptr) field_set_text(a->c->mem, old, FIELD_COMMENT, comment);
    old->nullable = wanted->nullable;
    *wanted = *old;
    return SILT_OK;
}

static silt_status replace_fields(alteration *a, const str_list *path, field_list *fields,
                                  const field_list *wanted, silt_error *err) {
    arena *mem = a->c->mem;
    map old_by_name = fields_by_name(mem, fields);
    map new_by_name = fields_by_name(mem, wanted);
    field_list result = {0};
    str added = STR_NULL;
    for (size_t i = 0; i < wanted->count; i++) {
        schema_field field = wanted->items[i];
        schema_field *old = map_get(&old_by_name, str_lower(mem, field.name));
        str_list inner = path_with(a, path, field.name);
        if (!old) added = field.name;
        TRY(replace_field(a, &inner, old, &field, err));
        VEC_PUSH(mem, &result, field);
    }
    for (size_t i = fields->count; i-- > 0;) {
        schema_field *old = &fields->items[i];
        if (map_get(&new_by_name, str_lower(mem, old->name))) continue;
        str_list inner = path_with(a, path, old->name);
        if (added.ptr)
            return error_set(err, SILT_INVALID, "Use RENAME COLUMN, or two statements.",
                             "it is unclear whether \"%s\" is dropped or becomes \"%.*s\"",
                             path_text(a, &inner), STR_ARG(added));
        TRY(drop_column(a, &inner, (spot){.siblings = fields, .field = old}, err));
    }
    *fields = result;
    return SILT_OK;
}

silt_status alter_replace_columns(alteration *a, silt_error *err) {
    arena *mem = a->c->mem;
    if (schema_has_metadata(a->definition.schema, FIELD_IDENTITY_START))
        return error_set(err, SILT_UNSUPPORTED, "Use ADD, DROP and ALTER COLUMN.",
                         "REPLACE COLUMNS does not apply to a table with an identity column");
    field_list wanted = {0};
    strbuf json = {.mem = mem};
    for (size_t i = 0; i < a->asked->columns.count; i++) {
        const sql_column *column = &a->asked->columns.items[i];
        if (column->default_value.ptr || column->generated.ptr || column->identity.present ||
            column->place.kind != SQL_PLACE_UNSAID)
            return error_set(err, SILT_INVALID, "A column keeps its default or expression.",
                             "REPLACE COLUMNS takes a type, NOT NULL and a comment for \"%s\", "
                             "and no more",
                             path_text(a, &column->path));
        schema_field field;
        TRY(column_define(a->c, column, NULL, &field, err));
        VEC_PUSH(mem, &wanted, field);
        strbuf_text(&json, i > 0 ? ",{" : "{");
        add_column_json(&json, path_text(a, &column->path), &field);
        strbuf_char(&json, '}');
    }
    a->change.operation = "REPLACE COLUMNS";
    alter_note(a, "columns", str_format(mem, "[%s]", strbuf_str(&json).ptr));
    return replace_fields(a, &(str_list){0}, &a->definition.schema->fields, &wanted, err);
}
