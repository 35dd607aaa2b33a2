#include "command/query/export.h"

#include "base/uri.h"
#include "engine/guard.h"
#include "session/names.h"

#include <stdlib.h>
#include <sys/stat.h>

enum { MOST_LINKS_DEEP = 8 };

typedef struct {
    command command;
    str current_database; /* if it holds Delta tables */
} guard;

/* One write that is being judged. */
typedef struct {
    command *command;
    const statement_effect *effect;
    bool read_only;
    bool replaces; /* something is there already, or may be */
    str table;     /* the first that it was found to reach */
} verdict;

static silt_status cannot_judge(const verdict *v, silt_status status, silt_error *err) {
    if (status == SILT_INTERRUPTED) return status;
    return error_prefix(err, SILT_DENIED, "cannot tell whether \"%.*s\" is part of a Delta table",
                        STR_ARG(v->effect->subject));
}

/* Where the path leads. */

/* As the system resolves it, which takes ".." after following a link. The rest need not exist. */
static silt_status follow_links(arena *mem, str path, str *out, silt_error *err) {
    char *real = realpath(path.len ? str_cstr(mem, path) : ".", NULL);
    if (real) {
        *out = str_copy(mem, str_from(real));
        free(real);
        return SILT_OK;
    }
    struct stat link;
    if (path.len == 0 || str_is(path, "/") || lstat(str_cstr(mem, path), &link) == 0)
        return error_set(err, SILT_DENIED, "Give the path that it leads to.",
                         "\"%.*s\" is a link to something that is not there", STR_ARG(path));
    ptrdiff_t slash = str_find_last(path, '/');
    str parent = str_slice(path, 0, slash < 0 ? 0 : slash ? (size_t)slash : 1);
    TRY(follow_links(mem, parent, &parent, err));
    return location_parse(mem, location_join(mem, parent, str_skip(path, (size_t)(slash + 1))), out,
                          err);
}

/* The tables that it reaches. */

static silt_status find_above(verdict *v, str folder, silt_error *err) {
    command *c = v->command;
    for (bool is_first = true; !v->table.ptr; folder = location_parent(folder), is_first = false) {
        store_entries log;
        silt_status status = store_list(c->files, location_join(c->mem, folder, STR("_delta_log")),
                                        &(store_listing){.limit = 1}, c->mem, &log, err);
        /* Credentials often reach only below some folder, and then a table's would too. */
        if (status == SILT_DENIED && !is_first) return SILT_OK;
        if (status != SILT_OK && (v->replaces || v->read_only)) return status;
        if (status == SILT_OK && log.count) v->table = folder;
        if (str_eq(folder, location_parent(folder))) break;
    }
    return SILT_OK;
}

static bool leaves_its_folder(const statement_effect *effect) {
    return effect->file_name.len && str_find_last(str_skip(effect->file_name, 1), '/') >= 0;
}

/* DuckDB follows links on its way down, which a listing does not. */
static silt_status find_below(verdict *v, str folder, int links, silt_error *err) {
    command *c = v->command;
    if (links > MOST_LINKS_DEEP)
        return error_set(err, SILT_LIMIT, NULL,
                         "its links lead to more links, past the limit of %d", MOST_LINKS_DEEP);
    bool only_partitions = v->effect->kind != EFFECT_EMPTY_FOLDER && !leaves_its_folder(v->effect);
    store_entries below;
    TRY(store_list(c->files, folder, &(store_listing){.recursive = true}, c->mem, &below, err));
    for (size_t i = 0; i < below.count && !v->table.ptr; i++) {
        const store_entry *entry = &below.items[i];
        str first, rest, location = location_join(c->mem, folder, entry->name);
        str_cut(entry->name, '/', &first, &rest);
        if (only_partitions && str_find_last(first, '=') < 0) continue;
        if (str_is(location_name(location_parent(location)), "_delta_log")) {
            v->table = location_parent(location_parent(location));
        } else if (entry->is_link && entry->is_folder) {
            location = location_real(c->mem, location);
            TRY(find_above(v, location, err));
            TRY(find_below(v, location, links + 1, err));
        }
    }
    return SILT_OK;
}

