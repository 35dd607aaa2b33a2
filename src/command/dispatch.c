/* Finds the code of a statement. */
#include "command/commands.h"
#include "command/insert/consumption.h"
#include "command/table/postponed.h"
#include "session/lifecycle.h"
#include "session/names.h"

/* Statements that DuckDB has too are left to it if they aim at something of its own. */
typedef enum {
    ALWAYS_OURS,
    BY_TABLE,     /* a table that is read or written next */
    BY_ENTRY,     /* a table that need not be readable */
    BY_NEW_TABLE, /* the place where the table would be made */
    BY_SCHEMA,
} routing;

static const struct {
    command_function *run;
    routing route;
} commands[SQL_KIND_COUNT] = {
    [SQL_OTHER] = {command_duckdb, ALWAYS_OURS},
    [SQL_ATTACH] = {command_attach, ALWAYS_OURS},
    [SQL_DETACH] = {command_detach, ALWAYS_OURS},
    [SQL_USE] = {command_use, ALWAYS_OURS},
    [SQL_BEGIN] = {command_begin, ALWAYS_OURS},
    [SQL_COMMIT] = {command_commit, ALWAYS_OURS},
    [SQL_ROLLBACK] = {command_rollback, ALWAYS_OURS},
    [SQL_SET] = {command_set, ALWAYS_OURS},
    [SQL_PREPARE] = {command_prepare, ALWAYS_OURS},
    [SQL_EXECUTE] = {command_execute, ALWAYS_OURS},
    [SQL_DEALLOCATE] = {command_deallocate, ALWAYS_OURS},
    [SQL_EXPLAIN] = {command_explain, ALWAYS_OURS},
    [SQL_LOAD_BUILT_IN] = {command_load_built_in, ALWAYS_OURS},
    [SQL_ENABLE_LOGGING] = {command_enable_logging, ALWAYS_OURS},
    [SQL_SET_TRANSACTION_VERSION] = {command_set_transaction_version, ALWAYS_OURS},
    [SQL_CREATE_SECRET] = {command_create_secret, ALWAYS_OURS},
    [SQL_DROP_SECRET] = {command_drop_secret, ALWAYS_OURS},

    [SQL_CREATE_SCHEMA] = {command_create_schema, BY_SCHEMA},
    [SQL_DROP_SCHEMA] = {command_drop_schema, BY_SCHEMA},
    [SQL_ALTER_SCHEMA] = {command_alter_schema, BY_SCHEMA},
    [SQL_DESCRIBE_SCHEMA_HISTORY] = {command_describe_schema_history, ALWAYS_OURS},
    [SQL_RESTORE_SCHEMA] = {command_restore_schema, ALWAYS_OURS},
    [SQL_VACUUM_SCHEMA] = {command_vacuum_schema, ALWAYS_OURS},
    [SQL_CREATE_CATALOG] = {command_create_catalog, ALWAYS_OURS},
    [SQL_DROP_CATALOG] = {command_drop_catalog, ALWAYS_OURS},
    [SQL_DROP_TABLE] = {command_drop_table, BY_ENTRY},
    [SQL_SHOW_TABLES] = {command_show_tables, ALWAYS_OURS},
    [SQL_SHOW_SCHEMAS] = {command_show_schemas, ALWAYS_OURS},
    [SQL_SHOW_DATABASES] = {command_show_databases, ALWAYS_OURS},
    [SQL_SHOW_DEFINITIONS] = {command_show_definitions, ALWAYS_OURS},
    [SQL_SHOW_CREATE_DEFINITION] = {command_show_definition, ALWAYS_OURS},

    [SQL_CREATE_TABLE] = {command_create_or_remake, BY_NEW_TABLE},
    [SQL_CLONE] = {command_clone, ALWAYS_OURS},
    [SQL_ALTER_TABLE] = {command_alter, BY_TABLE},
    [SQL_SHOW_PROPERTIES] = {command_show_properties, ALWAYS_OURS},
    [SQL_SHOW_CREATE_TABLE] = {command_show_create, ALWAYS_OURS},
    [SQL_SHOW_PARTITIONS] = {command_show_partitions, ALWAYS_OURS},
    [SQL_DESCRIBE_EXTENDED] = {command_describe_extended, ALWAYS_OURS},
    [SQL_DESCRIBE_DETAIL] = {command_describe_detail, ALWAYS_OURS},
    [SQL_DESCRIBE_HISTORY] = {command_describe_history, ALWAYS_OURS},
    [SQL_DESCRIBE_VERSIONS] = {command_describe_versions, ALWAYS_OURS},
    [SQL_EXPLAIN_RETENTION] = {command_explain_retention, ALWAYS_OURS},

    [SQL_INSERT] = {command_insert, BY_TABLE},
    [SQL_UPDATE] = {command_update, BY_TABLE},
    [SQL_DELETE] = {command_delete, BY_TABLE},
    [SQL_TRUNCATE] = {command_truncate, BY_TABLE},
    [SQL_MERGE] = {command_merge, BY_TABLE},
    [SQL_COPY_TO] = {command_copy_to, ALWAYS_OURS},
    [SQL_COPY_FROM] = {command_copy_from, BY_TABLE},
    [SQL_COPY_INTO] = {command_copy_into, ALWAYS_OURS},

    [SQL_CHECKPOINT] = {command_checkpoint, BY_TABLE},
    [SQL_OPTIMIZE] = {command_optimize, ALWAYS_OURS},
    [SQL_REORG] = {command_reorg, ALWAYS_OURS},
    [SQL_VACUUM] = {command_vacuum, BY_TABLE},
    [SQL_RESTORE] = {command_restore, ALWAYS_OURS},
    [SQL_CONVERT] = {command_convert, ALWAYS_OURS},
    [SQL_FSCK] = {command_fsck, ALWAYS_OURS},
    [SQL_GENERATE] = {command_generate, ALWAYS_OURS},
    [SQL_ERASE] = {command_erase, ALWAYS_OURS},
    [SQL_MAINTAIN] = {command_maintain, ALWAYS_OURS},
};

