/* progress.h: a bar on standard error, if that is a terminal, for a statement that takes long. */
#pragma once

#include "silt.h"

void progress_start(silt_session *session);
/* Erases the bar and ends it. Does nothing if there is none. */
void progress_stop(void);
/* Between these two the bar is off the screen, so that a line can be printed. */
void progress_pause(void);
void progress_resume(void);

/* Seconds on a clock that only goes forward. */
double progress_clock(void);
