#include "cli/complete.h"

#include "cli/dot_command.h"
#include "cli/terminal.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_LISTED = 100 };

/* The words of Delta's statements. DuckDB is asked for its own. */
static const char *const delta_keywords[] = {
    "CLONE",       "CONVERT", "DEEP",     "DELTA",     "DETAIL",       "DRY",     "FILEFORMAT",
    "FSCK",        "HISTORY", "OPTIMIZE", "OVERWRITE", "PIN_SNAPSHOT", "PURGE",   "READ_ONLY",
    "REORG",       "REPAIR",  "RESTORE",  "RETAIN",    "RETENTION",    "SHALLOW", "TBLPROPERTIES",
    "TIMESTAMPTZ", "UNSET",   "VERSIONS", "ZORDER",
};

typedef struct {
    const char *prefix;
    size_t prefix_len;
    bool upper_case; /* how the user is typing keywords */
    char **found;
    size_t count;
} candidates;

static bool is_word_byte(char c) {
    return isalnum((unsigned char)c) || c == '_' || (unsigned char)c >= 0x80;
}

typedef enum { WORD_AS_IT_IS, WORD_KEYWORD, WORD_NAME } word_kind;

static void spell(buffer *out, const candidates *c, text_value word, word_kind kind) {
    bool plain = true;
    for (size_t i = 0; kind == WORD_NAME && i < word.len; i++) plain &= is_word_byte(word.ptr[i]);
    if (!plain) buffer_add(out, "\"", 1);
    for (size_t i = 0; i < word.len; i++) {
        char letter = word.ptr[i];
        if (kind == WORD_KEYWORD)
            letter = (char)(c->upper_case ? toupper(letter) : tolower(letter));
        if (letter == '"') buffer_add(out, &letter, 1);
        buffer_add(out, &letter, 1);
    }
    if (!plain) buffer_add(out, "\"", 1);
}

static void offer(candidates *c, text_value word, word_kind kind) {
    if (!word.len || word.len < c->prefix_len ||
        strncasecmp(word.ptr, c->prefix, c->prefix_len) != 0)
        return;
    buffer spelled = {0}, safe = {0};
    spell(&spelled, c, word, kind);
    terminal_escape(&safe, spelled.ptr, spelled.len);
    buffer_free(&spelled);
    c->found = memory_checked(reallocarray(c->found, c->count + 1, sizeof *c->found));
    c->found[c->count++] = safe.ptr;
}

static void offer_word(candidates *c, const char *word, word_kind kind) {
    offer(c, (text_value){word, strlen(word)}, kind);
}

/* Offers the first column of a query. One that fails offers nothing. */
static void offer_query(candidates *c, silt_session *session, const char *sql, word_kind kind) {
    silt_result *result;
    silt_error error;
    if (silt_run(session, sql, NULL, 0, &result, &error) != SILT_OK) return;
    text_rows rows;
    text_rows_open(&rows, result, SILT_VALUES_TEXT);
    while (text_rows_next(&rows)) offer(c, text_rows_get(&rows, 0), kind);
    text_rows_close(&rows, &error);
    silt_result_free(result);
}

/* Whether the word before `word` is one that a table's name follows. */
static bool follows_table_keyword(const char *line, const char *word) {
    static const char *const before[] = {"from",    "join",   "into",     "table",  "update",
                                         "history", "detail", "optimize", "vacuum", "timeline"};
    while (word > line && isspace((unsigned char)word[-1])) word--;
    const char *start = word;
    while (start > line && is_word_byte(start[-1])) start--;
    size_t len = (size_t)(word - start);
    for (size_t i = 0; i < COUNT_OF(before); i++)
        if (strlen(before[i]) == len && strncasecmp(start, before[i], len) == 0) return true;
    return false;
}

