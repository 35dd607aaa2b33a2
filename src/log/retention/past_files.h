/* past_files.h: what a log still says of files that have left its table, and of why they left.
 *
 * Ownership: lives in the arena passed in. */
#pragma once

#include "base/map.h"
#include "log/log.h"

typedef struct {
    map files;           /* add_file by location: data and change files, with no deletion vector */
    str_list predicates; /* as logged */
    /* Some may have a column that the latest schema does not find, or the log is damaged. */
    bool has_unknowns;
} past_files;

MUST_CHECK silt_status past_files_read(snapshot *latest, arena *mem, past_files *out,
                                       silt_error *err);
