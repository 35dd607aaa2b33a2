#include "parquet/file.h"

#include "base/uri.h"
#include "parquet/decode/bytes.h"
#include "store/store.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MAGIC_BYTES = 4, TRAILER_BYTES = 8, LEAST_FILE_BYTES = MAGIC_BYTES + TRAILER_BYTES };

/* A request to an object store costs as much time as a megabyte or two. */
static const struct {
    int64_t small_file, tail, cheap_gap;
} habits[] = {[false] = {64 << 10, 16 << 10, 8 << 10}, [true] = {2 << 20, 256 << 10, 512 << 10}};

/* --- Bytes --- */

int64_t file_cheap_gap(const parquet_file *file) {
    return habits[file->is_remote].cheap_gap;
}

static silt_status take_room(arena *mem, size_t size, char **out, silt_error *err) {
    *out = arena_try_alloc(mem, size + BUFFER_SLACK);
    if (*out) return SILT_OK;
    return error_set(err, SILT_LIMIT, NULL, "out of memory: %zu bytes could not be had", size);
}

static store_read request(const parquet_file *file, file_range range) {
    return (store_read){.location = file->location,
                        .offset = range.extent.offset,
                        .length = range.extent.length,
                        .into = range.into,
                        .identity = file->identity,
                        .file_size = file->size};
}

static silt_status get(const parquet_file *file, store_read *reads, size_t count, silt_error *err) {
    TRY(store_get_many(file->files, reads, count, NULL, err));
    for (size_t i = 0; i < count; i++) *file->bytes_read += (int64_t)reads[i].body.len;
    return SILT_OK;
}

static bool fill_from_memory(const parquet_file *file, file_range range) {
    str at_hand =
        extent_end(range.extent) <= file->size ? file_at_hand(file, range.extent) : STR_NULL;
    if (at_hand.ptr) memcpy(range.into, at_hand.ptr, at_hand.len);
    return at_hand.ptr || (file->held && held_groups_fill(file->held, range));
}

silt_status file_read(const parquet_file *file, const file_range *ranges, size_t count,
                      silt_error *err) {
    store_read reads[64];
    while (count) {
        size_t n = 0;
        for (; count && n < COUNT_OF(reads); count--, ranges++)
            if (!fill_from_memory(file, *ranges)) reads[n++] = request(file, *ranges);
        TRY(get(file, reads, n, err));
        for (size_t i = 0; i < n; i++)
            if ((int64_t)reads[i].body.len != reads[i].length)
                return damaged(err, "the file is cut off");
    }
    return SILT_OK;
}

str file_at_hand(const parquet_file *file, parquet_extent extent) {
    int64_t start = file->size - (int64_t)file->tail.len;
    if (extent.offset < start) return STR_NULL;
    return (str){file->tail.ptr + (extent.offset - start), (size_t)extent.length};
}

static int by_offset(const void *a, const void *b) {
    int64_t first = (*(const parquet_extent *const *)a)->offset;
    int64_t second = (*(const parquet_extent *const *)b)->offset;
    return (first > second) - (first < second);
}

joined_ranges file_join(const parquet_file *file, const parquet_extent *extents, size_t count,
                        arena *mem) {
    joined_ranges out = {NEW_ARRAY(mem, file_range, count),
                         .places = NEW_ARRAY(mem, size_t, count)};
    const parquet_extent **sorted = NEW_ARRAY(mem, const parquet_extent *, count);
    size_t needed = 0;
    for (size_t i = 0; i < count; i++)
        if (extents[i].length && !file_at_hand(file, extents[i]).ptr)
            sorted[needed++] = &extents[i];
    qsort((void *)sorted, needed, sizeof *sorted, by_offset);

    parquet_extent *last = NULL;
    for (size_t i = 0; i < needed; i++) {
        parquet_extent next = *sorted[i];
        if (!last || next.offset - extent_end(*last) > file_cheap_gap(file) ||
            extent_end(next) - last->offset > LONGEST_REQUEST) {
            last = &out.ranges[out.range_count++].extent;
            last->offset = next.offset;
        }
        int64_t growth = extent_end(next) - extent_end(*last);
        if (growth > 0) last->length += growth, out.size += (size_t)growth;
        out.places[sorted[i] - extents] = out.size - (size_t)(extent_end(*last) - next.offset);
    }
    return out;
}

silt_status file_read_joined(const parquet_file *file, const joined_ranges *joined, void *into,
                             silt_error *err) {
    char *at = into;
    for (size_t i = 0; i < joined->range_count; at += joined->ranges[i++].extent.length)
        joined->ranges[i].into = at;
    return file_read(file, joined->ranges, joined->range_count, err);
}

silt_status file_fetch(const parquet_file *file, const parquet_extent *extents, size_t count,
                       arena *mem, str *out, silt_error *err) {
    joined_ranges joined = file_join(file, extents, count, mem);
    char *bytes;
    TRY(take_room(mem, joined.size, &bytes, err));
    TRY(file_read_joined(file, &joined, bytes, err));
    for (size_t i = 0; i < count; i++) {
        out[i] = file_at_hand(file, extents[i]);
        if (!out[i].ptr) out[i] = (str){bytes + joined.places[i], (size_t)extents[i].length};
    }
    return SILT_OK;
}

