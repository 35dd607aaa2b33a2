#include "log/retention/erasure.h"

#include "base/clock.h"
#include "base/uri.h"
#include "log/checkpoint/read.h"
#include "log/checkpoint/write.h"
#include "log/erased_history.h"
#include "log/replay/cache.h"
#include "log/retention/cleanup.h"
#include "log/retention/file_needs.h"

#define LOG_FOLDER "_delta_log/"
#define HADOOP_CHECKSUM ".crc"

/* --- The log --- */

typedef enum { LOG_VERSIONED, LOG_SIDECAR, LOG_TEMPORARY, LOG_HARMLESS, LOG_UNKNOWN } log_entry;

/* `relative` is below the log's folder. `*version` is -1 if the name has none. */
static log_entry classify(str relative, int64_t *version) {
    str name = str_skip(relative, (size_t)(str_find_last(relative, '/') + 1)), rest;
    if (str_has_prefix(name, STR("."))) name = str_skip(name, 1);
    if (!log_name_version(name, version, &rest)) *version = -1;
    if (str_has_prefix(relative, STR(SIDECAR_FOLDER "/"))) return LOG_SIDECAR;
    if (*version >= 0) return LOG_VERSIONED;
    if (str_find(relative, STR(".tmp")) >= 0) return LOG_TEMPORARY;
    bool is_harmless = str_has_prefix(name, STR("_last_")) || str_has_prefix(name, STR("_silt_"));
    return is_harmless ? LOG_HARMLESS : LOG_UNKNOWN;
}

/* The sidecars of the checkpoints that stay. */
static silt_status find_names_in_use(const snapshot *kept, map *out, silt_error *err) {
    delta_log *log = snapshot_log(kept);
    log_listing listing;
    TRY(listing_read(log, snapshot_version(kept), out->mem, &listing, err));
    for (size_t i = 0; i < listing.checkpoints.count; i++) {
        checkpoint_content content;
        TRY(checkpoint_read(log, &listing.checkpoints.items[i], WITHOUT_FILES, out->mem, &content,
                            err));
        for (size_t s = 0; s < content.sidecars.count; s++)
            map_put(out, location_name(sidecar_location(log, &content.sidecars.items[s], out->mem)),
                    log);
    }
    return SILT_OK;
}

static silt_status doom_log(const snapshot *kept, const erasure_plan *plan, arena *mem,
                            log_files *out, silt_error *err) {
    const delta_log *log = snapshot_log(kept);
    store_entries entries = {0};
    map in_use = {.mem = mem};
    log_files versions = {0};
    TRY(store_list(log->files, log->folder, &(store_listing){.recursive = true}, mem, &entries,
                   err));
    TRY(find_names_in_use(kept, &in_use, err));
    for (size_t i = entries.count; i-- > 0;) {
        str name = entries.items[i].name;
        log_file file = {.location = location_join(mem, log->folder, name)};
        log_entry kind = classify(name, &file.version);
        bool is_old = (kind == LOG_VERSIONED || kind == LOG_SIDECAR)
                          ? file.version < snapshot_version(kept)
                          : map_get(&plan->temporary, file.location) != NULL;
        if (entries.items[i].is_folder || !is_old || map_get(&in_use, location_name(file.location)))
            continue;
        VEC_PUSH(mem, name.ptr[0] == '0' ? &versions : out, file);
    }
    for (size_t i = 0; i < versions.count; i++) VEC_PUSH(mem, out, versions.items[i]);
    return SILT_OK;
}

silt_status erasure_mark(snapshot *latest, app_txn *out, silt_error *err) {
    const file_list *files;
    TRY(snapshot_files(latest, &files, err));
    *out = (app_txn){STR(ERASURE_APP), snapshot_version(latest) + 1, clock_now_ms(),
                     .is_commit_version = true};
    for (size_t i = 0; i < files->tombstone_count; i++)
        if (record_time(files->tombstones[i]) > out->last_updated)
            out->last_updated = record_time(files->tombstones[i]);
    return SILT_OK;
}

