/* DESCRIBE DETAIL, SHOW TBLPROPERTIES and SHOW CREATE TABLE. */
#include "command/commands.h"
#include "command/definition/show.h"
#include "command/table/defining.h"
#include "command/table/keys.h"

#include "base/uri.h"
#include "engine/results/report.h"
#include "protocol/property.h"
#include "sql/quote.h"
#include "sql/types.h"

#include <inttypes.h>

silt_status command_describe_detail(command *c, const sql_statement *s, silt_error *err) {
    static const report_column columns[] = {{"format", "VARCHAR"},
                                            {"id", "VARCHAR"},
                                            {"name", "VARCHAR"},
                                            {"description", "VARCHAR"},
                                            {"location", "VARCHAR"},
                                            {"createdAt", "TIMESTAMPTZ"},
                                            {"lastModified", "TIMESTAMPTZ"},
                                            {"partitionColumns", "VARCHAR[]"},
                                            {"clusteringColumns", "VARCHAR[]"},
                                            {"numFiles", "BIGINT"},
                                            {"sizeInBytes", "BIGINT"},
                                            {"properties", "MAP(VARCHAR, VARCHAR)"},
                                            {"minReaderVersion", "INTEGER"},
                                            {"minWriterVersion", "INTEGER"},
                                            {"tableFeatures", "VARCHAR[]"}};
    session_table table;
    const file_list *files = NULL;
    column_list clustering;
    TRY(command_read_table(c, &s->target, &table, err));
    TRY(snapshot_files(table.snapshot, &files, err));
    TRY(clustering_of(c->mem, table.snapshot, &clustering, err));
    const table_metadata *metadata = snapshot_metadata(table.snapshot);
    const table_protocol *protocol = snapshot_protocol(table.snapshot);
    str_list clustered = column_names(c->mem, &clustering);
    str_list features = protocol_feature_names(c->mem, protocol);

    report *r = report_new(c->engine, columns, COUNT_OF(columns));
    report_text(r, STR("delta"));
    report_text(r, metadata->id);
    report_text(r, s->target.path.ptr ? metadata->name : table.name);
    report_text(r, metadata->description);
    report_text(r, location_to_uri(c->mem, table.location));
    if (metadata->created_time) report_time(r, metadata->created_time);
    else report_null(r);
    report_time(r, snapshot_timestamp(table.snapshot));
    report_list(r, metadata->partition_columns.items, metadata->partition_columns.count);
    report_list(r, clustered.items, clustered.count);
    report_int(r, (int64_t)file_list_count(files));
    report_int(r, file_list_bytes(files));
    report_map(r, &metadata->configuration);
    report_int(r, protocol->min_reader_version);
    report_int(r, protocol->min_writer_version);
    report_list(r, features.items, features.count);
    c->answer = report_sql(r);
    return SILT_OK;
}

static str_pairs all_properties(arena *mem, const snapshot *snap) {
    return properties_with_protocol(mem, snapshot_metadata(snap), snapshot_protocol(snap));
}

/* What Spark gives as the value of a property that is not set. */
static str missing_in_spark(arena *mem, str table, str key) {
    ptrdiff_t dot = str_find(table, STR("."));
    bool is_whole = str_find(table, STR("/")) >= 0 ||
                    str_find(str_slice(table, (size_t)(dot + 1), table.len), STR(".")) >= 0;
    return str_format(mem, "Table %s%s%.*s does not have property: %.*s",
                      is_whole ? "" : "spark_catalog.", is_whole || dot >= 0 ? "" : "default.",
                      STR_ARG(table), STR_ARG(key));
}

silt_status command_show_properties(command *c, const sql_statement *s, silt_error *err) {
    static const report_column columns[] = {{"key", "VARCHAR"}, {"value", "VARCHAR"}};
    session_table table;
    TRY(command_read_table(c, &s->target, &table, err));
    str_pairs properties = all_properties(c->mem, table.snapshot);
    report *r = report_new(c->engine, columns, COUNT_OF(columns));
    bool found = !s->property.ptr;
    for (size_t i = 0; i < properties.count; i++) {
        str key = properties.items[i].key;
        if (s->property.ptr && !(c->is_spark ? str_eq : str_eq_nocase)(key, s->property)) continue;
        report_text(r, key);
        report_text(r, properties.items[i].value);
        found = true;
    }
    if (!found) {
        report_text(r, s->property);
        if (c->is_spark) report_text(r, missing_in_spark(c->mem, table.name, s->property));
        else report_null(r);
    }
    c->answer = report_sql(r);
    return SILT_OK;
}

