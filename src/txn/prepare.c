/* All that a transaction does before it tries for a version. */
#include "protocol/feature.h"
#include "txn/state.h"

static silt_status finish_feed(txn *t, silt_error *err) {
    if (!t->feed.write || t->change_files.count == 0) return SILT_OK;
    size_t writers = 0;
    for (size_t i = 0; i < t->steps.count; i++) {
        const txn_change *change = &t->steps.items[i].change;
        writers += change->adds.count || change->removes.count;
    }
    if (writers < 2) return SILT_OK;
    cdc_list files = {0};
    TRY(t->feed.write(t->feed.context, t, t->steps.items, t->steps.count, &files, err));
    t->change_files = (cdc_list){0};
    for (size_t i = 0; i < files.count; i++)
        VEC_PUSH(t->mem, &t->change_files, cdc_file_copy(t->mem, &files.items[i]));
    return SILT_OK;
}

silt_status txn_prepare(txn *t, silt_error *err) {
    if (t->prepared || !txn_has_changes(t)) return SILT_OK;
    if (!t->options.committer && protocol_supports(txn_protocol(t), FEATURE_CATALOG_MANAGED))
        return error_set(err, SILT_DENIED,
                         "Use an attached Unity Catalog, and give a new table no LOCATION.",
                         "table \"%.*s\" cannot be catalog-managed, since no catalog manages it",
                         STR_ARG(log_root(t->log)));
    txn_discard_statement(t);
    TRY(finish_feed(t, err));
    str_list needed = {0}, unused = {0};
    TRY(txn_sort_files(t, t->mem, &needed, &unused, err));
    silt_status status =
        store_sync(log_store(t->log), log_root(t->log), needed.items, needed.count, err);
    if (status == SILT_NOT_FOUND)
        return error_set(
            err, status, "Was the table dropped, renamed or vacuumed meanwhile?",
            "nothing was committed to table \"%.*s\", since a new file of it is gone: %s",
            STR_ARG(log_root(t->log)), err->message);
    TRY(status);
    t->prepared = true;
    return SILT_OK;
}
