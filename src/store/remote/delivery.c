#include "store/remote/delivery.h"

#include "base/bounds.h"

#include <inttypes.h>
#include <pthread.h>

struct delivery {
    http_client *http;
    pthread_mutex_t lock; /* guards the rest */
    arena *mem;
    str_pairs regions, url_styles; /* by endpoint and bucket */
};

delivery *delivery_new(arena *mem, http_client *http) {
    delivery *d = NEW(mem, delivery);
    *d = (delivery){.http = http, .lock = PTHREAD_MUTEX_INITIALIZER, .mem = arena_child(mem)};
    return d;
}

/* --- One request --- */

static const char *const methods[] = {
    [OBJECT_GET] = "GET",          [OBJECT_STAT] = "HEAD",         [OBJECT_PUT] = "PUT",
    [OBJECT_PUT_NEW] = "PUT",      [OBJECT_LIST] = "GET",          [OBJECT_DELETE] = "DELETE",
    [OBJECT_DELETE_MANY] = "POST", [OBJECT_BEGIN] = "POST",        [OBJECT_PART] = "PUT",
    [OBJECT_COMPLETE] = "POST",    [OBJECT_COMPLETE_NEW] = "POST", [OBJECT_ABORT] = "DELETE",
};

static bool completion_is_transient(const http_reply *reply) {
    return dialect_is_transient(reply) || dialect_failed_late(reply);
}

static http_request standard_request(const object_call *call, const credential *key, arena *mem) {
    http_request request = {
        .method = methods[call->verb],
        .body = call->body,
        .retry = true,
        .tidies = call->verb == OBJECT_DELETE || call->verb == OBJECT_DELETE_MANY ||
                  call->verb == OBJECT_ABORT,
        .is_transient = dialect_completes(call) ? completion_is_transient : dialect_is_transient,
        .reply_limit = call->verb == OBJECT_GET ? LIMIT_OBJECT_BYTES : 0};
    request.proxy = key->proxy;
    request.proxy_user = key->proxy_user;
    request.proxy_password = key->proxy_password;
    request.authorities = key->authorities;
    request.trusts_any_host = key->trusts_any_host;
    if (dialect_is_ranged(call)) {
        str last =
            call->length ? str_format(mem, "%" PRId64, call->offset + call->length - 1) : STR("");
        str_pairs_set(mem, &request.headers, STR("range"),
                      str_format(mem, "bytes=%" PRId64 "-%s", call->offset, last.ptr));
    }
    if (call->verb == OBJECT_PUT || call->verb == OBJECT_PUT_NEW || call->verb == OBJECT_BEGIN)
        str_pairs_set(mem, &request.headers, STR("content-type"), STR("application/octet-stream"));
    if (call->verb == OBJECT_PUT || call->verb == OBJECT_PUT_NEW || call->verb == OBJECT_PART)
        dialect_add_checksum(mem, &request);
    if (key->bearer_token.len)
        str_pairs_set(mem, &request.headers, STR("authorization"),
                      str_format(mem, "Bearer %.*s", STR_ARG(key->bearer_token)));
    return request;
}

static silt_status send_as(delivery *d, const object_call *call, const credential *key, arena *mem,
                           http_reply *reply, silt_error *err) {
    bool in_doubt = reply->in_doubt;
    http_request request = standard_request(call, key, mem);
    TRY(dialect_of(&call->name)->address(call, key, mem, &request, err));
    silt_status status = http_send(d->http, &request, mem, reply, err);
    reply->in_doubt |= in_doubt;
    return status;
}

/* --- What buckets have taught us --- */

static str recall(delivery *d, const str_pairs *facts, str bucket) {
    pthread_mutex_lock(&d->lock);
    str fact = str_pairs_get(facts, bucket);
    pthread_mutex_unlock(&d->lock);
    return fact;
}

static void remember(delivery *d, str_pairs *facts, str bucket, str fact) {
    pthread_mutex_lock(&d->lock);
    if (!str_eq(fact, str_pairs_get(facts, bucket)))
        str_pairs_set(d->mem, facts, str_copy(d->mem, bucket), str_copy(d->mem, fact));
    pthread_mutex_unlock(&d->lock);
}

