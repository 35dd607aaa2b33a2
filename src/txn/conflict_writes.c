/* Files that both a winner and the transaction changed. */
#include "log/files/vectors.h"
#include "protocol/stats.h"
#include "txn/rewrites.h"

enum { BEFORE, THEIRS, OURS, SIDES };

/* Whether each did no more than give the same state of the file a larger deletion vector. */
static bool both_marked_rows(const file_entry *ours, const won_file *theirs) {
    return ours->remove && ours->add && ours->add->deletion_vector && ours->add->data_change &&
           theirs->remove && theirs->add && theirs->add->deletion_vector &&
           dv_equal(ours->remove->file.deletion_vector, theirs->remove->file.deletion_vector);
}

/* Leaves `*out` NULL if they share a row, or if either brought a row back. */
static silt_status join_vectors(const txn *t, arena *mem, const file_entry *ours,
                                const won_file *theirs, roaring64_bitmap_t **out, silt_error *err) {
    const dv_descriptor *descriptors[SIDES] = {[BEFORE] = ours->remove->file.deletion_vector,
                                               [THEIRS] = theirs->add->deletion_vector,
                                               [OURS] = ours->add->deletion_vector};
    roaring64_bitmap_t *rows[SIDES];
    TRY(log_load_vectors(t->log, descriptors, SIDES, mem, rows, err));
    if (!rows[BEFORE]) rows[BEFORE] = dv_new_bitmap(mem);
    if (!roaring64_bitmap_is_subset(rows[BEFORE], rows[THEIRS]) ||
        !roaring64_bitmap_is_subset(rows[BEFORE], rows[OURS]) ||
        roaring64_bitmap_and_cardinality(rows[THEIRS], rows[OURS]) !=
            roaring64_bitmap_get_cardinality(rows[BEFORE]))
        return SILT_OK;
    *out = dv_new_bitmap(mem);
    roaring64_bitmap_or_inplace(*out, rows[THEIRS]);
    roaring64_bitmap_or_inplace(*out, rows[OURS]);
    return SILT_OK;
}

/* Makes our actions replace the winner's state of the file, with `rows` as its vector. */
static silt_status rebase_entry(txn *t, file_entry *entry, const add_file *theirs,
                                roaring64_bitmap_t *rows, dv_file *vectors, silt_error *err) {
    add_file replaced = add_file_copy(t->mem, theirs);
    remove_file *removal = NEW(t->mem, remove_file);
    *removal = remove_file_of(&replaced, entry->remove->deletion_timestamp, true);
    entry->remove = removal;

    int64_t records = 0;
    if (stats_num_records(entry->add->stats, &records) &&
        roaring64_bitmap_get_cardinality(rows) == (uint64_t)records) {
        entry->add = NULL;
        return SILT_OK;
    }
    add_file *file = NEW(t->mem, add_file);
    *file = *entry->add;
    TRY(dv_file_add(vectors, rows, &file->deletion_vector, err));
    entry->add = file;
    return txn_mention(t, file, err);
}

silt_status conflict_join_writes(txn *t, const winner *w, silt_error *err) {
    dv_file vectors = {0};
    bool has_vectors = false;
    for (size_t i = 0; i < w->files.count; i++) {
        const won_file *theirs = w->files.items[i];
        file_entry *ours = map_get(&t->files_by_location, theirs->location);
        if (!ours || (!ours->add && !ours->remove)) continue;
        if (ours->rewrite) {
            rewrites_follow(t, ours, w, theirs);
            continue;
        }
        if (!both_marked_rows(ours, theirs))
            return conflict_report(t, w, "ConcurrentDeleteDelete", DEED_CHANGED_FILE, err);
        roaring64_bitmap_t *rows = NULL;
        TRY(join_vectors(t, w->mem, ours, theirs, &rows, err));
        if (!rows)
            return conflict_report(t, w, "ConcurrentDeleteDelete",
                                   "changed or removed rows that this transaction also changes",
                                   err);
        if (!vectors.name.ptr) vectors = dv_file_new(t->mem);
        TRY(rebase_entry(t, ours, theirs->add, rows, &vectors, err));
        has_vectors |= ours->add != NULL;
    }
    return has_vectors ? txn_put_vectors(t, &vectors, err) : SILT_OK;
}
