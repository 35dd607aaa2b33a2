/* Credentials for Azure Storage, from where Azure's own tools look for them. */
#include "store/credentials/provider.h"

#define RESOURCE "https://storage.azure.com/"

static str without_question_mark(str token) {
    return str_skip(token, str_has_prefix(token, STR("?")));
}

static void read_connection_string(const provider *p, str text, credential *out) {
    str_pairs fields = {0};
    for (str field, name, value; text.len;) {
        str_cut(text, ';', &field, &text);
        if (str_cut(field, '=', &name, &value))
            VEC_PUSH(p->mem, &fields,
                     (str_pair){str_lower(p->mem, str_trim(name)), str_trim(value)});
    }
    out->account = str_pairs_get(&fields, STR("accountname"));
    out->secret = str_pairs_get(&fields, STR("accountkey"));
    out->sas_token = without_question_mark(str_pairs_get(&fields, STR("sharedaccesssignature")));
    out->endpoint = provider_endpoint(p, str_pairs_get(&fields, STR("blobendpoint")));
    str suffix = str_pairs_get(&fields, STR("endpointsuffix"));
    if (!out->endpoint.len && suffix.len && !str_is(suffix, "core.windows.net"))
        out->endpoint =
            str_format(p->mem, "https://%.*s.blob.%.*s", STR_ARG(out->account), STR_ARG(suffix));
}

/* Microsoft Entra's client credentials flow. `proof` is one or two fields of the form. */
static silt_status sign_in(const provider *p, str tenant, str client, const str_pair proof[2],
                           credential *out, silt_error *err) {
    str authority =
        provider_endpoint(p, provider_either(provider_variable(p, "AZURE_AUTHORITY_HOST"),
                                             STR("https://login.microsoftonline.com")));
    const str_pair form[] = {{STR("grant_type"), STR("client_credentials")},
                             {STR("scope"), STR(RESOURCE ".default")},
                             {STR("client_id"), client},
                             proof[0],
                             proof[1]};
    str url =
        str_format(p->mem, "%.*s/%.*s/oauth2/v2.0/token", STR_ARG(authority), STR_ARG(tenant));
    return provider_exchange(p, url, form, COUNT_OF(form) - !proof[1].key.len, out, err);
}

static str either_variable(const provider *p, const char *first, const char *second) {
    return provider_either(provider_variable(p, first), provider_variable(p, second));
}

static silt_status from_azures_variables(const provider *p, credential *out, silt_error *err) {
    out->secret = either_variable(p, "AZURE_STORAGE_KEY", "AZURE_STORAGE_ACCOUNT_KEY");
    out->sas_token = without_question_mark(provider_variable(p, "AZURE_STORAGE_SAS_TOKEN"));
    const str_pair proof[2] = {{STR("client_secret"), provider_variable(p, "AZURE_CLIENT_SECRET")}};
    if (provider_found(out) || !proof[0].value.len) return SILT_OK;
    return sign_in(p, either_variable(p, "AZURE_TENANT_ID", "AZURE_STORAGE_TENANT_ID"),
                   either_variable(p, "AZURE_CLIENT_ID", "AZURE_STORAGE_CLIENT_ID"), proof, out,
                   err);
}

static silt_status from_delta_rs_variables(const provider *p, credential *out, silt_error *err) {
    out->bearer_token = provider_variable(p, "AZURE_STORAGE_TOKEN");
    if (provider_found(out)) return SILT_OK;
    out->secret = provider_variable(p, "AZURE_STORAGE_ACCESS_KEY");
    out->sas_token = without_question_mark(provider_variable(p, "AZURE_STORAGE_SAS_KEY"));
    const str_pair proof[2] = {
        {STR("client_secret"), provider_variable(p, "AZURE_STORAGE_CLIENT_SECRET")}};
    if (provider_found(out) || !proof[0].value.len) return SILT_OK;
    return sign_in(p, either_variable(p, "AZURE_STORAGE_TENANT_ID", "AZURE_TENANT_ID"),
                   either_variable(p, "AZURE_STORAGE_CLIENT_ID", "AZURE_CLIENT_ID"), proof, out,
                   err);
}

static silt_status from_variables(const provider *p, credential *out, silt_error *err) {
    TRY(from_azures_variables(p, out, err));
    return provider_found(out) ? SILT_OK : from_delta_rs_variables(p, out, err);
}

static silt_status from_workload_identity(const provider *p, credential *out, silt_error *err) {
    str_pair proof[2] = {{STR("client_assertion"), STR_NULL},
                         {STR("client_assertion_type"),
                          STR("urn:ietf:params:oauth:client-assertion-type:jwt-bearer")}};
    TRY(provider_read_file(p, "AZURE_FEDERATED_TOKEN_FILE", NULL, &proof[0].value, err));
    if (!proof[0].value.len) return SILT_OK;
    return sign_in(p, either_variable(p, "AZURE_TENANT_ID", "AZURE_STORAGE_TENANT_ID"),
                   either_variable(p, "AZURE_CLIENT_ID", "AZURE_STORAGE_CLIENT_ID"), proof, out,
                   err);
}

