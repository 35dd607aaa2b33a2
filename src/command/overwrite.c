/* Removes the rows that an INSERT replaces, when that is not all of them. */
#include "base/map.h"
#include "command/insertion.h"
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

silt_status overwrite_where(writing *w, str label, str condition, silt_error *err) {
    bool exact = false;
    scan_read selected;
    const file_list *files = NULL;
    TRY(scan_match_partitions(w->command->engine, w->table->snapshot, label, condition, &exact,
                              &selected, err));
    if (!exact)
        return error_set(err, SILT_UNSUPPORTED, NULL,
                         "REPLACE WHERE can use only partition columns");
    TRY(snapshot_files(w->table->snapshot, &files, err));
    txn_read(w->table->txn, selected.condition);
    for (size_t i = 0; i < selected.file_count; i++) {
        add_file file = file_list_get(files, selected.files[i], w->command->mem);
        writing_remove(w, &file, true);
    }
    return SILT_OK;
}
