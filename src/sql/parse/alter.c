/* ALTER TABLE, and COMMENT ON, which is one too. */
#include "sql/parse/grammar.h"

static silt_status parse_add(parser *p, sql_alter_table *alter) {
    if (sql_token_in(p->token, "CONSTRAINT CHECK PRIMARY UNIQUE FOREIGN")) {
        alter->kind = SQL_ALTER_ADD_CONSTRAINT;
        return parse_constraint(p, STR_NULL, &alter->check);
    }
    if (parser_at(p, "PARTITION ("))
        return parser_refuse(p, "ADD PARTITION", "A partition appears with its first row.");
    alter->kind = SQL_ALTER_ADD_COLUMNS;
    parser_accept_any(p, "COLUMN COLUMNS");
    alter->lenient = parser_accept(p, "IF NOT EXISTS");
    bool bracketed = parser_accept(p, "(");
    do {
        sql_column column = {0};
        if (!parser_accept(p, "ADD COLUMN") && sql_token_is(p->token, "ADD") && !bracketed)
            return parser_fail(p, "ADD COLUMN");
        TRY(parse_column(p, &column, NULL));
        VEC_PUSH(p->mem, &alter->columns, column);
    } while (parser_more(p));
    return bracketed ? parser_expect(p, ")") : SILT_OK;
}

static silt_status parse_drop_feature(parser *p, sql_alter_table *alter) {
    alter->kind = SQL_ALTER_DROP_FEATURE;
    TRY(parser_key(p, &alter->feature));
    if (parser_accept(p, "- PREVIEW"))
        alter->feature = str_format(p->mem, "%.*s-preview", STR_ARG(alter->feature));
    alter->truncate_history = parser_accept(p, "TRUNCATE HISTORY");
    return SILT_OK;
}

static silt_status parse_drop_part(parser *p, sql_alter_table *alter) {
    if (parser_at(p, "PARTITION ("))
        return parser_refuse(p, "DROP PARTITION", "Use DELETE with a condition on the partition.");
    if (sql_token_is(p->token, "FEATURE") && parser_peek(p).kind != TOKEN_END) {
        parser_advance(p);
        return parse_drop_feature(p, alter);
    }
    alter->kind =
        parser_accept(p, "CONSTRAINT") ? SQL_ALTER_DROP_CONSTRAINT : SQL_ALTER_DROP_COLUMNS;
    if (alter->kind == SQL_ALTER_DROP_COLUMNS) parser_accept_any(p, "COLUMN COLUMNS");
    alter->lenient = parser_accept(p, "IF EXISTS");
    sql_paths paths = {0};
    if (alter->kind == SQL_ALTER_DROP_COLUMNS) TRY(parser_paths(p, &paths));
    else TRY(parser_name(p, &alter->check.name));
    for (size_t i = 0; i < paths.count; i++)
        VEC_PUSH(p->mem, &alter->columns, (sql_column){.path = paths.items[i]});
    parser_accept_any(p, "RESTRICT CASCADE");
    return SILT_OK;
}

static silt_status parse_rename(parser *p, sql_alter_table *alter) {
    if (parser_accept(p, "TO")) {
        alter->kind = SQL_ALTER_RENAME_TABLE;
        return parser_table(p, &alter->new_table);
    }
    alter->kind = SQL_ALTER_RENAME_COLUMN;
    parser_accept(p, "COLUMN");
    sql_column column = {0};
    TRY(parser_path(p, &column.path));
    VEC_PUSH(p->mem, &alter->columns, column);
    TRY(parser_expect(p, "TO"));
    return parser_name(p, &alter->new_name);
}

static silt_status parse_new_type(parser *p, sql_column *column) {
    column->type = parser_type_span(p);
    if (sql_token_is(p->token, "USING"))
        return parser_refuse(p, "a change of type with USING",
                             "Rewrite the table with CREATE OR REPLACE TABLE ... AS.");
    return column->type.ptr ? SILT_OK : parser_fail(p, "a type");
}

static silt_status parse_column_action(parser *p, sql_column_change *change) {
    sql_column *column = &change->column;
    if (parser_accept(p, "TYPE") || parser_accept(p, "SET DATA TYPE") ||
        parser_accept(p, "SET TYPE"))
        return parse_new_type(p, column);
    if (parser_accept(p, "SET DEFAULT")) return parse_default(p, column);
    if (parser_accept(p, "COMMENT")) return parser_string(p, &column->comment);
    if (sql_token_in(p->token, "FIRST AFTER")) return parse_place(p, &column->place);
    if (parser_accept(p, "SET NOT NULL")) column->not_null = true;
    else if (parser_accept(p, "DROP NOT NULL")) change->drop_not_null = true;
    else if (parser_accept(p, "DROP DEFAULT")) change->drop_default = true;
    else if (parser_accept(p, "SYNC IDENTITY")) change->sync_identity = true;
    else return parser_fail(p, "TYPE, SET, DROP, COMMENT, FIRST, AFTER or SYNC IDENTITY");
    return SILT_OK;
}