static void offer_members(candidates *c, silt_session *session, const char *line) {
    const char *dot = c->prefix - 1, *start = dot;
    while (start > line && (is_word_byte(start[-1]) || start[-1] == '.')) start--;
    buffer sql = {0};
    buffer_add(&sql, "SHOW TABLES FROM ", strlen("SHOW TABLES FROM "));
    buffer_add(&sql, start, (size_t)(dot - start));
    offer_query(c, session, sql.ptr, WORD_NAME);
    buffer_free(&sql);
}

static void gather(candidates *c, silt_session *session, const char *line) {
    if (c->prefix == line + 1 && *line == '.') {
        for (size_t i = 0; dot_command_name(i); i++)
            offer_word(c, dot_command_name(i) + 1, WORD_AS_IT_IS);
        return;
    }
    if (c->prefix > line && c->prefix[-1] == '.') {
        offer_members(c, session, line);
        return;
    }
    bool wants_table = follows_table_keyword(line, c->prefix);
    if (!wants_table && c->prefix_len == 0) return;
    offer_query(c, session, "SHOW TABLES", WORD_NAME);
    if (c->prefix_len == 0) return;
    offer_query(c, session, "SHOW DATABASES", WORD_NAME);
    if (wants_table && c->count) return;
    offer_query(c, session, "SELECT keyword_name FROM duckdb_keywords()", WORD_KEYWORD);
    for (size_t i = 0; i < COUNT_OF(delta_keywords); i++)
        offer_word(c, delta_keywords[i], WORD_KEYWORD);
}

static int compare_words(const void *a, const void *b) {
    return strcasecmp(*(char *const *)a, *(char *const *)b);
}

static void sort_and_merge(candidates *c) {
    qsort(c->found, c->count, sizeof *c->found, compare_words);
    size_t kept = 1;
    for (size_t i = 1; i < c->count; i++) {
        if (compare_words(&c->found[i], &c->found[kept - 1]) == 0) free(c->found[i]);
        else c->found[kept++] = c->found[i];
    }
    c->count = kept;
}

static void list(const candidates *c) {
    size_t window = terminal_width(stderr), column = window;
    for (size_t i = 0; i < c->count && i < MOST_LISTED; i++) {
        size_t width;
        terminal_fit(c->found[i], strlen(c->found[i]), SIZE_MAX, &width);
        bool wraps = column + 2 + width >= window;
        fprintf(stderr, "%s%s", wraps ? "\n" : "  ", c->found[i]);
        column = wraps ? width : column + 2 + width;
    }
    if (c->count > MOST_LISTED) fprintf(stderr, "\nand %zu more", c->count - MOST_LISTED);
    fputc('\n', stderr);
}

/* Puts in what all candidates share, or lists them if that adds nothing. */
static unsigned char apply(EditLine *editor, const candidates *c) {
    char *first = c->found[0];
    const char *last = c->found[c->count - 1];
    size_t shared = 0;
    while (first[shared] && strncasecmp(first + shared, last + shared, 1) == 0) shared++;
    while (shared && (first[shared] & 0xC0) == 0x80) shared--;
    if (c->count > 1 && shared <= c->prefix_len) {
        list(c);
        return CC_REDISPLAY;
    }
    int typed = 0; /* libedit counts in characters */
    for (size_t i = 0; i < c->prefix_len; i++) typed += (c->prefix[i] & 0xC0) != 0x80;
    first[shared] = '\0';
    el_deletestr(editor, typed);
    el_insertstr(editor, first);
    return CC_REFRESH;
}

unsigned char complete_word(EditLine *editor, silt_session *session) {
    const LineInfo *line = el_line(editor);
    candidates c = {.prefix = line->cursor};
    while (c.prefix > line->buffer && is_word_byte(c.prefix[-1])) c.prefix--;
    c.prefix_len = (size_t)(line->cursor - c.prefix);
    c.upper_case = c.prefix_len && isupper((unsigned char)*c.prefix);
    gather(&c, session, line->buffer);
    if (c.count == 0) return CC_REFRESH_BEEP;

    sort_and_merge(&c);
    unsigned char outcome = apply(editor, &c);
    for (size_t i = 0; i < c.count; i++) free(c.found[i]);
    free(c.found);
    return outcome;
}
