/* unity.c: attaching a catalog, and what concerns catalogs and schemas rather than one table. */
#include "catalog/unity/unity.h"

#include "base/uri.h"
#include "catalog/unity/body.h"
#include "catalog/unity/table.h"

enum { NAME_BYTES = 255 };

bool unity_name_is_valid(str name) {
    for (size_t i = 0; i < name.len; i++)
        if ((unsigned char)name.ptr[i] <= ' ' || strchr("./\x7F", name.ptr[i])) return false;
    return name.len > 0 && name.len <= NAME_BYTES;
}

silt_status unity_new_name(arena *mem, str name, str *out, silt_error *err) {
    if (!unity_name_is_valid(name))
        return error_set(err, SILT_INVALID, "Use up to 255 letters, digits and underscores.",
                         "Unity Catalog does not allow the name \"%.*s\"",
                         STR_ARG(str_clip(name, NAME_BYTES)));
    *out = str_lower(mem, name);
    return SILT_OK;
}

silt_status unity_name_failure(silt_status status, const char *verb, str name, silt_error *err) {
    if (status == SILT_OK) return SILT_OK;
    return error_prefix(err, status, "could not %s \"%.*s\"", verb, STR_ARG(name));
}

/* Schemas. */

static str schema_path(arena *mem, const unity_catalog *c, str schema) {
    return str_format(mem, "/schemas/%s.%s", unity_escape(mem, c->name), unity_escape(mem, schema));
}

typedef struct {
    arena *mem;
    void *out;
} collector;

static void collect_schema(void *context, yyjson_val *item) {
    collector *into = context;
    str name = str_copy(into->mem, json_get_str(item, "name"));
    if (name.len) VEC_PUSH(into->mem, (str_list *)into->out, name);
}

static silt_status list_schemas(catalog *base, arena *mem, str_list *out, silt_error *err) {
    unity_catalog *c = (unity_catalog *)base;
    unity_client_reread_secret(c->client);
    str path = str_format(mem, "/schemas?catalog_name=%s", unity_escape(mem, c->name));
    return unity_list(c->client, path, "schemas", collect_schema, &(collector){mem, out}, err);
}

static silt_status look_up_schema(unity_catalog *c, str schema, arena *mem, str *out,
                                  silt_error *err) {
    if (unity_name_is_valid(schema)) {
        yyjson_val *json;
        silt_status status = unity_get(c->client, schema_path(mem, c, schema), mem, &json, err);
        if (status == SILT_OK)
            *out = json_get_str(json, "name").len ? json_get_str(json, "name") : schema;
        if (status != SILT_NOT_FOUND)
            return unity_name_failure(status, "look up schema", schema, err);
        /* The open-source server tells case apart, and SQL does not. */
        str_list all = {0};
        TRY(list_schemas(&c->base, mem, &all, err));
        for (size_t i = 0; i < all.count; i++) {
            *out = all.items[i];
            if (str_eq_nocase(*out, schema)) return SILT_OK;
        }
    }
    return error_set(err, SILT_NOT_FOUND, NULL, "schema \"%.*s\" does not exist in catalog \"%s\"",
                     STR_ARG(schema), c->name.ptr);
}

silt_status unity_find_schema(catalog *base, str schema, arena *mem, str *out, silt_error *err) {
    unity_catalog *c = (unity_catalog *)base;
    unity_client_reread_secret(c->client);
    map_remove(&c->schema_spellings, schema);
    TRY(look_up_schema(c, schema, mem, out, err));
    if (str_eq(*out, schema)) return SILT_OK;
    str *spelling = NEW(c->mem, str);
    *spelling = str_copy(c->mem, *out);
    map_put(&c->schema_spellings, str_copy(c->mem, schema), spelling);
    return SILT_OK;
}

static silt_status create_schema_in(unity_catalog *c, str schema, arena *mem, silt_error *err) {
    str name, existing;
    TRY(unity_new_name(mem, schema, &name, err));
    if (unity_find_schema(&c->base, schema, mem, &existing, err) == SILT_OK)
        return error_set(err, SILT_EXISTS, NULL, "schema \"%.*s\" already exists in catalog \"%s\"",
                         STR_ARG(existing), c->name.ptr);
    str body =
        unity_object(mem, (str_pair[]){{STR("name"), name}, {STR("catalog_name"), c->name}}, 2);
    silt_status status =
        unity_change(c->client, (unity_request){"POST", STR("/schemas"), .body = body},
                     &(unity_evidence){.path = schema_path(mem, c, name)}, mem, err);
    return unity_name_failure(status, "create schema", name, err);
}

