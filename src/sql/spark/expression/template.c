#include "sql/spark/expression/template.h"

#include "sql/quote.h"
#include "sql/spark/kernels/kernel.h"

#include <assert.h>
#include <inttypes.h>

enum { MOST_PIECES = 9 };
#define FREE_BYTES ((size_t)64 << 20)
enum { BYTES_FOR_EACH_OF_THE_USERS = 64 };

/* A name may hide an outer one, since nothing but what it names and constants is used under it. */
#define HELD "\"silt$held\""

#define DAY "86400000000"

static const struct {
    const char *name, *sql;
} phrases[] = {
    /* Wall-clock times. Of one that occurs twice, Java takes the earlier and DuckDB the later. */
    {"local", "CAST($1 AS TIMESTAMP)"},
    {"instant",
     "@prefer($1, make_timestamptz(epoch_us(CAST($1 - to_days(1) AS TIMESTAMPTZ)) + " DAY "))"},
    {"prefer", "CASE WHEN @local($2) = $1 THEN $2 ELSE CAST($1 AS TIMESTAMPTZ) END"},
    /* The instant $1 with its clock set to $2. It keeps its offset if it can. */
    {"reset", "@keep($2, make_timestamptz(epoch_us($1) + (epoch_us($2) - epoch_us(@local($1)))))"},
    {"keep", "CASE WHEN @local($2) = $1 THEN $2 ELSE @instant($1) END"},
    /* What a kernel read: twice the microseconds, plus one if the text gave an offset. */
    {"moment", "CASE WHEN ($1 & 1) = 1 THEN make_timestamptz($1 >> 1) ELSE "
               "@instant(make_timestamp($1 >> 1)) END"},
    {"in_zone", "CASE WHEN @zone_offset($2) IS NULL THEN timezone(@zone_place($2), $1) ELSE "
                "make_timestamp(epoch_us($1) + @zone_offset($2)) END"},
    {"from_zone", "CASE WHEN @zone_offset($2) IS NULL THEN @from_place($1, @zone_place($2)) ELSE "
                  "make_timestamptz(epoch_us($1) - @zone_offset($2)) END"},
    {"from_place",
     "@prefer_in($1, $2, make_timestamptz(epoch_us(timezone($2, $1 - to_days(1))) + " DAY "))"},
    {"prefer_in", "CASE WHEN timezone($2, $3) = $1 THEN $3 ELSE timezone($2, $1) END"},
    {"offset", "(epoch_us(@local(make_timestamptz($1))) - $1)"},
    {"is_calm", "(@offset(epoch_us($1) - " DAY ") = @offset(epoch_us($1) + " DAY "))"},
    {"add_months", "@reset($1, @local($1) + to_months(CAST($2 AS INTEGER)))"},
    {"add_days", "@reset($1, @local($1) + to_days(CAST($2 AS INTEGER)))"},
    {"add_micros", "make_timestamptz(epoch_us(@add_days($1, $2 // " DAY ")) + $2 % " DAY ")"},
    {"date", "make_date(CAST($1 AS INTEGER))"},
    /* Intervals, to and from their count. */
    {"months", "(year($1) * 12 + month($1))"},
    {"year_month", "to_months(CAST($1 AS INTEGER))"},
    {"day_time", "(to_days(CAST($1 // " DAY " AS INTEGER)) + to_microseconds($1 % " DAY "))"},
    {"floor_div", "($1 // $2 - CAST($1 % $2 < 0 AS BIGINT))"},
    {"ln", "CASE WHEN $1 > 0 THEN ln($1) END"},
    {"power",
     "CASE WHEN abs($1) = 1 AND NOT isfinite($2) THEN CAST('nan' AS DOUBLE) ELSE pow($1, $2) END"},
    {"half_up", "CAST(round($1) AS BIGINT)"},

    {"upper", "upper(@expand_upper($1))"},
    {"capital",
     "(@retitle(@upper(left($1, 1))) || substring(@lower($1), length(@lower(left($1, 1))) + 1))"},
    {"retitle", "(translate(left($1, 1), 'ǄǇǊǱ', 'ǅǈǋǲ') || lower(substring($1, 2)))"},
    {"lower", "lower(CASE WHEN contains($1, 'Σ') OR contains($1, 'İ') THEN regexp_replace(replace("
              "$1, 'İ', 'i̇'), '([\\p{Lu}\\p{Ll}][\\p{Mn}''.:]*)Σ([\\p{Mn}''.:]*(?:$$|[^\\p{Lu}"
              "\\p{Ll}\\p{Mn}''.:]))', '\\1ς\\2', 'g') ELSE $1 END)"},
    /* A list's first of each value, in order. It sorts, since a search for each would be quadratic.
     */
    {"distinct", "CASE WHEN $1 IS NOT NULL THEN "
                 "list_transform(list_sort(@firsts(list_sort(list_transform($1, lambda #x, #i: "
                 "row(#x, #i))))), lambda #x: #x[2]) END"},
    {"firsts", "list_transform(list_filter(list_zip($1, [NULL] || $1, true), lambda #x: #x[2] IS "
               "NULL OR #x[1][1] IS DISTINCT FROM #x[2][1]), lambda #x: row(#x[1][2], #x[1][1]))"},
    /* DuckDB loses the type of a constant NULL that is joined to a list. */
    {"except", "CASE WHEN $1 IS NOT NULL AND $2 IS NOT NULL THEN @beyond(coalesce($1, []), "
               "coalesce($2, [])) END"},
    {"beyond", "(@distinct($2 || $1))[len(@distinct($2)) + 1:]"},
    {"intersect", "@except($1, @except($1, $2))"},
    {"join", "substring(list_aggr([''] || list_transform($1, lambda #x: $2 || #x), 'string_agg', "
             "''), length($2) + 1)"},
    {"any", "CASE WHEN list_contains($1, true) THEN true WHEN $1 IS NOT NULL AND NOT @has_null($1) "
            "THEN false END"},
    {"has_null", "(list_position($1, NULL) IS NOT NULL)"},
    /* The mean of the deviations of a list's numbers, each to the power $2. */
    {"central", "@deviations($1, list_avg($1), $2)"},
    {"deviations", "list_avg(list_transform($1, lambda #x: pow(#x - $2, $3)))"},
    {"standardized", "(@central($1, $2) / pow(nullif(@central($1, 2), 0), $2 / 2))"},
};

