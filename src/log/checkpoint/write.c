#include "log/checkpoint/write.h"

#include "base/clock.h"
#include "base/random.h"
#include "log/checkpoint/parquet_write.h"
#include "log/checkpoint/read.h"
#include "log/erased_history.h"
#include "log/replay/cache.h"
#include "log/snapshot_state.h"
#include "protocol/feature.h"
#include "protocol/property.h"

#include <inttypes.h>

#define CLASSIC_SUFFIX ".checkpoint.parquet"

/* The rows of one checkpoint file: `others`, then the live files, then the tombstones. */
typedef struct {
    snapshot *snap;
    action_list others;
    const file_list *files;
    record_list tombstones;
} checkpoint_plan;

typedef struct {
    int64_t actions, adds, bytes; /* `bytes` is 0 if not known */
    int64_t parts;
} checkpoint_summary;

/* One that makes no sense keeps everything, as clean-up and VACUUM refuse to run with it. */
static int64_t expiry(const table_metadata *metadata, table_property retention) {
    int64_t ms;
    silt_error ignored;
    bool known =
        property_duration(metadata, retention, &ms, &ignored) == SILT_OK && ms != INT64_MAX;
    return known ? clock_now_ms() - ms : INT64_MIN;
}

static action_list head_actions(const table_head *head, arena *mem) {
    action_list actions = {0};
    VEC_PUSH(mem, &actions, (action){.kind = ACTION_PROTOCOL, .protocol = *head->protocol});
    VEC_PUSH(mem, &actions, (action){.kind = ACTION_METADATA, .metadata = *head->metadata});
    int64_t expired = expiry(head->metadata, PROPERTY_TXN_RETENTION);
    for (size_t i = 0; i < head->txns.count; i++)
        if (head->txns.items[i].last_updated > expired)
            VEC_PUSH(mem, &actions, (action){.kind = ACTION_TXN, .txn = head->txns.items[i]});
    for (size_t i = 0; i < head->domains.count; i++)
        VEC_PUSH(mem, &actions, (action){.kind = ACTION_DOMAIN, .domain = head->domains.items[i]});
    return actions;
}

static silt_status plan_checkpoint(snapshot *snap, arena *mem, checkpoint_plan *out,
                                   silt_error *err) {
    *out = (checkpoint_plan){.snap = snap, .others = head_actions(&snap->head, mem)};
    TRY(snapshot_files(snap, &out->files, err));
    int64_t expired = expiry(snap->head.metadata, PROPERTY_FILE_RETENTION);
    const app_txn *erasure = snapshot_app_txn(snap, STR(ERASURE_APP));
    if (erasure && erasure->last_updated > expired) expired = erasure->last_updated;
    for (size_t i = 0; i < out->files->tombstone_count; i++)
        if (record_time(out->files->tombstones[i]) > expired)
            VEC_PUSH(mem, &out->tombstones, out->files->tombstones[i]);
    if (protocol_supports(snap->head.protocol, FEATURE_V2_CHECKPOINT) &&
        str_is_nocase(property_text(snap->head.metadata, PROPERTY_CHECKPOINT_POLICY), "v2"))
        VEC_PUSH(mem, &out->others,
                 (action){.kind = ACTION_CHECKPOINT_METADATA, .checkpoint_version = snap->version});
    return SILT_OK;
}

static bool is_v2(const checkpoint_plan *plan) {
    for (size_t i = 0; i < plan->others.count; i++)
        if (plan->others.items[i].kind == ACTION_CHECKPOINT_METADATA) return true;
    return false;
}

static size_t row_count(const checkpoint_plan *plan) {
    return plan->others.count + (plan->files ? plan->files->live_count : 0) +
           plan->tombstones.count;
}

static action plan_row(const void *context, size_t index, arena *scratch) {
    const checkpoint_plan *plan = context;
    if (index < plan->others.count) return plan->others.items[index];
    index -= plan->others.count;
    action row = {.kind = index < plan->files->live_count ? ACTION_ADD : ACTION_REMOVE};
    if (row.kind == ACTION_ADD) row.add = file_list_get(plan->files, index, scratch);
    else row.remove = record_as_remove(plan->tombstones.items[index - plan->files->live_count]);
    return row;
}

