#include "sql/types.h"

#include "base/bounds.h"
#include "protocol/interval_type.h"
#include "sql/quote.h"
#include "sql/spark/expression/type_names.h"

#include <ctype.h>
#include <inttypes.h>

enum { FLOAT_BITS = 24 };

/* For each kind, the names of DuckDB and of Spark. */
static const char *const spellings[][2] = {
    [TYPE_VOID] = {"\"NULL\"", "VOID"},
    [TYPE_BOOLEAN] = {"BOOLEAN", "BOOLEAN"},
    [TYPE_BYTE] = {"TINYINT", "TINYINT"},
    [TYPE_SHORT] = {"SMALLINT", "SMALLINT"},
    [TYPE_INTEGER] = {"INTEGER", "INT"},
    [TYPE_LONG] = {"BIGINT", "BIGINT"},
    [TYPE_FLOAT] = {"FLOAT", "FLOAT"},
    [TYPE_DOUBLE] = {"DOUBLE", "DOUBLE"},
    [TYPE_STRING] = {"VARCHAR", "STRING"},
    [TYPE_BINARY] = {"BLOB", "BINARY"},
    [TYPE_DATE] = {"DATE", "DATE"},
    [TYPE_TIMESTAMP] = {"TIMESTAMPTZ", "TIMESTAMP"},
    [TYPE_TIMESTAMP_NTZ] = {"TIMESTAMP", "TIMESTAMP_NTZ"},
    [TYPE_VARIANT] = {"VARIANT", "VARIANT"},
};

/* Names that take no arguments. DuckDB's extra types get one that holds all of their values. */
static const struct {
    const char *names;
    type_kind kind;
    int precision;
} plain_types[] = {
    {"BOOLEAN BOOL LOGICAL", TYPE_BOOLEAN, 0},
    {"TINYINT INT1 BYTE", TYPE_BYTE, 0},
    {"SMALLINT INT2 INT16 SHORT UTINYINT UINT8", TYPE_SHORT, 0},
    {"INTEGER INT INT4 INT32 SIGNED INTEGRAL USMALLINT UINT16", TYPE_INTEGER, 0},
    {"BIGINT INT8 INT64 LONG OID UINTEGER UINT32", TYPE_LONG, 0},
    {"UBIGINT UINT64", TYPE_DECIMAL, 20},
    /* A value of 39 digits fails when it is written. */
    {"HUGEINT INT128 UHUGEINT UINT128", TYPE_DECIMAL, DECIMAL_MAX_PRECISION},
    {"REAL FLOAT4", TYPE_FLOAT, 0},
    {"DOUBLE FLOAT8", TYPE_DOUBLE, 0},
    {"UUID GUID JSON", TYPE_STRING, 0},
    {"BLOB BINARY BYTEA VARBINARY", TYPE_BINARY, 0},
    {"DATE", TYPE_DATE, 0},
    {"TIMESTAMPTZ TIMESTAMP_LTZ", TYPE_TIMESTAMP, 0},
    {"TIMESTAMP_NTZ DATETIME TIMESTAMP_S TIMESTAMP_MS TIMESTAMP_US", TYPE_TIMESTAMP_NTZ, 0},
    {"VARIANT", TYPE_VARIANT, 0},
    {"VOID NULL", TYPE_VOID, 0},
};

static const struct {
    const char *names, *hint;
} refused_types[] = {
    {"TIMESTAMP_NS", "Delta keeps microseconds. Cast it to TIMESTAMP if that loses nothing."},
    {"TIME TIMETZ TIME_NS", "Cast it to VARCHAR, or keep it with its date as a TIMESTAMP."},
    {"INTERVAL", "Cast it to VARCHAR, or keep its length in seconds with epoch()."},
    {"UNION", "Use a STRUCT with a field for each member, or a VARIANT."},
    {"BIT BITSTRING VARINT BIGNUM GEOMETRY", "Cast it to VARCHAR."},
};

typedef struct {
    parser p;
    sql_dialect dialect;
    size_t fields;
    bool takes_intervals;
} type_parser;

static silt_status parse_type(type_parser *t, int depth, data_type **out);

static silt_status parse_size(parser *p, int64_t least, int64_t most, const char *what, int *out) {
    int64_t size = 0;
    TRY(parser_integer(p, &size));
    if (size < least || size > most)
        return error_set(p->err, SILT_INVALID, NULL,
                         "%s must be from %" PRId64 " to %" PRId64 ", not %" PRId64, what, least,
                         most, size);
    *out = (int)size;
    return SILT_OK;
}

/* "(n)", if it stands here. */
static silt_status parse_optional_size(parser *p, int64_t least, int64_t most, const char *what,
                                       int *out) {
    if (!parser_accept(p, "(")) return SILT_OK;
    TRY(parse_size(p, least, most, what, out));
    return parser_expect(p, ")");
}