void spark_inherit(spark_value *whole, const spark_value *part) {
    whole->has_column |= part->has_column;
    whole->has_aggregate |= part->has_aggregate;
    whole->has_window |= part->has_window;
    whole->has_subquery |= part->has_subquery;
    whole->is_volatile |= part->is_volatile;
    whole->reads_session |= part->reads_session;
}

/* DuckDB takes none of these inside a lambda, or would work it out for each element. */
static bool is_special(const spark_value *value) {
    return value->has_aggregate || value->has_window || value->has_subquery || value->is_volatile;
}

bool spark_is_constant(const spark_value *value) {
    return !value->has_column && !is_special(value);
}

silt_status spark_check_size(const spark_scope *scope) {
    if (scope->written <= FREE_BYTES + (BYTES_FOR_EACH_OF_THE_USERS * scope->text.len))
        return SILT_OK;
    return error_set(scope->err, SILT_LIMIT, NULL, "an expression is too complex to translate");
}

size_t spark_template_uses(const char *sql, size_t index) {
    size_t uses = 0;
    for (const char *gap = sql; (gap = strchr(gap, '$')); gap += 2)
        uses += gap[1] == '*' || gap[1] == '|' || (gap[1] == '+' && index > 0) ||
                (index < MOST_PIECES && gap[1] == (char)('1' + index));
    return uses;
}

/* Filling. */

static void expand(const spark_template *t, str sql, strbuf *out);