/* Another writer's file of that name is as good as ours. */
static silt_status write_parquet(const checkpoint_plan *plan, str location, int64_t *bytes,
                                 silt_error *err) {
    const table_head *head = &plan->snap->head;
    checkpoint_form form = {.schema = head->schema,
                            .has_others = plan->others.count > 0,
                            .is_v2 = is_v2(plan),
                            .stats_as_json = property_bool(head->metadata, PROPERTY_STATS_AS_JSON),
                            .stats_as_struct =
                                property_bool(head->metadata, PROPERTY_STATS_AS_STRUCT)};
    checkpoint_rows rows = {form, row_count(plan), plan->others.count, plan_row, plan};
    silt_status status = checkpoint_write_parquet(plan->snap->log, location, &rows, bytes, err);
    if (status != SILT_OK) *bytes = 0;
    return status == SILT_EXISTS ? SILT_OK : status;
}

static silt_status write_v2(checkpoint_plan *plan, arena *mem, int64_t *bytes, silt_error *err) {
    const delta_log *log = plan->snap->log;
    int64_t version = plan->snap->version;
    checkpoint_plan files = *plan;
    files.others = (action_list){0};
    sidecar_file sidecar = {
        str_format(mem, "%020" PRId64 ".checkpoint.%s.parquet", version, uuid_new(mem).ptr), 0,
        clock_now_ms()};
    TRY(write_parquet(&files, sidecar_location(log, &sidecar, mem), &sidecar.size_in_bytes, err));
    VEC_PUSH(mem, &plan->others, (action){.kind = ACTION_SIDECAR, .sidecar = sidecar});

    strbuf lines = {.mem = mem};
    for (size_t i = 0; i < plan->others.count; i++) action_write(&lines, &plan->others.items[i]);
    const char *suffix = str_format(mem, ".checkpoint.%s.json", uuid_new(mem).ptr).ptr;
    *bytes = sidecar.size_in_bytes + (int64_t)lines.len;
    return store_put_new(log->files, log_version_path(log, version, suffix, mem),
                         strbuf_str(&lines), NULL, err);
}

static silt_status hint_is_newer(const delta_log *log, int64_t version, arena *mem, bool *out,
                                 silt_error *err) {
    int64_t hint;
    log_listing listing = {0};
    TRY(listing_read_hint(log, &hint, err));
    if (hint > version) TRY(listing_read(log, hint, mem, &listing, err));
    *out = listing.checkpoints.count > 0;
    return SILT_OK;
}

static silt_status write_hint(const snapshot *snap, checkpoint_summary summary, arena *mem,
                              silt_error *err) {
    bool newer;
    TRY(hint_is_newer(snap->log, snap->version, mem, &newer, err));
    if (newer) return SILT_OK;
    strbuf text = {.mem = mem};
    strbuf_format(&text, "{\"version\":%" PRId64 ",\"size\":%" PRId64, snap->version,
                  summary.actions);
    if (summary.parts > 1) strbuf_format(&text, ",\"parts\":%" PRId64, summary.parts);
    if (summary.bytes > 0) strbuf_format(&text, ",\"sizeInBytes\":%" PRId64, summary.bytes);
    strbuf_format(&text, ",\"numOfAddFiles\":%" PRId64 "}\n", summary.adds);
    return store_put(snap->log->files, log_path(snap->log, LAST_CHECKPOINT, mem), strbuf_str(&text),
                     err);
}

static silt_status write_new(snapshot *snap, arena *mem, silt_error *err) {
    checkpoint_plan plan;
    TRY(plan_checkpoint(snap, mem, &plan, err));
    checkpoint_summary summary = {.adds = (int64_t)plan.files->live_count};
    if (is_v2(&plan)) TRY(write_v2(&plan, mem, &summary.bytes, err));
    else
        TRY(write_parquet(&plan, log_version_path(snap->log, snap->version, CLASSIC_SUFFIX, mem),
                          &summary.bytes, err));
    summary.actions = (int64_t)row_count(&plan);
    return write_hint(snap, summary, mem, err);
}

/* Leaves `out->actions` 0 unless the checkpoint can be read and has the snapshot's files. */
static silt_status inspect(snapshot *snap, const log_checkpoint *checkpoint,
                           checkpoint_summary *out, silt_error *err) {
    const file_list *files;
    TRY(snapshot_files(snap, &files, err));
    arena *mem = arena_new();
    checkpoint_content content;
    silt_status status = checkpoint_read(snap->log, checkpoint, WITH_FILES, mem, &content, err);
    size_t adds = 0;
    for (size_t i = 0; i < content.files.records.count; i++)
        adds += !content.files.records.items[i]->is_remove;
    if (status == SILT_OK && adds == files->live_count)
        *out = (checkpoint_summary){.actions = (int64_t)(content.head_actions.count +
                                                         content.sidecars.count +
                                                         content.files.records.count),
                                    .adds = (int64_t)adds,
                                    .parts = (int64_t)checkpoint->part_count};
    arena_free(mem);
    return status == SILT_CORRUPT ? SILT_OK : status;
}

