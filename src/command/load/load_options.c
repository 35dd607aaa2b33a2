/* COPY INTO's options. Those that only CSV has are in load_csv.c. */
#include "base/tidy.h"
#include "base/uri.h"
#include "command/load/load.h"
#include "command/options.h"
#include "sql/text.h"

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

static silt_status choose_format(str name, const load_format **out, silt_error *err) {
    static const load_format *const FORMATS[] = {&LOAD_CSV, &LOAD_JSON, &LOAD_PARQUET};
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++) {
        *out = FORMATS[i];
        if (str_is_nocase(name, FORMATS[i]->name)) return SILT_OK;
    }
    return error_set(err, SILT_UNSUPPORTED, NULL,
                     "FILEFORMAT is CSV, JSON or PARQUET, not \"%.*s\"", STR_ARG(name));
}

/* As in Databricks, badRecordsPath comes before the mode, and takes corrupt files too. */
static silt_status read_mode(load *l, silt_error *err) {
    str mode, path;
    TRY(option_text(l->command, l->options, "mode", &mode, err));
    TRY(option_text(l->command, l->options, "badRecordsPath", &path, err));
    TRY(sql_argument_flag(l->options, "ignoreCorruptFiles", &l->skips_corrupt_files, err));
    bool fails = str_is_nocase(mode, "FAILFAST");
    l->sets_aside = path.ptr || str_is_nocase(mode, "DROPMALFORMED");
    l->is_permissive = !path.ptr && str_is_nocase(mode, "PERMISSIVE");
    if (mode.ptr && !sql_word_in(mode, "FAILFAST DROPMALFORMED PERMISSIVE"))
        return error_set(err, SILT_INVALID, NULL,
                         "mode is FAILFAST, DROPMALFORMED or PERMISSIVE, not \"%.*s\"",
                         STR_ARG(mode));
    if (path.ptr && fails)
        return error_set(err, SILT_INVALID, "Leave one of them out.",
                         "mode FAILFAST stops at a bad row, and badRecordsPath goes on");
    if (path.ptr) TRY(location_parse(l->mem, path, &l->bad_records_path, err));
    if (path.ptr) l->bad_records_path = location_real(l->mem, l->bad_records_path);
    if (path.ptr && !sql_argument_find(l->options, "ignoreCorruptFiles"))
        l->skips_corrupt_files = true;

    TRY(option_text(l->command, l->options, "rescuedDataColumn", &l->rescued_column, err));
    if (!l->rescued_column.ptr) return SILT_OK;
    const schema_field *field = fields_find(&l->schema->fields, l->rescued_column);
    if (field ? field->type->kind == TYPE_STRING : l->merge_schema) return SILT_OK;
    return error_set(
        err, SILT_INVALID, field ? NULL : "Add it with COPY_OPTIONS ('mergeSchema' = 'true').",
        "rescuedDataColumn: the table has no STRING column \"%.*s\"", STR_ARG(l->rescued_column));
}

static silt_status read_spellings(load *l, silt_error *err) {
    str separator;
    TRY(option_text(l->command, l->options, "decimalSeparator", &separator, err));
    if (separator.ptr && !str_is(separator, ".") && !str_is(separator, ","))
        return error_set(err, SILT_INVALID, NULL, "decimalSeparator is '.' or ','");
    if (separator.ptr)
        l->habits = str_is(separator, ".") ? HABIT_DECIMAL_POINT : HABIT_DECIMAL_COMMA;
    TRY(option_text(l->command, l->options, "encoding", &l->encoding, err));
    if (!l->encoding.ptr) TRY(option_text(l->command, l->options, "charset", &l->encoding, err));
    if (str_is_nocase(l->encoding, "utf-8")) l->encoding = STR_NULL;
    if (str_is_nocase(l->encoding, "latin-1")) l->encoding = STR("ISO-8859-1");
    TRY(read_pattern(l, "dateFormat", &l->date_format, err));
    return read_pattern(l, "timestampFormat", &l->timestamp_format, err);
}

silt_status load_read_options(load *l, const sql_copy *copy, silt_error *err) {
    TRY(options_check(&copy->options, "force mergeSchema", err));
    TRY(sql_argument_flag(&copy->options, "force", &l->force, err));
    TRY(sql_argument_flag(&copy->options, "mergeSchema", &l->merge_schema, err));
    l->merge_schema |= l->schema->fields.count == 0;
    TRY(choose_format(copy->format, &l->format, err));
    str known = str_format(l->mem,
                           "mode badRecordsPath rescuedDataColumn ignoreCorruptFiles mergeSchema "
                           "inferSchema recursiveFileLookup dateFormat timestampFormat %s",
                           l->format->options);
    TRY(options_check(l->options, known.ptr, err));
    TRY(sql_argument_flag(l->options, "inferSchema", &l->infer_schema, err));
    l->guesses_times = l->infer_schema && l->format == &LOAD_CSV;
    TRY(read_mode(l, err));
    return read_spellings(l, err);
}
