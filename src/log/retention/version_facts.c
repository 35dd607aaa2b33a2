#include "log/retention/version_facts.h"

#include "base/uri.h"
#include "log/commit_times.h"
#include "log/files/presence.h"
#include "log/replay/load.h"
#include "log/retention/unavailable.h"
#include "protocol/deletion_vector.h"

#include <inttypes.h>
#include <stdlib.h>

/* The rows, from `first` up to but not including `end`, whose versions have one logical file. */
typedef struct {
    int64_t removal_ms;
    size_t first, end;
    str missing;
    const file_record *record;
} lifetime;

typedef struct {
    delta_log *log;
    const log_listing *listing;
    arena *mem, *scratch;
    version_facts_list rows;
    VEC(lifetime *) lifetimes;
    map alive;
} log_walk;

static void list_rows(log_walk *walk, const commit_times *times, int64_t last) {
    const log_listing *listing = walk->listing;
    size_t commit = 0, checkpoint = 0;
    for (;;) {
        int64_t next_commit =
            commit < times->commits.count ? times->commits.items[commit].version : INT64_MAX;
        int64_t next_checkpoint = checkpoint < listing->checkpoints.count
                                      ? listing->checkpoints.items[checkpoint].version
                                      : INT64_MAX;
        version_facts row = {.version =
                                 next_commit < next_checkpoint ? next_commit : next_checkpoint,
                             .obstacle = STR(REASON_NO_CHECKPOINT),
                             .first_removal_ms = NEEDED_NOW};
        if (row.version > last) return;
        if (next_commit == row.version) row.committed_ms = times->times[commit++];
        for (; checkpoint < listing->checkpoints.count &&
               listing->checkpoints.items[checkpoint].version == row.version;
             checkpoint++)
            row.has_checkpoint = true;
        VEC_PUSH(walk->mem, &walk->rows, row);
    }
}

static void apply_record(log_walk *walk, const file_record *record, size_t row, size_t end) {
    arena_reset(walk->scratch);
    str key =
        str_format(walk->scratch, "%s\n%.*s",
                   location_resolve(walk->scratch, log_root(walk->log), record_path(record)).ptr,
                   STR_ARG(dv_unique_id(walk->scratch, record_vector(record))));
    lifetime *life = record->is_remove ? map_remove(&walk->alive, key) : map_get(&walk->alive, key);
    if (life && record->is_remove) life->end = row;
    if (life || record->is_remove) return;
    life = NEW(walk->mem, lifetime);
    *life = (lifetime){.first = row, .end = end, .record = record};
    map_put(&walk->alive, str_copy(walk->mem, key), life);
    VEC_PUSH(walk->mem, &walk->lifetimes, life);
}

/* Follows the files from the version in row `first` through the unbroken run of commits after it.
 * Sets `*end` to the row after the last that it settled. */
static silt_status walk_run(log_walk *walk, size_t first, size_t *end, silt_error *err) {
    version_facts *rows = walk->rows.items;
    snapshot *start;
    const file_list *files;
    *end = first + 1;
    silt_status status = load_snapshot(walk->log, rows[first].version, true, &start, err);
    if (status == SILT_CORRUPT || status == SILT_UNSUPPORTED) {
        rows[first].obstacle = str_copy(walk->mem, str_from(err->message));
        return SILT_OK;
    }
    TRY(status);
    TRY(snapshot_files(snapshot_keep(start, walk->mem), &files, err));

    log_files commits = {0};
    for (; *end < walk->rows.count && rows[*end].version == rows[*end - 1].version + 1; ++*end) {
        const log_file *commit = log_files_find(&walk->listing->commits, rows[*end].version);
        if (!commit) break;
        VEC_PUSH(walk->mem, &commits, *commit);
    }
    log_replay replay;
    TRY(replay_commits(walk->log, &commits, walk->mem, &replay, err));
    walk->alive = (map){.mem = walk->mem};
    for (size_t i = 0; i < files->live_count; i++) apply_record(walk, files->live[i], first, *end);
    for (size_t c = 0, i = 0; c < commits.count; c++)
        for (; i < replay.record_ends[c]; i++)
            apply_record(walk, replay.files.records.items[i], first + 1 + c, *end);
    for (size_t row = first; row < *end; row++) rows[row].obstacle = STR_NULL;
    return SILT_OK;
}

