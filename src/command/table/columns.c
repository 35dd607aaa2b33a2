#include "command/table/columns.h"

#include "command/table/keys.h"
#include "log/snapshot.h"
#include "protocol/clustering.h"
#include "protocol/property.h"
#include "protocol/stats.h"
#include "sql/quote.h"
#include "sql/types.h"

enum { MOST_CLUSTERING_COLUMNS = 4 }; /* Spark's limit */

static silt_status in_column(silt_status status, str name, silt_error *err) {
    return status == SILT_OK ? status : error_prefix(err, status, "column \"%.*s\"", STR_ARG(name));
}

static str name_of(const sql_column *column) {
    return column->path.items[column->path.count - 1];
}

static silt_status read_stored(command *c, str text, const table_schema *schema, sql_stored *out,
                               silt_error *err) {
    return (c->is_spark ? sql_stored_from_spark : sql_stored_from_user)(c->mem, text, schema, out,
                                                                        err);
}

silt_status column_type(command *c, const sql_column *column, data_type **out, silt_error *err) {
    silt_status status = sql_parse_type(c->mem, column->type, SQL_DUCKDB, out, err);
    if (status != SILT_NOT_FOUND) return in_column(status, name_of(column), err);
    /* A describe gives a type's own definition, where a query's result would give its name. */
    str query = str_format(c->mem, "SELECT column_type FROM (DESCRIBE SELECT CAST(NULL AS %.*s))",
                           STR_ARG(column->type));
    str spelled = STR_NULL;
    silt_error unused;
    if (engine_query_text(c->engine, query, c->mem, &spelled, &unused) == SILT_OK)
        status = sql_parse_type(c->mem, spelled, SQL_DUCKDB, out, err);
    return in_column(status == SILT_NOT_FOUND ? SILT_INVALID : status, name_of(column), err);
}

static silt_status set_identity(arena *mem, const sql_identity *identity, schema_field *field,
                                silt_error *err) {
    if (field->type->kind != TYPE_LONG)
        return error_set(err, SILT_INVALID, NULL, "an identity column must be a BIGINT");
    if (identity->step == 0)
        return error_set(err, SILT_INVALID, NULL, "an identity cannot have INCREMENT BY 0");
    field_set_int(mem, field, FIELD_IDENTITY_START, identity->start);
    field_set_int(mem, field, FIELD_IDENTITY_STEP, identity->step);
    field_set_bool(mem, field, FIELD_IDENTITY_ALLOW_INSERT, identity->allows_explicit);
    return SILT_OK;
}

static silt_status define(command *c, const sql_column *column, schema_field *field,
                          silt_error *err) {
    if (!field->type) return error_set(err, SILT_INVALID, NULL, "it has no type");
    if (!column->generated.ptr && type_contains(field->type, TYPE_VOID))
        return error_set(err, SILT_INVALID, NULL, "its type cannot be VOID");
    if (column->identity.present + !!column->generated.ptr + !!column->default_value.ptr > 1)
        return error_set(err, SILT_INVALID, NULL,
                         "it can have only one of DEFAULT, GENERATED and IDENTITY");
    field_set_text(c->mem, field, FIELD_COMMENT, column->comment);
    return column->identity.present ? set_identity(c->mem, &column->identity, field, err) : SILT_OK;
}

silt_status column_define(command *c, const sql_column *column, data_type *fallback,
                          schema_field *out, silt_error *err) {
    *out = (schema_field){.name = name_of(column), .type = fallback, .nullable = !column->not_null};
    if (column->type.ptr) TRY(column_type(c, column, &out->type, err));
    else if (column->generated.ptr) out->type = type_new(c->mem, TYPE_VOID); /* until it is known */
    TRY(in_column(define(c, column, out, err), out->name, err));
    if (!column->default_value.ptr) return SILT_OK;
    return column_set_default(c, out, column->default_value, err);
}

