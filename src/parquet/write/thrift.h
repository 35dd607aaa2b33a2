/* thrift.h: writing Thrift's compact protocol: `thrift_writer t = {.out = {.mem = mem}};` starts a
 * struct. Fields are put in rising order of id; an id of 0 puts the next element of a list. */
#pragma once

#include "parquet/format/thrift.h"

enum { THRIFT_DEPTH = 12 };

typedef struct {
    strbuf out;
    int last_id[THRIFT_DEPTH];
    size_t depth;
} thrift_writer;

void thrift_put_bool(thrift_writer *t, int id, bool value);
void thrift_put_i8(thrift_writer *t, int id, int value);
void thrift_put_i32(thrift_writer *t, int id, int32_t value);
void thrift_put_i64(thrift_writer *t, int id, int64_t value);
void thrift_put_binary(thrift_writer *t, int id, str value);
void thrift_put_list(thrift_writer *t, int id, thrift_type element, size_t count);
void thrift_put_empty(thrift_writer *t, int id); /* a struct without fields */
void thrift_begin(thrift_writer *t, int id);
void thrift_end(thrift_writer *t);
/* Ends the outermost struct. The bytes hold until the next one, which may start at once. */
str thrift_finish(thrift_writer *t);
