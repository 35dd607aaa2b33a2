#include "command/rows/row_pass.h"

#include "command/query/explain.h"
#include "command/rows/row_patch.h"
#include "sql/quote.h"

/* In the scratch table, CLAUSE counts from 1 (0 for none), and v<GROUP>_<column> is a value. */
#define CLAUSE "_silt_clause"
#define GROUP "_silt_group"

/* A struct, so that one CASE chooses the clause and computes its values. DuckDB gives the CASE the
 * fields of all its branches. */
static void write_branch(strbuf *sql, const row_clause *clause, size_t number, size_t columns) {
    strbuf_format(sql, "struct_pack(" CLAUSE " := CAST(%zu AS BIGINT)", number);
    if (clause->values) strbuf_format(sql, ", " GROUP " := %zu", clause->group);
    for (size_t i = 0; clause->values && i < columns; i++)
        if (clause->values[i].ptr)
            strbuf_format(sql, ", v%zu_%zu := %.*s", clause->group, i, STR_ARG(clause->values[i]));
    if (clause->action == SQL_MERGE_ERROR) {
        strbuf_text(sql, ", e := error(concat_ws(': ', 'MERGE reached an ERROR clause'");
        if (clause->message.ptr) strbuf_format(sql, ", (%.*s)", STR_ARG(clause->message));
        strbuf_text(sql, "))");
    }
    strbuf_char(sql, ')');
}

static void write_choice(strbuf *sql, const row_pass *pass, size_t columns) {
    static const row_clause NONE = {.action = SQL_MERGE_NOTHING};
    size_t i = 0;
    for (; i < pass->clauses.count && pass->clauses.items[i].condition.ptr; i++) {
        strbuf_format(sql, "%s WHEN (%.*s) THEN ", i ? "" : "CASE",
                      STR_ARG(pass->clauses.items[i].condition));
        write_branch(sql, &pass->clauses.items[i], i + 1, columns);
    }
    if (i) strbuf_text(sql, " ELSE ");
    if (i < pass->clauses.count) write_branch(sql, &pass->clauses.items[i], i + 1, columns);
    else write_branch(sql, &NONE, 0, columns);
    if (i) strbuf_text(sql, " END");
}

static bool updates_rows(const row_pass *pass) {
    for (size_t i = 0; i < pass->clauses.count; i++)
        if (pass->clauses.items[i].action == SQL_MERGE_UPDATE) return true;
    return false;
}

static silt_status fill_table(const row_target *target, row_pass *pass, silt_error *err) {
    const writing *w = target->edit->writing;
    command *c = w->command;
    strbuf identity = {.mem = c->mem};
    if (pass->has_target) strbuf_text(&identity, SCAN_FILE ", " SCAN_ROW ", ");
    if (target->edit->tracks_rows && updates_rows(pass)) strbuf_text(&identity, SCAN_ROW_ID ", ");
    if (pass->has_source) strbuf_text(&identity, SOURCE_ROW ", ");

    const char *kept = strbuf_str(&identity).ptr;
    strbuf sql = {.mem = c->mem};
    strbuf_format(&sql, "%.*s SELECT %s_silt_choice.* FROM (SELECT %s",
                  STR_ARG(target->spans->with), kept, kept);
    write_choice(&sql, pass, w->target.schema->fields.count);
    strbuf_format(&sql, " AS _silt_choice FROM %.*s)", STR_ARG(pass->from));
    row_source bound;
    TRY(source_bind(c->engine, strbuf_str(&sql), (source_use){0}, &bound, err));
    pass->repeatable = bound.repeatable;
    /* Planning a query is what chooses its files. */
    if (share_is(target->edit->share, SHARE_SURVEY))
        return engine_exec(c->engine, str_format(c->mem, "EXPLAIN %.*s", STR_ARG(bound.query)),
                           err);
    return writing_name_table(w, explain_keep_rows(c, bound.query, &pass->table, err), err);
}

typedef struct {
    row_edit *edit;
    row_clause *clauses;
} tally;

