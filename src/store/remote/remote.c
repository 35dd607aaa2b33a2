#include "store/remote/remote.h"

#include "base/clock.h"
#include "base/map.h"
#include "base/parallel.h"
#include "base/uri.h"
#include "store/remote/crypto.h"
#include "store/remote/delivery.h"

#include <pthread.h>

enum { REQUESTS_IN_FLIGHT = 32 };

#define PROBE_NAME ".silt-conditional-put"

struct remote {
    delivery *delivery;
    keyring *keys;
    __typeof__(keyring_choose) *choose;
    pthread_mutex_t lock;
    map trusted; /* the buckets that were seen to honour a conditional put, with their endpoints */
};

remote *remote_new(arena *mem, http_client *http, keyring *keys, bool uses_vended) {
    remote *r = NEW(mem, remote);
    *r = (remote){.delivery = delivery_new(mem, http),
                  .keys = keys,
                  .choose = uses_vended ? keyring_choose : keyring_choose_own,
                  .lock = PTHREAD_MUTEX_INITIALIZER,
                  .trusted = {.mem = arena_child(mem)}};
    return r;
}

/* --- One call --- */

static const char *const doings[] = {
    [OBJECT_GET] = "read",
    [OBJECT_STAT] = "find",
    [OBJECT_PUT] = "write",
    [OBJECT_PUT_NEW] = "write",
    [OBJECT_LIST] = "list",
    [OBJECT_DELETE] = "delete",
    [OBJECT_DELETE_MANY] = "delete from",
    [OBJECT_BEGIN] = "write",
    [OBJECT_PART] = "write",
    [OBJECT_COMPLETE] = "write",
    [OBJECT_COMPLETE_NEW] = "write",
    [OBJECT_ABORT] = "give up writing",
};

static silt_status exchange(remote *r, const object_call *call, arena *mem, http_reply *reply,
                            silt_error *err) {
    credential_choice key = {0};
    TRY(crypto_load(err));
    TRY(r->choose(r->keys, call->name.location, 0, mem, &key, err));
    TRY(delivery_send(r->delivery, call, key.credential, mem, reply, err));
    if (dialect_rejects_credentials(reply)) {
        uint64_t rejected = key.serial;
        TRY(r->choose(r->keys, call->name.location, rejected, mem, &key, err));
        if (key.serial != rejected)
            TRY(delivery_send(r->delivery, call, key.credential, mem, reply, err));
    }
    bool done =
        reply->status / 100 == 2 && !(dialect_completes(call) && dialect_failed_late(reply));
    return done ? SILT_OK : dialect_error(call, reply, key.origin, mem, err);
}

/* Fails unless the reply is a success; `reply` is filled either way. */
static silt_status perform(remote *r, const object_call *call, arena *mem, http_reply *reply,
                           silt_error *err) {
    *reply = (http_reply){0};
    silt_status status = exchange(r, call, mem, reply, err);
    if (status == SILT_OK || status == SILT_INTERRUPTED) return status;
    return error_prefix(err, status, "could not %s \"%.*s\"", doings[call->verb],
                        STR_ARG(call->name.location));
}

/* Without a key, a call would act on the bucket itself. */
silt_status remote_call(remote *r, str location, object_call call, arena *mem, http_reply *reply,
                        silt_error *err) {
    *reply = (http_reply){0};
    TRY(object_name_parse(location, &call.name, err));
    if (!call.name.key.len)
        return error_set(err, call.verb == OBJECT_STAT ? SILT_NOT_FOUND : SILT_INVALID, NULL,
                         "\"%.*s\" is a bucket, not a file", STR_ARG(location));
    return perform(r, &call, mem, reply, err);
}

silt_status remote_bad_reply(str location, silt_error *err) {
    return error_set(err, SILT_IO, "Check that the endpoint is an object store's.",
                     "the store's reply about \"%.*s\" is not valid", STR_ARG(location));
}

/* --- Reading --- */

store_entry remote_entry(const http_reply *reply, str location, int64_t size) {
    store_entry entry = {
        .name = location_name(location),
        .size = size,
        .tag = dialect_tag(str_pairs_get(&reply->headers, STR("etag"))),
        .is_folder = str_is(str_pairs_get(&reply->headers, STR("x-ms-meta-hdi_isfolder")), "true"),
    };
    if (!http_date_parse(str_pairs_get(&reply->headers, STR("last-modified")), &entry.modified_ms))
        entry.modified_ms = clock_now_ms();
    return entry;
}

