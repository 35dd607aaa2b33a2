/* Removes the rows that an INSERT replaces, when that is not all of them. */
#include "base/map.h"
#include "command/insert/insert_mode.h"
#include "command/rows/delete.h"
#include "engine/scan.h"
#include "protocol/partition_key.h"

/* Collects the partitions that got rows, and declares them read. */
static silt_status find_written(writing *w, map *written, silt_error *err) {
    arena *mem = w->command->mem;
    VEC(const predicate *) conditions = {0};
    for (size_t i = 0; i < w->change.adds.count; i++) {
        add_file *file = &w->change.adds.items[i];
        partition_key found;
        TRY(partition_key_of(mem, w->target.schema, &file->partition_values, &found, err));
        if (map_get(written, found.text)) continue;
        map_put(written, found.text, file);
        VEC_PUSH(mem, &conditions, found.condition);
    }
    txn_read(w->table->txn, predicate_join(mem, PREDICATE_OR, conditions.items, conditions.count));
    return SILT_OK;
}

silt_status overwrite_partitions(writing *w, silt_error *err) {
    if (w->change.adds.count == 0 || !w->table->snapshot) return SILT_OK;
    arena *mem = w->command->mem, *scratch = arena_child(mem);
    map written = {.mem = mem};
    const file_list *files = NULL;
    TRY(find_written(w, &written, err));
    TRY(snapshot_files(w->table->snapshot, &files, err));
    for (size_t i = 0; i < file_list_count(files); i++) {
        partition_key found;
        arena_reset(scratch);
        TRY(partition_key_of(scratch, w->target.schema, file_list_partition(files, i), &found,
                             err));
        if (!map_get(&written, found.text)) continue;
        add_file file = file_list_get(files, i, mem);
        writing_remove(w, &file, true);
    }
    return SILT_OK;
}

/* The feed reads a version's change files alone, so the new rows need them once the old have. */
static silt_status record_inserts(writing *w, size_t new_files, silt_error *err) {
    const command *c = w->command;
    scan *rows = NULL;
    scan_options options = {.files = w->change.adds.items, .file_count = new_files};
    TRY(scan_add_files(c->engine, w->target.root, w->target.metadata, w->target.schema, &options,
                       &rows, err));
    str query =
        str_format(c->mem, "SELECT *, 'insert' AS " CHANGE_TYPE_COLUMN " FROM %s", scan_sql(rows));
    return writing_put(w, query, &(put_options){.change_data = true}, err);
}

silt_status overwrite_where(writing *w, str label, str condition, silt_error *err) {
    size_t new_files = w->change.adds.count;
    delete_counts counts;
    TRY(delete_rows(w, label, condition, &counts, err));
    if (w->change.change_files.count > 0 && new_files > 0) TRY(record_inserts(w, new_files, err));
    arena *mem = w->command->mem;
    txn_change_metric(mem, &w->change, "numDeletedRows", counts.deleted);
    txn_change_metric(mem, &w->change, "numCopiedRows", counts.copied);
    txn_change_metric(mem, &w->change, "numAddedChangeFiles",
                      (int64_t)w->change.change_files.count);
    return SILT_OK;
}
