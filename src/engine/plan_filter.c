/* Understands "column or struct field, operator, constant", under AND and OR. The scan's own
 * filters print as `c.a>=1 AND c.a<5`, and a FILTER's as `((struct_extract(c, 'a') >= 1) OR ...)`.
 */
#include "engine/plan_filter.h"

#include "base/bounds.h"
#include "base/clock.h"
#include "engine/plan_tokens.h"

#include <ctype.h>

/* A fraction this short is the same number whether it is read as a DECIMAL or as a FLOAT. */
enum { EXACT_FRACTION_CHARACTERS = 8 };

typedef VEC(const predicate *) predicate_list;

struct plan_filters {
    arena *mem;
    str prefix;
    const table_schema *schema;
    const sql_facts *facts;
    map by_own_name; /* the projected fields that no alias can be taken for */
    predicate_list conjuncts;
    str_list partition_conjuncts;
    bool needs_data;
    bool loose; /* some of the current conjunct was not understood, or only roughly */
};

/* --- Names --- */

str plan_column_name(arena *mem, str prefix, size_t index) {
    return str_format(mem, "%.*s_c%zu", STR_ARG(prefix), index);
}

str plan_marker_name(arena *mem, str prefix, size_t number) {
    return str_format(mem, "%.*s_m%zu", STR_ARG(prefix), number);
}

static bool name_number(str prefix, str kind, str name, size_t *out) {
    int64_t number;
    if (!str_has_prefix(name, prefix) || !str_has_prefix(str_skip(name, prefix.len), kind) ||
        !str_to_int64(str_skip(name, prefix.len + kind.len), &number) || number < 0)
        return false;
    *out = (size_t)number;
    return true;
}

bool plan_marker_number(str prefix, str name, size_t *number) {
    return name_number(prefix, STR("_m"), name, number);
}

/* A filter that can fail stays above the view, and prints the names that the query gave. */
static const schema_field *field_named(const plan_filters *f, sql_token token) {
    size_t index;
    if (token.kind != TOKEN_WORD) return NULL;
    if (name_number(f->prefix, STR("_c"), token.text, &index))
        return index < f->schema->fields.count ? &f->schema->fields.items[index] : NULL;
    return map_get(&f->by_own_name, str_lower(f->mem, token.text));
}

/* Whether any field inside `type` passes `test`. */
static bool any_field(const data_type *type, bool (*test)(str, str), str argument) {
    for (size_t i = 0; i < type->fields.count; i++) {
        const schema_field *field = &type->fields.items[i];
        if (test(field->name, argument) || any_field(field->type, test, argument)) return true;
    }
    return false;
}

static bool is_not_a_word(str name, str unused) {
    (void)unused;
    for (size_t i = 0; i < name.len; i++) {
        unsigned char c = (unsigned char)name.ptr[i];
        if (!isalnum(c) && c != '_' && c < 0x80) return true;
    }
    return false;
}

/* SELECT s.a makes a column called a, with no alias in the text. */
static bool is_nested_name(const plan_filters *f, str name) {
    for (size_t i = 0; i < f->schema->fields.count; i++)
        if (any_field(f->schema->fields.items[i].type, str_eq_nocase, name)) return true;
    return false;
}

plan_filters *plan_filters_new(arena *mem, str prefix, const table_schema *schema,
                               const sql_facts *facts) {
    plan_filters *f = NEW(mem, plan_filters);
    *f = (plan_filters){mem, prefix, schema, facts, .by_own_name.mem = mem};
    return f;
}

void plan_filters_project(plan_filters *f, str projection) {
    str column;
    str inner;
    if (projection.len == 0) return;
    str_cut(projection, '.', &column, &inner);
    const schema_field *field = field_named(f, (sql_token){TOKEN_WORD, column});
    if (!field || !field->is_partition) f->needs_data = true;
    if (field && !type_is_nested(field->type) &&
        sql_facts_name_is_original(f->facts, field->name) && !is_nested_name(f, field->name))
        map_put(&f->by_own_name, str_lower(f->mem, field->name), (void *)field);
}

