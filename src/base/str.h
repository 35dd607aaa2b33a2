/* str.h: borrowed text that carries its length. A NULL `ptr` means "absent" (SQL NULL, JSON null),
 * which is not the same as empty. Every function that takes an arena returns text that also ends
 * in a NUL, so its `ptr` can be passed to C functions. Case is folded for ASCII only. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#include <string.h>

typedef struct {
    const char *ptr;
    size_t len;
} str;
typedef VEC(str) str_list;

typedef struct {
    str key, value;
} str_pair;
typedef VEC(str_pair) str_pairs; /* a small map that keeps its order */

#define STR(literal) ((str){"" literal, sizeof(literal) - 1})
#define STR_NULL ((str){NULL, 0})
#define STR_ARG(s) (int)(s).len, ((s).ptr ? (s).ptr : "") /* pairs with "%.*s" */

static inline str str_from(const char *text) {
    return (str){text, text ? strlen(text) : 0};
}
static inline bool str_eq(str a, str b) {
    return a.len == b.len && (a.len == 0 || memcmp(a.ptr, b.ptr, a.len) == 0);
}
static inline str str_slice(str s, size_t from, size_t to) {
    return (str){s.ptr ? s.ptr + from : NULL, to - from};
}
static inline str str_skip(str s, size_t count) {
    return str_slice(s, count, s.len);
}

bool str_is(str s, const char *text);
bool str_is_nocase(str s, const char *text);
bool str_eq_nocase(str a, str b);
int str_compare(str a, str b);               /* by bytes, which is UTF-8's order */
int str_order(const void *a, const void *b); /* str_compare, for qsort and bsearch */
bool str_has_prefix(str s, str prefix);
bool str_has_prefix_nocase(str s, str prefix);
bool str_has_suffix(str s, str suffix);
ptrdiff_t str_find(str s, str needle); /* -1 if it is not there */
ptrdiff_t str_find_last(str s, char c);
/* Splits at the first `separator`. Without one, returns false with all of `s` in `before`. */
bool str_cut(str s, char separator, str *before, str *after);
str str_trim(str s);
bool str_is_utf8(str s);
/* At most `limit` bytes, not ending inside a UTF-8 sequence. */
str str_clip(str s, size_t limit);

/* The whole text must be the value. */
MUST_CHECK bool str_to_int64(str s, int64_t *out);
MUST_CHECK bool str_to_bool(str s, bool *out); /* "true" or "false", in any case */

str str_copy(arena *mem, str s); /* absent stays absent */
const char *str_cstr(arena *mem, str s);
str str_lower(arena *mem, str s);
str str_format(arena *mem, const char *format, ...) PRINTF_LIKE(2, 3);
str str_join(arena *mem, const str *parts, size_t count, const char *separator);

str str_pairs_get(const str_pairs *pairs, str key); /* absent if there is no such key */
void str_pairs_set(arena *mem, str_pairs *pairs, str key, str value); /* borrows both */
bool str_pairs_remove(str_pairs *pairs, str key);
str_pairs str_pairs_copy(arena *mem, const str_pairs *pairs); /* copies the text too */

/* Text under construction: `strbuf b = {.mem = mem};`. */
typedef struct {
    arena *mem;
    char *ptr;
    size_t len, capacity;
} strbuf;

void strbuf_add(strbuf *b, str s);
void strbuf_text(strbuf *b, const char *text);
void strbuf_char(strbuf *b, char c);
void strbuf_format(strbuf *b, const char *format, ...) PRINTF_LIKE(2, 3);
/* Ends in a NUL, and is valid until `b` next grows. */
str strbuf_str(const strbuf *b);
