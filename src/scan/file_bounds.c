/* Ruling files out by what the log says of them. */
#include "base/parallel.h"
#include "scan/state.h"

enum { FILES_PER_JOB = 2048 };

typedef struct {
    const scan *scan;
    size_t position;
    arena *scratch;
    add_file file; /* unpacked only as far as a condition asks */
    bool has_stats, has_tags;
} logged_file;

static logged_file look_up(const scan *s, size_t file, arena *scratch) {
    logged_file logged = {s, file, scratch, .has_stats = !s->list, .has_tags = !s->list};
    if (s->list) logged.file.partition_values = *scan_file_partition(s, file);
    else logged.file = s->options.files[file];
    return logged;
}

static value_range logged_range(void *context, const column_ref *column) {
    logged_file *logged = context;
    const scan *s = logged->scan;
    bool is_float = column->type->kind == TYPE_FLOAT || column->type->kind == TYPE_DOUBLE;
    if (!column->is_partition && is_float && !logged->has_tags) {
        logged->file = scan_file_get(s, logged->position, logged->scratch);
        logged->has_stats = logged->has_tags = true;
    } else if (!column->is_partition && !logged->has_stats) {
        logged->file.stats = file_list_stats(s->list, logged->position, logged->scratch);
        logged->has_stats = true;
    }
    value_range range = range_in_file(&logged->file, column, logged->scratch);
    range_narrow_by_partition(&range, &s->table.time_parts, column, &logged->file.partition_values);
    return range;
}

value_range scan_file_range(const scan *s, size_t file, const column_ref *column, arena *scratch) {
    logged_file logged = look_up(s, file, scratch);
    return logged_range(&logged, column);
}

bool scan_file_may_match(const scan *s, size_t file, const predicate *condition, arena *scratch) {
    logged_file logged = look_up(s, file, scratch);
    return predicate_may_hold(condition, logged_range, &logged);
}

typedef struct {
    const time_parts *parts;
    add_file file;
    bool settles; /* nothing was asked that only statistics tell */
} partition_only;

static value_range partition_range(void *context, const column_ref *column) {
    partition_only *partition = context;
    if (column->is_partition) return range_in_file(&partition->file, column, NULL);
    partition->settles = false;
    value_range range = range_of_stats((column_stats){0}, -1, column->type);
    range_narrow_by_partition(&range, partition->parts, column, &partition->file.partition_values);
    return range;
}

typedef struct {
    const scan *scan;
    const position_list *among;
    const predicate *condition;
    bool *kept;
} selection;

/* Statistics are unpacked only for files that their partition does not settle. */
static silt_status select_batch(void *context, size_t batch, size_t worker, silt_error *err) {
    (void)worker;
    const selection *job = context;
    const scan *s = job->scan;
    size_t end = (batch + 1) * FILES_PER_JOB;
    arena *scratch = arena_new();
    const str_pairs *last_values = NULL;
    partition_only partition = {0};
    bool partition_matches = true;
    for (size_t i = batch * FILES_PER_JOB; i < end && i < job->among->count; i++) {
        size_t file = job->among->items[i];
        const str_pairs *values = scan_file_partition(s, file);
        if (values != last_values) {
            partition = (partition_only){&s->table.time_parts, {.partition_values = *values}, true};
            partition_matches = predicate_may_hold(job->condition, partition_range, &partition);
        }
        last_values = values;
        job->kept[i] = partition_matches &&
                       (partition.settles || scan_file_may_match(s, file, job->condition, scratch));
        if (i % 64 == 0) arena_reset(scratch);
    }
    arena_free(scratch);
    return monitor_check(s->table.watch, err);
}

silt_status scan_select_files(const scan *s, const position_list *among, const predicate *condition,
                              arena *mem, position_list *out, silt_error *err) {
    if (!condition) {
        *out = *among;
        return SILT_OK;
    }
    selection job = {s, among, condition, NEW_ARRAY(mem, bool, among->count + 1)};
    size_t batches = (among->count + FILES_PER_JOB - 1) / FILES_PER_JOB;
    TRY(parallel_for(batches, parallel_cores(), select_batch, &job, err));
    position_list kept = {0};
    for (size_t i = 0; i < among->count; i++)
        if (job.kept[i]) VEC_PUSH(mem, &kept, among->items[i]);
    *out = kept;
    return SILT_OK;
}
