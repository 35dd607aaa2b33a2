/* write.h: writing a table's whole state at one version, so that readers can start there. */
#pragma once

#include "log/log.h"

/* Makes sure that the version has a checkpoint that can be read: writes the kind that the table
 * asks for unless there is a sound one, replaces a damaged one, and moves _last_checkpoint forward
 * to it. The version's commit must be published. */
MUST_CHECK silt_status checkpoint_write(snapshot *snap, silt_error *err);
/* The same without looking for one first, for a version that was committed a moment ago. */
MUST_CHECK silt_status checkpoint_write_first(snapshot *snap, silt_error *err);
/* Gives a V2 checkpoint a twin under the classic name, unless it has one. Readers that know no
 * other name then find the protocol, and refuse the table instead of calling its log broken. */
MUST_CHECK silt_status checkpoint_write_classic_twin(snapshot *snap, silt_error *err);
