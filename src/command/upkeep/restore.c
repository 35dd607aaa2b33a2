/* RESTORE: a new version with the files, schema and properties of an earlier one. */
#include "command/commands.h"
#include "command/insert/bookmarks.h"
#include "command/table/defining.h"

#include "base/uri.h"
#include "log/erased_history.h"
#include "log/retention/availability.h"
#include "protocol/property.h"

#include <inttypes.h>

/* A logical file is its place, however the log spells that, and its deletion vector. */
static str file_key(arena *mem, str root, const file_list *files, size_t index) {
    str location = location_resolve(mem, root, file_list_path(files, index));
    return str_format(mem, "%.*s\n%.*s", STR_ARG(dv_unique_id(mem, file_list_vector(files, index))),
                      STR_ARG(location));
}

static void add_metrics(writing *w, const file_list *restored) {
    arena *mem = w->command->mem;
    txn_change *change = &w->change;
    int64_t added = 0;
    for (size_t i = 0; i < change->adds.count; i++) added += change->adds.items[i].size;
    txn_change_metric(mem, change, "tableSizeAfterRestore", file_list_bytes(restored));
    txn_change_metric(mem, change, "numOfFilesAfterRestore", (int64_t)file_list_count(restored));
    txn_change_metric(mem, change, "numRestoredFiles", (int64_t)change->adds.count);
    txn_change_metric(mem, change, "restoredFilesSize", added);
    change_removal_metrics(mem, change);
}

/* DROP FEATURE takes the row ids from files that stay, and they may have been given others since.
 */
static bool keeps_row_ids(const file_list *then, size_t old, const file_list *now, size_t live,
                          arena *scratch) {
    add_file before = file_list_get(then, old, scratch);
    add_file after = file_list_get(now, live, scratch);
    bool same = after.has_base_row_id && after.base_row_id == before.base_row_id;
    arena_reset(scratch);
    return same || !before.has_base_row_id;
}

static silt_status restore_files(writing *w, snapshot *old, silt_error *err) {
    arena *mem = w->command->mem;
    const file_list *then = NULL;
    const file_list *now = NULL;
    TRY(snapshot_files(old, &then, err));
    TRY(snapshot_files(w->table->snapshot, &now, err));
    bool *stays = NEW_ARRAY(mem, bool, file_list_count(now));
    const domain_metadata *row_ids = snapshot_domain(old, STR("delta.rowTracking"));
    if (row_ids) VEC_PUSH(mem, &w->change.domains, *row_ids); /* the higher mark stands */
    arena *scratch = arena_child(mem);
    map live = {.mem = mem};
    for (size_t i = 0; i < file_list_count(now); i++)
        map_put(&live, file_key(mem, w->target.root, now, i), &stays[i]);
    for (size_t i = 0; i < file_list_count(then); i++) {
        bool *is_live = map_get(&live, file_key(mem, w->target.root, then, i));
        if (is_live &&
            (!row_ids || keeps_row_ids(then, i, now, (size_t)(is_live - stays), scratch))) {
            *is_live = true;
            continue;
        }
        add_file file = file_list_get(then, i, mem);
        file.data_change = true;
        VEC_PUSH(mem, &w->change.adds, file);
    }
    for (size_t i = 0; i < file_list_count(now); i++) {
        if (stays[i]) continue;
        add_file file = file_list_get(now, i, mem);
        writing_remove(w, &file, true);
    }
    add_metrics(w, then);
    return w->change.adds.count > 0 ? snapshot_check_files(old, err) : SILT_OK;
}

/* Identity values that were given out after the old version must not be given out again. */
static void keep_identity_marks(arena *mem, table_schema *schema, const table_schema *current) {
    map by_physical_name = {.mem = mem};
    for (size_t i = 0; i < current->fields.count; i++)
        map_put(&by_physical_name, current->fields.items[i].physical_name,
                &current->fields.items[i]);
    for (size_t i = 0; i < schema->fields.count; i++) {
        schema_field *field = &schema->fields.items[i];
        const schema_field *latest = map_get(&by_physical_name, field->physical_name);
        int64_t step = 0;
        int64_t mark = 0;
        int64_t old_mark = 0;
        if (!latest || !field_get_int(field, FIELD_IDENTITY_STEP, &step) ||
            !field_get_int(latest, FIELD_IDENTITY_HIGH_WATER_MARK, &mark))
            continue;
        if (!field_get_int(field, FIELD_IDENTITY_HIGH_WATER_MARK, &old_mark) ||
            (step > 0 ? mark > old_mark : mark < old_mark))
            field_set_int(mem, field, FIELD_IDENTITY_HIGH_WATER_MARK, mark);
    }
}

