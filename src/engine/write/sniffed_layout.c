/* DuckDB's readers guess how a CSV or JSON file is laid out, and a wrong guess drops lines or
 * renames columns without a word. */
#include "engine/write/state.h"

#include <inttypes.h>

/* The second of two names that differ only in case has become name_1. */
static void warn_of_renaming(engine *e, const sniffed_files *files) {
    for (size_t i = 0; i < files->names.count; i++) {
        str name = files->names.items[i];
        if (!str_has_suffix(name, STR("_1"))) continue;
        str stem = {name.ptr, name.len - strlen("_1")};
        for (size_t k = 0; k < i; k++)
            if (str_eq_nocase(files->names.items[k], stem) && !str_eq(files->names.items[k], stem))
                monitor_warn(
                    e->watch,
                    "column \"%.*s\" in \"%s\" is read as \"%s\", since names that differ only "
                    "in case count as the same",
                    STR_ARG(stem), files->paths.items[0].ptr, name.ptr);
    }
}

void sniffed_warn_of_layout(engine *e, const sniffed_files *files) {
    if (files->paths.count == 0) return;
    const char *path = files->paths.items[0].ptr;
    if (files->skipped_lines > 0)
        monitor_warn(e->watch,
                     "the first %" PRId64
                     " line%s of \"%s\" looked like a title, and gave no rows. " SNIFFED_ADVICE,
                     files->skipped_lines, files->skipped_lines == 1 ? "" : "s", path);
    if (files->comment)
        monitor_warn(e->watch,
                     "lines of \"%s\" that start with %c looked like comments, and gave no "
                     "rows. " SNIFFED_ADVICE,
                     path, files->comment);
    if (!files->is_json && files->names.count == 1 && strpbrk(files->names.items[0].ptr, ",;\t|"))
        monitor_warn(e->watch,
                     "the lines of \"%s\" differ in their number of values, so each is read as "
                     "one. " SNIFFED_ADVICE,
                     path);
    warn_of_renaming(e, files);
}
