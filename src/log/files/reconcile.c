#include "log/files/reconcile.h"

#include "protocol/deletion_vector.h"

/* In records: what an almost empty pool costs, and the waste that is not worth reclaiming. */
enum { POOL_WEIGHT = 64, TOLERATED_WEIGHT = 8192 };

/* An open-addressed set of records, which never grows. */
typedef struct {
    const file_record **slots;
    size_t mask;
    bool by_vector; /* whether one path with two deletion vectors counts as two */
    str root;
} record_set;

static record_set set_new(arena *mem, size_t most, bool by_vector, str root) {
    size_t capacity = 16;
    while (capacity < 2 * most) capacity *= 2;
    return (record_set){NEW_ARRAY(mem, const file_record *, capacity), capacity - 1, by_vector,
                        root};
}

/* Where `record` is, or else the empty slot where it belongs. */
static const file_record **set_slot(const record_set *set, const file_record *record) {
    const dv_descriptor *vector = set->by_vector ? record_vector(record) : NULL;
    size_t at = record->path_hash;
    if (vector) at += hash_str(vector->path_or_inline) + (size_t)vector->offset;
    for (;; at++) {
        const file_record **slot = &set->slots[at & set->mask];
        if (!*slot) return slot;
        if (record_same_path(*slot, record, set->root) &&
            (!set->by_vector || dv_equal(record_vector(*slot), vector)))
            return slot;
    }
}

typedef struct {
    record_set files;
    /* A path is live once at most, even if a writer gave it a new vector without a remove. Unused
     * in a table without vectors. */
    record_set live_paths;
} newer_actions;

static bool is_superseded(const newer_actions *newer, const file_record *record) {
    if (*set_slot(&newer->files, record)) return true;
    return newer->live_paths.slots && !record->is_remove && *set_slot(&newer->live_paths, record);
}

/* Notes `record`, unless a newer action has settled its file already. */
static bool claim(newer_actions *newer, const file_record *record) {
    const file_record **slot = set_slot(&newer->files, record);
    if (*slot) return false;
    *slot = record;
    if (!newer->live_paths.slots || record->is_remove) return true;
    slot = set_slot(&newer->live_paths, record);
    if (*slot) return false;
    *slot = record;
    return true;
}

bool records_repeat(const file_record *const *records, size_t count, str root) {
    arena *scratch = arena_new();
    newer_actions seen = {set_new(scratch, count, true, root),
                          set_new(scratch, count, false, root)};
    size_t distinct = 0;
    while (distinct < count && claim(&seen, records[distinct])) distinct++;
    arena_free(scratch);
    return distinct < count;
}

static file_list *list_new(size_t live, size_t tombstones, size_t pools) {
    shared_arena *self = shared_new();
    file_list *files = NEW(self->mem, file_list);
    *files = (file_list){.self = self,
                         .live = NEW_ARRAY(self->mem, const file_record *, live),
                         .tombstones = NEW_ARRAY(self->mem, const file_record *, tombstones),
                         .pools = NEW_ARRAY(self->mem, shared_arena *, pools)};
    return files;
}

static void list_push(file_list *files, const file_record *record) {
    if (record->has_vector) files->has_vectors = true;
    if (record->is_remove) {
        files->tombstones[files->tombstone_count++] = record;
        return;
    }
    files->live[files->live_count++] = record;
    if (__builtin_add_overflow(files->bytes, record_size(record), &files->bytes))
        files->bytes = INT64_MAX;
}

static void list_hold(file_list *files, const file_changes *changes) {
    if (changes->records.count == 0) return;
    files->pools[files->pool_count++] = shared_retain(changes->pool);
    files->weight += changes->records.count + POOL_WEIGHT;
}

size_t file_list_memory(const file_list *files) {
    size_t bytes = (files->live_count + files->tombstone_count) * sizeof *files->live;
    for (size_t i = 0; i < files->pool_count; i++) bytes += files->pools[i]->record_bytes;
    return bytes;
}

void file_list_release(file_list *files) {
    if (!files || atomic_fetch_sub(&files->self->owners, 1) != 1) return;
    for (size_t i = 0; i < files->pool_count; i++) shared_release(files->pools[i]);
    arena_free(files->self->mem);
}

