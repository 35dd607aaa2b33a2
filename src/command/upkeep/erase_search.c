/* ERASE's search: for the rows in the table, and for what is left of rows that went earlier. What
 * cannot be searched counts as found. */
#include "base/uri.h"
#include "command/upkeep/erase.h"
#include "log/retention/past_files.h"
#include "protocol/partition.h"
#include "sql/expression_text.h"
#include "sql/quote.h"

static silt_status mark_rows(void *context, const int64_t *const *columns, size_t count,
                             silt_error *err) {
    for (size_t i = 0; i < count; i++)
        TRY(row_edit_mark(context, columns[0][i], columns[1][i], MARK_DELETED, err));
    return SILT_OK;
}

silt_status erase_find_rows(erasure *e, silt_error *err) {
    command *c = e->c;
    statement_spans spans = {.with = STR("")};
    row_target target;
    TRY(writing_begin(c, &e->table, NULL, &e->writing, err));
    TRY(row_edit_begin(&e->writing, NULL, &e->edit, err));
    TRY(row_edit_check_removable(&e->edit, err));
    TRY(row_target_open(&e->edit, &spans, e->label, NULL, &target, err));
    str from = row_target_from(&target, row_target_where(&target, e->condition));
    str search = str_format(c->mem, "SELECT " SCAN_FILE ", " SCAN_ROW " FROM %s", from.ptr);
    TRY(engine_each_int(c->engine, search, mark_rows, &e->edit, err));
    e->may_match = scan_condition(target.scan);
    return row_target_declare_where(&target, e->condition, false, err);
}

static silt_status search_files(const erasure *e, const add_list *files, bool *found,
                                silt_error *err) {
    command *c = e->c;
    scan *rows = NULL;
    int64_t any = 0;
    *found = false;
    if (files->count == 0) return SILT_OK;
    TRY(scan_add(c->engine, e->table.snapshot,
                 &(scan_options){.files = files->items, .file_count = files->count}, &rows, err));
    silt_status status = engine_query_int(
        c->engine,
        str_format(c->mem, "SELECT 1 FROM %s AS %s WHERE (%.*s) LIMIT 1", scan_sql(rows),
                   sql_name(c->mem, e->label), STR_ARG(e->condition)),
        &any, err);
    *found = any || status != SILT_OK;
    return status == SILT_INTERRUPTED || status == SILT_IO || status == SILT_LIMIT ? status
                                                                                   : SILT_OK;
}

static silt_status search_hidden_rows(const erasure *e, bool *found, silt_error *err) {
    add_list files = {0};
    for (size_t i = 0; i < file_list_count(e->edit.files); i++) {
        if (!file_list_vector(e->edit.files, i)) continue;
        add_file file = file_list_get(e->edit.files, i, e->c->mem);
        file.deletion_vector = NULL;
        file.stats = STR_NULL; /* their bounds may leave out the deleted rows */
        VEC_PUSH(e->c->mem, &files, file);
    }
    return search_files(e, &files, found, err);
}

/* What the names of folders say of the partition. */
static str_pairs folder_values(const erasure *e, str location) {
    str_pairs values = {0};
    str segment, rest = str_skip(location, e->table.location.len);
    for (bool more = true; more;) {
        str_pair value;
        more = str_cut(rest, '/', &segment, &rest);
        if (partition_folder_parse(e->c->mem, segment, &value)) VEC_PUSH(e->c->mem, &values, value);
    }
    return values;
}

static bool has_every_partition_value(const erasure *e, const add_file *file) {
    const field_list *fields = &snapshot_schema(e->table.snapshot)->fields;
    for (size_t i = 0; i < fields->count; i++) {
        const str_pairs *values = &file->partition_values;
        size_t at = 0;
        while (at < values->count && !str_eq(values->items[at].key, fields->items[i].physical_name))
            at++;
        if (fields->items[i].is_partition && at == values->count) return false;
    }
    return true;
}

static bool holds_no_values(str location) {
    str name = location_name(location);
    return str_has_suffix(name, STR(".crc")) ||
           (str_has_prefix(name, STR("deletion_vector_")) && str_has_suffix(name, STR(".bin")));
}

/* Takes the files that it searches out of `past`. */
static silt_status search_old_files(const erasure *e, const erasure_plan *plan, past_files *past,
                                    bool *found, silt_error *err) {
    arena *mem = e->c->mem;
    add_list files = {0};
    for (size_t i = 0; i < plan->data.files.count; i++) {
        const store_entry *entry = &plan->data.files.items[i];
        const add_file *logged = map_remove(&past->files, entry->name);
        if (!logged && holds_no_values(entry->name)) continue;
        add_file file = {.path = location_to_uri(mem, entry->name),
                         .size = entry->size,
                         .partition_values = logged
                                                 ? logged->partition_values
                                                 : folder_values(e, location_parent(entry->name))};
        *found = !has_every_partition_value(e, &file);
        if (*found) return SILT_OK;
        VEC_PUSH(mem, &files, file);
    }
    return search_files(e, &files, found, err);
}

static bool may_have_held_rows(const erasure *e, const add_file *file) {
    arena *scratch = arena_new();
    bool may =
        !has_every_partition_value(e, file) || predicate_may_match(e->may_match, file, scratch);
    arena_free(scratch);
    return may;
}

static bool log_may_tell_of_rows(const erasure *e, const past_files *past) {
    const map_entry *gone;
    for (size_t at = 0; (gone = map_next(&past->files, &at));)
        if (may_have_held_rows(e, gone->value)) return true;
    return false;
}

static bool predicate_repeats_text(const erasure *e, const past_files *past) {
    str_list texts = sql_string_constants(e->c->mem, e->statement->erase.where);
    for (size_t i = 0; i < past->predicates.count; i++)
        for (size_t k = 0; k < texts.count; k++)
            if (texts.items[k].len > 0 && str_find(past->predicates.items[i], texts.items[k]) >= 0)
                return true;
    return false;
}

silt_status erase_find_traces(const erasure *e, const erasure_plan *plan, const char **where,
                              silt_error *err) {
    bool found;
    past_files past;
    *where = "what an unfinished ERASE left";
    TRY(erasure_is_unfinished(e->table.snapshot, e->c->mem, &found, err));
    if (found) return SILT_OK;
    *where = "rows under a deletion vector";
    TRY(search_hidden_rows(e, &found, err));
    if (found) return SILT_OK;
    TRY(past_files_read(e->table.snapshot, e->c->mem, &past, err));
    *where = "files that the latest version does not use";
    TRY(search_old_files(e, plan, &past, &found, err));
    if (found) return SILT_OK;
    if (log_may_tell_of_rows(e, &past)) *where = "statistics of files that are gone";
    else if (predicate_repeats_text(e, &past)) *where = "a logged predicate";
    else if (past.has_unknowns) *where = "versions with other columns, which cannot be searched";
    else if (plan->temporary.count > 0) *where = "a half-written file in the log";
    else *where = NULL;
    return SILT_OK;
}
