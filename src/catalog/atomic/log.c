/* Clean-up frees the names of old entries, and a stalled writer could take one. It deletes the
 * oldest first, so what follows an entry can be trusted for as long as that entry is there. */
#include "catalog/atomic/log.h"

#include "base/clock.h"
#include "base/uri.h"
#include "catalog/atomic/past.h"
#include "log/listing.h"

#include <inttypes.h>

enum {
    SUMMARY_INTERVAL = 50,
    CLEAN_INTERVAL = 1000,
    TRIES_FROM_ONE_START = 3,
    FEW_ENTRIES = 200, /* past so many new ones, a summary is the shorter way */
    FRESH_MS = 5000,   /* far below what clean-up leaves alone in an object store */
};

static void free_state(void *log) {
    arena_free(((atomic_log *)log)->state.mem);
}

static void set_state(atomic_log *log, atomic_state state, uint64_t tag) {
    free_state(log);
    log->state = state;
    log->tag = tag;
    log->loaded_at = state.version;
}

atomic_log *atomic_log_new(arena *mem, store *files, const monitor *watch, str schema_folder) {
    atomic_log *log = NEW(mem, atomic_log);
    log->place = (atomic_place){files, watch, str_copy(mem, schema_folder),
                                location_join(mem, schema_folder, STR(ATOMIC_LOG_FOLDER))};
    set_state(log, atomic_state_empty(arena_new()), 0);
    arena_defer(mem, free_state, log);
    return log;
}

static silt_status stat_entry(const atomic_place *place, int64_t version, arena *mem,
                              atomic_file *out, silt_error *err) {
    store_entry found;
    str location = atomic_entry_location(place, version, mem);
    TRY(store_stat(place->files, location, &found, err));
    *out = (atomic_file){version, location, found.modified_ms, found.tag};
    return SILT_OK;
}

/* By name, since listing a local folder reads all of it. Stops one entry past a gap. */
static silt_status probe_entries(const atomic_place *place, int64_t first, size_t most, arena *mem,
                                 atomic_files *out, silt_error *err) {
    for (int64_t version = first; out->count <= most; version++) {
        atomic_file file, later;
        silt_status status = stat_entry(place, version, mem, &file, err);
        if (status == SILT_NOT_FOUND) {
            status = stat_entry(place, version + 1, mem, &later, err);
            if (status != SILT_OK) return status == SILT_NOT_FOUND ? SILT_OK : status;
            status = stat_entry(place, version, mem, &file, err); /* both may be new */
            if (status == SILT_NOT_FOUND) {
                VEC_PUSH(mem, out, later);
                return SILT_OK;
            }
        }
        TRY(status);
        VEC_PUSH(mem, out, file);
    }
    return SILT_OK;
}

static silt_status find_entries(const atomic_place *place, int64_t first, size_t most, arena *mem,
                                atomic_files *out, silt_error *err) {
    if (location_is_local(place->folder)) return probe_entries(place, first, most, mem, out, err);
    atomic_listing listing;
    TRY(atomic_list(place, first, mem, &listing, err));
    *out = listing.entries;
    return SILT_OK;
}

static silt_status overtaken(const atomic_place *place, int64_t version, arena *mem,
                             silt_error *err) {
    return error_set(err, SILT_NOT_FOUND, "Restore that file from a backup.",
                     "\"%s\", in an atomic schema's log, is missing or was replaced",
                     atomic_entry_location(place, version, mem).ptr);
}

static silt_status check_stands(const atomic_place *place, int64_t version, uint64_t tag,
                                arena *mem, silt_error *err) {
    atomic_file file;
    silt_status status = stat_entry(place, version, mem, &file, err);
    if (status != SILT_OK && status != SILT_NOT_FOUND) return status;
    return status == SILT_OK && file.tag == tag ? SILT_OK : overtaken(place, version, mem, err);
}

/* Applies the entries after the state's. `*tag` is that one's, or 0 if the state is from a summary.
 * SILT_NOT_FOUND if it is gone, or more than `most` follow it. */
