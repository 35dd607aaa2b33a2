/* Strings. Positions count characters, or bytes in a BINARY. */
#include "sql/spark/kernels/parts.h"

#include "base/account.h"

#include <stdlib.h>

static int64_t length_of(const scalar *value) {
    int64_t length = 0;
    for (size_t i = 0; i < value->bytes.len; i++)
        length += value->kind == TYPE_BINARY || (value->bytes.ptr[i] & 0xC0) != 0x80;
    return length;
}

/* The offset of a position, counted from 0, or of the end. */
static size_t offset_of(const scalar *value, int64_t position) {
    size_t at = 0;
    for (; at < value->bytes.len; at++)
        if ((value->kind == TYPE_BINARY || (value->bytes.ptr[at] & 0xC0) != 0x80) &&
            position-- <= 0)
            break;
    return at;
}

static silt_status substring(kernel_call *k) {
    const scalar *text = &k->args[0];
    int64_t position = (int32_t)k->args[1].integer, length = (int32_t)k->args[2].integer;
    int64_t start = position < 0 ? length_of(text) + position : position - (position > 0);
    size_t from = offset_of(text, start), to = offset_of(text, start + length);
    return give_text(k, str_slice(text->bytes, from, to > from ? to : from));
}

/* A text, its length to be, the padding, and whether that goes on the left. */
static silt_status pad(kernel_call *k) {
    const scalar *text = &k->args[0], *padding = &k->args[2];
    int64_t wanted = (int32_t)k->args[1].integer, missing = wanted - length_of(text),
            each = length_of(padding);
    if (missing <= 0 || each == 0)
        return give_text(k, str_slice(text->bytes, 0, offset_of(text, wanted)));
    if ((size_t)(missing / each) * padding->bytes.len > KERNEL_MOST_BYTES)
        return error_set(k->err, SILT_LIMIT, NULL,
                         "a padded string is longer than the limit of %zu MB",
                         KERNEL_MOST_BYTES >> 20);
    strbuf out = {.mem = k->mem};
    if (!k->args[3].integer) strbuf_add(&out, text->bytes);
    for (; missing >= each; missing -= each) strbuf_add(&out, padding->bytes);
    strbuf_add(&out, str_slice(padding->bytes, 0, offset_of(padding, missing)));
    if (k->args[3].integer) strbuf_add(&out, text->bytes);
    return give_text(k, strbuf_str(&out));
}

static silt_status locate(kernel_call *k) {
    scalar text = k->args[1];
    int64_t start = k->args[2].integer;
    if (start < 1 || k->args[0].bytes.len == 0) return give_long(k, start >= 1);
    size_t from = offset_of(&text, start - 1);
    ptrdiff_t found = str_find(str_skip(text.bytes, from), k->args[0].bytes);
    if (found < 0) return give_long(k, 0);
    text.bytes.len = from + (size_t)found;
    return give_long(k, length_of(&text) + 1);
}

/* Its matches may overlap. */
static silt_status substring_index(kernel_call *k) {
    str text = k->args[0].bytes, mark = k->args[1].bytes;
    int64_t count = (int32_t)k->args[2].integer, left = count < 0 ? -count : count;
    if (count == 0 || mark.len == 0) return give_text(k, STR(""));
    for (size_t i = 0; i + mark.len <= text.len; i++) {
        size_t at = count > 0 ? i : text.len - mark.len - i;
        if (!str_has_prefix(str_skip(text, at), mark) || --left > 0) continue;
        return give_text(k, count > 0 ? str_slice(text, 0, at) : str_skip(text, at + mark.len));
    }
    return give_text(k, text);
}

/* DuckDB's would keep a letter's accents with it. */
static silt_status reverse(kernel_call *k) {
    str rest = k->args[0].bytes;
    char *out = arena_bytes(k->mem, rest.len + 1);
    while (rest.len) {
        const char *start = rest.ptr;
        (void)kernel_take_character(&rest);
        memcpy(out + rest.len, start, (size_t)(rest.ptr - start));
    }
    return give_text(k, (str){out, k->args[0].bytes.len});
}

static silt_status levenshtein(kernel_call *k) {
    size_t width = (size_t)length_of(&k->args[1]) + k->args[1].bytes.len, last = 0;
    int64_t *costs = NEW_ARRAY(k->mem, int64_t, width + 1);
    for (str b = k->args[1].bytes; b.len; (void)kernel_take_character(&b)) {
        last++;
        costs[last] = (int64_t)last;
    }
    for (str a = k->args[0].bytes; a.len;) {
        uint32_t letter = kernel_take_character(&a);
        int64_t diagonal = costs[0]++;
        str b = k->args[1].bytes;
        for (size_t i = 1; i <= last; i++) {
            int64_t best = diagonal + (letter != kernel_take_character(&b));
            diagonal = costs[i];
            if (costs[i] + 1 < best) best = costs[i] + 1;
            costs[i] = costs[i - 1] + 1 < best ? costs[i - 1] + 1 : best;
        }
    }
    return give_long(k, costs[last]);
}

