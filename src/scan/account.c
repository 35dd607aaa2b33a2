/* What a statement read of a table: for its transaction, for EXPLAIN, and after a failure. */
#include "log/retention/availability.h"
#include "scan/state.h"

#include <inttypes.h>

static bool is_planned(const scan *s) {
    for (size_t i = 0; i < s->uses.count; i++)
        if (s->uses.items[i]->is_planned) return true;
    return false;
}

const predicate *scan_condition(const scan *s) {
    if (!is_planned(s)) return s->options.filter;
    const predicate **each = NEW_ARRAY(s->table.mem, const predicate *, s->uses.count);
    for (size_t i = 0; i < s->uses.count; i++) {
        const scan_use *use = s->uses.items[i];
        each[i] = use->is_planned ? use->choice->condition : predicate_false();
    }
    return predicate_join(s->table.mem, PREDICATE_OR, each, s->uses.count);
}

/* With `to_open`, less those that an aggregate does without. */
static position_list kept_files(const scan *s, bool to_open, arena *mem) {
    bool *kept = NEW_ARRAY(mem, bool, s->file_count + 1);
    for (size_t i = 0; i < s->uses.count; i++) {
        const scan_use *use = s->uses.items[i];
        if (!use->is_planned) continue;
        const position_list *files = to_open && use->enough ? use->enough : &use->choice->files;
        for (size_t k = 0; k < files->count; k++) kept[files->items[k]] = true;
    }
    position_list files = {0};
    for (size_t file = 0; file < s->file_count; file++)
        if (kept[file]) VEC_PUSH(mem, &files, file);
    return files;
}

bool scan_get_read(const scan *s, scan_read *out) {
    if (!s->list || s->options.unlisted || !is_planned(s)) return false;
    position_list files = kept_files(s, false, s->table.mem);
    *out =
        (scan_read){s->table.snap, scan_condition(s), files.items, files.count, s->table.by_name};
    return true;
}

static bool is_answered_from_log(const scan *s) {
    for (size_t i = 0; i < s->uses.count; i++) {
        const scan_use *use = s->uses.items[i];
        if (use->is_planned && !use->needs_no_file) return false;
    }
    return true;
}

void scan_describe(scan *s, arena *mem, str_list *lines) {
    /* The optimizer drops a table whose rows cannot matter. */
    silt_error unlisted;
    if (!is_planned(s) &&
        (!s->table.by_name || !s->uses.count || scan_load_files(s, &unlisted) != SILT_OK))
        return;
    bool from_log = is_answered_from_log(s);
    position_list kept = kept_files(s, !from_log, mem);
    int64_t kept_bytes = 0, bytes = 0;
    for (size_t i = 0; i < kept.count; i++) kept_bytes += scan_file_size(s, kept.items[i]);
    for (size_t i = 0; i < s->file_count; i++) bytes += scan_file_size(s, i);
    if (s->has_run)
        VEC_PUSH(mem, lines,
                 str_format(mem,
                            "%.*s: read %" PRId64 " files, %" PRId64 " of their %" PRId64
                            " row groups, %" PRId64 " bytes",
                            STR_ARG(s->table.name), s->files_read, s->groups_read, s->groups_seen,
                            s->bytes_read));
    VEC_PUSH(mem, lines,
             str_format(mem, "%.*s: kept %zu of %zu files, %" PRId64 " of %" PRId64 " bytes%s",
                        STR_ARG(s->table.name), kept.count, s->file_count, kept_bytes, bytes,
                        from_log && kept.count ? "; answered from the log" : ""));
}

bool scan_explain_missing(const scan *s, silt_error *err) {
    if (!s->missing) return false;
    silt_error cause;
    if (s->options.changes)
        error_format(err, s->options.if_missing,
                     "cannot read the changes of table \"%.*s\": \"%s\" is missing",
                     STR_ARG(s->table.name),
                     scan_file_location(s, s->missing - 1, s->table.mem).ptr);
    else if (s->table.snap && snapshot_check_files(s->table.snap, &cause) == SILT_NOT_FOUND)
        *err = cause;
    return true;
}
