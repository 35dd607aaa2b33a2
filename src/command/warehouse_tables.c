#include "command/warehouse_tables.h"

#include "session/tables.h"

#include <stdlib.h>

static silt_status add_schema(command *c, const schema_name *place, table_refs *out,
                              silt_error *err) {
    catalog_entries tables;
    TRY(tables_list(c->session, place, true, c->mem, &tables, err));
    for (size_t i = 0; i < tables.count; i++) {
        str name = tables.items[i].name;
        VEC_PUSH(c->mem, out,
                 (sql_table_ref){.parts = {place->database, place->schema, name},
                                 .part_count = 3,
                                 .text = str_format(c->mem, "%.*s.%.*s", STR_ARG(place->schema),
                                                    STR_ARG(name))});
    }
    return SILT_OK;
}

static int by_name(const void *left, const void *right) {
    const sql_table_ref *a = left, *b = right;
    int order = str_compare(a->parts[1], b->parts[1]);
    return order ? order : str_compare(a->parts[2], b->parts[2]);
}

silt_status warehouse_tables(command *c, const schema_name *place, table_refs *out,
                             silt_error *err) {
    attachment *in = names_attachment(c->session, STR(WAREHOUSE_ALIAS));
    str_list schemas = {0};
    *out = (table_refs){0};
    TRY(place ? add_schema(c, place, out, err)
              : in->catalog->ops->list_schemas(in->catalog, c->mem, &schemas, err));
    for (size_t i = 0; i < schemas.count; i++) {
        silt_status status =
            add_schema(c, &(schema_name){in, in->alias, schemas.items[i]}, out, err);
        if (status != SILT_NOT_FOUND) TRY(status); /* it was dropped meanwhile */
    }
    if (out->count > 1) qsort(out->items, out->count, sizeof *out->items, by_name);
    return SILT_OK;
}
