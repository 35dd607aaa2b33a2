/* CREATE TABLE and [CREATE OR] REPLACE TABLE, with columns, AS query or LIKE. */
#include "command/commands.h"
#include "command/insert/bookmarks.h"
#include "command/open.h"
#include "command/table/defining.h"
#include "command/table/keys.h"

#include "protocol/clustering.h"
#include "protocol/property.h"

typedef struct {
    command *c;
    const sql_statement *statement;
    session_table table;
    table_definition definition;
    row_source source;   /* of AS query */
    row_mapping mapping; /* from its columns to the table's */
} creation;

static bool is_computed(const sql_column *column) {
    return column->generated.ptr || column->identity.present;
}

/* Those that PARTITIONED BY defines included. */
static size_t count_listed_columns(const sql_create_table *create) {
    size_t count = create->columns.count;
    for (size_t i = 0; i < create->partition_by.count; i++) {
        const str_list *partition = &create->partition_by.items[i].path;
        bool is_new = true;
        for (size_t k = 0; is_new && k < create->columns.count; k++)
            is_new = !sql_path_starts_with(partition, &create->columns.items[k].path);
        count += is_new;
    }
    return count;
}

/* A column that is only named takes its type from the query, as do those after the last named. */
static silt_status define_listed_columns(creation *n, silt_error *err) {
    arena *mem = n->c->mem;
    const sql_columns *columns = &n->statement->create.columns;
    field_list *fields = &n->definition.schema->fields;
    row_source rest = n->source;
    bool query_has_computed = rest.columns.count >= count_listed_columns(&n->statement->create);
    bool has_types = false;
    for (size_t i = 0; i < columns->count; i++) {
        const sql_column *column = &columns->items[i];
        bool from_query = rest.columns.count > 0 && (query_has_computed || !is_computed(column));
        field_list inferred = {0};
        if (from_query && !column->type.ptr) {
            row_source one = {.columns = {rest.columns.items, 1, 1}};
            TRY(source_fields(mem, &one, &inferred, err));
        }
        schema_field field;
        TRY(column_define(n->c, column, inferred.count ? inferred.items[0].type : NULL, &field,
                          err));
        VEC_PUSH(mem, fields, field);
        has_types |= column->type.ptr != NULL;
        if (query_has_computed || !is_computed(column))
            VEC_PUSH(mem, &n->mapping.columns, field.name);
        rest.columns.items += from_query;
        rest.columns.count -= from_query;
    }
    if (has_types || rest.columns.count == 0) return SILT_OK;
    field_list others = {0};
    TRY(source_fields(mem, &rest, &others, err));
    for (size_t i = 0; i < others.count; i++) {
        VEC_PUSH(mem, fields, others.items[i]);
        VEC_PUSH(mem, &n->mapping.columns, others.items[i].name);
    }
    return SILT_OK;
}

static silt_status define_partition(creation *n, const sql_column *column, silt_error *err) {
    arena *mem = n->c->mem;
    table_schema *schema = n->definition.schema;
    str name = column->path.items[0];
    schema_field *field = fields_find(&schema->fields, name);
    if (column->generated.ptr || column->identity.present ||
        (field && field_has(field, FIELD_IDENTITY_START)))
        return error_set(err, SILT_INVALID, "Define a generated column among the others.",
                         "cannot partition by \"%.*s\" as it is defined", STR_ARG(name));
    if (!field && !column->type.ptr)
        return error_set(err, SILT_INVALID, NULL, "there is no column \"%.*s\" to partition by",
                         STR_ARG(name));
    if (column->type.ptr) {
        schema_field typed;
        TRY(column_define(n->c, column, NULL, &typed, err));
        if (field && !type_equal(field->type, typed.type))
            return error_set(err, SILT_INVALID, "Leave its type out of PARTITIONED BY.",
                             "partition column \"%.*s\" is given two types", STR_ARG(name));
        if (!field) VEC_PUSH(mem, &schema->fields, typed);
        if (!field) VEC_PUSH(mem, &n->mapping.columns, name);
    }
    VEC_PUSH(mem, &schema->partition_columns, field ? field->name : name);
    return SILT_OK;
}

/* Constraints may also come as properties, in Spark SQL, as SHOW TBLPROPERTIES lists them. */
static silt_status define_constraints(creation *n, silt_error *err) {
    const sql_checks *checks = &n->statement->create.checks;
    str_pairs given = property_constraints(n->c->mem, n->definition.metadata);
    sql_stored stored;
    for (size_t i = 0; i < given.count; i++) {
        silt_status status = sql_stored_from_spark(n->c->mem, given.items[i].value,
                                                   n->definition.schema, &stored, err);
        if (status == SILT_OK) status = constraint_check(n->c->mem, &stored, err);
        if (status != SILT_OK)
            return error_prefix(err, status, "constraint \"%.*s\"", STR_ARG(given.items[i].key));
    }
    for (size_t i = 0; i < checks->count; i++) {
        sql_check check = checks->items[i];
        str_pair key;
        if (check.key) TRY(key_add(n->c->mem, &n->definition, &check, &key, err));
        else TRY(constraint_add(n->c, &n->definition, &check, &stored, err));
    }
    return SILT_OK;
}

