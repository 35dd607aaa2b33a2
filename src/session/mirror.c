#include "session/mirror.h"

#include "base/json.h"
#include "session/state.h"
#include "sql/quote.h"

#include <inttypes.h>

/* An attachment's `mirrors` holds those that DuckDB has, by name_key. A schema has no name. */
typedef struct {
    str schema, name;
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

static str key_of(arena *mem, mirror m) {
    return name_key(mem, m.schema, m.name, STR(""));
}

static bool is_there(session *s, const attachment *in, mirror m) {
    return map_get(&in->mirrors, key_of(engine_statement_memory(s->engine), m));
}

bool mirror_exists(session *s, const schema_name *place, str name) {
    return is_there(s, place->in, (mirror){place->schema, name});
}

static void put(map *mirrors, mirror m) {
    mirror *copy = NEW(mirrors->mem, mirror);
    *copy = (mirror){str_copy(mirrors->mem, m.schema), str_copy(mirrors->mem, m.name)};
    map_put(mirrors, key_of(mirrors->mem, m), copy);
}

typedef VEC(mirror) mirror_list;

static mirror_list list(arena *mem, const attachment *in) {
    mirror_list all = {0};
    const map_entry *entry;
    for (size_t at = 0; (entry = map_next(&in->mirrors, &at));) {
        const mirror *m = entry->value;
        VEC_PUSH(mem, &all, (mirror){str_copy(mem, m->schema), str_copy(mem, m->name)});
    }
    return all;
}

/* Frees the memory of the mirrors that were removed. */
static void compact(arena *mem, attachment *in) {
    mirror_list all = list(mem, in);
    arena_reset(in->mirrors.mem);
    in->mirrors = (map){.mem = in->mirrors.mem};
    for (size_t i = 0; i < all.count; i++) put(&in->mirrors, all.items[i]);
}

static const char *full_name(arena *mem, const attachment *in, mirror m) {
    const str parts[] = {in->alias, m.schema, m.name};
    strbuf out = {.mem = mem};
    sql_quote_names(&out, parts, m.name.ptr ? 3 : 2);
    return strbuf_str(&out).ptr;
}

silt_status mirror_schema(session *s, const schema_name *place, silt_error *err) {
    arena *mem = engine_statement_memory(s->engine);
    mirror m = {.schema = place->schema};
    if (str_is_nocase(place->schema, "main") || is_there(s, place->in, m)) return SILT_OK;
    TRY(engine_exec(s->engine,
                    str_format(mem, "CREATE SCHEMA IF NOT EXISTS %s", full_name(mem, place->in, m)),
                    err));
    /* Otherwise a rollback may take it away. */
    if (engine_can_make_views(s->engine)) put(&place->in->mirrors, m);
    return SILT_OK;
}

/* Only a temporary view is found by its `bare` name whatever the current schema is. */
static str view_sql(arena *mem, const attachment *in, mirror m, bool bare) {
    catalog_table entry = {.schema = m.schema, .name = m.name};
    return str_format(mem, "CREATE OR REPLACE %sVIEW %s AS FROM %s AS silt_mirror",
                      bare ? "TEMP " : "", bare ? sql_name(mem, in->alias) : full_name(mem, in, m),
                      mirror_scan_sql(mem, key_for(mem, in, &entry, (table_moment){0})).ptr);
}

static silt_status make_view(session *s, attachment *in, mirror m, silt_error *err) {
    arena *mem = engine_statement_memory(s->engine);
    TRY(mirror_schema(s, &(schema_name){in, in->alias, m.schema}, err));
    TRY(engine_exec(s->engine, view_sql(mem, in, m, false), err));
    bool is_view;
    if (in->is_table &&
        !natives_have(s, &(schema_name){NULL, STR("temp"), STR("main")}, in->alias, &is_view))
        TRY(engine_exec(s->engine, view_sql(mem, in, m, true), err));
    if (!is_there(s, in, m)) put(&in->mirrors, m);
    return SILT_OK;
}

silt_status mirror_table(session *s, const named_table *table, bool *mirrored, silt_error *err) {
    mirror m = {table->entry.schema, table->entry.name};
    if (!is_there(s, table->in, m) && engine_can_make_views(s->engine))
        TRY(make_view(s, table->in, m, err));
    *mirrored = is_there(s, table->in, m) && !engine_is_resolving(s->engine);
    return SILT_OK;
}

static silt_status drop(session *s, attachment *in, mirror m, silt_error *err) {
    arena *mem = engine_statement_memory(s->engine);
    if (!is_there(s, in, m)) return SILT_OK;
    TRY(engine_exec(s->engine, str_format(mem, "DROP VIEW IF EXISTS %s", full_name(mem, in, m)),
                    err));
    map_remove(&in->mirrors, key_of(mem, m));
    return SILT_OK;
}

silt_status mirror_drop(session *s, const schema_name *place, str name, silt_error *err) {
    return drop(s, place->in, (mirror){place->schema, name}, err);
}

silt_status mirror_drop_schema(session *s, const schema_name *place, silt_error *err) {
    arena *mem = engine_statement_memory(s->engine);
    mirror_list all = list(mem, place->in);
    names_changed(s);
    bool is_main = str_is_nocase(place->schema, "main"); /* DuckDB keeps its own */
    for (size_t i = 0; i < all.count; i++) {
        if (!str_eq_nocase(all.items[i].schema, place->schema)) continue;
        if (is_main) TRY(drop(s, place->in, all.items[i], err));
        else map_remove(&place->in->mirrors, key_of(mem, all.items[i]));
    }
    compact(mem, place->in);
    if (is_main) return SILT_OK;
    const char *name = full_name(mem, place->in, (mirror){.schema = place->schema});
    return engine_exec(s->engine, str_format(mem, "DROP SCHEMA IF EXISTS %s CASCADE", name), err);
}

silt_status mirror_keep_only(session *s, const map *names, silt_error *err) {
    arena *mem = engine_statement_memory(s->engine);
    for (size_t i = 0; i < s->attachments.count; i++) {
        attachment *in = s->attachments.items[i];
        mirror_list all = list(mem, in);
        for (size_t k = 0; k < all.count && !in->is_table; k++)
            if (all.items[k].name.ptr && !map_get(names, str_lower(mem, all.items[k].name)))
                TRY(drop(s, in, all.items[k], err));
        compact(mem, in);
    }
    return SILT_OK;
}

void mirror_list_definitions(session *s, arena *mem, str_list *out) {
    for (size_t i = 0; i < s->attachments.count; i++) {
        const attachment *in = s->attachments.items[i];
        mirror_list all = list(mem, in);
        for (size_t k = 0; k < all.count; k++) {
            if (!all.items[k].name.ptr) continue;
            VEC_PUSH(mem, out, view_sql(mem, in, all.items[k], false));
            if (in->is_table) VEC_PUSH(mem, out, view_sql(mem, in, all.items[k], true));
        }
    }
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
        mirror m = {place->schema, tables.items[i].name};
        bool is_view;
        if (natives_have(s, place, m.name, &is_view)) continue;
        map_put(live, key_of(mem, m), live);
        silt_status status = make_view(s, place->in, m, err);
        if (status == SILT_INTERRUPTED) return status;
        if (status != SILT_OK)
            monitor_warn(&s->watch, "table \"%.*s\" is left out: %s", STR_ARG(m.name),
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
        mirror_list all = list(mem, in);
        for (size_t k = 0; k < all.count; k++)
            if (all.items[k].name.ptr && !map_get(&live, key_of(mem, all.items[k])))
                TRY(drop(s, in, all.items[k], err));
    }
    return SILT_OK;
}
