#include "catalog/atomic/past.h"

#include "base/uri.h"
#include "log/listing.h"

#include <inttypes.h>

#define HISTORY_HINT "DESCRIBE HISTORY SCHEMA lists its versions."
/* So that a writer that has only just looked at the log need not confirm what it adds. */
#define REMOTE_GRACE_MS (60 * MS_PER_SECOND)

enum { DELETED_AT_ONCE = 256 };

static void keep_between(atomic_files *files, int64_t first, int64_t last) {
    size_t kept = 0;
    for (size_t i = 0; i < files->count; i++)
        if (files->items[i].version >= first && files->items[i].version <= last)
            files->items[kept++] = files->items[i];
    files->count = kept;
}

/* Only the versions that can be rebuilt: the rest are what a clean-up is taking, or strays. */
static silt_status list_past(const atomic_place *place, int64_t latest, arena *mem,
                             atomic_listing *out, silt_error *err) {
    TRY(atomic_list(place, 0, mem, out, err));
    bool is_whole = out->entries.count > 0 && out->entries.items[0].version == 0;
    int64_t first = is_whole || out->summaries.count == 0 ? 0 : out->summaries.items[0].version;
    keep_between(&out->entries, first, latest);
    if (out->entries.count > 0) return SILT_OK;
    return error_set(err, SILT_CONFLICT, "Run the statement or transaction again.",
                     "the log of the atomic schema at \"%s\" was cleaned past version %" PRId64
                     " meanwhile",
                     place->schema_folder.ptr, latest);
}

silt_status atomic_history(const atomic_place *place, int64_t latest, size_t limit, arena *mem,
                           atomic_entries *out, silt_error *err) {
    silt_status status = SILT_NOT_FOUND;
    for (int attempt = 0; status == SILT_NOT_FOUND && attempt < LISTING_ATTEMPTS; attempt++) {
        atomic_listing listing;
        TRY(list_past(place, latest, mem, &listing, err));
        size_t count = listing.entries.count < limit ? listing.entries.count : limit;
        *out = (atomic_entries){0};
        status = atomic_read(place, listing.entries.items + listing.entries.count - count, count,
                             mem, out, err);
    }
    return status;
}

static silt_status rebuild(const atomic_place *place, const atomic_listing *listing,
                           int64_t version, arena *mem, atomic_state *out, silt_error *err) {
    *out = atomic_state_empty(mem);
    for (size_t i = listing->summaries.count; i-- > 0 && out->version < 0;) {
        const atomic_file *file = &listing->summaries.items[i];
        atomic_entry summary;
        if (file->version > version) continue;
        TRY(atomic_read_one(place, file->version, file->location, mem, &summary, err));
        atomic_state_apply(out, &summary);
    }
    atomic_files files = {0};
    for (int64_t next = out->version + 1; next <= version; next++)
        VEC_PUSH(mem, &files,
                 (atomic_file){next, .location = atomic_entry_location(place, next, mem)});
    atomic_entries entries = {0};
    TRY(atomic_read(place, files.items, files.count, mem, &entries, err));
    return atomic_replay(place, entries.items, entries.count, out, err);
}

silt_status atomic_state_at(const atomic_place *place, int64_t latest, int64_t version, arena *mem,
                            atomic_state *out, silt_error *err) {
    atomic_listing listing;
    TRY(list_past(place, latest, mem, &listing, err));
    int64_t oldest = listing.entries.items[0].version;
    if (version >= oldest && version <= latest)
        return rebuild(place, &listing, version, mem, out, err);
    return error_set(err, SILT_NOT_FOUND, HISTORY_HINT,
                     "the atomic schema at \"%s\" has no version %" PRId64 ": it has %" PRId64
                     " to %" PRId64,
                     place->schema_folder.ptr, version, oldest, latest);
}