static silt_status take_choices(void *context, const int64_t *const *columns, size_t count,
                                silt_error *err) {
    const tally *t = context;
    for (size_t i = 0; i < count; i++) {
        row_clause *clause = &t->clauses[columns[0][i] - 1];
        int64_t deleted = t->edit->deleted;
        if (clause->action == SQL_MERGE_DELETE) {
            TRY(row_edit_mark(t->edit, columns[1][i], columns[2][i], MARK_DELETED, err));
            clause->rows += t->edit->deleted - deleted;
        } else if (clause->action == SQL_MERGE_UPDATE) {
            TRY(row_edit_mark(t->edit, columns[1][i], columns[2][i], MARK_UPDATED, err));
            clause->rows++;
        } else if (clause->action == SQL_MERGE_INSERT) {
            t->edit->inserted++;
            clause->rows++;
        }
    }
    return SILT_OK;
}

/* Also for a group that took no row, so that a mistake in it does not depend on the data. */
static silt_status hand_over_rows(row_edit *edit, const row_pass *pass, size_t group,
                                  silt_error *err) {
    writing *w = edit->writing;
    arena *mem = w->command->mem;
    const row_clause *clause = &pass->clauses.items[group];
    bool updates = clause->action == SQL_MERGE_UPDATE;
    row_mapping mapping = {.by_name = true, .fill_nulls = updates};
    if (updates && edit->patch) {
        VEC_PUSH(mem, &mapping.carried, STR(SCAN_FILE));
        VEC_PUSH(mem, &mapping.carried, STR(SCAN_ROW));
    } else {
        VEC_PUSH(mem, &mapping.carried,
                 updates && edit->tracks_rows ? STR(SCAN_ROW_ID) : STR(CLAUSE));
    }

    strbuf sql = {.mem = mem};
    strbuf_format(&sql, "SELECT %s",
                  str_join(mem, mapping.carried.items, mapping.carried.count, ", ").ptr);
    const field_list *columns = &w->target.schema->fields;
    for (size_t i = 0; i < columns->count; i++)
        if (clause->values[i].ptr)
            strbuf_format(&sql, ", chosen.v%zu_%zu AS %s", group, i,
                          sql_name(mem, columns->items[i].name));
    strbuf_format(&sql, " FROM %s AS chosen WHERE " GROUP " = %zu", pass->table.ptr, group);

    row_source source;
    str rows;
    TRY(source_describe(w->command->engine, strbuf_str(&sql), &source, err));
    TRY(writer_rows(updates ? patch_writer(edit) : w->writer, &source, &mapping, &rows, err));
    str_list *queries = updates ? &edit->updated_rows : &edit->inserted_rows;
    bool has_rows = false;
    for (size_t i = group; i < pass->clauses.count; i++)
        has_rows |= pass->clauses.items[i].group == group && pass->clauses.items[i].rows > 0;
    if (has_rows) VEC_PUSH(mem, queries, rows);
    return SILT_OK;
}

static void drop_needless_values(const row_edit *edit, row_pass *pass) {
    for (size_t c = 0; c < pass->clauses.count; c++) {
        row_clause *clause = &pass->clauses.items[c];
        if (clause->action != SQL_MERGE_UPDATE) continue;
        for (size_t i = 0; i < edit->writing->target.schema->fields.count; i++)
            if (!patch_needs_column(edit, i)) clause->values[i] = STR_NULL;
    }
}

silt_status row_pass_run(const row_target *target, row_pass *pass, silt_error *err) {
    command *c = target->edit->writing->command;
    drop_needless_values(target->edit, pass);
    TRY(fill_table(target, pass, err));
    if (!pass->table.ptr) return SILT_OK;
    str choices = str_format(c->mem, "SELECT " CLAUSE "%s FROM %s WHERE " CLAUSE " > 0",
                             pass->has_target ? ", " SCAN_FILE ", " SCAN_ROW : "", pass->table.ptr);
    TRY(engine_each_int(c->engine, choices, take_choices,
                        &(tally){target->edit, pass->clauses.items}, err));
    for (size_t i = 0; i < pass->clauses.count; i++) {
        const row_clause *clause = &pass->clauses.items[i];
        if (clause->values && clause->group == i) TRY(hand_over_rows(target->edit, pass, i, err));
    }
    return SILT_OK;
}

silt_status row_pass_where(row_edit *edit, const statement_spans *spans, str label, str condition,
                           row_clause clause, silt_error *err) {
    row_target target;
    TRY(row_target_open(edit, spans, label, NULL, &target, err));
    row_pass pass = {.from = row_target_from(&target, row_target_where(&target, condition)),
                     .has_target = true};
    VEC_PUSH(edit->writing->command->mem, &pass.clauses, clause);
    TRY(row_pass_run(&target, &pass, err));
    return row_target_declare_where(&target, condition, pass.repeatable, err);
}
