/* Deleting local files. Folders are opened one at a time from the root, refusing symbolic links, so
 * not even a link that appears while we work can lead outside it. */
#include "store/local/local.h"

#include "base/platform.h"
#include "base/uri.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* The folder that was last deleted from, kept open for its other files. */
typedef struct {
    str root, folder;
    int root_fd, fd; /* `fd` is negative when the folder is missing */
} cursor;

static bool is_link(int folder_fd, const char *name) {
    struct stat info;
    return fstatat(folder_fd, name, &info, AT_SYMLINK_NOFOLLOW) == 0 && S_ISLNK(info.st_mode);
}

/* Returns an errno, which is ELOOP for a symbolic link, or 0. */
static int cursor_descend(cursor *c, const char *name) {
    int parent = c->fd;
    c->fd = platform_open_folder(parent, name, O_NOFOLLOW);
    int code = c->fd < 0 ? errno : 0;
    if (code == ENOTDIR && is_link(parent, name)) code = ELOOP;
    close(parent);
    return code;
}

static silt_status cursor_reach(cursor *c, str location, silt_error *err) {
    str folder = location_parent(location), rest = STR_NULL;
    if (c->folder.ptr && str_eq(folder, c->folder)) return SILT_OK;
    if (c->fd >= 0) close(c->fd);
    c->folder = folder;
    c->fd = fcntl(c->root_fd, F_DUPFD_CLOEXEC, 0);
    int code = c->fd < 0 ? errno : 0;
    for (bool more = location_within(c->root, folder, &rest); more && !code;) {
        str segment;
        local_path name;
        more = str_cut(rest, '/', &segment, &rest);
        if (!segment.len) continue;
        TRY(local_path_from(segment, &name, err));
        code = cursor_descend(c, name.text);
    }
    if (code == ELOOP)
        return error_set(err, SILT_DENIED, "Delete it yourself, or replace the link with a folder.",
                         "will not delete \"%.*s\": a symbolic link leads there from \"%.*s\"",
                         STR_ARG(location), STR_ARG(c->root));
    if (code && code != ENOENT && code != ENOTDIR)
        return local_error(code, "delete", location, err);
    return SILT_OK;
}

static silt_status cursor_delete(cursor *c, str location, silt_error *err) {
    TRY(cursor_reach(c, location, err));
    local_path name;
    TRY(local_path_from(location_name(location), &name, err));
    if (c->fd < 0 || platform_remove(c->fd, name.text) == 0) return SILT_OK;
    if (errno == ENOENT || errno == ENOTEMPTY || errno == EEXIST) return SILT_OK;
    return local_error(errno, "delete", location, err);
}

silt_status local_delete(str root, const str *locations, size_t count, silt_error *err) {
    local_path path;
    TRY(local_path_from(root, &path, err));
    cursor c = {.root = root, .fd = -1};
    c.root_fd = platform_open_folder(AT_FDCWD, path.text, 0);
    if (c.root_fd < 0) return errno == ENOENT ? SILT_OK : local_error(errno, "open", root, err);
    silt_status status = SILT_OK;
    for (size_t i = 0; i < count && status == SILT_OK; i++)
        status = cursor_delete(&c, locations[i], err);
    if (c.fd >= 0) close(c.fd);
    close(c.root_fd);
    return status;
}

static int contents_first(const void *a, const void *b) {
    return str_order(b, a);
}

static silt_status remove_tree(str folder, arena *mem, silt_error *err) {
    store_entry top = {0};
    silt_status status = local_stat(folder, &top, err);
    if (status != SILT_OK) return status == SILT_NOT_FOUND ? SILT_OK : status;
    store_entries below = {0};
    if (top.is_folder && !top.is_link)
        TRY(local_list(folder, &(store_listing){.recursive = true}, NULL, mem, &below, err));
    str *doomed = NEW_ARRAY(mem, str, below.count + 1);
    for (size_t i = 0; i < below.count; i++)
        doomed[i] = location_join(mem, folder, below.items[i].name);
    doomed[below.count] = folder;
    qsort(doomed, below.count + 1, sizeof *doomed, contents_first);
    return local_delete(location_parent(folder), doomed, below.count + 1, err);
}

silt_status local_remove_tree(str folder, silt_error *err) {
    arena *mem = arena_new();
    silt_status status = remove_tree(folder, mem, err);
    arena_free(mem);
    return status;
}
