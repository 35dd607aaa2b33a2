#include "log/retention/availability.h"

#include "log/files/presence.h"
#include "log/replay/cache.h"
#include "log/retention/version_facts.h"
#include "log/snapshot_state.h"

#include <inttypes.h>

static silt_status count_missing(snapshot *snap, arena *mem, version_facts *out, silt_error *err) {
    const file_list *files;
    file_presence presence;
    TRY(snapshot_files(snap, &files, err));
    TRY(presence_open(snap->log, mem, &presence, err));
    arena *scratch = arena_child(mem);
    for (size_t i = 0; i < files->live_count; i++) {
        record_files found;
        arena_reset(scratch);
        TRY(presence_check(&presence, files->live[i], scratch, &found, err));
        if (found.missing.ptr && out->missing_files++ == 0)
            out->missing_example = str_copy(mem, found.missing);
    }
    return SILT_OK;
}

static silt_status survey(delta_log *log, arena *mem, version_facts_list *out, silt_error *err) {
    snapshot *latest;
    log_listing listing;
    TRY(log_latest(log, log->tail, &latest, err));
    snapshot_keep(latest, mem);
    TRY(listing_read(log, 0, mem, &listing, err));
    return version_facts_read(latest, &listing, mem, out, err);
}

static int64_t versions_nearest_readable(const version_facts_list *versions, int64_t version) {
    int64_t nearest = -1;
    for (size_t i = 0; i < versions->count; i++) {
        const version_facts *facts = &versions->items[i];
        if (version_is_readable(facts) &&
            (nearest < 0 || imaxabs(facts->version - version) <= imaxabs(nearest - version)))
            nearest = facts->version;
    }
    return nearest;
}

static silt_status check_files(snapshot *snap, arena *mem, silt_error *err) {
    version_facts facts = {.version = snap->version};
    TRY(count_missing(snap, mem, &facts, err));
    if (facts.missing_files == 0) return SILT_OK;
    version_facts_list versions = {0};
    if (survey(snap->log, mem, &versions, err) == SILT_INTERRUPTED) return SILT_INTERRUPTED;
    for (size_t i = 0; i < versions.count; i++)
        if (versions.items[i].version == snap->version && versions.items[i].missing_files > 0)
            facts = versions.items[i];
    int64_t nearest = versions_nearest_readable(&versions, snap->version);
    return error_set(
        err, SILT_NOT_FOUND,
        facts.missing_was_removed
            ? "DESCRIBE VERSIONS lists the versions that can be read."
            : "Put the file back, or give up its rows with FSCK REPAIR TABLE.",
        "cannot read version %" PRId64 " of table \"%.*s\": %s%s", snap->version,
        STR_ARG(snap->log->root), version_missing_reason(&facts, snap->log->root, mem).ptr,
        nearest < 0 ? ""
                    : str_format(mem, "; the nearest version that works is %" PRId64, nearest).ptr);
}

silt_status snapshot_check_files(snapshot *snap, silt_error *err) {
    arena *mem = arena_new();
    silt_status status = check_files(snap, mem, err);
    arena_free(mem);
    return status;
}

int64_t log_nearest_readable(delta_log *log, int64_t version) {
    arena *mem = arena_new();
    version_facts_list versions = {0};
    silt_error ignored;
    int64_t nearest = survey(log, mem, &versions, &ignored) == SILT_OK
                          ? versions_nearest_readable(&versions, version)
                          : -1;
    arena_free(mem);
    return nearest;
}
