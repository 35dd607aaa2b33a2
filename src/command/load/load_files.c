/* The files that COPY INTO names: one file, a folder or a pattern, narrowed by FILES or PATTERN. */
#include "base/bounds.h"
#include "base/uri.h"
#include "command/load/load.h"
#include "protocol/partition.h"

#include <fnmatch.h>

#define WILDCARDS "*?[{"

typedef struct {
    command *command;
    str folder;
    const char *pattern; /* for names below the folder; NULL for all */
    bool recursive;
    str bad_records; /* a folder that is no part of the source; may be absent */
    size_t nested;   /* files in folders that were not entered */
} search;

static size_t count_braces(str pattern) {
    size_t count = 0;
    for (str before; str_cut(pattern, '{', &before, &pattern);) count++;
    return count;
}

static bool matches_without_braces(const char *pattern, const char *name) {
    const char *any_depth = strstr(pattern, "**/");
    if (!any_depth) return fnmatch(pattern, name, FNM_PATHNAME | FNM_LEADING_DIR) == 0;
    return fnmatch(pattern, name, 0) == 0 ||
           (any_depth == pattern && fnmatch(pattern + strlen("**/"), name, 0) == 0);
}

/* The comma or closing brace that ends the choice at `at`; NULL if there is none. */
static const char *end_of_choice(const char *at) {
    for (int depth = 0; *at; at++) {
        if (depth == 0 && (*at == ',' || *at == '}')) return at;
        depth += (*at == '{') - (*at == '}');
    }
    return NULL;
}

/* fnmatch has no {a,b} that every system knows, so each choice is tried in turn. */
static bool name_matches(const char *pattern, const char *name) {
    const char *open = strchr(pattern, '{'), *close = open;
    while (close && *close != '}') close = end_of_choice(close + 1);
    if (!close) return matches_without_braces(pattern, name);
    arena *mem = arena_new();
    int before = (int)(open - pattern);
    /* Looking at the start first keeps the choices of many groups from multiplying. */
    const char *start = str_format(mem, "%.*s*", before, pattern).ptr;
    bool may_match = fnmatch(start, name, 0) == 0 || matches_without_braces(start, name);
    bool found = false;
    for (const char *at = open, *end; may_match && !found && at != close; at = end) {
        end = end_of_choice(at + 1);
        str chosen =
            str_format(mem, "%.*s%.*s%s", before, pattern, (int)(end - at - 1), at + 1, close + 1);
        found = name_matches(chosen.ptr, name);
    }
    arena_free(mem);
    return found;
}

/* Like Spark, passes over names that start with "_" or ".", and over folders but name=value ones.
 */
static bool read_folders(const search *s, str name, load_file *file) {
    arena *mem = s->command->mem;
    for (str segment;;) {
        bool is_folder = str_cut(name, '/', &segment, &name);
        str_pair value;
        if (is_folder && partition_folder_parse(mem, segment, &value))
            VEC_PUSH(mem, &file->folder_values, value);
        else if (str_has_prefix(segment, STR("_")) || str_has_prefix(segment, STR(".")) ||
                 (is_folder && !s->recursive && !s->pattern))
            return false;
        if (!is_folder) return true;
    }
}

static load_file file_at(str location, const store_entry *entry) {
    return (load_file){.stored = {location, entry->size, entry->modified_ms, entry->tag}};
}

static silt_status list_files(search *s, load_files *out, silt_error *err) {
    arena *mem = s->command->mem;
    store_entries entries = {0};
    TRY(store_list(s->command->files, s->folder, &(store_listing){.recursive = true}, mem, &entries,
                   err));
    str real = location_real(mem, s->folder);
    if (s->bad_records.ptr && str_eq(real, s->bad_records))
        return error_set(err, SILT_INVALID, "Give the bad records a folder of their own.",
                         "badRecordsPath is the source, so its records would be loaded");
    bool holds_bad_records = s->bad_records.ptr && location_within(real, s->bad_records, NULL);
    for (size_t i = 0; i < entries.count; i++) {
        const store_entry *entry = &entries.items[i];
        if (str_has_prefix(entry->name, STR("_delta_log/")))
            return error_set(
                err, SILT_INVALID, "Use INSERT INTO ... SELECT to copy its rows.",
                "\"%.*s\" is a Delta table, whose files include rows that it no longer has",
                STR_ARG(s->folder));
        if (entry->is_folder ||
            (s->pattern && !name_matches(s->pattern, str_cstr(mem, entry->name))))
            continue;
        if (holds_bad_records &&
            location_within(s->bad_records, location_join(mem, real, entry->name), NULL))
            continue;
        load_file file = file_at(location_join(mem, s->folder, entry->name), entry);
        str name = location_name(file.stored.location);
        if (read_folders(s, entry->name, &file)) VEC_PUSH(mem, out, file);
        else if (!s->recursive && !s->pattern)
            s->nested += !str_has_prefix(name, STR(".")) && !str_has_prefix(name, STR("_"));
    }
    return SILT_OK;
}

