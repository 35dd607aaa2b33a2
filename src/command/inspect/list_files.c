/* delta_list_files(table or path): one row for each live data file. */
#include "base/uri.h"
#include "command/call.h"
#include "command/commands.h"
#include "engine/results/report.h"
#include "log/snapshot.h"
#include "protocol/deletion_vector.h"
#include "protocol/partition.h"

#include <inttypes.h>

/* The first four are those of DuckDB's delta extension. */
static const report_column columns[] = {
    {"data_file", "VARCHAR"},
    {"cardinality", "BIGINT"},
    {"partitions", "MAP(VARCHAR, VARCHAR)"},
    {"have_deletes", "BOOLEAN"},
    {"size", "BIGINT"},
    {"modification_time", "TIMESTAMPTZ"},
    {"stats", "VARCHAR"},
    {"deletion_vector",
     "STRUCT(location VARCHAR, \"offset\" INTEGER, size INTEGER, cardinality BIGINT)"},
};

static str_pairs logical_partitions(arena *mem, const table_schema *schema, const add_file *file) {
    str_pairs values = {0};
    for (size_t i = 0; i < schema->partition_columns.count; i++) {
        const schema_field *field =
            fields_find(&schema->fields, schema->partition_columns.items[i]);
        VEC_PUSH(
            mem, &values,
            (str_pair){field->name, partition_text(&file->partition_values, field->physical_name)});
    }
    return values;
}

static silt_status add_vector(report *r, arena *mem, str root, const dv_descriptor *vector,
                              silt_error *err) {
    if (!vector) {
        report_null(r);
        return SILT_OK;
    }
    str location;
    TRY(dv_location(mem, root, vector, &location, err));
    strbuf json = {.mem = mem};
    strbuf_text(&json, "{\"location\":");
    json_quote(&json, location);
    strbuf_format(&json, ",\"offset\":%s,\"size\":%" PRId32 ",\"cardinality\":%" PRId64 "}",
                  vector->has_offset ? str_format(mem, "%" PRId32, vector->offset).ptr : "null",
                  vector->size_in_bytes, vector->cardinality);
    report_text(r, strbuf_str(&json));
    return SILT_OK;
}

static silt_status add_row(report *r, arena *mem, const snapshot *snap, const add_file *file,
                           silt_error *err) {
    report_text(r, location_resolve(mem, snapshot_root(snap), file->path));
    int64_t rows;
    if (add_file_live_rows(file, &rows)) report_int(r, rows);
    else report_null(r);
    str_pairs partitions = logical_partitions(mem, snapshot_schema(snap), file);
    report_map(r, &partitions);
    report_bool(r, file->deletion_vector != NULL);
    report_int(r, file->size);
    report_time(r, file->modification_time);
    report_text(r, file->stats);
    return add_vector(r, mem, snapshot_root(snap), file->deletion_vector, err);
}

silt_status function_list_files(command *c, const engine_call *call, silt_error *err) {
    if (call->positional != 1)
        return error_set(err, SILT_INVALID, "Write delta_list_files('table or path').",
                         "delta_list_files takes one argument");
    session_table table;
    const file_list *files;
    bool counts_deletes;
    TRY(call_flag(call, "delete_count", &counts_deletes, err));
    TRY(call_read_table(c, call, &table, err));
    TRY(snapshot_files(table.snapshot, &files, err));
    report *r = report_new(c->engine, columns, COUNT_OF(columns));
    arena *scratch = arena_child(c->mem);
    for (size_t i = 0; i < file_list_count(files); i++) {
        TRY(monitor_check(c->watch, err));
        add_file file = file_list_get(files, i, scratch);
        TRY(add_row(r, scratch, table.snapshot, &file, err));
        arena_reset(scratch);
    }
    c->answer = report_sql(r);
    if (counts_deletes) /* in the place where the extension has it */
        c->answer =
            str_format(c->mem,
                       "SELECT data_file, cardinality, partitions, have_deletes, "
                       "coalesce(deletion_vector.cardinality, 0)::UBIGINT AS delete_count, "
                       "* EXCLUDE (data_file, cardinality, partitions, have_deletes) FROM (%s)",
                       c->answer.ptr);
    return SILT_OK;
}