static silt_status check_lifetimes(log_walk *walk, snapshot *latest, silt_error *err) {
    const log_files *commits = &walk->listing->commits;
    file_needs needs = file_needs_new(log_root(walk->log), walk->mem);
    file_presence presence;
    TRY(file_needs_add_snapshot(&needs, latest, err));
    TRY(file_needs_add_commits(&needs, walk->log, commits->items, commits->count, err));
    TRY(presence_open(walk->log, walk->mem, &presence, err));
    for (size_t i = 0; i < walk->lifetimes.count; i++) {
        lifetime *life = walk->lifetimes.items[i];
        record_files files;
        arena_reset(walk->scratch);
        TRY(presence_check(&presence, life->record, walk->scratch, &files, err));
        life->missing = str_copy(walk->mem, files.missing);
        life->removal_ms = file_needs_until(&needs, files.data);
        if (files.vector.ptr && file_needs_until(&needs, files.vector) < life->removal_ms)
            life->removal_ms = file_needs_until(&needs, files.vector);
        if (life->removal_ms == NEVER_NEEDED)
            life->removal_ms = 0; /* its remove has been forgotten */
    }
    return SILT_OK;
}

/* Hands out each row once: `next[i]` leads to the first row from i on that has not been taken. */
static size_t take_row(size_t *next, size_t from, size_t end) {
    size_t row = from;
    while (next[row] != row) row = next[row] = next[next[row]];
    if (row < end) next[row] = row + 1;
    return row;
}

static size_t *untaken_rows(size_t count, arena *mem) {
    size_t *next = NEW_ARRAY(mem, size_t, count + 1);
    for (size_t i = 0; i <= count; i++) next[i] = i;
    return next;
}

static int by_removal(const void *left, const void *right) {
    const lifetime *a = *(lifetime *const *)left, *b = *(lifetime *const *)right;
    return (a->removal_ms > b->removal_ms) - (a->removal_ms < b->removal_ms);
}

static void spread_over_rows(log_walk *walk) {
    version_facts *rows = walk->rows.items;
    size_t count = walk->rows.count;
    size_t *untimed = untaken_rows(count, walk->mem),
           *without_example = untaken_rows(count, walk->mem);
    int64_t *missing_steps = NEW_ARRAY(walk->mem, int64_t, count + 1);
    if (walk->lifetimes.count > 0)
        qsort((void *)walk->lifetimes.items, walk->lifetimes.count, sizeof(lifetime *), by_removal);
    for (size_t i = 0; i < walk->lifetimes.count; i++) {
        const lifetime *life = walk->lifetimes.items[i];
        for (size_t row = life->first; (row = take_row(untimed, row, life->end)) < life->end;) {
            rows[row].first_removal_ms = life->removal_ms;
            rows[row].has_files = true;
        }
        if (!life->missing.ptr) continue;
        missing_steps[life->first]++;
        missing_steps[life->end]--;
        for (size_t row = life->first;
             (row = take_row(without_example, row, life->end)) < life->end;) {
            rows[row].missing_example = life->missing;
            rows[row].missing_was_removed = life->removal_ms != NEEDED_NOW;
        }
    }
    for (size_t row = 0; row < count; row++)
        rows[row].missing_files = missing_steps[row] + (row > 0 ? rows[row - 1].missing_files : 0);
}

silt_status version_facts_read(snapshot *latest, const log_listing *listing, arena *mem,
                               version_facts_list *out, silt_error *err) {
    log_walk walk = {
        .log = latest->log, .listing = listing, .mem = mem, .scratch = arena_child(mem)};
    commit_times times = commit_times_new(latest, listing, false, mem);
    TRY(commit_times_read(&times, 0, times.commits.count, err));
    list_rows(&walk, &times, latest->version);
    for (size_t row = 0; row < walk.rows.count;) {
        if (walk.rows.items[row].version == 0 || walk.rows.items[row].has_checkpoint)
            TRY(walk_run(&walk, row, &row, err));
        else row++;
    }
    TRY(check_lifetimes(&walk, latest, err));
    if (walk.rows.count > 0) spread_over_rows(&walk);
    *out = walk.rows;
    return SILT_OK;
}

str version_missing_reason(const version_facts *facts, str root, arena *mem) {
    str name = facts->missing_example, relative;
    if (location_within(root, name, &relative)) name = relative;
    return str_format(
        mem, "%" PRId64 " of its files %s missing, %s\"%.*s\"; %s", facts->missing_files,
        facts->missing_files == 1 ? "is" : "are", facts->missing_files == 1 ? "" : "such as ",
        STR_ARG(name),
        facts->missing_was_removed
            ? "a later version removed it from the table, and VACUUM has most likely deleted it "
              "since"
            : "the table still needs it, so it was deleted by something other than VACUUM");
}
