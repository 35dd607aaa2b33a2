#include "log/retention/file_needs.h"

#include "base/uri.h"
#include "log/replay/replay.h"
#include "protocol/deletion_vector.h"

#include <pthread.h>

file_needs file_needs_new(str root, arena *mem) {
    return (file_needs){mem, root, {.mem = mem}, {.mem = mem}};
}

static void extend(map *needs, str key, int64_t until_ms) {
    int64_t *until = map_get(needs, key);
    if (until && *until >= until_ms) return;
    if (!until) {
        until = NEW(needs->mem, int64_t);
        map_put(needs, str_copy(needs->mem, key), until);
    }
    *until = until_ms;
}

static bool is_plain(str relative) {
    str segment;
    for (bool more = true; more;) {
        more = str_cut(relative, '/', &segment, &relative);
        if (segment.len == 0 || str_is(segment, ".") || str_is(segment, "..")) return false;
    }
    return true;
}

void file_needs_add(file_needs *needs, str location, int64_t until_ms) {
    str relative;
    if (location_within(needs->root, location, &relative) && is_plain(relative))
        extend(&needs->by_path, relative, until_ms);
    else extend(&needs->by_name, location_name(location), until_ms);
}

int64_t file_needs_until(const file_needs *needs, str location) {
    str relative;
    const int64_t *by_path = location_within(needs->root, location, &relative)
                                 ? map_get(&needs->by_path, relative)
                                 : NULL;
    const int64_t *by_name = map_get(&needs->by_name, location_name(location));
    int64_t until = by_path ? *by_path : NEVER_NEEDED;
    return by_name && *by_name > until ? *by_name : until;
}

static silt_status add_logical_file(file_needs *needs, str path, const dv_descriptor *vector,
                                    int64_t until_ms, silt_error *err) {
    arena *scratch = arena_new();
    str vector_file = STR_NULL;
    file_needs_add(needs, location_resolve(scratch, needs->root, path), until_ms);
    silt_status status =
        vector ? dv_location(scratch, needs->root, vector, &vector_file, err) : SILT_OK;
    if (vector_file.ptr) file_needs_add(needs, vector_file, until_ms);
    arena_free(scratch);
    return status;
}

silt_status file_needs_add_snapshot(file_needs *needs, snapshot *snap, silt_error *err) {
    const file_list *files;
    TRY(snapshot_files(snap, &files, err));
    for (size_t i = 0; i < files->live_count; i++)
        TRY(add_logical_file(needs, record_path(files->live[i]), record_vector(files->live[i]),
                             NEEDED_NOW, err));
    for (size_t i = 0; i < files->tombstone_count; i++) {
        const file_record *tombstone = files->tombstones[i];
        TRY(add_logical_file(needs, record_path(tombstone), record_vector(tombstone),
                             record_time(tombstone), err));
    }
    return SILT_OK;
}

typedef struct {
    file_needs *needs;
    const log_file *commits;
    pthread_mutex_t lock;
} commit_job;

typedef struct {
    commit_job *job;
    int64_t committed_ms;
} commit_visit;

static silt_status take_action(void *context, const action *entry, silt_error *err) {
    const commit_visit *visit = context;
    if (entry->kind != ACTION_REMOVE && entry->kind != ACTION_CDC) return SILT_OK;
    const remove_file *removal = entry->kind == ACTION_REMOVE ? &entry->remove : NULL;
    int64_t until_ms =
        removal && removal->deletion_timestamp ? removal->deletion_timestamp : visit->committed_ms;
    pthread_mutex_lock(&visit->job->lock);
    silt_status status =
        add_logical_file(visit->job->needs, removal ? removal->file.path : entry->cdc.path,
                         removal ? removal->file.deletion_vector : NULL, until_ms, err);
    pthread_mutex_unlock(&visit->job->lock);
    return status;
}

static silt_status take_commit(void *context, size_t index, size_t worker, str text,
                               silt_error *err) {
    (void)worker;
    commit_job *job = context;
    return actions_visit(text, take_action, &(commit_visit){job, job->commits[index].modified_ms},
                         err);
}

silt_status file_needs_add_commits(file_needs *needs, const delta_log *log, const log_file *commits,
                                   size_t count, silt_error *err) {
    commit_job job = {needs, commits, PTHREAD_MUTEX_INITIALIZER};
    return log_visit_files(log, commits, count, take_commit, &job, err);
}
