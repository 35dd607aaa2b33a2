#include "cli/shell.h"

#include "cli/progress.h"
#include "cli/terminal.h"

#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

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
    print_message("Warning: ", message);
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

void shell_close(shell *sh) {
    if (silt_in_transaction(sh->session)) shell_warn("the open transaction was rolled back");
    interruptible = NULL;
    silt_close(sh->session);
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

silt_status shell_run(shell *sh, const char *sql, silt_error *error) {
    times start = read_times();
    progress_start(sh->session);
    silt_result *result = NULL;
    silt_status status = silt_run(sh->session, sql, NULL, 0, &result, error);
    if (status == SILT_OK) status = output_print(result, sh->mode, sh->header, error);
    silt_result_free(result);
    progress_stop();
    if (sh->timer && status == SILT_OK) {
        times end = read_times();
        fprintf(stderr, "Run Time (s): real %.6f user %.6f sys %.6f\n", end.real - start.real,
                end.user - start.user, end.system - start.system);
    }
    return status;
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
