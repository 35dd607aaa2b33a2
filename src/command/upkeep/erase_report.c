/* ERASE's report. It names none of the table's files, since a folder's name may hold a value. */
#include "base/uri.h"
#include "command/insert/bookmarks.h"
#include "command/inspect/change_files.h"
#include "command/upkeep/erase.h"
#include "engine/results/report.h"

#include <inttypes.h>

#define OUT_OF_REACH "cannot reach"

enum { NAMES_SHOWN = 5 };

static void add_line(report *r, const char *result, const char *item, int64_t count, str detail) {
    report_text(r, str_from(result));
    report_text(r, str_from(item));
    if (count >= 0) report_int(r, count);
    else report_null(r);
    report_text(r, detail);
}

static void report_removed(const erasure *e, const erase_outcome *o, report *r) {
    arena *mem = e->c->mem;
    bool dry = e->statement->erase.dry_run;
    const char *removed = dry ? "would remove" : "removed";
    add_line(r, removed, "rows", o->rows,
             !o->found ? STR("no trace of such rows is in the table, so its versions stay")
             : o->rows ? STR_NULL
                       : str_format(mem, "traces are, or may be, in %s", o->found));
    if (!o->found) return;
    add_line(r, dry ? "would rewrite" : "rewrote", "data files", o->rewritten_files,
             STR("those with such rows, or with a deletion vector"));
    add_line(r, removed, "old files", (int64_t)o->deleted.data_files,
             STR("data, change and deletion vector files that are not in use"));
    add_line(r, removed, "log files", (int64_t)o->deleted.log_files, STR_NULL);
    add_line(r, removed, "versions", (int64_t)o->deleted.versions,
             str_format(mem, "all before version %" PRId64 "; DESCRIBE HISTORY still lists them",
                        o->first_version));
}

static bool is_behind(const erasure *e, int64_t position) {
    if (position >= snapshot_version(e->table.snapshot)) return false;
    arena *scratch = arena_new();
    change_set changes;
    bool behind = change_files_find(e->table.snapshot, e->table.tail, position + 1, scratch,
                                    &changes, &(silt_error){0}) != SILT_OK ||
                  changes.exact.files.count + changes.to_cancel.files.count > 0;
    arena_free(scratch);
    return behind;
}

static void report_if_fed(const erasure *e, const erase_outcome *o, const session_table *target,
                          report *r) {
    arena *mem = e->c->mem;
    str source = str_format(mem, ":id:%.*s", STR_ARG(snapshot_metadata(e->table.snapshot)->id));
    size_t count;
    const app_txn *apps = snapshot_app_txns(target->snapshot, &count);
    bool is_fed = false, is_cut_off = false;
    for (size_t i = 0; i < count; i++) {
        if (apps[i].version < 0 || !str_has_prefix(apps[i].app_id, STR(BOOKMARK_CONSUMED)) ||
            !str_has_suffix(apps[i].app_id, source))
            continue;
        is_fed = true;
        is_cut_off |= o->found && is_behind(e, apps[i].version);
    }
    const char *lag = !is_cut_off ? ""
                      : e->statement->erase.dry_run
                          ? ". It is behind: run its consumer first, or that must start again"
                          : ". It was behind, so its consumer must start again";
    if (is_fed)
        add_line(r, OUT_OF_REACH, "table fed by it", 1,
                 str_format(mem, "%.*s reads its changes: run ERASE on it too%s",
                            STR_ARG(target->name), lag));
}

/* The search for clones has opened them all, and warned of those that cannot be read. */
static silt_status report_fed_tables(const erasure *e, const erase_outcome *o, report *r,
                                     silt_error *err) {
    table_refs tables;
    str_pairs unlisted;
    TRY(warehouse_tables(e->c, &tables, &unlisted, err));
    for (size_t i = 0; i < tables.count; i++) {
        session_table target;
        silt_status status = command_read_table(e->c, &tables.items[i], &target, err);
        if (status == SILT_INTERRUPTED) return status;
        if (status == SILT_OK) report_if_fed(e, o, &target, r);
    }
    return SILT_OK;
}

static int64_t count_loaded_files(const snapshot *snap) {
    size_t count;
    const app_txn *apps = snapshot_app_txns(snap, &count);
    int64_t loaded = 0;
    for (size_t i = 0; i < count; i++)
        loaded += str_has_prefix(apps[i].app_id, STR(BOOKMARK_LOADED));
    return loaded;
}

static void report_out_of_reach(const erasure *e, const erase_outcome *o, report *r) {
    arena *mem = e->c->mem;
    for (size_t i = 0; i < o->clones.count; i++)
        add_line(r, OUT_OF_REACH, "shallow clone", 1,
                 str_format(mem, "%.*s keeps its rows: run ERASE on it too",
                            STR_ARG(o->clones.items[i].name)));
    if (o->outside_files)
        add_line(r, OUT_OF_REACH, "files outside the table", o->outside_files,
                 STR("it is a shallow clone: run ERASE on its source too"));
    int64_t loaded = count_loaded_files(e->table.snapshot);
    if (loaded)
        add_line(r, OUT_OF_REACH, "loaded files", loaded,
                 STR("COPY INTO's input, and any bad records that it set aside"));
    const str_list *unknown = &o->plan.unknown;
    if (unknown->count)
        add_line(r, OUT_OF_REACH, "other files in its folder", (int64_t)unknown->count,
                 str_join(mem, unknown->items,
                          unknown->count < NAMES_SHOWN ? unknown->count : NAMES_SHOWN, ", "));
    if (!location_is_local(e->table.location))
        add_line(r, OUT_OF_REACH, "old object versions", -1,
                 STR("a bucket with versioning or soft delete keeps deleted objects, and other "
                     "machines' caches may"));
    add_line(
        r, OUT_OF_REACH, "copies", -1,
        STR("backups, exports, other tables made from this one, and clones outside the warehouse"));
}

silt_status erase_report(const erasure *e, const erase_outcome *o, silt_error *err) {
    static const report_column columns[] = {
        {"result", "VARCHAR"}, {"item", "VARCHAR"}, {"count", "BIGINT"}, {"detail", "VARCHAR"}};
    report *r = report_new(e->c->engine, columns, COUNT_OF(columns));
    report_removed(e, o, r);
    TRY(report_fed_tables(e, o, r, err));
    report_out_of_reach(e, o, r);
    e->c->answer = report_sql(r);
    return SILT_OK;
}
