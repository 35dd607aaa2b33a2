#include "base/str.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>

static char lower(char c) {
    return (char)(c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c);
}

bool str_is(str s, const char *text) {
    return str_eq(s, str_from(text));
}

bool str_is_nocase(str s, const char *text) {
    return str_eq_nocase(s, str_from(text));
}

bool str_eq_nocase(str a, str b) {
    if (a.len != b.len) return false;
    for (size_t i = 0; i < a.len; i++)
        if (lower(a.ptr[i]) != lower(b.ptr[i])) return false;
    return true;
}

int str_compare(str a, str b) {
    size_t shared = a.len < b.len ? a.len : b.len;
    int order = shared ? memcmp(a.ptr, b.ptr, shared) : 0;
    return order ? order : (a.len > b.len) - (a.len < b.len);
}

int str_order(const void *a, const void *b) {
    return str_compare(*(const str *)a, *(const str *)b);
}

bool str_has_prefix(str s, str prefix) {
    if (!s.ptr) return prefix.len == 0;
    return s.len >= prefix.len && str_eq((str){s.ptr, prefix.len}, prefix);
}

bool str_has_prefix_nocase(str s, str prefix) {
    return s.len >= prefix.len && str_eq_nocase(str_slice(s, 0, prefix.len), prefix);
}

bool str_has_suffix(str s, str suffix) {
    if (!s.ptr) return suffix.len == 0;
    return s.len >= suffix.len && str_eq((str){s.ptr + s.len - suffix.len, suffix.len}, suffix);
}

ptrdiff_t str_find(str s, str needle) {
    const char *at = s.ptr && needle.ptr ? memmem(s.ptr, s.len, needle.ptr, needle.len) : NULL;
    return at ? at - s.ptr : -1;
}

ptrdiff_t str_find_last(str s, char c) {
    ptrdiff_t at = (ptrdiff_t)s.len - 1;
    while (at >= 0 && s.ptr[at] != c) at--;
    return at;
}

bool str_cut(str s, char separator, str *before, str *after) {
    const char *at = s.ptr ? memchr(s.ptr, separator, s.len) : NULL;
    size_t length = at ? (size_t)(at - s.ptr) : s.len;
    *before = str_slice(s, 0, length);
    *after = str_skip(s, at ? length + 1 : length);
    return at != NULL;
}

static bool is_space(char c) {
    return c == ' ' || (c >= '\t' && c <= '\r');
}

str str_trim(str s) {
    while (s.len && is_space(s.ptr[0])) s = str_skip(s, 1);
    while (s.len && is_space(s.ptr[s.len - 1])) s.len--;
    return s;
}

static bool is_continuation(char c) {
    return ((unsigned char)c & 0xC0) == 0x80;
}

/* The C library can only tell in a UTF-8 locale, which is the host program's to choose. */
bool str_is_utf8(str s) {
    static const uint32_t smallest[] = {0, 0x80, 0x800, 0x10000};
    for (size_t i = 0; i < s.len;) {
        unsigned char lead = (unsigned char)s.ptr[i++];
        if (lead < 0x80) continue;
        size_t more = lead >= 0xF0 ? 3 : lead >= 0xE0 ? 2 : 1;
        if (lead < 0xC0 || lead > 0xF4 || more > s.len - i) return false;
        uint32_t code = lead & (0x3FU >> more);
        for (size_t k = 0; k < more; k++, i++) {
            if (!is_continuation(s.ptr[i])) return false;
            code = code << 6 | ((unsigned char)s.ptr[i] & 0x3FU);
        }
        if (code < smallest[more] || code > 0x10FFFF || (code >> 11) == 0x1B) return false;
    }
    return true;
}

str str_clip(str s, size_t limit) {
    if (s.len <= limit) return s;
    while (limit && is_continuation(s.ptr[limit])) limit--;
    return str_slice(s, 0, limit);
}

bool str_to_int64(str s, int64_t *out) {
    bool negative = s.len && s.ptr[0] == '-';
    size_t i = s.len && (negative || s.ptr[0] == '+');
    if (i == s.len) return false;
    int64_t value = 0;
    for (; i < s.len; i++) {
        int digit = s.ptr[i] - '0';
        if (digit < 0 || digit > 9 || __builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, negative ? -digit : digit, &value))
            return false;
    }
    *out = value;
    return true;
}

