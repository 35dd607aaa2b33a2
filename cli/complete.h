/* complete.h: the Tab key, which completes keywords, table names and dot commands. */
#pragma once

#include "silt.h"

#include <histedit.h>

/* Completes the word before the cursor. Returns one of libedit's CC_ codes. */
unsigned char complete_word(EditLine *editor, silt_session *session);
