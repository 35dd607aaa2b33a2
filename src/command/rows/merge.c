/* MERGE, in up to three passes: the matched pairs, the source rows in no pair, and the target rows
 * in no pair. Each pass sees only the columns that its clauses may name, and skips files by its own
 * conditions. */
#include "command/rows/merge.h"

#include "base/clock.h"
#include "command/commands.h"
#include "command/rows/whole_row.h"
#include "sql/quote.h"
#include "sql/statement.h"

typedef struct {
    command *command;
    str label;
    const field_list *target_columns;
    sql_merge bound;
    statement_spans spans;
    bool clauses_bind_once;
    merge_source source;
    row_edit edit;
    row_pass matched, not_matched, not_matched_by_source;
} merge_run;

static silt_status bind_merge(merge_run *m, const sql_statement *statement, silt_error *err) {
    arena *mem = m->command->mem;
    const sql_merge *merge = &statement->merge;
    m->bound = *merge;
    m->bound.clauses.items = NEW_ARRAY(mem, sql_merge_clause, merge->clauses.count);
    m->spans = (statement_spans){
        .target = &statement->target, .with = statement->with, .from = merge->source};
    VEC_PUSH(mem, &m->spans.expressions, &m->bound.on);
    for (size_t i = 0; i < merge->clauses.count; i++) {
        sql_merge_clause *clause = &m->bound.clauses.items[i];
        *clause = merge->clauses.items[i];
        VEC_PUSH(mem, &m->spans.expressions, &clause->condition);
        VEC_PUSH(mem, &m->spans.expressions, &clause->message);
        spans_add_assignments(mem, &m->spans, &clause->assignments);
    }
    TRY(spans_bind(m->command, &m->spans, err));
    for (size_t i = 0; i < m->spans.expressions.count; i++)
        m->clauses_bind_once |=
            m->command->binds_once && expression_has_query(*m->spans.expressions.items[i]);
    return SILT_OK;
}

/* Renames the columns on the way, since one that is called rowid would hide DuckDB's. */
static const char *numbered_rows(arena *mem, str table, const merge_source *source) {
    strbuf columns = {.mem = mem}, aliases = {.mem = mem};
    for (size_t i = 0; i < source->rows.columns.count; i++) {
        strbuf_format(&columns, ", kept.c%zu AS %s", i,
                      sql_name(mem, source->rows.columns.items[i].name));
        strbuf_format(&aliases, "%sc%zu", i ? ", " : "", i);
    }
    return str_format(mem, "(SELECT kept.rowid AS " SOURCE_ROW "%s FROM %s AS kept(%s))",
                      strbuf_str(&columns).ptr, table.ptr, strbuf_str(&aliases).ptr)
        .ptr;
}

static const char *labelled_source(const merge_run *m, const char *rows) {
    arena *mem = m->command->mem;
    const merge_source *source = &m->source;
    if (!merge_source_column(source, source->label) &&
        !fields_find(m->target_columns, source->label) &&
        whole_row_is_named(mem, &m->spans, source->label)) {
        str_list names = {0};
        for (size_t i = 0; i < source->rows.columns.count; i++)
            VEC_PUSH(mem, &names, source->rows.columns.items[i].name);
        rows = whole_row_added(mem, rows, &names, source->label);
    }
    return str_format(mem, "%s AS %s", rows, sql_name(mem, source->label)).ptr;
}

static silt_status read_source(merge_run *m, silt_error *err) {
    command *c = m->command;
    merge_source *source = &m->source;
    str table = engine_scratch_table(c->engine);
    str fill = str_format(c->mem, "CREATE TEMP TABLE %s AS %.*s SELECT * FROM %.*s", table.ptr,
                          STR_ARG(m->spans.with), STR_ARG(m->spans.from));
    TRY(command_plan(c, fill, err));
    TRY(engine_query_int(c->engine, fill, &source->count, err));
    /* A pipe in the source has been read now, and need not keep the target from skipping files. */
    c->binds_once = m->clauses_bind_once;
    TRY(source_describe(c->engine, str_format(c->mem, "FROM %s", table.ptr), &source->rows, err));
    source->label = m->bound.source_label.ptr ? m->bound.source_label : STR("unnamed_source");
    source->from = labelled_source(m, numbered_rows(c->mem, table, source));
    m->spans.from_rows = &source->rows;
    return SILT_OK;
}

static str join_sql(const merge_run *m) {
    strbuf sql = {.mem = m->command->mem};
    strbuf_format(&sql, "JOIN %s ", m->source.from);
    if (m->bound.on.ptr) strbuf_format(&sql, "ON (%.*s)", STR_ARG(m->bound.on));
    const str_list *columns = &m->bound.using_columns;
    for (size_t i = 0; i < columns->count; i++)
        strbuf_format(&sql, "%s%s%s", i ? ", " : "USING (", sql_name(sql.mem, columns->items[i]),
                      i + 1 == columns->count ? ")" : "");
    return strbuf_str(&sql);
}

