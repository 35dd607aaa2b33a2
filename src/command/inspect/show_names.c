/* SHOW TABLES, VIEWS, MACROS, SCHEMAS and DATABASES: the catalogs' lists, and DuckDB's own. */
#include "command/commands.h"
#include "command/definition/stored.h"
#include "engine/results/report.h"
#include "session/tables.h"
#include "sql/quote.h"

/* DuckDB's own views, tables and macros, as (database, schema, name). */
#define OWN_VIEW_NAMES                                                                             \
    "SELECT database_name, schema_name, view_name FROM " OWN_VIEWS " WHERE NOT internal"
#define OWN_NAMES                                                                                  \
    "SELECT database_name, schema_name, table_name FROM " OWN_TABLES " UNION ALL " OWN_VIEW_NAMES
#define OWN_MACRO_NAMES                                                                            \
    "SELECT database_name, schema_name, function_name FROM " OWN_FUNCTIONS " WHERE NOT internal"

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

/* One that has gone stale is listed without columns. */
static silt_status report_views(command *c, const schema_name *place, report *rows,
                                silt_error *err) {
    str_list views;
    TRY(stored_list(c, place, CATALOG_VIEW, &views, err));
    for (size_t i = 0; i < views.count; i++) {
        sql_table_ref ref = {.parts = {place->database, place->schema, views.items[i]},
                             .part_count = 3};
        stored view;
        str_pairs columns = {0};
        TRY(stored_find(c, &ref, CATALOG_VIEW, LOOKUP_ENTRY, true, &view, err));
        if (!view.json.ptr) continue;
        if (stored_read(c, &view, err) == SILT_OK &&
            stored_try(c, &view, &columns, err) == SILT_INTERRUPTED)
            return SILT_INTERRUPTED;
        str_list names = {0}, types = {0};
        for (size_t k = 0; k < columns.count; k++) {
            VEC_PUSH(c->mem, &names, columns.items[k].key);
            VEC_PUSH(c->mem, &types, columns.items[k].value);
        }
        for (size_t k = 0; k < ref.part_count; k++) report_text(rows, ref.parts[k]);
        report_list(rows, names.items, names.count);
        report_list(rows, types.items, types.count);
        report_bool(rows, false);
    }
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
        TRY(report_views(c, &place, rows, err));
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

static silt_status shown_schema(command *c, const sql_statement *statement, schema_name *out,
                                silt_error *err) {
    if (!statement->target.part_count) return names_current_schema(c->session, out, err);
    TRY(names_catalog_or_schema(c->session, &statement->target, out, err));
    if (out->schema.ptr) return SILT_OK;
    return error_set(err, SILT_INVALID, "Name one, or use SHOW ALL TABLES.",
                     "catalog \"%.*s\" has no default schema", STR_ARG(out->database));
}

/* Answers with `rows`, the schema's stored definitions of a kind, and what it has of `own`, which
 * gives a database, schema and name. Unless a schema is named, what is temporary is shown too. */
static silt_status show_names(command *c, const sql_statement *statement, const schema_name *place,
                              report *rows, catalog_kind kind, const char *own, silt_error *err) {
    str_list names;
    TRY(stored_list(c, place, kind, &names, err));
    for (size_t i = 0; i < names.count; i++) report_text(rows, names.items[i]);
    c->answer =
        str_format(c->mem,
                   "FROM (%s UNION SELECT name FROM (%s) own(database, schema, name) WHERE "
                   "(lower(database), lower(schema)) = (lower(%s), lower(%s)) "
                   "OR (%s AND database = 'temp')) WHERE %s ORDER BY 1",
                   report_sql(rows).ptr, own, sql_text(c->mem, place->database),
                   sql_text(c->mem, place->schema), statement->target.part_count ? "false" : "true",
                   matching(c, &statement->show, "name"));
    return SILT_OK;
}

static const report_column name_column = {"name", "VARCHAR"};

silt_status command_show_tables(command *c, const sql_statement *statement, silt_error *err) {
    if (statement->show.all) return show_all_tables(c, &statement->show, err);
    schema_name place;
    TRY(shown_schema(c, statement, &place, err));
    report *rows = report_new(c->engine, &name_column, 1);
    catalog_entries tables = {0};
    if (place.in) TRY(tables_list(c->session, &place, true, c->mem, &tables, err));
    for (size_t i = 0; i < tables.count; i++) report_text(rows, tables.items[i].name);
    size_t count;
    attachment *const *attached = names_attachments(c->session, &count);
    for (size_t i = 0; !statement->target.part_count && i < count; i++)
        if (attached[i]->is_table) report_text(rows, attached[i]->alias);
    return show_names(c, statement, &place, rows, CATALOG_VIEW, OWN_NAMES, err);
}

/* In DuckDB, SHOW and a name describes a table, and one may be called "views" or "macros". */
static silt_status shows_a_table(command *c, const sql_statement *statement, bool *out,
                                 silt_error *err) {
    str word = statement->show.macros ? STR("macros") : STR("views");
    name_meaning meaning = {.kind = NAME_FREE};
    if (!statement->target.part_count && !statement->show.like.ptr)
        TRY(names_lookup(c->session, &(sql_table_ref){.parts = {word}, .part_count = 1},
                         LOOKUP_READ, &meaning, err));
    *out = meaning.kind == NAME_DELTA || (meaning.kind == NAME_DUCKDB && meaning.place.schema.ptr);
    return SILT_OK;
}

silt_status command_show_definitions(command *c, const sql_statement *statement, silt_error *err) {
    bool macros = statement->show.macros, is_table;
    TRY(shows_a_table(c, statement, &is_table, err));
    if (is_table) {
        sql_statement *describe;
        TRY(sql_parse(c->mem, macros ? STR("DESCRIBE macros") : STR("DESCRIBE views"), &describe,
                      err));
        return command_duckdb(c, describe, err);
    }
    schema_name place;
    TRY(shown_schema(c, statement, &place, err));
    if (place.in)
        TRY(place.in->catalog->ops->find_schema(place.in->catalog, place.schema, c->mem,
                                                &place.schema, err));
    return show_names(c, statement, &place, report_new(c->engine, &name_column, 1),
                      macros ? CATALOG_MACRO : CATALOG_VIEW,
                      macros ? OWN_MACRO_NAMES : OWN_VIEW_NAMES, err);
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
