/* Adds and removes go straight into their columns. The few other actions go by way of JSON, so that
 * they are spelled as in a commit. */
#include "log/checkpoint/action_rows.h"

#include "log/checkpoint/builder.h"
#include "protocol/partition.h"

/* Those that the column lacks are NULL. */
typedef struct {
    builder *file, *path, *partition, *size, *time, *data_change, *extended, *tags, *clustering;
    builder *base_row_id, *commit_version, *stats, *parsed_stats, *parsed_partition;
    builder *vector, *storage_type, *vector_path, *offset, *vector_bytes, *cardinality;
} file_builders;

struct action_rows {
    builder row;
    file_builders add, remove;
    size_t count;
};

static file_builders find_builders(builder *file, const char *time) {
    builder *vector = builder_field(file, "deletionVector");
    return (file_builders){.file = file,
                           .path = builder_field(file, "path"),
                           .partition = builder_field(file, "partitionValues"),
                           .size = builder_field(file, "size"),
                           .time = builder_field(file, time),
                           .data_change = builder_field(file, "dataChange"),
                           .extended = builder_field(file, "extendedFileMetadata"),
                           .tags = builder_field(file, "tags"),
                           .clustering = builder_field(file, "clusteringProvider"),
                           .base_row_id = builder_field(file, "baseRowId"),
                           .commit_version = builder_field(file, "defaultRowCommitVersion"),
                           .stats = builder_field(file, "stats"),
                           .parsed_stats = builder_field(file, "stats_parsed"),
                           .parsed_partition = builder_field(file, "partitionValues_parsed"),
                           .vector = vector,
                           .storage_type = builder_field(vector, "storageType"),
                           .vector_path = builder_field(vector, "pathOrInlineDv"),
                           .offset = builder_field(vector, "offset"),
                           .vector_bytes = builder_field(vector, "sizeInBytes"),
                           .cardinality = builder_field(vector, "cardinality")};
}

action_rows *action_rows_new(arena *mem, const data_type *row_type) {
    action_rows *rows = NEW(mem, action_rows);
    rows->row = builder_new(mem, row_type);
    rows->add = find_builders(builder_field(&rows->row, "add"), "modificationTime");
    rows->remove = find_builders(builder_field(&rows->row, "remove"), "deletionTimestamp");
    return rows;
}

/* What adds and removes have in common. */
static void set_file(const file_builders *b, size_t row, const add_file *file, bool with_extent) {
    builder_set_struct(b->file, row);
    builder_set_text(b->path, row, file->path);
    builder_set_integer(b->data_change, row, false);
    if (with_extent) {
        builder_set_pairs(b->partition, row, &file->partition_values);
        builder_set_integer(b->size, row, file->size);
    }
    if (file->has_base_row_id) builder_set_integer(b->base_row_id, row, file->base_row_id);
    if (file->has_default_row_commit_version)
        builder_set_integer(b->commit_version, row, file->default_row_commit_version);
    const dv_descriptor *vector = file->deletion_vector;
    if (!vector) return;
    builder_set_struct(b->vector, row);
    builder_set_text(b->storage_type, row, (str){&vector->storage_type, 1});
    builder_set_text(b->vector_path, row, vector->path_or_inline);
    if (vector->has_offset) builder_set_integer(b->offset, row, vector->offset);
    builder_set_integer(b->vector_bytes, row, vector->size_in_bytes);
    builder_set_integer(b->cardinality, row, vector->cardinality);
}

static silt_status set_json(builder *b, size_t row, str text, arena *scratch, silt_error *err) {
    yyjson_val *value;
    TRY(json_parse(scratch, text, YYJSON_READ_NUMBER_AS_RAW, &value, err));
    builder_set_json(b, row, value);
    return SILT_OK;
}

static silt_status set_partition(builder *b, size_t row, const str_pairs *values, silt_error *err) {
    builder_set_struct(b, row);
    for (size_t i = 0; i < b->child_count; i++) {
        const schema_field *field = &b->type->fields.items[i];
        scalar value;
        TRY(partition_parse(field->type, partition_text(values, field->name), &value, err));
        builder_set_scalar(&b->children[i], row, &value);
    }
    return SILT_OK;
}

static silt_status set_add(const file_builders *b, size_t row, const add_file *file, arena *scratch,
                           silt_error *err) {
    set_file(b, row, file, true);
    builder_set_integer(b->time, row, file->modification_time);
    if (file->extras) {
        if (file->extras->tags.count > 0) builder_set_pairs(b->tags, row, &file->extras->tags);
        builder_set_text(b->clustering, row, file->extras->clustering_provider);
    }
    if (b->stats) builder_set_text(b->stats, row, file->stats);
    if (b->parsed_stats && file->stats.ptr) {
        silt_status status = set_json(b->parsed_stats, row, file->stats, scratch, err);
        if (status != SILT_CORRUPT) TRY(status); /* those that make no sense are as good as none */
    }
    return b->parsed_partition
               ? set_partition(b->parsed_partition, row, &file->partition_values, err)
               : SILT_OK;
}

static void set_remove(const file_builders *b, size_t row, const remove_file *removal) {
    set_file(b, row, &removal->file, removal->extended_file_metadata);
    builder_set_integer(b->extended, row, removal->extended_file_metadata);
    if (removal->deletion_timestamp) builder_set_integer(b->time, row, removal->deletion_timestamp);
}

silt_status action_rows_add(action_rows *rows, const action *entry, arena *scratch,
                            silt_error *err) {
    size_t row = rows->count++;
    builder_set_struct(&rows->row, row);
    if (entry->kind == ACTION_ADD) return set_add(&rows->add, row, &entry->add, scratch, err);
    if (entry->kind == ACTION_REMOVE) {
        set_remove(&rows->remove, row, &entry->remove);
        return SILT_OK;
    }
    strbuf body = {.mem = scratch};
    action_write_body(&body, entry);
    return set_json(builder_field(&rows->row, action_key(entry->kind)), row, strbuf_str(&body),
                    scratch, err);
}

const column_vector *action_rows_vectors(action_rows *rows) {
    return builder_vector(&rows->row, rows->count).children;
}

void action_rows_clear(action_rows *rows) {
    builder_clear(&rows->row);
    rows->count = 0;
}
