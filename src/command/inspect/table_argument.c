#include "command/inspect/table_argument.h"

#include "sql/statement.h"
#include "sql/text.h"

silt_status table_argument_open(command *c, str argument, session_table *out, silt_error *err) {
    str text = argument;
    if (!sql_is_name(argument)) TRY(command_evaluate(c, argument, "VARCHAR", &text, err));
    if (!text.ptr) return error_set(err, SILT_INVALID, NULL, "a table's name cannot be NULL");
    sql_table_ref ref;
    TRY(command_parse_table(c, text, &ref, err));
    return command_read_table(c, &ref, out, err);
}