static silt_status translate_default(command *c, const schema_field *field, str expression,
                                     sql_stored *out, silt_error *err) {
    if (field_has(field, FIELD_GENERATED) || field_has(field, FIELD_IDENTITY_START))
        return error_set(err, SILT_INVALID, NULL, "a generated column cannot have one");
    TRY(read_stored(c, expression, NULL, out, err));
    /* Spark converts a number or a string to the column's type, but not one into the other. */
    type_kind from = out->type->kind;
    type_kind to = field->type->kind;
    bool left_to_spark = from == TYPE_VOID ||
                         (from == TYPE_INTEGER && to >= TYPE_BYTE && to <= TYPE_DECIMAL) ||
                         (from == TYPE_DECIMAL && to >= TYPE_FLOAT && to <= TYPE_DECIMAL);
    if (!left_to_spark) TRY(sql_stored_cast(c->mem, NULL, field->type, out, err));
    str value = STR_NULL;
    str query = str_format(c->mem, "SELECT length(CAST(CAST(%s AS %s) AS VARCHAR))",
                           out->duckdb.ptr, sql_type(c->mem, field->type));
    TRY(engine_query_text(c->engine, query, c->mem, &value, err));
    int64_t length = 0;
    if (field->type->max_length > 0 && str_to_int64(value, &length) &&
        length > field->type->max_length)
        return error_set(err, SILT_INVALID, NULL, "it is longer than the column allows");
    return SILT_OK;
}

silt_status column_set_default(command *c, schema_field *field, str expression, silt_error *err) {
    sql_stored stored;
    silt_status status = translate_default(c, field, expression, &stored, err);
    if (status != SILT_OK)
        return error_prefix(err, status, "the DEFAULT of column \"%.*s\"", STR_ARG(field->name));
    field_set_text(c->mem, field, FIELD_DEFAULT, stored.spark);
    return SILT_OK;
}

static silt_status set_generated(command *c, const sql_column *column, const table_schema *schema,
                                 schema_field *field, silt_error *err) {
    sql_stored stored;
    TRY((c->is_spark ? sql_stored_from_spark : sql_stored_generation)(c->mem, column->generated,
                                                                      schema, &stored, err));
    if (stored.varies)
        return error_set(err, SILT_INVALID, "Give the column a DEFAULT instead.",
                         "its expression must be deterministic, so it cannot use now(), "
                         "current_timestamp or current_date");
    for (size_t i = 0; i < stored.columns.count; i++) {
        const schema_field *input = fields_find(&schema->fields, stored.columns.items[i].items[0]);
        if (field_has(input, FIELD_GENERATED) || field_has(input, FIELD_IDENTITY_START))
            return error_set(err, SILT_INVALID, NULL,
                             "it cannot be generated from \"%.*s\", which is itself generated",
                             STR_ARG(input->name));
    }
    if (column->type.ptr) TRY(sql_stored_cast(c->mem, schema, field->type, &stored, err));
    else field->type = type_copy(c->mem, stored.type);
    if (type_contains(field->type, TYPE_VOID))
        return error_set(err, SILT_INVALID, NULL, "it has no type");
    field_set_text(c->mem, field, FIELD_GENERATED, stored.spark);
    return SILT_OK;
}

silt_status columns_set_generated(command *c, const sql_columns *columns, table_schema *schema,
                                  silt_error *err) {
    schema_field *fields = schema->fields.items;
    /* Marked first, so that one which reads a later one is caught too. */
    for (size_t i = 0; i < columns->count; i++)
        field_set_text(c->mem, &fields[i], FIELD_GENERATED, columns->items[i].generated);
    for (size_t i = 0; i < columns->count; i++) {
        if (!columns->items[i].generated.ptr) continue;
        silt_status status = set_generated(c, &columns->items[i], schema, &fields[i], err);
        if (status != SILT_OK)
            return error_prefix(err, status, "generated column \"%.*s\"", STR_ARG(fields[i].name));
    }
    return SILT_OK;
}

str constraint_key(const table_metadata *metadata, str name) {
    const str prefix = STR(PROPERTY_CONSTRAINT_PREFIX);
    for (size_t i = 0; i < metadata->configuration.count; i++) {
        str key = metadata->configuration.items[i].key;
        if (str_has_prefix_nocase(key, prefix) && str_eq_nocase(str_skip(key, prefix.len), name))
            return key;
    }
    return STR_NULL;
}

