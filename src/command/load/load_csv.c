/* COPY INTO from CSV. A file's first lines tell its separator, where its header is and how it
 * spells numbers and dates. It is then read strictly, with nothing left to guess. */
#include "command/load/load.h"
#include "command/load/load_values.h"
#include "command/options.h"

enum { HEAD_LINES = 200, MOST_TITLE_LINES = 30 };

#define ENCODING_HINT                                                                              \
    "Save the file as UTF-8, or give FORMAT_OPTIONS ('encoding' = 'latin-1') or 'utf-16'."

typedef struct {
    load *load;
    arena *mem; /* for the look at the first lines */
    /* From the options; absent if left open. */
    csv_dialect dialect;
    str null_text;
    enum { HEADER_UNKNOWN, HEADER_PRESENT, HEADER_ABSENT } header;
    size_t skipped;
    /* From the file. */
    str_list head;
    size_t first; /* the line of the header, or else of the first row */
    str_list names;
    bool has_header, is_padded;
} csv;

static silt_status text_option(const csv *f, const char *name, const char *other_name, str *out,
                               silt_error *err) {
    str text;
    TRY(option_text(f->load->command, f->load->options, name, &text, err));
    if (!text.ptr && other_name)
        TRY(option_text(f->load->command, f->load->options, other_name, &text, err));
    if (text.ptr) *out = text;
    return SILT_OK;
}

static silt_status character_option(const csv *f, const char *name, char *out, silt_error *err) {
    str text = STR_NULL;
    TRY(text_option(f, name, NULL, &text, err));
    if (text.len > 1)
        return error_set(err, SILT_INVALID, NULL, "%s must be one ASCII character", name);
    if (text.ptr) *out = (char)(text.len ? text.ptr[0] : 0);
    return SILT_OK;
}

static silt_status read_options(csv *f, silt_error *err) {
    str skip = STR("0"), *separator = &f->dialect.separator;
    TRY(text_option(f, "sep", "delimiter", separator, err));
    if (str_is(*separator, "\\t")) *separator = STR("\t");
    if (separator->ptr && separator->len == 0)
        return error_set(err, SILT_INVALID, NULL, "the separator cannot be empty");
    f->dialect.quote = '"';
    TRY(character_option(f, "quote", &f->dialect.quote, err));
    f->dialect.escape = f->dialect.quote;
    TRY(character_option(f, "escape", &f->dialect.escape, err));
    TRY(text_option(f, "nullValue", NULL, &f->null_text, err));
    TRY(text_option(f, "skipRows", NULL, &skip, err));
    int64_t skipped = 0;
    if (!str_to_int64(skip, &skipped) || skipped < 0 || skipped > INT32_MAX)
        return error_set(err, SILT_INVALID, NULL, "skipRows must be a whole number from 0 up");
    f->skipped = (size_t)skipped;
    bool header = false;
    TRY(sql_argument_flag(f->load->options, "header", &header, err));
    if (sql_argument_find(f->load->options, "header"))
        f->header = header ? HEADER_PRESENT : HEADER_ABSENT;
    return SILT_OK;
}

/* The first lines. */

static silt_status read_head(csv *f, text_input *in, silt_error *err) {
    while (f->head.count < HEAD_LINES) {
        str line;
        bool is_skipped = (size_t)in->line <= f->skipped;
        TRY(text_take_line(in, &line, err));
        if (!line.ptr) break;
        if (!is_skipped) VEC_PUSH(f->mem, &f->head, str_copy(f->mem, line));
    }
    return SILT_OK;
}

static str_list split_line(const csv *f, size_t line, str separator) {
    csv_dialect dialect = f->dialect;
    dialect.separator = separator;
    return csv_split_line(f->mem, &dialect, f->head.items[line]);
}

static bool is_text(str line) {
    return str_is_utf8(line) && !memchr(line.ptr, '\0', line.len);
}

typedef struct {
    size_t line;
    str separator;
    size_t filled, matched; /* cells with any text, and those that name a column */
} candidate;

static candidate weigh(const csv *f, size_t line, str separator) {
    candidate c = {.line = line, .separator = separator};
    str_list cells = split_line(f, line, separator);
    for (size_t i = 0; i < cells.count; i++) {
        if (str_trim(cells.items[i]).len == 0) continue;
        c.filled++;
        c.matched += f->header != HEADER_ABSENT && load_field(f->load, cells.items[i]);
    }
    return c;
}

