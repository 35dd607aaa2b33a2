/* thrift.h: reading Thrift's compact protocol. After a fault every read gives zero and every struct
 * ends, so a parser checks `fault` once, at its end. */
#pragma once

#include "parquet/format/metadata.h"

typedef enum {
    THRIFT_STOP,
    THRIFT_TRUE,
    THRIFT_FALSE,
    THRIFT_I8,
    THRIFT_I16,
    THRIFT_I32,
    THRIFT_I64,
    THRIFT_DOUBLE,
    THRIFT_BINARY,
    THRIFT_LIST,
    THRIFT_SET,
    THRIFT_MAP,
    THRIFT_STRUCT,
    THRIFT_UUID
} thrift_type;

typedef struct {
    const uint8_t *at, *end;
    parse_result fault;
} thrift_reader;

/* A field of a struct, or an element of a list. */
typedef struct {
    int id;
    thrift_type type;
    bool is_element;
} thrift_field;

thrift_reader thrift_open(str bytes);
void thrift_fail(thrift_reader *in);

/* Steps to a struct's next field, from a zeroed one. Its value must then be read or skipped. */
bool thrift_next(thrift_reader *in, thrift_field *field);

/* A value of another type than the one asked for is skipped, and reads as zero or absent. */
void thrift_skip(thrift_reader *in, thrift_field field);
bool thrift_bool(thrift_reader *in, thrift_field field);
int32_t thrift_i32(thrift_reader *in, thrift_field field);
int64_t thrift_i64(thrift_reader *in, thrift_field field);
str thrift_binary(thrift_reader *in, thrift_field field);
/* Whether a struct's fields follow. */
bool thrift_struct(thrift_reader *in, thrift_field field);
/* The number of elements that follow, which is at most the number of bytes left. */
size_t thrift_list(thrift_reader *in, thrift_field field, thrift_field *element);
/* The id of a union's member, whose value is skipped. */
int thrift_union(thrift_reader *in, thrift_field field);
