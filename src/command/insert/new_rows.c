#include "command/insert/new_rows.h"

#include "base/clock.h"
#include "base/uri.h"
#include "command/insert/consumption.h"
#include "command/query/explain.h"
#include "protocol/clustering.h"
#include "sql/quote.h"
#include "sql/types.h"

str columns_listed(arena *mem, const table_schema *schema) {
    strbuf list = {.mem = mem};
    for (size_t i = 0; i < schema->fields.count; i++) {
        if (i) strbuf_text(&list, ", ");
        sql_quote_name(&list, schema->fields.items[i].name);
    }
    return strbuf_str(&list);
}

str columns_as_nulls(arena *mem, const table_schema *schema) {
    if (schema->fields.count == 0) return STR("SELECT NULL AS _silt_nothing");
    strbuf sql = {.mem = mem};
    for (size_t i = 0; i < schema->fields.count; i++) {
        const schema_field *field = &schema->fields.items[i];
        strbuf_format(&sql, "%sCAST(NULL AS %s) AS %s", i ? ", " : "SELECT ",
                      sql_type(mem, field->type), sql_name(mem, field->name));
    }
    return strbuf_str(&sql);
}

/* Sources. */

source_column source_column_of(arena *mem, str sql_type) {
    source_column column = {.sql_type = sql_type};
    silt_error unused;
    if (!sql_type.ptr ||
        sql_parse_type(mem, sql_type, SQL_DUCKDB, &column.type, &unused) != SILT_OK)
        column.type = NULL;
    return column;
}

silt_status writing_source_for(command *c, str text, source_use use, row_source *out,
                               silt_error *err) {
    str query;
    TRY(command_bind(c, text, &query, err));
    use.is_dry = explain_is_dry(c);
    return source_bind(c->engine, query, use, out, err);
}

silt_status writing_source(command *c, str text, row_source *out, silt_error *err) {
    return writing_source_for(c, text, (source_use){0}, out, err);
}

static write_target target_of(const command *c, const session_table *table,
                              const table_definition *definition) {
    write_target target = {
        .name = table->name, .root = table->location, .checks_as_spark = c->is_spark};
    target.protocol = definition ? definition->protocol : snapshot_protocol(table->snapshot);
    target.metadata = definition ? definition->metadata : snapshot_metadata(table->snapshot);
    target.schema = definition ? definition->schema : snapshot_schema(table->snapshot);
    return target;
}

silt_status writing_merge_more(command *c, const session_table *table, const row_source *source,
                               table_definition **definition, silt_error *err) {
    write_target target = target_of(c, table, *definition);
    /* A column that the table has already needs no Delta type of its own: it is cast. */
    row_source typed = {0};
    for (size_t i = 0; i < source->columns.count; i++) {
        const source_column *column = &source->columns.items[i];
        if (column->type || !fields_find(&target.schema->fields, column->name))
            VEC_PUSH(c->mem, &typed.columns, *column);
    }
    field_list incoming;
    TRY(source_fields(c->mem, &typed, &incoming, err));
    table_definition *merged = NEW(c->mem, table_definition);
    *merged = definition_edit(c->mem, target.metadata, target.protocol, target.schema);
    bool widen = feature_enabled(target.protocol, target.metadata, FEATURE_TYPE_WIDENING);
    if (!fields_merge(c->mem, &merged->schema->fields, &incoming, widen)) return SILT_OK;
    *definition = merged;
    return definition_finish(c->mem, merged, err);
}

silt_status writing_merge_schema(command *c, const session_table *table, const row_source *source,
                                 table_definition **out, silt_error *err) {
    *out = NULL;
    return writing_merge_more(c, table, source, out, err);
}

/* Writing. */

silt_status writing_cluster_by(writing *w, str configuration, silt_error *err) {
    command *c = w->command;
    TRY(clustering_parse(c->mem, w->target.schema, configuration, &w->target.clustering, err));
    w->writer = writer_new(c->engine, c->files, &w->target);
    return SILT_OK;
}

silt_status writing_begin(command *c, session_table *table, const table_definition *definition,
                          writing *out, silt_error *err) {
    *out = (writing){.command = c, .table = table, .target = target_of(c, table, definition)};
    if (definition) {
        TRY(protocol_check_writable(definition->protocol, definition->metadata, err));
        out->change.metadata = definition->metadata;
        if (!table->snapshot ||
            !protocol_equal(definition->protocol, snapshot_protocol(table->snapshot)))
            out->change.protocol = definition->protocol;
    }
    bool has_log = table->txn ? txn_base(table->txn) != NULL : table->snapshot != NULL;
    if (!has_log) TRY(store_make_folder(c->files, table->location, err));
    /* A table that is made or replaced starts with no clustering columns. */
    bool is_new = definition && !definition->previous;
    const domain_metadata *clustering =
        is_new ? NULL : snapshot_domain(table->snapshot, STR(CLUSTERING_DOMAIN));
    return writing_cluster_by(out, clustering ? clustering->configuration : STR_NULL, err);
}