/* The header is the line that names the most columns. Failing that, the first line with any text
 * is the header or the first row, and its separator is the one that makes the most of it. */
static candidate find_first_line(const csv *f) {
    static const char *const SEPARATORS[] = {",", ";", "\t", "|"};
    candidate best = {0};
    for (size_t line = 0; line < f->head.count && line < MOST_TITLE_LINES; line++) {
        for (size_t i = 0; i < (f->dialect.separator.ptr ? 1 : COUNT_OF(SEPARATORS)); i++) {
            candidate c = weigh(
                f, line, f->dialect.separator.ptr ? f->dialect.separator : str_from(SEPARATORS[i]));
            /* One value that is also a column's name does not make its row a header. */
            bool credible = best.filled == 0 || best.line == line || 2 * c.matched > c.filled;
            bool better = c.matched == best.matched
                              ? c.filled > best.filled && (best.filled == 0 || best.line == line)
                              : c.matched > best.matched && credible;
            if (better) best = c;
        }
    }
    return best;
}

/* What stands above the header is passed over, so it must not be a row. */
static silt_status check_titles(const csv *f, silt_error *err) {
    for (size_t line = 0; line < f->first; line++) {
        size_t filled = weigh(f, line, f->dialect.separator).filled;
        if (filled < 2 || 2 * filled <= f->names.count ||
            split_line(f, line, f->dialect.separator).count != f->names.count)
            continue;
        return error_set(
            err, SILT_INVALID,
            "Move it below the header, or pass over it: FORMAT_OPTIONS ('skipRows' = 'n').",
            "line %zu looks like a row, but stands above the header in line %zu",
            f->skipped + line + 1, f->skipped + f->first + 1);
    }
    return SILT_OK;
}

static silt_status name_by_position(csv *f, silt_error *err) {
    const load *l = f->load;
    size_t count = f->names.count;
    bool telling = false;
    f->names = l->listed.count ? l->listed : columns_by_position(f->mem, l->schema, count);
    for (size_t i = 0; i < f->names.count; i++) {
        const schema_field *field = load_field(l, f->names.items[i]);
        telling |= field && field->type->kind != TYPE_STRING;
    }
    /* A header under other names fails a cast, unless all the columns are text or bad values are
     * let through. */
    telling &= !load_salvages(l);
    bool fits = f->names.count == count;
    if (f->header == HEADER_UNKNOWN && (!telling || !fits || l->select_list.ptr))
        return error_set(
            err, SILT_INVALID,
            "Say whether there is a header: FORMAT_OPTIONS ('header' = 'true') or 'false'.",
            "none of its first lines names a column of the table");
    if (!l->select_list.ptr && !fits)
        return error_set(err, SILT_INVALID, "Give its separator: FORMAT_OPTIONS ('sep' = ';').",
                         "line %zu has %zu values, but the table has %zu columns",
                         f->skipped + f->first + 1, count, f->names.count);
    if (!l->select_list.ptr) return SILT_OK;
    f->names = (str_list){0};
    for (size_t i = 0; i < count; i++) VEC_PUSH(f->mem, &f->names, str_format(f->mem, "_c%zu", i));
    return SILT_OK;
}

/* The layout. */

static unsigned find_habits(const csv *f, const load_layout *layout) {
    unsigned habits = 0;
    for (size_t line = f->first + f->has_header; line < f->head.count; line++) {
        str_list cells = split_line(f, line, f->dialect.separator);
        const load_column *column = layout->columns.items;
        for (size_t i = 0; cells.count == f->names.count && i < cells.count; i++) {
            if (f->names.items[i].len == 0) continue;
            const schema_field *field = column++->target.field;
            if (field) habits |= tidy_habit(value_tidy_kind(field->type), cells.items[i]);
        }
    }
    return habits;
}

