#include "log/replay/replay.h"

#include "base/parallel.h"
#include "base/uri.h"
#include "log/replay/cache.h"
#include "log/replay/head.h"
#include "log/replay/segment.h"

#include <inttypes.h>

/* An object store is asked for many files at once, to overlap its round trips. A local disk is read
 * by the thread that parses, while the bytes are still in its cache. */
enum { REMOTE_BATCH_FILES = 1024, REMOTE_BATCH_BYTES = 64 << 20, BYTES_PER_WORKER = 256 << 10 };

typedef struct {
    const delta_log *log;
    const log_file *files;
    size_t first;        /* of the batch */
    store_read *fetched; /* NULL if each worker reads for itself */
    arena **scratch;
    log_text_visitor visit;
    void *context;
} file_batch;

static silt_status visit_text(const file_batch *batch, size_t index, size_t worker,
                              const store_read *read, silt_error *err) {
    const log_file *file = &batch->files[index];
    if (file->tag && read->entry.tag != file->tag)
        return error_set(err, SILT_NOT_FOUND, NULL, "\"%.*s\" changed while it was being read",
                         STR_ARG(file->location));
    silt_status status = str_trim(read->body).len == 0
                             ? error_set(err, SILT_CORRUPT, NULL, "the file is empty")
                             : batch->visit(batch->context, index, worker, read->body, err);
    if (status != SILT_CORRUPT && status != SILT_LIMIT) return status;
    return error_set(err, status,
                     "Restore the file from a backup. Earlier versions can still be read.",
                     "version %" PRId64 " cannot be read from \"%.*s\": %s", file->version,
                     STR_ARG(file->location), err->message);
}

static silt_status visit_file(void *context, size_t item, size_t worker, silt_error *err) {
    const file_batch *batch = context;
    size_t index = batch->first + item;
    TRY(monitor_check(batch->log->watch, err));
    if (batch->fetched) return visit_text(batch, index, worker, &batch->fetched[item], err);
    arena_reset(batch->scratch[worker]);
    store_read read = {.location = batch->files[index].location};
    TRY(store_get_many(batch->log->files, &read, 1, batch->scratch[worker], err));
    return visit_text(batch, index, worker, &read, err);
}

static size_t workers_for(const log_file *files, size_t count) {
    size_t wanted = 1 + (size_t)log_files_bytes(files, count) / BYTES_PER_WORKER + count / 256;
    if (wanted > count) wanted = count;
    return wanted < parallel_cores() ? wanted : parallel_cores();
}

static silt_status visit_local(file_batch *batch, size_t count, arena *mem, silt_error *err) {
    size_t workers = workers_for(batch->files, count);
    batch->scratch = NEW_ARRAY(mem, arena *, workers);
    for (size_t i = 0; i < workers; i++) batch->scratch[i] = arena_child(mem);
    return parallel_for(count, workers, visit_file, batch, err);
}

static silt_status visit_remote(file_batch *batch, size_t count, arena *mem, silt_error *err) {
    while (batch->first < count) {
        const log_file *files = batch->files + batch->first;
        arena_reset(mem);
        batch->fetched = NEW_ARRAY(mem, store_read, REMOTE_BATCH_FILES);
        size_t size = 0;
        for (uint64_t bytes = 0;
             batch->first + size < count && size < REMOTE_BATCH_FILES && bytes < REMOTE_BATCH_BYTES;
             size++) {
            batch->fetched[size].location = files[size].location;
            bytes += (uint64_t)files[size].size;
        }
        TRY(store_get_many(batch->log->files, batch->fetched, size, mem, err));
        TRY(parallel_for(size, workers_for(files, size), visit_file, batch, err));
        for (size_t i = size; i-- > 0;)
            fetched_note(batch->log->fetched, files[i].location, batch->fetched[i].body);
        batch->first += size;
    }
    return SILT_OK;
}

silt_status log_visit_files(const delta_log *log, const log_file *files, size_t count,
                            log_text_visitor visit, void *context, silt_error *err) {
    if (count == 0) return SILT_OK;
    file_batch batch = {.log = log, .files = files, .visit = visit, .context = context};
    arena *mem = arena_new();
    silt_status status = location_is_local(log->root) ? visit_local(&batch, count, mem, err)
                                                      : visit_remote(&batch, count, mem, err);
    arena_free(mem);
    return status;
}

typedef struct {
    record_packer packer;
    arena *mem;
    record_list records;
    action_list head_actions;
} replay_worker;

/* One commit's share of its worker's lists. */
typedef struct {
    replay_worker *worker;
    size_t first_record, end_record, first_action, end_action;
    bool removes, adds, is_append;
    int64_t in_commit_timestamp;
} commit_slice;

typedef struct {
    const delta_log *log;
    const log_file *commits; /* NULL for lines at hand */
    replay_worker *workers;
    commit_slice *slices;
} replay_job;

