/* report.h: rows that we worked out ourselves, as a query that DuckDB can run, filter and join.
 * A report lives until the statement ends. Values are added row by row, left to right. */
#pragma once

#include "engine/engine.h"

typedef struct report report;
typedef struct {
    const char *name;
    const char *type; /* in SQL's spelling */
} report_column;

/* `columns` is borrowed. */
report *report_new(engine *e, const report_column *columns, size_t count);

/* Copied, and cast to the column's type; absent is NULL. Lists, maps and structs are given as
 * JSON. */
void report_text(report *r, str value);
void report_null(report *r);
void report_int(report *r, int64_t value);
void report_bool(report *r, bool value);
void report_time(report *r, int64_t epoch_ms);               /* TIMESTAMPTZ */
void report_list(report *r, const str *items, size_t count); /* VARCHAR[] */
void report_map(report *r, const str_pairs *pairs);          /* MAP(VARCHAR, VARCHAR) */

/* A SELECT that gives the rows in the order they were added. */
str report_sql(const report *r);
