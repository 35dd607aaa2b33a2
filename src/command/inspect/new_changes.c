/* new_changes(source, consumer [, target => table]): the changes that a consumer has not had yet.
 *
 * The target has two bookmarks for each source and consumer. One is under the source's id, which
 * survives a rename, and holds the last version that was read. The other is under the source's
 * name, and only serves to notice that the name has passed to another table. */
#include "base/clock.h"
#include "command/call.h"
#include "command/commands.h"
#include "command/insert/bookmarks.h"
#include "command/insert/consumption.h"
#include "command/inspect/table_changes.h"
#include "command/open.h"
#include "log/history.h"
#include "protocol/property.h"
#include "sql/text.h"

#include <inttypes.h>

#define START_AGAIN                                                                                \
    "To start again with all of the source's rows as inserts, make the target anew with CREATE "   \
    "OR REPLACE TABLE, or use a new consumer name."

enum { CONSUMER_MOST_BYTES = 255 };

typedef struct {
    command *c;
    consumption *taken;
    str name;
    session_table source;
    snapshot *last; /* the source's latest committed version */
    str position_id, name_id;
    session_table target; /* has no snapshot if it is new, or if none was found */
    bool advances;
} consumer;

static silt_status open_source(consumer *k, const engine_call *call, silt_error *err) {
    arena *mem = k->c->mem;
    k->name = call->positional == 2 ? call->arguments[1].text : STR_NULL;
    if (k->name.len == 0 || k->name.len > CONSUMER_MOST_BYTES)
        return error_set(err, SILT_INVALID, "Write new_changes('source', 'consumer').",
                         "new_changes takes a table, and a consumer's name of 1 to %d bytes",
                         CONSUMER_MOST_BYTES);
    TRY(call_read_table(k->c, call, &k->source, err));
    const snapshot *committed = snapshot_committed(k->source.snapshot);
    if (!committed)
        return error_set(err, SILT_NOT_FOUND, "COMMIT first.",
                         "table \"%.*s\" has no committed version", STR_ARG(k->source.name));
    TRY(table_changes_load(k->c, &k->source, snapshot_version(committed), &k->last, err));
    str suffix = str_format(mem, "%zu:%.*s", k->name.len, STR_ARG(k->name));
    k->position_id = str_format(mem, BOOKMARK_CONSUMED "%s:id:%.*s", suffix.ptr,
                                STR_ARG(snapshot_metadata(committed)->id));
    k->name_id =
        str_format(mem, BOOKMARK_CONSUMED "%s:name:%.*s", suffix.ptr, STR_ARG(k->source.name));
    return SILT_OK;
}

/* --- The target --- */

static bool is_known_to(const consumer *k, const snapshot *table) {
    return bookmark_get(table, k->position_id) >= 0 || bookmark_get(table, k->name_id) >= 0;
}

static silt_status search_schema(consumer *k, const schema_name *place, silt_error *err) {
    command *c = k->c;
    catalog_entries entries;
    TRY(tables_list(c->session, place, false, c->mem, &entries, err));
    for (size_t i = 0; i < entries.count; i++) {
        named_table *name;
        session_table table;
        silt_status status =
            tables_by_name(c->session, place, entries.items[i].name, LOOKUP_READ, &name, err);
        if (status == SILT_OK)
            status = tables_read(c->session, name, (table_moment){0}, &table, err);
        if (status == SILT_INTERRUPTED) return status;
        if (status != SILT_OK || !is_known_to(k, table.snapshot)) continue;
        if (k->target.snapshot && !str_eq(k->target.location, table.location))
            return error_set(err, SILT_INVALID, "Say which with target => 'table'.",
                             "both \"%.*s\" and \"%.*s\" have a position for consumer '%.*s'",
                             STR_ARG(k->target.name), STR_ARG(table.name), STR_ARG(k->name));
        k->target = table;
    }
    return SILT_OK;
}

