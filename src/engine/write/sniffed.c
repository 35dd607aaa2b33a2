/* DuckDB's readers guess how a CSV or JSON file is laid out, and a wrong guess drops lines or
 * changes values without a word. Before such rows are stored, the guesses are held against the rows
 * that they were made from. */
#include "engine/write/state.h"
#include "sql/quote.h"
#include "sql/types.h"
#include "store/plain/plain.h"

#include <inttypes.h>

#define SAMPLE "LIMIT 20480" /* DuckDB's own */
#define ADVICE "Use COPY INTO, or give read_csv or read_json the layout and types."
#define DIGITS(number) "trim(regexp_replace(" number ", 'e.*|\\D', '', 'g'), '0')"
#define SHORT_YEAR "\\d\\d?[-/.]\\d\\d?[-/.]\\d\\d"
#define NANOSECONDS "[\\d-]+[T ][\\d:]+\\.\\d{6}0*[1-9][\\d:Z+-]*"

typedef struct {
    type_kind kind;
    const char *pattern;   /* of the values that this type may change */
    const char *condition; /* that it does, to `v` */
    const char *effect;
    bool is_refused;
} risk;

static const risk RISKS[] = {
    {TYPE_DOUBLE, "-?\\d{16,}(?:\\.\\d+)?",
     DIGITS("v") " NOT IN (" DIGITS("v::DOUBLE::VARCHAR") ", " DIGITS(
         "printf('%.0f', v::DOUBLE)") ")",
     "a DOUBLE, which loses digits", true},
    {TYPE_DATE, SHORT_YEAR, "true", "a DATE, by a guess at its year", false},
    {TYPE_TIMESTAMP_NTZ, SHORT_YEAR " [\\d:.]+", "true", "a TIMESTAMP, by a guess at its year",
     false},
    {TYPE_TIMESTAMP_NTZ, "[\\d-]+[T ][\\d:.]+[+-][\\d:]*[1-9][\\d:]*", "true",
     "a TIMESTAMP, which has no time zone", false},
    {TYPE_TIMESTAMP_NTZ, NANOSECONDS, "true", "a TIMESTAMP, which ends at microseconds", false},
    {TYPE_TIMESTAMP, NANOSECONDS, "true", "a TIMESTAMPTZ, which ends at microseconds", false}};

enum { MOST_SUSPECTS = 200, SHOWN_BYTES = 80 };

typedef struct {
    str name;
    bool is_used;
    const risk *risk;
} suspect;
typedef VEC(suspect) suspects;

static void find_suspects(arena *mem, str name, bool is_used, const data_type *type,
                          suspects *out) {
    while (type->kind == TYPE_ARRAY) type = type->element;
    for (size_t i = 0; i < type->fields.count; i++)
        find_suspects(mem, type->fields.items[i].name, is_used, type->fields.items[i].type, out);
    for (size_t i = 0; i < COUNT_OF(RISKS) && out->count < MOST_SUSPECTS; i++)
        if (RISKS[i].kind == type->kind) VEC_PUSH(mem, out, (suspect){name, is_used, &RISKS[i]});
}

/* One row, with the first value of each suspect that is changed, as the file spells it. */
static str changes_sql(arena *mem, const sniffed_file *file, const suspects *all) {
    strbuf sql = {.mem = mem};
    for (size_t i = 0; i < all->count; i++) {
        const suspect *s = &all->items[i];
        const char *pattern = sql_text(mem, str_from(s->risk->pattern));
        str found = file->is_json
                        ? str_format(mem,
                                     "regexp_extract(json::VARCHAR, '\"' || regexp_escape(%s) || "
                                     "'\"\\s*:[\\s[]*\"?(' || %s || ')\"?\\s*[],}]', 1)",
                                     sql_text(mem, s->name), pattern)
                        : str_format(mem, "regexp_extract(trim(%s), '^' || %s || '$')",
                                     sql_name(mem, s->name), pattern);
        strbuf_format(&sql, "%smin(list_filter([nullif(%s, '')], lambda v: %s)[1])",
                      i ? ", " : "SELECT ", found.ptr, s->risk->condition);
    }
    strbuf_format(
        &sql, " FROM (FROM %s(%s%s) " SAMPLE ")", file->is_json ? "read_json_objects" : "read_csv",
        sql_text(mem, plain_escape(mem, file->path)), file->is_json ? "" : ", all_varchar = true");
    return strbuf_str(&sql);
}