/* --- Opening --- */

static int64_t tail_length(bool is_remote, int64_t size) {
    return size <= habits[is_remote].small_file ? size : habits[is_remote].tail;
}

size_t parquet_open_bytes(str location, int64_t size) {
    return size > 0 ? (size_t)tail_length(!location_is_local(location), size) : 0;
}

static silt_status take_tail_room(parquet_file *file, size_t size, char **out, silt_error *err) {
    if (!file->counted_tail.memory) return take_room(file->mem, size, out, err);
    TRY(buffer_renew(&file->counted_tail, size, err));
    *out = (char *)file->counted_tail.bytes;
    return SILT_OK;
}

/* Leaves the tail absent if the file does not end at `size`. One byte more is asked for, to see. */
static silt_status read_tail(parquet_file *file, int64_t size, silt_error *err) {
    if (size < LEAST_FILE_BYTES || size == INT64_MAX) return SILT_OK;
    int64_t length = tail_length(file->is_remote, size);
    char *room;
    TRY(take_tail_room(file, (size_t)length + 1, &room, err));
    file->size = size;
    store_read read = request(file, (file_range){{size - length, length + 1}, room});
    TRY(get(file, &read, 1, err));
    if ((int64_t)read.body.len == length) file->tail = read.body;
    return SILT_OK;
}

static silt_status find_tail(parquet_file *file, int64_t size, silt_error *err) {
    TRY(read_tail(file, size, err));
    if (file->tail.ptr) return SILT_OK;
    file->identity = STR_NULL; /* the log is wrong about this file */
    store_entry entry;
    TRY(store_stat(file->files, file->location, &entry, err));
    return read_tail(file, entry.size, err);
}

static bool any_has_id(const parquet_node *node) {
    for (size_t i = 0; i < node->child_count; i++)
        if (node->children[i].has_id || any_has_id(&node->children[i])) return true;
    return false;
}

static silt_status read_footer(parquet_file *file, silt_error *err) {
    if (str_has_suffix(file->tail, STR("PARE")))
        return error_set(err, SILT_UNSUPPORTED, NULL, "it is encrypted");
    if (!file->tail.ptr || !str_has_suffix(file->tail, STR(PARQUET_MAGIC)))
        return damaged(err, "it is cut off, or is not a Parquet file");
    int64_t length = load32(file->tail.ptr + file->tail.len - TRAILER_BYTES);
    if (length > file->size - LEAST_FILE_BYTES)
        return damaged(err, "its footer states a length that the file cannot hold");
    file->data_end = file->size - TRAILER_BYTES - length;

    str bytes;
    TRY(file_fetch(file, &(parquet_extent){file->data_end, length}, 1, file->mem, &bytes, err));
    silt_status status = footer_parse(file->mem, bytes, file->data_end, &file->footer, err);
    if (status == SILT_CORRUPT) return damaged(err, "%s", err->message);
    TRY(status);
    file->calendar = calendar_of_footer(&file->footer.key_values);
    file->has_ids = any_has_id(&file->footer.root);
    return SILT_OK;
}

static void free_tail(void *handle) {
    buffer_free(handle);
}

static void describe_remote(parquet_file *file, const parquet_source *source) {
    if (source->table_id.len)
        file->identity =
            str_format(file->mem, "%.*s %" PRId64, STR_ARG(source->table_id), source->modified_ms);
    if (!source->memory) return;
    file->memory = *source->memory;
    file->counted_tail.memory = &file->memory;
    arena_defer(file->mem, free_tail, &file->counted_tail);
    file->held = held_groups_new(file);
}

silt_status parquet_open_data(store *files, const parquet_source *source, arena *mem,
                              parquet_file **out, silt_error *err) {
    str location = source->location;
    parquet_file *file = NEW(mem, parquet_file);
    *file = (parquet_file){files, str_copy(mem, location), mem, !location_is_local(location),
                           .bytes_read = NEW(mem, atomic_int_fast64_t)};
    if (file->is_remote) describe_remote(file, source);
    TRY(find_tail(file, source->size, err));
    silt_status status = read_footer(file, err);
    if (status != SILT_OK)
        return error_prefix(err, status, "could not read file \"%.*s\"", STR_ARG(location));
    *out = file;
    return SILT_OK;
}

silt_status parquet_open(store *files, str location, int64_t size, arena *mem, parquet_file **out,
                         silt_error *err) {
    return parquet_open_data(files, &(parquet_source){.location = location, .size = size}, mem, out,
                             err);
}

int64_t parquet_row_count(const parquet_file *file) {
    return file->footer.row_count;
}

size_t parquet_group_count(const parquet_file *file) {
    return file->footer.group_count;
}

parquet_rows parquet_group_rows(const parquet_file *file, size_t group) {
    const parquet_group *found = &file->footer.groups[group];
    return (parquet_rows){found->first_row, found->row_count};
}

int64_t parquet_bytes_read(const parquet_file *file) {
    return *file->bytes_read;
}
