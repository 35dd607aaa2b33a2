/* attempt.h: a transaction as the text of one version. Row ids and timestamps depend on the version
 * before, so the text is made anew after each lost race. Results live in `mem`. */
#pragma once

#include "txn/state.h"

typedef enum { ISOLATION_SNAPSHOT, ISOLATION_WRITE_SERIALIZABLE, ISOLATION_SERIALIZABLE } isolation;

isolation txn_isolation(const txn *t);
/* The statements' name if they share one, and otherwise TRANSACTION. */
const char *txn_operation(const txn *t);
/* The commit that follows `previous`, which is NULL for version 0. */
MUST_CHECK silt_status attempt_make(const txn *t, const snapshot *previous, str txn_id, arena *mem,
                                    commit_attempt *out, silt_error *err);
