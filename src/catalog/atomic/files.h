/* files.h: the files of an atomic schema's log: their names, and listing and reading them. Results
 * live in `mem`. */
#pragma once

#include "catalog/atomic/state.h"
#include "store/store.h"

#define ATOMIC_LOG_FOLDER "_schema.log"

typedef struct {
    store *files;
    const monitor *watch;
    str schema_folder, folder;
} atomic_place;

typedef struct {
    int64_t version;
    str location;
    int64_t modified_ms;
    uint64_t tag;
} atomic_file;
typedef VEC(atomic_file) atomic_files;
typedef VEC(atomic_entry) atomic_entries;

typedef struct {
    atomic_files entries, summaries; /* in version order */
} atomic_listing;

str atomic_entry_location(const atomic_place *place, int64_t version, arena *mem);
str atomic_summary_location(const atomic_place *place, int64_t version, arena *mem);
MUST_CHECK silt_status atomic_list(const atomic_place *place, int64_t first, arena *mem,
                                   atomic_listing *out, silt_error *err);
/* Appends to `out`. SILT_NOT_FOUND if one has gone, and SILT_CORRUPT names one that is damaged. */
MUST_CHECK silt_status atomic_read(const atomic_place *place, const atomic_file *files,
                                   size_t count, arena *mem, atomic_entries *out, silt_error *err);
MUST_CHECK silt_status atomic_read_one(const atomic_place *place, int64_t version, str location,
                                       arena *mem, atomic_entry *out, silt_error *err);
/* Applies entries that must follow on from the state, each from the one before. */
MUST_CHECK silt_status atomic_replay(const atomic_place *place, const atomic_entry *entries,
                                     size_t count, atomic_state *state, silt_error *err);

/* The summary that the hint names; -1 if there is none, or it makes no sense. */
MUST_CHECK silt_status atomic_read_hint(const atomic_place *place, arena *mem, int64_t *out,
                                        silt_error *err);
/* Fine if it is there already. With `is_newest`, the hint is pointed at it. */
MUST_CHECK silt_status atomic_write_summary(const atomic_place *place, const atomic_state *state,
                                            bool is_newest, arena *mem, silt_error *err);
