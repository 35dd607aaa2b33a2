/* file_record.h: one add or remove action, packed.
 *
 * Ownership: records live in their packer's arena, and never change. */
#pragma once

#include "log/files/packed_stats.h"
#include "log/replay/shared.h"
#include "protocol/action.h"

typedef struct __attribute__((packed)) {
    const str_pairs *partition;
    const stats_shape *shape; /* NULL if the statistics are kept as they came */
    uint32_t path_hash;       /* the same for every spelling of the path */
    uint32_t path_length;
    bool is_remove : 1, data_change : 1, extended : 1, has_stats : 1;
    bool has_vector : 1, has_extras : 1, has_base_row_id : 1, has_commit_version : 1;
    char text[]; /* the path, a NUL, then the rest in as few bytes as it needs */
} file_record;
typedef VEC(const file_record *) record_list;

/* One thread uses a packer. */
typedef struct {
    arena *mem;
    shared_arena *pool;
    size_t most_bytes;
    str root;
    char *slab;
    size_t slab_left, slab_size;
    map partitions;
    const str_pairs *last_partition;
    const file_extras *last_extras;
    strbuf key;
    stats_packer stats;
    char *values; /* of the statistics in hand */
    size_t values_capacity;
} record_packer;

/* `root` is the table's, and is borrowed. Several packers may fill one pool, side by side, with up
 * to `most_bytes` in all. */
record_packer record_packer_new(shared_arena *pool, str root, size_t most_bytes);
MUST_CHECK silt_status records_check_size(str root, size_t bytes, size_t most_bytes,
                                          silt_error *err);
MUST_CHECK silt_status record_pack_add(record_packer *packer, const add_file *file,
                                       const file_record **out, silt_error *err);
MUST_CHECK silt_status record_pack_remove(record_packer *packer, const remove_file *removal,
                                          const file_record **out, silt_error *err);

static inline str record_path(const file_record *record) {
    return (str){record->text, record->path_length};
}
const dv_descriptor *record_vector(const file_record *record); /* NULL if there is none */
const file_extras *record_extras(const file_record *record);   /* likewise */
int64_t record_size(const file_record *record);
int64_t record_rows(const file_record *record); /* -1 if the statistics do not say */
int64_t record_time(const file_record *record); /* of modification, or for a remove of deletion */
/* Whether two records name one data file, however each spells it. */
bool record_same_path(const file_record *a, const file_record *b, str root);
str record_stats(const file_record *record, arena *mem);
add_file record_as_add(const file_record *record, arena *mem);
remove_file record_as_remove(const file_record *record);
