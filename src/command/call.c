#include "command/call.h"

#include "command/open.h"

const engine_argument *call_option(const engine_call *call, const char *name) {
    for (size_t i = call->positional; i < call->count; i++)
        if (str_is(call->arguments[i].name, name)) return &call->arguments[i];
    return NULL;
}

silt_status call_flag(const engine_call *call, const char *name, bool *out, silt_error *err) {
    const engine_argument *given = call_option(call, name);
    *out = false;
    if (!given) return SILT_OK;
    sql_argument option = {given->name, given->text.ptr ? given->text : STR("NULL"), given->text};
    return sql_argument_flag(&(sql_arguments){&option, 1, 1}, name, out, err);
}

silt_status call_moment(const engine_call *call, table_moment *out, silt_error *err) {
    const engine_argument *version = call_option(call, "version");
    const engine_argument *timestamp = call_option(call, "timestamp");
    if (version && timestamp)
        return error_set(err, SILT_INVALID, NULL, "%.*s takes a version or a timestamp, not both",
                         STR_ARG(call->name));
    return tables_moment(version ? version : timestamp, out, err);
}

silt_status call_read_table(command *c, const engine_call *call, session_table *out,
                            silt_error *err) {
    if (!call->positional || !call->arguments[0].text.ptr)
        return error_set(err, SILT_INVALID, NULL, "a table's name cannot be NULL");
    table_moment at;
    sql_table_ref ref;
    TRY(call_moment(call, &at, err));
    TRY(command_parse_table(c, call->arguments[0].text, &ref, err));
    return command_read_table_at(c, &ref, at, out, err);
}
