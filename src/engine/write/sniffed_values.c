/* DuckDB's readers guess a column's type from a sample, and then cut any value to fit that type.
 * So the files are read once more, as text, for values that the guess would change. */
#include "engine/write/state.h"
#include "sql/quote.h"
#include "sql/types.h"
#include "store/plain/plain.h"

#include <inttypes.h>

#define DIGITS(number) "trim(regexp_replace(" number ", 'e.*|\\D', '', 'g'), '0')"
#define LOSES_DIGITS                                                                               \
    DIGITS("v")                                                                                    \
    " NOT IN (" DIGITS("v::DOUBLE::VARCHAR") ", " DIGITS("printf('%.0f', v::DOUBLE)") ")"
#define HAS_FRACTION "TRY_CAST(v AS DECIMAL(38, 18)) % 1 <> 0"
#define HAS_TIME "NOT regexp_matches(v, '[T ]0?0:[0:.]+(Z|[+-][\\d:]+)?$')"
/* Not BETWEEN: DuckDB hashes all of those alike, and would compare every pair of columns. */
#define ZERO_FIRST "GLOB '0[0-9]*'"
#define SIGN_AFTER_COLON "GLOB '*:*[-+]*'"
#define POINT_OR_EXPONENT "GLOB '*[.eE]*'"
#define NOT_ISO "NOT LIKE '____-__-__%'"
#define LONG_FRACTION "LIKE '%._______%'"
#define SHORT_YEAR "\\d\\d?[-/.]\\d\\d?[-/.]\\d\\d"
#define OFFSET ".*:[\\d.]+ ?[+-][\\d:]*[1-9][\\d:]*"
#define NANOSECONDS ".*:\\d+\\.\\d{6}0*[1-9][\\d:Z+-]*"

enum { IN_CSV = 1, IN_JSON = 2, IN_BOTH = IN_CSV | IN_JSON };

typedef struct {
    type_kind kind;
    int formats;
    /* Three tests of the text, each slower than the one before. The last calls it `v`. */
    const char *comparison, *pattern, *condition;
    const char *effect;
    enum { WARN, REFUSE, LOOK_AT_SPELLING } verdict;
} risk;

static const risk RISKS[] = {
    {TYPE_LONG, IN_BOTH, POINT_OR_EXPONENT, ".*", HAS_FRACTION, "a BIGINT, which has no fraction",
     REFUSE},
    {TYPE_DECIMAL, IN_JSON, POINT_OR_EXPONENT, ".*", HAS_FRACTION,
     "a HUGEINT, which has no fraction", REFUSE},
    {TYPE_LONG, IN_CSV, ZERO_FIRST, "\\d+", "true", "a BIGINT, which has no leading zeros", REFUSE},
    {TYPE_DOUBLE, IN_CSV, ZERO_FIRST, "\\d+", "true", "a DOUBLE, which has no leading zeros",
     REFUSE},
    {TYPE_DOUBLE, IN_BOTH, "LIKE '________________%'", "[+-]?\\d{16,}(\\.\\d*)?", LOSES_DIGITS,
     "a DOUBLE, which loses digits", REFUSE},
    /* Of a JSON number with a fraction, DuckDB gives only the nearest DOUBLE, even as text. */
    {TYPE_DOUBLE, IN_JSON, POINT_OR_EXPONENT, "-?\\d{16,}\\.\\d+|.*e\\+?\\d+", "true",
     "a DOUBLE, which loses digits", LOOK_AT_SPELLING},
    {TYPE_DATE, IN_BOTH, "LIKE '%:%'", ".*", HAS_TIME, "a DATE, which has no time of day", REFUSE},
    {TYPE_DATE, IN_BOTH, NOT_ISO, SHORT_YEAR, "true", "a DATE, by a guess at its year", WARN},
    {TYPE_TIMESTAMP_NTZ, IN_BOTH, NOT_ISO, SHORT_YEAR " [\\d:.]+", "true",
     "a TIMESTAMP, by a guess at its year", WARN},
    /* The CSV reader drops the offset. The JSON reader keeps the instant, as the time in UTC. */
    {TYPE_TIMESTAMP_NTZ, IN_CSV, SIGN_AFTER_COLON, OFFSET, "true",
     "a TIMESTAMP, which has no time zone", REFUSE},
    {TYPE_TIMESTAMP_NTZ, IN_JSON, SIGN_AFTER_COLON, OFFSET, "true",
     "a TIMESTAMP, which has no time zone", WARN},
    {TYPE_TIMESTAMP_NTZ, IN_BOTH, LONG_FRACTION, NANOSECONDS, "true",
     "a TIMESTAMP, which ends at microseconds", WARN},
    {TYPE_TIMESTAMP, IN_BOTH, LONG_FRACTION, NANOSECONDS, "true",
     "a TIMESTAMPTZ, which ends at microseconds", WARN},
    {TYPE_STRING, IN_JSON, "LIKE '________-____-____-____-%'", ".*[A-F].*", "true",
     "a UUID, which is in lower case", WARN}};

