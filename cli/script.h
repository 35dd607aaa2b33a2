/* script.h: cuts text into statements and dot commands as it arrives, and runs them.
 * The functions that run something report each error, and stop at the first unless .bail is off. */
#pragma once

#include "cli/memory.h"
#include "cli/shell.h"

typedef struct {
    const char *name; /* for messages; NULL if lines need no number */
    size_t lines_done;
    buffer pending; /* text not yet run; the caller adds to it and frees it */
} script;

/* Runs all that is complete in `s->pending` and removes it. At the end of the input, a last
 * statement needs no semicolon. */
silt_status script_run_pending(shell *sh, script *s, bool at_end);

silt_status script_run_text(shell *sh, const char *text);
silt_status script_run_file(shell *sh, const char *path);
silt_status script_run_input(shell *sh);
