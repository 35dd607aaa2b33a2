#include "cli/outline.h"

#include <ctype.h>
#include <string.h>

static const char before_tables[] = " from join into table update using history detail optimize "
                                    "vacuum checkpoint restore truncate clone versions ";
static const char before_values[] = " select where and or not on by set having qualify when then "
                                    "else case distinct between like ilike in column ";
static const char not_aliases[] = " left right inner outer full cross natural version timestamp "
                                  "group order limit union values at ";

static bool is_among(text_value token, const char *words) {
    for (const char *word = words + 1; *word; word = strchr(word, ' ') + 1)
        if (strcspn(word, " ") == token.len && strncasecmp(word, token.ptr, token.len) == 0)
            return true;
    return false;
}

bool is_word_byte(char c) {
    return isalnum((unsigned char)c) || c == '_' || (unsigned char)c >= 0x80;
}

static bool is_quote(char c) {
    return c == '\'' || c == '"' || c == '`';
}

/* Past the closing quote; NULL if there is none. */
static const char *quote_end(const char *start) {
    const char *end = strchr(start + 1, *start);
    while (end && end[1] == *start) end = strchr(end + 2, *start);
    return end ? end + 1 : NULL;
}

/* A comment, a sign, or a name with all its dotted and quoted parts. It is empty at the end. */
static text_value token_at(const char *start) {
    start += strspn(start, " \t\r\n");
    if (strncmp(start, "--", 2) == 0) return (text_value){start, strcspn(start, "\n")};
    if (strncmp(start, "/*", 2) == 0) {
        const char *close = strstr(start + 2, "*/");
        return (text_value){start, close ? (size_t)(close + 2 - start) : strlen(start)};
    }
    const char *end = start;
    while (is_word_byte(*end) || is_quote(*end) || *end == '.') {
        const char *next = is_quote(*end) ? quote_end(end) : end + 1;
        end = next ? next : end + strlen(end);
    }
    return (text_value){start, (size_t)(end - start) + (end == start && *start)};
}

static text_value token_after(text_value token) {
    return token_at(token.ptr + token.len);
}

static bool is_comment(text_value token) {
    return token.len > 1 && (*token.ptr == '-' || *token.ptr == '/');
}

static bool is_name(text_value token) {
    return token.len && (is_word_byte(*token.ptr) || is_quote(*token.ptr));
}

/* Cuts the part of a name that is before `end` at its last dot or open quote. */
static void cut_name(outline *o, const char *start, const char *end) {
    const char *word = start;
    o->quote = 0;
    for (const char *at = start; at < end; at++) {
        if (o->quote ? *at == o->quote : is_quote(*at)) o->quote = o->quote ? 0 : *at;
        else if (!o->quote && *at == '.') word = at + 1;
    }
    o->qualifier = (text_value){start, word > start ? (size_t)(word - 1 - start) : 0};
    if (o->quote) word = (const char *)memchr(word, o->quote, (size_t)(end - word)) + 1;
    o->word = (text_value){word, (size_t)(end - word)};
}

static void add_table(outline *o, text_value name) {
    text_value next = token_after(name);
    if (o->table_count == OUTLINE_MOST_TABLES) return;
    if (is_among(next, " as ")) next = token_after(next);
    outline parts;
    cut_name(&parts, name.ptr, name.ptr + name.len);
    bool has_alias = is_name(next) && !is_among(next, not_aliases) &&
                     !is_among(next, before_tables) && !is_among(next, before_values);
    o->tables[o->table_count++] = (outline_table){name, has_alias ? next : parts.word};
}

static outline_wish wish_after(text_value token, bool in_from) {
    if (is_among(token, before_tables) || (in_from && *token.ptr == ',')) return WANTS_TABLE;
    if (is_among(token, before_values)) return WANTS_VALUE;
    return is_name(token) || strchr(");*", *token.ptr) ? WANTS_KEYWORD : WANTS_VALUE;
}

outline outline_read(const char *text, const char *cursor) {
    outline o = {.word = {cursor, 0}};
    outline_wish wish = WANTS_KEYWORD;
    bool in_from = false;
    for (text_value token = token_at(text); token.len; token = token_after(token)) {
        const char *end = token.ptr + token.len;
        bool is_before = token.ptr < cursor, at_cursor = is_before && cursor <= end;
        if (is_comment(token)) {
            if (at_cursor) return (outline){.wants = WANTS_NOTHING, .word = {cursor, 0}};
            continue;
        }
        if (*token.ptr == ';' && !is_before) break;
        if (*token.ptr == ';') o.table_count = 0;
        if (at_cursor && is_name(token)) {
            cut_name(&o, token.ptr, cursor);
            wish = WANTS_KEYWORD;
            continue;
        }
        if (wish == WANTS_TABLE && is_name(token)) add_table(&o, token);
        if (is_among(token, before_values) || strchr("();", *token.ptr)) in_from = false;
        in_from |= is_among(token, " from ");
        wish = wish_after(token, in_from);
        if (is_before) o.wants = wish;
    }
    if (o.quote == '\'' || (o.quote == '`' && is_among(o.qualifier, " delta parquet ")))
        o.wants = WANTS_PATH;
    return o;
}
