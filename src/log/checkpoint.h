/* checkpoint.h: writing a table's whole state at one version, so that readers can start there. */
#pragma once

#include "log/log.h"

/* Writes the kind of checkpoint that the table asks for, unless that version has one, and moves
 * _last_checkpoint forward to it. The version's commit must be published. */
MUST_CHECK silt_status checkpoint_write(snapshot *snap, silt_error *err);
