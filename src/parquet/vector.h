/* vector.h: a run of one column's values in memory, which the reader gives and the writer takes.
 * The layout is one that a columnar engine can use without a copy.
 *
 * By the column's type, `values` holds:
 *   BOOLEAN                      a byte each, 0 or 1
 *   BYTE to LONG, FLOAT, DOUBLE  the C type of that width
 *   DATE; both TIMESTAMPs        int32_t days; int64_t microseconds
 *   DECIMAL                      the unscaled integer, in vector_decimal_width bytes
 *   STRING (UTF-8), BINARY       vector_text
 *   VARIANT                      vector_text: Parquet's variant metadata, followed by the value
 *   ARRAY, MAP                   vector_span, into the children: the elements, or keys and values
 *   STRUCT, VOID                 nothing. A struct has a child for each field, NULL where it is.
 *
 * Ownership: a vector borrows everything. */
#pragma once

#include "protocol/schema.h"

enum { VECTOR_ROWS = 2048, VECTOR_INLINE_BYTES = 12 };

/* Short text lies in the value itself, padded with zeros. */
typedef union {
    struct {
        uint32_t length;
        char bytes[VECTOR_INLINE_BYTES];
    } inlined;
    struct {
        uint32_t length;
        char prefix[4];
        const char *bytes;
    } apart;
} vector_text;

typedef struct {
    uint64_t offset, length;
} vector_span;

typedef struct column_vector column_vector;
struct column_vector {
    size_t count;
    const uint64_t *validity; /* a set bit for each row that is not NULL; NULL if none is */
    const void *values;       /* a NULL row's value can be read, but means nothing */
    const column_vector *children;

    /* In place of `values`, a top-level primitive column may have an index into a dictionary for
     * each row. The dictionary's last entry is NULL, and NULL rows have its index. */
    const column_vector *dictionary;
    const uint32_t *indexes;
    uint64_t dictionary_id; /* stays the same for as long as the dictionary does, and no longer */
};

static inline size_t vector_decimal_width(int precision) {
    return precision <= 4 ? 2 : precision <= 9 ? 4 : precision <= 18 ? 8 : 16;
}

static inline bool vector_is_valid(const column_vector *vector, size_t row) {
    return !vector->validity || (vector->validity[row / 64] >> (row % 64) & 1);
}

static inline str vector_text_get(const vector_text *text) {
    size_t length = text->inlined.length;
    return (str){length <= VECTOR_INLINE_BYTES ? text->inlined.bytes : text->apart.bytes, length};
}

/* Long text is borrowed. */
static inline vector_text vector_text_of(str bytes) {
    vector_text text;
    memset(&text, 0, sizeof text);
    text.inlined.length = (uint32_t)bytes.len;
    if (bytes.len > VECTOR_INLINE_BYTES) {
        memcpy(text.apart.prefix, bytes.ptr, sizeof text.apart.prefix);
        text.apart.bytes = bytes.ptr;
    } else if (bytes.len) {
        memcpy(text.inlined.bytes, bytes.ptr, bytes.len);
    }
    return text;
}
