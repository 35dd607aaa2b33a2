/* Says why a scan failed, where DuckDB only knows that a file is not there. */
#include "base/uri.h"
#include "engine/scan_state.h"
#include "log/retention/availability.h"
#include "store/store.h"

/* The location of a file that `s` was to read, and that `message` mentions; or absent. DuckDB has
 * its own spelling of stores, so only the file's name is compared. */
static str file_named_in(const scan *s, str message) {
    arena *scratch = arena_new();
    str found = STR_NULL;
    for (size_t i = 0; !found.ptr && s->was_read && i < s->file_count; i++) {
        if (!s->was_read[i]) continue;
        arena_reset(scratch);
        str location = scan_file_location(s, i, scratch);
        if (str_find(message, location_name(location)) >= 0) found = str_copy(s->mem, location);
    }
    arena_free(scratch);
    return found;
}

/* Sets `err` if files of the scan are indeed missing. */
static bool explain_missing(const scan *s, silt_error *err) {
    str message = str_from(err->message), file = file_named_in(s, message);
    silt_error cause;
    if (s->options.changes) {
        store_entry entry;
        if (!file.ptr || store_stat(s->engine->files, file, &entry, &cause) != SILT_NOT_FOUND)
            return false;
        error_format(err, "VACUUM removes the files of old changes. Start at a later version.",
                     "cannot read the changes of table \"%.*s\": \"%s\" is missing",
                     STR_ARG(s->name), file.ptr);
        return true;
    }
    bool is_meant = file.ptr || (s->was_read && str_find(message, s->root) >= 0);
    if (!is_meant || !s->snap || snapshot_check_files(s->snap, &cause) != SILT_NOT_FOUND)
        return false;
    *err = cause;
    return true;
}

silt_status scan_explain_failure(engine *e, silt_status status, silt_error *err) {
    if (!e->scan || (status != SILT_IO && status != SILT_NOT_FOUND)) return status;
    const scan_statement *current = &e->scan->statement;
    for (size_t i = 0; i < current->scans.count; i++)
        if (explain_missing(current->scans.items[i], err)) return SILT_NOT_FOUND;
    return status;
}