/* The two passes that the source drives. */
static silt_status merge_source_rows(merge_run *m, silt_error *err) {
    command *c = m->command;
    merge_keys keys;
    row_target target;
    TRY(merge_find_keys(&m->edit, m->label, &m->bound, &m->source, &keys, err));
    TRY(row_target_open(&m->edit, &m->spans, m->label, keys.filter, &target, err));
    str join = join_sql(m);
    m->matched.from = row_target_from(&target, join);
    m->matched.has_target = m->matched.has_source = true;
    TRY(row_pass_run(&target, &m->matched, err));

    /* The source is gone by the time of a later COMMIT, but its keys can be kept. */
    bool can_repeat = !session_in_transaction(c->session) && !c->binds_once;
    str by_keys =
        keys.condition.ptr ? str_format(c->mem, "WHERE %s", keys.condition.ptr) : STR_NULL;
    row_target_declare(&target, can_repeat ? join : by_keys);

    if (m->not_matched.clauses.count == 0) return SILT_OK;
    m->not_matched.has_source = true;
    m->not_matched.from = str_format(c->mem,
                                     "%s ANTI JOIN (SELECT " SOURCE_ROW
                                     " FROM %s) AS _silt_pairs USING (" SOURCE_ROW ")",
                                     m->source.from, m->matched.table.ptr);
    return row_pass_run(&target, &m->not_matched, err);
}

/* What a row must meet for any of the clauses to take it; absent if every row may. */
static str any_condition(arena *mem, const row_pass *pass) {
    strbuf sql = {.mem = mem};
    for (size_t i = 0; i < pass->clauses.count; i++) {
        str condition = pass->clauses.items[i].condition;
        if (!condition.ptr) return STR_NULL;
        strbuf_format(&sql, "%s(%.*s)", i ? " OR " : "", STR_ARG(condition));
    }
    return strbuf_str(&sql);
}

static silt_status merge_unmatched_targets(merge_run *m, silt_error *err) {
    arena *mem = m->command->mem;
    row_pass *pass = &m->not_matched_by_source;
    if (pass->clauses.count == 0) return SILT_OK;
    statement_spans spans = {.with = m->spans.with, .expressions = m->spans.expressions};
    row_target target;
    TRY(row_target_open(&m->edit, &spans, m->label, NULL, &target, err));
    str condition = any_condition(mem, pass), where = row_target_where(&target, condition);
    if (pass->clauses.count == 1) pass->clauses.items[0].condition = STR_NULL; /* `where` has it */
    pass->has_target = true;
    pass->from = row_target_from(&target, str_format(mem,
                                                     "ANTI JOIN (SELECT " SCAN_FILE ", " SCAN_ROW
                                                     " FROM %s) AS _silt_pairs "
                                                     "USING (" SCAN_FILE ", " SCAN_ROW ") %s",
                                                     m->matched.table.ptr, where.ptr));
    TRY(row_pass_run(&target, pass, err));
    row_target_declare(&target, row_target_lasting_where(&target, condition));
    return SILT_OK;
}

static int64_t rows_of(const row_pass *pass, sql_merge_action kind) {
    int64_t rows = 0;
    for (size_t i = 0; i < pass->clauses.count; i++)
        if (pass->clauses.items[i].action == kind) rows += pass->clauses.items[i].rows;
    return rows;
}

static void record_metrics(const merge_run *m, int64_t source_ms) {
    writing *w = m->edit.writing;
    const row_pass *by_source = &m->not_matched_by_source;
    const struct {
        const char *name;
        int64_t value;
    } metrics[] = {
        {"numSourceRows", m->source.count},
        {"numOutputRows", w->rows},
        {"numTargetRowsInserted", m->edit.inserted},
        {"numTargetRowsUpdated", m->edit.updated},
        {"numTargetRowsDeleted", m->edit.deleted},
        {"numTargetRowsMatchedUpdated", rows_of(&m->matched, SQL_MERGE_UPDATE)},
        {"numTargetRowsMatchedDeleted", rows_of(&m->matched, SQL_MERGE_DELETE)},
        {"numTargetRowsNotMatchedBySourceUpdated", rows_of(by_source, SQL_MERGE_UPDATE)},
        {"numTargetRowsNotMatchedBySourceDeleted", rows_of(by_source, SQL_MERGE_DELETE)},
        {"materializeSourceTimeMs", source_ms},
    };
    for (size_t i = 0; i < COUNT_OF(metrics); i++)
        txn_change_metric(m->command->mem, &w->change, metrics[i].name, metrics[i].value);
    row_edit_metrics(&m->edit, true);
}

static silt_status merge_rows(merge_run *m, writing *w, silt_error *err) {
    row_pass *passes[] = {[SQL_MATCHED] = &m->matched,
                          [SQL_NOT_MATCHED] = &m->not_matched,
                          [SQL_NOT_MATCHED_BY_SOURCE] = &m->not_matched_by_source};
    for (sql_merge_case when = 0; when < COUNT_OF(passes); when++)
        TRY(merge_add_clauses(w, m->label, &m->bound, &m->source, when, passes[when], err));
    TRY(row_edit_begin(w, &m->edit, err));
    TRY(merge_source_rows(m, err));
    TRY(merge_unmatched_targets(m, err));
    return row_edit_apply(&m->edit, err);
}

silt_status command_merge(command *c, const sql_statement *statement, silt_error *err) {
    session_table table;
    merge_run m = {.command = c, .label = sql_table_label(&statement->target)};
    TRY(command_write_table(c, &statement->target, &table, err));
    m.target_columns = &snapshot_schema(table.snapshot)->fields;
    TRY(bind_merge(&m, statement, err));
    int64_t started = clock_steady_ms();
    TRY(read_source(&m, err));
    int64_t source_ms = clock_steady_ms() - started;

    table_definition *evolved = NULL;
    if (m.bound.evolve_schema)
        TRY(merge_evolve(c, &table, m.label, &m.bound, &m.source, &evolved, err));
    writing w;
    TRY(writing_begin(c, &table, evolved, &w, err));
    TRY(merge_rows(&m, &w, err));
    w.change.operation = "MERGE";
    merge_describe(c->mem, &statement->merge, &w.change);
    record_metrics(&m, source_ms);
    return writing_stage(&w, err);
}
