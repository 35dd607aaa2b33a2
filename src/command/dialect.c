/* The session, as the translation of Spark's statements sees it. */
#include "command/dialect.h"

#include "command/insert/consumption.h"
#include "command/open.h"
#include "engine/write/write.h"
#include "log/snapshot.h"
#include "protocol/feature.h"
#include "session/lifecycle.h"
#include "sql/quote.h"

static silt_status rename_default(command *c, str database, str *schema, silt_error *err) {
    if (!str_is_nocase(*schema, "default")) return SILT_OK;
    schema_name current;
    TRY(names_current_schema(c->session, &current, err));
    if (!str_is_nocase(database.ptr ? database : current.database, WAREHOUSE_ALIAS)) return SILT_OK;
    /* A warehouse that has a schema of that very name keeps it. */
    catalog *warehouse = names_attachment(c->session, STR(WAREHOUSE_ALIAS))->catalog;
    str found;
    silt_status status = warehouse->ops->find_schema(warehouse, *schema, c->mem, &found, err);
    if (status != SILT_NOT_FOUND) return status;
    *schema = warehouse->default_schema;
    return SILT_OK;
}

static silt_status rename_parts(void *context, sql_table_ref *name, bool is_schema,
                                silt_error *err) {
    command *c = context;
    size_t count = name->part_count - !is_schema; /* of the names above a table's */
    if (count == 0) return SILT_OK;
    if (str_is_nocase(name->parts[0], "spark_catalog") &&
        !names_attachment(c->session, name->parts[0]))
        name->parts[0] = STR(WAREHOUSE_ALIAS);
    return rename_default(c, count > 1 ? name->parts[0] : STR_NULL, &name->parts[count - 1], err);
}

static silt_status describe(void *context, str query, spark_table *out, silt_error *err) {
    command *c = context;
    row_source source;
    *out = (spark_table){0};
    /* To learn the columns of new_changes must take none. */
    consumption trial = {.statement = &(sql_statement){.kind = SQL_OTHER},
                         .definitions_on_trial = 1};
    consumption *running = consumption_swap(c, &trial);
    silt_status status = command_bind(c, query, &query, err);
    if (status == SILT_OK) status = source_describe(c->engine, query, &source, err);
    consumption_swap(c, running);
    TRY(status);
    for (size_t i = 0; i < source.columns.count; i++) {
        const source_column *column = &source.columns.items[i];
        VEC_PUSH(c->mem, &out->fields,
                 (schema_field){.name = column->name, .type = column->type, .nullable = true});
        VEC_PUSH(c->mem, &out->sql_types, column->sql_type);
    }
    return SILT_OK;
}

static silt_status describe_delta(command *c, const sql_table_ref *name, spark_table *out,
                                  silt_error *err) {
    session_table table;
    TRY(command_read_source(c, name, &table, err));
    const table_schema *schema = schema_copy(c->mem, snapshot_schema(table.snapshot));
    *out = (spark_table){.is_delta = true,
                         .fields = schema->fields,
                         .partition_columns = schema->partition_columns,
                         .may_widen = feature_enabled(snapshot_protocol(table.snapshot),
                                                      snapshot_metadata(table.snapshot),
                                                      FEATURE_TYPE_WIDENING)};
    return SILT_OK;
}

/* Unlike DuckDB, Spark does not go on to the default schema. */
static silt_status find_table(void *context, const sql_table_ref *name, spark_table *out,
                              silt_error *err) {
    command *c = context;
    name_meaning meaning;
    sql_table_ref full = *name;
    TRY(names_lookup(c->session, name, LOOKUP_ENTRY, &meaning, err));
    if (meaning.kind == NAME_FREE) return SILT_NOT_FOUND;
    if (name->part_count && meaning.place.database.ptr) {
        full.parts[2] = name->parts[name->part_count - 1];
        full.parts[0] = meaning.place.database;
        full.parts[1] = meaning.place.schema;
        full.part_count = SQL_NAME_PARTS;
    }
    if (meaning.kind == NAME_DELTA) {
        TRY(describe_delta(c, &full, out, err));
    } else {
        strbuf query = {.mem = c->mem};
        strbuf_text(&query, "FROM ");
        sql_quote_names(&query, full.parts, full.part_count);
        TRY(describe(c, strbuf_str(&query), out, err));
        out->is_view = meaning.is_view;
        out->is_temporary = str_is(meaning.place.database, "temp");
    }
    out->name = full;
    return SILT_OK;
}

static silt_status run_text(void *context, str text, str_list *cells, silt_error *err) {
    command c = command_new(((command *)context)->session);
    sql_statement *statement;
    engine_rows rows;
    c.is_sealed = cells != NULL;
    TRY(sql_parse(c.mem, text, &statement, err));
    TRY(command_run(&c, statement, err));
    if (!c.answer.ptr) return SILT_OK;
    if (!cells) return engine_exec(c.engine, c.answer, err);
    TRY(engine_query(c.engine, c.answer, c.mem, &rows, err));
    size_t count = rows.row_count * rows.column_count;
    *cells = (str_list){rows.cells, count, count};
    return SILT_OK;
}

/* It is a statement of its own, and no part of the one that is being translated. */
static silt_status run(void *context, str text, str_list *cells, silt_error *err) {
    consumption *running = consumption_swap(context, NULL);
    silt_status status = run_text(context, text, cells, err);
    consumption_swap(context, running);
    return status;
}

static spark_host host_of(command *c) {
    return (spark_host){c, rename_parts, find_table, describe, run};
}

silt_status dialect_read_spark(command *c, spark_text given, sql_statement **out, silt_error *err) {
    /* An aborted transaction can only be ended, and that needs nothing looked up. */
    silt_status alive = session_check_alive(c->session, err);
    if (alive != SILT_OK) {
        silt_error unused;
        bool ends = sql_parse(c->mem, given.text, out, &unused) == SILT_OK &&
                    ((*out)->kind == SQL_COMMIT || (*out)->kind == SQL_ROLLBACK);
        return ends ? SILT_OK : alive;
    }
    spark_host host = host_of(c);
    spark_outcome outcome;
    TRY(spark_statement(c->mem, &host, given, &outcome, err));
    const sql_statement *statement = *out = outcome.statement;
    c->is_spark = true;
    c->is_sealed = !outcome.may_collate;
    bool for_duckdb = false;
    if (statement && (statement->kind == SQL_CREATE_TABLE || statement->kind == SQL_ALTER_TABLE))
        TRY(command_is_for_duckdb(c, statement, &for_duckdb, err));
    if (!for_duckdb ||
        (statement->kind == SQL_ALTER_TABLE && (statement->alter.kind == SQL_ALTER_RENAME_TABLE ||
                                                statement->alter.kind == SQL_ALTER_COMMENT)))
        return SILT_OK;
    return error_set(err, SILT_UNSUPPORTED, "For DuckDB's own tables, SET dialect = 'duckdb'.",
                     "%.*s is not a Delta table, so the Spark dialect cannot define it",
                     STR_ARG(statement->target.text));
}

silt_status dialect_translate_query(command *c, str text, str *sql, silt_error *err) {
    spark_host host = host_of(c);
    return spark_view_query(c->mem, &host, text, sql, err);
}
