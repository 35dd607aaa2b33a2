/* view.c: stored views, as tables of type VIEW, which release 0.6 and later take. Their members say
 * what other engines understand, and their properties hold the whole record. */
#include "catalog/definition_record.h"
#include "catalog/unity/body.h"
#include "catalog/unity/table.h"

#define RECORD_PROPERTY "silt.definition.%zu"

/* Spark would take DuckDB's SQL for its own, and might give other rows. This it cannot parse. */
static str text_for_others(arena *mem, const definition_record *record) {
    return record->is_spark ? record->source
                            : str_format(mem, "DuckDB SQL:\n%.*s", STR_ARG(record->sql));
}

static bool is_view(yyjson_val *described) {
    return str_is(json_get_str(described, "table_type"), "VIEW");
}

typedef struct {
    arena *mem;
    str_list *names;
} view_names;

static void collect_view(void *context, yyjson_val *item) {
    view_names *into = context;
    str name = json_get_str(item, "name");
    if (name.len && is_view(item)) VEC_PUSH(into->mem, into->names, str_copy(into->mem, name));
}

silt_status unity_list_views(catalog *base, str schema, catalog_kind kind, arena *mem,
                             str_list *out, silt_error *err) {
    (void)kind;
    *out = (str_list){0};
    return unity_each_table(base, schema, mem, collect_view, &(view_names){mem, out}, err);
}

typedef struct {
    str schema, path;
    yyjson_val *described;
} found_view;

/* SILT_NOT_FOUND also if the name is a table's. `out->schema` is absent if the schema is missing.
 */
static silt_status find_view(unity_catalog *c, const catalog_key *key, arena *mem, found_view *out,
                             silt_error *err) {
    str schema;
    *out = (found_view){0};
    TRY(unity_find_schema(&c->base, key->schema, mem, &schema, err));
    out->schema = schema;
    const str spellings[] = {key->name, str_lower(mem, key->name)};
    size_t count = str_eq(spellings[0], spellings[1]) ? 1 : 2;
    for (size_t i = 0; i < count && unity_name_is_valid(key->name); i++) {
        out->path = unity_core_table_path(mem, c, schema, spellings[i]);
        silt_status status = unity_get(c->client, out->path, mem, &out->described, err);
        if (status == SILT_OK && is_view(out->described)) return SILT_OK;
        if (status != SILT_NOT_FOUND) TRY(unity_name_failure(status, "look up", key->name, err));
    }
    return error_set(err, SILT_NOT_FOUND, NULL, "view \"%.*s\" does not exist", STR_ARG(key->name));
}

/* A view that another engine made, or has changed since, is taken to be Spark's. */
static str foreign_record(arena *mem, const found_view *view, str text) {
    yyjson_val *properties = yyjson_obj_get(view->described, "properties");
    str schema = json_get_str(properties, "view.catalogAndNamespace.part.1");
    definition_record record = {.is_spark = true,
                                .schema = schema.len ? schema : view->schema,
                                .source = text,
                                .comment = json_get_str(view->described, "comment")};
    return definition_record_write(mem, &record);
}

silt_status unity_get_view(catalog *base, const catalog_key *key, arena *mem, str *json,
                           silt_error *err) {
    found_view view;
    TRY(find_view((unity_catalog *)base, key, mem, &view, err));
    yyjson_val *properties = yyjson_obj_get(view.described, "properties");
    strbuf joined = {.mem = mem};
    for (size_t i = 0;; i++) {
        str part = json_get_str(properties, str_format(mem, RECORD_PROPERTY, i).ptr);
        if (!part.ptr) break;
        strbuf_add(&joined, part);
    }
    *json = strbuf_str(&joined);
    str text = json_get_str(view.described, "view_definition");
    definition_record record;
    if (!json->len || (definition_record_parse(mem, *json, &record, err) == SILT_OK &&
                       !str_eq(text, text_for_others(mem, &record))))
        *json = foreign_record(mem, &view, text);
    return SILT_OK;
}

static silt_status remove_view(unity_catalog *c, const found_view *view, arena *mem,
                               silt_error *err) {
    unity_evidence gone = {view->path, .gone = true,
                           .table_id = json_get_str(view->described, "table_id")};
    return unity_change(c->client, (unity_request){"DELETE", .path = view->path}, &gone, mem, err);
}

silt_status unity_drop_view(catalog *base, const catalog_key *key, arena *mem, silt_error *err) {
    unity_catalog *c = (unity_catalog *)base;
    found_view view;
    TRY(find_view(c, key, mem, &view, err));
    return unity_name_failure(remove_view(c, &view, mem, err), "drop view", key->name, err);
}

