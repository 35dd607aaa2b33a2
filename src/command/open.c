/* From a table's name in a statement to the table. */
#include "command/open.h"

#include "base/uri.h"
#include "command/bind.h"

silt_status command_find_table(command *c, const sql_table_ref *ref, lookup_purpose purpose,
                               named_table **out, silt_error *err) {
    name_meaning meaning;
    TRY(names_lookup(c->session, ref, purpose, &meaning, err));
    if (meaning.kind == NAME_FREE) return SILT_NOT_FOUND;
    if (meaning.kind == NAME_DUCKDB)
        return error_set(err, SILT_INVALID, NULL, "%.*s is %s, not a Delta table",
                         STR_ARG(ref->text),
                         meaning.is_view ? "a view" : "a name in one of DuckDB's own databases");
    *out = meaning.table;
    return SILT_OK;
}

silt_status command_read_table_at(command *c, const sql_table_ref *ref, table_moment at,
                                  session_table *out, silt_error *err) {
    named_table *table;
    TRY(command_find_table(c, ref, at.kind == SQL_AS_OF_NONE ? LOOKUP_READ : LOOKUP_TRAVEL, &table,
                           err));
    return tables_read(c->session, table, at, out, err);
}

silt_status command_read_table(command *c, const sql_table_ref *ref, session_table *out,
                               silt_error *err) {
    table_moment at;
    TRY(command_moment(c, &ref->as_of, &at, err));
    return command_read_table_at(c, ref, at, out, err);
}

silt_status command_read_source(command *c, const sql_table_ref *ref, session_table *out,
                                silt_error *err) {
    sql_table_ref split = *ref;
    TRY(command_split_path(c, &split, err));
    return command_read_table(c, &split, out, err);
}

silt_status command_parse_table(command *c, str name_or_path, sql_table_ref *out, silt_error *err) {
    name_meaning meaning = {.kind = NAME_FREE};
    bool is_name = sql_parse_table_name(c->mem, name_or_path, out, err) == SILT_OK;
    if (is_name) TRY(names_lookup(c->session, out, LOOKUP_READ, &meaning, err));
    if (meaning.kind != NAME_FREE) return SILT_OK;

    /* A word that names no table is a folder if there is one, and else a mistaken name. */
    str location;
    store_entry folder;
    silt_error ignored;
    TRY(location_parse(c->mem, name_or_path, &location, err));
    if (!is_name || store_stat(c->files, location, &folder, &ignored) == SILT_OK)
        *out = (sql_table_ref){.path = name_or_path, .text = name_or_path};
    return SILT_OK;
}

static silt_status check_no_time_travel(const sql_table_ref *ref, silt_error *err) {
    if (ref->as_of.kind == SQL_AS_OF_NONE) return SILT_OK;
    return error_set(err, SILT_INVALID, "RESTORE makes an earlier version the current one.",
                     "an earlier version of %.*s cannot be changed", STR_ARG(ref->text));
}

silt_status command_write_table(command *c, const sql_table_ref *ref, session_table *out,
                                silt_error *err) {
    named_table *table;
    TRY(check_no_time_travel(ref, err));
    TRY(command_find_table(c, ref, LOOKUP_WRITE, &table, err));
    return tables_write(c->session, table, false, out, err);
}

silt_status command_find_place(command *c, const sql_table_ref *ref, name_meaning *out,
                               silt_error *err) {
    TRY(names_lookup(c->session, ref, LOOKUP_CREATE, out, err));
    if (out->kind != NAME_DUCKDB) return SILT_OK;
    if (out->is_view)
        return error_set(err, SILT_EXISTS, "DROP VIEW it first.",
                         "a view named %.*s already exists", STR_ARG(ref->text));
    return error_set(err, SILT_INVALID, "Name the warehouse: " WAREHOUSE_ALIAS ".main.<table>.",
                     "%.*s is in one of DuckDB's own databases, which hold no Delta tables",
                     STR_ARG(ref->text));
}

silt_status command_create_table(command *c, const sql_table_ref *ref, str location,
                                 session_table *out, silt_error *err) {
    TRY(check_no_time_travel(ref, err));
    if (location.ptr) TRY(location_parse(c->mem, location, &location, err));
    name_meaning meaning;
    TRY(command_find_place(c, ref, &meaning, err));
    if (meaning.kind == NAME_FREE)
        TRY(tables_reserve(c->session, &meaning.place, ref->parts[ref->part_count - 1], location,
                           &meaning.table, err));
    else if (!meaning.table->in && location.ptr && !str_eq(location, meaning.table->entry.location))
        return error_set(err, SILT_INVALID, "Leave out LOCATION.",
                         "%.*s is a path already, and LOCATION names another", STR_ARG(ref->text));
    return tables_write(c->session, meaning.table, true, out, err);
}
