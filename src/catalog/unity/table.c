/* table.c: finding, creating, renaming and dropping tables. */
#include "catalog/unity/table.h"

#include "base/uri.h"
#include "catalog/unity/body.h"
#include "protocol/definition.h"
#include "protocol/property.h"

#define OLD_SERVER_HINT                                                                            \
    "This needs Unity Catalog's Delta API, in release 0.5 and later, and the right to use it."

str unity_delta_path(arena *mem, const unity_catalog *c, str schema, const char *rest) {
    return str_format(mem, "/delta/v1/catalogs/%s/schemas/%s/%s", unity_escape(mem, c->name),
                      unity_escape(mem, schema), rest);
}

str unity_delta_table_path(arena *mem, const unity_table *table) {
    str rest = str_format(mem, "tables/%s", unity_escape(mem, table->name));
    return unity_delta_path(mem, table->catalog, table->schema, rest.ptr);
}

str unity_core_table_path(arena *mem, const unity_catalog *c, str schema, str name) {
    return str_format(mem, "/tables/%s.%s.%s", unity_escape(mem, c->name),
                      unity_escape(mem, schema), unity_escape(mem, name));
}

static str core_path(const unity_table *table) {
    return unity_core_table_path(table->mem, table->catalog, table->schema, table->name);
}

static const char *full_name(const unity_table *table) {
    return str_format(table->mem, "%s.%.*s.%.*s", table->catalog->name.ptr, STR_ARG(table->schema),
                      STR_ARG(table->name))
        .ptr;
}

static unity_table *table_new(catalog *base, arena *mem) {
    unity_catalog *c = (unity_catalog *)base;
    unity_client_reread_secret(c->client);
    unity_table *table = NEW(mem, unity_table);
    *table = (unity_table){
        .base = unity_committer, .catalog = c, .mem = mem, .uses_delta_api = c->has_delta_api};
    return table;
}

static catalog_table table_handle(unity_table *table) {
    return (catalog_table){.schema = table->schema,
                           .name = table->name,
                           .location = table->state.location,
                           .detail = table};
}

/* Suggestions. */

/* Respells it too. A wish that silt does not know, or that would leave a table that it cannot
 * write, must not fail the CREATE. */
static bool can_follow(arena *mem, str_pair *suggestion) {
    silt_error ignored;
    if (property_check(suggestion, &ignored) != SILT_OK) return false;
    table_definition trial = definition_new(mem);
    VEC_PUSH(
        mem, &trial.schema->fields,
        (schema_field){.name = STR("a"), .type = type_new(mem, TYPE_INTEGER), .nullable = true});
    property_set_named(mem, trial.metadata, suggestion->key, suggestion->value);
    return definition_finish(mem, &trial, &ignored) == SILT_OK;
}

static str_pairs suggestions_for_new(const unity_table *table) {
    str_pairs followed = {0};
    for (size_t i = 0; i < table->state.suggested.count; i++) {
        str_pair suggestion = table->state.suggested.items[i];
        if (!str_pairs_get(&table->state.properties, suggestion.key).ptr &&
            can_follow(table->mem, &suggestion))
            VEC_PUSH(table->mem, &followed, suggestion);
    }
    return followed;
}

/* The catalog suggests only once, so a REPLACE keeps what the table has of the usual ones. */
static str_pairs suggestions_for_replacing(const unity_table *table) {
    static const table_property usual[] = {PROPERTY_COLUMN_MAPPING_MODE, PROPERTY_ROW_TRACKING,
                                           PROPERTY_RANDOMIZE_FILE_PREFIXES, PROPERTY_COMPRESSION};
    str_pairs kept = {0};
    for (size_t i = 0; table->state.is_catalog_managed && i < COUNT_OF(usual); i++) {
        str key = str_from(property_key(usual[i]));
        str_pair property = {key, str_pairs_get(&table->state.properties, key)};
        silt_error ignored;
        if (property.value.ptr && property_check(&property, &ignored) == SILT_OK)
            VEC_PUSH(table->mem, &kept, property);
    }
    return kept;
}

/* Finding. */

silt_status unity_table_load(const unity_table *table, arena *mem, unity_state *out,
                             silt_error *err) {
    yyjson_val *json;
    TRY(unity_get(table->catalog->client, unity_delta_table_path(mem, table), mem, &json, err));
    return unity_parse_loaded(mem, json, out, err);
}