static silt_status create_schema(catalog *base, str schema, silt_error *err) {
    arena *mem = arena_new();
    silt_status status = create_schema_in((unity_catalog *)base, schema, mem, err);
    arena_free(mem);
    return status;
}

static silt_status delete_container(unity_client *client, str path, bool cascade, arena *mem,
                                    silt_error *err) {
    str request = str_format(mem, "%s?force=%s", path.ptr, cascade ? "true" : "false");
    silt_status status = unity_change(client, (unity_request){"DELETE", .path = request},
                                      &(unity_evidence){path, .gone = true}, mem, err);
    if (status != SILT_INVALID || cascade) return status;
    return error_set(err, status, "Add CASCADE to drop what is in it too.", "%s", err->message);
}

static silt_status drop_schema(catalog *base, str schema, bool cascade, silt_error *err) {
    unity_catalog *c = (unity_catalog *)base;
    arena *mem = arena_new();
    silt_status status = unity_find_schema(base, schema, mem, &schema, err);
    if (status == SILT_OK) {
        status = delete_container(c->client, schema_path(mem, c, schema), cascade, mem, err);
        status = unity_name_failure(status, "drop schema", schema, err);
    }
    arena_free(mem);
    return status;
}

static void collect_table(void *context, yyjson_val *item) {
    collector *into = context;
    if (str_is(json_get_str(item, "table_type"), "VIEW")) return;
    arena *scratch = arena_new();
    str_list partition_columns;
    catalog_entry entry = {
        str_copy(into->mem, json_get_str(item, "name")),
        str_copy(into->mem, unity_parse_columns(scratch, item, &partition_columns))};
    if (entry.name.len) VEC_PUSH(into->mem, (catalog_entries *)into->out, entry);
    arena_free(scratch);
}

silt_status unity_each_table(catalog *base, str schema, arena *mem, unity_item_visitor visit,
                             void *context, silt_error *err) {
    unity_catalog *c = (unity_catalog *)base;
    TRY(unity_find_schema(base, schema, mem, &schema, err));
    str path = str_format(mem, "/tables?catalog_name=%s&schema_name=%s&omit_properties=true",
                          unity_escape(mem, c->name), unity_escape(mem, schema));
    return unity_list(c->client, path, "tables", visit, context, err);
}

static silt_status list_tables(catalog *base, str schema, bool certain, arena *mem,
                               catalog_entries *out, silt_error *err) {
    (void)certain;
    return unity_each_table(base, schema, mem, collect_table, &(collector){mem, out}, err);
}

/* Catalogs. */

static void close_catalog(catalog *base) {
    unity_catalog *c = (unity_catalog *)base;
    unity_stop_vending(c);
    arena_free(c->mem);
}

static const catalog_ops unity_ops = {
    .list_schemas = list_schemas,
    .find_schema = unity_find_schema,
    .create_schema = create_schema,
    .drop_schema = drop_schema,
    .list_tables = list_tables,
    .find_table = unity_find_table,
    .open_table = unity_open_table,
    .describe_unwritten = unity_describe_unwritten,
    .reserve_table = unity_reserve_table,
    .register_table = unity_register_table,
    .table_committed = unity_table_committed,
    .drop_table = unity_drop_table,
    .rename_table = unity_rename_table,
    .list_definitions = unity_list_views,
    .get_definition = unity_get_view,
    .put_definition = unity_put_view,
    .drop_definition = unity_drop_view,
    .close = close_catalog,
};

static str catalog_path(arena *mem, str name) {
    return str_format(mem, "/catalogs/%s", unity_escape(mem, name));
}

