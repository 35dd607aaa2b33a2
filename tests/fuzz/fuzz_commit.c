/* Commit files. What is read can be written, and reads back as the same. */
#include "fuzz.h"
#include "protocol/deletion_vector.h"
#include "protocol/feature.h"
#include "protocol/property.h"

static str write_all(arena *mem, const action_list *actions) {
    strbuf out = {.mem = mem};
    for (size_t i = 0; i < actions->count; i++) action_write(&out, &actions->items[i]);
    return strbuf_str(&out);
}

static void use_table(arena *mem, const table_protocol *protocol, const table_metadata *metadata) {
    silt_error err;
    table_schema *schema;
    if (protocol_check_writable(protocol, metadata, &err) != SILT_OK ||
        schema_from_metadata(mem, metadata, protocol, &schema, &err) != SILT_OK)
        return;
    assert(property_int(metadata, PROPERTY_CHECKPOINT_INTERVAL) > 0);
    table_protocol *merged = protocol_copy(mem, protocol);
    protocol_merge(mem, merged,
                   &(table_protocol){.min_reader_version = 3, .min_writer_version = 7});
    for (table_feature feature = 0; feature < FEATURE_COUNT; feature++)
        assert(protocol_supports(merged, feature) == protocol_supports(protocol, feature));
    assert(properties_with_protocol(mem, metadata, protocol).count >= 2);
}

void fuzz_one(arena *mem, str input) {
    silt_error err;
    action_list actions = {0}, again = {0};
    if (actions_parse(mem, input, &actions, &err) != SILT_OK) return;
    const table_protocol *protocol = NULL;
    for (size_t i = 0; i < actions.count; i++) {
        const action *entry = &actions.items[i];
        if (entry->kind == ACTION_PROTOCOL) protocol = &entry->protocol;
        if (entry->kind == ACTION_METADATA && protocol) use_table(mem, protocol, &entry->metadata);
        str location;
        if (entry->kind == ACTION_ADD && entry->add.deletion_vector &&
            dv_location(mem, STR("/t"), entry->add.deletion_vector, &location, &err) == SILT_OK)
            assert(location.ptr || entry->add.deletion_vector->storage_type == 'i');
    }
    str written = write_all(mem, &actions);
    silt_status status = actions_parse(mem, written, &again, &err);
    assert(status == SILT_OK && again.count == actions.count);
    assert(str_eq(write_all(mem, &again), written));
}