silt_status writing_name_table(const writing *w, silt_status status, silt_error *err) {
    if (status != SILT_CONSTRAINT || !w->table->snapshot)
        return status; /* CREATE names it itself */
    return error_prefix(err, status, "cannot write to table \"%.*s\"", STR_ARG(w->target.name));
}

void writing_add(writing *w, const written_files *written, bool change_data) {
    arena *mem = w->command->mem;
    for (size_t i = 0; i < written->files.count; i++) {
        const add_file *file = &written->files.items[i];
        if (w->table->txn)
            txn_own_file(w->table->txn, location_resolve(mem, w->target.root, file->path));
        if (change_data)
            VEC_PUSH(mem, &w->change.change_files,
                     (cdc_file){file->path, file->partition_values, file->size});
        else VEC_PUSH(mem, &w->change.adds, *file);
    }
    if (change_data) return;
    w->rows += written->rows;
    w->bytes += written->bytes;
}

silt_status writing_put(writing *w, str query, const put_options *options, silt_error *err) {
    written_files written = {0};
    TRY(writing_name_table(w, writer_put(w->writer, query, options, &written, err), err));
    writing_add(w, &written, options && options->change_data);
    return SILT_OK;
}

silt_status writing_insert(writing *w, const row_source *source, const row_mapping *mapping,
                           silt_error *err) {
    static const row_mapping BY_POSITION;
    str rows;
    TRY(writer_rows(w->writer, source, mapping ? mapping : &BY_POSITION, &rows, err));
    if (w->returned.list.ptr || w->command->explanation) {
        str table;
        TRY(writing_name_table(w, explain_keep_rows(w->command, rows, &table, err), err));
        if (!table.ptr) return SILT_OK;
        rows = str_format(w->command->mem, "FROM %s", table.ptr);
        returning_add(w->command, &w->returned, "INSERT", rows);
    }
    return writing_put(w, rows, &(put_options){.small = source->small}, err);
}

void writing_remove(writing *w, const add_file *file, bool data_change) {
    VEC_PUSH(w->command->mem, &w->change.removes,
             remove_file_of(file, clock_now_ms(), data_change));
}

silt_status writing_remove_all(writing *w, silt_error *err) {
    if (!w->table->snapshot) return SILT_OK;
    const file_list *files = NULL;
    TRY(snapshot_files(w->table->snapshot, &files, err));
    txn_read(w->table->txn, NULL);
    for (size_t i = 0; i < file_list_count(files); i++) {
        add_file file = file_list_get(files, i, w->command->mem);
        writing_remove(w, &file, true);
    }
    return SILT_OK;
}

void writing_removal_metrics(writing *w) {
    int64_t bytes = 0;
    for (size_t i = 0; i < w->change.removes.count; i++)
        bytes += w->change.removes.items[i].file.size;
    arena *mem = w->command->mem;
    txn_change_metric(mem, &w->change, "numRemovedFiles", (int64_t)w->change.removes.count);
    txn_change_metric(mem, &w->change, "numRemovedBytes", bytes);
}

void writing_output_metrics(writing *w) {
    arena *mem = w->command->mem;
    txn_change_metric(mem, &w->change, "numFiles", (int64_t)w->change.adds.count);
    txn_change_metric(mem, &w->change, "numOutputRows", w->rows);
    txn_change_metric(mem, &w->change, "numOutputBytes", w->bytes);
}

void writing_metrics(writing *w) {
    writing_output_metrics(w);
    if (w->change.removes.count > 0) writing_removal_metrics(w);
    session_count_rows(w->command->session, w->table, w->rows);
}

silt_status writing_stage(writing *w, silt_error *err) {
    TRY(returning_answer(w->command, &w->returned, err));
    if (writer_drew_identities(w->writer)) {
        arena *mem = w->command->mem;
        table_schema *schema = schema_copy(mem, w->target.schema);
        writer_mark_identities(w->writer, mem, schema);
        table_metadata *metadata = metadata_copy(mem, w->target.metadata);
        metadata->schema_string = schema_to_json(mem, schema);
        w->change.metadata = metadata;
    }
    consumption_record(w);
    return txn_stage(w->table->txn, &w->change, err);
}