/* Deletes the version's unsound checkpoint files, since one of them may hold the name; but only if
 * the log can do without them. */
static silt_status clear_unsound(const snapshot *snap, arena *mem, silt_error *err) {
    const delta_log *log = snap->log;
    log_listing listing;
    TRY(listing_read(log, 0, mem, &listing, err));
    while (listing.checkpoints.count > 0 &&
           listing.checkpoints.items[listing.checkpoints.count - 1].version >= snap->version)
        listing.checkpoints.count--;
    version_ranges ranges = listing_rebuildable(&listing, mem);
    if (!version_ranges_hold(&ranges, snap->version))
        return error_set(err, SILT_CORRUPT, "Restore the checkpoint from a backup.",
                         "its checkpoint cannot be read, and the commits before it are gone");
    const log_files *files = &listing.checkpoint_files;
    for (size_t i = log_files_from(files, snap->version);
         i < files->count && files->items[i].version == snap->version; i++)
        TRY(store_delete(log->files, log->root, &files->items[i].location, 1, err));
    return SILT_OK;
}

static silt_status write_or_repair(snapshot *snap, arena *mem, silt_error *err) {
    const delta_log *log = snap->log;
    log_listing listing;
    TRY(listing_read(log, snap->version, mem, &listing, err));
    for (size_t i = 0;
         i < listing.checkpoints.count && listing.checkpoints.items[i].version == snap->version;
         i++) {
        checkpoint_summary summary = {0};
        TRY(inspect(snap, &listing.checkpoints.items[i], &summary, err));
        if (summary.actions > 0) return write_hint(snap, summary, mem, err);
    }
    store_entry published;
    const file_list *files;
    TRY(store_stat(log->files, log_commit_location(log, snap->version, mem), &published, err));
    TRY(snapshot_files(snap, &files, err));
    if (log_files_find(&listing.checkpoint_files, snap->version))
        TRY(clear_unsound(snap, mem, err));
    return write_new(snap, mem, err);
}

static silt_status write_twin(snapshot *snap, arena *mem, silt_error *err) {
    log_listing listing;
    TRY(listing_read(snap->log, snap->version, mem, &listing, err));
    const log_checkpoint *original = NULL;
    for (size_t i = 0;
         i < listing.checkpoints.count && listing.checkpoints.items[i].version == snap->version;
         i++) {
        original = &listing.checkpoints.items[i];
        if (original->part_count > 1 ||
            str_has_suffix(original->parts->location, STR(CLASSIC_SUFFIX)))
            return SILT_OK;
    }
    if (!original) return SILT_OK;
    checkpoint_content content;
    checkpoint_plan plan;
    TRY(checkpoint_read(snap->log, original, WITHOUT_FILES, mem, &content, err));
    TRY(plan_checkpoint(snap, mem, &plan, err));
    if (content.sidecars.count > 0 && is_v2(&plan))
        plan = (checkpoint_plan){.snap = snap, .others = plan.others};
    for (size_t i = 0; !plan.files && i < content.sidecars.count; i++)
        VEC_PUSH(mem, &plan.others,
                 (action){.kind = ACTION_SIDECAR, .sidecar = content.sidecars.items[i]});
    int64_t bytes;
    return write_parquet(&plan, log_version_path(snap->log, snap->version, CLASSIC_SUFFIX, mem),
                         &bytes, err);
}

static silt_status run(snapshot *snap, silt_status (*step)(snapshot *, arena *, silt_error *),
                       silt_error *err) {
    arena *mem = arena_new();
    silt_status status = protocol_check_writable(snap->head.protocol, snap->head.metadata, err);
    if (status == SILT_OK) status = step(snap, mem, err);
    arena_free(mem);
    if (status == SILT_OK) return status;
    /* No commit is at stake here, so a file that may or may not have landed is a plain failure. */
    return error_prefix(err, status == SILT_OUTCOME_UNKNOWN ? SILT_IO : status,
                        "cannot checkpoint version %" PRId64 " of table \"%.*s\"", snap->version,
                        STR_ARG(snap->log->root));
}

silt_status checkpoint_write(snapshot *snap, silt_error *err) {
    return run(snap, write_or_repair, err);
}

silt_status checkpoint_write_first(snapshot *snap, silt_error *err) {
    return run(snap, write_new, err);
}

silt_status checkpoint_write_classic_twin(snapshot *snap, silt_error *err) {
    return run(snap, write_twin, err);
}
