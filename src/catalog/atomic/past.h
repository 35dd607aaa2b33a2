/* past.h: the earlier versions of an atomic schema: reading them, and letting them go. Results live
 * in `mem`. `latest` is the version that the caller has seen; later ones are left out. */
#pragma once

#include "base/clock.h"
#include "catalog/atomic/files.h"

#define ATOMIC_LOG_RETENTION_MS (30 * MS_PER_DAY)

/* The newest `limit` entries, oldest first. */
MUST_CHECK silt_status atomic_history(const atomic_place *place, int64_t latest, size_t limit,
                                      arena *mem, atomic_entries *out, silt_error *err);
/* SILT_NOT_FOUND from these two gives the range that there is. */
MUST_CHECK silt_status atomic_state_at(const atomic_place *place, int64_t latest, int64_t version,
                                       arena *mem, atomic_state *out, silt_error *err);
MUST_CHECK silt_status atomic_version_at(const atomic_place *place, int64_t latest,
                                         int64_t timestamp_ms, arena *mem, int64_t *out,
                                         silt_error *err);
/* Deletes what is older than the version that was current at `cutoff_ms`. */
MUST_CHECK silt_status atomic_clean(const atomic_place *place, int64_t cutoff_ms, silt_error *err);
/* Deletes the whole log of a schema that is no longer atomic. */
MUST_CHECK silt_status atomic_erase_log(const atomic_place *place, arena *mem, silt_error *err);
