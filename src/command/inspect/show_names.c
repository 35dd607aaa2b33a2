/* SHOW TABLES, SHOW SCHEMAS and SHOW DATABASES: the catalogs' lists, and DuckDB's own. */
#include "command/commands.h"
#include "engine/results/report.h"
#include "session/tables.h"
#include "sql/quote.h"

/* DuckDB's own tables and views, as (database, schema, name). */
#define OWN_NAMES                                                                                  \
    "SELECT database_name, schema_name, table_name FROM " OWN_TABLES " UNION ALL "                 \
    "SELECT database_name, schema_name, view_name FROM duckdb_views() "                            \
    "WHERE NOT internal"

/* Spark's patterns use "*" and "|"; SQL's "%" is taken too. */
static const char *matching(command *c, const sql_show *show, const char *column) {
    if (!show->like.ptr) return "true";
    return str_format(c->mem,
                      "len(list_filter(string_split(%s, '|'), lambda p: %s ILIKE replace(trim(p), "
                      "'*', '%%'))) > 0",
                      sql_text(c->mem, show->like), column)
        .ptr;
}

static silt_status report_columns(command *c, const schema_name *place, const catalog_entry *entry,
                                  report *rows, silt_error *err) {
    const table_schema *schema = NULL;
    table_schema *parsed;
    session_table table;
    sql_table_ref ref = {.parts = {place->database, place->schema, entry->name},
                         .part_count = 3,
                         .text = entry->name};
    silt_status status = entry->schema_json.ptr
                             ? schema_parse(c->mem, entry->schema_json, &parsed, err)
                             : command_read_table(c, &ref, &table, err);
    if (status == SILT_INTERRUPTED) return status;
    /* A table that cannot be opened is still listed. */
    if (status == SILT_OK)
        schema = entry->schema_json.ptr ? parsed : snapshot_schema(table.snapshot);
    str_list names = {0}, types = {0};
    for (size_t i = 0; schema && i < schema->fields.count; i++) {
        VEC_PUSH(c->mem, &names, schema->fields.items[i].name);
        VEC_PUSH(c->mem, &types, str_from(sql_type(c->mem, schema->fields.items[i].type)));
    }
    report_list(rows, names.items, names.count);
    report_list(rows, types.items, types.count);
    return SILT_OK;
}

static silt_status report_catalog(command *c, attachment *in, report *rows, silt_error *err) {
    str_list schemas = {0};
    TRY(in->catalog->ops->list_schemas(in->catalog, c->mem, &schemas, err));
    for (size_t i = 0; i < schemas.count; i++) {
        schema_name place = {in, in->alias, schemas.items[i]};
        catalog_entries tables;
        TRY(tables_list(c->session, &place, true, c->mem, &tables, err));
        for (size_t k = 0; k < tables.count; k++) {
            report_text(rows, place.database);
            report_text(rows, place.schema);
            report_text(rows, tables.items[k].name);
            TRY(report_columns(c, &place, &tables.items[k], rows, err));
            report_bool(rows, false);
        }
    }
    return SILT_OK;
}

static silt_status show_all_tables(command *c, const sql_show *show, silt_error *err) {
    static const report_column columns[] = {
        {"database", "VARCHAR"},       {"schema", "VARCHAR"},         {"name", "VARCHAR"},
        {"column_names", "VARCHAR[]"}, {"column_types", "VARCHAR[]"}, {"temporary", "BOOLEAN"}};
    report *rows = report_new(c->engine, columns, COUNT_OF(columns));
    size_t count;
    attachment *const *attached = names_attachments(c->session, &count);
    for (size_t i = 0; i < count; i++) TRY(report_catalog(c, attached[i], rows, err));
    c->answer = str_format(
        c->mem,
        "FROM (%s UNION ALL SELECT database_name, schema_name, table_name, "
        "list(column_name ORDER BY column_index), list(data_type ORDER BY column_index), "
        "database_name = 'temp' FROM (" OWN_NAMES ") JOIN " OWN_COLUMNS " "
        "USING (database_name, schema_name, table_name) GROUP BY ALL) WHERE %s ORDER BY 1, 2, 3",
        report_sql(rows).ptr, matching(c, show, "name"));
    return SILT_OK;
}

