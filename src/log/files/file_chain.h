/* file_chain.h: a snapshot's files, worked out no sooner than someone asks. Each link holds the
 * changes since the one before it, back to a finished list, or to a segment that is yet to be read.
 *
 * Ownership: links are counted, and each holds the one before it until its own list is finished. */
#pragma once

#include "log/files/reconcile.h"
#include "log/replay/segment.h"

typedef struct file_chain file_chain;

file_chain *chain_from_list(file_list *files); /* takes the caller's reference; NULL is no files */
file_chain *chain_from_segment(const log_segment *segment); /* copies it */
file_chain *chain_extend(file_chain *previous, const file_changes *changes);
void chain_release(file_chain *chain); /* accepts NULL */

/* The segment that must be read before chain_list can be called; NULL if there is none. */
const log_segment *chain_unread(const file_chain *chain);
/* Give the files of that segment, or of this very link. Both retain `files`. */
void chain_supply_start(file_chain *chain, const file_list *files);
void chain_supply(file_chain *chain, const file_list *files);
/* Borrowed from the link. */
const file_list *chain_list(file_chain *chain, str root);
