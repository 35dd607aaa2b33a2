#include "base/scratch.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { OPEN_FOLDERS = 16 };

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    (void)facts;
    (void)kind;
    (void)place;
    (void)remove(path);
    return 0;
}

static void remove_folder(void *path) {
    /* NOLINTNEXTLINE(concurrency-mt-unsafe): only FTW_CHDIR makes it so */
    nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

silt_status scratch_folder_new(arena *mem, str *out, silt_error *err) {
    const char *parent = getenv("TMPDIR"); /* NOLINT(concurrency-mt-unsafe): silt never sets it */
    if (!parent || parent[0] != '/') parent = P_tmpdir;
    *out = str_format(mem, "%s/silt-XXXXXX", parent);
    if (!mkdtemp((char *)out->ptr))
        return error_set(err, SILT_IO, "Set TMPDIR to a folder that silt may write to.",
                         "could not make a temporary folder in \"%s\": %m", parent);
    arena_defer(mem, remove_folder, (char *)out->ptr);
    return SILT_OK;
}

silt_status scratch_link_new(arena *mem, str target, str *out, silt_error *err) {
    str folder;
    TRY(scratch_folder_new(mem, &folder, err));
    *out = str_format(mem, "%s/link", folder.ptr);
    if (symlink(str_cstr(mem, target), out->ptr) == 0) return SILT_OK;
    return error_set(err, SILT_IO, "Set TMPDIR to a folder that silt may write to.",
                     "could not make the link \"%s\": %m", out->ptr);
}
