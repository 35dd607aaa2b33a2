#include "sql/spark/time_parts.h"

#include "sql/lexer.h"
#include "sql/text.h"

typedef struct {
    arena *mem;
    const table_schema *schema;
    str rest;
} reader;

typedef struct {
    const char *words;
    time_unit unit;
} unit_words;

static const unit_words functions[] = {
    {"YEAR", TIME_YEAR}, {"MONTH", TIME_MONTH}, {"DAY DAYOFMONTH", TIME_DAY}, {"HOUR", TIME_HOUR}};
static const unit_words truncations[] = {{"YEAR YYYY YY", TIME_YEAR},  {"QUARTER", TIME_QUARTER},
                                         {"MONTH MM MON", TIME_MONTH}, {"WEEK", TIME_WEEK},
                                         {"DAY DD", TIME_DAY},         {"HOUR", TIME_HOUR}};
static const unit_words formats[] = {{"yyyy", TIME_YEAR},
                                     {"yyyy-MM", TIME_MONTH},
                                     {"yyyy-MM-dd", TIME_DAY},
                                     {"yyyy-MM-dd-HH", TIME_HOUR}};

static bool take(reader *r, const char *choices) {
    str ahead = r->rest;
    if (!sql_token_in(sql_next_token(&ahead), choices)) return false;
    r->rest = ahead;
    return true;
}

static bool take_column(reader *r, column_ref *out) {
    str_list names = {0};
    do {
        sql_token name = sql_next_token(&r->rest);
        if (name.kind != TOKEN_WORD && name.kind != TOKEN_BACKTICK) return false;
        VEC_PUSH(r->mem, &names, sql_token_value(r->mem, name));
    } while (take(r, "."));
    if (!schema_find_column(r->mem, r->schema, names.items, names.count, out)) return false;
    type_kind kind = out->type->kind;
    return kind == TYPE_DATE || kind == TYPE_TIMESTAMP || kind == TYPE_TIMESTAMP_NTZ;
}

static bool take_unit(reader *r, bool is_format, time_unit *out) {
    sql_token token = sql_next_token(&r->rest);
    if (token.kind != TOKEN_STRING) return false;
    str text = sql_token_value(r->mem, token);
    const unit_words *known = is_format ? formats : truncations;
    for (size_t i = 0; i < (is_format ? COUNT_OF(formats) : COUNT_OF(truncations)); i++) {
        *out = known[i].unit;
        if (is_format ? str_is(text, known[i].words) : sql_word_in(text, known[i].words))
            return true;
    }
    return false;
}

static bool take_arguments(reader *r, sql_token function, time_part *out) {
    type_kind kind = out->partition.type->kind;
    out->unit = TIME_DAY;
    if (sql_token_is(function, "CAST"))
        return kind == TYPE_DATE && take_column(r, &out->source) && take(r, "AS") &&
               take(r, "DATE");
    if (sql_token_in(function, "DATE TO_DATE"))
        return kind == TYPE_DATE && take_column(r, &out->source);
    if (sql_token_in(function, "TRUNC DATE_FORMAT")) {
        bool is_format = !sql_token_is(function, "TRUNC");
        return kind == (is_format ? TYPE_STRING : TYPE_DATE) && take_column(r, &out->source) &&
               take(r, ",") && take_unit(r, is_format, &out->unit);
    }
    if (sql_token_is(function, "DATE_TRUNC"))
        return kind == TYPE_TIMESTAMP && take_unit(r, false, &out->unit) && take(r, ",") &&
               take_column(r, &out->source);
    out->is_number = true;
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        out->unit = functions[i].unit;
        if (sql_token_in(function, functions[i].words))
            return kind >= TYPE_BYTE && kind <= TYPE_LONG && take_column(r, &out->source);
    }
    return false;
}

time_parts sql_find_time_parts(arena *mem, const table_schema *schema) {
    time_parts found = {0};
    for (size_t i = 0; i < schema->partition_columns.count; i++) {
        const str *name = &schema->partition_columns.items[i];
        reader r = {mem, schema,
                    field_get_text(mem, fields_find(&schema->fields, *name), FIELD_GENERATED)};
        time_part part = {0};
        if (!r.rest.ptr || !schema_find_column(mem, schema, name, 1, &part.partition)) continue;
        sql_token function = sql_next_token(&r.rest);
        if (take(&r, "(") && take_arguments(&r, function, &part) && take(&r, ")") &&
            sql_next_token(&r.rest).kind == TOKEN_END)
            VEC_PUSH(mem, &found, part);
    }
    return found;
}
