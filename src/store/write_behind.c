#include "store/write_behind.h"

#include "store/local/local.h"

#include <dirent.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PAUSE_MS = 50, SMALLEST_FILE_BYTES = 8 << 20 };

struct write_behind {
    const char *name_part;
    pthread_t thread;
    int stop; /* an eventfd */
    silt_status status;
    silt_error failure;
};

/* DuckDB may have deleted the file again, after a failure of its own. */
static silt_status sync_if_large(const char *path, silt_error *err) {
    struct stat file;
    if (stat(path, &file) != 0 || file.st_size < SMALLEST_FILE_BYTES) return SILT_OK;
    silt_status status = local_sync_one(str_from(path), err);
    return status == SILT_NOT_FOUND ? SILT_OK : status;
}

/* DuckDB names its files only when it has finished, so they are found among the open ones. */
static void sync_open_files(write_behind *w) {
    DIR *open_files = opendir("/proc/self/fd");
    if (!open_files) return;
    /* NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this stream */
    for (const struct dirent *entry; w->status == SILT_OK && (entry = readdir(open_files));) {
        char path[PATH_MAX] = {0};
        if (readlinkat(dirfd(open_files), entry->d_name, path, sizeof path - 1) > 0 &&
            strstr(path, w->name_part))
            w->status = sync_if_large(path, &w->failure);
    }
    closedir(open_files);
}

static void *run(void *context) {
    write_behind *w = context;
    struct pollfd stop = {.fd = w->stop, .events = POLLIN};
    while (w->status == SILT_OK && poll(&stop, 1, PAUSE_MS) == 0) sync_open_files(w);
    return NULL;
}

write_behind *write_behind_start(arena *mem, const char *name_part) {
    write_behind *w = NEW(mem, write_behind);
    *w = (write_behind){.name_part = name_part, .stop = eventfd(0, EFD_CLOEXEC)};
    if (w->stop < 0) return NULL;
    if (pthread_create(&w->thread, NULL, run, w) == 0) return w;
    close(w->stop);
    return NULL;
}

silt_status write_behind_finish(write_behind *w, silt_error *err) {
    if (!w) return SILT_OK;
    eventfd_write(w->stop, 1);
    pthread_join(w->thread, NULL);
    close(w->stop);
    if (w->status != SILT_OK) *err = w->failure;
    return w->status;
}
