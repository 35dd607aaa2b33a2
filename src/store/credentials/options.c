#include "store/credentials/options.h"

static const secret_option secret_options[] = {
    {"provider", true, true, 0},
    {"endpoint", true, true, 0},
    {"chain", true, true, 0},
    {"http_proxy", true, true, OPTION_HIDDEN},
    {"key_id", true, false, 0},
    {"secret", true, false, OPTION_HIDDEN},
    {"session_token", true, false, OPTION_HIDDEN},
    {"bearer_token", true, false, OPTION_HIDDEN},
    {"region", true, false, 0},
    {"url_style", true, false, 0},
    {"use_ssl", true, false, OPTION_FLAG},
    {"kms_key_id", true, false, 0},
    {"requester_pays", true, false, OPTION_FLAG},
    {"account_id", true, false, 0},
    {"profile", true, false, 0},
    {"validation", true, false, 0},
    {"assume_role_arn", true, false, 0},
    {"external_id", true, false, OPTION_HIDDEN},
    {"refresh", true, false, 0},
    {"url_compatibility_mode", true, false, OPTION_FLAG},
    {"refresh_info", true, false, OPTION_IGNORED},
    {"verify_ssl", true, false, OPTION_FLAG},
    {"extra_http_headers", true, false, OPTION_IGNORED},
    {"http_proxy_username", true, false, 0},
    {"http_proxy_password", true, false, OPTION_HIDDEN},
    {"connection_string", false, true, OPTION_HIDDEN},
    {"account_name", false, true, 0},
    {"access_token", false, true, OPTION_HIDDEN},
    {"tenant_id", false, true, 0},
    {"client_id", false, true, 0},
    {"client_secret", false, true, OPTION_HIDDEN},
    {"client_certificate_path", false, true, OPTION_HIDDEN},
    {"object_id", false, true, 0},
    {"resource_id", false, true, 0},
    {"proxy_user_name", false, true, 0},
    {"proxy_password", false, true, OPTION_HIDDEN},
};

const secret_option *secret_option_find(str type, str key) {
    bool azure = str_is(type, "azure");
    for (const secret_option *o = secret_options; o < secret_options + COUNT_OF(secret_options);
         o++)
        if (str_is(key, o->name) && (azure ? o->for_azure : o->for_s3)) return o;
    return NULL;
}

const store_setting store_settings[] = {
    {"s3_access_key_id", "VARCHAR", "key_id", true},
    {"s3_secret_access_key", "VARCHAR", "secret", true},
    {"s3_session_token", "VARCHAR", "session_token", true},
    {"s3_region", "VARCHAR", "region", false},
    {"s3_endpoint", "VARCHAR", "endpoint", false},
    {"s3_url_style", "VARCHAR", "url_style", false},
    {"s3_use_ssl", "BOOLEAN", "use_ssl", false},
    {"s3_kms_key_id", "VARCHAR", "kms_key_id", false},
    {"s3_requester_pays", "BOOLEAN", "requester_pays", false},
    {"azure_storage_connection_string", "VARCHAR", "connection_string", true},
    {"azure_account_name", "VARCHAR", "account_name", true},
    {"azure_endpoint", "VARCHAR", "endpoint", true},
    {"azure_credential_chain", "VARCHAR", "chain", true},
    {"allow_asterisks_in_http_paths", "BOOLEAN", NULL, false},
    {"auto_fallback_to_full_download", "BOOLEAN", NULL, false},
    {"azure_context_caching", "BOOLEAN", NULL, false},
    {"azure_http_logging", "BOOLEAN", NULL, false},
    {"azure_http_logging_redact_headers", "VARCHAR", NULL, false},
    {"azure_http_logging_redact_query_params", "VARCHAR", NULL, false},
    {"azure_http_proxy", "VARCHAR", NULL, false},
    {"azure_http_stats", "BOOLEAN", NULL, false},
    {"azure_proxy_password", "VARCHAR", NULL, false},
    {"azure_proxy_user_name", "VARCHAR", NULL, false},
    {"azure_read_buffer_size", "UBIGINT", NULL, false},
    {"azure_read_transfer_chunk_size", "UBIGINT", NULL, false},
    {"azure_read_transfer_concurrency", "UBIGINT", NULL, false},
    {"azure_transport_option_type", "VARCHAR", NULL, false},
    {"azure_write_block_size", "UBIGINT", NULL, false},
    {"azure_write_staged_blocks_per_commit", "UBIGINT", NULL, false},
    {"ca_cert_file", "VARCHAR", NULL, false},
    {"enable_curl_server_cert_verification", "BOOLEAN", NULL, false},
    {"enable_global_s3_configuration", "BOOLEAN", NULL, false},
    {"enable_server_cert_verification", "BOOLEAN", NULL, false},
    {"force_download", "BOOLEAN", NULL, false},
    {"force_download_threshold", "UBIGINT", NULL, false},
    {"http_keep_alive", "BOOLEAN", NULL, false},
    {"http_retries", "UBIGINT", NULL, false},
    {"http_retry_backoff", "FLOAT", NULL, false},
    {"http_retry_wait_ms", "UBIGINT", NULL, false},
    {"http_timeout", "UBIGINT", NULL, false},
    {"httpfs_client_implementation", "VARCHAR", NULL, false},
    {"httpfs_connection_caching", "BOOLEAN", NULL, false},
    {"httpfs_enable_credential_refresh", "BOOLEAN", NULL, false},
    {"merge_http_secret_into_s3_request", "BOOLEAN", NULL, false},
    {"s3_allow_recursive_globbing", "BOOLEAN", NULL, false},
    {"s3_uploader_max_filesize", "VARCHAR", NULL, false},
    {"s3_uploader_max_parts_per_file", "UBIGINT", NULL, false},
    {"s3_uploader_thread_limit", "UBIGINT", NULL, false},
    {"s3_url_compatibility_mode", "BOOLEAN", NULL, false},
    {"s3_version_id_pinning", "BOOLEAN", NULL, false},
    {"unsafe_disable_etag_checks", "BOOLEAN", NULL, false},
    {"http_proxy", NULL, NULL, false},
    {"http_proxy_username", NULL, NULL, false},
    {"http_proxy_password", NULL, NULL, false},
    {0},
};

