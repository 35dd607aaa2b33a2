/* The files that a transaction has written, and which of them must go. */
#include "base/uri.h"
#include "txn/state.h"

void txn_own_file(txn *t, str location) {
    VEC_PUSH(t->mem, &t->owned, str_copy(t->mem, location));
}

void txn_delete_files(const txn *t, const str *locations, size_t count) {
    if (count == 0) return;
    silt_error err;
    if (store_delete(log_store(t->log), log_root(t->log), locations, count, &err) != SILT_OK)
        monitor_warn(log_monitor(t->log), "unused files remain until the next VACUUM: %s",
                     err.message);
}

void txn_discard_statement(txn *t) {
    if (t->prepared || t->owned.count == t->owned_by_steps) return;
    txn_delete_files(t, t->owned.items + t->owned_by_steps, t->owned.count - t->owned_by_steps);
    t->owned.count = t->owned_by_steps;
}

static silt_status note_locations(const txn *t, const add_file *file, map *locations,
                                  silt_error *err) {
    str root = log_root(t->log), vector = STR_NULL;
    map_put(locations, location_resolve(locations->mem, root, file->path), locations);
    if (file->deletion_vector)
        TRY(dv_location(locations->mem, root, file->deletion_vector, &vector, err));
    if (vector.ptr) map_put(locations, vector, locations);
    return SILT_OK;
}

silt_status txn_mention(txn *t, const add_file *file, silt_error *err) {
    return note_locations(t, file, &t->mentioned, err);
}

silt_status txn_sort_files(const txn *t, arena *mem, str_list *needed, str_list *unused,
                           silt_error *err) {
    map live = {.mem = mem};
    for (size_t i = 0; i < t->files.count; i++)
        if (t->files.items[i]->add) TRY(note_locations(t, t->files.items[i]->add, &live, err));
    for (size_t i = 0; i < t->change_files.count; i++)
        TRY(note_locations(t, &(add_file){.path = t->change_files.items[i].path}, &live, err));
    /* A file that no action ever named is one that a command keeps for itself. */
    for (size_t i = 0; i < t->owned.count; i++) {
        str file = t->owned.items[i];
        str_list *list = map_get(&t->mentioned, file) && !map_get(&live, file) ? unused : needed;
        VEC_PUSH(mem, list, file);
    }
    return SILT_OK;
}

silt_status txn_put_vectors(txn *t, const dv_file *vectors, silt_error *err) {
    str location = location_join(t->mem, log_root(t->log), vectors->name);
    txn_own_file(t, location);
    silt_status status =
        store_put_new(log_store(t->log), location, strbuf_str(&vectors->content), NULL, err);
    /* Whether this file landed says nothing of the commit, which has not been tried. */
    return status == SILT_OUTCOME_UNKNOWN ? SILT_IO : status;
}