static void add_arguments(const spark_template *t, size_t first, const char *separator,
                          strbuf *out) {
    for (size_t i = first; i < t->count; i++) {
        if (i > first) strbuf_text(out, separator);
        strbuf_add(out, t->args[i].sql);
    }
}

static void expand_gap(const spark_template *t, char letter, strbuf *out) {
    switch (letter) {
    case '$': strbuf_char(out, '$'); break;
    case '0': strbuf_add(out, t->name); break;
    case '*': add_arguments(t, 0, ", ", out); break;
    case '+': add_arguments(t, 1, ", ", out); break;
    case '|': add_arguments(t, 0, " || ", out); break;
    case 'T': sql_quote_type(out, t->type); break;
    case 'V':
    case 'W':
        strbuf_format(out, "\"silt$%c%d\"", letter,
                      t->scope->variables ? t->scope->variables->depth : 0);
        break;
    case 'D': strbuf_text(out, t->distinct ? "DISTINCT " : ""); break;
    case 'O': strbuf_add(out, t->tail); break;
    default:
        assert(letter >= '1' && (size_t)(letter - '1') < t->count);
        strbuf_add(out, t->args[letter - '1'].sql);
    }
}

/* The length of the text up to a comma or a closing bracket of its own level. */
static size_t piece_length(str sql) {
    size_t end = 0;
    bool is_quoted = false;
    for (int depth = 0;; end++) {
        assert(end < sql.len);
        char c = sql.ptr[end];
        if (c == '\'') is_quoted = !is_quoted;
        if (is_quoted) continue;
        if (depth == 0 && (c == ',' || c == ')')) return end;
        depth += (c == '(' || c == '[') - (c == ')' || c == ']');
    }
}

/* `rest` starts after the opening bracket. Returns what follows the closing one. */
static str expand_phrase(const spark_template *t, const char *phrase, str rest, strbuf *out) {
    spark_value pieces[MOST_PIECES], common = {.has_column = true};
    for (size_t i = 0; i < t->count; i++) spark_inherit(&common, &t->args[i]);
    spark_template inner = {.scope = t->scope,
                            .sql = phrase,
                            .type = t->type,
                            .args = pieces,
                            .is_lenient = t->is_lenient};
    for (bool more = true; more; inner.count++) {
        assert(inner.count < MOST_PIECES);
        size_t length = piece_length(rest);
        str piece = str_trim(str_slice(rest, 0, length));
        bool is_operand = !memchr(piece.ptr, ' ', piece.len);
        strbuf text = {.mem = out->mem};
        if (!is_operand) strbuf_char(&text, '(');
        expand(t, piece, &text);
        if (!is_operand) strbuf_char(&text, ')');
        pieces[inner.count] = common;
        pieces[inner.count].sql = strbuf_str(&text);
        more = rest.ptr[length] == ',';
        rest = str_skip(rest, length + 1);
    }
    strbuf_add(out, spark_fill(&inner).sql);
    return rest;
}

static str expand_call(const spark_template *t, str rest, strbuf *out) {
    str name = STR_NULL;
    (void)str_cut(rest, '(', &name, &rest);
    for (size_t i = 0; i < COUNT_OF(phrases); i++)
        if (str_is(name, phrases[i].name)) return expand_phrase(t, phrases[i].sql, rest, out);
    const spark_kernel *kernel = spark_kernel_find(name);
    assert(kernel);
    strbuf_format(out, "%s('%s%s'%s", spark_kernel_entry(kernel->result),
                  t->is_lenient ? KERNEL_LENIENT : "", kernel->name,
                  rest.ptr[0] == ')' ? "" : ", ");
    return rest;
}