static silt_status load_as(unity_table *table, str schema, str name, silt_error *err) {
    table->schema = str_copy(table->mem, schema);
    table->name = str_copy(table->mem, name);
    if (!unity_name_is_valid(schema) || !unity_name_is_valid(name)) return SILT_NOT_FOUND;
    if (table->uses_delta_api) {
        silt_status status = unity_table_load(table, table->mem, &table->state, err);
        if (status != SILT_UNSUPPORTED) return status;
        table->uses_delta_api = false;
    }
    yyjson_val *json;
    TRY(unity_get(table->catalog->client, core_path(table), table->mem, &json, err));
    return unity_parse_described(table->mem, json, &table->state, err);
}

/* Tries the name as typed and in lower case, and never lists a schema's tables to find one. */
static silt_status load_in(unity_table *table, str schema, str name, silt_error *err) {
    silt_status status = load_as(table, schema, name, err);
    str lower = str_lower(table->mem, name);
    if (status != SILT_NOT_FOUND || str_eq(lower, name)) return status;
    return load_as(table, schema, lower, err);
}

silt_status unity_find_table(catalog *c, str schema, str name, bool certain, arena *mem,
                             catalog_table *out, silt_error *err) {
    (void)certain; /* only the server knows the latest version, so it is always asked */
    unity_table *table = table_new(c, mem);
    const str *known = map_get(&table->catalog->schema_spellings, schema);
    str tried = known ? *known : schema, spelled;
    silt_status status = load_in(table, tried, name, err);
    if (status == SILT_NOT_FOUND) {
        TRY(unity_find_schema(c, schema, mem, &spelled, err));
        if (!str_eq(spelled, tried)) status = load_in(table, spelled, name, err);
    }
    if (status == SILT_NOT_FOUND || (status == SILT_OK && table->state.is_view))
        return error_set(err, SILT_NOT_FOUND, NULL, "table \"%s\" does not exist",
                         full_name(table));
    TRY(unity_name_failure(status, "look up", str_from(full_name(table)), err));
    if (!table->state.is_delta)
        return error_set(err, SILT_UNSUPPORTED, NULL,
                         "\"%s\" is a view or is not stored as Delta, so silt cannot open it",
                         full_name(table));
    table->is_registered = true;
    *out = table_handle(table);
    out->suggested_properties = suggestions_for_replacing(table);
    return SILT_OK;
}

static silt_status check_access(const unity_table *table, bool writing, silt_error *err) {
    const unity_state *state = &table->state;
    if (writing && state->derived_kind)
        return error_set(err, SILT_DENIED,
                         "Change the tables that it is made from, and refresh it.",
                         "\"%s\" is a %s, which only its own pipeline may write", full_name(table),
                         state->derived_kind);
    if (state->is_catalog_managed && !table->uses_delta_api)
        return error_set(err, SILT_UNSUPPORTED, OLD_SERVER_HINT,
                         "the server does not offer the commits of catalog-managed table \"%s\"",
                         full_name(table));
    if (writing && state->is_managed && !state->is_catalog_managed)
        return error_set(err, SILT_DENIED, NULL,
                         "\"%s\" is a managed table without catalog commits, which only the "
                         "catalog's own engine may write",
                         full_name(table));
    if (writing && state->has_uniform)
        return error_set(err, SILT_UNSUPPORTED, NULL,
                         "\"%s\" uses UniForm, and silt does not write Iceberg metadata",
                         full_name(table));
    return SILT_OK;
}

silt_status unity_open_table(catalog *c, const catalog_table *handle, bool writing, arena *mem,
                             catalog_access *out, silt_error *err) {
    (void)c;
    unity_table *table = handle->detail;
    TRY(check_access(table, writing, err));
    silt_status status = unity_vend(table, writing, err);
    if (status != SILT_OK)
        return error_prefix(err, status, "cannot %s \"%s\"", writing ? "write" : "read",
                            full_name(table));
    *out = (catalog_access){0};
    if (table->state.is_catalog_managed)
        *out =
            (catalog_access){&table->state.tail, &table->base, .forbidden = table->state.forbidden};
    if (writing) out->principal = unity_client_principal(table->catalog->client, mem);
    return SILT_OK;
}

