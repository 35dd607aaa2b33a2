#include "command/load/csv_records.h"

#include "base/bounds.h"

typedef struct {
    const csv_dialect *dialect;
    csv_record *record;
    str text;
    size_t at;
} splitter;

static bool at_separator(const splitter *s) {
    str separator = s->dialect->separator;
    return s->text.ptr[s->at] == separator.ptr[0] &&
           (separator.len == 1 || str_has_prefix(str_skip(s->text, s->at), separator));
}

static bool at_end_of_cell(const splitter *s) {
    return s->at == s->text.len || text_ends_line(s->text.ptr[s->at]) || at_separator(s);
}

static void skip_spaces(splitter *s) {
    while (!at_end_of_cell(s) && s->text.ptr[s->at] == ' ') s->at++;
}

/* From just after the opening quote. False if it is not closed, or text follows the closing one. */
static bool take_quoted(splitter *s, str *out) {
    char quote = s->dialect->quote, escape = s->dialect->escape;
    strbuf unescaped = {.mem = s->record->scratch};
    size_t start = s->at;
    for (; s->at < s->text.len; s->at++) {
        char c = s->text.ptr[s->at];
        if (c != quote && (c != escape || !escape)) continue;
        bool escapes = s->at + 1 < s->text.len &&
                       (s->text.ptr[s->at + 1] == quote || s->text.ptr[s->at + 1] == c);
        if (!escapes && c != quote) continue;
        *out = str_slice(s->text, start, s->at++);
        if (escapes || unescaped.ptr) strbuf_add(&unescaped, *out);
        if (escapes) {
            strbuf_char(&unescaped, s->text.ptr[s->at]);
            start = s->at + 1;
            continue;
        }
        if (unescaped.ptr) *out = strbuf_str(&unescaped);
        skip_spaces(s);
        return at_end_of_cell(s);
    }
    return false;
}

/* Stops at the end of the record or, unless it is `forgiving`, at a bad quote. */
static bool split(splitter *s, bool forgiving) {
    str_list *cells = &s->record->cells;
    for (cells->count = 0;; s->at += s->dialect->separator.len) {
        size_t start = s->at;
        str cell = STR_NULL;
        skip_spaces(s);
        bool is_quoted =
            s->dialect->quote && s->at < s->text.len && s->text.ptr[s->at] == s->dialect->quote;
        if (is_quoted) {
            s->at++;
            is_quoted = take_quoted(s, &cell);
            if (!is_quoted && !forgiving) return false;
            if (!is_quoted) s->at = start;
        }
        while (!at_end_of_cell(s)) s->at++;
        if (!is_quoted) cell = str_slice(s->text, start, s->at);
        /* No table is wider, and one cell more shows that the row is too wide. */
        if (cells->count <= LIMIT_COLUMNS) VEC_PUSH(s->record->mem, cells, cell);
        if (s->at == s->text.len || text_ends_line(s->text.ptr[s->at])) return true;
    }
}

silt_status csv_take_record(const csv_dialect *dialect, text_input *in, csv_record *out,
                            silt_error *err) {
    for (;;) {
        splitter s = {dialect, out, in->window, 0};
        out->is_sound = split(&s, false);
        bool may_go_on = !in->ended && s.at + dialect->separator.len >= in->window.len;
        if (may_go_on && (out->is_sound || in->window.len < LIMIT_RECORD_BYTES)) {
            TRY(text_extend(in, err));
            continue;
        }
        if (!out->is_sound) break;
        str line_end;
        out->text = in->window.len ? text_take(in, s.at) : STR_NULL;
        return text_take_line(in, &line_end, err);
    }
    TRY(text_take_line(in, &out->text, err));
    split(&(splitter){dialect, out, out->text, 0}, true);
    return SILT_OK;
}

str_list csv_split_line(arena *mem, const csv_dialect *dialect, str line) {
    csv_record record = {.mem = mem, .scratch = mem};
    split(&(splitter){dialect, &record, line, 0}, true);
    return record.cells;
}
