#include "cli/complete.h"

#include "cli/dot_command.h"
#include "cli/names.h"
#include "cli/outline.h"
#include "cli/terminal.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    MOST_LISTED = 100,
    MOST_OPENED = 20, /* tables whose logs are read for columns, when the statement names none */
};

/* The words of Delta's statements. DuckDB is asked for its own. */
static const char *const delta_keywords[] = {
    "CLONE",      "CONVERT",   "DEEP",          "DELTA",       "DETAIL",     "DRY",
    "FILEFORMAT", "FSCK",      "HISTORY",       "OPTIMIZE",    "OVERWRITE",  "PIN_SNAPSHOT",
    "PURGE",      "READ_ONLY", "REORG",         "REPAIR",      "RESTORE",    "RETAIN",
    "RETENTION",  "SHALLOW",   "TBLPROPERTIES", "TIMESTAMPTZ", "UNSET",      "VERSIONS",
    "ZORDER",     "ERASE",     "MAINTAIN",      "WAREHOUSE",   "PERSISTENT", "MACROS",
};

typedef struct {
    silt_session *session;
    outline at;
    word_list found; /* as they would be typed */
} candidates;

typedef enum { WORD_AS_IT_IS, WORD_KEYWORD, WORD_FUNCTION, WORD_NAME } word_kind;

static void spell(buffer *out, const candidates *c, const char *word, word_kind kind) {
    if (kind == WORD_NAME && c->at.quote) buffer_add_quoted(out, word, c->at.quote);
    else if (kind == WORD_NAME) names_spell(c->session, out, word);
    else buffer_add_text(out, word);
    if (kind != WORD_KEYWORD && kind != WORD_FUNCTION) return;
    bool upper_case = c->at.word.len && isupper((unsigned char)*c->at.word.ptr);
    for (char *letter = out->ptr; *letter; letter++)
        *letter = (char)(upper_case ? toupper(*letter) : tolower(*letter));
    if (kind == WORD_FUNCTION) buffer_add_text(out, "(");
}

static void keep(candidates *c, buffer *spelled) {
    buffer safe = {0};
    terminal_escape(&safe, spelled->ptr, spelled->len);
    words_add(&c->found, safe.ptr, safe.len);
    buffer_free(&safe);
    buffer_free(spelled);
}

static void offer(candidates *c, const char *word, word_kind kind) {
    if (!*word || strncasecmp(word, c->at.word.ptr, c->at.word.len) != 0) return;
    buffer spelled = {0};
    spell(&spelled, c, word, kind);
    keep(c, &spelled);
}

/* Runs `start` followed by `rest`. A query that fails gives nothing. */
static word_list ask(const candidates *c, const char *start, text_value rest) {
    buffer sql = {0};
    buffer_add_text(&sql, start);
    if (rest.len) buffer_add(&sql, rest.ptr, rest.len);
    word_list words = {0};
    silt_error ignored;
    if (!shell_interrupted()) names_query(c->session, sql.ptr, &words, &ignored);
    buffer_free(&sql);
    return words;
}

/* Offers every `step`th word, starting at `first`, and frees them all. */
static void offer_column(candidates *c, word_list words, size_t first, size_t step,
                         word_kind kind) {
    for (size_t i = first; i < words.count; i += step) offer(c, words.items[i], kind);
    words_free(&words);
}

static void offer_query(candidates *c, const char *sql, word_kind kind) {
    offer_column(c, ask(c, sql, (text_value){0}), 0, 1, kind);
}

static void offer_keywords(candidates *c) {
    if (c->at.quote) return;
    offer_query(c, "SELECT keyword_name FROM duckdb_keywords()", WORD_KEYWORD);
    for (size_t i = 0; i < COUNT_OF(delta_keywords); i++) offer(c, delta_keywords[i], WORD_KEYWORD);
}

static void offer_functions(candidates *c, bool of_tables) {
    static const char *const queries[] = {"SELECT DISTINCT function_name FROM duckdb_functions() "
                                          "WHERE function_type IN ('scalar', 'aggregate', 'macro')",
                                          "SELECT DISTINCT function_name FROM duckdb_functions() "
                                          "WHERE function_type IN ('table', 'table_macro')"};
    if (!c->at.quote) offer_query(c, queries[of_tables], WORD_FUNCTION);
}

static void offer_tables(candidates *c) {
    if (c->at.qualifier.len) {
        offer_column(c, ask(c, "SHOW TABLES FROM ", c->at.qualifier), 0, 1, WORD_NAME);
        if (!memchr(c->at.qualifier.ptr, '.', c->at.qualifier.len))
            offer_column(c, ask(c, "SHOW SCHEMAS IN ", c->at.qualifier), 1, 3, WORD_NAME);
        return;
    }
    offer_query(c, "SHOW TABLES", WORD_NAME);
    if (c->at.word.len) offer_query(c, "SHOW DATABASES", WORD_NAME);
}

