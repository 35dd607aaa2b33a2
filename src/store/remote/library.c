#include "store/remote/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#ifdef SILT_BUNDLED

/* A published wheel has its own copies, under names that are made up after the build. This empty
 * library is linked against them, so it leads to them, and never to the system's. */
static const char *file_to_open(const library *lib) {
    (void)lib;
    return "libsilt_network.so";
}

static char authorities[PATH_MAX];

/* The system's list comes first, since that is where a company adds its own authority. */
static void find_authorities(void) {
    static const char *const usual[] = {"/etc/ssl/certs/ca-certificates.crt",
                                        "/etc/pki/tls/certs/ca-bundle.crt",
                                        "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"};
    for (size_t i = 0; i < COUNT_OF(usual); i++) {
        snprintf(authorities, sizeof authorities, "%s", usual[i]);
        if (access(authorities, R_OK) == 0) return;
    }
    Dl_info self;
    const char *slash = dladdr(authorities, &self) ? strrchr(self.dli_fname, '/') : NULL;
    if (slash)
        snprintf(authorities, sizeof authorities, "%.*s/silt/cacert.pem",
                 (int)(slash - self.dli_fname), self.dli_fname);
}

const char *library_authorities(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_authorities);
    return authorities;
}

#else

static const char *file_to_open(const library *lib) {
    return lib->file;
}

const char *library_authorities(void) {
    return NULL;
}

#endif

static silt_status load(library *lib, silt_error *err) {
    void *found = dlopen(file_to_open(lib), RTLD_NOW | RTLD_LOCAL), *handle = found;
    for (size_t i = 0; found && lib->names[i]; i++) {
        found = dlsym(handle, lib->names[i]);
        memcpy((char *)lib->slots + i * sizeof found, (const void *)&found, sizeof found);
    }
    if (!found)
        return error_set(err, SILT_IO, "Install it with the system's package manager.",
                         "the network needs %s, which could not be loaded: %s", lib->file,
                         dlerror());
    if (lib->start) lib->start();
    lib->loaded = true;
    return SILT_OK;
}

silt_status library_load(library *lib, silt_error *err) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    silt_status status = lib->loaded ? SILT_OK : load(lib, err);
    pthread_mutex_unlock(&lock);
    return status;
}
