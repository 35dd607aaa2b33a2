/* From Delta's types to Parquet's, as Spark stores them. */
#include "parquet/write/layout.h"

#include "protocol/property.h"

#include <assert.h>
#include <math.h>

static const struct {
    physical_type physical;
    converted_type converted;
    logical_type logical;
} STORED_AS[] = {
    [TYPE_VOID] = {PHYSICAL_INT32, CONVERTED_NONE, {0}},
    [TYPE_BOOLEAN] = {PHYSICAL_BOOLEAN, CONVERTED_NONE, {0}},
    [TYPE_BYTE] = {PHYSICAL_INT32, CONVERTED_INT_8, {LOGICAL_INTEGER, .bit_width = 8}},
    [TYPE_SHORT] = {PHYSICAL_INT32, CONVERTED_INT_16, {LOGICAL_INTEGER, .bit_width = 16}},
    [TYPE_INTEGER] = {PHYSICAL_INT32, CONVERTED_NONE, {0}},
    [TYPE_LONG] = {PHYSICAL_INT64, CONVERTED_NONE, {0}},
    [TYPE_FLOAT] = {PHYSICAL_FLOAT, CONVERTED_NONE, {0}},
    [TYPE_DOUBLE] = {PHYSICAL_DOUBLE, CONVERTED_NONE, {0}},
    [TYPE_DECIMAL] = {PHYSICAL_FIXED_BYTES, CONVERTED_DECIMAL, {.kind = LOGICAL_DECIMAL}},
    [TYPE_STRING] = {PHYSICAL_BYTE_ARRAY, CONVERTED_UTF8, {.kind = LOGICAL_STRING}},
    [TYPE_BINARY] = {PHYSICAL_BYTE_ARRAY, CONVERTED_NONE, {0}},
    [TYPE_DATE] = {PHYSICAL_INT32, CONVERTED_DATE, {.kind = LOGICAL_DATE}},
    [TYPE_TIMESTAMP] = {PHYSICAL_INT64,
                        CONVERTED_TIMESTAMP_MICROS,
                        {LOGICAL_TIMESTAMP, .unit = UNIT_MICROS, .is_utc = true}},
    [TYPE_TIMESTAMP_NTZ] = {PHYSICAL_INT64,
                            CONVERTED_NONE,
                            {LOGICAL_TIMESTAMP, .unit = UNIT_MICROS}},
    /* Spark 4.0 cannot open a file that has Parquet's own mark for a variant. */
    [TYPE_VARIANT] = {PHYSICAL_GROUP, CONVERTED_NONE, {0}},
    [TYPE_STRUCT] = {PHYSICAL_GROUP, CONVERTED_NONE, {0}},
    [TYPE_ARRAY] = {PHYSICAL_GROUP, CONVERTED_LIST, {.kind = LOGICAL_LIST}},
    [TYPE_MAP] = {PHYSICAL_GROUP, CONVERTED_MAP, {.kind = LOGICAL_MAP}},
};
static const data_type BYTES = {.kind = TYPE_BINARY}, GROUP = {.kind = TYPE_STRUCT},
                       NOTHING = {.kind = TYPE_VOID};

staged_kind staged_kind_of(const data_type *type) {
    if (type->kind == TYPE_DECIMAL && type->precision <= 18)
        return type->precision <= 9 ? STAGED_INT32 : STAGED_INT64;
    switch (STORED_AS[type->kind].physical) {
    case PHYSICAL_BOOLEAN: return STAGED_BOOLEAN;
    case PHYSICAL_INT32: return STAGED_INT32;
    case PHYSICAL_INT64: return STAGED_INT64;
    case PHYSICAL_FLOAT: return STAGED_FLOAT;
    case PHYSICAL_DOUBLE: return STAGED_DOUBLE;
    case PHYSICAL_FIXED_BYTES: return STAGED_INT128;
    default: return STAGED_TEXT;
    }
}

typedef struct {
    arena *mem;
    parquet_layout *layout;
} builder;

