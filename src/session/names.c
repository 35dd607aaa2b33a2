/* What a name in one of silt's own statements stands for. The search is in DuckDB's order, so that
 * a change goes to the table that a query reads. */
#include "session/definitions.h"
#include "session/state.h"

schema_name names_place(const session *s, str database, str schema) {
    bool built_in =
        str_is_nocase(schema, "information_schema") || str_is_nocase(schema, "pg_catalog");
    attachment *in = built_in ? NULL : names_attachment(s, database);
    return (schema_name){in, in ? in->alias : database, schema};
}

silt_status names_current_schema(session *s, schema_name *out, silt_error *err) {
    engine_names path;
    TRY(catalogs_search_path(s->engine, &path, err));
    *out = names_place(s, path.items[0].database, path.items[0].schema);
    return SILT_OK;
}

silt_status names_schema(session *s, const sql_table_ref *ref, schema_name *out, silt_error *err) {
    TRY(names_current_schema(s, out, err));
    if (ref->part_count == 0 || ref->part_count > 2)
        return error_set(err, SILT_INVALID, "Write schema or catalog.schema.",
                         "%.*s is not the name of a schema", STR_ARG(ref->text));
    *out = names_place(s, ref->part_count == 2 ? ref->parts[0] : out->database,
                       ref->parts[ref->part_count - 1]);
    return SILT_OK;
}

/* Leaves `*out` alone if there is no such catalog. */
static silt_status default_schema(session *s, str catalog, bool *found, schema_name *out,
                                  silt_error *err) {
    attachment *in = names_attachment(s, catalog);
    *found = in != NULL;
    if (!in) TRY(catalogs_have_database(s->engine, catalog, found, err));
    if (in) *out = (schema_name){in, in->alias, in->catalog->default_schema};
    else if (*found) *out = (schema_name){NULL, catalog, STR("main")};
    return SILT_OK;
}

silt_status names_catalog_or_schema(session *s, const sql_table_ref *ref, schema_name *out,
                                    silt_error *err) {
    bool is_catalog;
    TRY(names_schema(s, ref, out, err));
    return ref->part_count == 1 ? default_schema(s, ref->parts[0], &is_catalog, out, err) : SILT_OK;
}

static void add_place(session *s, schema_names *out, str database, str schema) {
    VEC_PUSH(engine_statement_memory(s->engine), out, names_place(s, database, schema));
}

static void add_bare_places(session *s, str name, lookup_purpose purpose, engine_names path,
                            schema_names *out) {
    if (purpose != LOOKUP_CREATE) add_place(s, out, STR("temp"), STR("main"));
    const attachment *alias = names_attachment(s, name);
    if (alias && alias->is_table) add_place(s, out, name, STR("main"));
    for (size_t i = 0; i < path.count; i++)
        add_place(s, out, path.items[i].database, path.items[i].schema);
    if ((purpose == LOOKUP_READ || purpose == LOOKUP_TRAVEL) &&
        !str_is_nocase(path.items[0].schema, "main"))
        add_place(s, out, path.items[0].database, STR("main"));
}

/* In q.t, q is a catalog or else a schema, and the search path supplies the other. */
static silt_status add_qualified_places(session *s, const sql_table_ref *ref, engine_names path,
                                        schema_names *out, silt_error *err) {
    str qualifier = ref->parts[0];
    schema_name fallback = names_place(s, path.items[0].database, qualifier);
    bool is_catalog;
    TRY(default_schema(s, qualifier, &is_catalog, &fallback, err));
    for (const engine_name *it = path.items; it < path.items + path.count; it++)
        if (str_eq_nocase(is_catalog ? it->database : it->schema, qualifier))
            add_place(s, out, it->database, it->schema);
    if (out->count) return SILT_OK;
    if (!fallback.schema.ptr)
        return error_set(err, SILT_NOT_FOUND, "Name the schema, or ATTACH with a DEFAULT_SCHEMA.",
                         "%.*s names no schema, and catalog \"%.*s\" has no default one",
                         STR_ARG(ref->text), STR_ARG(fallback.database));
    add_place(s, out, fallback.database, fallback.schema);
    return SILT_OK;
}

silt_status names_places(session *s, const sql_table_ref *ref, lookup_purpose purpose,
                         schema_names *out, silt_error *err) {
    engine_names path;
    TRY(catalogs_search_path(s->engine, &path, err));
    if (ref->part_count == 1) add_bare_places(s, ref->parts[0], purpose, path, out);
    else if (ref->part_count == 2) TRY(add_qualified_places(s, ref, path, out, err));
    else add_place(s, out, ref->parts[0], ref->parts[1]);
    if (purpose == LOOKUP_CREATE && out->count > 1) out->count = 1;
    return SILT_OK;
}

silt_status names_lookup(session *s, const sql_table_ref *ref, lookup_purpose purpose,
                         name_meaning *out, silt_error *err) {
    *out = (name_meaning){.kind = NAME_DELTA};
    if (ref->part_count == 0) return tables_by_path(s, ref->path, &out->table, err);

    schema_names searched = {0};
    TRY(names_places(s, ref, purpose, &searched, err));
    str name = ref->parts[ref->part_count - 1];
    bool is_free = false;
    for (size_t i = 0; i < searched.count; i++) {
        const schema_name *place = &searched.items[i];
        own_object own;
        TRY(catalogs_find_own(s->engine, (engine_name){place->database, place->schema, name}, &own,
                              err));
        if (own != OWN_NOTHING) {
            *out = (name_meaning){.kind = NAME_DUCKDB, .is_view = own == OWN_VIEW, .place = *place};
            return SILT_OK;
        }
        if (!place->in) continue;
        silt_error failure;
        silt_status status = tables_by_name(s, place, name, purpose, &out->table, &failure);
        if (status == SILT_OK || !is_free) out->place = *place;
        if (status == SILT_OK) return SILT_OK;
        if (status != SILT_NOT_FOUND || !is_free) *err = failure;
        if (status != SILT_NOT_FOUND) return status;
        is_free = true;
        str view;
        TRY(definitions_get(s, place, CATALOG_VIEW, name, &view, err));
        if (!view.ptr) continue;
        *out = (name_meaning){
            .kind = NAME_DUCKDB, .is_view = true, .is_stored = true, .place = *place};
        return SILT_OK;
    }
    /* What is missing from DuckDB's own databases is for DuckDB to report. */
    out->kind = is_free ? NAME_FREE : NAME_DUCKDB;
    return SILT_OK;
}
