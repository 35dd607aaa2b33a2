/* spelling.h: Spark's spellings inside a user's expressions, which DuckDB's parser does not know:
 * `backticks`, current_timestamp(), and STRUCT<...>, ARRAY<...> and MAP<...> in casts. */
#pragma once

#include "base/str.h"

/* Whether `text` may have any. It walks no tokens, so most statements cost one search. */
bool spelling_may_differ(str text);
/* Appends `text` in DuckDB's spelling. */
void spelling_translate(strbuf *out, str text);
