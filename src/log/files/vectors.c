#include "log/files/vectors.h"

#include "base/map.h"
#include "protocol/deletion_vector.h"

typedef VEC(store_read) read_list;

/* Many vectors share a file, which is fetched once. `sources[i]` is 0 for an inline vector, and
 * else one more than the index of its read. */
static silt_status plan_reads(str root, const dv_descriptor *const *vectors, size_t count,
                              arena *mem, read_list *reads, size_t *sources, silt_error *err) {
    map first_user = {.mem = mem};
    for (size_t i = 0; i < count; i++) {
        str location = STR_NULL;
        if (vectors[i]) TRY(dv_location(mem, root, vectors[i], &location, err));
        if (!location.ptr) continue;
        const size_t *known = map_get(&first_user, location);
        if (!known) VEC_PUSH(mem, reads, (store_read){.location = location});
        sources[i] = known ? *known : reads->count;
        map_put(&first_user, location, &sources[i]);
    }
    return SILT_OK;
}

static silt_status load(store *files, str root, const dv_descriptor *const *vectors, size_t count,
                        arena *scratch, arena *mem, roaring64_bitmap_t **out, silt_error *err) {
    read_list reads = {0};
    size_t *sources = NEW_ARRAY(scratch, size_t, count);
    TRY(plan_reads(root, vectors, count, scratch, &reads, sources, err));
    if (reads.count > 0) TRY(store_get_many(files, reads.items, reads.count, scratch, err));
    for (size_t i = 0; i < count; i++) {
        out[i] = NULL;
        if (!vectors[i]) continue;
        store_read source = {.location = STR("the log")};
        if (sources[i] && reads.items) source = reads.items[sources[i] - 1];
        silt_status status = dv_decode(mem, vectors[i], source.body, &out[i], err);
        if (status != SILT_OK)
            return error_prefix(err, status, "in %.*s", STR_ARG(source.location));
    }
    return SILT_OK;
}

silt_status vectors_load(store *files, str root, const dv_descriptor *const *vectors, size_t count,
                         arena *mem, roaring64_bitmap_t **out, silt_error *err) {
    arena *scratch = arena_new();
    silt_status status = load(files, root, vectors, count, scratch, mem, out, err);
    arena_free(scratch);
    if (status == SILT_OK || status == SILT_INTERRUPTED) return status;
    return error_prefix(err, status, "cannot read a deletion vector of table \"%.*s\"",
                        STR_ARG(root));
}

silt_status log_load_vectors(delta_log *log, const dv_descriptor *const *vectors, size_t count,
                             arena *mem, roaring64_bitmap_t **out, silt_error *err) {
    return vectors_load(log_store(log), log_root(log), vectors, count, mem, out, err);
}
