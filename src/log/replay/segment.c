#include "log/replay/segment.h"

/* The longest one that starts at `version`. It stops short of `last` while that commit is there to
 * be read, since a compaction drops the commitInfo. */
static const log_file *best_compaction(const log_listing *listing, int64_t version, int64_t last) {
    const log_files *files = &listing->compactions;
    const log_file *best = NULL;
    for (size_t i = log_files_from(files, version); i < files->count; i++) {
        const log_file *file = &files->items[i];
        if (file->version != version) break;
        bool fits = file->last_version < last ||
                    (file->last_version == last && !log_files_find(&listing->commits, last));
        if (fits && file->size > 0) best = file;
    }
    return best;
}

int64_t segment_find_commits(const log_listing *listing, int64_t first, int64_t last,
                             bool use_compactions, arena *mem, log_files *out) {
    *out = (log_files){0};
    for (int64_t version = first; version <= last;) {
        const log_file *file = use_compactions ? best_compaction(listing, version, last) : NULL;
        if (!file) file = log_files_find(&listing->commits, version);
        if (!file) return version;
        VEC_PUSH(mem, out, *file);
        version = file->last_version + 1;
    }
    return -1;
}

static log_file *copy_files(const log_file *files, size_t count, arena *mem) {
    log_file *copies = NEW_ARRAY(mem, log_file, count);
    for (size_t i = 0; i < count; i++) {
        copies[i] = files[i];
        copies[i].location = str_copy(mem, files[i].location);
    }
    return copies;
}

log_segment segment_copy(const log_segment *segment, arena *mem) {
    log_segment copy = *segment;
    copy.checkpoint.parts =
        copy_files(segment->checkpoint.parts, segment->checkpoint.part_count, mem);
    copy.commits.items = copy_files(segment->commits.items, segment->commits.count, mem);
    copy.commits.capacity = copy.commits.count;
    return copy;
}

int64_t log_files_bytes(const log_file *files, size_t count) {
    int64_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        if (__builtin_add_overflow(bytes, files[i].size, &bytes)) return INT64_MAX;
    return bytes;
}

/* Adds the run that starts at `first`, or joins it to the one before. */
static void add_range(const log_listing *listing, int64_t first, arena *mem, version_ranges *out) {
    version_range *previous = out->count ? &out->items[out->count - 1] : NULL;
    if (previous && first <= previous->last) return;
    const log_files *commits = &listing->commits;
    int64_t last = first;
    for (size_t i = log_files_from(commits, first + 1);
         i < commits->count && commits->items[i].version == last + 1; i++)
        last++;
    if (previous && first == previous->last + 1) previous->last = last;
    else VEC_PUSH(mem, out, (version_range){first, last});
}

version_ranges listing_rebuildable(const log_listing *listing, arena *mem) {
    version_ranges ranges = {0};
    if (log_files_find(&listing->commits, 0)) add_range(listing, 0, mem, &ranges);
    for (size_t i = 0; i < listing->checkpoints.count; i++)
        add_range(listing, listing->checkpoints.items[i].version, mem, &ranges);
    return ranges;
}

bool version_ranges_hold(const version_ranges *ranges, int64_t version) {
    for (size_t i = 0; i < ranges->count; i++)
        if (ranges->items[i].first <= version && version <= ranges->items[i].last) return true;
    return false;
}
