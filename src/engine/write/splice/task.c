#include "base/uri.h"
#include "engine/data_file.h"
#include "engine/write/splice/job.h"

struct splice_worker {
    arena *mem, *file_memory;
    splice_job *job;
    splice_task *task;
    parquet_reader *reader;
    parquet_encoder *encoder;
    change_reader *changes;
    const parquet_column **copied, **decoded;
    size_t *positions; /* of those that are decoded */
    size_t decoded_count;
    uint64_t listed[VECTOR_ROWS];
    uint32_t rows[VECTOR_ROWS];
};

static splice_worker *worker_new(splice_job *job) {
    const outputs *o = job->outputs;
    arena *mem = arena_new();
    splice_worker *w = NEW(mem, splice_worker);
    w->mem = mem;
    w->file_memory = arena_child(mem);
    w->job = job;
    w->reader = parquet_reader_new(&o->means.memory);
    w->encoder = parquet_encoder_new(o->layout, &o->means.memory);
    w->changes = job->input ? change_reader_new(job, mem) : NULL;
    w->copied = NEW_ARRAY(mem, const parquet_column *, o->fields.count);
    w->decoded = NEW_ARRAY(mem, const parquet_column *, o->fields.count);
    w->positions = NEW_ARRAY(mem, size_t, o->fields.count);
    return w;
}

void worker_free(splice_worker *w) {
    if (!w) return;
    parquet_reader_free(w->reader);
    parquet_encoder_free(w->encoder);
    arena_free(w->mem);
}

silt_status source_open(const outputs *o, const splice_source *source, bool is_ahead, arena *mem,
                        open_source *out, silt_error *err) {
    const write_target *table = &o->writer->target;
    str location = location_resolve(mem, table->root, source->file.path);
    parquet_source logged = {location, source->file.size, table->metadata->id,
                             source->file.modification_time, is_ahead ? &o->means.memory : NULL};
    TRY(data_file_open_logged(o->writer->engine, o->writer->files, &logged, mem, &out->file, err));
    if (source->rows && !roaring64_bitmap_is_empty(source->rows) &&
        roaring64_bitmap_maximum(source->rows) >= (uint64_t)parquet_row_count(out->file))
        return error_set(err, SILT_CORRUPT, NULL,
                         "data file \"%.*s\" has fewer rows than the log of table \"%.*s\" says",
                         STR_ARG(location), STR_ARG(table->name));
    out->columns = NEW_ARRAY(mem, const parquet_column *, o->fields.count);
    for (size_t i = 0; i < o->fields.count; i++)
        TRY(parquet_find_column(out->file, &o->fields.items[i], table->schema->mapping,
                                &out->columns[i], err));
    return SILT_OK;
}

/* Tasks start in order, so the ones that this waits for are running. False once any has failed. */
static bool await_turn(const splice_worker *w) {
    splice_job *job = w->job;
    pthread_mutex_lock(&job->lock);
    while (!job->has_failed && w->task->target->turn != w->task->turn)
        pthread_cond_wait(&job->turn_changed, &job->lock);
    bool is_going_on = !job->has_failed;
    pthread_mutex_unlock(&job->lock);
    return is_going_on;
}

/* Appends what was encoded, with what `copy` names if that is not NULL. */
static silt_status end_group(splice_worker *w, const parquet_copy *copy, silt_error *err) {
    encoded_group *group;
    silt_status status = parquet_encoder_finish(w->encoder, &group, err);
    if (status == SILT_OK && copy) status = parquet_copy_chunks(copy, &group, err);
    if (status == SILT_OK && group && await_turn(w))
        status = series_append(w->task->target->files, group, err);
    encoded_group_free(group);
    return status;
}

/* The source's listed rows among `rows`, into `w->listed`. */
static size_t find_listed(splice_worker *w, const splice_source *source, parquet_rows rows) {
    uint64_t first = (uint64_t)rows.first, end = first + (uint64_t)rows.count;
    if (!source->rows) return 0;
    uint64_t count = roaring64_bitmap_range_cardinality(source->rows, first, end);
    if (count == 0) return 0;
    roaring64_iterator_t *at = roaring64_iterator_create(source->rows);
    roaring64_iterator_move_equalorlarger(at, first);
    roaring64_iterator_read(at, w->listed, count);
    roaring64_iterator_free(at);
    return count;
}

/* Leaves in `w->rows` those to keep, or for a patch those to change. It may take fewer `rows`. */
static silt_status choose_rows(splice_worker *w, parquet_rows *rows, size_t listed, size_t *count,
                               silt_error *err) {
    *count = 0;
    if (!w->changes) {
        for (size_t row = 0, next = 0; row < (size_t)rows->count; row++) {
            if (next < listed && w->listed[next] == (uint64_t)rows->first + row) next++;
            else w->rows[(*count)++] = (uint32_t)row;
        }
        return SILT_OK;
    }
    TRY(changes_at_hand(w->changes, &w->task->changes, count, err));
    if (*count < listed) rows->count = (int64_t)w->listed[*count] - rows->first;
    else *count = listed;
    for (size_t i = 0; i < *count; i++)
        w->rows[i] = (uint32_t)(w->listed[i] - (uint64_t)rows->first);
    return SILT_OK;
}

