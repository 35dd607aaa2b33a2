#include "base/clock.h"
#include "base/map.h"
#include "base/uri.h"
#include "log/checkpoint/read.h"
#include "log/commit_times.h"
#include "log/replay/cache.h"
#include "log/retention/cleanup.h"
#include "protocol/feature.h"
#include "protocol/property.h"

silt_status cleanup_retention(const snapshot *latest, const cleanup_request *request, int64_t *ms,
                              silt_error *err) {
    TRY(property_duration(snapshot_metadata(latest), PROPERTY_LOG_RETENTION, ms, err));
    /* Another engine's writer that stalls for longer than this could make a removed version again,
     * and believe that it had committed. */
    if (request->rule == RULE_WINDOW && !request->unchecked && *ms < MS_PER_DAY) *ms = MS_PER_DAY;
    return SILT_OK;
}

cleanup_rule cleanup_rule_for(const snapshot *latest, cleanup_schedule schedule) {
    bool prompt = schedule == CLEANUP_PROMPT &&
                  property_is_set(snapshot_metadata(latest), PROPERTY_LOG_RETENTION);
    return prompt ? RULE_WINDOW : RULE_SPARK;
}

static int64_t midnight_before(int64_t ms) {
    return ms - (ms % MS_PER_DAY + MS_PER_DAY) % MS_PER_DAY;
}

/* Spark's rule takes the version before a checkpoint as soon as it is old itself, though it may
 * have been current a moment ago. That is kept to the checkpoints that Spark would have written at
 * those intervals, so that a later CHECKPOINT cannot shorten a version's life. */
static bool is_scheduled(const snapshot *latest, int64_t version) {
    int64_t interval = property_int(snapshot_metadata(latest), PROPERTY_CHECKPOINT_INTERVAL);
    return interval > 0 && version % interval == 0;
}

int64_t cleanup_safe_until(const snapshot *latest, const log_listing *listing,
                           const cleanup_request *request, int64_t retention_ms, int64_t version,
                           int64_t superseded_ms) {
    const log_file *commit = log_files_find(&listing->commits, version);
    int64_t since = superseded_ms;
    if (request->rule == RULE_SPARK && commit && is_scheduled(latest, version + 1)) {
        int64_t next_midnight = midnight_before(commit->modified_ms + MS_PER_DAY - 1);
        if (next_midnight < since) since = next_midnight;
    }
    return since + retention_ms;
}

static silt_status window_boundary(const snapshot *latest, const log_listing *listing, arena *mem,
                                   cleanup_plan *plan, silt_error *err) {
    commit_times times = commit_times_new(latest, listing, false, mem);
    size_t count;
    TRY(commit_times_count_until(&times, plan->cutoff_ms, &count, err));
    while (count > 0 && commit_time_is_adjusted(&times, count - 1)) count--;
    if (count > 0) plan->boundary = times.commits.items[count - 1].version;
    return SILT_OK;
}

static void spark_boundary(const snapshot *latest, const log_listing *listing, arena *mem,
                           cleanup_plan *plan) {
    commit_times times = commit_times_new(latest, listing, true, mem);
    for (size_t i = 0; i < listing->checkpoints.count; i++) {
        int64_t version = listing->checkpoints.items[i].version;
        size_t at = log_files_from(&times.commits, version);
        if (at == 0 || at == times.commits.count || commit_time_is_adjusted(&times, at)) continue;
        if (times.times[is_scheduled(latest, version) ? at - 1 : at] <= plan->cutoff_ms)
            plan->boundary = version;
    }
}

/* At the boundary, unless that is history only: then the first version that can be rebuilt. */
static void choose_checkpoint(const log_listing *listing, arena *mem, cleanup_plan *plan) {
    version_ranges ranges = listing_rebuildable(listing, mem);
    plan->checkpoint = plan->boundary;
    for (size_t i = ranges.count; i-- > 0 && ranges.items[i].last >= plan->boundary;)
        plan->checkpoint =
            ranges.items[i].first > plan->boundary ? ranges.items[i].first : plan->boundary;
    for (size_t i = 0; i < listing->checkpoints.count; i++)
        if (listing->checkpoints.items[i].version == plan->checkpoint) plan->has_checkpoint = true;
}

static cleanup_obstacle find_obstacle(const snapshot *latest, int64_t boundary) {
    const table_metadata *metadata = snapshot_metadata(latest);
    if (!property_bool(metadata, PROPERTY_EXPIRED_LOG_CLEANUP)) return CLEANUP_DISABLED;
    bool protected = protocol_supports(snapshot_protocol(latest), FEATURE_CHECKPOINT_PROTECTION) &&
                     boundary < property_int(metadata, PROPERTY_CHECKPOINT_PROTECTION_VERSION);
    return protected ? CLEANUP_PROTECTED : CLEANUP_ALLOWED;
}

/* Newest first, and a version's commit before its other files. A clean-up that is cut short then
 * leaves a whole old stretch and a whole new one, and no commit without its predecessors. */
