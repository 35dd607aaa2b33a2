#include "log/replay/load.h"

#include "base/uri.h"
#include "log/checkpoint/read.h"
#include "log/replay/cache.h"
#include "log/replay/checksum.h"
#include "log/retention/unavailable.h"
#include "protocol/feature.h"

#include <inttypes.h>

/* A local segment this small is read whole at once: putting its files off would save nothing. */
enum { SMALL_SEGMENT_BYTES = 256 << 10 };

static silt_status replay_named(const delta_log *log, const log_files *commits, arena *mem,
                                log_replay *out, silt_error *err) {
    for (size_t i = 0; i < commits->count; i++)
        monitor_trace(log->watch, "Reading %.*s", STR_ARG(commits->items[i].location));
    return replay_commits(log, commits, mem, out, err);
}

/* Applies `commits` to a starting point: the actions of its head, and its files, which this takes.
 * Only the result has to be readable: the start may need a feature that was dropped since. */
static silt_status finish(delta_log *log, int64_t version, action_list head_actions,
                          file_chain *start, const log_files *commits, arena *mem, snapshot **out,
                          silt_error *err) {
    log_replay replay;
    silt_status status = replay_named(log, commits, mem, &replay, err);
    file_chain *files = status == SILT_OK ? chain_extend(start, &replay.files) : NULL;
    chain_release(start);
    TRY(status);
    for (size_t i = 0; i < replay.head_actions.count; i++)
        VEC_PUSH(mem, &head_actions, replay.head_actions.items[i]);
    TRY(snapshot_new(log, version, NULL, &head_actions, files, out, err));
    (*out)->in_commit_timestamp = replay.in_commit_timestamp;
    return SILT_OK;
}

static silt_status from_segment(delta_log *log, const log_segment *segment, int64_t files_up_to,
                                arena *mem, snapshot **out, silt_error *err) {
    const log_checkpoint *checkpoint = &segment->checkpoint;
    checkpoint_content content = {0};
    if (checkpoint->part_count > 0)
        TRY(checkpoint_read(log, checkpoint, files_up_to, mem, &content, err));
    file_chain *start =
        content.has_files || checkpoint->part_count == 0
            ? chain_from_list(file_list_of(&content.files))
            : chain_from_segment(&(log_segment){checkpoint->version, *checkpoint, {0}});
    return finish(log, segment->version, content.head_actions, start, &segment->commits, mem, out,
                  err);
}

static silt_status from_checksum(delta_log *log, const log_segment *segment,
                                 const version_checksum *checksum, snapshot **out,
                                 silt_error *err) {
    TRY(snapshot_new(log, segment->version, NULL, &checksum->head_actions,
                     chain_from_segment(segment), out, err));
    (*out)->totals = checksum->totals;
    (*out)->in_commit_timestamp = checksum->in_commit_timestamp;
    return SILT_OK;
}

/* The one sign of a commit that was cut off at the end of a line. */
static void compare_totals(snapshot *snap, file_totals recorded) {
    if (!recorded.known) return;
    snap->totals.known = false;
    file_totals found = snapshot_totals(snap);
    if (found.known && (found.files != recorded.files || found.bytes != recorded.bytes))
        monitor_warn(snap->log->watch,
                     "version %" PRId64 " of table \"%.*s\" has %" PRId64 " files of %" PRId64
                     " bytes, but its checksum file says %" PRId64 " of %" PRId64
                     ": its log may have been damaged or edited",
                     snap->version, STR_ARG(snap->log->root), found.files, found.bytes,
                     recorded.files, recorded.bytes);
}

static bool has_empty_file(const log_files *files) {
    for (size_t i = 0; i < files->count; i++)
        if (files->items[i].size == 0) return true;
    return false;
}

static silt_status build(delta_log *log, const log_listing *listing, const log_segment *segment,
                         bool with_files, arena *mem, snapshot **out, silt_error *err) {
    const log_checkpoint *checkpoint = &segment->checkpoint;
    bool local = location_is_local(log->root);
    if (has_empty_file(&segment->commits)) with_files = true;
    bool is_small =
        local &&
        log_files_bytes(checkpoint->parts, checkpoint->part_count) <= SMALL_SEGMENT_BYTES &&
        log_files_bytes(segment->commits.items, segment->commits.count) <= SMALL_SEGMENT_BYTES;

    version_checksum checksum = {0};
    if (local || !with_files)
        TRY(checksum_read(log, listing, segment->version, mem, &checksum, err));
    silt_error ignored;
    if (checksum.is_whole && !with_files && !is_small &&
        from_checksum(log, segment, &checksum, out, &ignored) == SILT_OK)
        return SILT_OK;
    /* A small remote checkpoint comes whole, so coming back for its files would fetch it twice. */
    int64_t at_once = local ? SMALL_SEGMENT_BYTES : ONE_REQUEST_BYTES;
    TRY(from_segment(log, segment, with_files ? WITH_FILES : at_once, mem, out, err));
    compare_totals(*out, checksum.totals);
    if (checksum.is_whole && !(*out)->totals.known) (*out)->totals = checksum.totals;
    return SILT_OK;
}

