/* INSERT INTO, INSERT OVERWRITE and INSERT ... REPLACE WHERE. */
#include "command/commands.h"
#include "command/insert/insert_mode.h"
#include "command/insert/values.h"
#include "command/query/explain.h"
#include "sql/marks.h"
#include "sql/quote.h"

/* PARTITION (a = 1, b): `a` has one value for all the rows, and `b` is the query's. */
typedef struct {
    str_list names;
    str_list values; /* spans */
} fixed_partition;

static silt_status read_partition(arena *mem, const session_table *table,
                                  const sql_arguments *clause, fixed_partition *out,
                                  silt_error *err) {
    for (size_t i = 0; i < clause->count; i++) {
        const sql_argument *item = &clause->items[i];
        const schema_field *field =
            fields_find(&snapshot_schema(table->snapshot)->fields, item->name);
        if (!field || !field->is_partition)
            return error_set(err, SILT_INVALID, NULL,
                             "\"%.*s\" is not a partition column of table \"%.*s\"",
                             STR_ARG(item->name), STR_ARG(table->name));
        if (!item->expression.ptr) continue;
        VEC_PUSH(mem, &out->names, field->name);
        VEC_PUSH(mem, &out->values, item->expression);
    }
    return SILT_OK;
}

static str_list other_columns(arena *mem, const table_schema *schema,
                              const fixed_partition *fixed) {
    str_list names = {0};
    for (size_t i = 0; i < schema->fields.count; i++) {
        str name = schema->fields.items[i].name;
        bool is_fixed = false;
        for (size_t k = 0; k < fixed->names.count; k++)
            is_fixed |= str_eq(name, fixed->names.items[k]);
        if (!is_fixed) VEC_PUSH(mem, &names, name);
    }
    return names;
}

/* Adds the fixed values to the source as its last columns. */
static silt_status add_fixed_columns(command *c, const fixed_partition *fixed, row_source *source,
                                     row_mapping *mapping, silt_error *err) {
    strbuf sql = {.mem = c->mem};
    strbuf_text(&sql, "SELECT *");
    str_list columns = {0};
    for (size_t i = 0; i < mapping->columns.count; i++)
        VEC_PUSH(c->mem, &columns, mapping->columns.items[i]);
    for (size_t i = 0; i < fixed->names.count; i++) {
        str value;
        TRY(command_bind(c, fixed->values.items[i], &value, err));
        strbuf_format(&sql, ", %.*s", STR_ARG(value));
        VEC_PUSH(c->mem, &source->columns, (source_column){.name = fixed->names.items[i]});
        if (!mapping->by_name) VEC_PUSH(c->mem, &columns, fixed->names.items[i]);
    }
    strbuf_format(&sql, " FROM (%.*s)", STR_ARG(source->query));
    source->query = strbuf_str(&sql);
    mapping->columns = columns;
    return SILT_OK;
}

static str partition_condition(arena *mem, const table_schema *schema,
                               const fixed_partition *fixed) {
    strbuf sql = {.mem = mem};
    for (size_t i = 0; i < fixed->names.count; i++) {
        const schema_field *field = fields_find(&schema->fields, fixed->names.items[i]);
        str value = fixed->values.items[i];
        if (i) strbuf_text(&sql, " AND ");
        sql_quote_name(&sql, field->name);
        if (str_is_nocase(value, "NULL") || str_is(value, "''")) strbuf_text(&sql, " IS NULL");
        else
            strbuf_format(&sql, " = CAST(%s AS %s)", sql_mark_users(mem, value).ptr,
                          sql_type(mem, field->type));
    }
    return sql_mark_own(mem, strbuf_str(&sql)); /* under any collation, this is one partition */
}

static silt_status read_source(command *c, const sql_statement *statement,
                               const table_schema *schema, const insertion *how,
                               row_mapping *mapping, row_source *out, silt_error *err) {
    const sql_insert *insert = &statement->insert;
    if (!insert->query.ptr) { /* DEFAULT VALUES: one row that gives no column */
        *out = (row_source){.query = STR("SELECT 1"), .small = true};
        *mapping = (row_mapping){.by_name = true};
        return SILT_OK;
    }
    if (insert->rows.ptr && !mapping->by_name)
        return values_source(c, statement, schema, how->merge_schema, mapping, out, err);
    str text = insert->query;
    if (statement->with.ptr)
        text = str_format(c->mem, "%.*s FROM (%.*s)", STR_ARG(statement->with), STR_ARG(text));
    source_use use = {.columns = mapping->columns, .by_name = mapping->by_name};
    if (!how->merge_schema) use.table = schema; /* else the source's types may change the table's */
    return writing_source_for(c, text, use, out, err);
}

silt_status command_insert(command *c, const sql_statement *statement, silt_error *err) {
    const sql_insert *insert = &statement->insert;
    insertion how = {.overwrite = insert->overwrite || insert->replace_where.ptr,
                     .replace_where = insert->replace_where,
                     .label = sql_table_label(&statement->target)};
    TRY(insertion_options(c, &insert->options, "", &how, err));
    session_table table;
    TRY(command_write_table(c, &statement->target, &table, err));
    bool is_replay = false;
    TRY(insertion_is_replay(&table, &how, &is_replay, err));
    const table_schema *schema = snapshot_schema(table.snapshot);
    if (is_replay) {
        returning nothing;
        TRY(returning_begin(c, statement, schema, &nothing, err));
        return returning_answer(c, &nothing, err);
    }

    fixed_partition fixed = {0};
    TRY(read_partition(c->mem, &table, &insert->partition, &fixed, err));
    row_mapping mapping = {.columns = insert->columns, .by_name = insert->by_name};
    if (fixed.names.count > 0) {
        if (how.replace_where.ptr)
            return error_set(err, SILT_INVALID, "Put the partition's values in the condition.",
                             "PARTITION cannot be used with REPLACE WHERE");
        if (!mapping.by_name && mapping.columns.count == 0)
            mapping.columns = other_columns(c->mem, schema, &fixed);
        if (how.overwrite && !how.dynamic)
            how.replace_where = partition_condition(c->mem, schema, &fixed);
    }
    row_source source;
    TRY(read_source(c, statement, schema, &how, &mapping, &source, err));
    if (fixed.names.count > 0) TRY(add_fixed_columns(c, &fixed, &source, &mapping, err));

    writing w;
    TRY(insertion_begin(c, &table, &how, &source, &mapping, &w, err));
    TRY(returning_begin(c, statement, w.target.schema, &w.returned, err));
    TRY(insertion_write(&w, &how, &source, &mapping, err));
    return explain_is_dry(c) ? SILT_OK : insertion_stage(&w, &how, err);
}
