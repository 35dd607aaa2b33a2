/* monitor.h: how long work is stopped, and how it speaks to the user. A session has one, and lends
 * it to the layers below. Every function accepts NULL, for work that nobody watches. */
#pragma once

#include "base/error.h"

#include <stdatomic.h>

typedef struct {
    atomic_bool interrupted;
    /* Called on the statement's thread only. */
    void (*warn)(void *context, const char *message);
    /* One line of the DeltaKernel log; NULL while that is off. May be called from any thread. */
    void (*trace)(void *context, const char *message);
    void *context;
} monitor;

/* SILT_INTERRUPTED once the user has cancelled the statement. */
MUST_CHECK silt_status monitor_check(const monitor *m, silt_error *err);
/* Sleeps, but wakes to return SILT_INTERRUPTED. */
MUST_CHECK silt_status monitor_sleep(const monitor *m, int64_t ms, silt_error *err);
void monitor_warn(const monitor *m, const char *format, ...) PRINTF_LIKE(2, 3);
void monitor_trace(const monitor *m, const char *format, ...) PRINTF_LIKE(2, 3);
