/* local.h: the store's work on the local disk. Private to src/store; the contracts are store.h's.
 * It keeps no state. */
#pragma once

#include "store/store.h"

#include <limits.h>
#include <sys/stat.h>

/* Passes over the reads that are not local. */
MUST_CHECK silt_status local_get(store_read *reads, size_t count, arena *mem, silt_error *err);
MUST_CHECK silt_status local_stat(str location, store_entry *out, silt_error *err);
/* In no order, and may give more than `how` asks for. */
MUST_CHECK silt_status local_list(str folder, const store_listing *how, const monitor *watch,
                                  arena *mem, store_entries *out, silt_error *err);

MUST_CHECK silt_status local_put_new(str location, str body, store_entry *out, silt_error *err);
MUST_CHECK silt_status local_put(str location, str body, silt_error *err);
MUST_CHECK silt_status local_copy(str from, str to, silt_error *err);
MUST_CHECK silt_status local_link(str from, str to, silt_error *err);
MUST_CHECK silt_status local_rename(str from, str to, silt_error *err);
MUST_CHECK silt_status local_sync(str root, const str *locations, size_t count, silt_error *err);
MUST_CHECK silt_status local_make_folder(str folder, silt_error *err);
MUST_CHECK silt_status local_upload(str location, store_upload_kind kind, store_upload **out,
                                    silt_error *err);

/* The locations are known to be below `root`, going by their text. */
MUST_CHECK silt_status local_delete(str root, const str *locations, size_t count, silt_error *err);
MUST_CHECK silt_status local_remove_tree(str folder, silt_error *err);

/* --- Shared by the local_*.c files --- */

typedef struct {
    char text[PATH_MAX];
} local_path;

MUST_CHECK silt_status local_path_from(str location, local_path *out, silt_error *err);
/* The error for `code`, an errno: "could not <verb> <location>: ...". Never SILT_OK. */
MUST_CHECK silt_status local_error(int code, const char *verb, str location, silt_error *err);
/* The same, but whatever is missing when we write, it is not "no such table". */
MUST_CHECK silt_status local_write_error(int code, const char *verb, str location, silt_error *err);
int local_write_all(int fd, str bytes); /* an errno, or 0 */
/* A free, hidden name in the folder of `location`. */
MUST_CHECK silt_status local_draft_path(str location, local_path *out, silt_error *err);
/* Syncs a draft, and gives it the name `location` as store_put_new would. */
MUST_CHECK silt_status local_publish_draft(str path, str location, struct stat *info,
                                           silt_error *err);
MUST_CHECK silt_status local_sync_one(str location, silt_error *err); /* but not its folder */
store_entry local_entry(str name, const struct stat *info);
/* Refuses all but a regular file. The caller closes `*fd`. */
MUST_CHECK silt_status local_open(str location, int *fd, struct stat *info, silt_error *err);