silt_status erasure_is_unfinished(const snapshot *latest, arena *mem, bool *out, silt_error *err) {
    const app_txn *mark = snapshot_app_txn(latest, STR(ERASURE_APP));
    *out = false;
    if (!mark) return SILT_OK;
    log_listing oldest;
    TRY(listing_read_oldest(snapshot_log(latest), 1, mem, &oldest, err));
    const log_files *kinds[] = {&oldest.commits, &oldest.checksums, &oldest.compactions,
                                &oldest.checkpoint_files};
    for (size_t k = 0; k < COUNT_OF(kinds); k++)
        *out |= log_files_from(kinds[k], mark->version) > 0;
    return SILT_OK;
}

/* --- The plan --- */

typedef struct {
    arena *mem;
    str root;
    file_needs needs;
    map doomed;   /* locations */
    map occupied; /* folders with something below them that stays */
    erasure_plan *plan;
} erasure_planner;

static bool is_live(const erasure_planner *p, str location) {
    return file_needs_until(&p->needs, location) == NEEDED_NOW;
}

/* The file that this one is Hadoop's checksum of; absent if it is none. */
static str checked_file(arena *mem, str location) {
    str name = location_name(location);
    size_t suffix = strlen(HADOOP_CHECKSUM);
    if (name.len <= suffix + 1 || name.ptr[0] != '.' || !str_has_suffix(name, STR(HADOOP_CHECKSUM)))
        return STR_NULL;
    return location_join(mem, location_parent(location), str_slice(name, 1, name.len - suffix));
}

static void occupy(erasure_planner *p, str location) {
    for (str folder = location_parent(location);
         folder.len > p->root.len && !map_get(&p->occupied, folder);
         folder = location_parent(folder))
        map_put(&p->occupied, folder, p);
}

static void consider_log_entry(erasure_planner *p, str name, str location) {
    int64_t version;
    log_entry kind = classify(str_skip(name, strlen(LOG_FOLDER)), &version);
    if (kind == LOG_TEMPORARY) map_put(&p->plan->temporary, location, p);
    if (kind == LOG_UNKNOWN) VEC_PUSH(p->mem, &p->plan->unknown, name);
    p->plan->log_files += kind != LOG_UNKNOWN && kind != LOG_HARMLESS;
}

static void consider(erasure_planner *p, store_entry entry, const map *listed) {
    str name = entry.name, location = location_join(p->mem, p->root, name);
    if (map_get(&p->doomed, location)) return;
    str checked = entry.is_link ? STR_NULL : checked_file(p->mem, location);
    if (str_has_prefix(name, STR(LOG_FOLDER))) {
        consider_log_entry(p, name, location);
    } else if (str_has_prefix(name, STR(MANIFEST_FOLDER "/"))) {
        p->plan->has_manifest = true;
    } else if (checked.ptr && !is_live(p, checked) &&
               (map_get(&p->doomed, checked) ||
                !map_get(listed, str_skip(checked, p->root.len + 1)))) {
        entry.name = location;
        VEC_PUSH(p->mem, &p->plan->data.files, entry);
        return;
    } else if (!checked.ptr && !is_live(p, location) && (entry.size > 0 || entry.is_link)) {
        VEC_PUSH(p->mem, &p->plan->unknown, name);
    }
    occupy(p, location);
}