/* --- Columns --- */

typedef struct {
    str names[LIMIT_TYPE_DEPTH + 1];
    size_t depth;
} column_path;

static bool push_name(column_path *path, str name) {
    if (path->depth == COUNT_OF(path->names)) return false;
    path->names[path->depth++] = name;
    return true;
}

static bool take_path(plan_filters *f, token_span *s, column_path *path) {
    token_span arguments;
    token_span first;
    if (span_take(s, "struct_extract"))
        return span_take_group(s, &arguments) && span_take_until(&arguments, ",", &first) &&
               take_path(f, &first, path) && first.count == 0 && arguments.count == 1 &&
               arguments.at->token.kind == TOKEN_STRING &&
               push_name(path, sql_token_value(f->mem, arguments.at->token));

    const schema_field *field = s->count ? field_named(f, s->at->token) : NULL;
    if (!field || !push_name(path, field->name)) return false;
    *s = span_skip(*s, 1);
    /* After a dot, names have no quotes: a field called "a.b" would pass for b in a. */
    while (span_take(s, ".")) {
        if (s->count == 0 || s->at->token.kind != TOKEN_WORD ||
            any_field(field->type, is_not_a_word, STR_NULL) || !push_name(path, s->at->token.text))
            return false;
        *s = span_skip(*s, 1);
    }
    return true;
}

static bool take_column(plan_filters *f, token_span *s, column_ref *out) {
    column_path path;
    path.depth = 0;
    return take_path(f, s, &path) &&
           schema_find_column(f->mem, f->schema, path.names, path.depth, out);
}

/* --- Conditions --- */

static const predicate *unknown(plan_filters *f) {
    f->loose = true;
    return NULL;
}

static const predicate *compare(plan_filters *f, const column_ref *column, predicate_op op,
                                token_span constant) {
    scalar value;
    if (!span_constant(f->mem, constant, column->type, &value)) return unknown(f);
    return predicate_compare(f->mem, column, op, value);
}

static const struct {
    const char *text;
    predicate_op op, mirrored, opposite;
} comparisons[] = {
    {"=", PREDICATE_EQ, PREDICATE_EQ, PREDICATE_NE},
    {"!=", PREDICATE_NE, PREDICATE_NE, PREDICATE_EQ},
    {"<", PREDICATE_LT, PREDICATE_GT, PREDICATE_GE},
    {"<=", PREDICATE_LE, PREDICATE_GE, PREDICATE_GT},
    {">", PREDICATE_GT, PREDICATE_LT, PREDICATE_LE},
    {">=", PREDICATE_GE, PREDICATE_LE, PREDICATE_LT},
};

static const predicate *read_list(plan_filters *f, const column_ref *column, token_span list,
                                  bool negated) {
    VEC(scalar) values = {0};
    for (token_span item; span_take_until(&list, ",", &item);) {
        scalar value;
        if (!span_constant(f->mem, item, column->type, &value)) return unknown(f);
        VEC_PUSH(f->mem, &values, value);
    }
    if (values.count == 0) return unknown(f);
    if (!negated) return predicate_in(f->mem, column, values.items, values.count);
    predicate_list parts = {0};
    for (size_t i = 0; i < values.count; i++)
        VEC_PUSH(f->mem, &parts, predicate_compare(f->mem, column, PREDICATE_NE, values.items[i]));
    return predicate_join(f->mem, PREDICATE_AND, parts.items, parts.count);
}

static const predicate *read_like(plan_filters *f, const column_ref *column, token_span pattern) {
    scalar value;
    f->loose = true;
    if (column->type->kind != TYPE_STRING ||
        !span_constant(f->mem, pattern, column->type, &value) || value.is_null)
        return NULL;
    size_t fixed = 0;
    while (fixed < value.bytes.len && !strchr("%_", value.bytes.ptr[fixed])) fixed++;
    value.bytes.len = fixed;
    return fixed ? predicate_compare(f->mem, column, PREDICATE_PREFIX, value) : NULL;
}

