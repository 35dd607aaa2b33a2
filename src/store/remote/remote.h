/* remote.h: the store's work in object stores, whichever their dialect. Private to src/store; the
 * contracts are store.h's. */
#pragma once

#include "store/remote/dialect.h"

typedef struct remote remote;

/* Ends with `mem`. */
remote *remote_new(arena *mem, http_client *http, keyring *keys, bool uses_vended);

/* Passes over the reads that are local. */
MUST_CHECK silt_status remote_get(remote *r, store_read *reads, size_t count, arena *mem,
                                  silt_error *err);
MUST_CHECK silt_status remote_stat(remote *r, str location, store_entry *out, silt_error *err);
/* May give more than `how` asks for. */
MUST_CHECK silt_status remote_list(remote *r, str folder, const store_listing *how, arena *mem,
                                   store_entries *out, silt_error *err);
MUST_CHECK silt_status remote_put_new(remote *r, str location, str body, store_entry *out,
                                      silt_error *err);
MUST_CHECK silt_status remote_put(remote *r, str location, str body, silt_error *err);
/* The locations are known to be below `root`. */
MUST_CHECK silt_status remote_delete(remote *r, str root, const str *locations, size_t count,
                                     silt_error *err);
MUST_CHECK silt_status remote_remove_tree(remote *r, str folder, silt_error *err);

/* --- For upload.c --- */

/* A call on one object. Fails unless the reply is a success; `reply` is filled either way. */
MUST_CHECK silt_status remote_call(remote *r, str location, object_call call, arena *mem,
                                   http_reply *reply, silt_error *err);
store_entry remote_entry(const http_reply *reply, str location, int64_t size);
MUST_CHECK silt_status remote_bad_reply(str location, silt_error *err);
bool remote_says_exists(const http_reply *reply);
