#include "command/options.h"

#include "sql/text.h"

#include <stdio.h>

silt_status options_check(const sql_arguments *options, const char *known, silt_error *err) {
    for (size_t i = 0; i < options->count; i++) {
        str name = options->items[i].name;
        if (sql_word_in(name, known)) continue;
        char hint[sizeof err->hint];
        (void)snprintf(hint, sizeof hint, "The options are: %s", known);
        return error_set(err, SILT_INVALID, hint, "unknown option \"%.*s\"", STR_ARG(name));
    }
    return SILT_OK;
}

silt_status option_text(command *c, const sql_arguments *options, const char *name, str *out,
                        silt_error *err) {
    const sql_argument *option = sql_argument_find(options, name);
    *out = STR_NULL;
    if (!option) return SILT_OK;
    bool is_null = str_is_nocase(option->expression, "NULL");
    if (!is_null) *out = option->value;
    if (!is_null && !out->ptr && option->expression.ptr)
        TRY(command_evaluate(c, option->expression, "VARCHAR", out, err));
    if (out->ptr) return SILT_OK;
    return error_set(err, SILT_INVALID, NULL, "option %s needs a value", name);
}

silt_status option_check_pushdown(str mode, silt_error *err) {
    if (sql_word_in(mode, "NONE ALL CONSTANT_ONLY DYNAMIC_ONLY")) return SILT_OK;
    return error_set(err, SILT_INVALID, "Write 'all', 'none', 'constant_only' or 'dynamic_only'.",
                     "pushdown_filters cannot be '%.*s'", STR_ARG(mode));
}
