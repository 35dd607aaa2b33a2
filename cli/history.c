#include "cli/history.h"

#include "cli/memory.h"

#include <limits.h>
#include <regex.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ENTRIES = 1000 };

static bool find_file(char path[PATH_MAX]) {
    const char *home = getenv("HOME");
    return home && snprintf(path, PATH_MAX, "%s/.silt_history", home) < PATH_MAX;
}

History *history_load(void) {
    History *entries = memory_checked(history_init());
    HistEvent event;
    history(entries, &event, H_SETSIZE, MOST_ENTRIES);
    history(entries, &event, H_SETUNIQUE, 1);
    char path[PATH_MAX];
    if (find_file(path)) history(entries, &event, H_LOAD, path);
    return entries;
}

/* Goes by words and not by grammar, since a mistyped statement holds its secret all the same.
 * ERASE holds the values that are to be forgotten. */
static bool may_hold_secret(const char *text) {
    regex_t pattern;
    if (regcomp(&pattern,
                "(^|[^[:alnum:]_])erase([^[:alnum:]_]|$)|"
                "secret|token|passw|credential|connection_string|authorization|bearer|key_id|"
                "(access|account|api|private|encryption)_?key|sig(nature)?=|://[^/ ]*:[^/ ]*@",
                REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0)
        return true;
    bool found = regexec(&pattern, text, 0, NULL, 0) != REG_NOMATCH;
    regfree(&pattern);
    return found;
}

/* Reads the file again first, so that shells that run side by side keep each other's entries. */
static void save(const char *entry) {
    char path[PATH_MAX];
    if (!find_file(path)) return;
    History *saved = history_load();
    HistEvent event;
    history(saved, &event, H_ENTER, entry);
    history(saved, &event, H_SAVE, path);
    history_end(saved);
}

void history_remember(History *recalled, const char *typed) {
    size_t len = strlen(typed);
    while (len && strchr(" \t\r\n", typed[len - 1])) len--;
    if (len == 0) return;
    char *entry = memory_checked(strndup(typed, len));
    HistEvent event;
    history(recalled, &event, H_ENTER, entry);
    if (!may_hold_secret(entry)) save(entry);
    free(entry);
}