static silt_status check_values(engine *e, const sniffed_file *file, silt_error *err) {
    arena *mem = e->statement;
    suspects all = {0};
    for (size_t i = 0; i < file->names.count; i++) {
        data_type *type = NULL;
        if (sql_parse_type(mem, file->types.items[i], SQL_DUCKDB, &type, err) == SILT_OK)
            find_suspects(mem, file->names.items[i], file->is_used[i], type, &all);
    }
    if (all.count == 0) return SILT_OK;
    /* The file may not be readable without the user's options. The second connection keeps that
     * failure out of the statement's transaction. */
    duckdb_result *result = NULL;
    duckdb_data_chunk chunk = NULL;
    silt_status status =
        duck_query(e, duck_side(e), changes_sql(mem, file, &all), mem, &result, err);
    if (status == SILT_OK) status = duck_fetch(e, result, &chunk, err);
    if (!chunk) return status == SILT_INTERRUPTED ? status : SILT_OK;
    duck_own_chunk(mem, chunk);
    for (size_t i = 0; i < all.count; i++) {
        str value = duck_text_at(duckdb_data_chunk_get_vector(chunk, i), 0);
        if (!value.ptr) continue;
        error_format(err, ADVICE, "the value \"%.*s\" of column \"%.*s\" in \"%s\" is read as %s",
                     STR_ARG(str_clip(value, SHOWN_BYTES)), STR_ARG(all.items[i].name),
                     file->path.ptr, all.items[i].risk->effect);
        if (all.items[i].risk->is_refused && all.items[i].is_used) return SILT_CONSTRAINT;
        monitor_warn(e->watch, "%s. " ADVICE, err->message);
    }
    return SILT_OK;
}

/* The second of two names that differ only in case has become name_1. */
static void warn_of_renaming(engine *e, const sniffed_file *file) {
    for (size_t i = 0; i < file->names.count; i++) {
        str name = file->names.items[i];
        if (!str_has_suffix(name, STR("_1"))) continue;
        str stem = {name.ptr, name.len - strlen("_1")};
        for (size_t k = 0; k < i; k++)
            if (str_eq_nocase(file->names.items[k], stem) && !str_eq(file->names.items[k], stem))
                monitor_warn(
                    e->watch,
                    "column \"%.*s\" in \"%s\" is read as \"%s\", since names that differ only "
                    "in case count as the same",
                    STR_ARG(stem), file->path.ptr, name.ptr);
    }
}

silt_status sniffed_check(engine *e, const sniffed_file *file, bool can_read_again,
                          silt_error *err) {
    const char *path = file->path.ptr;
    if (file->skipped_lines > 0)
        monitor_warn(e->watch,
                     "the first %" PRId64
                     " line%s of \"%s\" looked like a title, and gave no rows. " ADVICE,
                     file->skipped_lines, file->skipped_lines == 1 ? "" : "s", path);
    if (file->comment)
        monitor_warn(
            e->watch,
            "lines of \"%s\" that start with %c looked like comments, and gave no rows. " ADVICE,
            path, file->comment);
    if (!file->is_json && file->names.count == 1 && strpbrk(file->names.items[0].ptr, ",;\t|"))
        monitor_warn(
            e->watch,
            "the lines of \"%s\" differ in their number of values, so each is read as one. " ADVICE,
            path);
    warn_of_renaming(e, file);
    return can_read_again ? check_values(e, file, err) : SILT_OK;
}
