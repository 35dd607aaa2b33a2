/* read.h: reading a checkpoint of any kind, with its sidecars.
 *
 * Ownership: as for replay.h. */
#pragma once

#include "log/replay/replay.h"

typedef struct {
    action_list head_actions;
    VEC(sidecar_file) sidecars;
    file_changes files; /* empty unless asked for */
} checkpoint_content;

/* SILT_CORRUPT if it is damaged; SILT_NOT_FOUND if a file of it has gone or been replaced. */
MUST_CHECK silt_status checkpoint_read(const delta_log *log, const log_checkpoint *checkpoint,
                                       bool with_files, arena *mem, checkpoint_content *out,
                                       silt_error *err);
str sidecar_location(const delta_log *log, const sidecar_file *sidecar, arena *mem);
