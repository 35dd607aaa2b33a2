/* Reports on tables and catalogs, and the statements that maintain a table. */
#include "sql/parse/grammar.h"

#include "protocol/scalar.h"

#include <math.h>

/* Takes `words` if a table follows. Otherwise the last of them is itself the name of a table. */
static bool accept_before_table(parser *p, const char *words) {
    parser ahead = *p;
    if (!parser_accept(&ahead, words) ||
        (!parser_at_plain_name(&ahead) && ahead.token.kind != TOKEN_STRING) ||
        parser_at_as_of(&ahead))
        return false;
    *p = ahead;
    return true;
}

/* Takes SCHEMA unless it is itself the name of a table, which one of `clauses` then follows. */
static bool accept_schema(parser *p, const char *clauses) {
    sql_token next = parser_peek(p);
    return sql_token_is_name(next) && !sql_token_in(next, clauses) && parser_accept(p, "SCHEMA");
}

static silt_status parse_table_at(parser *p, sql_statement *s) {
    TRY(parse_target(p, s));
    return parser_table_as_of(p, &s->target.as_of);
}

silt_status parse_describe(parser *p, sql_statement *s) {
    if (accept_before_table(p, "EXTENDED") || accept_before_table(p, "TABLE EXTENDED")) {
        s->kind = SQL_DESCRIBE_EXTENDED;
        return parse_table_at(p, s);
    }
    /* With no table after it, the word is itself the name of a table. */
    sql_token next = parser_peek(p);
    if (!sql_token_is_name(next) && next.kind != TOKEN_STRING) return SILT_OK;
    if (parser_accept(p, "HISTORY")) s->kind = SQL_DESCRIBE_HISTORY;
    else if (parser_accept(p, "DETAIL")) s->kind = SQL_DESCRIBE_DETAIL;
    else if (parser_accept(p, "VERSIONS")) s->kind = SQL_DESCRIBE_VERSIONS;
    else return SILT_OK;
    if (s->kind == SQL_DESCRIBE_HISTORY && accept_schema(p, "LIMIT"))
        s->kind = SQL_DESCRIBE_SCHEMA_HISTORY;
    TRY(parse_target(p, s));
    s->limit = -1;
    if (s->kind == SQL_DESCRIBE_DETAIL || !parser_accept(p, "LIMIT")) return SILT_OK;
    parser at_limit = *p;
    TRY(parser_integer(p, &s->limit));
    return s->limit >= 0 ? SILT_OK : parser_fail(&at_limit, "a limit that is not negative");
}

static silt_status parse_show_partitions(parser *p, sql_statement *s) {
    s->kind = SQL_SHOW_PARTITIONS;
    TRY(parse_table_at(p, s));
    return parser_accept(p, "PARTITION") ? parser_options(p, &s->arguments) : SILT_OK;
}

silt_status parse_show(parser *p, sql_statement *s) {
    if (accept_before_table(p, "PARTITIONS")) return parse_show_partitions(p, s);
    if (parser_accept(p, "CREATE VIEW") || parser_accept(p, "CREATE MACRO")) {
        s->kind = SQL_SHOW_CREATE_DEFINITION;
        s->show.macros = sql_token_is(p->previous, "MACRO");
        return parse_target(p, s);
    }
    s->show.all = parser_accept(p, "ALL");
    if (parser_accept(p, "TABLES") || (s->show.all && p->token.kind == TOKEN_END))
        s->kind = SQL_SHOW_TABLES;
    else if (parser_accept_any(p, "SCHEMAS NAMESPACES")) s->kind = SQL_SHOW_SCHEMAS;
    else if (parser_accept_any(p, "DATABASES CATALOGS")) s->kind = SQL_SHOW_DATABASES;
    else if (!s->show.all && !sql_token_is(parser_peek(p), ".") &&
             parser_accept_any(p, "VIEWS MACROS"))
        s->kind = SQL_SHOW_DEFINITIONS;
    else return SILT_OK;
    s->show.macros = sql_token_is(p->previous, "MACROS");
    s->show.catalogs = sql_token_is(p->previous, "CATALOGS");
    if (parser_accept_any(p, "FROM IN")) TRY(parse_target(p, s));
    if (parser_accept(p, "LIKE") || p->token.kind == TOKEN_STRING)
        return parser_string(p, &s->show.like);
    return SILT_OK;
}

silt_status parse_show_pragma(parser *p, sql_statement *s) {
    s->show.all = sql_token_is(p->previous, "SHOW_TABLES_EXPANDED");
    parser_accept(p, "( )");
    return SILT_OK;
}

silt_status parse_show_properties(parser *p, sql_statement *s) {
    TRY(parse_target(p, s));
    if (!parser_accept(p, "(")) return SILT_OK;
    TRY(parser_key(p, &s->property));
    return parser_expect(p, ")");
}

silt_status parse_explain_retention(parser *p, sql_statement *s) {
    TRY(parse_target(p, s));
    if (parser_accept(p, "AT TIMESTAMP")) {
        s->at.kind = SQL_AS_OF_TIMESTAMP;
        return parser_span(p, "", &s->at.expression);
    }
    parser at_clause = *p;
    TRY(parser_as_of(p, &s->at));
    return s->at.kind == SQL_AS_OF_VERSION ? parser_fail(&at_clause, "AT TIMESTAMP") : SILT_OK;
}

