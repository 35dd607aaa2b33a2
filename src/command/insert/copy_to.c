/* COPY ... TO 'dir' (FORMAT delta): makes a table, or adds to or replaces the rows of one. */
#include "command/commands.h"
#include "command/insert/insert_mode.h"
#include "command/table/defining.h"
#include "sql/literals.h"

/* PARTITION_BY a, PARTITION_BY (a, b) or PARTITION_BY ['a', 'b']. */
static silt_status read_partition_by(arena *mem, const sql_arguments *options, str_list *out,
                                     silt_error *err) {
    const sql_argument *option = sql_argument_find(options, "PARTITION_BY");
    return option ? sql_split_names(mem, "PARTITION_BY", option->expression, out, err) : SILT_OK;
}

static silt_status begin_new_table(command *c, session_table *table, const row_source *source,
                                   const str_list *partition_by, writing *out, silt_error *err) {
    table_definition definition = definition_new(c->mem);
    TRY(source_fields(c->mem, source, &definition.schema->fields, err));
    definition.schema->partition_columns = *partition_by;
    defining_allow_names(c, table, &definition);
    TRY(defining_finish(c, table, &definition, err));
    return writing_begin(c, table, &definition, out, err);
}

static silt_status check_same_partitions(const session_table *table, const str_list *wanted,
                                         silt_error *err) {
    const str_list *present = &snapshot_schema(table->snapshot)->partition_columns;
    bool same = wanted->count == present->count;
    for (size_t i = 0; same && i < wanted->count; i++)
        same = str_eq_nocase(wanted->items[i], present->items[i]);
    if (same || wanted->count == 0) return SILT_OK;
    return error_set(err, SILT_INVALID, "Leave PARTITION_BY out, or use CREATE OR REPLACE TABLE.",
                     "table \"%.*s\" is not partitioned by those columns", STR_ARG(table->name));
}

silt_status command_copy_to(command *c, const sql_statement *statement, silt_error *err) {
    const sql_arguments *options = &statement->copy.options;
    insertion how = {0};
    bool append = false, is_replay = false;
    str_list partition_by = {0};
    TRY(sql_argument_flag(options, "APPEND", &append, err));
    TRY(sql_argument_flag(options, "OVERWRITE", &how.overwrite, err));
    if (append && how.overwrite)
        return error_set(err, SILT_INVALID, NULL, "give either APPEND or OVERWRITE, not both");
    TRY(insertion_options(c, options, "FORMAT PARTITION_BY APPEND OVERWRITE", &how, err));
    TRY(read_partition_by(c->mem, options, &partition_by, err));

    session_table table;
    TRY(command_create_table(c, &statement->target, STR_NULL, &table, err));
    TRY(insertion_is_replay(&table, &how, &is_replay, err));
    if (is_replay) return SILT_OK;
    bool neither = !append && !how.overwrite;
    if (table.snapshot && neither)
        return error_set(err, SILT_EXISTS, "Add the option APPEND or OVERWRITE.",
                         "there is already a table at \"%.*s\"", STR_ARG(table.location));
    if (table.snapshot) TRY(check_same_partitions(&table, &partition_by, err));
    else TRY(defining_warn_of_strangers(c, &table, err));

    row_source source;
    row_mapping mapping = {.by_name = true};
    writing w;
    TRY(writing_source(c, statement->copy.query, &source, err));
    if (table.snapshot) TRY(insertion_begin(c, &table, &how, &source, &mapping, &w, err));
    else TRY(begin_new_table(c, &table, &source, &partition_by, &w, err));
    TRY(insertion_write(&w, &how, &source, &mapping, err));
    if (neither && !how.streaming)
        str_pairs_set(c->mem, &w.change.parameters, STR("mode"), STR("ErrorIfExists"));
    return table.snapshot ? insertion_stage(&w, &how, err) : writing_stage(&w, err);
}
