#include "command/pieces/piece_change.h"

#include "command/pieces/piece_source.h"
#include "engine/moment.h"
#include "sql/expression_text.h"

bool piece_is_change(const sql_statement *statement) {
    return statement->kind == SQL_DELETE || statement->kind == SQL_UPDATE ||
           statement->kind == SQL_MERGE;
}

bool piece_has_role(const sql_statement *statement, share_role role) {
    if (statement->kind != SQL_MERGE) return role == SHARE_TARGET;
    for (size_t i = 0; i < statement->merge.clauses.count; i++)
        if ((statement->merge.clauses.items[i].when == SQL_NOT_MATCHED) == (role == SHARE_SOURCE))
            return true;
    return false;
}

static void add_values(arena *mem, str_list *list, const sql_assignments *assignments) {
    for (size_t i = 0; i < assignments->count; i++)
        VEC_PUSH(mem, list, assignments->items[i].value);
}

/* Some may be absent. */
static str_list expressions_of(arena *mem, const sql_statement *statement) {
    str_list list = {0};
    if (statement->kind != SQL_MERGE) {
        VEC_PUSH(mem, &list, statement->change.where);
        add_values(mem, &list, &statement->change.assignments);
        return list;
    }
    VEC_PUSH(mem, &list, statement->merge.on);
    for (size_t i = 0; i < statement->merge.clauses.count; i++) {
        const sql_merge_clause *clause = &statement->merge.clauses.items[i];
        VEC_PUSH(mem, &list, clause->condition);
        VEC_PUSH(mem, &list, clause->message);
        add_values(mem, &list, &clause->assignments);
    }
    return list;
}

static silt_status refuse(const char *what, silt_error *err) {
    return error_set(err, SILT_UNSUPPORTED, "Leave that out, or run the statement in one process.",
                     "a DELETE, UPDATE or MERGE cannot be cut into pieces if it has %s", what);
}

/* Functions that a worker lacks, or that would quietly give it other values. */
#define SESSION_FUNCTIONS                                                                          \
    "SELECT function_name FROM duckdb_functions() WHERE NOT internal AND function_type = 'macro' " \
    "UNION VALUES ('getvariable'), ('current_setting'), ('nextval'), ('currval')"

static silt_status check_expression(arena *mem, str text, const engine_rows *functions,
                                    silt_error *err) {
    sql_references references;
    TRY(sql_find_references(mem, str_format(mem, "SELECT (%.*s\n)", STR_ARG(text)), &references,
                            err));
    if (references.list.count) return refuse("a subquery that reads a table", err);
    for (size_t i = 0; i < functions->row_count; i++) {
        str name = functions->cells[i];
        if (sql_mentions(mem, text, name))
            return refuse(str_format(mem, "%.*s, which belongs to this session", STR_ARG(name)).ptr,
                          err);
    }
    return SILT_OK;
}

silt_status piece_check_change(command *c, const sql_statement *statement, silt_error *err) {
    TRY(sql_deferred_error(statement, err));
    bool is_merge = statement->kind == SQL_MERGE;
    if (statement->with.ptr) return refuse("a leading WITH", err);
    if (statement->returning.ptr) return refuse("RETURNING", err);
    if (is_merge && statement->merge.evolve_schema) return refuse("SCHEMA EVOLUTION", err);
    if (!is_merge && statement->change.from.ptr) return refuse("a join by FROM or USING", err);
    engine_rows functions;
    TRY(engine_query(c->engine, STR(SESSION_FUNCTIONS), c->mem, &functions, err));
    str_list expressions = expressions_of(c->mem, statement);
    for (size_t i = 0; i < expressions.count; i++)
        if (expressions.items[i].ptr)
            TRY(check_expression(c->mem, expressions.items[i], &functions, err));
    return SILT_OK;
}

silt_status piece_change(command *c, const sql_statement *statement, const piece *p,
                         session_table *table, row_share *share, writing *out, silt_error *err) {
    if (!piece_is_change(statement))
        return error_set(err, SILT_INVALID, NULL, "the piece has no rows to change");
    TRY(engine_hold(c->engine, err));
    TRY(engine_set_now(c->engine, p->now, err));
    if (statement->kind == SQL_DELETE) return delete_change(c, statement, table, share, out, err);
    if (statement->kind == SQL_UPDATE) return update_change(c, statement, table, share, out, err);
    TRY(piece_source_open(c, &p->source, share, err));
    share->others_may_mark = share->role == SHARE_SOURCE && piece_has_role(statement, SHARE_TARGET);
    return merge_change(c, statement, table, share, out, err);
}
