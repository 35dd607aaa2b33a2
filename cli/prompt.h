/* prompt.h: the shell at a terminal, where an error ends a statement but not the session. */
#pragma once

#include "cli/shell.h"

void prompt_run(shell *sh);