static silt_status follow(const atomic_place *place, atomic_state *state, uint64_t *tag,
                          size_t most, arena *mem, silt_error *err) {
    int64_t start = state->version;
    atomic_files files = {0};
    TRY(find_entries(place, start < 0 ? 0 : start, most, mem, &files, err));
    if (files.count == 0) return start < 0 ? SILT_OK : overtaken(place, start, mem, err);
    const atomic_file *first = &files.items[0];
    if (files.count > most || (start >= 0 && first->version != start) ||
        (*tag != 0 && first->tag != *tag))
        return overtaken(place, start, mem, err);

    size_t known = *tag != 0, repeated = start >= 0 && !known;
    atomic_entries entries = {0};
    TRY(atomic_read(place, first + known, files.count - known, mem, &entries, err));
    if (entries.count == 0) return SILT_OK;
    if (repeated && !str_eq(entries.items[0].id, state->id))
        return overtaken(place, start, mem, err);
    if (location_is_local(place->folder))
        TRY(check_stands(place, first->version, first->tag, mem, err));
    TRY(atomic_replay(place, entries.items + repeated, entries.count - repeated, state, err));
    *tag = files.items[files.count - 1].tag;
    return SILT_OK;
}

/* From the summary of that version, or from the beginning if it is negative. */
static silt_status load_from(atomic_log *log, int64_t version, arena *mem, silt_error *err) {
    const atomic_place *place = &log->place;
    atomic_entry summary;
    if (version >= 0)
        TRY(atomic_read_one(place, version, atomic_summary_location(place, version, mem), mem,
                            &summary, err));
    atomic_state state = atomic_state_empty(arena_new());
    if (version >= 0) atomic_state_apply(&state, &summary);
    uint64_t tag = 0;
    silt_status status = follow(place, &state, &tag, SIZE_MAX, mem, err);
    if (status == SILT_OK) set_state(log, state, tag);
    else arena_free(state.mem);
    return status;
}

static silt_status has_log(const atomic_place *place, arena *mem, bool *out, silt_error *err) {
    store_entries found = {0};
    store_entry folder;
    bool is_local = location_is_local(place->folder);
    silt_status status = is_local ? store_stat(place->files, place->folder, &folder, err)
                                  : store_list(place->files, place->folder,
                                               &(store_listing){.limit = 1}, mem, &found, err);
    *out = status == SILT_OK && (is_local || found.count > 0);
    return status == SILT_NOT_FOUND ? SILT_OK : status;
}

static silt_status load(atomic_log *log, arena *mem, silt_error *err) {
    const atomic_place *place = &log->place;
    bool exists;
    TRY(has_log(place, mem, &exists, err));
    if (!exists) {
        if (log->state.version >= 0) set_state(log, atomic_state_empty(arena_new()), 0);
        return SILT_OK;
    }
    int64_t tried;
    TRY(atomic_read_hint(place, mem, &tried, err));
    silt_status status = tried >= 0 ? load_from(log, tried, mem, err) : SILT_NOT_FOUND;
    /* A clean-up may overtake a load, but it leaves a newer summary when it does. A file that is
     * listed and then taken back leaves no sign, so the same start gets a few tries too. */
    for (int attempt = 0, unchanged = 0; status == SILT_NOT_FOUND || status == SILT_CORRUPT;
         attempt++) {
        atomic_listing listing;
        silt_error failure = attempt > 0 || tried >= 0 ? *err : (silt_error){0};
        TRY(atomic_list(place, 0, mem, &listing, err));
        const atomic_files *all = &listing.summaries;
        int64_t newest = all->count ? all->items[all->count - 1].version : -1;
        unchanged = attempt > 0 && newest == tried ? unchanged + 1 : 0;
        if (attempt == LISTING_ATTEMPTS || unchanged == TRIES_FROM_ONE_START) {
            *err = failure;
            return SILT_CORRUPT;
        }
        status = load_from(log, tried = newest, mem, err);
    }
    return status;
}

/* A state frees nothing, so a long session moves it to new memory now and then. */
static void shed_memory(atomic_log *log, arena *mem) {
    if (log->state.version - log->loaded_at < CLEAN_INTERVAL) return;
    atomic_entry summary = atomic_state_summary(&log->state, mem);
    atomic_state fresh = atomic_state_empty(arena_new());
    atomic_state_apply(&fresh, &summary);
    set_state(log, fresh, log->tag);
}

