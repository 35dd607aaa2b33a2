/* CREATE SECRET and DROP SECRET. A cloud's secret goes to the keyring, for tables, and to DuckDB,
 * which checks its options and uses it for plain files. Unity Catalog's goes to the keyring alone,
 * and any other to DuckDB alone. */
#include "command/commands.h"
#include "engine/cloud.h"
#include "sql/quote.h"
#include "sql/statement.h"
#include "sql/text.h"

#define UNITY_CATALOG "unity_catalog"

static silt_status forward(command *c, str sql, silt_error *err) {
    return cloud_hide_statement(engine_exec(c->engine, sql, err), err);
}

static silt_status cannot_persist(const char *kind, silt_error *err) {
    return error_set(err, SILT_UNSUPPORTED, "Leave out PERSISTENT, and create it in each session.",
                     "a secret %s cannot be persistent", kind);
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
    if (!option->expression.len) value = STR("true");
    else if (sql_word_in(key, "use_ssl requester_pays"))
        TRY(command_evaluate(c, option->expression, "BOOLEAN", &value, err));
    else if (!value.ptr) TRY(command_evaluate(c, option->expression, "VARCHAR", &value, err));
    if (sql_word_in(key, "http_proxy extra_http_headers verify_ssl"))
        monitor_warn(c->watch, "the secret's %s applies to plain files, not to Delta tables",
                     key.ptr);
    str_pairs_set(c->mem, &out->options, key, value);
    return SILT_OK;
}

/* DuckDB resolves a chain only for S3, and only with one more extension. So it is given what our
 * own chain finds, and both sides agree. */
static silt_status forward_resolved(command *c, const sql_secret *statement, const secret *given,
                                    silt_error *err) {
    if (given->persistent) return cannot_persist("that holds a credential chain", err);
    credential_choice found = {0};
    TRY(keyring_resolve(store_keyring(c->files), given, c->mem, &found, err));
    if (!found.origin.ptr &&
        !str_is_nocase(str_pairs_get(&given->options, STR("validation")), "none"))
        return error_set(err, SILT_DENIED,
                         "Set the cloud's environment variables or profile, or give the keys.",
                         "the credential chain of secret \"%s\" found nothing", given->name.ptr);
    strbuf sql = {.mem = c->mem};
    strbuf_format(&sql, "CREATE %sSECRET %s%s (TYPE %s", statement->or_replace ? "OR REPLACE " : "",
                  statement->if_not_exists ? "IF NOT EXISTS " : "", sql_name(c->mem, given->name),
                  given->type.ptr);
    for (size_t i = 0; i < statement->options.count; i++)
        if (str_is_nocase(statement->options.items[i].name, "scope"))
            strbuf_format(&sql, ", SCOPE %.*s", STR_ARG(statement->options.items[i].expression));
    cloud_add_key_options(&sql, found.cloud, STR_NULL, &found.credential);
    strbuf_char(&sql, ')');
    return forward(c, strbuf_str(&sql), err);
}

static silt_status share_with_duckdb(command *c, const sql_statement *s, const secret *given,
                                     silt_error *err) {
    bool azure = str_is(given->type, "azure");
    TRY(cloud_load_extension(c->engine, azure ? CLOUD_AZURE : CLOUD_S3, err));
    if (!azure &&
        str_is_nocase(str_pairs_get(&given->options, STR("provider")), "credential_chain"))
        return forward_resolved(c, &s->secret, given, err);
    return forward(c, s->text, err);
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
        TRY(cloud_hide_statement(read_option(c, &statement->options.items[i], &given, err), err));
    if (for_cloud) TRY(share_with_duckdb(c, s, &given, err));
    else if (given.persistent) return cannot_persist("of Unity Catalog", err);
    keyring_put_secret(ring, &given);
    return SILT_OK;
}

silt_status command_drop_secret(command *c, const sql_statement *s, silt_error *err) {
    keyring *ring = store_keyring(c->files);
    secret old = {0};
    bool ours = keyring_find_secret(ring, STR_NULL, s->secret.name, c->mem, &old) &&
                (old.persistent || !s->secret.persistent);
    if (!ours || secret_is_for_cloud(&old)) TRY(forward(c, s->text, err));
    if (ours) keyring_drop_secret(ring, s->secret.name);
    return SILT_OK;
}
