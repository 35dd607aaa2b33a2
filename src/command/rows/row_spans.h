/* row_spans.h: binding the expressions of an UPDATE, DELETE or MERGE. They are bound as one text,
 * so that the statement's CTEs are in scope for all. Results live until the statement ends. */
#pragma once

#include "command/command.h"
#include "sql/dml.h"

typedef struct {
    const sql_table_ref *target;
    str with; /* once bound, never absent, and fit to stand before SELECT */
    str from; /* what follows FROM or USING, if anything */
    VEC(str *) expressions;
} statement_spans;

/* Makes `assignments` a copy of its own, and lists its values among the expressions. */
void spans_add_assignments(arena *mem, statement_spans *spans, sql_assignments *assignments);
/* Replaces each span that is not absent with its bound text. Then holds the statement's clock. */
MUST_CHECK silt_status spans_bind(command *c, statement_spans *spans, silt_error *err);
