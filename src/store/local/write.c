/* Writing local files so that a crash never shows half of one: a hidden draft is filled and synced,
 * then takes its name in one step, and then its folder is synced. */
#include "store/local/local.h"

#include "base/clock.h"
#include "base/map.h"
#include "base/parallel.h"
#include "base/platform.h"
#include "base/random.h"
#include "base/uri.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

/* Syncs that wait together share the file system's journal commits. */
enum { SYNC_THREADS = 16, SYNCS_PER_THREAD = 4 };

/* The helpers that return an int give an errno, or 0. */

static int sync_path(const char *path) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return errno;
    /* EINVAL is a file system that has nothing to sync, as some say of folders. */
    int code = platform_sync(fd) == 0 || errno == EINVAL ? 0 : errno;
    close(fd);
    return code;
}

silt_status local_sync_one(str location, silt_error *err) {
    local_path path;
    TRY(local_path_from(location, &path, err));
    int code = sync_path(path.text);
    return code ? local_error(code, "sync", location, err) : SILT_OK;
}

static int make_folder(const char *path) {
    struct stat info;
    if (mkdir(path, 0777) == 0) return 0;
    if (errno != EEXIST) return errno;
    if (stat(path, &info) != 0) return errno;
    return S_ISDIR(info.st_mode) ? EEXIST : ENOTDIR;
}

/* Recursion is bounded by the length of a path. `path` is as it was on return. */
static int make_folders(char *path) {
    int code = make_folder(path);
    if (code == EEXIST) return 0;
    char *slash = strrchr(path, '/');
    if (!slash || slash == path) return code ? code : sync_path("/");
    if (code == ENOENT) {
        *slash = '\0';
        code = make_folders(path);
        *slash = '/';
        if (!code) code = make_folder(path);
    }
    if (code && code != EEXIST) return code;
    *slash = '\0';
    code = sync_path(path);
    *slash = '/';
    return code;
}

silt_status local_write_error(int code, const char *verb, str location, silt_error *err) {
    silt_status status = local_error(code, verb, location, err);
    return status == SILT_NOT_FOUND ? SILT_IO : status;
}

silt_status local_make_folder(str folder, silt_error *err) {
    local_path path;
    TRY(local_path_from(folder, &path, err));
    int code = make_folders(path.text);
    return code ? local_write_error(code, "make the folder", folder, err) : SILT_OK;
}

/* A table's first commit makes _delta_log inside a folder that an upload may have made a moment ago
 * and not synced, so the name of that folder is synced too, where we may read its parent. */
static silt_status make_home(str folder, silt_error *err) {
    TRY(local_make_folder(folder, err));
    silt_status status = local_sync_one(location_parent(location_parent(folder)), err);
    return status == SILT_DENIED ? SILT_OK : status;
}

typedef struct {
    str location;
    local_path target, path;
    int fd;
    struct stat info;
} draft;

silt_status local_draft_path(str location, local_path *out, silt_error *err) {
    int length = snprintf(out->text, sizeof out->text, "%.*s/.silt-%016" PRIx64 ".tmp",
                          STR_ARG(location_parent(location)), random_u64());
    return (size_t)length < sizeof out->text ? SILT_OK
                                             : local_error(ENAMETOOLONG, "write", location, err);
}

static silt_status draft_open(str location, draft *d, silt_error *err) {
    d->location = location;
    TRY(local_path_from(location, &d->target, err));
    TRY(local_draft_path(location, &d->path, err));
    const int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
    d->fd = open(d->path.text, flags, 0666);
    if (d->fd < 0 && errno == ENOENT) {
        TRY(make_home(location_parent(location), err));
        d->fd = open(d->path.text, flags, 0666);
    }
    return d->fd < 0 ? local_write_error(errno, "write", location, err) : SILT_OK;
}

int local_write_all(int fd, str bytes) {
    while (bytes.len) {
        ssize_t written = write(fd, bytes.ptr, bytes.len);
        if (written >= 0) bytes = str_skip(bytes, (size_t)written);
        else if (errno != EINTR) return errno;
    }
    return 0;
}

static int draft_copy(const draft *d, int source) {
    for (;;) {
        ssize_t copied = platform_copy_some(source, d->fd);
        if (copied == 0) return 0;
        if (copied < 0 && errno != EINTR) return errno;
    }
}

/* Commit times are read from files, and the kernel stamps them from a clock that runs some
 * milliseconds behind: a commit would seem older than a now() taken before it. */
static void stamp(int fd) {
    int64_t now = clock_now_ms();
    const struct timespec times[] = {{.tv_nsec = UTIME_OMIT},
                                     {now / MS_PER_SECOND, now % MS_PER_SECOND * 1000000}};
    (void)futimens(fd, times); /* where that is refused, the kernel's time will do */
}

static int draft_seal(draft *d) {
    stamp(d->fd);
    return platform_sync(d->fd) == 0 && fstat(d->fd, &d->info) == 0 ? 0 : errno;
}

static int rename_if_free(const char *from, const char *to) {
    if (platform_rename_if_free(from, to) == 0) return 0;
    if (errno != ENOTSUP) return errno;
    /* NFS lacks the flag, but its hard links are exclusive. */
    if (link(from, to) != 0) return errno;
    unlink(from);
    return 0;
}

static silt_status outcome_unknown(silt_error *err) {
    return error_set(err, SILT_OUTCOME_UNKNOWN, "Look at the table's history before trying again.",
                     "%s; the write may or may not last", err->message);
}