static silt_status get_one(remote *r, store_read *read, arena *mem, silt_error *err) {
    object_call call = {.verb = OBJECT_GET, .offset = read->offset, .length = read->length};
    http_reply reply;
    silt_status status = remote_call(r, read->location, call, mem, &reply, err);
    if (status == SILT_NOT_FOUND && read->optional) return SILT_OK;
    if (reply.status == 416) reply.body = STR(""); /* the file ends before the range */
    else TRY(status);
    if (reply.status == 206 && !dialect_is_ranged(&call))
        return remote_bad_reply(read->location, err);
    if (reply.status != 200 && read->length && reply.body.len > (size_t)read->length)
        return remote_bad_reply(read->location, err);
    read->body = reply.body;
    if (reply.status == 200 && dialect_is_ranged(&call)) { /* a server may send all of it instead */
        size_t size = reply.body.len, from = (size_t)read->offset, length = (size_t)read->length;
        if (from > size) from = size;
        size_t to = length && length < size - from ? from + length : size;
        read->body = str_copy(mem, str_slice(reply.body, from, to));
    }
    read->entry = remote_entry(&reply, read->location, (int64_t)reply.body.len);
    return SILT_OK;
}

typedef struct {
    remote *remote;
    store_read *reads;
    arena *memory[REQUESTS_IN_FLIGHT];
} get_job;

static silt_status get_item(void *context, size_t item, size_t worker, silt_error *err) {
    get_job *job = context;
    store_read *read = &job->reads[item];
    if (location_is_local(read->location)) return SILT_OK;
    if (!read->into) return get_one(job->remote, read, job->memory[worker], err);
    arena *scratch = arena_new();
    silt_status status = get_one(job->remote, read, scratch, err);
    if (status == SILT_OK && read->body.ptr)
        read->body.ptr = memcpy(read->into, read->body.ptr, read->body.len);
    arena_free(scratch);
    return status;
}

silt_status remote_get(remote *r, store_read *reads, size_t count, arena *mem, silt_error *err) {
    get_job job = {r, reads, {mem}};
    size_t workers = count < REQUESTS_IN_FLIGHT ? count : REQUESTS_IN_FLIGHT;
    for (size_t i = 1; mem && i < workers; i++) job.memory[i] = arena_child(mem);
    return parallel_for(count, workers, get_item, &job, err);
}

silt_status remote_stat(remote *r, str location, store_entry *out, silt_error *err) {
    arena *mem = arena_new();
    http_reply reply;
    int64_t size = 0;
    silt_status status =
        remote_call(r, location, (object_call){.verb = OBJECT_STAT}, mem, &reply, err);
    if (status == SILT_OK &&
        (!str_to_int64(str_pairs_get(&reply.headers, STR("content-length")), &size) || size < 0))
        status = remote_bad_reply(location, err);
    if (status == SILT_OK) *out = remote_entry(&reply, location, size);
    arena_free(mem);
    return status;
}

/* Moves `call` on to the next page. */
static silt_status list_page(remote *r, object_call *call, const store_listing *how, arena *scratch,
                             arena *mem, store_entries *out, silt_error *err) {
    http_reply reply;
    object_page page = {0};
    TRY(perform(r, call, scratch, &reply, err));
    if (!dialect_of(&call->name)->read_page(reply.body, scratch, &page) ||
        (page.next.len && str_eq(page.next, call->page)))
        return remote_bad_reply(call->name.location, err);
    for (size_t i = 0; i < page.entries.count; i++) {
        store_entry entry = page.entries.items[i];
        if (!str_has_prefix(entry.name, call->prefix))
            return remote_bad_reply(call->name.location, err);
        entry.name = str_skip(entry.name, call->prefix.len - how->prefix.len);
        if (str_has_suffix(entry.name, STR("/"))) entry.name.len--, entry.is_folder = true;
        if (str_compare(entry.name, how->start_after) <= 0) continue;
        entry.name = str_copy(mem, entry.name);
        VEC_PUSH(mem, out, entry);
    }
    call->page = str_copy(mem, page.next);
    return SILT_OK;
}

