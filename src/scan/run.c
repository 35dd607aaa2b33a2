/* Starting a run, and sharing out its row groups. */
#include "base/uri.h"
#include "log/files/vectors.h"
#include "scan/run_state.h"

/* Less than this of a file is not worth another thread. */
enum { BYTES_PER_THREAD = 64 << 10 };

static void add_source(scan_run *run, const scan_column *column) {
    column_source source = {column, NOT_STORED, 0};
    const schema_field *field = column ? column->field : NULL;
    if (field && field->physical_name.ptr && column->origin != ORIGIN_PARTITION &&
        field->type->kind != TYPE_VOID) {
        source.stored = run->stored.count;
        VEC_PUSH(run->mem, &run->stored, field);
    }
    run->needs_rows |=
        source.stored != NOT_STORED ||
        (column && (column->origin == ORIGIN_ROW || column->origin == ORIGIN_ROW_ID));
    VEC_PUSH(run->mem, &run->sources, source);
}

static void list_sources(scan_run *run) {
    const scan_request *request = &run->request;
    for (size_t i = 0; i < request->column_count; i++) {
        size_t column = request->columns[i];
        add_source(run, column == SCAN_NO_COLUMN ? NULL : &run->scan->columns.items[column]);
    }
    for (size_t i = 0; i < request->column_count; i++) {
        const scan_column *column = run->sources.items[i].column;
        run->sources.items[i].first_field = run->sources.count;
        for (size_t k = 0; column && k < column->fields.count; k++)
            add_source(run, &column->fields.items[k]);
    }
}

/* What the query's condition adds to the one that chose the files. */
static const predicate *condition_gained(const scan_run *run, arena *mem) {
    if (!run->scan->table.skipping) return NULL;
    const term *now = run->request.condition(run->request.context, mem);
    return predicate_beyond(mem, term_to_predicate(run->scan, now, mem),
                            run->use->choice->condition);
}

const predicate *run_condition_now(const scan_run *run, arena *mem) {
    if (!run->request.tightens) return run->condition;
    return predicate_and(mem, condition_gained(run, mem), run->use->choice->condition);
}

static column_stats file_bounds(const void *s, size_t file, const column_ref *column,
                                arena *scratch) {
    return scan_file_range(s, file, column, scratch).stats;
}

static silt_status choose_files(scan_run *run, silt_error *err) {
    const scan_use *use = run->use;
    const predicate *gained = condition_gained(run, run->mem);
    run->condition = predicate_and(run->mem, gained, use->choice->condition);
    TRY(scan_select_files(run->scan, use->enough ? use->enough : &use->choice->files, gained,
                          run->mem, &run->files, err));
    if (!use->is_ordered || !run->scan->table.skipping || run->files.count == 0) return SILT_OK;
    size_t *sorted = NEW_ARRAY(run->mem, size_t, run->files.count);
    run->files.items = memcpy(sorted, run->files.items, run->files.count * sizeof *sorted);
    order_by_bounds(use, sorted, run->files.count, file_bounds, run->scan);
    return SILT_OK;
}

/* Leaves `*out` NULL if no file has a vector. */
static silt_status fetch_vectors(scan_run *run, const dv_descriptor **vectors,
                                 roaring64_bitmap_t ***out, silt_error *err) {
    size_t count = run->files.count, first = 0;
    while (first < count && !vectors[first]) first++;
    if (first == count) return SILT_OK;
    *out = NEW_ARRAY(run->mem, roaring64_bitmap_t *, count);
    const scan_table *table = &run->scan->table;
    silt_status status =
        vectors_load(table->files, table->root, vectors, count, run->mem, *out, err);
    const char *hint = run->scan->options.if_missing;
    return status == SILT_NOT_FOUND && hint ? error_set(err, status, hint, "%s", err->message)
                                            : status;
}

