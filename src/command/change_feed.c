#include "command/change_feed.h"

#include "base/uri.h"
#include "engine/scan.h"
#include "sql/quote.h"

/* What is needed at commit time, when the statement that asked is long over. */
typedef struct {
    engine *engine;
    store *files;
} feed_tools;

str change_feed_columns(arena *mem, const table_schema *schema) {
    strbuf list = {.mem = mem};
    for (size_t i = 0; i < schema->fields.count; i++) {
        if (i) strbuf_text(&list, ", ");
        sql_quote_name(&list, schema->fields.items[i].name);
    }
    return strbuf_str(&list);
}

/* REPLACE TABLE and its kin: what came before them need not fit the schema that follows. */
static bool starts_over(const txn_step *step) {
    const txn_change *change = &step->change;
    return step->before && change->metadata && change->change_files.count == 0 &&
           (change->removes.count > 0 || strstr(change->operation, "REPLACE TABLE")) &&
           !str_eq(change->metadata->schema_string, snapshot_metadata(step->before)->schema_string);
}

static silt_status write_labelled(const feed_tools *tools, txn *t, const write_target *target,
                                  const add_list *files, const char *label, arena *mem,
                                  cdc_list *out, silt_error *err) {
    if (files->count == 0) return SILT_OK;
    scan *rows = NULL;
    scan_options options = {.files = files->items, .file_count = files->count};
    TRY(scan_add_files(tools->engine, target->root, target->metadata, target->schema, &options,
                       &rows, err));
    str query = str_format(mem, "SELECT *%s FROM %s", label, scan_sql(rows));
    written_files written = {0};
    TRY(writer_put(writer_new(tools->engine, tools->files, target), query,
                   &(put_options){.change_data = true, .binds_once = true}, &written, err));
    for (size_t i = 0; i < written.files.count; i++) {
        const add_file *file = &written.files.items[i];
        txn_own_file(t, location_resolve(mem, target->root, file->path));
        VEC_PUSH(mem, out, (cdc_file){file->path, file->partition_values, file->size});
    }
    return SILT_OK;
}

static silt_status write_feed(void *context, txn *t, const txn_step *steps, size_t count,
                              arena *mem, cdc_list *out, silt_error *err) {
    snapshot *table = NULL;
    TRY(txn_snapshot(t, &table, err));
    write_target *target = NEW(mem, write_target);
    *target = (write_target){.name = snapshot_root(table),
                             .root = snapshot_root(table),
                             .protocol = snapshot_protocol(table),
                             .metadata = snapshot_metadata(table),
                             .schema = snapshot_schema(table)};
    /* With no change files at all, readers go by the files that the version adds and removes. */
    if (!feature_enabled(target->protocol, target->metadata, FEATURE_CHANGE_DATA_FEED))
        return SILT_OK;
    for (size_t i = 0; i < count; i++)
        if (starts_over(&steps[i])) return SILT_OK;

    add_list inserted = {0}, deleted = {0};
    for (size_t i = 0; i < count; i++) {
        const txn_change *change = &steps[i].change;
        for (size_t f = 0; f < change->change_files.count; f++)
            VEC_PUSH(mem, out, change->change_files.items[f]);
        if (change->change_files.count > 0) continue;
        for (size_t f = 0; f < change->adds.count; f++)
            if (change->adds.items[f].data_change) VEC_PUSH(mem, &inserted, change->adds.items[f]);
        for (size_t f = 0; f < change->removes.count; f++)
            VEC_PUSH(mem, &deleted, change->removes.items[f].file);
    }
    TRY(write_labelled(context, t, target, &deleted, CHANGE_LABEL("delete"), mem, out, err));
    return write_labelled(context, t, target, &inserted, CHANGE_LABEL("insert"), mem, out, err);
}

void change_feed_watch(const writing *w) {
    feed_tools *tools = NEW(txn_arena(w->table->txn), feed_tools);
    *tools = (feed_tools){w->command->engine, w->command->files};
    txn_set_feed_writer(w->table->txn, (feed_writer){write_feed, tools});
}
