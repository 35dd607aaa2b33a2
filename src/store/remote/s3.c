/* S3's REST API, and Google Cloud Storage's XML API, which differs from it only in names. */
#include "base/clock.h"
#include "base/uri.h"
#include "store/remote/crypto.h"
#include "store/remote/dialect.h"
#include "store/remote/xml.h"

#include <inttypes.h>

enum { MOST_KEYS = 1000 }; /* in a page, and in a batch of deletes */

/* GCS refuses a request that mixes x-amz- and x-goog- headers, and its condition is an x-goog- one,
 * so its requests are signed in its own spelling. */
typedef struct {
    const char *version, *service, *terminator, *date_header, *hash_header, *default_region;
} signature_names;
static const signature_names amazon = {
    "AWS4", "s3", "aws4_request", "x-amz-date", "x-amz-content-sha256", "us-east-1"};
static const signature_names google = {
    "GOOG4", "storage", "goog4_request", "x-goog-date", "x-goog-content-sha256", "auto"};

static str s3_endpoint(cloud_kind cloud, const credential *key, arena *mem) {
    if (key->endpoint.len) return key->endpoint;
    if (cloud == CLOUD_GCS) return STR("https://storage.googleapis.com");
    str region = key->region.len ? key->region : str_from(amazon.default_region);
    return str_format(mem, "https://s3.%.*s.%s", STR_ARG(region), object_aws_domain(region));
}

static str host_of(str endpoint) {
    str scheme, host, path;
    dialect_split_endpoint(endpoint, &scheme, &host, &path);
    return host;
}

static bool is_amazons(str endpoint) {
    return !endpoint.len || object_is_aws_host(host_of(endpoint));
}

/* No certificate covers a bucket with a dot as part of a host's name. And an address, a port or a
 * bare name cannot have the bucket put in front of it. */
static bool can_be_virtual_host(str bucket, str endpoint) {
    if (str_find(bucket, STR(".")) >= 0) return false;
    if (!endpoint.len) return true;
    str host = host_of(endpoint);
    return str_find(host, STR(".")) > 0 && (host.ptr[host.len - 1] | 0x20) >= 'a';
}

bool s3_url_style_is_a_guess(str bucket, const credential *key) {
    return !key->url_style.len && !is_amazons(key->endpoint) &&
           can_be_virtual_host(bucket, key->endpoint);
}

static bool s3_uses_path_style(cloud_kind cloud, str bucket, const credential *key) {
    if (key->url_style.len) return str_is(key->url_style, "path");
    return cloud == CLOUD_GCS || !is_amazons(key->endpoint) ||
           !can_be_virtual_host(bucket, key->endpoint);
}

static str sha256_hex(arena *mem, str data) {
    return crypto_hex(mem, crypto_digest(mem, "SHA256", data));
}

/* Signature Version 4, over every header that the request has. */
static void sign(const signature_names *names, const credential *key, str path, str query,
                 arena *mem, http_request *request) {
    civil_time now = civil_from_micros(clock_now_ms() * 1000);
    str day = str_format(mem, "%04" PRId64 "%02d%02d", now.year, now.month, now.day);
    str time = str_format(mem, "%sT%02d%02d%02dZ", day.ptr, now.hour, now.minute, now.second);
    str payload = sha256_hex(mem, request->body);
    str_pairs *headers = &request->headers;
    str_pairs_set(mem, headers, str_from(names->date_header), time);
    str_pairs_set(mem, headers, str_from(names->hash_header), payload);
    dialect_sort_pairs(headers);

    strbuf canonical = {.mem = mem}, signed_names = {.mem = mem};
    strbuf_format(&canonical, "%s\n%s\n%s\n", request->method, path.ptr, query.ptr);
    for (size_t i = 0; i < headers->count; i++) {
        str_pair header = headers->items[i];
        strbuf_format(&canonical, "%.*s:%.*s\n", STR_ARG(header.key), STR_ARG(header.value));
        strbuf_format(&signed_names, "%s%.*s", i ? ";" : "", STR_ARG(header.key));
    }
    strbuf_format(&canonical, "\n%s\n%s", strbuf_str(&signed_names).ptr, payload.ptr);

    const str steps[] = {day, key->region.len ? key->region : str_from(names->default_region),
                         str_from(names->service), str_from(names->terminator)};
    str scope = str_join(mem, steps, COUNT_OF(steps), "/");
    str signing_key = str_format(mem, "%s%.*s", names->version, STR_ARG(key->secret));
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        signing_key = crypto_hmac_sha256(mem, signing_key, steps[i]);
    str text = str_format(mem, "%s-HMAC-SHA256\n%s\n%s\n%s", names->version, time.ptr, scope.ptr,
                          sha256_hex(mem, strbuf_str(&canonical)).ptr);
    str_pairs_set(
        mem, headers, STR("authorization"),
        str_format(mem, "%s-HMAC-SHA256 Credential=%.*s/%s, SignedHeaders=%s, Signature=%s",
                   names->version, STR_ARG(key->key_id), scope.ptr, strbuf_str(&signed_names).ptr,
                   crypto_hex(mem, crypto_hmac_sha256(mem, signing_key, text)).ptr));
}

