/* Looking ahead in an object store: files are opened, and row groups fetched, before their turn.
 *
 * Workers start the errands, whenever they take a part or wait for one. So nothing more is fetched
 * for a query that has stopped asking, and only workers call back into the query. */
#include "scan/run_state.h"
#include "store/ahead.h"

enum {
    MOST_EARLY_PARTS = 256,
    /* A query may end early, so the bytes ahead start at this, and grow with those that it used. */
    FIRST_BYTES_AHEAD = 32 << 20,
};

struct early_part {
    early_part *next;
    arena *mem;
    scan_run *run;
    run_part part;
    size_t file_index, claimed, requests;
    const predicate *condition;
    errand fetching;
    bool is_ready;
    parquet_reader *reader; /* NULL if the worker is to start the part itself */
    parquet_row_list ranges;
};

static bool claim(scan_run *run, size_t bytes) {
    if (run->bytes_ahead + bytes > FIRST_BYTES_AHEAD + 2 * run->bytes_used ||
        !store_claim_ahead(run->store, bytes))
        return false;
    run->bytes_ahead += bytes;
    return true;
}

void run_release_ahead(scan_run *run, size_t bytes) {
    run->bytes_ahead -= bytes;
    store_release_ahead(run->store, bytes);
}

void run_use_ahead(scan_run *run, size_t bytes) {
    run->bytes_used += bytes;
    run_release_ahead(run, bytes);
}

static void end_errand(scan_run *run, size_t requests, bool *is_ready) {
    pthread_mutex_lock(&run->lock);
    *is_ready = true;
    run->requests_ahead -= requests;
    pthread_cond_broadcast(&run->changed);
    pthread_mutex_unlock(&run->lock);
}

/* A top-N's bound may rule out all that is left, so it has to earn its depth. */
static size_t depth(const scan_run *run, size_t most) {
    size_t earned = (run->parts - run->early_count) / 2;
    return run->request.tightens && earned < most ? earned : most;
}

/* --- Files --- */

static silt_status open_early(void *context, silt_error *err) {
    window_slot *slot = context;
    scan_run *run = slot->run;
    open_file *file = NULL;
    silt_status status = open_file_new(run, slot->index, true, &file, err);
    if (file) file->claimed = slot->claimed;
    else run_release_ahead(run, slot->claimed);
    pthread_mutex_lock(&run->lock);
    slot->file = file;
    pthread_mutex_unlock(&run->lock);
    end_errand(run, 1, &slot->is_ready);
    return status;
}

/* Whatever is unusual about a file is left to the worker that gets to it. */
static bool start_file(scan_run *run, const predicate *condition, arena *scratch) {
    size_t index = run->next_to_open, oldest = run->early ? run->early->file_index : run->head;
    if (index == run->files.count || index >= oldest + depth(run, RUN_WINDOW)) return false;
    size_t position = run->files.items[index];
    window_slot *slot = &run->window[index % RUN_WINDOW];
    if (!run_wants_file(run, index, condition, scratch)) {
        slot->is_ready = true;
        run->next_to_open++;
        return true;
    }
    str location = scan_file_location(run->scan, position, scratch);
    size_t bytes = parquet_open_bytes(location, scan_file_size(run->scan, position));
    silt_error ignored;
    if (!run_opens_file(run, position) ||
        run->request.check_access(run->request.context, location, &ignored) != SILT_OK ||
        !claim(run, bytes))
        return false;
    *slot = (window_slot){.run = run, .index = index, .claimed = bytes};
    if (!errand_start(&slot->opening, open_early, slot)) {
        run_release_ahead(run, bytes);
        return false;
    }
    run->requests_ahead++;
    run->next_to_open++;
    return true;
}

/* --- Row groups --- */

static silt_status fetch_early(void *context, silt_error *err) {
    early_part *early = context;
    scan_run *run = early->run;
    early->reader = parquet_reader_new(&run->request.memory);
    silt_status status = run_start_part(run, &early->part, early->condition, early->reader,
                                        early->mem, &early->ranges, err);
    if (status != SILT_OK || early->ranges.count == 0) {
        parquet_leave_group(early->reader);
        run_release_ahead(run, early->claimed);
        early->claimed = 0;
    }
    end_errand(run, early->requests, &early->is_ready);
    return status;
}

static bool start_part(scan_run *run, arena *scratch) {
    open_file *file = run_head_file(run);
    if (!file || !file->parquet || run->early_count >= depth(run, MOST_EARLY_PARTS)) return false;
    parquet_cost cost = parquet_start_cost(file->parquet, file->groups[file->next_group],
                                           file->columns, run->stored.count, scratch);
    if (!claim(run, cost.bytes)) return false;
    arena *mem = arena_new();
    early_part *early = NEW(mem, early_part);
    *early = (early_part){.mem = mem,
                          .run = run,
                          .part = run_next_part(run, file),
                          .file_index = run->head,
                          .claimed = cost.bytes,
                          .requests = cost.requests,
                          .condition = cost.requests ? run_condition_now(run, mem) : NULL};
    if (cost.requests && errand_start(&early->fetching, fetch_early, early))
        run->requests_ahead += cost.requests;
    else early->is_ready = true;
    *(run->early ? &run->last_early->next : &run->early) = early;
    run->last_early = early;
    run->early_count++;
    return true;
}

void run_look_ahead(scan_run *run, const predicate *condition, arena *scratch) {
    bool started = run->is_remote && run->wants_more;
    while (started && run->requests_ahead < ERRANDS_AT_ONCE && run->failure_status == SILT_OK) {
        started = start_part(run, scratch) || start_file(run, condition, scratch);
        arena_reset(scratch);
    }
}

/* --- Handing over --- */

run_part run_take_early(scan_run *run, const predicate *condition, arena *scratch) {
    early_part *early = run->early;
    run->early = early->next;
    run->early_count--;
    for (run_look_ahead(run, condition, scratch); !early->is_ready;
         run_look_ahead(run, condition, scratch))
        pthread_cond_wait(&run->changed, &run->lock);
    run_part part = early->part;
    part.early = early;
    return part;
}

static void free_early(early_part *early) {
    errand_wait(&early->fetching, NULL);
    parquet_reader_free(early->reader);
    run_use_ahead(early->run, early->claimed);
    arena_free(early->mem);
}

silt_status early_part_adopt(early_part *early, parquet_reader **reader, arena *mem,
                             parquet_row_list *ranges, bool *is_started, silt_error *err) {
    silt_status status = errand_wait(&early->fetching, err);
    *is_started = status == SILT_OK && early->reader;
    if (*is_started && early->ranges.count) {
        for (size_t i = 0; i < early->ranges.count; i++)
            VEC_PUSH(mem, ranges, early->ranges.items[i]);
        parquet_reader_free(*reader);
        *reader = early->reader;
        early->reader = NULL;
    }
    free_early(early);
    return status == SILT_LIMIT ? SILT_OK : status; /* there may be memory by now */
}

void run_drop_early(scan_run *run) {
    while (run->early) {
        early_part *early = run->early;
        open_file *file = early->part.file;
        run->early = early->next;
        free_early(early);
        open_file_release(file);
    }
}
