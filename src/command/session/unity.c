/* ATTACH ... (TYPE unity_catalog), CREATE CATALOG and DROP CATALOG. */
#include "catalog/unity/unity.h"
#include "base/uri.h"
#include "command/commands.h"
#include "session/names.h"

#define ATTACH_USAGE "The options are DEFAULT_SCHEMA 'name', SECRET name and READ_ONLY."

static silt_status read_options(command *c, const sql_arguments *given, str_pairs *out,
                                silt_error *err) {
    for (size_t i = 0; i < given->count; i++) {
        const sql_argument *option = &given->items[i];
        str key = str_lower(c->mem, option->name), value = option->value;
        if (str_is(key, "type") || str_is(key, "read_only") || str_is(key, "read_write")) continue;
        if (!str_is(key, "secret") && !str_is(key, "default_schema"))
            return error_set(err, SILT_INVALID, ATTACH_USAGE,
                             "Unity Catalog has no ATTACH option %.*s", STR_ARG(option->name));
        if (!value.ptr && option->expression.len)
            TRY(command_evaluate(c, option->expression, "VARCHAR", &value, err));
        if (value.len == 0)
            return error_set(err, SILT_INVALID, ATTACH_USAGE, "%.*s needs a name",
                             STR_ARG(option->name));
        str_pairs_set(c->mem, out, key, str_is(key, "secret") ? str_lower(c->mem, value) : value);
    }
    return SILT_OK;
}

silt_status command_attach_unity(command *c, const sql_statement *statement, silt_error *err) {
    const sql_attach *attach = &statement->attach;
    str alias = attach->alias.ptr ? attach->alias : attach->path;
    if (attach->if_not_exists && names_attachment(c->session, alias)) return SILT_OK;
    bool read_only;
    str_pairs options = {0};
    TRY(sql_argument_flag(&attach->options, "READ_ONLY", &read_only, err));
    TRY(read_options(c, &attach->options, &options, err));
    catalog *opened;
    silt_status status =
        unity_catalog_open(c->files, c->watch, attach->path, &options, &opened, err);
    if (status != SILT_OK)
        return error_prefix(err, status, "could not attach \"%.*s\"", STR_ARG(attach->path));
    return session_attach(c->session, alias, opened, read_only, err);
}

static silt_status check_may_change(command *c, const sql_statement *statement, const char *verb,
                                    silt_error *err) {
    if (session_is_read_only(c->session))
        return error_set(err, SILT_DENIED, NULL, "cannot %s: the session is read-only", verb);
    if (statement->target.part_count != 1 || statement->object.or_replace)
        return error_set(err, SILT_INVALID, NULL, "%s takes one plain name, and no OR REPLACE",
                         verb);
    const attachment *attached = names_attachment(c->session, statement->target.parts[0]);
    if (attached && attached->read_only)
        return error_set(err, SILT_DENIED, NULL, "cannot %s: \"%.*s\" is attached read-only", verb,
                         STR_ARG(attached->alias));
    return session_check_no_transaction(c->session, verb, err);
}

silt_status command_create_catalog(command *c, const sql_statement *statement, silt_error *err) {
    const sql_object *object = &statement->object;
    TRY(check_may_change(c, statement, "CREATE CATALOG", err));
    str root = STR_NULL;
    if (object->location.ptr) TRY(location_parse(c->mem, object->location, &root, err));
    silt_status status = unity_create_catalog(
        c->mem, c->files, c->watch, statement->target.parts[0], object->comment, root, err);
    return status == SILT_EXISTS && object->if_not_exists ? SILT_OK : status;
}

/* The name is the catalog's on the server, and not an alias that it is attached under. */
silt_status command_drop_catalog(command *c, const sql_statement *statement, silt_error *err) {
    const sql_object *object = &statement->object;
    TRY(check_may_change(c, statement, "DROP CATALOG", err));
    silt_status status = unity_drop_catalog(c->mem, c->files, c->watch, statement->target.parts[0],
                                            object->cascade, err);
    return status == SILT_NOT_FOUND && object->if_exists ? SILT_OK : status;
}
