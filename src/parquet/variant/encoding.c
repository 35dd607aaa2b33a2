#include "parquet/variant/encoding.h"

#include "base/bounds.h"
#include "parquet/decode/text.h"

enum { VERSION_MASK = 15 };

static bool take_numbers(byte_cursor *in, size_t count, size_t size, variant_numbers *out) {
    byte_cursor bytes;
    *out = (variant_numbers){in->at, size};
    return cursor_take(in, count * size, &bytes);
}

/* What follows the header byte. */
static bool read_table(str bytes, size_t count_size, size_t id_size, size_t offset_size,
                       variant_table *out) {
    byte_cursor in = cursor_over(str_skip(bytes, 1)), items;
    variant_numbers count;
    if (!take_numbers(&in, 1, count_size, &count)) return false;
    out->count = variant_number(count, 0);
    if (!take_numbers(&in, out->count, id_size, &out->ids) ||
        !take_numbers(&in, (size_t)out->count + 1, offset_size, &out->offsets) ||
        !cursor_take(&in, variant_number(out->offsets, out->count), &items))
        return false;
    out->items = (str){(const char *)items.at, cursor_left(&items)};
    out->size = bytes.len - cursor_left(&in);
    return true;
}

str variant_item(const variant_table *table, uint32_t position) {
    return str_slice(table->items, variant_number(table->offsets, position),
                     variant_number(table->offsets, (size_t)position + 1));
}

int variant_member_order(const void *a, const void *b) {
    return str_compare(((const variant_member *)a)->key, ((const variant_member *)b)->key);
}

bool variant_read_keys(str metadata, variant_table *out) {
    if (!metadata.len || (metadata.ptr[0] & VERSION_MASK) != VARIANT_VERSION) return false;
    size_t size = ((uint8_t)metadata.ptr[0] >> 6) + 1;
    if (!read_table(metadata, size, 0, size, out)) return false;
    bool is_ascii = text_is_ascii(out->items);
    for (uint32_t id = 0, start = variant_number(out->offsets, 0); id < out->count; id++) {
        uint32_t end = variant_number(out->offsets, (size_t)id + 1);
        if (end < start || end > out->items.len) return false;
        if (!is_ascii && !text_is_utf8(str_slice(out->items, start, end))) return false;
        start = end;
    }
    return true;
}

bool variant_read_container(str value, variant_table *out) {
    if (!value.len) return false;
    unsigned basic = value.ptr[0] & BASIC_MASK, header = (uint8_t)value.ptr[0] >> BASIC_BITS;
    size_t offset_size = (header & 3) + 1;
    if (basic == BASIC_ARRAY) return read_table(value, header & 4 ? 4 : 1, 0, offset_size, out);
    return basic == BASIC_OBJECT &&
           read_table(value, header & 16 ? 4 : 1, (header >> 2 & 3) + 1, offset_size, out);
}

typedef struct {
    const variant_table *keys;
    /* Items that overlap could make a few bytes stand for a vast value, so each byte counts once.
     */
    size_t unspent;
} checker;

static bool spend(checker *c, size_t size) {
    if (size > c->unspent) return false;
    c->unspent -= size;
    return true;
}

static bool check_primitive(checker *c, str value) {
    static const uint8_t sizes[] = {0, 0, 0, 1, 2, 4, 8, 8, 5, 9, 17,
                                    4, 8, 8, 4, 4, 4, 8, 8, 8, 16};
    _Static_assert(COUNT_OF(sizes) == VARIANT_UUID + 1, "one for each variant_primitive");
    unsigned id = (uint8_t)value.ptr[0] >> BASIC_BITS;
    bool is_short = (value.ptr[0] & BASIC_MASK) == BASIC_SHORT_STRING;
    byte_cursor in = cursor_over(value), body;
    in.at++;
    bool is_whole;
    if (is_short) is_whole = cursor_take(&in, id, &body);
    else if (id == VARIANT_BINARY || id == VARIANT_STRING) is_whole = cursor_take_sized(&in, &body);
    else is_whole = id < COUNT_OF(sizes) && cursor_take(&in, sizes[id], &body);
    if (!is_whole || !spend(c, value.len - cursor_left(&in))) return false;
    if (is_short || id == VARIANT_STRING)
        return text_is_utf8((str){(const char *)body.at, cursor_left(&body)});
    return id < VARIANT_DECIMAL4 || id > VARIANT_DECIMAL16 || *body.at <= DECIMAL_MAX_PRECISION;
}

static bool check_value(checker *c, str value, int depth) {
    if (!value.ptr || !value.len || depth > LIMIT_JSON_DEPTH) return false;
    if ((value.ptr[0] & BASIC_MASK) < BASIC_OBJECT) return check_primitive(c, value);
    variant_table table;
    if (!variant_read_container(value, &table) || !spend(c, table.size - table.items.len))
        return false;
    for (uint32_t i = 0; i < table.count; i++) {
        uint32_t offset = variant_number(table.offsets, i);
        if ((table.ids.size && variant_number(table.ids, i) >= c->keys->count) ||
            offset > table.items.len || !check_value(c, str_skip(table.items, offset), depth + 1))
            return false;
    }
    return true;
}

bool variant_is_sound(const variant_table *keys, str value) {
    return check_value(&(checker){keys, value.len}, value, 0);
}
