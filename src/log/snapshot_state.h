/* snapshot_state.h: the inside of a snapshot, for the parts of src/log that make them. */
#pragma once

#include "log/files/file_chain.h"
#include "log/replay/head.h"
#include "log/replay/replay.h"

typedef struct {
    bool known;
    int64_t files, bytes;
} file_totals;

struct snapshot {
    shared_arena *self;
    delta_log *log;
    int64_t version;
    table_head head;
    file_chain *files;
    file_totals totals;          /* as a checksum tells them, without the list */
    int64_t in_commit_timestamp; /* 0 if there is none */

    /* The file that made this version: its commit, or a checkpoint if that is all there is. While
     * storage still has that very file, the table is the one that this snapshot was read from. */
    log_file anchor;
    bool anchor_is_checkpoint;

    bool is_uncommitted;
    snapshot *committed; /* what an uncommitted snapshot stands on, if anything */
};

/* A snapshot of `head_actions` applied to `base`, which may be NULL. It takes `files`, on failure
 * too. */
MUST_CHECK silt_status snapshot_new(delta_log *log, int64_t version, const table_head *base,
                                    const action_list *head_actions, file_chain *files,
                                    snapshot **out, silt_error *err);
/* `base`, which may be NULL, with the commits up to `version` applied. */
MUST_CHECK silt_status snapshot_advance(delta_log *log, const snapshot *base, int64_t version,
                                        const log_replay *replay, snapshot **out, silt_error *err);
void snapshot_set_anchor(snapshot *snap, const log_file *file, bool is_checkpoint);
/* NULL if the listing does not have that very file. */
const log_file *snapshot_find_anchor(const snapshot *snap, const log_listing *listing);
/* From the list if that costs no I/O, and otherwise from checksums; they may not be known. */
file_totals snapshot_totals(snapshot *snap);
/* Whether clean-up may free a version's number while a writer is about to take it. */
bool snapshot_log_is_short_lived(const snapshot *snap);
