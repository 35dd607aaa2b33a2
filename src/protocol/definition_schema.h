/* definition_schema.h: the steps of definition_finish that concern columns. Private to
 * src/protocol. */
#pragma once

#include "protocol/definition.h"

/* Needs schema->mapping set. Changes nothing. */
MUST_CHECK silt_status definition_check_columns(arena *mem, const table_definition *definition,
                                                silt_error *err);
/* Compares with the previous schema: refuses changes that old files would not survive, and records
 * widened types. */
MUST_CHECK silt_status definition_record_changes(arena *mem, table_definition *definition,
                                                 silt_error *err);
MUST_CHECK silt_status definition_map_columns(arena *mem, table_definition *definition,
                                              silt_error *err);
