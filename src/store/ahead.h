/* ahead.h: the allowance for bytes that are fetched before they are needed, or that go up while
 * their writer carries on. A session's scans and writes share it. Whoever is refused does the same
 * work in its turn, so a refusal costs only time. Any thread may call these. */
#pragma once

#include "store/store.h"

/* The limit that the allowance is a share of. `take` gives NULL if the limit has been reached. */
typedef struct {
    size_t (*limit)(void *context);
    void *(*take)(void *context, size_t size);
    void (*give_back)(void *context, void *block, size_t size);
    void *context;
} limited_memory;

/* Until this is called there is no allowance. */
void store_allow_ahead(store *s, limited_memory memory);

size_t store_ahead_allowance(store *s);
/* For buffers that the caller takes from the limited memory. */
MUST_CHECK bool store_claim_ahead(store *s, size_t bytes);
void store_release_ahead(store *s, size_t bytes);

/* The same for bytes that are in a buffer already. A block that is never touched stands for them
 * under the limit. */
typedef struct {
    void *block;
    size_t bytes;
} ahead_room;

MUST_CHECK bool store_reserve_ahead(store *s, size_t bytes, ahead_room *out);
void store_unreserve_ahead(store *s, ahead_room room);
