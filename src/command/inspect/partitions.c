/* SHOW PARTITIONS: the values of the partition columns that have rows. */
#include "command/commands.h"
#include "command/open.h"
#include "engine/scan.h"
#include "protocol/partition_key.h"
#include "sql/quote.h"

/* One file for each partition, and those that may turn out to have no rows. */
static silt_status choose_files(command *c, snapshot *snap, add_list *out, silt_error *err) {
    const file_list *files;
    TRY(snapshot_files(snap, &files, err));
    map settled = {.mem = c->mem};
    arena *scratch = arena_child(c->mem);
    for (size_t i = 0; i < file_list_count(files); i++) {
        TRY(monitor_check(c->watch, err));
        arena_reset(scratch);
        partition_key key;
        TRY(partition_key_of(scratch, snapshot_schema(snap), file_list_partition(files, i), &key,
                             err));
        if (map_get(&settled, key.text)) continue;
        const dv_descriptor *vector = file_list_vector(files, i);
        if (file_list_records(files, i) > (vector ? vector->cardinality : 0))
            map_put(&settled, str_copy(c->mem, key.text), out);
        VEC_PUSH(c->mem, out, file_list_get(files, i, c->mem));
    }
    return SILT_OK;
}

static silt_status add_condition(command *c, const session_table *table, const sql_argument *given,
                                 strbuf *sql, silt_error *err) {
    const schema_field *field = fields_find(&snapshot_schema(table->snapshot)->fields, given->name);
    if (!field || !field->is_partition)
        return error_set(err, SILT_INVALID, "DESCRIBE shows the partition columns.",
                         "\"%.*s\" is not a partition column of table \"%.*s\"",
                         STR_ARG(given->name), STR_ARG(table->name));
    if (!given->expression.ptr) return SILT_OK;
    str value;
    TRY(command_bind(c, given->expression, &value, err));
    strbuf_format(sql, " AND %s IS NOT DISTINCT FROM CAST((%.*s) AS %s)",
                  sql_name(c->mem, field->name), STR_ARG(value), sql_type(c->mem, field->type));
    return SILT_OK;
}

silt_status command_show_partitions(command *c, const sql_statement *s, silt_error *err) {
    static const add_file no_file;
    session_table table;
    TRY(command_read_source(c, &s->target, &table, err));
    const str_list *columns = &snapshot_schema(table.snapshot)->partition_columns;
    if (columns->count == 0)
        return error_set(err, SILT_INVALID, NULL, "table \"%.*s\" is not partitioned",
                         STR_ARG(table.name));
    add_list files = {0};
    TRY(choose_files(c, table.snapshot, &files, err));
    scan_options chosen = {.files = files.count ? files.items : &no_file,
                           .file_count = files.count};
    scan *rows;
    TRY(scan_add(c->engine, table.snapshot, &chosen, &rows, err));

    strbuf sql = {.mem = c->mem};
    for (size_t i = 0; i < columns->count; i++)
        strbuf_format(&sql, "%s%s", i == 0 ? "SELECT DISTINCT " : ", ",
                      sql_name(c->mem, columns->items[i]));
    strbuf_format(&sql, " FROM %s WHERE true", scan_sql(rows));
    for (size_t i = 0; i < s->arguments.count; i++)
        TRY(add_condition(c, &table, &s->arguments.items[i], &sql, err));
    strbuf_text(&sql, " ORDER BY ALL");
    c->answer = strbuf_str(&sql);
    return SILT_OK;
}
