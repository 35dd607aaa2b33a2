#include "log/retention/vacuum.h"

#include "base/parallel.h"
#include "base/uri.h"
#include "log/replay/cache.h"
#include "log/retention/file_needs.h"

#include <stdlib.h>

enum { BATCH_FILES = 1000, REMOTE_LOOKUPS = 32 };

typedef struct {
    snapshot *latest;
    const delta_log *log;
    arena *mem;
    file_needs needs;
    map other_tables; /* folders below the root that have a log of their own */
    str real_root;    /* a local root with its links resolved */
    vacuum_plan *plan;
} vacuum_planner;

static bool is_partition_folder(const table_schema *schema, str segment) {
    str name, value;
    if (!str_cut(segment, '=', &name, &value)) return false;
    for (size_t i = 0; i < schema->fields.count; i++) {
        const schema_field *field = &schema->fields.items[i];
        if (field->is_partition &&
            (str_eq(name, field->name) || str_eq(name, field->physical_name)))
            return true;
    }
    return false;
}

/* Hidden names are not the table's data, and neither is another table in a folder of this one. */
static bool is_off_limits(const vacuum_planner *p, str relative) {
    str segment, rest = relative;
    for (bool more = true; more;) {
        more = str_cut(rest, '/', &segment, &rest);
        bool hidden = segment.len == 0 || segment.ptr[0] == '.' || segment.ptr[0] == '_';
        if (hidden && !str_has_prefix(segment, STR("_change_data")) &&
            !str_has_prefix(segment, STR("_delta_index")) &&
            !is_partition_folder(snapshot_schema(p->latest), segment))
            return true;
        if (map_get(&p->other_tables,
                    str_slice(relative, 0, (size_t)(segment.ptr - relative.ptr) + segment.len)))
            return true;
    }
    return false;
}

static str real_path(str location, arena *mem) {
    char *resolved = realpath(str_cstr(mem, location), NULL);
    str copy = str_copy(mem, str_from(resolved));
    free(resolved);
    return copy;
}

/* What the log reaches through a link is needed under its real name too. */
static void follow_links(vacuum_planner *p, const map *links) {
    VEC(map_entry) reached = {0};
    const map_entry *need;
    for (size_t at = 0; links->count > 0 && (need = map_next(&p->needs.by_path, &at));)
        for (size_t end = 1; end <= need->key.len; end++)
            if ((end == need->key.len || need->key.ptr[end] == '/') &&
                map_get(links, str_slice(need->key, 0, end)))
                VEC_PUSH(p->mem, &reached, *need);
    for (size_t i = 0; i < reached.count; i++) {
        str real = real_path(location_join(p->mem, p->log->root, reached.items[i].key), p->mem),
            relative;
        if (real.ptr && p->real_root.ptr && location_within(p->real_root, real, &relative))
            file_needs_add(&p->needs, location_join(p->mem, p->log->root, relative),
                           *(int64_t *)reached.items[i].value);
    }
}

static void consider(vacuum_planner *p, store_entry file) {
    vacuum_plan *plan = p->plan;
    int64_t until = file_needs_until(&p->needs, file.name);
    if (until == NEEDED_NOW) return;
    if (until >= plan->cutoff_ms || file.modified_ms >= plan->cutoff_ms) {
        plan->waiting_files++;
        plan->waiting_bytes += file.size;
        return;
    }
    VEC_PUSH(p->mem, &plan->files, file);
    plan->bytes += file.size;
}

static silt_status plan_full(vacuum_planner *p, silt_error *err) {
    store_entries entries = {0};
    TRY(store_list(p->log->files, p->log->root, &(store_listing){.recursive = true}, p->mem,
                   &entries, err));
    p->plan->listed = entries;
    map links = {.mem = p->mem}, parents = {.mem = p->mem};
    for (store_entry *entry = entries.items; entry < entries.items + entries.count; entry++) {
        ptrdiff_t log_at = str_find(entry->name, STR("/_delta_log/")),
                  slash = str_find_last(entry->name, '/');
        if (log_at > 0) map_put(&p->other_tables, str_slice(entry->name, 0, (size_t)log_at), entry);
        if (slash > 0) map_put(&parents, str_slice(entry->name, 0, (size_t)slash), entry);
        if (entry->is_link) map_put(&links, entry->name, entry);
    }
    follow_links(p, &links);
    p->plan->folders_seen = 1;
    const map_entry *parent;
    for (size_t at = 0; (parent = map_next(&parents, &at));)
        p->plan->folders_seen += !is_off_limits(p, parent->key);
    for (size_t i = 0; i < entries.count; i++) {
        store_entry entry = entries.items[i];
        if (entry.is_link || is_off_limits(p, entry.name) ||
            (entry.is_folder && map_get(&parents, entry.name)))
            continue;
        entry.name = location_join(p->mem, p->log->root, entry.name);
        /* A young folder may be one that a writer has made and is about to fill. */
        if (!entry.is_folder) consider(p, entry);
        else if (entry.modified_ms < p->plan->cutoff_ms)
            VEC_PUSH(p->mem, &p->plan->folders, entry.name);
    }
    return SILT_OK;
}

typedef struct {
    store *files;
    store_entry *entries; /* each comes with its location, and loses it if there is no such file */
} lookup_job;

static silt_status look_up(void *context, size_t item, size_t worker, silt_error *err) {
    (void)worker;
    const lookup_job *job = context;
    store_entry *entry = &job->entries[item];
    str location = entry->name;
    silt_status status = store_stat(job->files, location, entry, err);
    entry->name = status == SILT_OK && !entry->is_folder ? location : STR_NULL;
    return status == SILT_NOT_FOUND ? SILT_OK : status;
}