static void add_listing(const object_call *call, arena *mem, str_pairs *query) {
    str_pairs_set(mem, query, STR("list-type"), STR("2"));
    str_pairs_set(mem, query, STR("encoding-type"), STR("url")); /* XML cannot hold every key */
    str_pairs_set(mem, query, STR("prefix"), call->prefix);
    if (!call->recursive) str_pairs_set(mem, query, STR("delimiter"), STR("/"));
    if (call->page.len) str_pairs_set(mem, query, STR("continuation-token"), call->page);
    else if (call->start_after.len)
        str_pairs_set(mem, query, STR("start-after"), call->start_after);
    if (call->limit && call->limit < MOST_KEYS)
        str_pairs_set(mem, query, STR("max-keys"), str_format(mem, "%zu", call->limit));
}

static void add_batch(const object_call *call, arena *mem, http_request *request) {
    strbuf body = {.mem = mem};
    strbuf_text(&body, "<Delete><Quiet>true</Quiet>");
    for (size_t i = 0; i < call->key_count; i++) {
        strbuf_text(&body, "<Object><Key>");
        xml_quote(&body, call->keys[i]);
        strbuf_text(&body, "</Key></Object>");
    }
    strbuf_text(&body, "</Delete>");
    request->body = strbuf_str(&body);
    str_pairs_set(mem, &request->headers, STR("content-type"), STR("application/xml"));
    dialect_add_checksum(mem, request);
}

static void add_upload(const object_call *call, arena *mem, str_pairs *query,
                       http_request *request) {
    if (call->verb == OBJECT_BEGIN) {
        str_pairs_set(mem, query, STR("uploads"), STR(""));
        str_pairs_set(mem, &request->headers, str_from(dialect_mark_header(call->name.cloud)),
                      call->mark);
        return;
    }
    str_pairs_set(mem, query, STR("uploadId"), call->upload_id);
    if (call->verb == OBJECT_PART)
        str_pairs_set(mem, query, STR("partNumber"), str_format(mem, "%zu", call->part));
    if (!dialect_completes(call)) return;
    strbuf body = {.mem = mem};
    strbuf_text(&body, "<CompleteMultipartUpload>");
    for (size_t i = 0; i < call->part; i++) {
        strbuf_format(&body, "<Part><PartNumber>%zu</PartNumber><ETag>", i + 1);
        xml_quote(&body, call->etags[i]);
        strbuf_text(&body, "</ETag></Part>");
    }
    strbuf_text(&body, "</CompleteMultipartUpload>");
    request->body = strbuf_str(&body);
    str_pairs_set(mem, &request->headers, STR("content-type"), STR("application/xml"));
}

static void add_amazon_headers(const object_call *call, const credential *key, arena *mem,
                               str_pairs *headers) {
    if (call->verb == OBJECT_PUT_NEW || call->verb == OBJECT_COMPLETE_NEW)
        str_pairs_set(mem, headers, STR("if-none-match"), STR("*"));
    if (key->session_token.len)
        str_pairs_set(mem, headers, STR("x-amz-security-token"), key->session_token);
    if (key->requester_pays)
        str_pairs_set(mem, headers, STR("x-amz-request-payer"), STR("requester"));
    if (key->kms_key_id.len &&
        (call->verb == OBJECT_PUT || call->verb == OBJECT_PUT_NEW || call->verb == OBJECT_BEGIN)) {
        str_pairs_set(mem, headers, STR("x-amz-server-side-encryption"), STR("aws:kms"));
        str_pairs_set(mem, headers, STR("x-amz-server-side-encryption-aws-kms-key-id"),
                      key->kms_key_id);
    }
}