/* An exclusive range prints as BETWEEN too, so this is never negated. */
static const predicate *read_between(plan_filters *f, const column_ref *column, token_span rest) {
    token_span lower;
    if (!span_take_until(&rest, "AND", &lower)) return unknown(f);
    const predicate *from = compare(f, column, PREDICATE_GE, lower);
    return predicate_and(f->mem, from, compare(f, column, PREDICATE_LE, rest));
}

static const predicate *read_not_distinct(plan_filters *f, const column_ref *column,
                                          token_span constant) {
    token_span rest = constant;
    if (span_take(&rest, "NULL") && rest.count == 0) return predicate_is_null(f->mem, column, true);
    return compare(f, column, PREDICATE_EQ, constant);
}

static const predicate *is_boolean(plan_filters *f, const column_ref *column, bool value) {
    if (column->type->kind != TYPE_BOOLEAN) return unknown(f);
    return predicate_compare(f->mem, column, PREDICATE_EQ,
                             (scalar){TYPE_BOOLEAN, .boolean = value});
}

/* `rest` is what follows the column. */
static const predicate *read_test(plan_filters *f, const column_ref *column, token_span rest) {
    if (rest.count == 0) return is_boolean(f, column, true);
    for (size_t i = 0; i < COUNT_OF(comparisons); i++)
        if (span_take(&rest, comparisons[i].text))
            return compare(f, column, comparisons[i].op, rest);
    if (span_take(&rest, "BETWEEN")) return read_between(f, column, rest);
    if (span_take(&rest, "~ ~")) return read_like(f, column, rest);
    if (span_take(&rest, "^ @")) return compare(f, column, PREDICATE_PREFIX, rest);
    if (span_take(&rest, "IS NOT DISTINCT FROM")) return read_not_distinct(f, column, rest);
    bool is_null = span_take(&rest, "IS NULL");
    if (is_null || span_take(&rest, "IS NOT NULL"))
        return rest.count ? unknown(f) : predicate_is_null(f->mem, column, is_null);
    bool negated = span_take(&rest, "NOT");
    token_span list;
    if (span_take(&rest, "IN") && span_take_group(&rest, &list) && rest.count == 0)
        return read_list(f, column, list, negated);
    return unknown(f);
}

/* The constant, two days further from the rows that it admits: no time zone is that far off. */
static const predicate *compare_roughly(plan_filters *f, const column_ref *column, predicate_op op,
                                        const data_type *cast, token_span constant) {
    scalar value;
    if (!span_constant(f->mem, constant, cast, &value) || value.is_null) return NULL;
    int64_t day = cast->kind == TYPE_DATE ? value.integer : value.integer / MICROS_PER_DAY;
    day += op == PREDICATE_GE ? -2 : 3;
    scalar bound = {column->type->kind, .integer = day};
    if (bound.kind != TYPE_DATE && __builtin_mul_overflow(day, MICROS_PER_DAY, &bound.integer))
        return NULL;
    return predicate_compare(f->mem, column, op, bound);
}

/* As in CAST(ts AS DATE) = '2031-03-04'::DATE, which comes of comparing one kind with another. */
static const predicate *read_time_cast(plan_filters *f, token_span cast, token_span rest) {
    f->loose = true;
    column_ref column;
    data_type target = {0};
    if (!take_column(f, &cast, &column) || !span_take(&cast, "AS") ||
        !span_time_type(cast, &target.kind) || column.type->kind < TYPE_DATE ||
        column.type->kind > TYPE_TIMESTAMP_NTZ)
        return NULL;
    token_span lower = {0};
    token_span upper = {0};
    if (span_take(&rest, "=")) lower = upper = rest;
    else if (span_take(&rest, ">") || span_take(&rest, ">=")) lower = rest;
    else if (span_take(&rest, "<") || span_take(&rest, "<=") ||
             (span_take(&rest, "BETWEEN") && span_take_until(&rest, "AND", &lower)))
        upper = rest;
    return predicate_and(f->mem, compare_roughly(f, &column, PREDICATE_GE, &target, lower),
                         compare_roughly(f, &column, PREDICATE_LE, &target, upper));
}

