/* aftermath.h: upkeep that follows a transaction's commits, before its last statement returns.
 *
 * Ownership: all of it lives until that statement ends. */
#pragma once

#include "session/session.h"
#include "txn/txn.h"

/* A commit that wrote new files. */
typedef struct {
    str name; /* for messages */
    unsigned forbidden;
    txn_outcome outcome;
    struct named_table *handle; /* the session's own */
} finished_write;

/* It cannot fail: the write stands. */
typedef void write_hook(session *s, const finished_write *write);

/* Opens the table for writing again, at its latest version. session_commit_last commits. */
MUST_CHECK silt_status session_reopen(session *s, const finished_write *write, session_table *out,
                                      silt_error *err);
