/* parallel.h: one job over many items, on several threads. */
#pragma once

#include "base/error.h"

/* `worker` is below the number of workers, and is the same for all calls on one thread. */
typedef silt_status (*parallel_job)(void *context, size_t item, size_t worker, silt_error *err);

size_t parallel_cores(void);
/* Runs `job` on items 0 to count - 1, on at most `workers` threads, the caller's among them. After
 * a failure no further item starts, and the failure of the lowest item is returned. */
MUST_CHECK silt_status parallel_for(size_t count, size_t workers, parallel_job job, void *context,
                                    silt_error *err);
