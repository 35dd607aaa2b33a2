/* ahead.h: the allowance for bytes that are fetched before they are needed, or that go up while
 * their writer carries on. A session's scans and writes share it. Whoever is refused does the same
 * work in its turn, so a refusal costs only time. Any thread may call these. */
#pragma once

#include "store/store.h"

/* The allowance is a share of what `memory_limit` gives. Until this is called there is none. */
void store_allow_ahead(store *s, size_t (*memory_limit)(void *context), void *context);

size_t store_ahead_allowance(store *s);
MUST_CHECK bool store_claim_ahead(store *s, size_t bytes);
void store_release_ahead(store *s, size_t bytes);
