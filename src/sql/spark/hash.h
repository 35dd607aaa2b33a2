/* hash.h: Spark's hash() and xxhash64(), which take values one by one, each seeded by the last. */
#pragma once

#include "protocol/scalar.h"

typedef enum { SPARK_MURMUR3, SPARK_XXHASH64 } spark_hash_kind;
enum { SPARK_HASH_SEED = 42 };

/* `value` is not NULL, and `precision` is its type's if it is a decimal. Murmur3 has 32 bits. */
uint64_t spark_hash(spark_hash_kind kind, uint64_t seed, const scalar *value, int precision);
