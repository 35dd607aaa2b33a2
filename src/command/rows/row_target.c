#include "command/rows/row_target.h"

#include "command/query/explain.h"
#include "engine/expression.h"
#include "sql/quote.h"

/* Searching. */

static const char *labelled(arena *mem, const scan *rows, str label) {
    return str_format(mem, "%s AS %s", scan_sql(rows), sql_name(mem, label)).ptr;
}

silt_status row_target_open(row_edit *edit, const statement_spans *spans, str label,
                            const predicate *filter, row_target *out, silt_error *err) {
    const writing *w = edit->writing;
    *out = (row_target){.edit = edit, .spans = spans, .label = label};
    scan_options options = {.with_position = true,
                            .with_row_tracking = edit->tracks_rows,
                            .hides_extras = true,
                            .unlisted = true,
                            .filter = filter};
    return scan_add(w->command->engine, w->table->snapshot, &options, &out->scan, err);
}

str row_target_from(const row_target *target, str rest) {
    arena *mem = target->edit->writing->command->mem;
    return str_format(mem, "%s %.*s", labelled(mem, target->scan, target->label), STR_ARG(rest));
}

str row_target_where(const row_target *target, str condition) {
    strbuf rest = {.mem = target->edit->writing->command->mem};
    if (target->spans->from.ptr) strbuf_format(&rest, ", %.*s", STR_ARG(target->spans->from));
    if (condition.ptr) strbuf_format(&rest, " WHERE (%.*s)", STR_ARG(condition));
    else strbuf_text(&rest, " WHERE true");
    return strbuf_str(&rest);
}

str row_target_scope(const writing *w, str label) {
    arena *mem = w->command->mem;
    return str_format(mem, "(%s) AS %s",
                      columns_as_nulls(mem, snapshot_schema(w->table->snapshot)).ptr,
                      sql_name(mem, label));
}

/* The read set. */

/* The search, kept to be run again on another writer's files: as SQL, or as a frozen condition. */
typedef struct {
    engine *engine;
    snapshot *table;
    str with, label, rest;
    frozen_condition *frozen;
    str_list frozen_columns;
} kept_search;

typedef struct {
    arena *mem;
    roaring64_bitmap_t **rows;
} found_rows;

static void note_row(void *context, int64_t file, int64_t row) {
    found_rows *found = context;
    if (!found->rows[file]) found->rows[file] = dv_new_bitmap(found->mem);
    roaring64_bitmap_add(found->rows[file], (uint64_t)row);
}

static silt_status note_rows(void *context, const int64_t *const *columns, size_t count,
                             silt_error *err) {
    (void)err;
    for (size_t i = 0; i < count; i++) note_row(context, columns[0][i], columns[1][i]);
    return SILT_OK;
}

static silt_status search_again(void *context, const add_list *files, arena *mem,
                                roaring64_bitmap_t **rows, silt_error *err) {
    const kept_search *search = context;
    arena *statement = engine_statement_memory(search->engine); /* a scan lives that long */
    add_file *copies = NEW_ARRAY(statement, add_file, files->count);
    for (size_t i = 0; i < files->count; i++)
        copies[i] = add_file_copy(statement, &files->items[i]);
    scan_options options = {
        .files = copies, .file_count = files->count, .with_position = true, .hides_extras = true};
    scan *theirs = NULL;
    TRY(scan_add(search->engine, search->table, &options, &theirs, err));

    strbuf sql = {.mem = mem};
    strbuf_format(&sql, "%.*s SELECT ", STR_ARG(search->with));
    for (size_t i = 0; i < search->frozen_columns.count; i++)
        strbuf_format(&sql, "%s, ", sql_name(mem, search->frozen_columns.items[i]));
    strbuf_format(&sql, SCAN_FILE ", " SCAN_ROW " FROM %s %.*s",
                  labelled(mem, theirs, search->label), STR_ARG(search->rest));
    found_rows found = {mem, rows};
    if (!search->frozen)
        return engine_each_int(search->engine, strbuf_str(&sql), note_rows, &found, err);
    return frozen_each_match(search->engine, search->frozen, strbuf_str(&sql), note_row, &found,
                             err);
}

static kept_search *keep_search(const row_target *target) {
    const writing *w = target->edit->writing;
    arena *mem = txn_arena(w->table->txn);
    kept_search *search = NEW(mem, kept_search);
    *search = (kept_search){.engine = w->command->engine,
                            .table = snapshot_keep(snapshot_retain(w->table->snapshot), mem),
                            .with = STR(""),
                            .rest = STR(""),
                            .label = str_copy(mem, target->label)};
    return search;
}

static void note_reached(const row_edit *edit, const predicate *condition) {
    arena *scratch = arena_child(edit->writing->command->mem);
    for (size_t i = 0; i < file_list_count(edit->files); i++) {
        add_file file = file_list_get(edit->files, i, scratch);
        edit->share->reached[i] |= predicate_may_match(condition, &file, scratch);
        arena_reset(scratch);
    }
}

static void declare(const row_target *target, kept_search *search) {
    const predicate *condition = scan_condition(target->scan);
    if (share_is(target->edit->share, SHARE_SURVEY)) note_reached(target->edit, condition);
    txn_read_rows(target->edit->writing->table->txn, condition,
                  (row_finder){search ? search_again : NULL, search});
}

void row_target_declare(const row_target *target, str rest) {
    const writing *w = target->edit->writing;
    if (explain_is_dry(w->command) || !w->table->txn) return;
    kept_search *search = rest.ptr ? keep_search(target) : NULL;
    if (search) {
        arena *mem = txn_arena(w->table->txn);
        if (!session_in_transaction(w->command->session))
            search->with = str_copy(mem, target->spans->with);
        search->rest = str_copy(mem, rest);
    }
    declare(target, search);
}

silt_status row_target_declare_where(const row_target *target, str condition, bool repeatable,
                                     silt_error *err) {
    const writing *w = target->edit->writing;
    command *c = w->command;
    if (!w->table->txn) return SILT_OK;
    /* A statement that commits by itself does so before anything that it read can change. */
    bool lasts = repeatable && !session_in_transaction(c->session);
    if (lasts || target->spans->from.ptr || explain_is_dry(c)) {
        row_target_declare(target, lasts ? row_target_where(target, condition) : STR_NULL);
        return SILT_OK;
    }
    kept_search *search = keep_search(target);
    TRY(expression_freeze(c->engine, row_target_scope(w, target->label),
                          condition.ptr ? condition : STR("true"), txn_arena(w->table->txn),
                          &search->frozen, &search->frozen_columns, err));
    declare(target, search->frozen ? search : NULL);
    return SILT_OK;
}
