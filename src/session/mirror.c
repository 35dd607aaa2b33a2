#include "session/mirror.h"

#include "base/json.h"
#include "session/state.h"
#include "sql/quote.h"

#include <inttypes.h>

/* An attachment's `mirrors` holds these, by name_key. A schema has an absent name. */
typedef struct {
    str schema, name;
    bool is_there;
} mirror;

static str key_for(arena *mem, const attachment *in, const catalog_table *entry, table_moment at) {
    strbuf key = {.mem = mem};
    if (in) {
        const str parts[] = {in->alias, entry->schema, entry->name};
        strbuf_text(&key, "{\"name\":");
        json_quote_list(&key, parts, COUNT_OF(parts));
    } else {
        strbuf_text(&key, "{\"path\":");
        json_quote(&key, entry->location);
    }
    if (at.kind != SQL_AS_OF_NONE)
        strbuf_format(&key, ",\"%s\":%" PRId64, at.kind == SQL_AS_OF_VERSION ? "version" : "time",
                      at.value);
    strbuf_char(&key, '}');
    return strbuf_str(&key);
}

str mirror_key(arena *mem, const named_table *table, table_moment at) {
    return key_for(mem, table->in, &table->entry, at);
}

bool mirror_parse_key(arena *mem, str key, sql_table_ref *ref, table_moment *at) {
    yyjson_val *root;
    silt_error ignored;
    if (json_parse(mem, key, YYJSON_READ_ALLOW_INVALID_UNICODE, &root, &ignored) != SILT_OK)
        return false;
    *ref = (sql_table_ref){.path = json_get_str(root, "path"), .text = key};
    for (size_t i = 0; i < SQL_NAME_PARTS && !ref->path.ptr; i++) {
        ref->parts[ref->part_count++] = json_str(yyjson_arr_get(yyjson_obj_get(root, "name"), i));
        if (!ref->parts[i].ptr) return false;
    }
    *at = (table_moment){SQL_AS_OF_NONE, 0};
    if (yyjson_obj_get(root, "version"))
        *at = (table_moment){SQL_AS_OF_VERSION, json_get_int(root, "version", -1)};
    if (yyjson_obj_get(root, "time"))
        *at = (table_moment){SQL_AS_OF_TIMESTAMP, json_get_int(root, "time", 0)};
    return true;
}

str mirror_scan_sql(arena *mem, str key) {
    return str_format(mem, "query(silt_scan_sql(%s))", sql_text(mem, key));
}

static mirror *find(session *s, attachment *in, str schema, str name) {
    str key = name_key(engine_statement_memory(s->engine), schema, name, STR(""));
    mirror *m = map_get(&in->mirrors, key);
    if (m) return m;
    m = NEW(in->mem, mirror);
    *m = (mirror){.schema = str_copy(in->mem, schema), .name = str_copy(in->mem, name)};
    map_put(&in->mirrors, str_copy(in->mem, key), m);
    return m;
}

static const char *full_name(arena *mem, const attachment *in, const mirror *m) {
    const str parts[] = {in->alias, m->schema, m->name};
    strbuf out = {.mem = mem};
    sql_quote_names(&out, parts, m->name.ptr ? 3 : 2);
    return strbuf_str(&out).ptr;
}

silt_status mirror_schema(session *s, const schema_name *place, silt_error *err) {
    arena *mem = engine_statement_memory(s->engine);
    mirror *m = find(s, place->in, place->schema, STR_NULL);
    if (m->is_there || str_is_nocase(place->schema, "main")) return SILT_OK;
    TRY(engine_exec(s->engine,
                    str_format(mem, "CREATE SCHEMA IF NOT EXISTS %s", full_name(mem, place->in, m)),
                    err));
    m->is_there = engine_can_make_views(s->engine); /* or else a rollback may take it away */
    return SILT_OK;
}

static silt_status make_view(session *s, attachment *in, const catalog_table *entry, mirror *m,
                             silt_error *err) {
    arena *mem = engine_statement_memory(s->engine);
    TRY(mirror_schema(s, &(schema_name){in, in->alias, entry->schema}, err));
    const char *scan = mirror_scan_sql(mem, key_for(mem, in, entry, (table_moment){0})).ptr;
    TRY(engine_exec(s->engine,
                    str_format(mem, "CREATE OR REPLACE VIEW %s AS FROM %s AS silt_mirror",
                               full_name(mem, in, m), scan),
                    err));
    /* Only a temporary view is found by its bare name whatever the current schema is. */
    bool is_view;
    if (in->is_table &&
        !natives_have(s, &(schema_name){NULL, STR("temp"), STR("main")}, in->alias, &is_view))
        TRY(engine_exec(s->engine,
                        str_format(mem, "CREATE OR REPLACE TEMP VIEW %s AS FROM %s AS silt_mirror",
                                   sql_name(mem, in->alias), scan),
                        err));
    m->is_there = true;
    return SILT_OK;
}

