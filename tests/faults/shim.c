/* Preloaded into a test's process, this makes the Nth file system call below one folder go wrong,
 * whether silt or DuckDB makes it, or silt's Nth allocation. harness/faults.py drives it. */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

typedef enum {
    FAULT_NONE,
    FAULT_ERROR,  /* the call fails, and does nothing */
    FAULT_FULL,   /* it and all later calls that need space fail */
    FAULT_LANDED, /* it takes effect, but reports failure */
    FAULT_OUTAGE, /* it takes effect, but it and all later calls report failure */
    FAULT_KILL,   /* the process is killed before it, or half-way through a write */
    FAULT_MEMORY, /* not a call on a file, but an allocation in libsilt, is refused */
    FAULT_FAMINE  /* so are all later ones */
} fault;

typedef enum { READS, CHANGES, NEEDS_SPACE } effect;

static _Atomic fault armed;
static char folder[PATH_MAX], victim[PATH_MAX + 32], counted[32];
static atomic_long calls_left;

/* If `only` is not empty, calls of other names do not count. */
void faults_arm(const char *below, fault kind, long nth, const char *only) {
    snprintf(folder, sizeof folder, "%s", below);
    snprintf(counted, sizeof counted, "%s", only);
    victim[0] = '\0';
    calls_left = nth;
    armed = kind;
}

/* The call that was hit; empty if there were fewer than N. */
const char *faults_disarm(void) {
    armed = FAULT_NONE;
    return victim;
}

long faults_calls_left(void) {
    return calls_left;
}

/* `path` may be NULL, or relative to `fd`. */
static bool is_watched(int fd, const char *path, char whole[PATH_MAX]) {
    ssize_t length = 0;
    if (!path || path[0] != '/') {
        char name[64];
        snprintf(name, sizeof name, "/proc/self/fd/%d", fd);
        length = readlink(name, whole, PATH_MAX - 2);
        if (length < 0) return false;
        if (path) whole[length++] = '/';
    }
    snprintf(whole + length, (size_t)(PATH_MAX - length), "%s", path ? path : "");
    return strncmp(whole, folder, strlen(folder)) == 0;
}

static fault decide(const char *call, effect what, int fd, const char *path) {
    fault kind = armed;
    char whole[PATH_MAX];
    if (!kind || kind >= FAULT_MEMORY || !is_watched(fd, path, whole)) return FAULT_NONE;
    if (counted[0] && strcmp(call, counted) != 0) return FAULT_NONE;
    if (kind == FAULT_OUTAGE && calls_left <= 0) return FAULT_ERROR;
    if (kind == FAULT_FULL ? what != NEEDS_SPACE : kind != FAULT_ERROR && what == READS)
        return FAULT_NONE;
    long left = --calls_left;
    if (left == 0) snprintf(victim, sizeof victim, "%s %s", call, whole + strlen(folder));
    return left == 0 || (left < 0 && kind == FAULT_FULL) ? kind : FAULT_NONE;
}

/* Whether the real call is to be made. */
static bool begin(fault kind) {
    if (kind == FAULT_KILL) kill(getpid(), SIGKILL);
    return kind == FAULT_NONE || kind == FAULT_LANDED || kind == FAULT_OUTAGE;
}

static long end(fault kind, long result) {
    if (kind == FAULT_NONE) return result;
    errno = kind == FAULT_FULL ? ENOSPC : EIO;
    return -1;
}

