/* A MERGE runs several queries, each behind the statement's WITH. A CTE that more than one of them
 * may use is computed first, so that all see the same rows. */
#include "command/query/explain.h"
#include "command/rows/merge.h"
#include "sql/expression_text.h"
#include "sql/marks.h"
#include "sql/quote.h"
#include "sql/with.h"

/* A query is a bit: one for each kind of clause, and this. */
enum { SOURCE_QUERY = 1 << (SQL_NOT_MATCHED_BY_SOURCE + 1) };

static bool clause_mentions(arena *mem, const sql_merge_clause *clause, str name) {
    for (size_t i = 0; i < clause->assignments.count; i++)
        if (sql_mentions_alone(mem, clause->assignments.items[i].value, name)) return true;
    return sql_mentions_alone(mem, clause->condition, name) ||
           sql_mentions_alone(mem, clause->message, name);
}

static unsigned queries_that_mention(arena *mem, const sql_merge *merge, str name) {
    unsigned queries = sql_mentions_alone(mem, merge->source, name) ? SOURCE_QUERY : 0;
    if (sql_mentions_alone(mem, merge->on, name)) queries |= 1U << SQL_MATCHED;
    for (size_t i = 0; i < merge->clauses.count; i++)
        if (clause_mentions(mem, &merge->clauses.items[i], name))
            queries |= 1U << merge->clauses.items[i].when;
    return queries;
}

silt_status merge_share_ctes(command *c, const sql_merge *merge, str used, str *clause,
                             silt_error *err) {
    if (explain_is_dry(c)) return SILT_OK;
    sql_with with = sql_split_with(c->mem, sql_unmarked(c->mem, *clause, NULL));
    sql_cte *ctes = with.ctes.items;
    unsigned *users = NEW_ARRAY(c->mem, unsigned, with.ctes.count);
    for (size_t i = with.ctes.count; i-- > 0;) {
        users[i] = queries_that_mention(c->mem, merge, ctes[i].name);
        for (size_t later = i + 1; later < with.ctes.count; later++)
            if ((users[later] & ~users[i]) &&
                sql_mentions_alone(c->mem, ctes[later].definition, ctes[i].name))
                users[i] |= users[later];
    }
    for (size_t i = 0; i < with.ctes.count; i++) {
        if (__builtin_popcount(users[i]) < 2) continue;
        const char *name = sql_name(c->mem, ctes[i].name);
        str table, query = str_format(c->mem, "%.*s FROM %s", STR_ARG(*clause), name);
        row_source bound;
        TRY(source_bind(c->engine, query, (source_use){.wanted = used}, &bound, err));
        TRY(explain_keep_rows(c, bound.query, &table, err));
        ctes[i].definition =
            str_format(c->mem, "%s AS NOT MATERIALIZED (FROM %s)", name, table.ptr);
        *clause = sql_mark_users(c->mem, sql_join_with(c->mem, &with));
    }
    return SILT_OK;
}
