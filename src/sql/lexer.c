#include "sql/lexer.h"

#include "sql/escape.h"

/* The byte at `at`, or 0 past the end, so that looking ahead needs no bounds check. */
static unsigned char byte_at(str s, size_t at) {
    return at < s.len ? (unsigned char)s.ptr[at] : 0;
}

static bool is_digit(unsigned char c) {
    return c >= '0' && c <= '9';
}

static bool is_line_break(unsigned char c) {
    return c == '\n' || c == '\r';
}

static bool is_space(unsigned char c) {
    return c == ' ' || c == '\t' || c == '\f' || is_line_break(c);
}

/* DuckDB takes these for spaces: they come with SQL pasted from documents, as does a BOM. */
static size_t wide_space_length(str s, size_t at) {
    unsigned char a = byte_at(s, at);
    if (a < 0xC2) return 0;
    unsigned char b = byte_at(s, at + 1);
    unsigned char c = byte_at(s, at + 2);
    if (a == 0xC2) return b == 0xA0 ? 2 : 0;
    bool space = (a == 0xE2 && b == 0x80 && ((c >= 0x80 && c <= 0x8F) || c == 0xAF)) ||
                 (a == 0xE2 && b == 0x81 && (c == 0x9F || c == 0xA0)) ||
                 (a == 0xE3 && b == 0x80 && c == 0x80) || (a == 0xEF && b == 0xBB && c == 0xBF);
    return space ? 3 : 0;
}

static bool is_letter_at(str s, size_t at) {
    unsigned char c = byte_at(s, at);
    if (c >= 0x80) return wide_space_length(s, at) == 0;
    return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_';
}

/* Passes over white space and `--` comments. */
static size_t skip_blank(str s, size_t at) {
    for (;;) {
        unsigned char c = byte_at(s, at);
        size_t width = is_space(c) ? 1 : wide_space_length(s, at);
        if (width == 0 && (c != '-' || byte_at(s, at + 1) != '-')) return at;
        at += width;
        while (width == 0 && at < s.len && !is_line_break(byte_at(s, at))) at++;
    }
}

/* Each *_end function takes the start of a token or comment and returns its end: 0 if unclosed. */

static size_t block_comment_end(str s, size_t at) {
    size_t depth = 0;
    while (at + 1 < s.len) {
        bool opens = s.ptr[at] == '/' && s.ptr[at + 1] == '*';
        bool closes = s.ptr[at] == '*' && s.ptr[at + 1] == '/';
        at += opens || closes ? 2 : 1;
        if (opens) depth++;
        if (closes && --depth == 0) return at;
    }
    return 0;
}

static size_t quoted_end(str s, size_t at, bool backslashes) {
    char quote = s.ptr[at];
    for (at++; at < s.len; at++) {
        if (s.ptr[at] == quote && byte_at(s, at + 1) != (unsigned char)quote) return at + 1;
        if (s.ptr[at] == quote || (backslashes && s.ptr[at] == '\\')) at++;
    }
    return 0;
}

/* Two strings with a line break between them are one. Returns where the second starts, or 0. */
static size_t string_continuation(str s, size_t end) {
    size_t next = skip_blank(s, end);
    if (byte_at(s, next) != '\'') return 0;
    for (; end < next; end++)
        if (is_line_break(byte_at(s, end))) return next;
    return 0;
}

static size_t string_end(str s, size_t at, bool backslashes) {
    for (;;) {
        size_t end = quoted_end(s, at, backslashes);
        at = end ? string_continuation(s, end) : 0;
        if (at == 0) return end;
    }
}

static size_t word_end(str s, size_t at, bool dollars) {
    while (is_letter_at(s, at) || is_digit(byte_at(s, at)) || (dollars && byte_at(s, at) == '$'))
        at++;
    return at;
}

