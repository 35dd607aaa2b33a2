#include "command/upkeep/auto_compact.h"

#include "base/map.h"
#include "command/upkeep/rewrite.h"
#include "protocol/partition_key.h"
#include "protocol/property.h"

#include <inttypes.h>

/* Spark's thresholds. A file of under half the size aimed at is small. */
enum { LEAST_FILES = 50, MOST_FILE_BYTES = 128 << 20 };

static bool is_wanted(const snapshot *snap) {
    const table_metadata *metadata = snapshot_metadata(snap);
    str mode = property_text(metadata, PROPERTY_AUTO_COMPACT);
    return (mode.len && !str_is_nocase(mode, "false")) ||
           str_is_nocase(str_pairs_get(&metadata->configuration, STR("delta.autoOptimize")),
                         "true");
}

static int64_t file_bytes(const snapshot *snap) {
    int64_t target = property_int(snapshot_metadata(snap), PROPERTY_TARGET_FILE_SIZE);
    return target > 0 && target < MOST_FILE_BYTES ? target : MOST_FILE_BYTES;
}

typedef struct {
    size_t written; /* small files of this write */
    file_set small;
} partition;
typedef VEC(partition *) partition_list;

/* The partitions that `written` went to, with their small files in `snap`. */
static silt_status survey(snapshot *snap, const add_list *written, arena *mem, partition_list *out,
                          silt_error *err) {
    const table_schema *schema = snapshot_schema(snap);
    int64_t small_bytes = file_bytes(snap) / 2;
    map by_key = {.mem = mem};
    partition_key key;
    *out = (partition_list){0};
    for (size_t i = 0; i < written->count; i++) {
        TRY(partition_key_of(mem, schema, &written->items[i].partition_values, &key, err));
        partition *p = map_get(&by_key, key.text);
        if (!p) {
            p = NEW(mem, partition);
            map_put(&by_key, key.text, p);
            VEC_PUSH(mem, out, p);
        }
        p->written += written->items[i].size < small_bytes;
    }
    const file_list *files = NULL;
    TRY(snapshot_files(snap, &files, err));
    arena *scratch = arena_child(mem);
    const str_pairs *previous = NULL;
    partition *found = NULL;
    for (size_t i = 0; i < file_list_count(files); i++) {
        if (file_list_size(files, i) >= small_bytes) continue;
        const str_pairs *values = file_list_partition(files, i);
        if (values != previous) {
            arena_reset(scratch);
            TRY(partition_key_of(scratch, schema, values, &key, err));
            found = map_get(&by_key, key.text);
            previous = values;
        }
        if (found) VEC_PUSH(mem, &found->small, i);
    }
    return SILT_OK;
}

/* In a crowd, every writer would start on the same files, and all but one in vain. So there the job
 * falls to the write that takes the count past a multiple of the threshold. */
static bool is_due(const partition *p, bool had_rivals) {
    size_t count = p->small.count;
    return count >= LEAST_FILES && (!had_rivals || count % LEAST_FILES < p->written);
}

static silt_status compact_if_due(command *c, const finished_write *write, silt_error *err) {
    const txn_outcome *outcome = &write->outcome;
    partition_list partitions;
    TRY(survey(outcome->after, &outcome->written, c->mem, &partitions, err));
    bool due = false;
    for (size_t i = 0; i < partitions.count; i++)
        due |= is_due(partitions.items[i], outcome->had_rivals);
    if (!due) return SILT_OK;

    rewrite r = {.may_land_in_part = true};
    TRY(session_reopen(c->session, write, &r.table, err));
    if (!is_wanted(r.table.snapshot)) return SILT_OK;
    TRY(rewrite_open(c, "OPTIMIZE", &r, err));
    r.file_bytes = file_bytes(r.table.snapshot);
    TRY(survey(r.table.snapshot, &outcome->written, c->mem, &partitions, err));
    for (size_t i = 0; i < partitions.count; i++)
        if (partitions.items[i]->small.count >= LEAST_FILES)
            VEC_PUSH(c->mem, &r.partitions, partitions.items[i]->small);
    TRY(optimize_plan_auto(&r, LEAST_FILES, err));
    if (r.tasks.count == 0) return SILT_OK;
    TRY(rewrite_all(&r, err));
    return session_commit_last(c->session, &r.table, err);
}

void auto_compact(session *s, const finished_write *write) {
    const snapshot *after = write->outcome.after;
    if (!after || !is_wanted(after) || (write->forbidden & UPKEEP_REORGANIZE) ||
        !rewrite_is_possible(snapshot_schema(after)))
        return;
    command c = command_new(s);
    silt_error err;
    silt_status status = compact_if_due(&c, write, &err);
    /* After a conflict another writer has done the work, or a later write will. */
    if (status != SILT_OK && status != SILT_CONFLICT)
        monitor_warn(c.watch,
                     "version %" PRId64
                     " of table \"%.*s\" is committed, but compacting it failed: %s",
                     write->outcome.version, STR_ARG(write->name), err.message);
}
