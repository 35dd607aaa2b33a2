#include "cli/shell.h"

#include "cli/names.h"
#include "cli/progress.h"
#include "cli/terminal.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <regex.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static bool muted;
static atomic_bool interrupted;
static _Atomic(silt_session *) interruptible;

static void on_interrupt(int number) {
    (void)number;
    interrupted = true;
    silt_session *session = interruptible;
    if (session) silt_interrupt(session);
}

bool shell_interrupted(void) {
    return interrupted;
}

void shell_clear_interrupt(void) {
    interrupted = false;
}

static void print_message(const char *label, const char *text) {
    fputs(label, stderr);
    terminal_write_lines(stderr, text, strlen(text));
    fputc('\n', stderr);
}

void shell_warn(const char *message) {
    if (!muted) print_message("Warning: ", message);
}

void shell_mute_warnings(bool mute) {
    muted = mute;
}

static void on_notice(void *context, const silt_notice *notice) {
    (void)context;
    progress_pause();
    if (notice->kind == SILT_NOTICE_WARNING) shell_warn(notice->message);
    if (notice->kind == SILT_NOTICE_COMMIT && isatty(STDERR_FILENO))
        print_message("", notice->message);
    progress_resume();
}

silt_status shell_open(shell *sh, const char *warehouse, unsigned flags, silt_error *error) {
    silt_status status = silt_open(warehouse, flags, &sh->session, error);
    if (status != SILT_OK) return status;
    silt_on_notice(sh->session, on_notice, NULL);
    interruptible = sh->session;
    sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt, .sa_flags = SA_RESTART},
              NULL);
    /* Closed pipes and full quotas become errors, after which a transaction is still undone. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    return SILT_OK;
}

silt_status shell_close(shell *sh, silt_error *error) {
    if (silt_in_transaction(sh->session)) shell_warn("the open transaction was rolled back");
    interruptible = NULL;
    silt_close(sh->session);
    free(sh->style.null_text);
    return shell_redirect(sh, NULL, error);
}

void shell_expand_path(buffer *out, const char *path, size_t len) {
    const char *home = len >= 2 && strncmp(path, "~/", 2) == 0 ? getenv("HOME") : NULL;
    if (home) buffer_add_text(out, home);
    buffer_add(out, path + (home != NULL), len - (home != NULL));
}

static bool is_inside_table(const char *path) {
    char folder[PATH_MAX], other[PATH_MAX + sizeof "/_delta_log"];
    snprintf(other, sizeof other, "%s", path);
    if (!realpath(path, folder) && !realpath(dirname(other), folder)) return false;
    for (char *end = strchr(folder, '\0'); end; end = strrchr(folder, '/')) {
        *end = '\0';
        snprintf(other, sizeof other, "%s/_delta_log", folder);
        if (access(other, F_OK) == 0) return true;
    }
    return false;
}

silt_status shell_redirect(shell *sh, const char *path, silt_error *error) {
    FILE *before = sh->style.out;
    sh->style.out = stdout;
    sh->once = false;
    if (before != stdout && fclose(before) != 0)
        return shell_fail(error, SILT_IO, "", "could not write the result: %s", strerror(errno));
    if (!path) return SILT_OK;
    if (*path == '|')
        return shell_fail(error, SILT_UNSUPPORTED, "Write a file, or pipe the output of silt -c.",
                          "results cannot be sent to a command");
    if (is_inside_table(path))
        return shell_fail(error, SILT_DENIED, "Choose a file outside the table's folder.",
                          "will not write %s, which is inside a Delta table", path);
    FILE *file = fopen(path, "we");
    if (!file)
        return shell_fail(error, SILT_IO, "", "could not write %s: %s", path, strerror(errno));
    sh->style.out = file;
    return SILT_OK;
}

silt_status shell_end_output(shell *sh, silt_status status, silt_error *error) {
    if (status == SILT_OK) status = output_flush(sh->style.out, error);
    silt_error later;
    silt_status closed =
        sh->once ? shell_redirect(sh, NULL, status == SILT_OK ? error : &later) : SILT_OK;
    return status == SILT_OK ? closed : status;
}

typedef struct {
    double real, user, system;
} times;

static times read_times(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (times){progress_clock(),
                   (double)usage.ru_utime.tv_sec + (double)usage.ru_utime.tv_usec / 1e6,
                   (double)usage.ru_stime.tv_sec + (double)usage.ru_stime.tv_usec / 1e6};
}

static bool creates_plain_view(const char *sql) {
    regex_t pattern;
    if (regcomp(&pattern, "^create[[:space:]]+((or|replace|recursive)[[:space:]]+)*view[[:space:]]",
                REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0)
        return false;
    bool found = regexec(&pattern, sql, 0, NULL, 0) == 0;
    regfree(&pattern);
    return found;
}

static void hint_at_stored_views(shell *sh, const char *sql) {
    if (!sh->hints_views || sh->read_depth || !creates_plain_view(sql)) return;
    word_list fleeting = {0};
    silt_error ignored;
    names_query(sh->session,
                "SELECT 1 WHERE NOT current_setting('persistent_views') AND "
                "lower(current_setting('dialect')) <> 'spark' AND current_database() = 'warehouse'",
                &fleeting, &ignored);
    if (fleeting.count) {
        print_message("Hint: ", "This view lasts until the session ends. CREATE PERSISTENT VIEW "
                                "stores it, as does SET persistent_views = true.");
        sh->hints_views = false;
    }
    words_free(&fleeting);
}

silt_status shell_run(shell *sh, const char *sql, silt_error *error) {
    times start = read_times();
    progress_start(sh->session);
    silt_result *result = NULL;
    silt_status status = silt_run(sh->session, sql, NULL, 0, &result, error);
    if (status == SILT_OK) status = output_print(result, &sh->style, error);
    silt_result_free(result);
    progress_stop();
    if (sh->timer && status == SILT_OK) {
        times end = read_times();
        fprintf(stderr, "Run Time (s): real %.6f user %.6f sys %.6f\n", end.real - start.real,
                end.user - start.user, end.system - start.system);
    }
    if (status == SILT_OK) hint_at_stored_views(sh, sql);
    return shell_end_output(sh, status, error);
}

silt_status shell_fail(silt_error *error, silt_status status, const char *hint, const char *format,
                       ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    snprintf(error->hint, sizeof error->hint, "%s", hint);
    return status;
}

void shell_report(silt_error *error, const char *file, size_t line) {
    if (!*error->message) return;
    if (interrupted && isatty(STDERR_FILENO)) fputs("\r\033[K", stderr); /* the echoed ^C */
    /* DuckDB's messages bring their own label, such as "Binder Error: ". */
    size_t label = strcspn(error->message, ":\n");
    bool labelled = label >= 5 && strncmp(error->message + label - 5, "Error:", 6) == 0;
    print_message(labelled ? "" : "Error: ", error->message);
    if (*error->hint) print_message("Hint: ", error->hint);
    if (file) {
        fprintf(stderr, "At line %zu of ", line);
        print_message("", file);
    }
    *error->message = '\0';
}