static silt_status named_files(const search *s, const str_list *names, load_files *out,
                               silt_error *err) {
    arena *mem = s->command->mem;
    for (size_t i = 0; i < names->count; i++) {
        str location;
        store_entry entry;
        TRY(location_parse(mem, location_join(mem, s->folder, names->items[i]), &location, err));
        TRY(store_stat(s->command->files, location, &entry, err));
        load_file file = file_at(location, &entry);
        read_folders(s, names->items[i], &file);
        VEC_PUSH(mem, out, file);
    }
    return SILT_OK;
}

/* A name that exists is taken as it is, even if it has a wildcard in it. */
static silt_status find_in_source(search *s, const sql_copy *copy, load_files *out,
                                  silt_error *err) {
    arena *mem = s->command->mem;
    store_entry entry = {0};
    silt_status status = store_stat(s->command->files, s->folder, &entry, err);
    if (status != SILT_OK && status != SILT_NOT_FOUND) return status;
    if (status == SILT_OK && !entry.is_folder) {
        VEC_PUSH(mem, out, file_at(s->folder, &entry));
        return SILT_OK;
    }
    if (copy->files.count > 0) return named_files(s, &copy->files, out, err);
    str pattern = copy->pattern;
    if (status == SILT_NOT_FOUND && strpbrk(str_cstr(mem, copy->source), WILDCARDS)) {
        if (pattern.ptr)
            return error_set(err, SILT_INVALID, NULL, "with PATTERN, the source must be a folder");
        str whole = s->folder;
        while (strpbrk(str_cstr(mem, s->folder), WILDCARDS) &&
               store_stat(s->command->files, s->folder, &entry, err) != SILT_OK)
            s->folder = location_parent(s->folder);
        pattern = str_skip(whole, s->folder.len);
        if (str_has_prefix(pattern, STR("/"))) pattern = str_skip(pattern, 1);
    }
    if (location_is_local(s->folder)) TRY(store_stat(s->command->files, s->folder, &entry, err));
    if (count_braces(pattern) > LIMIT_PATTERN_BRACES) /* matching recurses for each */
        return error_set(err, SILT_LIMIT, NULL, "the pattern has more braces than the limit of %d",
                         LIMIT_PATTERN_BRACES);
    if (pattern.ptr) s->pattern = str_cstr(mem, pattern);
    return list_files(s, out, err);
}

silt_status load_find_files(const load *l, const sql_copy *copy, load_files *out, size_t *nested,
                            silt_error *err) {
    command *c = l->command;
    search s = {.command = c, .bad_records = l->bad_records_path};
    TRY(location_parse(c->mem, copy->source, &s.folder, err));
    TRY(sql_argument_flag(&copy->format_options, "recursiveFileLookup", &s.recursive, err));
    TRY(find_in_source(&s, copy, out, err));
    /* One spelling for a file, however it was reached, since that is what marks it as loaded. */
    for (size_t i = 0; i < out->count; i++) {
        str *location = &out->items[i].stored.location;
        *location = location_real(c->mem, *location);
        TRY(feed_check_access(c->engine, *location, err));
    }
    *nested = s.nested;
    return SILT_OK;
}

silt_status load_name_place(const load_file *file, str place, silt_status status, silt_error *err) {
    if (status == SILT_OK || status == SILT_INTERRUPTED) return status;
    char *advice = strstr(err->message, "\n\n"); /* DuckDB's, of options that COPY INTO lacks */
    if (advice) *advice = '\0';
    return error_prefix(err, status, "could not load \"%.*s\"%s%.*s",
                        STR_ARG(file->stored.location), place.ptr ? ", " : "", STR_ARG(place));
}
