#include "parquet/format/thrift.h"

enum { MOST_DEPTH = 32, LONG_LIST = 15, UUID_BYTES = 16 };

thrift_reader thrift_open(str bytes) {
    const uint8_t *start = (const uint8_t *)(bytes.ptr ? bytes.ptr : "");
    return (thrift_reader){start, start + bytes.len, PARSED};
}

static void stop(thrift_reader *in, parse_result fault) {
    if (in->fault == PARSED) in->fault = fault;
    in->at = in->end;
}

void thrift_fail(thrift_reader *in) {
    stop(in, PARSED_DAMAGED);
}

static uint8_t take_byte(thrift_reader *in) {
    if (in->at < in->end) return *in->at++;
    stop(in, PARSED_TOO_SHORT);
    return 0;
}

static uint64_t take_varint(thrift_reader *in) {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        uint8_t byte = take_byte(in);
        value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80) return value;
    }
    thrift_fail(in);
    return 0;
}

static int64_t take_signed(thrift_reader *in) {
    uint64_t zigzag = take_varint(in);
    return (int64_t)((zigzag >> 1) ^ -(zigzag & 1));
}

static size_t within_input(thrift_reader *in, uint64_t count) {
    if (count <= (uint64_t)(in->end - in->at)) return count;
    stop(in, PARSED_TOO_SHORT);
    return 0;
}

static str take_bytes(thrift_reader *in, uint64_t count) {
    size_t length = within_input(in, count);
    in->at += length;
    return (str){(const char *)in->at - length, length};
}

static size_t take_list(thrift_reader *in, thrift_field *element) {
    uint8_t header = take_byte(in);
    *element = (thrift_field){.type = header & 15, .is_element = true};
    return within_input(in, header >> 4 == LONG_LIST ? take_varint(in) : header >> 4);
}

bool thrift_next(thrift_reader *in, thrift_field *field) {
    uint8_t header = take_byte(in);
    field->type = header & 15;
    if (field->type == THRIFT_STOP) return false;
    field->id = (int16_t)(header >> 4 ? field->id + (header >> 4) : take_signed(in));
    return true;
}

static void skip(thrift_reader *in, thrift_field field, int depth);

static void skip_map(thrift_reader *in, int depth) {
    size_t count = within_input(in, take_varint(in));
    uint8_t types = count ? take_byte(in) : 0;
    for (; count && !in->fault; count--) {
        skip(in, (thrift_field){.type = types >> 4, .is_element = true}, depth);
        skip(in, (thrift_field){.type = types & 15, .is_element = true}, depth);
    }
}

static void skip(thrift_reader *in, thrift_field field, int depth) {
    thrift_field inner = {0};
    if (depth > MOST_DEPTH) thrift_fail(in);
    switch (field.type) {
    case THRIFT_TRUE:
    case THRIFT_FALSE: take_bytes(in, field.is_element); break;
    case THRIFT_I8: take_byte(in); break;
    case THRIFT_I16:
    case THRIFT_I32:
    case THRIFT_I64: take_varint(in); break;
    case THRIFT_DOUBLE: take_bytes(in, sizeof(double)); break;
    case THRIFT_UUID: take_bytes(in, UUID_BYTES); break;
    case THRIFT_BINARY: take_bytes(in, take_varint(in)); break;
    case THRIFT_LIST:
    case THRIFT_SET:
        for (size_t n = take_list(in, &inner); n && !in->fault; n--) skip(in, inner, depth + 1);
        break;
    case THRIFT_MAP: skip_map(in, depth + 1); break;
    case THRIFT_STRUCT:
        while (thrift_next(in, &inner)) skip(in, inner, depth + 1);
        break;
    default: thrift_fail(in);
    }
}

void thrift_skip(thrift_reader *in, thrift_field field) {
    skip(in, field, 0);
}

static bool is_or_skip(thrift_reader *in, thrift_field field, thrift_type from, thrift_type to) {
    if (field.type >= from && field.type <= to) return true;
    thrift_skip(in, field);
    return false;
}

bool thrift_bool(thrift_reader *in, thrift_field field) {
    if (!is_or_skip(in, field, THRIFT_TRUE, THRIFT_FALSE)) return false;
    return (field.is_element ? take_byte(in) : field.type) == THRIFT_TRUE;
}

int64_t thrift_i64(thrift_reader *in, thrift_field field) {
    if (!is_or_skip(in, field, THRIFT_I8, THRIFT_I64)) return 0;
    return field.type == THRIFT_I8 ? (int8_t)take_byte(in) : take_signed(in);
}

int32_t thrift_i32(thrift_reader *in, thrift_field field) {
    int64_t value = thrift_i64(in, field);
    if (value >= INT32_MIN && value <= INT32_MAX) return (int32_t)value;
    thrift_fail(in);
    return 0;
}

str thrift_binary(thrift_reader *in, thrift_field field) {
    if (!is_or_skip(in, field, THRIFT_BINARY, THRIFT_BINARY)) return STR_NULL;
    return take_bytes(in, take_varint(in));
}

bool thrift_struct(thrift_reader *in, thrift_field field) {
    return is_or_skip(in, field, THRIFT_STRUCT, THRIFT_STRUCT);
}

size_t thrift_list(thrift_reader *in, thrift_field field, thrift_field *element) {
    *element = (thrift_field){0};
    return is_or_skip(in, field, THRIFT_LIST, THRIFT_SET) ? take_list(in, element) : 0;
}

int thrift_union(thrift_reader *in, thrift_field field) {
    thrift_field member = {0};
    if (!thrift_struct(in, field)) return 0;
    while (thrift_next(in, &member)) thrift_skip(in, member);
    return member.id;
}
