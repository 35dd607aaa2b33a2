/* cache.h: ranges of files that never change, kept on the local disk. It serves the reads from an
 * object store that have an `identity`, and is off until it has a directory.
 *
 * Nothing is served from it unless the store has lately let the same credentials read the same
 * file, and gave the tag that the cached bytes came with.
 *
 * Ownership: a store owns its cache. Threads may share it. */
#pragma once

#include "store/store.h"

typedef struct range_cache range_cache;
typedef struct remote remote;
typedef struct keyring keyring;

#define CACHE_DEFAULT_BYTES INT64_C(10000000000)

/* `s` comes from store_open. */
range_cache *store_cache(store *s);

/* `directory` is a local location, and is made if need be. An empty one turns the cache off. */
MUST_CHECK silt_status cache_set_directory(range_cache *cache, str directory, silt_error *err);
/* A cache that is larger shrinks when something is next added. */
void cache_set_size(range_cache *cache, int64_t bytes);
/* Deletes every block in its directory, since their names do not tell whose they are. */
MUST_CHECK silt_status cache_clear(range_cache *cache, silt_error *err);

/* --- For the router --- */

range_cache *cache_new(arena *mem, remote *source, keyring *keys); /* ends with `mem` */
/* Whether cache_get takes all of these reads. */
bool cache_serves(range_cache *cache, const store_read *reads, size_t count);
/* As store_get_many, but sets no `entry`. */
MUST_CHECK silt_status cache_get(range_cache *cache, store_read *reads, size_t count,
                                 silt_error *err);