silt_status command_show_tables(command *c, const sql_statement *statement, silt_error *err) {
    static const report_column columns[] = {{"name", "VARCHAR"}};
    if (statement->show.all) return show_all_tables(c, &statement->show, err);
    /* Unless a schema is named, all that a bare name can reach is shown. */
    bool bare = statement->target.part_count == 0;
    schema_name place;
    TRY(bare ? names_current_schema(c->session, &place, err)
             : names_catalog_or_schema(c->session, &statement->target, &place, err));
    if (!place.schema.ptr)
        return error_set(err, SILT_INVALID, "Name one, or use SHOW ALL TABLES.",
                         "catalog \"%.*s\" has no default schema", STR_ARG(place.database));
    report *rows = report_new(c->engine, columns, COUNT_OF(columns));
    catalog_entries tables = {0};
    if (place.in) TRY(tables_list(c->session, &place, true, c->mem, &tables, err));
    for (size_t i = 0; i < tables.count; i++) report_text(rows, tables.items[i].name);
    size_t count;
    attachment *const *attached = names_attachments(c->session, &count);
    for (size_t i = 0; bare && i < count; i++)
        if (attached[i]->is_table) report_text(rows, attached[i]->alias);
    c->answer = str_format(c->mem,
                           "FROM (%s UNION SELECT table_name FROM (" OWN_NAMES ") WHERE "
                           "(lower(database_name), lower(schema_name)) = (lower(%s), lower(%s)) "
                           "OR (%s AND database_name = 'temp')) WHERE %s ORDER BY 1",
                           report_sql(rows).ptr, sql_text(c->mem, place.database),
                           sql_text(c->mem, place.schema), bare ? "true" : "false",
                           matching(c, &statement->show, "name"));
    return SILT_OK;
}

silt_status command_show_schemas(command *c, const sql_statement *statement, silt_error *err) {
    static const report_column columns[] = {{"database_name", "VARCHAR"},
                                            {"schema_name", "VARCHAR"}};
    str only = statement->target.part_count ? statement->target.parts[0] : STR_NULL;
    report *rows = report_new(c->engine, columns, COUNT_OF(columns));
    strbuf ours = {.mem = c->mem};
    size_t count;
    attachment *const *attached = names_attachments(c->session, &count);
    for (size_t i = 0; i < count; i++) {
        attachment *in = attached[i];
        strbuf_format(&ours, "%s%s", i ? ", " : "", sql_text(c->mem, in->alias));
        if (only.ptr && !str_eq_nocase(only, in->alias)) continue;
        str_list schemas = {0};
        TRY(in->catalog->ops->list_schemas(in->catalog, c->mem, &schemas, err));
        for (size_t k = 0; k < schemas.count; k++) {
            report_text(rows, in->alias);
            report_text(rows, schemas.items[k]);
        }
    }
    c->answer = str_format(c->mem,
                           "SELECT *, database_name = current_database() AND schema_name = "
                           "current_schema() AS current "
                           "FROM (%s UNION SELECT database_name, schema_name FROM " OWN_SCHEMAS " "
                           "WHERE database_name NOT IN ('system', 'temp', %s) AND "
                           "coalesce(lower(database_name) = lower(%s), true)) "
                           "WHERE %s ORDER BY 1, 2",
                           report_sql(rows).ptr, strbuf_str(&ours).ptr, sql_text(c->mem, only),
                           matching(c, &statement->show, "schema_name"));
    return SILT_OK;
}

/* CREATE DATABASE makes a schema, as in Spark, so the warehouse's are listed with the catalogs. */
silt_status command_show_databases(command *c, const sql_statement *statement, silt_error *err) {
    static const report_column columns[] = {{"database_name", "VARCHAR"}};
    if (statement->target.part_count) return command_show_schemas(c, statement, err);
    catalog *warehouse = names_attachment(c->session, STR(WAREHOUSE_ALIAS))->catalog;
    report *rows = report_new(c->engine, columns, COUNT_OF(columns));
    str_list schemas = {0};
    if (!statement->show.catalogs)
        TRY(warehouse->ops->list_schemas(warehouse, c->mem, &schemas, err));
    for (size_t i = 0; i < schemas.count; i++)
        if (!str_eq(schemas.items[i], warehouse->default_schema))
            report_text(rows, schemas.items[i]);
    c->answer = str_format(
        c->mem,
        "FROM (%s UNION SELECT database_name FROM duckdb_databases() WHERE NOT internal) "
        "WHERE %s ORDER BY 1",
        report_sql(rows).ptr, matching(c, &statement->show, "database_name"));
    return SILT_OK;
}
