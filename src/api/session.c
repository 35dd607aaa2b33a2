/* The public functions on sessions and statements. */
#include "api/handles.h"
#include "base/bounds.h"
#include "command/dialect.h"
#include "command/functions.h"
#include "engine/arrow/source.h"
#include "session/lifecycle.h"
#include "session/postponed.h"
#include "sql/parameters.h"
#include "sql/text.h"

#include <stdlib.h>
#include <unistd.h>

const char *silt_version(void) {
    return SILT_VERSION;
}

silt_status silt_open(const char *warehouse, unsigned flags, silt_session **out,
                      silt_error *error) {
    if (flags & ~(unsigned)SILT_OPEN_READ_ONLY)
        return error_set(error, SILT_INVALID, NULL, "silt %s does not know the flags %#x",
                         SILT_VERSION, flags);
    TRY(reserve_refill(0, error));
    silt_session *handle = calloc(1, sizeof *handle);
    if (!handle) return error_set(error, SILT_LIMIT, NULL, "out of memory");
    handle->process = getpid();
    silt_status status = session_open(warehouse ? str_from(warehouse) : STR("silt-warehouse"),
                                      flags & SILT_OPEN_READ_ONLY, &handle->session, error);
    if (status == SILT_OK) status = functions_install(handle->session, error);
    if (status != SILT_OK) {
        silt_close(handle);
        return status;
    }
    api_watch_memory(handle);
    *out = handle;
    return SILT_OK;
}

bool api_was_forked(const silt_session *handle) {
    return handle->process != getpid();
}

void silt_close(silt_session *session) {
    /* In a forked child this would wait for threads that are gone, and undo the parent's work. */
    if (!session || api_was_forked(session)) return;
    reserve_stop_listening(&session->listener);
    api_cut_result(session, "its session was closed");
    session_close(session->session);
    free(session);
}

void silt_interrupt(silt_session *session) {
    atomic_store(&session_monitor(session->session)->interrupted, true);
    engine_interrupt(session_engine(session->session));
}

double silt_progress(silt_session *session) {
    return engine_progress(session_engine(session->session));
}

bool silt_in_transaction(const silt_session *session) {
    return session_in_transaction(session->session) || postponed_is_aside(session->session);
}

void silt_on_notice(silt_session *session, silt_notice_handler handler, void *context) {
    session_on_notice(session->session, handler, context);
}

size_t silt_statement_length(const char *sql, size_t size) {
    return sql_statement_length((str){sql, size});
}

size_t silt_statement_length_in(const silt_session *session, const char *sql, size_t size) {
    bool is_spark = session_settings(session->session)->is_spark;
    return (is_spark ? spark_statement_length : sql_statement_length)((str){sql, size});
}

silt_status api_begin(silt_session *handle, command *out, silt_error *err) {
    if (api_was_forked(handle))
        return error_set(err, SILT_INVALID, "Open a new session in the child process.",
                         "a session cannot be used after a fork");
    api_cut_result(handle, "its session went on to another statement");
    postponed_resume(handle->session);
    TRY(reserve_refill(0, err));
    /* An interrupt that came between statements was meant for none. */
    atomic_store(&session_monitor(handle->session)->interrupted, false);
    handle->is_short_of_memory = false;
    *out = command_new(handle->session);
    return SILT_OK;
}

static silt_status start_statement(command *c, str text, bool is_spark, const silt_param *params,
                                   size_t param_count, silt_error *err) {
    if (text.len > LIMIT_STATEMENT_BYTES)
        return error_set(err, SILT_LIMIT, "Load large data from a file.",
                         "a statement of %zu bytes is past the limit of %zu", text.len,
                         LIMIT_STATEMENT_BYTES);
    if (!str_is_utf8(text))
        return error_set(err, SILT_INVALID, "Save the script as UTF-8.",
                         "the statement is not valid UTF-8");
    TRY(reserve_refill(text.len, err));
    text = str_copy(c->mem, text); /* a streaming result outlives the caller's text */
    sql_arguments arguments = {0};
    sql_statement *statement;
    TRY(sql_parameter_arguments(c->mem, params, param_count, &arguments, err));
    if (is_spark) {
        TRY(dialect_read_spark(c, (spark_text){text, params, param_count}, &statement, err));
        return statement ? command_run(c, statement, err) : SILT_OK;
    }
    if (param_count) TRY(sql_bind_parameters(c->mem, text, &arguments, &text, err));
    TRY(sql_parse(c->mem, text, &statement, err));
    return command_run(c, statement, err);
}

silt_status silt_run(silt_session *session, const char *sql, const silt_param *params,
                     size_t param_count, silt_result **out, silt_error *error) {
    str script = str_from(sql), text;
    bool is_duckdb = str_has_prefix(script, STR(SILT_DUCKDB_SQL));
    for (bool is_first = true;; is_first = false) {
        /* The statement before may have changed the dialect. */
        bool is_spark = !is_duckdb && session_settings(session->session)->is_spark;
        bool has_text = (is_spark ? spark_next_statement : sql_next_statement)(&script, &text);
        for (script = sql_skip_space(script); str_has_prefix(script, STR(";"));)
            script = sql_skip_space(str_skip(script, 1));
        bool is_last = script.len == 0;
        if (param_count && (!is_last || !has_text))
            return error_set(error, SILT_INVALID, "Run the statements one at a time.",
                             "parameters need exactly one statement");
        command c;
        if (!is_first)
            TRY(api_name_shortage(session, monitor_check(session_monitor(session->session), error),
                                  error));
        silt_status status;
        silt_result *result = NULL;
        do {
            TRY(api_begin(session, &c, error));
            status = has_text ? start_statement(&c, text, is_spark, params, param_count, error)
                              : SILT_OK;
            status = api_finish(session, &c, status, is_last && out ? &result : NULL, error);
        } while (status != SILT_OK && postponed_step_aside(session->session));
        if (status == SILT_OK) status = api_catch_up(session, error);
        if (status != SILT_OK) {
            silt_result_free(result);
            return status;
        }
        if (result) *out = result;
        if (is_last) return SILT_OK;
    }
}

static silt_status register_source(silt_session *session, const char *name,
                                   struct ArrowArrayStream *stream, bool is_frame,
                                   silt_error *error) {
    command c;
    silt_status status = api_begin(session, &c, error);
    if (status == SILT_OK) {
        status = arrow_source_set(c.engine, str_from(name), stream, is_frame, error);
        status = api_finish(session, &c, status, NULL, error);
    }
    if (stream && stream->release) stream->release(stream);
    return status;
}

silt_status silt_register(silt_session *session, const char *name, struct ArrowArrayStream *stream,
                          silt_error *error) {
    return register_source(session, name, stream, false, error);
}

silt_status silt_register_frame(silt_session *session, const char *name,
                                struct ArrowArrayStream *stream, silt_error *error) {
    return register_source(session, name, stream, true, error);
}
