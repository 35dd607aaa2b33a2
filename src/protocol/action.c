/* action.c: copying file actions, and deriving one from another. */
#include "protocol/action.h"

#include "protocol/stats.h"

static const dv_descriptor *descriptor_copy(arena *mem, const dv_descriptor *dv) {
    if (!dv) return NULL;
    dv_descriptor *copy = NEW(mem, dv_descriptor);
    *copy = *dv;
    copy->path_or_inline = str_copy(mem, dv->path_or_inline);
    return copy;
}

static const file_extras *extras_copy(arena *mem, const file_extras *extras) {
    if (!extras) return NULL;
    file_extras *copy = NEW(mem, file_extras);
    copy->tags = str_pairs_copy(mem, &extras->tags);
    copy->clustering_provider = str_copy(mem, extras->clustering_provider);
    copy->unknown = str_copy(mem, extras->unknown);
    return copy;
}

add_file add_file_copy(arena *mem, const add_file *file) {
    add_file copy = *file;
    copy.path = str_copy(mem, file->path);
    copy.partition_values = str_pairs_copy(mem, &file->partition_values);
    copy.stats = str_copy(mem, file->stats);
    copy.deletion_vector = descriptor_copy(mem, file->deletion_vector);
    copy.extras = extras_copy(mem, file->extras);
    return copy;
}

remove_file remove_file_copy(arena *mem, const remove_file *removal) {
    remove_file copy = *removal;
    copy.file = add_file_copy(mem, &removal->file);
    return copy;
}

cdc_file cdc_file_copy(arena *mem, const cdc_file *file) {
    return (cdc_file){str_copy(mem, file->path), str_pairs_copy(mem, &file->partition_values),
                      file->size};
}

remove_file remove_file_of(const add_file *file, int64_t now_ms, bool data_change) {
    remove_file removal = {*file, now_ms, true};
    removal.file.modification_time = 0;
    removal.file.data_change = data_change;
    return removal;
}

bool add_file_live_rows(const add_file *file, int64_t *out) {
    int64_t rows, deleted = file->deletion_vector ? file->deletion_vector->cardinality : 0;
    if (!stats_num_records(file->stats, &rows) || deleted < 0 || deleted > rows) return false;
    *out = rows - deleted;
    return true;
}