static str expand_failure(const spark_template *t, str rest, strbuf *out) {
    str message = STR_NULL;
    (void)str_cut(rest, '}', &message, &rest);
    if (t->is_lenient) strbuf_text(out, "CAST(NULL");
    else
        strbuf_format(out, "CAST(%s('fail', %s)", spark_kernel_entry(KERNEL_TEXT),
                      sql_text(out->mem, message));
    strbuf_format(out, " AS %s)", sql_type(out->mem, t->type));
    return rest;
}

static void expand(const spark_template *t, str sql, strbuf *out) {
    while (sql.len > 0) {
        char c = sql.ptr[0], next = (char)(sql.len > 1 ? sql.ptr[1] : ' ');
        if (c == '@') {
            sql = expand_call(t, str_skip(sql, 1), out);
        } else if (c == '^' && next == '{') {
            sql = expand_failure(t, str_skip(sql, 2), out);
        } else if (c == '$' || (c == '&' && next != ' ')) {
            expand_gap(t, next, out);
            sql = str_skip(sql, 2);
        } else if (c == '#') {
            strbuf_format(out, "\"silt$%c\"", next);
            sql = str_skip(sql, 2);
        } else {
            strbuf_char(out, c);
            sql = str_skip(sql, 1);
        }
    }
}

/* Naming arguments. */

static bool cannot_repeat(const spark_value *value) {
    return value->is_volatile || value->has_subquery ||
           (value->sql.len > REPEATED_BYTES && !value->literal.ptr);
}

static bool needs_names(const spark_template *t) {
    const char *lambda = strstr(t->sql, "lambda ");
    /* TRY would also catch what goes wrong in the arguments. */
    bool is_caught = strncmp(t->sql, "TRY(", strlen("TRY(")) == 0;
    for (size_t i = 0; !t->is_over_rows && i < t->count; i++) {
        const spark_value *value = &t->args[i];
        if ((is_caught && !value->literal.ptr) ||
            (cannot_repeat(value) && spark_template_uses(t->sql, i) > 1) ||
            (lambda && is_special(value) && spark_template_uses(lambda, i) > 0))
            return true;
    }
    return false;
}

/* DuckDB has no LET, but a lambda over a list of one does as well. */
static void expand_with_names(const spark_template *t, strbuf *out) {
    spark_template inner = *t;
    inner.args = NEW_ARRAY(out->mem, spark_value, t->count);
    const char *separator = "list_transform([struct_pack(";
    for (size_t i = 0; i < t->count; i++) {
        inner.args[i] = t->args[i];
        if (t->args[i].literal.ptr || spark_template_uses(t->sql, i) == 0) continue;
        strbuf_format(out, "%sa%zu := ", separator, i);
        strbuf_add(out, t->args[i].sql);
        inner.args[i] = (spark_value){
            .sql = str_format(out->mem, "struct_extract(" HELD ", 'a%zu')", i), .has_column = true};
        separator = ", ";
    }
    strbuf_text(out, ")], lambda " HELD ": ");
    expand(&inner, str_from(t->sql), out);
    strbuf_text(out, ")[1]");
}

spark_value spark_fill(const spark_template *template) {
    spark_value value = {.type = template->type};
    for (size_t i = 0; i < template->count; i++) spark_inherit(&value, &template->args[i]);
    strbuf out = {.mem = template->scope->mem};
    if (needs_names(template)) expand_with_names(template, &out);
    else expand(template, str_from(template->sql), &out);
    template->scope->written += out.len;
    value.sql = strbuf_str(&out);
    return value;
}

static bool must_hold(const spark_value *value) {
    return cannot_repeat(value) || is_special(value);
}

spark_value spark_hold(spark_value value) {
    if (!must_hold(&value)) return value;
    return (spark_value){.sql = STR(HELD), .type = value.type, .has_column = true};
}

spark_value spark_release(spark_scope *scope, spark_value value, spark_value built) {
    if (!must_hold(&value)) return built;
    built.has_column = false;
    return SPARK_FILL(scope, built.type, "list_transform([$1], lambda \"silt$$held\": &2)[1]",
                      value, built);
}

/* Small values. */

