#include "log/erased_history.h"

#include "base/uri.h"
#include "log/commit.h"
#include "log/replay/cache.h"

#include <inttypes.h>

/* No version leads the name, so that no engine takes it for a file of the log. */
#define HISTORY_PREFIX "_silt_history."

/* Members of a commitInfo that cannot hold a row's values. */
static const char *const KEPT_MEMBERS[] = {"userId",      "userName",       "operation",
                                           "readVersion", "isolationLevel", "isBlindAppend",
                                           "engineInfo"};

static void write_info(strbuf *out, const commit_info *info) {
    strbuf_char(out, '{');
    for (size_t i = 0; i < COUNT_OF(KEPT_MEMBERS); i++) {
        yyjson_val *value = yyjson_obj_get(info->json, KEPT_MEMBERS[i]);
        if (value)
            strbuf_format(out, "\"%s\":%s,", KEPT_MEMBERS[i], json_write(out->mem, value).ptr);
    }
    str_pairs counts = {0};
    int64_t count;
    for (size_t i = 0; i < info->operation_metrics.count; i++)
        if (str_to_int64(info->operation_metrics.items[i].value, &count))
            VEC_PUSH(out->mem, &counts, info->operation_metrics.items[i]);
    strbuf_text(out, "\"operationMetrics\":");
    json_quote_pairs(out, &counts);
    strbuf_char(out, '}');
}

static bool is_data_change(const action *entry) {
    return entry->kind == ACTION_CDC || (entry->kind == ACTION_ADD && entry->add.data_change) ||
           (entry->kind == ACTION_REMOVE && entry->remove.file.data_change);
}

static silt_status write_line(const snapshot *latest, const history_entry *entry, strbuf *out,
                              silt_error *err) {
    arena *scratch = arena_new();
    action_list actions = {0};
    bool changes_data = false;
    silt_status status = log_read_commit(latest, entry->version, scratch, &actions, err);
    for (size_t i = 0; i < actions.count; i++) changes_data |= is_data_change(&actions.items[i]);
    arena_free(scratch);
    if (status != SILT_NOT_FOUND) TRY(status);
    strbuf_format(
        out, "{\"version\":%" PRId64 ",\"timestamp\":%" PRId64 ",\"dataChange\":%s,\"commitInfo\":",
        entry->version, entry->timestamp_ms, changes_data || status != SILT_OK ? "true" : "false");
    write_info(out, &entry->info);
    strbuf_text(out, "}\n");
    return SILT_OK;
}

static silt_status write_history(const snapshot *latest, arena *mem, size_t *count,
                                 silt_error *err) {
    const delta_log *log = snapshot_log(latest);
    history_entries history;
    strbuf lines = {.mem = mem};
    log_keep_commits(snapshot_log(latest), mem);
    TRY(history_read(latest, SIZE_MAX, mem, &history, err));
    for (size_t i = history.count;
         i-- > 0 && history.items[i].version < snapshot_version(latest);) {
        TRY(write_line(latest, &history.items[i], &lines, err));
        ++*count;
    }
    if (*count == 0) return SILT_OK;
    str name = str_format(mem, HISTORY_PREFIX "%020" PRId64, snapshot_version(latest));
    silt_status status =
        store_put_new(log->files, log_path(log, name.ptr, mem), strbuf_str(&lines), NULL, err);
    return status == SILT_OUTCOME_UNKNOWN ? SILT_IO : status; /* no commit is at stake */
}

silt_status erased_history_write(const snapshot *latest, size_t *count, silt_error *err) {
    arena *mem = arena_new();
    *count = 0;
    silt_status status = write_history(latest, mem, count, err);
    arena_free(mem);
    return status;
}

typedef struct {
    history_entry entry;
    bool changes_data;
} saved_version;
typedef VEC(saved_version) saved_versions;

static silt_status parse_lines(str text, arena *mem, saved_versions *out, silt_error *err) {
    for (str line; str_cut(text, '\n', &line, &text);) {
        yyjson_val *root;
        action info;
        TRY(json_parse(mem, line, 0, &root, err));
        TRY(action_parse_body(mem, ACTION_COMMIT_INFO, yyjson_obj_get(root, "commitInfo"), &info,
                              err));
        saved_version saved = {{json_get_int(root, "version", -1),
                                json_get_int(root, "timestamp", 0), info.commit_info},
                               json_get_bool(root, "dataChange", true)};
        /* A run that follows a killed one saves some versions a second time. */
        if (saved.entry.version > (out->count ? out->items[out->count - 1].entry.version : -1))
            VEC_PUSH(mem, out, saved);
    }
    return SILT_OK;
}

/* Oldest first. */
static silt_status read_saved(const delta_log *log, arena *mem, saved_versions *out,
                              silt_error *err) {
    store_entries files = {0};
    *out = (saved_versions){0};
    TRY(store_list(log->files, log->folder, &(store_listing){.prefix = STR(HISTORY_PREFIX)}, mem,
                   &files, err));
    for (size_t i = 0; i < files.count; i++) {
        str location = location_join(mem, log->folder, files.items[i].name), text;
        TRY(store_get(log->files, location, mem, &text, err));
        silt_status status = parse_lines(text, mem, out, err);
        if (status != SILT_OK)
            return error_prefix(err, status, "could not read the erased history in \"%s\"",
                                location.ptr);
    }
    return SILT_OK;
}

silt_status erased_history_add(const snapshot *latest, size_t limit, arena *mem,
                               history_entries *history, silt_error *err) {
    int64_t newest = snapshot_version(latest);
    int64_t unbroken_from = newest + 1 - (int64_t)history->count;
    bool is_unbroken =
        history->count == 0 || history->items[history->count - 1].version == unbroken_from;
    if (is_unbroken && (history->count == limit || unbroken_from <= 0)) return SILT_OK;
    saved_versions saved;
    TRY(read_saved(snapshot_log(latest), mem, &saved, err));
    history_entries merged = {0};
    for (size_t at = 0, left = saved.count; merged.count < limit;) {
        while (left > 0 && saved.items[left - 1].entry.version > newest) left--;
        if (at == history->count && left == 0) break;
        bool is_logged =
            at < history->count &&
            (left == 0 || history->items[at].version >= saved.items[left - 1].entry.version);
        VEC_PUSH(mem, &merged, is_logged ? history->items[at++] : saved.items[left - 1].entry);
        newest = merged.items[merged.count - 1].version - 1;
    }
    *history = merged;
    return SILT_OK;
}

bool erased_history_holds(const delta_log *log, int64_t version) {
    arena *mem = arena_new();
    saved_versions saved;
    bool holds = false;
    if (read_saved(log, mem, &saved, &(silt_error){0}) == SILT_OK)
        for (size_t i = 0; i < saved.count; i++) holds |= saved.items[i].entry.version == version;
    arena_free(mem);
    return holds;
}

silt_status erased_history_skip(const snapshot *latest, int64_t *first, silt_error *err) {
    if (!snapshot_app_txn(latest, STR(ERASURE_APP))) return SILT_OK;
    arena *mem = arena_new();
    saved_versions saved;
    silt_status status = read_saved(snapshot_log(latest), mem, &saved, err);
    for (size_t i = 0; status == SILT_OK && i < saved.count; i++) {
        const saved_version *next = &saved.items[i];
        if (next->entry.version == *first && *first < snapshot_version(latest) &&
            (!next->changes_data || str_is(next->entry.info.operation, ERASE_OPERATION)))
            ++*first;
    }
    arena_free(mem);
    return status;
}
