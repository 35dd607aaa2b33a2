/* version_facts.h: for every version in the log, whether it can be rebuilt and whether its files
 * are there. It takes one pass over the log, however many versions there are.
 *
 * Ownership: results live in the arena passed in. */
#pragma once

#include "log/retention/file_needs.h"

typedef struct {
    int64_t version;
    int64_t committed_ms; /* 0 if only a checkpoint is left of it */
    bool has_checkpoint, has_files;
    str obstacle; /* why it cannot be rebuilt; absent if it can */
    int64_t missing_files;
    str missing_example;      /* a location */
    bool missing_was_removed; /* the log had let go of the example, so VACUUM was free to take it */
    int64_t first_removal_ms; /* when the first of its files left the table, or NEEDED_NOW */
} version_facts;
typedef VEC(version_facts) version_facts_list;

/* Oldest first, up to `latest`. `listing` is of the whole log. */
MUST_CHECK silt_status version_facts_read(snapshot *latest, const log_listing *listing, arena *mem,
                                          version_facts_list *out, silt_error *err);
static inline bool version_is_readable(const version_facts *facts) {
    return !facts->obstacle.ptr && facts->missing_files == 0;
}
/* The words for a version that lacks files. */
str version_missing_reason(const version_facts *facts, str root, arena *mem);
