#include "log/listing.h"

#include "base/uri.h"
#include "log/replay/cache.h"

#include <inttypes.h>
#include <stdlib.h>

enum { VERSION_DIGITS = 20, PART_DIGITS = 10, UUID_CHARACTERS = 36 };

str log_path(const delta_log *log, const char *name, arena *mem) {
    return location_join(mem, log->folder, str_from(name));
}

str log_version_path(const delta_log *log, int64_t version, const char *suffix, arena *mem) {
    return str_format(mem, "%s/%020" PRId64 "%s", log->folder.ptr, version, suffix);
}

str log_commit_location(const delta_log *log, int64_t version, arena *mem) {
    return log_version_path(log, version, ".json", mem);
}

/* The largest numbers are refused, so that "the next version" never overflows. */
static bool take_number(str text, size_t digits, int64_t *out, str *rest) {
    if (text.len <= digits || text.ptr[digits] != '.') return false;
    int64_t value = 0;
    for (size_t i = 0; i < digits; i++) {
        if (text.ptr[i] < '0' || text.ptr[i] > '9' || value > INT64_MAX / 20) return false;
        value = value * 10 + (text.ptr[i] - '0');
    }
    *out = value;
    *rest = str_skip(text, digits + 1);
    return true;
}

bool log_name_version(str name, int64_t *version, str *rest) {
    return take_number(name, VERSION_DIGITS, version, rest);
}

/* `rest` follows "<version>.checkpoint.". */
static bool parse_checkpoint_name(str rest, log_file *file) {
    if (str_is(rest, "parquet")) return true;
    str id, format;
    if (str_cut(rest, '.', &id, &format) && id.len == UUID_CHARACTERS)
        return str_is(format, "json") || str_is(format, "parquet");
    return take_number(rest, PART_DIGITS, &file->part, &rest) &&
           take_number(rest, PART_DIGITS, &file->parts, &rest) && str_is(rest, "parquet") &&
           file->part >= 1 && file->part <= file->parts;
}

/* The list that a file of this name belongs in; NULL if it is none of the log's. */
static log_files *classify(log_listing *listing, str name, log_file *file) {
    str rest;
    if (!log_name_version(name, &file->version, &rest)) return NULL;
    file->last_version = file->version;
    if (str_is(rest, "json")) return &listing->commits;
    if (str_is(rest, "crc")) return &listing->checksums;
    const str checkpoint = STR("checkpoint.");
    if (str_has_prefix(rest, checkpoint))
        return parse_checkpoint_name(str_skip(rest, checkpoint.len), file)
                   ? &listing->checkpoint_files
                   : NULL;
    bool compaction = log_name_version(rest, &file->last_version, &rest) &&
                      str_is(rest, "compacted.json") && file->last_version >= file->version;
    return compaction ? &listing->compactions : NULL;
}

static int compare_int(int64_t a, int64_t b) {
    return (a > b) - (a < b);
}

static int file_order(const void *left, const void *right) {
    const log_file *a = left, *b = right;
    if (a->version != b->version) return compare_int(a->version, b->version);
    if (a->parts != b->parts) return compare_int(a->parts, b->parts);
    return str_compare(a->location, b->location);
}

static void sort_files(log_files *files) {
    if (files->count > 1) qsort(files->items, files->count, sizeof *files->items, file_order);
}

static void find_complete_checkpoints(log_listing *listing, arena *mem) {
    log_files *files = &listing->checkpoint_files;
    sort_files(files);
    for (size_t i = 0; i < files->count; i++) {
        const log_file *first = &files->items[i];
        int64_t found = 0;
        for (const log_file *part = first; part < files->items + files->count; part++, found++)
            if (part->version != first->version || part->parts != first->parts ||
                part->part != found + 1 || part->size == 0)
                break;
        if (found == first->parts)
            VEC_PUSH(mem, &listing->checkpoints,
                     (log_checkpoint){first->version, first, (size_t)found});
    }
}

static silt_status stat_file(const delta_log *log, int64_t version, const char *suffix, arena *mem,
                             log_file *out, silt_error *err) {
    str location = log_version_path(log, version, suffix, mem);
    store_entry entry;
    TRY(store_stat(log->files, location, &entry, err));
    *out = (log_file){version, version, 1, 1, location, entry.size, entry.modified_ms, entry.tag};
    return SILT_OK;
}

silt_status listing_stat_commit(const delta_log *log, int64_t version, arena *mem, log_file *out,
                                silt_error *err) {
    return stat_file(log, version, ".json", mem, out, err);
}

static silt_status probe_file(const delta_log *log, int64_t version, const char *suffix, arena *mem,
                              log_files *found, silt_error *err) {
    log_file file;
    silt_status status = stat_file(log, version, suffix, mem, &file, err);
    if (status == SILT_OK) VEC_PUSH(mem, found, file);
    return status == SILT_NOT_FOUND ? SILT_OK : status;
}

