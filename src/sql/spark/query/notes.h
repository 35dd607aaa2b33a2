/* notes.h: what a session remembers for the Spark dialect: settings, and the definitions of
 * variables and functions, and what DuckDB does not know of temporary views. They are kept among
 * DuckDB's variables, under names with a space. */
#pragma once

#include "sql/spark/query/state.h"

typedef enum {
    NOTE_SETTING,
    NOTE_VARIABLE,
    NOTE_FUNCTION,
    NOTE_VIEW_TABLE,
    NOTE_VIEW_TYPES
} note_kind;

/* Names match in any case. Absent text is no note. */
MUST_CHECK silt_status notes_get(translation *t, note_kind kind, str name, str *text);
MUST_CHECK silt_status notes_set(translation *t, note_kind kind, str name, str text);
MUST_CHECK silt_status notes_list(translation *t, note_kind kind, str_pairs *out);

/* The name for notes on a temporary view, until it is replaced; empty if there is no such view. */
MUST_CHECK silt_status notes_view_key(translation *t, str view, str *out);

/* declared.c */

/* "[type] [DEFAULT value]", as in DECLARE. What is left out is NULL. */
typedef struct {
    data_type *type;
    spark_node *initial;
} declaration;
MUST_CHECK silt_status declaration_parse(spark_parser *s, declaration *out);
/* `*found` tells whether there is such a variable. */
MUST_CHECK silt_status variable_find(translation *t, str name, declaration *out, bool *found);
/* The variable that a path starts with, as a scope's `column` gives it. No `sql` if none. */
MUST_CHECK silt_status variable_read(translation *t, const str_list *path, spark_value *out,
                                     size_t *names_used);

/* What follows the name in CREATE FUNCTION. */
typedef struct {
    str_list names;
    VEC(declaration) parameters;
    data_type *type; /* may be NULL */
    spark_node *body;
} sql_function;
MUST_CHECK silt_status function_parse(spark_parser *s, sql_function *out);
/* `arguments` have the parameters' types. */
MUST_CHECK silt_status function_expand(translation *t, const sql_function *function,
                                       const spark_values *arguments, spark_value *out);
/* Sets `out->sql` if the session has a function of that name. */
MUST_CHECK silt_status function_call(frame *f, const spark_node *call, spark_value *out);