enum { SHOWN_BYTES = 80 };

typedef struct {
    str name;
    const risk *risk;
    const char *changed; /* SQL for a row's value that the risk befalls, or NULL */
} suspect;

typedef struct {
    engine *engine;
    arena *mem;
    const sniffed_files *files;
    bool has_uuid; /* in the column at hand; Delta's types take it for text */
    VEC(suspect) suspects;
    strbuf columns; /* those that hold suspects, with their types as text */
    strbuf no_row;  /* the same as a list of NULLs */
} inquiry;

static str option(const inquiry *q, const char *name) {
    return str_pairs_get(&q->files->options, str_from(name));
}

/* Suspects. */

static const char *plain_number(const inquiry *q, const char *text) {
    str thousands = option(q, "thousands"), point = option(q, "decimal_separator");
    if (thousands.ptr) text = str_format(q->mem, "replace(%s, %s, '')", text, thousands.ptr).ptr;
    return point.ptr ? str_format(q->mem, "replace(%s, %s, '.')", text, point.ptr).ptr : text;
}

static void suspect_leaf(inquiry *q, str name, type_kind kind, const char *text) {
    if (kind == TYPE_DATE && (option(q, "dateformat").ptr || option(q, "date_format").ptr)) return;
    if (kind == TYPE_STRING && !q->has_uuid) return;
    if (kind == TYPE_LONG || kind == TYPE_DOUBLE) text = plain_number(q, text);
    for (const risk *r = RISKS; r < RISKS + COUNT_OF(RISKS); r++) {
        if (r->kind != kind || !(r->formats & (q->files->is_json ? IN_JSON : IN_CSV))) continue;
        str changed = str_format(q->mem,
                                 "CASE WHEN %s %s THEN CASE WHEN regexp_full_match(%s, %s) "
                                 "THEN list_filter([trim(%s)], lambda v: %s)[1] END END",
                                 text, r->comparison, text,
                                 sql_text(q->mem, str_format(q->mem, " *(%s) *", r->pattern)), text,
                                 r->condition);
        VEC_PUSH(q->mem, &q->suspects, (suspect){name, r, changed.ptr});
    }
}

/* Also turns `type` into the one that `value` is read as, which has text for every leaf. */
static void find_suspects(inquiry *q, str name, data_type *type, const char *value) {
    arena *mem = q->mem;
    size_t first = q->suspects.count;
    if (type->element) {
        find_suspects(q, name, type->element, "item");
        if (type->key) value = str_format(mem, "map_values(%s)", value).ptr;
        for (suspect *s = q->suspects.items; first < q->suspects.count; first++)
            s[first].changed = str_format(mem, "list_min(list_transform(%s, lambda item: %s))",
                                          value, s[first].changed)
                                   .ptr;
    } else if (type->kind == TYPE_STRUCT) {
        for (size_t i = 0; i < type->fields.count; i++) {
            schema_field *field = &type->fields.items[i];
            find_suspects(
                q, field->name, field->type,
                str_format(mem, "struct_extract(%s, %s)", value, sql_text(mem, field->name)).ptr);
        }
    } else {
        suspect_leaf(q, name, type->kind, value);
        *type = (data_type){.kind = TYPE_STRING};
    }
}