/* The old definition, but with the protocol and the bookkeeping, which only move forward. */
static table_definition restored_definition(arena *mem, const snapshot *old,
                                            const snapshot *current) {
    table_definition definition = definition_edit(mem, snapshot_metadata(old),
                                                  snapshot_protocol(current), snapshot_schema(old));
    const table_metadata *latest = snapshot_metadata(current);
    protocol_merge(mem, definition.protocol, snapshot_protocol(old));
    keep_identity_marks(mem, definition.schema, snapshot_schema(current));
    definition.metadata->id = latest->id;
    definition.metadata->schema_string = schema_to_json(mem, definition.schema);
    if (definition.schema->mapping != MAPPING_NONE)
        metadata_keep_column_ids(mem, definition.metadata, latest);
    static const table_property kept[] = {
        PROPERTY_ROW_ID_COLUMN, PROPERTY_ROW_COMMIT_VERSION_COLUMN, PROPERTY_CATALOG_TABLE_ID};
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        if (!property_is_set(definition.metadata, kept[i]))
            property_set(mem, definition.metadata, kept[i], property_text(latest, kept[i]));
    property_set(mem, definition.metadata, PROPERTY_CHECKPOINT_PROTECTION_VERSION,
                 property_is_set(latest, PROPERTY_CHECKPOINT_PROTECTION_VERSION)
                     ? property_text(latest, PROPERTY_CHECKPOINT_PROTECTION_VERSION)
                     : STR_NULL);
    definition.previous = NULL; /* the present clustering columns may not be in this schema */
    return definition;
}

static silt_status restore(command *c, const sql_as_of *at, session_table *table, snapshot *old,
                           silt_error *err) {
    table_definition definition = restored_definition(c->mem, old, table->snapshot);
    column_list clustering;
    writing w;
    TRY(clustering_of(c->mem, old, &clustering, err));
    TRY(writing_begin(c, table, &definition, &w, err));
    TRY(defining_cluster(&w, &clustering, err));
    TRY(restore_files(&w, old, err));
    bookmarks_follow(&w, old);
    str version = STR_NULL;
    str time = STR_NULL;
    if (at->kind == SQL_AS_OF_VERSION)
        version = str_format(c->mem, "%" PRId64, snapshot_version(old));
    else TRY(command_evaluate(c, at->expression, "VARCHAR", &time, err));
    w.change.operation = "RESTORE";
    w.change.exclusive = true;
    str_pairs_set(c->mem, &w.change.parameters, STR("version"), version);
    str_pairs_set(c->mem, &w.change.parameters, STR("timestamp"), time);
    return writing_stage(&w, err);
}

silt_status command_restore(command *c, const sql_statement *s, silt_error *err) {
    sql_table_ref earlier = s->target;
    earlier.as_of = s->at;
    session_table table;
    session_table old;
    TRY(command_write_table(c, &s->target, &table, err));
    TRY(command_read_table(c, &earlier, &old, err));
    if (snapshot_version(old.snapshot) == snapshot_version(table.snapshot) &&
        !txn_has_changes(table.txn)) {
        monitor_warn(c->watch, "table \"%.*s\" is at version %" PRId64 " already",
                     STR_ARG(table.name), snapshot_version(old.snapshot));
        return SILT_OK;
    }
    const app_txn *erasure = snapshot_app_txn(table.snapshot, STR(ERASURE_APP));
    if (erasure && snapshot_version(old.snapshot) < erasure->version)
        return error_set(err, SILT_NOT_FOUND, "If that ERASE was stopped, run it again.",
                         "version %" PRId64 " of table \"%.*s\" is from before an ERASE",
                         snapshot_version(old.snapshot), STR_ARG(table.name));
    silt_status status = restore(c, &s->at, &table, old.snapshot, err);
    if (status == SILT_OK) return SILT_OK;
    return error_prefix(err, status, "could not restore table \"%.*s\"", STR_ARG(table.name));
}
