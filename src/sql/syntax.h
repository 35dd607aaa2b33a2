/* syntax.h: the pieces that statements share.
 *
 * A *span* is a stretch of the SQL as the user wrote it, borrowed from the parsed text: an
 * expression or a query, still to be bound. It starts and ends on a token, so no comment trails it,
 * and its brackets balance. A *name* has had its quotes undone. What is left out is absent. */
#pragma once

#include "base/str.h"

typedef enum { SQL_AS_OF_NONE, SQL_AS_OF_VERSION, SQL_AS_OF_TIMESTAMP } sql_as_of_kind;
typedef struct {
    sql_as_of_kind kind;
    str expression; /* span */
} sql_as_of;

enum { SQL_NAME_PARTS = 3 };

/* A table, schema or catalog: by name, or (with no parts) by path. */
typedef struct sql_table_ref {
    str parts[SQL_NAME_PARTS]; /* names, the outermost first */
    size_t part_count;
    str path; /* from delta.`dir` or 'dir', as typed */
    sql_as_of as_of;
    str alias; /* name */
    str text;  /* span of the name or path alone, for messages */
} sql_table_ref;

/* The alias, or else the last part of the name or path: what qualifies the table's columns. */
str sql_table_label(const sql_table_ref *table);

/* `name`, `name value`, `name = value` or `'name' = 'value'`; also a call's `name => value`. */
typedef struct {
    str name;       /* absent for a positional argument; a dotted name is joined */
    str expression; /* span */
    str value;      /* of a lone string, name or number; absent for any other expression */
} sql_argument;
typedef VEC(sql_argument) sql_arguments;

/* The last one of that name, in any case; NULL if there is none. */
const sql_argument *sql_argument_find(const sql_arguments *arguments, const char *name);
/* A switch: false if absent, true if it has no value, and otherwise true/false, on/off or 1/0. */
MUST_CHECK silt_status sql_argument_flag(const sql_arguments *arguments, const char *name,
                                         bool *out, silt_error *err);

/* Columns or struct fields, each as the names that lead to it. */
typedef VEC(str_list) sql_paths;

bool sql_path_starts_with(const str_list *path, const str_list *prefix); /* in any case */
