#include "cli/dot_command.h"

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
    size_t len = strlen(word);
    if (len < 2 || !strchr("'\"", *word) || word[len - 1] != *word) return word;
    word[len - 1] = '\0';
    return word + 1;
}

static silt_status set_switch(const char *word, bool *out, silt_error *error) {
    if (strcasecmp(word, "on") != 0 && strcasecmp(word, "off") != 0)
        return shell_fail(error, SILT_INVALID, "", "expected on or off, not \"%s\"", word);
    *out = strcasecmp(word, "on") == 0;
    return SILT_OK;
}

static silt_status set_headers(shell *sh, char **words, silt_error *error) {
    return set_switch(words[0], &sh->header, error);
}

static silt_status set_timer(shell *sh, char **words, silt_error *error) {
    return set_switch(words[0], &sh->timer, error);
}

static silt_status set_mode(shell *sh, char **words, silt_error *error) {
    if (!words[0]) {
        printf("current output mode: %s\n", sh->mode->name);
        return SILT_OK;
    }
    const output_mode *mode = output_find_mode(words[0]);
    if (!mode)
        return shell_fail(error, SILT_INVALID, "The modes are " OUTPUT_MODE_NAMES ".",
                          "there is no output mode \"%s\"", words[0]);
    sh->mode = mode;
    return SILT_OK;
}

static silt_status quit(shell *sh, char **words, silt_error *error) {
    (void)words, (void)error;
    sh->quitting = true;
    return SILT_OK;
}

static silt_status read_script(shell *sh, char **words, silt_error *error) {
    *error->message = '\0'; /* the script reports its own errors */
    return script_run_file(sh, unquoted(words[0]));
}

static silt_status list_tables(shell *sh, char **words, silt_error *error) {
    (void)words;
    return shell_run(sh, "SHOW TABLES", error);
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
    if (words[1]) return save_timeline(sh, words[0], unquoted(words[1]), error);
    size_t window = terminal_width(stdout);
    return timeline_draw_text(sh->session, words[0], window ? (int)window : 80,
                              terminal_has_colour(stdout), stdout, error);
}

static dot_action show_help;

static const struct {
    const char *name, *usage, *purpose;
    size_t least_words, most_words;
    dot_action *run;
} commands[] = {
    {".exit", "", "Leave the shell", 0, 0, quit},
    {".headers", "on|off", "Print column names, or not", 1, 1, set_headers},
    {".help", "", "Show this list", 0, 0, show_help},
    {".mode", "[MODE]", "Choose among " OUTPUT_MODE_NAMES, 0, 1, set_mode},
    {".quit", "", "Leave the shell", 0, 0, quit},
    {".read", "FILE", "Run a script", 1, 1, read_script},
    {".tables", "", "List the tables", 0, 0, list_tables},
    {".timeline", "TABLE [FILE.svg]", "Draw a table's versions along time", 1, 2, draw_timeline},
    {".timer", "on|off", "Print how long each statement takes", 1, 1, set_timer},
};

static silt_status show_help(shell *sh, char **words, silt_error *error) {
    (void)sh, (void)words, (void)error;
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        printf("%-9s %-17s %s\n", commands[i].name, commands[i].usage, commands[i].purpose);
    return SILT_OK;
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
    return status == SILT_OK ? output_flush(error) : status;
}
