/* bounds.h: the limits on input, all well above real use. docs/limits.md states them. */
#pragma once

#include <stddef.h>

#define LIMIT_STATEMENT_BYTES ((size_t)256 << 20)
#define LIMIT_SQL_DEPTH 1000    /* brackets, in statements and stored expressions */
#define LIMIT_TYPE_DEPTH 100    /* structs, arrays and maps inside each other */
#define LIMIT_JSON_DEPTH 1000   /* in logs and replies */
#define LIMIT_ARGUMENT_DEPTH 32 /* time travel and table functions in one another's arguments */
#define LIMIT_COLUMNS 100000    /* nested fields included */
#define LIMIT_PATTERN_BRACES 32 /* groups such as {a,b} in a pattern of file names */
#define LIMIT_COLUMN_PATH_BYTES ((size_t)32 << 20) /* the full names of all fields together */
#define LIMIT_LOG_LINE_BYTES ((size_t)256 << 20)
#define LIMIT_RECORD_BYTES ((size_t)64 << 20) /* of a CSV or JSON file that is loaded */
#define LIMIT_DELETION_VECTOR_BYTES ((size_t)512 << 20)
#define LIMIT_OBJECT_BYTES ((size_t)4 << 30)       /* a log file that is read whole */
#define LIMIT_HTTP_REPLY_BYTES ((size_t)256 << 20) /* listings, catalog replies, errors */
