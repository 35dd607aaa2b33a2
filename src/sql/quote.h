/* quote.h: names, text, values and types, written into SQL for DuckDB so that they stay what they
 * are. Everything that a user or a table supplied goes into a statement through one of these. */
#pragma once

#include "protocol/scalar.h"

void sql_quote_name(strbuf *out, str name);                        /* "a""b" */
void sql_quote_names(strbuf *out, const str *parts, size_t count); /* "a"."b" */
void sql_quote_spark_name(strbuf *out, str name); /* `a``b`, for what Spark will parse */
/* 'it''s', or NULL for absent text. Text that holds a NUL becomes an expression in brackets. */
void sql_quote_text(strbuf *out, str text);
void sql_quote_blob(strbuf *out, str bytes);
/* An expression of exactly this type, which does not depend on the session's time zone. */
void sql_quote_scalar(strbuf *out, const data_type *type, const scalar *value);
/* DuckDB's spelling, with logical field names. CHAR(n) and VARCHAR(n) come as VARCHAR. */
void sql_quote_type(strbuf *out, const data_type *type);

/* The same as text of their own, for use with "%s". */
const char *sql_name(arena *mem, str name);
const char *sql_text(arena *mem, str text);
const char *sql_type(arena *mem, const data_type *type);
