/* Lets DuckDB reach data files wherever our own store can, with the very same credentials: it is
 * given a secret for each scope in use. These files go by a rarely used scheme of each store (s3n,
 * gcs, azure), so that what a catalog vends for one table serves none of the user's own reads. */
#include "engine/cloud.h"

#include "base/uri.h"
#include "engine/duck.h"
#include "sql/quote.h"
#include "store/remote/dialect.h"

/* DuckDB's secret for one scope. */
typedef struct {
    str scope;
    arena *mem; /* for the SQL */
    const char *options;
    uint64_t serial;
    unsigned committed, in_transaction; /* the numbers in their names; 0 for none */
    /* Secrets are transactional, and this one is newer than the main connection's transaction. */
    bool unseen;
} lent_secret;

struct cloud_state {
    bool has_httpfs, has_azure;
    VEC(lent_secret) lent;
    unsigned next_number; /* counts down, since among equal scopes the first name wins */
};

static struct cloud_state *state_of(engine *e) {
    if (!e->cloud) {
        e->cloud = NEW(e->mem, struct cloud_state);
        e->cloud->next_number = UINT32_MAX;
    }
    return e->cloud;
}

silt_status cloud_hide_statement(silt_status status, silt_error *err) {
    char *quoted = status == SILT_OK ? NULL : strstr(err->message, "\nLINE ");
    if (quoted) *quoted = '\0';
    return status;
}

/* Not through duck_query, which calls us. */
static silt_status run(engine *e, duckdb_connection on, str sql, silt_error *err) {
    duckdb_result result;
    silt_status status = SILT_OK;
    if (duckdb_query(on, sql.ptr, &result) != DuckDBSuccess)
        status = duck_error(e, duckdb_result_error(&result), err);
    duckdb_destroy_result(&result);
    return cloud_hide_statement(status, err);
}

silt_status cloud_load_extension(engine *e, cloud_kind cloud, silt_error *err) {
    bool azure = cloud == CLOUD_AZURE;
    bool *loaded = azure ? &state_of(e)->has_azure : &state_of(e)->has_httpfs;
    if (*loaded) return SILT_OK;
    silt_status status = run(e, duck_side(e), azure ? STR("LOAD azure") : STR("LOAD httpfs"), err);
    if (status == SILT_INTERRUPTED) return status;
    if (status != SILT_OK)
        return error_set(err, SILT_UNSUPPORTED,
                         azure ? "Install it once with: silt -c 'INSTALL azure'"
                               : "Install it once with: silt -c 'INSTALL httpfs'",
                         "this store needs DuckDB's %s extension: %.*s", azure ? "azure" : "httpfs",
                         (int)strcspn(err->message, "\n"), err->message);
    /* The extension would keep one secret per account, though each table may have its own; and only
     * its curl transport finds the system's certificates. */
    if (azure)
        TRY(run(e, duck_side(e),
                STR("SET GLOBAL azure_context_caching = false;"
                    "SET GLOBAL azure_transport_option_type = 'curl'"),
                err));
    *loaded = true;
    return SILT_OK;
}

/* DuckDB's name for the bucket, with a slash after it. */
static str bucket_path(const object_name *name, arena *mem) {
    if (name->account.len)
        return str_format(mem, "azure://%.*s.blob.%.*s/%.*s/", STR_ARG(name->account),
                          STR_ARG(name->domain), STR_ARG(name->bucket));
    const char *scheme = name->cloud == CLOUD_AZURE   ? "azure"
                         : name->cloud == CLOUD_GCS   ? "gcs"
                         : str_is(name->scheme, "r2") ? "r2"
                                                      : "s3n";
    return str_format(mem, "%s://%.*s/", scheme, STR_ARG(name->bucket));
}

static void add_option(strbuf *sql, const char *key, str value) {
    strbuf_format(sql, ", %s ", key);
    sql_quote_text(sql, value.ptr ? value : STR(""));
}

