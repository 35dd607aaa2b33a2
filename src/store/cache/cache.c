/* Files are cached in aligned blocks, so that queries whose ranges differ still share them. */
#include "store/cache/cache.h"

#include "base/clock.h"
#include "base/errand.h"
#include "base/map.h"
#include "base/parallel.h"
#include "base/uri.h"
#include "store/cache/blocks.h"
#include "store/remote/crypto.h"
#include "store/remote/remote.h"

#include <inttypes.h>

enum {
    BLOCK_BYTES = 256 << 10,
    GRANT_MS = 5 * 60 * 1000,
    MOST_GRANTS = 1 << 16,
};

/* The store has let some credentials read some file. */
typedef struct {
    uint64_t tag;
    int64_t until_ms; /* by the steady clock */
} grant;

struct range_cache {
    remote *source;
    keyring *keys;
    _Atomic int64_t most_bytes;
    atomic_bool is_on;

    pthread_mutex_t lock; /* over the rest */
    arena *directory_mem;
    str directory;
    map grants; /* by a digest of the file's name and the credentials */
};

range_cache *cache_new(arena *mem, remote *source, keyring *keys) {
    range_cache *cache = NEW(mem, range_cache);
    *cache = (range_cache){.source = source,
                           .keys = keys,
                           .most_bytes = CACHE_DEFAULT_BYTES,
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .directory_mem = arena_child(mem),
                           .grants = {.mem = arena_child(mem)}};
    return cache;
}

silt_status cache_set_directory(range_cache *cache, str directory, silt_error *err) {
    arena *scratch = arena_new();
    silt_status status =
        directory.len ? blocks_open(directory, 0, scratch, &(block_folder){0}, err) : SILT_OK;
    arena_free(scratch);
    TRY(status);
    pthread_mutex_lock(&cache->lock);
    arena_reset(cache->directory_mem);
    cache->directory = str_copy(cache->directory_mem, directory);
    cache->is_on = directory.len > 0;
    pthread_mutex_unlock(&cache->lock);
    return SILT_OK;
}

void cache_set_size(range_cache *cache, int64_t bytes) {
    cache->most_bytes = bytes;
}

static str directory_of(range_cache *cache, arena *mem) {
    pthread_mutex_lock(&cache->lock);
    str directory = str_copy(mem, cache->directory);
    pthread_mutex_unlock(&cache->lock);
    return directory;
}

silt_status cache_clear(range_cache *cache, silt_error *err) {
    arena *mem = arena_new();
    str directory = directory_of(cache, mem);
    block_folder folder;
    silt_status status = directory.len ? blocks_open(directory, 0, mem, &folder, err) : SILT_OK;
    if (directory.len && status == SILT_OK && !blocks_clear(&folder))
        status =
            error_set(err, SILT_IO, NULL, "could not empty the cache in \"%s\"", directory.ptr);
    arena_free(mem);
    return status;
}

bool cache_serves(range_cache *cache, const store_read *reads, size_t count) {
    if (!cache->is_on) return false;
    for (const store_read *read = reads; read < reads + count; read++)
        if (!read->identity.len || !read->into || read->offset >= read->file_size ||
            location_is_local(read->location))
            return false;
    return true;
}

/* One read. */
typedef struct {
    range_cache *cache;
    store_read *read;
    arena *mem;
    block_folder folder;
    str file_name, grant_key;
    int64_t end; /* of the bytes to give */
} cached_read;

/* --- Whose file it is, and who may read it --- */

static void add_field(strbuf *text, str field) {
    strbuf_format(text, "%zu:", field.len);
    strbuf_add(text, field);
}

/* Credentials go only into the key of the grant, which stays in memory. */
static silt_status name_file(cached_read *c, silt_error *err) {
    const store_read *read = c->read;
    credential_choice choice = {0};
    TRY(crypto_load(err));
    TRY(keyring_choose(c->cache->keys, read->location, 0, c->mem, &choice, err));
    strbuf text = {.mem = c->mem};
    const str fields[] = {choice.credential.endpoint, choice.credential.account,
                          object_canonical(c->mem, read->location), read->identity};
    for (size_t i = 0; i < COUNT_OF(fields); i++) add_field(&text, fields[i]);
    strbuf_format(&text, "%" PRId64 " ", read->file_size);
    c->file_name = crypto_hex(c->mem, crypto_digest(c->mem, "SHA256", strbuf_str(&text)));

    str_pairs proof = credential_to_pairs(c->mem, choice.credential);
    for (size_t i = 0; i < proof.count; i++) {
        add_field(&text, proof.items[i].key);
        add_field(&text, proof.items[i].value);
    }
    c->grant_key = crypto_digest(c->mem, "SHA256", strbuf_str(&text));
    return SILT_OK;
}

/* False if the cache cannot be used now. The store is then asked, and has the last word. */
static bool prepare(cached_read *c) {
    range_cache *cache = c->cache;
    str directory = directory_of(cache, c->mem);
    silt_error ignored;
    return directory.len &&
           blocks_open(directory, cache->most_bytes, c->mem, &c->folder, &ignored) == SILT_OK &&
           name_file(c, &ignored) == SILT_OK && c->grant_key.len;
}