/* Looking into a pipe would use it up, a URL may be a long download, and a file that cannot be
 * read would abort the transaction. */
static bool is_safe_to_describe(const candidates *c, text_value table) {
    size_t quoted = table.len > 1 && strchr("'\"", *table.ptr);
    char *path = memory_checked(strndup(table.ptr + quoted, table.len - 2 * quoted));
    struct stat info;
    bool is_file = stat(path, &info) == 0 && !S_ISDIR(info.st_mode);
    bool safe = is_file ? S_ISREG(info.st_mode) && !silt_in_transaction(c->session)
                        : !quoted || (*table.ptr == '"' && !strpbrk(path, "/*"));
    free(path);
    return safe;
}

static void offer_columns_of(candidates *c, text_value table) {
    enum { DESCRIBE_COLUMNS = 6 };
    if (is_safe_to_describe(c, table))
        offer_column(c, ask(c, "DESCRIBE FROM ", table), 0, DESCRIBE_COLUMNS, WORD_NAME);
}

/* Before FROM has been typed. In a transaction, looking at a table would fix its version. */
static void offer_columns_of_any(candidates *c) {
    if (silt_in_transaction(c->session) || !c->at.word.len) return;
    word_list tables = ask(c, "SHOW TABLES", (text_value){0});
    for (size_t i = 0; tables.count <= MOST_OPENED && i < tables.count; i++) {
        buffer name = {0};
        buffer_add_quoted(&name, tables.items[i], '"');
        offer_columns_of(c, (text_value){name.ptr, name.len});
        buffer_free(&name);
    }
    words_free(&tables);
}

static void offer_columns(candidates *c) {
    text_value only = c->at.qualifier;
    bool known = false;
    for (size_t i = 0; i < c->at.table_count; i++) {
        outline_table table = c->at.tables[i];
        if (only.len &&
            (only.len != table.alias.len || strncasecmp(only.ptr, table.alias.ptr, only.len) != 0))
            continue;
        known = true;
        offer_columns_of(c, table.name);
    }
    if (!known && only.len) offer_columns_of(c, only);
    else if (!known) offer_columns_of_any(c);
}

static void offer_paths(candidates *c) {
    c->at.wants = WANTS_PATH;
    text_value *word = &c->at.word;
    size_t folder_len = word->len;
    while (folder_len && word->ptr[folder_len - 1] != '/') folder_len--;
    buffer folder = {0};
    shell_expand_path(&folder, word->ptr, folder_len);
    size_t kept = 0;
    for (size_t i = 0; i < folder.len; i += 1 + (folder.ptr[i] == c->at.quote))
        folder.ptr[kept++] = folder.ptr[i];
    folder.ptr[kept] = '\0';
    *word = (text_value){word->ptr + folder_len, word->len - folder_len};
    DIR *listing = opendir(folder.len ? folder.ptr : ".");
    buffer_free(&folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        const char *name = entry->d_name;
        if (word->len ? *name != *word->ptr : *name == '.') continue;
        buffer spelled = {0};
        buffer_reserve(&spelled, 0);
        for (const char *letter = name; *letter; letter++) {
            if (*letter == c->at.quote) buffer_add(&spelled, letter, 1);
            buffer_add(&spelled, letter, 1);
        }
        if (strncmp(spelled.ptr, word->ptr, word->len) != 0) {
            buffer_free(&spelled);
            continue;
        }
        struct stat info;
        if (fstatat(dirfd(listing), name, &info, 0) == 0 && S_ISDIR(info.st_mode))
            buffer_add_text(&spelled, "/");
        keep(c, &spelled);
    }
    if (listing) closedir(listing);
}

/* What fits the place comes first, and the rest is offered only if nothing of that matches. */
static void gather_for_sql(candidates *c) {
    bool started = c->at.word.len > 0, qualified = c->at.qualifier.len > 0;
    switch (c->at.wants) {
    case WANTS_NOTHING: return;
    case WANTS_PATH: offer_paths(c); return;
    case WANTS_TABLE:
        offer_tables(c);
        if (c->found.count || qualified || !started) return;
        offer_functions(c, true);
        break;
    case WANTS_VALUE:
        offer_columns(c);
        if (!c->found.count && (started || qualified)) offer_tables(c);
        if (c->found.count || qualified || !started) return;
        offer_functions(c, false);
        break;
    case WANTS_KEYWORD:
        if (started || qualified) offer_tables(c);
        if (started && !qualified) offer_keywords(c);
        if (!c->found.count && (started || qualified)) offer_columns(c);
        return;
    }
    offer_keywords(c);
}

