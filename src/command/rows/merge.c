/* MERGE, in up to three passes: the matched pairs, the source rows in no pair, and the target rows
 * in no pair. Each pass sees only the columns that its clauses may name, and skips files by its own
 * conditions. */
#include "command/rows/merge.h"

#include "base/clock.h"
#include "command/commands.h"
#include "command/query/explain.h"
#include "command/rows/clause_groups.h"
#include "command/rows/row_patch.h"
#include "engine/expression.h"
#include "sql/expression_text.h"
#include "sql/quote.h"

enum { ROW_BITS = 36 }; /* enough to number the rows of any file */

typedef struct {
    command *command;
    row_share *share; /* may be NULL */
    str label;
    const field_list *target_columns;
    sql_merge bound;
    statement_spans spans;
    str used_names;
    merge_source source;
    row_edit edit;
    row_pass matched, not_matched, not_matched_by_source;
} merge_run;

/* SQL that names the source's columns that the statement uses; absent if it uses them all. */
static str find_used_names(const merge_run *m) {
    arena *mem = m->command->mem;
    strbuf names = {.mem = mem};
    str label = m->bound.source_label;
    /* The source and the CTEs may use a CTE that is kept first. */
    strbuf_format(&names, "%.*s\n%.*s", STR_ARG(m->spans.with), STR_ARG(m->bound.source));
    for (size_t i = 0; i < m->spans.expressions.count; i++) {
        str expression = *m->spans.expressions.items[i];
        if (label.ptr && sql_mentions_alone(mem, expression, label)) return STR_NULL;
        strbuf_format(&names, "\n%.*s", STR_ARG(expression));
    }
    bool takes_by_name = false;
    for (size_t i = 0; i < m->bound.clauses.count; i++) {
        sql_merge_columns columns = m->bound.clauses.items[i].columns;
        if (columns == SQL_COLUMNS_BY_POSITION) return STR_NULL;
        takes_by_name |= columns == SQL_COLUMNS_BY_NAME;
    }
    if (takes_by_name && m->bound.evolve_schema) return STR_NULL;
    for (size_t i = 0; takes_by_name && i < m->target_columns->count; i++)
        strbuf_format(&names, "\n%s", sql_name(mem, m->target_columns->items[i].name));
    return strbuf_str(&names);
}

