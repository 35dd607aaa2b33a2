/* errand.h: one job on a thread of its own, for work that mostly waits for a network.
 *
 * Ownership: an errand starts zeroed, and may not move or be freed between its start and a wait. */
#pragma once

#include "base/error.h"

#include <pthread.h>
#include <stdbool.h>

/* How many of them one scan or write keeps going, however many cores there are. */
enum { ERRANDS_AT_ONCE = 32 };

typedef silt_status (*errand_job)(void *context, silt_error *err);

typedef struct {
    errand_job job;
    void *context;
    pthread_t thread;
    bool has_thread;
    silt_status status;
    silt_error error;
} errand;

/* False if no thread can be had. The job has then not run. */
MUST_CHECK bool errand_start(errand *e, errand_job job, void *context);
/* Gives the job's outcome, as often as asked; SILT_OK if none was started. `err` may be NULL. */
silt_status errand_wait(errand *e, silt_error *err);