static parquet_node *add_node(const builder *b, parquet_node *parent, str name,
                              const data_type *type, repetition_type repetition) {
    assert(parent->children);
    parquet_node *node = &parent->children[parent->child_count++];
    *node = (parquet_node){
        .name = name,
        .physical = STORED_AS[type->kind].physical,
        .converted = STORED_AS[type->kind].converted,
        .logical = STORED_AS[type->kind].logical,
        .repetition = repetition,
        .parent = parent,
        .definition_level = parent->definition_level + (repetition != REPETITION_REQUIRED),
        .repetition_level = parent->repetition_level + (repetition == REPETITION_REPEATED),
        .first_leaf = b->layout->leaves.count};
    if (node->physical == PHYSICAL_GROUP)
        node->children =
            NEW_ARRAY(b->mem, parquet_node, type->fields.count > 2 ? type->fields.count : 2);
    if (type->kind != TYPE_DECIMAL) return node;
    node->logical.precision = type->precision;
    node->logical.scale = type->scale;
    if (type->precision <= 18)
        node->physical = type->precision <= 9 ? PHYSICAL_INT32 : PHYSICAL_INT64;
    else node->fixed_length = (int32_t)ceil((type->precision * log2(10) + 1) / 8);
    return node;
}

static void add_leaf(const builder *b, parquet_node *node, const data_type *type,
                     variant_part part) {
    VEC_PUSH(b->mem, &b->layout->leaves, (layout_leaf){node, type, staged_kind_of(type), part, 0});
    b->layout->has_floats |= type->kind == TYPE_FLOAT || type->kind == TYPE_DOUBLE;
    node->leaf_count = 1;
}

/* Parquet has no group without a leaf. */
static bool holds_nothing(const data_type *type) {
    for (size_t i = 0; i < type->fields.count; i++)
        if (!holds_nothing(type->fields.items[i].type)) return false;
    return type->kind == TYPE_VOID || type->kind == TYPE_STRUCT;
}

static layout_column *add_fields(const builder *b, parquet_node *parent, const field_list *fields,
                                 str path, str key);

/* `key` is its entry in `by_path`, and is absent below an array or a map. */
static parquet_node *add_column(const builder *b, parquet_node *parent, str name,
                                const data_type *type, bool nullable, str path, str key,
                                layout_column *out) {
    if (holds_nothing(type)) {
        type = &NOTHING;
        nullable = true;
    }
    parquet_node *node =
        add_node(b, parent, name, type, nullable ? REPETITION_OPTIONAL : REPETITION_REQUIRED);
    *out = (layout_column){.type = type, .node = node, .path = path};
    if (key.ptr) map_put(&b->layout->by_path, key, out);
    if (type->kind == TYPE_STRUCT) {
        out->child_count = type->fields.count;
        out->children = add_fields(b, node, &type->fields, path, key);
    } else if (type->kind == TYPE_VARIANT) {
        add_leaf(b, add_node(b, node, STR("metadata"), &BYTES, REPETITION_REQUIRED), &BYTES,
                 PART_METADATA);
        add_leaf(b, add_node(b, node, STR("value"), &BYTES, REPETITION_REQUIRED), &BYTES,
                 PART_VALUE);
    } else if (type->kind == TYPE_ARRAY || type->kind == TYPE_MAP) {
        bool is_map = type->kind == TYPE_MAP;
        parquet_node *entry =
            add_node(b, node, is_map ? STR("key_value") : STR("list"), &GROUP, REPETITION_REPEATED);
        out->children = NEW_ARRAY(b->mem, layout_column, 2);
        if (is_map)
            add_column(b, entry, STR("key"), type->key, false,
                       str_format(b->mem, "%.*s.key", STR_ARG(path)), STR_NULL,
                       &out->children[out->child_count++]);
        const char *inner = is_map ? "value" : "element";
        add_column(b, entry, str_from(inner), type->element, type->contains_null,
                   str_format(b->mem, "%.*s.%s", STR_ARG(path), inner), STR_NULL,
                   &out->children[out->child_count++]);
        entry->leaf_count = b->layout->leaves.count - entry->first_leaf;
    } else {
        add_leaf(b, node, type, PART_WHOLE);
    }
    node->leaf_count = b->layout->leaves.count - node->first_leaf;
    return node;
}

static str key_of(arena *mem, str outer, const str *names, size_t depth) {
    strbuf key = {.mem = mem};
    strbuf_add(&key, outer);
    for (size_t i = 0; i < depth; i++) {
        strbuf_add(&key, names[i]);
        strbuf_char(&key, '\0');
    }
    return strbuf_str(&key);
}

