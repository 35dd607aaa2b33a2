/* consumption.h: the positions that a statement's calls of new_changes have reached, on their way
 * into its commit. The calls are made while DuckDB binds, at any depth of views and subqueries.
 *
 * Ownership: all of it lives until the statement ends. */
#pragma once

#include "command/insert/new_rows.h"

typedef struct consumption {
    const sql_statement *statement;
    bool has_delta_target;
    int definitions_on_trial; /* stored views that are being bound only to learn their columns */
    app_txn_list bookmarks;
} consumption;

/* Called as each statement starts to run. */
void consumption_begin(command *c, const sql_statement *statement, bool for_duckdb);
/* Puts `other` in the place of the running statement's, which it returns. */
consumption *consumption_swap(command *c, consumption *other);
/* NULL in a statement that is cut into pieces. */
consumption *consumption_of(command *c);
/* Moves the bookmarks into the change that is about to be staged. */
void consumption_record(writing *w);