/* A checkpoint has no commitInfo, so the time of its own version is in the commit beside it. */
static silt_status anchor(snapshot *snap, const log_listing *listing, const log_segment *segment,
                          arena *mem, silt_error *err) {
    const log_file *commit = log_files_find(&listing->commits, snap->version);
    const log_files *read = &segment->commits;
    const log_file *newest =
        read->count ? &read->items[read->count - 1] : segment->checkpoint.parts;
    snapshot_set_anchor(snap, commit ? commit : newest, !commit);
    if (!commit || read->count > 0 || snap->in_commit_timestamp != 0 ||
        !feature_enabled(snap->head.protocol, snap->head.metadata, FEATURE_IN_COMMIT_TIMESTAMP))
        return SILT_OK;
    log_replay replay;
    TRY(replay_named(snap->log, &(log_files){(log_file *)commit, 1, 1}, mem, &replay, err));
    snap->in_commit_timestamp = replay.in_commit_timestamp;
    return SILT_OK;
}

typedef struct {
    delta_log *log;
    int64_t version;
    bool with_files;
    log_listing listing;
    int64_t missing;    /* the commit whose absence ended the search, or -1 */
    silt_status damage; /* the first failure to read a segment that was all there */
    silt_error cause;
    snapshot *found;
} search;

static silt_status try_segment(search *s, const log_segment *segment, silt_error *err) {
    arena *mem = arena_new();
    snapshot *snap = NULL;
    silt_status status = build(s->log, &s->listing, segment, s->with_files, mem, &snap, err);
    if (status == SILT_OK) status = anchor(snap, &s->listing, segment, mem, err);
    arena_free(mem);
    if (status == SILT_OK) s->found = snap;
    else snapshot_release(snap);
    if (status != SILT_CORRUPT) return status;
    if (s->damage == SILT_OK) s->cause = *err;
    s->damage = status;
    return SILT_OK;
}

static silt_status try_start(search *s, log_checkpoint checkpoint, arena *mem, silt_error *err) {
    log_segment compacted = {.version = s->version, .checkpoint = checkpoint}, plain = compacted;
    int64_t first = checkpoint.version + 1;
    s->missing =
        segment_find_commits(&s->listing, first, s->version, true, mem, &compacted.commits);
    if (s->missing >= 0) return SILT_OK;
    silt_status damage_before = s->damage;
    TRY(try_segment(s, &compacted, err));
    if (s->found || (int64_t)compacted.commits.count == s->version - checkpoint.version ||
        segment_find_commits(&s->listing, first, s->version, false, mem, &plain.commits) >= 0)
        return SILT_OK;
    s->damage = damage_before; /* a compaction file is only a short cut */
    return try_segment(s, &plain, err);
}

/* An older start helps only if it was the checkpoint that failed, so few are tried. */
static silt_status try_starts(search *s, bool from_zero, arena *mem, silt_error *err) {
    enum { MOST_CHECKPOINTS_TRIED = 4 };
    size_t tried = 0;
    for (size_t i = s->listing.checkpoints.count; i-- > 0 && tried < MOST_CHECKPOINTS_TRIED;) {
        if (s->listing.checkpoints.items[i].version > s->version) continue;
        TRY(try_start(s, s->listing.checkpoints.items[i], mem, err));
        if (s->found || s->missing >= 0) return SILT_OK;
        tried++;
    }
    return from_zero ? try_start(s, (log_checkpoint){.version = -1}, mem, err) : SILT_OK;
}

static silt_status list_from(search *s, int64_t first, arena *mem, silt_error *err) {
    enum { MOST_PROBED = 1000 };
    const log_tail *tail = s->log->tail;
    if (first > 0 && tail && tail->latest_tag != 0 && location_is_local(s->log->root) &&
        tail->latest_version - first < MOST_PROBED) {
        TRY(listing_probe(s->log, first, tail->latest_version, mem, &s->listing, err));
        if (s->listing.checkpoints.count > 0) return SILT_OK;
    }
    return listing_read(s->log, first, mem, &s->listing, err);
}

static silt_status search_from(search *s, int64_t version, int64_t first, arena *mem,
                               silt_error *err) {
    TRY(list_from(s, first, mem, err));
    int64_t latest = s->log->tail ? s->log->tail->latest_version : listing_latest(&s->listing);
    s->version = version == LATEST_VERSION ? latest : version;
    s->missing = -1;
    if (s->version < 0 || s->version > latest) return SILT_OK;
    return try_starts(s, first == 0, mem, err);
}

