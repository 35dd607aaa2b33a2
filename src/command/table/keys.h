/* keys.h: primary, unique and foreign keys. Delta has no place for them and nothing enforces them,
 * so each is a table property that holds its declaration. */
#pragma once

#include "protocol/definition.h"
#include "sql/ddl.h"

#define KEY_PROPERTY_PREFIX "silt.key."

/* False unless the property is a key's, and can be read. */
MUST_CHECK bool key_from_property(arena *mem, str_pair property, sql_check *out);
/* The property of the key of that name, as the table spells it; absent if it has no such one. */
str key_property(const table_metadata *metadata, str name);
/* Adds `declared->key`, and names it if the user did not. Gives the property that holds it. */
MUST_CHECK silt_status key_add(arena *mem, table_definition *definition, const sql_check *declared,
                               str_pair *out, silt_error *err);
/* The name of a key that has this column; absent if there is none. */
str key_with_column(arena *mem, const table_metadata *metadata, str column);
