/* Credentials for S3, from where AWS's own tools look for them. */
#include "base/clock.h"
#include "store/credentials/provider.h"
#include "store/remote/object.h"
#include "store/remote/xml.h"

static str profile_name(const provider *p) {
    str name = provider_either(provider_option(p, "profile"), provider_variable(p, "AWS_PROFILE"));
    return provider_either(name, STR("default"));
}

/* Adds the settings of one section of an INI file. Those nested under another are not ours. */
static void read_section(const provider *p, str file, str wanted, str_pairs *out) {
    bool inside = false, nested = false;
    for (str raw, key, value; file.len;) {
        str_cut(file, '\n', &raw, &file);
        str line = str_trim(raw);
        if (!line.len || line.ptr[0] == '#' || line.ptr[0] == ';') continue;
        if (line.ptr[0] == '[') {
            str_cut(str_skip(line, 1), ']', &key, &value);
            key = str_trim(key);
            if (str_has_prefix(key, STR("profile "))) key = str_trim(str_skip(key, 8));
            inside = str_eq(key, wanted);
            nested = false;
        } else if (inside && !(nested && raw.ptr != line.ptr) && str_cut(line, '=', &key, &value)) {
            value = str_trim(value);
            nested = !value.len;
            str_pairs_set(p->mem, out, str_lower(p->mem, str_trim(key)), str_copy(p->mem, value));
        }
    }
}

static silt_status read_profile(const provider *p, str_pairs *out, silt_error *err) {
    str config = STR_NULL, credentials = STR_NULL;
    TRY(provider_read_file(p, "AWS_CONFIG_FILE", ".aws/config", &config, err));
    TRY(provider_read_file(p, "AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials", &credentials,
                           err));
    read_section(p, config, profile_name(p), out);
    read_section(p, credentials, profile_name(p), out);
    return SILT_OK;
}

static silt_status take_keys(const str_pairs *fields, const char *what, credential *out,
                             silt_error *err) {
    out->key_id = str_pairs_get(fields, STR("AccessKeyId"));
    out->secret = str_pairs_get(fields, STR("SecretAccessKey"));
    out->session_token = provider_either(str_pairs_get(fields, STR("SessionToken")),
                                         str_pairs_get(fields, STR("Token")));
    int64_t micros = 0;
    if (timestamp_parse(str_pairs_get(fields, STR("Expiration")), &micros))
        out->expires_ms = micros / 1000;
    if (out->key_id.len && out->secret.len) return SILT_OK;
    return error_set(err, SILT_DENIED, NULL, "%s gave no credentials", what);
}

static silt_status take_json(const provider *p, str text, const char *what, credential *out,
                             silt_error *err) {
    yyjson_val *root = NULL;
    if (!text.len || json_parse(p->mem, text, 0, &root, err) != SILT_OK) root = NULL;
    str_pairs fields = json_pairs(p->mem, root);
    return take_keys(&fields, what, out, err);
}

static silt_status from_variables(const provider *p, credential *out, silt_error *err) {
    (void)err;
    if (provider_option(p, "profile").len) return SILT_OK; /* the secret chose otherwise */
    str id = provider_variable(p, "AWS_ACCESS_KEY_ID");
    str key = provider_variable(p, "AWS_SECRET_ACCESS_KEY");
    if (!id.len || !key.len) return SILT_OK;
    out->key_id = id;
    out->secret = key;
    out->session_token = provider_variable(p, "AWS_SESSION_TOKEN");
    return SILT_OK;
}