silt_status erasure_plan_make(snapshot *latest, arena *mem, erasure_plan *out, silt_error *err) {
    *out = (erasure_plan){.temporary.mem = mem};
    str root = snapshot_root(latest);
    erasure_planner p = {mem, root, file_needs_new(root, mem), {.mem = mem}, {.mem = mem}, out};
    /* Whatever the clocks of writers and of the store say. */
    TRY(vacuum_plan_make(latest, &(vacuum_request){.now_ms = NEEDED_NOW - 1}, mem, &out->data,
                         err));
    TRY(file_needs_add_snapshot(&p.needs, latest, err));
    const store_entries *entries = &out->data.listed;
    map listed = {.mem = mem};
    for (size_t i = 0; i < entries->count; i++) map_put(&listed, entries->items[i].name, &p);
    for (size_t i = 0; i < out->data.files.count; i++)
        map_put(&p.doomed, out->data.files.items[i].name, &p);
    for (size_t i = 0; i < entries->count; i++)
        if (!entries->items[i].is_folder || entries->items[i].is_link)
            consider(&p, entries->items[i], &listed);
    /* There a folder is a marker that some tool left, whose name ends in a slash. */
    bool has_markers =
        str_has_prefix(uri_scheme(root), STR("s3")) || str_is(uri_scheme(root), "gs");
    for (size_t i = entries->count; i-- > 0;) {
        const store_entry *entry = &entries->items[i];
        str location = location_join(mem, root, entry->name);
        if (entry->is_folder && !entry->is_link && !map_get(&p.occupied, location) &&
            !str_has_prefix(entry->name, STR("_delta_log")))
            VEC_PUSH(mem, &out->folders,
                     has_markers ? str_format(mem, "%s/", location.ptr) : location);
    }
    return SILT_OK;
}

/* --- Deleting --- */

silt_status erasure_delete_folders(const delta_log *log, const erasure_plan *plan,
                                   silt_error *err) {
    return store_delete(log->files, log->root, plan->folders.items, plan->folders.count, err);
}

static silt_status delete_data(snapshot *kept, const erasure_plan *plan, arena *mem,
                               size_t *deleted, silt_error *err) {
    const delta_log *log = snapshot_log(kept);
    file_needs needs = file_needs_new(log->root, mem);
    TRY(file_needs_add_snapshot(&needs, kept, err));
    vacuum_plan data = {.cutoff_ms = plan->data.cutoff_ms};
    for (size_t i = 0; i < plan->data.files.count; i++)
        if (file_needs_until(&needs, plan->data.files.items[i].name) != NEEDED_NOW)
            VEC_PUSH(mem, &data.files, plan->data.files.items[i]);
    TRY(vacuum_run(kept, &data, deleted, err));
    return erasure_delete_folders(log, plan, err);
}

static silt_status erase_past(snapshot *kept, const erasure_plan *plan, arena *mem,
                              erasure_counts *out, silt_error *err) {
    const delta_log *log = snapshot_log(kept);
    int64_t started_ms = clock_steady_ms();
    TRY(checkpoint_write(kept, err));
    TRY(erased_history_write(kept, &out->versions, err));
    TRY(delete_data(kept, plan, mem, &out->data_files, err));
    /* A writer that trusts what it last saw could take a version number that is about to be free.
     */
    int64_t wait_ms = LOG_TRUSTED_MS - (clock_steady_ms() - started_ms);
    if (!location_is_local(log->root) && wait_ms > 0) TRY(monitor_sleep(log->watch, wait_ms, err));
    /* Until none is left: an earlier version's writer may be adding its checkpoint just now. */
    for (int round = 0; round < LISTING_ATTEMPTS; round++) {
        cleanup_plan cleanup = {.checkpoint = snapshot_version(kept)};
        TRY(doom_log(kept, plan, mem, &cleanup.doomed, err));
        if (cleanup.doomed.count == 0) return SILT_OK;
        TRY(cleanup_run(kept, &cleanup, err));
        out->log_files += cleanup.doomed.count;
    }
    return error_set(err, SILT_IO, NULL, "old files keep coming back into its log");
}

silt_status erasure_run(snapshot *kept, const erasure_plan *plan, erasure_counts *out,
                        silt_error *err) {
    arena *mem = arena_new();
    *out = (erasure_counts){0};
    silt_status status = erase_past(kept, plan, mem, out, err);
    arena_free(mem);
    return status;
}
