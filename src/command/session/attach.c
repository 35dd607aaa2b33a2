/* ATTACH and DETACH. */
#include "base/uri.h"
#include "catalog/path.h"
#include "command/commands.h"
#include "command/open.h"
#include "command/options.h"
#include "command/query/export.h"
#include "command/schema/atomic.h"
#include "sql/text.h"

typedef struct {
    sql_as_of as_of;
    bool pinned, read_only;
} attach_options;

static silt_status read_options(const sql_arguments *given, attach_options *out, silt_error *err) {
    const char *usage =
        "The options are VERSION n, TIMESTAMP '...' or PIN_SNAPSHOT, and READ_ONLY.";
    *out = (attach_options){0};
    TRY(sql_argument_flag(given, "PIN_SNAPSHOT", &out->pinned, err));
    TRY(sql_argument_flag(given, "READ_ONLY", &out->read_only, err));
    for (size_t i = 0; i < given->count; i++) {
        const sql_argument *option = &given->items[i];
        bool is_version = str_is_nocase(option->name, "VERSION");
        if (is_version || str_is_nocase(option->name, "TIMESTAMP")) {
            if (out->as_of.kind != SQL_AS_OF_NONE || !option->expression.ptr)
                return error_set(err, SILT_INVALID, usage, "ATTACH takes one version or one time");
            out->as_of = (sql_as_of){is_version ? SQL_AS_OF_VERSION : SQL_AS_OF_TIMESTAMP,
                                     option->expression};
        } else if (str_is_nocase(option->name, "PUSHDOWN_FILTERS")) {
            TRY(option_check_pushdown(option->value, err));
        } else if (!sql_word_in(option->name, "TYPE READ_ONLY READ_WRITE PIN_SNAPSHOT FILENAME "
                                              "PUSHDOWN_PARTITION_INFO")) {
            return error_set(err, SILT_INVALID, usage, "a Delta table has no ATTACH option %.*s",
                             STR_ARG(option->name));
        }
    }
    return SILT_OK;
}

static silt_status attach_table(command *c, const sql_attach *attach, silt_error *err) {
    attach_options options;
    sql_table_ref ref = {.path = attach->path, .text = attach->path};
    session_table table;
    TRY(read_options(&attach->options, &options, err));
    ref.as_of = options.as_of;
    if (attach->if_not_exists && names_attachment(c->session, attach->alias)) return SILT_OK;
    silt_status status = command_read_table(c, &ref, &table, err);
    if (status == SILT_NOT_FOUND)
        return atomic_attach(c, attach, &options.as_of, options.pinned, err);
    TRY(status);
    bool fixed = options.pinned || options.as_of.kind != SQL_AS_OF_NONE;
    const file_list *files; /* read now, since clean-up may later take the log they are in */
    if (fixed) TRY(snapshot_files(table.snapshot, &files, err));

    arena *mem = arena_new();
    attachment *a = NEW(mem, attachment);
    str alias = str_copy(mem, attach->alias.ptr ? attach->alias : location_name(table.location));
    *a = (attachment){.mem = mem,
                      .alias = alias,
                      .catalog = path_catalog_new(mem, alias, table.location),
                      .read_only = options.read_only,
                      .is_table = true,
                      .fixed = fixed ? snapshot_retain(table.snapshot) : NULL};
    return names_attach(c->session, a, err);
}

static silt_status leave_to_duckdb(command *c, const sql_statement *statement, silt_error *err) {
    str sql;
    TRY(command_bind(c, statement->text, &sql, err));
    return engine_exec(c->engine, sql, err);
}

silt_status command_attach(command *c, const sql_statement *statement, silt_error *err) {
    const sql_attach *attach = &statement->attach;
    if (str_is_nocase(attach->type, "delta")) return attach_table(c, attach, err);
    if (str_is_nocase(attach->type, "unity_catalog") || str_is_nocase(attach->type, "uc_catalog"))
        return command_attach_unity(c, statement, err);
    if (attach->or_replace && names_attachment(c->session, attach->alias))
        return error_set(err, SILT_EXISTS, "DETACH it first.", "\"%.*s\" is already attached",
                         STR_ARG(attach->alias));
    TRY(export_guard(c, statement, err));
    silt_status status = leave_to_duckdb(c, statement, err);
    if (status == SILT_OK || !strstr(err->message, "Is a directory")) return status;
    return error_set(err, status, "For a Delta table, add (TYPE delta).", "%s", err->message);
}

silt_status command_detach(command *c, const sql_statement *statement, silt_error *err) {
    attachment *a = names_attachment(c->session, statement->target.parts[0]);
    return a ? names_detach(c->session, a, err) : leave_to_duckdb(c, statement, err);
}
