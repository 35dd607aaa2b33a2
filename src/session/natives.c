/* DuckDB's own databases, tables and views, whose names come before ours. */
#include "session/mirror.h"
#include "session/state.h"

str name_key(arena *mem, str first, str second, str third) {
    return str_lower(mem, str_format(mem, "%zu:%zu:%.*s%.*s%.*s", first.len, second.len,
                                     STR_ARG(first), STR_ARG(second), STR_ARG(third)));
}

void names_changed(session *s) {
    s->natives.stale = true;
}

/* A search path is not SQL: only dots, commas and double quotes are special in it. */
static str take_path_name(arena *mem, str *rest, char *separator) {
    strbuf name = {.mem = mem};
    bool quoted = false;
    for (*separator = '\0'; rest->len && !*separator; *rest = str_skip(*rest, 1)) {
        char c = rest->ptr[0];
        if (quoted && str_has_prefix(*rest, STR("\"\""))) *rest = str_skip(*rest, 1);
        else if (c == '"') quoted = !quoted, c = '\0';
        else if (!quoted && (c == '.' || c == ',')) *separator = c, c = '\0';
        if (c) strbuf_char(&name, c);
    }
    return strbuf_str(&name);
}

bool names_next_in_path(arena *mem, str *path, sql_table_ref *out) {
    *out = (sql_table_ref){.text = *path};
    for (char separator = '.'; path->len && separator == '.' && out->part_count < 2;)
        out->parts[out->part_count++] = take_path_name(mem, path, &separator);
    return out->part_count > 0;
}

static void read_search_path(session *s, str database, str setting) {
    natives *n = &s->natives;
    if (!setting.len) setting = STR("main");
    for (sql_table_ref ref; names_next_in_path(n->mem, &setting, &ref);) {
        str in = ref.part_count > 1 ? ref.parts[0] : database;
        VEC_PUSH(n->mem, &n->search_path,
                 (schema_name){names_attachment(s, in), in, ref.parts[ref.part_count - 1]});
    }
}

silt_status names_refresh(session *s, silt_error *err) {
    natives *n = &s->natives;
    if (!n->stale) return SILT_OK;
    arena_reset(n->mem);
    *n = (natives){.mem = n->mem, .stale = true, .databases.mem = n->mem, .objects.mem = n->mem};
    engine_rows rows;
    TRY(engine_query(
        s->engine,
        STR("SELECT 'path', current_database(), current_setting('search_path'), '' UNION ALL "
            "SELECT 'database', database_name, '', '' FROM duckdb_databases() UNION ALL "
            "SELECT 'table', database_name, schema_name, table_name FROM duckdb_tables() UNION ALL "
            "SELECT 'view', database_name, schema_name, view_name FROM duckdb_views() "
            "WHERE NOT internal AND " MIRROR_IS_NOT),
        n->mem, &rows, err));
    for (size_t i = 0; i < rows.row_count; i++) {
        str *row = &rows.cells[i * rows.column_count];
        if (str_is(row[0], "path")) read_search_path(s, row[1], row[2]);
        else if (str_is(row[0], "database")) map_put(&n->databases, str_lower(n->mem, row[1]), row);
        else map_put(&n->objects, name_key(n->mem, row[1], row[2], row[3]), row);
    }
    n->stale = false;
    return SILT_OK;
}

void natives_start(session *s) {
    static const char *const databases[] = {"memory", "system", "temp"};
    natives *n = &s->natives;
    n->stale = false;
    n->databases.mem = n->objects.mem = n->mem;
    for (size_t i = 0; i < COUNT_OF(databases); i++)
        map_put(&n->databases, str_from(databases[i]), n);
    attachment *warehouse = s->attachments.items[0];
    VEC_PUSH(n->mem, &n->search_path, (schema_name){warehouse, warehouse->alias, STR("main")});
}

bool natives_have(session *s, const schema_name *place, str name, bool *is_view) {
    arena *mem = engine_statement_memory(s->engine);
    const str *row =
        map_get(&s->natives.objects, name_key(mem, place->database, place->schema, name));
    *is_view = row && str_is(row[0], "view");
    return row != NULL;
}
