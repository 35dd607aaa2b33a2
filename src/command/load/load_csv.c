/* COPY INTO from CSV. A file's first lines tell its separator, where its header is and how it
 * spells numbers and dates. DuckDB then parses it strictly, with nothing left to guess. */
#include "command/load/load.h"
#include "command/options.h"
#include "sql/quote.h"

enum { HEAD_LINES = 200, MOST_TITLE_LINES = 30 };

typedef struct {
    const load *load;
    arena *mem;
    const load_file *file;
    /* From the options; absent if left open. */
    str separator, quote, escape, encoding, null_text;
    enum { HEADER_UNKNOWN, HEADER_PRESENT, HEADER_ABSENT } header;
    size_t skipped;
    /* From the file. */
    engine_rows head;
    size_t first; /* the line of the header, or else of the first row */
    str_list names;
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

static silt_status read_options(csv *f, silt_error *err) {
    str skip = STR("0");
    f->quote = STR("\"");
    f->encoding = STR("utf-8");
    TRY(text_option(f, "sep", "delimiter", &f->separator, err));
    if (str_is(f->separator, "\\t")) f->separator = STR("\t");
    if (f->separator.ptr && f->separator.len == 0)
        return error_set(err, SILT_INVALID, NULL, "the separator cannot be empty");
    TRY(text_option(f, "quote", NULL, &f->quote, err));
    f->escape = f->quote;
    TRY(text_option(f, "escape", NULL, &f->escape, err));
    TRY(text_option(f, "encoding", "charset", &f->encoding, err));
    f->encoding =
        str_is_nocase(f->encoding, "ISO-8859-1") ? STR("latin-1") : str_lower(f->mem, f->encoding);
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

/* Good enough for a header and for a look at the values; the rows are DuckDB's to parse. */
static str_list split_line(const csv *f, size_t line, str separator) {
    str rest = engine_cell(&f->head, line, 0);
    str_list cells = {0};
    strbuf cell = {.mem = f->mem};
    bool quoted = false;
    while (rest.ptr && rest.len > 0) {
        size_t step = 1;
        if (f->quote.len > 0 && rest.ptr[0] == f->quote.ptr[0]) {
            bool doubled = quoted && str_has_prefix(str_skip(rest, 1), f->quote);
            if (doubled) strbuf_char(&cell, rest.ptr[step++]);
            else quoted = !quoted;
        } else if (!quoted && str_has_prefix(rest, separator)) {
            VEC_PUSH(f->mem, &cells, strbuf_str(&cell));
            cell = (strbuf){.mem = f->mem};
            step = separator.len;
        } else {
            strbuf_char(&cell, rest.ptr[0]);
        }
        rest = str_skip(rest, step);
    }
    VEC_PUSH(f->mem, &cells, strbuf_str(&cell));
    return cells;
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
    for (size_t line = 0; line < f->head.row_count && line < MOST_TITLE_LINES; line++) {
        for (size_t i = 0; i < (f->separator.ptr ? 1 : COUNT_OF(SEPARATORS)); i++) {
            candidate c = weigh(f, line, f->separator.ptr ? f->separator : str_from(SEPARATORS[i]));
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
        size_t filled = weigh(f, line, f->separator).filled;
        if (filled < 2 || 2 * filled <= f->names.count ||
            split_line(f, line, f->separator).count != f->names.count)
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
    /* A header under other names fails a cast, unless all the columns are text. */
    bool fits = f->names.count == count;
    if (f->header == HEADER_UNKNOWN && (!telling || !fits || !l->matches_table))
        return error_set(
            err, SILT_INVALID,
            "Say whether there is a header: FORMAT_OPTIONS ('header' = 'true') or 'false'.",
            "none of its first lines names a column of the table");
    if (l->matches_table && !fits)
        return error_set(err, SILT_INVALID, "Give its separator: FORMAT_OPTIONS ('sep' = ';').",
                         "line %zu has %zu values, but the table has %zu columns",
                         f->skipped + f->first + 1, count, f->names.count);
    if (l->matches_table) return SILT_OK;
    f->names = (str_list){0};
    for (size_t i = 0; i < count; i++) VEC_PUSH(f->mem, &f->names, str_format(f->mem, "_c%zu", i));
    return SILT_OK;
}

static unsigned find_habits(const csv *f, size_t first_row, data_type *const *types) {
    unsigned habits = 0;
    for (size_t line = first_row; line < f->head.row_count; line++) {
        str_list cells = split_line(f, line, f->separator);
        for (size_t i = 0; cells.count == f->names.count && i < cells.count; i++)
            habits |= tidy_habit(load_tidy_kind(types[i]), cells.items[i]);
    }
    return habits;
}

/* The layout. */

static str dialect_options(const csv *f, size_t skipped) {
    arena *mem = f->mem;
    return str_format(mem,
                      ", delim = %s, quote = %s, escape = %s, encoding = %s, skip = %zu, "
                      "header = false, hive_partitioning = false, nullstr = ['', %s]",
                      sql_text(mem, f->separator), sql_text(mem, f->quote),
                      sql_text(mem, f->escape), sql_text(mem, f->encoding), skipped,
                      sql_text(mem, f->null_text.ptr ? f->null_text : STR("")));
}

/* A column that the table lacks is text, or with inferSchema, what DuckDB makes of it. */
static silt_status find_types(const csv *f, str dialect, data_type **types, silt_error *err) {
    const load *l = f->load;
    bool infer = false;
    row_source sniffed = {0};
    TRY(sql_argument_flag(l->options, "inferSchema", &infer, err));
    for (size_t i = 0; i < f->names.count; i++) {
        const schema_field *field = l->matches_table ? load_field(l, f->names.items[i]) : NULL;
        if (!field && infer && l->any_column && !sniffed.query.ptr)
            TRY(source_describe(
                l->command->engine,
                str_format(f->mem, "FROM read_csv(%s%s)", load_path_sql(l, f->file), dialect.ptr),
                &sniffed, err));
        if (field) types[i] = field->type;
        else if (i < sniffed.columns.count) types[i] = sniffed.columns.items[i].type;
        if (!types[i]) types[i] = type_new(f->mem, TYPE_STRING);
    }
    return SILT_OK;
}

/* Passes over rows with no value, and the header where it comes again, as in files that were
 * joined. A column with no name must have no value either. */
static str row_filter(const csv *f, bool has_header) {
    strbuf blank = {.mem = f->mem}, header = {.mem = f->mem}, sql = {.mem = f->mem};
    strbuf_text(&sql, "CASE");
    for (size_t i = 0; i < f->names.count; i++) {
        str name = f->names.items[i];
        strbuf_format(&blank, "%s(c%zu IS NULL OR c%zu SIMILAR TO '\\s*')", i ? " AND " : "", i, i);
        if (str_trim(name).len > 0)
            strbuf_format(&header, "%sltrim(c%zu, chr(65279)) = %s", header.len ? " AND " : "", i,
                          sql_text(f->mem, name));
        else
            strbuf_format(&sql,
                          " WHEN trim(c%zu) <> '' THEN silt_refuse('column %zu has a value, but no "
                          "name in the header')",
                          i, i + 1);
    }
    strbuf_format(&sql, " WHEN %s THEN false", strbuf_str(&blank).ptr);
    if (has_header && f->names.count > 1)
        strbuf_format(&sql, " WHEN %s THEN false", strbuf_str(&header).ptr);
    strbuf_text(&sql, " ELSE true END");
    return strbuf_str(&sql);
}

static silt_status fill_layout(const csv *f, bool has_header, load_layout *out, silt_error *err) {
    arena *mem = f->mem;
    out->lines_before_rows = f->skipped + f->first + has_header;
    str dialect = dialect_options(f, out->lines_before_rows);
    data_type **types = NEW_ARRAY(mem, data_type *, f->names.count);
    TRY(find_types(f, dialect, types, err));
    unsigned habits = find_habits(f, f->first + has_header, types);
    /* Spaces around the names are there for the eye, and so are those around the values. */
    bool padded = has_header && f->names.count > 1;
    for (size_t i = 1; i < f->names.count; i++)
        padded &= str_has_prefix(f->names.items[i], STR(" ")) ||
                  str_has_suffix(f->names.items[i - 1], STR(" "));

    strbuf options = {.mem = mem};
    strbuf_format(&options, "%s, auto_detect = false, columns = {", dialect.ptr);
    for (size_t i = 0; i < f->names.count; i++) {
        strbuf_format(&options, "c%zu: 'VARCHAR', ", i);
        str name = str_trim(f->names.items[i]);
        str text = str_format(mem, padded ? "nullif(trim(c%zu), '')" : "c%zu", i);
        if (name.len > 0) load_add_text(f->load, out, name, types[i], habits, text.ptr);
    }
    strbuf_char(&options, '}');
    out->reader_options = strbuf_str(&options);
    out->filter = row_filter(f, has_header);
    return SILT_OK;
}

static silt_status lay_out(const load *l, const load_file *file, load_layout *out,
                           silt_error *err) {
    csv f = {.load = l, .mem = l->mem, .file = file};
    TRY(read_options(&f, err));
    TRY(engine_query(l->command->engine,
                     str_format(f.mem, "FROM %s LIMIT %d OFFSET %zu",
                                load_lines_sql(l, file, f.encoding), HEAD_LINES, f.skipped),
                     f.mem, &f.head, err));
    candidate first = find_first_line(&f);
    if (first.filled == 0 && f.head.row_count >= MOST_TITLE_LINES)
        return error_set(err, SILT_INVALID, "Pass over them: FORMAT_OPTIONS ('skipRows' = 'n').",
                         "its first %d lines are empty", MOST_TITLE_LINES);
    out->is_empty = first.filled == 0;
    if (out->is_empty) return SILT_OK;
    f.first = first.line;
    f.separator = first.separator;
    f.names = split_line(&f, f.first, f.separator);
    TRY(check_titles(&f, err));
    bool has_header = f.header == HEADER_PRESENT || first.matched > 0;
    if (!has_header) TRY(name_by_position(&f, err));
    out->guessed_no_header = !has_header && f.header == HEADER_UNKNOWN;
    return fill_layout(&f, has_header, out, err);
}

/* DuckDB passes over empty lines, and a quoted value may run over several. So this counts the lines
 * with any text that the earlier rows take. */
static silt_status locate(const load *l, const load_file *file, const load_layout *layout, str rows,
                          int64_t number, str *out, silt_error *err) {
    csv f = {.load = l, .mem = l->mem};
    TRY(read_options(&f, err));
    int64_t taken = 0;
    (void)number;
    TRY(engine_query_int(
        l->command->engine,
        str_format(l->mem,
                   "SELECT sum(1 + len(regexp_extract_all(concat_ws(' ', *COLUMNS('^c')), "
                   "'[\\r\\n]+'))) FROM %s",
                   rows.ptr),
        &taken, err));
    return load_nth_line(l, load_lines_sql(l, file, f.encoding), layout->lines_before_rows,
                         taken + 1, out, err);
}

const load_format LOAD_CSV = {
    "CSV", "read_csv",
    "header sep delimiter quote escape encoding charset nullValue skipRows "
    "dateFormat timestampFormat decimalSeparator multiLine",
    lay_out, locate};
