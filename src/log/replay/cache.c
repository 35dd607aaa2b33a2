#include "log/replay/cache.h"

#include "base/map.h"
#include "base/uri.h"

enum { CACHED_TABLES = 64 };

struct log_cache {
    arena *mem;
    store *files;
    const monitor *watch;
    size_t file_list_limit;
    map logs;
    delta_log *warm[CACHED_TABLES]; /* the most recently used first; others remember nothing */
};

log_cache *log_cache_new(store *files, const monitor *watch) {
    arena *mem = arena_new();
    log_cache *cache = NEW(mem, log_cache);
    *cache = (log_cache){.mem = mem,
                         .files = files,
                         .watch = watch,
                         .file_list_limit = SIZE_MAX,
                         .logs = {.mem = arena_child(mem)}};
    return cache;
}

void log_cache_limit_file_lists(log_cache *cache, size_t bytes) {
    cache->file_list_limit = bytes;
}

size_t cache_file_list_limit(const delta_log *log) {
    return log->cache->file_list_limit;
}

static void forget_all(delta_log *log) {
    while (log->snapshots[0]) cache_forget(log, log->snapshots[0]);
    log->newest_seen.is_fresh = false;
}

static void log_free(delta_log *log) {
    forget_all(log);
    cache_set_tail(log, NULL);
    arena_free(log->mem);
}

void log_cache_free(log_cache *cache) {
    if (!cache) return;
    const map_entry *entry;
    for (size_t at = 0; (entry = map_next(&cache->logs, &at));) log_free(entry->value);
    arena_free(cache->mem);
}

void log_cache_trim(log_cache *cache, delta_log *const *held, size_t held_count) {
    if (cache->logs.count <= 2 * (CACHED_TABLES + held_count)) return;
    arena *scratch = arena_new();
    map kept = {.mem = scratch};
    for (size_t i = 0; i < held_count; i++) map_put(&kept, held[i]->root, held[i]);
    for (size_t i = 0; i < CACHED_TABLES && cache->warm[i]; i++)
        map_put(&kept, cache->warm[i]->root, cache->warm[i]);

    const map_entry *entry;
    for (size_t at = 0; (entry = map_next(&cache->logs, &at));)
        if (!map_get(&kept, entry->key)) log_free(entry->value);
    arena_reset(cache->logs.mem);
    cache->logs = (map){.mem = cache->logs.mem};
    for (size_t at = 0; (entry = map_next(&kept, &at));)
        map_put(&cache->logs, entry->key, entry->value);
    arena_free(scratch);
}

void log_cache_end_statement(log_cache *cache) {
    for (size_t i = 0; i < CACHED_TABLES && cache->warm[i]; i++)
        cache->warm[i]->newest_seen.is_fresh = false;
}

delta_log *log_open(log_cache *cache, str root) {
    delta_log *log = map_get(&cache->logs, root);
    if (log) return log;
    arena *mem = arena_new();
    log = NEW(mem, delta_log);
    *log = (delta_log){.mem = mem,
                       .cache = cache,
                       .files = cache->files,
                       .watch = cache->watch,
                       .fetched = NEW(mem, fetched_commits),
                       .root = str_copy(mem, root),
                       .folder = location_join(mem, root, STR("_delta_log"))};
    map_put(&cache->logs, log->root, log);
    return log;
}

str log_root(const delta_log *log) {
    return log->root;
}

store *log_store(const delta_log *log) {
    return log->files;
}

const monitor *log_monitor(const delta_log *log) {
    return log->watch;
}

void cache_set_tail(delta_log *log, const log_tail *tail) {
    if (tail == log->tail) return; /* callers within this layer hand the log its own copy back */
    arena *mem = tail ? arena_new() : NULL;
    log_tail *copy = NULL;
    if (tail) {
        copy = NEW(mem, log_tail);
        copy->latest_version = tail->latest_version;
        copy->latest_tag = tail->latest_tag;
        for (size_t i = 0; i < tail->commits.count; i++) {
            ratified_commit commit = tail->commits.items[i];
            commit.location = str_copy(mem, commit.location);
            VEC_PUSH(mem, &copy->commits, commit);
        }
    }
    arena_free(log->tail_mem);
    log->tail_mem = mem;
    log->tail = copy;
}

snapshot *cache_find(const delta_log *log, int64_t version) {
    snapshot *best = NULL;
    for (size_t i = 0; i < CACHED_SNAPSHOTS && log->snapshots[i]; i++) {
        int64_t cached = snapshot_version(log->snapshots[i]);
        if (cached <= version && (!best || cached > snapshot_version(best)))
            best = log->snapshots[i];
    }
    return best;
}

void cache_forget(delta_log *log, const snapshot *snap) {
    for (size_t i = 0; snap && i < CACHED_SNAPSHOTS; i++) {
        if (log->snapshots[i] != snap) continue;
        snapshot_release(log->snapshots[i]);
        for (; i + 1 < CACHED_SNAPSHOTS; i++) log->snapshots[i] = log->snapshots[i + 1];
        log->snapshots[CACHED_SNAPSHOTS - 1] = NULL;
    }
}

void cache_mark_warm(delta_log *log) {
    log_cache *cache = log->cache;
    size_t at = 0;
    while (at + 1 < CACHED_TABLES && cache->warm[at] && cache->warm[at] != log) at++;
    if (cache->warm[at] && cache->warm[at] != log) forget_all(cache->warm[at]);
    for (; at > 0; at--) cache->warm[at] = cache->warm[at - 1];
    cache->warm[0] = log;
}

void cache_remember(delta_log *log, snapshot *snap) {
    snapshot_retain(snap);
    snapshot *twin = cache_find(log, snapshot_version(snap));
    if (twin && snapshot_version(twin) == snapshot_version(snap)) cache_forget(log, twin);
    /* The newest stays, so that a walk through old versions does not slow the next write. */
    snapshot *oldest_use = log->snapshots[CACHED_SNAPSHOTS - 1];
    if (oldest_use && oldest_use == cache_find(log, INT64_MAX))
        oldest_use = log->snapshots[CACHED_SNAPSHOTS - 2];
    cache_forget(log, oldest_use);
    for (size_t i = CACHED_SNAPSHOTS - 1; i > 0; i--) log->snapshots[i] = log->snapshots[i - 1];
    log->snapshots[0] = snap;
    cache_mark_warm(log);
}
