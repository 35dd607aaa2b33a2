#include "txn/rewrites.h"

#include "log/files/vectors.h"
#include "protocol/feature.h"
#include "protocol/stats.h"

#include <stdlib.h>

/* An old file, as it was when its rows were copied. */
typedef struct {
    file_entry *entry; /* its `remove` follows the winners, and is NULL once one removed the file */
    const dv_descriptor *skipped; /* the rows that were not copied */
    int64_t records, copied;
    int64_t first; /* where the copied rows start in the new file */
} old_file;

struct rewrite_group {
    VEC(old_file) sources;
    VEC(file_entry *) results;
    int64_t rows; /* in the one new file; 0 if the places of the rows there are not known */
    int64_t rows_of_removed; /* of those, the ones from files that winners have removed whole */
    bool is_stale;           /* the new file's deletion vector lacks what a winner deleted */
};

/* The counts of all the files have to agree, or the places would be a guess. */
static int64_t place_rows(rewrite_group *g) {
    int64_t total = 0, written = 0;
    for (size_t i = 0; i < g->sources.count; i++) {
        old_file *source = &g->sources.items[i];
        const add_file *file = &source->entry->remove->file;
        source->first = total;
        if (!stats_num_records(file->stats, &source->records) ||
            !add_file_live_rows(file, &source->copied) || source->copied < 0 ||
            __builtin_add_overflow(total, source->copied, &total))
            return 0;
    }
    bool agree = g->results.count == 1 &&
                 stats_num_records(g->results.items[0]->add->stats, &written) && written == total;
    return agree ? total : 0;
}

void rewrites_stage(txn *t, const txn_change *change) {
    const remove_file *removal = change->removes.items;
    const add_file *file = change->adds.items;
    bool may_mark = feature_enabled(txn_protocol(t), txn_metadata(t), FEATURE_DELETION_VECTORS);
    for (size_t i = 0; i < change->rewrites.count; i++) {
        txn_rewrite rewrite = change->rewrites.items[i];
        rewrite_group *g = NEW(t->mem, rewrite_group);
        for (size_t k = 0; k < rewrite.removes; k++, removal++) {
            old_file source = {.entry = txn_file_entry(t, removal->file.path),
                               .skipped = removal->file.deletion_vector};
            source.entry->rewrite = g;
            VEC_PUSH(t->mem, &g->sources, source);
        }
        for (size_t k = 0; k < rewrite.adds; k++, file++)
            VEC_PUSH(t->mem, &g->results, txn_file_entry(t, file->path));
        if (rewrite.keeps_order && may_mark) g->rows = place_rows(g);
        VEC_PUSH(t->mem, &t->rewrites, g);
    }
}

static void give_up(txn *t, rewrite_group *g) {
    for (size_t i = 0; i < g->sources.count; i++) {
        file_entry *entry = g->sources.items[i].entry;
        t->files_left += entry->remove != NULL;
        entry->remove = NULL;
    }
    for (size_t i = 0; i < g->results.count; i++) g->results.items[i]->add = NULL;
    g->is_stale = false;
}

static int64_t rows_copied(const rewrite_group *g, const file_entry *entry) {
    const old_file *source = g->sources.items;
    while (source->entry != entry) source++;
    return source->copied;
}

void rewrites_follow(txn *t, file_entry *ours, const winner *w, const won_file *theirs) {
    rewrite_group *g = ours->rewrite;
    t->last_rival = w->version;
    t->last_rival_operation = str_copy(t->mem, w->operation);
    /* A winner that only moved the rows has done this work, or a purge that must not be undone. */
    if (g->rows == 0 || !theirs->remove || !theirs->remove->file.data_change ||
        !dv_equal(theirs->remove->file.deletion_vector, ours->remove->file.deletion_vector)) {
        give_up(t, g);
        return;
    }
    g->is_stale = true;
    if (theirs->add) {
        add_file replaced = add_file_copy(t->mem, theirs->add);
        remove_file *removal = NEW(t->mem, remove_file);
        *removal = remove_file_of(&replaced, ours->remove->deletion_timestamp, false);
        ours->remove = removal;
        return;
    }
    ours->remove = NULL;
    g->rows_of_removed += rows_copied(g, ours);
    if (g->rows_of_removed > g->rows / 2) give_up(t, g); /* the new file would be mostly waste */
}

static bool was_marked(const old_file *source) {
    const remove_file *now = source->entry->remove;
    return now && !dv_equal(now->file.deletion_vector, source->skipped);
}

typedef struct {
    const roaring64_bitmap_t *skipped;
    uint64_t first;
    roaring64_bitmap_t *out;
} row_mover;

static bool move_row(uint64_t row, void *context) {
    const row_mover *m = context;
    roaring64_bitmap_add(m->out, m->first + row - roaring64_bitmap_rank(m->skipped, row));
    return true;
}

/* False if a winner brought back a row that was not copied, or marked one that the file lacks. */
static bool move_rows(const old_file *source, const roaring64_bitmap_t *skipped,
                      roaring64_bitmap_t *now, roaring64_bitmap_t *out) {
    if (!roaring64_bitmap_is_subset(skipped, now)) return false;
    if (roaring64_bitmap_is_empty(now)) return true;
    if (roaring64_bitmap_maximum(now) >= (uint64_t)source->records) return false;
    roaring64_bitmap_andnot_inplace(now, skipped);
    roaring64_bitmap_iterate(now, move_row, &(row_mover){skipped, (uint64_t)source->first, out});
    return true;
}

