/* A MERGE's clauses: their columns, the schema and the matches that they need, and their record. */
#include "command/rows/merge.h"
#include "command/rows/row_values.h"
#include "sql/quote.h"

static bool sets_columns(const sql_merge_clause *clause) {
    return clause->action == SQL_MERGE_UPDATE || clause->action == SQL_MERGE_INSERT;
}

static bool sets_column(const field_list *columns, str label, const sql_merge *merge, str name) {
    for (size_t i = 0; i < merge->clauses.count; i++) {
        const sql_merge_clause *clause = &merge->clauses.items[i];
        if (sets_columns(clause) && clause->columns == SQL_COLUMNS_BY_NAME) return true;
        for (size_t a = 0; a < clause->assignments.count; a++) {
            str_list path = assignment_path(columns, label, &clause->assignments.items[a]);
            if (path.count && str_eq_nocase(path.items[0], name)) return true;
        }
    }
    return false;
}

silt_status merge_evolve(command *c, const session_table *table, str label, const sql_merge *merge,
                         const merge_source *source, table_definition **out, silt_error *err) {
    const field_list *columns = &snapshot_schema(table->snapshot)->fields;
    row_source used = {0};
    for (size_t i = 0; i < source->rows.columns.count; i++)
        if (sets_column(columns, label, merge, source->rows.columns.items[i].name))
            VEC_PUSH(c->mem, &used.columns, source->rows.columns.items[i]);
    return writing_merge_schema(c, table, &used, out, err);
}

static void add_assignment(arena *mem, sql_assignments *list, str column, str value) {
    sql_assignment assignment = {.value = value};
    VEC_PUSH(mem, &assignment.path, column);
    VEC_PUSH(mem, list, assignment);
}

static str source_value(arena *mem, const merge_source *source, str column) {
    return str_format(mem, "%s.%s", sql_name(mem, source->label), sql_name(mem, column));
}

static silt_status spell_by_name(const writing *w, const sql_merge *merge,
                                 const sql_merge_clause *clause, const merge_source *source,
                                 sql_assignments *out, silt_error *err) {
    arena *mem = w->command->mem;
    bool inserts = clause->action == SQL_MERGE_INSERT;
    for (size_t i = 0; i < w->target.schema->fields.count; i++) {
        const schema_field *column = &w->target.schema->fields.items[i];
        if (!inserts && field_has(column, FIELD_IDENTITY_START)) continue; /* a row keeps it */
        if (merge_source_column(source, column->name)) {
            add_assignment(mem, out, column->name, source_value(mem, source, column->name));
            continue;
        }
        if (!clause->star || merge->evolve_schema || field_is_computed(column) ||
            (inserts && field_has(column, FIELD_DEFAULT)))
            continue;
        return error_set(
            err, SILT_INVALID,
            "List the columns, or write BY NAME in place of * to pass over those that "
            "the source lacks.",
            "%s * needs every column of table \"%.*s\", and the source has no \"%.*s\"",
            inserts ? "INSERT" : "UPDATE SET", STR_ARG(w->target.name), STR_ARG(column->name));
    }
    return SILT_OK;
}

/* The source's columns, or a VALUES list, go to the table's in order. */
static silt_status spell_by_position(const writing *w, const sql_merge_clause *clause,
                                     const merge_source *source, sql_assignments *out,
                                     silt_error *err) {
    arena *mem = w->command->mem;
    bool listed = clause->columns == SQL_COLUMNS_LISTED;
    size_t count = listed ? clause->assignments.count : source->rows.columns.count;
    str_list columns = columns_by_position(mem, w->target.schema, count);
    if (columns.count != count)
        return error_set(err, SILT_INVALID, "Name the columns in the clause.",
                         "table \"%.*s\" has %zu columns, but a MERGE clause gives it %zu values",
                         STR_ARG(w->target.name), columns.count, count);
    for (size_t i = 0; i < count; i++)
        add_assignment(mem, out, columns.items[i],
                       listed ? clause->assignments.items[i].value
                              : source_value(mem, source, source->rows.columns.items[i].name));
    return SILT_OK;
}

static silt_status clause_values(const row_edit *edit, str label, const sql_merge *merge,
                                 const sql_merge_clause *clause, const merge_source *source,
                                 str **out, silt_error *err) {
    const writing *w = edit->writing;
    const sql_assignments *listed = &clause->assignments;
    sql_assignments spelled = {0};
    if (clause->columns == SQL_COLUMNS_BY_NAME)
        TRY(spell_by_name(w, merge, clause, source, &spelled, err));
    else if (clause->columns == SQL_COLUMNS_BY_POSITION ||
             (listed->count && listed->items[0].path.count == 0))
        TRY(spell_by_position(w, clause, source, &spelled, err));
    else spelled = *listed;
    return clause->action == SQL_MERGE_INSERT
               ? values_of_insert(w, label, &spelled, out, err)
               : values_of_update(w, label, &spelled, edit->assigned, out, err);
}

