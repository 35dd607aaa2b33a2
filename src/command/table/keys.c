#include "command/table/keys.h"

#include "command/table/columns.h"

static str name_in(str property) {
    const str prefix = STR(KEY_PROPERTY_PREFIX);
    return str_has_prefix(property, prefix) ? str_skip(property, prefix.len) : STR_NULL;
}

bool key_from_property(arena *mem, str_pair property, sql_check *out) {
    str name = name_in(property.key);
    if (name.len == 0) return false;
    sql_key *key = NEW(mem, sql_key);
    silt_error unused;
    *out = (sql_check){.name = name, .key = key};
    return sql_parse_key(mem, property.value, key, &unused) == SILT_OK;
}

str key_property(const table_metadata *metadata, str name) {
    for (size_t i = 0; i < metadata->configuration.count; i++)
        if (str_eq_nocase(name_in(metadata->configuration.items[i].key), name))
            return metadata->configuration.items[i].key;
    return STR_NULL;
}

static bool is_among(const str *names, size_t count, str name) {
    for (size_t i = 0; i < count; i++)
        if (str_eq_nocase(names[i], name)) return true;
    return false;
}

str key_with_column(arena *mem, const table_metadata *metadata, str column) {
    for (size_t i = 0; i < metadata->configuration.count; i++) {
        sql_check found;
        if (key_from_property(mem, metadata->configuration.items[i], &found) &&
            is_among(found.key->columns.items, found.key->columns.count, column))
            return found.name;
    }
    return STR_NULL;
}

static silt_status check_columns(const table_schema *schema, const str_list *columns,
                                 silt_error *err) {
    for (size_t i = 0; i < columns->count; i++) {
        str name = columns->items[i];
        if (!fields_find(&schema->fields, name))
            return error_set(err, SILT_INVALID, NULL, "there is no column \"%.*s\" for the key",
                             STR_ARG(name));
        if (is_among(columns->items, i, name))
            return error_set(err, SILT_INVALID, NULL, "a key names column \"%.*s\" twice",
                             STR_ARG(name));
    }
    return SILT_OK;
}

static silt_status check_no_primary(arena *mem, const table_metadata *metadata, silt_error *err) {
    for (size_t i = 0; i < metadata->configuration.count; i++) {
        sql_check found;
        if (key_from_property(mem, metadata->configuration.items[i], &found) &&
            found.key->kind == SQL_KEY_PRIMARY)
            return error_set(err, SILT_EXISTS, "Declare the second one UNIQUE.",
                             "the table has a primary key already, \"%.*s\"", STR_ARG(found.name));
    }
    return SILT_OK;
}

silt_status key_add(arena *mem, table_definition *definition, const sql_check *declared,
                    str_pair *out, silt_error *err) {
    static const char *const endings[] = {
        [SQL_KEY_PRIMARY] = "pk", [SQL_KEY_UNIQUE] = "uk", [SQL_KEY_FOREIGN] = "fk"};
    const sql_key *key = declared->key;
    table_metadata *metadata = definition->metadata;
    TRY(check_columns(definition->schema, &key->columns, err));
    if (key->kind == SQL_KEY_PRIMARY) TRY(check_no_primary(mem, metadata, err));
    str name = declared->name;
    if (!name.ptr)
        name =
            str_format(mem, "%s_%s", str_join(mem, key->columns.items, key->columns.count, "_").ptr,
                       endings[key->kind]);
    TRY(constraint_check_name(metadata, name, err));
    *out = (str_pair){str_format(mem, KEY_PROPERTY_PREFIX "%s", str_lower(mem, name).ptr),
                      sql_key_text(mem, key)};
    str_pairs_set(mem, &metadata->configuration, out->key, out->value);
    return SILT_OK;
}