static silt_status soundex(kernel_call *k) {
    static const char codes[] =
        "01230127022455012623017202"; /* 7 for H and W, which part nothing */
    str text = k->args[0].bytes;
    int first = text.len ? kernel_digit_value(text.ptr[0]) - 10 : -1;
    if (first < 0 || first >= 26) return give_text(k, text);
    char sound[] = {(char)('A' + first), '0', '0', '0'}, last = codes[first];
    for (size_t i = 1, filled = 1; i < text.len && filled < sizeof sound; i++) {
        int letter = kernel_digit_value(text.ptr[i]) - 10;
        char code = (char)(letter < 0 || letter >= 26 ? '0' : codes[letter]);
        if (code == '7') continue;
        if (code != '0' && code != last) sound[filled++] = code;
        last = code;
    }
    return give_text(k, str_copy(k->mem, (str){sound, sizeof sound}));
}

/* Spells out the letters whose capital is more than one, since DuckDB maps one to one. */
static silt_status expand_upper(kernel_call *k) {
    static const struct {
        uint32_t first, last;
        const char *capitals; /* NULL for those that are refused */
    } letters[] = {{0xDF, 0xDF, "SS"},
                   {0x149, 0x149, "ʼN"},
                   {0x1F0, 0x1F0, "J\u030C"},
                   {0x390, 0x390, "Ι\u0308\u0301"},
                   {0x3B0, 0x3B0, "Υ\u0308\u0301"},
                   {0x587, 0x587, "ԵՒ"},
                   {0xFB00, 0xFB00, "FF"},
                   {0xFB01, 0xFB01, "FI"},
                   {0xFB02, 0xFB02, "FL"},
                   {0xFB03, 0xFB03, "FFI"},
                   {0xFB04, 0xFB04, "FFL"},
                   {0xFB05, 0xFB06, "ST"},
                   {0x1E96, 0x1E9A, NULL},
                   {0x1F50, 0x1F56, NULL},
                   {0x1F80, 0x1FFC, NULL},
                   {0xFB13, 0xFB17, NULL}};
    strbuf out = {.mem = k->mem};
    str rest = k->args[0].bytes, plain = rest;
    while (rest.len) {
        const char *start = rest.ptr;
        uint32_t code = kernel_take_character(&rest);
        for (size_t i = 0; code >= letters[0].first && i < COUNT_OF(letters); i++) {
            if (code < letters[i].first || code > letters[i].last) continue;
            if (!letters[i].capitals)
                return error_set(k->err, SILT_UNSUPPORTED, NULL,
                                 "upper cannot give Spark's capital of U+%04X", code);
            strbuf_add(&out, str_slice(plain, 0, (size_t)(start - plain.ptr)));
            strbuf_text(&out, letters[i].capitals);
            plain = rest;
        }
    }
    if (out.len) strbuf_add(&out, plain);
    return give_text(k, out.len ? strbuf_str(&out) : plain);
}

/* The account that runs the process, as for a Spark on this machine. */
static silt_status user_name(kernel_call *k) {
    str name = str_from(getenv("SPARK_USER"));
    if (!name.ptr) name = account_name(k->mem);
    if (name.ptr) return give_text(k, name);
    return error_set(
        k->err, SILT_ERROR, NULL,
        "current_user() has no value, since this account has no name. Set SPARK_USER.");
}

const spark_kernel text_kernels[] = {{"substring", "sll", KERNEL_TEXT, substring},
                                     {"subbytes", "sll", KERNEL_BYTES, substring},
                                     {"pad", "slsl", KERNEL_TEXT, pad},
                                     {"locate", "ssl", KERNEL_LONG, locate},
                                     {"substring_index", "ssl", KERNEL_TEXT, substring_index},
                                     {"reverse", "s", KERNEL_TEXT, reverse},
                                     {"levenshtein", "ss", KERNEL_LONG, levenshtein},
                                     {"soundex", "s", KERNEL_TEXT, soundex},
                                     {"expand_upper", "s", KERNEL_TEXT, expand_upper},
                                     {"user", "", KERNEL_TEXT, user_name},
                                     {0}};
