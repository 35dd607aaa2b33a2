/* DuckDB's readers explain a failure at length, and advise options that COPY INTO does not have. */
#include "command/load/load.h"

#include <stdio.h>

static const struct {
    const char *sign, *cause, *hint;
} CSV_FAILURES[] = {
    {"Invalid unicode", "the text is not in the expected encoding",
     "Save the file as UTF-8, or give FORMAT_OPTIONS ('encoding' = 'latin-1') or 'utf-16'."},
    {"Expected Number of Columns", "the row has more or fewer values than the header has columns",
     "Remove notes and lines of spaces, and quote a value that holds the separator."},
    {"invalid state", "its line endings are mixed, or a quote is out of place",
     "Save it again with one kind of line ending."},
    {"Maximum line size", "the row is too long, or a quote is left open", NULL},
    {"CSV Error on Line", "a quote is left open or is out of place",
     "If a backslash escapes quotes, give FORMAT_OPTIONS ('escape' = '\\')."},
};

silt_status load_name_place(const load_file *file, str place, silt_status status, silt_error *err) {
    if (status == SILT_OK || status == SILT_INTERRUPTED) return status;
    static const char LINE[] = "CSV Error on Line: ";
    char line[sizeof "line " + 20];
    const char *number = strstr(err->message, LINE);
    if (number) {
        number += strlen(LINE);
        (void)snprintf(line, sizeof line, "line %.*s", (int)strspn(number, "0123456789"), number);
        place = str_from(line);
    }
    bool from_csv = number || strstr(err->message, "CSV Parser");
    for (size_t i = 0; from_csv && i < COUNT_OF(CSV_FAILURES); i++) {
        if (!strstr(err->message, CSV_FAILURES[i].sign)) continue;
        error_format(err, CSV_FAILURES[i].hint, "%s", CSV_FAILURES[i].cause);
        break;
    }
    char *advice = strstr(err->message, "\n\n");
    if (advice) *advice = '\0';
    return error_prefix(err, status, "could not load \"%.*s\"%s%.*s", STR_ARG(file->location),
                        place.ptr ? ", " : "", STR_ARG(place));
}