/* A query has no target of its own, so it looks for the table that has the position. */
static silt_status search_catalog(consumer *k, silt_error *err) {
    schema_name place;
    str_list schemas = {0};
    TRY(names_current_schema(k->c->session, &place, err));
    catalog *in = place.in ? place.in->catalog : NULL;
    if (in && in->lists_cheaply) TRY(in->ops->list_schemas(in, k->c->mem, &schemas, err));
    else if (in) VEC_PUSH(k->c->mem, &schemas, place.schema);
    for (size_t i = 0; i < schemas.count; i++) {
        place.schema = schemas.items[i];
        TRY(search_schema(k, &place, err));
    }
    if (!k->target.snapshot)
        monitor_warn(
            k->c->watch,
            "no table here has a position for consumer '%.*s' of \"%.*s\", so all its rows "
            "are given; if one elsewhere has, name it with target => 'table'",
            STR_ARG(k->name), STR_ARG(k->source.name));
    return SILT_OK;
}

static silt_status open_own_target(consumer *k, silt_error *err) {
    const sql_statement *statement = k->taken->statement;
    k->advances = true;
    if (statement->kind == SQL_CREATE_TABLE) return SILT_OK; /* a replaced table starts anew too */
    if (statement->kind == SQL_COPY_TO)
        return command_create_table(k->c, &statement->target, STR_NULL, &k->target, err);
    return command_write_table(k->c, &statement->target, &k->target, err);
}

static bool writes_elsewhere(const sql_statement *statement) {
    if (statement->kind == SQL_OTHER) return statement->other.effect != SQL_EFFECT_ROWS;
    return statement->kind != SQL_EXPLAIN;
}

static silt_status find_target(consumer *k, const engine_argument *named, silt_error *err) {
    if (k->taken->has_delta_target) TRY(open_own_target(k, err));
    if (named) {
        sql_table_ref ref;
        session_table table;
        if (!named->text.ptr)
            return error_set(err, SILT_INVALID, NULL, "the target cannot be NULL");
        TRY(command_parse_table(k->c, named->text, &ref, err));
        TRY(command_read_table(k->c, &ref, &table, err));
        k->advances &= str_eq(table.location, k->target.location);
        if (!k->advances) k->target = table;
        return SILT_OK;
    }
    if (k->advances) return SILT_OK;
    if (writes_elsewhere(k->taken->statement))
        monitor_warn(
            k->c->watch,
            "consumer '%.*s' stays where it is, since this statement writes no Delta table",
            STR_ARG(k->name));
    return search_catalog(k, err);
}

/* --- The changes --- */

static silt_status all_rows_as_inserts(const consumer *k, change_files *out, silt_error *err) {
    arena *mem = k->c->mem;
    int64_t version = snapshot_version(k->last);
    const file_list *files;
    history_entries times;
    TRY(snapshot_files(k->last, &files, err));
    TRY(history_times(k->last, version, version, mem, &times, err));
    int64_t time = times.count ? times.items->timestamp_ms : snapshot_timestamp(k->last);
    for (size_t i = 0; i < file_list_count(files); i++) {
        VEC_PUSH(mem, &out->files, file_list_get(files, i, mem));
        VEC_PUSH(mem, &out->changes,
                 (scan_change){.type = "insert", .version = version, .timestamp_ms = time});
    }
    return SILT_OK;
}

/* A transaction may have fixed the source's version before another run moved the position. */
static silt_status check_version_exists(const consumer *k, int64_t position, silt_error *err) {
    snapshot *newest;
    TRY(log_latest(k->source.log, k->source.tail, &newest, err));
    int64_t latest = snapshot_version(snapshot_keep(newest, k->c->mem));
    if (position <= latest) return SILT_OK;
    return error_set(err, SILT_NOT_FOUND, NULL, "the source's latest version is only %" PRId64,
                     latest);
}

static silt_status changes_after(const consumer *k, int64_t position, change_set *out,
                                 silt_error *err) {
    if (position > snapshot_version(k->last)) return check_version_exists(k, position, err);
    if (position == snapshot_version(k->last)) return SILT_OK;
    silt_status status =
        change_files_find(k->last, k->source.tail, position + 1, k->c->mem, out, err);
    if (status == SILT_NOT_FOUND)
        return error_set(err, status, NULL,
                         "VACUUM, ERASE or log clean-up has removed commits that it has not read");
    TRY(status);
    if (out->replaced_at == 0) return SILT_OK;
    return error_set(err, SILT_UNSUPPORTED, NULL,
                     "version %" PRId64
                     " replaced the source's columns, so the rows that it deleted "
                     "cannot be given",
                     out->replaced_at);
}

