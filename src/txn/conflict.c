#include "txn/conflict.h"

#include "base/uri.h"
#include "protocol/feature.h"

#include <inttypes.h>

enum { OPERATION_SHOWN_BYTES = 60 };

silt_status conflict_report(const txn *t, const winner *w, const char *kind, const char *deed,
                            silt_error *err) {
    str operation = w->operation.len ? w->operation : STR("an unnamed operation");
    return error_set(err, SILT_CONFLICT, "Run the statement or transaction again.",
                     "commit conflict (%s): version %" PRId64 " (%.*s) won the race and %s, so "
                     "nothing was committed to table \"%.*s\"",
                     kind, w->version, STR_ARG(str_clip(operation, OPERATION_SHOWN_BYTES)), deed,
                     STR_ARG(log_root(t->log)));
}

static won_file *file_of(const txn *t, winner *w, map *seen, str path) {
    str location = location_resolve(w->mem, log_root(t->log), path);
    won_file *file = map_get(seen, location);
    if (file) return file;
    file = NEW(w->mem, won_file);
    file->location = location;
    map_put(seen, location, file);
    VEC_PUSH(w->mem, &w->files, file);
    return file;
}

static void index_winner(const txn *t, winner *w) {
    map seen = {.mem = w->mem};
    for (size_t i = 0; i < w->actions.count; i++) {
        const action *entry = &w->actions.items[i];
        if (entry->kind == ACTION_ADD) file_of(t, w, &seen, entry->add.path)->add = &entry->add;
        if (entry->kind == ACTION_REMOVE)
            file_of(t, w, &seen, entry->remove.file.path)->remove = &entry->remove;
        if (entry->kind == ACTION_COMMIT_INFO) {
            w->operation = entry->commit_info.operation;
            if (entry->commit_info.has_read_version)
                w->read_version = entry->commit_info.read_version;
            w->is_blind_append = entry->commit_info.is_blind_append;
        }
    }
}

/* Features that stay switched off ask nothing more of a running writer, and row ids are assigned
 * at commit time. Losing a feature, or coming under a catalog, is another matter. */
static bool can_adopt(const txn *t, const table_protocol *theirs) {
    const table_protocol *ours = txn_protocol(t);
    silt_error ignored;
    if (t->protocol || protocol_check_writable(theirs, txn_metadata(t), &ignored) != SILT_OK)
        return false;
    for (table_feature f = 0; f < FEATURE_COUNT; f++) {
        if (protocol_supports(ours, f) && !protocol_supports(theirs, f)) return false;
        if (protocol_supports(ours, f) || !protocol_supports(theirs, f)) continue;
        if (f == FEATURE_CATALOG_MANAGED || f == FEATURE_ATOMIC_SCHEMA || f == FEATURE_DROPPED ||
            f == FEATURE_MATERIALIZE_PARTITION_COLUMNS)
            return false;
    }
    return true;
}

static bool writes_domain(const txn *t, str domain) {
    for (size_t i = 0; i < t->domains.count; i++)
        if (str_eq(t->domains.items[i].domain, domain)) return true;
    return false;
}

/* A commit that only leaves a note in the history holds under any schema. */
static bool relies_on_metadata(const txn *t) {
    return t->files.count || t->reads.count || t->metadata || t->protocol || t->domains.count;
}

static silt_status check_action(const txn *t, const winner *w, const action *entry,
                                silt_error *err) {
    if (entry->kind == ACTION_PROTOCOL && !can_adopt(t, &entry->protocol))
        return conflict_report(t, w, "ProtocolChanged", "changed the table's protocol", err);
    if (entry->kind == ACTION_METADATA && relies_on_metadata(t))
        return conflict_report(t, w, "MetadataChanged",
                               "changed the table's metadata (its schema or properties)", err);
    if (entry->kind == ACTION_TXN && map_get(&t->read_apps, entry->txn.app_id))
        return conflict_report(t, w, "ConcurrentTransaction",
                               "wrote a batch of the same application id", err);
    if (entry->kind == ACTION_DOMAIN && writes_domain(t, entry->domain.domain))
        return conflict_report(t, w, "ConcurrentTransaction", "changed the same metadata domain",
                               err);
    return SILT_OK;
}

static silt_status check_winner(txn *t, winner *w, const snapshot *latest, bool is_last_try,
                                silt_error *err) {
    silt_status status = log_read_commit(latest, w->version, w->mem, &w->actions, err);
    if (status == SILT_NOT_FOUND)
        return conflict_report(t, w, "ConcurrentWrite",
                               "has since been cleaned out of the log, unchecked", err);
    TRY(status);
    index_winner(t, w);
    if (!t->base) return conflict_report(t, w, "ProtocolChanged", "created the table", err);
    if (t->exclusive)
        return conflict_report(t, w, "ConcurrentWrite",
                               "changed the table, which this statement does not allow for", err);
    if (is_last_try)
        return conflict_report(t, w, "ConcurrentWrite",
                               "delta_commit_retries allows no further try", err);
    for (size_t i = 0; i < w->actions.count; i++)
        TRY(check_action(t, w, &w->actions.items[i], err));
    TRY(conflict_join_writes(t, w, err));
    return conflict_check_reads(t, w, err);
}

silt_status conflict_check(txn *t, const snapshot *latest, int64_t version, bool is_last_try,
                           turn *place, silt_error *err) {
    winner w = {.mem = arena_new(), .version = version, .read_version = -1};
    silt_status status = check_winner(t, &w, latest, is_last_try, err);
    turn_note_winner(place, version, w.read_version);
    arena_free(w.mem);
    return status;
}
