/* timeline.h: draws a table's versions along time, for the shell and for notebooks. */
#pragma once

#include "silt.h"

#include <stdio.h>

/* `table` is a table's name as SQL spells it. `width` is in terminal columns. */
silt_status timeline_draw_text(silt_session *session, const char *table, int width, bool colour,
                               FILE *out, silt_error *error);
silt_status timeline_draw_svg(silt_session *session, const char *table, FILE *out,
                              silt_error *error);
