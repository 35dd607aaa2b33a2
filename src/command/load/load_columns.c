/* What COPY INTO's formats share: matching a file's columns with the table's, and reading text. */
#include "command/load/load.h"
#include "command/options.h"
#include "sql/quote.h"

#include <inttypes.h>

/* Options. */

/* Spark's letters for the parts of a date, the longer spellings first. */
static const char *const DATE_LETTERS[][2] = {
    {"yyyy", "%Y"}, {"yy", "%y"},  {"MMMM", "%B"}, {"MMM", "%b"}, {"MM", "%m"}, {"M", "%-m"},
    {"dd", "%d"},   {"d", "%-d"},  {"EEEE", "%A"}, {"EEE", "%a"}, {"HH", "%H"}, {"H", "%-H"},
    {"hh", "%I"},   {"h", "%-I"},  {"mm", "%M"},   {"ss", "%S"},  {"a", "%p"},  {"SSSSSS", "%f"},
    {"SSS", "%g"},  {"XXX", "%z"}, {"XX", "%z"},   {"X", "%z"},   {"Z", "%z"}};

/* A Spark pattern as strptime takes it. One with a "%" is strptime's already. */
static silt_status read_pattern(const load *l, const char *name, str *out, silt_error *err) {
    TRY(option_text(l->command, l->options, name, out, err));
    if (!out->ptr || str_find(*out, STR("%")) >= 0) return SILT_OK;
    strbuf format = {.mem = l->mem};
    bool quoted = false;
    for (str rest = *out; rest.len > 0;) {
        char c = rest.ptr[0];
        if (quoted || !((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'))) {
            if (c == '\'') quoted = !quoted;
            else strbuf_char(&format, c);
            rest = str_skip(rest, 1);
            continue;
        }
        size_t at = 0;
        while (at < COUNT_OF(DATE_LETTERS) && !str_has_prefix(rest, str_from(DATE_LETTERS[at][0])))
            at++;
        if (at == COUNT_OF(DATE_LETTERS))
            return error_set(err, SILT_INVALID, "Write it as in 'dd/MM/yyyy HH:mm:ss'.",
                             "%s \"%.*s\" has the unknown letter %c", name, STR_ARG(*out), c);
        strbuf_text(&format, DATE_LETTERS[at][1]);
        rest = str_skip(rest, strlen(DATE_LETTERS[at][0]));
    }
    *out = strbuf_str(&format);
    return SILT_OK;
}

static str loose_name(arena *mem, str name) {
    strbuf out = {.mem = mem};
    for (size_t i = 0; i < name.len; i++)
        if (!strchr(" \t_-", name.ptr[i])) strbuf_char(&out, name.ptr[i]);
    return str_lower(mem, strbuf_str(&out));
}

/* Stands for a loose name that two columns share, and so for neither. */
static schema_field shared_name;

silt_status load_read_options(load *l, silt_error *err) {
    str known = str_format(l->mem, "mergeSchema inferSchema recursiveFileLookup mode %s",
                           l->format->options);
    TRY(options_check(l->options, known.ptr, err));
    str mode, separator;
    TRY(option_text(l->command, l->options, "mode", &mode, err));
    if (mode.ptr && !str_is_nocase(mode, "FAILFAST"))
        return error_set(err, SILT_UNSUPPORTED, NULL,
                         "mode %.*s is not supported: a bad row always fails the load",
                         STR_ARG(mode));
    TRY(option_text(l->command, l->options, "decimalSeparator", &separator, err));
    if (separator.ptr && !str_is(separator, ".") && !str_is(separator, ","))
        return error_set(err, SILT_INVALID, NULL, "decimalSeparator is '.' or ','");
    if (separator.ptr)
        l->habits = str_is(separator, ".") ? HABIT_DECIMAL_POINT : HABIT_DECIMAL_COMMA;

    l->loose_names = (map){.mem = l->mem};
    for (size_t i = 0; i < l->schema->fields.count; i++) {
        schema_field *field = &l->schema->fields.items[i];
        str name = loose_name(l->mem, field->name);
        map_put(&l->loose_names, name, map_get(&l->loose_names, name) ? &shared_name : field);
    }
    TRY(read_pattern(l, "dateFormat", &l->date_format, err));
    return read_pattern(l, "timestampFormat", &l->timestamp_format, err);
}

/* Columns. */

const schema_field *load_field(const load *l, str name) {
    const schema_field *field = map_get(&l->loose_names, loose_name(l->mem, name));
    return field == &shared_name ? fields_find(&l->schema->fields, str_trim(name)) : field;
}

tidy_kind load_tidy_kind(const data_type *type) {
    if (type->interval.first) return TIDY_OTHER;
    if (type->kind >= TYPE_BYTE && type->kind <= TYPE_LONG) return TIDY_INTEGER;
    if (type->kind >= TYPE_FLOAT && type->kind <= TYPE_DECIMAL) return TIDY_NUMBER;
    if (type->kind == TYPE_TIMESTAMP || type->kind == TYPE_TIMESTAMP_NTZ) return TIDY_TIMESTAMP;
    return type->kind == TYPE_DATE ? TIDY_DATE : TIDY_OTHER;
}

void load_add_column(const load *l, load_layout *layout, source_column column, const char *value) {
    const schema_field *field = l->matches_table ? load_field(l, column.name) : NULL;
    if (field) column.name = field->name;
    VEC_PUSH(l->mem, &layout->source.columns, column);
    VEC_PUSH(l->mem, &layout->values, str_from(value));
}

void load_add_text(const load *l, load_layout *layout, str name, const data_type *type,
                   unsigned habits, const char *text) {
    arena *mem = l->mem;
    tidy_kind kind = load_tidy_kind(type);
    str format = kind == TIDY_DATE        ? l->date_format
                 : kind == TIDY_TIMESTAMP ? l->timestamp_format
                                          : STR_NULL;
    if (type->kind != TYPE_STRING)
        text = tidy_sql(mem, format.ptr ? TIDY_OTHER : kind,
                        l->habits ? l->habits | (habits & HABIT_ORDERS) : habits, name, text);
    if (format.ptr) text = str_format(mem, "strptime(%s, %s)", text, sql_text(mem, format)).ptr;

    source_column column = {.name = name};
    /* The table's own columns are cast by the writer, which names the one that a value fails. */
    if (!l->matches_table || !load_field(l, name)) {
        column.sql_type = str_from(sql_type(mem, type));
        column.type = type_copy(mem, type);
        text = str_format(mem, "CAST(%s AS %s)", text, column.sql_type.ptr).ptr;
    }
    load_add_column(l, layout, column, text);
}

/* Lines. */

const char *load_lines_sql(const load *l, const load_file *file, str encoding) {
    return str_format(l->mem,
                      "read_csv(%s, columns = {line: 'VARCHAR'}, delim = chr(1), quote = '', "
                      "escape = '', header = false, auto_detect = false, strict_mode = false, "
                      "hive_partitioning = false, encoding = %s)",
                      load_path_sql(l, file), sql_text(l->mem, encoding))
        .ptr;
}

silt_status load_nth_line(const load *l, const char *lines, size_t skipped, int64_t nth, str *out,
                          silt_error *err) {
    str sql =
        str_format(l->mem,
                   "SELECT 'line ' || number FROM (SELECT line, row_number() OVER () AS number "
                   "FROM %s) WHERE number > %zu AND line IS NOT NULL LIMIT 1 OFFSET %" PRId64,
                   lines, skipped, nth - 1);
    return engine_query_text(l->command->engine, sql, l->mem, out, err);
}
