/* Strings. */
#include "sql/spark/functions/function.h"

/* DuckDB's own is the same from a position and for a length that are not negative. */
static silt_status substring(spark_call *c) {
    int64_t position = 0, length = 0;
    if (spark_literal_integer(&c->args[1], &position) && position > 0 &&
        spark_literal_integer(&c->args[2], &length) && length >= 0)
        c->sql = "substring($*)";
    return SILT_OK;
}

static silt_status concatenate(spark_call *c) {
    for (size_t i = 0; i < c->count; i++) {
        if (!type_is_atomic(c->args[i].type)) return spark_refuse_types(c);
        TRY(spark_cast_argument(c, i, c->type));
    }
    return SILT_OK;
}

/* Strings that are written out stay so when joined, and can then be a pattern. */
static silt_status join_literals(spark_call *c) {
    strbuf text = {.mem = c->scope->mem};
    for (size_t i = 0; i < c->count; i++) {
        if (!c->args[i].literal.ptr) return SILT_OK;
        strbuf_add(&text, c->args[i].literal);
    }
    spark_become(c, spark_text(c->scope, strbuf_str(&text)));
    return SILT_OK;
}

static silt_status check_formatted(spark_call *c) {
    for (size_t i = 1; i < c->count; i++)
        if (c->args[i].type->kind > TYPE_STRING || type_is_interval(c->args[i].type))
            return spark_refuse_types(c);
    return SILT_OK;
}

static silt_status to_binary(spark_call *c) {
    str format = c->count > 1 ? c->args[1].literal : STR("hex");
    if (sql_word_in(format, "utf-8 utf8")) c->sql = "encode($1)";
    else if (!str_is_nocase(format, "hex"))
        return spark_refuse(c, "a format other than hex or utf-8");
    return SILT_OK;
}

/* It takes arrays of strings among the strings. */
static silt_status join_strings(spark_call *c) {
    const data_type *strings = spark_array_of(c->scope->mem, c->type);
    bool has_array = false;
    for (size_t i = 1; i < c->count; i++) has_array |= c->args[i].type->kind == TYPE_ARRAY;
    if (!has_array) return concatenate(c);
    for (size_t i = 1; i < c->count; i++) {
        if (type_is_atomic(c->args[i].type))
            c->args[i] = SPARK_FILL(c->scope, spark_array_of(c->scope->mem, c->args[i].type),
                                    "[$1]", c->args[i]);
        TRY(spark_cast_argument(c, i, strings));
    }
    c->sql = "@join(list_concat($+), $1)";
    return SILT_OK;
}

static silt_status trim_sides(spark_call *c) {
    if (str_is(c->name, "ltrim")) c->shown = "TRIM(LEADING $1 FROM $2)";
    if (str_is(c->name, "rtrim")) c->shown = "TRIM(TRAILING $1 FROM $2)";
    return SILT_OK;
}

static silt_status check_charset(spark_call *c) {
    return str_is_nocase(c->args[1].literal, "UTF-8")
               ? SILT_OK
               : spark_refuse(c, "a character set other than UTF-8");
}

static silt_status mask(spark_call *c) {
    static const char *const classes[] = {"\\p{Lu}", "\\p{Ll}", "\\p{Nd}",
                                          "[^\\p{Lu}\\p{Ll}\\p{Nd}]"};
    strbuf sql = {.mem = c->scope->mem};
    strbuf_text(&sql, "@join(list_transform(regexp_extract_all($1, '(?s:.)'), lambda #x: CASE");
    /* Java sees two halves in a character of four bytes, and neither is a letter. */
    strbuf_text(&sql, " WHEN strlen(#x) = 4 THEN coalesce(repeat($5, 2), #x)");
    for (size_t i = 0; i < COUNT_OF(classes); i++)
        strbuf_format(&sql, " WHEN regexp_matches(#x, '%s') THEN coalesce($%zu, #x)", classes[i],
                      i + 2);
    strbuf_text(&sql, " END), '')");
    c->sql = strbuf_str(&sql).ptr;
    return SILT_OK;
}

#define PAD_BYTES(at_start)                                                                        \
    "CASE WHEN $2 < 0 AND $1 IS NOT NULL AND $3 IS NOT NULL THEN ^{bytes cannot be padded to a "   \
    "negative length} "                                                                            \
    "ELSE unhex(@pad(hex($1), 2 * $2, hex($3), " at_start ")) END"

static const char NTH_ARGUMENT[] = "CASE WHEN $1 < 1 OR $1 > len([$+]) THEN ^{the index of elt is "
                                   "out of bounds} ELSE [$+][$1] END";