/* Hive's CHANGE COLUMN a a BIGINT says the name twice, and then the type. */
static bool accept_repeated_name(parser *p, const str_list *path) {
    if (!sql_token_is_name(p->token) || !sql_token_is_name(parser_peek(p)) ||
        sql_token_in(p->token, "TYPE SET DROP COMMENT AFTER") || parser_at(p, "SYNC IDENTITY") ||
        !str_eq_nocase(sql_token_value(p->mem, p->token), path->items[path->count - 1]))
        return false;
    parser_advance(p);
    return true;
}

static silt_status parse_change(parser *p, sql_alter_table *alter) {
    alter->kind = SQL_ALTER_CHANGE_COLUMNS;
    do {
        sql_column_change change = {0};
        parser_accept(p, "ALTER");
        parser_accept(p, "COLUMN");
        TRY(parser_path(p, &change.column.path));
        TRY(accept_repeated_name(p, &change.column.path) ? parse_new_type(p, &change.column)
                                                         : parse_column_action(p, &change));
        while (p->token.kind != TOKEN_END && !sql_token_is(p->token, ","))
            TRY(parse_column_action(p, &change));
        VEC_PUSH(p->mem, &alter->changes, change);
    } while (parser_accept(p, ","));
    return SILT_OK;
}

silt_status parse_alter(parser *p, sql_statement *s) {
    sql_alter_table *alter = &s->alter;
    alter->if_table_exists = parser_accept(p, "IF EXISTS");
    TRY(parse_target(p, s));
    if (parser_accept(p, "ADD")) return parse_add(p, alter);
    if (parser_accept(p, "DROP")) return parse_drop_part(p, alter);
    if (parser_accept(p, "RENAME")) return parse_rename(p, alter);
    if (parser_accept_any(p, "ALTER CHANGE")) return parse_change(p, alter);
    if (parser_accept(p, "REPLACE COLUMNS")) {
        alter->kind = SQL_ALTER_REPLACE_COLUMNS;
        return parse_columns(p, &alter->columns, NULL);
    }
    if (parser_accept(p, "SET TBLPROPERTIES")) {
        alter->kind = SQL_ALTER_SET_PROPERTIES;
        return parse_properties(p, true, &alter->properties);
    }
    if (parser_accept(p, "UNSET TBLPROPERTIES")) {
        alter->kind = SQL_ALTER_UNSET_PROPERTIES;
        alter->lenient = parser_accept(p, "IF EXISTS");
        return parse_properties(p, false, &alter->properties);
    }
    if (parser_accept(p, "CLUSTER BY")) {
        alter->kind = SQL_ALTER_CLUSTER_BY;
        return parse_cluster_by(p, &alter->cluster_by);
    }
    return parser_fail(p, "ADD, DROP, RENAME, ALTER COLUMN, REPLACE COLUMNS, SET TBLPROPERTIES, "
                          "UNSET TBLPROPERTIES or CLUSTER BY");
}

static silt_status parse_comment_text(parser *p, str *out) {
    TRY(parser_expect(p, "IS"));
    return parser_accept(p, "NULL") ? SILT_OK : parser_string(p, out);
}

silt_status parse_comment_on_table(parser *p, sql_statement *s) {
    s->alter.kind = SQL_ALTER_COMMENT;
    TRY(parse_target(p, s));
    return parse_comment_text(p, &s->alter.comment);
}

silt_status parse_comment_on_column(parser *p, sql_statement *s) {
    /* The column is the last name, and what stands before its dot is the table. */
    parser names = *p;
    str_list path = {0};
    TRY(parser_path(p, &path));
    if (path.count < 2) return parser_fail(p, "the table and the column, as in t.c");
    const char *start = names.token.text.ptr;
    for (size_t i = 0; i < (2 * path.count) - 3; i++) parser_advance(&names);
    TRY(sql_parse_table_name(p->mem, parser_since(&names, start), &s->target, p->err));
    p->may_defer = true;

    sql_column_change change = {0};
    VEC_PUSH(p->mem, &change.column.path, path.items[path.count - 1]);
    TRY(parse_comment_text(p, &change.column.comment));
    change.drop_comment = !change.column.comment.ptr;
    s->alter.kind = SQL_ALTER_CHANGE_COLUMNS;
    VEC_PUSH(p->mem, &s->alter.changes, change);
    return SILT_OK;
}
