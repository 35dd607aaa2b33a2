#include "base/parallel.h"
#include "engine/write/splice/job.h"
#include "store/ahead.h"

/* Only so many footers are held at a time. */
enum { FILES_AT_ONCE = 32 };

bool writer_can_splice(const writer *w) {
    const write_target *table = &w->target;
    bool stores_any = false;
    for (size_t i = 0; i < table->schema->fields.count; i++) {
        const schema_field *field = &table->schema->fields.items[i];
        if (!type_can_be_rewritten(field->type)) return false;
        if (field->is_partition && writer_stores(w, field)) return false;
        stores_any |= writer_stores(w, field);
    }
    return stores_any && !feature_enabled(table->protocol, table->metadata, FEATURE_ROW_TRACKING);
}

static bool is_healthy(int64_t rows, int64_t bytes) {
    return rows >= PARQUET_GROUP_ROWS / HEALTHY_SHARE ||
           bytes >= PARQUET_GROUP_BYTES / HEALTHY_SHARE;
}

/* A guess from its size, if the log does not say. */
static int64_t rows_of(const add_file *file) {
    int64_t rows;
    return stats_num_records(file->stats, &rows) ? rows : file->size / 64;
}

bool writer_should_splice(const writer *w, const add_file *file) {
    return writer_can_splice(w) && is_healthy(rows_of(file), file->size);
}

/* Some sources that follow each other. */
typedef struct {
    splice_job *job;
    arena *mem;
    const splice_source *sources;
    size_t count;
    open_source *opened; /* for each; zero for a small file, which its task opens */
    size_t large[FILES_AT_ONCE], large_count;
    arena *memories[FILES_AT_ONCE];
} window;

static silt_status open_large(void *context, size_t item, size_t worker, silt_error *err) {
    (void)worker;
    const window *win = context;
    size_t at = win->large[item];
    return source_open(win->job->outputs, &win->sources[at], true, win->memories[item],
                       &win->opened[at], err);
}

static splice_task *add_task(const window *win, new_file *target) {
    splice_job *job = win->job;
    VEC_PUSH(win->mem, &job->tasks, (splice_task){.target = target, .turn = target->task_count++});
    return &job->tasks.items[job->tasks.count - 1];
}

static splice_task *last_task(const window *win, const new_file *target) {
    const splice_job *job = win->job;
    splice_task *last = job->tasks.count ? &job->tasks.items[job->tasks.count - 1] : NULL;
    return last && last->target == target ? last : NULL;
}

/* To the task before it, while that is short of a row group. */
static void add_to_encode(const window *win, new_file *target, splice_part part, int64_t rows,
                          int64_t bytes) {
    const outputs *o = win->job->outputs;
    splice_task *task = last_task(win, target);
    if (!task || task->keeps_group || task->bytes >= (int64_t)o->group_bytes / 2 ||
        (task->rows + rows > o->group_rows && task->rows >= o->group_rows / 2))
        task = add_task(win, target);
    VEC_PUSH(win->mem, &task->parts, part);
    task->rows += rows;
    task->bytes += bytes;
}

static silt_status plan_group(const window *win, new_file *target, splice_part part,
                              silt_error *err) {
    splice_job *job = win->job;
    const sink_means *means = &job->outputs->means;
    parquet_rows rows = parquet_group_rows(part.opened->file, part.group);
    int64_t bytes = parquet_group_size(part.opened->file, part.group);
    int64_t listed =
        !part.source->rows
            ? 0
            : (int64_t)roaring64_bitmap_range_cardinality(part.source->rows, (uint64_t)rows.first,
                                                          (uint64_t)(rows.first + rows.count));
    if (rows.count == 0 || (!job->input && listed == rows.count)) return SILT_OK;
    bool fits = (size_t)bytes <= means->memory_limit / means->threads / 4;
    bool is_good = is_healthy(rows.count, bytes) || rows.count >= job->outputs->group_rows;
    if (!job->input && (listed || !fits || !is_good)) {
        add_to_encode(win, target, part, rows.count - listed, bytes);
        return SILT_OK;
    }
    splice_task *task = add_task(win, target);
    VEC_PUSH(win->mem, &task->parts, part);
    task->keeps_group = fits;
    return listed ? changes_take(job, part.source, rows, &task->changes, err) : SILT_OK;
}

