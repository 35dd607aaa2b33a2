/* SHOW CREATE VIEW and MACRO, and DESCRIBE EXTENDED of a stored view. */
#include "command/definition/show.h"

#include "command/commands.h"
#include "command/definition/stored.h"
#include "engine/results/report.h"
#include "sql/types.h"

static void show_create(command *c, const stored *it) {
    static const report_column columns[] = {{"createtab_stmt", "VARCHAR"}};
    report *rows = report_new(c->engine, columns, COUNT_OF(columns));
    report_text(rows, stored_statement(c->mem, it));
    c->answer = report_sql(rows);
    c->answer_is_text = true;
}

static void add_row(report *rows, str name, str value, str comment) {
    report_text(rows, name);
    report_text(rows, value);
    report_text(rows, comment);
}

static silt_status describe(command *c, const stored *it, silt_error *err) {
    static const report_column columns[] = {
        {"col_name", "VARCHAR"}, {"data_type", "VARCHAR"}, {"comment", "VARCHAR"}};
    const definition_record *record = &it->record;
    const str_pair facts[] = {
        {STR(""), STR("")},
        {STR("# Detailed Table Information"), STR("")},
        {STR("Name"), it->name},
        {STR("Type"), STR("VIEW")},
        {STR("Comment"), record->comment},
        {STR("View Text"), record->is_spark ? record->source : record->sql},
        {STR("View Dialect"), record->is_spark ? STR("spark") : STR("duckdb")},
        {STR("View Schema"), record->schema}};
    str_pairs bound;
    TRY(stored_try(c, it, &bound, err));
    report *rows = report_new(c->engine, columns, COUNT_OF(columns));
    for (const str_pair *column = bound.items; column < bound.items + bound.count; column++) {
        data_type *type;
        bool is_delta = sql_parse_type(c->mem, column->value, SQL_DUCKDB, &type, err) == SILT_OK;
        add_row(rows, column->key, is_delta ? type_name(c->mem, type) : column->value,
                str_pairs_get(&record->column_comments, column->key));
    }
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        if (facts[i].value.ptr) add_row(rows, facts[i].key, facts[i].value, STR(""));
    c->answer = report_sql(rows);
    return SILT_OK;
}

silt_status definition_show_view(command *c, const sql_statement *statement, bool *done,
                                 silt_error *err) {
    name_meaning meaning = {0};
    if (statement->target.part_count && statement->target.as_of.kind == SQL_AS_OF_NONE)
        TRY(names_lookup(c->session, &statement->target, LOOKUP_READ, &meaning, err));
    *done = meaning.is_stored;
    if (!*done) return SILT_OK;
    stored it;
    TRY(stored_find(c, &statement->target, CATALOG_VIEW, LOOKUP_READ, false, &it, err));
    TRY(stored_read(c, &it, err));
    if (statement->kind == SQL_DESCRIBE_EXTENDED) return describe(c, &it, err);
    show_create(c, &it);
    return SILT_OK;
}

silt_status command_show_definition(command *c, const sql_statement *statement, silt_error *err) {
    stored it;
    catalog_kind kind = statement->show.macros ? CATALOG_MACRO : CATALOG_VIEW;
    TRY(stored_find(c, &statement->target, kind, LOOKUP_READ, false, &it, err));
    if (!it.json.ptr) return stored_missing(kind, &statement->target, err);
    TRY(stored_read(c, &it, err));
    show_create(c, &it);
    return SILT_OK;
}