static silt_status find_changes(const consumer *k, int64_t position, change_set *out,
                                silt_error *err) {
    if (position >= 0) {
        silt_status status = changes_after(k, position, out, err);
        if (status != SILT_NOT_FOUND && status != SILT_UNSUPPORTED) return status;
        return error_set(err, status, START_AGAIN,
                         "consumer '%.*s' of \"%.*s\" cannot go on from version %" PRId64 ": %s",
                         STR_ARG(k->name), STR_ARG(k->source.name), position, err->message);
    }
    if (!is_known_to(k, k->target.snapshot)) return all_rows_as_inserts(k, &out->exact, err);
    return error_set(
        err, SILT_INVALID, START_AGAIN,
        "consumer '%.*s' of \"%.*s\" cannot go on: it was reading another table of that "
        "name, which has been dropped or renamed",
        STR_ARG(k->name), STR_ARG(k->source.name));
}

/* --- The new position --- */

/* Versions that change no row are not worth a commit, until log clean-up comes near to them: once
 * they are gone, nothing shows that they were empty. */
static silt_status is_near_clean_up(const consumer *k, int64_t first, bool *out, silt_error *err) {
    int64_t kept_ms;
    history_entries times;
    TRY(property_duration(snapshot_metadata(k->last), PROPERTY_LOG_RETENTION, &kept_ms, err));
    TRY(history_times(k->last, first, snapshot_version(k->last), k->c->mem, &times, err));
    if (kept_ms < MS_PER_DAY) kept_ms = MS_PER_DAY;
    *out = times.count > 0 && times.items->timestamp_ms < clock_now_ms() - kept_ms / 2;
    return SILT_OK;
}

static silt_status advance(const consumer *k, int64_t position, const change_set *changes,
                           silt_error *err) {
    arena *mem = k->c->mem;
    const snapshot *target = k->target.snapshot;
    int64_t version = snapshot_version(k->last);
    if (target && position > bookmark_get(snapshot_committed(target), k->position_id))
        monitor_warn(k->c->watch,
                     "an earlier statement of this transaction has had the changes for consumer "
                     "'%.*s'; for two statements to have the same changes, give each its own name",
                     STR_ARG(k->name));
    if (position >= version) return SILT_OK;
    bool moves = changes->exact.files.count || changes->to_cancel.files.count;
    if (!moves && position >= 0) TRY(is_near_clean_up(k, position + 1, &moves, err));
    if (!moves) return SILT_OK;
    VEC_PUSH(mem, &k->taken->bookmarks, bookmark_of(k->position_id, version));
    if (bookmark_get(target, k->name_id) < 0)
        VEC_PUSH(mem, &k->taken->bookmarks, bookmark_of(k->name_id, 0));
    return SILT_OK;
}

static bool wants_only_columns(const consumption *taken, const engine_call *call) {
    if (call->for_listing || taken->definitions_on_trial) return true;
    const sql_statement *statement = taken->statement;
    return statement->kind == SQL_OTHER &&
           (sql_word_in(statement->other.verb, "DESCRIBE DESC SHOW COMMENT") ||
            sql_word_in(statement->other.object, "VIEW MACRO FUNCTION"));
}

silt_status function_new_changes(command *c, const engine_call *call, silt_error *err) {
    consumer k = {.c = c, .taken = consumption_of(c)};
    change_set changes = {0};
    if (!k.taken)
        return error_set(err, SILT_UNSUPPORTED, "Run the statement in one process.",
                         "a statement that reads new_changes cannot be cut into pieces");
    TRY(open_source(&k, call, err));
    *call->is_stand_in = wants_only_columns(k.taken, call);
    if (!*call->is_stand_in) {
        TRY(find_target(&k, call_option(call, "target"), err));
        int64_t position = bookmark_get(k.target.snapshot, k.position_id);
        TRY(find_changes(&k, position, &changes, err));
        if (k.advances) TRY(advance(&k, position, &changes, err));
    }
    return table_changes_answer(
        c, k.last, &changes,
        "VACUUM has removed changes that the consumer had not read. " START_AGAIN, err);
}
