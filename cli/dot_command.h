/* dot_command.h: the shell's own commands, such as .mode, each of which takes one line. */
#pragma once

#include "cli/shell.h"

silt_status dot_command_run(shell *sh, const char *line, silt_error *error);
/* The name of the `index`th command, with its dot; NULL past the last. */
const char *dot_command_name(size_t index);

typedef enum { DOT_TAKES_OTHER, DOT_TAKES_FILE, DOT_TAKES_MODE, DOT_TAKES_TABLE } dot_argument;
dot_argument dot_command_takes(const char *name, size_t len);
