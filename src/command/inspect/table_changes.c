/* table_changes(table, from [, to]), and the same by path: the rows that each version inserted,
 * deleted or updated. */
#include "command/inspect/table_changes.h"

#include "command/call.h"
#include "command/commands.h"
#include "log/history.h"

#include <inttypes.h>

#define USAGE "Write table_changes('table', from [, to]), with versions or timestamps."

/* A number is a version. A time means the first commit from then on, or the last one until then. */
static silt_status find_version(const snapshot *latest, const engine_argument *given, bool is_start,
                                int64_t *out, silt_error *err) {
    if (!given->text.ptr)
        return error_set(err, SILT_INVALID, USAGE, "table_changes was given NULL");
    if (str_to_int64(given->text, out)) return SILT_OK;
    if (!given->is_time)
        return error_set(err, SILT_INVALID, USAGE, "'%.*s' is not a point in time",
                         STR_ARG(given->text));
    return (is_start ? history_version_from : history_version_at)(latest, given->epoch_ms, out,
                                                                  err);
}

silt_status table_changes_load(command *c, const session_table *table, int64_t version,
                               snapshot **out, silt_error *err) {
    *out = table->snapshot;
    if (version == snapshot_version(table->snapshot)) return SILT_OK;
    TRY(log_at_version(table->log, table->tail, version, out, err));
    snapshot_keep(*out, c->mem);
    return SILT_OK;
}

static silt_status find_range(command *c, const engine_call *call, const session_table *table,
                              int64_t *first, snapshot **last, silt_error *err) {
    const snapshot *latest = snapshot_committed(table->snapshot);
    if (!latest)
        return error_set(err, SILT_NOT_FOUND, "COMMIT first.",
                         "table \"%.*s\" has no committed version", STR_ARG(table->name));
    int64_t newest = snapshot_version(latest);
    int64_t end = newest;
    TRY(find_version(latest, &call->arguments[1], true, first, err));
    if (call->count == 3) TRY(find_version(latest, &call->arguments[2], false, &end, err));
    if (*first < 0 || *first > newest)
        return error_set(err, SILT_NOT_FOUND, NULL,
                         "table \"%.*s\" has no version %" PRId64 ": its latest is %" PRId64,
                         STR_ARG(table->name), *first, newest);
    if (end < *first)
        return error_set(err, SILT_INVALID, USAGE,
                         "the changes of \"%.*s\" cannot start at version %" PRId64
                         " and end at %" PRId64,
                         STR_ARG(table->name), *first, end);
    return table_changes_load(c, table, end < newest ? end : newest, last, err);
}

static silt_status rows_of(command *c, snapshot *last, const change_files *from,
                           const char *if_missing, const char **out, silt_error *err) {
    static const add_file no_file;
    static const scan_change no_change;
    bool any = from->files.count > 0;
    scan_options options = {.files = any ? from->files.items : &no_file,
                            .file_count = from->files.count,
                            .changes = any ? from->changes.items : &no_change,
                            .if_missing = if_missing};
    scan *s;
    TRY(scan_add(c->engine, last, &options, &s, err));
    *out = scan_sql(s);
    return SILT_OK;
}

/* Equal rows of one version cancel in pairs, and those left over are its inserts or deletes. */
static str net_changes(arena *mem, const char *rows) {
    return str_format(
        mem,
        "SELECT * EXCLUDE (_silt_net, _silt_copy, _commit_version, _commit_timestamp), "
        "CASE WHEN _silt_net > 0 THEN 'insert' ELSE 'delete' END, _commit_version, "
        "_commit_timestamp FROM (SELECT *, unnest(range(abs(_silt_net))) AS _silt_copy FROM ("
        "SELECT * EXCLUDE (_change_type), sum(CASE WHEN _change_type = 'insert' THEN 1 ELSE -1 END)"
        "::BIGINT AS _silt_net FROM %s GROUP BY ALL HAVING _silt_net <> 0))",
        rows);
}

silt_status table_changes_answer(command *c, snapshot *last, const change_set *changes,
                                 const char *if_missing, silt_error *err) {
    const char *rows;
    TRY(rows_of(c, last, &changes->exact, if_missing, &rows, err));
    c->answer = str_format(c->mem, "SELECT * FROM %s", rows);
    if (changes->to_cancel.files.count == 0) return SILT_OK;
    TRY(rows_of(c, last, &changes->to_cancel, if_missing, &rows, err));
    c->answer = str_format(c->mem, "%s UNION ALL %s", c->answer.ptr, net_changes(c->mem, rows).ptr);
    return SILT_OK;
}

static silt_status check_count(const engine_call *call, silt_error *err) {
    if (call->count == 2 || call->count == 3) return SILT_OK;
    return error_set(err, SILT_INVALID, USAGE, "%.*s takes two or three arguments, without names",
                     STR_ARG(call->name));
}

static silt_status answer_changes(command *c, const engine_call *call, const session_table *table,
                                  silt_error *err) {
    int64_t first;
    snapshot *last;
    change_set changes;
    TRY(find_range(c, call, table, &first, &last, err));
    TRY(change_files_find(last, table->tail, first, c->mem, &changes, err));
    return table_changes_answer(
        c, last, &changes, "VACUUM removes the files of old changes. Start at a later version.",
        err);
}

silt_status function_table_changes(command *c, const engine_call *call, silt_error *err) {
    session_table table;
    TRY(check_count(call, err));
    TRY(call_read_table(c, call, &table, err));
    return answer_changes(c, call, &table, err);
}

silt_status function_table_changes_by_path(command *c, const engine_call *call, silt_error *err) {
    session_table table;
    TRY(check_count(call, err));
    str path = call->arguments[0].text;
    if (!path.ptr) return error_set(err, SILT_INVALID, NULL, "a table's path cannot be NULL");
    TRY(command_read_table(c, &(sql_table_ref){.path = path, .text = path}, &table, err));
    return answer_changes(c, call, &table, err);
}
