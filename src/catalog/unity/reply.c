#include "catalog/unity/reply.h"

#include "base/uri.h"
#include "catalog/catalog.h"
#include "protocol/feature.h"
#include "protocol/property.h"

#include <stdlib.h>

#define BAD_REPLY(err, what) error_set(err, SILT_CORRUPT, NULL, "Unity Catalog's reply " what)

enum { FAULT_MESSAGE_BYTES = 400 };

static silt_status parse_location(arena *mem, str uri, str *out, silt_error *err) {
    if (!uri_scheme(uri).ptr && !str_has_prefix(uri, STR("/")))
        return BAD_REPLY(err, "gives no absolute location for the table");
    *out = location_resolve(mem, STR("/"), uri);
    if (memchr(out->ptr, '\0', out->len)) return BAD_REPLY(err, "has a NUL in a location");
    return SILT_OK;
}

static silt_status parse_identity(arena *mem, str id, str uri, unity_state *out, silt_error *err) {
    if (id.len == 0) return BAD_REPLY(err, "gives no id for the table");
    out->id = id;
    out->location_uri = uri;
    return parse_location(mem, uri, &out->location, err);
}

static void parse_properties(arena *mem, yyjson_val *json, unity_state *out) {
    out->properties = json_pairs(mem, json);
    str support = str_pairs_get(&out->properties, STR(PROPERTY_FEATURE_PREFIX "catalogManaged"));
    out->is_catalog_managed = str_is_nocase(support, "supported");
}

/* Whatever the catalog has not named is forbidden. */
static unsigned parse_forbidden(yyjson_val *allowed) {
    static const struct {
        const char *name;
        catalog_upkeep upkeep;
    } kinds[] = {{"DATA_REORGANIZATION", UPKEEP_REORGANIZE},
                 {"DATA_CLEANUP", UPKEEP_VACUUM},
                 {"METADATA_CLEANUP", UPKEEP_CLEAN_LOG}};
    unsigned forbidden = UPKEEP_REORGANIZE | UPKEEP_VACUUM | UPKEEP_CLEAN_LOG;
    yyjson_arr_iter items = yyjson_arr_iter_with(allowed);
    for (yyjson_val *item; (item = yyjson_arr_iter_next(&items));)
        for (size_t i = 0; i < COUNT_OF(kinds); i++)
            if (yyjson_equals_str(item, kinds[i].name)) forbidden &= ~(unsigned)kinds[i].upkeep;
    return forbidden;
}

static int by_version(const void *a, const void *b) {
    const ratified_commit *left = a, *right = b;
    return (left->version > right->version) - (left->version < right->version);
}

static silt_status parse_commit(arena *mem, yyjson_val *json, unity_state *out, silt_error *err) {
    str name = json_get_str(json, "file-name");
    ratified_commit commit = {.version = json_get_int(json, "version", -1),
                              .size = json_get_int(json, "file-size", 0),
                              .timestamp_ms = json_get_int(json, "timestamp", 0)};
    if (commit.version < 0 || commit.version > out->tail.latest_version)
        return BAD_REPLY(err, "lists a commit whose version is out of range");
    if (!str_has_suffix(name, STR(".json")) || memchr(name.ptr, '/', name.len) ||
        memchr(name.ptr, '\0', name.len))
        return BAD_REPLY(err, "lists a commit that is not a file among the staged commits");
    commit.location = location_join(mem, unity_staged_folder(mem, out->location), name);
    VEC_PUSH(mem, &out->tail.commits, commit);
    return SILT_OK;
}

str unity_staged_folder(arena *mem, str root) {
    return location_join(mem, root, STR("_delta_log/_staged_commits"));
}

