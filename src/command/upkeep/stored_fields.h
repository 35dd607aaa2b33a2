/* stored_fields.h: whether a data file holds anything that its table's schema no longer has. */
#pragma once

#include "protocol/schema.h"

typedef enum { ANY_TYPES, SAME_TYPES } leaf_rule;

/* Whether each stored field is one of `fields`, at every depth. An unusual layout gives false,
 * which costs no more than a rewrite. */
bool stored_fields_match(leaf_rule rule, const field_list *stored, const field_list *fields);
