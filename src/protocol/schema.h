/* schema.h: Delta's types, and the columns of a table.
 *
 * Ownership: everything lives in the arena that it was parsed or built in. A snapshot's schema is
 * shared, so change only what schema_copy returns. Names match without regard to case. */
#pragma once

#include "base/map.h"

typedef enum {
    TYPE_VOID, /* always NULL, and in no data file */
    TYPE_BOOLEAN,
    TYPE_BYTE,
    TYPE_SHORT,
    TYPE_INTEGER,
    TYPE_LONG,
    TYPE_FLOAT,
    TYPE_DOUBLE,
    TYPE_DECIMAL,
    TYPE_STRING,
    TYPE_BINARY,
    TYPE_DATE,
    TYPE_TIMESTAMP,     /* an instant */
    TYPE_TIMESTAMP_NTZ, /* a wall-clock time */
    TYPE_VARIANT,
    TYPE_STRUCT,
    TYPE_ARRAY,
    TYPE_MAP
} type_kind;

enum { DECIMAL_MAX_PRECISION = 38 };

typedef enum {
    UNIT_OF_NOTHING,
    UNIT_OF_YEARS,
    UNIT_OF_MONTHS,
    UNIT_OF_DAYS,
    UNIT_OF_HOURS,
    UNIT_OF_MINUTES,
    UNIT_OF_SECONDS
} interval_unit;
/* The fields of an interval type, as in DAY TO SECOND. Both are zero for any other type. */
typedef struct {
    uint8_t first, last; /* interval_unit */
} interval_fields;

typedef struct data_type data_type;

typedef struct {
    str name;
    data_type *type;
    bool nullable;
    str_pairs metadata; /* each value is JSON text; see field_get_text and its kin */
    /* Derived by schema_from_metadata and definition_finish; zero in a field being defined. */
    str physical_name; /* in data files, statistics and partition values; `name` if not mapped */
    int32_t id;        /* the Parquet field id, if columns are mapped */
    bool is_partition;
} schema_field;
typedef VEC(schema_field) field_list;

struct data_type {
    type_kind kind;
    int precision, scale; /* DECIMAL */
    int32_t max_length;   /* STRING: the n of VARCHAR(n) or CHAR(n), in characters; 0 if none */
    bool is_char;         /* STRING: CHAR(n), which is padded with spaces */
    field_list fields;    /* STRUCT */
    data_type *key;       /* MAP */
    data_type *element;   /* ARRAY's element, MAP's value */
    bool contains_null;   /* whether `element` may be NULL */
    /* Files hold these three as `kind`, but the log and SQL make more of them. */
    interval_fields interval; /* INTEGER: a count of months. LONG: of microseconds */
    str collation;            /* STRING: as in "spark.UTF8_LCASE"; absent if bytes are compared */
    str lacking;              /* BINARY: the log's name of a type that silt cannot read or write */
};

typedef enum { MAPPING_NONE, MAPPING_NAME, MAPPING_ID } column_mapping;

typedef struct {
    field_list fields; /* partition columns included, in the table's order */
    column_mapping mapping;
    str_list partition_columns; /* logical names, in folder order */
} table_schema;

/* Types. */

data_type *type_new(arena *mem, type_kind kind); /* `contains_null` starts true */
data_type *type_copy(arena *mem, const data_type *type);
bool type_is_nested(const data_type *type);                /* STRUCT, ARRAY or MAP */
bool type_contains(const data_type *type, type_kind kind); /* itself, or at any depth */
/* The first type in it, at any depth, that silt lacks; or NULL. */
const data_type *type_find_lacking(const data_type *type);
/* Whether a data file can be written for a column of this type, with none of its values lost. */
bool type_can_be_rewritten(const data_type *type);
/* VOID is in no file, so it can be in no array or map, and a struct needs another field. */
bool type_misplaces_void(const data_type *type);
bool type_ignores_case(const data_type *type); /* its collation is UTF8_LCASE */
/* Same shape and field names. Nullability, lengths and metadata are not compared. */
bool type_equal(const data_type *a, const data_type *b);
/* Whether type widening permits this change of one primitive type to another. */
bool type_can_widen(const data_type *from, const data_type *to);
/* As Spark prints it: "bigint", "varchar(5)", "array<struct<a:int>>". */
str type_name(arena *mem, const data_type *type);
/* A primitive type as the log spells it: "long", "decimal(10,2)". */
str type_log_name(arena *mem, const data_type *type);
MUST_CHECK bool type_from_log_name(str name, data_type *out);

