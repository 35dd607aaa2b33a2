#include "sql/escape.h"

/* Reads up to `most` digits in `base`, and returns how many there were. */
static size_t read_digits(str text, unsigned base, size_t most, uint32_t *value) {
    static const char digits[] = "0123456789abcdef";
    size_t count = 0;
    for (*value = 0; count < most && count < text.len; count++) {
        char c = text.ptr[count];
        const char *digit = memchr(digits, c >= 'A' && c <= 'F' ? c | 0x20 : c, base);
        if (!digit) break;
        *value = (*value * base) + (uint32_t)(digit - digits);
    }
    return count;
}

static void add_code_point(strbuf *out, uint32_t code) {
    static const unsigned char lead[] = {0x00, 0xC0, 0xE0, 0xF0};
    int tail = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    strbuf_char(out, (char)(lead[tail] | (code >> (6 * tail))));
    while (tail-- > 0) strbuf_char(out, (char)(0x80 | ((code >> (6 * tail)) & 0x3F)));
}

/* uXXXX, a surrogate pair of those, or UXXXXXXXX. Returns 0 for anything else. */
static size_t decode_unicode(strbuf *out, str text) {
    if ((text.ptr[0] | 0x20) != 'u') return 0;
    size_t width = text.ptr[0] == 'u' ? 4 : 8;
    uint32_t code = 0;
    if (read_digits(str_skip(text, 1), 16, width, &code) != width || code > 0x10FFFF) return 0;
    size_t used = 1 + width;
    uint32_t low = 0;
    if (code >> 10 == 0x36 && str_has_prefix(str_skip(text, used), STR("\\u")) &&
        read_digits(str_skip(text, used + 2), 16, 4, &low) == 4 && low >> 10 == 0x37) {
        code = 0x10000 + ((code & 0x3FF) << 10) + (low & 0x3FF);
        used += 6;
    }
    add_code_point(out, code);
    return used;
}

/* `pairs` lists each letter before what it stands for; any other character stands for itself. */
static size_t decode_letter(strbuf *out, char letter, str pairs) {
    size_t at = 0;
    while (at < pairs.len && pairs.ptr[at] != letter) at += 2;
    if (at < pairs.len) letter = pairs.ptr[at + 1];
    strbuf_char(out, letter);
    return 1;
}

size_t escape_decode_duckdb(strbuf *out, str text) {
    if (text.len == 0) return 0;
    uint32_t code = 0;
    size_t used = read_digits(text, 8, 3, &code);
    if (text.ptr[0] == 'x' && (used = read_digits(str_skip(text, 1), 16, 2, &code)) > 0) used++;
    if (used > 0) {
        strbuf_char(out, (char)code);
        return used;
    }
    used = decode_unicode(out, text);
    return used ? used : decode_letter(out, text.ptr[0], STR("b\bf\fn\nr\rt\t"));
}

size_t escape_decode_spark(strbuf *out, str text) {
    if (text.len == 0) return 0;
    uint32_t code = 0;
    if (read_digits(text, 8, 3, &code) == 3 && code < 0x80) {
        strbuf_char(out, (char)code);
        return 3;
    }
    if (text.ptr[0] == '%' || text.ptr[0] == '_') strbuf_char(out, '\\'); /* kept for LIKE */
    size_t used = decode_unicode(out, text);
    return used ? used : decode_letter(out, text.ptr[0], STR("0\0b\bn\nr\rt\tZ\032"));
}
