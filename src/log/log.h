/* log.h: the way in to a table's log. A session has one cache, which holds a `delta_log` for each
 * table root, which hands out snapshots. Every load asks storage what is there now and reads only
 * what the cache lacks, so no answer is stale: not after a clean-up, nor after the table was
 * deleted and made again.
 *
 * Ownership: the cache borrows the store and the monitor. A log lives until the
 * cache is trimmed. Release every snapshot before freeing the cache. One thread at a time uses a
 * cache. */
#pragma once

#include "base/monitor.h"
#include "log/snapshot.h"
#include "store/store.h"

typedef struct log_cache log_cache;

/* A commit that a catalog has ratified, and that may not be published in the log yet. */
typedef struct {
    int64_t version;
    str location; /* absolute, as a rule in _delta_log/_staged_commits */
    int64_t size, timestamp_ms;
} ratified_commit;

/* What a catalog says of its table. Functions that take one copy what they keep. NULL stands for a
 * table that no catalog manages; a catalog-managed table is then refused with SILT_DENIED. */
typedef struct log_tail {
    int64_t latest_version;
    VEC(ratified_commit) commits; /* in any order */
    /* The store's tag of the latest commit, if the catalog has seen it in the log; else 0. */
    uint64_t latest_tag;
} log_tail;

log_cache *log_cache_new(store *files, const monitor *watch);
void log_cache_free(log_cache *cache); /* accepts NULL */
/* The most memory that one version's list of files may take. At first there is no limit. */
void log_cache_limit_file_lists(log_cache *cache, size_t bytes);
/* Call between statements: what storage said during the last one no longer counts as fresh. */
void log_cache_end_statement(log_cache *cache);
/* May free the logs that were not used lately, but for `held`: those of all unreleased snapshots.
 */
void log_cache_trim(log_cache *cache, delta_log *const *held, size_t held_count);
/* Does no I/O: the table need not exist. `root` is a location (base/uri.h), and is copied. */
delta_log *log_open(log_cache *cache, str root);

str log_root(const delta_log *log);
store *log_store(const delta_log *log);
const monitor *log_monitor(const delta_log *log);
/* "<root>/_delta_log/<version in 20 digits>.json" */
str log_commit_location(const delta_log *log, int64_t version, arena *mem);

/* Each gives a snapshot that silt can read, or says by name why it cannot; the caller releases it.
 * SILT_NOT_FOUND from log_latest means exactly that there is no table. From the others it may also
 * mean no such version, and the message gives the reason and the range that exists. */
MUST_CHECK silt_status log_latest(delta_log *log, const log_tail *tail, snapshot **out,
                                  silt_error *err);
MUST_CHECK silt_status log_at_version(delta_log *log, const log_tail *tail, int64_t version,
                                      snapshot **out, silt_error *err);
/* The version that was current at that instant. An instant in the future is refused. */
MUST_CHECK silt_status log_at_timestamp(delta_log *log, const log_tail *tail, int64_t timestamp_ms,
                                        snapshot **out, silt_error *err);

/* `base` with uncommitted actions on top, given as the lines of a commit file: a transaction's view
 * of its own writes. A NULL `base` is a table being created. Its version is the one after
 * `base`'s. Does no I/O, and leaves the cache as it is. */
MUST_CHECK silt_status snapshot_with_actions(delta_log *log, snapshot *base, str lines,
                                             snapshot **out, silt_error *err);