static const predicate *read_mirrored(plan_filters *f, token_span s) {
    for (size_t i = 0; i < COUNT_OF(comparisons); i++) {
        token_span rest = s;
        token_span constant;
        column_ref column;
        if (span_take_until(&rest, comparisons[i].text, &constant) &&
            take_column(f, &rest, &column) && rest.count == 0)
            return compare(f, &column, comparisons[i].mirrored, constant);
    }
    return unknown(f);
}

static const predicate *read_leaf(plan_filters *f, token_span s) {
    column_ref column;
    token_span inside;
    token_span rest = s;
    if (span_take(&rest, "CAST"))
        return span_take_group(&rest, &inside) ? read_time_cast(f, inside, rest) : unknown(f);
    if ((span_take(&rest, "prefix") || span_take(&rest, "starts_with")) &&
        span_take_group(&rest, &inside))
        return rest.count == 0 && take_column(f, &inside, &column) && span_take(&inside, ",")
                   ? compare(f, &column, PREDICATE_PREFIX, inside)
                   : unknown(f);
    rest = s;
    return take_column(f, &rest, &column) ? read_test(f, &column, rest) : read_mirrored(f, s);
}

/* Whether the span's ANDs join conditions. Those of BETWEEN and CASE do not. */
static bool is_conjunction(token_span s) {
    return span_has(s, "AND") && !span_has(s, "OR") && !span_has(s, "BETWEEN") &&
           !span_has(s, "CASE");
}

/* Values are in a total order, NaN included, so a plain comparison has an exact opposite. */
static const predicate *read_negated_leaf(plan_filters *f, token_span s) {
    column_ref column;
    if (!take_column(f, &s, &column)) return unknown(f);
    if (s.count == 0) return is_boolean(f, &column, false);
    for (size_t i = 0; i < COUNT_OF(comparisons); i++)
        if (span_take(&s, comparisons[i].text))
            return compare(f, &column, comparisons[i].opposite, s);
    return unknown(f);
}

static const predicate *read_condition(plan_filters *f, token_span s, bool negated) {
    s = span_unwrap(s);
    bool is_or = span_has(s, "OR") && !span_has(s, "CASE");
    if (!is_or && !is_conjunction(s)) {
        if (negated) return read_negated_leaf(f, s);
        return span_take(&s, "NOT") ? read_condition(f, s, true) : read_leaf(f, s);
    }
    predicate_list parts = {0};
    for (token_span part; span_take_until(&s, is_or ? "OR" : "AND", &part);)
        VEC_PUSH(f->mem, &parts, read_condition(f, part, negated));
    return predicate_join(f->mem, is_or != negated ? PREDICATE_OR : PREDICATE_AND, parts.items,
                          parts.count);
}

/* --- Conditions on partition columns, for DuckDB to work out --- */

/* Whether the token at `i`, which is no column, means in SQL what it meant in the plan. */
static bool reads_back(token_span s, size_t i) {
    sql_token token = s.at[i].token;
    if (token.kind == TOKEN_NUMBER)
        return token.text.len <= EXACT_FRACTION_CHARACTERS ||
               !memchr(token.text.ptr, '.', token.text.len);
    if (token.kind == TOKEN_STRING) return true;
    if (token.kind == TOKEN_SYMBOL) return !sql_token_in(token, "# . ;");
    if (i + 1 < s.count && sql_token_is(s.at[i + 1].token, "(")) return true;
    if (i > 0 && sql_token_in(s.at[i - 1].token, ":: AS")) return true;
    if (i > 0 && sql_token_in(s.at[i - 1].token, "TIMESTAMP WITH TIME"))
        return sql_token_in(token, "WITH TIME ZONE");
    return sql_token_in(token, "AND OR NOT IS NULL IN BETWEEN CASE WHEN THEN ELSE END AS DISTINCT "
                               "FROM TRUE FALSE");
}

