/* bookmarks.h: what a table remembers of its inputs: the files that COPY INTO has loaded, and how
 * far new_changes has read. Each is an application's transaction, in the commit that holds the
 * rows: every engine carries those into checkpoints, and two writers of the same one conflict. The
 * log cannot drop one, so a bookmark is taken back by a negative version. */
#pragma once

#include "command/insert/new_rows.h"

#define BOOKMARK_LOADED "silt.copyInto:"
#define BOOKMARK_CONSUMED "silt.newChanges:"

enum { BOOKMARK_UNSET = -1 };

/* `snap` may be NULL. */
int64_t bookmark_get(const snapshot *snap, str id);
/* One that delta.setTransactionRetentionDuration never expires. Borrows `id`. */
app_txn bookmark_of(str id, int64_t version);

/* For a change that gives the table the rows of `model`, an earlier version of it or a table that
 * it is cloned from: gives it those bookmarks too. NULL is for a table that starts anew. */
void bookmarks_follow(writing *w, const snapshot *model);
