#include "catalog/unity/body.h"

#include "base/uri.h"
#include "protocol/feature.h"
#include "protocol/property.h"

#include <inttypes.h>

/* The domains that the catalog keeps, each with the one member that it knows. */
static const struct {
    const char *name, *member;
} kept_domains[] = {{"delta.clustering", "clusteringColumns"},
                    {"delta.rowTracking", "rowIdHighWaterMark"}};

bool unity_property_is_derived(str key) {
    static const char *const derived[] = {
        "delta.minReaderVersion",  "delta.minWriterVersion",
        "delta.lastUpdateVersion", "delta.lastCommitTimestamp",
        "clusteringColumns",       "delta.rowTracking.rowIdHighWaterMark"};
    for (size_t i = 0; i < COUNT_OF(derived); i++)
        if (str_is(key, derived[i])) return true;
    return str_has_prefix(key, STR(PROPERTY_FEATURE_PREFIX));
}

static void add_text(strbuf *out, const char *key, str value) {
    strbuf_format(out, ",\"%s\":", key);
    json_quote(out, value);
}

static void add_names(strbuf *out, const char *key, const str_list *values) {
    strbuf_format(out, ",\"%s\":", key);
    json_quote_list(out, values->items, values->count);
}

static void add_pairs(strbuf *out, const char *key, const str_pairs *pairs) {
    strbuf_format(out, ",\"%s\":", key);
    json_quote_pairs(out, pairs);
}

str unity_object(arena *mem, const str_pair *members, size_t count) {
    str_pairs present = {0};
    for (size_t i = 0; i < count; i++)
        if (members[i].value.ptr) VEC_PUSH(mem, &present, members[i]);
    strbuf out = {.mem = mem};
    json_quote_pairs(&out, &present);
    return strbuf_str(&out);
}

/* The log's schema with its keys in kebab-case. What is under "metadata" is the user's. */
static void write_kebab(strbuf *out, yyjson_val *value) {
    const char *separator = "";
    if (yyjson_is_arr(value)) {
        strbuf_char(out, '[');
        yyjson_arr_iter items = yyjson_arr_iter_with(value);
        for (yyjson_val *item; (item = yyjson_arr_iter_next(&items)); separator = ",") {
            strbuf_text(out, separator);
            write_kebab(out, item);
        }
        strbuf_char(out, ']');
    } else if (yyjson_is_obj(value)) {
        strbuf_char(out, '{');
        yyjson_obj_iter members = yyjson_obj_iter_with(value);
        for (yyjson_val *key; (key = yyjson_obj_iter_next(&members)); separator = ",") {
            strbuf_format(out, "%s\"", separator);
            for (const char *c = yyjson_get_str(key); *c; c++) {
                if (*c >= 'A' && *c <= 'Z') strbuf_format(out, "-%c", *c - 'A' + 'a');
                else strbuf_char(out, *c);
            }
            strbuf_text(out, "\":");
            yyjson_val *member = yyjson_obj_iter_get_val(key);
            if (yyjson_equals_str(key, "metadata")) strbuf_add(out, json_write(out->mem, member));
            else write_kebab(out, member);
        }
        strbuf_char(out, '}');
    } else {
        strbuf_add(out, json_write(out->mem, value));
    }
}

/* Written out afresh, because another engine's spelling may lack members that the server needs. */
static void add_columns(strbuf *out, str schema_string) {
    table_schema *schema;
    yyjson_val *json;
    silt_error ignored;
    strbuf_text(out, ",\"columns\":");
    if (schema_parse(out->mem, schema_string, &schema, &ignored) == SILT_OK &&
        json_parse(out->mem, schema_to_json(out->mem, schema), YYJSON_READ_BIGNUM_AS_RAW, &json,
                   &ignored) == SILT_OK)
        write_kebab(out, json);
    else strbuf_text(out, "null"); /* a table with no columns yet, which the server refuses */
}

static void add_protocol(strbuf *out, const table_protocol *protocol) {
    strbuf_format(out, ",\"protocol\":{\"min-reader-version\":%d,\"min-writer-version\":%d",
                  protocol->min_reader_version, protocol->min_writer_version);
    if (protocol->min_reader_version >= READER_WITH_FEATURES)
        add_names(out, "reader-features", &protocol->reader_features);
    if (protocol->min_writer_version >= WRITER_WITH_FEATURES)
        add_names(out, "writer-features", &protocol->writer_features);
    strbuf_char(out, '}');
}

/* Those of `after` that `before` does not have with the same value. */
static str_pairs properties_to_send(arena *mem, const str_pairs *before, const str_pairs *after) {
    str_pairs changed = {0};
    for (size_t i = 0; i < after->count; i++) {
        str_pair entry = after->items[i];
        str old = str_pairs_get(before, entry.key);
        if (entry.value.ptr && !unity_property_is_derived(entry.key) &&
            !(old.ptr && str_eq(old, entry.value)))
            VEC_PUSH(mem, &changed, entry);
    }
    return changed;
}

