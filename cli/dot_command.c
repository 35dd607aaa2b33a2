#include "cli/dot_command.h"

#include "cli/names.h"
#include "cli/script.h"
#include "cli/terminal.h"
#include "frontend/timeline.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_WORDS = 3 };

/* `words` holds the command's arguments, and ends in NULL. */
typedef silt_status dot_action(shell *sh, char **words, silt_error *error);

/* Strips the quotes from a word that is not SQL, such as a path. */
static char *unquoted(char *word) {
    size_t len = word ? strlen(word) : 0, kept = 0;
    if (len < 2 || !strchr("'\"", *word) || word[len - 1] != *word) return word;
    for (size_t i = 1; i < len - 1; i += 1 + (word[i] == *word && word[i + 1] == *word))
        word[++kept] = word[i];
    word[kept + 1] = '\0';
    return word + 1;
}

static buffer path_of(char *word) {
    buffer path = {0};
    word = unquoted(word);
    shell_expand_path(&path, word, strlen(word));
    return path;
}

static silt_status set_switch(const char *word, bool *out, silt_error *error) {
    if (strcasecmp(word, "on") != 0 && strcasecmp(word, "off") != 0)
        return shell_fail(error, SILT_INVALID, "", "expected on or off, not \"%s\"", word);
    *out = strcasecmp(word, "on") == 0;
    return SILT_OK;
}

static silt_status set_headers(shell *sh, char **words, silt_error *error) {
    return set_switch(words[0], &sh->style.header, error);
}

static silt_status set_timer(shell *sh, char **words, silt_error *error) {
    return set_switch(words[0], &sh->timer, error);
}

static silt_status set_bail(shell *sh, char **words, silt_error *error) {
    return set_switch(words[0], &sh->bail, error);
}

static silt_status set_null_text(shell *sh, char **words, silt_error *error) {
    (void)error;
    free(sh->style.null_text);
    sh->style.null_text = memory_checked(strdup(unquoted(words[0])));
    return SILT_OK;
}

static silt_status set_most_rows(shell *sh, char **words, silt_error *error) {
    if (!words[0]) {
        printf("current max rows: %td\n", (ptrdiff_t)sh->style.most_rows);
        return SILT_OK;
    }
    char *end;
    long long count = strtoll(words[0], &end, 10);
    if (*end || count < -1)
        return shell_fail(error, SILT_INVALID, "",
                          "expected a number of rows, or -1 for all, not \"%s\"", words[0]);
    sh->style.most_rows = count < 0 ? SIZE_MAX : (size_t)count;
    sh->style.limits_files = true;
    return SILT_OK;
}

static silt_status set_output(shell *sh, char **words, silt_error *error) {
    if (!words[0] || strcmp(words[0], "stdout") == 0) return shell_redirect(sh, NULL, error);
    if (*words[0] == '-')
        return shell_fail(error, SILT_INVALID, "Quote a file's name that starts with a dash.",
                          "there is no option %s", words[0]);
    buffer path = path_of(words[0]);
    silt_status status = shell_redirect(sh, path.ptr, error);
    buffer_free(&path);
    return status;
}

static silt_status set_output_once(shell *sh, char **words, silt_error *error) {
    silt_status status = set_output(sh, words, error);
    if (status == SILT_OK) sh->once = true;
    return status;
}

static silt_status set_mode(shell *sh, char **words, silt_error *error) {
    if (!words[0]) {
        printf("current output mode: %s\n", sh->style.mode->name);
        return SILT_OK;
    }
    const output_mode *mode = output_find_mode(words[0]);
    if (!mode)
        return shell_fail(error, SILT_INVALID, "The modes are " OUTPUT_MODE_NAMES ".",
                          "there is no output mode \"%s\"", words[0]);
    sh->style.mode = mode;
    return SILT_OK;
}

static silt_status quit(shell *sh, char **words, silt_error *error) {
    (void)words, (void)error;
    sh->quitting = true;
    return SILT_OK;
}

static silt_status read_script(shell *sh, char **words, silt_error *error) {
    *error->message = '\0'; /* the script reports its own errors */
    buffer path = path_of(words[0]);
    silt_status status = script_run_file(sh, path.ptr);
    buffer_free(&path);
    return status;
}

static silt_status list_tables(shell *sh, char **words, silt_error *error) {
    buffer sql = {0};
    silt_status status = names_list_tables(sh->session, unquoted(words[0]), &sql, error);
    status =
        status == SILT_OK ? shell_run(sh, sql.ptr, error) : shell_end_output(sh, status, error);
    buffer_free(&sql);
    return status;
}

static silt_status show_schema(shell *sh, char **words, silt_error *error) {
    FILE *out = sh->style.out;
    word_list statements = {0};
    silt_status status = names_definitions(sh->session, unquoted(words[0]), &statements, error);
    for (size_t i = 0; status == SILT_OK && i < statements.count; i++) {
        const char *text = statements.items[i];
        size_t len = strlen(text);
        while (len && strchr(";\n", text[len - 1])) len--;
        if (terminal_width(out)) terminal_write_lines(out, text, len);
        else fwrite(text, 1, len, out);
        fputs(";\n", out);
    }
    words_free(&statements);
    return shell_end_output(sh, status, error);
}

