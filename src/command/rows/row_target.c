#include "command/rows/row_target.h"

#include "command/rows/whole_row.h"
#include "sql/lexer.h"
#include "sql/quote.h"

/* Searching. */

static silt_status from_has_column(command *c, const statement_spans *spans, str name, bool *out,
                                   silt_error *err) {
    row_source rows = spans->from_rows ? *spans->from_rows : (row_source){0};
    if (!spans->from_rows && spans->from.ptr && !c->binds_once) {
        str query = str_format(c->mem, "%.*s SELECT * FROM %.*s", STR_ARG(spans->with),
                               STR_ARG(spans->from));
        TRY(source_describe(c->engine, query, &rows, err));
    }
    *out = false;
    for (size_t i = 0; i < rows.columns.count; i++)
        *out = *out || str_eq_nocase(rows.columns.items[i].name, name);
    return SILT_OK;
}

/* A label that stands alone means the row, unless it is also the name of a column. */
static silt_status note_whole_row(row_target *target, silt_error *err) {
    const writing *w = target->edit->writing;
    command *c = w->command;
    TRY(whole_row_check_stars(target->spans, err));
    if (fields_find(&snapshot_schema(w->table->snapshot)->fields, target->label) ||
        !whole_row_is_named(c->mem, target->spans, target->label))
        return SILT_OK;
    bool is_column = false;
    TRY(from_has_column(c, target->spans, target->label, &is_column, err));
    target->with_whole_row = !is_column;
    return SILT_OK;
}

static const char *labelled(arena *mem, const scan *rows, const snapshot *table, str label,
                            bool with_whole_row) {
    const char *sql = scan_sql(rows);
    if (with_whole_row) {
        const field_list *fields = &snapshot_schema(table)->fields;
        str_list names = {0};
        for (size_t i = 0; i < fields->count; i++) VEC_PUSH(mem, &names, fields->items[i].name);
        sql = whole_row_added(mem, sql, &names, label);
    }
    return str_format(mem, "%s AS %s", sql, sql_name(mem, label)).ptr;
}

silt_status row_target_open(row_edit *edit, const statement_spans *spans, str label,
                            const predicate *filter, row_target *out, silt_error *err) {
    const writing *w = edit->writing;
    *out = (row_target){.edit = edit, .spans = spans, .label = label};
    TRY(note_whole_row(out, err));
    scan_options options = {.with_position = true,
                            .with_row_tracking = edit->tracks_rows,
                            .unlisted = true,
                            .filter = filter};
    return scan_add(w->command->engine, w->table->snapshot, &options, &out->scan, err);
}

str row_target_from(const row_target *target, str rest) {
    const writing *w = target->edit->writing;
    arena *mem = w->command->mem;
    const char *table =
        labelled(mem, target->scan, w->table->snapshot, target->label, target->with_whole_row);
    return str_format(mem, "%s %.*s", table, STR_ARG(rest));
}

str row_target_where(const row_target *target, str condition) {
    strbuf rest = {.mem = target->edit->writing->command->mem};
    if (target->spans->from.ptr) strbuf_format(&rest, ", %.*s", STR_ARG(target->spans->from));
    if (condition.ptr) strbuf_format(&rest, " WHERE (%.*s)", STR_ARG(condition));
    else strbuf_text(&rest, " WHERE true");
    return strbuf_str(&rest);
}

/* The read set. */

/* Whether an expression depends on its row alone. Any other function may be a macro, or read the
 * clock or a variable. */
static bool is_timeless(str expression) {
    static const char pure[] =
        "AND OR NOT IN BETWEEN WHEN THEN ELSE CASE CAST TRY_CAST DECIMAL COALESCE NULLIF IF IFNULL "
        "ABS MOD FLOOR CEIL ROUND LEAST GREATEST LOWER UPPER LENGTH TRIM SUBSTR SUBSTRING LEFT "
        "RIGHT "
        "CONCAT CONTAINS STARTS_WITH ENDS_WITH REGEXP_MATCHES YEAR MONTH DAY HOUR DATE_TRUNC";
    if (expression_has_query(expression)) return false;
    sql_token previous = {.kind = TOKEN_END};
    for (sql_token token; (token = sql_next_token(&expression)).kind != TOKEN_END;
         previous = token) {
        if (sql_token_is(token, "(") && sql_token_is_name(previous) &&
            !sql_token_in(previous, pure))
            return false;
        if (sql_token_in(token, "LOCALTIME LOCALTIMESTAMP") ||
            str_has_prefix_nocase(token.text, STR("current_")))
            return false;
    }
    return true;
}

str row_target_lasting_where(const row_target *target, str condition) {
    /* A statement that commits by itself does so before anything that it read can change. */
    const command *c = target->edit->writing->command;
    bool lasts = session_in_transaction(c->session)
                     ? !target->spans->from.ptr && is_timeless(condition)
                     : !c->binds_once;
    return lasts ? row_target_where(target, condition) : STR_NULL;
}

/* The search, kept to be run again on another writer's files. */
typedef struct {
    engine *engine;
    snapshot *table;
    str with, label, rest;
    bool with_whole_row;
} kept_search;

typedef struct {
    arena *mem;
    roaring64_bitmap_t **rows;
} found_rows;

static silt_status note_found(void *context, const int64_t *const *columns, size_t count,
                              silt_error *err) {
    (void)err;
    found_rows *found = context;
    for (size_t i = 0; i < count; i++) {
        roaring64_bitmap_t **rows = &found->rows[columns[0][i]];
        if (!*rows) *rows = dv_new_bitmap(found->mem);
        roaring64_bitmap_add(*rows, (uint64_t)columns[1][i]);
    }
    return SILT_OK;
}

static silt_status search_again(void *context, const add_list *files, arena *mem,
                                roaring64_bitmap_t **rows, silt_error *err) {
    const kept_search *search = context;
    arena *statement = engine_statement_memory(search->engine); /* a scan lives that long */
    add_file *copies = NEW_ARRAY(statement, add_file, files->count);
    for (size_t i = 0; i < files->count; i++)
        copies[i] = add_file_copy(statement, &files->items[i]);
    scan_options options = {.files = copies, .file_count = files->count, .with_position = true};
    scan *theirs = NULL;
    TRY(scan_add(search->engine, search->table, &options, &theirs, err));
    const char *table = labelled(mem, theirs, search->table, search->label, search->with_whole_row);
    str sql = str_format(mem, "%.*s SELECT " SCAN_FILE ", " SCAN_ROW " FROM %s %.*s",
                         STR_ARG(search->with), table, STR_ARG(search->rest));
    return engine_each_int(search->engine, sql, note_found, &(found_rows){mem, rows}, err);
}

void row_target_declare(const row_target *target, str rest) {
    const writing *w = target->edit->writing;
    txn *t = w->table->txn;
    row_finder finder = {0};
    if (rest.ptr) {
        arena *mem = txn_arena(t);
        kept_search *search = NEW(mem, kept_search);
        *search = (kept_search){.engine = w->command->engine,
                                .table = snapshot_keep(snapshot_retain(w->table->snapshot), mem),
                                .with = str_copy(mem, target->spans->with),
                                .rest = str_copy(mem, rest),
                                .label = str_copy(mem, target->label),
                                .with_whole_row = target->with_whole_row};
        finder = (row_finder){search_again, search};
    }
    txn_read_rows(t, scan_condition(target->scan), finder);
}
