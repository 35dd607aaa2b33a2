/* store.h: files, wherever they live. One store serves a whole session: it takes absolute locations
 * (base/uri.h), and picks the local disk, S3, Azure or GCS and the credentials for each.
 *
 * Errors name the location. They are SILT_NOT_FOUND, SILT_EXISTS, SILT_DENIED, SILT_LIMIT,
 * SILT_INTERRUPTED or SILT_IO; passing faults of a network have been retried already.
 *
 * Ownership: whoever opens a store closes it, and the monitor outlives it. Results live in the
 * arena passed in. Threads may share a store, each with an arena of its own. */
#pragma once

#include "base/monitor.h"
#include "base/str.h"

typedef struct store store;

typedef struct {
    str name; /* in a listing: relative to the folder, "/" between segments, none at the end */
    int64_t size, modified_ms;
    /* Differs once the file is replaced, or deleted and made again, so it tells whether something
     * cached still holds. The same from stat, list, get and put_new; never 0 for a file. */
    uint64_t tag;
    bool is_folder;
    bool is_link; /* a symbolic link; the other fields describe what it points to, if anything */
} store_entry;
typedef VEC(store_entry) store_entries;

typedef struct {
    /* Everything below the folder, never through a symbolic link. The local disk reports folders
     * too; an object store then reports only those that have a marker object. */
    bool recursive;
    str start_after; /* only names that sort after this one; absent for all */
    str prefix;      /* only names that start with this */
    size_t limit;    /* only the first so many; 0 for all */
} store_listing;

typedef struct {
    str location;
    int64_t offset, length; /* a length of 0 reads to the end; a file that ends early gives less */
    bool optional;          /* a missing file is no error, and leaves `body` absent */
    char *into; /* NULL, or room for `length` (not 0) bytes, used in place of the arena */
    /* Absent, unless the file never changes and the read has `into`. The disk cache may then serve
     * it: any other file that is ever at this location differs in this text, or in its size. */
    str identity;
    int64_t file_size;
    /* Results. The body ends in a NUL, unless it is in `into`. Without a range, `entry` is as
     * store_stat would give. */
    str body;
    store_entry entry;
} store_read;

/* Does no I/O, and sets up nothing for the network until a URL is used. `watch` may be NULL. */
store *store_open(const monitor *watch);
void store_close(store *s); /* accepts NULL */

/* A whole file, of at most LIMIT_OBJECT_BYTES. The text ends in a NUL. */
MUST_CHECK silt_status store_get(store *s, str location, arena *mem, str *out, silt_error *err);
/* Several files or ranges: in parallel from an object store. Neighbours in `reads` that name one
 * local file share one opening of it. `mem` may be NULL if every read has `into`. */
MUST_CHECK silt_status store_get_many(store *s, store_read *reads, size_t count, arena *mem,
                                      silt_error *err);
/* A file, or a local folder. An object store has no folders to find: list with a limit of 1.
 * `out->name` is borrowed from `location`. */
MUST_CHECK silt_status store_stat(store *s, str location, store_entry *out, silt_error *err);
/* Sorted by name, in bytes, over all pages. A missing folder is empty. NULL `how` lists one level.
 */
MUST_CHECK silt_status store_list(store *s, str folder, const store_listing *how, arena *mem,
                                  store_entries *out, silt_error *err);

/* Creates a file only if there is none: whole, durable, and never seen half-written. Makes missing
 * folders. SILT_OK: it landed, even if a reply was lost on the way (it is then recognised by its
 * content, so give a commit something unique). SILT_EXISTS: another file is there.
 * SILT_OUTCOME_UNKNOWN: it may have landed or may yet land, so delete nothing that it names.
 * After any other failure it did not land. `out` may be NULL; its `name` is borrowed from
 * `location`, and its time from an object store is only close to what a listing will say. */
MUST_CHECK silt_status store_put_new(store *s, str location, str body, store_entry *out,
                                     silt_error *err);
/* Creates or replaces a file in one step, for hints and checksums that can be made again: it is
 * not synced, so after a power cut the file may be old, missing or empty. Makes missing folders. */
MUST_CHECK silt_status store_put(store *s, str location, str body, silt_error *err);
/* As UPLOAD_NEW, with the content of `from`, which may be in another store and of any size. */
MUST_CHECK silt_status store_copy(store *s, str from, str to, silt_error *err);
/* As store_copy, for a durable file that never changes. On the local disk the two names share the
 * bytes, and the new one is durable only once its folder is synced. */
MUST_CHECK silt_status store_link(store *s, str from, str to, silt_error *err);
/* Local disk only. Moves a folder to a free name, or a file over any other; durable. Sync a file
 * that someone else wrote first. An object store gives SILT_UNSUPPORTED, and needs no such step:
 * its files appear whole. */
