/* needs.h: what upkeep a table is due for, asked of the planners that would do it. */
#pragma once

#include "command/table/borrowers.h"

/* In the order in which to meet them. */
typedef enum { NEED_OPTIMIZE, NEED_VACUUM, NEED_CHECKPOINT, NEED_VACUUM_LOG, NEED_COUNT } need;

typedef struct {
    int64_t version, files, bytes, small_files, deleted_rows;
    struct {
        int64_t files, bytes; /* that it would replace or delete; no files, no need */
    } work[NEED_COUNT];
} table_needs;

const char *need_name(need which);
/* Changes nothing. Upkeep that the table's catalog or properties forbid is never needed.
 * Needs before `first` are not looked into. */
MUST_CHECK silt_status needs_find(command *c, const sql_table_ref *ref,
                                  const borrower_list *borrowers, need first, table_needs *out,
                                  silt_error *err);