static void fill_layout(csv *f, load_layout *out) {
    load *l = f->load;
    /* Spaces around the names are there for the eye, and so are those around the values. */
    f->is_padded = f->has_header && f->names.count > 1;
    for (size_t i = 1; i < f->names.count; i++)
        f->is_padded &= str_has_prefix(f->names.items[i], STR(" ")) ||
                        str_has_suffix(f->names.items[i - 1], STR(" "));
    f->names = names_copy(l->mem, &f->names);
    for (size_t i = 0; i < f->names.count; i++) {
        f->names.items[i] = str_trim(f->names.items[i]);
        if (f->names.items[i].len == 0) continue;
        load_column column = {.target = load_target_of(l, f->names.items[i]),
                              .cell = load_cell(l, i)};
        if (l->infer_schema) column.guess = load_guess(l, &column.target);
        VEC_PUSH(l->mem, &out->columns, column);
    }
    unsigned habits = find_habits(f, out);
    for (size_t i = 0; i < out->columns.count; i++)
        if (!out->columns.items[i].guess) out->columns.items[i].habits = habits;
    strbuf key = {.mem = l->mem};
    json_quote_list(&key, f->names.items, f->names.count);
    strbuf_format(&key, "%zu %d %d %d %.*s", f->first, f->has_header, f->is_padded,
                  out->first_row_hint != NULL, STR_ARG(f->dialect.separator));
    out->key = strbuf_str(&key);
    out->width = f->names.count;
    out->details = f;
}

static silt_status read_layout(csv *f, text_input *in, load_layout *out, silt_error *err) {
    TRY(read_options(f, err));
    TRY(read_head(f, in, err));
    candidate first = find_first_line(f);
    for (size_t i = MOST_TITLE_LINES; first.filled == 0 && i < f->head.count; i++)
        if (i + 1 == HEAD_LINES || weigh(f, i, STR(",")).filled > 0)
            return error_set(err, SILT_INVALID,
                             "Pass over them: FORMAT_OPTIONS ('skipRows' = 'n').",
                             "its first %d lines are empty", MOST_TITLE_LINES);
    out->is_empty = first.filled == 0;
    if (out->is_empty) return SILT_OK;
    f->first = first.line;
    f->dialect.separator = first.separator;
    f->names = split_line(f, f->first, first.separator);
    f->has_header = f->header == HEADER_PRESENT || first.matched > 0;
    if (f->header != HEADER_ABSENT && !is_text(f->head.items[f->first]))
        return error_set(err, SILT_CONSTRAINT, ENCODING_HINT,
                         "line %zu is not in the expected encoding", f->skipped + f->first + 1);
    TRY(check_titles(f, err));
    if (!f->has_header) TRY(name_by_position(f, err));
    if (!f->has_header && f->header == HEADER_UNKNOWN)
        out->first_row_hint =
            "No line names the table's columns, so this one was read as a row. If it is a "
            "header, use the table's names in it.";
    fill_layout(f, out);
    return SILT_OK;
}

/* inferSchema looks at every row, since any of them may not fit a type. */
static silt_status guess_types(load_reader *r, silt_error *err) {
    const csv *f = r->layout->details;
    for (;;) {
        TRY(reader_next(r, err));
        if (!r->text.ptr) return SILT_OK;
        const load_column *column = r->layout->columns.items;
        for (size_t i = 0; (r->fault == SILT_OK || r->load->is_permissive) && i < f->names.count;
             i++) {
            if (f->names.items[i].len == 0) continue;
            type_guess *guess = column++->guess;
            if (guess) guess_add_text(guess, r->scratch, r->cells[i]);
        }
    }
}

static silt_status lay_out(load *l, const load_file *file, load_layout *out, silt_error *err) {
    load_reader r;
    csv *f = NEW(l->mem, csv);
    silt_status status = reader_open(l, file, out, &r, err);
    *f = (csv){.load = l, .mem = r.mem};
    if (status == SILT_OK) status = read_layout(f, &r.input, out, err);
    arena_free(r.mem);
    f->mem = NULL;
    bool guesses = false;
    for (size_t i = 0; i < out->columns.count; i++) guesses |= out->columns.items[i].guess != NULL;
    if (status != SILT_OK || !guesses) return status;
    status = reader_open(l, file, out, &r, err);
    if (status == SILT_OK) status = guess_types(&r, err);
    arena_free(r.mem);
    return status;
}

/* The rows. */

/* Passes over rows with no value, and the header where it comes again, as in files that were
 * joined. */
static bool is_row(const csv *f, const str_list *cells) {
    const str mark = STR("\xef\xbb\xbf");
    bool is_blank = true,
         is_header = f->has_header && f->names.count > 1 && cells->count == f->names.count;
    for (size_t i = 0; i < cells->count && (is_blank || is_header); i++) {
        str cell = str_trim(cells->items[i]);
        if (i == 0 && str_has_prefix(cell, mark))
            cell = (str){cell.ptr + mark.len, cell.len - mark.len};
        is_blank &= cell.len == 0;
        is_header = is_header && str_eq(cell, f->names.items[i]);
    }
    return !is_blank && !is_header;
}