static silt_status create_view(unity_catalog *c, str path, str body, arena *mem, silt_error *err) {
    return unity_change(c->client, (unity_request){"POST", STR("/tables"), .body = body},
                        &(unity_evidence){.path = path}, mem, err);
}

/* The request that would make the view again. */
static str body_of_old(arena *mem, const unity_catalog *c, const found_view *old) {
    static const char *const members[] = {"name",      "table_type",      "columns",
                                          "comment",   "view_definition", "view_dependencies",
                                          "properties"};
    const str_pair place[] = {{STR("catalog_name"), c->name}, {STR("schema_name"), old->schema}};
    strbuf body = {.mem = mem};
    strbuf_add(&body, unity_object(mem, place, COUNT_OF(place)));
    body.len--;
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        yyjson_val *value = yyjson_obj_get(old->described, members[i]);
        if (value && !yyjson_is_null(value))
            strbuf_format(&body, ",\"%s\":%s", members[i], json_write(mem, value).ptr);
    }
    strbuf_char(&body, '}');
    return strbuf_str(&body);
}

static silt_status body_of_new(arena *mem, const unity_catalog *c, str schema, str name, str json,
                               str *out, silt_error *err) {
    definition_record record;
    table_schema *columns = NEW(mem, table_schema);
    TRY(definition_record_parse(mem, json, &record, err));
    if (!record.sql.ptr)
        return error_set(err, SILT_UNSUPPORTED, "Change it with that engine, or replace it.",
                         "another engine made it");
    if (record.columns.ptr) TRY(schema_parse(mem, record.columns, &columns, err));
    str_pairs properties = {0};
    for (str rest = json; rest.len;) {
        str part = str_clip(rest, UNITY_PROPERTY_BYTES);
        str key = str_format(mem, RECORD_PROPERTY, properties.count);
        VEC_PUSH(mem, &properties, (str_pair){key, part});
        rest = str_skip(rest, part.len);
    }
    if (!str_eq_nocase(record.schema, schema)) { /* where Spark looks for bare names */
        str_pairs_set(mem, &properties, STR("view.catalogAndNamespace.numParts"), STR("2"));
        str_pairs_set(mem, &properties, STR("view.catalogAndNamespace.part.0"), c->name);
        str_pairs_set(mem, &properties, STR("view.catalogAndNamespace.part.1"), record.schema);
    }
    const str_pair members[] = {{STR("name"), name},
                                {STR("catalog_name"), c->name},
                                {STR("schema_name"), schema},
                                {STR("table_type"), STR("VIEW")},
                                {STR("comment"), record.comment},
                                {STR("view_definition"), text_for_others(mem, &record)}};
    *out = unity_body_create_view(mem, members, COUNT_OF(members), &properties, columns);
    return SILT_OK;
}

/* The server has no call to change a view, so the old one is dropped, and put back on failure. */
static silt_status put_view(unity_catalog *c, const catalog_key *key, str json, bool replace,
                            arena *mem, silt_error *err) {
    found_view old;
    str name, body;
    TRY(unity_new_name(mem, key->name, &name, err));
    silt_status status = find_view(c, key, mem, &old, err);
    bool exists = status == SILT_OK;
    if (!exists && (status != SILT_NOT_FOUND || !old.schema.ptr)) return status;
    if (exists && !replace) return error_set(err, SILT_EXISTS, NULL, "it exists already");
    TRY(body_of_new(mem, c, old.schema, name, json, &body, err));
    if (exists) TRY(remove_view(c, &old, mem, err));
    status = create_view(c, unity_core_table_path(mem, c, old.schema, name), body, mem, err);
    if (status == SILT_OK) return SILT_OK;
    silt_error again;
    if (exists && status != SILT_EXISTS &&
        create_view(c, old.path, body_of_old(mem, c, &old), mem, &again) != SILT_OK)
        monitor_warn(c->watch,
                     "the old view \"%s\" was dropped, and could not be put back. It was: %.*s",
                     name.ptr, STR_ARG(json_get_str(old.described, "view_definition")));
    if (status != SILT_INVALID) return status;
    return error_set(err, status, "The open-source server takes views from release 0.6 on.", "%s",
                     err->message);
}

silt_status unity_put_view(catalog *base, const catalog_key *key, str json, bool replace,
                           arena *mem, silt_error *err) {
    silt_status status = put_view((unity_catalog *)base, key, json, replace, mem, err);
    return unity_name_failure(status, "store view", key->name, err);
}
