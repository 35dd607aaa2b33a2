#include "store/ahead.h"
#include "engine/write/splice/job.h"

/* How far a worker looks beyond its own part. */
enum { PARTS_AHEAD = 2 * ERRANDS_AT_ONCE };

typedef struct {
    part_fetches *all;
    splice_part part;
    bool is_begun; /* by an errand, or by its worker */
    /* The rest is set once an errand has been started. */
    arena *mem;
    errand *fetching;
    parquet_cost cost;
    open_source opened; /* a small file */
} part_fetch;

struct part_fetches {
    const outputs *outputs;
    atomic_size_t requests;
    pthread_mutex_t lock; /* over the starting of parts */
    VEC(part_fetch) parts;
};

static silt_status fetch_small_file(part_fetch *f, silt_error *err) {
    TRY(source_open(f->all->outputs, f->part.source, true, f->mem, &f->opened, err));
    for (size_t group = 0; group < parquet_group_count(f->opened.file); group++)
        TRY(parquet_hold_group(f->opened.file, group, err));
    return SILT_OK;
}

static silt_status fetch(void *context, silt_error *err) {
    part_fetch *f = context;
    silt_status status = f->part.opened
                             ? parquet_hold_group(f->part.opened->file, f->part.group, err)
                             : fetch_small_file(f, err);
    f->all->requests -= f->cost.requests;
    return status;
}

static void release(part_fetch *f) {
    if (!f->mem) return;
    errand_wait(f->fetching, NULL);
    if (f->part.opened) parquet_drop_group(f->part.opened->file, f->part.group);
    arena_free(f->mem);
    f->mem = NULL;
    store_release_ahead(f->all->outputs->writer->files, f->cost.bytes);
}

/* False if there is no room for it now. */
static bool start(part_fetch *f) {
    part_fetches *all = f->all;
    store *files = all->outputs->writer->files;
    f->cost = f->part.opened ? parquet_hold_cost(f->part.opened->file, f->part.group)
                             : (parquet_cost){(size_t)f->part.source->file.size, 1};
    if (!f->cost.requests || f->cost.bytes > store_ahead_allowance(files)) return true;
    if (all->requests >= ERRANDS_AT_ONCE || !store_claim_ahead(files, f->cost.bytes)) return false;
    f->mem = arena_new();
    f->fetching = NEW(f->mem, errand);
    all->requests += f->cost.requests;
    f->is_begun = errand_start(f->fetching, fetch, f);
    if (f->is_begun) return true;
    all->requests -= f->cost.requests;
    release(f);
    return false;
}

static void release_all(void *handle) {
    part_fetches *all = handle;
    for (size_t i = 0; i < all->parts.count; i++) release(&all->parts.items[i]);
}

part_fetches *fetches_new(splice_job *job, arena *mem) {
    part_fetches *all = NEW(mem, part_fetches);
    *all = (part_fetches){.outputs = job->outputs, .lock = PTHREAD_MUTEX_INITIALIZER};
    for (size_t t = 0; t < job->tasks.count; t++) {
        splice_task *task = &job->tasks.items[t];
        task->first_part = all->parts.count;
        for (size_t i = 0; i < task->parts.count; i++)
            VEC_PUSH(mem, &all->parts, (part_fetch){.all = all, .part = task->parts.items[i]});
    }
    arena_defer(mem, release_all, all);
    return all;
}

silt_status fetches_take(part_fetches *all, size_t number, const open_source **opened,
                         silt_error *err) {
    part_fetch *own = &all->parts.items[number];
    pthread_mutex_lock(&all->lock);
    for (size_t i = number; i < all->parts.count && i <= number + PARTS_AHEAD; i++)
        if (!all->parts.items[i].is_begun && !start(&all->parts.items[i])) break;
    own->is_begun = true;
    pthread_mutex_unlock(&all->lock);

    silt_status status = own->mem ? errand_wait(own->fetching, err) : SILT_OK;
    if (status != SILT_OK) release(own);
    *opened = own->mem && own->opened.file ? &own->opened : NULL;
    return status == SILT_LIMIT ? SILT_OK : status; /* a worker reads with less memory */
}

void fetches_release(part_fetches *all, size_t number) {
    release(&all->parts.items[number]);
}