static void add_column(strbuf *out, const table_schema *schema, const schema_field *field) {
    arena *mem = out->mem;
    strbuf_format(out, "%s ", sql_name(mem, field->name));
    sql_declare_type(out, field->type, SQL_DUCKDB);
    if (!field->nullable) strbuf_text(out, " NOT NULL");
    str text = field_get_text(mem, field, FIELD_DEFAULT);
    if (text.ptr)
        strbuf_format(out, " DEFAULT %.*s", STR_ARG(sql_stored_as_typed(mem, text, NULL)));
    text = field_get_text(mem, field, FIELD_GENERATED);
    if (text.ptr)
        strbuf_format(out, " GENERATED ALWAYS AS (%.*s)",
                      STR_ARG(sql_stored_as_typed(mem, text, schema)));
    int64_t start = 0;
    int64_t step = 0;
    if (field_get_int(field, FIELD_IDENTITY_START, &start) &&
        field_get_int(field, FIELD_IDENTITY_STEP, &step))
        strbuf_format(out,
                      " GENERATED %s AS IDENTITY (START WITH %" PRId64 " INCREMENT BY %" PRId64 ")",
                      field_get_bool(field, FIELD_IDENTITY_ALLOW_INSERT) ? "BY DEFAULT" : "ALWAYS",
                      start, step);
    text = field_get_text(mem, field, FIELD_COMMENT);
    if (text.ptr) strbuf_format(out, " COMMENT %s", sql_text(mem, text));
}

static void add_columns(strbuf *out, const snapshot *snap) {
    const table_schema *schema = snapshot_schema(snap);
    for (size_t i = 0; i < schema->fields.count; i++) {
        strbuf_text(out, i == 0 ? " (\n  " : ",\n  ");
        add_column(out, schema, &schema->fields.items[i]);
    }
    str_pairs constraints = property_constraints(out->mem, snapshot_metadata(snap));
    for (size_t i = 0; i < constraints.count; i++)
        strbuf_format(out, ",\n  CONSTRAINT %s CHECK (%.*s)",
                      sql_name(out->mem, constraints.items[i].key),
                      STR_ARG(sql_stored_as_typed(out->mem, constraints.items[i].value, schema)));
    const str_pairs *properties = &snapshot_metadata(snap)->configuration;
    for (size_t i = 0; i < properties->count; i++) {
        sql_check declared;
        if (key_from_property(out->mem, properties->items[i], &declared))
            strbuf_format(out, ",\n  CONSTRAINT %s %s", sql_name(out->mem, declared.name),
                          sql_key_text(out->mem, declared.key).ptr);
    }
    strbuf_text(out, ")\nUSING delta");
}

static void add_layout(strbuf *out, const str_list *partitions, const column_list *clustering) {
    for (size_t i = 0; i < partitions->count; i++) {
        strbuf_text(out, i == 0 ? "\nPARTITIONED BY (" : ", ");
        sql_quote_name(out, partitions->items[i]);
    }
    if (partitions->count > 0) strbuf_char(out, ')');
    for (size_t i = 0; i < clustering->count; i++) {
        strbuf_text(out, i == 0 ? "\nCLUSTER BY (" : ", ");
        sql_quote_names(out, clustering->items[i].names, clustering->items[i].depth);
    }
    if (clustering->count > 0) strbuf_char(out, ')');
}

/* Only those that CREATE TABLE would take back, and that its other clauses do not give. */
static void add_properties(strbuf *out, const snapshot *snap) {
    str_pairs properties = all_properties(out->mem, snap);
    size_t shown = 0;
    for (size_t i = 0; i < properties.count; i++) {
        str_pair property = properties.items[i];
        silt_error unused;
        sql_check key;
        if (str_has_prefix_nocase(property.key, STR(PROPERTY_CONSTRAINT_PREFIX)) ||
            key_from_property(out->mem, property, &key) || property_is_internal(property.key) ||
            property_check(&property, &unused) != SILT_OK)
            continue;
        strbuf_format(out, "%s\n  %s = %s", shown++ == 0 ? "\nTBLPROPERTIES (" : ",",
                      sql_text(out->mem, property.key), sql_text(out->mem, property.value));
    }
    if (shown > 0) strbuf_char(out, ')');
}

silt_status command_show_create(command *c, const sql_statement *s, silt_error *err) {
    static const report_column columns[] = {{"createtab_stmt", "VARCHAR"}};
    bool is_view;
    TRY(definition_show_view(c, s, &is_view, err));
    if (is_view) return SILT_OK;
    session_table table;
    column_list clustering;
    TRY(command_read_table(c, &s->target, &table, err));
    TRY(clustering_of(c->mem, table.snapshot, &clustering, err));
    const table_metadata *metadata = snapshot_metadata(table.snapshot);
    strbuf text = {.mem = c->mem};
    strbuf_format(&text, "CREATE TABLE %.*s", STR_ARG(s->target.text));
    add_columns(&text, table.snapshot);
    add_layout(&text, &metadata->partition_columns, &clustering);
    if (metadata->description.ptr)
        strbuf_format(&text, "\nCOMMENT %s", sql_text(c->mem, metadata->description));
    add_properties(&text, table.snapshot);
    report *r = report_new(c->engine, columns, COUNT_OF(columns));
    report_text(r, strbuf_str(&text));
    c->answer = report_sql(r);
    c->answer_is_text = true;
    return SILT_OK;
}
