/* GetObjects, GetTableTypes and GetTableSchema, each of them a query of the session's catalogs. */
#include "adbc/connection.h"
#include "adbc/metadata.h"
#include "adbc/stream.h"
#include "frontend/text_rows.h"

#include <stdio.h>

#define IN_PLACE                                                                                   \
    "table_catalog ILIKE $catalog AND table_schema ILIKE $schema AND table_name ILIKE $table"

/* Names match in any case. A table that is asked for by name comes as it was spelt, which is what
 * pandas looks for. Keys are only notes on a Delta table, so just DuckDB's own have constraints. */
static const char objects_sql[] = SILT_DUCKDB_SQL
    "WITH cols AS ("
    " SELECT table_catalog, table_schema, table_name, list({"
    "  column_name: column_name, ordinal_position: ordinal_position::INT, remarks: column_comment,"
    "  xdbc_data_type: NULL::SMALLINT, xdbc_type_name: data_type,"
    "  xdbc_column_size: numeric_precision::INT, xdbc_decimal_digits: numeric_scale::SMALLINT,"
    "  xdbc_num_prec_radix: numeric_precision_radix::SMALLINT,"
    "  xdbc_nullable: (is_nullable = 'YES')::SMALLINT, xdbc_column_def: column_default,"
    "  xdbc_sql_data_type: NULL::SMALLINT, xdbc_datetime_sub: NULL::SMALLINT,"
    "  xdbc_char_octet_length: NULL::INT, xdbc_is_nullable: is_nullable,"
    "  xdbc_scope_catalog: NULL::TEXT, xdbc_scope_schema: NULL::TEXT, xdbc_scope_table: NULL::TEXT,"
    "  xdbc_is_autoincrement: NULL::BOOL, xdbc_is_generatedcolumn: NULL::BOOL"
    " } ORDER BY ordinal_position ASC) AS cols"
    " FROM information_schema.columns"
    " WHERE $depth > 3 AND column_name ILIKE $column AND " IN_PLACE " GROUP BY ALL"
    "), rules AS ("
    " SELECT database_name AS table_catalog, schema_name AS table_schema, table_name, list({"
    "  constraint_name: constraint_name, constraint_type: constraint_type,"
    "  constraint_column_names: constraint_column_names,"
    "  constraint_column_usage: [{fk_catalog: database_name, fk_db_schema: schema_name,"
    "   fk_table: referenced_table, fk_column_name: c} FOR c IN referenced_column_names]"
    " } ORDER BY constraint_index ASC) AS rules"
    " FROM duckdb_constraints()"
    " WHERE $depth > 3 AND constraint_type <> 'NOT NULL' AND " IN_PLACE " GROUP BY ALL"
    "), tabs AS ("
    " SELECT table_catalog AS catalog_name, table_schema AS schema_name, list({"
    "  table_name: if(lower(table_name) = lower($table), $table, table_name),"
    "  table_type: table_type, table_columns: if($depth > 3, coalesce(cols, []), NULL),"
    "  table_constraints: if($depth > 3, coalesce(rules, []), NULL)"
    " } ORDER BY table_name ASC) AS tabs"
    " FROM information_schema.tables"
    " LEFT JOIN cols USING (table_catalog, table_schema, table_name)"
    " LEFT JOIN rules USING (table_catalog, table_schema, table_name)"
    " WHERE $depth > 2 AND ($types IS NULL OR contains($types, '|' || table_type || '|'))"
    " AND " IN_PLACE " GROUP BY ALL"
    "), schemas AS ("
    " SELECT catalog_name, list({db_schema_name: schema_name,"
    "  db_schema_tables: if($depth > 2, coalesce(tabs, []), NULL)"
    " } ORDER BY schema_name ASC) AS schemas"
    " FROM information_schema.schemata LEFT JOIN tabs USING (catalog_name, schema_name)"
    " WHERE $depth > 1 AND catalog_name ILIKE $catalog AND schema_name ILIKE $schema"
    " AND schema_name NOT IN ('information_schema', 'pg_catalog') GROUP BY ALL"
    ") SELECT database_name AS catalog_name,"
    " if($depth > 1, coalesce(schemas, []), NULL) AS catalog_db_schemas"
    " FROM duckdb_databases() LEFT JOIN schemas ON database_name = schemas.catalog_name"
    " WHERE database_name ILIKE $catalog AND database_name <> 'system' ORDER BY 1 ASC";

enum { DEPTH_OF_COLUMNS = 4 };

/* DuckDB calls every field nullable, and a list's items "l". */
static int fit_to_standard(struct ArrowSchema *field) {
    static const char *const required[] = {"table_name",
                                           "table_type",
                                           "column_name",
                                           "constraint_type",
                                           "fk_table",
                                           "fk_column_name",
                                           "constraint_column_names"};
    for (size_t i = 0; field->name && i < sizeof required / sizeof *required; i++)
        if (strcmp(field->name, required[i]) == 0) field->flags &= ~ARROW_FLAG_NULLABLE;
    if (strcmp(field->format, "+l") == 0)
        NANOARROW_RETURN_NOT_OK(ArrowSchemaSetName(field->children[0], "item"));
    for (int64_t i = 0; i < field->n_children; i++)
        NANOARROW_RETURN_NOT_OK(fit_to_standard(field->children[i]));
    return 0;
}