silt_status constraint_check_name(const table_metadata *metadata, str name, silt_error *err) {
    if (!constraint_key(metadata, name).ptr && !key_property(metadata, name).ptr) return SILT_OK;
    return error_set(err, SILT_EXISTS, "Drop it first, or choose another name.",
                     "constraint \"%.*s\" already exists", STR_ARG(name));
}

silt_status constraint_check(arena *mem, const sql_stored *stored, silt_error *err) {
    if (stored->type->kind == TYPE_BOOLEAN) return SILT_OK;
    return error_set(err, SILT_INVALID, NULL, "its expression must be true or false, not %s",
                     type_name(mem, stored->type).ptr);
}

silt_status constraint_add(command *c, table_definition *definition, sql_check *check,
                           sql_stored *out, silt_error *err) {
    table_metadata *metadata = definition->metadata;
    /* Counting from 1 would try every name again for each of many constraints. */
    enum { MOST_TRIED_AGAIN = 100 };
    size_t count = metadata->configuration.count;
    for (size_t n = count > MOST_TRIED_AGAIN ? count : 1; !check->name.ptr; n++) {
        str name = str_format(c->mem, "check_%zu", n);
        if (!constraint_key(metadata, name).ptr) check->name = name;
    }
    TRY(constraint_check_name(metadata, check->name, err));
    silt_status status = read_stored(c, check->expression, definition->schema, out, err);
    if (status == SILT_OK) status = constraint_check(c->mem, out, err);
    if (status != SILT_OK)
        return error_prefix(err, status, "constraint \"%.*s\"", STR_ARG(check->name));
    str key =
        str_format(c->mem, PROPERTY_CONSTRAINT_PREFIX "%s", str_lower(c->mem, check->name).ptr);
    str_pairs_set(c->mem, &metadata->configuration, key, out->spark);
    return SILT_OK;
}

silt_status clustering_enable(command *c, table_definition *definition, const sql_paths *paths,
                              silt_error *err) {
    if (definition->schema->partition_columns.count > 0)
        return error_set(err, SILT_INVALID, "Choose one of PARTITIONED BY and CLUSTER BY.",
                         "a partitioned table cannot be clustered");
    if (paths->count > MOST_CLUSTERING_COLUMNS)
        return error_set(err, SILT_INVALID, NULL, "CLUSTER BY takes at most %d columns",
                         MOST_CLUSTERING_COLUMNS);
    if (paths->count > 0) protocol_add_feature(c->mem, definition->protocol, FEATURE_CLUSTERING);
    return SILT_OK;
}

silt_status clustering_resolve(command *c, const table_schema *schema, const sql_paths *paths,
                               column_list *out, silt_error *err) {
    *out = (column_list){0};
    for (size_t i = 0; i < paths->count; i++) {
        const str_list *path = &paths->items[i];
        const char *name = sql_spark_path(c->mem, path->items, path->count).ptr;
        column_ref column;
        if (!schema_find_column(c->mem, schema, path->items, path->count, &column))
            return error_set(err, SILT_INVALID, NULL, "there is no column %s to cluster by", name);
        if (!stats_has_bounds(column.type))
            return error_set(
                err, SILT_INVALID, NULL,
                "cannot cluster by %s: its type, %s, has no statistics to skip files by", name,
                type_name(c->mem, column.type).ptr);
        for (size_t k = 0; k < i; k++)
            if (out->items[k].type == column.type)
                return error_set(err, SILT_INVALID, NULL, "CLUSTER BY names %s twice", name);
        VEC_PUSH(c->mem, out, column);
    }
    return SILT_OK;
}

silt_status clustering_of(arena *mem, const snapshot *snap, column_list *out, silt_error *err) {
    const domain_metadata *domain = snapshot_domain(snap, STR(CLUSTERING_DOMAIN));
    *out = (column_list){0};
    return domain ? clustering_parse(mem, snapshot_schema(snap), domain->configuration, out, err)
                  : SILT_OK;
}

str_list column_names(arena *mem, const column_list *columns) {
    str_list names = {0};
    for (size_t i = 0; i < columns->count; i++)
        VEC_PUSH(mem, &names,
                 sql_spark_path(mem, columns->items[i].names, columns->items[i].depth));
    return names;
}