static bool is_column_position(token_span s, size_t i) {
    return !(i + 1 < s.count && sql_token_is(s.at[i + 1].token, "(")) &&
           !(i > 0 && sql_token_in(s.at[i - 1].token, ":: AS TIMESTAMP WITH TIME"));
}

/* The conjunct under the probe's names; absent unless it is about partition columns alone. */
static str partition_sql(plan_filters *f, token_span s) {
    strbuf sql = {.mem = f->mem};
    const char *copied_to = s.at->token.text.ptr;
    strbuf_char(&sql, '(');
    bool has_column = false;
    for (size_t i = 0; i < s.count; i++) {
        str text = s.at[i].token.text;
        const schema_field *field = is_column_position(s, i) ? field_named(f, s.at[i].token) : NULL;
        if (field ? !field->is_partition : !reads_back(s, i)) return STR_NULL;
        strbuf_add(&sql, (str){copied_to, (size_t)(text.ptr - copied_to)});
        strbuf_add(&sql, field ? plan_column_name(f->mem, f->prefix,
                                                  (size_t)(field - f->schema->fields.items))
                               : text);
        copied_to = text.ptr + text.len;
        has_column = has_column || field;
    }
    strbuf_char(&sql, ')');
    return has_column ? strbuf_str(&sql) : STR_NULL;
}

/* --- Whole filters --- */

static void add_conjuncts(plan_filters *f, token_span s) {
    s = span_unwrap(s);
    if (is_conjunction(s)) {
        for (token_span part; span_take_until(&s, "AND", &part);) add_conjuncts(f, part);
        return;
    }
    span_take(&s, "optional :");
    f->loose = false;
    VEC_PUSH(f->mem, &f->conjuncts, read_condition(f, s, false));
    str sql = f->loose && s.count ? partition_sql(f, s) : STR_NULL;
    if (sql.ptr) VEC_PUSH(f->mem, &f->partition_conjuncts, sql);
}

void plan_filters_add(plan_filters *f, str expression) {
    token_span s;
    if (span_from_text(f->mem, expression, &s)) add_conjuncts(f, s);
}

/* A column that only the scan's own filters use is not among its projections. */
static void note_columns(plan_filters *f, token_span line) {
    for (size_t i = 0; i < line.count; i++) {
        size_t index;
        if (name_number(f->prefix, STR("_c"), line.at[i].token.text, &index) &&
            (index >= f->schema->fields.count || !f->schema->fields.items[index].is_partition))
            f->needs_data = true;
    }
}

void plan_filters_add_pushed(plan_filters *f, const str_list *lines) {
    /* A line break or NUL in a string leaves a line that does not end, and the rest in doubt. */
    token_span *spans = NEW_ARRAY(f->mem, token_span, lines->count + 1);
    for (size_t i = 0; i < lines->count; i++) {
        if (span_from_text(f->mem, lines->items[i], &spans[i])) continue;
        f->needs_data = true;
        return;
    }
    for (size_t i = 0; i < lines->count; i++) {
        token_span line = spans[i];
        note_columns(f, line);
        /* An OR has no brackets here. It is always optional, so a FILTER above repeats it. */
        if (span_has(line, "OR") && !span_take_until(&spans[i], "optional", &line)) continue;
        if (!span_has(line, "OR")) add_conjuncts(f, line);
    }
}

const predicate *plan_filters_predicate(const plan_filters *f) {
    if (f->conjuncts.count == 0) return NULL;
    return predicate_join(f->mem, PREDICATE_AND, f->conjuncts.items, f->conjuncts.count);
}

str plan_filters_partition_sql(const plan_filters *f) {
    const str_list *parts = &f->partition_conjuncts;
    return parts->count ? str_join(f->mem, parts->items, parts->count, " AND ") : STR_NULL;
}

bool plan_filters_need_data(const plan_filters *f) {
    return f->needs_data;
}
