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
    "  -init FILE  run a script before all else\n"
    "  -D NAME=VALUE\n"
    "              set a variable, which getvariable('NAME') reads as text\n"
    "  -csv, -json, -line, -markdown, -box\n"
    "              choose how results are printed\n"
    "  -noheader   leave out column names\n"
    "  -readonly   refuse to change any table\n"
    "  -spark      read SQL in Spark's dialect\n"
    "  -version    show the version\n"
    "  -help       show this text\n";

/* Jobs run stage by stage, and within a stage in the order given. */
typedef enum { STAGE_SETTINGS, STAGE_INIT, STAGE_STYLE, STAGE_WORK, STAGE_COUNT } stage;

typedef struct {
    stage when;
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

static silt_status define_variable(shell *sh, const char *definition) {
    const char *value = strchr(definition, '=') + 1;
    char *name = memory_checked(strndup(definition, (size_t)(value - 1 - definition)));
    buffer sql = {0};
    buffer_add_text(&sql, SILT_DUCKDB_SQL "SET VARIABLE ");
    buffer_add_quoted(&sql, name, '"');
    buffer_add_text(&sql, " = ?");
    silt_param text = {.kind = SILT_PARAM_TEXT, .data = value, .size = strlen(value)};
    silt_error error;
    silt_status status = silt_run(sh->session, sql.ptr, &text, 1, NULL, &error);
    if (status != SILT_OK) shell_report(&error, NULL, 0);
    buffer_free(&sql);
    free(name);
    return status;
}

static silt_status set_style(shell *sh, const char *flag) {
    if (output_find_mode(flag)) sh->style.mode = output_find_mode(flag);
    else sh->style.header = strcmp(flag, "header") == 0;
    return SILT_OK;
}

/* The job of a flag that takes a value; it has no `run` if the flag is not one. */
static job job_for(const char *flag) {
    if (strcmp(flag, "c") == 0 || strcmp(flag, "cmd") == 0)
        return (job){STAGE_WORK, script_run_text, NULL};
    if (strcmp(flag, "f") == 0) return (job){STAGE_WORK, script_run_file, NULL};
    if (strcmp(flag, "init") == 0) return (job){STAGE_INIT, script_run_file, NULL};
    if (*flag == 'D') return (job){STAGE_SETTINGS, define_variable, flag[1] ? flag + 1 : NULL};
    return (job){0};
}

/* Applies a flag that takes no value; false if it is not one. */
static bool apply_flag(options *o, const char *flag) {
    if (output_find_mode(flag) || strcmp(flag, "noheader") == 0 || strcmp(flag, "header") == 0)
        o->jobs[o->job_count++] = (job){STAGE_STYLE, set_style, flag};
    else if (strcmp(flag, "spark") == 0)
        o->jobs[o->job_count++] = (job){STAGE_SETTINGS, script_run_text, "SET dialect = 'spark'"};
    else if (strcmp(flag, "readonly") == 0) o->open_flags |= SILT_OPEN_READ_ONLY;
    else if (strcmp(flag, "version") == 0) o->answered = printf("silt %s\n", silt_version());
    else if (strcmp(flag, "help") == 0 || strcmp(flag, "h") == 0) o->answered = printf("%s", usage);
    else return false;
    return true;
}

static silt_status read_arguments(char **arguments, options *o, silt_error *error) {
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
        job next = job_for(flag);
        if (!next.run) {
            if (apply_flag(o, flag)) continue;
            return shell_fail(error, SILT_INVALID, hint, "there is no option %s", word);
        }
        if (!next.argument) next.argument = *arguments++;
        if (!next.argument) return shell_fail(error, SILT_INVALID, hint, "%s needs a value", word);
        if (next.run == define_variable && (*next.argument == '=' || !strchr(next.argument, '=')))
            return shell_fail(error, SILT_INVALID, hint, "-D needs NAME=VALUE");
        if (strcmp(flag, "c") == 0 || strcmp(flag, "f") == 0) o->reads_input = false;
        o->jobs[o->job_count++] = next;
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
    for (stage now = 0; now < STAGE_COUNT; now++)
        for (size_t i = 0; i < o->job_count && status == SILT_OK && !sh->quitting; i++)
            if (o->jobs[i].when == now) status = o->jobs[i].run(sh, o->jobs[i].argument);
    if (status != SILT_OK || !o->reads_input || sh->quitting) return status;
    if (!isatty(STDIN_FILENO)) return script_run_input(sh);
    prompt_run(sh);
    return SILT_OK;
}

int main(int argc, char **argv) {
    setlocale(LC_CTYPE, "C.UTF-8"); /* silt's text is UTF-8 whatever the user's locale is */
    setvbuf(stderr, NULL, _IOLBF, 0);
    shell sh = {.style = {.out = stdout,
                          .mode = output_find_mode(OUTPUT_DEFAULT_MODE),
                          .header = true,
                          .most_rows = OUTPUT_DEFAULT_ROWS},
                .bail = true};
    options o = {.reads_input = true, .jobs = memory_checked(calloc((size_t)argc, sizeof *o.jobs))};
    silt_error error;
    silt_status status = read_arguments(argv + 1, &o, &error);
    if (status == SILT_OK && !o.answered)
        status = shell_open(&sh, o.warehouse, o.open_flags, &error);
    if (status != SILT_OK) shell_report(&error, NULL, 0);
    if (sh.session) {
        if (o.warehouse) check_warehouse(o.warehouse);
        status = run(&sh, &o);
        if (shell_close(&sh, &error) != SILT_OK) {
            shell_report(&error, NULL, 0);
            sh.failed = true;
        }
    }
    free(o.jobs);
    if (status == SILT_INTERRUPTED) return EXIT_INTERRUPTED;
    return status == SILT_OK && !sh.failed ? EXIT_SUCCESS : EXIT_FAILURE;
}
