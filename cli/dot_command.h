/* dot_command.h: the shell's own commands, such as .mode, each of which takes one line. */
#pragma once

#include "cli/shell.h"

silt_status dot_command_run(shell *sh, const char *line, silt_error *error);
/* The name of the `index`th command, with its dot; NULL past the last. */
const char *dot_command_name(size_t index);