static str prefix_of(const object_name *folder, arena *mem) {
    return folder->key.len ? str_format(mem, "%.*s/", STR_ARG(folder->key)) : STR("");
}

silt_status remote_list(remote *r, str folder, const store_listing *how, arena *mem,
                        store_entries *out, silt_error *err) {
    object_call call = {.verb = OBJECT_LIST, .recursive = how->recursive, .limit = how->limit};
    TRY(object_name_parse(folder, &call.name, err));
    call.prefix = prefix_of(&call.name, mem);
    if (how->start_after.len)
        call.start_after = str_format(mem, "%s%.*s", call.prefix.ptr, STR_ARG(how->start_after));
    call.prefix = str_format(mem, "%s%.*s", call.prefix.ptr, STR_ARG(how->prefix));
    silt_status status;
    do {
        arena *scratch = arena_new();
        status = list_page(r, &call, how, scratch, mem, out, err);
        arena_free(scratch);
    } while (status == SILT_OK && call.page.len && !(how->limit && out->count >= how->limit));
    return status;
}

/* --- Writing --- */

silt_status remote_put(remote *r, str location, str body, silt_error *err) {
    arena *mem = arena_new();
    http_reply reply;
    silt_status status =
        remote_call(r, location, (object_call){.verb = OBJECT_PUT, .body = body}, mem, &reply, err);
    arena_free(mem);
    return status;
}

bool remote_says_exists(const http_reply *reply) {
    return reply->status == 412 ||
           (reply->status == 409 && str_find(reply->body, STR("AlreadyExists<")) >= 0);
}

/* A store that ignores the condition would let one commit replace another. So a marker is put
 * where one is already, which costs a single request once the table has it. */
static silt_status probe_condition(remote *r, str folder, arena *mem, silt_error *err) {
    str marker = location_join(mem, folder, STR(PROBE_NAME));
    const object_call put = {.verb = OBJECT_PUT_NEW,
                             .body = STR("silt tests conditional writes on this file.\n")};
    http_reply reply;
    silt_status status = SILT_OK;
    for (int attempt = 0; attempt < 2 && status == SILT_OK; attempt++)
        status = remote_call(r, marker, put, mem, &reply, err);
    if (remote_says_exists(&reply)) return SILT_OK;
    if (status != SILT_OK && reply.status != 501) return status;
    (void)!remote_call(r, marker, (object_call){.verb = OBJECT_DELETE}, mem, &reply, err);
    return error_set(err, SILT_UNSUPPORTED,
                     "Use a version of the store that supports conditional writes. Reading works.",
                     "will not write to \"%.*s\": its store does not honour conditional puts, so "
                     "writers could overwrite each other's commits",
                     STR_ARG(folder));
}

/* Only commits are raced for; other new files have unique names. The clouds' own endpoints are
 * taken at their documented word. */
static silt_status require_condition(remote *r, str location, arena *mem, silt_error *err) {
    str folder = location_parent(location);
    if (!str_is(location_name(folder), "_delta_log")) return SILT_OK;
    object_name name;
    credential_choice key = {0};
    TRY(object_name_parse(location, &name, err));
    TRY(r->choose(r->keys, location, 0, mem, &key, err));
    if (!key.credential.endpoint.len) return SILT_OK;
    str bucket = str_format(mem, "%.*s %d %.*s", STR_ARG(key.credential.endpoint), (int)name.cloud,
                            STR_ARG(name.bucket));
    pthread_mutex_lock(&r->lock);
    silt_status status = SILT_OK;
    if (!map_get(&r->trusted, bucket)) {
        status = probe_condition(r, folder, mem, err);
        if (status == SILT_OK) map_put(&r->trusted, str_copy(r->trusted.mem, bucket), r);
    }
    pthread_mutex_unlock(&r->lock);
    return status;
}

