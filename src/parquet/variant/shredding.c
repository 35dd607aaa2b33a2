#include "parquet/variant/shredding.h"

#include "parquet/variant/encoding.h"

enum { UUID_BYTES = 16, DECIMAL4_DIGITS = 9, DECIMAL8_DIGITS = 18 };

static const data_type void_type = {.kind = TYPE_VOID}, binary_type = {.kind = TYPE_BINARY},
                       struct_type = {.kind = TYPE_STRUCT}, array_type = {.kind = TYPE_ARRAY};

/* What only a variant has a type for is read as its number or its bytes. */
static bool foreign_primitive(const parquet_node *node, int *id, data_type *type) {
    const logical_type *logical = &node->logical;
    *type = (data_type){.kind = logical->kind == LOGICAL_UUID ? TYPE_BINARY : TYPE_LONG};
    switch (logical->kind) {
    case LOGICAL_UUID:
        *id = VARIANT_UUID;
        return node->physical == PHYSICAL_FIXED_BYTES && node->fixed_length == UUID_BYTES;
    case LOGICAL_TIME: *id = VARIANT_TIME; return logical->unit == UNIT_MICROS;
    case LOGICAL_TIMESTAMP:
        *id = logical->is_utc ? VARIANT_TIMESTAMP_NANOS : VARIANT_TIMESTAMP_NTZ_NANOS;
        return true;
    default: return false;
    }
}

bool shredding_primitive(const parquet_node *node, int *id, data_type *type) {
    static const int ids[] = {[TYPE_BOOLEAN] = VARIANT_TRUE,
                              [TYPE_BYTE] = VARIANT_INT8,
                              [TYPE_SHORT] = VARIANT_INT16,
                              [TYPE_INTEGER] = VARIANT_INT32,
                              [TYPE_LONG] = VARIANT_INT64,
                              [TYPE_FLOAT] = VARIANT_FLOAT,
                              [TYPE_DOUBLE] = VARIANT_DOUBLE,
                              [TYPE_DECIMAL] = VARIANT_DECIMAL16,
                              [TYPE_STRING] = VARIANT_STRING,
                              [TYPE_BINARY] = VARIANT_BINARY,
                              [TYPE_DATE] = VARIANT_DATE,
                              [TYPE_TIMESTAMP] = VARIANT_TIMESTAMP,
                              [TYPE_TIMESTAMP_NTZ] = VARIANT_TIMESTAMP_NTZ};
    if (!layout_primitive_type(node, type)) return foreign_primitive(node, id, type);
    *id = ids[type->kind];
    if (type->kind == TYPE_DECIMAL && type->precision <= DECIMAL8_DIGITS) {
        *id = type->precision <= DECIMAL4_DIGITS ? VARIANT_DECIMAL4 : VARIANT_DECIMAL8;
        type->precision = *id == VARIANT_DECIMAL4 ? DECIMAL4_DIGITS : DECIMAL8_DIGITS;
    }
    return true;
}

static silt_status malformed(const parquet_column *column, stored_value stored, silt_error *err) {
    return column_blame(column,
                        damaged(err, "%s is not a part that a variant can have there",
                                layout_describe(column->file->mem, stored).ptr),
                        err);
}

static const parquet_node *child_named(const parquet_node *group, const char *name) {
    for (size_t i = 0; i < group->child_count; i++)
        if (str_is_nocase(group->children[i].name, name)) return &group->children[i];
    return NULL;
}

static silt_status bind_bytes(parquet_column *part, const parquet_node *node, silt_error *err) {
    part->type = &binary_type;
    return node ? column_bind(part, (stored_value){node, false}, MAPPING_NONE, err) : SILT_OK;
}

static void bind_group(parquet_column *column, const data_type *type, const parquet_node *node,
                       size_t children) {
    column->type = type;
    column->node = node;
    column->present_level = node->definition_level;
    column_add_children(column, children);
}

static silt_status bind_parts(parquet_column *holder, silt_error *err);

static silt_status bind_holder(parquet_column *holder, stored_value stored, silt_error *err) {
    if (layout_nesting(stored) != TYPE_STRUCT || !stored.node->leaf_count)
        return malformed(holder, stored, err);
    bind_group(holder, &struct_type, stored.node, PART_METADATA);
    return bind_parts(holder, err);
}

static silt_status bind_typed(parquet_column *part, const parquet_node *node, silt_error *err) {
    part->type = &void_type;
    if (!node || !node->leaf_count) return SILT_OK;
    stored_value stored = {node, false};
    type_kind nesting = layout_nesting(stored);
    if (nesting == TYPE_STRUCT) {
        bind_group(part, &struct_type, node, node->child_count);
        for (size_t i = 0; i < node->child_count; i++) {
            if (!text_is_utf8(node->children[i].name)) return malformed(part, stored, err);
            part->children[i].name = node->children[i].name;
            TRY(bind_holder(&part->children[i], (stored_value){&node->children[i], false}, err));
        }
        return SILT_OK;
    }
    if (nesting == TYPE_ARRAY && layout_repeated(stored)) {
        bind_group(part, &array_type, node, 1);
        part->repeated = layout_repeated(stored);
        part->present_level = part->repeated->definition_level - 1;
        return bind_holder(part->children, layout_element(stored), err);
    }
    int id;
    data_type *type = NEW(part->file->mem, data_type);
    if (nesting != TYPE_VOID || !shredding_primitive(node, &id, type))
        return malformed(part, stored, err);
    part->type = type;
    return column_bind(part, stored, MAPPING_NONE, err);
}

static silt_status bind_parts(parquet_column *holder, silt_error *err) {
    const parquet_node *value = child_named(holder->node, "value");
    const parquet_node *typed = child_named(holder->node, "typed_value");
    if (!value && !typed) return malformed(holder, (stored_value){holder->node, true}, err);
    TRY(bind_bytes(&holder->children[PART_VALUE], value, err));
    return bind_typed(&holder->children[PART_TYPED], typed, err);
}

silt_status shredding_bind(parquet_column *column, silt_error *err) {
    const parquet_node *metadata = child_named(column->node, "metadata");
    if (!metadata)
        return column_blame(column, damaged(err, "it is a variant, but has no metadata"), err);
    column_add_children(column, PART_METADATA + 1);
    TRY(bind_bytes(&column->children[PART_METADATA], metadata, err));
    return bind_parts(column, err);
}
