#include "command/insert/returning.h"

#include "command/insert/new_rows.h"
#include "command/query/explain.h"
#include "sql/expression_text.h"
#include "sql/quote.h"

#define ACTION_COLUMN "merge_action"

/* DuckDB's own statement on an empty table names the columns, and refuses aggregates, windows and
 * subqueries. With none of those, the list can be bound again to no effect. */
static silt_status check_list(command *c, str table, returning *r, silt_error *err) {
    const char *label = sql_name(c->mem, r->label);
    str change = r->is_merge ? str_format(c->mem,
                                          "MERGE INTO %s AS %s USING (SELECT 1) AS _silt_source "
                                          "ON false WHEN MATCHED THEN DELETE",
                                          table.ptr, label)
                             : str_format(c->mem, "DELETE FROM %s AS %s", table.ptr, label);
    return engine_query(c->engine,
                        str_format(c->mem, "%s RETURNING %.*s", change.ptr, STR_ARG(r->list)),
                        c->mem, &r->shape, err);
}

silt_status returning_begin(command *c, const sql_statement *statement, const table_schema *schema,
                            returning *out, silt_error *err) {
    *out = (returning){.label = sql_table_label(&statement->target),
                       .is_merge = statement->kind == SQL_MERGE};
    if (!statement->returning.ptr) return SILT_OK;
    str list = sql_shorten_qualifiers(c->mem, statement->returning, &statement->target);
    if (out->is_merge && !fields_find(&schema->fields, STR(ACTION_COLUMN)))
        list = sql_drop_qualifier(c->mem, list, out->label, STR(ACTION_COLUMN));
    TRY(command_bind(c, list, &out->list, err));
    TRY(engine_hold(c->engine, err));

    str table = engine_scratch_table(c->engine);
    out->no_rows = str_format(c->mem, "FROM %s", table.ptr);
    TRY(engine_exec(c->engine,
                    str_format(c->mem, "CREATE TEMP TABLE %s AS %s LIMIT 0", table.ptr,
                               columns_as_nulls(c->mem, schema).ptr),
                    err));
    return check_list(c, table, out, err);
}

/* As an alias, the action can be named by the list, yet is no part of * or of the whole row. */
static str part_sql(arena *mem, const returning *r, const char *action, str rows) {
    return str_format(mem, "SELECT '%s' AS %s, %.*s FROM (%.*s) AS %s", action,
                      r->is_merge ? ACTION_COLUMN : "_silt_action", STR_ARG(r->list), STR_ARG(rows),
                      sql_name(mem, r->label));
}

void returning_add(command *c, returning *r, const char *action, str rows) {
    if (r->list.ptr) VEC_PUSH(c->mem, &r->parts, part_sql(c->mem, r, action, rows));
}

silt_status returning_answer(command *c, const returning *r, silt_error *err) {
    if (!r->list.ptr || explain_is_dry(c)) return SILT_OK;
    str rows = r->parts.count ? str_join(c->mem, r->parts.items, r->parts.count, " UNION ALL ")
                              : part_sql(c->mem, r, "", r->no_rows);
    /* By position, since columns may share a name. */
    strbuf list = {.mem = c->mem}, aliases = {.mem = c->mem};
    for (size_t i = 0; i < r->shape.column_count; i++) {
        strbuf_format(&list, "%s_silt_returned.c%zu AS %s", i ? ", " : "", i,
                      sql_name(c->mem, r->shape.names[i]));
        strbuf_format(&aliases, ", c%zu", i);
    }
    str query = str_format(c->mem, "SELECT %s FROM (%.*s) AS _silt_returned(action%s)",
                           strbuf_str(&list).ptr, STR_ARG(rows), strbuf_str(&aliases).ptr);
    if (c->explanation) return engine_exec(c->engine, query, err);
    arena_free(c->computed_memory);
    c->computed_memory = arena_new();
    return cursor_open(c->engine, query, false, c->computed_memory, &c->computed, err);
}
