/* The store of a session: sends each location to the local disk or to an object store. */
#include "base/uri.h"
#include "store/ahead.h"
#include "store/cache/cache.h"
#include "store/credentials/credentials.h"
#include "store/local/local.h"
#include "store/remote/http.h"
#include "store/remote/upload.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

enum { COPY_BYTES = 16 << 20, AHEAD_SHARE = 8, MOST_BYTES_AHEAD = 256 << 20 };

typedef struct {
    limited_memory memory;
    atomic_size_t claimed;
} allowance;

typedef struct {
    store base;
    arena *mem;
    const monitor *watch;
    http_client *http;
    keyring *keys;
    remote *remote;
    range_cache *cache; /* NULL without the catalogs' credentials */
    allowance *ahead;
    store *without_catalogs;
} router;

static router *router_of(store *s) {
    return (router *)s;
}

static silt_status route_get(store *s, store_read *reads, size_t count, arena *mem,
                             silt_error *err) {
    bool any_remote = false;
    for (store_read *read = reads; read < reads + count; read++) {
        assert(read->into ? read->length != 0 : mem != NULL);
        read->body = STR_NULL;
        if (read->offset < 0 || read->length < 0 || read->length > INT64_MAX - read->offset)
            return error_set(err, SILT_CORRUPT, NULL,
                             "could not read \"%.*s\": no file has %" PRId64 " bytes at %" PRId64,
                             STR_ARG(read->location), read->length, read->offset);
        any_remote |= !location_is_local(read->location);
    }
    range_cache *cache = router_of(s)->cache;
    if (cache && cache_serves(cache, reads, count)) return cache_get(cache, reads, count, err);
    TRY(local_get(reads, count, mem, err));
    return any_remote ? remote_get(router_of(s)->remote, reads, count, mem, err) : SILT_OK;
}

static silt_status route_stat(store *s, str location, store_entry *out, silt_error *err) {
    if (location_is_local(location)) return local_stat(location, out, err);
    return remote_stat(router_of(s)->remote, location, out, err);
}

static int entry_order(const void *a, const void *b) {
    return str_compare(((const store_entry *)a)->name, ((const store_entry *)b)->name);
}

static silt_status route_list(store *s, str folder, const store_listing *how, arena *mem,
                              store_entries *out, silt_error *err) {
    router *r = router_of(s);
    store_entries found = {0};
    TRY(location_is_local(folder) ? local_list(folder, how, r->watch, mem, &found, err)
                                  : remote_list(r->remote, folder, how, mem, &found, err));
    size_t kept = 0;
    for (size_t i = 0; i < found.count; i++)
        if (str_compare(found.items[i].name, how->start_after) > 0 &&
            str_has_prefix(found.items[i].name, how->prefix))
            found.items[kept++] = found.items[i];
    if (kept) qsort(found.items, kept, sizeof *found.items, entry_order);
    found.count = how->limit && how->limit < kept ? how->limit : kept;
    *out = found;
    return SILT_OK;
}

static silt_status route_put_new(store *s, str location, str body, store_entry *out,
                                 silt_error *err) {
    if (location_is_local(location)) return local_put_new(location, body, out, err);
    return remote_put_new(router_of(s)->remote, location, body, out, err);
}

static silt_status route_put(store *s, str location, str body, silt_error *err) {
    if (location_is_local(location)) return local_put(location, body, err);
    return remote_put(router_of(s)->remote, location, body, err);
}

static silt_status pour(store *s, str from, store_upload *to, arena *mem, silt_error *err) {
    store_read read = {.location = from, .length = COPY_BYTES};
    do {
        arena_reset(mem);
        TRY(store_get_many(s, &read, 1, mem, err));
        TRY(store_upload_write(to, read.body, err));
        read.offset += COPY_BYTES;
    } while (read.body.len == COPY_BYTES);
    return SILT_OK;
}

static silt_status route_copy(store *s, str from, str to, silt_error *err) {
    if (location_is_local(from) && location_is_local(to)) return local_copy(from, to, err);
    store_upload *copy = NULL;
    TRY(store_upload_open(s, to, UPLOAD_NEW, &copy, err));
    arena *mem = arena_new();
    silt_status status = pour(s, from, copy, mem, err);
    arena_free(mem);
    if (status == SILT_OK) return store_upload_finish(copy, NULL, err);
    store_upload_abort(copy);
    return status;
}

static silt_status route_link(store *s, str from, str to, silt_error *err) {
    if (location_is_local(from) && location_is_local(to)) return local_link(from, to, err);
    return route_copy(s, from, to, err);
}

static silt_status route_rename(store *s, str from, str to, silt_error *err) {
    (void)s;
    if (location_is_local(from) && location_is_local(to)) return local_rename(from, to, err);
    return error_set(err, SILT_UNSUPPORTED, NULL,
                     "could not move \"%.*s\": an object store cannot rename", STR_ARG(from));
}

