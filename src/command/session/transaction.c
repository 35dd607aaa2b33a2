/* BEGIN, COMMIT and ROLLBACK. */
#include "command/commands.h"
#include "session/lifecycle.h"

silt_status command_begin(command *c, const sql_statement *statement, silt_error *err) {
    return session_begin(c->session, statement->read_only, err);
}

silt_status command_commit(command *c, const sql_statement *statement, silt_error *err) {
    (void)statement;
    return session_commit(c->session, err);
}

silt_status command_rollback(command *c, const sql_statement *statement, silt_error *err) {
    (void)statement;
    return session_rollback(c->session, err);
}