static silt_status parse_tail(arena *mem, yyjson_val *json, unity_state *out, silt_error *err) {
    log_tail *tail = &out->tail;
    tail->latest_version = json_get_int(json, "latest-table-version", -1);
    if (tail->latest_version < 0 || tail->latest_version == INT64_MAX)
        return BAD_REPLY(err, "gives no latest version for a catalog-managed table");
    yyjson_arr_iter items = yyjson_arr_iter_with(yyjson_obj_get(json, "commits"));
    for (yyjson_val *item; (item = yyjson_arr_iter_next(&items));)
        TRY(parse_commit(mem, item, out, err));
    size_t count = tail->commits.count;
    if (count) qsort(tail->commits.items, count, sizeof(ratified_commit), by_version);
    /* Publishing across a gap, and saying so, would make the catalog forget the missing commit. */
    for (size_t i = 0; i < count; i++)
        if (tail->commits.items[i].version != tail->latest_version - (int64_t)(count - 1 - i))
            return BAD_REPLY(err, "lists commits that do not run unbroken to the latest version");
    return SILT_OK;
}

bool unity_parse_takes_metrics(yyjson_val *json) {
    yyjson_arr_iter items = yyjson_arr_iter_with(yyjson_obj_get(json, "endpoints"));
    for (yyjson_val *item; (item = yyjson_arr_iter_next(&items));)
        if (str_has_suffix(json_str(item), STR("/tables/{table}/metrics"))) return true;
    return false;
}

static void parse_table_type(str type, unity_state *out) {
    out->is_managed = str_is(type, "MANAGED");
    out->is_view = str_is(type, "VIEW");
    if (str_is(type, "STREAMING_TABLE")) out->derived_kind = "streaming table";
    if (str_is(type, "MATERIALIZED_VIEW")) out->derived_kind = "materialized view";
}

silt_status unity_parse_loaded(arena *mem, yyjson_val *json, unity_state *out, silt_error *err) {
    yyjson_val *table = yyjson_obj_get(json, "metadata");
    *out = (unity_state){.is_delta = true,
                         .has_uniform = yyjson_is_obj(yyjson_obj_get(json, "uniform"))};
    parse_table_type(json_get_str(table, "table-type"), out);
    TRY(parse_identity(mem, json_get_str(table, "table-uuid"), json_get_str(table, "location"), out,
                       err));
    parse_properties(mem, yyjson_obj_get(table, "properties"), out);
    yyjson_val *fields = yyjson_obj_get(yyjson_obj_get(table, "columns"), "fields");
    yyjson_arr_iter items = yyjson_arr_iter_with(fields);
    for (yyjson_val *field; (field = yyjson_arr_iter_next(&items));)
        VEC_PUSH(mem, &out->column_names, json_get_str(field, "name"));
    items = yyjson_arr_iter_with(yyjson_obj_get(table, "partition-columns"));
    for (yyjson_val *name; (name = yyjson_arr_iter_next(&items));)
        VEC_PUSH(mem, &out->partition_columns, json_str(name));
    if (!out->is_catalog_managed) return SILT_OK;
    out->forbidden = parse_forbidden(yyjson_obj_get(json, "allowed-maintenance-operations"));
    return parse_tail(mem, json, out, err);
}

silt_status unity_parse_described(arena *mem, yyjson_val *json, unity_state *out, silt_error *err) {
    *out = (unity_state){.is_delta = str_is(json_get_str(json, "data_source_format"), "DELTA")};
    parse_table_type(json_get_str(json, "table_type"), out);
    /* Where it does not show its files, it is a view like any other. */
    if (out->derived_kind && !json_get_str(json, "storage_location").len) out->is_delta = false;
    parse_properties(mem, yyjson_obj_get(json, "properties"), out);
    if (!out->is_delta) return SILT_OK;
    return parse_identity(mem, json_get_str(json, "table_id"),
                          json_get_str(json, "storage_location"), out, err);
}

typedef struct {
    int64_t place;
    str text;
} placed_text;
typedef VEC(placed_text) placed_texts;

static int by_place(const void *a, const void *b) {
    const placed_text *left = a, *right = b;
    return (left->place > right->place) - (left->place < right->place);
}

static str_list in_order(arena *mem, placed_texts *texts) {
    str_list ordered = {0};
    if (texts->count) qsort(texts->items, texts->count, sizeof(placed_text), by_place);
    for (size_t i = 0; i < texts->count; i++) VEC_PUSH(mem, &ordered, texts->items[i].text);
    return ordered;
}