static size_t count_removes(const file_record *const *records, size_t count) {
    size_t removes = 0;
    for (size_t i = 0; i < count; i++) removes += records[i]->is_remove;
    return removes;
}

file_list *file_list_of(const file_changes *state) {
    size_t count = state->records.count, removes = count_removes(state->records.items, count);
    file_list *files = list_new(count - removes, removes, 1);
    for (size_t i = 0; i < count; i++) list_push(files, state->records.items[i]);
    list_hold(files, state);
    return files;
}

static silt_status copy_record(record_packer *packer, const file_record *record, arena *scratch,
                               const file_record **out, silt_error *err) {
    if (record->is_remove) {
        remove_file removal = record_as_remove(record);
        return record_pack_remove(packer, &removal, out, err);
    }
    arena_reset(scratch);
    add_file file = record_as_add(record, scratch);
    return record_pack_add(packer, &file, out, err);
}

/* Moves the records to a pool of their own, so that dead ones and small pools can go. */
static file_list *repack(file_list *files, str root) {
    file_changes state = {.pool = shared_new()};
    record_packer packer = record_packer_new(state.pool, root, SIZE_MAX);
    arena *scratch = arena_new();
    silt_error ignored;
    silt_status status = SILT_OK;
    for (size_t i = 0; status == SILT_OK && i < files->live_count + files->tombstone_count; i++) {
        const file_record *copy = NULL;
        const file_record *record =
            i < files->live_count ? files->live[i] : files->tombstones[i - files->live_count];
        status = copy_record(&packer, record, scratch, &copy, &ignored);
        VEC_PUSH(state.pool->mem, &state.records, copy);
    }
    arena_free(scratch);
    if (status == SILT_OK) { /* short of memory, the wasteful list is still a right one */
        file_list_release(files);
        files = file_list_of(&state);
    }
    shared_release(state.pool);
    return files;
}

static bool any_vector(const file_changes *changes, size_t count) {
    for (size_t c = 0; c < count; c++)
        for (size_t i = 0; i < changes[c].records.count; i++)
            if (record_vector(changes[c].records.items[i])) return true;
    return false;
}

static void inherit(file_list *files, const file_list *base, const newer_actions *newer) {
    for (size_t i = 0; i < base->live_count; i++)
        if (!is_superseded(newer, base->live[i])) list_push(files, base->live[i]);
    for (size_t i = 0; i < base->tombstone_count; i++)
        if (!is_superseded(newer, base->tombstones[i])) list_push(files, base->tombstones[i]);
    for (size_t i = 0; i < base->pool_count; i++)
        files->pools[files->pool_count++] = shared_retain(base->pools[i]);
    files->weight = base->weight;
}

file_list *file_list_apply(const file_list *base, const file_changes *changes, size_t count,
                           str root) {
    static const file_list empty;
    size_t total = 0;
    for (size_t c = 0; c < count; c++) total += changes[c].records.count;
    if (base && total == 0) {
        shared_retain(base->self);
        return (file_list *)base;
    }
    if (!base) base = &empty;

    arena *scratch = arena_new();
    newer_actions newer = {.files = set_new(scratch, total, true, root)};
    if (base->has_vectors || any_vector(changes, count))
        newer.live_paths = set_new(scratch, total, false, root);
    const file_record **winners = NEW_ARRAY(scratch, const file_record *, total); /* newest first */
    size_t won = 0;
    for (size_t c = count; c-- > 0;)
        for (size_t i = changes[c].records.count; i-- > 0;)
            if (claim(&newer, changes[c].records.items[i]))
                winners[won++] = changes[c].records.items[i];

    size_t removes = count_removes(winners, won);
    file_list *files = list_new(base->live_count + won - removes, base->tombstone_count + removes,
                                base->pool_count + count);
    inherit(files, base, &newer);
    while (won > 0) list_push(files, winners[--won]);
    for (size_t c = 0; c < count; c++) list_hold(files, &changes[c]);
    arena_free(scratch);

    size_t needed = files->live_count + files->tombstone_count;
    return files->weight > 2 * needed + TOLERATED_WEIGHT ? repack(files, root) : files;
}