static silt_status bind_merge(merge_run *m, const sql_statement *statement, silt_error *err) {
    arena *mem = m->command->mem;
    const sql_merge *merge = &statement->merge;
    m->bound = *merge;
    m->bound.clauses.items = NEW_ARRAY(mem, sql_merge_clause, merge->clauses.count);
    m->spans = (statement_spans){.target = &statement->target, .with = statement->with};
    if (!m->share) m->spans.from = merge->source;
    VEC_PUSH(mem, &m->spans.expressions, &m->bound.on);
    for (size_t i = 0; i < merge->clauses.count; i++) {
        sql_merge_clause *clause = &m->bound.clauses.items[i];
        *clause = merge->clauses.items[i];
        VEC_PUSH(mem, &m->spans.expressions, &clause->condition);
        VEC_PUSH(mem, &m->spans.expressions, &clause->message);
        spans_add_assignments(mem, &m->spans, &clause->assignments);
    }
    TRY(spans_bind(m->command, &m->spans, err));
    m->used_names = find_used_names(m);
    return merge_share_ctes(m->command, merge, m->used_names, &m->spans.with, err);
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

static bool may_name_source_row(const merge_run *m) {
    str label = m->source.label;
    if (merge_source_column(&m->source, label) || fields_find(m->target_columns, label))
        return false;
    for (size_t i = 0; i < m->spans.expressions.count; i++)
        if (sql_mentions_alone(m->command->mem, *m->spans.expressions.items[i], label)) return true;
    return false;
}

/* A label that stands alone, as in to_json(s), is the row, and DuckDB would put SOURCE_ROW in that.
 * It prefers a column of the same name, though, so the source gets one with only its own. */
static const char *labelled_source(const merge_run *m, const char *rows) {
    arena *mem = m->command->mem;
    const char *label = sql_name(mem, m->source.label);
    if (!may_name_source_row(m)) return str_format(mem, "%s AS %s", rows, label).ptr;
    strbuf fields = {.mem = mem};
    for (size_t i = 0; i < m->source.rows.columns.count; i++) {
        const char *name = sql_name(mem, m->source.rows.columns.items[i].name);
        strbuf_format(&fields, "%s%s := _silt_rows.%s", i ? ", " : "", name, name);
    }
    return str_format(mem, "(SELECT *, struct_pack(%s) AS %s FROM %s AS _silt_rows) AS %s",
                      strbuf_str(&fields).ptr, label, rows, label)
        .ptr;
}

/* A dry EXPLAIN reads the source too, if that has no effects: its keys choose the target's files.
 */
static silt_status keep_source(command *c, const row_source *bound, str *table, int64_t *count,
                               silt_error *err) {
    if (!explain_is_dry(c)) {
        TRY(explain_keep_rows(c, bound->query, table, err));
        return engine_query_int(
            c->engine, str_format(c->mem, "SELECT count(*) FROM %s", table->ptr), count, err);
    }
    *table = engine_scratch_table(c->engine);
    str fill = str_format(c->mem, "CREATE TEMP TABLE %s AS %.*s%s", table->ptr,
                          STR_ARG(bound->query), bound->repeatable ? "" : " LIMIT 0");
    TRY(engine_query_int(c->engine, fill, count, err));
    if (!bound->repeatable) *count = -1;
    return SILT_OK;
}

/* `rows` can follow FROM, and has just the source's columns. */
static silt_status describe_source(merge_run *m, const char *rows, silt_error *err) {
    command *c = m->command;
    merge_source *source = &m->source;
    source->label = m->bound.source_label.ptr ? m->bound.source_label : STR("unnamed_source");
    source->scope = str_format(c->mem, "(FROM %s) AS %s", rows, sql_name(c->mem, source->label));
    return source_describe(c->engine, str_format(c->mem, "FROM %s", rows), &source->rows, err);
}

static silt_status read_source(merge_run *m, silt_error *err) {
    command *c = m->command;
    str table, query = str_format(c->mem, "%.*s SELECT * FROM %.*s", STR_ARG(m->spans.with),
                                  STR_ARG(m->spans.from));
    row_source given;
    TRY(source_bind(c->engine, query, (source_use){.wanted = m->used_names}, &given, err));
    TRY(keep_source(c, &given, &table, &m->source.count, err));
    TRY(describe_source(m, table.ptr, err));
    /* In the kept rows, a column that has only NULL is an INTEGER, which a new one must not be. */
    for (size_t i = 0; i < given.columns.count; i++)
        m->source.rows.columns.items[i].new_type = given.columns.items[i].new_type;
    m->source.from = labelled_source(m, numbered_rows(c->mem, table, &m->source));
    return SILT_OK;
}

/* Files give the same rows every time, so they are joined where they are. */
static silt_status open_shared_source(merge_run *m, silt_error *err) {
    command *c = m->command;
    const char *files = scan_sql(m->share->source);
    str rest = str_format(c->mem, "%.*s FROM %s", STR_ARG(m->share->source_columns), files);
    TRY(describe_source(m, str_format(c->mem, "(SELECT %s)", rest.ptr).ptr, err));
    str numbered =
        str_format(c->mem, "(SELECT (" SCAN_FILE " << %d) + " SCAN_ROW " AS " SOURCE_ROW ", %s)",
                   ROW_BITS, rest.ptr);
    m->source.from = labelled_source(m, numbered.ptr);
    TRY(engine_query_int(c->engine, str_format(c->mem, "SELECT count(*) FROM %s", files),
                         &m->source.count, err));
    m->share->source_rows = m->source.count;
    return SILT_OK;
}

static str join_sql(const merge_run *m, const char *source, str on) {
    strbuf sql = {.mem = m->command->mem};
    strbuf_format(&sql, "JOIN %s ", source);
    if (m->bound.on.ptr) strbuf_format(&sql, "ON (%.*s)", STR_ARG(on));
    const str_list *columns = &m->bound.using_columns;
    for (size_t i = 0; i < columns->count; i++)
        strbuf_format(&sql, "%s%s%s", i ? ", " : "USING (", sql_name(sql.mem, columns->items[i]),
                      i + 1 == columns->count ? ")" : "");
    return strbuf_str(&sql);
}

/* The names that one kind of clause sees, for engine/expression.h. */
static str scope_of(const merge_run *m, sql_merge_case when) {
    if (when == SQL_NOT_MATCHED) return m->source.scope;
    str target = row_target_scope(m->edit.writing, m->label);
    if (when == SQL_NOT_MATCHED_BY_SOURCE) return target;
    return str_format(m->command->mem, "%s %s", target.ptr,
                      join_sql(m, m->source.scope.ptr, STR("true")).ptr);
}

/* Whether expressions can be evaluated a second time, to the same values and no effect. */
static silt_status can_repeat(const merge_run *m, sql_merge_case when, const str *texts,
                              size_t count, bool *out, silt_error *err) {
    command *c = m->command;
    expression_facts *facts = NEW_ARRAY(c->mem, expression_facts, count);
    TRY(expression_survey(c->engine, scope_of(m, when), texts, count, c->mem, facts, err));
    *out = true;
    for (size_t i = 0; i < count; i++) *out &= facts[i].is_plain && !facts[i].is_volatile;
    return SILT_OK;
}

/* An anti join with the matched pairs, of which a dry EXPLAIN or a survey has none. */
static str unpaired(const merge_run *m, const char *columns) {
    const char *pairs = m->matched.table.ptr;
    if (!pairs)
        pairs = "(SELECT range AS " SCAN_FILE ", range AS " SCAN_ROW ", range AS " SOURCE_ROW
                " FROM range(1))";
    return str_format(m->command->mem, "ANTI JOIN (SELECT %s FROM %s) AS _silt_pairs USING (%s)",
                      columns, pairs, columns);
}

/* The source is gone by the time of a later COMMIT, but its keys can be kept. */
static silt_status declare_join(const merge_run *m, const row_target *target, str join,
                                const merge_keys *keys, silt_error *err) {
    command *c = m->command;
    str rest = keys->condition.ptr ? str_format(c->mem, "WHERE %s", keys->condition.ptr) : STR_NULL;
    if (!session_in_transaction(c->session)) {
        bool repeatable = m->matched.repeatable || !m->bound.on.ptr;
        if (!repeatable) TRY(can_repeat(m, SQL_MATCHED, &m->bound.on, 1, &repeatable, err));
        if (repeatable) rest = join;
    }
    row_target_declare(target, rest);
    return SILT_OK;
}

/* The two passes that the source drives. */
static silt_status merge_source_rows(merge_run *m, silt_error *err) {
    command *c = m->command;
    merge_keys keys = {0};
    row_target target;
    /* The survey chose a share's files by the same keys. */
    if (!share_is(m->share, SHARE_TARGET))
        TRY(merge_find_keys(&m->edit, m->label, &m->bound, &m->source, &keys, err));
    TRY(row_target_open(&m->edit, &m->spans, m->label, keys.filter, &target, err));
    str join = join_sql(m, m->source.from, m->bound.on);
    m->matched.from = row_target_from(&target, join);
    m->matched.has_target = m->matched.has_source = true;
    TRY(row_pass_run(&target, &m->matched, err));
    if (c->is_spark) TRY(merge_check_pairs_as_spark(m->edit.writing, &m->bound, &m->matched, err));
    TRY(declare_join(m, &target, join, &keys, err));

    if (m->not_matched.clauses.count == 0) return SILT_OK;
    m->not_matched.has_source = true;
    m->not_matched.from = str_format(c->mem, "%s %s", m->source.from, unpaired(m, SOURCE_ROW).ptr);
    return row_pass_run(&target, &m->not_matched, err);
}

/* What a row must meet for any of the clauses to take it, so that files can be skipped; absent if
 * every row may. A lone clause gives its condition away. Those of several are evaluated again. */
static silt_status any_condition(const merge_run *m, row_pass *pass, str *out, silt_error *err) {
    arena *mem = m->command->mem;
    str_list conditions = {0};
    *out = STR_NULL;
    for (size_t i = 0; i < pass->clauses.count; i++) {
        if (!pass->clauses.items[i].condition.ptr) return SILT_OK;
        VEC_PUSH(mem, &conditions, pass->clauses.items[i].condition);
    }
    bool usable = conditions.count == 1;
    if (usable) pass->clauses.items[0].condition = STR_NULL;
    else
        TRY(can_repeat(m, SQL_NOT_MATCHED_BY_SOURCE, conditions.items, conditions.count, &usable,
                       err));
    if (usable)
        *out = str_format(mem, "(%s)",
                          str_join(mem, conditions.items, conditions.count, ") OR (").ptr);
    return SILT_OK;
}

static silt_status merge_unmatched_targets(merge_run *m, silt_error *err) {
    arena *mem = m->command->mem;
    row_pass *pass = &m->not_matched_by_source;
    if (pass->clauses.count == 0) return SILT_OK;
    statement_spans spans = {.with = m->spans.with, .expressions = m->spans.expressions};
    row_target target;
    str condition;
    TRY(row_target_open(&m->edit, &spans, m->label, NULL, &target, err));
    TRY(any_condition(m, pass, &condition, err));
    pass->has_target = true;
    pass->from =
        row_target_from(&target, str_format(mem, "%s %s", unpaired(m, SCAN_FILE ", " SCAN_ROW).ptr,
                                            row_target_where(&target, condition).ptr));
    TRY(row_pass_run(&target, pass, err));
    return row_target_declare_where(&target, condition, pass->repeatable, err);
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

/* Shares would not agree on which rows are matched. */
static silt_status check_join_repeats(const merge_run *m, silt_error *err) {
    bool repeats = true;
    if (m->bound.on.ptr) {
        expression_facts facts;
        TRY(expression_survey(m->command->engine, scope_of(m, SQL_MATCHED), &m->bound.on, 1,
                              m->command->mem, &facts, err));
        repeats = facts.is_plain ? !facts.is_volatile : m->matched.repeatable;
    }
    if (repeats) return SILT_OK;
    return error_set(err, SILT_UNSUPPORTED, "Compute such values in the source.",
                     "a MERGE cannot be cut into pieces if its ON clause has a volatile function, "
                     "such as random()");
}

static silt_status merge_rows(merge_run *m, writing *w, silt_error *err) {
    row_pass *passes[] = {[SQL_MATCHED] = &m->matched,
                          [SQL_NOT_MATCHED] = &m->not_matched,
                          [SQL_NOT_MATCHED_BY_SOURCE] = &m->not_matched_by_source};
    TRY(row_edit_begin(w, m->share, &m->edit, err));
    for (sql_merge_case when = 0; when < COUNT_OF(passes); when++) {
        if (share_is(m->share, when == SQL_NOT_MATCHED ? SHARE_TARGET : SHARE_SOURCE)) continue;
        TRY(merge_add_clauses(&m->edit, m->label, &m->bound, &m->source, when, passes[when], err));
        TRY(clauses_group(w, scope_of(m, when), passes[when], err));
    }
    bool deletes = false;
    for (size_t i = 0; i < m->bound.clauses.count; i++)
        deletes |= m->bound.clauses.items[i].action == SQL_MERGE_DELETE;
    patch_plan(&m->edit, deletes ? UPDATES_AND_DELETES : UPDATES_SOME_ROWS);
    TRY(merge_source_rows(m, err));
    if (share_is(m->share, SHARE_SURVEY)) TRY(check_join_repeats(m, err));
    TRY(merge_unmatched_targets(m, err));
    return row_edit_apply(&m->edit, err);
}

silt_status merge_change(command *c, const sql_statement *statement, session_table *table,
                         row_share *share, writing *w, silt_error *err) {
    merge_run m = {.command = c, .share = share, .label = sql_table_label(&statement->target)};
    m.target_columns = &snapshot_schema(table->snapshot)->fields;
    TRY(bind_merge(&m, statement, err));
    int64_t started = clock_steady_ms();
    TRY(share ? open_shared_source(&m, err) : read_source(&m, err));
    int64_t source_ms = clock_steady_ms() - started;

    table_definition *evolved = NULL;
    if (m.bound.evolve_schema)
        TRY(merge_evolve(c, table, m.label, &m.bound, &m.source, &evolved, err));
    TRY(writing_begin(c, table, evolved, w, err));
    TRY(returning_begin(c, statement, w->target.schema, &w->returned, err));
    TRY(merge_rows(&m, w, err));
    if (explain_is_dry(c)) return SILT_OK;
    TRY(row_edit_return(&m.edit, err));
    w->change.operation = "MERGE";
    merge_describe(c->mem, &statement->merge, &w->change);
    record_metrics(&m, source_ms);
    return SILT_OK;
}

silt_status command_merge(command *c, const sql_statement *statement, silt_error *err) {
    return row_statement_run(c, statement, merge_change, err);
}
