/* vectors.h: fetching deletion vectors, wherever their descriptors say that they are. */
#pragma once

#include "log/log.h"

#include <roaring/roaring.h>

/* Fills `out[i]` with the deleted rows of `vectors[i]`, validated; NULL where that is NULL. They
 * are fetched in parallel, and freed with `mem`. */
MUST_CHECK silt_status log_load_vectors(delta_log *log, const dv_descriptor *const *vectors,
                                        size_t count, arena *mem, roaring64_bitmap_t **out,
                                        silt_error *err);
/* The same for the table at `root`, on any thread. */
MUST_CHECK silt_status vectors_load(store *files, str root, const dv_descriptor *const *vectors,
                                    size_t count, arena *mem, roaring64_bitmap_t **out,
                                    silt_error *err);
