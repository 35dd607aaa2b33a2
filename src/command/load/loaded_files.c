#include "command/load/loaded_files.h"

#include "base/uri.h"
#include "command/call.h"
#include "command/insert/bookmarks.h"
#include "engine/results/report.h"

static str record_id(arena *mem, str location) {
    return str_format(mem, BOOKMARK_LOADED "%s", location_to_uri(mem, location).ptr);
}

int64_t loaded_version(arena *mem, const snapshot *snap, str location) {
    return bookmark_get(snap, record_id(mem, location));
}

app_txn loaded_record(arena *mem, str location) {
    app_txn record = bookmark_of(record_id(mem, location), 0);
    record.is_commit_version = true;
    return record;
}

/* RESTORE sets records again, but loads nothing. */
static void date_records(const action_list *actions, int64_t version, map *undated) {
    for (size_t i = 0; i < actions->count; i++)
        if (actions->items[i].kind == ACTION_COMMIT_INFO &&
            str_is(actions->items[i].commit_info.operation, "RESTORE"))
            return;
    for (size_t i = 0; i < actions->count; i++) {
        const action *entry = &actions->items[i];
        if (entry->kind != ACTION_TXN || entry->txn.version != 0) continue;
        app_txn *record = map_remove(undated, entry->txn.app_id);
        if (record) record->version = version;
    }
}

/* Looks in the log, as far back as it goes, for the commits of records that state no version. */
static silt_status search_log(command *c, const snapshot *snap, map *undated, silt_error *err) {
    arena *scratch = arena_child(c->mem);
    for (int64_t version = snapshot_version(snap); undated->count > 0 && version >= 0; version--) {
        action_list actions = {0};
        arena_reset(scratch);
        TRY(monitor_check(c->watch, err));
        silt_status status = log_read_commit(snap, version, scratch, &actions, err);
        if (status == SILT_NOT_FOUND) break;
        TRY(status);
        date_records(&actions, version, undated);
    }
    return SILT_OK;
}

silt_status function_loaded_files(command *c, const engine_call *call, silt_error *err) {
    static const report_column COLUMNS[] = {{"path", "VARCHAR"}, {"version", "BIGINT"}};
    if (call->positional != 1)
        return error_set(err, SILT_INVALID, "Write delta_loaded_files('table or path').",
                         "delta_loaded_files takes one argument");
    session_table table;
    TRY(call_read_table(c, call, &table, err));
    size_t count = 0;
    const app_txn *all = snapshot_app_txns(table.snapshot, &count);
    app_txn_list records = {0};
    for (size_t i = 0; i < count; i++)
        if (all[i].version >= 0 && str_has_prefix(all[i].app_id, STR(BOOKMARK_LOADED)))
            VEC_PUSH(c->mem, &records, all[i]);
    map undated = {.mem = c->mem};
    for (size_t i = 0; i < records.count; i++) {
        app_txn *record = &records.items[i];
        if (record->version > 0) continue;
        record->version = -1;
        if (!record->is_commit_version) map_put(&undated, record->app_id, record);
    }
    const snapshot *committed = snapshot_committed(table.snapshot);
    if (committed) TRY(search_log(c, committed, &undated, err));

    report *r = report_new(c->engine, COLUMNS, COUNT_OF(COLUMNS));
    for (size_t i = 0; i < records.count; i++) {
        const app_txn *record = &records.items[i];
        str uri = str_skip(record->app_id, strlen(BOOKMARK_LOADED));
        str location = location_resolve(c->mem, table.location, uri);
        report_text(r, str_is_utf8(location) ? location : uri);
        if (record->version >= 0) report_int(r, record->version);
        else report_null(r);
    }
    c->answer = report_sql(r);
    return SILT_OK;
}
