/* cache.h: what a session remembers of each table's log. For src/log only. */
#pragma once

#include "log/listing.h"
#include "log/replay/fetched.h"

enum { CACHED_SNAPSHOTS = 4 };
/* For this long after an object store showed the latest version, a writer takes it that the commits
 * after that one have not been deleted. */
enum { LOG_TRUSTED_MS = 5000 };

/* The commit that has to expire before any clean-up is due, as last seen. */
typedef struct {
    int64_t version, timestamp_ms;
    uint64_t tag; /* 0 if nothing is known */
    bool by_file_time;
} expiry_watch;

struct delta_log {
    arena *mem;
    log_cache *cache;
    store *files;
    const monitor *watch;
    str root, folder;

    /* What the catalog last said; NULL if the log alone has the say. */
    const log_tail *tail;
    arena *tail_mem;

    snapshot *snapshots[CACHED_SNAPSHOTS]; /* the most recently used first, then NULLs */
    log_file written; /* the commit that log_put_commit last made; it has no location */

    fetched_commits *fetched;
    bool was_reused, has_committed; /* in this session */

    /* The last time that storage was asked for the latest version. */
    struct {
        int64_t version; /* -1 if there was no table */
        int64_t steady_ms;
        uint64_t tag;
        bool is_fresh; /* it was during this statement */
    } newest_seen;

    expiry_watch next_to_expire;
};

/* The newest cached snapshot at or below `version`, borrowed and not yet checked against storage;
 * NULL if there is none. */
snapshot *cache_find(const delta_log *log, int64_t version);
void cache_remember(delta_log *log, snapshot *snap); /* retains it */
void cache_forget(delta_log *log, const snapshot *snap);
/* Counts the log among those that may remember things, pushing out the least recently used. */
void cache_mark_warm(delta_log *log);
void cache_set_tail(delta_log *log, const log_tail *tail);
size_t cache_file_list_limit(const delta_log *log);
