/* USE, CREATE SCHEMA and DROP SCHEMA. */
#include "command/commands.h"
#include "command/open.h"
#include "command/schema/atomic.h"
#include "command/table/borrowers.h"
#include "sql/quote.h"

static silt_status use(command *c, const schema_name *place, silt_error *err) {
    return engine_exec(c->engine,
                       str_format(c->mem, "USE %s.%s", sql_name(c->mem, place->database),
                                  sql_name(c->mem, place->schema)),
                       err);
}

silt_status command_use(command *c, const sql_statement *statement, silt_error *err) {
    schema_name place;
    TRY(names_catalog_or_schema(c->session, &statement->target, &place, err));
    if (!place.in) return engine_exec(c->engine, statement->text, err);
    catalog *owner = place.in->catalog;
    if (place.schema.ptr)
        TRY(owner->ops->find_schema(owner, place.schema, c->mem, &place.schema, err));
    else place.schema = STR("main"); /* DuckDB needs some schema to be current */
    return use(c, &place, err);
}

static silt_status schema_to_change(command *c, const sql_statement *statement, const char *verb,
                                    schema_name *out, silt_error *err) {
    TRY(names_schema(c->session, &statement->target, out, err));
    if (!out->in || !out->in->catalog->ops->create_schema)
        return error_set(err, SILT_INVALID, "Name the warehouse: " WAREHOUSE_ALIAS ".<schema>.",
                         "\"%.*s\" has no schemas to change", STR_ARG(out->database));
    TRY(tables_check_changeable(c->session, out->in, out->schema, err));
    return session_check_no_transaction(c->session, verb, err);
}

silt_status command_create_schema(command *c, const sql_statement *statement, silt_error *err) {
    schema_name place;
    TRY(schema_to_change(c, statement, "CREATE SCHEMA", &place, err));
    if (statement->object.location.ptr)
        return error_set(err, SILT_UNSUPPORTED, "Give each of its tables a LOCATION instead.",
                         "a schema cannot have a LOCATION of its own");
    if (statement->object.or_replace)
        return error_set(err, SILT_UNSUPPORTED, "Use DROP SCHEMA ... CASCADE first.",
                         "CREATE OR REPLACE SCHEMA is refused, since it would drop tables unasked");
    if (statement->object.atomic)
        return atomic_create_schema(c, &place, statement->object.if_not_exists, err);
    silt_status status =
        place.in->catalog->ops->create_schema(place.in->catalog, place.schema, err);
    return status == SILT_EXISTS && statement->object.if_not_exists ? SILT_OK : status;
}

static silt_status check_no_views(command *c, const schema_name *place, silt_error *err) {
    str view;
    TRY(engine_query_text(
        c->engine,
        str_format(c->mem,
                   "SELECT view_name FROM " OWN_VIEWS " WHERE database_name = %s AND "
                   "lower(schema_name) = lower(%s) AND NOT internal",
                   sql_text(c->mem, place->database), sql_text(c->mem, place->schema)),
        c->mem, &view, err));
    if (!view.ptr) return SILT_OK;
    return error_set(err, SILT_INVALID, "Add CASCADE to drop its views too.",
                     "schema \"%.*s\" still holds view \"%s\"", STR_ARG(place->schema), view.ptr);
}

static silt_status look_after_clones(command *c, const schema_name *place, silt_error *err) {
    table_refs tables;
    str_list roots = {0};
    TRY(schema_tables(c, place, &tables, err));
    for (size_t i = 0; i < tables.count; i++) {
        named_table *table;
        TRY(command_find_table(c, &tables.items[i], LOOKUP_ENTRY, &table, err));
        if (table->entry.is_owned) VEC_PUSH(c->mem, &roots, table->entry.location);
    }
    return borrowers_outlive(c, roots.items, roots.count, err);
}

silt_status command_drop_schema(command *c, const sql_statement *statement, silt_error *err) {
    schema_name place, current;
    TRY(schema_to_change(c, statement, "DROP SCHEMA", &place, err));
    TRY(names_current_schema(c->session, &current, err));
    bool is_current = current.in == place.in && str_eq_nocase(current.schema, place.schema);
    if (!statement->object.cascade) TRY(check_no_views(c, &place, err));
    bool had_log;
    TRY(atomic_before_drop(c, &place, statement->object.cascade, &had_log, err));
    catalog *owner = place.in->catalog;
    bool deletes_files = statement->object.cascade && str_is(place.in->alias, WAREHOUSE_ALIAS) &&
                         !str_eq_nocase(place.schema, owner->default_schema);
    silt_status status = deletes_files ? look_after_clones(c, &place, err) : SILT_OK;
    if (status == SILT_OK)
        status = owner->ops->drop_schema(owner, place.schema, statement->object.cascade, err);
    /* In an object store, the schema's folder went with the last of its log. */
    if (status == SILT_NOT_FOUND && had_log) status = SILT_OK;
    if (status == SILT_NOT_FOUND && statement->object.if_exists) return SILT_OK;
    TRY(status);
    if (is_current) TRY(use(c, &(schema_name){place.in, place.database, STR("main")}, err));
    if (str_is_nocase(place.schema, "main")) return SILT_OK; /* DuckDB keeps its own */
    return engine_exec(c->engine,
                       str_format(c->mem, "DROP SCHEMA IF EXISTS %s.%s CASCADE",
                                  sql_name(c->mem, place.database), sql_name(c->mem, place.schema)),
                       err);
}