static silt_status put_new(remote *r, str location, str body, arena *mem, store_entry *out,
                           silt_error *err) {
    TRY(require_condition(r, location, mem, err));
    http_reply reply;
    silt_status status = remote_call(
        r, location, (object_call){.verb = OBJECT_PUT_NEW, .body = body}, mem, &reply, err);
    if (status == SILT_OK) *out = remote_entry(&reply, location, (int64_t)body.len);
    bool exists = remote_says_exists(&reply);
    if (status == SILT_OK || !(exists || reply.in_doubt)) return status;

    /* Even a plain "exists" may be about our own file, if a gateway repeated the request. */
    store_read there = {.location = location};
    silt_error unread;
    bool seen = get_one(r, &there, mem, &unread) == SILT_OK;
    if (seen && str_eq(there.body, body)) {
        *out = there.entry;
        return SILT_OK;
    }
    if (seen || !reply.in_doubt)
        return error_set(err, SILT_EXISTS, NULL, "\"%.*s\" exists already", STR_ARG(location));
    return error_set(err, SILT_OUTCOME_UNKNOWN, "Look at the table's history before trying again.",
                     "%s; \"%.*s\" may or may not have been written", err->message,
                     STR_ARG(location));
}

silt_status remote_put_new(remote *r, str location, str body, store_entry *out, silt_error *err) {
    arena *mem = arena_new();
    silt_status status = put_new(r, location, body, mem, out, err);
    arena_free(mem);
    return status;
}

/* --- Deleting --- */

typedef struct {
    remote *remote;
    const str *locations;
} delete_job;

static silt_status delete_item(void *context, size_t item, size_t worker, silt_error *err) {
    (void)worker;
    const delete_job *job = context;
    arena *mem = arena_new();
    http_reply reply;
    silt_status status = remote_call(job->remote, job->locations[item],
                                     (object_call){.verb = OBJECT_DELETE}, mem, &reply, err);
    bool fine = reply.status == 404 || str_find(reply.body, STR("DirectoryIsNotEmpty<")) >= 0;
    arena_free(mem);
    return fine ? SILT_OK : status;
}

static bool delete_batch(remote *r, const object_name *root, const str *locations, size_t count) {
    arena *mem = arena_new();
    str *keys = NEW_ARRAY(mem, str, count);
    size_t key_start = root->key.len ? root->location.len - root->key.len : root->location.len + 1;
    for (size_t i = 0; i < count; i++) keys[i] = str_skip(locations[i], key_start);
    object_call call = {
        .verb = OBJECT_DELETE_MANY, .name = *root, .keys = keys, .key_count = count};
    http_reply reply;
    silt_error ignored;
    bool done = perform(r, &call, mem, &reply, &ignored) == SILT_OK &&
                dialect_of(root)->deleted_all(reply.body, count, mem);
    arena_free(mem);
    return done;
}

/* Some stores have no batches, and some credentials do not cover them. So after a batch that did
 * not wholly succeed its files are deleted one by one, which also yields the exact error. */
silt_status remote_delete(remote *r, str root, const str *locations, size_t count,
                          silt_error *err) {
    object_name name;
    TRY(object_name_parse(root, &name, err));
    size_t batch_size = dialect_of(&name)->batch_size;
    for (size_t at = 0; at < count; at += batch_size) {
        size_t size = count - at < batch_size ? count - at : batch_size;
        if (size > 1 && delete_batch(r, &name, locations + at, size)) continue;
        TRY(parallel_for(size, REQUESTS_IN_FLIGHT, delete_item, &(delete_job){r, locations + at},
                         err));
    }
    return SILT_OK;
}

static silt_status remove_tree(remote *r, str folder, arena *mem, silt_error *err) {
    object_name name;
    store_entries below = {0};
    TRY(object_name_parse(folder, &name, err));
    TRY(remote_list(r, folder, &(store_listing){.recursive = true}, mem, &below, err));
    str_list files = {0}, folders = {0};
    if (name.key.len) VEC_PUSH(mem, &folders, folder);
    for (size_t i = 0; i < below.count; i++)
        VEC_PUSH(mem, below.items[i].is_folder ? &folders : &files,
                 location_join(mem, folder, below.items[i].name));
    TRY(remote_delete(r, folder, files.items, files.count, err));
    /* Folders exist where other tools left markers, and in Azure's hierarchical namespaces. */
    for (size_t i = folders.count; i-- > 0;) {
        str marker = folders.items[i];
        if (name.cloud != CLOUD_AZURE) marker = str_format(mem, "%.*s/", STR_ARG(marker));
        TRY(delete_item(&(delete_job){r, &marker}, 0, 0, err));
    }
    return SILT_OK;
}

silt_status remote_remove_tree(remote *r, str folder, silt_error *err) {
    arena *mem = arena_new();
    silt_status status = remove_tree(r, folder, mem, err);
    arena_free(mem);
    return status;
}
