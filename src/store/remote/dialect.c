/* What the object stores have in common, above all how they report failure. */
#include "store/remote/dialect.h"

#include "store/remote/crypto.h"
#include "store/remote/xml.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

void dialect_split_endpoint(str endpoint, str *scheme, str *host, str *path) {
    size_t start = (size_t)str_find(endpoint, STR("://")) + strlen("://");
    *scheme = str_slice(endpoint, 0, start);
    str_cut(str_skip(endpoint, start), '/', host, path);
    *path = str_skip(endpoint, start + host->len);
}

void dialect_sort_pairs(str_pairs *pairs) {
    /* A pair starts with its key. */
    if (pairs->count) qsort(pairs->items, pairs->count, sizeof *pairs->items, str_order);
}

/* Some replies quote an ETag and some do not. */
uint64_t dialect_tag(str etag) {
    if (etag.len >= 2 && etag.ptr[0] == '"') etag = str_slice(etag, 1, etag.len - 1);
    return XXH3_64bits(etag.ptr, etag.len) | 1; /* the same in every process, for the disk cache */
}

/* MD5 is the one checksum that every store takes, and that the parts of an upload can carry without
 * a word at its start and end. A bucket with Object Lock insists on one. */
void dialect_add_checksum(arena *mem, http_request *request) {
    str digest = crypto_digest(mem, "MD5", request->body);
    if (digest.len)
        str_pairs_set(mem, &request->headers, STR("content-md5"), crypto_base64(mem, digest));
}

static bool has_code(const http_reply *reply, str element) {
    return str_find(reply->body, element) >= 0;
}

bool dialect_reached_bucket(const http_reply *reply) {
    return reply->status / 100 == 2 || has_code(reply, STR("<Code>NoSuchKey<"));
}

static bool was_damaged_on_the_way(const http_reply *reply) {
    return has_code(reply, STR("<Code>BadDigest<")) || has_code(reply, STR("<Code>Md5Mismatch<")) ||
           has_code(reply, STR("<Code>XAmzContentSHA256Mismatch<"));
}

bool dialect_is_transient(const http_reply *reply) {
    return http_is_transient(reply) ||
           (reply->status == 400 &&
            (has_code(reply, STR("<Code>RequestTimeout<")) || was_damaged_on_the_way(reply))) ||
           (reply->status == 409 && (has_code(reply, STR("<Code>ConditionalRequestConflict<")) ||
                                     has_code(reply, STR("<Code>OperationAborted<"))));
}

bool dialect_failed_late(const http_reply *reply) {
    return reply->status == 200 && !has_code(reply, STR("</CompleteMultipartUploadResult>"));
}

const char *dialect_mark_header(cloud_kind cloud) {
    static const char *const names[] = {[CLOUD_S3] = "x-amz-meta-siltupload",
                                        [CLOUD_AZURE] = "x-ms-meta-siltupload",
                                        [CLOUD_GCS] = "x-goog-meta-siltupload"};
    return names[cloud];
}

/* S3 reports an expired token as 400, and a reply to HEAD has no body to tell by. */
bool dialect_rejects_credentials(const http_reply *reply) {
    return reply->status == 401 || reply->status == 403 ||
           (reply->status == 400 && (!reply->body.len || has_code(reply, STR("Token"))));
}

typedef struct {
    int status;
    str code, message, region;
    bool expired;
} refusal;

static bool code_is_among(const refusal *r, const char *list) {
    str rest = str_from(list), code;
    while (rest.len) {
        str_cut(rest, ' ', &code, &rest);
        if (str_eq(code, r->code)) return true;
    }
    return false;
}

/* One short line, which cannot steer a terminal. Later lines hold request ids and signed text. */
static str first_line(str text) {
    size_t end = 0;
    while (end < text.len && (unsigned char)text.ptr[end] >= ' ' && text.ptr[end] != '\x7f') end++;
    return str_clip(str_slice(text, 0, end), 300);
}

static refusal read_refusal(const http_reply *reply, arena *mem) {
    const xml_node *error = xml_parse(mem, reply->body);
    refusal r = {
        .status = reply->status,
        .code = first_line(xml_text(error, "Code")),
        .message = first_line(xml_text(error, "Message")),
        .region = xml_text(error, "Region"),
    };
    if (!r.code.len) r.code = first_line(str_pairs_get(&reply->headers, STR("x-ms-error-code")));
    if (!r.region.len) r.region = str_pairs_get(&reply->headers, STR("x-amz-bucket-region"));
    if (!object_is_plain_name(r.region)) r.region = STR_NULL;
    str detail = xml_text(error, "AuthenticationErrorDetail");
    r.expired = code_is_among(&r, "ExpiredToken TokenRefreshRequired") ||
                str_find(r.message, STR("expired")) >= 0 || str_find(detail, STR("expir")) >= 0 ||
                str_find(detail, STR("time frame")) >= 0;
    return r;
}

