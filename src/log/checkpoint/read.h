/* read.h: reading a checkpoint of any kind, with its sidecars.
 *
 * Ownership: as for replay.h. */
#pragma once

#include "log/replay/replay.h"

typedef struct {
    action_list head_actions;
    VEC(sidecar_file) sidecars;
    bool has_files;
    file_changes files; /* its list is in the arena passed in, and not in its pool */
} checkpoint_content;

/* Up to this size, a file comes whole from an object store. */
enum { ONE_REQUEST_BYTES = 2 << 20 };

#define WITH_FILES INT64_MAX
#define WITHOUT_FILES INT64_C(-1)

/* Reads the adds and removes too if all that holds them is no larger than `files_up_to` bytes.
 * SILT_CORRUPT if it is damaged; SILT_NOT_FOUND if a file of it has gone or been replaced. */
MUST_CHECK silt_status checkpoint_read(const delta_log *log, const log_checkpoint *checkpoint,
                                       int64_t files_up_to, arena *mem, checkpoint_content *out,
                                       silt_error *err);
/* Copies an action that is not about a data file, if it is one that a checkpoint is read for. */
void checkpoint_keep_action(arena *mem, const action *entry, checkpoint_content *out);
str sidecar_location(const delta_log *log, const sidecar_file *sidecar, arena *mem);
