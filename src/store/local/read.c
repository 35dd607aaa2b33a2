/* Reading and listing local files. */
#include "store/local/local.h"

#include "base/bounds.h"
#include "base/clock.h"
#include "base/map.h"
#include "base/platform.h"
#include "base/uri.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

silt_status local_path_from(str location, local_path *out, silt_error *err) {
    out->text[0] = '\0';
    if (location.len >= sizeof out->text)
        return local_error(ENAMETOOLONG, "use", str_clip(location, 200), err);
    if (location.len == 0) location = STR("/"); /* the parent of a top-level folder */
    if (memchr(location.ptr, '\0', location.len))
        return error_set(err, SILT_INVALID, NULL, "the path \"%.*s\" holds a NUL character",
                         STR_ARG(location));
    memcpy(out->text, location.ptr, location.len);
    out->text[location.len] = '\0';
    return SILT_OK;
}

silt_status local_error(int code, const char *verb, str location, silt_error *err) {
    silt_status status = SILT_IO;
    const char *hint = NULL;
    switch (code) {
    case ENOENT:
    case ENOTDIR: status = SILT_NOT_FOUND; break;
    case EEXIST:
    case ENOTEMPTY: status = SILT_EXISTS; break;
    case EACCES:
    case EPERM:
    case EROFS:
        status = SILT_DENIED;
        hint = "Check the permissions of the file and its folders.";
        break;
    case ENOSPC:
    case EDQUOT: hint = "Free some space, then run the statement again."; break;
    default: break;
    }
    char reason[128];
    return error_set(err, status, hint, "could not %s \"%.*s\": %s", verb, STR_ARG(location),
                     platform_error_text(code, reason, sizeof reason));
}

store_entry local_entry(str name, const struct stat *info) {
    struct timespec modified = platform_modified(info);
    const int64_t identity[] = {(int64_t)info->st_ino, info->st_size, modified.tv_sec,
                                modified.tv_nsec};
    bool is_folder = S_ISDIR(info->st_mode);
    return (store_entry){
        .name = name,
        .size = is_folder ? 0 : info->st_size,
        .modified_ms = modified.tv_sec * MS_PER_SECOND + modified.tv_nsec / 1000000,
        .tag = hash_str((str){(const char *)identity, sizeof identity}) | 1,
        .is_folder = is_folder,
    };
}

silt_status local_open(str location, int *fd, struct stat *info, silt_error *err) {
    local_path path;
    TRY(local_path_from(location, &path, err));
    /* Without O_NONBLOCK, a pipe in the place of a file would hang us. */
    *fd = open(path.text, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (*fd < 0) return local_error(errno, "read", location, err);
    int code = fstat(*fd, info) == 0 ? 0 : errno;
    if (!code && S_ISREG(info->st_mode)) return SILT_OK;
    close(*fd);
    if (code) return local_error(code, "read", location, err);
    return error_set(err, SILT_IO, NULL, "could not read \"%.*s\": it is not a regular file",
                     STR_ARG(location));
}

static silt_status read_range(int fd, store_read *read, arena *mem, silt_error *err) {
    int64_t left = read->entry.size > read->offset ? read->entry.size - read->offset : 0;
    size_t wanted = (size_t)(read->length > 0 && read->length < left ? read->length : left);
    char *body = read->into;
    if (!body && wanted <= LIMIT_OBJECT_BYTES) body = arena_try_alloc(mem, wanted + 1);
    if (!body)
        return error_set(err, SILT_LIMIT, NULL,
                         "could not read \"%.*s\": %zu bytes are too many to hold in memory",
                         STR_ARG(read->location), wanted);
    size_t done = 0;
    while (done < wanted) {
        ssize_t got = pread(fd, body + done, wanted - done, read->offset + (off_t)done);
        if (got == 0) break;
        if (got > 0) done += (size_t)got;
        else if (errno != EINTR) return local_error(errno, "read", read->location, err);
    }
    if (!read->into) body[done] = '\0';
    read->body = (str){body, done};
    return SILT_OK;
}

/* The reads all name one file. */
static silt_status read_ranges(store_read *reads, size_t count, arena *mem, silt_error *err) {
    int fd = -1;
    struct stat info = {0};
    silt_status status = local_open(reads->location, &fd, &info, err);
    if (status != SILT_OK) return status == SILT_NOT_FOUND && reads->optional ? SILT_OK : status;
    for (store_read *read = reads; status == SILT_OK && read < reads + count; read++) {
        read->entry = local_entry(location_name(read->location), &info);
        status = read_range(fd, read, mem, err);
    }
    close(fd);
    return status;
}

silt_status local_get(store_read *reads, size_t count, arena *mem, silt_error *err) {
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && str_eq(reads[end].location, reads[first].location) &&
               reads[end].optional == reads[first].optional)
            end++;
        if (location_is_local(reads[first].location))
            TRY(read_ranges(reads + first, end - first, mem, err));
    }
    return SILT_OK;
}

