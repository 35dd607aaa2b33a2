/* A local file that is written piece by piece. */
#include "store/local/local.h"

#include "base/uri.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    WRITE_BACK_BYTES = 4 << 20,
    MOST_CREATE_ATTEMPTS = 4, /* a VACUUM may take an empty folder away again */
};

typedef struct {
    store_upload base;
    arena *mem;
    str location;
    store_upload_kind kind;
    str path; /* where it grows: the location, or a draft beside it */
    int fd;   /* -1 between writes, if descriptors are scarce */
    int64_t size, written_back;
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

/* NFS reports a failed write here. */
static int release(upload *u) {
    int code = u->fd < 0 || close(u->fd) == 0 ? 0 : errno;
    u->fd = -1;
    return code;
}

/* Descriptors are handed out lowest first, so a high one means that many are taken. */
static int release_if_scarce(upload *u) {
    struct rlimit limit;
    bool plenty = getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)u->fd < limit.rlim_cur / 4;
    return plenty ? 0 : release(u);
}

/* Only a head start for the sync, which reports whatever goes wrong. */
static void start_write_back(upload *u) {
    int64_t whole = u->size - u->size % WRITE_BACK_BYTES;
    if (whole == u->written_back) return;
    (void)sync_file_range(u->fd, u->written_back, whole - u->written_back, SYNC_FILE_RANGE_WRITE);
    u->written_back = whole;
}

static silt_status upload_write(store_upload *base, str bytes, silt_error *err) {
    upload *u = (upload *)base;
    int code = reopen(u);
    if (!code) code = local_write_all(u->fd, bytes);
    if (!code) {
        u->size += (int64_t)bytes.len;
        start_write_back(u);
        code = release_if_scarce(u);
    }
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
