/* history.h: what the user has typed, kept in ~/.silt_history. An entry that may hold a secret can
 * be recalled until the shell ends, but never reaches the file. */
#pragma once

#include <histedit.h>

/* The caller ends it with history_end. */
History *history_load(void);
void history_remember(History *recalled, const char *typed);