static silt_status define(creation *n, silt_error *err) {
    command *c = n->c;
    const sql_create_table *create = &n->statement->create;
    table_definition *definition = &n->definition;
    *definition = defining_start(c, &n->table);
    definition->metadata->description = create->comment;
    TRY(defining_set_properties(c, definition, &create->properties, err));
    TRY(define_listed_columns(n, err));
    for (size_t i = 0; i < create->partition_by.count; i++)
        TRY(define_partition(n, &create->partition_by.items[i], err));
    TRY(columns_set_generated(c, &create->columns, definition->schema, err));
    TRY(define_constraints(n, err));
    if (create->clustered) TRY(clustering_enable(c, definition, &create->cluster_by, err));
    return SILT_OK;
}

/* As in Spark, the clustering columns are left behind. */
static silt_status define_like(creation *n, silt_error *err) {
    command *c = n->c;
    const sql_create_table *create = &n->statement->create;
    session_table source;
    TRY(command_read_source(c, &create->source, &source, err));
    n->definition = defining_start_as(c, &n->table, source.snapshot);
    n->definition.metadata->description =
        create->comment.ptr ? create->comment : snapshot_metadata(source.snapshot)->description;
    TRY(defining_set_properties(c, &n->definition, &create->properties, err));
    return create->properties.count > 0 ? define_constraints(n, err) : SILT_OK;
}

static void describe_change(const creation *n, const column_list *clustering, txn_change *change) {
    arena *mem = n->c->mem;
    const sql_create_table *create = &n->statement->create;
    const table_metadata *metadata = n->definition.metadata;
    const char *verb = create->create ? "CREATE OR REPLACE" : "REPLACE";
    change->operation = str_format(mem, "%s TABLE%s", create->replace ? verb : "CREATE",
                                   create->query.ptr ? " AS SELECT" : "")
                            .ptr;
    bool is_managed = !create->location.ptr && !n->statement->target.path.ptr;
    str_list clustered = column_names(mem, clustering);
    str_pairs_set(mem, &change->parameters, STR("isManaged"),
                  is_managed ? STR("true") : STR("false"));
    str_pairs_set(mem, &change->parameters, STR("description"), metadata->description);
    txn_change_list(mem, change, "partitionBy", metadata->partition_columns.items,
                    metadata->partition_columns.count);
    txn_change_list(mem, change, "clusterBy", clustered.items, clustered.count);
    change_set_map(mem, change, "properties", &metadata->configuration);
}

/* What the catalog would like, where the user has not said. */
static void take_suggestions(creation *n) {
    table_metadata *metadata = n->definition.metadata;
    for (size_t i = 0; i < n->table.suggested_properties.count; i++) {
        str_pair property = n->table.suggested_properties.items[i];
        if (!str_pairs_get(&metadata->configuration, property.key).ptr)
            property_set_named(n->c->mem, metadata, property.key, property.value);
    }
}

static silt_status write_table(creation *n, silt_error *err) {
    command *c = n->c;
    const sql_create_table *create = &n->statement->create;
    bool is_empty = create->columns.count == 0 && !create->query.ptr && !create->like;
    if (is_empty && n->table.snapshot)
        return error_set(err, SILT_INVALID, "List its columns, or give AS query.",
                         "no columns are given");
    /* A first COPY INTO gives the columns. With a LOCATION, a table was expected there. */
    if (is_empty && create->location.ptr)
        return error_set(
            err, SILT_INVALID, "List its columns, or give AS query.",
            "it has no columns, and there is no Delta table at \"%.*s\" to take them from",
            STR_ARG(n->table.location));
    TRY((create->like ? define_like : define)(n, err));
    take_suggestions(n);
    defining_allow_names(c, &n->table, &n->definition);
    TRY(defining_finish(c, &n->table, &n->definition, err));
    column_list clustering;
    TRY(clustering_resolve(c, n->definition.schema, &create->cluster_by, &clustering, err));
    TRY(clustering_check_stats(c->mem, n->definition.schema, n->definition.metadata, &clustering,
                               err));

    writing w;
    TRY(writing_begin(c, &n->table, &n->definition, &w, err));
    TRY(defining_cluster(&w, &clustering, err));
    TRY(writing_remove_all(&w, err));
    bookmarks_follow(&w, NULL);
    if (w.change.removes.count > 0) TRY(txn_check_writable(n->table.txn, true, err));
    if (create->query.ptr && !create->no_data)
        TRY(writing_insert(&w, &n->source, &n->mapping, err));
    describe_change(n, &clustering, &w.change);
    if (create->query.ptr) writing_metrics(&w);
    return writing_stage(&w, err);
}