static silt_status parse_decimal(type_parser *t, data_type *type) {
    parser *p = &t->p;
    type->kind = TYPE_DECIMAL;
    if (!parser_accept(p, "(")) {
        type->precision = t->dialect == SQL_SPARK ? 10 : 18;
        type->scale = t->dialect == SQL_SPARK ? 0 : 3;
        return SILT_OK;
    }
    TRY(parse_size(p, 1, DECIMAL_MAX_PRECISION, "a DECIMAL's precision", &type->precision));
    if (parser_accept(p, ","))
        TRY(parse_size(p, 0, type->precision, "this DECIMAL's scale", &type->scale));
    return parser_expect(p, ")");
}

static silt_status parse_text(parser *p, sql_token name, data_type *type) {
    type->kind = TYPE_STRING;
    bool fixed = sql_token_in(name, "CHAR CHARACTER BPCHAR") && !parser_accept(p, "VARYING");
    TRY(parse_optional_size(p, 1, INT32_MAX, "a string's length", &type->max_length));
    type->is_char = fixed && type->max_length > 0;
    return SILT_OK;
}

static silt_status parse_timestamp(type_parser *t, data_type *type) {
    parser *p = &t->p;
    int digits = 0;
    TRY(parse_optional_size(p, 0, 6, "a TIMESTAMP's precision", &digits));
    bool zoned = parser_accept(p, "WITH TIME ZONE") || parser_accept(p, "WITH LOCAL TIME ZONE") ||
                 (!parser_accept(p, "WITHOUT TIME ZONE") && t->dialect == SQL_SPARK);
    type->kind = zoned ? TYPE_TIMESTAMP : TYPE_TIMESTAMP_NTZ;
    return SILT_OK;
}

static silt_status parse_field(type_parser *t, int depth, schema_field *field) {
    parser *p = &t->p;
    if (++t->fields > LIMIT_COLUMNS)
        return error_set(p->err, SILT_LIMIT, NULL, "a type can have at most %d fields",
                         LIMIT_COLUMNS);
    if (sql_token_in(parser_peek(p), ", ) ( ["))
        return error_set(p->err, SILT_UNSUPPORTED,
                         "Name each field, as in {'a': 1} or STRUCT(a INT).",
                         "a STRUCT's fields must each have a name and a type");
    TRY(parser_name(p, &field->name));
    parser_accept(p, ":");
    TRY(parse_type(t, depth + 1, &field->type));
    field->nullable = !parser_accept(p, "NOT NULL");
    if (!parser_accept(p, "COMMENT")) return SILT_OK;
    str comment = STR_NULL;
    TRY(parser_string(p, &comment));
    field_set_text(p->mem, field, FIELD_COMMENT, comment);
    return SILT_OK;
}

static silt_status parse_nested(type_parser *t, int depth, data_type *type) {
    parser *p = &t->p;
    const char *closer = sql_token_is(p->token, "<") ? ">" : ")";
    if (!parser_accept_any(p, "< (")) return parser_fail(p, "( or <");
    if (type->kind == TYPE_STRUCT) {
        do {
            schema_field field = {0};
            TRY(parse_field(t, depth, &field));
            VEC_PUSH(p->mem, &type->fields, field);
        } while (parser_more(p));
        return parser_expect(p, closer);
    }
    if (type->kind == TYPE_MAP) {
        TRY(parse_type(t, depth + 1, &type->key));
        TRY(parser_expect(p, ","));
    }
    TRY(parse_type(t, depth + 1, &type->element));
    type->contains_null = !parser_accept(p, "NOT NULL");
    return parser_expect(p, closer);
}

static silt_status parse_plain(parser *p, sql_token name, data_type *type) {
    for (size_t i = 0; i < COUNT_OF(plain_types); i++) {
        if (!sql_token_in(name, plain_types[i].names)) continue;
        type->kind = plain_types[i].kind;
        type->precision = plain_types[i].precision;
        if (type->kind == TYPE_DOUBLE) parser_accept(p, "PRECISION");
        return SILT_OK;
    }
    for (size_t i = 0; i < COUNT_OF(refused_types); i++)
        if (sql_token_in(name, refused_types[i].names))
            return error_set(p->err, SILT_UNSUPPORTED, refused_types[i].hint,
                             "Delta has no type for %.*s", STR_ARG(name.text));
    return error_set(p->err, SILT_NOT_FOUND, NULL, "there is no type named %.*s",
                     STR_ARG(name.text));
}