silt_status unity_describe_unwritten(catalog *c, const catalog_table *handle, arena *mem,
                                     str *schema_json, str_list *partition_columns,
                                     str_pairs *properties, silt_error *err) {
    (void)c;
    const unity_table *table = handle->detail;
    /* The catalog's word is that this log exists, so starting a new one would hide a loss. */
    if (table->state.is_catalog_managed)
        return error_set(err, SILT_CORRUPT, NULL, "the log of \"%s\" is missing from %.*s",
                         full_name(table), STR_ARG(table->state.location));
    yyjson_val *json;
    TRY(unity_get(table->catalog->client, core_path(table), mem, &json, err));
    *schema_json = unity_parse_columns(mem, json, partition_columns);
    if (!schema_json->ptr)
        return error_set(err, SILT_INVALID, "Drop it, and make it again with CREATE TABLE.",
                         "\"%s\" has no log yet, and the catalog has no usable columns for it",
                         full_name(table));
    *properties = (str_pairs){0};
    for (size_t i = 0; i < table->state.properties.count; i++) {
        str_pair property = table->state.properties.items[i];
        bool asks_for_feature = str_has_prefix(property.key, STR(PROPERTY_FEATURE_PREFIX));
        silt_error ignored;
        if (asks_for_feature || (!unity_property_is_derived(property.key) &&
                                 property_check(&property, &ignored) == SILT_OK))
            VEC_PUSH(mem, properties, property);
    }
    return SILT_OK;
}

/* Creating. */

/* Repeating this only leaves an unused entry on the server. */
static silt_status stage_managed(unity_table *table, silt_error *err) {
    arena *mem = table->mem;
    if (!table->uses_delta_api)
        return error_set(err, SILT_UNSUPPORTED, OLD_SERVER_HINT " Or give a LOCATION.",
                         "this server does not let silt create managed tables");
    unity_request request = {"POST",
                             unity_delta_path(mem, table->catalog, table->schema, "staging-tables"),
                             .body = unity_object(mem, &(str_pair){STR("name"), table->name}, 1)};
    unity_reply reply;
    TRY(unity_call(table->catalog->client, &request, mem, &reply, err));
    return unity_parse_staged(mem, reply.json, &table->state, err);
}

silt_status unity_reserve_table(catalog *c, str schema, str name, str location, arena *mem,
                                catalog_table *out, silt_error *err) {
    unity_table *table = table_new(c, mem);
    TRY(unity_new_name(mem, name, &table->name, err));
    TRY(unity_find_schema(c, schema, mem, &table->schema, err));
    table->state = (unity_state){.is_delta = true, .location = str_copy(mem, location)};
    silt_status status = SILT_OK;
    if (location.ptr) table->state.location_uri = location_to_uri(mem, location);
    else status = stage_managed(table, err);
    TRY(unity_name_failure(status, "create", str_from(full_name(table)), err));
    *out = table_handle(table);
    out->required_properties = table->state.properties;
    out->suggested_properties = suggestions_for_new(table);
    return SILT_OK;
}

silt_status unity_register_table(catalog *base, const catalog_table *handle, snapshot *created,
                                 silt_error *err) {
    unity_catalog *c = (unity_catalog *)base;
    unity_table *table = handle->detail;
    arena *mem = table->mem;
    unity_request request = {"POST", .path = STR("/tables")};
    if (table->uses_delta_api) {
        request.path = unity_delta_path(mem, c, table->schema, "tables");
        request.body = unity_body_create(mem, table->name, &table->state, created);
    } else {
        request.body = unity_body_create_core(mem, c->name, table->schema, table->name, created);
    }
    unity_evidence evidence = {core_path(table), .table_id = table->state.id,
                               .location = table->state.location};
    silt_status status = unity_change(c->client, request, &evidence, mem, err);
    if (status == SILT_DENIED && !table->state.is_managed)
        status = error_set(err, status,
                           "This needs the CREATE TABLE privilege, and a location that overlaps "
                           "no other table's.",
                           "%s", err->message);
    TRY(unity_name_failure(status, "register", str_from(full_name(table)), err));
    table->is_registered = true;
    unity_metrics_send(table, table->first_metrics, mem);
    return SILT_OK;
}

/* Keeping an external table's entry in step with its log. */

static bool has_columns_of(const unity_state *state, const table_schema *schema) {
    for (size_t i = 0;
         state->column_names.count == schema->fields.count && i < schema->fields.count; i++)
        if (!str_eq(state->column_names.items[i], schema->fields.items[i].name)) return false;
    return state->column_names.count == schema->fields.count;
}

/* What the catalog has, so that a change that never reached it, by any engine, is made good too.
 * Properties that were never in the log are someone's notes in the catalog, and stay. */