#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))
#define WRAP(name, what, fd, path, ...)                                                            \
    fault kind = decide(#name, (what), (fd), (path));                                              \
    return (__typeof__(name(__VA_ARGS__)))end(kind, begin(kind) ? REAL(name)(__VA_ARGS__) : -1)

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved */

static int open_file(int at, const char *path, int flags, va_list rest) {
    mode_t mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
    fault kind = decide("open", flags & O_CREAT ? NEEDS_SPACE : READS, at, path);
    int fd = begin(kind) ? REAL(openat)(at, path, flags, mode) : -1;
    if (kind && fd >= 0) close(fd);
    return (int)end(kind, fd);
}

#define OPEN(at)                                                                                   \
    va_list rest;                                                                                  \
    va_start(rest, flags);                                                                         \
    int fd = open_file((at), path, flags, rest);                                                   \
    va_end(rest);                                                                                  \
    return fd

int open(const char *path, int flags, ...) {
    OPEN(AT_FDCWD);
}

int openat(int at, const char *path, int flags, ...) {
    OPEN(at);
}

DIR *opendir(const char *path) {
    return end(decide("opendir", READS, -1, path), 0) ? NULL : REAL(opendir)(path);
}

struct dirent *readdir(DIR *dir) {
    /* Only the first read of a folder counts, so that N does not grow with its size. */
    bool first = armed && telldir(dir) == 0;
    if (first && end(decide("readdir", READS, dirfd(dir), NULL), 0)) return NULL;
    return REAL(readdir)(dir);
}

int fstatat(int at, const char *path, struct stat *info, int flags) {
    WRAP(fstatat, READS, at, path, at, path, info, flags);
}

ssize_t read(int fd, void *data, size_t size) {
    WRAP(read, READS, fd, NULL, fd, data, size);
}

ssize_t pread(int fd, void *data, size_t size, off_t offset) {
    WRAP(pread, READS, fd, NULL, fd, data, size, offset);
}

ssize_t write(int fd, const void *data, size_t size) {
    fault kind = decide("write", NEEDS_SPACE, fd, NULL);
    if (kind == FAULT_KILL || kind == FAULT_FULL) REAL(write)(fd, data, size / 2);
    return end(kind, begin(kind) ? REAL(write)(fd, data, size) : -1);
}

ssize_t pwrite(int fd, const void *data, size_t size, off_t offset) {
    WRAP(pwrite, NEEDS_SPACE, fd, NULL, fd, data, size, offset);
}

ssize_t sendfile(int to, int from, off_t *offset, size_t size) {
    WRAP(sendfile, NEEDS_SPACE, to, NULL, to, from, offset, size);
}

int fsync(int fd) {
    WRAP(fsync, NEEDS_SPACE, fd, NULL, fd);
}

int fdatasync(int fd) {
    WRAP(fdatasync, NEEDS_SPACE, fd, NULL, fd);
}

int mkdir(const char *path, mode_t mode) {
    WRAP(mkdir, NEEDS_SPACE, -1, path, path, mode);
}

int rename(const char *from, const char *to) {
    WRAP(rename, NEEDS_SPACE, -1, to, from, to);
}

int renameat2(int from_at, const char *from, int to_at, const char *to, unsigned flags) {
    WRAP(renameat2, NEEDS_SPACE, to_at, to, from_at, from, to_at, to, flags);
}

int link(const char *from, const char *to) {
    WRAP(link, NEEDS_SPACE, -1, to, from, to);
}

int unlink(const char *path) {
    WRAP(unlink, CHANGES, -1, path, path);
}

int unlinkat(int at, const char *path, int flags) {
    WRAP(unlinkat, CHANGES, at, path, at, path, flags);
}

/* A sanitizer has an allocator of its own. */
#ifdef FAULTS_IN_MEMORY
void *__libc_malloc(size_t size), *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);

static bool refuses(const void *caller, size_t size) {
    fault kind = armed;
    struct dl_find_object found;
    if (kind < FAULT_MEMORY || _dl_find_object((void *)caller, &found) != 0 ||
        !strstr(found.dlfo_link_map->l_name, "libsilt"))
        return false;
    long left = --calls_left;
    if (left == 0) snprintf(victim, sizeof victim, "%zu bytes", size);
    return left == 0 || (left < 0 && kind == FAULT_FAMINE);
}

void *malloc(size_t size) {
    return refuses(__builtin_return_address(0), size) ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size) {
    return refuses(__builtin_return_address(0), count * size) ? NULL : __libc_calloc(count, size);
}

void *realloc(void *block, size_t size) {
    return refuses(__builtin_return_address(0), size) ? NULL : __libc_realloc(block, size);
}

int posix_memalign(void **out, size_t alignment, size_t size) {
    if (refuses(__builtin_return_address(0), size)) return ENOMEM;
    *out = aligned_alloc(alignment, size);
    return *out ? 0 : ENOMEM;
}
#endif

/* The same functions by the names that code built for large files uses. */
#define LARGE_FILE_ALIAS(name) __typeof__(name##64) name##64 __attribute__((alias(#name)))
LARGE_FILE_ALIAS(open);
LARGE_FILE_ALIAS(pread);
LARGE_FILE_ALIAS(pwrite);

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
