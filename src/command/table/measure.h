/* measure.h: statistics for data files that came without, taken from their rows. What a footer says
 * is not used: it may be cut, wrong, or silent about NaN. */
#pragma once

#include "command/command.h"
#include "engine/write/write.h"

/* Sets the statistics of each file, and TAG_NO_NAN where that holds. Reads on all cores. */
MUST_CHECK silt_status measure_files(command *c, const write_target *table, add_file *files,
                                     size_t count, silt_error *err);
