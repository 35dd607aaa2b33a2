/* A row that is out of the ordinary, by a field's type or by its value, goes to cell_action: that
 * either makes sense of it or says what is wrong. */
#include "log/checkpoint/file_cells.h"

typedef struct {
    cells path, partition, size, time, stats, tags, clustering, base_row_id, commit_version;
    cells vector, storage_type, vector_path, offset, vector_bytes, cardinality;
    bool is_ordinary;

    /* What the row in hand points to. */
    arena *scratch;
    str_pairs partition_pairs, tag_pairs;
    file_extras extras;
    dv_descriptor descriptor;
    strbuf stats_text;
} file_fields;

static bool is_kind(const data_type *type, type_kind kind) {
    if (kind == TYPE_LONG && type->kind == TYPE_INTEGER) return true;
    return type->kind == kind && (kind != TYPE_MAP || (type->key->kind == TYPE_STRING &&
                                                       type->element->kind == TYPE_STRING));
}

static cells expect(file_fields *f, cells parent, const char *name, type_kind kind) {
    cells field = cells_field(parent, name);
    if (field.type && !is_kind(field.type, kind)) f->is_ordinary = false;
    return field;
}

static void find_fields(file_fields *f, cells file, action_kind kind) {
    f->is_ordinary = true;
    f->path = expect(f, file, "path", TYPE_STRING);
    f->partition = expect(f, file, "partitionValues", TYPE_MAP);
    f->size = expect(f, file, "size", TYPE_LONG);
    f->time =
        expect(f, file, kind == ACTION_ADD ? "modificationTime" : "deletionTimestamp", TYPE_LONG);
    f->stats = expect(f, file, "stats", TYPE_STRING);
    f->tags = expect(f, file, "tags", TYPE_MAP);
    f->clustering = expect(f, file, "clusteringProvider", TYPE_STRING);
    f->base_row_id = expect(f, file, "baseRowId", TYPE_LONG);
    f->commit_version = expect(f, file, "defaultRowCommitVersion", TYPE_LONG);
    f->vector = expect(f, file, "deletionVector", TYPE_STRUCT);
    f->storage_type = expect(f, f->vector, "storageType", TYPE_STRING);
    f->vector_path = expect(f, f->vector, "pathOrInlineDv", TYPE_STRING);
    f->offset = expect(f, f->vector, "offset", TYPE_LONG);
    f->vector_bytes = expect(f, f->vector, "sizeInBytes", TYPE_LONG);
    f->cardinality = expect(f, f->vector, "cardinality", TYPE_LONG);
}

static inline str text_in(const column_vector *vector, size_t row) {
    if (!vector_is_valid(vector, row)) return STR_NULL;
    return vector_text_get((const vector_text *)vector->values + row);
}

static inline str text_at(cells column, size_t row) {
    return column.type ? text_in(column.vector, row) : STR_NULL;
}

static inline bool integer_at(cells column, size_t row, int64_t *out) {
    if (!cell_is_set(column, row)) return false;
    const void *values = column.vector->values;
    *out = column.type->kind == TYPE_LONG ? ((const int64_t *)values)[row]
                                          : ((const int32_t *)values)[row];
    return true;
}

static inline bool read_pairs(cells column, size_t row, arena *mem, str_pairs *out) {
    out->count = 0;
    if (!cell_is_set(column, row)) return true;
    vector_span span = ((const vector_span *)column.vector->values)[row];
    const column_vector *keys = column.vector->children, *values = keys + 1;
    for (size_t i = span.offset; i < span.offset + span.length; i++) {
        if (!vector_is_valid(keys, i)) return false;
        VEC_PUSH(mem, out, (str_pair){text_in(keys, i), text_in(values, i)});
    }
    return true;
}

static bool read_vector(const file_fields *f, size_t row, dv_descriptor *out) {
    str type = text_at(f->storage_type, row);
    int64_t offset = 0, bytes = -1;
    *out = (dv_descriptor){.path_or_inline = text_at(f->vector_path, row),
                           .has_offset = integer_at(f->offset, row, &offset)};
    if (!type.ptr || !(str_is(type, "u") || str_is(type, "p") || str_is(type, "i")) ||
        !integer_at(f->vector_bytes, row, &bytes) ||
        !integer_at(f->cardinality, row, &out->cardinality))
        return false;
    out->storage_type = type.ptr[0];
    out->offset = (int32_t)offset;
    out->size_in_bytes = (int32_t)bytes;
    return out->path_or_inline.ptr && offset >= 0 && offset <= INT32_MAX && bytes >= 0 &&
           bytes <= INT32_MAX && out->cardinality >= 0;
}

static bool read_ordinary(file_fields *f, size_t row, add_file *out) {
    if (!f->is_ordinary || !read_pairs(f->partition, row, f->scratch, &f->partition_pairs) ||
        !read_pairs(f->tags, row, f->scratch, &f->tag_pairs))
        return false;
    *out = (add_file){.path = text_at(f->path, row),
                      .partition_values = f->partition_pairs,
                      .stats = text_at(f->stats, row)};
    integer_at(f->size, row, &out->size);
    integer_at(f->time, row, &out->modification_time);
    out->has_base_row_id = integer_at(f->base_row_id, row, &out->base_row_id);
    out->has_default_row_commit_version =
        integer_at(f->commit_version, row, &out->default_row_commit_version);
    if (f->tag_pairs.count > 0 || cell_is_set(f->clustering, row)) {
        f->extras = (file_extras){f->tag_pairs, text_at(f->clustering, row), STR_NULL};
        out->extras = &f->extras;
    }
    if (cell_is_set(f->vector, row)) {
        if (!read_vector(f, row, &f->descriptor)) return false;
        out->deletion_vector = &f->descriptor;
    }
    return out->path.len > 0 && !memchr(out->path.ptr, '\0', out->path.len) && out->size >= 0;
}

/* Leaves `*out` as it is for a row that only looks like an action. */
static silt_status pack_row(const file_cells *files, file_fields *f, size_t row,
                            record_packer *packer, const file_record **out, silt_error *err) {
    action entry;
    if (!read_ordinary(f, row, &entry.add)) {
        TRY(cell_action(files->actions, row, files->kind, f->scratch, &entry, err));
        if (entry.kind == ACTION_UNKNOWN) return SILT_OK;
    } else if (files->kind == ACTION_REMOVE) {
        entry.remove.deletion_timestamp = entry.remove.file.modification_time;
        entry.remove.extended_file_metadata =
            cell_is_set(f->partition, row) && cell_is_set(f->size, row);
    }
    entry.add.data_change = false;
    if (files->kind == ACTION_REMOVE) return record_pack_remove(packer, &entry.remove, out, err);
    f->stats_text.len = 0;
    if (!entry.add.stats.ptr && cell_json(files->parsed_stats, row, &f->stats_text))
        entry.add.stats = strbuf_str(&f->stats_text);
    return record_pack_add(packer, &entry.add, out, err);
}

silt_status file_cells_pack(const file_cells *files, record_packer *packer, arena *scratch,
                            arena *mem, record_list *out, silt_error *err) {
    file_fields fields = {.scratch = scratch, .stats_text = {.mem = scratch}};
    find_fields(&fields, files->actions, files->kind);
    for (size_t row = 0; row < files->actions.vector->count; row++) {
        if (!cell_is_set(files->actions, row)) continue;
        const file_record *record = NULL;
        TRY(pack_row(files, &fields, row, packer, &record, err));
        if (record) VEC_PUSH(mem, out, record);
    }
    return SILT_OK;
}
