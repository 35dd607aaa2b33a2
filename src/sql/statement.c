#include "sql/expression_text.h"
#include "sql/parse/grammar.h"

static sql_rule parse_explain, parse_nothing;

/* The first whose words match is taken. */
static const struct {
    const char *words;
    sql_kind kind;
    sql_rule *parse;
} rules[] = {
    {"INSERT", SQL_INSERT, parse_insert},
    {"UPDATE EXTENSIONS", SQL_OTHER, parse_nothing},
    {"UPDATE", SQL_UPDATE, parse_update},
    {"DELETE", SQL_DELETE, parse_delete},
    {"MERGE", SQL_MERGE, parse_merge},
    {"TRUNCATE", SQL_TRUNCATE, parse_truncate},
    {"COPY INTO", SQL_COPY_INTO, parse_copy_into},
    {"COPY FROM DATABASE", SQL_OTHER, parse_nothing},
    {"COPY", SQL_COPY_FROM, parse_copy},
    {"CREATE", SQL_CREATE_TABLE, parse_create},
    {"REPLACE TABLE", SQL_CREATE_TABLE, parse_replace},
    {"DROP", SQL_DROP_TABLE, parse_drop},
    {"ALTER TABLE", SQL_ALTER_TABLE, parse_alter},
    {"ALTER SCHEMA", SQL_ALTER_SCHEMA, parse_alter_schema},
    {"COMMENT ON TABLE", SQL_ALTER_TABLE, parse_comment_on_table},
    {"COMMENT ON COLUMN", SQL_ALTER_TABLE, parse_comment_on_column},
    {"ATTACH", SQL_ATTACH, parse_attach},
    {"DETACH", SQL_DETACH, parse_detach},
    {"USE", SQL_USE, parse_use},
    {"BEGIN", SQL_BEGIN, parse_begin},
    {"START", SQL_BEGIN, parse_begin},
    {"COMMIT", SQL_COMMIT, parse_end},
    {"END", SQL_COMMIT, parse_end},
    {"ROLLBACK", SQL_ROLLBACK, parse_end},
    {"ABORT", SQL_ROLLBACK, parse_end},
    {"SET", SQL_SET, parse_set},
    {"RESET", SQL_SET, parse_reset},
    {"PREPARE", SQL_PREPARE, parse_prepare},
    {"EXECUTE", SQL_EXECUTE, parse_execute},
    {"DEALLOCATE", SQL_DEALLOCATE, parse_deallocate},
    {"EXPLAIN RETENTION", SQL_EXPLAIN_RETENTION, parse_explain_retention},
    {"EXPLAIN", SQL_EXPLAIN, parse_explain},
    {"FORCE INSTALL", SQL_LOAD_BUILT_IN, parse_load},
    {"INSTALL", SQL_LOAD_BUILT_IN, parse_load},
    {"LOAD", SQL_LOAD_BUILT_IN, parse_load},
    {"CALL", SQL_OTHER, parse_call},
    {"DESCRIBE", SQL_OTHER, parse_describe},
    {"DESC", SQL_OTHER, parse_describe},
    {"SHOW TBLPROPERTIES", SQL_SHOW_PROPERTIES, parse_show_properties},
    {"SHOW CREATE TABLE", SQL_SHOW_CREATE_TABLE, parse_target},
    {"SHOW", SQL_OTHER, parse_show},
    {"PRAGMA SHOW_TABLES", SQL_SHOW_TABLES, parse_show_pragma},
    {"PRAGMA SHOW_TABLES_EXPANDED", SQL_SHOW_TABLES, parse_show_pragma},
    {"FORCE CHECKPOINT", SQL_CHECKPOINT, parse_checkpoint},
    {"CHECKPOINT", SQL_CHECKPOINT, parse_checkpoint},
    {"OPTIMIZE", SQL_OPTIMIZE, parse_optimize},
    {"REORG", SQL_REORG, parse_reorg},
    {"VACUUM", SQL_VACUUM, parse_vacuum},
    {"RESTORE", SQL_RESTORE, parse_restore},
    {"CONVERT TO DELTA", SQL_CONVERT, parse_convert},
    {"FSCK REPAIR", SQL_FSCK, parse_fsck},
    {"GENERATE", SQL_GENERATE, parse_generate},
    {"ERASE", SQL_ERASE, parse_erase},
    {"MAINTAIN", SQL_MAINTAIN, parse_maintain},
};

static silt_status parse_nothing(parser *p, sql_statement *s) {
    (void)p;
    (void)s;
    return SILT_OK;
}

silt_status parse_target(parser *p, sql_statement *s) {
    TRY(parser_table(p, &s->target));
    /* The commands of the other kinds do not pass anything on to DuckDB. */
    switch (s->kind) {
    case SQL_CREATE_SCHEMA:
    case SQL_DROP_SCHEMA:
    case SQL_DROP_TABLE:
    case SQL_CREATE_TABLE:
    case SQL_ALTER_TABLE:
    case SQL_INSERT:
    case SQL_UPDATE:
    case SQL_DELETE:
    case SQL_TRUNCATE:
    case SQL_MERGE:
    case SQL_COPY_FROM:
    case SQL_VACUUM: p->may_defer = true; break;
    default: break;
    }
    return SILT_OK;
}

/* Passes over a WITH clause: it ends at a CTE's body that no comma follows. */
static str take_with_clause(parser *p) {
    const char *start = p->token.text.ptr;
    if (!parser_accept(p, "WITH")) return STR_NULL;
    while (p->token.kind != TOKEN_END) {
        bool is_body = sql_token_is(p->token, "(") && sql_token_in(p->previous, "AS MATERIALIZED");
        parser_skip(p);
        if (is_body && !sql_token_is(p->token, ",")) break;
    }
    return parser_since(p, start);
}