/* Two stores may each have a bucket of one name. */
static str bucket_at_endpoint(const object_call *call, const credential *key, arena *mem) {
    return str_format(mem, "%.*s %.*s", STR_ARG(key->endpoint), STR_ARG(call->name.bucket));
}

/* --- The region --- */

static str ask_region(delivery *d, const object_call *refused, const credential *key, arena *mem) {
    object_call call = {.verb = OBJECT_STAT, .name = refused->name};
    call.name.key = STR("");
    http_reply reply = {0};
    silt_error ignored;
    if (send_as(d, &call, key, mem, &reply, &ignored) != SILT_OK) return STR_NULL;
    return dialect_region(&reply, mem);
}

/* The bucket's word beats the user's, who may have buckets in several regions. */
static silt_status send_to_region(delivery *d, const object_call *call, credential key, arena *mem,
                                  http_reply *reply, silt_error *err) {
    str bucket = bucket_at_endpoint(call, &key, mem), known = recall(d, &d->regions, bucket);
    if (known.len) key.region = known;
    TRY(send_as(d, call, &key, mem, reply, err));
    if (reply->status / 100 != 3 && reply->status != 400) return SILT_OK;
    str named = dialect_region(reply, mem);
    /* A reply to HEAD has no body to tell by. */
    if (!named.len && (call->verb == OBJECT_STAT || dialect_blames_region(reply, mem)))
        named = ask_region(d, call, &key, mem);
    if (!named.len || str_eq(named, key.region)) return SILT_OK;
    remember(d, &d->regions, bucket, named);
    key.region = named;
    return send_as(d, call, &key, mem, reply, err);
}

/* --- The bucket in the path, or in the host's name --- */

static bool can_list(delivery *d, const object_call *near, credential key, str url_style,
                     arena *mem, http_reply *reply) {
    /* Credentials may be good for one folder only. */
    object_call call = {.verb = OBJECT_LIST,
                        .name = near->name,
                        .prefix = near->verb == OBJECT_LIST ? near->prefix : near->name.key,
                        .limit = 1};
    silt_error ignored;
    key.url_style = url_style;
    *reply = (http_reply){0};
    return send_to_region(d, &call, key, mem, reply, &ignored) == SILT_OK && reply->status == 200 &&
           s3_dialect.read_page(reply->body, mem, &(object_page){0});
}

/* Absent if neither works. The failed call is not simply tried in the other style: a store that
 * knows no virtual hosts would take the key's first folder for the bucket, and write there. Asked
 * for a listing, it gives one of buckets, which is no page. */
static str find_url_style(delivery *d, const object_call *call, credential key, arena *mem) {
    http_reply reply;
    if (can_list(d, call, key, STR("path"), mem, &reply)) return STR("path");
    if (dialect_blames_path_style(&reply, mem) || can_list(d, call, key, STR("vhost"), mem, &reply))
        return STR("vhost");
    return STR_NULL;
}

static silt_status send_in_either_style(delivery *d, const object_call *call, credential key,
                                        arena *mem, http_reply *reply, silt_error *err) {
    str bucket = bucket_at_endpoint(call, &key, mem);
    key.url_style = recall(d, &d->url_styles, bucket);
    silt_status status = send_to_region(d, call, key, mem, reply, err);
    if (key.url_style.len || (status != SILT_OK && status != SILT_IO)) return status;
    bool understood = status == SILT_OK && dialect_reached_bucket(reply);
    key.url_style = understood ? STR("path") : find_url_style(d, call, key, mem);
    if (key.url_style.len) remember(d, &d->url_styles, bucket, key.url_style);
    if (!str_is(key.url_style, "vhost")) return status;
    return send_to_region(d, call, key, mem, reply, err);
}

silt_status delivery_send(delivery *d, const object_call *call, credential key, arena *mem,
                          http_reply *reply, silt_error *err) {
    if (call->name.cloud != CLOUD_S3) return send_as(d, call, &key, mem, reply, err);
    if (s3_url_style_is_a_guess(call->name.bucket, &key))
        return send_in_either_style(d, call, key, mem, reply, err);
    return send_to_region(d, call, key, mem, reply, err);
}