static void suspect_column(inquiry *q, str name, str guess) {
    data_type *type = NULL;
    silt_error unused;
    size_t before = q->suspects.count;
    if (sql_parse_type(q->mem, guess, SQL_DUCKDB, &type, &unused) != SILT_OK) return;
    q->has_uuid = str_find(guess, STR("UUID")) >= 0;
    const char *column = sql_name(q->mem, name);
    find_suspects(q, name, type, str_format(q->mem, "_silt_rows.%s", column).ptr);
    if (q->suspects.count == before) return;
    const char *as_text = sql_type(q->mem, type), *comma = before ? ", " : "";
    strbuf_format(&q->columns, "%s%s: %s", comma, column, sql_text(q->mem, str_from(as_text)));
    strbuf_format(&q->no_row, "%sCAST(NULL AS %s) AS %s", comma, as_text, column);
}

/* Reading again. */

/* A query of the same rows. Of the user's options, it gets those that `is_kept` passes. */
static const char *reread(const inquiry *q, const char *reader, const char *own_options,
                          bool (*is_kept)(str option)) {
    const sniffed_files *files = q->files;
    strbuf sql = {.mem = q->mem};
    strbuf_format(&sql, "FROM %s([", reader);
    for (size_t i = 0; i < files->paths.count; i++) {
        if (i) strbuf_text(&sql, ", ");
        sql_quote_text(&sql, plain_escape(q->mem, files->paths.items[i]));
    }
    strbuf_format(&sql, "], filename := '_silt_file'%s", own_options);
    for (size_t i = 0; i < files->options.count; i++)
        if (is_kept(files->options.items[i].key))
            strbuf_format(&sql, ", %s := %s", sql_name(q->mem, files->options.items[i].key),
                          files->options.items[i].value.ptr);
    strbuf_char(&sql, ')');
    if (files->row_limit >= 0) strbuf_format(&sql, " LIMIT %" PRId64, files->row_limit);
    return strbuf_str(&sql).ptr;
}

static bool is_for_rows(str option) {
    return !str_is(option, "filename") && !str_is(option, "all_varchar") &&
           !str_is(option, "store_rejects") && !str_has_prefix(option, STR("rejects_"));
}

static bool is_for_objects(str option) {
    return str_is(option, "format") || str_is(option, "compression") ||
           str_is(option, "maximum_object_size") || str_is(option, "ignore_errors");
}

/* One row: for each suspect, a value that it changes and that value's file. */
static str changes_sql(inquiry *q) {
    arena *mem = q->mem;
    strbuf firsts = {.mem = mem}, values = {.mem = mem};
    for (size_t i = 0; i < q->suspects.count; i++) {
        strbuf_format(&firsts, "%smin(c%zu), arg_min(_silt_file, c%zu)", i ? ", " : "", i, i);
        strbuf_format(&values, ", %s AS c%zu", q->suspects.items[i].changed, i);
    }
    bool stores_rejects = str_is(option(q, "store_rejects"), "true") ||
                          option(q, "rejects_table").ptr || option(q, "rejects_scan").ptr;
    const char *as_text =
        q->files->is_json ? str_format(mem, ", columns := {%s}", strbuf_str(&q->columns).ptr).ptr
        : stores_rejects  ? ", all_varchar := true, ignore_errors := true"
                          : ", all_varchar := true";
    /* With union_by_name, the files that a filter has left may all lack a column. */
    return str_format(mem,
                      "SELECT %s FROM (SELECT _silt_file%s FROM ((%s) UNION ALL BY NAME "
                      "(SELECT %s WHERE false)) AS _silt_rows)",
                      strbuf_str(&firsts).ptr, strbuf_str(&values).ptr,
                      reread(q, q->files->is_json ? "read_json" : "read_csv", as_text, is_for_rows),
                      strbuf_str(&q->no_row).ptr);
}