typedef struct {
    str_list set;     /* members of a JSON object */
    str_list removed; /* names */
} domain_changes;

static domain_changes compare_domains(arena *mem, const snapshot *before,
                                      const domain_metadata *domains, size_t count) {
    domain_changes changes = {0};
    for (const domain_metadata *domain = domains; count > 0; domain++, count--) {
        for (size_t i = 0; i < COUNT_OF(kept_domains); i++) {
            if (!str_is(domain->domain, kept_domains[i].name)) continue;
            const domain_metadata *old = before ? snapshot_domain(before, domain->domain) : NULL;
            yyjson_val *json, *member;
            silt_error ignored;
            if (domain->removed) VEC_PUSH(mem, &changes.removed, domain->domain);
            else if (!(old && str_eq(old->configuration, domain->configuration)) &&
                     json_parse(mem, domain->configuration, 0, &json, &ignored) == SILT_OK &&
                     (member = yyjson_obj_get(json, kept_domains[i].member)) != NULL)
                VEC_PUSH(mem, &changes.set,
                         str_format(mem, "\"%s\":{\"%s\":%s}", kept_domains[i].name,
                                    kept_domains[i].member, json_write(mem, member).ptr));
        }
    }
    return changes;
}

static void add_members(strbuf *out, const char *key, const str_list *members) {
    strbuf_format(out, ",\"%s\":{%s}", key,
                  str_join(out->mem, members->items, members->count, ",").ptr);
}

static strbuf begin_table(arena *mem, str name, const table_metadata *metadata) {
    strbuf out = {.mem = mem};
    strbuf_text(&out, "{\"name\":");
    json_quote(&out, name);
    if (metadata->description.ptr) add_text(&out, "comment", metadata->description);
    return out;
}

str unity_body_create(arena *mem, str name, const unity_state *state, const snapshot *table) {
    const table_metadata *metadata = snapshot_metadata(table);
    strbuf out = begin_table(mem, name, metadata);
    add_text(&out, "location", state->location_uri);
    add_text(&out, "table-type", state->is_managed ? STR("MANAGED") : STR("EXTERNAL"));
    add_columns(&out, metadata->schema_string);
    add_names(&out, "partition-columns", &snapshot_schema(table)->partition_columns);
    add_protocol(&out, snapshot_protocol(table));
    str_pairs properties = properties_to_send(mem, &(str_pairs){0}, &metadata->configuration);
    add_pairs(&out, "properties", &properties);
    size_t count;
    const domain_metadata *domains = snapshot_domains(table, &count);
    domain_changes changes = compare_domains(mem, NULL, domains, count);
    if (changes.set.count) add_members(&out, "domain-metadata", &changes.set);
    strbuf_format(&out, ",\"last-commit-timestamp-ms\":%" PRId64 "}", snapshot_timestamp(table));
    return strbuf_str(&out);
}

static void write_core_column(strbuf *out, const table_schema *schema, size_t position) {
    arena *mem = out->mem;
    const schema_field *field = &schema->fields.items[position];
    strbuf_format(out, "{\"position\":%zu,\"nullable\":%s", position,
                  field->nullable ? "true" : "false");
    add_text(out, "name", field->name);
    add_text(out, "type_text", type_name(mem, field->type));
    add_text(out, "type_json", field_to_json(mem, field));
    str kind = field->type->kind == TYPE_INTEGER ? STR("int") : type_log_name(mem, field->type);
    strbuf_text(out, ",\"type_name\":\"");
    for (const char *c = kind.ptr; *c && !strchr("(<", *c); c++)
        strbuf_char(out, *c == '_' ? '_' : (char)(*c - 'a' + 'A'));
    strbuf_char(out, '"');
    for (size_t i = 0; i < schema->partition_columns.count; i++)
        if (str_eq(schema->partition_columns.items[i], field->name))
            strbuf_format(out, ",\"partition_index\":%zu", i);
    strbuf_char(out, '}');
}

static str end_with_core_columns(strbuf *out, const table_schema *schema) {
    strbuf_text(out, ",\"columns\":[");
    for (size_t i = 0; i < schema->fields.count; i++) {
        if (i) strbuf_char(out, ',');
        write_core_column(out, schema, i);
    }
    strbuf_text(out, "]}");
    return strbuf_str(out);
}

str unity_body_create_core(arena *mem, str catalog_name, str schema, str name,
                           const snapshot *table) {
    const table_metadata *metadata = snapshot_metadata(table);
    strbuf out = begin_table(mem, name, metadata);
    add_text(&out, "catalog_name", catalog_name);
    add_text(&out, "schema_name", schema);
    add_text(&out, "storage_location", location_to_uri(mem, snapshot_root(table)));
    str_pairs properties = properties_to_send(mem, &(str_pairs){0}, &metadata->configuration);
    add_pairs(&out, "properties", &properties);
    strbuf_text(&out, ",\"table_type\":\"EXTERNAL\",\"data_source_format\":\"DELTA\"");
    return end_with_core_columns(&out, snapshot_schema(table));
}

