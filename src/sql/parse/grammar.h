/* grammar.h: one function for each statement, called by statement.c just past its leading words.
 * A function that finds the statement to be DuckDB's after all sets its kind to SQL_OTHER. */
#pragma once

#include "sql/parse/parser.h"
#include "sql/statement.h"

typedef silt_status sql_rule(parser *p, sql_statement *s);

/* Reads the statement's target, after which a failure is deferred. */
sql_rule parse_target;

/* session.c */
sql_rule parse_attach, parse_detach, parse_use, parse_begin, parse_end, parse_set, parse_reset,
    parse_prepare, parse_execute, parse_deallocate, parse_load, parse_call, parse_secret;
/* create.c */
sql_rule parse_create, parse_replace, parse_drop, parse_convert, parse_alter_schema;
MUST_CHECK silt_status parse_column(parser *p, sql_column *out, sql_checks *checks);
MUST_CHECK silt_status parse_columns(parser *p, sql_columns *out, sql_checks *checks);
MUST_CHECK silt_status parse_default(parser *p, sql_column *column);
MUST_CHECK silt_status parse_place(parser *p, sql_place *out);
MUST_CHECK silt_status parse_properties(parser *p, bool with_values, str_pairs *out);
MUST_CHECK silt_status parse_cluster_by(parser *p, sql_paths *out);
/* constraint.c; `column` is the one in whose definition it stands, or absent */
MUST_CHECK silt_status parse_constraint(parser *p, str column, sql_check *out);
/* alter.c */
sql_rule parse_alter, parse_comment_on_table, parse_comment_on_column;
/* rows.c */
sql_rule parse_insert, parse_update, parse_delete, parse_truncate, parse_merge;
/* copy.c */
sql_rule parse_copy, parse_copy_into;
/* upkeep.c */
sql_rule parse_describe, parse_show, parse_show_pragma, parse_show_properties,
    parse_explain_retention, parse_checkpoint, parse_optimize, parse_reorg, parse_vacuum,
    parse_restore, parse_fsck, parse_generate, parse_erase, parse_maintain;
