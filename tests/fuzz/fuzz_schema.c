/* Schema strings. One that is read can be written, and made into a table or refused. */
#include "fuzz.h"
#include "protocol/definition.h"
#include "protocol/property.h"

void fuzz_one(arena *mem, str input) {
    silt_error err;
    table_schema *schema, *again;
    if (schema_parse(mem, input, &schema, &err) != SILT_OK) return;
    str written = schema_to_json(mem, schema);
    silt_status status = schema_parse(mem, written, &again, &err);
    assert(status == SILT_OK && again->fields.count == schema->fields.count);
    for (size_t i = 0; i < schema->fields.count; i++)
        assert(str_eq(type_name(mem, schema->fields.items[i].type),
                      type_name(mem, again->fields.items[i].type)));

    table_definition definition = definition_new(mem);
    definition.schema = schema;
    if (input.len % 2)
        property_set(mem, definition.metadata, PROPERTY_COLUMN_MAPPING_MODE, STR("id"));
    if (definition_finish(mem, &definition, &err) != SILT_OK) return;
    assert(!fields_merge(mem, &definition.schema->fields, &again->fields, true));
}
