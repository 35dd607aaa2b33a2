#include "base/platform.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#ifdef __linux__

#include <dlfcn.h>
#include <malloc.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

int platform_sync(int fd) {
    return fsync(fd);
}

int platform_sync_data(int fd) {
    return fdatasync(fd);
}

int platform_rename_if_free(const char *from, const char *to) {
    /* Looked up, since the wheel also runs on a glibc from before this call. */
    __typeof__(renameat2) *call = (__typeof__(call))dlsym(RTLD_DEFAULT, "renameat2");
    if (call && call(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0) return 0;
    if (!call || errno == EINVAL || errno == ENOSYS) errno = ENOTSUP;
    return -1;
}

ssize_t platform_copy_some(int from, int to) {
    return sendfile(to, from, NULL, (size_t)1 << 30);
}

int platform_allocate(int fd, size_t size) {
    errno = posix_fallocate(fd, 0, (off_t)size);
    return errno ? -1 : 0;
}

int platform_open_folder(int parent, const char *name, int flags) {
    return openat(parent, name, O_PATH | O_DIRECTORY | O_CLOEXEC | flags);
}

int platform_remove(int folder, const char *name) {
    if (unlinkat(folder, name, 0) == 0) return 0;
    return errno == EISDIR ? unlinkat(folder, name, AT_REMOVEDIR) : -1;
}

struct timespec platform_modified(const struct stat *info) {
    return info->st_mtim;
}

int platform_pipe(int ends[2]) {
    return pipe2(ends, O_CLOEXEC);
}

char **platform_environment(void) {
    return environ;
}

size_t platform_cores(void) {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (size_t)CPU_COUNT(&allowed) : 1;
}

const char *platform_error_text(int code, char *buffer, size_t size) {
    return strerror_r(code, buffer, size);
}

size_t platform_block_size(void *from_malloc) {
    return malloc_usable_size(from_malloc);
}

void platform_prefer_huge_pages(void *mapped, size_t size) {
    madvise(mapped, size, MADV_HUGEPAGE);
}

void platform_sort(void *items, size_t count, size_t size,
                   int (*compare)(const void *a, const void *b, void *context), void *context) {
    qsort_r(items, count, size, compare, context);
}

#elif defined(__APPLE__)

#include <crt_externs.h>
#include <malloc/malloc.h>

/* Here fsync stops at the drive's cache. It is all that a network file system offers. */
int platform_sync(int fd) {
    if (fcntl(fd, F_FULLFSYNC) == 0) return 0;
    return errno == ENOTSUP || errno == ENOTTY || errno == EINVAL ? fsync(fd) : -1;
}

int platform_sync_data(int fd) {
    return platform_sync(fd);
}

int platform_rename_if_free(const char *from, const char *to) {
    return renamex_np(from, to, RENAME_EXCL);
}

ssize_t platform_copy_some(int from, int to) {
    char block[64 << 10];
    ssize_t got = read(from, block, sizeof block);
    for (ssize_t done = 0; done < got;) {
        ssize_t written = write(to, block + done, (size_t)(got - done));
        if (written >= 0) done += written;
        else if (errno != EINTR) return -1;
    }
    return got;
}

int platform_allocate(int fd, size_t size) {
    fstore_t wanted = {
        .fst_flags = F_ALLOCATEALL, .fst_posmode = F_PEOFPOSMODE, .fst_length = (off_t)size};
    return fcntl(fd, F_PREALLOCATE, &wanted) == -1 ? -1 : ftruncate(fd, (off_t)size);
}

int platform_open_folder(int parent, const char *name, int flags) {
    return openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC | flags);
}

int platform_remove(int folder, const char *name) {
    struct stat info;
    if (fstatat(folder, name, &info, AT_SYMLINK_NOFOLLOW) != 0) return -1;
    return unlinkat(folder, name, S_ISDIR(info.st_mode) ? AT_REMOVEDIR : 0);
}

struct timespec platform_modified(const struct stat *info) {
    return info->st_mtimespec;
}

int platform_pipe(int ends[2]) {
    if (pipe(ends) != 0) return -1;
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    fcntl(ends[1], F_SETFD, FD_CLOEXEC);
    return 0;
}

char **platform_environment(void) {
    return *_NSGetEnviron();
}

size_t platform_cores(void) {
    long count = sysconf(_SC_NPROCESSORS_ONLN);
    return count > 0 ? (size_t)count : 1;
}

const char *platform_error_text(int code, char *buffer, size_t size) {
    strerror_r(code, buffer, size);
    return buffer;
}

size_t platform_block_size(void *from_malloc) {
    return malloc_size(from_malloc);
}

void platform_prefer_huge_pages(void *mapped, size_t size) {
    (void)mapped, (void)size;
}

typedef struct {
    int (*compare)(const void *a, const void *b, void *context);
    void *context;
} comparison;

static int context_first(void *context, const void *a, const void *b) {
    const comparison *c = context;
    return c->compare(a, b, c->context);
}

void platform_sort(void *items, size_t count, size_t size,
                   int (*compare)(const void *a, const void *b, void *context), void *context) {
    qsort_r(items, count, size, &(comparison){compare, context}, context_first);
}

#else
#error "silt knows only Linux and macOS"
#endif
