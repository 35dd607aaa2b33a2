/* Deletion vectors in a scan: fetched when it is bound, applied to each batch of rows. */
#include "engine/scan_state.h"
#include "log/files/vectors.h"

#include <inttypes.h>

static void free_cache(void *cache) {
    log_cache_free(cache);
}

static silt_status check_fits(const scan *s, size_t file, const roaring64_bitmap_t *rows,
                              silt_error *err) {
    int64_t records = scan_file_records(s, file);
    if (!rows || records < 0 || roaring64_bitmap_is_empty(rows)) return SILT_OK;
    uint64_t last = roaring64_bitmap_maximum(rows);
    if (last < (uint64_t)records) return SILT_OK;
    return error_set(err, SILT_CORRUPT, "Read an earlier version, or restore the table's files.",
                     "the deletion vector of \"%s\" deletes row %" PRIu64
                     ", but the file has %" PRId64 " rows",
                     scan_file_location(s, file, s->mem).ptr, last, records);
}

/* Leaves `*out` NULL if no file has a vector. */
static silt_status load(const scan_part *part, const dv_descriptor **vectors,
                        roaring64_bitmap_t ***out, silt_error *err) {
    const scan *s = part->scan;
    size_t count = part->files.count;
    size_t first = 0;
    while (first < count && !vectors[first]) first++;
    if (first == count) return SILT_OK;

    delta_log *log = s->snap ? snapshot_log(s->snap) : NULL;
    if (!log) {
        log_cache *cache = log_cache_new(s->engine->files, s->engine->watch);
        arena_defer(s->mem, free_cache, cache);
        log = log_open(cache, s->root);
    }
    *out = NEW_ARRAY(s->mem, roaring64_bitmap_t *, count);
    TRY(log_load_vectors(log, vectors, count, s->mem, *out, err));
    for (size_t i = 0; i < count; i++) TRY(check_fits(s, part->files.items[i], (*out)[i], err));
    return SILT_OK;
}

silt_status scan_load_vectors(scan_part *part, silt_error *err) {
    const scan *s = part->scan;
    if (s->options.rows) {
        roaring64_bitmap_t **given = NEW_ARRAY(s->mem, roaring64_bitmap_t *, part->files.count);
        for (size_t i = 0; i < part->files.count; i++)
            given[i] = s->options.rows[part->files.items[i]];
        *(s->options.only_rows ? &part->only : &part->deleted) = given;
        return SILT_OK;
    }
    const dv_descriptor **vectors = NEW_ARRAY(s->mem, const dv_descriptor *, part->files.count);
    for (size_t i = 0; i < part->files.count; i++)
        vectors[i] = scan_file_vector(s, part->files.items[i]);
    TRY(load(part, vectors, &part->deleted, err));
    if (!s->options.changes) return SILT_OK;
    for (size_t i = 0; i < part->files.count; i++)
        vectors[i] = s->options.changes[part->files.items[i]].only;
    return load(part, vectors, &part->only, err);
}

/* Sets `live` to `value` for those of `rows` that are in `members`. */
static void mark_members(const roaring64_bitmap_t *members, const int64_t *rows, size_t count,
                         bool value, bool *live) {
    uint64_t first = (uint64_t)rows[0];
    uint64_t last = (uint64_t)rows[count - 1];
    bool dense = last - first == count - 1;
    roaring64_iterator_t *cursor = roaring64_iterator_create(members);
    size_t at = 0;
    for (bool more = roaring64_iterator_move_equalorlarger(cursor, first); more;
         more = roaring64_iterator_advance(cursor)) {
        uint64_t member = roaring64_iterator_value(cursor);
        if (member > last) break;
        if (dense) at = member - first;
        while ((uint64_t)rows[at] < member) at++;
        if ((uint64_t)rows[at] == member) live[at] = value;
    }
    roaring64_iterator_free(cursor);
}

void scan_mark_live(const scan_part *part, size_t index, const int64_t *rows, size_t count,
                    bool *live) {
    const roaring64_bitmap_t *only = part->only ? part->only[index] : NULL;
    const roaring64_bitmap_t *deleted = part->deleted ? part->deleted[index] : NULL;
    memset(live, !only, count);
    if (only) mark_members(only, rows, count, true, live);
    if (deleted) mark_members(deleted, rows, count, false, live);
}
