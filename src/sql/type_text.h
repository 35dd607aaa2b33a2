/* type_text.h: questions about a type as DuckDB prints it, which need not be one of Delta's. */
#pragma once

#include "base/str.h"

/* Whether it has a struct with names, and not just a row such as (1, 2). */
bool sql_type_names_fields(str type);
/* Whether it is a common type with no fields, or a list of one. Their text names all there is. */
bool sql_type_is_plain(str type);
