/* delete.h: DELETE as a part of another statement. */
#pragma once

#include "command/insert/new_rows.h"

typedef struct {
    int64_t deleted, copied;
} delete_counts;

/* Takes the rows that meet `condition` (bound, and calling the table `label`) out of the table:
 * declares the read and fills the writing's change, but stages nothing. If that leaves change files
 * in the change, the statement's new rows need them too. */
MUST_CHECK silt_status delete_rows(writing *w, str label, str condition, delete_counts *out,
                                   silt_error *err);