/* With no listing to show the links of a local table, each path is asked about. */
static map find_links(const vacuum_planner *p) {
    map links = {.mem = p->mem};
    arena *scratch = arena_new();
    const map_entry *need;
    for (size_t at = 0; p->real_root.ptr && (need = map_next(&p->needs.by_path, &at));
         arena_reset(scratch)) {
        str real = real_path(location_join(scratch, p->log->root, need->key), scratch);
        if (real.ptr && !str_eq(real, location_join(scratch, p->real_root, need->key)))
            map_put(&links, need->key, need->value);
    }
    arena_free(scratch);
    return links;
}

static silt_status plan_lite(vacuum_planner *p, silt_error *err) {
    map links = find_links(p);
    follow_links(p, &links);
    store_entries candidates = {0};
    const map_entry *need;
    for (size_t at = 0; (need = map_next(&p->needs.by_path, &at));)
        if (*(int64_t *)need->value < p->plan->cutoff_ms && !is_off_limits(p, need->key) &&
            !map_get(&links, need->key))
            VEC_PUSH(p->mem, &candidates,
                     (store_entry){.name = location_join(p->mem, p->log->root, need->key)});
    if (candidates.count == 0) return SILT_OK;
    qsort(candidates.items, candidates.count, sizeof *candidates.items, str_order);
    TRY(parallel_for(candidates.count, p->real_root.ptr ? 1 : REMOTE_LOOKUPS, look_up,
                     &(lookup_job){p->log->files, candidates.items}, err));
    for (size_t i = 0; i < candidates.count; i++)
        if (candidates.items[i].name.ptr) consider(p, candidates.items[i]);
    return SILT_OK;
}

static silt_status find_needs(vacuum_planner *p, bool lite, silt_error *err) {
    log_listing listing;
    TRY(listing_read(p->log, 0, p->mem, &listing, err));
    const log_files *commits = &listing.commits;
    p->plan->log_is_whole = log_files_find(commits, 0) != NULL;
    size_t first = 0;
    while (!lite && first < commits->count &&
           commits->items[first].modified_ms < p->plan->cutoff_ms)
        first++;
    return file_needs_add_commits(&p->needs, p->log, commits->items + first, commits->count - first,
                                  err);
}

silt_status vacuum_plan_make(snapshot *latest, const vacuum_request *request, arena *mem,
                             vacuum_plan *out, silt_error *err) {

    const delta_log *log = snapshot_log(latest);
    /* With no retention at all, what was removed in this very millisecond goes too. */
    *out = (vacuum_plan){.cutoff_ms = request->now_ms - request->retention_ms +
                                      (request->retention_ms == 0)};
    vacuum_planner p = {
        latest,       log,
        mem,          file_needs_new(log->root, mem),
        {.mem = mem}, location_is_local(log->root) ? real_path(log->root, mem) : STR_NULL,
        out};
    TRY(file_needs_add_snapshot(&p.needs, latest, err));
    silt_status status = SILT_NOT_FOUND;
    for (int attempt = 0; status == SILT_NOT_FOUND && attempt < LISTING_ATTEMPTS; attempt++)
        status = find_needs(&p, request->lite, err);
    TRY(status);
    return request->lite ? plan_lite(&p, err) : plan_full(&p, err);
}

/* Adds the files of the latest version, if it is not the one last seen. */
static silt_status look_again(const snapshot *planned, const vacuum_plan *plan, int64_t *seen,
                              file_needs *needs, arena *mem, silt_error *err) {
    delta_log *log = snapshot_log(planned);
    snapshot *latest;
    const log_tail *tail = log->tail;
    if (plan->newest_tail) TRY(plan->newest_tail(plan->context, mem, &tail, err));
    TRY(log_latest(log, tail, &latest, err));
    silt_status status = SILT_OK;
    if (!str_eq(snapshot_metadata(latest)->id, snapshot_metadata(planned)->id))
        status = error_set(err, SILT_CONFLICT, "Run VACUUM again.",
                           "table \"%.*s\" was made again while VACUUM ran", STR_ARG(log->root));
    else if (snapshot_version(latest) != *seen)
        status = file_needs_add_snapshot(needs, latest, err);
    *seen = snapshot_version(latest);
    snapshot_release(latest);
    return status;
}

static silt_status delete_files(const snapshot *planned, const vacuum_plan *plan, arena *mem,
                                size_t *deleted, silt_error *err) {
    const delta_log *log = snapshot_log(planned);
    file_needs needs = file_needs_new(log->root, mem);
    int64_t seen = snapshot_version(planned);
    str *batch = NEW_ARRAY(mem, str, BATCH_FILES);
    for (size_t done = 0; done < plan->files.count;) {
        TRY(monitor_check(log->watch, err));
        TRY(look_again(planned, plan, &seen, &needs, mem, err));
        size_t count = 0;
        for (; count < BATCH_FILES && done < plan->files.count; done++)
            if (file_needs_until(&needs, plan->files.items[done].name) < plan->cutoff_ms)
                batch[count++] = plan->files.items[done].name;
        if (count > 0) TRY(store_delete(log->files, log->root, batch, count, err));
        *deleted += count;
    }
    return plan->folders.count
               ? store_delete(log->files, log->root, plan->folders.items, plan->folders.count, err)
               : SILT_OK;
}

silt_status vacuum_run(snapshot *planned, const vacuum_plan *plan, size_t *deleted,
                       silt_error *err) {
    arena *mem = arena_new();
    *deleted = 0;
    silt_status status = delete_files(planned, plan, mem, deleted, err);
    arena_free(mem);
    return status;
}
