/* PREPARE, EXECUTE and DEALLOCATE. */
#include "command/commands.h"
#include "session/prepared.h"
#include "sql/parameters.h"

silt_status command_prepare(command *c, const sql_statement *statement, silt_error *err) {
    if (!sql_can_be_prepared(statement->prepared.body))
        return error_set(err, SILT_INVALID, NULL, "only a query or a change can be prepared");
    prepared_save(c->session, statement->prepared.name, statement->prepared.body);
    return SILT_OK;
}

/* An argument is worked out once, however many rows or places use it. */
static silt_status make_constant(command *c, sql_argument *argument, silt_error *err) {
    if (sql_argument_is_literal(argument)) return SILT_OK;
    str bound, constant;
    TRY(command_bind(c, argument->expression, &bound, err));
    TRY(engine_constant(c->engine, bound, &constant, err));
    if (!constant.ptr)
        return error_set(err, SILT_INVALID, NULL, "%.*s is not a single value",
                         STR_ARG(argument->expression));
    argument->expression = constant;
    return SILT_OK;
}

silt_status command_expand_execute(command *c, const sql_statement *statement, sql_statement **out,
                                   silt_error *err) {
    const sql_prepared *call = &statement->prepared;
    str body = prepared_find(c->session, call->name), text;
    if (!body.ptr)
        return error_set(err, SILT_NOT_FOUND, "PREPARE it first.",
                         "prepared statement \"%.*s\" does not exist", STR_ARG(call->name));
    sql_arguments arguments = {0};
    for (size_t i = 0; i < call->arguments.count; i++) {
        VEC_PUSH(c->mem, &arguments, call->arguments.items[i]);
        TRY(make_constant(c, &arguments.items[i], err));
    }
    TRY(sql_bind_parameters(c->mem, body, &arguments, &text, err));
    return sql_parse(c->mem, text, out, err);
}

silt_status command_execute(command *c, const sql_statement *statement, silt_error *err) {
    sql_statement *bound;
    TRY(command_expand_execute(c, statement, &bound, err));
    return command_run(c, bound, err);
}

silt_status command_deallocate(command *c, const sql_statement *statement, silt_error *err) {
    (void)err;
    prepared_forget(c->session, statement->prepared.name);
    return SILT_OK;
}