silt_status atomic_log_refresh(atomic_log *log, silt_error *err) {
    arena *mem = arena_new();
    int64_t asked_ms = clock_steady_ms();
    silt_status status = SILT_NOT_FOUND;
    if (log->tag != 0) status = follow(&log->place, &log->state, &log->tag, FEW_ENTRIES, mem, err);
    if (status == SILT_NOT_FOUND || status == SILT_CORRUPT) {
        log->tag = 0;
        status = load(log, mem, err);
    }
    if (status == SILT_OK) log->asked_ms = asked_ms;
    shed_memory(log, mem);
    arena_free(mem);
    return status;
}

bool atomic_log_needs_look(const atomic_log *log) {
    return location_is_local(log->place.folder) || clock_steady_ms() - log->asked_ms > FRESH_MS;
}

/* With the entry before it gone, only what was built on `entry` shows that it was the next. */
static silt_status confirm(const atomic_log *log, const atomic_entry *entry, arena *mem,
                           silt_error *err) {
    const atomic_place *place = &log->place;
    int64_t version = entry->version;
    if (version == 0 || check_stands(place, version - 1, log->tag, mem, err) == SILT_OK)
        return SILT_OK;
    atomic_entry later;
    if (atomic_read_one(place, version + 1, atomic_entry_location(place, version + 1, mem), mem,
                        &later, err) == SILT_OK &&
        str_eq(later.previous_id, entry->id))
        return SILT_OK;
    if (atomic_read_one(place, version, atomic_summary_location(place, version, mem), mem, &later,
                        err) == SILT_OK &&
        str_eq(later.id, entry->id))
        return SILT_OK;
    return error_set(err, SILT_OUTCOME_UNKNOWN,
                     "Look at DESCRIBE HISTORY SCHEMA before you run it again.",
                     "version %" PRId64 " of the atomic schema at \"%s\" was written (txnId %.*s), "
                     "but could not be confirmed",
                     version, place->schema_folder.ptr, STR_ARG(entry->id));
}

static void keep_up(const atomic_log *log, arena *mem) {
    int64_t version = log->state.version;
    if (version == 0 || version % SUMMARY_INTERVAL != 0) return;
    silt_error failure;
    silt_status status = atomic_write_summary(&log->place, &log->state, true, mem, &failure);
    if (status == SILT_OK && version % CLEAN_INTERVAL == 0)
        status = atomic_clean(&log->place, clock_now_ms() - ATOMIC_LOG_RETENTION_MS, &failure);
    if (status != SILT_OK)
        monitor_warn(log->place.watch,
                     "version %" PRId64 " of the atomic schema at \"%s\" is committed, but "
                     "compacting its log failed: %s",
                     version, log->place.schema_folder.ptr, failure.message);
}

static silt_status append(atomic_log *log, atomic_entry *entry, arena *mem, silt_error *err) {
    const atomic_state *state = &log->state;
    int64_t now = clock_now_ms();
    entry->version = state->version + 1;
    entry->timestamp_ms = now > state->timestamp_ms ? now : state->timestamp_ms + 1;
    entry->previous_id = state->id;
    entry->since = entry->mode != ATOMIC_ON   ? -1
                   : state->mode == ATOMIC_ON ? state->since
                                              : entry->version;
    store_entry written;
    TRY(store_put_new(log->place.files, atomic_entry_location(&log->place, entry->version, mem),
                      atomic_entry_text(mem, entry), &written, err));
    if (atomic_log_needs_look(log)) TRY(confirm(log, entry, mem, err));
    atomic_state_apply(&log->state, entry);
    log->tag = written.tag;
    keep_up(log, mem);
    return SILT_OK;
}

silt_status atomic_log_append(atomic_log *log, atomic_entry *entry, silt_error *err) {
    arena *mem = arena_new();
    silt_status status = append(log, entry, mem, err);
    arena_free(mem);
    return status;
}