/* Half of one identity must not be mixed with half of another. */
static bool has_identity(const secret *given, cloud_kind cloud) {
    if (!given) return false;
    return cloud != CLOUD_S3 || str_pairs_get(&given->options, STR("key_id")).ptr ||
           str_is_nocase(str_pairs_get(&given->options, STR("provider")), "credential_chain");
}

/* Before it had secrets, DuckDB reached GCS by the settings for S3, with Google's endpoint. */
static bool serves(const store_setting *setting, cloud_kind cloud, const str_pairs *values) {
    if (str_has_prefix(str_from(setting->name), STR("azure_"))) return cloud == CLOUD_AZURE;
    str endpoint = str_pairs_get(values, STR("s3_endpoint"));
    return cloud == CLOUD_S3 || (cloud == CLOUD_GCS && setting->identifies &&
                                 str_has_suffix(endpoint, STR(".googleapis.com")));
}

str_pairs settings_as_options(const str_pairs *values, cloud_kind cloud, const secret *given,
                              arena *mem) {
    str_pairs options = {0};
    for (const store_setting *s = store_settings; s->name; s++) {
        str value = str_pairs_get(values, str_from(s->name));
        if (value.len && s->option && serves(s, cloud, values) &&
            !(s->identifies && has_identity(given, cloud)))
            str_pairs_set(mem, &options, str_from(s->option), value);
    }
    return options;
}

bool settings_identify(const str_pairs *values, cloud_kind cloud) {
    for (const store_setting *s = store_settings; s->name; s++)
        if (s->identifies && serves(s, cloud, values) &&
            str_pairs_get(values, str_from(s->name)).len)
            return true;
    return false;
}

static bool take_proxy(const str_pairs *from, const char *const names[3], credential *out) {
    out->proxy = str_pairs_get(from, str_from(names[0]));
    out->proxy_user = str_pairs_get(from, str_from(names[1]));
    out->proxy_password = str_pairs_get(from, str_from(names[2]));
    return out->proxy.len > 0;
}

void options_choose_route(const str_pairs *values, cloud_kind cloud, const secret *given,
                          credential *out) {
    static const char *const usual[] = {"http_proxy", "http_proxy_username", "http_proxy_password"};
    static const char *const azure_options[] = {"http_proxy", "proxy_user_name", "proxy_password"};
    static const char *const azure_settings[] = {"azure_http_proxy", "azure_proxy_user_name",
                                                 "azure_proxy_password"};
    bool azure = cloud == CLOUD_AZURE;
    const str_pairs *options = given ? &given->options : &(str_pairs){0};
    if (!out->proxy.len && !take_proxy(options, azure ? azure_options : usual, out))
        take_proxy(values, azure ? azure_settings : usual, out);
    if (!out->authorities.len) out->authorities = str_pairs_get(values, STR("ca_cert_file"));
    out->trusts_any_host |= str_is(str_pairs_get(options, STR("verify_ssl")), "false");
}