/* `type_json` should be the whole field. Older servers stored whatever a client sent, which may be
 * the type alone or nothing, so a primitive column can also be had from its `type_name`. */
static str column_field(arena *mem, yyjson_val *column) {
    yyjson_val *stored;
    silt_error ignored;
    str text = json_get_str(column, "type_json");
    if (text.ptr &&
        json_parse(mem, text, YYJSON_READ_BIGNUM_AS_RAW, &stored, &ignored) == SILT_OK &&
        json_get_str(stored, "name").ptr && yyjson_obj_get(stored, "type"))
        return json_write(mem, stored);
    str name = str_lower(mem, json_get_str(column, "type_name"));
    if (str_is(name, "int")) name = STR("integer");
    if (str_is(name, "decimal")) name = str_lower(mem, json_get_str(column, "type_text"));
    data_type type;
    schema_field field = {.name = json_get_str(column, "name"),
                          .type = &type,
                          .nullable = json_get_bool(column, "nullable", true)};
    return field.name.ptr && type_from_log_name(name, &type) ? field_to_json(mem, &field)
                                                             : STR_NULL;
}

str unity_parse_columns(arena *mem, yyjson_val *json, str_list *partition_columns) {
    placed_texts fields = {0}, partitions = {0};
    yyjson_arr_iter items = yyjson_arr_iter_with(yyjson_obj_get(json, "columns"));
    for (yyjson_val *column; (column = yyjson_arr_iter_next(&items));) {
        str field = column_field(mem, column), name = json_get_str(column, "name");
        if (!field.ptr || !name.ptr) return STR_NULL;
        int64_t position = json_get_int(column, "position", (int64_t)fields.count);
        int64_t partition_index = json_get_int(column, "partition_index", -1);
        VEC_PUSH(mem, &fields, (placed_text){position, field});
        if (partition_index >= 0) VEC_PUSH(mem, &partitions, (placed_text){partition_index, name});
    }
    if (fields.count == 0) return STR_NULL;
    *partition_columns = in_order(mem, &partitions);
    str_list ordered = in_order(mem, &fields);
    return str_format(mem, "{\"type\":\"struct\",\"fields\":[%s]}",
                      str_join(mem, ordered.items, ordered.count, ",").ptr);
}

/* What a staged table must or should have, with the features spelled as properties. */
static str_pairs parse_wishes(arena *mem, yyjson_val *properties, yyjson_val *protocol) {
    str_pairs given = json_pairs(mem, properties), wishes = {0};
    /* A null value is one for the engine to make up, as it does without being asked. */
    for (size_t i = 0; i < given.count; i++)
        if (given.items[i].value.ptr) VEC_PUSH(mem, &wishes, given.items[i]);
    /* Every reader feature is a writer feature too. */
    yyjson_arr_iter items = yyjson_arr_iter_with(yyjson_obj_get(protocol, "writer-features"));
    for (yyjson_val *name; (name = yyjson_arr_iter_next(&items));) {
        str key = str_format(mem, PROPERTY_FEATURE_PREFIX "%.*s", STR_ARG(json_str(name)));
        VEC_PUSH(mem, &wishes, (str_pair){key, STR("supported")});
    }
    return wishes;
}

silt_status unity_parse_staged(arena *mem, yyjson_val *json, unity_state *out, silt_error *err) {
    *out = (unity_state){.is_delta = true,
                         .is_managed = true,
                         .is_catalog_managed = true,
                         .tail.latest_version = -1,
                         .forbidden = parse_forbidden(NULL)};
    TRY(parse_identity(mem, json_get_str(json, "table-id"), json_get_str(json, "location"), out,
                       err));
    out->properties = parse_wishes(mem, yyjson_obj_get(json, "required-properties"),
                                   yyjson_obj_get(json, "required-protocol"));
    out->suggested = parse_wishes(mem, yyjson_obj_get(json, "suggested-properties"),
                                  yyjson_obj_get(json, "suggested-protocol"));
    str_pairs_set(mem, &out->properties, STR(PROPERTY_FEATURE_PREFIX "catalogManaged"),
                  STR("supported"));
    str_pairs_set(mem, &out->properties, str_from(property_key(PROPERTY_CATALOG_TABLE_ID)),
                  out->id);
    return SILT_OK;
}

