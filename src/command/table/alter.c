/* ALTER TABLE: its course, and the changes that are not to columns. */
#include "command/table/alter.h"
#include "command/commands.h"
#include "command/table/keys.h"
#include "command/table/measure.h"

#include "engine/scan.h"
#include "protocol/clustering.h"
#include "protocol/property.h"

#include <inttypes.h>

silt_status alter_count_rows(alteration *a, const char *condition, int64_t *out, silt_error *err) {
    command *c = a->c;
    scan *rows = NULL;
    TRY(scan_add(c->engine, a->table.snapshot, NULL, &rows, err));
    txn_read(a->table.txn, NULL);
    str query = str_format(c->mem, "SELECT count(*) FROM %s WHERE %s", scan_sql(rows), condition);
    return engine_query_int(c->engine, query, out, err);
}

silt_status alter_needs(const alteration *a, const char *what, const char *key, const char *value,
                        silt_error *err) {
    str hint =
        str_format(a->c->mem, "Turn it on with: ALTER TABLE %.*s SET TBLPROPERTIES ('%s' = '%s')",
                   STR_ARG(a->target->text), key, value);
    return error_set(err, SILT_UNSUPPORTED, hint.ptr, "%s, which is off for this table", what);
}

void alter_note(alteration *a, const char *parameter, str value) {
    str_pairs_set(a->c->mem, &a->change.parameters, str_from(parameter), value);
}

/* The history calls it what it is to other engines. */
static silt_status add_key(alteration *a, silt_error *err) {
    str_pair property;
    TRY(key_add(a->c->mem, &a->definition, &a->asked->check, &property, err));
    a->change.operation = "SET TBLPROPERTIES";
    change_set_map(a->c->mem, &a->change, "properties", &(str_pairs){&property, 1, 1});
    return SILT_OK;
}

static silt_status add_constraint(alteration *a, silt_error *err) {
    if (a->asked->check.key) return add_key(a, err);
    sql_check check = a->asked->check;
    sql_stored stored;
    int64_t broken = 0;
    TRY(constraint_add(a->c, &a->definition, &check, &stored, err));
    TRY(alter_count_rows(a, str_format(a->c->mem, "%s IS NOT TRUE", stored.duckdb.ptr).ptr, &broken,
                         err));
    if (broken > 0)
        return error_set(err, SILT_CONSTRAINT,
                         "Change or delete them first. A row for which it is NULL violates it too.",
                         "%" PRId64 " existing %s the new CHECK constraint \"%.*s\" (%.*s)", broken,
                         broken == 1 ? "row violates" : "rows violate", STR_ARG(check.name),
                         STR_ARG(stored.spark));
    a->change.operation = "ADD CONSTRAINT";
    alter_note(a, "name", check.name);
    alter_note(a, "expr", stored.spark);
    return SILT_OK;
}

static silt_status drop_constraint(alteration *a, silt_error *err) {
    str name = a->asked->check.name;
    table_metadata *metadata = a->definition.metadata;
    str key = constraint_key(metadata, name);
    if (!key.ptr) key = key_property(metadata, name);
    if (!key.ptr && !a->asked->lenient)
        return error_set(err, SILT_NOT_FOUND, "SHOW TBLPROPERTIES lists the constraints.",
                         "constraint \"%.*s\" does not exist", STR_ARG(name));
    a->change.operation = "DROP CONSTRAINT";
    alter_note(a, "name", name);
    if (key.ptr) alter_note(a, "expr", str_pairs_get(&metadata->configuration, key));
    alter_note(a, "existed", key.ptr ? STR("true") : STR("false"));
    if (key.ptr) str_pairs_remove(&metadata->configuration, key);
    return SILT_OK;
}

static silt_status set_properties(alteration *a, silt_error *err) {
    a->change.operation = "SET TBLPROPERTIES";
    change_set_map(a->c->mem, &a->change, "properties", &a->asked->properties);
    return defining_set_properties(a->c, &a->definition, &a->asked->properties, err);
}

static silt_status set_comment(alteration *a, silt_error *err) {
    (void)err;
    str_pairs comment = {0};
    str_pairs_set(a->c->mem, &comment, STR(COMMENT_PROPERTY), a->asked->comment);
    a->change.operation = "SET TBLPROPERTIES";
    change_set_map(a->c->mem, &a->change, "properties", &comment);
    a->definition.metadata->description = a->asked->comment;
    return SILT_OK;
}

static silt_status unset_properties(alteration *a, silt_error *err) {
    arena *mem = a->c->mem;
    str_list keys = {0};
    for (size_t i = 0; i < a->asked->properties.count; i++) {
        str key = a->asked->properties.items[i].key;
        if (property_is_internal(key) || str_has_prefix_nocase(key, STR(PROPERTY_FEATURE_PREFIX)))
            return error_set(
                err, SILT_INVALID, NULL, "property %.*s cannot be unset: %s", STR_ARG(key),
                property_is_internal(key) ? "the table's data depends on it"
                                          : "a feature goes with ALTER TABLE ... DROP FEATURE");
        if (str_is(key, COMMENT_PROPERTY)) a->definition.metadata->description = STR_NULL;
        property_set_named(mem, a->definition.metadata, key, STR_NULL);
        VEC_PUSH(mem, &keys, key);
    }
    a->change.operation = "UNSET TBLPROPERTIES";
    txn_change_list(mem, &a->change, "properties", keys.items, keys.count);
    alter_note(a, "ifExists", a->asked->lenient ? STR("true") : STR("false"));
    return SILT_OK;
}