static silt_status search_log(search *s, int64_t version, arena *mem, silt_error *err) {
    int64_t hint;
    TRY(listing_read_hint(s->log, &hint, err));
    if (hint >= 0)
        monitor_trace(s->log->watch, "Reading %.*s/" LAST_CHECKPOINT, STR_ARG(s->log->folder));
    if (hint > 0 && hint <= version) TRY(search_from(s, version, hint, mem, err));
    return s->found ? SILT_OK : search_from(s, version, 0, mem, err);
}

static silt_status explain_failure(const search *s, int64_t version, silt_error *err) {
    if (s->damage != SILT_OK)
        return error_set(err, s->damage, s->cause.hint, "%s", s->cause.message);
    return explain_missing_version(s->log, &s->listing,
                                   version == LATEST_VERSION ? s->version : version, s->missing,
                                   version == LATEST_VERSION, err);
}

silt_status load_snapshot(delta_log *log, int64_t version, bool with_files, snapshot **out,
                          silt_error *err) {
    int64_t seen_first = INT64_MIN, seen_last = INT64_MIN;
    for (int attempt = 1, unchanged = 0;; attempt++) {
        arena *mem = arena_new();
        search s = {.log = log, .with_files = with_files};
        silt_status status = search_log(&s, version, mem, err);
        /* A listing that races with a clean-up can miss both the old start and the new one. That is
         * worth another try for as long as the log keeps moving. */
        const log_files *commits = &s.listing.commits;
        int64_t first = commits->count ? commits->items[0].version : -1,
                last = listing_latest(&s.listing);
        unchanged = first == seen_first && last == seen_last ? unchanged + 1 : 0;
        seen_first = first, seen_last = last;
        bool has_gap = status == SILT_OK && !s.found && s.missing >= 0 && s.damage == SILT_OK;
        bool retry = (status == SILT_NOT_FOUND || has_gap) && unchanged < 2;
        if (status == SILT_NOT_FOUND)
            status = error_prefix(err, SILT_IO, "the log of table \"%.*s\" kept changing",
                                  STR_ARG(log->root));
        else if (status == SILT_OK && !s.found) status = explain_failure(&s, version, err);
        arena_free(mem);
        if (status == SILT_OK && s.damage != SILT_OK)
            monitor_warn(log->watch, "%s; the table was read from its other log files",
                         s.cause.message);
        if (status == SILT_OK) *out = s.found;
        if (!retry || attempt == LISTING_ATTEMPTS) return status;
    }
}

static silt_status check_same_table(const snapshot *snap, const snapshot *loaded, silt_error *err) {
    const table_head *known = &snap->head, *found = &loaded->head;
    if (str_eq(known->metadata->id, found->metadata->id) &&
        str_eq(known->metadata->schema_string, found->metadata->schema_string) &&
        protocol_equal(known->protocol, found->protocol))
        return SILT_OK;
    cache_forget(snap->log, snap);
    return error_set(err, SILT_CONFLICT,
                     "Run the statement again. If that fails too, delete the version's .crc file.",
                     "version %" PRId64 " of table \"%.*s\" is not what it was: the table was made "
                     "again, or the version's checksum file does not match its log",
                     snap->version, STR_ARG(snap->log->root));
}

/* Fails if the segment has been cleaned up, or belongs to a table that was made again since. */
static silt_status read_start(snapshot *snap, silt_error *err) {
    const log_segment *segment = chain_unread(snap->files);
    arena *mem = arena_new();
    snapshot *start = NULL;
    silt_status status = from_segment(snap->log, segment, WITH_FILES, mem, &start, err);
    arena_free(mem);
    TRY(status);
    if (start->version == snap->version) status = check_same_table(snap, start, err);
    else if (!str_eq(start->head.metadata->id, snap->head.metadata->id))
        status = error_set(err, SILT_CONFLICT, NULL, "the table was made again");
    if (status == SILT_OK)
        chain_supply_start(snap->files, chain_list(start->files, snap->log->root));
    snapshot_release(start);
    return status;
}

silt_status load_files(snapshot *snap, silt_error *err) {
    silt_status status = read_start(snap, err);
    if (status == SILT_INTERRUPTED || status == SILT_LIMIT) return status;
    if (status != SILT_OK) {
        snapshot *loaded;
        TRY(load_snapshot(snap->log, snap->version, true, &loaded, err));
        status = check_same_table(snap, loaded, err);
        if (status == SILT_OK)
            chain_supply(snap->files, chain_list(loaded->files, snap->log->root));
        snapshot_release(loaded);
    }
    if (status == SILT_OK) compare_totals(snap, snap->totals);
    return status;
}
