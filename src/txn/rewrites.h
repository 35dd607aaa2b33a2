/* rewrites.h: saving an OPTIMIZE from winners that changed its files. Each of its rewrites stands
 * or falls alone. Where rows kept their order, those that a winner deleted from an old file are
 * marked as deleted in the new one; any other rewrite that a winner touched is given up. */
#pragma once

#include "txn/conflict.h"

/* Learns the rewrites of a change that has just been folded into the transaction. */
void rewrites_stage(txn *t, const txn_change *change);
/* For a winner's change to a file that `ours->rewrite` replaces. Does no I/O. */
void rewrites_follow(txn *t, file_entry *ours, const winner *w, const won_file *theirs);
/* Before each try: writes the deletion vectors that the winners so far call for. SILT_CONFLICT if
 * no rewrite is left. */
MUST_CHECK silt_status rewrites_settle(txn *t, arena *mem, silt_error *err);