static size_t digits_end(str s, size_t at) {
    while (is_digit(byte_at(s, at)))
        at += byte_at(s, at + 1) == '_' && is_digit(byte_at(s, at + 2)) ? 2 : 1;
    return at;
}

static size_t number_end(str s, size_t at) {
    at = digits_end(s, at);
    if (byte_at(s, at) == '.' && byte_at(s, at + 1) != '.') at = digits_end(s, at + 1);
    if ((byte_at(s, at) | 0x20) != 'e') return at;
    size_t exponent = at + (byte_at(s, at + 1) == '+' || byte_at(s, at + 1) == '-' ? 2 : 1);
    return is_digit(byte_at(s, exponent)) ? digits_end(s, exponent) : at;
}

static size_t symbol_end(str s, size_t at) {
    static const char symbols[][4] = {"->>", "<=>", "::", ":=", "=>", "->",
                                      "<=",  ">=",  "<>", "!=", "==", "||"};
    if (s.ptr[at] == ',' || s.ptr[at] == '(' || s.ptr[at] == ')') return at + 1;
    for (size_t i = 0; i < COUNT_OF(symbols); i++)
        if (symbols[i][0] == s.ptr[at] && str_has_prefix(str_skip(s, at), str_from(symbols[i])))
            return at + strlen(symbols[i]);
    return at + 1;
}

static sql_token_kind scan_dollar(str s, size_t at, size_t *end) {
    if (is_digit(byte_at(s, at + 1))) {
        *end = digits_end(s, at + 1);
        return TOKEN_PARAMETER;
    }
    *end = word_end(s, at + 1, false);
    if (byte_at(s, *end) != '$') return *end > at + 1 ? TOKEN_PARAMETER : TOKEN_SYMBOL;
    str tag = str_slice(s, at, *end + 1);
    ptrdiff_t body = str_find(str_skip(s, at + tag.len), tag);
    *end = body < 0 ? 0 : at + (2 * tag.len) + (size_t)body;
    return TOKEN_STRING;
}

static sql_token_kind scan_token(str s, size_t at, size_t *end) {
    unsigned char c = byte_at(s, at);
    unsigned char next = byte_at(s, at + 1);
    if (is_digit(c) || (c == '.' && is_digit(next))) {
        *end = number_end(s, at);
        return TOKEN_NUMBER;
    }
    bool prefixed = next == '\'' && c != 0 && strchr("eExXbB", c) != NULL;
    if (c == '\'' || prefixed) {
        *end = string_end(s, at + prefixed, (c | 0x20) == 'e');
        return TOKEN_STRING;
    }
    if (is_letter_at(s, at)) {
        *end = word_end(s, at, true);
        return TOKEN_WORD;
    }
    switch (c) {
    case '"': *end = quoted_end(s, at, false); return TOKEN_QUOTED;
    case '`': *end = quoted_end(s, at, false); return TOKEN_BACKTICK;
    case '?': *end = digits_end(s, at + 1); return TOKEN_PARAMETER;
    case '$': return scan_dollar(s, at, end);
    default: *end = symbol_end(s, at); return TOKEN_SYMBOL;
    }
}

str sql_skip_space(str text) {
    size_t at = skip_blank(text, 0);
    while (byte_at(text, at) == '/' && byte_at(text, at + 1) == '*') {
        size_t end = block_comment_end(text, at);
        if (end == 0) break;
        at = skip_blank(text, end);
    }
    return str_skip(text, at);
}

static sql_token_kind scan_spark_number(str s, size_t at, size_t *end) {
    size_t digits = number_end(s, at);
    *end = word_end(s, digits, false);
    str suffix = str_slice(s, digits, *end);
    if (!memchr(s.ptr + at, '_', digits - at) &&
        (suffix.len == 0 || sql_word_in(suffix, "L S Y F D BD")))
        return TOKEN_NUMBER;
    /* A name may start with digits, as 1st does. */
    *end = word_end(s, at, false);
    if (*end > at) return TOKEN_WORD;
    *end = at + 1;
    return TOKEN_SYMBOL;
}