spark_value spark_element(const data_type *type) {
    return (spark_value){.sql = STR("\"silt$x\""), .type = type, .has_column = true};
}

spark_value spark_text(spark_scope *scope, str text) {
    if (!text.ptr) text = STR("");
    return (spark_value){.sql = str_from(sql_text(scope->mem, text)),
                         .type = spark_type(TYPE_STRING),
                         .never_null = true,
                         .name = text,
                         .literal = text};
}

spark_value spark_integer(spark_scope *scope, int64_t number) {
    str digits = str_format(scope->mem, "%" PRId64, number);
    return (spark_value){.sql = number < 0 ? str_format(scope->mem, "(%s)", digits.ptr) : digits,
                         .type = spark_type(number == (int32_t)number ? TYPE_INTEGER : TYPE_LONG),
                         .never_null = true,
                         .name = digits,
                         .literal = digits};
}

spark_value spark_field_at(spark_scope *scope, spark_value structure, size_t index) {
    const schema_field *field = &structure.type->fields.items[index];
    spark_value value = SPARK_FILL(scope, field->type, "struct_extract($1, $2)", structure,
                                   spark_text(scope, field->name));
    value.name = field->name;
    return value;
}

spark_value spark_pack(spark_scope *scope, const data_type *type, const spark_value *fields) {
    spark_value value = {.type = type, .never_null = true};
    strbuf out = {.mem = scope->mem};
    for (size_t i = 0; i < type->fields.count; i++) {
        strbuf_text(&out, i ? ", " : "struct_pack(");
        sql_quote_name(&out, type->fields.items[i].name);
        strbuf_text(&out, " := ");
        strbuf_add(&out, fields[i].sql);
        spark_inherit(&value, &fields[i]);
    }
    strbuf_char(&out, ')');
    scope->written += out.len;
    value.sql = strbuf_str(&out);
    return value;
}

spark_value spark_repack(spark_scope *scope, const data_type *type, const spark_value *fields,
                         spark_value original) {
    return SPARK_FILL(scope, type, "CASE WHEN $1 IS NOT NULL THEN $2 END", original,
                      spark_pack(scope, type, fields));
}

/* An array or struct with each member changed. */
static spark_value change_members(spark_scope *scope, spark_value value,
                                  spark_value (*change)(spark_scope *, spark_value)) {
    const data_type *type = value.type;
    if (type->kind == TYPE_ARRAY)
        return SPARK_FILL(scope, type, "list_transform($1, lambda #x: &2)", value,
                          change(scope, spark_element(type->element)));
    spark_value held = spark_hold(value);
    spark_value *fields = NEW_ARRAY(scope->mem, spark_value, type->fields.count);
    for (size_t i = 0; i < type->fields.count; i++)
        fields[i] = change(scope, spark_field_at(scope, held, i));
    return spark_release(scope, value, spark_repack(scope, type, fields, held));
}

static bool has_members(const data_type *type) {
    return type->kind == TYPE_ARRAY || type->kind == TYPE_STRUCT;
}

static spark_value with_null_first(spark_scope *scope, spark_value member) {
    return SPARK_FILL(scope, member.type, "row($1 IS NOT NULL, $2)", member,
                      spark_order_key(scope, member));
}

spark_value spark_order_key(spark_scope *scope, spark_value value) {
    return has_members(value.type) ? change_members(scope, value, with_null_first) : value;
}

bool spark_has_floats(const data_type *type) {
    return type_contains(type, TYPE_DOUBLE) || type_contains(type, TYPE_FLOAT);
}

spark_value spark_group_key(spark_scope *scope, spark_value value) {
    if (!spark_has_floats(value.type)) return value;
    spark_value key = has_members(value.type)
                          ? change_members(scope, value, spark_group_key)
                          : SPARK_FILL(scope, value.type, "($1 + CAST(0 AS $T))", value);
    key.name = value.name;
    key.never_null = value.never_null;
    return key;
}