/* All at once, since many files' vectors share one file. */
static silt_status load_vectors(scan_run *run, silt_error *err) {
    const scan *s = run->scan;
    const position_list *files = &run->files;
    if (s->options.rows) {
        roaring64_bitmap_t **given = NEW_ARRAY(run->mem, roaring64_bitmap_t *, files->count + 1);
        for (size_t i = 0; i < files->count; i++) given[i] = s->options.rows[files->items[i]];
        *(s->options.only_rows ? &run->only : &run->deleted) = given;
        return SILT_OK;
    }
    const dv_descriptor **vectors = NEW_ARRAY(run->mem, const dv_descriptor *, files->count + 1);
    for (size_t i = 0; i < files->count; i++)
        if (run_opens_file(run, files->items[i])) vectors[i] = scan_file_vector(s, files->items[i]);
    TRY(fetch_vectors(run, vectors, &run->deleted, err));
    if (!s->options.changes) return SILT_OK;
    for (size_t i = 0; i < files->count; i++) vectors[i] = s->options.changes[files->items[i]].only;
    return fetch_vectors(run, vectors, &run->only, err);
}

silt_status scan_run_start(const scan_use *use, const scan_request *request, scan_run **out,
                           silt_error *err) {
    arena *mem = arena_new();
    scan_run *run = NEW(mem, scan_run);
    *run = (scan_run){.mem = mem, .scan = use->scan, .use = use, .request = *request};
    run->store = run->scan->table.files;
    pthread_mutex_init(&run->lock, NULL);
    pthread_cond_init(&run->changed, NULL);
    run->scan->has_run = true;
    list_sources(run);
    run->request.columns = NULL;
    silt_status status = choose_files(run, err);
    if (status == SILT_OK) status = load_vectors(run, err);
    if (status != SILT_OK) {
        scan_run_free(run);
        return status;
    }
    run->is_remote = run->files.count > 0 &&
                     !location_is_local(scan_file_location(run->scan, run->files.items[0], mem));
    /* With a condition the first rows may be far in, and our own statements read all of them. */
    run->wants_more = run->condition || !run->scan->table.by_name;
    *out = run;
    return SILT_OK;
}

void scan_run_free(scan_run *run) {
    run_drop_early(run);
    for (size_t i = 0; i < RUN_WINDOW; i++) {
        errand_wait(&run->window[i].opening, NULL);
        open_file_release(run->window[i].file);
    }
    pthread_cond_destroy(&run->changed);
    pthread_mutex_destroy(&run->lock);
    arena_free(run->mem);
}

size_t scan_run_width(const scan_run *run) {
    enum { PLENTY = 4096 };
    size_t width = 0;
    for (size_t i = 0; i < run->files.count && width < PLENTY; i++) {
        int64_t size = scan_file_size(run->scan, run->files.items[i]);
        width += 1 + (size_t)(size > 0 ? size / BYTES_PER_THREAD : 0);
    }
    return width ? width : 1;
}

double scan_run_progress(scan_run *run) {
    pthread_mutex_lock(&run->lock);
    const open_file *file = run->window[run->head % RUN_WINDOW].file;
    double done = (double)run->head;
    if (file && file->group_count) done += (double)file->next_group / (double)file->group_count;
    pthread_mutex_unlock(&run->lock);
    return run->files.count ? done / (double)run->files.count : 1;
}

void run_add_worker(scan_run *run) {
    pthread_mutex_lock(&run->lock);
    run->workers++;
    pthread_mutex_unlock(&run->lock);
}

void run_remove_worker(scan_run *run) {
    pthread_mutex_lock(&run->lock);
    run->workers--;
    while (run->workers == 0 && run->requests_ahead > 0)
        pthread_cond_wait(&run->changed, &run->lock);
    pthread_mutex_unlock(&run->lock);
}

void run_want_more(scan_run *run, arena *scratch) {
    pthread_mutex_lock(&run->lock);
    run->wants_more = true;
    /* A condition that tightens is out of date here; it looks ahead with its next part. */
    if (!run->request.tightens) run_look_ahead(run, run->condition, scratch);
    pthread_mutex_unlock(&run->lock);
}

