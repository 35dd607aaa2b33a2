#include "catalog/path.h"

typedef struct {
    catalog base;
    catalog_table table;
} path_catalog;

static silt_status list_schemas(catalog *c, arena *mem, str_list *out, silt_error *err) {
    (void)err;
    *out = (str_list){0};
    VEC_PUSH(mem, out, c->default_schema);
    return SILT_OK;
}

static silt_status find_schema(catalog *c, str schema, arena *mem, str *out, silt_error *err) {
    (void)mem;
    if (!str_eq_nocase(schema, c->default_schema))
        return error_set(err, SILT_NOT_FOUND, NULL,
                         "\"%s\" is one attached table, and has no schema \"%.*s\"",
                         ((path_catalog *)c)->table.name.ptr, STR_ARG(schema));
    *out = c->default_schema;
    return SILT_OK;
}

static silt_status list_tables(catalog *c, str schema, bool certain, arena *mem,
                               catalog_entries *out, silt_error *err) {
    (void)certain;
    TRY(find_schema(c, schema, mem, &schema, err));
    *out = (catalog_entries){0};
    VEC_PUSH(mem, out, (catalog_entry){.name = ((path_catalog *)c)->table.name});
    return SILT_OK;
}

static silt_status find_table(catalog *c, str schema, str name, bool certain, arena *mem,
                              catalog_table *out, silt_error *err) {
    (void)certain;
    const catalog_table *table = &((path_catalog *)c)->table;
    TRY(find_schema(c, schema, mem, &schema, err));
    if (!str_eq_nocase(name, table->name))
        return error_set(err, SILT_NOT_FOUND, NULL, "\"%s\" is one attached table, not \"%.*s\"",
                         table->name.ptr, STR_ARG(name));
    *out = *table;
    return SILT_OK;
}

catalog *path_catalog_new(arena *mem, str name, str location) {
    static const catalog_ops ops = {.list_schemas = list_schemas,
                                    .find_schema = find_schema,
                                    .list_tables = list_tables,
                                    .find_table = find_table};
    path_catalog *c = NEW(mem, path_catalog);
    c->base = (catalog){.ops = &ops, .default_schema = STR("main")};
    c->table = (catalog_table){
        .schema = STR("main"), .name = str_copy(mem, name), .location = str_copy(mem, location)};
    return &c->base;
}