/* `after` is the number of sources that follow the window. */
static silt_status run_window(window *win, size_t after, new_file **target, silt_error *err) {
    splice_job *job = win->job;
    outputs *o = job->outputs;
    size_t openers = o->is_remote ? ERRANDS_AT_ONCE : o->means.threads;
    TRY(parallel_for(win->large_count, openers, open_large, win, err));
    for (size_t i = 0; i < win->count; i++) {
        const splice_source *source = &win->sources[i];
        const open_source *opened = &win->opened[i];
        if (!*target) {
            *target = NEW(o->writer->mem, new_file);
            (*target)->files = outputs_add_series(o, &source->file.partition_values);
        }
        if (!opened->file)
            add_to_encode(win, *target, (splice_part){source, NULL, 0}, rows_of(&source->file),
                          source->file.size);
        for (size_t group = 0; opened->file && group < parquet_group_count(opened->file); group++)
            TRY(plan_group(win, *target, (splice_part){source, opened, group}, err));
        if (i + 1 < win->count + after && source[1].joins_previous) continue;
        splice_task *last = last_task(win, *target);
        (last ? last : add_task(win, *target))->is_last = true;
        *target = NULL;
    }
    job->ahead = o->is_remote ? fetches_new(job, win->mem) : NULL;
    return parallel_for(job->tasks.count, o->means.threads, task_run, job, err);
}

static silt_status run_all(splice_job *job, const splice_source *sources, size_t count,
                           silt_error *err) {
    new_file *target = NULL;
    const outputs *o = job->outputs;
    /* What comes with the footers stays for the whole window. */
    size_t most_kept = o->is_remote ? store_ahead_allowance(o->writer->files) / 2 : SIZE_MAX;
    while (count) {
        size_t kept = 0;
        window win = {.job = job, .mem = arena_new(), .sources = sources};
        for (; win.count < count && win.large_count < FILES_AT_ONCE && kept <= most_kept;
             win.count++) {
            const add_file *file = &sources[win.count].file;
            if (!job->input && !is_healthy(rows_of(file), file->size)) continue;
            kept += parquet_open_bytes(o->writer->target.root, file->size);
            win.memories[win.large_count] = arena_child(win.mem);
            win.large[win.large_count++] = win.count;
        }
        win.opened = NEW_ARRAY(win.mem, open_source, win.count);
        sources += win.count;
        count -= win.count;
        silt_status status = run_window(&win, count, &target, err);
        for (size_t i = 0; i < job->tasks.count; i++) runs_free(&job->tasks.items[i].changes);
        memset(&job->tasks, 0, sizeof job->tasks);
        arena_free(win.mem);
        TRY(status);
    }
    return job->input ? changes_check_end(job, err) : SILT_OK;
}

silt_status writer_patch(writer *w, const splice_source *sources, size_t count,
                         const str_list *columns, str query, written_files *out, silt_error *err) {
    if (count == 0) return SILT_OK;
    arena *mem = arena_new();
    splice_job job = {.outputs = outputs_begin(w, &(put_options){.one_file = true}),
                      .lock = PTHREAD_MUTEX_INITIALIZER,
                      .turn_changed = PTHREAD_COND_INITIALIZER};
    size_t threads = job.outputs->means.threads;
    job.workers = NEW_ARRAY(mem, splice_worker *, threads);
    silt_status status = columns ? changes_open(&job, columns, query, mem, err) : SILT_OK;
    if (status == SILT_OK) status = run_all(&job, sources, count, err);
    for (size_t i = 0; i < threads; i++) worker_free(job.workers[i]);
    arena_free(mem);
    return outputs_end(job.outputs, outputs_await(job.outputs, status, err), out);
}

silt_status writer_rewrite(writer *w, const splice_source *sources, size_t count,
                           written_files *out, silt_error *err) {
    return writer_patch(w, sources, count, NULL, STR_NULL, out, err);
}