silt_status mirror_table(session *s, const named_table *table, bool *mirrored, silt_error *err) {
    mirror *m = find(s, table->in, table->entry.schema, table->entry.name);
    if (!m->is_there && engine_can_make_views(s->engine))
        TRY(make_view(s, table->in, &table->entry, m, err));
    *mirrored = m->is_there && !engine_is_resolving(s->engine);
    return SILT_OK;
}

static silt_status drop(session *s, const attachment *in, mirror *m, silt_error *err) {
    if (!m->is_there) return SILT_OK;
    arena *mem = engine_statement_memory(s->engine);
    m->is_there = false;
    return engine_exec(s->engine, str_format(mem, "DROP VIEW IF EXISTS %s", full_name(mem, in, m)),
                       err);
}

silt_status mirror_drop(session *s, const schema_name *place, str name, silt_error *err) {
    return drop(s, place->in, find(s, place->in, place->schema, name), err);
}

silt_status mirror_drop_schema(session *s, const schema_name *place, silt_error *err) {
    arena *mem = engine_statement_memory(s->engine);
    const char *name = full_name(mem, place->in, find(s, place->in, place->schema, STR_NULL));
    const map_entry *entry;
    for (size_t at = 0; (entry = map_next(&place->in->mirrors, &at));) {
        mirror *m = entry->value;
        if (str_eq_nocase(m->schema, place->schema)) m->is_there = false;
    }
    names_changed(s);
    if (str_is_nocase(place->schema, "main")) return SILT_OK; /* DuckDB keeps its own */
    return engine_exec(s->engine, str_format(mem, "DROP SCHEMA IF EXISTS %s CASCADE", name), err);
}

silt_status mirror_drop_bare(session *s, const attachment *a, silt_error *err) {
    arena *mem = engine_statement_memory(s->engine);
    bool is_view;
    TRY(names_refresh(s, err));
    if (natives_have(s, &(schema_name){NULL, STR("temp"), STR("main")}, a->alias, &is_view))
        return SILT_OK;
    return engine_exec(
        s->engine, str_format(mem, "DROP VIEW IF EXISTS temp.%s", sql_name(mem, a->alias)), err);
}

/* Views are made afresh, since DuckDB describes one as it was when last bound. */
static silt_status mirror_tables_of(session *s, const schema_name *place, map *live,
                                    silt_error *err) {
    arena *mem = engine_statement_memory(s->engine);
    catalog_entries tables;
    TRY(mirror_schema(s, place, err));
    TRY(tables_list(s, place, mem, &tables, err));
    for (size_t i = 0; i < tables.count; i++) {
        catalog_table entry = {.schema = place->schema, .name = tables.items[i].name};
        bool is_view;
        if (natives_have(s, place, entry.name, &is_view)) continue;
        mirror *m = find(s, place->in, entry.schema, entry.name);
        map_put(live, name_key(mem, entry.schema, entry.name, STR("")), m);
        silt_status status = make_view(s, place->in, &entry, m, err);
        if (status == SILT_INTERRUPTED) return status;
        if (status != SILT_OK)
            monitor_warn(&s->watch, "table \"%.*s\" is left out: %s", STR_ARG(entry.name),
                         err->message);
    }
    return SILT_OK;
}

silt_status mirror_everything(session *s, silt_error *err) {
    if (!engine_can_make_views(s->engine)) return SILT_OK;
    arena *mem = engine_statement_memory(s->engine);
    TRY(names_refresh(s, err));
    for (size_t i = 0; i < s->attachments.count; i++) {
        attachment *in = s->attachments.items[i];
        str_list schemas = {0};
        map live = {.mem = mem};
        TRY(in->catalog->ops->list_schemas(in->catalog, mem, &schemas, err));
        for (size_t k = 0; k < schemas.count; k++)
            if (!str_is_nocase(schemas.items[k], "information_schema"))
                TRY(mirror_tables_of(s, &(schema_name){in, in->alias, schemas.items[k]}, &live,
                                     err));
        const map_entry *entry;
        for (size_t at = 0; (entry = map_next(&in->mirrors, &at));) {
            mirror *m = entry->value;
            if (m->name.ptr && !map_get(&live, entry->key)) TRY(drop(s, in, m, err));
        }
    }
    return SILT_OK;
}
