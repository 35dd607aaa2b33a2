#include "store/cache/blocks.h"

#include "base/monitor.h"
#include "base/platform.h"
#include "base/uri.h"
#include "store/local/local.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/uio.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* Holds the bytes in use, and is locked by whoever adds or evicts a block. */
#define USAGE_FILE "usage"

enum {
    DISK_PAGE = 4096,
    LEAST_CHARGE = 32 << 10, /* which bounds the number of files */
    LOCK_WAIT_MS = 500,      /* a process that was stopped may hold the lock for ever */
    SAFE_OPEN = O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK,
};

static void close_folder(void *handle) {
    close(*(int *)handle);
}

silt_status blocks_open(str directory, int64_t most_bytes, arena *mem, block_folder *out,
                        silt_error *err) {
    str path = location_join(mem, directory, str_format(mem, "silt-cache-%u", geteuid()));
    int *fd = NEW(mem, int);
    *fd = open(path.ptr, O_RDONLY | O_DIRECTORY | SAFE_OPEN);
    if (*fd < 0 && errno == ENOENT) {
        TRY(local_make_folder(directory, err));
        if (mkdir(path.ptr, 0700) == 0 || errno == EEXIST)
            *fd = open(path.ptr, O_RDONLY | O_DIRECTORY | SAFE_OPEN);
    }
    if (*fd < 0) return local_write_error(errno, "keep a cache in", path, err);
    arena_defer(mem, close_folder, fd);
    struct stat info;
    if (fstat(*fd, &info) != 0 || info.st_uid != geteuid() || (info.st_mode & 077))
        return error_set(err, SILT_DENIED, "Delete it, or choose another directory.",
                         "will not keep a cache in \"%s\": other users have access to it",
                         path.ptr);
    *out = (block_folder){*fd, most_bytes};
    return SILT_OK;
}

/* --- Room --- */

static int64_t charge(int64_t size) {
    return size < LEAST_CHARGE ? LEAST_CHARGE : (size / DISK_PAGE + 1) * DISK_PAGE;
}

typedef struct {
    const char *name;
    int64_t charge;
    struct timespec used;
} listed_block;

static int by_last_use(const void *left, const void *right) {
    struct timespec a = ((const listed_block *)left)->used, b = ((const listed_block *)right)->used;
    if (a.tv_sec != b.tv_sec) return a.tv_sec < b.tv_sec ? -1 : 1;
    return (a.tv_nsec > b.tv_nsec) - (a.tv_nsec < b.tv_nsec);
}

/* Counts the blocks, and deletes some until `wanted` bytes are left. Gives those in use, or -1. */
static int64_t evict(const block_folder *folder, int64_t wanted) {
    int fd = openat(folder->fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    if (!listing) {
        if (fd >= 0) close(fd);
        return -1;
    }
    arena *mem = arena_new();
    VEC(listed_block) blocks = {0};
    int64_t used = 0;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        struct stat info;
        if (!strcmp(entry->d_name, USAGE_FILE) ||
            fstatat(folder->fd, entry->d_name, &info, AT_SYMLINK_NOFOLLOW) != 0 ||
            !S_ISREG(info.st_mode))
            continue;
        used += charge(info.st_size);
        VEC_PUSH(mem, &blocks,
                 (listed_block){str_copy(mem, str_from(entry->d_name)).ptr, charge(info.st_size),
                                platform_modified(&info)});
    }
    closedir(listing);
    if (blocks.count) qsort(blocks.items, blocks.count, sizeof *blocks.items, by_last_use);
    for (size_t i = 0; i < blocks.count && used > wanted; i++)
        if (unlinkat(folder->fd, blocks.items[i].name, 0) == 0 || errno == ENOENT)
            used -= blocks.items[i].charge;
    arena_free(mem);
    return used;
}

bool blocks_clear(const block_folder *folder) {
    return evict(folder, 0) == 0;
}

/* The count is raised before a block is made, and lowered only by counting again. So a kill leaves
 * it too high, which costs an early count. It is stored with its complement, to show damage. */
static bool take_room(const block_folder *folder, int usage, int64_t bytes) {
    int64_t stored[2], room = folder->most_bytes - bytes;
    bool is_sound = pread(usage, stored, sizeof stored, 0) == sizeof stored && stored[0] >= 0 &&
                    stored[0] == ~stored[1];
    int64_t used = is_sound && stored[0] <= room ? stored[0] : evict(folder, room - room / 8);
    if (used < 0 || used > room) return false;
    stored[0] = used + bytes;
    stored[1] = ~stored[0];
    return pwrite(usage, stored, sizeof stored, 0) == sizeof stored;
}

static bool lock(int usage) {
    for (int waited = 0; flock(usage, LOCK_EX | LOCK_NB) != 0; waited++)
        if (errno != EWOULDBLOCK || waited == LOCK_WAIT_MS ||
            monitor_sleep(NULL, 1, &(silt_error){0}) != SILT_OK)
            return false;
    return true;
}

/* The file has its full size before the lock goes, so that whoever counts next counts it. */
static int create_block(const block_folder *folder, const char *name, int64_t size) {
    int usage = openat(folder->fd, USAGE_FILE, O_RDWR | O_CREAT | SAFE_OPEN, 0600), fd = -1;
    if (usage < 0) return -1;
    if (lock(usage) && take_room(folder, usage, charge(size))) {
        unlinkat(folder->fd, name, 0);
        fd = openat(folder->fd, name, O_WRONLY | O_CREAT | O_EXCL | SAFE_OPEN, 0600);
        if (fd >= 0 && ftruncate(fd, size) != 0) {
            close(fd);
            fd = -1;
        }
    }
    flock(usage, LOCK_UN); /* closing would not do, if a fork has copied the descriptor */
    close(usage);
    return fd;
}

/* --- Blocks --- */

static uint64_t checksum(const char *name, uint64_t tag, str bytes) {
    return XXH3_64bits_withSeed(bytes.ptr, bytes.len,
                                XXH3_64bits_withSeed(name, strlen(name), tag));
}

bool block_is_listed(const block_folder *folder, const char *name) {
    return faccessat(folder->fd, name, F_OK, 0) == 0;
}

bool block_load(const block_folder *folder, const char *name, uint64_t tag, char *into,
                size_t size) {
    int fd = openat(folder->fd, name, O_RDONLY | SAFE_OPEN);
    if (fd < 0) return false;
    uint64_t stored;
    const struct iovec pieces[] = {{into, size}, {&stored, sizeof stored}};
    bool is_sound = readv(fd, pieces, COUNT_OF(pieces)) == (ssize_t)(size + sizeof stored) &&
                    stored == checksum(name, tag, (str){into, size});
    if (is_sound) futimens(fd, NULL); /* eviction goes by this time */
    close(fd);
    return is_sound;
}

bool block_save(const block_folder *folder, const char *name, uint64_t tag, str bytes) {
    uint64_t sum = checksum(name, tag, bytes);
    int fd = create_block(folder, name, (int64_t)(bytes.len + sizeof sum));
    if (fd < 0) return false;
    bool is_saved = local_write_all(fd, bytes) == 0 &&
                    local_write_all(fd, (str){(const char *)&sum, sizeof sum}) == 0;
    close(fd);
    return is_saved;
}