silt_status spark_parse_interval_fields(parser *p, data_type *out) {
    parser before = *p;
    str fields = p->token.text;
    parser_advance(p);
    if (parser_accept(p, "TO")) {
        fields = str_format(p->mem, "%.*s to %.*s", STR_ARG(fields), STR_ARG(p->token.text));
        parser_advance(p);
    }
    str name = str_lower(p->mem, str_format(p->mem, "interval %.*s", STR_ARG(fields)));
    return interval_type_parse(name, out)
               ? SILT_OK
               : parser_fail(&before, "an interval's fields, such as DAY or YEAR TO MONTH");
}

static silt_status check_spark_name(const parser *p, sql_token name) {
    if (sql_token_in(name, "BOOLEAN TINYINT BYTE SMALLINT SHORT INT INTEGER BIGINT LONG FLOAT REAL "
                           "DOUBLE DECIMAL DEC NUMERIC STRING VARCHAR CHAR CHARACTER BINARY DATE "
                           "TIMESTAMP TIMESTAMP_LTZ TIMESTAMP_NTZ VARIANT VOID STRUCT ARRAY MAP"))
        return SILT_OK;
    return error_set(
        p->err, SILT_UNSUPPORTED, NULL, "the type %.*s is not supported in Spark's SQL (%s)",
        STR_ARG(str_clip(name.text, 100)), parser_position(p->mem, p->text, p->previous.text.ptr));
}

static silt_status parse_named(type_parser *t, int depth, data_type *type) {
    parser *p = &t->p;
    sql_token name = {.kind = TOKEN_WORD};
    if (!sql_token_is_name(p->token)) return parser_fail(p, "a type");
    TRY(parser_name(p, &name.text));
    if (p->is_spark && sql_token_is(name, "INTERVAL")) return spark_parse_interval_fields(p, type);
    if (p->is_spark && !p->is_stored) TRY(check_spark_name(p, name));
    if (sql_token_in(name, "DECIMAL DEC NUMERIC")) return parse_decimal(t, type);
    if (sql_token_in(name, "VARCHAR STRING TEXT CHAR CHARACTER BPCHAR NVARCHAR"))
        return parse_text(p, name, type);
    if (sql_token_is(name, "TIMESTAMP")) return parse_timestamp(t, type);
    if (sql_token_is(name, "FLOAT")) {
        int bits = FLOAT_BITS;
        TRY(parse_optional_size(p, 1, 53, "a FLOAT's precision", &bits));
        type->kind = bits > FLOAT_BITS ? TYPE_DOUBLE : TYPE_FLOAT;
        return SILT_OK;
    }
    if (t->takes_intervals && sql_token_is(name, "INTERVAL")) {
        *type = (data_type){TYPE_LONG, .interval = {UNIT_OF_DAYS, UNIT_OF_SECONDS}};
        return SILT_OK;
    }
    if (sql_token_is(name, "ENUM") && sql_token_is(p->token, "(")) {
        parser_skip(p);
        type->kind = TYPE_STRING;
        return SILT_OK;
    }
    if (sql_token_in(name, "STRUCT ROW")) type->kind = TYPE_STRUCT;
    else if (sql_token_in(name, "ARRAY LIST")) type->kind = TYPE_ARRAY;
    else if (sql_token_is(name, "MAP")) type->kind = TYPE_MAP;
    else return parse_plain(p, name, type);
    return parse_nested(t, depth, type);
}

static int higher(int a, int b) {
    return a > b ? a : b;
}

static int type_height(const data_type *type) {
    int below = type->element ? type_height(type->element) : -1;
    if (type->key) below = higher(below, type_height(type->key));
    for (size_t i = 0; i < type->fields.count; i++)
        below = higher(below, type_height(type->fields.items[i].type));
    return below + 1;
}

static silt_status check_depth(const type_parser *t, int depth) {
    if (depth <= LIMIT_TYPE_DEPTH) return SILT_OK;
    return error_set(t->p.err, SILT_LIMIT, NULL, "types are nested deeper than the limit of %d",
                     LIMIT_TYPE_DEPTH);
}

static silt_status parse_type(type_parser *t, int depth, data_type **out) {
    parser *p = &t->p;
    TRY(check_depth(t, depth));
    data_type *type = type_new(p->mem, TYPE_VOID);
    TRY(parse_named(t, depth, type));
    while (!p->is_spark && sql_token_in(p->token, "[ ARRAY")) {
        parser_accept(p, "ARRAY");
        if (parser_accept(p, "[")) {
            if (p->token.kind == TOKEN_NUMBER) parser_advance(p);
            TRY(parser_expect(p, "]"));
        }
        data_type *array = type_new(p->mem, TYPE_ARRAY);
        array->element = type;
        type = array;
        TRY(check_depth(t, depth + type_height(type)));
    }
    *out = type;
    return SILT_OK;
}