/* A value with no column is rescued if it can be, but still makes its row malformed. */
static void take_cell(load_reader *r, const csv *f, size_t i, str cell) {
    if (f->is_padded) cell = str_trim(cell);
    if (cell.len == 0 || str_eq(cell, f->null_text)) return;
    bool has_column = i < f->names.count && f->names.items[i].len > 0;
    if (has_column) r->cells[i] = cell;
    if (has_column || str_trim(cell).len == 0) return;
    if (r->fault == SILT_OK && i < f->names.count)
        r->fault = error_set(&r->flaw, SILT_CONSTRAINT, NULL,
                             "column %zu has a value, but no name in the header", i + 1);
    else if (r->fault == SILT_OK)
        r->fault = error_set(&r->flaw, SILT_CONSTRAINT, "Quote a value that holds the separator.",
                             "the row has more values than the file has columns: %zu, not %zu",
                             r->csv.cells.count, f->names.count);
    if (!r->load->rescued_column.ptr) return;
    strbuf json = {.mem = r->scratch};
    json_quote(&json, text_made_valid(r->scratch, cell));
    reader_rescue(r, str_format(r->scratch, "_c%zu", i), strbuf_str(&json));
}

static silt_status next(load_reader *r, silt_error *err) {
    const csv *f = r->layout->details;
    const str_list *cells = &r->csv.cells;
    while ((size_t)r->input.line <= f->skipped + f->first + f->has_header) {
        TRY(text_take_line(&r->input, &r->text, err));
        if (!r->text.ptr || (r->input.ended && r->input.window.len == 0)) break;
    }
    do {
        r->line = r->input.line;
        TRY(csv_take_record(&f->dialect, &r->input, &r->csv, err));
        r->text = r->csv.text;
    } while (r->text.ptr && !is_row(f, cells));
    if (!r->text.ptr) return SILT_OK;

    size_t needed = f->names.count;
    while (needed > cells->count && f->names.items[needed - 1].len == 0) needed--;
    bool is_utf8 = str_is_utf8(r->text);
    if (!is_utf8)
        r->fault = error_set(&r->flaw, SILT_CONSTRAINT, ENCODING_HINT,
                             "the text is not in the expected encoding");
    else if (!r->csv.is_sound)
        r->fault =
            error_set(&r->flaw, SILT_CONSTRAINT,
                      "If a backslash escapes quotes, give FORMAT_OPTIONS ('escape' = '\\').",
                      "a quote is left open or is out of place");
    else if (cells->count < needed)
        r->fault =
            error_set(&r->flaw, SILT_CONSTRAINT,
                      "Remove notes from the file, or set bad rows aside with badRecordsPath.",
                      "the row has fewer values than the file has columns: %zu, not %zu",
                      cells->count, f->names.count);
    for (size_t i = 0; i < cells->count; i++)
        if (is_utf8 || str_is_utf8(cells->items[i])) take_cell(r, f, i, cells->items[i]);
    return SILT_OK;
}

/* Past the first line, only decompressing or decoding can fail. */
static silt_status read_through(text_input *in, silt_error *err) {
    str line;
    TRY(text_take_line(in, &line, err));
    bool has_controls = false;
    for (size_t i = 0; i < line.len; i++) has_controls |= (unsigned char)line.ptr[i] < '\t';
    if (line.ptr && !is_text(line) &&
        (has_controls || memchr(in->window.ptr, '\0', in->window.len)))
        return error_set(err, SILT_CORRUPT, ENCODING_HINT,
                         "it is not text in the expected encoding");
    while (!in->ended && text_is_transformed(in)) {
        text_take(in, in->window.len);
        TRY(text_extend(in, err));
    }
    return SILT_OK;
}

static silt_status check(load *l, const load_file *file, silt_error *err) {
    load_reader r;
    silt_status status = reader_open(l, file, &(load_layout){0}, &r, err);
    if (status == SILT_OK) status = read_through(&r.input, err);
    arena_free(r.mem);
    return status;
}

const load_format LOAD_CSV = {.name = "CSV",
                              .options =
                                  "header sep delimiter quote escape encoding charset nullValue "
                                  "skipRows decimalSeparator multiLine",
                              .check = check,
                              .lay_out = lay_out,
                              .reader_sql = records_sql,
                              .trace = records_trace,
                              .next = next};
