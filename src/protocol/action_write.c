/* action_write.c: actions as JSON. */
#include "protocol/action_layout.h"
#include "protocol/feature.h"

#include <inttypes.h>

static bool is_written(const action_record *record, const action_member *member) {
    const void *place = (const char *)record + member->offset;
    if (member->presence != WHEN_SET) return true;
    if (member->flag_offset) return *(const bool *)((const char *)record + member->flag_offset);
    switch (member->kind) {
    case MEMBER_TEXT: return ((const str *)place)->ptr != NULL;
    case MEMBER_INT64: return *(const int64_t *)place != 0;
    case MEMBER_PAIRS: return ((const str_pairs *)place)->count > 0;
    default: return false;
    }
}

static void write_object(strbuf *out, const action_record *record, const action_member *members,
                         str unknown);

static void write_value(strbuf *out, const action_record *record, const action_member *member) {
    const void *place = (const char *)record + member->offset;
    const str *text = place;
    const str_list *list = place;
    switch (member->kind) {
    case MEMBER_TEXT: json_quote(out, text->ptr ? *text : STR("")); break;
    case MEMBER_INT64: strbuf_format(out, "%" PRId64, *(const int64_t *)place); break;
    case MEMBER_INT32: strbuf_format(out, "%" PRId32, *(const int32_t *)place); break;
    case MEMBER_BOOL: strbuf_text(out, *(const bool *)place ? "true" : "false"); break;
    case MEMBER_PAIRS: json_quote_pairs(out, place); break;
    case MEMBER_LIST: json_quote_list(out, list->items, list->count); break;
    default: write_object(out, record, member->children, STR_NULL);
    }
}

static void write_object(strbuf *out, const action_record *record, const action_member *members,
                         str unknown) {
    const char *separator = "\"";
    strbuf_char(out, '{');
    for (const action_member *member = members; member->key; member++) {
        if (!is_written(record, member)) continue;
        strbuf_text(out, separator);
        strbuf_text(out, member->key);
        strbuf_text(out, "\":");
        write_value(out, record, member);
        separator = ",\"";
    }
    if (unknown.len) {
        strbuf_char(out, ',');
        strbuf_add(out, unknown);
    }
    strbuf_char(out, '}');
}

static void flatten_file(const add_file *file, action_record *record) {
    if (file->extras) record->extras = *file->extras;
    record->unknown = record->extras.unknown;
    if (!file->deletion_vector) return;
    record->has_dv = true;
    record->dv = *file->deletion_vector;
    record->dv_storage_type = (str){&file->deletion_vector->storage_type, 1};
}

void action_write_body(strbuf *out, const action *entry) {
    action_record record = {.entry = *entry, .format_provider = STR("parquet")};
    switch (entry->kind) {
    case ACTION_ADD: flatten_file(&entry->add, &record); break;
    case ACTION_REMOVE:
        flatten_file(&entry->remove.file, &record);
        record.has_partition_values = record.has_size = entry->remove.extended_file_metadata;
        break;
    case ACTION_METADATA: record.unknown = entry->metadata.unknown; break;
    case ACTION_PROTOCOL:
        record.has_reader_features = entry->protocol.min_reader_version >= READER_WITH_FEATURES;
        record.has_writer_features = entry->protocol.min_writer_version >= WRITER_WITH_FEATURES;
        break;
    default: break;
    }
    write_object(out, &record, action_members(entry->kind), record.unknown);
}

void action_write(strbuf *out, const action *entry) {
    strbuf_format(out, "{\"%s\":", action_key(entry->kind));
    action_write_body(out, entry);
    strbuf_text(out, "}\n");
}
