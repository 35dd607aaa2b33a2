/* What a name stands for, searched in DuckDB's order so that both always agree. */
#include "session/mirror.h"
#include "session/state.h"

static bool is_duckdb_database(session *s, str name) {
    return map_get(&s->natives.databases, str_lower(engine_statement_memory(s->engine), name));
}

silt_status names_current_schema(session *s, schema_name *out, silt_error *err) {
    TRY(names_refresh(s, err));
    *out = s->natives.search_path.items[0];
    return SILT_OK;
}

static schema_name place_in(session *s, str database, str schema) {
    bool built_in =
        str_is_nocase(schema, "information_schema") || str_is_nocase(schema, "pg_catalog");
    attachment *in = built_in ? NULL : names_attachment(s, database);
    return (schema_name){in, in ? in->alias : database, schema};
}

silt_status names_schema(session *s, const sql_table_ref *ref, schema_name *out, silt_error *err) {
    TRY(names_current_schema(s, out, err));
    if (ref->part_count == 0 || ref->part_count > 2)
        return error_set(err, SILT_INVALID, "Write schema or catalog.schema.",
                         "%.*s is not the name of a schema", STR_ARG(ref->text));
    *out = place_in(s, ref->part_count == 2 ? ref->parts[0] : out->database,
                    ref->parts[ref->part_count - 1]);
    return SILT_OK;
}

silt_status names_catalog_or_schema(session *s, const sql_table_ref *ref, schema_name *out,
                                    silt_error *err) {
    TRY(names_schema(s, ref, out, err));
    if (ref->part_count != 1) return SILT_OK;
    attachment *in = names_attachment(s, ref->parts[0]);
    if (in) *out = (schema_name){in, in->alias, in->catalog->default_schema};
    else if (is_duckdb_database(s, ref->parts[0]))
        *out = (schema_name){NULL, ref->parts[0], STR("main")};
    return SILT_OK;
}

typedef VEC(schema_name) places;

static void add_bare_places(session *s, str name, lookup_purpose purpose, places *out) {
    arena *mem = engine_statement_memory(s->engine);
    if (purpose != LOOKUP_CREATE && s->natives.objects.count)
        VEC_PUSH(mem, out, (schema_name){NULL, STR("temp"), STR("main")});
    const attachment *alias = names_attachment(s, name);
    if (alias && alias->is_table) VEC_PUSH(mem, out, place_in(s, name, STR("main")));
    for (size_t i = 0; i < s->natives.search_path.count; i++)
        VEC_PUSH(mem, out, s->natives.search_path.items[i]);
    schema_name current = s->natives.search_path.items[0];
    if ((purpose == LOOKUP_READ || purpose == LOOKUP_TRAVEL) &&
        !str_is_nocase(current.schema, "main"))
        VEC_PUSH(mem, out, place_in(s, current.database, STR("main")));
}

static silt_status list_places(session *s, const sql_table_ref *ref, lookup_purpose purpose,
                               places *out, silt_error *err) {
    TRY(names_refresh(s, err));
    if (ref->part_count == 1) {
        add_bare_places(s, ref->parts[0], purpose, out);
        if (purpose == LOOKUP_CREATE && out->count > 1) out->count = 1;
        return SILT_OK;
    }
    sql_table_ref qualifier = *ref;
    qualifier.part_count--;
    schema_name place, current = s->natives.search_path.items[0];
    TRY(names_catalog_or_schema(s, &qualifier, &place, err));
    if (ref->part_count == 2 && str_eq_nocase(ref->parts[0], current.database)) place = current;
    if (!place.schema.ptr)
        return error_set(err, SILT_NOT_FOUND, "Name the schema, or ATTACH with a DEFAULT_SCHEMA.",
                         "%.*s names no schema, and catalog \"%.*s\" has no default one",
                         STR_ARG(ref->text), STR_ARG(place.database));
    VEC_PUSH(engine_statement_memory(s->engine), out, place);
    return SILT_OK;
}

silt_status names_lookup(session *s, const sql_table_ref *ref, lookup_purpose purpose,
                         name_meaning *out, silt_error *err) {
    *out = (name_meaning){.kind = NAME_DELTA};
    if (ref->part_count == 0) return tables_by_path(s, ref->path, &out->table, err);

    places searched = {0};
    TRY(list_places(s, ref, purpose, &searched, err));
    str name = ref->parts[ref->part_count - 1];
    bool is_free = false;
    for (size_t i = 0; i < searched.count; i++) {
        const schema_name *place = &searched.items[i];
        if (natives_have(s, place, name, &out->is_view)) {
            out->kind = NAME_DUCKDB;
            out->place = *place;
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
        out->is_shadowed |= mirror_exists(s, place, name);
    }
    /* What is missing from DuckDB's own databases is for DuckDB to report. */
    out->kind = is_free ? NAME_FREE : NAME_DUCKDB;
    return SILT_OK;
}