static credential core_credentials(yyjson_val *json) {
    yyjson_val *keys = yyjson_obj_get(json, "aws_temp_credentials");
    if (!yyjson_is_obj(keys)) keys = yyjson_obj_get(json, "r2_temp_credentials");
    str bearer = json_get_str(yyjson_obj_get(json, "gcp_oauth_token"), "oauth_token");
    if (!bearer.ptr) bearer = json_get_str(yyjson_obj_get(json, "azure_aad"), "aad_token");
    return (credential){
        .key_id = json_get_str(keys, "access_key_id"),
        .secret = json_get_str(keys, "secret_access_key"),
        .session_token = json_get_str(keys, "session_token"),
        .sas_token = json_get_str(yyjson_obj_get(json, "azure_user_delegation_sas"), "sas_token"),
        .bearer_token = bearer,
        .expires_ms = json_get_int(json, "expiration_time", 0),
    };
}

silt_status unity_parse_credentials(arena *mem, yyjson_val *json, str location, credential *out,
                                    silt_error *err) {
    yyjson_val *offers = yyjson_obj_get(json, "storage-credentials"), *best = NULL;
    if (!offers) {
        *out = core_credentials(json);
        return SILT_OK;
    }
    size_t longest = 0;
    yyjson_arr_iter items = yyjson_arr_iter_with(offers);
    for (yyjson_val *offer; (offer = yyjson_arr_iter_next(&items));) {
        str prefix;
        TRY(parse_location(mem, json_get_str(offer, "prefix"), &prefix, err));
        if (prefix.len < longest ||
            !(str_eq(prefix, location) || location_within(prefix, location, NULL)))
            continue;
        best = offer;
        longest = prefix.len;
    }
    /* They are asked for by name, and the name may by now be another table's. */
    if (!best) return BAD_REPLY(err, "has no credentials for the table's location");
    yyjson_val *config = yyjson_obj_get(best, "config");
    *out = (credential){.key_id = json_get_str(config, "s3.access-key-id"),
                        .secret = json_get_str(config, "s3.secret-access-key"),
                        .session_token = json_get_str(config, "s3.session-token"),
                        .sas_token = json_get_str(config, "azure.sas-token"),
                        .bearer_token = json_get_str(config, "gcs.oauth-token"),
                        .expires_ms = json_get_int(best, "expiration-time-ms", 0)};
    return SILT_OK;
}

/* One line of printable text, whatever came. */
static str presentable(arena *mem, str text) {
    text = str_trim(text);
    text = str_clip(text, FAULT_MESSAGE_BYTES);
    if (!str_is_utf8(text)) return STR("");
    strbuf line = {.mem = mem};
    for (size_t i = 0; i < text.len; i++)
        strbuf_char(&line, (unsigned char)text.ptr[i] < ' ' ? ' ' : text.ptr[i]);
    return strbuf_str(&line);
}

unity_fault unity_parse_fault(arena *mem, str body) {
    yyjson_val *json;
    silt_error ignored;
    if (json_parse(mem, body, 0, &json, &ignored) != SILT_OK)
        return (unity_fault){.message = presentable(mem, body)};
    yyjson_val *delta = yyjson_obj_get(json, "error");
    unity_fault fault = {json_get_str(json, "error_code"), json_get_str(json, "message")};
    if (yyjson_is_obj(delta))
        fault = (unity_fault){json_get_str(delta, "type"), json_get_str(delta, "message")};
    else if (yyjson_is_str(delta)) /* OAuth's shape */
        fault = (unity_fault){json_str(delta), json_get_str(json, "error_description")};
    fault.message = presentable(mem, fault.message.ptr ? fault.message : fault.code);
    return fault;
}
