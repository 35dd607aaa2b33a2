/* auto_compact.h: delta.autoOptimize.autoCompact. */
#pragma once

#include "session/aftermath.h"

/* Compacts the partitions that the write added to, if the table asks for that and they have many
 * small files. A failure is a warning. */
void auto_compact(session *s, const finished_write *write);
