/* returning.h: RETURNING. Its rows are computed before the change is staged, so that an expression
 * which fails changes nothing, and are handed out only once the statement has ended well.
 *
 * Ownership: all of it lives until the statement ends. */
#pragma once

#include "command/command.h"

typedef struct {
    str list; /* bound; absent if the statement has no RETURNING */
    str label;
    bool is_merge;
    engine_rows shape; /* the columns' names */
    str no_rows;       /* a query with the table's columns */
    str_list parts;
} returning;

/* Refuses what DuckDB would refuse. `schema` is the table's once the statement is done. */
MUST_CHECK silt_status returning_begin(command *c, const sql_statement *statement,
                                       const table_schema *schema, returning *out, silt_error *err);
/* `rows` is a query with just the table's columns; `action` is its merge_action. */
void returning_add(command *c, returning *r, const char *action, str rows);
/* Makes the rows added so far the statement's answer, in the place of any earlier one. */
MUST_CHECK silt_status returning_answer(command *c, const returning *r, silt_error *err);
