#include "store/remote/object.h"

#include "base/uri.h"

typedef struct {
    const char *scheme, *canonical;
    cloud_kind cloud;
} known_scheme;

static const known_scheme *find_scheme(str scheme) {
    static const known_scheme schemes[] = {
        {"s3", "s3", CLOUD_S3},       {"s3a", "s3", CLOUD_S3},      {"s3n", "s3", CLOUD_S3},
        {"r2", "r2", CLOUD_S3},       {"gs", "gs", CLOUD_GCS},      {"gcs", "gs", CLOUD_GCS},
        {"abfss", "az", CLOUD_AZURE}, {"abfs", "az", CLOUD_AZURE},  {"az", "az", CLOUD_AZURE},
        {"azure", "az", CLOUD_AZURE}, {"wasbs", "az", CLOUD_AZURE},
    };
    for (size_t i = 0; i < COUNT_OF(schemes); i++)
        if (str_is_nocase(scheme, schemes[i].scheme)) return &schemes[i];
    return NULL;
}

bool object_is_known_scheme(str scheme) {
    return find_scheme(scheme) != NULL;
}

bool object_is_plain_name(str text) {
    for (size_t i = 0; i < text.len; i++) {
        char c = text.ptr[i], lower = (char)(c | 0x20);
        bool alphanumeric = (lower >= 'a' && lower <= 'z') || (c >= '0' && c <= '9');
        if (!alphanumeric && c != '-' && c != '.' && c != '_') return false;
    }
    return text.len > 0;
}

/* By how a region's name starts. The last serves all others. */
static const struct {
    const char *regions, *domain;
} aws_partitions[] = {
    {"cn-", "amazonaws.com.cn"},   {"eusc-", "amazonaws.eu"},      {"us-iso-", "c2s.ic.gov"},
    {"us-isob-", "sc2s.sgov.gov"}, {"us-isof-", "csp.hci.ic.gov"}, {"eu-isoe-", "cloud.adc-e.uk"},
    {"", "amazonaws.com"},
};

const char *object_aws_domain(str region) {
    size_t at = 0;
    while (at + 1 < COUNT_OF(aws_partitions) &&
           !str_has_prefix(region, str_from(aws_partitions[at].regions)))
        at++;
    return aws_partitions[at].domain;
}

bool object_is_aws_host(str host) {
    for (str label; str_cut(host, '.', &label, &host);)
        for (size_t i = 0; i < COUNT_OF(aws_partitions); i++)
            if (str_is_nocase(host, aws_partitions[i].domain)) return true;
    return false;
}

/* The host of a Fabric workspace's private link is "workspace.zXY.dfs.domain", where the first two
 * labels stand for the account. */
static bool split_private_link(str host, object_name *name) {
    str workspace, zone, service, domain;
    if (!str_cut(host, '.', &workspace, &domain) || !str_cut(domain, '.', &zone, &domain) ||
        !str_cut(domain, '.', &service, &domain) || !str_is_nocase(domain, FABRIC_DOMAIN) ||
        !str_has_prefix(zone, STR("z")))
        return false;
    name->account = str_slice(host, 0, workspace.len + 1 + zone.len);
    name->domain = domain;
    return object_is_plain_name(workspace) && object_is_plain_name(zone) &&
           (str_is(service, "dfs") || str_is(service, "blob") || str_is(service, "onelake"));
}

/* Three spellings: "container/key", "container@account.dfs.domain/key" and
 * "account.blob.domain/container/key". */
static bool split_azure(object_name *name) {
    str host, service;
    if (!str_cut(name->bucket, '@', &name->bucket, &host)) {
        if (str_find(name->bucket, STR(".")) < 0) return true;
        host = name->bucket;
        str_cut(name->key, '/', &name->bucket, &name->key);
    }
    if (split_private_link(host, name)) return true;
    str_cut(host, '.', &name->account, &host);
    str_cut(host, '.', &service, &name->domain);
    return object_is_plain_name(name->account) && object_is_plain_name(name->domain) &&
           (str_is(service, "dfs") || str_is(service, "blob"));
}

silt_status object_name_parse(str location, object_name *out, silt_error *err) {
    str scheme = uri_scheme(location);
    const known_scheme *known = find_scheme(scheme);
    if (!known || !location.ptr)
        return error_set(err, SILT_UNSUPPORTED,
                         "Use a local path, or s3://, abfss://, az:// or gs://.",
                         "\"%.*s\" is not in a store that silt knows", STR_ARG(location));
    *out = (object_name){.location = location, .cloud = known->cloud, .scheme = scheme};
    str rest = str_skip(location, scheme.len);
    bool valid = str_has_prefix(rest, STR("://")) && !memchr(rest.ptr, '\0', rest.len);
    if (valid) str_cut(str_skip(rest, strlen("://")), '/', &out->bucket, &out->key);
    if (valid && known->cloud == CLOUD_AZURE) valid = split_azure(out);
    if (valid && object_is_plain_name(out->bucket) && out->bucket.ptr[0] != '.') return SILT_OK;
    return error_set(err, SILT_INVALID,
                     known->cloud == CLOUD_AZURE
                         ? "Write abfss://container@account.dfs.core.windows.net/path."
                         : "Write the bucket's name after the scheme: s3://bucket/path.",
                     "\"%.*s\" does not name a bucket or container", STR_ARG(location));
}

str object_canonical(arena *mem, str location) {
    str scheme = uri_scheme(location);
    const known_scheme *known = find_scheme(scheme);
    if (!known) return str_copy(mem, location);
    const str parts[] = {str_from(known->canonical), str_skip(location, scheme.len)};
    return str_join(mem, parts, COUNT_OF(parts), "");
}
