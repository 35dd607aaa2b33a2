/* Credentials for Google Cloud Storage: HMAC keys, a token, or Application Default Credentials. */
#include "base/clock.h"
#include "store/credentials/provider.h"
#include "store/remote/crypto.h"

#include <inttypes.h>

static void add_base64url(strbuf *out, str bytes) {
    str text = crypto_base64(out->mem, bytes);
    for (size_t i = 0; i < text.len && text.ptr[i] != '='; i++)
        strbuf_char(out, (char)(text.ptr[i] == '+' ? '-' : text.ptr[i] == '/' ? '_' : text.ptr[i]));
}

static silt_status from_service_account(const provider *p, yyjson_val *file, str url,
                                        credential *out, silt_error *err) {
    TRY(crypto_load(err));
    int64_t now = clock_now_ms() / MS_PER_SECOND;
    strbuf claims = {.mem = p->mem}, token = {.mem = p->mem};
    strbuf_format(&claims,
                  "{\"scope\":\"https://www.googleapis.com/auth/devstorage.read_write\","
                  "\"iat\":%" PRId64 ",\"exp\":%" PRId64 ",\"iss\":",
                  now, now + 3600);
    json_quote(&claims, json_get_str(file, "client_email"));
    strbuf_text(&claims, ",\"aud\":");
    json_quote(&claims, url);
    strbuf_char(&claims, '}');

    add_base64url(&token, STR("{\"alg\":\"RS256\",\"typ\":\"JWT\"}"));
    strbuf_char(&token, '.');
    add_base64url(&token, strbuf_str(&claims));
    str signature = crypto_sign_rsa(p->mem, json_get_str(file, "private_key"), strbuf_str(&token));
    if (!signature.ptr)
        return error_set(err, SILT_INVALID, "Download a new key for the service account.",
                         "the private key in Google's credentials file cannot be read");
    strbuf_char(&token, '.');
    add_base64url(&token, signature);
    const str_pair form[] = {
        {STR("grant_type"), STR("urn:ietf:params:oauth:grant-type:jwt-bearer")},
        {STR("assertion"), strbuf_str(&token)}};
    return provider_exchange(p, url, form, COUNT_OF(form), out, err);
}

/* Other tools keep an address or an encoded key under these names, which is passed over. */
static silt_status read_delta_rs_key(const provider *p, str *out, silt_error *err) {
    *out = provider_variable(p, "GOOGLE_SERVICE_ACCOUNT_KEY");
    if (str_has_prefix(*out, STR("{"))) return SILT_OK;
    TRY(provider_read_file(p, "GOOGLE_SERVICE_ACCOUNT", NULL, out, err));
    return out->len ? SILT_OK
                    : provider_read_file(p, "GOOGLE_SERVICE_ACCOUNT_PATH", NULL, out, err);
}

static silt_status from_file(const provider *p, credential *out, silt_error *err) {
    str text = STR_NULL, named = provider_variable(p, "GOOGLE_APPLICATION_CREDENTIALS");
    if (!named.len) TRY(read_delta_rs_key(p, &text, err));
    if (!text.len)
        TRY(provider_read_file(p, "GOOGLE_APPLICATION_CREDENTIALS",
                               ".config/gcloud/application_default_credentials.json", &text, err));
    if (!text.len && !named.len) return SILT_OK;
    yyjson_val *file = NULL;
    if (!text.len || json_parse(p->mem, text, 0, &file, err) != SILT_OK)
        return error_set(
            err, SILT_INVALID,
            "Check GOOGLE_APPLICATION_CREDENTIALS, or GOOGLE_SERVICE_ACCOUNT and its siblings.",
            "Google's credentials file is missing or is not JSON");
    str type = json_get_str(file, "type");
    str url = provider_either(json_get_str(file, "token_uri"),
                              STR("https://oauth2.googleapis.com/token"));
    if (str_is(type, "service_account")) return from_service_account(p, file, url, out, err);
    if (!str_is(type, "authorized_user"))
        return error_set(err, SILT_UNSUPPORTED,
                         "Use a service account's key, or set GOOGLE_OAUTH_ACCESS_TOKEN.",
                         "Google credentials of type \"%.*s\" are not supported", STR_ARG(type));
    const str_pair form[] = {{STR("grant_type"), STR("refresh_token")},
                             {STR("client_id"), json_get_str(file, "client_id")},
                             {STR("client_secret"), json_get_str(file, "client_secret")},
                             {STR("refresh_token"), json_get_str(file, "refresh_token")}};
    return provider_exchange(p, url, form, COUNT_OF(form), out, err);
}

static silt_status from_variables(const provider *p, credential *out, silt_error *err) {
    (void)err;
    out->bearer_token = provider_variable(p, "GOOGLE_OAUTH_ACCESS_TOKEN");
    return SILT_OK;
}

static silt_status from_instance(const provider *p, credential *out, silt_error *err) {
    if (str_is_nocase(provider_variable(p, "NO_GCE_CHECK"), "true")) return SILT_OK;
    str host =
        provider_either(provider_variable(p, "GCE_METADATA_HOST"), STR("metadata.google.internal"));
    str url = str_format(
        p->mem, "http://%s/computeMetadata/v1/instance/service-accounts/default/token", host.ptr);
    str reply =
        provider_ask_machine(p, "GET", url, (str_pair){STR("metadata-flavor"), STR("Google")});
    return reply.len ? provider_read_token(p, reply, out, err) : SILT_OK;
}

silt_status provide_google(const provider *p, credential *out, silt_error *err) {
    static const provider_step steps[] = {{"env", from_variables, true},
                                          {"config", from_file, true},
                                          {"instance", from_instance, false}};
    str emulator = provider_variable(p, "STORAGE_EMULATOR_HOST");
    if (emulator.len && str_find(emulator, STR("://")) < 0)
        emulator = str_format(p->mem, "http://%s", emulator.ptr);
    out->endpoint = provider_endpoint(p, provider_either(provider_option(p, "endpoint"), emulator));
    out->region = provider_option(p, "region");
    out->url_style = str_lower(p->mem, provider_option(p, "url_style"));
    out->key_id = provider_option(p, "key_id");
    out->secret = provider_option(p, "secret");
    out->bearer_token = provider_option(p, "bearer_token");
    if (p->place_only || (p->secret && !provider_is(p, "credential_chain"))) return SILT_OK;
    return provider_run_chain(p, steps, COUNT_OF(steps), out, err);
}
