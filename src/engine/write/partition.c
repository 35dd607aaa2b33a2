/* DuckDB's PARTITION_BY sorts rows into folders by text that we give it, and hands that text back
 * with each file. Text that cannot be a folder's name goes by an alias. */
#include "protocol/partition.h"
#include "base/uri.h"
#include "engine/write/state.h"
#include "sql/quote.h"

/* Percent-encoded, a name and a value fit together in the 255 bytes that file systems allow. */
enum { KEY_NAME_BYTES = 100, KEY_VALUE_BYTES = 150, BYTES_PER_ESCAPE = 3 };

static const schema_field *partition_field(const writer *w, size_t index) {
    const table_schema *schema = w->target.schema;
    return fields_find(&schema->fields, schema->partition_columns.items[index]);
}

bool partition_columns_stored(const writer *w) {
    return protocol_supports(w->target.protocol, FEATURE_MATERIALIZE_PARTITION_COLUMNS);
}

str folder_key_name(const writer *w, size_t index) {
    str name = partition_field(w, index)->physical_name;
    strbuf encoded = {.mem = w->mem};
    uri_encode(&encoded, name, "");
    if (encoded.len <= KEY_NAME_BYTES && !partition_columns_stored(w)) return name;
    return str_format(w->mem, "silt_partition_%zu", index);
}

static const char *binary_text(arena *mem, const schema_field *field, const char *value) {
    str message = str_format(mem, "partition column \"%.*s\" can hold only bytes that are UTF-8",
                             STR_ARG(field->name));
    strbuf guards = {.mem = mem};
    guard_refuse(&guards,
                 str_format(mem, "%s IS NOT NULL AND try(decode(%s)) IS NULL", value, value).ptr,
                 sql_text(mem, message));
    return guarded(&guards, str_format(mem, "decode(%s)", value).ptr);
}

const char *folder_key_sql(const writer *w, size_t index) {
    arena *mem = w->mem;
    const schema_field *field = partition_field(w, index);
    const char *value = sql_name(mem, field->name);
    if (field->type->kind == TYPE_BINARY) value = binary_text(mem, field, value);
    else if (field->type->kind != TYPE_STRING) return value_text(mem, field->type, value);
    /* Two underscores start both our aliases and the folder that NULL gets. */
    return str_format(mem,
                      "CASE WHEN prefix(%1$s, '__') OR (strlen(%1$s) > %2$d AND "
                      "strlen(url_encode(%1$s)) > %3$d) "
                      "THEN silt_alias('__' || sha256(%1$s), %1$s) ELSE nullif(%1$s, '') END",
                      value, KEY_VALUE_BYTES / BYTES_PER_ESCAPE, KEY_VALUE_BYTES)
        .ptr;
}

static silt_status logged_text(arena *mem, const schema_field *field, str key, str *out,
                               silt_error *err) {
    scalar value = scalar_null(field->type);
    if (key.ptr && !scalar_parse(field->type, key, &value))
        return error_set(err, SILT_CONSTRAINT, NULL, "the log cannot hold the value \"%.*s\"",
                         STR_ARG(key));
    return partition_format(mem, &value, out, err);
}

silt_status folder_key_values(const writer *w, const copied_file *file, const copy_notes *notes,
                              str_pairs *out, silt_error *err) {
    for (size_t i = 0; i < w->target.schema->partition_columns.count; i++) {
        const schema_field *field = partition_field(w, i);
        str key = str_pairs_get(&file->partition_keys, folder_key_name(w, i));
        const str *aliased = key.ptr ? map_get(&notes->aliases, key) : NULL;
        str_pair pair = {.key = field->physical_name};
        silt_status status = logged_text(w->mem, field, aliased ? *aliased : key, &pair.value, err);
        if (status != SILT_OK)
            return error_prefix(err, status, "partition column \"%.*s\"", STR_ARG(field->name));
        VEC_PUSH(w->mem, out, pair);
    }
    return SILT_OK;
}