/* Fields. */

#define FIELD_COMMENT "comment"
#define FIELD_DEFAULT "CURRENT_DEFAULT"              /* Spark SQL */
#define FIELD_GENERATED "delta.generationExpression" /* Spark SQL */
#define FIELD_INVARIANTS "delta.invariants"          /* read it with field_invariant */
#define FIELD_IDENTITY_START "delta.identity.start"
#define FIELD_IDENTITY_STEP "delta.identity.step"
#define FIELD_IDENTITY_HIGH_WATER_MARK "delta.identity.highWaterMark"
#define FIELD_IDENTITY_ALLOW_INSERT "delta.identity.allowExplicitInsert"
#define FIELD_TYPE_CHANGES "delta.typeChanges" /* present once a type in it was widened */
#define FIELD_PHYSICAL_NAME "delta.columnMapping.physicalName"
#define FIELD_ID "delta.columnMapping.id"

/* Appends `name`, in backticks unless it is a plain word. */
void name_quote_if_needed(strbuf *out, str name);
/* Whether Spark allows this column name only in a table that maps its columns. */
bool name_needs_mapping(str name);
str_list names_copy(arena *mem, const str_list *names);

schema_field field_copy(arena *mem, const schema_field *field);
map fields_by_name(arena *mem, const field_list *fields); /* keyed in lower case */
/* Calls `visit` on `fields`, then on the fields of every struct inside, until it fails. */
typedef silt_status (*fields_visitor)(void *context, const field_list *fields, silt_error *err);
MUST_CHECK silt_status fields_walk(const field_list *fields, fields_visitor visit, void *context,
                                   silt_error *err);
schema_field *fields_find(const field_list *fields, str name); /* NULL if there is none */
bool field_has(const schema_field *field, const char *key);
str field_get_text(arena *mem, const schema_field *field, const char *key); /* or absent */
MUST_CHECK bool field_get_int(const schema_field *field, const char *key, int64_t *out);
bool field_get_bool(const schema_field *field, const char *key);
/* Absent text removes the key. */
void field_set_text(arena *mem, schema_field *field, const char *key, str text);
void field_set_int(arena *mem, schema_field *field, const char *key, int64_t value);
void field_set_bool(arena *mem, schema_field *field, const char *key, bool value);
/* The Spark SQL condition of an old-style invariant; absent if the field has none. */
MUST_CHECK silt_status field_invariant(arena *mem, const schema_field *field, str *out,
                                       silt_error *err);

/* Schemas. */

table_schema *schema_copy(arena *mem, const table_schema *schema);
/* Whether any field, at any depth, has this metadata key. */
bool schema_has_metadata(const table_schema *schema, const char *key);
/* A `schemaString`. Most callers want schema_from_metadata, which also fills derived members. */
MUST_CHECK silt_status schema_parse(arena *mem, str json, table_schema **out, silt_error *err);
str schema_to_json(arena *mem, const table_schema *schema);
str field_to_json(arena *mem, const schema_field *field);

/* A column, or a field reached through structs alone: what statistics and predicates speak of.
 * It borrows from the schema, unless made by column_copy. */
typedef struct {
    const str *names, *physical_names;
    size_t depth;
    const data_type *type;
    bool is_partition;
    bool was_widened; /* older files hold a narrower type */
} column_ref;
typedef VEC(column_ref) column_list;

MUST_CHECK bool schema_find_column(arena *mem, const table_schema *schema, const str *names,
                                   size_t depth, column_ref *out);
/* Every column and struct field that is not itself a struct, in order. */
column_list schema_leaves(arena *mem, const table_schema *schema);
column_ref column_copy(arena *mem, const column_ref *column);
