/* loaded_files.h: a table's record of the files that COPY INTO has loaded.
 *
 * Each is a bookmark, set in the commit that adds its rows: every engine carries those into
 * checkpoints, and two writers that set the same one conflict. Its value is that commit's version,
 * or 0 if an early release wrote it. */
#pragma once

#include "command/command.h"

/* Negative if the file is not loaded. */
int64_t loaded_version(arena *mem, const snapshot *snap, str location);
app_txn loaded_record(arena *mem, str location);
table_function function_loaded_files;
