/* dictionary.h: the distinct values of a column chunk. They are told apart by their bits. */
#pragma once

#include "parquet/buffer.h"
#include "parquet/write/layout.h"

/* It is full at either; one more call of dictionary_index still keeps indexes within 16 bits. */
enum { DICTIONARY_ENTRIES = 32768, DICTIONARY_BYTES = 1 << 20 };

typedef struct {
    parquet_buffer plain; /* the entries, as their page holds them */
    parquet_buffer keys, slots;
    size_t count;
    int slot_bits; /* 0 while there are no slots */
} value_dictionary;

void dictionary_init(value_dictionary *d, const parquet_memory *memory);
void dictionary_clear(value_dictionary *d);
void dictionary_free(value_dictionary *d);

/* Gives the indexes of at most VECTOR_ROWS values, and enters those that are new. Not for booleans
 * or 16-byte integers. */
MUST_CHECK silt_status dictionary_index(value_dictionary *d, const layout_leaf *leaf,
                                        const void *values, size_t count, uint16_t *out,
                                        silt_error *err);
/* The inverse. Text holds until the dictionary next changes. */
void dictionary_values(const value_dictionary *d, staged_kind kind, const uint16_t *indexes,
                       size_t count, void *out);
