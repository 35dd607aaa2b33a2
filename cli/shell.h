/* shell.h: the program's one session, and running a statement in it. */
#pragma once

#include "cli/output.h"
#include "silt.h"

typedef struct {
    silt_session *session;
    const output_mode *mode;
    bool header, timer;
    bool quitting;  /* after .quit */
    int read_depth; /* how many scripts are being read, one inside another */
} shell;

silt_status shell_open(shell *sh, const char *warehouse, unsigned flags, silt_error *error);
void shell_close(shell *sh);

/* Runs one statement and prints its result. */
silt_status shell_run(shell *sh, const char *sql, silt_error *error);

/* Whether Ctrl-C has been pressed since shell_clear_interrupt. */
bool shell_interrupted(void);
void shell_clear_interrupt(void);

/* Fills `error` and returns `status`. An empty message means that there is nothing more to say. */
silt_status shell_fail(silt_error *error, silt_status status, const char *hint, const char *format,
                       ...) __attribute__((format(printf, 4, 5)));
void shell_warn(const char *message);
/* Prints an error, and empties it. `file` is NULL, or the script whose `line` caused it. */
void shell_report(silt_error *error, const char *file, size_t line);
