/* checkpoint_parsed.h: the typed twins of an add's statistics and partition values, which a table
 * may ask its checkpoints to have. Both functions write JSON members, each with a comma before it.
 */
#pragma once

#include "protocol/action.h"

/* Their types, in the form that DuckDB's from_json takes. */
void checkpoint_parsed_structure(strbuf *out, const table_schema *schema);
/* Their values for one file. Numbers are given as strings, so that none passes through a double. */
MUST_CHECK silt_status checkpoint_parsed_values(strbuf *out, const table_schema *schema,
                                                const add_file *file, silt_error *err);