static const spark_function rows[] = {
    {"length len char_length character_length", "s", "i", "CAST(length($1) AS INTEGER)"},
    {"length len char_length character_length", "b", "i", "CAST(octet_length($1) AS INTEGER)"},
    {"octet_length", "s", "i", "CAST(strlen($1) AS INTEGER)"},
    {"octet_length", "b", "i", "CAST(octet_length($1) AS INTEGER)"},
    {"bit_length", "s", "i", "CAST(strlen($1) * 8 AS INTEGER)"},
    {"upper ucase", "s", "s", "@upper($1)"},
    {"lower lcase", "s", "s", "@lower($1)"},
    {"initcap", "s", "s",
     "@join(list_transform(string_split($1, ' '), lambda #x: @capital(#x)), ' ')"},
    {"trim ltrim rtrim", "s", "s", "$0($1, ' ')"},
    {"trim ltrim rtrim", "ss", "s", "$0($2, $1)", trim_sides, .shown = "TRIM(BOTH $1 FROM $2)"},
    {"btrim", "s", "s", "trim($1, ' ')"},
    {"btrim", "ss", "s", "trim($1, $2)"},
    {"substring substr", "si|i", "s", "@substring($*)", substring, "2147483647"},
    {"substring substr", "bi|i", "b", "@subbytes($*)", NULL, "2147483647"},
    {"left right", "si", "s", "CASE WHEN $2 > 0 THEN $0($*) WHEN $2 <= 0 THEN left($1, 0) END"},
    {"left", "bi", "b", "@subbytes($1, 1, $2)"},
    {"substring_index", "ssi", "s", "@substring_index($*)"},
    {"split_part", "ssi", "s",
     "CASE WHEN $1 IS NULL OR $2 IS NULL THEN NULL WHEN $3 = 0 THEN ^{split_part counts from 1, "
     "not from 0} "
     "WHEN $3 IS NULL THEN NULL WHEN $2 = '' THEN CASE WHEN $3 IN (1, -1) THEN $1 ELSE '' END ELSE "
     "split_part($*) END"},
    {"overlay", "ssi|i", "s",
     "(@substring($1, 1, $3 - 1) || $2 || @substring($1, $3 + CASE WHEN $4 < 0 THEN length($2) "
     "ELSE $4 END, 2147483647))",
     NULL, "-1"},
    {"overlay", "bbi|i", "b",
     "(@subbytes($1, 1, $3 - 1) || $2 || @subbytes($1, $3 + CASE WHEN $4 < 0 THEN "
     "CAST(octet_length($2) AS INTEGER) ELSE $4 END, 2147483647))",
     NULL, "-1"},
    {"lpad", "si|s", "s", "@pad($*, 1)", NULL, "' '"},
    {"rpad", "si|s", "s", "@pad($*, 0)", NULL, "' '"},
    {"lpad", "bi|b", "b", PAD_BYTES("1"), NULL, "X'00'"},
    {"rpad", "bi|b", "b", PAD_BYTES("0"), NULL, "X'00'"},
    {"repeat", "si", "s", "repeat($*)"},
    {"space", "i", "s", "repeat(' ', $1)"},
    {"reverse", "s", "s", "@reverse($1)"},
    {"replace", "ss|s", "s", "replace($*)", NULL, "''"},
    {"translate", "sss", "s", "translate($*)"},
    {"mask", "s|ssss", "s", NULL, mask, "'X', 'x', 'n', NULL"},
    {"concat", "", "s", "''"},
    /* DuckDB's || loses its type beside a constant NULL. */
    {"concat ||", "b+", "b", "CAST($| AS $T)", .shown = "concat($*)", .traits = SPARK_EXACT},
    {"concat ||", "s+", "s", "CAST($| AS $T)", join_literals, .shown = "concat($*)"},
    {"concat_ws", "s*+", "s", "concat_ws($*)", join_strings},
    {"elt", "is+", "s", NTH_ARGUMENT},
    {"elt", "ib+", "b", NTH_ARGUMENT},
    {"contains", "ss", "?", "contains($*)"},
    {"startswith", "ss", "?", "starts_with($*)"},
    {"endswith", "ss", "?", "ends_with($*)"},
    {"instr", "ss", "i", "CAST(instr($*) AS INTEGER)"},
    {"locate position", "ss|i", "i",
     "CAST(CASE WHEN $3 IS NULL THEN 0 ELSE @locate($*) END AS INTEGER)", NULL, "1"},
    {"find_in_set", "ss", "i",
     "CASE WHEN $1 IS NOT NULL AND $2 IS NOT NULL THEN coalesce(list_position(string_split($2, "
     "','), $1), 0) END"},
    {"ascii", "s", "i", "ascii($1)"},
    {"char chr", "l", "s", "CASE WHEN $1 < 0 THEN '' ELSE chr(CAST($1 % 256 AS INTEGER)) END"},
    {"levenshtein", "ss", "i", "CAST(@levenshtein($*) AS INTEGER)"},
    {"soundex", "s", "s", "@soundex($1)"},
    {"format_number", "ni", "s", "@format_number($*)", .traits = SPARK_EXACT},
    {"format_string printf", "s|*+", "s", "@format_string($*)", check_formatted},
    {"hex", "l", "s", "hex($1)"},
    {"hex", "b", "s", "hex($1)"},
    {"hex", "s", "s", "hex($1)"},
    {"unhex", "s", "b", "@unhex($1)"},
    {"to_binary", "s|k", "b",
     "CASE WHEN $1 IS NOT NULL THEN coalesce(@unhex($1), ^{to_binary takes hexadecimal digits}) "
     "END",
     to_binary},
    {"base64", "b", "s",
     "rtrim(regexp_replace(base64($1), '(.{76})', '\\1' || chr(13) || chr(10), 'g'), chr(13) || "
     "chr(10))"},
    {"unbase64", "s", "b", "@unbase64($1)"},
    {"encode", "sk", "b", "encode($1)", check_charset},
    {"decode", "bk", "s", "decode($1)", check_charset},
    {"url_encode", "s", "s", "@url_encode($1)"},
    {"url_decode", "s", "s", "@url_decode($1)"},
};
SPARK_FAMILY(spark_strings, rows);