static silt_status encode_rows(splice_worker *w, const splice_source *source, parquet_rows *rows,
                               silt_error *err) {
    size_t listed = find_listed(w, source, *rows), count = 0;
    if (listed) TRY(choose_rows(w, rows, listed, &count, err));
    if (listed && count == 0) return SILT_OK;
    for (size_t i = 0; i < w->decoded_count; i++) {
        size_t position = w->positions[i];
        const column_vector *old;
        TRY(parquet_read(w->reader, i, *rows, &old, err));
        if (listed && !w->changes)
            TRY(parquet_encode_rows(w->encoder, position, old, w->rows, count, err));
        else if (listed && w->job->change_of[position] != SIZE_MAX)
            TRY(changes_encode(w->changes, w->encoder, position, old, w->rows, count, err));
        else TRY(parquet_encode_column(w->encoder, position, old, err));
    }
    if (w->changes) changes_skip(w->changes, count);
    return SILT_OK;
}

/* Gives whether any column is copied. */
static bool choose_columns(splice_worker *w, splice_part part) {
    const splice_job *job = w->job;
    const outputs *o = job->outputs;
    w->decoded_count = 0;
    for (size_t i = 0; i < o->fields.count; i++) {
        const parquet_column *column = part.opened->columns[i];
        bool changes = w->task->changes.first && job->change_of[i] != SIZE_MAX;
        bool is_copied =
            w->task->keeps_group && !changes && parquet_can_copy(o->layout, i, column, part.group);
        w->copied[i] = is_copied ? column : NULL;
        if (is_copied) continue;
        w->positions[w->decoded_count] = i;
        w->decoded[w->decoded_count++] = column;
    }
    return w->decoded_count < o->fields.count;
}

static silt_status take_group(splice_worker *w, splice_part part, silt_error *err) {
    const outputs *o = w->job->outputs;
    const parquet_file *file = part.opened->file;
    parquet_rows all = parquet_group_rows(file, part.group);
    bool copies = choose_columns(w, part);
    if (w->decoded_count && all.count)
        TRY(parquet_start_group(w->reader, file, part.group, w->decoded, w->decoded_count, NULL,
                                err));
    for (int64_t done = 0; w->decoded_count && done < all.count;) {
        int64_t left = all.count - done;
        parquet_rows rows = {all.first + done, left < VECTOR_ROWS ? left : VECTOR_ROWS};
        TRY(monitor_check(o->writer->engine->watch, err));
        TRY(encode_rows(w, part.source, &rows, err));
        done += rows.count;
        /* The margin spares a task that is a little over a group from ending in a tiny one. */
        if (!copies && (parquet_encoder_rows(w->encoder) >= 2 * o->group_rows ||
                        parquet_encoder_bytes(w->encoder) >= o->group_bytes))
            TRY(end_group(w, NULL, err));
    }
    if (!copies) return SILT_OK;
    parquet_copy copy = {o->layout, &o->means.memory, w->reader, file, part.group, w->copied};
    return end_group(w, &copy, err);
}

/* `opened` is NULL unless that was done ahead. */
static silt_status take_small_file(splice_worker *w, const splice_source *source,
                                   const open_source *opened, silt_error *err) {
    open_source own;
    if (!opened) TRY(source_open(w->job->outputs, source, false, w->file_memory, &own, err));
    if (!opened) opened = &own;
    for (size_t group = 0; group < parquet_group_count(opened->file); group++)
        TRY(take_group(w, (splice_part){source, opened, group}, err));
    return SILT_OK;
}

static silt_status take_part(splice_worker *w, size_t index, silt_error *err) {
    splice_part part = w->task->parts.items[index];
    part_fetches *ahead = w->job->ahead;
    const open_source *opened = NULL;
    if (ahead) TRY(fetches_take(ahead, w->task->first_part + index, &opened, err));
    silt_status status =
        part.opened ? take_group(w, part, err) : take_small_file(w, part.source, opened, err);
    parquet_leave_group(w->reader);
    arena_reset(w->file_memory);
    if (ahead) fetches_release(ahead, w->task->first_part + index);
    return status;
}

static silt_status take_task(splice_worker *w, silt_error *err) {
    const splice_task *task = w->task;
    for (size_t i = 0; i < task->parts.count; i++) TRY(take_part(w, i, err));
    TRY(end_group(w, NULL, err));
    return await_turn(w) && task->is_last ? series_close(task->target->files, err) : SILT_OK;
}

silt_status task_run(void *context, size_t item, size_t worker, silt_error *err) {
    splice_job *job = context;
    if (!job->workers[worker]) job->workers[worker] = worker_new(job);
    splice_worker *w = job->workers[worker];
    w->task = &job->tasks.items[item];
    silt_status status = take_task(w, err);
    pthread_mutex_lock(&job->lock);
    job->has_failed |= status != SILT_OK;
    w->task->target->turn++;
    pthread_cond_broadcast(&job->turn_changed);
    pthread_mutex_unlock(&job->lock);
    return status;
}