static silt_status address(const object_call *call, const credential *key, arena *mem,
                           http_request *request, silt_error *err) {
    const object_name *name = &call->name;
    if (str_is(name->scheme, "r2") && !key->endpoint.len)
        return error_set(err, SILT_INVALID, "Run CREATE SECRET (TYPE r2, ACCOUNT_ID '...', ...).",
                         "no secret says which R2 account this is");
    str scheme, host, base;
    dialect_split_endpoint(s3_endpoint(name->cloud, key, mem), &scheme, &host, &base);
    strbuf path = {.mem = mem};
    strbuf_add(&path, base);
    if (s3_uses_path_style(name->cloud, name->bucket, key))
        strbuf_format(&path, "/%.*s", STR_ARG(name->bucket));
    else host = str_format(mem, "%.*s.%.*s", STR_ARG(name->bucket), STR_ARG(host));

    str_pairs parameters = {0};
    if (call->verb == OBJECT_LIST) {
        add_listing(call, mem, &parameters);
    } else if (call->verb == OBJECT_DELETE_MANY) {
        str_pairs_set(mem, &parameters, STR("delete"), STR(""));
        add_batch(call, mem, request);
    } else {
        strbuf_char(&path, '/');
        uri_encode(&path, name->key, "/");
        if (call->mark.len) add_upload(call, mem, &parameters, request);
    }
    if (!path.len) strbuf_char(&path, '/');
    dialect_sort_pairs(&parameters);
    str query = http_encode_pairs(mem, &parameters);
    request->url = str_format(mem, "%.*s%.*s%s%s%s", STR_ARG(scheme), STR_ARG(host),
                              strbuf_str(&path).ptr, query.len ? "?" : "", query.ptr);

    str_pairs_set(mem, &request->headers, STR("host"), host);
    if (name->cloud == CLOUD_S3) add_amazon_headers(call, key, mem, &request->headers);
    else if (call->verb == OBJECT_PUT_NEW)
        str_pairs_set(mem, &request->headers, STR("x-goog-if-generation-match"), STR("0"));
    if (key->key_id.len && !key->bearer_token.len)
        sign(name->cloud == CLOUD_S3 ? &amazon : &google, key, strbuf_str(&path), query, mem,
             request);
    return SILT_OK;
}

/* Listed keys are encoded as in a form, where "+" is a space. */
static str decode_key(arena *mem, str key) {
    strbuf spaced = {.mem = mem};
    for (size_t i = 0; i < key.len; i++)
        strbuf_char(&spaced, (char)(key.ptr[i] == '+' ? ' ' : key.ptr[i]));
    return uri_decode(mem, strbuf_str(&spaced));
}

static bool read_object(const xml_node *node, store_entry *out) {
    int64_t micros = 0;
    *out = (store_entry){.name = xml_text(node, "Key"), .tag = dialect_tag(xml_text(node, "ETag"))};
    if (!str_to_int64(xml_text(node, "Size"), &out->size) || out->size < 0 ||
        !timestamp_parse(xml_text(node, "LastModified"), &micros))
        return false;
    out->modified_ms = micros / 1000;
    return true;
}

static bool read_page(str body, arena *mem, object_page *out) {
    const xml_node *root = xml_parse(mem, body);
    if (!root || !str_is(root->name, "ListBucketResult")) return false;
    bool encoded = str_is(xml_text(root, "EncodingType"), "url");
    for (const xml_node *node = root->first; node; node = node->next) {
        store_entry entry = {.name = xml_text(node, "Prefix"), .is_folder = true};
        if (str_is(node->name, "Contents")) {
            if (!read_object(node, &entry)) return false;
        } else if (!str_is(node->name, "CommonPrefixes")) {
            continue;
        }
        if (!entry.name.len) return false;
        if (encoded) entry.name = decode_key(mem, entry.name);
        VEC_PUSH(mem, &out->entries, entry);
    }
    if (!str_is(xml_text(root, "IsTruncated"), "true")) return true;
    out->next = xml_text(root, "NextContinuationToken");
    return out->next.len > 0;
}

static bool deleted_all(str body, size_t count, arena *mem) {
    (void)count;
    const xml_node *root = xml_parse(mem, body);
    return root && str_is(root->name, "DeleteResult") && !xml_child(root, "Error");
}

const dialect s3_dialect = {address, read_page, deleted_all, MOST_KEYS};
