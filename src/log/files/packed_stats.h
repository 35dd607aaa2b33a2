/* packed_stats.h: statistics without their keys. The files of a table repeat the same JSON around
 * different values, so that JSON is kept once, as a *shape*, and each file keeps its values alone,
 * with digits in four bits and without what they share with the first file of that shape.
 * Unpacking gives back the very bytes that were packed, whether or not they were JSON.
 *
 * Ownership: shapes live in the packer's arena. */
#pragma once

#include "base/map.h"

typedef struct stats_shape stats_shape;

/* Start with `{.shapes = {.mem = mem}}`. One thread uses a packer. */
typedef struct {
    map shapes;
    const stats_shape *last;
    strbuf key;
} stats_packer;

/* Writes at most `stats.len` bytes to `values`, and sets `*length`. Returns NULL for text that does
 * not pack: keep that as it is. */
const stats_shape *stats_pack(stats_packer *packer, str stats, char *values, size_t *length);
str stats_unpack(const stats_shape *shape, str values, arena *mem);
