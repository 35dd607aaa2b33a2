#include "sql/spark/hash.h"

#include <math.h>
#include <xxhash.h>

enum { LONG_DECIMAL_DIGITS = 18 };

static uint32_t rotate(uint32_t bits, int by) {
    return bits << by | bits >> (32 - by);
}

static uint32_t murmur_step(uint32_t state, uint32_t word) {
    return rotate(state ^ rotate(word * 0xCC9E2D51, 15) * 0x1B873593, 13) * 5 + 0xE6546B64;
}

/* No library has this one: Spark takes each byte after the last word as a signed word of its own.
 */
static uint32_t murmur(uint32_t state, const void *data, size_t size) {
    const int8_t *bytes = data;
    size_t at = 0;
    for (uint32_t word; at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, bytes + at, sizeof word);
        state = murmur_step(state, word);
    }
    for (; at < size; at++) state = murmur_step(state, (uint32_t)(int32_t)bytes[at]);
    state ^= (uint32_t)size;
    state = (state ^ state >> 16) * 0x85EBCA6B;
    state = (state ^ state >> 13) * 0xC2B2AE35;
    return state ^ state >> 16;
}

static uint64_t hash_bytes(spark_hash_kind kind, uint64_t seed, const void *data, size_t size) {
    return kind == SPARK_MURMUR3 ? murmur((uint32_t)seed, data, size) : XXH64(data, size, seed);
}

/* As Java's BigInteger gives them: highest first, and no more than the value and its sign need. */
static uint64_t hash_wide_decimal(spark_hash_kind kind, uint64_t seed, int128 value) {
    int8_t bytes[sizeof value];
    size_t first = sizeof bytes;
    do {
        bytes[--first] = (int8_t)value;
        value >>= 8;
    } while (value != (bytes[first] < 0 ? -1 : 0));
    return hash_bytes(kind, seed, bytes + first, sizeof bytes - first);
}

uint64_t spark_hash(spark_hash_kind kind, uint64_t seed, const scalar *value, int precision) {
    switch (value->kind) {
    case TYPE_BOOLEAN: return hash_bytes(kind, seed, &(int32_t){value->boolean}, sizeof(int32_t));
    case TYPE_BYTE:
    case TYPE_SHORT:
    case TYPE_INTEGER:
    case TYPE_DATE:
        return hash_bytes(kind, seed, &(int32_t){(int32_t)value->integer}, sizeof(int32_t));
    case TYPE_FLOAT:
    case TYPE_DOUBLE: {
        double real = isnan(value->real) ? NAN
                      : value->real == 0 ? 0
                                         : value->real; /* one of each */
        if (value->kind == TYPE_DOUBLE) return hash_bytes(kind, seed, &real, sizeof real);
        return hash_bytes(kind, seed, &(float){(float)real}, sizeof(float));
    }
    case TYPE_DECIMAL:
        if (precision > LONG_DECIMAL_DIGITS) return hash_wide_decimal(kind, seed, value->decimal);
        return hash_bytes(kind, seed, &(int64_t){(int64_t)value->decimal}, sizeof(int64_t));
    case TYPE_STRING:
    case TYPE_BINARY: return hash_bytes(kind, seed, value->bytes.ptr, value->bytes.len);
    default: return hash_bytes(kind, seed, &value->integer, sizeof value->integer);
    }
}
