/* clone.h: the copying that a deep clone does. */
#pragma once

#include "command/insert/new_rows.h"

/* The change's adds are files of `source`. Copies them and their deletion vectors into the
 * writing's table, and makes the adds name the copies. */
MUST_CHECK silt_status clone_copy_files(writing *w, const session_table *source, silt_error *err);
