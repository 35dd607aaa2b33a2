/* shell.h: the program's one session, and running a statement in it. */
#pragma once

#include "cli/memory.h"
#include "cli/output.h"
#include "silt.h"

typedef struct {
    silt_session *session;
    output_style style;
    bool once; /* the output goes back to standard output after the next result */
    bool timer;
    bool bail;        /* an error ends a script */
    bool failed;      /* there has been one */
    bool hints_views; /* at the prompt, until it has said that a plain view does not last */
    bool quitting;    /* after .quit */
    int read_depth;   /* how many scripts are being read, one inside another */
} shell;

silt_status shell_open(shell *sh, const char *warehouse, unsigned flags, silt_error *error);
/* Fails if the last of the output was lost. */
silt_status shell_close(shell *sh, silt_error *error);

/* Sends results to a file, or to standard output if `path` is NULL. */
silt_status shell_redirect(shell *sh, const char *path, silt_error *error);
/* Follows whatever prints a result, and whose outcome is `status`. */
silt_status shell_end_output(shell *sh, silt_status status, silt_error *error);
/* Adds a path, with the home folder in place of a leading "~/". */
void shell_expand_path(buffer *out, const char *path, size_t len);

/* Runs one statement and prints its result. */
silt_status shell_run(shell *sh, const char *sql, silt_error *error);

/* Whether Ctrl-C has been pressed since shell_clear_interrupt. */
bool shell_interrupted(void);
void shell_clear_interrupt(void);

/* Fills `error` and returns `status`. An empty message means that there is nothing more to say. */
silt_status shell_fail(silt_error *error, silt_status status, const char *hint, const char *format,
                       ...) __attribute__((format(printf, 4, 5)));
void shell_warn(const char *message);
void shell_mute_warnings(bool mute);
/* Prints an error, and empties it. `file` is NULL, or the script whose `line` caused it. */
void shell_report(silt_error *error, const char *file, size_t line);