/* Returns an errno, or 0. */
static int describe(int folder_fd, const char *path, str name, store_entry *out) {
    struct stat info, target;
    if (fstatat(folder_fd, path, &info, AT_SYMLINK_NOFOLLOW) != 0) return errno;
    bool is_link = S_ISLNK(info.st_mode);
    *out =
        local_entry(name, is_link && fstatat(folder_fd, path, &target, 0) == 0 ? &target : &info);
    out->is_link = is_link;
    return 0;
}

silt_status local_stat(str location, store_entry *out, silt_error *err) {
    local_path path;
    TRY(local_path_from(location, &path, err));
    int code = describe(AT_FDCWD, path.text, location_name(location), out);
    return code ? local_error(code, "find", location, err) : SILT_OK;
}

/* When only the first name is wanted, the last one taken is the first so far. */
static bool is_ruled_out(str name, const store_listing *how, const store_entries *taken) {
    if (str_compare(name, how->start_after) <= 0 || !str_has_prefix(name, how->prefix)) return true;
    return how->limit == 1 && taken->count &&
           str_compare(name, taken->items[taken->count - 1].name) > 0;
}

/* Returns an errno, or 0. Names that `how` rules out are passed over without a system call. */
static int read_names(DIR *dir, str prefix, const store_listing *how, arena *mem,
                      store_entries *out) {
    for (;;) {
        errno = 0;
        const struct dirent *found = readdir(dir);
        if (!found) return errno;
        str name = str_from(found->d_name);
        if (str_is(name, ".") || str_is(name, "..")) continue;
        if (!how->recursive && is_ruled_out(name, how, out)) continue;
        store_entry entry = {0};
        name = prefix.len ? location_join(mem, prefix, name) : str_copy(mem, name);
        int code = describe(dirfd(dir), found->d_name, name, &entry);
        if (code == ENOENT) continue; /* deleted since it was named */
        if (code) return code;
        VEC_PUSH(mem, out, entry);
    }
}

static silt_status list_level(str root, str below, const store_listing *how, arena *mem,
                              store_entries *out, silt_error *err) {
    str folder = below.len ? location_join(mem, root, below) : root;
    local_path path;
    TRY(local_path_from(folder, &path, err));
    DIR *dir = opendir(path.text);
    if (!dir)
        return errno == ENOENT || errno == ENOTDIR ? SILT_OK
                                                   : local_error(errno, "list", folder, err);
    int code = read_names(dir, below, how, mem, out);
    closedir(dir);
    return code ? local_error(code, "list", folder, err) : SILT_OK;
}

silt_status local_list(str folder, const store_listing *how, const monitor *watch, arena *mem,
                       store_entries *out, silt_error *err) {
    *out = (store_entries){0};
    TRY(list_level(folder, STR_NULL, how, mem, out, err));
    /* The list is its own queue, so no depth of folders can exhaust the stack. */
    for (size_t i = 0; how->recursive && i < out->count; i++) {
        if (!out->items[i].is_folder || out->items[i].is_link) continue;
        TRY(monitor_check(watch, err));
        TRY(list_level(folder, out->items[i].name, how, mem, out, err));
    }
    return SILT_OK;
}