bool run_wants_file(const scan_run *run, size_t index, const predicate *condition, arena *scratch) {
    return !run->request.tightens ||
           scan_file_may_match(run->scan, run->files.items[index], condition, scratch);
}

/* Called with the lock, which it lets go of meanwhile. */
static void open_now(scan_run *run, size_t index, const predicate *condition, arena *scratch) {
    window_slot *slot = &run->window[index % RUN_WINDOW];
    *slot = (window_slot){0};
    pthread_mutex_unlock(&run->lock);
    open_file *file = NULL;
    silt_error err;
    silt_status status = monitor_check(run->scan->table.watch, &err);
    bool is_wanted = run_wants_file(run, index, condition, scratch);
    arena_reset(scratch);
    if (status == SILT_OK && is_wanted) status = open_file_new(run, index, false, &file, &err);
    pthread_mutex_lock(&run->lock);
    slot->is_ready = true;
    slot->file = file;
    if (status != SILT_OK && run->failure_status == SILT_OK) {
        run->failure_status = status;
        run->failure = err;
    }
    pthread_cond_broadcast(&run->changed);
}

open_file *run_head_file(scan_run *run) {
    for (; run->head < run->files.count; run->head++) {
        window_slot *first = &run->window[run->head % RUN_WINDOW];
        if (!first->is_ready || errand_wait(&first->opening, NULL) != SILT_OK) break;
        if (first->file && first->file->next_group < first->file->group_count) return first->file;
        open_file_release(first->file);
        *first = (window_slot){0};
    }
    return NULL;
}

run_part run_next_part(scan_run *run, open_file *head) {
    head->users++;
    return (run_part){head, head->groups[head->next_group++], run->parts++, NULL};
}

/* A file that could not be opened ahead matters only once the query has got to it. */
static void advance_head(scan_run *run, const predicate *condition, arena *scratch) {
    window_slot *first = &run->window[run->head % RUN_WINDOW];
    size_t reach = run->is_remote && run->workers < RUN_WINDOW ? run->workers : RUN_WINDOW;
    if (first->is_ready && first->opening.status == SILT_LIMIT)
        open_now(run, run->head, condition, scratch); /* there may be memory by now */
    else if (first->is_ready) run->failure_status = errand_wait(&first->opening, &run->failure);
    else if (run->next_to_open < run->files.count && run->next_to_open < run->head + reach)
        open_now(run, run->next_to_open++, condition, scratch);
    else pthread_cond_wait(&run->changed, &run->lock);
}

silt_status run_take_part(scan_run *run, const predicate *condition, arena *scratch, run_part *out,
                          silt_error *err) {
    *out = (run_part){0};
    pthread_mutex_lock(&run->lock);
    while (!out->file && run->failure_status == SILT_OK) {
        run_look_ahead(run, condition, scratch);
        open_file *head = run_head_file(run);
        if (run->early) *out = run_take_early(run, condition, scratch);
        else if (head) *out = run_next_part(run, head);
        else if (run->head == run->files.count) break;
        else advance_head(run, condition, scratch);
    }
    silt_status status = out->file ? SILT_OK : run->failure_status;
    if (status != SILT_OK) *err = run->failure;
    pthread_mutex_unlock(&run->lock);
    return status;
}

silt_status run_start_part(scan_run *run, const run_part *part, const predicate *condition,
                           parquet_reader *reader, arena *mem, parquet_row_list *ranges,
                           silt_error *err) {
    open_file *file = part->file;
    TRY(select_row_ranges(run, part, condition, mem, ranges, err));
    if (ranges->count > 0) {
        TRY(parquet_start_group(reader, file->parquet, part->group, file->columns,
                                run->stored.count, ranges, err));
        run->scan->groups_read++;
    }
    open_file_count_bytes(file, run->scan);
    return SILT_OK;
}
