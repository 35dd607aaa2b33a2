/* vacuum.h: VACUUM, for the statements that look after many tables. */
#pragma once

#include "command/table/borrowers.h"
#include "log/retention/cleanup.h"

/* In these two, NULL `borrowers` are looked for if there is anything to delete. */
MUST_CHECK silt_status vacuum_table(command *c, const sql_statement *statement,
                                    const borrower_list *borrowers, silt_error *err);
MUST_CHECK silt_status vacuum_plan_files(command *c, const session_table *table,
                                         const sql_vacuum *options, const borrower_list *borrowers,
                                         vacuum_plan *out, silt_error *err);
MUST_CHECK silt_status vacuum_plan_log(command *c, const session_table *table,
                                       cleanup_request *request, log_listing *listing,
                                       cleanup_plan *out, silt_error *err);
