/* The files of a scan, whether they are a snapshot's packed list or an array that was given. */
#include "base/parallel.h"
#include "base/uri.h"
#include "engine/scan_state.h"
#include "protocol/stats.h"

enum { FILES_PER_JOB = 2048 };

silt_status scan_load_files(scan *s, silt_error *err) {
    if (s->options.files || s->list || !s->snap) return SILT_OK;
    TRY(snapshot_files(s->snap, &s->list, err));
    s->file_count = file_list_count(s->list);
    return SILT_OK;
}

static str logged_path(const scan *s, size_t file) {
    return s->list ? file_list_path(s->list, file) : s->options.files[file].path;
}

str scan_file_location(const scan *s, size_t file, arena *mem) {
    return location_resolve(mem, s->root, logged_path(s, file));
}

int64_t scan_file_size(const scan *s, size_t file) {
    return s->list ? file_list_size(s->list, file) : s->options.files[file].size;
}

int64_t scan_file_records(const scan *s, size_t file) {
    if (s->list) return file_list_records(s->list, file);
    int64_t records;
    return stats_num_records(s->options.files[file].stats, &records) ? records : -1;
}

int64_t scan_file_live_rows(const scan *s, size_t file) {
    const dv_descriptor *vector = scan_file_vector(s, file);
    int64_t records = scan_file_records(s, file);
    int64_t deleted = vector ? vector->cardinality : 0;
    return deleted >= 0 && records >= deleted ? records - deleted : -1;
}

const dv_descriptor *scan_file_vector(const scan *s, size_t file) {
    return s->list ? file_list_vector(s->list, file) : s->options.files[file].deletion_vector;
}

const str_pairs *scan_file_partition(const scan *s, size_t file) {
    return s->list ? file_list_partition(s->list, file) : &s->options.files[file].partition_values;
}

add_file scan_file_get(const scan *s, size_t file, arena *scratch) {
    return s->list ? file_list_get(s->list, file, scratch) : s->options.files[file];
}

/* What is left of `condition` for one who knows only partition values. */
static const predicate *partition_part(arena *mem, const predicate *condition) {
    if (!condition || condition->op == PREDICATE_FALSE) return condition;
    if (condition->op != PREDICATE_AND && condition->op != PREDICATE_OR)
        return condition->column.is_partition ? condition : NULL;
    const predicate **children = NEW_ARRAY(mem, const predicate *, condition->count);
    bool same = true;
    for (size_t i = 0; i < condition->count; i++) {
        children[i] = partition_part(mem, condition->children[i]);
        same = same && children[i] == condition->children[i];
    }
    return same ? condition : predicate_join(mem, condition->op, children, condition->count);
}

typedef struct {
    const scan *scan;
    const predicate *condition, *by_partition;
    bool *kept;
} selection;

/* Statistics are unpacked only for files that their partition does not settle. */
static silt_status select_batch(void *context, size_t batch, size_t worker, silt_error *err) {
    (void)worker;
    const selection *job = context;
    const scan *s = job->scan;
    size_t end = (batch + 1) * FILES_PER_JOB;
    arena *scratch = arena_new();
    const str_pairs *last_partition = NULL;
    bool partition_matches = true;
    for (size_t i = batch * FILES_PER_JOB; i < end && i < s->file_count; i++) {
        const str_pairs *partition = scan_file_partition(s, i);
        add_file file = {.partition_values = *partition};
        if (job->by_partition && partition != last_partition)
            partition_matches = predicate_may_match(job->by_partition, &file, scratch);
        last_partition = partition;
        job->kept[i] = partition_matches;
        if (!partition_matches || job->condition == job->by_partition) continue;
        file.stats = s->list ? file_list_stats(s->list, i, scratch) : s->options.files[i].stats;
        file.deletion_vector = scan_file_vector(s, i);
        job->kept[i] = predicate_may_match(job->condition, &file, scratch);
        if (i % 64 == 0) arena_reset(scratch);
    }
    arena_free(scratch);
    return monitor_check(s->engine->watch, err);
}

silt_status scan_select_files(scan *s, const predicate *condition, position_list *out,
                              silt_error *err) {
    TRY(scan_load_files(s, err));
    selection job = {s, condition, partition_part(s->mem, condition), NULL};
    if (condition) {
        job.kept = NEW_ARRAY(s->mem, bool, s->file_count + 1);
        size_t batches = (s->file_count + FILES_PER_JOB - 1) / FILES_PER_JOB;
        TRY(parallel_for(batches, parallel_cores(), select_batch, &job, err));
    }
    *out = (position_list){0};
    for (size_t i = 0; i < s->file_count; i++)
        if (!job.kept || job.kept[i]) VEC_PUSH(s->mem, out, i);
    return SILT_OK;
}

/* A shallow clone's files lie outside its root, perhaps in another store. */
silt_status scan_reach(scan *s, const scan_choice *choice, silt_error *err) {
    if (choice && (choice->from_log || choice->files.count == 0)) return SILT_OK;
    TRY(scan_load_files(s, err));
    TRY(engine_reach(s->engine, s->root, err));
    str reached = s->root;
    for (size_t i = 0; i < (choice ? choice->files.count : s->file_count); i++) {
        size_t file = choice ? choice->files.items[i] : i;
        str path = logged_path(s, file);
        if (!memchr(path.ptr, ':', path.len)) continue;
        str location = scan_file_location(s, file, s->mem);
        if (location_within(reached, location, NULL)) continue;
        reached = location_parent(location);
        TRY(engine_reach(s->engine, reached, err));
    }
    return SILT_OK;
}
