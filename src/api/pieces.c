/* The public functions that spread a statement over processes. */
#include "api/handles.h"
#include "command/pieces/piece.h"
#include "session/lifecycle.h"
#include "sql/text.h"

static silt_status plan(command *c, const char *sql, size_t least, silt_error *err) {
    TRY(session_check_alive(c->session, err));
    if (session_settings(c->session)->is_spark)
        return error_set(err, SILT_UNSUPPORTED, "SET dialect = 'duckdb'.",
                         "a statement in the Spark dialect cannot be spread over processes");
    str script = str_copy(c->mem, str_from(sql)), text, more;
    if (!str_is_utf8(script) || !sql_next_statement(&script, &text) ||
        sql_next_statement(&script, &more))
        return error_set(err, SILT_INVALID, NULL, "a plan needs exactly one statement, in UTF-8");
    return pieces_plan(c, text, least, err);
}

silt_status silt_plan_pieces(silt_session *session, const char *sql, size_t least,
                             silt_result **out, silt_error *error) {
    command c;
    TRY(api_begin(session, &c, error));
    return api_finish(session, &c, plan(&c, sql, least, error), out, error);
}

silt_status silt_plan_next_pieces(silt_session *session, const char *const *outcomes, size_t count,
                                  size_t least, silt_result **out, silt_error *error) {
    command c;
    TRY(api_begin(session, &c, error));
    silt_status status = session_check_alive(c.session, error);
    if (status == SILT_OK) status = pieces_plan_next(&c, outcomes, count, least, error);
    return api_finish(session, &c, status, out, error);
}

silt_status silt_run_piece(silt_session *session, const char *piece, silt_result **out,
                           silt_error *error) {
    command c;
    TRY(api_begin(session, &c, error));
    silt_status status = session_check_alive(c.session, error);
    if (status == SILT_OK) status = piece_run(&c, str_from(piece), error);
    return api_finish(session, &c, status, out, error);
}

silt_status silt_commit_pieces(silt_session *session, const char *const *outcomes, size_t count,
                               silt_error *error) {
    command c;
    TRY(api_begin(session, &c, error));
    silt_status status = session_check_alive(c.session, error);
    if (status == SILT_OK) status = pieces_commit(&c, outcomes, count, error);
    return api_finish(session, &c, status, NULL, error);
}
