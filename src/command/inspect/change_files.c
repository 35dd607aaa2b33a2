#include "command/inspect/change_files.h"

#include "base/map.h"
#include "base/uri.h"
#include "log/commit.h"
#include "log/erased_history.h"
#include "protocol/feature.h"
#include "protocol/property.h"

#include <inttypes.h>

typedef struct {
    snapshot *last;
    const log_tail *tail;
    arena *mem;
    change_set found;
} change_search;

typedef struct {
    int64_t version, timestamp_ms;
    action_list actions;
    const table_metadata *before, *after;
} commit;

static const action *find_action(const commit *entry, action_kind kind) {
    for (size_t i = 0; i < entry->actions.count; i++)
        if (entry->actions.items[i].kind == kind) return &entry->actions.items[i];
    return NULL;
}

/* --- Whether the last version's schema can read an earlier version's files --- */

static bool reads_fields(const field_list *now, const field_list *then);

static bool reads_type(const data_type *now, const data_type *then) {
    if (then->kind == TYPE_VOID) return true;
    if (!type_is_nested(then)) return type_equal(now, then) || type_can_widen(then, now);
    return now->kind == then->kind && reads_fields(&now->fields, &then->fields) &&
           (!then->key || reads_type(now->key, then->key)) &&
           (!then->element || reads_type(now->element, then->element));
}

static bool reads_fields(const field_list *now, const field_list *then) {
    arena *scratch = arena_new();
    map by_name = {.mem = scratch};
    for (size_t i = 0; i < now->count; i++)
        map_put(&by_name, str_lower(scratch, now->items[i].physical_name), &now->items[i]);
    bool reads = true;
    for (size_t i = 0; reads && i < then->count; i++) {
        const schema_field *old = &then->items[i];
        const schema_field *same = map_get(&by_name, str_lower(scratch, old->physical_name));
        reads =
            !same || (same->is_partition == old->is_partition && reads_type(same->type, old->type));
    }
    arena_free(scratch);
    return reads;
}

static silt_status check_schema(const change_search *search, const table_metadata *metadata,
                                int64_t version, silt_error *err) {
    if (metadata == snapshot_metadata(search->last)) return SILT_OK;
    table_schema *then;
    TRY(schema_from_metadata(search->mem, metadata, snapshot_protocol(search->last), &then, err));
    if (reads_fields(&snapshot_schema(search->last)->fields, &then->fields)) return SILT_OK;
    return error_set(err, SILT_UNSUPPORTED,
                     "Ask for the versions before and after that change separately.",
                     "the changes of \"%.*s\" at version %" PRId64
                     " cannot be read with the schema of version %" PRId64
                     ": a column's type or the partitioning was changed",
                     STR_ARG(snapshot_root(search->last)), version, snapshot_version(search->last));
}

static bool has_columns_of(const table_schema *schema, const table_schema *other, arena *mem) {
    map stored = {.mem = mem};
    for (size_t i = 0; i < schema->fields.count; i++)
        map_put(&stored, str_lower(mem, schema->fields.items[i].physical_name),
                &schema->fields.items[i]);
    for (size_t i = 0; i < other->fields.count; i++)
        if (!map_get(&stored, str_lower(mem, other->fields.items[i].physical_name))) return false;
    return true;
}

static silt_status note_if_replaced(change_search *search, const commit *entry, silt_error *err) {
    if (entry->before == entry->after) return SILT_OK;
    const table_protocol *protocol = snapshot_protocol(search->last);
    table_schema *before, *after;
    TRY(schema_from_metadata(search->mem, entry->before, protocol, &before, err));
    TRY(schema_from_metadata(search->mem, entry->after, protocol, &after, err));
    if (!has_columns_of(before, after, search->mem) && !has_columns_of(after, before, search->mem))
        search->found.replaced_at = entry->version;
    return SILT_OK;
}

/* --- One commit --- */

static void add_change(change_search *search, change_files *to, const commit *entry, add_file file,
                       const char *type, const dv_descriptor *only) {
    VEC_PUSH(search->mem, &to->files, file);
    VEC_PUSH(search->mem, &to->changes,
             (scan_change){type, entry->version, entry->timestamp_ms, only});
}