/* CREATE TABLE ... LOCATION over a table that exists only gives it a name. */

static silt_status differs(const session_table *table, const char *what, silt_error *err) {
    return error_set(err, SILT_INVALID,
                     "Leave that out to use the table as it is, or use CREATE OR REPLACE TABLE.",
                     "the %s given do not match those of the Delta table at \"%.*s\"", what,
                     STR_ARG(table->location));
}

static bool same_columns(const field_list *given, const field_list *found) {
    for (size_t i = 0; i < given->count; i++) {
        const schema_field *field = fields_find(found, given->items[i].name);
        if (!field || !type_equal(field->type, given->items[i].type) ||
            (field->nullable && !given->items[i].nullable) ||
            (field_has(&given->items[i], FIELD_GENERATED) && !field_has(field, FIELD_GENERATED)))
            return false;
    }
    return given->count == found->count;
}

static bool same_partitions(const sql_columns *given, const str_list *found) {
    if (given->count != found->count) return false;
    for (size_t i = 0; i < given->count; i++)
        if (!str_eq_nocase(given->items[i].path.items[0], found->items[i])) return false;
    return true;
}

static silt_status check_same_clustering(creation *n, silt_error *err) {
    arena *mem = n->c->mem;
    const snapshot *snap = n->table.snapshot;
    column_list given;
    column_list found;
    TRY(clustering_resolve(n->c, snapshot_schema(snap), &n->statement->create.cluster_by, &given,
                           err));
    TRY(clustering_of(mem, snap, &found, err));
    bool same = given.count == found.count;
    for (size_t i = 0; same && i < given.count; i++)
        same = given.items[i].type == found.items[i].type;
    return same ? SILT_OK : differs(&n->table, "clustering columns", err);
}

static silt_status check_same_properties(creation *n, silt_error *err) {
    const sql_create_table *create = &n->statement->create;
    const table_metadata *metadata = snapshot_metadata(n->table.snapshot);
    str_pairs found =
        properties_with_protocol(n->c->mem, metadata, snapshot_protocol(n->table.snapshot));
    for (size_t i = 0; i < create->properties.count; i++) {
        str_pair given = create->properties.items[i];
        if (str_is(given.key, COMMENT_PROPERTY)) continue;
        TRY(property_check(&given, err));
        if (!str_eq_nocase(str_pairs_get(&found, given.key), given.value))
            return differs(&n->table, "properties", err);
    }
    size_t constraints = property_constraints(n->c->mem, metadata).count;
    for (size_t i = 0; i < found.count; i++)
        constraints += str_has_prefix(found.items[i].key, STR(KEY_PROPERTY_PREFIX));
    if (create->checks.count > constraints) return differs(&n->table, "constraints", err);
    return SILT_OK;
}

static silt_status adopt_table(creation *n, silt_error *err) {
    const sql_create_table *create = &n->statement->create;
    const table_schema *found = snapshot_schema(n->table.snapshot);
    if (create->columns.count > 0) {
        TRY(define(n, err));
        if (!same_columns(&n->definition.schema->fields, &found->fields))
            return differs(&n->table, "columns", err);
    }
    if (create->partition_by.count > 0 &&
        !same_partitions(&create->partition_by, &found->partition_columns))
        return differs(&n->table, "partition columns", err);
    if (create->clustered) TRY(check_same_clustering(n, err));
    return check_same_properties(n, err);
}

silt_status command_create(command *c, const sql_statement *s, silt_error *err) {
    creation n = {.c = c, .statement = s};
    bool skip = false;
    TRY(defining_open(c, s, &n.table, &skip, err));
    if (skip) return SILT_OK;
    if (s->create.query.ptr) TRY(writing_source(c, s->create.query, &n.source, err));
    /* With nothing to replace it by, CREATE OR REPLACE too only names the table. */
    bool is_empty = s->create.columns.count == 0 && !s->create.query.ptr;
    bool adopts = n.table.snapshot && !n.table.registered && (!s->create.replace || is_empty);
    silt_status status = adopts ? adopt_table(&n, err) : write_table(&n, err);
    if (status == SILT_OK) return SILT_OK;
    return error_prefix(err, status, "could not %s table \"%.*s\"",
                        n.table.registered ? "replace" : "create", STR_ARG(n.table.name));
}
