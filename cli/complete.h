/* complete.h: the Tab key, which completes keywords, names, paths and dot commands. */
#pragma once

#include "silt.h"

#include <histedit.h>

/* Completes the word before the cursor. `earlier` has the statement's lines above this one. Returns
 * one of libedit's CC_ codes. */
unsigned char complete_word(EditLine *editor, silt_session *session, const char *earlier);
