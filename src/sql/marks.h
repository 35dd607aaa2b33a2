/* marks.h: who wrote which part of a text for DuckDB. A user's part means what the session's macros
 * and settings make of it. The rest is silt's own, and is sealed against them (adapter/seal.cpp).
 *
 * The marks are comments that no user can guess. They nest, and the innermost counts. */
#pragma once

#include "base/str.h"

/* Empty or absent text stays as it is. */
str sql_mark_users(arena *mem, str text);
/* For silt's own SQL that is put inside a user's. */
str sql_mark_own(arena *mem, str text);

/* From this offset on, the text is the user's, or is silt's. It starts as silt's. */
typedef struct {
    size_t offset;
    bool is_users;
} sql_border;
typedef VEC(sql_border) sql_borders;

/* The text as it was before any marking. `borders` may be NULL. */
str sql_unmarked(arena *mem, str text, sql_borders *borders);
