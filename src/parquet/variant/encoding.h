/* encoding.h: the bytes of Parquet's variants. Nothing here believes them. */
#pragma once

#include "parquet/decode/bytes.h"

enum { BASIC_PRIMITIVE, BASIC_SHORT_STRING, BASIC_OBJECT, BASIC_ARRAY };
enum { BASIC_BITS = 2, BASIC_MASK = 3, VARIANT_VERSION = 1 };

typedef enum {
    VARIANT_NULL,
    VARIANT_TRUE,
    VARIANT_FALSE,
    VARIANT_INT8,
    VARIANT_INT16,
    VARIANT_INT32,
    VARIANT_INT64,
    VARIANT_DOUBLE,
    VARIANT_DECIMAL4,
    VARIANT_DECIMAL8,
    VARIANT_DECIMAL16,
    VARIANT_DATE,
    VARIANT_TIMESTAMP,
    VARIANT_TIMESTAMP_NTZ,
    VARIANT_FLOAT,
    VARIANT_BINARY,
    VARIANT_STRING,
    VARIANT_TIME,
    VARIANT_TIMESTAMP_NANOS,
    VARIANT_TIMESTAMP_NTZ_NANOS,
    VARIANT_UUID
} variant_primitive;

/* Numbers of one to four bytes each. */
typedef struct {
    const uint8_t *bytes;
    size_t size;
} variant_numbers;

static inline uint32_t variant_number(variant_numbers numbers, size_t position) {
    uint32_t number = 0;
    for (size_t i = 0; i < numbers.size; i++)
        number |= (uint32_t)numbers.bytes[position * numbers.size + i] << 8 * i;
    return number;
}

/* The metadata, an object or an array: `count` items, which `offsets` places in `items`. */
typedef struct {
    uint32_t count;
    variant_numbers ids; /* an object's keys */
    variant_numbers offsets;
    str items;
    size_t size; /* of the whole */
} variant_table;

/* Checks all of the metadata. */
MUST_CHECK bool variant_read_keys(str metadata, variant_table *out);
/* Of a table whose offsets ascend, as the metadata's do. */
str variant_item(const variant_table *table, uint32_t position);
/* Checks all of a value, to any depth. */
MUST_CHECK bool variant_is_sound(const variant_table *keys, str value);
/* Checks only that the table of an object or array lies within `value`. */
MUST_CHECK bool variant_read_container(str value, variant_table *out);

/* A field of an object that is being written. Its table must list them in this order. */
typedef struct {
    str key;
    uint32_t id, offset;
} variant_member;
int variant_member_order(const void *a, const void *b); /* for qsort */
