/* show.h: what the reports on tables say of a stored view. */
#pragma once

#include "command/command.h"

/* Answers SHOW CREATE TABLE or DESCRIBE EXTENDED if the target is one. */
MUST_CHECK silt_status definition_show_view(command *c, const sql_statement *statement, bool *done,
                                            silt_error *err);
