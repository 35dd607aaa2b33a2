#include "command/query/describe.h"

#include "command/open.h"
#include "engine/results/report.h"
#include "session/names.h"
#include "sql/references.h"

static str extra_of(arena *mem, const schema_field *field) {
    str generated = field_get_text(mem, field, FIELD_GENERATED);
    str_list notes = {0};
    if (field->is_partition) VEC_PUSH(mem, &notes, STR("partition"));
    if (field_has(field, FIELD_IDENTITY_START)) VEC_PUSH(mem, &notes, STR("identity"));
    if (generated.ptr)
        VEC_PUSH(mem, &notes, str_format(mem, "generated as %.*s", STR_ARG(generated)));
    return notes.count ? str_join(mem, notes.items, notes.count, ", ") : STR_NULL;
}

silt_status describe_add_extras(command *c, const sql_statement *statement, silt_error *err) {
    static const report_column columns[] = {{"column_name", "VARCHAR"}, {"column_type", "VARCHAR"},
                                            {"null", "VARCHAR"},        {"key", "VARCHAR"},
                                            {"default", "VARCHAR"},     {"extra", "VARCHAR"}};
    sql_references found;
    TRY(sql_find_references(c->mem, statement->text, &found, err));
    const sql_reference *ref = found.list.count == 1 ? found.list.items : NULL;
    if (!ref || ref->kind != SQL_REFERENCE_TABLE || ref->slot != SQL_SLOT_QUERY) return SILT_OK;
    name_meaning meaning;
    TRY(names_lookup(c->session, &ref->table, LOOKUP_TRAVEL, &meaning, err));
    if (meaning.kind != NAME_DELTA) return SILT_OK;

    session_table table;
    engine_rows described;
    TRY(command_read_source(c, &ref->table, &table, err));
    TRY(engine_query(c->engine, c->answer, c->mem, &described, err));
    const field_list *fields = &snapshot_schema(table.snapshot)->fields;
    if (fields->count != described.row_count) return SILT_OK;
    report *rows = report_new(c->engine, columns, COUNT_OF(columns));
    for (size_t i = 0; i < fields->count; i++) {
        const schema_field *field = &fields->items[i];
        report_text(rows, field->name);
        report_text(rows, engine_cell(&described, i, 1));
        report_text(rows, field->nullable ? STR("YES") : STR("NO"));
        report_null(rows);
        report_text(rows, field_get_text(c->mem, field, FIELD_DEFAULT));
        report_text(rows, extra_of(c->mem, field));
    }
    c->answer = report_sql(rows);
    return SILT_OK;
}
