/* escape.h: backslash escapes in strings, which DuckDB and Spark read differently.
 * Each decoder takes the text after a backslash, adds what the escape stands for, and returns how
 * many bytes of the text it used. */
#pragma once

#include "base/str.h"

size_t escape_decode_duckdb(strbuf *out, str text); /* in E'...' */
size_t escape_decode_spark(strbuf *out, str text);
