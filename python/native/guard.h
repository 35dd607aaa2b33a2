/* guard.h: brackets a call into silt so that Ctrl-C interrupts it and a fork notices it. Nothing
 * here needs the GIL. */
#pragma once

#include "silt.h"

#include <stdbool.h>

void guard_init(void);

/* On the main thread, SIGINT interrupts `session` (which may be NULL) until guard_leave, and then
 * goes on to Python's handler. Pass guard_leave what guard_enter returned. */
bool guard_enter(silt_session *session);
void guard_leave(bool watching);

/* Whether this process was forked while another thread was inside silt. Locks that the thread held
 * stay locked for ever here, so no call is safe. */
bool guard_forked_mid_call(void);