silt_status listing_probe(const delta_log *log, int64_t first, int64_t last, arena *mem,
                          log_listing *out, silt_error *err) {
    *out = (log_listing){0};
    TRY(probe_file(log, first, ".checkpoint.parquet", mem, &out->checkpoint_files, err));
    find_complete_checkpoints(out, mem);
    for (int64_t version = first; version <= last; version++)
        TRY(probe_file(log, version, ".json", mem, &out->commits, err));
    return probe_file(log, last, ".crc", mem, &out->checksums, err);
}

/* A folder that is read while others commit can show a version and miss the one before it. */
static silt_status fill_gaps(const delta_log *log, log_files *commits, arena *mem,
                             silt_error *err) {
    size_t listed = commits->count;
    for (size_t i = 1; i < listed; i++) {
        for (int64_t version = commits->items[i - 1].version + 1;
             version < commits->items[i].version; version++) {
            log_file file;
            silt_status status = listing_stat_commit(log, version, mem, &file, err);
            if (status == SILT_NOT_FOUND) break;
            TRY(status);
            VEC_PUSH(mem, commits, file);
        }
    }
    if (commits->count > listed) sort_files(commits);
    return SILT_OK;
}

static void merge_tail(const log_tail *tail, int64_t first, log_files *commits, arena *mem) {
    log_files published = *commits;
    *commits = (log_files){0};
    bool *replaced = NEW_ARRAY(mem, bool, published.count);
    for (size_t i = 0; i < tail->commits.count; i++) {
        const ratified_commit *commit = &tail->commits.items[i];
        if (commit->version < first || commit->version > tail->latest_version) continue;
        const log_file *twin = log_files_find(&published, commit->version);
        if (twin) replaced[twin - published.items] = true;
        VEC_PUSH(mem, commits,
                 (log_file){commit->version, commit->version, 1, 1, str_copy(mem, commit->location),
                            commit->size, commit->timestamp_ms, 0});
    }
    for (size_t i = 0; i < published.count; i++)
        if (!replaced[i]) VEC_PUSH(mem, commits, published.items[i]);
    sort_files(commits);
}

static silt_status list_files(const delta_log *log, const store_listing *how, arena *mem,
                              log_listing *out, silt_error *err) {
    store_entries entries = {0};
    TRY(store_list(log->files, log->folder, how, mem, &entries, err));
    *out = (log_listing){0};
    for (size_t i = 0; i < entries.count; i++) {
        const store_entry *entry = &entries.items[i];
        log_file file = {.part = 1,
                         .parts = 1,
                         .size = entry->size,
                         .modified_ms = entry->modified_ms,
                         .tag = entry->tag};
        log_files *kind = entry->is_folder ? NULL : classify(out, entry->name, &file);
        if (!kind || (log->tail && file.last_version > log->tail->latest_version)) continue;
        file.location = location_join(mem, log->folder, entry->name);
        VEC_PUSH(mem, kind, file);
    }
    find_complete_checkpoints(out, mem);
    return fill_gaps(log, &out->commits, mem, err);
}

silt_status listing_read(const delta_log *log, int64_t first, arena *mem, log_listing *out,
                         silt_error *err) {
    store_listing how = {.start_after = str_format(mem, "%020" PRId64, first)};
    TRY(list_files(log, &how, mem, out, err));
    if (log->tail) merge_tail(log->tail, first, &out->commits, mem);
    return SILT_OK;
}

silt_status listing_read_oldest(const delta_log *log, size_t limit, arena *mem, log_listing *out,
                                silt_error *err) {
    return list_files(log, &(store_listing){.start_after = STR("0"), .limit = limit}, mem, out,
                      err);
}

silt_status listing_read_hint(const delta_log *log, int64_t *out, silt_error *err) {
    arena *mem = arena_new();
    store_read read = {.location = log_path(log, LAST_CHECKPOINT, mem), .optional = true};
    silt_status status = store_get_many(log->files, &read, 1, mem, err);
    yyjson_val *hint = NULL;
    silt_error ignored;
    *out = -1;
    if (status == SILT_OK && read.body.ptr &&
        json_parse(mem, read.body, 0, &hint, &ignored) == SILT_OK)
        *out = json_get_int(hint, "version", -1);
    if (*out < 0) *out = -1;
    arena_free(mem);
    return status;
}

int64_t listing_latest(const log_listing *listing) {
    size_t commits = listing->commits.count, checkpoints = listing->checkpoints.count;
    int64_t commit = commits ? listing->commits.items[commits - 1].version : -1;
    int64_t checkpoint = checkpoints ? listing->checkpoints.items[checkpoints - 1].version : -1;
    return commit > checkpoint ? commit : checkpoint;
}

size_t log_files_from(const log_files *files, int64_t version) {
    size_t low = 0, high = files->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (files->items[middle].version < version) low = middle + 1;
        else high = middle;
    }
    return low;
}

const log_file *log_files_find(const log_files *files, int64_t version) {
    size_t at = log_files_from(files, version);
    return at < files->count && files->items[at].version == version ? &files->items[at] : NULL;
}