static silt_status find_catalog(unity_client *client, str name, arena *mem, str *out,
                                silt_error *err) {
    const str spellings[] = {str_copy(mem, name), str_lower(mem, name)};
    size_t count = str_eq(spellings[0], spellings[1]) ? 1 : 2;
    for (size_t i = 0; i < count && unity_name_is_valid(name); i++) {
        yyjson_val *json;
        *out = spellings[i];
        silt_status status = unity_get(client, catalog_path(mem, *out), mem, &json, err);
        if (status != SILT_NOT_FOUND) return status;
    }
    return error_set(err, SILT_NOT_FOUND,
                     "Check the name and the secret's ENDPOINT, or make it with CREATE CATALOG.",
                     "Unity Catalog has no catalog \"%.*s\"", STR_ARG(name));
}

/* Servers before 0.5 do not know the path, a later one may share no version with us, and some let
 * only chosen users or clients in. */
static silt_status probe_delta_api(unity_catalog *c, silt_error *err) {
    yyjson_val *json;
    str path = str_format(c->mem, "/delta/v1/config?catalog=%s&protocol-versions=1.0",
                          unity_escape(c->mem, c->name));
    silt_status status = unity_get(c->client, path, c->mem, &json, err);
    c->has_delta_api = status == SILT_OK;
    c->takes_metrics = c->has_delta_api && unity_parse_takes_metrics(json);
    bool is_absent = status == SILT_NOT_FOUND || status == SILT_INVALID ||
                     status == SILT_UNSUPPORTED || status == SILT_DENIED;
    return is_absent ? SILT_OK : status;
}

static silt_status connect_catalog(unity_catalog *c, str name, const str_pairs *options,
                                   silt_error *err) {
    TRY(unity_client_open(c->mem, c->files, c->watch, str_pairs_get(options, STR("secret")),
                          &c->client, err));
    TRY(find_catalog(c->client, name, c->mem, &c->name, err));
    TRY(probe_delta_api(c, err));
    /* One that the user names may be created later; "default" is taken only where it exists. */
    str given = str_copy(c->mem, str_pairs_get(options, STR("default_schema")));
    yyjson_val *json;
    if (!given.len &&
        unity_get(c->client, schema_path(c->mem, c, STR("default")), c->mem, &json, err) == SILT_OK)
        given = STR("default");
    c->base.default_schema = given.len ? given : STR_NULL;
    return SILT_OK;
}

silt_status unity_catalog_open(store *files, const monitor *watch, str name,
                               const str_pairs *options, catalog **out, silt_error *err) {
    arena *mem = arena_new();
    unity_catalog *c = NEW(mem, unity_catalog);
    *c = (unity_catalog){.base = {.ops = &unity_ops, .lacks_macros = true},
                         .mem = mem,
                         .files = files,
                         .watch = watch,
                         .schema_spellings.mem = mem,
                         .vendors.mem = mem};
    silt_status status = connect_catalog(c, name, options, err);
    if (status == SILT_OK) *out = &c->base;
    else arena_free(mem);
    return status;
}

silt_status unity_create_catalog(arena *mem, store *files, const monitor *watch, str name,
                                 str comment, str storage_root, silt_error *err) {
    unity_client *client;
    TRY(unity_client_open(mem, files, watch, STR_NULL, &client, err));
    TRY(unity_new_name(mem, name, &name, err));
    if (storage_root.ptr) storage_root = location_to_uri(mem, storage_root);
    const str_pair members[] = {
        {STR("name"), name}, {STR("comment"), comment}, {STR("storage_root"), storage_root}};
    str body = unity_object(mem, members, COUNT_OF(members));
    silt_status status =
        unity_change(client, (unity_request){"POST", STR("/catalogs"), .body = body},
                     &(unity_evidence){.path = catalog_path(mem, name)}, mem, err);
    return unity_name_failure(status, "create catalog", name, err);
}

silt_status unity_drop_catalog(arena *mem, store *files, const monitor *watch, str name,
                               bool cascade, silt_error *err) {
    unity_client *client;
    TRY(unity_client_open(mem, files, watch, STR_NULL, &client, err));
    silt_status status = find_catalog(client, name, mem, &name, err);
    if (status == SILT_NOT_FOUND) return status;
    if (status == SILT_OK)
        status = delete_container(client, catalog_path(mem, name), cascade, mem, err);
    return unity_name_failure(status, "drop catalog", name, err);
}