/* What cannot be followed is left for DuckDB to judge. */
static void take_object_name(parser p, sql_other *other) {
    silt_error ignored;
    p.err = &ignored;
    if (!parser_accept(&p, "IF NOT EXISTS")) parser_accept(&p, "IF EXISTS");
    sql_table_ref name = {0};
    if (parser_table(&p, &name) != SILT_OK) return;
    other->name = name;
    if (parser_accept(&p, "RENAME TO") && sql_token_is_name(p.token))
        other->new_name = sql_token_value(p.mem, p.token);
}

static sql_other describe_other(parser p) {
    sql_other other = {.verb = p.token.text, .effect = SQL_EFFECT_WRITE};
    if (parser_at_query(&p) || sql_token_in(p.token, "VALUES DESC CALL")) {
        other.effect = SQL_EFFECT_ROWS;
    } else if (sql_token_in(p.token, "SET RESET INSTALL LOAD") || parser_at(&p, "FORCE INSTALL")) {
        other.effect = SQL_EFFECT_SETTING;
    } else if (parser_accept(&p, "PRAGMA")) {
        other.effect = sql_token_is(parser_peek(&p), "=") ? SQL_EFFECT_SETTING : SQL_EFFECT_ROWS;
    } else if (parser_accept_any(&p, "CREATE DROP ALTER")) {
        parser_accept(&p, "OR REPLACE");
        while (parser_accept_any(&p, "LOCAL GLOBAL TEMP TEMPORARY UNLOGGED UNIQUE RECURSIVE"))
            other.temporary |= sql_token_in(p.previous, "TEMP TEMPORARY");
        other.object = p.token.text;
        parser_advance(&p);
        take_object_name(p, &other);
    }
    return other;
}

static silt_status parse_statement(parser *p, sql_statement *s) {
    const char *start = p->token.text.ptr;
    s->text = (str){start, (size_t)(p->text.ptr + p->text.len - start)};
    s->with = take_with_clause(p);
    parser verb = *p;
    silt_status status = SILT_OK;
    bool has_rule = !s->with.ptr || sql_token_in(p->token, "INSERT UPDATE DELETE MERGE");
    for (size_t i = 0; has_rule && i < COUNT_OF(rules); i++) {
        if (!parser_accept(p, rules[i].words)) continue;
        s->kind = rules[i].kind;
        status = rules[i].parse(p, s);
        break;
    }
    if (status == SILT_OK && s->kind == SQL_OTHER) {
        *s = (sql_statement){.text = s->text, .with = s->with, .other = describe_other(verb)};
        return SILT_OK;
    }
    if (status == SILT_OK && p->token.kind != TOKEN_END)
        status = parser_fail(p, "the end of the statement");
    if (status == SILT_OK || !p->may_defer) return status;
    silt_error *deferred = NEW(p->mem, silt_error);
    *deferred = *p->err;
    s->deferred = status;
    s->deferred_error = deferred;
    return SILT_OK;
}

static silt_status parse_explain(parser *p, sql_statement *s) {
    sql_explain *explain = &s->explain;
    parser_accept_any(p, "ANALYZE ANALYSE");
    parser_accept(p, "VERBOSE");
    if (sql_token_is(p->token, "(") && !parser_at_query(p)) parser_skip(p);
    explain->prefix = parser_since(p, s->text.ptr);
    /* DuckDB goes by the option's name, whatever its value. */
    explain->analyze = sql_mentions(p->mem, explain->prefix, STR("ANALYZE")) ||
                       sql_mentions(p->mem, explain->prefix, STR("ANALYSE"));
    if (p->token.kind == TOKEN_END || sql_token_is(p->token, "EXPLAIN"))
        return parser_fail(p, "a statement to explain");
    sql_statement *inner = NEW(p->mem, sql_statement);
    parser rest = *p;
    TRY(parse_statement(&rest, inner));
    explain->inner = inner;
    p->token = (sql_token){.kind = TOKEN_END};
    return SILT_OK;
}

silt_status sql_parse(arena *mem, str text, sql_statement **out, silt_error *err) {
    parser p = parser_start(mem, text, err);
    TRY(parser_check_shape(p));
    sql_statement *statement = NEW(mem, sql_statement);
    TRY(parse_statement(&p, statement));
    *out = statement;
    return SILT_OK;
}

bool sql_is_report(const sql_statement *statement) {
    switch (statement->kind) {
    case SQL_SHOW_TABLES:
    case SQL_SHOW_SCHEMAS:
    case SQL_DESCRIBE_SCHEMA_HISTORY:
    case SQL_SHOW_DATABASES:
    case SQL_SHOW_DEFINITIONS:
    case SQL_SHOW_CREATE_DEFINITION:
    case SQL_SHOW_PROPERTIES:
    case SQL_SHOW_CREATE_TABLE:
    case SQL_SHOW_PARTITIONS:
    case SQL_DESCRIBE_EXTENDED:
    case SQL_DESCRIBE_DETAIL:
    case SQL_DESCRIBE_HISTORY:
    case SQL_DESCRIBE_VERSIONS:
    case SQL_EXPLAIN_RETENTION: return true;
    default: return false;
    }
}

silt_status sql_deferred_error(const sql_statement *statement, silt_error *err) {
    if (statement->deferred != SILT_OK) *err = *statement->deferred_error;
    return statement->deferred;
}

silt_status sql_parse_table_name(arena *mem, str text, sql_table_ref *out, silt_error *err) {
    parser p = parser_start(mem, text, err);
    *out = (sql_table_ref){0};
    TRY(parser_table(&p, out));
    return p.token.kind == TOKEN_END ? SILT_OK : parser_fail(&p, "the end of the table's name");
}
