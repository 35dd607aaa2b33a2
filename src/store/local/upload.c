/* A local file that is written piece by piece. */
#include "store/local/local.h"

#include "base/platform.h"
#include "base/uri.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    EARLY_SYNC_BYTES = 8 << 20,
    MOST_CREATE_ATTEMPTS = 4, /* a VACUUM may take an empty folder away again */
};

typedef struct {
    store_upload base;
    arena *mem;
    str location;
    store_upload_kind kind;
    str path; /* where it grows: the location, or a draft beside it */
    int fd;   /* -1 between writes, if descriptors are scarce */
    int64_t unsynced;
    /* A sync in the background, so that the disk works while the rest of the file is made. */
    pthread_t syncer;
    bool has_syncer;
    atomic_bool is_syncing;
    int sync_failure; /* which no later sync would report again */
} upload;

/* The helpers that return an int give an errno, or 0. */

/* Not synced: store_sync does that, once for each folder. `path` is as it was on return. */
static int make_parents(char *path) {
    char *slash = strrchr(path, '/');
    if (!slash || slash == path) return 0;
    *slash = '\0';
    int code = mkdir(path, 0777) == 0 ? 0 : errno;
    if (code == ENOENT) {
        code = make_parents(path);
        if (!code && mkdir(path, 0777) != 0) code = errno;
    }
    *slash = '/';
    return code == EEXIST ? 0 : code;
}

static int create(char *path, int *fd) {
    for (int attempt = 1;; attempt++) {
        *fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (*fd >= 0) return 0;
        if (errno != ENOENT || attempt == MOST_CREATE_ATTEMPTS) return errno;
        int code = make_parents(path);
        if (code && code != ENOENT) return code;
    }
}

static int reopen(upload *u) {
    if (u->fd < 0) u->fd = open(u->path.ptr, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOFOLLOW);
    return u->fd < 0 ? errno : 0;
}

static void *sync_so_far(void *context) {
    upload *u = context;
    if (platform_sync_data(u->fd) != 0) u->sync_failure = errno;
    u->is_syncing = false;
    return NULL;
}

static int await_sync(upload *u) {
    if (u->has_syncer) pthread_join(u->syncer, NULL);
    u->has_syncer = false;
    return u->sync_failure;
}

static int sync_early(upload *u) {
    if (u->unsynced < EARLY_SYNC_BYTES || u->is_syncing) return 0;
    int code = await_sync(u);
    u->unsynced = 0;
    u->is_syncing = true;
    u->has_syncer = pthread_create(&u->syncer, NULL, sync_so_far, u) == 0;
    return code;
}

/* NFS reports a failed write here. */
static int release(upload *u) {
    int code = await_sync(u);
    if (u->fd >= 0 && close(u->fd) != 0 && !code) code = errno;
    u->fd = -1;
    return code;
}

/* Descriptors are handed out lowest first, so a high one means that many are taken. */
static int release_if_scarce(upload *u) {
    struct rlimit limit;
    bool plenty = getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)u->fd < limit.rlim_cur / 4;
    return plenty ? 0 : release(u);
}

static silt_status upload_write(store_upload *base, str bytes, silt_error *err) {
    upload *u = (upload *)base;
    int code = reopen(u);
    if (!code) code = local_write_all(u->fd, bytes);
    u->unsynced += (int64_t)bytes.len;
    if (!code) code = release_if_scarce(u);
    if (!code && u->fd >= 0) code = sync_early(u);
    return code ? local_write_error(code, "write", u->location, err) : SILT_OK;
}

static silt_status upload_finish(store_upload *base, store_entry *out, silt_error *err) {
    upload *u = (upload *)base;
    struct stat info;
    int code = release(u);
    if (!code && stat(u->path.ptr, &info) != 0) code = errno;
    if (code) return local_write_error(code, "write", u->location, err);
    *out = local_entry(STR_NULL, &info);
    if (u->kind == UPLOAD_UNIQUE) return SILT_OK;
    if (u->kind == UPLOAD_NEW) {
        TRY(local_publish_draft(u->path, u->location, &info, err));
        *out = local_entry(STR_NULL, &info);
        return SILT_OK;
    }
    TRY(local_sync_one(u->path, err));
    return local_rename(u->path, u->location, err);
}

static void upload_close(store_upload *base, bool finished) {
    upload *u = (upload *)base;
    (void)release(u);
    if (!finished) unlink(u->path.ptr);
    arena_free(u->mem);
}

silt_status local_upload(str location, store_upload_kind kind, store_upload **out,
                         silt_error *err) {
    local_path path;
    TRY(local_path_from(location, &path, err));
    if (kind != UPLOAD_UNIQUE) {
        TRY(local_make_folder(location_parent(location), err));
        TRY(local_draft_path(location, &path, err));
    }
    int fd = -1, code = create(path.text, &fd);
    if (code) return local_write_error(code, "write", location, err);
    arena *mem = arena_new();
    upload *u = NEW(mem, upload);
    *u = (upload){.base = {.write = upload_write, .finish = upload_finish, .close = upload_close},
                  .kind = kind,
                  .mem = mem,
                  .location = str_copy(mem, location),
                  .path = str_copy(mem, str_from(path.text)),
                  .fd = fd};
    (void)release_if_scarce(u); /* nothing has been written */
    *out = &u->base;
    return SILT_OK;
}
