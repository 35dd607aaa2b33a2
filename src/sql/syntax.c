#include "sql/syntax.h"

str sql_table_label(const sql_table_ref *table) {
    if (table->alias.ptr) return table->alias;
    if (table->part_count > 0) return table->parts[table->part_count - 1];
    str path = table->path;
    while (str_has_suffix(path, STR("/"))) path.len--;
    str name = str_skip(path, (size_t)(str_find_last(path, '/') + 1));
    return name.len > 0 ? name : STR("delta");
}

const sql_argument *sql_argument_find(const sql_arguments *arguments, const char *name) {
    for (size_t i = arguments->count; i-- > 0;)
        if (str_is_nocase(arguments->items[i].name, name)) return &arguments->items[i];
    return NULL;
}

silt_status sql_argument_flag(const sql_arguments *arguments, const char *name, bool *out,
                              silt_error *err) {
    const sql_argument *argument = sql_argument_find(arguments, name);
    *out = argument != NULL;
    if (!argument || !argument->expression.ptr) return SILT_OK;
    str value = argument->value;
    if (str_to_bool(value, out)) return SILT_OK;
    *out = str_is(value, "1") || str_is_nocase(value, "on");
    if (*out || str_is(value, "0") || str_is_nocase(value, "off")) return SILT_OK;
    return error_set(err, SILT_INVALID, NULL, "option %s must be true or false", name);
}

bool sql_path_starts_with(const str_list *path, const str_list *prefix) {
    if (prefix->count > path->count) return false;
    for (size_t i = 0; i < prefix->count; i++)
        if (!str_eq_nocase(path->items[i], prefix->items[i])) return false;
    return true;
}
