/* Open addressing, in a table that is at most a quarter full. A slot holds an index plus one. */
#include "parquet/write/dictionary.h"

#include "parquet/write/encodings.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define GOLDEN UINT64_C(0x9E3779B97F4A7C15)

/* Short text is its two words. Long text has its hash for the second, and is compared in `plain`.
 */
typedef struct {
    uint64_t words[2];
    size_t offset;
} text_key;

void dictionary_init(value_dictionary *d, const parquet_memory *memory) {
    parquet_buffer empty = {.memory = memory};
    *d = (value_dictionary){.plain = empty, .keys = empty, .slots = empty};
}

void dictionary_clear(value_dictionary *d) {
    d->plain.size = d->keys.size = d->slots.size = d->count = 0;
    d->slot_bits = 0;
}

void dictionary_free(value_dictionary *d) {
    buffer_free(&d->plain);
    buffer_free(&d->keys);
    buffer_free(&d->slots);
}

static inline uint64_t hash_number(uint64_t bits) {
    return (bits ^ bits >> 32) * GOLDEN;
}

static inline uint64_t hash_words(const uint64_t *words) {
    return hash_number(words[0] * GOLDEN + words[1]);
}

static inline uint64_t number_at(const void *values, size_t width, size_t i) {
    return width == 4 ? ((const uint32_t *)values)[i] : ((const uint64_t *)values)[i];
}

/* So that `more` new entries leave it at most half full. */
static silt_status make_room(value_dictionary *d, staged_kind kind, size_t more, silt_error *err) {
    size_t wanted = 4 * d->count + 2 * more;
    if (d->slot_bits && wanted <= (size_t)1 << d->slot_bits) return SILT_OK;
    d->slot_bits = bits_needed(wanted | 8);
    size_t mask = ((size_t)1 << d->slot_bits) - 1;
    TRY(buffer_renew(&d->slots, (mask + 1) * sizeof(uint16_t), err));
    uint16_t *slots = memset(d->slots.bytes, 0, d->slots.size);
    for (size_t i = 0; i < d->count; i++) {
        uint64_t hash = kind == STAGED_TEXT
                            ? hash_words(((const text_key *)d->keys.bytes)[i].words)
                            : hash_number(number_at(d->plain.bytes, staged_width(kind), i));
        size_t at = hash >> (64 - d->slot_bits);
        while (slots[at]) at = (at + 1) & mask;
        slots[at] = (uint16_t)(i + 1);
    }
    return SILT_OK;
}

__attribute__((always_inline)) static inline void
index_numbers(value_dictionary *d, size_t width, const void *values, size_t count, uint16_t *out) {
    uint16_t *slots = (uint16_t *)d->slots.bytes;
    uint8_t *entries = d->plain.bytes;
    size_t mask = ((size_t)1 << d->slot_bits) - 1, known = d->count;
    int shift = 64 - d->slot_bits;
    for (size_t i = 0; i < count; i++) {
        uint64_t value = number_at(values, width, i);
        size_t at = hash_number(value) >> shift;
        while (slots[at] && number_at(entries, width, slots[at] - 1U) != value)
            at = (at + 1) & mask;
        if (!slots[at]) {
            memcpy(entries + known * width, &value, width);
            slots[at] = (uint16_t)++known;
        }
        out[i] = (uint16_t)(slots[at] - 1);
    }
    d->count = known;
    d->plain.size = known * width;
}

static silt_status index_texts(value_dictionary *d, const layout_leaf *leaf,
                               const vector_text *texts, size_t count, uint16_t *out,
                               silt_error *err) {
    TRY(buffer_reserve(&d->keys, count * sizeof(text_key), err));
    uint16_t *slots = (uint16_t *)d->slots.bytes;
    text_key *keys = (text_key *)d->keys.bytes;
    size_t mask = ((size_t)1 << d->slot_bits) - 1;
    int shift = 64 - d->slot_bits;
    for (size_t i = 0; i < count; i++) {
        const vector_text *text = &texts[i];
        size_t length = text->inlined.length;
        uint64_t words[2];
        memcpy(words, text, sizeof words);
        if (length > VECTOR_INLINE_BYTES) words[1] = XXH3_64bits(text->apart.bytes, length);
        size_t at = hash_words(words) >> shift;
        for (; slots[at]; at = (at + 1) & mask) {
            const text_key *key = &keys[slots[at] - 1];
            if (key->words[0] == words[0] && key->words[1] == words[1] &&
                (length <= VECTOR_INLINE_BYTES ||
                 memcmp(d->plain.bytes + key->offset, text->apart.bytes, length) == 0))
                break;
        }
        if (!slots[at]) {
            keys[d->count] = (text_key){{words[0], words[1]}, d->plain.size + sizeof(uint32_t)};
            slots[at] = (uint16_t)++d->count;
            TRY(encode_plain(leaf, text, 1, &d->plain, err));
        }
        out[i] = (uint16_t)(slots[at] - 1);
    }
    d->keys.size = d->count * sizeof *keys;
    return SILT_OK;
}

silt_status dictionary_index(value_dictionary *d, const layout_leaf *leaf, const void *values,
                             size_t count, uint16_t *out, silt_error *err) {
    TRY(make_room(d, leaf->staged, count, err));
    if (leaf->staged == STAGED_TEXT) return index_texts(d, leaf, values, count, out, err);
    TRY(buffer_reserve(&d->plain, count * staged_width(leaf->staged), err));
    if (staged_width(leaf->staged) == 4) index_numbers(d, 4, values, count, out);
    else index_numbers(d, 8, values, count, out);
    return SILT_OK;
}

void dictionary_values(const value_dictionary *d, staged_kind kind, const uint16_t *indexes,
                       size_t count, void *out) {
    for (size_t i = 0; i < count; i++) {
        if (kind == STAGED_TEXT) {
            const text_key *key = (const text_key *)d->keys.bytes + indexes[i];
            ((vector_text *)out)[i] = vector_text_of(
                (str){(const char *)d->plain.bytes + key->offset, (uint32_t)key->words[0]});
        } else if (staged_width(kind) == 4) {
            ((uint32_t *)out)[i] = ((const uint32_t *)d->plain.bytes)[indexes[i]];
        } else {
            ((uint64_t *)out)[i] = ((const uint64_t *)d->plain.bytes)[indexes[i]];
        }
    }
}