static silt_status from_command_line(const provider *p, credential *out, silt_error *err) {
    const char *const az[] = {
        "az", "account", "get-access-token", "--resource", RESOURCE, "--output", "json", NULL};
    str printed = provider_run(p, az);
    return printed.len ? provider_read_token(p, printed, out, err) : SILT_OK;
}

static silt_status from_managed_identity(const provider *p, credential *out, silt_error *err) {
    if (str_is_nocase(provider_variable(p, "AZURE_TOKEN_CREDENTIALS"), "dev")) return SILT_OK;
    str url = provider_variable(p, "IDENTITY_ENDPOINT");
    str_pair pass = {STR("x-identity-header"), provider_variable(p, "IDENTITY_HEADER")};
    bool app_service = url.len && pass.value.len;
    if (!app_service) {
        str host = provider_either(provider_variable(p, "AZURE_POD_IDENTITY_AUTHORITY_HOST"),
                                   STR("http://169.254.169.254"));
        url = str_format(p->mem, "%.*s/metadata/identity/oauth2/token",
                         STR_ARG(provider_endpoint(p, host)));
        pass = (str_pair){STR("metadata"), STR("true")};
    }
    const str_pair fields[] = {
        {STR("api-version"), app_service ? STR("2019-08-01") : STR("2018-02-01")},
        {STR("resource"), STR(RESOURCE)},
        {STR("client_id"),
         provider_either(provider_option(p, "client_id"), provider_variable(p, "AZURE_CLIENT_ID"))},
        {STR("object_id"), provider_option(p, "object_id")},
        {app_service ? STR("mi_res_id") : STR("msi_res_id"), provider_option(p, "resource_id")},
    };
    str_pairs query = {0};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (fields[i].value.len) VEC_PUSH(p->mem, &query, fields[i]);
    url = str_format(p->mem, "%s?%s", url.ptr, http_encode_pairs(p->mem, &query).ptr);
    str reply = provider_ask_machine(p, "GET", url, pass);
    return reply.len ? provider_read_token(p, reply, out, err) : SILT_OK;
}

static silt_status from_service_principal(const provider *p, credential *out, silt_error *err) {
    const str_pair proof[2] = {{STR("client_secret"), provider_option(p, "client_secret")}};
    if (!proof[0].value.len)
        return error_set(err, SILT_UNSUPPORTED, "Give CLIENT_SECRET.",
                         "a service principal cannot sign in with a certificate");
    return sign_in(p, provider_option(p, "tenant_id"), provider_option(p, "client_id"), proof, out,
                   err);
}

static void find_account(const provider *p, credential *out) {
    out->account = provider_option(p, "account_name");
    if (!p->secret && !out->account.len)
        out->account = either_variable(p, "AZURE_STORAGE_ACCOUNT", "AZURE_STORAGE_ACCOUNT_NAME");
    /* DuckDB's ENDPOINT is what follows the account's name, such as "blob.core.windows.net". */
    str endpoint = provider_option(p, "endpoint");
    if (str_has_prefix(endpoint, STR("dfs.")) || str_has_prefix(endpoint, STR("blob."))) {
        str service, domain;
        str_cut(endpoint, '.', &service, &domain);
        endpoint = out->account.len
                       ? str_format(p->mem, "%s.blob.%.*s", out->account.ptr, STR_ARG(domain))
                       : STR_NULL;
    }
    out->endpoint = provider_endpoint(p, endpoint);
}

silt_status provide_azure(const provider *p, credential *out, silt_error *err) {
    static const provider_step steps[] = {
        {"env", from_variables, true},
        {"workload_identity", from_workload_identity, true},
        {"cli", from_command_line, false},
        {"managed_identity", from_managed_identity, false},
    };
    str connection = provider_option(p, "connection_string");
    if (!p->secret && !p->settings.count)
        connection = provider_variable(p, "AZURE_STORAGE_CONNECTION_STRING");
    if (connection.len) {
        read_connection_string(p, connection, out);
        return SILT_OK;
    }
    find_account(p, out);
    out->bearer_token = provider_option(p, "access_token");
    if (p->place_only) return SILT_OK;
    if (provider_is(p, "service_principal")) return from_service_principal(p, out, err);
    if (provider_is(p, "managed_identity")) return from_managed_identity(p, out, err);
    if (p->secret && !provider_is(p, "credential_chain")) return SILT_OK;
    return provider_run_chain(p, steps, COUNT_OF(steps), out, err);
}
