#include "log/retention/unavailable.h"

#include "log/erased_history.h"
#include "log/replay/cache.h"

#include <inttypes.h>

static str describe_ranges(const version_ranges *ranges, arena *mem) {
    enum { MOST_RANGES = 8 };
    if (ranges->count == 0) return STR("no version can be read");
    if (ranges->count == 1 && ranges->items->first == ranges->items->last)
        return str_format(mem, "only version %" PRId64 " is available", ranges->items->first);
    strbuf text = {.mem = mem};
    strbuf_text(&text, "the available versions are ");
    size_t first = ranges->count > MOST_RANGES ? ranges->count - MOST_RANGES : 0;
    for (size_t i = first; i < ranges->count; i++) {
        version_range range = ranges->items[i];
        strbuf_format(&text, "%s%" PRId64, i > first ? ", " : "", range.first);
        if (range.last > range.first) strbuf_format(&text, " to %" PRId64, range.last);
    }
    return strbuf_str(&text);
}

static silt_status explain(const delta_log *log, const log_listing *listing, int64_t version,
                           int64_t missing, bool wanted_latest, arena *mem, silt_error *err) {
    version_ranges ranges = listing_rebuildable(listing, mem);
    int64_t oldest =
        listing->commits.count ? listing->commits.items->version : listing_latest(listing);
    bool cleaned =
        missing >= 0 && missing < oldest && version_ranges_hold(&ranges, listing_latest(listing));
    silt_status status = SILT_NOT_FOUND;
    str reason = STR("there is no such version");
    if (missing >= 0 && !wanted_latest && erased_history_holds(log, version)) {
        reason = STR("ERASE has removed it");
    } else if (cleaned && !wanted_latest) {
        reason = version < oldest
                     ? STR("log clean-up has removed it (see delta.logRetentionDuration)")
                     : STR("it is history only: " REASON_NO_CHECKPOINT);
    } else if (missing >= 0) {
        status = SILT_CORRUPT;
        reason = str_format(
            mem, "there is a gap in its log: commit %" PRId64 " (%020" PRId64 ".json) is missing",
            missing, missing);
    }
    const char *hint = status == SILT_CORRUPT ? "Restore the missing commit from a backup."
                                              : "DESCRIBE VERSIONS lists them.";
    return error_set(err, status, hint, "cannot read version %" PRId64 " of table \"%.*s\": %s; %s",
                     version, STR_ARG(log->root), reason.ptr, describe_ranges(&ranges, mem).ptr);
}

silt_status explain_missing_version(const delta_log *log, const log_listing *listing,
                                    int64_t version, int64_t missing, bool wanted_latest,
                                    silt_error *err) {
    if (listing_latest(listing) < 0) {
        if (listing->checkpoint_files.count > 0)
            return error_set(
                err, SILT_CORRUPT, "Restore the table's log from a backup.",
                "cannot read table \"%.*s\": its log has no commit, and its checkpoint "
                "of version %" PRId64 " is empty or lacks a part",
                STR_ARG(log->root), listing->checkpoint_files.items->version);
        return error_set(err, SILT_NOT_FOUND,
                         "A Delta table is a folder that has commits in _delta_log.",
                         "there is no Delta table at \"%.*s\"", STR_ARG(log->root));
    }
    arena *mem = arena_new();
    silt_status status = explain(log, listing, version, missing, wanted_latest, mem, err);
    arena_free(mem);
    return status;
}
