/* row_values.h: what a SET list or a MERGE clause gives each column of a row.
 *
 * Each function gives one bound expression for each column of the table, in the statement's arena.
 * For an inserted row, an absent one leaves the column to its default or computed value. */
#pragma once

#include "command/insert/new_rows.h"
#include "sql/dml.h"

/* `label` is the name that qualifies the table's columns. Sets `assigned` for those that are. */
MUST_CHECK silt_status values_of_update(const writing *w, str label,
                                        const sql_assignments *assignments, bool *assigned,
                                        str **out, silt_error *err);
MUST_CHECK silt_status values_of_insert(const writing *w, str label,
                                        const sql_assignments *assignments, str **out,
                                        silt_error *err);
/* The names of an assignment's column and struct fields, without a leading label. */
str_list assignment_path(const field_list *columns, str label, const sql_assignment *assignment);
