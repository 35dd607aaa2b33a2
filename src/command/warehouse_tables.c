#include "command/warehouse_tables.h"

#include "session/tables.h"

#include <stdlib.h>

sql_table_ref table_ref_of(arena *mem, str database, str schema, str name) {
    return (sql_table_ref){.parts = {database, schema, name},
                           .part_count = 3,
                           .text = str_format(mem, "%.*s.%.*s", STR_ARG(schema), STR_ARG(name))};
}

static int by_name(const void *left, const void *right) {
    return str_compare(((const sql_table_ref *)left)->parts[2],
                       ((const sql_table_ref *)right)->parts[2]);
}

silt_status schema_tables(command *c, const schema_name *place, table_refs *out, silt_error *err) {
    catalog_entries tables;
    *out = (table_refs){0};
    TRY(tables_list(c->session, place, true, c->mem, &tables, err));
    for (size_t i = 0; i < tables.count; i++)
        VEC_PUSH(c->mem, out,
                 table_ref_of(c->mem, place->database, place->schema,
                              str_copy(c->mem, tables.items[i].name)));
    if (out->count > 1) qsort(out->items, out->count, sizeof *out->items, by_name);
    return SILT_OK;
}

silt_status warehouse_schemas(command *c, str_list *out, silt_error *err) {
    catalog *warehouse = names_attachment(c->session, STR(WAREHOUSE_ALIAS))->catalog;
    TRY(warehouse->ops->list_schemas(warehouse, c->mem, out, err));
    if (out->count > 1) qsort(out->items, out->count, sizeof *out->items, str_order);
    return SILT_OK;
}

silt_status warehouse_tables(command *c, table_refs *out, str_pairs *unlisted, silt_error *err) {
    attachment *in = names_attachment(c->session, STR(WAREHOUSE_ALIAS));
    str_list schemas = {0};
    *out = (table_refs){0};
    *unlisted = (str_pairs){0};
    TRY(warehouse_schemas(c, &schemas, err));
    for (size_t i = 0; i < schemas.count; i++) {
        table_refs tables;
        silt_status status =
            schema_tables(c, &(schema_name){in, in->alias, schemas.items[i]}, &tables, err);
        if (status == SILT_INTERRUPTED) return status;
        if (status != SILT_OK && status != SILT_NOT_FOUND) /* which was dropped meanwhile */
            VEC_PUSH(c->mem, unlisted,
                     (str_pair){schemas.items[i], str_copy(c->mem, str_from(err->message))});
        for (size_t k = 0; k < tables.count; k++) VEC_PUSH(c->mem, out, tables.items[k]);
    }
    return SILT_OK;
}
