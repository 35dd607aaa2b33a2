/* DuckDB's persistent secrets, for the keyring. An instance reveals them only if it was opened to
 * do so, which the session's must not be, so a second one is opened for a moment. */
#include "engine/cloud.h"

#include "engine/duck.h"

#include <glob.h>

static bool any_stored(void) {
    glob_t found = {0};
    bool any = glob("~/.duckdb/stored_secrets/*.duckdb_secret", GLOB_TILDE, NULL, &found) == 0;
    globfree(&found);
    return any;
}

/* "name=n;type=s3;scope=a,b;key_id=k". Nothing is quoted, but DuckDB's own keys are in lower case,
 * and those inside an Azure connection string are not. */
static secret parse_secret_text(arena *mem, str text) {
    secret parsed = {.persistent = true};
    str_pairs *options = &parsed.options;
    for (str field, key, value; text.len;) {
        str_cut(text, ';', &field, &text);
        if (str_cut(field, '=', &key, &value) && str_eq(key, str_lower(mem, key))) {
            VEC_PUSH(mem, options, (str_pair){key, value});
        } else if (options->count) {
            str *last = &options->items[options->count - 1].value;
            last->len = (size_t)(field.ptr + field.len - last->ptr);
        }
    }
    parsed.name = str_pairs_get(options, STR("name"));
    parsed.type = str_pairs_get(options, STR("type"));
    for (str scopes = str_pairs_get(options, STR("scope")), scope; scopes.len;) {
        str_cut(scopes, ',', &scope, &scopes);
        VEC_PUSH(mem, &parsed.scopes, scope);
    }
    return parsed;
}

static void take_rows(keyring *ring, duckdb_result *result) {
    arena *mem = arena_new();
    for (duckdb_data_chunk chunk; (chunk = duckdb_fetch_chunk(*result));) {
        duckdb_vector texts = duckdb_data_chunk_get_vector(duck_own_chunk(mem, chunk), 0);
        for (size_t row = 0; row < duckdb_data_chunk_get_size(chunk); row++) {
            secret stored = parse_secret_text(mem, duck_text_at(texts, row)), same;
            if (secret_is_for_cloud(&stored) &&
                !keyring_find_secret(ring, STR_NULL, stored.name, mem, &same))
                keyring_put_secret(ring, &stored);
        }
    }
    arena_free(mem);
}

static silt_status load_stored(keyring *ring, silt_error *err) {
    if (!any_stored()) return SILT_OK;
    duckdb_config config = NULL;
    duckdb_database database = NULL;
    duckdb_connection connection = NULL;
    duckdb_result result = {0};
    bool read =
        duckdb_create_config(&config) == DuckDBSuccess &&
        duckdb_set_config(config, "allow_unredacted_secrets", "true") == DuckDBSuccess &&
        duckdb_set_config(config, "autoinstall_known_extensions", "false") == DuckDBSuccess &&
        duckdb_open_ext(NULL, &database, config, NULL) == DuckDBSuccess &&
        duckdb_connect(database, &connection) == DuckDBSuccess &&
        duckdb_query(connection, "SELECT secret_string FROM duckdb_secrets(redact = false)",
                     &result) == DuckDBSuccess;
    if (read) take_rows(ring, &result);
    const char *reason = read || !connection ? NULL : duckdb_result_error(&result);
    silt_status status =
        read
            ? SILT_OK
            : error_set(err, SILT_IO, "Install the extension that it needs, or move its file away.",
                        "could not read a secret in ~/.duckdb/stored_secrets: %s",
                        reason ? reason : "DuckDB did not start");
    duckdb_destroy_result(&result);
    duckdb_disconnect(&connection);
    duckdb_close(&database);
    duckdb_destroy_config(&config);
    return status;
}

void cloud_install(engine *e) {
    keyring_before_first_choice(store_keyring(e->files), load_stored);
}