static silt_status find_table(verdict *v, str *target, silt_error *err) {
    command *c = v->command;
    const statement_effect *effect = v->effect;
    str spelled;
    TRY(location_parse(c->mem, effect->subject, &spelled, err));
    *target = spelled;
    if (location_is_local(spelled)) TRY(follow_links(c->mem, effect->subject, target, err));
    if (str_find(effect->file_name, STR("../")) >= 0)
        return error_set(err, SILT_INVALID, "Put the folder in the path.",
                         "FILENAME_PATTERN leads out of it");

    store_entry entry = {0};
    store_entries inside = {0};
    silt_status found = store_stat(c->files, *target, &entry, err);
    bool is_folder = (effect->kind == EFFECT_FILL_FOLDER || effect->kind == EFFECT_EMPTY_FOLDER) &&
                     (found != SILT_OK || entry.is_folder);
    if (is_folder) {
        found = store_list(c->files, *target, &(store_listing){.limit = 1}, c->mem, &inside, err);
        if (found == SILT_OK && inside.count == 0) found = SILT_NOT_FOUND;
    }
    v->replaces = found != SILT_NOT_FOUND;

    TRY(find_above(v, is_folder ? *target : location_parent(*target), err));
    /* A table's folder may have a link in it, to files that are the table's too. */
    if (!str_eq(spelled, *target)) TRY(find_above(v, location_parent(spelled), err));
    bool goes_down = effect->kind == EFFECT_EMPTY_FOLDER || leaves_its_folder(effect) ||
                     (effect->partitioned && (v->read_only || !effect->appends));
    return is_folder && v->replaces && goes_down ? find_below(v, *target, 0, err) : SILT_OK;
}

/* The rules. */

static bool is_device(arena *mem, str path) {
    struct stat file;
    return stat(str_cstr(mem, path), &file) == 0 && !S_ISREG(file.st_mode) &&
           !S_ISDIR(file.st_mode);
}

static silt_status judge_write(command *c, const statement_effect *effect, silt_error *err) {
    verdict v = {.command = c, .effect = effect, .read_only = session_is_read_only(c->session)};
    str path = effect->subject, target;
    if (path.len == 0 || is_device(c->mem, path)) return SILT_OK;
    /* DuckDB writes no database to an object store. */
    if (effect->kind == EFFECT_ATTACH_FILE &&
        (!v.read_only || uri_scheme(path).ptr || str_has_prefix(path, STR(":memory:"))))
        return SILT_OK;
    silt_status status = find_table(&v, &target, err);
    if (status != SILT_OK) return cannot_judge(&v, status, err);
    if (!v.table.ptr) return SILT_OK;
    if (v.read_only)
        return error_set(err, SILT_DENIED, NULL,
                         "cannot write into the table at \"%.*s\": the session is read-only",
                         STR_ARG(v.table));
    /* One new data file harms nothing, and can be made part of the table by a commit. */
    if (effect->kind == EFFECT_WRITE_FILE && !v.replaces &&
        str_find(target, STR("/_delta_log")) < 0) {
        monitor_warn(c->watch,
                     "\"%.*s\" is in the folder of a Delta table, where VACUUM will delete it",
                     STR_ARG(path));
        return SILT_OK;
    }
    return error_set(
        err, SILT_DENIED, "Write elsewhere. To change the table's rows, add FORMAT delta.",
        "writing to \"%.*s\" would %s the Delta table at \"%.*s\"", STR_ARG(path),
        effect->kind == EFFECT_EMPTY_FOLDER ? "delete files of" : "put files among those of",
        STR_ARG(v.table));
}

/* DuckDB would leave out the tables' history and properties, and import into memory alone. */
static silt_status judge_database(const guard *g, str name, silt_error *err) {
    const attachment *ours = name.len ? names_attachment(g->command.session, name) : NULL;
    if (name.len ? !ours : !g->current_database.ptr) return SILT_OK;
    return error_set(err, SILT_UNSUPPORTED,
                     "Copy tables one by one with DEEP CLONE, COPY or CREATE TABLE AS. For "
                     "DuckDB's own tables, USE memory.",
                     "\"%s\" holds Delta tables, and cannot be exported, imported or copied whole",
                     (ours ? ours->alias : g->current_database).ptr);
}

static silt_status judge(void *context, const statement_effect *effect, silt_error *err) {
    guard *g = context;
    if (effect->kind == EFFECT_COPY_DATABASE) return judge_database(g, effect->subject, err);
    return judge_write(&g->command, effect, err);
}

silt_status export_guard(command *c, const sql_statement *statement, silt_error *err) {
    guard *g = NEW(c->mem, guard);
    g->command = *c;
    str verb = statement->kind == SQL_OTHER ? statement->other.verb : STR_NULL;
    bool imports = str_is_nocase(verb, "IMPORT");
    if (imports || str_is_nocase(verb, "EXPORT")) {
        schema_name current; /* finding it can take a query, which the judge may not run */
        TRY(names_current_schema(c->session, &current, err));
        if (current.in) g->current_database = current.in->alias;
    }
    /* DuckDB turns an import into the statements in its files, before any judge sees it. */
    if (imports) TRY(judge_database(g, STR_NULL, err));
    return engine_guard(c->engine, judge, g, err);
}
