#include "command/upkeep/stored_fields.h"

static bool type_matches(leaf_rule rule, const data_type *stored, const data_type *type) {
    if (!type_is_nested(type)) return rule == ANY_TYPES || type_equal(stored, type);
    return stored->kind == type->kind &&
           stored_fields_match(rule, &stored->fields, &type->fields) &&
           (!type->key || type_matches(rule, stored->key, type->key)) &&
           (!type->element || type_matches(rule, stored->element, type->element));
}

bool stored_fields_match(leaf_rule rule, const field_list *stored, const field_list *fields) {
    for (const schema_field *s = stored->items; s < stored->items + stored->count; s++) {
        size_t at = 0;
        while (at < fields->count && !str_eq_nocase(fields->items[at].physical_name, s->name)) at++;
        if (at == fields->count || !type_matches(rule, s->type, fields->items[at].type))
            return false;
    }
    return true;
}