silt_status merge_add_clauses(const row_edit *edit, str label, const sql_merge *merge,
                              const merge_source *source, sql_merge_case when, row_pass *pass,
                              silt_error *err) {
    for (size_t i = 0; i < merge->clauses.count; i++) {
        const sql_merge_clause *clause = &merge->clauses.items[i];
        if (clause->when != when) continue;
        if (pass->clauses.count && !pass->clauses.items[pass->clauses.count - 1].condition.ptr)
            return error_set(err, SILT_INVALID, "Add a condition to the earlier one: WHEN ... AND.",
                             "only the last MERGE clause of its kind may leave out its condition, "
                             "since no row gets past it");
        str *values = NULL;
        if (sets_columns(clause))
            TRY(clause_values(edit, label, merge, clause, source, &values, err));
        VEC_PUSH(edit->writing->command->mem, &pass->clauses,
                 (row_clause){.condition = clause->condition,
                              .action = clause->action,
                              .values = values,
                              .message = clause->message});
    }
    return SILT_OK;
}

const source_column *merge_source_column(const merge_source *source, str name) {
    for (size_t i = 0; i < source->rows.columns.count; i++)
        if (str_eq_nocase(source->rows.columns.items[i].name, name))
            return &source->rows.columns.items[i];
    return NULL;
}

static str describe_clauses(arena *mem, const sql_merge *merge, sql_merge_case when) {
    static const char *const actions[] = {[SQL_MERGE_UPDATE] = "update",
                                          [SQL_MERGE_DELETE] = "delete",
                                          [SQL_MERGE_INSERT] = "insert",
                                          [SQL_MERGE_NOTHING] = "nothing",
                                          [SQL_MERGE_ERROR] = "error"};
    str_list entries = {0};
    for (size_t i = 0; i < merge->clauses.count; i++) {
        const sql_merge_clause *clause = &merge->clauses.items[i];
        if (clause->when != when) continue;
        str_pairs members = {0};
        if (clause->condition.ptr)
            str_pairs_set(mem, &members, STR("predicate"), clause->condition);
        str_pairs_set(mem, &members, STR("actionType"), str_from(actions[clause->action]));
        strbuf entry = {.mem = mem};
        json_quote_pairs(&entry, &members);
        VEC_PUSH(mem, &entries, strbuf_str(&entry));
    }
    return str_format(mem, "[%.*s]", STR_ARG(str_join(mem, entries.items, entries.count, ",")));
}

void merge_describe(arena *mem, const sql_merge *merge, txn_change *change) {
    static const char *const keys[] = {[SQL_MATCHED] = "matchedPredicates",
                                       [SQL_NOT_MATCHED] = "notMatchedPredicates",
                                       [SQL_NOT_MATCHED_BY_SOURCE] =
                                           "notMatchedBySourcePredicates"};
    str on = merge->on;
    const str_list *columns = &merge->using_columns;
    if (!on.ptr)
        on = str_format(mem, "USING (%s)", str_join(mem, columns->items, columns->count, ", ").ptr);
    txn_change_list(mem, change, "predicate", &on, 1);
    for (sql_merge_case when = 0; when < COUNT_OF(keys); when++)
        str_pairs_set(mem, &change->parameters, str_from(keys[when]),
                      describe_clauses(mem, merge, when));
}

static bool spark_takes_several_matches(const sql_merge *merge, const row_pass *matched) {
    if (matched->clauses.count == 1) {
        const row_clause *only = &matched->clauses.items[0];
        return only->action == SQL_MERGE_DELETE && !only->condition.ptr;
    }
    for (size_t i = 0; i < merge->clauses.count; i++)
        if (merge->clauses.items[i].when != SQL_NOT_MATCHED) return false;
    return true;
}

silt_status merge_check_pairs_as_spark(const writing *w, const sql_merge *merge,
                                       const row_pass *matched, silt_error *err) {
    if (!matched->table.ptr || spark_takes_several_matches(merge, matched)) return SILT_OK;
    str repeated = str_format(w->command->mem,
                              "SELECT count(*) FROM (SELECT 1 FROM %s GROUP BY " SCAN_FILE
                              ", " SCAN_ROW " HAVING count(*) > 1)",
                              matched->table.ptr);
    int64_t rows = 0;
    TRY(engine_query_int(w->command->engine, repeated, &rows, err));
    if (rows == 0) return SILT_OK;
    return error_set(err, SILT_INVALID,
                     "Keep one source row for each key, or move the clause's condition into ON.",
                     "multiple source rows matched the same row of table \"%.*s\", which the "
                     "Spark dialect refuses whatever the clauses' conditions are",
                     STR_ARG(w->target.name));
}