command command_new(session *s) {
    engine *e = session_engine(s);
    return (command){.session = s,
                     .engine = e,
                     .files = session_store(s),
                     .watch = session_monitor(s),
                     .mem = engine_statement_memory(e)};
}

static silt_status is_database(command *c, const sql_table_ref *name, bool *out, silt_error *err) {
    schema_name place;
    *out = false;
    if (name->part_count != 1) return SILT_OK;
    TRY(names_catalog_or_schema(c->session, name, &place, err));
    *out = str_eq_nocase(place.database, name->parts[0]);
    return SILT_OK;
}

silt_status command_is_for_duckdb(command *c, const sql_statement *statement, bool *out,
                                  silt_error *err) {
    routing route = commands[statement->kind].route;
    *out = statement->kind == SQL_OTHER;
    if (route == ALWAYS_OURS || statement->target.part_count == 0) return SILT_OK;
    if (route == BY_SCHEMA) {
        schema_name place;
        TRY(names_schema(c->session, &statement->target, &place, err));
        *out = !place.in;
        return SILT_OK;
    }
    lookup_purpose purpose = route == BY_TABLE   ? LOOKUP_WRITE
                             : route == BY_ENTRY ? LOOKUP_ENTRY
                                                 : LOOKUP_CREATE;
    name_meaning meaning;
    TRY(names_lookup(c->session, &statement->target, purpose, &meaning, err));
    *out = meaning.kind == NAME_DUCKDB && !(route == BY_NEW_TABLE && meaning.place.in);
    if (statement->kind == SQL_CHECKPOINT && meaning.kind == NAME_FREE)
        return is_database(c, &statement->target, out, err);
    return SILT_OK;
}

silt_status command_run(command *c, const sql_statement *statement, silt_error *err) {
    if (statement->kind != SQL_COMMIT && statement->kind != SQL_ROLLBACK)
        TRY(session_check_alive(c->session, err));
    bool for_duckdb;
    TRY(command_is_for_duckdb(c, statement, &for_duckdb, err));
    consumption_begin(c, statement, for_duckdb);
    if (for_duckdb) return command_duckdb(c, statement, err);
    TRY(sql_deferred_error(statement, err));
    return commands[statement->kind].run(c, statement, err);
}