/* A network file system can report a failure, even "exists", for a step that it carried out. */
static silt_status draft_claim_name(const draft *d, silt_error *err) {
    int code = rename_if_free(d->path.text, d->target.text);
    if (!code) return SILT_OK;
    struct stat there;
    int unseen = lstat(d->target.text, &there) == 0 ? 0 : errno;
    if (!unseen && there.st_ino == d->info.st_ino) return SILT_OK;
    silt_status status = local_write_error(unseen ? code : EEXIST, "write", d->location, err);
    return unseen && unseen != ENOENT ? outcome_unknown(err) : status;
}

/* Ends the draft. `code` is how filling it went. */
static silt_status draft_publish(draft *d, int code, silt_error *err) {
    if (!code) code = draft_seal(d);
    silt_status status =
        code ? local_write_error(code, "write", d->location, err) : draft_claim_name(d, err);
    close(d->fd);
    if (status != SILT_OK) {
        unlink(d->path.text);
        return status;
    }
    /* Others can see the file by now, so it cannot be taken back. */
    if (local_sync_one(location_parent(d->location), err) != SILT_OK) return outcome_unknown(err);
    return SILT_OK;
}

silt_status local_publish_draft(str path, str location, struct stat *info, silt_error *err) {
    draft d = {.location = location};
    TRY(local_path_from(location, &d.target, err));
    TRY(local_path_from(path, &d.path, err));
    d.fd = open(d.path.text, O_WRONLY | O_CLOEXEC);
    if (d.fd < 0) return local_write_error(errno, "write", location, err);
    TRY(draft_publish(&d, 0, err));
    *info = d.info;
    return SILT_OK;
}

silt_status local_put_new(str location, str body, store_entry *out, silt_error *err) {
    draft d = {0};
    TRY(draft_open(location, &d, err));
    TRY(draft_publish(&d, local_write_all(d.fd, body), err));
    *out = local_entry(location_name(location), &d.info);
    return SILT_OK;
}

/* Hadoop keeps a checksum of NAME in .NAME.crc, and takes new content for corruption. It goes
 * first, since a file without one is fine. Where it cannot be removed, nothing is worse for it. */
static void remove_hadoop_checksum(str location) {
    local_path path;
    int length = snprintf(path.text, sizeof path.text, "%.*s/.%.*s.crc",
                          STR_ARG(location_parent(location)), STR_ARG(location_name(location)));
    if ((size_t)length < sizeof path.text) unlink(path.text);
}

silt_status local_put(str location, str body, silt_error *err) {
    draft d = {0};
    TRY(draft_open(location, &d, err));
    int code = local_write_all(d.fd, body);
    if (close(d.fd) != 0 && !code) code = errno;
    if (!code) remove_hadoop_checksum(location);
    if (!code && rename(d.path.text, d.target.text) != 0) code = errno;
    if (!code) return SILT_OK;
    unlink(d.path.text);
    return local_write_error(code, "write", location, err);
}

silt_status local_copy(str from, str to, silt_error *err) {
    int source = -1;
    struct stat info;
    TRY(local_open(from, &source, &info, err));
    draft d = {0};
    silt_status status = draft_open(to, &d, err);
    if (status == SILT_OK) status = draft_publish(&d, draft_copy(&d, source), err);
    close(source);
    return status;
}

silt_status local_link(str from, str to, silt_error *err) {
    local_path source, target;
    TRY(local_path_from(from, &source, err));
    TRY(local_path_from(to, &target, err));
    int fd = -1;
    struct stat info;
    TRY(local_open(from, &fd, &info, err));
    if (info.st_nlink == 1) stamp(fd);
    close(fd);
    if (link(source.text, target.text) == 0) return SILT_OK;
    /* Some file systems have no hard links, and Linux keeps users from linking others' files. */
    return errno == EEXIST ? local_error(errno, "write", to, err) : local_copy(from, to, err);
}

silt_status local_rename(str from, str to, silt_error *err) {
    local_path source, target;
    TRY(local_path_from(from, &source, err));
    TRY(local_path_from(to, &target, err));
    struct stat replaced;
    if (lstat(target.text, &replaced) == 0 && S_ISREG(replaced.st_mode)) remove_hadoop_checksum(to);
    if (rename(source.text, target.text) != 0) {
        int code = errno;
        bool moved = access(source.text, F_OK) != 0 && errno == ENOENT && code != ENOENT &&
                     access(target.text, F_OK) == 0;
        if (!moved) return local_error(code, "move", from, err);
    }
    silt_status status = local_sync_one(location_parent(to), err);
    if (status == SILT_OK && !str_eq(location_parent(from), location_parent(to)))
        status = local_sync_one(location_parent(from), err);
    return status == SILT_OK ? SILT_OK : outcome_unknown(err);
}

static silt_status sync_one(void *context, size_t item, size_t worker, silt_error *err) {
    (void)worker;
    const str_list *locations = context;
    return local_sync_one(locations->items[item], err);
}

silt_status local_sync(str root, const str *locations, size_t count, silt_error *err) {
    arena *mem = arena_new();
    str_list pending = {0};
    map folders = {.mem = mem};
    for (size_t i = 0; i < count; i++) VEC_PUSH(mem, &pending, locations[i]);
    for (size_t i = 0; i < count; i++) {
        str folder = location_parent(locations[i]);
        for (; !map_get(&folders, folder); folder = location_parent(folder)) {
            map_put(&folders, folder, &folders);
            VEC_PUSH(mem, &pending, folder);
            if (!location_within(root, folder, NULL)) break;
        }
    }
    size_t threads = 1 + pending.count / SYNCS_PER_THREAD;
    silt_status status = parallel_for(
        pending.count, threads < SYNC_THREADS ? threads : SYNC_THREADS, sync_one, &pending, err);
    arena_free(mem);
    return status;
}