static table_metadata metadata_in_catalog(const unity_table *table, const snapshot *before,
                                          const snapshot *after) {
    table_metadata known = {0};
    if (before) known = *snapshot_metadata(before);
    if (before && !has_columns_of(&table->state, snapshot_schema(before)))
        known.schema_string = STR_NULL;
    if (!str_eq(known.schema_string, snapshot_metadata(after)->schema_string))
        known.partition_columns = table->state.partition_columns;
    str_pairs logged = known.configuration;
    known.configuration = (str_pairs){0};
    for (size_t i = 0; i < table->state.properties.count; i++) {
        str_pair property = table->state.properties.items[i];
        if (str_pairs_get(&logged, property.key).ptr ||
            str_pairs_get(&snapshot_metadata(after)->configuration, property.key).ptr)
            VEC_PUSH(table->mem, &known.configuration, property);
    }
    /* A long value is sent only when it changes, or it could sink every later update. */
    for (size_t i = 0; i < logged.count; i++)
        if (logged.items[i].value.len > UNITY_PROPERTY_BYTES)
            str_pairs_set(table->mem, &known.configuration, logged.items[i].key,
                          logged.items[i].value);
    return known;
}

silt_status unity_table_committed(catalog *c, const catalog_table *handle, snapshot *before,
                                  snapshot *after, silt_error *err) {
    (void)c;
    const unity_table *table = handle->detail;
    if (table->state.is_catalog_managed || !table->state.id.ptr) return SILT_OK;
    arena *mem = table->mem;
    unity_updates updates = unity_updates_begin(mem, table->state.id);
    if (!table->uses_delta_api) {
        if (before)
            unity_update_metadata(&updates, snapshot_metadata(before), snapshot_metadata(after));
        if (updates.count == 0) return SILT_OK;
        return error_set(err, SILT_UNSUPPORTED, OLD_SERVER_HINT,
                         "this server cannot alter its entry for \"%s\"", full_name(table));
    }
    table_metadata known = metadata_in_catalog(table, before, after);
    unity_update_metadata(&updates, &known, snapshot_metadata(after));
    if (!before || !protocol_equal(snapshot_protocol(before), snapshot_protocol(after)))
        unity_update_protocol(&updates, snapshot_protocol(after));
    const domain_metadata *clustering = snapshot_domain(after, STR("delta.clustering"));
    unity_update_domains(&updates, before, clustering, clustering ? 1 : 0);
    if (updates.count == 0) return SILT_OK;
    unity_update_described_version(&updates, after);
    unity_request request = {"POST", unity_delta_table_path(mem, table),
                             .body = unity_updates_end(&updates)};
    unity_reply reply;
    return unity_call(table->catalog->client, &request, mem, &reply, err);
}

/* Dropping and renaming. The server deletes a managed table's files, and nobody an external one's.
 */

silt_status unity_drop_table(catalog *c, const catalog_table *handle, silt_error *err) {
    (void)c;
    const unity_table *table = handle->detail;
    unity_evidence evidence = {core_path(table), .gone = true, .table_id = table->state.id};
    silt_status status =
        unity_change(table->catalog->client, (unity_request){"DELETE", .path = evidence.path},
                     &evidence, table->mem, err);
    return unity_name_failure(status, "drop", str_from(full_name(table)), err);
}

silt_status unity_rename_table(catalog *c, const catalog_table *handle, str schema, str name,
                               silt_error *err) {
    (void)c;
    const unity_table *table = handle->detail;
    arena *mem = table->mem;
    if (!str_eq_nocase(schema, table->schema))
        return error_set(err, SILT_UNSUPPORTED, NULL,
                         "Unity Catalog cannot move \"%s\" to another schema", full_name(table));
    TRY(unity_new_name(mem, name, &name, err));
    unity_request request = {"POST",
                             str_format(mem, "%s/rename", unity_delta_table_path(mem, table).ptr),
                             .body = unity_object(mem, &(str_pair){STR("new-name"), name}, 1)};
    unity_evidence evidence = {unity_core_table_path(mem, table->catalog, table->schema, name),
                               .table_id = table->state.id};
    silt_status status = unity_change(table->catalog->client, request, &evidence, mem, err);
    if (status != SILT_NOT_FOUND)
        return unity_name_failure(status, "rename", str_from(full_name(table)), err);
    return error_set(err, status, "Renaming needs Unity Catalog 0.6 or later.",
                     "could not rename \"%s\": %s", full_name(table), err->message);
}