static sql_token_kind scan_spark_token(str s, size_t at, size_t *end) {
    unsigned char c = byte_at(s, at);
    unsigned char next = byte_at(s, at + 1);
    if (is_digit(c) || (c == '.' && is_digit(next))) return scan_spark_number(s, at, end);
    if (c == '\'' || c == '"') {
        *end = quoted_end(s, at, true);
        return TOKEN_SPARK_STRING;
    }
    if ((c | 0x20) == 'r' && (next == '\'' || next == '"')) {
        const char *close = memchr(s.ptr + at + 2, next, s.len - at - 2);
        *end = close ? (size_t)(close - s.ptr) + 1 : 0;
        return TOKEN_SPARK_STRING;
    }
    if (is_letter_at(s, at) || c == '$') {
        *end = word_end(s, at + 1, false);
        if (c != '$') return TOKEN_WORD;
        return *end > at + 1 ? TOKEN_PARAMETER : TOKEN_SYMBOL;
    }
    return scan_token(s, at, end);
}

static inline sql_token take_token(str *rest, bool is_spark) {
    str s = sql_skip_space(*rest);
    size_t end = 0;
    sql_token_kind kind = TOKEN_END;
    if (s.ptr && s.len > 0) {
        if (s.ptr[0] != '/' || byte_at(s, 1) != '*')
            kind = is_spark ? scan_spark_token(s, 0, &end) : scan_token(s, 0, &end);
        if (end == 0) {
            kind = TOKEN_UNCLOSED;
            end = s.len;
        }
    }
    *rest = str_skip(s, end);
    return (sql_token){kind, str_slice(s, 0, end)};
}

sql_token sql_next_token(str *rest) {
    return take_token(rest, false);
}

sql_token spark_next_token(str *rest) {
    return take_token(rest, true);
}

bool sql_token_is(sql_token token, const char *text) {
    return (token.kind == TOKEN_WORD || token.kind == TOKEN_SYMBOL) &&
           str_is_nocase(token.text, text);
}

bool sql_token_in(sql_token token, const char *choices) {
    if (token.kind != TOKEN_WORD && token.kind != TOKEN_SYMBOL) return false;
    while (*choices) {
        size_t length = 0;
        while (choices[length] && choices[length] != ' ') length++;
        if (length == token.text.len && str_eq_nocase(token.text, (str){choices, length}))
            return true;
        choices += length + (choices[length] == ' ');
    }
    return false;
}

bool sql_word_in(str word, const char *choices) {
    return sql_token_in((sql_token){TOKEN_WORD, word}, choices);
}

bool sql_token_is_name(sql_token token) {
    return token.kind == TOKEN_WORD || token.kind == TOKEN_QUOTED || token.kind == TOKEN_BACKTICK;
}

int sql_token_nesting(sql_token token) {
    if (token.kind != TOKEN_SYMBOL) return 0;
    unsigned char c = byte_at(token.text, 0);
    return (c == '(' || c == '[' || c == '{') - (c == ')' || c == ']' || c == '}');
}

static void add_unquoted(strbuf *out, str quoted, size_t (*decode_escape)(strbuf *, str)) {
    str body = {quoted.ptr + 1, quoted.len - 2};
    for (size_t at = 0; at < body.len; at++) {
        if (decode_escape && byte_at(body, at) == '\\') {
            at += decode_escape(out, str_skip(body, at + 1));
            continue;
        }
        unsigned char c = byte_at(body, at);
        strbuf_char(out, (char)c);
        if (c == byte_at(quoted, 0)) at++;
    }
}

