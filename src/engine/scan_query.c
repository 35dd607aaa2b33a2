/* The SELECT that stands for a scan: empty, as a probe, or over its files. */
#include "engine/plan_filter.h"
#include "engine/scan_layout.h"
#include "sql/quote.h"

#include <inttypes.h>

/* A probe is planned and never run, so any file that exists will do. */
#define PROBE_FILE "/proc/self/exe"
#define PROBE_ROWS "100000"

static void add_selected(strbuf *select, const char *value, str name) {
    strbuf_format(select, "%s%s AS ", select->len ? ", " : "SELECT ", value);
    sql_quote_name(select, name);
}

/* An entry of read_parquet's `schema`. A column that a file lacks reads as NULL. */
static void add_asked(strbuf *schema, str stored_name, str name, const char *type) {
    arena *mem = schema->mem;
    strbuf_format(schema, "%s%s: {name: %s, type: %s, default_value: NULL}",
                  schema->len ? ", " : "", sql_text(mem, stored_name), sql_text(mem, name),
                  sql_text(mem, str_from(type)));
}

static const char *null_of(arena *mem, const data_type *type) {
    return str_format(mem, "CAST(NULL AS %s)", sql_type(mem, type)).ptr;
}

static str nulls_where(const scan *s, const char *condition) {
    strbuf select = {.mem = s->mem};
    for (size_t i = 0; i < s->columns.count; i++) {
        const schema_field *field = s->columns.items[i].field;
        add_selected(&select, null_of(s->mem, field->type), field->name);
    }
    strbuf_format(&select, " WHERE %s", condition);
    return strbuf_str(&select);
}

str scan_empty_query(const scan *s) {
    return nulls_where(s, "false");
}

/* DuckDB never runs a prepared plan that has now() in it. If it did, this would not pass for rows.
 */
str scan_stand_in_query(const scan *s) {
    return nulls_where(s, "error('DuckDB did not bind the statement again') OR now() IS NULL");
}

str scan_probe_query(const scan *s, str prefix, size_t number) {
    strbuf select = {.mem = s->mem};
    strbuf schema = {.mem = s->mem};
    str marker = plan_marker_name(s->mem, prefix, number);
    add_asked(&schema, marker, marker, "BOOLEAN");
    for (size_t i = 0; i < s->columns.count; i++) {
        const schema_field *field = s->columns.items[i].field;
        str name = plan_column_name(s->mem, prefix, i);
        add_asked(&schema, name, name, sql_type(s->mem, field->type));
        add_selected(&select, name.ptr, field->name);
    }
    strbuf_format(&select,
                  " FROM read_parquet('" PROBE_FILE "', schema = MAP {%s}, "
                  "explicit_cardinality = " PROBE_ROWS ") WHERE %s",
                  strbuf_str(&schema).ptr, marker.ptr);
    return strbuf_str(&select);
}

typedef struct {
    scan_part *part;
    const file_layout *layout;
    strbuf select, schema;
} part_query;

/* Asks the files for a field, and gives the expression that makes the table's value of it. */
static const char *stored_value(part_query *q, const schema_field *field) {
    const scan *s = q->part->scan;
    /* read_parquet's own columns are filename, file_index and file_row_number. */
    str name = str_has_prefix_nocase(field->name, STR("file"))
                   ? str_format(s->mem, "_silt_stored_%.*s", STR_ARG(field->name))
                   : field->name;
    stored_column stored = scan_stored_column(s, q->layout, field, sql_name(s->mem, name));
    add_asked(&q->schema, stored.name, name, stored.type);
    return stored.value;
}

static const char *column_value(part_query *q, const scan_column *column) {
    arena *mem = q->part->scan->mem;
    const schema_field *field = column->field;
    if (field->type->kind == TYPE_VOID) return null_of(mem, field->type);
    if (column->origin == ORIGIN_STORED) return stored_value(q, field);
    if (column->origin == ORIGIN_ROW) return "file_row_number";

    const char *logged = scan_logged_sql(q->part, column);
    if (column->origin == ORIGIN_ROW_ID)
        logged = str_format(mem, "%s + file_row_number", logged).ptr;
    if (column->origin == ORIGIN_PARTITION || !field->physical_name.ptr) return logged;
    /* A data file may have a stray _change_type, whereas a stored row id overrides the log's. */
    const char *stored = stored_value(q, field);
    bool log_first = column->origin == ORIGIN_CHANGE_TYPE;
    return str_format(mem, "coalesce(%s, %s)", log_first ? logged : stored,
                      log_first ? stored : logged)
        .ptr;
}

/* Some writers leave strings unmarked. Where no column is binary, every binary value is one. */
static bool binary_means_string(const scan *s) {
    const data_type row = {.kind = TYPE_STRUCT, .fields = s->schema->fields};
    return s->schema->mapping == MAPPING_NONE && !type_contains(&row, TYPE_BINARY) &&
           !type_contains(&row, TYPE_VARIANT);
}

static silt_status add_part_query(const scan *s, const layout_group *group, strbuf *out,
                                  silt_error *err) {
    part_query q = {NEW(s->mem, scan_part), group->layout, {.mem = s->mem}, {.mem = s->mem}};
    *q.part = (scan_part){.scan = s, .files = group->files};
    TRY(scan_load_vectors(q.part, err));
    scan_use_all_threads(q.part);
    for (size_t i = 0; i < s->columns.count; i++)
        add_selected(&q.select, column_value(&q, &s->columns.items[i]),
                     s->columns.items[i].field->name);
    if (q.schema.len == 0) add_asked(&q.schema, STR("_silt_none"), STR("_silt_none"), "BOOLEAN");
    /* Without can_have_nan, a row group's bounds would hide its NaNs from "x > 5". */
    str files = str_format(
        s->mem,
        "read_parquet(%s, schema = MAP {%s}, hive_partitioning = false, "
        "can_have_nan = true, binary_as_string = %s, explicit_cardinality = %" PRId64 ")",
        scan_paths_sql(q.part), strbuf_str(&q.schema).ptr,
        binary_means_string(s) ? "true" : "false", scan_estimate_rows(s, &group->files));
    strbuf_format(out, "%s FROM %s", strbuf_str(&q.select).ptr,
                  q.part->deleted || q.part->only ? scan_live_sql(q.part, files.ptr) : files.ptr);
    return SILT_OK;
}

silt_status scan_query(scan *s, const scan_choice *choice, str *out, silt_error *err) {
    if (choice->files.count == 0) {
        *out = scan_empty_query(s);
        return SILT_OK;
    }
    if (choice->from_log) {
        scan_part *part = NEW(s->mem, scan_part);
        *part = (scan_part){.scan = s, .files = choice->files};
        *out = scan_log_rows_query(part);
        return SILT_OK;
    }
    TRY(scan_reach(s, choice, err));
    layout_groups groups;
    TRY(scan_group_files(s, &choice->files, &groups, err));
    strbuf sql = {.mem = s->mem};
    for (size_t i = 0; i < groups.count; i++) {
        if (i) strbuf_text(&sql, " UNION ALL ");
        TRY(add_part_query(s, &groups.items[i], &sql, err));
    }
    *out = strbuf_str(&sql);
    return SILT_OK;
}
