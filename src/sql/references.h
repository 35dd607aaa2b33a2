/* references.h: finds every place in a statement, query or expression where a table stands, and
 * writes the text again with some of them replaced. The list borrows the text. */
#pragma once

#include "sql/statement.h"

typedef enum {
    SQL_REFERENCE_TABLE,    /* a name or a path, perhaps with time travel; never a CTE in scope */
    SQL_REFERENCE_FUNCTION, /* a table function's call, also after CALL */
    SQL_REFERENCE_REPORT    /* (DESCRIBE HISTORY t), (SHOW TABLES) and silt's other reports */
} sql_reference_kind;

/* What the grammar allows in a reference's place. sql_rewrite takes care of it. */
typedef enum {
    SQL_SLOT_FROM,     /* an item of a FROM clause */
    SQL_SLOT_QUERY,    /* a query: DESCRIBE t, TABLE t, CALL f(), a report */
    SQL_SLOT_SUBQUERY, /* a query in brackets: COPY t TO */
    SQL_SLOT_TARGET    /* the table that a statement changes: only another name fits */
} sql_slot;

typedef struct {
    sql_reference_kind kind;
    sql_table_ref table;         /* TABLE; for FUNCTION, its name */
    sql_arguments arguments;     /* FUNCTION */
    const sql_statement *report; /* REPORT */

    /* For the caller to set: anything that can follow FROM, without an alias. The reference keeps
     * the name it went by. Left absent, the reference stays as it was written. */
    str replacement;

    str span; /* what a replacement stands in for */
    sql_slot slot;
    str inner_alias; /* span of an alias that lies inside `span`, as in t AS x AT (...) */
} sql_reference;

/* What a CREATE statement keeps the text in, to be bound again on each use. */
typedef enum { SQL_DEFINES_NOTHING, SQL_DEFINES_VIEW, SQL_DEFINES_MACRO } sql_definition;

typedef struct {
    sql_definition defines;
    bool defines_here; /* a view in the current schema */
    /* In the order of the text. Those in a function's arguments follow it; those inside a report
     * or a time travel expression are not listed, since that span is bound by itself. */
    VEC(sql_reference) list;
} sql_references;

MUST_CHECK silt_status sql_find_references(arena *mem, str text, sql_references *out,
                                           silt_error *err);
/* The same for a span that follows FROM or USING, such as a MERGE's source. */
MUST_CHECK silt_status sql_find_source_references(arena *mem, str text, sql_references *out,
                                                  silt_error *err);
/* Sets the replacement of a table with no time travel to another name for it. */
void sql_reference_rename(sql_reference *reference, str name);
/* `text` with the replacements made, in DuckDB's spelling (spark/spelling.h). It may be `text`
 * itself, which may lack a NUL. */
str sql_rewrite(arena *mem, str text, const sql_references *references);