/* The same for the long numbers with a fraction in the text of JSON files, in whatever column. */
static str spellings_sql(const inquiry *q) {
    return str_format(
        q->mem,
        "SELECT min(v), arg_min(_silt_file, v) FROM (SELECT _silt_file, unnest(regexp_extract_all("
        "json::VARCHAR, '[:,[]\\s*(-?\\d{16,}\\.\\d+)', 1)) AS v FROM (%s)) WHERE %s",
        reread(q, "read_json_objects", "", is_for_objects), LOSES_DIGITS);
}

/* NULL if the files cannot be read. The statement will then most likely say why, and the second
 * connection keeps this failure out of its transaction. */
static silt_status ask(const inquiry *q, str sql, duckdb_data_chunk *out, silt_error *err) {
    duckdb_result *result = NULL;
    *out = NULL;
    silt_status status = duck_query(q->engine, duck_side(q->engine), sql, q->mem, &result, err);
    if (status == SILT_OK) status = duck_fetch(q->engine, result, out, err);
    if (status == SILT_INTERRUPTED) return status;
    if (*out) duck_own_chunk(q->mem, *out);
    else
        monitor_warn(q->engine->watch,
                     "\"%s\" could not be checked for values that its guessed types would change",
                     q->files->paths.items[0].ptr);
    return SILT_OK;
}

static silt_status judge(const inquiry *q, const suspect *s, duckdb_data_chunk found, size_t place,
                         silt_error *err) {
    str value = duck_text_at(duckdb_data_chunk_get_vector(found, 2 * place), 0);
    if (!value.ptr) return SILT_OK;
    str path = duck_text_at(duckdb_data_chunk_get_vector(found, 2 * place + 1), 0);
    error_format(
        err, SNIFFED_ADVICE, "the value \"%.*s\" of column \"%.*s\" in \"%.*s\" is read as %s",
        STR_ARG(str_clip(value, SHOWN_BYTES)), STR_ARG(s->name), STR_ARG(path), s->risk->effect);
    if (s->risk->verdict != WARN) return SILT_CONSTRAINT;
    monitor_warn(q->engine->watch, "%s. " SNIFFED_ADVICE, err->message);
    return SILT_OK;
}

silt_status sniffed_check_values(engine *e, const sniffed_files *files, silt_error *err) {
    arena *mem = e->statement;
    inquiry q = {e, mem, files, .columns = {.mem = mem}, .no_row = {.mem = mem}};
    for (size_t i = 0; i < files->names.count; i++)
        if (files->is_used[i]) suspect_column(&q, files->names.items[i], files->types.items[i]);
    if (q.suspects.count == 0 || files->paths.count == 0 || files->row_limit == 0) return SILT_OK;

    duckdb_data_chunk found = NULL;
    const suspect *large = NULL;
    TRY(ask(&q, changes_sql(&q), &found, err));
    for (size_t i = 0; found && i < q.suspects.count; i++) {
        const suspect *s = &q.suspects.items[i];
        if (s->risk->verdict != LOOK_AT_SPELLING) TRY(judge(&q, s, found, i, err));
        else if (!large && duck_text_at(duckdb_data_chunk_get_vector(found, 2 * i), 0).ptr)
            large = s;
    }
    if (!large) return SILT_OK;
    TRY(ask(&q, spellings_sql(&q), &found, err));
    return found ? judge(&q, large, found, 0, err) : SILT_OK;
}