/* The new file's deleted rows; NULL if they cannot be told. `*vectors` has two for each source that
 * was marked, and is moved past them. */
static roaring64_bitmap_t *deleted_rows(const rewrite_group *g, roaring64_bitmap_t ***vectors,
                                        arena *mem) {
    roaring64_bitmap_t *rows = dv_new_bitmap(mem), *none = dv_new_bitmap(mem);
    bool known = true;
    for (size_t i = 0; i < g->sources.count; i++) {
        const old_file *source = &g->sources.items[i];
        if (!source->entry->remove)
            roaring64_bitmap_add_range(rows, (uint64_t)source->first,
                                       (uint64_t)(source->first + source->copied));
        if (!was_marked(source)) continue;
        roaring64_bitmap_t *skipped = *(*vectors)++, *now = *(*vectors)++;
        known &= move_rows(source, skipped ? skipped : none, now ? now : none, rows);
    }
    return known ? rows : NULL;
}

static silt_status mark_new_file(txn *t, rewrite_group *g, roaring64_bitmap_t *rows,
                                 dv_file *vectors, silt_error *err) {
    add_file *file = NEW(t->mem, add_file);
    *file = *g->results.items[0]->add;
    file->stats = stats_with_wide_bounds(t->mem, file->stats, g->rows);
    TRY(dv_file_add(vectors, rows, &file->deletion_vector, err));
    g->results.items[0]->add = file;
    g->is_stale = false;
    return txn_mention(t, file, err);
}

/* However many winners there were, this takes one round of reads and one write. */
static silt_status carry_vectors(txn *t, arena *mem, silt_error *err) {
    VEC(rewrite_group *) stale = {0};
    VEC(const dv_descriptor *) wanted = {0};
    for (size_t i = 0; i < t->rewrites.count; i++) {
        rewrite_group *g = t->rewrites.items[i];
        if (!g->is_stale) continue;
        VEC_PUSH(mem, &stale, g);
        for (size_t k = 0; k < g->sources.count; k++) {
            const old_file *source = &g->sources.items[k];
            if (!was_marked(source)) continue;
            VEC_PUSH(mem, &wanted, source->skipped);
            VEC_PUSH(mem, &wanted, source->entry->remove->file.deletion_vector);
        }
    }
    if (stale.count == 0) return SILT_OK;
    roaring64_bitmap_t **loaded = NEW_ARRAY(mem, roaring64_bitmap_t *, wanted.count + 1);
    if (wanted.count) TRY(log_load_vectors(t->log, wanted.items, wanted.count, mem, loaded, err));

    dv_file vectors = dv_file_new(t->mem);
    bool has_vectors = false;
    for (size_t i = 0; i < stale.count; i++) {
        rewrite_group *g = stale.items[i];
        roaring64_bitmap_t *rows = deleted_rows(g, &loaded, mem);
        if (!rows || roaring64_bitmap_get_cardinality(rows) == (uint64_t)g->rows) {
            give_up(t, g);
            continue;
        }
        TRY(mark_new_file(t, g, rows, &vectors, err));
        has_vectors = true;
    }
    return has_vectors ? txn_put_vectors(t, &vectors, err) : SILT_OK;
}

silt_status rewrites_settle(txn *t, arena *mem, silt_error *err) {
    if (t->rewrites.count == 0) return SILT_OK;
    TRY(carry_vectors(t, mem, err));
    if (txn_has_changes(t)) return SILT_OK;
    winner rival = {.version = t->last_rival, .operation = t->last_rival_operation};
    return conflict_report(t, &rival, "ConcurrentDeleteDelete", DEED_CHANGED_FILE, err);
}

/* The history. */

static int ascending(const void *a, const void *b) {
    int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

void txn_change_rewrite_metrics(arena *mem, txn_change *change) {
    static const char *const QUARTILES[] = {"minFileSize", "p25FileSize", "p50FileSize",
                                            "p75FileSize", "maxFileSize"};
    size_t count = change->adds.count;
    int64_t *sizes = NEW_ARRAY(mem, int64_t, count + 1);
    uint64_t added = 0, removed = 0;
    int64_t vectors = 0;
    for (size_t i = 0; i < count; i++) {
        sizes[i] = change->adds.items[i].size;
        added += (uint64_t)sizes[i];
    }
    for (size_t i = 0; i < change->removes.count; i++) {
        removed += (uint64_t)change->removes.items[i].file.size;
        vectors += change->removes.items[i].file.deletion_vector != NULL;
    }
    txn_change_metric(mem, change, "numRemovedFiles", (int64_t)change->removes.count);
    txn_change_metric(mem, change, "numRemovedBytes", (int64_t)removed);
    txn_change_metric(mem, change, "numAddedFiles", (int64_t)count);
    txn_change_metric(mem, change, "numAddedBytes", (int64_t)added);
    txn_change_metric(mem, change, "numDeletionVectorsRemoved", vectors);
    qsort(sizes, count, sizeof *sizes, ascending);
    for (size_t i = 0; count > 0 && i < COUNT_OF(QUARTILES); i++) {
        size_t at = count * i / (COUNT_OF(QUARTILES) - 1);
        txn_change_metric(mem, change, QUARTILES[i], sizes[at < count ? at : count - 1]);
    }
}
