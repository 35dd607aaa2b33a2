/* presence.h: asking storage whether the files of a table are there.
 *
 * Ownership: lives in the arena passed in. */
#pragma once

#include "base/map.h"
#include "log/files/file_record.h"
#include "log/log.h"

typedef struct {
    const delta_log *log;
    arena *mem;
    bool is_listed; /* an object store is listed once, rather than asked about each file */
    map listed;
} file_presence;

MUST_CHECK silt_status presence_open(const delta_log *log, arena *mem, file_presence *out,
                                     silt_error *err);

typedef struct {
    str data, vector; /* locations; the vector's is absent unless it has a file */
    str missing;      /* whichever of them is not there; absent if both are */
} record_files;

/* `out` lives in `scratch`. */
MUST_CHECK silt_status presence_check(const file_presence *presence, const file_record *record,
                                      arena *scratch, record_files *out, silt_error *err);
