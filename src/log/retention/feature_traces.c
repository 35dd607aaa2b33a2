#include "log/retention/feature_traces.h"

#include "base/clock.h"
#include "base/uri.h"
#include "log/commit.h"
#include "log/files/reconcile.h"
#include "protocol/deletion_vector.h"
#include "protocol/feature_drop.h"

static silt_status commit_needs(const snapshot *latest, table_feature feature, int64_t version,
                                arena *mem, bool *out, silt_error *err) {
    action_list actions = {0};
    TRY(monitor_check(log_monitor(snapshot_log(latest)), err));
    TRY(log_read_commit(latest, version, mem, &actions, err));
    for (size_t i = 0; i < actions.count; i++)
        *out |= action_needs_feature(&actions.items[i], feature);
    return SILT_OK;
}

static silt_status state_needs(const snapshot *latest, table_feature feature, int64_t version,
                               arena *mem, bool *out, silt_error *err) {
    snapshot *then;
    TRY(log_at_version(snapshot_log(latest), NULL, version, &then, err));
    snapshot_keep(then, mem);
    *out |= action_needs_feature(&(action){ACTION_METADATA, .metadata = *snapshot_metadata(then)},
                                 feature);
    if (*out || feature != FEATURE_DELETION_VECTORS) return SILT_OK;
    const file_list *files;
    TRY(snapshot_files(then, &files, err));
    for (size_t i = 0; i < file_list_count(files); i++) *out |= file_list_vector(files, i) != NULL;
    return SILT_OK;
}

silt_status traces_last_version(snapshot *latest, table_feature feature, int64_t first,
                                bool and_state, int64_t *out, silt_error *err) {
    silt_status status = SILT_OK;
    arena *scratch = arena_new();
    *out = -1;
    for (int64_t version = snapshot_version(latest);
         status == SILT_OK && *out < 0 && version >= first; version--) {
        bool needs = false;
        status = commit_needs(latest, feature, version, scratch, &needs, err);
        if (status == SILT_OK && and_state && version == first)
            status = state_needs(latest, feature, version, scratch, &needs, err);
        if (needs) *out = version;
        arena_reset(scratch);
    }
    arena_free(scratch);
    return status;
}

silt_status traces_vector_tombstones(snapshot *latest, arena *mem, remove_list *out,
                                     silt_error *err) {
    const file_list *files;
    TRY(snapshot_files(latest, &files, err));
    str root = snapshot_root(latest);
    map marked = {.mem = mem};
    for (size_t i = 0; i < files->tombstone_count; i++)
        if (!record_vector(files->tombstones[i]))
            map_put(&marked, location_resolve(mem, root, record_path(files->tombstones[i])), out);
    for (size_t i = 0; i < files->tombstone_count; i++) {
        const dv_descriptor *vector = record_vector(files->tombstones[i]);
        str location = STR_NULL, relative;
        if (vector) TRY(dv_location(mem, root, vector, &location, err));
        if (!location.ptr || !location_within(root, location, &relative) ||
            map_get(&marked, location))
            continue;
        map_put(&marked, location, out);
        strbuf path = {.mem = mem};
        uri_encode(&path, relative, "/=");
        VEC_PUSH(
            mem, out,
            (remove_file){.file.path = strbuf_str(&path), .deletion_timestamp = clock_now_ms()});
    }
    return SILT_OK;
}