static AdbcStatusCode report(connection *self, const char *sql, const silt_param *params,
                             size_t count, struct ArrowArrayStream *out, struct AdbcError *error) {
    CHECK(connection_enter(self, NULL, error));
    struct ArrowArrayStream found;
    CHECK(connection_query(self, sql, params, count, &found, error));
    batches all = {0};
    AdbcStatusCode status = batches_add(&all, &found, error);
    if (status == ADBC_STATUS_OK && fit_to_standard(&all.schema) != 0)
        status = adbc_no_memory(error);
    if (status == ADBC_STATUS_OK) return batches_finish(&all, out, error);
    batches_free(&all);
    return status;
}

static silt_param pattern(const char *name, const char *text) {
    if (!text) text = "%";
    return (silt_param){.kind = SILT_PARAM_TEXT, .name = name, .data = text, .size = strlen(text)};
}

static AdbcStatusCode get_objects(struct AdbcConnection *handle, int depth, const char *catalog,
                                  const char *schema, const char *table, const char **table_types,
                                  const char *column, struct ArrowArrayStream *out,
                                  struct AdbcError *error) {
    if (depth < ADBC_OBJECT_DEPTH_ALL || depth > ADBC_OBJECT_DEPTH_TABLES)
        return adbc_fail(error, ADBC_STATUS_INVALID_ARGUMENT, "there is no depth %d", depth);
    char *types = NULL;
    size_t size = 0;
    FILE *list = open_memstream(&types, &size);
    if (!list) return adbc_no_memory(error);
    for (size_t i = 0; table_types && table_types[i]; i++) fprintf(list, "|%s|", table_types[i]);
    bool listed = fclose(list) == 0;
    const silt_param params[] = {
        {SILT_PARAM_INT, "depth",
         .integer = depth == ADBC_OBJECT_DEPTH_ALL ? DEPTH_OF_COLUMNS : depth},
        {table_types ? SILT_PARAM_TEXT : SILT_PARAM_NULL, "types", "TEXT", .data = types,
         .size = size},
        pattern("catalog", catalog),
        pattern("schema", schema),
        pattern("table", table),
        pattern("column", column)};
    AdbcStatusCode status = listed ? report(handle->private_data, objects_sql, params,
                                            sizeof params / sizeof *params, out, error)
                                   : adbc_no_memory(error);
    free(types);
    return status;
}

static AdbcStatusCode get_table_types(struct AdbcConnection *handle, struct ArrowArrayStream *out,
                                      struct AdbcError *error) {
    return report(handle->private_data,
                  SILT_DUCKDB_SQL
                  "SELECT unnest(['BASE TABLE', 'LOCAL TEMPORARY', 'VIEW']) AS table_type",
                  NULL, 0, out, error);
}

static AdbcStatusCode mark_required(connection *self, const char *name, struct ArrowSchema *schema,
                                    struct AdbcError *error) {
    char *sql;
    if (asprintf(&sql, SILT_DUCKDB_SQL "SELECT nullif(\"null\", 'YES') FROM (DESCRIBE %s)", name) <
        0)
        return adbc_no_memory(error);
    silt_result *result = NULL;
    AdbcStatusCode status = connection_run(self, sql, NULL, 0, &result, error);
    free(sql);
    CHECK(status);
    text_rows columns;
    text_rows_open(&columns, result, SILT_VALUES_TEXT);
    for (int64_t i = 0; i < schema->n_children && text_rows_next(&columns); i++)
        if (text_rows_get(&columns, 0).ptr) schema->children[i]->flags &= ~ARROW_FLAG_NULLABLE;
    silt_error failure;
    status = adbc_outcome(text_rows_close(&columns, &failure), &failure, error);
    silt_result_free(result);
    return status;
}

static AdbcStatusCode get_table_schema(struct AdbcConnection *handle, const char *catalog,
                                       const char *schema, const char *table,
                                       struct ArrowSchema *out, struct AdbcError *error) {
    connection *self = handle->private_data;
    CHECK(connection_enter(self, NULL, error));
    if (!table || !*table)
        return adbc_fail(error, ADBC_STATUS_INVALID_ARGUMENT, "no table is named");
    char *name = qualified_name(catalog, schema, table);
    if (!name) return adbc_no_memory(error);
    AdbcStatusCode status = connection_describe(self, SILT_DUCKDB_SQL, name, NULL, 0, out, error);
    if (status == ADBC_STATUS_OK) {
        status = mark_required(self, name, out, error);
        if (status != ADBC_STATUS_OK) out->release(out);
    }
    free(name);
    return status;
}

void adbc_install_objects(struct AdbcDriver *driver) {
    driver->ConnectionGetObjects = get_objects;
    driver->ConnectionGetTableTypes = get_table_types;
    driver->ConnectionGetTableSchema = get_table_schema;
}
