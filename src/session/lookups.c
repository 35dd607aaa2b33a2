/* What DuckDB asks of the attached catalogs while it binds a statement. */
#include "session/state.h"

static silt_status find_schema(void *context, engine_name name, str *out, silt_error *err) {
    session *s = context;
    attachment *in = names_place(s, name.database, name.schema).in;
    if (!in)
        return error_set(err, SILT_NOT_FOUND, NULL, "schema \"%.*s\" does not exist",
                         STR_ARG(name.schema));
    arena *mem = engine_statement_memory(s->engine);
    return in->catalog->ops->find_schema(in->catalog, str_copy(mem, name.schema), mem, out, err);
}

static silt_status list_schemas(session *s, attachment *in, str_list *out, silt_error *err) {
    arena *mem = engine_statement_memory(s->engine);
    str_list all = {0};
    TRY(in->catalog->ops->list_schemas(in->catalog, mem, &all, err));
    for (size_t i = 0; i < all.count; i++)
        if (names_place(s, in->alias, all.items[i]).in) VEC_PUSH(mem, out, all.items[i]);
    return SILT_OK;
}

static silt_status list(void *context, engine_name parent, str_list *out, silt_error *err) {
    session *s = context;
    arena *mem = engine_statement_memory(s->engine);
    schema_name place = names_place(s, parent.database, parent.schema);
    *out = (str_list){0};
    if (!place.in) return SILT_OK;
    if (!parent.schema.ptr) return list_schemas(s, place.in, out, err);
    catalog_entries tables;
    TRY(tables_list(s, &place, false, mem, &tables, err));
    for (size_t i = 0; i < tables.count; i++) VEC_PUSH(mem, out, tables.items[i].name);
    return SILT_OK;
}

static silt_status find_table(void *context, engine_name name, const engine_argument *at,
                              engine_table *out, silt_error *err) {
    session *s = context;
    schema_name place = names_place(s, name.database, name.schema);
    table_moment moment;
    TRY(tables_moment(at, &moment, err));
    named_table *table = NULL;
    *out = (engine_table){.may_suggest = place.in && place.in->catalog->lists_cheaply};
    /* information_schema names DuckDB's views without their schema, so they are looked for here
     * first. A thorough search would list all the tables each time. */
    lookup_purpose purpose = at ? LOOKUP_TRAVEL : LOOKUP_READ;
    if (!at && str_has_prefix(name.table, STR("duckdb_"))) purpose = LOOKUP_QUICK;
    silt_status status = SILT_OK;
    if (place.in) status = tables_by_name(s, &place, name.table, purpose, &table, err);
    /* In CREATE TABLE t AS FROM t, the second is not the table that is being made. */
    if (status == SILT_OK && (!table || table->standing == NAME_RESERVED))
        status = error_set(err, SILT_NOT_FOUND, NULL, "table \"%.*s\" does not exist in \"%.*s\"",
                           STR_ARG(name.table), STR_ARG(name.schema));
    if (status != SILT_OK) return status == SILT_NOT_FOUND ? SILT_OK : status;
    session_table opened;
    TRY(tables_read(s, table, moment, &opened, err));
    *out = (engine_table){.name = {place.database, table->entry.schema, table->entry.name},
                          .label = opened.name,
                          .snapshot = opened.snapshot};
    return SILT_OK;
}

const engine_catalogs session_lookups = {find_schema, list, find_table};
