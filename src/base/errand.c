#include "base/errand.h"

static void *run(void *argument) {
    errand *e = argument;
    e->status = e->job(e->context, &e->error);
    return NULL;
}

bool errand_start(errand *e, errand_job job, void *context) {
    e->job = job;
    e->context = context;
    e->has_thread = pthread_create(&e->thread, NULL, run, e) == 0;
    return e->has_thread;
}

silt_status errand_wait(errand *e, silt_error *err) {
    if (e->has_thread) pthread_join(e->thread, NULL);
    e->has_thread = false;
    if (e->status != SILT_OK && err) *err = e->error;
    return e->status;
}
