/* handles.h: what the public handles hold, and the frame that every public call runs in. */
#pragma once

#include "base/reserve.h"
#include "command/command.h"
#include "engine/results/cursor.h"

#include <sys/types.h>

struct silt_session {
    session *session;
    pid_t process;     /* DuckDB's threads do not survive a fork */
    silt_result *open; /* the result that can still give rows, if any */
    shortage_listener listener;
    atomic_bool is_short_of_memory; /* since the statement began */
};

/* Starts a statement, which ends the result before it. */
MUST_CHECK silt_status api_begin(silt_session *handle, command *out, silt_error *err);
/* Ends the statement with the command's `status`, and runs its answer. `out` may be NULL. */
MUST_CHECK silt_status api_finish(silt_session *handle, command *c, silt_status status,
                                  silt_result **out, silt_error *err);
/* After a statement that ended a transaction, makes the changes that waited for it to commit. */
MUST_CHECK silt_status api_catch_up(silt_session *handle, silt_error *err);
/* Computes and drops the rows that are left. */
MUST_CHECK silt_status api_drain_result(silt_result *result, silt_error *err);
/* Stops the open result, if any. Reading it further gives an error that says `why`. */
void api_cut_result(silt_session *handle, const char *why);
bool api_was_forked(const silt_session *handle);
/* From now on, running out of memory interrupts the session's statement... */
void api_watch_memory(silt_session *handle);
/* ...and this gives such an interrupt its true cause. */
MUST_CHECK silt_status api_name_shortage(const silt_session *handle, silt_status status,
                                         silt_error *err);
