#include "log/replay/checksum.h"

#include "base/uri.h"
#include "log/replay/cache.h"
#include "protocol/feature.h"

#include <inttypes.h>

/* Past this, repeating them after every commit would cost more than it saves. */
enum { MOST_LISTED_BYTES = 256 << 10 };

/* A local folder with many files is listed in pieces, so a listing can show N.crc and miss the
 * N.json that was made just before it. delta-kernel-rs then fails to open the table. So once a
 * local log is that long, its newest checksum goes under one name that other engines pass by. */
enum { LISTED_AT_ONCE_VERSIONS = 128 };
#define NEWEST_CHECKSUM "_silt_checksum"

static bool keeps_newest_only(const delta_log *log, int64_t version) {
    return version >= LISTED_AT_ONCE_VERSIONS && location_is_local(log->root);
}

static bool take_action(arena *mem, action_kind kind, yyjson_val *body, action_list *out) {
    action entry;
    silt_error ignored;
    if (!yyjson_is_obj(body) || action_parse_body(mem, kind, body, &entry, &ignored) != SILT_OK)
        return false;
    VEC_PUSH(mem, out, entry);
    return true;
}

static bool take_actions(arena *mem, action_kind kind, yyjson_val *array, action_list *out) {
    yyjson_arr_iter items = yyjson_arr_iter_with(array);
    for (yyjson_val *body; (body = yyjson_arr_iter_next(&items));)
        if (!take_action(mem, kind, body, out)) return false;
    return yyjson_is_arr(array);
}

static bool parse_checksum(arena *mem, str text, version_checksum *out) {
    yyjson_val *root;
    silt_error ignored;
    action_list *actions = &out->head_actions;
    if (json_parse(mem, text, 0, &root, &ignored) != SILT_OK ||
        !take_action(mem, ACTION_PROTOCOL, yyjson_obj_get(root, "protocol"), actions) ||
        !take_action(mem, ACTION_METADATA, yyjson_obj_get(root, "metadata"), actions))
        return false;
    bool needs_domains = protocol_supports(&actions->items[0].protocol, FEATURE_DOMAIN_METADATA);
    out->is_whole =
        take_actions(mem, ACTION_TXN, yyjson_obj_get(root, "setTransactions"), actions) &&
        (take_actions(mem, ACTION_DOMAIN, yyjson_obj_get(root, "domainMetadata"), actions) ||
         !needs_domains);
    out->totals = (file_totals){true, json_get_int(root, "numFiles", -1),
                                json_get_int(root, "tableSizeBytes", -1)};
    out->version = json_get_int(root, "version", -1);
    out->commit_tag = (uint64_t)json_get_int(root, "commitTag", 0);
    out->in_commit_timestamp = json_get_int(root, "inCommitTimestampOpt", 0);
    return out->totals.files >= 0 && out->totals.bytes >= 0;
}

static silt_status read_file(const delta_log *log, str location, arena *mem, version_checksum *out,
                             silt_error *err) {
    store_read read = {.location = location, .optional = true};
    TRY(store_get_many(log->files, &read, 1, mem, err));
    if (!read.body.ptr) return SILT_OK;
    monitor_trace(log->watch, "Reading %.*s", STR_ARG(location));
    if (!parse_checksum(mem, read.body, out)) *out = (version_checksum){0};
    return SILT_OK;
}

silt_status checksum_read(const delta_log *log, const log_listing *listing, int64_t version,
                          arena *mem, version_checksum *out, silt_error *err) {
    *out = (version_checksum){0};
    const log_file *own = log_files_find(&listing->checksums, version);
    if (own) return read_file(log, own->location, mem, out, err);
    const log_file *commit = log_files_find(&listing->commits, version);
    if (!commit || !keeps_newest_only(log, version)) return SILT_OK;
    TRY(read_file(log, log_path(log, NEWEST_CHECKSUM, mem), mem, out, err));
    if (out->version != version) *out = (version_checksum){0};
    /* Other engines do not remove this file with the log, so it may be of an earlier table. */
    if (out->commit_tag != commit->tag) out->is_whole = false;
    return SILT_OK;
}

/* Writes `,"key":[...]`, or nothing if that grows too long. */
static void write_list(strbuf *out, const char *key, const table_head *head, action_kind kind) {
    size_t start = out->len, count = kind == ACTION_TXN ? head->txns.count : head->domains.count;
    strbuf_format(out, ",\"%s\":[", key);
    for (size_t i = 0; i < count; i++) {
        action entry = {.kind = kind};
        if (kind == ACTION_TXN) entry.txn = head->txns.items[i];
        else entry.domain = head->domains.items[i];
        if (i > 0) strbuf_char(out, ',');
        action_write_body(out, &entry);
        if (out->len - start > MOST_LISTED_BYTES) {
            out->len = start;
            return;
        }
    }
    strbuf_char(out, ']');
}

silt_status checksum_write(snapshot *snap, silt_error *err) {
    file_totals totals = snapshot_totals(snap);
    if (!totals.known) return SILT_OK;
    const table_head *head = &snap->head;
    arena *mem = arena_new();
    strbuf out = {.mem = mem};
    strbuf_format(&out,
                  "{\"tableSizeBytes\":%" PRId64 ",\"numFiles\":%" PRId64
                  ",\"numMetadata\":1,\"numProtocol\":1",
                  totals.bytes, totals.files);
    if (feature_enabled(head->protocol, head->metadata, FEATURE_IN_COMMIT_TIMESTAMP))
        strbuf_format(&out, ",\"inCommitTimestampOpt\":%" PRId64, snap->in_commit_timestamp);
    write_list(&out, "setTransactions", head, ACTION_TXN);
    write_list(&out, "domainMetadata", head, ACTION_DOMAIN);
    strbuf_text(&out, ",\"metadata\":");
    action_write_body(&out, &(action){.kind = ACTION_METADATA, .metadata = *head->metadata});
    strbuf_text(&out, ",\"protocol\":");
    action_write_body(&out, &(action){.kind = ACTION_PROTOCOL, .protocol = *head->protocol});
    str location = log_version_path(snap->log, snap->version, ".crc", mem);
    silt_status status = SILT_OK;
    if (keeps_newest_only(snap->log, snap->version)) {
        location = log_path(snap->log, NEWEST_CHECKSUM, mem);
        strbuf_format(&out, ",\"version\":%" PRId64 ",\"commitTag\":%" PRId64, snap->version,
                      (int64_t)snap->anchor.tag);
        /* ext4 writes a file out at once if it replaces another, which the commit would wait for.
         */
        status = store_delete(snap->log->files, snap->log->folder, &location, 1, err);
    }
    strbuf_text(&out, "}\n");
    if (status == SILT_OK) status = store_put(snap->log->files, location, strbuf_str(&out), err);
    arena_free(mem);
    return status;
}