silt_status sql_parse_type(arena *mem, str text, sql_dialect dialect, data_type **out,
                           silt_error *err) {
    type_parser t = {.p = parser_start(mem, text, err), .dialect = dialect};
    TRY(parse_type(&t, 0, out));
    return t.p.token.kind == TOKEN_END ? SILT_OK : parser_fail(&t.p, "the end of the type");
}

silt_status spark_parse_type(parser *p, data_type **out) {
    type_parser t = {.p = *p, .dialect = SQL_SPARK};
    TRY(parse_type(&t, 0, out));
    *p = t.p;
    return SILT_OK;
}

data_type *sql_type_with_intervals(arena *mem, str text) {
    silt_error unused;
    type_parser t = {
        .p = parser_start(mem, text, &unused), .dialect = SQL_DUCKDB, .takes_intervals = true};
    data_type *type = NULL;
    return parse_type(&t, 0, &type) == SILT_OK && t.p.token.kind == TOKEN_END ? type : NULL;
}

silt_status sql_take_type(arena *mem, str *rest, sql_dialect dialect, data_type **out,
                          silt_error *err) {
    type_parser t = {.p = parser_start(mem, *rest, err), .dialect = dialect};
    TRY(parse_type(&t, 0, out));
    *rest = str_skip(*rest, parser_since(&t.p, rest->ptr).len);
    return SILT_OK;
}

/* With `declared`, also what DuckDB's own types lack: lengths, NOT NULL and comments. */
typedef struct {
    strbuf *out;
    sql_dialect dialect;
    bool declared;
} type_writer;

static void write_type(const type_writer *w, const data_type *type);

static void write_fields(const type_writer *w, const field_list *fields) {
    for (size_t i = 0; i < fields->count; i++) {
        const schema_field *field = &fields->items[i];
        if (i > 0) strbuf_text(w->out, ", ");
        if (w->dialect == SQL_SPARK) sql_quote_spark_name(w->out, field->name);
        else sql_quote_name(w->out, field->name);
        strbuf_text(w->out, w->dialect == SQL_SPARK ? ": " : " ");
        write_type(w, field->type);
        if (!w->declared) continue;
        if (!field->nullable) strbuf_text(w->out, " NOT NULL");
        str comment = field_get_text(w->out->mem, field, FIELD_COMMENT);
        if (comment.ptr && w->dialect == SQL_DUCKDB)
            strbuf_format(w->out, " COMMENT %s", sql_text(w->out->mem, comment));
    }
}

static void write_nested(const type_writer *w, const data_type *type) {
    bool spark = w->dialect == SQL_SPARK;
    bool not_null = w->declared && !spark && type->kind != TYPE_STRUCT && !type->contains_null;
    if (type->kind == TYPE_ARRAY && !spark && !not_null) {
        write_type(w, type->element);
        strbuf_text(w->out, "[]");
        return;
    }
    if (type->kind == TYPE_STRUCT) strbuf_text(w->out, "STRUCT");
    else strbuf_text(w->out, type->kind == TYPE_MAP ? "MAP" : "ARRAY");
    strbuf_char(w->out, spark ? '<' : '(');
    write_fields(w, &type->fields);
    if (type->kind == TYPE_MAP) {
        write_type(w, type->key);
        strbuf_text(w->out, ", ");
    }
    if (type->kind != TYPE_STRUCT) write_type(w, type->element);
    if (not_null) strbuf_text(w->out, " NOT NULL");
    strbuf_char(w->out, spark ? '>' : ')');
}

/* No definition here takes these types. The name of one that silt lacks could be any text. */
static void write_foreign(strbuf *out, const data_type *type) {
    str name = type_log_name(out->mem, type);
    if (type->lacking.ptr) sql_quote_name(out, name);
    else
        for (size_t i = 0; i < name.len; i++)
            strbuf_char(out, (char)toupper((unsigned char)name.ptr[i]));
}

static void write_type(const type_writer *w, const data_type *type) {
    if (type_is_nested(type)) write_nested(w, type);
    else if (w->declared && (type->interval.first || type->lacking.ptr))
        write_foreign(w->out, type);
    else if (type->interval.first) strbuf_text(w->out, "INTERVAL");
    else if (type->kind == TYPE_DECIMAL)
        strbuf_format(w->out, "DECIMAL(%d,%d)", type->precision, type->scale);
    else if (w->declared && type->max_length > 0)
        strbuf_format(w->out, "%s(%d)", type->is_char ? "CHAR" : "VARCHAR", type->max_length);
    else strbuf_text(w->out, spellings[type->kind][w->dialect]);
}

void sql_quote_type(strbuf *out, const data_type *type) {
    write_type(&(type_writer){out, SQL_DUCKDB, false}, type);
}

void sql_declare_type(strbuf *out, const data_type *type, sql_dialect dialect) {
    write_type(&(type_writer){out, dialect, true}, type);
}
