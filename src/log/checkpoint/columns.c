#include "log/checkpoint/columns.h"

#include "protocol/stats.h"

/* A MAP is from text to text here, and an ARRAY is of text. */
typedef struct member {
    const char *name; /* NULL ends a list */
    type_kind kind;
    const struct member *fields;
} member;

#define FIELD(name, kind)                                                                          \
    { name, TYPE_##kind, NULL }
#define END FIELD(NULL, VOID)

static const member VECTOR[] = {FIELD("storageType", STRING), FIELD("pathOrInlineDv", STRING),
                                FIELD("offset", INTEGER),     FIELD("sizeInBytes", INTEGER),
                                FIELD("cardinality", LONG),   END};
static const member ADD[] = {FIELD("path", STRING),
                             FIELD("partitionValues", MAP),
                             FIELD("size", LONG),
                             FIELD("modificationTime", LONG),
                             FIELD("dataChange", BOOLEAN),
                             FIELD("tags", MAP),
                             {"deletionVector", TYPE_STRUCT, VECTOR},
                             FIELD("baseRowId", LONG),
                             FIELD("defaultRowCommitVersion", LONG),
                             FIELD("clusteringProvider", STRING),
                             END};
static const member REMOVE[] = {FIELD("path", STRING),
                                FIELD("deletionTimestamp", LONG),
                                FIELD("dataChange", BOOLEAN),
                                FIELD("extendedFileMetadata", BOOLEAN),
                                FIELD("partitionValues", MAP),
                                FIELD("size", LONG),
                                {"deletionVector", TYPE_STRUCT, VECTOR},
                                FIELD("baseRowId", LONG),
                                FIELD("defaultRowCommitVersion", LONG),
                                END};
static const member FORMAT[] = {FIELD("provider", STRING), FIELD("options", MAP), END};
static const member METADATA[] = {FIELD("id", STRING),
                                  FIELD("name", STRING),
                                  FIELD("description", STRING),
                                  {"format", TYPE_STRUCT, FORMAT},
                                  FIELD("schemaString", STRING),
                                  FIELD("partitionColumns", ARRAY),
                                  FIELD("configuration", MAP),
                                  FIELD("createdTime", LONG),
                                  END};
static const member PROTOCOL[] = {
    FIELD("minReaderVersion", INTEGER), FIELD("minWriterVersion", INTEGER),
    FIELD("readerFeatures", ARRAY), FIELD("writerFeatures", ARRAY), END};
static const member TXN[] = {FIELD("appId", STRING), FIELD("version", LONG),
                             FIELD("lastUpdated", LONG), END};
static const member DOMAIN_METADATA[] = {FIELD("domain", STRING), FIELD("configuration", STRING),
                                         FIELD("removed", BOOLEAN), END};
static const member CHECKPOINT_METADATA[] = {FIELD("version", LONG), FIELD("tags", MAP), END};
static const member SIDECAR[] = {FIELD("path", STRING), FIELD("sizeInBytes", LONG),
                                 FIELD("modificationTime", LONG), FIELD("tags", MAP), END};

/* Parquet has no struct without fields. */
static void add_field(arena *mem, data_type *parent, str name, data_type *type) {
    if (type->kind == TYPE_VOID || (type->kind == TYPE_STRUCT && type->fields.count == 0)) return;
    VEC_PUSH(mem, &parent->fields,
             (schema_field){.name = name, .physical_name = name, .type = type, .nullable = true});
}

static data_type *struct_of(arena *mem, const member *members) {
    data_type *parent = type_new(mem, TYPE_STRUCT);
    for (const member *m = members; m->name; m++) {
        data_type *type = m->fields ? struct_of(mem, m->fields) : type_new(mem, m->kind);
        if (m->kind == TYPE_MAP) type->key = type_new(mem, TYPE_STRING);
        if (m->kind == TYPE_MAP || m->kind == TYPE_ARRAY)
            type->element = type_new(mem, TYPE_STRING);
        add_field(mem, parent, str_from(m->name), type);
    }
    return parent;
}

/* Bounds have their column's type, and null counts are integers. */
static data_type *stats_section(arena *mem, const field_list *fields, bool bounds) {
    data_type *section = type_new(mem, TYPE_STRUCT);
    for (const schema_field *f = fields->items; f < fields->items + fields->count; f++) {
        if (f->is_partition || f->type->kind == TYPE_VOID) continue;
        if (f->type->kind == TYPE_STRUCT)
            add_field(mem, section, f->physical_name, stats_section(mem, &f->type->fields, bounds));
        else if (!bounds) add_field(mem, section, f->physical_name, type_new(mem, TYPE_LONG));
        else if (stats_has_bounds(f->type)) add_field(mem, section, f->physical_name, f->type);
    }
    return section;
}

static void add_parsed_fields(arena *mem, data_type *add, const table_schema *schema) {
    data_type *stats = type_new(mem, TYPE_STRUCT), *partition = type_new(mem, TYPE_STRUCT);
    data_type *bounds = stats_section(mem, &schema->fields, true);
    add_field(mem, stats, STR("numRecords"), type_new(mem, TYPE_LONG));
    add_field(mem, stats, STR("minValues"), bounds);
    add_field(mem, stats, STR("maxValues"), bounds);
    add_field(mem, stats, STR("nullCount"), stats_section(mem, &schema->fields, false));
    add_field(mem, stats, STR("tightBounds"), type_new(mem, TYPE_BOOLEAN));
    add_field(mem, add, STR("stats_parsed"), stats);
    for (size_t i = 0; i < schema->partition_columns.count; i++) {
        const schema_field *f = fields_find(&schema->fields, schema->partition_columns.items[i]);
        if (!f->type->lacking.ptr) add_field(mem, partition, f->physical_name, f->type);
    }
    add_field(mem, add, STR("partitionValues_parsed"), partition);
}

static void add_action(arena *mem, data_type *row, action_kind kind, const member *members) {
    add_field(mem, row, str_from(action_key(kind)), struct_of(mem, members));
}

const data_type *checkpoint_row_type(arena *mem, const checkpoint_form *form) {
    data_type *row = type_new(mem, TYPE_STRUCT);
    add_action(mem, row, ACTION_ADD, ADD);
    data_type *add = row->fields.items[0].type;
    if (form->stats_as_json) add_field(mem, add, STR("stats"), type_new(mem, TYPE_STRING));
    if (form->stats_as_struct) add_parsed_fields(mem, add, form->schema);
    add_action(mem, row, ACTION_REMOVE, REMOVE);
    if (form->has_others) {
        add_action(mem, row, ACTION_METADATA, METADATA);
        add_action(mem, row, ACTION_PROTOCOL, PROTOCOL);
        add_action(mem, row, ACTION_TXN, TXN);
        add_action(mem, row, ACTION_DOMAIN, DOMAIN_METADATA);
    }
    if (form->is_v2) {
        add_action(mem, row, ACTION_CHECKPOINT_METADATA, CHECKPOINT_METADATA);
        add_action(mem, row, ACTION_SIDECAR, SIDECAR);
    }
    return row;
}
