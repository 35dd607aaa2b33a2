#include "base/clock.h"
#include "log/replay/cache.h"
#include "log/replay/load.h"
#include "log/snapshot_state.h"
#include "protocol/feature.h"
#include "protocol/property.h"

#include <inttypes.h>

silt_status snapshot_new(delta_log *log, int64_t version, const table_head *base,
                         const action_list *head_actions, file_chain *files, snapshot **out,
                         silt_error *err) {
    table_head head;
    silt_status status = head_apply(base, head_actions, &head, err);
    if (status != SILT_OK) {
        chain_release(files);
        return error_prefix(err, status, "cannot read version %" PRId64 " of table \"%.*s\"",
                            version, STR_ARG(log->root));
    }
    shared_arena *self = shared_new();
    snapshot *snap = NEW(self->mem, snapshot);
    *snap = (snapshot){.self = self, .log = log, .version = version, .head = head, .files = files};
    *out = snap;
    return SILT_OK;
}

static file_totals add_totals(file_totals totals, const log_replay *replay) {
    if (!totals.known || !replay->only_new_files) return (file_totals){0};
    for (size_t i = 0; i < replay->files.records.count; i++)
        if (__builtin_add_overflow(totals.files, 1, &totals.files) ||
            __builtin_add_overflow(totals.bytes, record_size(replay->files.records.items[i]),
                                   &totals.bytes))
            return (file_totals){0};
    return totals;
}

silt_status snapshot_advance(delta_log *log, const snapshot *base, int64_t version,
                             const log_replay *replay, snapshot **out, silt_error *err) {
    file_chain *files = base ? chain_extend(base->files, &replay->files)
                             : chain_from_list(file_list_apply(NULL, &replay->files, 1, log->root));
    TRY(snapshot_new(log, version, base ? &base->head : NULL, &replay->head_actions, files, out,
                     err));
    if (base) (*out)->totals = add_totals(base->totals, replay);
    (*out)->in_commit_timestamp = replay->in_commit_timestamp;
    return SILT_OK;
}

silt_status snapshot_with_actions(delta_log *log, snapshot *base, str lines, snapshot **out,
                                  silt_error *err) {
    arena *mem = arena_new();
    log_replay replay;
    silt_status status = replay_lines(log, lines, mem, &replay, err);
    if (status == SILT_OK)
        status = snapshot_advance(log, base, base ? base->version + 1 : 0, &replay, out, err);
    arena_free(mem);
    TRY(status);
    (*out)->is_uncommitted = true;
    (*out)->committed = snapshot_retain(base && base->is_uncommitted ? base->committed : base);
    (*out)->anchor.modified_ms = clock_now_ms();
    return SILT_OK;
}

void snapshot_set_anchor(snapshot *snap, const log_file *file, bool is_checkpoint) {
    str location = snap->anchor.location;
    if (!str_eq(location, file->location)) location = str_copy(snap->self->mem, file->location);
    snap->anchor = *file;
    snap->anchor.location = location;
    snap->anchor_is_checkpoint = is_checkpoint;
}

const log_file *snapshot_find_anchor(const snapshot *snap, const log_listing *listing) {
    const log_files *files =
        snap->anchor_is_checkpoint ? &listing->checkpoint_files : &listing->commits;
    for (size_t i = log_files_from(files, snap->version); i < files->count; i++) {
        const log_file *file = &files->items[i];
        if (file->version != snap->version) break;
        /* A catalog's commit moves when it is published; its table has a folder of its own. */
        bool ratified = snap->log->tail && (file->tag == 0 || snap->anchor.tag == 0);
        if (file->size == snap->anchor.size && (ratified || file->tag == snap->anchor.tag))
            return file;
    }
    return NULL;
}

snapshot *snapshot_retain(snapshot *snap) {
    if (snap) shared_retain(snap->self);
    return snap;
}

void snapshot_release(snapshot *snap) {
    while (snap && atomic_fetch_sub(&snap->self->owners, 1) == 1) {
        snapshot *committed = snap->committed;
        head_release(&snap->head);
        chain_release(snap->files);
        arena_free(snap->self->mem);
        snap = committed;
    }
}

static void release_deferred(void *snap) {
    snapshot_release(snap);
}

snapshot *snapshot_keep(snapshot *snap, arena *mem) {
    arena_defer(mem, release_deferred, snap);
    return snap;
}

delta_log *snapshot_log(const snapshot *snap) {
    return snap->log;
}

str snapshot_root(const snapshot *snap) {
    return snap->log->root;
}

int64_t snapshot_version(const snapshot *snap) {
    return snap->version;
}

const snapshot *snapshot_committed(const snapshot *snap) {
    return snap->is_uncommitted ? snap->committed : snap;
}

int64_t snapshot_timestamp(const snapshot *snap) {
    bool in_commit =
        snap->in_commit_timestamp != 0 &&
        feature_enabled(snap->head.protocol, snap->head.metadata, FEATURE_IN_COMMIT_TIMESTAMP);
    return in_commit ? snap->in_commit_timestamp : snap->anchor.modified_ms;
}

const table_protocol *snapshot_protocol(const snapshot *snap) {
    return snap->head.protocol;
}

const table_metadata *snapshot_metadata(const snapshot *snap) {
    return snap->head.metadata;
}

const table_schema *snapshot_schema(const snapshot *snap) {
    return snap->head.schema;
}

const app_txn *snapshot_app_txn(const snapshot *snap, str app_id) {
    return head_find_txn(&snap->head, app_id);
}

const app_txn *snapshot_app_txns(const snapshot *snap, size_t *count) {
    *count = snap->head.txns.count;
    return snap->head.txns.items;
}

const domain_metadata *snapshot_domain(const snapshot *snap, str domain) {
    return head_find_domain(&snap->head, domain);
}

const domain_metadata *snapshot_domains(const snapshot *snap, size_t *count) {
    *count = snap->head.domains.count;
    return snap->head.domains.items;
}

silt_status snapshot_files(snapshot *snap, const file_list **out, silt_error *err) {
    if (chain_unread(snap->files)) TRY(load_files(snap->committed ? snap->committed : snap, err));
    *out = chain_list(snap->files, snap->log->root);
    size_t limit = cache_file_list_limit(snap->log);
    if (limit == SIZE_MAX) return SILT_OK;
    return records_check_size(snap->log->root, file_list_memory(*out), limit, err);
}

file_totals snapshot_totals(snapshot *snap) {
    if (!snap->totals.known && !chain_unread(snap->files)) {
        const file_list *files = chain_list(snap->files, snap->log->root);
        snap->totals = (file_totals){true, (int64_t)files->live_count, files->bytes};
    }
    return snap->totals;
}

bool snapshot_log_is_short_lived(const snapshot *snap) {
    int64_t retention_ms;
    silt_error ignored;
    return property_duration(snap->head.metadata, PROPERTY_LOG_RETENTION, &retention_ms,
                             &ignored) != SILT_OK ||
           retention_ms < MS_PER_HOUR;
}