static void gather_for_command(candidates *c, const char *line, const char *cursor) {
    size_t name_len = strcspn(line, " \t");
    if (cursor <= line + name_len) {
        c->at = (outline){.word = {line, (size_t)(cursor - line)}};
        for (size_t i = 0; dot_command_name(i); i++) offer(c, dot_command_name(i), WORD_AS_IT_IS);
        return;
    }
    c->at = outline_read(line + name_len, cursor);
    switch (c->at.wants == WANTS_PATH ? DOT_TAKES_FILE : dot_command_takes(line, name_len)) {
    case DOT_TAKES_OTHER: break;
    case DOT_TAKES_TABLE: offer_tables(c); break;
    case DOT_TAKES_MODE:
        for (size_t i = 0; output_mode_name(i); i++) offer(c, output_mode_name(i), WORD_AS_IT_IS);
        break;
    case DOT_TAKES_FILE: {
        const char *start = c->at.quote ? c->at.word.ptr : cursor;
        while (!c->at.quote && !isspace((unsigned char)start[-1])) start--;
        c->at.word = (text_value){start, (size_t)(cursor - start)};
        offer_paths(c);
    }
    }
}

static int compare_words(const void *a, const void *b) {
    const char *x = *(char *const *)a, *y = *(char *const *)b;
    return strcasecmp(x, y) ? strcasecmp(x, y) : strcmp(x, y);
}

static void sort_and_merge(candidates *c) {
    qsort(c->found.items, c->found.count, sizeof *c->found.items, compare_words);
    size_t kept = 1;
    for (size_t i = 1; i < c->found.count; i++) {
        if (strcmp(c->found.items[i], c->found.items[kept - 1]) == 0) free(c->found.items[i]);
        else c->found.items[kept++] = c->found.items[i];
    }
    c->found.count = kept;
}

static void list(const candidates *c) {
    size_t window = terminal_width(stderr), column = window;
    for (size_t i = 0; i < c->found.count && i < MOST_LISTED; i++) {
        size_t width;
        terminal_fit(c->found.items[i], strlen(c->found.items[i]), SIZE_MAX, &width);
        bool wraps = column + 2 + width >= window;
        fprintf(stderr, "%s%s", wraps ? "\n" : "  ", c->found.items[i]);
        column = wraps ? width : column + 2 + width;
    }
    if (c->found.count > MOST_LISTED)
        fprintf(stderr, "\nand %zu more", c->found.count - MOST_LISTED);
    fputc('\n', stderr);
}

/* Puts in what all candidates share, or lists them if that adds nothing. */
static unsigned char apply(EditLine *editor, const candidates *c) {
    bool is_path = c->at.wants == WANTS_PATH;
    char *first = c->found.items[0];
    size_t shared = strlen(first);
    for (size_t i = 1; i < c->found.count; i++)
        while ((is_path ? strncmp : strncasecmp)(first, c->found.items[i], shared) != 0) shared--;
    while (shared && (first[shared] & 0xC0) == 0x80) shared--;
    int typed = c->at.quote && !is_path; /* a name brings its own quotes */
    if (c->found.count > 1 && shared <= c->at.word.len + (size_t)typed) {
        list(c);
        return CC_REDISPLAY;
    }
    /* libedit counts in characters. */
    for (size_t i = 0; i < c->at.word.len; i++) typed += (c->at.word.ptr[i] & 0xC0) != 0x80;
    first[shared] = '\0';
    el_deletestr(editor, typed);
    el_insertstr(editor, first);
    return CC_REFRESH;
}

unsigned char complete_word(EditLine *editor, silt_session *session, const char *earlier) {
    const LineInfo *line = el_line(editor);
    buffer text = {0};
    buffer_add_text(&text, earlier);
    const size_t line_start = text.len;
    buffer_add(&text, line->buffer, (size_t)(line->lastchar - line->buffer));
    const char *cursor = text.ptr + line_start + (line->cursor - line->buffer);

    candidates c = {.session = session};
    shell_mute_warnings(true);
    if (*text.ptr == '.') {
        gather_for_command(&c, text.ptr, cursor);
    } else {
        c.at = outline_read(text.ptr, cursor);
        if (c.at.word.ptr >= text.ptr + line_start) gather_for_sql(&c);
    }
    shell_mute_warnings(false);
    shell_clear_interrupt(); /* Ctrl-C ends only the search */

    if (c.found.count) sort_and_merge(&c);
    unsigned char outcome = c.found.count ? apply(editor, &c) : CC_REFRESH_BEEP;
    words_free(&c.found);
    buffer_free(&text);
    return outcome;
}
