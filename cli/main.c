/* The silt program: reads its flags, then runs scripts or a prompt. */
#include "cli/prompt.h"
#include "cli/script.h"

#include <limits.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { EXIT_INTERRUPTED = 130 };

static const char usage[] =
    "Usage: silt [WAREHOUSE] [OPTIONS]\n"
    "\n"
    "Runs SQL on Delta Lake tables. WAREHOUSE is the folder or URL that holds them (default:\n"
    "./silt-warehouse). Without -c or -f, statements come from standard input.\n"
    "\n"
    "  -c SQL      run SQL and exit; -c and -f may be repeated, and run in order\n"
    "  -f FILE     run a script and exit\n"
    "  -cmd SQL    run SQL, then go on to standard input\n"
    "  -csv, -json, -markdown, -box\n"
    "              choose how results are printed\n"
    "  -noheader   leave out column names\n"
    "  -readonly   refuse to change any table\n"
    "  -version    show the version\n"
    "  -help       show this text\n";

typedef struct {
    silt_status (*run)(shell *sh, const char *argument);
    const char *argument;
} job;

typedef struct {
    const char *warehouse;
    unsigned open_flags;
    job *jobs;
    size_t job_count;
    bool reads_input; /* there is no -c or -f */
    bool answered;    /* -help or -version */
} options;

/* Applies a flag that takes no value; false if it is not one. */
static bool apply_flag(shell *sh, options *o, const char *flag) {
    if (output_find_mode(flag)) sh->mode = output_find_mode(flag);
    else if (strcmp(flag, "noheader") == 0) sh->header = false;
    else if (strcmp(flag, "header") == 0) sh->header = true;
    else if (strcmp(flag, "readonly") == 0) o->open_flags |= SILT_OPEN_READ_ONLY;
    else if (strcmp(flag, "version") == 0) o->answered = printf("silt %s\n", silt_version());
    else if (strcmp(flag, "help") == 0 || strcmp(flag, "h") == 0) o->answered = printf("%s", usage);
    else return false;
    return true;
}

static silt_status read_arguments(shell *sh, char **arguments, options *o, silt_error *error) {
    static const char hint[] = "Run silt -help for the options.";
    for (const char *word; (word = *arguments++);) {
        if (*word != '-') {
            if (o->warehouse)
                return shell_fail(error, SILT_INVALID, "Pass SQL with -c, and a script with -f.",
                                  "more than one warehouse: \"%s\" and \"%s\"", o->warehouse, word);
            o->warehouse = word;
            continue;
        }
        const char *flag = word + (word[1] == '-' ? 2 : 1);
        bool exits = strcmp(flag, "c") == 0 || strcmp(flag, "f") == 0;
        if (exits || strcmp(flag, "cmd") == 0) {
            if (exits) o->reads_input = false;
            if (!*arguments) return shell_fail(error, SILT_INVALID, hint, "%s needs a value", word);
            o->jobs[o->job_count++] =
                (job){*flag == 'c' ? script_run_text : script_run_file, *arguments++};
        } else if (!apply_flag(sh, o, flag)) {
            return shell_fail(error, SILT_INVALID, hint, "there is no option %s", word);
        }
    }
    return SILT_OK;
}

/* Either would pass for an empty warehouse, and leave the user wondering. */
static void check_warehouse(const char *path) {
    struct stat found;
    char log[PATH_MAX];
    snprintf(log, sizeof log, "%s/_delta_log", path);
    if (stat(path, &found) == 0 && S_ISREG(found.st_mode))
        shell_warn("the warehouse is a file, not a folder of tables; run a script with -f FILE");
    else if (stat(log, &found) == 0)
        shell_warn("the warehouse is one table, not a folder of tables; "
                   "open a table with ATTACH 'path' AS name (TYPE delta)");
}

static silt_status run(shell *sh, const options *o) {
    silt_status status = SILT_OK;
    for (size_t i = 0; i < o->job_count && status == SILT_OK && !sh->quitting; i++)
        status = o->jobs[i].run(sh, o->jobs[i].argument);
    if (status != SILT_OK || !o->reads_input || sh->quitting) return status;
    if (!isatty(STDIN_FILENO)) return script_run_input(sh);
    prompt_run(sh);
    return SILT_OK;
}

int main(int argc, char **argv) {
    setlocale(LC_CTYPE, "C.UTF-8"); /* silt's text is UTF-8 whatever the user's locale is */
    setvbuf(stderr, NULL, _IOLBF, 0);
    shell sh = {.mode = output_find_mode(OUTPUT_DEFAULT_MODE), .header = true};
    options o = {.reads_input = true, .jobs = memory_checked(calloc((size_t)argc, sizeof *o.jobs))};
    silt_error error;
    silt_status status = read_arguments(&sh, argv + 1, &o, &error);
    if (status == SILT_OK && !o.answered)
        status = shell_open(&sh, o.warehouse, o.open_flags, &error);
    if (status != SILT_OK) shell_report(&error, NULL, 0);
    if (sh.session) {
        if (o.warehouse) check_warehouse(o.warehouse);
        status = run(&sh, &o);
        shell_close(&sh);
    }
    free(o.jobs);
    if (status == SILT_INTERRUPTED) return EXIT_INTERRUPTED;
    return status == SILT_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
