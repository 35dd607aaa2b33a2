#include "engine/buckets.h"

#include "engine/adapter/file_system.h"
#include "engine/duck.h"
#include "store/credentials/options.h"

typedef struct {
    keyring *ring;
    arena *mem;
} loading;

static void take_stored(void *context, const listed_secret *stored) {
    const loading *l = context;
    secret found = {stored->name, stored->type, stored->scopes, stored->options, true}, same;
    str_pairs_set(l->mem, &found.options, STR("provider"), stored->provider);
    if (secret_is_for_cloud(&found) &&
        !keyring_find_secret(l->ring, STR_NULL, found.name, l->mem, &same))
        keyring_put_secret(l->ring, &found);
}

static silt_status load_stored(void *context, keyring *ring, silt_error *err) {
    loading l = {ring, arena_new()};
    silt_status status = file_system_stored_secrets(context, l.mem, take_stored, &l, err);
    arena_free(l.mem);
    return status;
}

void buckets_reread_secrets(engine *e) {
    keyring_before_next_choice(store_keyring(e->files), load_stored, e);
}

static void stop_loading(void *ring) {
    keyring_before_next_choice(ring, NULL, NULL);
}

silt_status buckets_install(engine *e, silt_error *err) {
    buckets_reread_secrets(e);
    arena_defer(e->mem, stop_loading, store_keyring(e->files));
    for (const store_setting *s = store_settings; s->name; s++)
        if (s->sql_type) TRY(file_system_add_setting(e, s->name, s->sql_type, err));
    store *files = store_without_catalogs(e->files);
    e->plain_changes = plain_changes_new(e->own, files);
    return file_system_install(e, files, e->plain_changes, err);
}

silt_status buckets_end_query(engine *e, silt_status status, silt_error *err) {
    if (status == SILT_OK) return plain_changes_publish(e->plain_changes, err);
    plain_changes_discard(e->plain_changes);
    return status;
}

static void add_default_scopes(arena *mem, listed_secret *listed) {
    const char *schemes = str_is(listed->type, "s3")    ? "s3:// s3n:// s3a://"
                          : str_is(listed->type, "r2")  ? "r2://"
                          : str_is(listed->type, "gcs") ? "gcs:// gs://"
                                                        : "azure:// az:// abfss:// abfs://";
    for (str rest = str_from(schemes), scheme; rest.len;) {
        str_cut(rest, ' ', &scheme, &rest);
        VEC_PUSH(mem, &listed->scopes, scheme);
    }
}

silt_status buckets_list_secret(engine *e, const secret *given, bool or_replace, bool if_not_exists,
                                silt_error *err) {
    arena *mem = e->statement;
    listed_secret listed = {.name = given->name,
                            .type = given->type,
                            .provider = STR("config"),
                            .scopes = given->scopes,
                            .persistent = given->persistent};
    if (!listed.scopes.count) add_default_scopes(mem, &listed);
    for (size_t i = 0; i < given->options.count; i++) {
        str_pair pair = given->options.items[i];
        const secret_option *option = secret_option_find(given->type, pair.key);
        if (!pair.value.ptr || option->traits & OPTION_IGNORED) continue;
        if (str_is(pair.key, "provider")) listed.provider = str_lower(mem, pair.value);
        else VEC_PUSH(mem, &listed.options, pair);
        if (option->traits & OPTION_HIDDEN) VEC_PUSH(mem, &listed.hidden, pair.key);
        if (option->traits & OPTION_FLAG) VEC_PUSH(mem, &listed.flags, pair.key);
    }
    /* DuckDB itself may read a persistent secret, and wants this spelled out. */
    str r2_account = str_pairs_get(&listed.options, STR("account_id"));
    if (r2_account.len && !str_pairs_get(&listed.options, STR("endpoint")).len) {
        str_pairs_set(mem, &listed.options, STR("endpoint"),
                      str_format(mem, "%.*s.r2.cloudflarestorage.com", STR_ARG(r2_account)));
        str_pairs_set(mem, &listed.options, STR("url_style"), STR("path"));
    }
    return file_system_list_secret(e, e->main, &listed, or_replace, if_not_exists, err);
}

silt_status buckets_share_setting(engine *e, str name, silt_error *err) {
    for (const store_setting *s = store_settings; s->name; s++) {
        if (!str_is_nocase(name, s->name)) continue;
        str value = STR_NULL;
        TRY(file_system_get_setting(e, e->main, s->name, e->statement, &value, err));
        keyring_put_setting(store_keyring(e->files), str_from(s->name), value);
    }
    return SILT_OK;
}

void buckets_load_httpfs(engine *e) {
    file_system_try_extension(e, "httpfs");
}