silt_status parse_checkpoint(parser *p, sql_statement *s) {
    if (p->token.kind != TOKEN_END) return parse_target(p, s);
    s->kind = SQL_OTHER;
    return SILT_OK;
}

silt_status parse_optimize(parser *p, sql_statement *s) {
    sql_optimize *optimize = &s->optimize;
    parser_accept(p, "TABLE");
    TRY(parse_target(p, s));
    optimize->full = parser_accept(p, "FULL");
    if (parser_accept(p, "WHERE")) TRY(parser_span(p, "ZORDER", &optimize->where));
    return parser_accept(p, "ZORDER BY") ? parser_paths(p, &optimize->zorder_by) : SILT_OK;
}

silt_status parse_reorg(parser *p, sql_statement *s) {
    parser_accept(p, "TABLE");
    TRY(parse_target(p, s));
    if (parser_accept(p, "WHERE")) TRY(parser_span(p, "APPLY", &s->optimize.where));
    return parser_accept(p, "APPLY ( PURGE )") ? SILT_OK : parser_fail(p, "APPLY (PURGE)");
}

static silt_status parse_retain(parser *p, sql_vacuum *vacuum) {
    const data_type real = {.kind = TYPE_DOUBLE};
    scalar hours;
    if (vacuum->has_retain || p->token.kind != TOKEN_NUMBER ||
        !scalar_parse(&real, p->token.text, &hours) || !isfinite(hours.real))
        return parser_fail(p, "one number of hours, zero or more");
    parser_advance(p);
    vacuum->has_retain = true;
    vacuum->retain_hours = hours.real;
    return parser_accept_any(p, "HOURS HOUR") ? SILT_OK : parser_fail(p, "HOURS");
}

silt_status parse_vacuum(parser *p, sql_statement *s) {
    sql_vacuum *vacuum = &s->vacuum;
    if (p->token.kind == TOKEN_END || sql_token_in(p->token, "( ANALYZE ANALYSE FULL VERBOSE")) {
        s->kind = SQL_OTHER;
        return SILT_OK;
    }
    if (accept_schema(p, "LITE FULL LOG DRY RETAIN")) s->kind = SQL_VACUUM_SCHEMA;
    else parser_accept(p, "TABLE");
    TRY(parse_target(p, s));
    while (p->token.kind != TOKEN_END) {
        bool has_mode = s->kind == SQL_VACUUM_SCHEMA || vacuum->lite || vacuum->full || vacuum->log;
        if (!has_mode && parser_accept(p, "LITE")) vacuum->lite = true;
        else if (!has_mode && parser_accept(p, "FULL")) vacuum->full = true;
        else if (!has_mode && parser_accept(p, "LOG")) vacuum->log = true;
        else if (parser_accept(p, "DRY RUN")) vacuum->dry_run = true;
        else if (parser_accept(p, "RETAIN")) TRY(parse_retain(p, vacuum));
        else if (s->kind == SQL_VACUUM_SCHEMA) return parser_fail(p, "RETAIN n HOURS or DRY RUN");
        else return parser_fail(p, "one of LITE, FULL and LOG, or RETAIN n HOURS, or DRY RUN");
    }
    return SILT_OK;
}

silt_status parse_restore(parser *p, sql_statement *s) {
    if (accept_schema(p, "TO VERSION TIMESTAMP FOR AT SYSTEM_VERSION SYSTEM_TIME"))
        s->kind = SQL_RESTORE_SCHEMA;
    else parser_accept(p, "TABLE");
    TRY(parse_target(p, s));
    parser_accept(p, "TO");
    TRY(parser_as_of(p, &s->at));
    return s->at.kind != SQL_AS_OF_NONE ? SILT_OK
                                        : parser_fail(p, "TO VERSION AS OF or TO TIMESTAMP AS OF");
}

silt_status parse_fsck(parser *p, sql_statement *s) {
    parser_accept(p, "TABLE");
    TRY(parse_target(p, s));
    s->dry_run = parser_accept(p, "DRY RUN");
    return SILT_OK;
}

silt_status parse_generate(parser *p, sql_statement *s) {
    if (!sql_token_is_name(p->token) ||
        !str_is_nocase(sql_token_value(p->mem, p->token), "symlink_format_manifest"))
        return parser_fail(p, "symlink_format_manifest");
    parser_advance(p);
    TRY(parser_expect(p, "FOR TABLE"));
    return parse_target(p, s);
}

silt_status parse_erase(parser *p, sql_statement *s) {
    TRY(parser_expect(p, "FROM"));
    TRY(parse_target(p, s));
    parser_alias(p, &s->target.alias);
    TRY(parser_expect(p, "WHERE"));
    const char *start = p->token.text.ptr;
    /* A column may be called "dry". */
    do TRY(parser_span(p, "DRY", &s->erase.where));
    while (sql_token_is(p->token, "DRY") && !parser_at(p, "DRY RUN"));
    s->erase.where = parser_since(p, start);
    s->erase.dry_run = parser_accept(p, "DRY RUN");
    return SILT_OK;
}

silt_status parse_maintain(parser *p, sql_statement *s) {
    if (parser_accept(p, "SCHEMA")) TRY(parse_target(p, s));
    else if (!parser_accept(p, "WAREHOUSE")) return parser_fail(p, "WAREHOUSE or SCHEMA");
    s->dry_run = parser_accept(p, "DRY RUN");
    return SILT_OK;
}