static str string_value(arena *mem, str text) {
    if (text.ptr[0] == '$') {
        size_t tag = word_end(text, 1, false) + 1;
        return str_copy(mem, str_slice(text, tag, text.len - tag));
    }
    strbuf out = {.mem = mem};
    bool backslashes = (text.ptr[0] | 0x20) == 'e';
    size_t at = text.ptr[0] == '\'' ? 0 : 1;
    do {
        size_t end = quoted_end(text, at, backslashes);
        add_unquoted(&out, str_slice(text, at, end), backslashes ? escape_decode_duckdb : NULL);
        at = string_continuation(text, end);
    } while (at != 0);
    return strbuf_str(&out);
}

str sql_token_value(arena *mem, sql_token token) {
    if (token.kind == TOKEN_STRING) return string_value(mem, token.text);
    bool is_spark = token.kind == TOKEN_SPARK_STRING;
    if (is_spark && is_letter_at(token.text, 0))
        return str_copy(mem, str_slice(token.text, 2, token.text.len - 1));
    if (!is_spark && token.kind != TOKEN_QUOTED && token.kind != TOKEN_BACKTICK)
        return str_copy(mem, token.text);
    strbuf out = {.mem = mem};
    add_unquoted(&out, token.text, is_spark ? escape_decode_spark : NULL);
    return strbuf_str(&out);
}

static bool is_symbol(sql_token token, char symbol) {
    return token.kind == TOKEN_SYMBOL && byte_at(token.text, 0) == (unsigned char)symbol;
}

size_t sql_statement_length(str script) {
    str rest = script;
    for (sql_token token; (token = sql_next_token(&rest)).kind != TOKEN_END;)
        if (is_symbol(token, ';')) return script.len - rest.len;
    return 0;
}

/* Takes tokens up to a separator, and gives their span: absent if there were none. */
static str take_until(str *rest, char separator, bool outside_brackets) {
    str span = STR_NULL;
    ptrdiff_t depth = 0;
    for (sql_token token; (token = sql_next_token(rest)).kind != TOKEN_END;) {
        if (depth <= 0 && is_symbol(token, separator)) break;
        if (outside_brackets) depth += sql_token_nesting(token);
        if (!span.ptr) span.ptr = token.text.ptr;
        span.len = (size_t)(rest->ptr - span.ptr);
    }
    return span;
}

bool sql_next_statement(str *script, str *statement) {
    do {
        *statement = take_until(script, ';', false);
    } while (!statement->ptr && script->len > 0);
    return statement->ptr != NULL;
}

bool sql_next_item(str *list, str *item) {
    *item = take_until(list, ',', true);
    if (!item->ptr && list->len > 0) *item = str_slice(*list, 0, 0);
    return item->ptr != NULL;
}

bool sql_unwrap(str text, str *inside) {
    if (!is_symbol(sql_next_token(&text), '(')) return false;
    const char *start = text.ptr;
    str span = take_until(&text, ')', true);
    const char *end = span.ptr ? span.ptr + span.len : start;
    str tail = {end, (size_t)(text.ptr + text.len - end)};
    if (!is_symbol(sql_next_token(&tail), ')') || sql_next_token(&tail).kind != TOKEN_END)
        return false;
    *inside = span.ptr ? span : (str){start, 0};
    return true;
}

bool sql_constant(arena *mem, str text, str *value) {
    sql_token token = sql_next_token(&text);
    bool bracketed = is_symbol(token, '('); /* as a negative parameter arrives */
    if (bracketed) token = sql_next_token(&text);
    bool negative = sql_token_is(token, "-");
    if (negative || sql_token_is(token, "+")) {
        token = sql_next_token(&text);
        if (token.kind != TOKEN_NUMBER) return false;
    }
    if (token.kind != TOKEN_STRING && token.kind != TOKEN_NUMBER && !sql_token_is_name(token))
        return false;
    if (bracketed && !is_symbol(sql_next_token(&text), ')')) return false;
    if (sql_next_token(&text).kind != TOKEN_END) return false;
    *value = negative ? str_format(mem, "-%.*s", STR_ARG(token.text)) : sql_token_value(mem, token);
    return true;
}
