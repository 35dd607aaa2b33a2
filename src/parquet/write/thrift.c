#include "parquet/write/thrift.h"

#include <assert.h>

static void put_varint(thrift_writer *t, uint64_t value) {
    for (; value >= 0x80; value >>= 7) strbuf_char(&t->out, (char)(value | 0x80));
    strbuf_char(&t->out, (char)value);
}

static void put_zigzag(thrift_writer *t, int64_t value) {
    put_varint(t, (uint64_t)value << 1 ^ (uint64_t)(value >> 63));
}

static void put_field(thrift_writer *t, int id, thrift_type type) {
    if (id == 0) return;
    int step = id - t->last_id[t->depth];
    assert(step > 0);
    strbuf_char(&t->out, (char)((step <= 15 ? step << 4 : 0) | (int)type));
    if (step > 15) put_zigzag(t, id);
    t->last_id[t->depth] = id;
}

void thrift_put_bool(thrift_writer *t, int id, bool value) {
    if (id) put_field(t, id, value ? THRIFT_TRUE : THRIFT_FALSE);
    else strbuf_char(&t->out, value ? THRIFT_TRUE : THRIFT_FALSE);
}

void thrift_put_i8(thrift_writer *t, int id, int value) {
    put_field(t, id, THRIFT_I8);
    strbuf_char(&t->out, (char)value);
}

void thrift_put_i32(thrift_writer *t, int id, int32_t value) {
    put_field(t, id, THRIFT_I32);
    put_zigzag(t, value);
}

void thrift_put_i64(thrift_writer *t, int id, int64_t value) {
    put_field(t, id, THRIFT_I64);
    put_zigzag(t, value);
}

void thrift_put_binary(thrift_writer *t, int id, str value) {
    put_field(t, id, THRIFT_BINARY);
    put_varint(t, value.len);
    strbuf_add(&t->out, value);
}

void thrift_put_list(thrift_writer *t, int id, thrift_type element, size_t count) {
    put_field(t, id, THRIFT_LIST);
    strbuf_char(&t->out, (char)((count < 15 ? count : 15) << 4 | element));
    if (count >= 15) put_varint(t, count);
}

void thrift_begin(thrift_writer *t, int id) {
    put_field(t, id, THRIFT_STRUCT);
    assert(t->depth + 1 < THRIFT_DEPTH);
    t->last_id[++t->depth] = 0;
}

void thrift_end(thrift_writer *t) {
    strbuf_char(&t->out, THRIFT_STOP);
    t->depth--;
}

void thrift_put_empty(thrift_writer *t, int id) {
    thrift_begin(t, id);
    thrift_end(t);
}

str thrift_finish(thrift_writer *t) {
    assert(t->depth == 0);
    strbuf_char(&t->out, THRIFT_STOP);
    str bytes = strbuf_str(&t->out);
    t->out.len = 0;
    t->last_id[0] = 0;
    return bytes;
}
