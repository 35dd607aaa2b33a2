#include "engine/plan_tokens.h"

#include <ctype.h>
#include <stdlib.h>

/* Reading a filter recurses into its brackets. */
enum { MOST_DEPTH = 200 };

static bool is_blank(const char *from, const char *to) {
    while (from < to && *from == ' ') from++;
    return from == to;
}

bool span_from_text(arena *mem, str text, token_span *out) {
    VEC(plan_token) tokens = {0};
    size_t open[MOST_DEPTH];
    size_t depth = 0;
    const char *end = text.ptr + text.len;
    const char *read_to = text.ptr;
    for (sql_token token; (token = sql_next_token(&text)).kind != TOKEN_END;) {
        /* DuckDB prints no comments, so what looks like one is part of a name. */
        if (token.kind == TOKEN_UNCLOSED || !is_blank(read_to, token.text.ptr)) return false;
        read_to = token.text.ptr + token.text.len;
        VEC_PUSH(mem, &tokens, (plan_token){token, 1});
        int nesting = sql_token_nesting(token);
        if ((nesting > 0 && depth == MOST_DEPTH) || (nesting < 0 && depth == 0)) return false;
        if (nesting > 0) open[depth++] = tokens.count - 1;
        if (nesting < 0) {
            depth--;
            tokens.items[open[depth]].width = tokens.count - open[depth];
        }
    }
    *out = (token_span){tokens.items, tokens.count};
    return depth == 0 && is_blank(read_to, end);
}

str span_text(token_span s) {
    if (s.count == 0) return STR("");
    str last = s.at[s.count - 1].token.text;
    const char *start = s.at[0].token.text.ptr;
    return (str){start, (size_t)(last.ptr - start) + last.len};
}

token_span span_skip(token_span s, size_t count) {
    return (token_span){count ? s.at + count : s.at, s.count - count};
}

bool span_take(token_span *s, const char *tokens) {
    size_t taken = 0;
    str rest = str_from(tokens);
    for (bool more = true; more; taken++) {
        str wanted;
        more = str_cut(rest, ' ', &wanted, &rest);
        if (taken == s->count || !str_eq(s->at[taken].token.text, wanted)) return false;
    }
    *s = span_skip(*s, taken);
    return true;
}

bool span_take_group(token_span *s, token_span *inside) {
    if (s->count == 0 || !sql_token_is(s->at->token, "(")) return false;
    size_t width = s->at->width;
    *inside = (token_span){s->at + 1, width - 2};
    *s = span_skip(*s, width);
    return true;
}

token_span span_unwrap(token_span s) {
    for (token_span rest = s, inside; span_take_group(&rest, &inside) && rest.count == 0;)
        rest = s = inside;
    return s;
}

static size_t find(token_span s, const char *word) {
    size_t i = 0;
    while (i < s.count && !str_is(s.at[i].token.text, word)) i += s.at[i].width;
    return i;
}

bool span_take_until(token_span *s, const char *separator, token_span *before) {
    if (s->count == 0) return false;
    size_t found = find(*s, separator);
    *before = (token_span){s->at, found};
    *s = span_skip(*s, found < s->count ? found + 1 : found);
    return true;
}

bool span_has(token_span s, const char *word) {
    return find(s, word) < s.count;
}

bool span_time_type(token_span s, type_kind *out) {
    if (span_take(&s, "DATE")) *out = TYPE_DATE;
    else if (span_take(&s, "TIMESTAMP WITH TIME ZONE")) *out = TYPE_TIMESTAMP;
    else if (span_take(&s, "TIMESTAMP")) *out = TYPE_TIMESTAMP_NTZ;
    else return false;
    return s.count == 0;
}

/* Printable bytes stand for themselves, and the others are \xHH. */
static bool unescape_blob(arena *mem, str text, str *out) {
    strbuf bytes = {.mem = mem};
    for (size_t i = 0; i < text.len; i++) {
        char byte = text.ptr[i];
        if (byte == '\\') {
            if (text.len - i < 4 || text.ptr[i + 1] != 'x') return false;
            const char digits[] = {text.ptr[i + 2], text.ptr[i + 3], '\0'};
            if (!isxdigit((unsigned char)digits[0]) || !isxdigit((unsigned char)digits[1]))
                return false;
            byte = (char)strtol(digits, NULL, 16);
            i += 3;
        }
        strbuf_char(&bytes, byte);
    }
    *out = bytes.len ? strbuf_str(&bytes) : STR("");
    return true;
}

static bool is_spelled(token_span s, const char *name) {
    return span_take(&s, name) && s.count == 0;
}

/* Such as BIGINT or DECIMAL(9, 2), with nothing after it. */
static bool is_type_name(token_span s) {
    type_kind kind;
    token_span arguments;
    if (span_time_type(s, &kind)) return true;
    if (s.count == 0 || s.at->token.kind != TOKEN_WORD) return false;
    s = span_skip(s, 1);
    return s.count == 0 || (span_take_group(&s, &arguments) && s.count == 0);
}

/* '...', or '...'::TYPE. */
static bool quoted_constant(arena *mem, token_span s, const data_type *type, scalar *out) {
    str text = sql_token_value(mem, s.at->token);
    token_span cast = span_skip(s, 1);
    if (type->kind == TYPE_STRING) return cast.count == 0 && scalar_parse(type, text, out);
    if (!span_take(&cast, "::")) return false;
    if (type->kind == TYPE_BINARY)
        return is_spelled(cast, "BLOB") && unescape_blob(mem, text, &text) &&
               scalar_parse(type, text, out);
    type_kind kind = is_spelled(cast, "FLOAT") ? TYPE_FLOAT : TYPE_DOUBLE;
    if (!is_spelled(cast, "FLOAT") && !is_spelled(cast, "DOUBLE") && !span_time_type(cast, &kind))
        return false;
    return kind == type->kind && scalar_parse(type, text, out);
}

bool span_constant(arena *mem, token_span s, const data_type *type, scalar *out) {
    if (s.count == 0) return false;
    if (s.at->token.kind == TOKEN_STRING)
        return s.at->token.text.ptr[0] == '\'' && quoted_constant(mem, s, type, out);
    token_span cast = s;
    if (is_spelled(s, "NULL") || (span_take(&cast, "NULL ::") && is_type_name(cast))) {
        *out = scalar_null(type);
        return true;
    }
    if (type->kind == TYPE_BOOLEAN)
        return (is_spelled(s, "true") || is_spelled(s, "false")) &&
               scalar_parse(type, span_text(s), out);
    /* A FLOAT prints as 0.1, so a number means what it does in the column's own type. */
    token_span digits = s;
    span_take(&digits, "-");
    return type->kind >= TYPE_BYTE && type->kind <= TYPE_DECIMAL && digits.count == 1 &&
           digits.at->token.kind == TOKEN_NUMBER && scalar_parse(type, span_text(s), out);
}