bool str_to_bool(str s, bool *out) {
    if (!str_is_nocase(s, "true") && !str_is_nocase(s, "false")) return false;
    *out = lower(s.ptr[0]) == 't';
    return true;
}

static char *duplicate(arena *mem, str s) {
    char *copy = arena_bytes(mem, s.len + 1);
    if (s.len) memcpy(copy, s.ptr, s.len);
    copy[s.len] = '\0';
    return copy;
}

str str_copy(arena *mem, str s) {
    return s.ptr ? (str){duplicate(mem, s), s.len} : STR_NULL;
}

const char *str_cstr(arena *mem, str s) {
    return duplicate(mem, s);
}

str str_lower(arena *mem, str s) {
    char *copy = duplicate(mem, s);
    for (size_t i = 0; i < s.len; i++) copy[i] = lower(copy[i]);
    return (str){copy, s.len};
}

static char *reserve(strbuf *b, size_t more) {
    size_t needed = b->len + more + 1;
    if (needed > b->capacity) {
        size_t capacity = b->capacity ? b->capacity * 2 : 64;
        if (capacity < needed) capacity = needed;
        b->ptr = arena_grow(b->mem, b->ptr, b->capacity, capacity);
        b->capacity = capacity;
    }
    return b->ptr + b->len;
}

PRINTF_LIKE(2, 0) static void add_formatted(strbuf *b, const char *format, va_list args) {
    va_list again;
    va_copy(again, args);
    char *end = reserve(b, 0);
    int length = vsnprintf(end, b->capacity - b->len, format, args);
    assert(length >= 0);
    if ((size_t)length >= b->capacity - b->len)
        vsnprintf(reserve(b, (size_t)length), (size_t)length + 1, format, again);
    va_end(again);
    b->len += (size_t)length;
}

str str_format(arena *mem, const char *format, ...) {
    strbuf b = {.mem = mem};
    va_list args;
    va_start(args, format);
    add_formatted(&b, format, args);
    va_end(args);
    return strbuf_str(&b);
}

str str_join(arena *mem, const str *parts, size_t count, const char *separator) {
    strbuf b = {.mem = mem};
    for (size_t i = 0; i < count; i++) {
        if (i) strbuf_text(&b, separator);
        strbuf_add(&b, parts[i]);
    }
    return strbuf_str(&b);
}

static str_pair *find_pair(const str_pairs *pairs, str key) {
    for (size_t i = 0; i < pairs->count; i++)
        if (str_eq(pairs->items[i].key, key)) return &pairs->items[i];
    return NULL;
}

str str_pairs_get(const str_pairs *pairs, str key) {
    const str_pair *pair = find_pair(pairs, key);
    return pair ? pair->value : STR_NULL;
}

void str_pairs_set(arena *mem, str_pairs *pairs, str key, str value) {
    str_pair *pair = find_pair(pairs, key);
    if (pair) pair->value = value;
    else VEC_PUSH(mem, pairs, (str_pair){key, value});
}

bool str_pairs_remove(str_pairs *pairs, str key) {
    str_pair *pair = find_pair(pairs, key);
    if (!pair) return false;
    pairs->count--;
    memmove(pair, pair + 1, (size_t)(pairs->items + pairs->count - pair) * sizeof *pair);
    return true;
}

str_pairs str_pairs_copy(arena *mem, const str_pairs *pairs) {
    str_pairs copy = {0};
    for (size_t i = 0; i < pairs->count; i++) {
        str_pair pair = pairs->items[i];
        VEC_PUSH(mem, &copy, (str_pair){str_copy(mem, pair.key), str_copy(mem, pair.value)});
    }
    return copy;
}

void strbuf_add(strbuf *b, str s) {
    char *end = reserve(b, s.len);
    if (s.len) memcpy(end, s.ptr, s.len);
    b->len += s.len;
}

void strbuf_text(strbuf *b, const char *text) {
    strbuf_add(b, str_from(text));
}

void strbuf_char(strbuf *b, char c) {
    *reserve(b, 1) = c;
    b->len++;
}

void strbuf_format(strbuf *b, const char *format, ...) {
    va_list args;
    va_start(args, format);
    add_formatted(b, format, args);
    va_end(args);
}

str strbuf_str(const strbuf *b) {
    if (!b->ptr) return STR("");
    b->ptr[b->len] = '\0';
    return (str){b->ptr, b->len};
}
