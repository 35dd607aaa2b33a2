/* scratch.h: room for files on the local disk, below TMPDIR. */
#pragma once

#include "base/str.h"

/* A new folder that only this user can enter. It goes, with all that is in it, when `mem` does. */
MUST_CHECK silt_status scratch_folder_new(arena *mem, str *out, silt_error *err);
/* A symbolic link to `target`, in such a folder. */
MUST_CHECK silt_status scratch_link_new(arena *mem, str target, str *out, silt_error *err);
