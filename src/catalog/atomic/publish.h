/* publish.h: a commit's two places in its table's folder: where it waits to be ratified, and the
 * Delta log, where other engines find it. `root` is the table's location. */
#pragma once

#include "catalog/atomic/entry.h"
#include "store/store.h"

str atomic_staged_location(str root, str staged, arena *mem);
/* Stores `lines` durably, and makes them the table's next version, with a new name in `mem`. The
 * version before must be in the log, and is durable there too afterwards. */
MUST_CHECK silt_status atomic_stage(store *files, str root, str lines, arena *mem,
                                    atomic_table *table, silt_error *err);
/* Looks for the table's version in the log, and notes its tag if it is there. */
MUST_CHECK silt_status atomic_find_published(store *files, str root, atomic_table *table,
                                             arena *mem, store_entry *out, silt_error *err);
/* Puts it there, unless another writer has. `lines` is the commit, or absent if not at hand. */
MUST_CHECK silt_status atomic_publish(store *files, str root, atomic_table *table, str lines,
                                      arena *mem, store_entry *out, silt_error *err);
/* The two together, where it is not known to be there. */
MUST_CHECK silt_status atomic_ensure_published(store *files, str root, atomic_table *table,
                                               arena *mem, silt_error *err);