void cloud_add_key_options(strbuf *sql, cloud_kind cloud, str bucket, const credential *key) {
    /* Those left out would be taken from DuckDB's settings, so even empty ones are given. */
    add_option(sql, "KEY_ID", key->key_id);
    add_option(sql, "SECRET", key->secret);
    add_option(sql, "SESSION_TOKEN", key->session_token);
    add_option(sql, "REGION", key->region.len ? key->region : STR("us-east-1"));
    add_option(sql, "URL_STYLE",
               s3_uses_path_style(cloud, bucket, key) ? STR("path") : STR("vhost"));
    add_option(sql, "KMS_KEY_ID", key->kms_key_id);
    if (key->bearer_token.len) add_option(sql, "BEARER_TOKEN", key->bearer_token);
    str endpoint = s3_endpoint(cloud, key, sql->mem), scheme, host, path;
    dialect_split_endpoint(endpoint, &scheme, &host, &path);
    add_option(sql, "ENDPOINT", str_skip(endpoint, scheme.len));
    strbuf_format(sql, ", USE_SSL %s, REQUESTER_PAYS %s",
                  str_is(scheme, "https://") ? "true" : "false",
                  key->requester_pays ? "true" : "false");
}

static silt_status add_azure_options(strbuf *sql, const object_name *name, const credential *key,
                                     silt_error *err) {
    str endpoint = STR_NULL, account = STR_NULL;
    TRY(azure_endpoint(name, key, sql->mem, &endpoint, &account, err));
    if (key->bearer_token.len) {
        /* With a token, the extension builds the address by itself, from the location first. */
        str start = str_format(sql->mem, "https://%.*s.blob.", STR_ARG(account));
        str named = str_format(sql->mem, "%s%.*s", start.ptr, STR_ARG(name->domain));
        if (!str_has_prefix(endpoint, start) || (name->domain.len && !str_is(endpoint, named.ptr)))
            return error_set(err, SILT_UNSUPPORTED, "Use an account key or a SAS there.",
                             "DuckDB cannot send a token to the endpoint %.*s", STR_ARG(endpoint));
        strbuf_text(sql, ", PROVIDER access_token");
        add_option(sql, "ACCESS_TOKEN", key->bearer_token);
        add_option(sql, "ACCOUNT_NAME", account);
        add_option(sql, "ENDPOINT", str_skip(endpoint, start.len - strlen("blob.")));
        return SILT_OK;
    }
    strbuf text = {.mem = sql->mem};
    strbuf_format(&text, "AccountName=%.*s;BlobEndpoint=%.*s", STR_ARG(account), STR_ARG(endpoint));
    if (key->sas_token.len) {
        strbuf_text(&text, ";SharedAccessSignature=");
        azure_add_sas(&text, key->sas_token);
    } else if (key->secret.len) {
        strbuf_format(&text, ";AccountKey=%.*s", STR_ARG(key->secret));
    }
    add_option(sql, "CONNECTION_STRING", strbuf_str(&text));
    return SILT_OK;
}

/* `*number` names the secret that the new one replaces. */
static silt_status create_secret(engine *e, duckdb_connection on, const lent_secret *lent,
                                 unsigned *number, silt_error *err) {
    unsigned fresh = e->cloud->next_number--;
    TRY(run(e, on,
            str_format(lent->mem, "CREATE TEMPORARY SECRET __a_silt_%u (%s)", fresh, lent->options),
            err));
    /* One that cannot be dropped just now is harmless: the newer one comes first. */
    silt_error ignored;
    if (*number)
        (void)run(e, duck_side(e),
                  str_format(lent->mem, "DROP TEMPORARY SECRET IF EXISTS __a_silt_%u", *number),
                  &ignored);
    *number = fresh;
    return SILT_OK;
}

/* On the side connection, since the main one may be binding a query. */
static silt_status lend(engine *e, const object_name *name, const credential *key,
                        lent_secret *lent, silt_error *err) {
    static const char *const types[] = {
        [CLOUD_S3] = "s3", [CLOUD_AZURE] = "azure", [CLOUD_GCS] = "gcs"};
    arena_reset(lent->mem);
    lent->serial = 0;
    lent->unseen = false;
    strbuf sql = {.mem = lent->mem};
    strbuf_format(&sql, "TYPE %s", types[name->cloud]);
    add_option(&sql, "SCOPE", lent->scope);
    if (name->cloud == CLOUD_AZURE) TRY(add_azure_options(&sql, name, key, err));
    else cloud_add_key_options(&sql, name->cloud, name->bucket, key);
    lent->options = strbuf_str(&sql).ptr;
    TRY(create_secret(e, duck_side(e), lent, &lent->committed, err));
    lent->unseen = e->transaction != TRANSACTION_NONE;
    return SILT_OK;
}