static silt_status route_sync(store *s, str root, const str *locations, size_t count,
                              silt_error *err) {
    (void)s;
    return location_is_local(root) ? local_sync(root, locations, count, err) : SILT_OK;
}

static silt_status route_make_folder(store *s, str folder, silt_error *err) {
    (void)s;
    return location_is_local(folder) ? local_make_folder(folder, err) : SILT_OK;
}

static bool stays_below(str root, str location) {
    str rest, segment;
    if (!location_within(root, location, &rest)) return false;
    for (bool more = true; more;) {
        more = str_cut(rest, '/', &segment, &rest);
        if (str_is(segment, "..")) return false;
    }
    return true;
}

static silt_status route_remove(store *s, str root, const str *locations, size_t count,
                                silt_error *err) {
    for (size_t i = 0; i < count; i++)
        if (!stays_below(root, locations[i]))
            return error_set(err, SILT_DENIED, NULL,
                             "will not delete \"%.*s\": it is outside \"%.*s\"",
                             STR_ARG(locations[i]), STR_ARG(root));
    if (location_is_local(root)) return local_delete(root, locations, count, err);
    return remote_delete(router_of(s)->remote, root, locations, count, err);
}

static silt_status route_remove_tree(store *s, str folder, silt_error *err) {
    if (location_is_local(folder)) return local_remove_tree(folder, err);
    return remote_remove_tree(router_of(s)->remote, folder, err);
}

static silt_status route_upload(store *s, str location, store_upload_kind kind, store_upload **out,
                                silt_error *err) {
    if (location_is_local(location)) return local_upload(location, kind, out, err);
    return upload_to_remote(router_of(s)->remote, s, location, kind, out, err);
}

static void route_close(store *s) {
    router *r = router_of(s);
    http_client_free(r->http);
    arena_free(r->mem);
}

static const store_ops router_ops = {
    .get = route_get,
    .stat = route_stat,
    .list = route_list,
    .put_new = route_put_new,
    .put = route_put,
    .copy = route_copy,
    .link = route_link,
    .rename = route_rename,
    .sync = route_sync,
    .make_folder = route_make_folder,
    .remove = route_remove,
    .remove_tree = route_remove_tree,
    .upload = route_upload,
    .close = route_close,
};

store *store_open(const monitor *watch) {
    arena *mem = arena_new();
    router *r = NEW(mem, router);
    *r = (router){.base = {&router_ops}, .mem = mem, .watch = watch, .ahead = NEW(mem, allowance)};
    r->http = http_client_new(watch);
    r->keys = keyring_new(mem, r->http);
    r->remote = remote_new(mem, r->http, r->keys, true);
    router *twin = NEW(mem, router);
    r->without_catalogs = &twin->base;
    *twin = *r;
    twin->remote = remote_new(mem, r->http, r->keys, false);
    r->cache = cache_new(mem, r->remote, r->keys);
    return &r->base;
}

http_client *store_http(store *s) {
    assert(s->ops == &router_ops);
    return router_of(s)->http;
}

keyring *store_keyring(store *s) {
    assert(s->ops == &router_ops);
    return router_of(s)->keys;
}

range_cache *store_cache(store *s) {
    assert(s->ops == &router_ops);
    return router_of(s)->cache;
}

store *store_without_catalogs(store *s) {
    assert(s->ops == &router_ops);
    return router_of(s)->without_catalogs;
}

void store_allow_ahead(store *s, limited_memory memory) {
    assert(s->ops == &router_ops);
    router_of(s)->ahead->memory = memory;
}

size_t store_ahead_allowance(store *s) {
    const allowance *ahead = s->ops == &router_ops ? router_of(s)->ahead : NULL;
    if (!ahead || !ahead->memory.limit) return 0;
    size_t share = ahead->memory.limit(ahead->memory.context) / AHEAD_SHARE;
    return share < MOST_BYTES_AHEAD ? share : MOST_BYTES_AHEAD;
}

bool store_claim_ahead(store *s, size_t bytes) {
    size_t most = store_ahead_allowance(s);
    if (bytes == 0 || bytes > most) return bytes == 0;
    if (atomic_fetch_add(&router_of(s)->ahead->claimed, bytes) <= most - bytes) return true;
    store_release_ahead(s, bytes);
    return false;
}

void store_release_ahead(store *s, size_t bytes) {
    if (bytes) atomic_fetch_sub(&router_of(s)->ahead->claimed, bytes);
}

bool store_reserve_ahead(store *s, size_t bytes, ahead_room *out) {
    *out = (ahead_room){.bytes = bytes ? bytes : 1};
    if (!store_claim_ahead(s, out->bytes)) return false;
    const limited_memory *memory = &router_of(s)->ahead->memory;
    out->block = memory->take(memory->context, out->bytes);
    if (!out->block) store_release_ahead(s, out->bytes);
    return out->block != NULL;
}

void store_unreserve_ahead(store *s, ahead_room room) {
    const limited_memory *memory = &router_of(s)->ahead->memory;
    memory->give_back(memory->context, room.block, room.bytes);
    store_release_ahead(s, room.bytes);
}
