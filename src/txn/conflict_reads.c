/* Did a winner add or remove a row that the transaction read, or would have? Partition values and
 * statistics answer first; what they leave open goes to the statement's row finder. */
#include "log/files/vectors.h"
#include "txn/attempt.h"
#include "txn/conflict.h"

/* A file in which the winner changed rows. */
typedef struct {
    const won_file *won;
    add_file file;     /* holds those rows, and perhaps others */
    bool is_described; /* a tombstone need not have the file's partition values */
} suspect;
typedef VEC(suspect) suspect_list;

static suspect_list find_suspects(const txn *t, const winner *w) {
    /* WriteSerializable lets a blind append count as having come after us. */
    bool excuses_adds =
        w->is_blind_append && !t->metadata && txn_isolation(t) == ISOLATION_WRITE_SERIALIZABLE;
    suspect_list suspects = {0};
    for (size_t i = 0; i < w->files.count; i++) {
        const won_file *won = w->files.items[i];
        bool adds = won->add && won->add->data_change && (won->remove || !excuses_adds);
        bool removes = won->remove && won->remove->file.data_change;
        if (!adds && !removes) continue;
        suspect s = {.won = won,
                     .file = won->add ? *won->add : won->remove->file,
                     .is_described = won->add || won->remove->extended_file_metadata};
        if (won->add && won->remove) {
            s.file.deletion_vector = NULL;
            s.file.stats = won->remove->file.stats; /* the new ones may leave deleted rows out */
        }
        VEC_PUSH(w->mem, &suspects, s);
    }
    return suspects;
}

/* Many writers leave statistics out of tombstones, but our own snapshot may have them. */
static silt_status describe_suspects(const txn *t, arena *mem, suspect_list *suspects,
                                     silt_error *err) {
    map bare = {.mem = mem};
    for (size_t i = 0; i < suspects->count; i++) {
        suspect *s = &suspects->items[i];
        if (s->won->remove && (!s->is_described || !s->file.stats.ptr))
            map_put(&bare, s->file.path, s);
    }
    if (bare.count == 0) return SILT_OK;
    const file_list *files = NULL;
    TRY(snapshot_files(t->base, &files, err));
    for (size_t i = 0; i < file_list_count(files); i++) {
        suspect *s = map_get(&bare, file_list_path(files, i));
        if (!s) continue;
        const dv_descriptor *vector = s->file.deletion_vector;
        s->file = file_list_get(files, i, mem);
        s->file.deletion_vector = vector;
        s->is_described = true;
    }
    return SILT_OK;
}

static silt_status report(const txn *t, const winner *w, const suspect *s, silt_error *err) {
    if (s->won->remove)
        return conflict_report(t, w, "ConcurrentDeleteRead",
                               "changed or removed rows that this transaction read", err);
    return conflict_report(t, w, "ConcurrentAppend",
                           "added rows that this transaction should have read", err);
}

/* Whether any of `rows` is one that the winner changed. */
static silt_status was_changed(const txn *t, arena *mem, const won_file *won,
                               const roaring64_bitmap_t *rows, bool *out, silt_error *err) {
    *out = true;
    if (!won->add || !won->remove) return SILT_OK;
    const dv_descriptor *descriptors[] = {won->remove->file.deletion_vector,
                                          won->add->deletion_vector};
    roaring64_bitmap_t *vectors[COUNT_OF(descriptors)];
    TRY(log_load_vectors(t->log, descriptors, COUNT_OF(descriptors), mem, vectors, err));
    roaring64_bitmap_t *changed = dv_new_bitmap(mem);
    for (size_t i = 0; i < COUNT_OF(vectors); i++)
        if (vectors[i]) roaring64_bitmap_xor_inplace(changed, vectors[i]);
    *out = roaring64_bitmap_intersect(changed, rows);
    return SILT_OK;
}

static silt_status check_rows(const txn *t, const winner *w, row_finder finder,
                              const suspect_list *suspects, silt_error *err) {
    add_list files = {0};
    for (size_t i = 0; i < suspects->count; i++) VEC_PUSH(w->mem, &files, suspects->items[i].file);
    roaring64_bitmap_t **rows = NEW_ARRAY(w->mem, roaring64_bitmap_t *, files.count);
    silt_status status = finder.find(finder.context, &files, w->mem, rows, err);
    if (status == SILT_INTERRUPTED) return status;
    /* A condition that fails on the winner's rows has not shown that it ignores them. */
    if (status != SILT_OK) return report(t, w, &suspects->items[0], err);
    for (size_t i = 0; i < files.count; i++) {
        bool changed = false;
        if (rows[i]) TRY(was_changed(t, w->mem, suspects->items[i].won, rows[i], &changed, err));
        if (changed) return report(t, w, &suspects->items[i], err);
    }
    return SILT_OK;
}

static silt_status check_read(const txn *t, const winner *w, const read_entry *read,
                              const suspect_list *suspects, silt_error *err) {
    suspect_list open = {0};
    for (size_t i = 0; i < suspects->count; i++) {
        const suspect *s = &suspects->items[i];
        if (s->is_described && !predicate_may_match(read->condition, &s->file, w->mem)) continue;
        if (!s->is_described || !read->finder.find) return report(t, w, s, err);
        VEC_PUSH(w->mem, &open, *s);
    }
    return open.count ? check_rows(t, w, read->finder, &open, err) : SILT_OK;
}

silt_status conflict_check_reads(txn *t, const winner *w, silt_error *err) {
    if (t->reads.count == 0 || txn_isolation(t) == ISOLATION_SNAPSHOT) return SILT_OK;
    suspect_list suspects = find_suspects(t, w);
    TRY(describe_suspects(t, w->mem, &suspects, err));
    for (size_t i = 0; i < t->reads.count; i++)
        TRY(check_read(t, w, &t->reads.items[i], &suspects, err));
    return SILT_OK;
}
