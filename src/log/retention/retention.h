/* retention.h: what a table keeps, why, and until when: the facts behind DESCRIBE VERSIONS and
 * EXPLAIN RETENTION, worked out by the planners that do the deleting.
 *
 * Ownership: a survey lives in the arena passed in, and borrows the snapshot. */
#pragma once

#include "log/retention/cleanup.h"
#include "log/retention/version_facts.h"

typedef enum {
    VERSION_CURRENT,
    VERSION_RETAINED,
    VERSION_AT_RISK,
    VERSION_HISTORY_ONLY,
    VERSION_FILES_MISSING
} version_status;

typedef struct {
    version_status status;
    str reason;
    int64_t safe_until_ms; /* 0 unless it is retained or at risk */
} version_verdict;

typedef struct {
    snapshot *latest;
    cleanup_request request; /* of the clean-up that follows this session's writes */
    int64_t log_retention_ms, file_retention_ms; /* as they take effect */
    log_listing listing;
    version_facts_list versions;
    version_verdict *verdicts; /* one for each */
} retention_survey;

MUST_CHECK silt_status retention_survey_make(snapshot *latest, const upkeep_options *options,
                                             int64_t now_ms, arena *mem, retention_survey *out,
                                             silt_error *err);
const char *version_status_name(version_status status);
/* "1 day", "36 hours": in the largest unit that is exact. */
str duration_text(int64_t ms, arena *mem);