static silt_status load_version(const change_search *search, int64_t version, snapshot **out,
                                silt_error *err) {
    TRY(log_at_version(snapshot_log(search->last), search->tail, version, out, err));
    snapshot_keep(*out, search->mem);
    return SILT_OK;
}

static str location_of(const change_search *search, str path) {
    return location_resolve(search->mem, snapshot_root(search->last), path);
}

/* Old writers leave partition values out of a tombstone, so they come from the version before. */
static silt_status complete_removals(const change_search *search, const commit *entry,
                                     const map *removed, silt_error *err) {
    bool incomplete = false;
    const map_entry *slot;
    for (size_t at = 0; (slot = map_next(removed, &at));)
        incomplete = incomplete || ((add_file *)slot->value)->partition_values.count == 0;
    if (!incomplete || entry->before->partition_columns.count == 0) return SILT_OK;
    snapshot *before;
    const file_list *files;
    TRY(load_version(search, entry->version - 1, &before, err));
    TRY(snapshot_files(before, &files, err));
    for (size_t i = 0; i < file_list_count(files); i++) {
        add_file *file = map_get(removed, location_of(search, file_list_path(files, i)));
        if (file) file->partition_values = *file_list_partition(files, i);
    }
    return SILT_OK;
}

/* The same file on both sides: what one vector has and the other lacks is what changed. */
static void add_vector_change(change_search *search, const commit *entry, const add_file *before,
                              const add_file *after) {
    const dv_descriptor *old = before->deletion_vector;
    if (dv_equal(old, after->deletion_vector)) return;
    add_file as_before = *after;
    as_before.deletion_vector = old;
    if (after->deletion_vector)
        add_change(search, &search->found.exact, entry, as_before, "delete",
                   after->deletion_vector);
    if (old) add_change(search, &search->found.exact, entry, *after, "insert", old);
}

static silt_status add_file_changes(change_search *search, commit *entry, silt_error *err) {
    map removed = {.mem = search->mem};
    for (size_t i = 0; i < entry->actions.count; i++) {
        action *a = &entry->actions.items[i];
        if (a->kind == ACTION_REMOVE && a->remove.file.data_change)
            map_put(&removed, location_of(search, a->remove.file.path), &a->remove.file);
    }
    TRY(complete_removals(search, entry, &removed, err));
    if (removed.count) TRY(check_schema(search, entry->before, entry->version, err));
    if (removed.count) TRY(note_if_replaced(search, entry, err));

    add_list added = {0};
    for (size_t i = 0; i < entry->actions.count; i++) {
        const action *a = &entry->actions.items[i];
        if (a->kind != ACTION_ADD || !a->add.data_change) continue;
        const add_file *before = map_remove(&removed, location_of(search, a->add.path));
        if (before) add_vector_change(search, entry, before, &a->add);
        else VEC_PUSH(search->mem, &added, a->add);
    }
    if (added.count) TRY(check_schema(search, entry->after, entry->version, err));

    bool cancels =
        added.count && removed.count && !property_bool(entry->after, PROPERTY_CHANGE_DATA_FEED);
    change_files *to = cancels ? &search->found.to_cancel : &search->found.exact;
    for (size_t i = 0; i < entry->actions.count; i++) {
        const action *a = &entry->actions.items[i];
        if (a->kind == ACTION_REMOVE &&
            map_remove(&removed, location_of(search, a->remove.file.path)))
            add_change(search, to, entry, a->remove.file, "delete", NULL);
    }
    for (size_t i = 0; i < added.count; i++)
        add_change(search, to, entry, added.items[i], "insert", NULL);
    return SILT_OK;
}

/* Spark's MERGE may rewrite files and change no row, and then writes no change data either. */
static bool is_idle_merge(const commit *entry) {
    static const char *const counts[] = {"numTargetRowsInserted", "numTargetRowsUpdated",
                                         "numTargetRowsDeleted"};
    const action *info = find_action(entry, ACTION_COMMIT_INFO);
    if (!info || !str_is(info->commit_info.operation, "MERGE")) return false;
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        if (!str_is(str_pairs_get(&info->commit_info.operation_metrics, str_from(counts[i])), "0"))
            return false;
    return true;
}