static bool is_append(str operation) {
    return str_is(operation, "WRITE") || str_is(operation, "STREAMING UPDATE") ||
           str_is(operation, "COPY INTO");
}

static silt_status take_action(void *context, const action *entry, silt_error *err) {
    commit_slice *slice = context;
    replay_worker *worker = slice->worker;
    const file_record *record;
    switch (entry->kind) {
    case ACTION_ADD:
        TRY(record_pack_add(&worker->packer, &entry->add, &record, err));
        slice->adds = true;
        break;
    case ACTION_REMOVE:
        TRY(record_pack_remove(&worker->packer, &entry->remove, &record, err));
        slice->removes = true;
        break;
    case ACTION_COMMIT_INFO:
        slice->is_append = is_append(entry->commit_info.operation);
        slice->in_commit_timestamp = entry->commit_info.in_commit_timestamp;
        return SILT_OK;
    default: head_keep_action(worker->mem, entry, &worker->head_actions); return SILT_OK;
    }
    VEC_PUSH(worker->mem, &worker->records, record);
    return SILT_OK;
}

/* Some writers leave superseded actions in a compaction file, newest first, and nothing in the file
 * says which way round it is. */
static silt_status check_reconciled(const commit_slice *slice, str root, silt_error *err) {
    size_t records = slice->end_record - slice->first_record,
           actions = slice->end_action - slice->first_action;
    const replay_worker *worker = slice->worker;
    if ((records > 1 &&
         records_repeat(worker->records.items + slice->first_record, records, root)) ||
        (actions > 1 && head_actions_repeat(&(action_list){
                            worker->head_actions.items + slice->first_action, actions, 0})))
        return error_set(err, SILT_CORRUPT, NULL,
                         "the compaction file has actions that replace each other");
    return SILT_OK;
}

static silt_status take_commit(void *context, size_t index, size_t worker_index, str text,
                               silt_error *err) {
    const replay_job *job = context;
    replay_worker *worker = &job->workers[worker_index];
    commit_slice *slice = &job->slices[index];
    *slice = (commit_slice){.worker = worker,
                            .first_record = worker->records.count,
                            .first_action = worker->head_actions.count};
    TRY(actions_visit(text, take_action, slice, err));
    slice->end_record = worker->records.count;
    slice->end_action = worker->head_actions.count;
    bool is_compaction =
        job->commits && job->commits[index].last_version > job->commits[index].version;
    return is_compaction ? check_reconciled(slice, job->log->root, err) : SILT_OK;
}

static void release_pool(void *pool) {
    shared_release(pool);
}

file_changes file_changes_new(arena *mem) {
    file_changes changes = {.pool = shared_new()};
    arena_defer(mem, release_pool, changes.pool);
    return changes;
}

static replay_job job_new(const delta_log *log, size_t commits, size_t workers, arena *mem,
                          log_replay *out) {
    *out = (log_replay){.files = file_changes_new(mem),
                        .record_ends = NEW_ARRAY(mem, size_t, commits),
                        .only_new_files = true};
    replay_job job = {log, NULL, NEW_ARRAY(mem, replay_worker, workers),
                      NEW_ARRAY(mem, commit_slice, commits)};
    for (size_t i = 0; i < workers; i++) {
        job.workers[i].packer =
            record_packer_new(out->files.pool, log->root, cache_file_list_limit(log));
        job.workers[i].mem = workers > 1 ? arena_child(mem) : mem;
    }
    return job;
}

static void gather(const replay_job *job, size_t commits, arena *mem, log_replay *out) {
    for (const commit_slice *slice = job->slices; slice < job->slices + commits; slice++) {
        for (size_t i = slice->first_record; i < slice->end_record; i++)
            VEC_PUSH(out->files.pool->mem, &out->files.records, slice->worker->records.items[i]);
        for (size_t i = slice->first_action; i < slice->end_action; i++)
            VEC_PUSH(mem, &out->head_actions, slice->worker->head_actions.items[i]);
        if (slice->removes || (slice->adds && !slice->is_append)) out->only_new_files = false;
        out->in_commit_timestamp = slice->in_commit_timestamp;
        out->record_ends[slice - job->slices] = out->files.records.count;
    }
}

silt_status replay_commits(const delta_log *log, const log_files *commits, arena *mem,
                           log_replay *out, silt_error *err) {
    replay_job job =
        job_new(log, commits->count, workers_for(commits->items, commits->count), mem, out);
    job.commits = commits->items;
    TRY(log_visit_files(log, commits->items, commits->count, take_commit, &job, err));
    gather(&job, commits->count, mem, out);
    return SILT_OK;
}

silt_status replay_lines(const delta_log *log, str lines, arena *mem, log_replay *out,
                         silt_error *err) {
    replay_job job = job_new(log, 1, 1, mem, out);
    TRY(take_commit(&job, 0, 0, lines, err));
    gather(&job, 1, mem, out);
    return SILT_OK;
}
