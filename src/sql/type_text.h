/* type_text.h: questions about a type as DuckDB prints it, which need not be one of Delta's. */
#pragma once

#include "base/str.h"

/* Whether it has a struct with names, and not just a row such as (1, 2). */
bool sql_type_names_fields(str type);
/* Whether each of its values is cast to text and back unchanged, and is spelt the same anywhere. */
bool sql_type_survives_text(str type);
