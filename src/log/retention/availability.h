/* availability.h: why a version cannot be read, in the words of DESCRIBE VERSIONS. */
#pragma once

#include "log/log.h"

/* Asks storage for every data file and deletion vector of `snap`. If any is gone: SILT_NOT_FOUND,
 * with the version, a missing file, the likely cause and the nearest version that works. It lists
 * the table, so call it once a read has failed, or before a RESTORE or CLONE. */
MUST_CHECK silt_status snapshot_check_files(snapshot *snap, silt_error *err);
/* The version nearest to `version` that can be rebuilt and has all its files; -1 if none is found.
 */
int64_t log_nearest_readable(delta_log *log, int64_t version);
