#include "base/parallel.h"

#include "base/arena.h"
#include "base/platform.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct {
    parallel_job job;
    void *context;
    size_t count;
    atomic_size_t next;
} shared_work;

typedef struct {
    shared_work *work;
    size_t number, failed_item;
    pthread_t thread;
    silt_status status;
    silt_error error;
} worker;

static void *run_worker(void *argument) {
    worker *w = argument;
    shared_work *work = w->work;
    for (size_t item; (item = atomic_fetch_add(&work->next, 1)) < work->count;) {
        w->status = work->job(work->context, item, w->number, &w->error);
        if (w->status == SILT_OK) continue;
        w->failed_item = item;
        atomic_store(&work->next, work->count);
    }
    return NULL;
}

size_t parallel_cores(void) {
    return platform_cores();
}

silt_status parallel_for(size_t count, size_t workers, parallel_job job, void *context,
                         silt_error *err) {
    if (workers > count) workers = count;
    if (workers <= 1) {
        for (size_t item = 0; item < count; item++) TRY(job(context, item, 0, err));
        return SILT_OK;
    }
    shared_work work = {.job = job, .context = context, .count = count};
    arena *mem = arena_new();
    worker *team = NEW_ARRAY(mem, worker, workers);
    for (size_t i = 0; i < workers; i++) team[i].work = &work, team[i].number = i;

    size_t started = 1; /* where no thread can be had, fewer do the work */
    while (started < workers &&
           pthread_create(&team[started].thread, NULL, run_worker, &team[started]) == 0)
        started++;
    run_worker(&team[0]);
    const worker *first = &team[0];
    for (size_t i = 1; i < started; i++) {
        pthread_join(team[i].thread, NULL);
        if (team[i].status != SILT_OK &&
            (first->status == SILT_OK || team[i].failed_item < first->failed_item))
            first = &team[i];
    }
    silt_status status = first->status;
    if (status != SILT_OK) *err = first->error;
    arena_free(mem);
    return status;
}
