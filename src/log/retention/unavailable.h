/* unavailable.h: the reasons why a version cannot be read, shared by errors and reports. */
#pragma once

#include "log/replay/segment.h"

#define REASON_NO_CHECKPOINT                                                                       \
    "no checkpoint is left to rebuild it from, since earlier commits are gone from the log"

/* The error for a version that the listing of the whole log cannot rebuild. `missing` is the commit
 * that was looked for in vain, or -1. */
MUST_CHECK silt_status explain_missing_version(const delta_log *log, const log_listing *listing,
                                               int64_t version, int64_t missing, bool wanted_latest,
                                               silt_error *err);