silt_status cloud_catch_up(engine *e, silt_error *err) {
    for (size_t i = 0; e->cloud && i < e->cloud->lent.count; i++) {
        lent_secret *lent = &e->cloud->lent.items[i];
        bool needed = lent->unseen && e->transaction != TRANSACTION_NONE;
        lent->unseen = false;
        if (needed) TRY(create_secret(e, e->main, lent, &lent->in_transaction, err));
    }
    return SILT_OK;
}

/* The secret that DuckDB will pick for `path`, if it is the one for `scope` or holds the same
 * credentials. Otherwise a new one, which is narrow enough to be picked. */
static lent_secret *secret_for(engine *e, str path, str scope, uint64_t serial) {
    struct cloud_state *state = state_of(e);
    lent_secret *best = NULL;
    for (size_t i = 0; i < state->lent.count; i++) {
        lent_secret *lent = &state->lent.items[i];
        if (lent->scope.len >= (best ? best->scope : scope).len &&
            str_has_prefix(path, lent->scope))
            best = lent;
    }
    if (best &&
        (best->serial == serial || best->scope.len == scope.len || best->scope.len == path.len))
        return best;
    VEC_PUSH(
        e->mem, &state->lent,
        (lent_secret){.scope = str_copy(e->mem, best ? path : scope), .mem = arena_child(e->mem)});
    return &state->lent.items[state->lent.count - 1];
}

static silt_status reach(engine *e, str location, arena *mem, silt_error *err) {
    object_name name;
    credential_choice choice = {0};
    TRY(object_name_parse(location, &name, err));
    if (str_find(name.key, STR("?")) >= 0 && name.cloud != CLOUD_AZURE)
        return error_set(err, SILT_UNSUPPORTED, "Choose a location without one.",
                         "DuckDB cannot open \"%.*s\", which has a question mark in it",
                         STR_ARG(location));
    TRY(cloud_load_extension(e, name.cloud, err));
    TRY(keyring_choose(store_keyring(e->files), location, 0, mem, &choice, err));
    str bucket = bucket_path(&name, mem);
    str path = str_format(mem, "%s%.*s/", bucket.ptr, STR_ARG(name.key));
    str scope = str_slice(path, 0, bucket.len + choice.scope_length);
    if (name.cloud == CLOUD_AZURE) { /* whose extension also asks about a folder by its bare name */
        path.len--;
        scope.len -= str_has_suffix(scope, STR("/"));
    }
    lent_secret *lent = secret_for(e, path, scope, choice.serial);
    if (lent->serial != choice.serial) TRY(lend(e, &name, &choice.credential, lent, err));
    lent->serial = choice.serial;
    return SILT_OK;
}

silt_status engine_reach(engine *e, str location, silt_error *err) {
    if (location_is_local(location)) return SILT_OK;
    arena *mem = arena_new();
    silt_status status = reach(e, location, mem, err);
    arena_free(mem);
    return status;
}

str engine_file_path(engine *e, arena *mem, str location, bool for_reading) {
    (void)e;
    strbuf path = {.mem = mem};
    object_name name;
    silt_error ignored; /* engine_reach reports it */
    if (!location_is_local(location) && object_name_parse(location, &name, &ignored) == SILT_OK) {
        strbuf_add(&path, bucket_path(&name, mem));
        if (!name.key.len) path.ptr[--path.len] = '\0';
        location = name.key;
    }
    /* In a pattern a backslash separates folders, and cannot be escaped. A local pattern that
     * matches nothing is then tried as a plain name. */
    if (location_is_local(location) && str_find(location, STR("\\")) >= 0) for_reading = false;
    for (size_t i = 0; i < location.len; i++) {
        char c = location.ptr[i];
        if (for_reading && (c == '*' || c == '?' || c == '[')) strbuf_format(&path, "[%c]", c);
        else strbuf_char(&path, c);
    }
    return strbuf_str(&path);
}
