/* replay.h: reading a run of commits, on all cores, into the changes that they make.
 *
 * Ownership: all but `files` lives in the arena passed in, which also holds one reference to the
 * pool of `files`. */
#pragma once

#include "log/files/reconcile.h"
#include "log/listing.h"

typedef struct {
    action_list head_actions; /* see head.h */
    file_changes files;
    size_t *record_ends; /* for each commit, how many records there are up to its end */
    bool only_new_files; /* nothing was removed, and no add restates a file that was there */
    int64_t in_commit_timestamp; /* the last commit's; 0 if it has none */
} log_replay;

/* SILT_NOT_FOUND if a file has gone, or was replaced, since it was listed. */
MUST_CHECK silt_status replay_commits(const delta_log *log, const log_files *commits, arena *mem,
                                      log_replay *out, silt_error *err);
/* The same for one commit that is at hand. */
MUST_CHECK silt_status replay_lines(const delta_log *log, str lines, arena *mem, log_replay *out,
                                    silt_error *err);

/* No changes yet, in a new pool that `mem` holds. */
file_changes file_changes_new(arena *mem);

/* Reads files of the log and hands each to `visit`, on several threads and in no fixed order.
 * `worker` is below parallel_cores(), and `text` dies with the call. Failures name the file. */
typedef silt_status (*log_text_visitor)(void *context, size_t index, size_t worker, str text,
                                        silt_error *err);
MUST_CHECK silt_status log_visit_files(const delta_log *log, const log_file *files, size_t count,
                                       log_text_visitor visit, void *context, silt_error *err);
