/* CREATE SECRET and DROP SECRET. A cloud's secret goes to the keyring, and DuckDB lists it. Unity
 * Catalog's goes to the keyring alone, and any other to DuckDB alone. */
#include "command/commands.h"
#include "engine/buckets.h"
#include "sql/statement.h"
#include "sql/text.h"
#include "store/credentials/options.h"

#define UNITY_CATALOG "unity_catalog"

/* DuckDB's errors quote the statement, which here holds secrets. */
static silt_status hide_statement(silt_status status, silt_error *err) {
    char *quoted = status == SILT_OK ? NULL : strstr(err->message, "\nLINE ");
    if (quoted) *quoted = '\0';
    return status;
}

static silt_status forward(command *c, str sql, silt_error *err) {
    return hide_statement(engine_exec(c->engine, sql, err), err);
}

/* One text, or several in a list or in brackets. */
static silt_status read_scopes(command *c, const sql_argument *option, str_list *out,
                               silt_error *err) {
    if (option->value.ptr) {
        VEC_PUSH(c->mem, out, option->value);
        return SILT_OK;
    }
    str type = STR_NULL;
    TRY(engine_query_text(c->engine,
                          str_format(c->mem, "SELECT typeof(%.*s)", STR_ARG(option->expression)),
                          c->mem, &type, err));
    engine_rows rows = {0};
    TRY(engine_query(c->engine,
                     str_format(c->mem, "SELECT %s(%.*s)", str_is(type, "VARCHAR") ? "" : "unnest",
                                STR_ARG(option->expression)),
                     c->mem, &rows, err));
    for (size_t i = 0; i < rows.row_count * rows.column_count; i++)
        if (rows.cells[i].ptr) VEC_PUSH(c->mem, out, rows.cells[i]);
    return SILT_OK;
}

static silt_status read_option(command *c, const sql_argument *option, secret *out,
                               silt_error *err) {
    str key = str_lower(c->mem, option->name), value = option->value;
    if (str_is(key, "type")) return SILT_OK;
    if (str_is(key, "scope")) return read_scopes(c, option, &out->scopes, err);
    const secret_option *known = secret_option_find(out->type, key);
    if (!known && secret_is_for_cloud(out))
        return error_set(err, SILT_INVALID, "Check its spelling.",
                         "a secret of type %s has no option \"%s\"", out->type.ptr, key.ptr);
    unsigned traits = known && secret_is_for_cloud(out) ? known->traits : 0;
    if (!option->expression.len) value = STR("true");
    else if (traits & OPTION_FLAG)
        TRY(command_evaluate(c, option->expression, "BOOLEAN", &value, err));
    else if (!value.ptr) TRY(command_evaluate(c, option->expression, "VARCHAR", &value, err));
    if (traits & OPTION_IGNORED) monitor_warn(c->watch, "the secret's %s has no effect", key.ptr);
    str_pairs_set(c->mem, &out->options, key, value);
    return SILT_OK;
}

static silt_status check_provider(command *c, const secret *given, silt_error *err) {
    bool azure = str_is(given->type, "azure"), found = false;
    str provider = str_pairs_get(&given->options, STR("provider"));
    const char *known =
        azure ? "config credential_chain access_token service_principal managed_identity"
              : "config credential_chain";
    if (provider.ptr && !sql_word_in(provider, known))
        return error_set(err, SILT_INVALID, str_format(c->mem, "Choose among: %s.", known).ptr,
                         "a secret of type %s has no provider \"%.*s\"", given->type.ptr,
                         STR_ARG(provider));
    /* As in DuckDB, only Azure's chains wait for their first use. */
    if (azure || !str_is_nocase(provider, "credential_chain")) return SILT_OK;
    TRY(keyring_try_secret(store_keyring(c->files), given, &found, err));
    if (found || str_is_nocase(str_pairs_get(&given->options, STR("validation")), "none"))
        return SILT_OK;
    return error_set(err, SILT_DENIED,
                     "Set the cloud's environment variables or profile, or give the keys.",
                     "the credential chain of secret \"%s\" found nothing", given->name.ptr);
}

silt_status command_create_secret(command *c, const sql_statement *s, silt_error *err) {
    const sql_secret *statement = &s->secret;
    secret given = {.name = str_lower(c->mem, statement->name),
                    .type = str_lower(c->mem, statement->type),
                    .persistent = statement->persistent};
    if (str_is(given.type, "uc")) given.type = STR(UNITY_CATALOG);
    bool for_cloud = secret_is_for_cloud(&given);
    if (!for_cloud && !str_is(given.type, UNITY_CATALOG)) return forward(c, s->text, err);
    if (!given.name.len) given.name = str_format(c->mem, "__default_%s", given.type.ptr);

    keyring *ring = store_keyring(c->files);
    secret old;
    if (!statement->or_replace && keyring_find_secret(ring, STR_NULL, given.name, c->mem, &old))
        return statement->if_not_exists
                   ? SILT_OK
                   : error_set(err, SILT_EXISTS, "Use CREATE OR REPLACE SECRET, or another name.",
                               "a secret named \"%s\" already exists", given.name.ptr);
    for (size_t i = 0; i < statement->options.count; i++)
        TRY(hide_statement(read_option(c, &statement->options.items[i], &given, err), err));
    if (for_cloud) {
        TRY(check_provider(c, &given, err));
        TRY(buckets_list_secret(c->engine, &given, statement->or_replace, statement->if_not_exists,
                                err));
    } else if (given.persistent) {
        return error_set(err, SILT_UNSUPPORTED,
                         "Leave out PERSISTENT, and create it in each session.",
                         "a secret of Unity Catalog cannot be persistent");
    }
    /* IF NOT EXISTS may have left an older one on disk, so those are taken from there. */
    if (!given.persistent || !statement->if_not_exists) keyring_put_secret(ring, &given);
    else buckets_reread_secrets(c->engine);
    return SILT_OK;
}

silt_status command_drop_secret(command *c, const sql_statement *s, silt_error *err) {
    keyring *ring = store_keyring(c->files);
    secret old = {0};
    bool ours = keyring_find_secret(ring, STR_NULL, s->secret.name, c->mem, &old) &&
                (old.persistent || !s->secret.persistent);
    if (!ours || secret_is_for_cloud(&old)) TRY(forward(c, s->text, err));
    if (ours) keyring_drop_secret(ring, s->secret.name);
    buckets_reread_secrets(c->engine);
    return SILT_OK;
}