MUST_CHECK silt_status store_rename(store *s, str from, str to, silt_error *err);
/* Makes files that someone else wrote durable, with every folder from theirs up to `root`, each
 * once. Costs nothing in an object store. */
MUST_CHECK silt_status store_sync(store *s, str root, const str *locations, size_t count,
                                  silt_error *err);
/* With its parents, and durable; fine if it is there. Does nothing in an object store. */
MUST_CHECK silt_status store_make_folder(store *s, str folder, silt_error *err);

/* A file that is written piece by piece, by one thread at a time. Makes missing folders. */
typedef struct store_upload store_upload;
typedef enum {
    /* For a name that nobody else will choose or look for. On the local disk the file grows in
     * place, and is durable only after store_sync. */
    UPLOAD_UNIQUE,
    /* Creates or replaces the file in one step, at the finish, and durably. */
    UPLOAD_REPLACE,
    /* The finish is as store_put_new, but not for commits: on GCS, of two large uploads that finish
     * at one moment both may succeed. */
    UPLOAD_NEW,
} store_upload_kind;

/* Copies `location`. End the upload with one call of finish or abort, before the store closes.
 * Thousands may be open: only a few hold a descriptor. An object store shows nothing before the
 * finish, and until then up to one part (8 MB or more) of each upload waits in memory. */
MUST_CHECK silt_status store_upload_open(store *s, str location, store_upload_kind kind,
                                         store_upload **out, silt_error *err);
/* Not buffered on the local disk, so pass large pieces. After a failure, abort. */
MUST_CHECK silt_status store_upload_write(store_upload *u, str bytes, silt_error *err);
/* Ends the writing, and gives up the memory, for an upload whose finish is some time away. */
MUST_CHECK silt_status store_upload_park(store_upload *u, silt_error *err);
/* The bytes that wait in memory. */
size_t store_upload_buffered(const store_upload *u);
/* Frees `u`, and aborts if it fails. `out` may be NULL, and gets no name. */
MUST_CHECK silt_status store_upload_finish(store_upload *u, store_entry *out, silt_error *err);
/* Frees `u`, and removes what it wrote. Accepts NULL. */
void store_upload_abort(store_upload *u);

/* Deletes files, in batches and in no fixed order; a missing one is fine. A local folder goes if it
 * is empty, and stays silently if not (name the deepest first: the local order is kept). A symbolic
 * link goes, not its target. A location that is not below `root`, or that is reached through a
 * symbolic link below `root`, is SILT_DENIED. */
MUST_CHECK silt_status store_delete(store *s, str root, const str *locations, size_t count,
                                    silt_error *err);
/* A folder and all below it; fine if it is missing. Never follows a symbolic link: if `folder` is
 * one, only the link goes. */
MUST_CHECK silt_status store_remove_tree(store *s, str folder, silt_error *err);

/* The seam behind the functions above, with the same contracts. A test may wrap a store in one of
 * its own, to count calls or make them fail. */
typedef struct {
    silt_status (*get)(store *s, store_read *reads, size_t count, arena *mem, silt_error *err);
    silt_status (*stat)(store *s, str location, store_entry *out, silt_error *err);
    silt_status (*list)(store *s, str folder, const store_listing *how, arena *mem,
                        store_entries *out, silt_error *err);
    silt_status (*put_new)(store *s, str location, str body, store_entry *out, silt_error *err);
    silt_status (*put)(store *s, str location, str body, silt_error *err);
    silt_status (*copy)(store *s, str from, str to, silt_error *err);
    silt_status (*link)(store *s, str from, str to, silt_error *err);
    silt_status (*rename)(store *s, str from, str to, silt_error *err);
    silt_status (*sync)(store *s, str root, const str *locations, size_t count, silt_error *err);
    silt_status (*make_folder)(store *s, str folder, silt_error *err);
    silt_status (*remove)(store *s, str root, const str *locations, size_t count, silt_error *err);
    silt_status (*remove_tree)(store *s, str folder, silt_error *err);
    silt_status (*upload)(store *s, str location, store_upload_kind kind, store_upload **out,
                          silt_error *err);
    void (*close)(store *s);
} store_ops;

struct store {
    const store_ops *ops; /* a store is the first member of its backend's own struct */
};

struct store_upload { /* likewise */
    silt_status (*write)(store_upload *u, str bytes, silt_error *err);
    silt_status (*park)(store_upload *u, silt_error *err); /* may be NULL */
    silt_status (*finish)(store_upload *u, store_entry *out, silt_error *err);
    void (*close)(store_upload *u, bool finished);
    size_t buffered;
};
