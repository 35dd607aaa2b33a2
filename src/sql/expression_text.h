/* expression_text.h: the names that an expression's text uses. What they mean is for DuckDB's
 * binder to say (engine/expression.h). Results live in the arena, or borrow the text. */
#pragma once

#include "sql/syntax.h"

/* Whether `name` stands in the text as a name of any kind. */
bool sql_mentions(arena *mem, str text, str name);
/* The same, but not counting where it qualifies another name. */
bool sql_mentions_alone(arena *mem, str text, str name);
/* What its strings stand for. */
str_list sql_string_constants(arena *mem, str text);
/* Whether COLUMNS(*) stands outside the text's subqueries. */
bool sql_has_columns_star(str text);

/* Turns schema.t.x into t.x, for a query that knows `table` by its label alone. The text stays as
 * it is if a subquery may have another table of that label, which would be taken for this one. */
str sql_shorten_qualifiers(arena *mem, str text, const sql_table_ref *table);
/* Turns label.column into column. */
str sql_drop_qualifier(arena *mem, str text, str label, str column);
/* The table that `source`, a span that follows FROM, consists of; NULL if it is anything else. */
MUST_CHECK silt_status sql_sole_table(arena *mem, str source, const sql_table_ref **out,
                                      silt_error *err);
