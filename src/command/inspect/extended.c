/* DESCRIBE EXTENDED: a table's columns and facts, laid out as Spark does. */
#include "base/uri.h"
#include "command/commands.h"
#include "command/definition/show.h"
#include "command/open.h"
#include "command/table/columns.h"
#include "engine/results/report.h"
#include "log/snapshot.h"
#include "protocol/property.h"

#include <stdlib.h>

static void add_fact(report *r, const char *name, str value) {
    report_text(r, str_from(name));
    report_text(r, value);
    report_text(r, STR(""));
}

static void add_column(report *r, arena *mem, const schema_field *field) {
    report_text(r, field->name);
    report_text(r, type_name(mem, field->type));
    report_text(r, field_get_text(mem, field, FIELD_COMMENT));
}

static void add_partitions(report *r, arena *mem, const table_schema *schema) {
    if (schema->partition_columns.count == 0) return;
    add_fact(r, "# Partition Information", STR(""));
    report_text(r, STR("# col_name"));
    report_text(r, STR("data_type"));
    report_text(r, STR("comment"));
    for (size_t i = 0; i < schema->partition_columns.count; i++)
        add_column(r, mem, fields_find(&schema->fields, schema->partition_columns.items[i]));
}

static void add_defaults(report *r, arena *mem, const table_schema *schema) {
    if (!schema_has_metadata(schema, FIELD_DEFAULT)) return;
    add_fact(r, "", STR(""));
    add_fact(r, "# Column Default Values", STR(""));
    for (size_t i = 0; i < schema->fields.count; i++) {
        const schema_field *field = &schema->fields.items[i];
        if (!field_has(field, FIELD_DEFAULT)) continue;
        report_text(r, field->name);
        report_text(r, type_name(mem, field->type));
        report_text(r, field_get_text(mem, field, FIELD_DEFAULT));
    }
}

/* By their logical names, as lists of lists. */
static str clustering_json(arena *mem, const column_list *columns) {
    strbuf json = {.mem = mem};
    for (size_t i = 0; i < columns->count; i++) {
        for (size_t k = 0; k < columns->items[i].depth; k++) {
            strbuf_text(&json, k > 0 ? "," : i > 0 ? ",[" : "[");
            json_quote(&json, columns->items[i].names[k]);
        }
        strbuf_char(&json, ']');
    }
    return str_format(mem, "[%.*s]", STR_ARG(strbuf_str(&json)));
}

static silt_status properties_text(arena *mem, const snapshot *snap, str *out, silt_error *err) {
    str_pairs all = properties_with_protocol(mem, snapshot_metadata(snap), snapshot_protocol(snap));
    if (protocol_supports(snapshot_protocol(snap), FEATURE_CLUSTERING)) {
        column_list clustering;
        TRY(clustering_of(mem, snap, &clustering, err));
        str_pairs_set(mem, &all, STR("clusteringColumns"), clustering_json(mem, &clustering));
    }
    qsort(all.items, all.count, sizeof *all.items, str_order); /* a pair starts with its key */
    str *entries = NEW_ARRAY(mem, str, all.count);
    for (size_t i = 0; i < all.count; i++)
        entries[i] =
            str_format(mem, "%.*s=%.*s", STR_ARG(all.items[i].key), STR_ARG(all.items[i].value));
    *out = str_format(mem, "[%.*s]", STR_ARG(str_join(mem, entries, all.count, ",")));
    return SILT_OK;
}

silt_status command_describe_extended(command *c, const sql_statement *s, silt_error *err) {
    static const report_column columns[] = {
        {"col_name", "VARCHAR"}, {"data_type", "VARCHAR"}, {"comment", "VARCHAR"}};
    bool is_view;
    TRY(definition_show_view(c, s, &is_view, err));
    if (is_view) return SILT_OK;
    session_table table;
    str properties;
    TRY(command_read_source(c, &s->target, &table, err));
    TRY(properties_text(c->mem, table.snapshot, &properties, err));
    const table_schema *schema = snapshot_schema(table.snapshot);
    str comment = snapshot_metadata(table.snapshot)->description;

    report *r = report_new(c->engine, columns, COUNT_OF(columns));
    for (size_t i = 0; i < schema->fields.count; i++)
        add_column(r, c->mem, &schema->fields.items[i]);
    add_partitions(r, c->mem, schema);
    add_fact(r, "", STR(""));
    add_fact(r, "# Detailed Table Information", STR(""));
    add_fact(r, "Name", table.name);
    if (comment.ptr) add_fact(r, "Comment", comment);
    add_fact(r, "Location", location_to_uri(c->mem, table.location));
    add_fact(r, "Provider", STR("delta"));
    add_fact(r, "Table Properties", properties);
    add_defaults(r, c->mem, schema);
    c->answer = report_sql(r);
    return SILT_OK;
}
