/* DuckDB's COPY t FROM 'file'. DuckDB reads the file into a scratch table of the same columns, so
 * that every option means what it does there. */
#include "command/commands.h"
#include "command/insert/insert_mode.h"
#include "sql/quote.h"

static silt_status make_scratch(command *c, const session_table *table, const str_list *columns,
                                str *out, silt_error *err) {
    *out = engine_scratch_table(c->engine);
    strbuf sql = {.mem = c->mem};
    strbuf_format(&sql, "CREATE TEMP TABLE %s (", out->ptr);
    for (size_t i = 0; i < columns->count; i++) {
        const schema_field *field =
            fields_find(&snapshot_schema(table->snapshot)->fields, columns->items[i]);
        if (!field)
            return error_set(err, SILT_INVALID, NULL, "table \"%.*s\" has no column \"%.*s\"",
                             STR_ARG(table->name), STR_ARG(columns->items[i]));
        strbuf_format(&sql, "%s%s %s", i ? ", " : "", sql_name(c->mem, field->name),
                      sql_type(c->mem, field->type));
    }
    strbuf_char(&sql, ')');
    return engine_exec(c->engine, strbuf_str(&sql), err);
}

static str copy_sql(arena *mem, str scratch, const sql_copy *copy) {
    strbuf sql = {.mem = mem};
    strbuf_format(&sql, "COPY %s FROM %s", scratch.ptr, sql_text(mem, copy->source));
    for (size_t i = 0; i < copy->options.count; i++) {
        const sql_argument *option = &copy->options.items[i];
        strbuf_format(&sql, "%s%s %.*s", i ? ", " : " (",
                      sql_name(mem, str_lower(mem, option->name)), STR_ARG(option->expression));
    }
    if (copy->options.count > 0) strbuf_char(&sql, ')');
    return strbuf_str(&sql);
}

silt_status command_copy_from(command *c, const sql_statement *statement, silt_error *err) {
    session_table table;
    TRY(command_write_table(c, &statement->target, &table, err));
    row_mapping mapping = {.columns = statement->copy.columns};
    if (mapping.columns.count == 0)
        mapping.columns = columns_not_computed(c->mem, snapshot_schema(table.snapshot));

    str scratch;
    row_source source;
    TRY(make_scratch(c, &table, &mapping.columns, &scratch, err));
    TRY(engine_exec(c->engine, copy_sql(c->mem, scratch, &statement->copy), err));
    TRY(source_describe(c->engine, str_format(c->mem, "FROM %s", scratch.ptr), &source, err));

    insertion how = {0};
    writing w;
    TRY(insertion_begin(c, &table, &how, &source, &mapping, &w, err));
    TRY(insertion_write(&w, &how, &source, &mapping, err));
    return writing_stage(&w, err);
}
