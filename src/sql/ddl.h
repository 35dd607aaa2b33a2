/* ddl.h: the parts of statements that define tables. See syntax.h for spans and names. */
#pragma once

#include "sql/syntax.h"

typedef struct {
    bool present, allows_explicit; /* BY DEFAULT rather than ALWAYS */
    int64_t start, step;
} sql_identity;

typedef enum { SQL_PLACE_UNSAID, SQL_PLACE_FIRST, SQL_PLACE_AFTER } sql_place_kind;
typedef struct {
    sql_place_kind kind;
    str after; /* name */
} sql_place;

typedef struct {
    str_list path; /* one name, except in ALTER TABLE */
    str type;      /* span; may be absent for a generated column, or with AS query */
    bool not_null;
    str comment;
    str default_value, generated; /* spans */
    sql_identity identity;
    sql_place place;
} sql_column;
typedef VEC(sql_column) sql_columns;

typedef enum { SQL_KEY_PRIMARY, SQL_KEY_UNIQUE, SQL_KEY_FOREIGN } sql_key_kind;

/* Always NOT ENFORCED. */
typedef struct {
    sql_key_kind kind;
    str_list columns;
    sql_table_ref parent;    /* FOREIGN */
    str_list parent_columns; /* FOREIGN; may be none */
} sql_key;

/* A constraint: a CHECK, or else a key. */
typedef struct {
    str name;       /* may be absent */
    str expression; /* span */
    const sql_key *key;
} sql_check;
typedef VEC(sql_check) sql_checks;

typedef enum { SQL_CLONE_NONE, SQL_CLONE_SHALLOW, SQL_CLONE_DEEP } sql_clone_kind;

typedef struct {
    bool create, replace; /* both for CREATE OR REPLACE */
    bool if_not_exists;
    sql_columns columns;
    sql_checks checks;
    sql_columns partition_by; /* one that has a type is also a new column */
    bool clustered;
    sql_paths cluster_by;
    str location, comment;
    str_pairs properties;
    str query;    /* span */
    bool no_data; /* AS query WITH NO DATA */
    sql_clone_kind clone;
    bool like;
    sql_table_ref source; /* of CLONE or LIKE */
} sql_create_table;

typedef enum {
    SQL_ALTER_ADD_COLUMNS,
    SQL_ALTER_DROP_COLUMNS,
    SQL_ALTER_RENAME_COLUMN,
    SQL_ALTER_CHANGE_COLUMNS,
    SQL_ALTER_REPLACE_COLUMNS,
    SQL_ALTER_ADD_CONSTRAINT,
    SQL_ALTER_DROP_CONSTRAINT,
    SQL_ALTER_SET_PROPERTIES,
    SQL_ALTER_UNSET_PROPERTIES,
    SQL_ALTER_CLUSTER_BY,
    SQL_ALTER_COMMENT, /* COMMENT ON TABLE */
    SQL_ALTER_RENAME_TABLE,
    SQL_ALTER_DROP_FEATURE
} sql_alter_kind;

/* ALTER COLUMN: `column` holds the path, and any new type, comment, default and place. */
typedef struct {
    sql_column column;
    bool drop_not_null, drop_default, drop_comment, sync_identity;
} sql_column_change;

typedef struct {
    sql_alter_kind kind;
    bool if_table_exists;
    bool lenient;        /* IF EXISTS or IF NOT EXISTS, of the columns, constraint or properties */
    sql_columns columns; /* added, dropped, renamed or replacing */
    VEC(sql_column_change) changes; /* CHANGE_COLUMNS */
    str new_name;                   /* RENAME_COLUMN */
    sql_check check;
    str_pairs properties; /* UNSET gives keys alone */
    sql_paths cluster_by; /* empty for NONE */
    str comment;
    sql_table_ref new_table;
    str feature; /* DROP_FEATURE */
    bool truncate_history;
} sql_alter_table;

typedef struct {
    bool no_statistics;
    sql_columns partition_by;
} sql_convert;