static layout_column *add_fields(const builder *b, parquet_node *parent, const field_list *fields,
                                 str path, str key) {
    layout_column *columns = NEW_ARRAY(b->mem, layout_column, fields->count);
    for (size_t i = 0; i < fields->count; i++) {
        const schema_field *field = &fields->items[i];
        columns[i].type = field->type;
        if (holds_nothing(field->type)) continue;
        str name = field->physical_name.ptr ? field->physical_name : field->name;
        str shown = path.ptr ? str_format(b->mem, "%.*s.%.*s", STR_ARG(path), STR_ARG(field->name))
                             : field->name;
        parquet_node *node = add_column(b, parent, name, field->type, field->nullable, shown,
                                        key.ptr ? key_of(b->mem, key, &name, 1) : key, &columns[i]);
        node->has_id = b->layout->options.field_ids && field->id > 0;
        node->id = field->id;
    }
    return columns;
}

const layout_leaf *layout_find_leaf(const parquet_layout *layout, const column_ref *column) {
    const layout_column *found;
    char plain[256];
    str name = column->physical_names[0];
    if (column->depth == 1 && name.len < sizeof plain) {
        memcpy(plain, name.ptr, name.len);
        plain[name.len] = '\0';
        found = map_get(&layout->by_path, (str){plain, name.len + 1});
    } else {
        arena *scratch = arena_new();
        found = map_get(&layout->by_path,
                        key_of(scratch, STR(""), column->physical_names, column->depth));
        arena_free(scratch);
    }
    if (!found || type_is_nested(found->type)) return NULL;
    return &layout->leaves.items[found->node->first_leaf];
}

const parquet_layout *parquet_layout_new(arena *mem, const field_list *fields,
                                         const parquet_options *options) {
    parquet_layout *layout = NEW(mem, parquet_layout);
    *layout = (parquet_layout){.options = *options,
                               .root = {.name = STR("schema"),
                                        .physical = PHYSICAL_GROUP,
                                        .converted = CONVERTED_NONE,
                                        .children = NEW_ARRAY(mem, parquet_node, fields->count)},
                               .column_count = fields->count,
                               .by_path = {.mem = mem}};
    layout->columns = add_fields(&(builder){mem, layout}, &layout->root, fields, STR_NULL, STR(""));
    layout->root.leaf_count = layout->leaves.count;
    for (size_t i = 0; i < options->bloom_filters.count; i++) {
        const layout_leaf *leaf = layout_find_leaf(layout, &options->bloom_filters.items[i]);
        if (leaf && leaf->part == PART_WHOLE && leaf->staged != STAGED_BOOLEAN)
            layout->leaves.items[leaf - layout->leaves.items].has_bloom_filter = true;
    }
    return layout;
}

const char *parquet_codec_name(parquet_write_codec codec) {
    static const char *const NAMES[] = {"snappy", "uncompressed", "gzip", "lz4_raw", "zstd"};
    return NAMES[codec];
}

parquet_options parquet_table_options(arena *mem, const table_metadata *metadata,
                                      const table_schema *schema) {
    str version = str_trim(property_text(metadata, PROPERTY_PARQUET_VERSION));
    parquet_options options = {.field_ids = schema->mapping != MAPPING_NONE,
                               .delta_integers =
                                   str_is(version, "2") || str_has_prefix(version, STR("2."))};
    str codec = property_text(metadata, PROPERTY_COMPRESSION);
    if (str_is(codec, "none")) options.codec = WRITE_UNCOMPRESSED;
    if (str_is(codec, "lz4")) options.codec = WRITE_LZ4_RAW;
    for (parquet_write_codec each = WRITE_SNAPPY; each <= WRITE_ZSTD; each++)
        if (str_is(codec, parquet_codec_name(each))) options.codec = each;

    str named = property_text(metadata, PROPERTY_BLOOM_FILTER_COLUMNS);
    column_paths paths = {0};
    if (!named.ptr || !column_paths_parse(mem, named, &paths)) return options;
    for (size_t i = 0; i < paths.count; i++) {
        column_ref column;
        if (schema_find_column(mem, schema, paths.items[i].items, paths.items[i].count, &column))
            VEC_PUSH(mem, &options.bloom_filters, column);
    }
    return options;
}