str unity_body_create_view(arena *mem, const str_pair *members, size_t count,
                           const str_pairs *properties, const table_schema *columns) {
    strbuf out = {.mem = mem};
    strbuf_add(&out, unity_object(mem, members, count));
    out.len--; /* opens it again */
    add_pairs(&out, "properties", properties);
    return end_with_core_columns(&out, columns);
}

/* Updates. */

unity_updates unity_updates_begin(arena *mem, str table_id) {
    unity_updates updates = {.text.mem = mem};
    strbuf_text(&updates.text, "{\"requirements\":[{\"type\":\"assert-table-uuid\"");
    add_text(&updates.text, "uuid", table_id);
    strbuf_text(&updates.text, "}],\"updates\":[");
    return updates;
}

/* Leaves the update open for its members. The next one, or the end, closes it. */
static strbuf *begin_update(unity_updates *updates, const char *name) {
    strbuf_format(&updates->text, "%s{\"action\":\"%s\"", updates->count++ ? "}," : "", name);
    return &updates->text;
}

str unity_updates_end(unity_updates *updates) {
    strbuf_text(&updates->text, updates->count ? "}]}" : "]}");
    return strbuf_str(&updates->text);
}

void unity_update_add_commit(unity_updates *updates, const ratified_commit *commit,
                             int64_t modified_ms) {
    strbuf *out = begin_update(updates, "add-commit");
    strbuf_format(out,
                  ",\"commit\":{\"version\":%" PRId64 ",\"timestamp\":%" PRId64
                  ",\"file-size\":%" PRId64 ",\"file-modification-timestamp\":%" PRId64,
                  commit->version, commit->timestamp_ms, commit->size, modified_ms);
    add_text(out, "file-name", location_name(commit->location));
    strbuf_char(out, '}');
}

void unity_update_published(unity_updates *updates, int64_t version) {
    strbuf_format(begin_update(updates, "set-latest-backfilled-version"),
                  ",\"latest-published-version\":%" PRId64, version);
}

void unity_update_described_version(unity_updates *updates, const snapshot *table) {
    strbuf_format(begin_update(updates, "update-metadata-snapshot-version"),
                  ",\"last-commit-version\":%" PRId64 ",\"last-commit-timestamp-ms\":%" PRId64,
                  snapshot_version(table), snapshot_timestamp(table));
}

static bool names_equal(const str_list *a, const str_list *b) {
    for (size_t i = 0; a->count == b->count && i < a->count; i++)
        if (!str_eq(a->items[i], b->items[i])) return false;
    return a->count == b->count;
}

static void update_properties(unity_updates *updates, const str_pairs *before,
                              const str_pairs *after) {
    arena *mem = updates->text.mem;
    str_pairs changed = properties_to_send(mem, before, after);
    if (changed.count) add_pairs(begin_update(updates, "set-properties"), "updates", &changed);
    str_list removed = {0};
    for (size_t i = 0; i < before->count; i++) {
        str key = before->items[i].key;
        if (!str_pairs_get(after, key).ptr && !unity_property_is_derived(key))
            VEC_PUSH(mem, &removed, key);
    }
    if (removed.count) add_names(begin_update(updates, "remove-properties"), "removals", &removed);
}

void unity_update_metadata(unity_updates *updates, const table_metadata *before,
                           const table_metadata *after) {
    if (!str_eq(before->schema_string, after->schema_string))
        add_columns(begin_update(updates, "set-columns"), after->schema_string);
    if (!names_equal(&before->partition_columns, &after->partition_columns))
        add_names(begin_update(updates, "set-partition-columns"), "partition-columns",
                  &after->partition_columns);
    update_properties(updates, &before->configuration, &after->configuration);
    if (!str_eq(before->description, after->description))
        add_text(begin_update(updates, "set-table-comment"), "comment",
                 after->description.ptr ? after->description : STR(""));
}

void unity_update_protocol(unity_updates *updates, const table_protocol *protocol) {
    add_protocol(begin_update(updates, "set-protocol"), protocol);
}

void unity_update_domains(unity_updates *updates, const snapshot *before,
                          const domain_metadata *domains, size_t count) {
    domain_changes changes = compare_domains(updates->text.mem, before, domains, count);
    if (changes.set.count)
        add_members(begin_update(updates, "set-domain-metadata"), "updates", &changes.set);
    if (changes.removed.count)
        add_names(begin_update(updates, "remove-domain-metadata"), "domains", &changes.removed);
}
