/* definition.h: statements that make or change a view or macro, and the names in their text.
 * Whether such a statement is silt's or DuckDB's depends on what its name stands for, so it is
 * parsed only on demand. All of it borrows the text. */
#pragma once

#include "sql/syntax.h"

typedef struct {
    enum { SQL_NO_CHANGE, SQL_CREATES, SQL_DROPS, SQL_RENAMES, SQL_COMMENTS } action;
    bool is_macro;
    bool says_table; /* TABLE or COLUMN stands where VIEW might */
    bool persistent, or_replace, if_exists, if_not_exists;
    sql_table_ref name;
    str column; /* of COMMENT ON COLUMN */

    /* If what follows the name could not be parsed, this says why, and nothing below is good. */
    const silt_error *flaw;
    str body; /* a view's query, or all that follows a macro's name */
    str_list aliases;
    str_pairs column_comments;
    str comment;
    sql_table_ref new_name;
} sql_definition_change;

/* Any other statement is SQL_NO_CHANGE, as is one about a TEMP object. */
sql_definition_change sql_parse_definition_change(arena *mem, str text);

/* A name in a view's or macro's text that may be one of a function, a type or a sequence. */
typedef struct {
    enum { SQL_USES_FUNCTION, SQL_USES_TYPE, SQL_USES_SEQUENCE } kind;
    sql_table_ref name;
    bool is_method; /* as in upper(s).f(), where the name cannot be qualified */
} sql_use;
typedef VEC(sql_use) sql_uses;

sql_uses sql_find_uses(arena *mem, str body);
