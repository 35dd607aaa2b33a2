/* feature_traces.h: where a log still needs a feature that its table is about to lose. */
#pragma once

#include "log/log.h"
#include "protocol/feature.h"

/* The newest version from `first` on whose commit needs the feature; -1 if there is none. With
 * `and_state`, `first` also counts if the table as it stood then does. */
MUST_CHECK silt_status traces_last_version(snapshot *latest, table_feature feature, int64_t first,
                                           bool and_state, int64_t *out, silt_error *err);
/* Tombstones, in `mem`, for the files of the deletion vectors that earlier versions read. A VACUUM
 * that knows no deletion vectors would otherwise delete those at once. */
MUST_CHECK silt_status traces_vector_tombstones(snapshot *latest, arena *mem, remove_list *out,
                                                silt_error *err);