str dialect_region(const http_reply *reply, arena *mem) {
    return read_refusal(reply, mem).region;
}

static bool blames_region(const refusal *r) {
    return r->status == 301 || r->status == 307 ||
           code_is_among(r, "IllegalLocationConstraintException InvalidRegion") ||
           (code_is_among(r, "AuthorizationHeaderMalformed") && r->region.len);
}

bool dialect_blames_region(const http_reply *reply, arena *mem) {
    refusal r = read_refusal(reply, mem);
    return blames_region(&r);
}

/* In the words of the stores that have virtual hosts only. */
static bool blames_path_style(const refusal *r) {
    return code_is_among(r, "SecondLevelDomainForbidden PathStyleDomainForbidden InvalidPathAccess "
                            "VirtualHostDomainRequired PathStyleRequestNotAllowed");
}

bool dialect_blames_path_style(const http_reply *reply, arena *mem) {
    refusal r = read_refusal(reply, mem);
    return blames_path_style(&r);
}

static silt_status explain(const object_call *call, const refusal *r, str origin, silt_error *err) {
    if (code_is_among(r, "NoSuchBucket ContainerNotFound FilesystemNotFound"))
        /* Not SILT_NOT_FOUND, which callers take for a table that can be created. */
        return error_set(
            err, SILT_IO, "Check its name, or create it first.", "there is no %s named \"%.*s\"",
            call->name.cloud == CLOUD_AZURE ? "container" : "bucket", STR_ARG(call->name.bucket));
    if (blames_path_style(r))
        return error_set(err, SILT_IO, "Set URL_STYLE 'vhost' in the secret.",
                         "the store wants the bucket in the host's name");
    if (blames_region(r))
        return error_set(
            err, SILT_IO,
            "Set REGION in the secret, or AWS_REGION. An endpoint must be that region's.",
            "wrong region: the bucket is in %.*s",
            STR_ARG((r->region.len ? r->region : STR("another one"))));
    if (r->expired)
        return error_set(err, SILT_DENIED,
                         "Renew them, with CREATE OR REPLACE SECRET for a secret.",
                         "the credentials from %.*s have expired", STR_ARG(origin));
    if (code_is_among(r, "RequestTimeTooSkewed"))
        return error_set(err, SILT_DENIED, "Set this machine's clock.",
                         "this machine's time differs too much from the store's");
    if (code_is_among(r, "InvalidAccessKeyId SignatureDoesNotMatch InvalidToken InvalidTokenId "
                         "AuthenticationFailed InvalidAuthenticationInfo"))
        return error_set(err, SILT_DENIED, "Check the key or token.",
                         "access denied: the store does not accept the credentials from %.*s",
                         STR_ARG(origin));
    if ((r->status == 401 || r->status == 403) && !origin.len)
        return error_set(err, SILT_DENIED,
                         "Give credentials with CREATE SECRET. To use this machine's own role or "
                         "identity, give it PROVIDER credential_chain.",
                         "access denied, and no credentials were found");
    if (r->status == 401 || r->status == 403)
        return error_set(err, SILT_DENIED, "Check what they are allowed to do there.",
                         "access denied to the credentials from %.*s", STR_ARG(origin));
    if (r->status == 404 && (call->verb == OBJECT_GET || call->verb == OBJECT_STAT))
        return error_set(err, SILT_NOT_FOUND, NULL, "there is no such file");
    if (r->status == 429 || r->status == 503)
        return error_set(err, SILT_IO, "Try again later.", "the store stayed too busy");
    return error_set(err, SILT_IO, NULL, "the store refused the request");
}

silt_status dialect_error(const object_call *call, const http_reply *reply, str origin, arena *mem,
                          silt_error *err) {
    refusal r = read_refusal(reply, mem);
    silt_status status = explain(call, &r, origin, err);
    if (status == SILT_NOT_FOUND) return status;
    return error_set(err, status, err->hint, "%s (HTTP %d%s%.*s%s%.*s)", err->message, r.status,
                     r.code.len ? " " : "", STR_ARG(r.code), r.message.len ? ": " : "",
                     STR_ARG(r.message));
}
