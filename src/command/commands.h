/* commands.h: the code of each statement and table function. dispatch.c and functions.c find it. */
#pragma once

#include "command/command.h"

/* The session. */
command_function command_duckdb, command_attach, command_detach, command_use, command_begin,
    command_commit, command_rollback, command_set, command_prepare, command_execute,
    command_deallocate, command_load_built_in, command_enable_logging;
command_function command_explain, command_create_secret, command_drop_secret;

/* Catalogs. */
command_function command_create_schema, command_drop_schema, command_drop_table,
    command_show_tables, command_show_schemas, command_show_databases;
command_function command_show_definitions, command_show_definition;
command_function command_alter_schema, command_describe_schema_history, command_restore_schema,
    command_vacuum_schema;
command_function command_attach_unity, command_create_catalog, command_drop_catalog;

/* Definitions and reports. */
command_function command_create, command_clone, command_alter, command_show_properties,
    command_show_create, command_show_partitions, command_describe_extended,
    command_describe_detail, command_describe_history, command_describe_versions,
    command_explain_retention;

/* Rows. */
command_function command_insert, command_update, command_delete, command_truncate, command_merge,
    command_copy_to, command_copy_from, command_copy_into, command_set_transaction_version;

/* Upkeep. */
command_function command_checkpoint, command_optimize, command_reorg, command_vacuum,
    command_restore, command_convert, command_fsck, command_generate, command_erase,
    command_maintain;

table_function function_delta_scan, function_delta_tables, function_as_of, function_domain_metadata,
    function_list_files, function_table_changes, function_table_changes_by_path,
    function_new_changes, function_get_transaction_version;
