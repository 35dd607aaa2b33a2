/* erased_history.h: what is kept of the versions that ERASE takes out of a log, and the mark that
 * it leaves on the table. docs/erasure.md describes both.
 *
 * Ownership: results live in the arena passed in. */
#pragma once

#include "log/history.h"

/* The commit that takes the rows out. It is no part of any change feed. */
#define ERASE_OPERATION "ERASE"

/* The mark: an application whose version is the first that may stay in the log, and whose time is
 * that of the last tombstone which no checkpoint may keep. */
#define ERASURE_APP "silt.erasure"

/* Saves who made each version below `latest`, when, and with what counts. Gives how many. */
MUST_CHECK silt_status erased_history_write(const snapshot *latest, size_t *count, silt_error *err);
/* Adds the saved versions to what history_read gave, and keeps the newest `limit`. */
MUST_CHECK silt_status erased_history_add(const snapshot *latest, size_t limit, arena *mem,
                                          history_entries *history, silt_error *err);
/* Whether that version is among the saved ones. False if they cannot be read. */
bool erased_history_holds(const delta_log *log, int64_t version);
/* Moves `*first` past the saved versions from there on that have nothing for a change feed. */
MUST_CHECK silt_status erased_history_skip(const snapshot *latest, int64_t *first, silt_error *err);