/* 0 without a grant. */
static uint64_t granted_tag(const cached_read *c) {
    pthread_mutex_lock(&c->cache->lock);
    const grant *found = map_get(&c->cache->grants, c->grant_key);
    uint64_t tag = found && clock_steady_ms() < found->until_ms ? found->tag : 0;
    pthread_mutex_unlock(&c->cache->lock);
    return tag;
}

static void note_grant(const cached_read *c, uint64_t tag) {
    map *grants = &c->cache->grants;
    pthread_mutex_lock(&c->cache->lock);
    if (grants->count == MOST_GRANTS) {
        arena_reset(grants->mem);
        *grants = (map){.mem = grants->mem};
    }
    grant *kept = map_get(grants, c->grant_key);
    if (!kept) {
        kept = NEW(grants->mem, grant);
        map_put(grants, str_copy(grants->mem, c->grant_key), kept);
    }
    *kept = (grant){tag, clock_steady_ms() + GRANT_MS};
    pthread_mutex_unlock(&c->cache->lock);
}

/* --- Blocks, each known by where it starts --- */

static const char *block_name(const cached_read *c, int64_t start) {
    return str_format(c->mem, "%s-%" PRId64, c->file_name.ptr, start / BLOCK_BYTES).ptr;
}

static size_t block_size(const cached_read *c, int64_t start) {
    int64_t left = c->read->file_size - start;
    return left < BLOCK_BYTES ? (size_t)left : BLOCK_BYTES;
}

/* Copies what the read wants of `bytes`, which lie at `start` in the file. */
static void deliver(const cached_read *c, int64_t start, str bytes) {
    int64_t from = start > c->read->offset ? start : c->read->offset;
    int64_t to = start + (int64_t)bytes.len < c->end ? start + (int64_t)bytes.len : c->end;
    memcpy(c->read->into + (from - c->read->offset), bytes.ptr + (from - start),
           (size_t)(to - from));
}

static bool load(const cached_read *c, int64_t start, uint64_t tag, char *room) {
    size_t size = block_size(c, start);
    bool is_there = block_load(&c->folder, block_name(c, start), tag, room, size);
    if (is_there) deliver(c, start, (str){room, size});
    return is_there;
}

static silt_status ask_store(const cached_read *c, int64_t offset, int64_t length, store_read *out,
                             silt_error *err) {
    *out = (store_read){.location = c->read->location, .offset = offset, .length = length};
    return remote_get(c->cache->source, out, 1, c->mem, err);
}

/* The blocks from `first` to `last`, in one request. `tag` is that of any that were loaded, or 0.
 * Leaves `*is_done` unset if the file is not the one that was expected. */
static silt_status fetch(const cached_read *c, int64_t first, int64_t last, uint64_t tag,
                         bool *is_done, silt_error *err) {
    int64_t length = last + (int64_t)block_size(c, last) - first;
    bool is_end = first + length == c->read->file_size;
    store_read got;
    TRY(ask_store(c, first, length + is_end, &got, err)); /* a byte more, to see that it ends */
    if ((int64_t)got.body.len != length) return SILT_OK;
    note_grant(c, got.entry.tag);
    if (tag && tag != got.entry.tag) return SILT_OK;
    deliver(c, first, got.body);
    *is_done = true;
    for (int64_t at = first; at <= last; at += BLOCK_BYTES) {
        str bytes = {got.body.ptr + (at - first), block_size(c, at)};
        if (!block_save(&c->folder, block_name(c, at), got.entry.tag, bytes)) break;
    }
    return SILT_OK;
}

static silt_status serve(const cached_read *c, bool *is_done, silt_error *err) {
    int64_t first = c->read->offset / BLOCK_BYTES * BLOCK_BYTES;
    int64_t last = (c->end - 1) / BLOCK_BYTES * BLOCK_BYTES;
    uint64_t tag = granted_tag(c);
    if (!tag && block_is_listed(&c->folder, block_name(c, first))) {
        store_read proof; /* not a HEAD, which needs no right to the key of an encrypted file */
        TRY(ask_store(c, 0, 1, &proof, err));
        if (proof.body.len != 1) return SILT_OK;
        note_grant(c, tag = proof.entry.tag);
    }
    char *room = tag ? arena_bytes(c->mem, BLOCK_BYTES) : NULL;
    while (tag && first <= last && load(c, first, tag, room)) first += BLOCK_BYTES;
    while (tag && first < last && load(c, last, tag, room)) last -= BLOCK_BYTES;
    *is_done = first > last;
    return *is_done ? SILT_OK : fetch(c, first, last, tag, is_done, err);
}

typedef struct {
    range_cache *cache;
    store_read *reads;
} get_job;

static silt_status get_one(void *context, size_t item, size_t worker, silt_error *err) {
    (void)worker;
    const get_job *job = context;
    store_read *read = &job->reads[item];
    int64_t end = read->offset + read->length;
    cached_read c = {job->cache, read, arena_new(),
                     .end = end < read->file_size ? end : read->file_size};
    bool is_done = false;
    silt_status status = prepare(&c) ? serve(&c, &is_done, err) : SILT_OK;
    arena_free(c.mem);
    TRY(status);
    if (!is_done) return remote_get(job->cache->source, read, 1, NULL, err);
    read->body = (str){read->into, (size_t)(c.end - read->offset)};
    return SILT_OK;
}

silt_status cache_get(range_cache *cache, store_read *reads, size_t count, silt_error *err) {
    return parallel_for(count, ERRANDS_AT_ONCE, get_one, &(get_job){cache, reads}, err);
}
