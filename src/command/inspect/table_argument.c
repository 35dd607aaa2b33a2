#include "command/inspect/table_argument.h"

#include "sql/lexer.h"
#include "sql/statement.h"

static bool is_bare_name(str text) {
    for (sql_token token; (token = sql_next_token(&text)).kind != TOKEN_END;)
        if (!sql_token_is_name(token) && !sql_token_is(token, ".")) return false;
    return true;
}

silt_status table_argument_open(command *c, str argument, session_table *out, silt_error *err) {
    str text = argument;
    if (!is_bare_name(argument)) TRY(command_evaluate(c, argument, "VARCHAR", &text, err));
    if (!text.ptr) return error_set(err, SILT_INVALID, NULL, "a table's name cannot be NULL");
    sql_table_ref ref;
    TRY(command_parse_table(c, text, &ref, err));
    return command_read_table(c, &ref, out, err);
}
