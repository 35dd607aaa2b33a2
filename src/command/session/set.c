/* SET and RESET, and what scripts written for DuckDB's Delta extension begin with. */
#include "command/commands.h"
#include "engine/buckets.h"
#include "session/settings.h"
#include "sql/quote.h"

silt_status command_set(command *c, const sql_statement *statement, silt_error *err) {
    const sql_argument *setting = &statement->set.setting;
    str value = setting->value, sql;
    if (settings_has(setting->name)) {
        if (setting->expression.ptr && !value.ptr)
            TRY(command_evaluate(c, setting->expression, "VARCHAR", &value, err));
        if (str_is_nocase(setting->expression, "NULL")) value = STR_NULL;
        return settings_set(c->session, setting->name, value, err);
    }
    TRY(command_bind(c, statement->text, &sql, err));
    TRY(engine_exec(c->engine, sql, err));
    return buckets_share_setting(c->engine, setting->name, err);
}

silt_status command_load_built_in(command *c, const sql_statement *statement, silt_error *err) {
    (void)err;
    if (str_find(str_lower(c->mem, statement->text), STR("httpfs")) >= 0)
        buckets_load_httpfs(c->engine);
    return SILT_OK;
}

/* DuckDB's enable_logging refuses a type that it does not know, though its settings take one. */
silt_status command_enable_logging(command *c, const sql_statement *statement, silt_error *err) {
    strbuf call = {.mem = c->mem};
    strbuf_text(&call, "CALL enable_logging(");
    str types = STR("DeltaKernel");
    for (size_t i = 0; i < statement->arguments.count; i++) {
        const sql_argument *argument = &statement->arguments.items[i];
        if (argument->name.ptr) {
            strbuf_format(&call, "%s = %.*s, ", sql_name(c->mem, argument->name),
                          STR_ARG(argument->expression));
        } else if (!argument->value.ptr) {
            str joined =
                str_format(c->mem, "array_to_string(%.*s, ',')", STR_ARG(argument->expression));
            TRY(command_evaluate(c, joined, "VARCHAR", &types, err));
        }
    }
    if (!sql_argument_find(&statement->arguments, "level")) strbuf_text(&call, "level = 'trace', ");
    call.len -= strlen(", ");
    strbuf_format(&call, "); SET logging_mode = 'ENABLE_SELECTED'; SET enabled_log_types = %s",
                  sql_text(c->mem, types));
    return engine_exec(c->engine, strbuf_str(&call), err);
}
