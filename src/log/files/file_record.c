#include "log/files/file_record.h"

#include "base/uri.h"
#include "protocol/stats.h"

#include <stdalign.h>

enum { FIRST_SLAB_BYTES = 1024, LARGEST_SLAB_BYTES = 1 << 20 };

static const str_pairs no_partition;

record_packer record_packer_new(arena *mem, str root) {
    return (record_packer){.mem = mem,
                           .root = root,
                           .slab_size = FIRST_SLAB_BYTES,
                           .partitions = {.mem = mem},
                           .last_partition = &no_partition,
                           .key = {.mem = mem},
                           .stats = {.shapes = {.mem = mem}}};
}

/* Decoded, and relative if the file is inside the table. */
static str plain_path(arena *mem, str root, str path) {
    str location = location_resolve(mem, root, path), relative;
    return location_within(root, location, &relative) ? relative : location;
}

static uint32_t hash_path(str root, str path) {
    if (path.ptr[0] != '/' && path.ptr[0] != '.' && !strpbrk(path.ptr, "%:"))
        return (uint32_t)hash_str(path);
    arena *scratch = arena_new();
    uint64_t hash = hash_str(plain_path(scratch, root, path));
    arena_free(scratch);
    return (uint32_t)hash;
}

bool record_same_path(const file_record *a, const file_record *b, str root) {
    if (a->path_hash != b->path_hash) return false;
    if (str_eq(record_path(a), record_path(b))) return true;
    arena *scratch = arena_new();
    bool same = str_eq(plain_path(scratch, root, record_path(a)),
                       plain_path(scratch, root, record_path(b)));
    arena_free(scratch);
    return same;
}

static bool same_partition(const str_pairs *a, const str_pairs *b) {
    if (a->count != b->count) return false;
    for (size_t i = 0; i < a->count; i++) {
        str_pair x = a->items[i], y = b->items[i];
        if (!str_eq(x.value, y.value) || !x.value.ptr != !y.value.ptr || !str_eq(x.key, y.key))
            return false;
    }
    return true;
}

static void add_counted(strbuf *key, str text) {
    uint32_t length = text.ptr ? (uint32_t)text.len : UINT32_MAX;
    strbuf_add(key, (str){(const char *)&length, sizeof length});
    strbuf_add(key, text);
}

static const str_pairs *share_partition(record_packer *packer, const str_pairs *values) {
    if (values->count == 0) return &no_partition;
    if (same_partition(values, packer->last_partition)) return packer->last_partition;
    packer->key.len = 0;
    for (size_t i = 0; i < values->count; i++) {
        add_counted(&packer->key, values->items[i].key);
        add_counted(&packer->key, values->items[i].value);
    }
    str_pairs *shared = map_get(&packer->partitions, strbuf_str(&packer->key));
    if (!shared) {
        shared = NEW(packer->mem, str_pairs);
        *shared = str_pairs_copy(packer->mem, values);
        map_put(&packer->partitions, str_copy(packer->mem, strbuf_str(&packer->key)), shared);
    }
    packer->last_partition = shared;
    return shared;
}

static const record_details *copy_details(arena *mem, const add_file *file) {
    if (!file->deletion_vector && !file->extras && !file->has_base_row_id &&
        !file->has_default_row_commit_version)
        return NULL;
    add_file copy = add_file_copy(
        mem, &(add_file){.deletion_vector = file->deletion_vector, .extras = file->extras});
    record_details *details = NEW(mem, record_details);
    *details = (record_details){copy.deletion_vector,  copy.extras,
                                file->base_row_id,     file->default_row_commit_version,
                                file->has_base_row_id, file->has_default_row_commit_version};
    return details;
}

static size_t record_bytes(size_t path_length, size_t stats_length) {
    size_t bytes = offsetof(file_record, text) + path_length + 1 + stats_length;
    return (bytes + alignof(file_record) - 1) / alignof(file_record) * alignof(file_record);
}

static silt_status reserve(record_packer *packer, size_t bytes, silt_error *err) {
    if (bytes <= packer->slab_left) return SILT_OK;
    size_t size = bytes > packer->slab_size ? bytes : packer->slab_size;
    char *slab = bytes < UINT32_MAX ? arena_try_alloc(packer->mem, size) : NULL;
    if (!slab) return error_set(err, SILT_LIMIT, NULL, "out of memory for the list of files");
    packer->slab = slab;
    packer->slab_left = size;
    if (packer->slab_size < LARGEST_SLAB_BYTES) packer->slab_size *= 2;
    return SILT_OK;
}

static silt_status pack(record_packer *packer, const add_file *file, str stats, file_record **out,
                        silt_error *err) {
    TRY(reserve(packer, record_bytes(file->path.len, stats.len), err));
    file_record *record = (file_record *)(void *)packer->slab;
    *record = (file_record){.partition = share_partition(packer, &file->partition_values),
                            .details = copy_details(packer->mem, file),
                            .size = file->size,
                            .time = file->modification_time,
                            .path_length = (uint32_t)file->path.len,
                            .data_change = file->data_change,
                            .has_stats = stats.ptr != NULL};
    memcpy(record->text, file->path.ptr, file->path.len);
    record->text[file->path.len] = '\0';
    record->path_hash = hash_path(packer->root, record_path(record));
    if (!stats.ptr || !stats_num_records(stats, &record->records)) record->records = -1;

    char *values = record->text + file->path.len + 1;
    size_t length = 0;
    record->shape = stats_pack(&packer->stats, stats, values, &length);
    if (!record->shape && stats.ptr) {
        length = stats.len;
        memcpy(values, stats.ptr, length);
    }
    record->stats_length = (uint32_t)length;

    size_t used = record_bytes(file->path.len, length);
    packer->slab += used;
    packer->slab_left -= used;
    *out = record;
    return SILT_OK;
}

silt_status record_pack_add(record_packer *packer, const add_file *file, const file_record **out,
                            silt_error *err) {
    file_record *record;
    TRY(pack(packer, file, file->stats, &record, err));
    *out = record;
    return SILT_OK;
}

silt_status record_pack_remove(record_packer *packer, const remove_file *removal,
                               const file_record **out, silt_error *err) {
    add_file file = removal->file;
    file.extras = NULL; /* a tombstone needs neither tags nor statistics */
    file_record *record;
    TRY(pack(packer, &file, STR_NULL, &record, err));
    record->is_remove = true;
    record->time = removal->deletion_timestamp;
    record->extended = removal->extended_file_metadata;
    *out = record;
    return SILT_OK;
}

str record_stats(const file_record *record, arena *mem) {
    if (!record->has_stats) return STR_NULL;
    str stored = {record->text + record->path_length + 1, record->stats_length};
    return record->shape ? stats_unpack(record->shape, stored, mem) : str_copy(mem, stored);
}

static add_file unpack(const file_record *record) {
    record_details details = record->details ? *record->details : (record_details){0};
    return (add_file){.path = record_path(record),
                      .partition_values = *record->partition,
                      .size = record->size,
                      .deletion_vector = details.vector,
                      .extras = details.extras,
                      .base_row_id = details.base_row_id,
                      .default_row_commit_version = details.default_row_commit_version,
                      .has_base_row_id = details.has_base_row_id,
                      .has_default_row_commit_version = details.has_default_row_commit_version,
                      .data_change = record->data_change};
}

add_file record_as_add(const file_record *record, arena *mem) {
    add_file file = unpack(record);
    file.modification_time = record->time;
    file.stats = record_stats(record, mem);
    return file;
}

remove_file record_as_remove(const file_record *record) {
    return (remove_file){unpack(record), record->time, record->extended};
}
