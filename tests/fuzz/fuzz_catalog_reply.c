/* Unity Catalog's replies, each read as every kind. A commit never lies outside its table. */
#include "base/uri.h"
#include "catalog/unity/reply.h"
#include "fuzz.h"

static void check_tail(const unity_state *state) {
    for (size_t i = 0; i < state->tail.commits.count; i++) {
        const ratified_commit *commit = &state->tail.commits.items[i];
        assert(commit->version >= 0 && commit->version <= state->tail.latest_version);
        assert(str_has_prefix(commit->location, state->location));
        assert(str_has_suffix(location_parent(commit->location), STR("_staged_commits")));
    }
}

void fuzz_one(arena *mem, str input) {
    unity_fault fault = unity_parse_fault(mem, input);
    assert(str_is_utf8(fault.message) && str_find(fault.message, STR("\n")) < 0);
    silt_error err;
    yyjson_val *json;
    if (json_parse(mem, input, 0, &json, &err) != SILT_OK) return;
    unity_state state;
    if (unity_parse_loaded(mem, json, &state, &err) == SILT_OK) check_tail(&state);
    if (unity_parse_staged(mem, json, &state, &err) == SILT_OK) assert(state.properties.count >= 2);
    if (unity_parse_described(mem, json, &state, &err) == SILT_OK)
        assert(!state.is_delta || state.location.len > 0);
    credential keys;
    if (unity_parse_credentials(mem, json, STR("s3://bucket/t"), &keys, &err) == SILT_OK)
        assert(str_is_utf8(keys.key_id));
    str_list partition_columns;
    table_schema *schema;
    str columns = unity_parse_columns(mem, json, &partition_columns);
    if (columns.ptr && schema_parse(mem, columns, &schema, &err) == SILT_OK)
        assert(partition_columns.count <= schema->fields.count);
}