static silt_status from_profile(const provider *p, credential *out, silt_error *err) {
    str_pairs profile = {0};
    TRY(read_profile(p, &profile, err));
    str name = profile_name(p), process = str_pairs_get(&profile, STR("credential_process"));
    if (!profile.count && !str_is(name, "default"))
        return error_set(err, SILT_INVALID, "Check PROFILE or AWS_PROFILE, and ~/.aws/config.",
                         "there is no AWS profile named \"%.*s\"", STR_ARG(name));
    bool has_keys = str_pairs_get(&profile, STR("aws_access_key_id")).len > 0;
    if (str_pairs_get(&profile, STR("role_arn")).len ||
        str_pairs_get(&profile, STR("sso_role_name")).len ||
        (str_pairs_get(&profile, STR("login_session")).len && !has_keys && !process.len)) {
        const char *const export[] = {"aws",       "configure", "export-credentials",
                                      "--profile", name.ptr,    NULL};
        return take_json(
            p, provider_run(p, export),
            "`aws configure export-credentials`, which a role, SSO or login profile needs,", out,
            err);
    }
    if (process.len && !has_keys) {
        const char *const shell[] = {"/bin/sh", "-c", process.ptr, NULL};
        return take_json(p, provider_run(p, shell), "the profile's credential_process", out, err);
    }
    out->key_id = str_pairs_get(&profile, STR("aws_access_key_id"));
    out->secret = str_pairs_get(&profile, STR("aws_secret_access_key"));
    out->session_token = str_pairs_get(&profile, STR("aws_session_token"));
    return SILT_OK;
}

static silt_status from_web_identity(const provider *p, credential *out, silt_error *err) {
    str token = STR_NULL, role = provider_variable(p, "AWS_ROLE_ARN"), reply = STR_NULL;
    TRY(provider_read_file(p, "AWS_WEB_IDENTITY_TOKEN_FILE", NULL, &token, err));
    if (!token.len || !role.len) return SILT_OK;
    str_pair form[] = {
        {STR("Action"), STR("AssumeRoleWithWebIdentity")},
        {STR("Version"), STR("2011-06-15")},
        {STR("RoleArn"), role},
        {STR("RoleSessionName"),
         provider_either(provider_variable(p, "AWS_ROLE_SESSION_NAME"), STR("silt"))},
        {STR("WebIdentityToken"), token},
    };
    str_pair type = {STR("content-type"), STR("application/x-www-form-urlencoded")};
    str region = provider_either(out->region, STR("us-east-1"));
    str regional =
        str_format(p->mem, "https://sts.%.*s.%s", STR_ARG(region), object_aws_domain(region));
    http_request request = {
        .method = "POST",
        .url = provider_either(provider_either(provider_variable(p, "AWS_ENDPOINT_URL_STS"),
                                               provider_variable(p, "AWS_ENDPOINT_URL")),
                               regional),
        .headers = {&type, 1, 1},
        .body = http_encode_pairs(p->mem, &(str_pairs){form, COUNT_OF(form), COUNT_OF(form)}),
        .retry = true,
    };
    TRY(provider_fetch(p, "AWS STS", &request, &reply, err));
    const xml_node *keys = xml_child(
        xml_child(xml_parse(p->mem, reply), "AssumeRoleWithWebIdentityResult"), "Credentials");
    str_pairs fields = {0};
    for (const xml_node *node = keys ? keys->first : NULL; node; node = node->next)
        VEC_PUSH(p->mem, &fields, (str_pair){node->name, node->text});
    return take_keys(&fields, "AWS STS", out, err);
}

