#include "command/rows/change_feed.h"

#include "base/map.h"
#include "base/uri.h"
#include "engine/scan.h"

/* What is needed at commit time, when the statement that asked is long over. */
typedef struct {
    engine *engine;
    store *files;
} feed_tools;

/* REPLACE TABLE and its kin: what came before them need not fit the schema that follows. */
static bool starts_over(const txn_step *step) {
    const txn_change *change = &step->change;
    return step->before && change->metadata && change->change_files.count == 0 &&
           (change->removes.count > 0 || strstr(change->operation, "REPLACE TABLE")) &&
           !str_eq(change->metadata->schema_string, snapshot_metadata(step->before)->schema_string);
}

/* Whether a statement changed a file that an earlier one made, and so perhaps one of its rows. */
static bool revisits_new_files(arena *mem, const txn_step *steps, size_t count) {
    map old = {.mem = mem}, made = {.mem = mem};
    for (size_t i = 0; i < count; i++) {
        const txn_change *change = &steps[i].change;
        for (size_t f = 0; f < change->removes.count; f++) {
            str path = change->removes.items[f].file.path;
            if (map_get(&made, path)) return true;
            map_put(&old, path, mem);
        }
        for (size_t f = 0; f < change->adds.count; f++) {
            const add_file *file = &change->adds.items[f];
            if (file->data_change && !map_get(&old, file->path)) map_put(&made, file->path, mem);
        }
    }
    return false;
}

/* Files whose rows are changes. */
typedef struct {
    add_list files;
    VEC(scan_change) changes;
} feed_files;

static void feed_add(arena *mem, feed_files *feed, add_file file, const char *type) {
    VEC_PUSH(mem, &feed->files, file);
    VEC_PUSH(mem, &feed->changes, (scan_change){.type = type});
}

static void feed_add_whole_files(arena *mem, feed_files *feed, const txn_change *change) {
    for (size_t f = 0; f < change->removes.count; f++)
        feed_add(mem, feed, change->removes.items[f].file, "delete");
    for (size_t f = 0; f < change->adds.count; f++)
        if (change->adds.items[f].data_change) feed_add(mem, feed, change->adds.items[f], "insert");
}

/* A list of `count` labels: the first kind if it is positive, and the second if negative. */
static const char *labels_sql(arena *mem, const char *count, const char *more, const char *fewer) {
    return str_format(mem, "repeat([if(%s > 0, '%s', '%s')], CAST(abs(%s) AS BIGINT))", count, more,
                      fewer, count)
        .ptr;
}

/* Leaves out the rows that one statement made and another took away, which no version ever held.
 * Where that breaks an update's pair (an inserted row was updated, or an updated one deleted),
 * values cannot tell which image belongs to which, so all become deletes and inserts. */
static str net_changes(arena *mem, const table_schema *schema, const char *from) {
    const char *columns = columns_listed(mem, schema).ptr;
    str counts = str_format(
        mem,
        "SELECT %s, count_if(_change_type = 'insert') - count_if(_change_type = 'delete') AS "
        "_silt_added, count_if(_change_type = 'update_postimage') - count_if(_change_type = "
        "'update_preimage') AS _silt_updated FROM %s GROUP BY %s",
        columns, from, columns);
    return str_format(
        mem,
        "WITH _silt_counts AS MATERIALIZED (%s) SELECT %s, unnest(CASE WHEN EXISTS (FROM "
        "_silt_counts WHERE _silt_added * _silt_updated < 0) THEN %s ELSE %s || %s END) AS "
        "_change_type FROM _silt_counts",
        counts.ptr, columns, labels_sql(mem, "_silt_added + _silt_updated", "insert", "delete"),
        labels_sql(mem, "_silt_added", "insert", "delete"),
        labels_sql(mem, "_silt_updated", "update_postimage", "update_preimage"));
}

static silt_status write_rows(const feed_tools *tools, txn *t, snapshot *table,
                              const feed_files *feed, bool net, cdc_list *out, silt_error *err) {
    if (feed->files.count == 0) return SILT_OK;
    arena *mem = txn_arena(t);
    write_target target = {.name = snapshot_root(table),
                           .root = snapshot_root(table),
                           .protocol = snapshot_protocol(table),
                           .metadata = snapshot_metadata(table),
                           .schema = snapshot_schema(table)};
    scan *rows = NULL;
    scan_options options = {.files = feed->files.items,
                            .file_count = feed->files.count,
                            .changes = feed->changes.items};
    TRY(scan_add(tools->engine, table, &options, &rows, err));
    str query = net ? net_changes(mem, target.schema, scan_sql(rows))
                    : str_format(mem, "FROM %s", scan_sql(rows));
    written_files written = {0};
    TRY(writer_put(writer_new(tools->engine, tools->files, &target), query,
                   &(put_options){.change_data = true}, &written, err));
    for (size_t i = 0; i < written.files.count; i++) {
        const add_file *file = &written.files.items[i];
        txn_own_file(t, location_resolve(mem, target.root, file->path));
        VEC_PUSH(mem, out, (cdc_file){file->path, file->partition_values, file->size});
    }
    return SILT_OK;
}

static silt_status write_feed(void *tools, txn *t, const txn_step *steps, size_t count,
                              cdc_list *out, silt_error *err) {
    arena *mem = txn_arena(t);
    snapshot *table = NULL;
    TRY(txn_snapshot(t, &table, err));
    /* With no change files at all, readers go by the files that the version adds and removes. */
    if (!feature_enabled(snapshot_protocol(table), snapshot_metadata(table),
                         FEATURE_CHANGE_DATA_FEED))
        return SILT_OK;
    for (size_t i = 0; i < count; i++)
        if (starts_over(&steps[i])) return SILT_OK;

    bool net = revisits_new_files(mem, steps, count);
    feed_files feed = {0};
    for (size_t i = 0; i < count; i++) {
        const cdc_list *written = &steps[i].change.change_files;
        if (written->count == 0) feed_add_whole_files(mem, &feed, &steps[i].change);
        for (size_t f = 0; f < written->count; f++) {
            cdc_file cdc = written->items[f];
            add_file file = {
                .path = cdc.path, .partition_values = cdc.partition_values, .size = cdc.size};
            if (net) feed_add(mem, &feed, file, NULL);
            else VEC_PUSH(mem, out, cdc);
        }
    }
    return write_rows(tools, t, table, &feed, net, out, err);
}

void change_feed_watch(const writing *w) {
    feed_tools *tools = NEW(txn_arena(w->table->txn), feed_tools);
    *tools = (feed_tools){w->command->engine, w->command->files};
    txn_set_feed_writer(w->table->txn, (feed_writer){write_feed, tools});
}