static silt_status cluster_by(alteration *a, silt_error *err) {
    a->change.operation = "CLUSTER BY";
    return clustering_enable(a->c, &a->definition, &a->asked->cluster_by, err);
}

static silt_status change_clustering(alteration *a, writing *w, silt_error *err) {
    arena *mem = a->c->mem;
    column_list before;
    column_list after;
    TRY(clustering_of(mem, a->table.snapshot, &before, err));
    TRY(clustering_resolve(a->c, a->definition.schema, &a->asked->cluster_by, &after, err));
    TRY(clustering_check_stats(mem, a->definition.schema, a->definition.metadata, &after, err));
    str_list old = column_names(mem, &before);
    str_list now = column_names(mem, &after);
    alter_note(a, "oldClusteringColumns", str_join(mem, old.items, old.count, ","));
    alter_note(a, "newClusteringColumns", str_join(mem, now.items, now.count, ","));
    return defining_cluster(w, &after, err);
}

/* Row tracking promises that every row has an id, so older files are listed again to be given some.
 */
static silt_status backfill_row_ids(alteration *a, writing *w, silt_error *err) {
    snapshot *snap = a->table.snapshot;
    if (!feature_enabled(a->definition.protocol, a->definition.metadata, FEATURE_ROW_TRACKING) ||
        feature_enabled(snapshot_protocol(snap), snapshot_metadata(snap), FEATURE_ROW_TRACKING))
        return SILT_OK;
    const file_list *files = NULL;
    TRY(snapshot_files(snap, &files, err));
    w->change.exclusive = true;
    for (size_t i = 0; i < file_list_count(files); i++) {
        add_file file = file_list_get(files, i, a->c->mem);
        if (file.has_base_row_id) continue;
        if (file_list_records(files, i) < 0) TRY(measure_files(a->c, &w->target, &file, 1, err));
        file.data_change = false;
        VEC_PUSH(a->c->mem, &w->change.adds, file);
    }
    return SILT_OK;
}

static silt_status alter(alteration *a, silt_error *err) {
    static alter_step *const steps[] = {[SQL_ALTER_ADD_COLUMNS] = alter_add_columns,
                                        [SQL_ALTER_DROP_COLUMNS] = alter_drop_columns,
                                        [SQL_ALTER_RENAME_COLUMN] = alter_rename_column,
                                        [SQL_ALTER_CHANGE_COLUMNS] = alter_change_columns,
                                        [SQL_ALTER_REPLACE_COLUMNS] = alter_replace_columns,
                                        [SQL_ALTER_ADD_CONSTRAINT] = add_constraint,
                                        [SQL_ALTER_DROP_CONSTRAINT] = drop_constraint,
                                        [SQL_ALTER_SET_PROPERTIES] = set_properties,
                                        [SQL_ALTER_UNSET_PROPERTIES] = unset_properties,
                                        [SQL_ALTER_CLUSTER_BY] = cluster_by,
                                        [SQL_ALTER_COMMENT] = set_comment};
    const snapshot *snap = a->table.snapshot;
    a->definition = definition_edit(a->c->mem, snapshot_metadata(snap), snapshot_protocol(snap),
                                    snapshot_schema(snap));
    TRY(steps[a->asked->kind](a, err));
    if (!a->change.operation) return SILT_OK;
    TRY(definition_finish(a->c->mem, &a->definition, err));

    writing w;
    TRY(writing_begin(a->c, &a->table, &a->definition, &w, err));
    if (a->asked->kind == SQL_ALTER_CLUSTER_BY) TRY(change_clustering(a, &w, err));
    TRY(backfill_row_ids(a, &w, err));
    w.change.operation = a->change.operation;
    w.change.parameters = a->change.parameters;
    return writing_stage(&w, err);
}

silt_status command_alter(command *c, const sql_statement *s, silt_error *err) {
    TRY(sql_deferred_error(s, err));
    alteration a = {.c = c, .asked = &s->alter, .target = &s->target};
    bool renames = s->alter.kind == SQL_ALTER_RENAME_TABLE;
    silt_status status = renames ? command_read_table(c, &s->target, &a.table, err)
                                 : command_write_table(c, &s->target, &a.table, err);
    /* A table that a property makes read-only can lose that property. What is left is checked. */
    if (status == SILT_UNSUPPORTED &&
        (s->alter.kind == SQL_ALTER_SET_PROPERTIES || s->alter.kind == SQL_ALTER_UNSET_PROPERTIES))
        status = command_create_table(c, &s->target, STR_NULL, &a.table, err);
    if (status == SILT_NOT_FOUND && s->alter.if_table_exists) return SILT_OK;
    if (status != SILT_OK) return status;
    if (renames) return alter_rename_table(c, &s->target, &s->alter.new_table, err);
    if (!a.table.snapshot)
        return error_set(err, SILT_NOT_FOUND, "Insert into it first.",
                         "table \"%.*s\" has no Delta log yet", STR_ARG(a.table.name));
    if (s->alter.kind == SQL_ALTER_DROP_FEATURE) return alter_drop_feature(c, s, &a.table, err);
    status = alter(&a, err);
    if (status == SILT_OK) return SILT_OK;
    return error_prefix(err, status, "could not alter table \"%.*s\"", STR_ARG(a.table.name));
}
