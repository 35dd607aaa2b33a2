/* write_behind.h: syncs the large local files that DuckDB is writing while they grow, so that the
 * sync before a commit has little left to wait for. */
#pragma once

#include "base/str.h"

typedef struct write_behind write_behind;

/* For the files that this process has open with `name_part` in their path. Lives in `mem`. NULL if
 * no thread can be had, which only costs time. */
write_behind *write_behind_start(arena *mem, const char *name_part);
/* Accepts NULL. The kernel reports a failed write to one sync only, so a failure here is final. */
MUST_CHECK silt_status write_behind_finish(write_behind *w, silt_error *err);