static silt_status from_container(const provider *p, credential *out, silt_error *err) {
    str path = provider_variable(p, "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
    http_request request = {.method = "GET", .retry = true, .direct = true};
    request.url = path.len ? str_format(p->mem, "http://169.254.170.2%s", path.ptr)
                           : provider_variable(p, "AWS_CONTAINER_CREDENTIALS_FULL_URI");
    if (!request.url.len) return SILT_OK;
    str token = STR_NULL, reply = STR_NULL;
    TRY(provider_read_file(p, "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", NULL, &token, err));
    token = provider_either(token, provider_variable(p, "AWS_CONTAINER_AUTHORIZATION_TOKEN"));
    if (token.len) str_pairs_set(p->mem, &request.headers, STR("authorization"), token);
    TRY(provider_fetch(p, "the container's agent", &request, &reply, err));
    return take_json(p, reply, "the container's agent", out, err);
}

static silt_status from_instance(const provider *p, credential *out, silt_error *err) {
    if (str_is_nocase(provider_variable(p, "AWS_EC2_METADATA_DISABLED"), "true")) return SILT_OK;
    str service = provider_endpoint(
        p, provider_either(provider_variable(p, "AWS_EC2_METADATA_SERVICE_ENDPOINT"),
                           STR("http://169.254.169.254")));
    str_pair pass = {STR("x-aws-ec2-metadata-token"), STR_NULL};
    pass.value = provider_ask_machine(
        p, "PUT", str_format(p->mem, "%.*s/latest/api/token", STR_ARG(service)),
        (str_pair){STR("x-aws-ec2-metadata-token-ttl-seconds"), STR("60")});
    if (!pass.value.len) return SILT_OK;
    str roles = str_format(p->mem, "%s/latest/meta-data/iam/security-credentials/", service.ptr);
    str role = str_trim(provider_ask_machine(p, "GET", roles, pass));
    if (!role.len) return SILT_OK;
    str url = str_format(p->mem, "%s%.*s", roles.ptr, STR_ARG(role));
    return take_json(p, provider_ask_machine(p, "GET", url, pass),
                     "the instance's metadata service", out, err);
}

static silt_status find_place(const provider *p, credential *out, silt_error *err) {
    str_pairs profile = {0};
    TRY(read_profile(p, &profile, err));
    str r2_account = provider_option(p, "account_id");
    const str regions[] = {provider_option(p, "region"), r2_account.len ? STR("auto") : STR_NULL,
                           provider_variable(p, "AWS_REGION"),
                           provider_variable(p, "AWS_DEFAULT_REGION"),
                           str_pairs_get(&profile, STR("region"))};
    const str endpoints[] = {provider_option(p, "endpoint"),
                             r2_account.len
                                 ? str_format(p->mem, "%s.r2.cloudflarestorage.com", r2_account.ptr)
                                 : STR_NULL,
                             provider_variable(p, "AWS_ENDPOINT_URL_S3"),
                             provider_variable(p, "AWS_ENDPOINT_URL"),
                             str_pairs_get(&profile, STR("endpoint_url")),
                             provider_variable(p, "AWS_ENDPOINT") /* delta-rs's name */};
    for (size_t i = 0; i < COUNT_OF(regions); i++)
        out->region = provider_either(out->region, regions[i]);
    for (size_t i = 0; i < COUNT_OF(endpoints); i++)
        out->endpoint = provider_either(out->endpoint, provider_endpoint(p, endpoints[i]));
    out->url_style = provider_either(str_lower(p->mem, provider_option(p, "url_style")),
                                     r2_account.len ? STR("path") : STR_NULL);
    out->kms_key_id = provider_option(p, "kms_key_id");
    out->requester_pays = str_is_nocase(provider_option(p, "requester_pays"), "true");
    return SILT_OK;
}

silt_status provide_aws(const provider *p, credential *out, silt_error *err) {
    static const provider_step steps[] = {
        {"env", from_variables, true},      {"web_identity", from_web_identity, true},
        {"config", from_profile, true},     {"container", from_container, true},
        {"instance", from_instance, false}, {"process", from_profile, false},
        {"sso", from_profile, false},       {"sts", from_profile, false},
    };
    TRY(find_place(p, out, err));
    if (p->place_only) return SILT_OK;
    if (provider_option(p, "assume_role_arn").len)
        return error_set(err, SILT_UNSUPPORTED, "Put role_arn in an AWS profile, and name that.",
                         "ASSUME_ROLE_ARN is not supported");
    out->key_id = provider_option(p, "key_id");
    out->secret = provider_option(p, "secret");
    out->session_token = provider_option(p, "session_token");
    /* As in DuckDB, a plain secret without keys falls back on the variables only, and one that has
     * empty keys is anonymous. */
    if (p->secret && !provider_is(p, "credential_chain"))
        return out->key_id.len || str_pairs_get(&p->secret->options, STR("key_id")).ptr
                   ? SILT_OK
                   : from_variables(p, out, err);
    return provider_run_chain(p, steps, COUNT_OF(steps), out, err);
}