static silt_status add_commit(change_search *search, commit *entry, silt_error *err) {
    const action *info = find_action(entry, ACTION_COMMIT_INFO);
    if (info && str_is(info->commit_info.operation, ERASE_OPERATION)) return SILT_OK;
    if (!find_action(entry, ACTION_CDC))
        return is_idle_merge(entry) ? SILT_OK : add_file_changes(search, entry, err);
    for (size_t i = 0; i < entry->actions.count; i++) {
        const action *a = &entry->actions.items[i];
        if (a->kind != ACTION_CDC) continue;
        add_file file = {
            .path = a->cdc.path, .partition_values = a->cdc.partition_values, .size = a->cdc.size};
        add_change(search, &search->found.exact, entry, file, NULL, NULL);
    }
    return check_schema(search, entry->after, entry->version, err);
}

/* --- The range --- */

static size_t count_found(const change_search *search) {
    return search->found.exact.files.count + search->found.to_cancel.files.count;
}

/* Files from before column mapping was dropped name their columns as no later schema does. */
static silt_status add_unless_unmapped(change_search *search, commit *entry, silt_error *err) {
    size_t earlier = count_found(search);
    TRY(add_commit(search, entry, err));
    if (earlier == 0 || count_found(search) > earlier ||
        !feature_is_requested(entry->before, FEATURE_COLUMN_MAPPING) ||
        feature_is_requested(entry->after, FEATURE_COLUMN_MAPPING))
        return SILT_OK;
    return error_set(err, SILT_UNSUPPORTED,
                     "Ask for the versions before and after that change separately.",
                     "the changes of \"%.*s\" cannot be read across version %" PRId64
                     ", which removed column mapping",
                     STR_ARG(snapshot_root(search->last)), entry->version);
}

/* The metadata in force just before `commits`. Where the log no longer has it, the next known. */
static silt_status first_metadata(const change_search *search, const commit *commits, size_t count,
                                  const table_metadata **out, silt_error *err) {
    const action *next = NULL;
    for (size_t i = 0; i < count && !next; i++) next = find_action(&commits[i], ACTION_METADATA);
    *out = next ? &next->metadata : snapshot_metadata(search->last);
    if (!next || commits[0].version == 0) return SILT_OK;
    snapshot *before;
    silt_status status = load_version(search, commits[0].version - 1, &before, err);
    if (status == SILT_NOT_FOUND) status = load_version(search, commits[0].version, &before, err);
    if (status == SILT_OK) *out = snapshot_metadata(before);
    return status == SILT_NOT_FOUND ? SILT_OK : status;
}

silt_status change_files_find(snapshot *last, const log_tail *tail, int64_t first, arena *mem,
                              change_set *out, silt_error *err) {
    change_search search = {.last = last, .tail = tail, .mem = mem};
    history_entries times;
    TRY(erased_history_skip(last, &first, err));
    TRY(history_times(last, first, snapshot_version(last), mem, &times, err));
    if (times.count == 0 || snapshot_version(last) - first != (int64_t)times.count - 1)
        return error_set(err, SILT_NOT_FOUND, "Start from a version that DESCRIBE HISTORY lists.",
                         "the changes of \"%.*s\" from version %" PRId64
                         " cannot be read: its log no longer has every commit since then",
                         STR_ARG(snapshot_root(last)), first);
    commit *commits = NEW_ARRAY(mem, commit, times.count);
    for (size_t i = 0; i < times.count; i++) {
        commits[i] = (commit){.version = times.items[i].version,
                              .timestamp_ms = times.items[i].timestamp_ms};
        TRY(log_read_commit(last, commits[i].version, mem, &commits[i].actions, err));
    }
    const table_metadata *metadata;
    TRY(first_metadata(&search, commits, times.count, &metadata, err));
    for (size_t i = 0; i < times.count; i++) {
        const action *changed = find_action(&commits[i], ACTION_METADATA);
        commits[i].before = metadata;
        commits[i].after = metadata = changed ? &changed->metadata : metadata;
        TRY(add_unless_unmapped(&search, &commits[i], err));
    }
    *out = search.found;
    return SILT_OK;
}
