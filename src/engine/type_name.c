/* DuckDB's types in SQL's spelling, which its C API does not give. */
#include "engine/duck.h"

#include "sql/quote.h"

static const char *const plain_names[] = {
    [DUCKDB_TYPE_BOOLEAN] = "BOOLEAN",
    [DUCKDB_TYPE_TINYINT] = "TINYINT",
    [DUCKDB_TYPE_SMALLINT] = "SMALLINT",
    [DUCKDB_TYPE_INTEGER] = "INTEGER",
    [DUCKDB_TYPE_BIGINT] = "BIGINT",
    [DUCKDB_TYPE_HUGEINT] = "HUGEINT",
    [DUCKDB_TYPE_UTINYINT] = "UTINYINT",
    [DUCKDB_TYPE_USMALLINT] = "USMALLINT",
    [DUCKDB_TYPE_UINTEGER] = "UINTEGER",
    [DUCKDB_TYPE_UBIGINT] = "UBIGINT",
    [DUCKDB_TYPE_UHUGEINT] = "UHUGEINT",
    [DUCKDB_TYPE_BIGNUM] = "BIGNUM",
    [DUCKDB_TYPE_FLOAT] = "FLOAT",
    [DUCKDB_TYPE_DOUBLE] = "DOUBLE",
    [DUCKDB_TYPE_DATE] = "DATE",
    [DUCKDB_TYPE_TIME] = "TIME",
    [DUCKDB_TYPE_TIME_NS] = "TIME_NS",
    [DUCKDB_TYPE_TIME_TZ] = "TIME WITH TIME ZONE",
    [DUCKDB_TYPE_TIMESTAMP] = "TIMESTAMP",
    [DUCKDB_TYPE_TIMESTAMP_S] = "TIMESTAMP_S",
    [DUCKDB_TYPE_TIMESTAMP_MS] = "TIMESTAMP_MS",
    [DUCKDB_TYPE_TIMESTAMP_NS] = "TIMESTAMP_NS",
    [DUCKDB_TYPE_TIMESTAMP_TZ] = "TIMESTAMP WITH TIME ZONE",
    [DUCKDB_TYPE_INTERVAL] = "INTERVAL",
    [DUCKDB_TYPE_VARCHAR] = "VARCHAR",
    [DUCKDB_TYPE_BLOB] = "BLOB",
    [DUCKDB_TYPE_BIT] = "BIT",
    [DUCKDB_TYPE_UUID] = "UUID",
    [DUCKDB_TYPE_GEOMETRY] = "GEOMETRY",
    [DUCKDB_TYPE_VARIANT] = "VARIANT",
    [DUCKDB_TYPE_SQLNULL] = "\"NULL\"",
};

typedef struct {
    strbuf text;
    arena *handles;
    bool portable;
} speller;

static void spell(speller *s, duckdb_logical_type type);

static void spell_child(speller *s, duckdb_logical_type child) {
    spell(s, duck_own_type(s->handles, child));
}

static void spell_members(speller *s, duckdb_logical_type type, bool is_union) {
    idx_t count =
        is_union ? duckdb_union_type_member_count(type) : duckdb_struct_type_child_count(type);
    strbuf_text(&s->text, is_union ? "UNION(" : "STRUCT(");
    for (idx_t i = 0; i < count; i++) {
        if (i) strbuf_text(&s->text, ", ");
        str name = duck_take_text(s->handles, is_union ? duckdb_union_type_member_name(type, i)
                                                       : duckdb_struct_type_child_name(type, i));
        if (name.len) {
            sql_quote_name(&s->text, name);
            strbuf_char(&s->text, ' ');
        }
        spell_child(s, is_union ? duckdb_union_type_member_type(type, i)
                                : duckdb_struct_type_child_type(type, i));
    }
    strbuf_char(&s->text, ')');
}

static void spell_enum(speller *s, duckdb_logical_type type) {
    strbuf_text(&s->text, "ENUM(");
    for (uint32_t i = 0; i < duckdb_enum_dictionary_size(type); i++) {
        if (i) strbuf_text(&s->text, ", ");
        sql_quote_text(&s->text, duck_take_text(s->handles, duckdb_enum_dictionary_value(type, i)));
    }
    strbuf_char(&s->text, ')');
}

static const char *plain_name(speller *s, duckdb_logical_type type) {
    duckdb_type id = duckdb_get_type_id(type);
    str alias = duck_take_text(s->handles, duckdb_logical_type_get_alias(type));
    if (str_is(alias, "JSON") || (id == DUCKDB_TYPE_VARIANT && s->portable)) return "JSON";
    return id < COUNT_OF(plain_names) && plain_names[id] ? plain_names[id] : "UNKNOWN";
}

static void spell(speller *s, duckdb_logical_type type) {
    switch (duckdb_get_type_id(type)) {
    case DUCKDB_TYPE_DECIMAL:
        strbuf_format(&s->text, "DECIMAL(%d,%d)", duckdb_decimal_width(type),
                      duckdb_decimal_scale(type));
        break;
    case DUCKDB_TYPE_LIST:
        spell_child(s, duckdb_list_type_child_type(type));
        strbuf_text(&s->text, "[]");
        break;
    case DUCKDB_TYPE_ARRAY:
        spell_child(s, duckdb_array_type_child_type(type));
        strbuf_format(&s->text, "[%zu]", (size_t)duckdb_array_type_array_size(type));
        break;
    case DUCKDB_TYPE_MAP:
        strbuf_text(&s->text, "MAP(");
        spell_child(s, duckdb_map_type_key_type(type));
        strbuf_text(&s->text, ", ");
        spell_child(s, duckdb_map_type_value_type(type));
        strbuf_char(&s->text, ')');
        break;
    case DUCKDB_TYPE_STRUCT: spell_members(s, type, false); break;
    case DUCKDB_TYPE_UNION: spell_members(s, type, true); break;
    case DUCKDB_TYPE_ENUM: spell_enum(s, type); break;
    default: strbuf_text(&s->text, plain_name(s, type));
    }
}

static str name_of(arena *mem, duckdb_logical_type type, bool portable) {
    speller s = {.text = {.mem = mem}, .handles = arena_new(), .portable = portable};
    spell(&s, type);
    arena_free(s.handles);
    return strbuf_str(&s.text);
}

str duck_type_name(arena *mem, duckdb_logical_type type) {
    return name_of(mem, type, false);
}

str duck_portable_type_name(arena *mem, duckdb_logical_type type) {
    return name_of(mem, type, true);
}
