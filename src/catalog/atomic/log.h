/* log.h: the newest state of an atomic schema's log, and adding to it. The state moves only in
 * these calls, and whatever was borrowed from it dies then. */
#pragma once

#include "catalog/atomic/files.h"

typedef struct {
    atomic_place place;
    atomic_state state;
    uint64_t tag;      /* the store's, of the entry that the state ends with */
    int64_t asked_ms;  /* when storage was last asked for newer ones, on the steady clock */
    int64_t loaded_at; /* the version at which the state was given its arena */
} atomic_log;

/* Does no I/O: there need be no log. It lives as long as `mem`. */
atomic_log *atomic_log_new(arena *mem, store *files, const monitor *watch, str schema_folder);
MUST_CHECK silt_status atomic_log_refresh(atomic_log *log, silt_error *err);
/* Whether an append must follow a refresh. In an object store, a try costs as little as a look. */
bool atomic_log_needs_look(const atomic_log *log);
/* Makes `entry` the one after the state, filling in its version, time and place in the chain. The
 * outcomes are store_put_new's. After SILT_OK, the state includes it. */
MUST_CHECK silt_status atomic_log_append(atomic_log *log, atomic_entry *entry, silt_error *err);