/* How many of the entries were made by that time. Their times rise with their versions. */
static silt_status count_until(const atomic_place *place, const atomic_files *files,
                               int64_t timestamp_ms, arena *mem, size_t *out, silt_error *err) {
    size_t low = 0, high = files->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const atomic_file *file = &files->items[middle];
        atomic_entry entry;
        TRY(atomic_read_one(place, file->version, file->location, mem, &entry, err));
        if (entry.timestamp_ms <= timestamp_ms) low = middle + 1;
        else high = middle;
    }
    *out = low;
    return SILT_OK;
}

silt_status atomic_version_at(const atomic_place *place, int64_t latest, int64_t timestamp_ms,
                              arena *mem, int64_t *out, silt_error *err) {
    atomic_listing listing;
    size_t count;
    TRY(list_past(place, latest, mem, &listing, err));
    TRY(count_until(place, &listing.entries, timestamp_ms, mem, &count, err));
    bool is_future = timestamp_ms > clock_now_ms() && count == listing.entries.count;
    if (count == 0 || is_future)
        return error_set(err, SILT_NOT_FOUND, HISTORY_HINT,
                         "the atomic schema at \"%s\" has no version for that time, which is %s",
                         place->schema_folder.ptr,
                         is_future ? "in the future" : "before the oldest that it keeps");
    *out = listing.entries.items[count - 1].version;
    return SILT_OK;
}

/* Oldest first: see log.c. */
static silt_status delete_below(const atomic_place *place, const atomic_files *files,
                                int64_t version, silt_error *err) {
    for (size_t done = 0; done < files->count && files->items[done].version < version;) {
        str batch[DELETED_AT_ONCE];
        size_t count = 0;
        while (count < DELETED_AT_ONCE && done < files->count &&
               files->items[done].version < version)
            batch[count++] = files->items[done++].location;
        TRY(store_delete(place->files, place->folder, batch, count, err));
    }
    return SILT_OK;
}

static silt_status keep_from(const atomic_place *place, const atomic_listing *listing, int64_t kept,
                             arena *mem, silt_error *err) {
    const atomic_files *summaries = &listing->summaries;
    atomic_state state;
    atomic_listing all;
    TRY(rebuild(place, listing, kept, mem, &state, err));
    bool is_newest = summaries->count == 0 || summaries->items[summaries->count - 1].version < kept;
    TRY(atomic_write_summary(place, &state, is_newest, mem, err));
    TRY(atomic_list(place, 0, mem, &all, err));
    TRY(delete_below(place, &all.summaries, kept, err));
    return delete_below(place, &all.entries, kept, err);
}

static silt_status clean(const atomic_place *place, int64_t cutoff_ms, arena *mem,
                         silt_error *err) {
    atomic_listing listing;
    size_t expired;
    TRY(list_past(place, INT64_MAX, mem, &listing, err));
    const atomic_files *entries = &listing.entries;
    TRY(count_until(place, entries, cutoff_ms, mem, &expired, err));
    int64_t newest_ms = entries->items[entries->count - 1].modified_ms;
    while (!location_is_local(place->folder) && expired > 1 &&
           entries->items[expired - 2].modified_ms > newest_ms - REMOTE_GRACE_MS)
        expired--;
    if (expired < 2) return SILT_OK;
    return keep_from(place, &listing, entries->items[expired - 1].version, mem, err);
}

silt_status atomic_clean(const atomic_place *place, int64_t cutoff_ms, silt_error *err) {
    arena *mem = arena_new();
    silt_status status = clean(place, cutoff_ms, mem, err);
    arena_free(mem);
    return status == SILT_NOT_FOUND ? SILT_OK : status; /* another clean-up has gone further */
}

/* No part of the log may be taken for the whole, so a summary says what the last entry does until
 * only they two are left. */
silt_status atomic_erase_log(const atomic_place *place, arena *mem, silt_error *err) {
    atomic_listing listing;
    TRY(atomic_list(place, 0, mem, &listing, err));
    if (listing.entries.count > 0) {
        int64_t last = listing.entries.items[listing.entries.count - 1].version;
        TRY(keep_from(place, &listing, last, mem, err));
    }
    return store_remove_tree(place->files, place->folder, err);
}
