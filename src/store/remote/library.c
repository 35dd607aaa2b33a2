#include "store/remote/library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

static silt_status load(library *lib, silt_error *err) {
    void *found = dlopen(lib->file, RTLD_NOW | RTLD_LOCAL), *handle = found;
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
