/* piece_outcomes.h: the outcomes of one plan, checked and added up. All of it lives in the arena.
 */
#pragma once

#include "base/map.h"
#include "command/pieces/piece.h"

typedef struct {
    piece first; /* number 0, where pieces have numbers */
    add_list adds;
    remove_list removals;
    map removes; /* the same by path, to their add_file */
    cdc_list change_files;
    int64_t rows;
    str_pairs metrics; /* the sums of those that every outcome has */
} gathered;

MUST_CHECK silt_status outcomes_gather(arena *mem, const char *const *outcomes, size_t count,
                                       gathered *out, silt_error *err);
