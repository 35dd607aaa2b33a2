/* platform.h: what Linux and macOS spell differently. The rest of silt uses only what both have,
 * which `make test-macos` checks. Calls that return an int give 0, or -1 and an errno. */
#pragma once

#include <stddef.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/types.h>
#include <time.h>

/* --- Files --- */

/* Returns once the file is on the disk itself. The second may leave its times behind. */
int platform_sync(int fd);
int platform_sync_data(int fd);
/* Fails with EEXIST if `to` is taken, and with ENOTSUP where that cannot be had. */
int platform_rename_if_free(const char *from, const char *to);
/* Copies some of the rest of `from`. Returns how much, as `read` does. */
ssize_t platform_copy_some(int from, int to);
/* Gives an empty file `size` bytes that cannot run out later. */
int platform_allocate(int fd, size_t size);
/* Opens a folder only to reach what is in it. Returns its descriptor, as `openat` does. */
int platform_open_folder(int parent, const char *name, int flags);
/* Removes a file or an empty folder. */
int platform_remove(int folder, const char *name);
struct timespec platform_modified(const struct stat *info);

/* --- The process --- */

/* Neither end passes to a program that is started. */
int platform_pipe(int ends[2]);
char **platform_environment(void);
size_t platform_cores(void);
const char *platform_error_text(int code, char *buffer, size_t size);

#ifdef __APPLE__
#define PLATFORM_LIBRARY(name, version) name "." version ".dylib"
#define PLATFORM_RECURSIVE_MUTEX PTHREAD_RECURSIVE_MUTEX_INITIALIZER
#else
#define PLATFORM_LIBRARY(name, version) name ".so." version
#define PLATFORM_RECURSIVE_MUTEX PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP
#endif

/* --- Memory --- */

size_t platform_block_size(void *from_malloc);
void platform_prefer_huge_pages(void *mapped, size_t size);
void platform_sort(void *items, size_t count, size_t size,
                   int (*compare)(const void *a, const void *b, void *context), void *context);

/* `memcpy` that returns the end of what it wrote. */
static inline void *platform_append(void *to, const void *from, size_t size) {
    return (char *)memcpy(to, from, size) + size;
}