/* Draws into memory first, so that a failure leaves an older picture as it was. */
static silt_status save_timeline(shell *sh, const char *table, const char *path,
                                 silt_error *error) {
    const char *extension = strrchr(path, '.');
    if (!extension || strcasecmp(extension, ".svg") != 0)
        return shell_fail(error, SILT_INVALID, "Give it a name that ends in .svg.",
                          "cannot save a timeline as \"%s\"", path);
    char *picture;
    size_t size;
    FILE *memory = memory_checked(open_memstream(&picture, &size));
    silt_status status = timeline_draw_svg(sh->session, table, memory, error);
    fclose(memory);
    if (status == SILT_OK) {
        FILE *file = fopen(path, "we");
        bool written = file && fwrite(picture, 1, size, file) == size;
        if (!file || fclose(file) != 0 || !written)
            status =
                shell_fail(error, SILT_IO, "", "could not write %s: %s", path, strerror(errno));
    }
    free(picture);
    return status;
}

static silt_status draw_timeline(shell *sh, char **words, silt_error *error) {
    if (words[1]) {
        buffer path = path_of(words[1]);
        silt_status status = save_timeline(sh, words[0], path.ptr, error);
        buffer_free(&path);
        return status;
    }
    FILE *out = sh->style.out;
    size_t window = terminal_width(out);
    silt_status status = timeline_draw_text(sh->session, words[0], window ? (int)window : 80,
                                            terminal_has_colour(out), out, error);
    return shell_end_output(sh, status, error);
}

static dot_action show_help;

static const struct {
    const char *name, *usage, *purpose;
    size_t least_words, most_words;
    dot_argument takes;
    dot_action *run;
} commands[] = {
    {".bail", "on|off", "End a script at its first error, or not", 1, 1, DOT_TAKES_OTHER, set_bail},
    {".exit", "", "Leave the shell", 0, 0, DOT_TAKES_OTHER, quit},
    {".headers", "on|off", "Print column names, or not", 1, 1, DOT_TAKES_OTHER, set_headers},
    {".help", "", "Show this list", 0, 0, DOT_TAKES_OTHER, show_help},
    {".maxrows", "[COUNT]", "Show so many rows in duckbox; -1 for all", 0, 1, DOT_TAKES_OTHER,
     set_most_rows},
    {".mode", "[MODE]", "One of " OUTPUT_MODE_NAMES, 0, 1, DOT_TAKES_MODE, set_mode},
    {".nullvalue", "TEXT", "Print that for NULL", 1, 1, DOT_TAKES_OTHER, set_null_text},
    {".once", "FILE", "Send the next result to a file", 1, 1, DOT_TAKES_FILE, set_output_once},
    {".output", "[FILE]", "Send results to a file, or no longer", 0, 1, DOT_TAKES_FILE, set_output},
    {".quit", "", "Leave the shell", 0, 0, DOT_TAKES_OTHER, quit},
    {".read", "FILE", "Run a script", 1, 1, DOT_TAKES_FILE, read_script},
    {".schema", "[PATTERN]", "Show the CREATE statements", 0, 1, DOT_TAKES_TABLE, show_schema},
    {".tables", "[PATTERN]", "List the tables of all schemas", 0, 1, DOT_TAKES_TABLE, list_tables},
    {".timeline", "TABLE [FILE.svg]", "Draw a table's versions along time", 1, 2, DOT_TAKES_TABLE,
     draw_timeline},
    {".timer", "on|off", "Print how long each statement takes", 1, 1, DOT_TAKES_OTHER, set_timer},
};

static silt_status show_help(shell *sh, char **words, silt_error *error) {
    (void)sh, (void)words, (void)error;
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        printf("%-10s %-17s %s\n", commands[i].name, commands[i].usage, commands[i].purpose);
    return SILT_OK;
}

dot_argument dot_command_takes(const char *name, size_t len) {
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strlen(commands[i].name) == len && strncmp(name, commands[i].name, len) == 0)
            return commands[i].takes;
    return DOT_TAKES_OTHER;
}

const char *dot_command_name(size_t index) {
    return index < COUNT_OF(commands) ? commands[index].name : NULL;
}

/* Cuts `line` at the spaces outside quotes, up to a semicolon or a comment. Returns how many words
 * there are, of which the first MOST_WORDS are stored. */
static size_t split(char *line, char **words) {
    size_t count = 0;
    while (*(line += strspn(line, " \t;")) && strncmp(line, "--", 2) != 0) {
        if (count < MOST_WORDS) words[count] = line;
        count++;
        for (; *line && !strchr(" \t;", *line); line++) {
            char *closing = strchr("'\"`", *line) ? strchr(line + 1, *line) : NULL;
            if (closing) line = closing;
        }
        if (*line) *line++ = '\0';
    }
    return count;
}

static silt_status dispatch(shell *sh, char **words, size_t count, silt_error *error) {
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(words[0], commands[i].name) != 0) continue;
        if (count - 1 < commands[i].least_words || count - 1 > commands[i].most_words)
            return shell_fail(error, SILT_INVALID, "", "usage: %s %s", words[0], commands[i].usage);
        return commands[i].run(sh, words + 1, error);
    }
    return shell_fail(error, SILT_INVALID, "Enter .help for a list.", "there is no command %s",
                      words[0]);
}

silt_status dot_command_run(shell *sh, const char *line, silt_error *error) {
    char *copy = memory_checked(strdup(line)), *words[MOST_WORDS + 1] = {copy};
    silt_status status = dispatch(sh, words, split(copy, words), error);
    free(copy);
    return status == SILT_OK ? output_flush(stdout, error) : status;
}