static void doom_versions(const log_listing *listing, arena *mem, cleanup_plan *plan) {
    const log_files *kinds[] = {&listing->commits, &listing->checksums, &listing->compactions,
                                &listing->checkpoint_files};
    size_t left[COUNT_OF(kinds)];
    for (size_t k = 0; k < COUNT_OF(kinds); k++) left[k] = log_files_from(kinds[k], plan->boundary);
    for (;;) {
        const log_file *newest = NULL;
        size_t from = 0;
        for (size_t k = 0; k < COUNT_OF(kinds); k++) {
            const log_file *file = left[k] > 0 ? &kinds[k]->items[left[k] - 1] : NULL;
            if (!file || (newest && file->version <= newest->version)) continue;
            newest = file;
            from = k;
        }
        if (!newest) return;
        left[from]--;
        if (newest->tag != 0) VEC_PUSH(mem, &plan->doomed, *newest);
    }
}

static void doom_entry(str folder, const store_entry *entry, arena *mem, cleanup_plan *plan) {
    VEC_PUSH(mem, &plan->doomed,
             (log_file){.version = -1,
                        .location = location_join(mem, folder, entry->name),
                        .size = entry->size});
}

static silt_status doom_staged(const delta_log *log, arena *mem, cleanup_plan *plan,
                               silt_error *err) {
    str folder = log_path(log, STAGED_FOLDER, mem), rest;
    store_entries entries = {0};
    TRY(store_list(log->files, folder, NULL, mem, &entries, err));
    for (size_t i = 0; i < entries.count; i++) {
        int64_t version;
        if (log_name_version(entries.items[i].name, &version, &rest) && version < plan->boundary)
            doom_entry(folder, &entries.items[i], mem, plan);
    }
    return SILT_OK;
}

/* A young one may belong to a checkpoint that is still being written. */
static silt_status doom_sidecars(const delta_log *log, const log_listing *listing, int64_t now_ms,
                                 arena *mem, cleanup_plan *plan, silt_error *err) {
    str folder = log_path(log, SIDECAR_FOLDER, mem);
    store_entries entries = {0};
    TRY(store_list(log->files, folder, NULL, mem, &entries, err));
    map named = {.mem = mem};
    for (size_t i = 0; entries.count > 0 && i < listing->checkpoints.count; i++) {
        if (listing->checkpoints.items[i].version < plan->boundary) continue;
        checkpoint_content content;
        silt_status status =
            checkpoint_read(log, &listing->checkpoints.items[i], WITHOUT_FILES, mem, &content, err);
        if (status == SILT_CORRUPT) return SILT_OK; /* it might name any of them */
        TRY(status);
        for (size_t s = 0; s < content.sidecars.count; s++)
            map_put(&named, location_name(sidecar_location(log, &content.sidecars.items[s], mem)),
                    plan);
    }
    for (const store_entry *entry = entries.items; entry < entries.items + entries.count; entry++)
        if (!entry->is_folder && entry->modified_ms < now_ms - MS_PER_DAY &&
            !map_get(&named, entry->name))
            doom_entry(folder, entry, mem, plan);
    return SILT_OK;
}

static silt_status make_plan(const snapshot *latest, const log_listing *listing,
                             const cleanup_request *request, int64_t retention_ms, arena *mem,
                             cleanup_plan *out, silt_error *err) {
    *out = (cleanup_plan){.cutoff_ms = request->now_ms - retention_ms};
    if (request->rule == RULE_WINDOW) {
        TRY(window_boundary(latest, listing, mem, out, err));
    } else {
        out->cutoff_ms = midnight_before(out->cutoff_ms);
        spark_boundary(latest, listing, mem, out);
    }
    choose_checkpoint(listing, mem, out);
    out->obstacle = find_obstacle(latest, out->boundary);
    if (out->obstacle == CLEANUP_ALLOWED) doom_versions(listing, mem, out);
    if (out->doomed.count == 0) return SILT_OK;
    const delta_log *log = snapshot_log(latest);
    TRY(doom_staged(log, mem, out, err));
    return doom_sidecars(log, listing, request->now_ms, mem, out, err);
}

silt_status cleanup_plan_make(const snapshot *latest, const log_listing *listing,
                              const cleanup_request *request, arena *mem, cleanup_plan *out,
                              silt_error *err) {
    int64_t retention_ms;
    TRY(cleanup_retention(latest, request, &retention_ms, err));
    return make_plan(latest, listing, request, retention_ms, mem, out, err);
}

silt_status cleanup_plan_truncation(const snapshot *latest, const log_listing *listing,
                                    int64_t retention_ms, arena *mem, cleanup_plan *out,
                                    silt_error *err) {
    cleanup_request request = {.rule = RULE_WINDOW, .now_ms = clock_now_ms()};
    return make_plan(latest, listing, &request, retention_ms, mem, out, err);
}
