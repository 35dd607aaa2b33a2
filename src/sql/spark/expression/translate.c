#include "sql/spark/expression/call.h"

#include "protocol/interval_type.h"
#include "sql/quote.h"
#include "sql/spark/kernels/kernel.h"

#include <ctype.h>

void spark_locate_error(const spark_scope *scope, str at) {
    uintptr_t offset = (uintptr_t)at.ptr - (uintptr_t)scope->text.ptr;
    if (!at.ptr || !scope->text.ptr || offset > scope->text.len || scope->is_stored) return;
    error_format(scope->err, scope->err->hint[0] ? scope->err->hint : NULL, "%.450s (%s)",
                 scope->err->message, parser_position(scope->mem, scope->text, at.ptr));
}

const char *spark_sort_direction(spark_sort_key key) {
    if (key.descending) return key.nulls_first ? " DESC NULLS FIRST" : " DESC NULLS LAST";
    return key.nulls_first ? " ASC NULLS FIRST" : " ASC NULLS LAST";
}

str spark_upper(arena *mem, str text) {
    char *upper = arena_alloc(mem, text.len + 1);
    for (size_t i = 0; i < text.len; i++) upper[i] = (char)toupper((unsigned char)text.ptr[i]);
    return (str){upper, text.len};
}

/* Literals. */

static silt_status translate_time(spark_scope *scope, const spark_node *node, spark_value *out) {
    static const char *const words[] = {[TYPE_DATE] = "DATE",
                                        [TYPE_TIMESTAMP] = "TIMESTAMP",
                                        [TYPE_TIMESTAMP_NTZ] = "TIMESTAMP_NTZ"};
    *out = spark_text(scope, node->text);
    TRY(spark_cast(scope, node->span, node->type, SPARK_CAST_EXPLICIT, out));
    str shown = spark_respell_time(scope->mem, node->type->kind, node->text);
    if (!shown.ptr)
        return spark_fail(scope, node->span, SILT_INVALID, NULL, "'%.*s' is not a %s",
                          STR_ARG(str_clip(node->text, 100)), words[node->type->kind]);
    out->name = str_format(scope->mem, "%s '%s'", words[node->type->kind], shown.ptr);
    return SILT_OK;
}

static silt_status translate_bytes(spark_scope *scope, const spark_node *node, spark_value *out) {
    str bytes = node->text;
    if (node->is_hex && !spark_unhex(scope->mem, node->text, &bytes))
        return spark_fail(scope, node->span, SILT_INVALID, NULL, "X'...' takes hexadecimal digits");
    strbuf sql = {.mem = scope->mem}, name = {.mem = scope->mem};
    sql_quote_blob(&sql, bytes);
    for (size_t i = 0; i < bytes.len; i++)
        strbuf_format(&name, "%02X", (unsigned char)bytes.ptr[i]);
    out->sql = str_format(scope->mem, "(%s)", strbuf_str(&sql).ptr);
    out->name = str_format(scope->mem, "X'%.*s'", STR_ARG(strbuf_str(&name)));
    return SILT_OK;
}

static silt_status translate_literal(spark_scope *scope, const spark_node *node, spark_value *out) {
    const data_type *type = node->type;
    arena *mem = scope->mem;
    int64_t count = 0;
    scalar number;
    *out =
        (spark_value){.sql = node->text, .type = type, .name = node->text, .literal = node->text};
    if (!node->text.ptr) {
        *out = SPARK_FILL(scope, type, type->kind == TYPE_VOID ? "NULL" : "CAST(NULL AS $T)", *out);
        out->name = STR("NULL");
        return SILT_OK;
    }
    if (node->is_duckdb_text && type->kind != TYPE_STRING) {
        *out = SPARK_FILL(scope, type, "CAST($1 AS $T)", spark_text(scope, node->text));
        out->name = node->text;
    } else if (type->kind == TYPE_STRING) {
        *out = spark_text(scope, node->text);
    } else if (type_is_time(type)) {
        TRY(translate_time(scope, node, out));
    } else if (type->kind == TYPE_BINARY) {
        TRY(translate_bytes(scope, node, out));
    } else if (type_is_interval(type) && str_to_int64(node->text, &count)) {
        *out = SPARK_FILL(scope, type, spark_interval_from(mem, type, "CAST($1 AS BIGINT)"),
                          spark_integer(scope, count));
        out->name = interval_literal(mem, type->interval, count);
        out->literal = node->text;
    } else if (type->kind == TYPE_INTEGER && str_to_int64(node->text, &count) &&
               count > INT32_MIN) {
        *out = spark_integer(scope, count);
    } else if (type->kind != TYPE_BOOLEAN) {
        out->sql =
            str_format(mem, "CAST(%s AS %s)", sql_text(mem, node->text), sql_type(mem, type));
        if (type->kind > TYPE_LONG && scalar_parse(type, node->text, &number))
            out->name = spark_java_text(mem, &number);
    }
    out->never_null = true;
    return SILT_OK;
}

/* Names. */

silt_status spark_field(spark_scope *scope, str at, str name, spark_value *value) {
    const data_type *type = value->type;
    if (type->kind == TYPE_MAP) {
        TRY(spark_apply(scope, at, "[]", (spark_value[]){*value, spark_text(scope, name)}, 2,
                        value));
        value->name = name;
        return SILT_OK;
    }
    /* Of an array of structs, it is the array of that field. */
    const data_type *structure = type->kind == TYPE_ARRAY ? type->element : type;
    const schema_field *field = fields_find(&structure->fields, name);
    if (!field)
        return spark_fail(scope, at, SILT_INVALID, NULL, "there is no field named %.*s in %.200s",
                          STR_ARG(str_clip(name, 100)), type_name(scope->mem, type).ptr);
    size_t index = (size_t)(field - structure->fields.items);
    if (structure == type) {
        *value = spark_field_at(scope, *value, index);
        /* Spark pads what is compared with a CHAR column, but not with such a field. */
        if (value->type->is_char) value->type = spark_type(TYPE_STRING);
    } else {
        spark_value each = spark_field_at(scope, spark_element(structure), index);
        each.has_column = false;
        *value = SPARK_FILL(scope, spark_array_of(scope->mem, field->type),
                            "list_transform($1, lambda #x: &2)", *value, each);
    }
    value->name = name;
    return SILT_OK;
}

/* A column's field is named alone, but in a larger name it is named with what it is taken from. */
static silt_status translate_field(spark_scope *scope, const spark_node *node, str name,
                                   spark_value *out) {
    spark_value whole = *out;
    TRY(spark_field(scope, node->span, name, out));
    out->name = str_format(scope->mem, whole.type->kind == TYPE_MAP ? "%.*s[%.*s]" : "%.*s.%.*s",
                           STR_ARG(whole.name), STR_ARG(name));
    out->label = whole.label.ptr ? name : STR_NULL;
    return SILT_OK;
}

static const spark_variable *find_variable(const spark_scope *scope, str name) {
    const spark_variable *variable = scope->variables;
    while (variable && !str_eq_nocase(variable->name, name)) variable = variable->outer;
    return variable;
}

static silt_status translate_column(spark_scope *scope, const spark_node *node, spark_value *out) {
    const str_list *path = &node->path;
    const spark_variable *variable = find_variable(scope, path->items[0]);
    size_t used = 1;
    silt_status status = SILT_OK;
    if (variable) *out = variable->value;
    else if (scope->column) status = scope->column(scope, node, out, &used);
    else
        status = spark_fail(scope, node->span, SILT_NOT_FOUND, NULL,
                            "there is no column named %.*s", STR_ARG(str_clip(node->span, 200)));
    /* These need no brackets, but a column of that name comes first. */
    if (status == SILT_NOT_FOUND && path->count == 1 &&
        (sql_word_in(path->items[0],
                     "current_date current_timestamp current_user session_user user") ||
         (scope->is_stored && str_is_nocase(path->items[0], "localtimestamp"))))
        return spark_apply(scope, node->span, str_lower(scope->mem, path->items[0]).ptr, NULL, 0,
                           out);
    TRY(status);
    out->has_column = true;
    out->label = out->name;
    for (; used < path->count; used++) TRY(translate_field(scope, node, path->items[used], out));
    return SILT_OK;
}

/* The rest. */

static silt_status translate_cast(spark_scope *scope, const spark_node *node, spark_value *out) {
    const data_type *type = spark_without_lengths(scope->mem, node->type);
    TRY(spark_translate_part(scope, node->args.items[0], out));
    const spark_node *inner = node->args.items[0];
    bool keeps_label = inner->kind == SPARK_OPERATOR ||
                       (inner->kind != SPARK_CAST && str_eq(out->label, out->name));
    str label = keeps_label ? out->label : STR_NULL;
    TRY(spark_cast(scope, node->span, type, node->is_try ? SPARK_CAST_TRY : SPARK_CAST_EXPLICIT,
                   out));
    if (type->kind != TYPE_STRING) out->literal = STR_NULL; /* Spark now goes by its type */
    out->label = label;
    if (!type_is_nested(type))
        out->name = str_format(scope->mem, "%sCAST(%.*s AS %s)", node->is_try ? "TRY_" : "",
                               STR_ARG(out->name),
                               spark_upper(scope->mem, type_name(scope->mem, type)).ptr);
    return SILT_OK;
}

static silt_status make_condition(spark_scope *scope, str at, spark_value *value) {
    type_kind kind = value->type->kind;
    if (kind == TYPE_BOOLEAN || kind == TYPE_VOID || (kind == TYPE_STRING && !scope->is_stored))
        return spark_cast(scope, at, spark_type(TYPE_BOOLEAN), SPARK_CAST_EXPLICIT, value);
    return spark_fail(scope, at, SILT_INVALID, NULL,
                      "a condition must be true or false, not %.200s",
                      type_name(scope->mem, value->type).ptr);
}

silt_status spark_translate_condition(spark_scope *scope, const spark_node *node,
                                      spark_value *out) {
    bool was_in_condition = scope->in_condition, was_under_not = scope->under_not;
    scope->in_condition = true;
    scope->under_not = false;
    silt_status status = spark_translate_part(scope, node, out);
    scope->in_condition = was_in_condition;
    scope->under_not = was_under_not;
    TRY(status);
    return make_condition(scope, node->span, out);
}

static silt_status translate_test(spark_scope *scope, const spark_node *node,
                                  const spark_value *subject, spark_value *out) {
    if (!subject) return spark_translate_condition(scope, node, out);
    TRY(spark_translate_part(scope, node, out));
    return spark_apply(scope, node->span, "=", (spark_value[]){*subject, *out}, 2, out);
}

spark_value spark_case(spark_scope *scope, const spark_values *tests, const spark_values *results) {
    spark_value whole = {.type = results->items[0].type,
                         .never_null = results->count > tests->count};
    strbuf sql = {.mem = scope->mem}, name = {.mem = scope->mem};
    for (size_t i = 0; i < results->count; i++) {
        const spark_value *result = &results->items[i];
        if (i < tests->count) {
            strbuf_format(&sql, " WHEN %.*s THEN ", STR_ARG(tests->items[i].sql));
            strbuf_format(&name, " WHEN %.*s THEN ", STR_ARG(tests->items[i].name));
            spark_inherit(&whole, &tests->items[i]);
        }
        const char *word = i < tests->count ? "" : " ELSE ";
        strbuf_format(&sql, "%s%.*s", word, STR_ARG(result->sql));
        strbuf_format(&name, "%s%.*s", word, STR_ARG(result->name));
        spark_inherit(&whole, result);
        whole.never_null &= result->never_null;
    }
    whole.sql = str_format(scope->mem, "CASE%s END", strbuf_str(&sql).ptr);
    whole.name = str_format(scope->mem, "CASE%s END", strbuf_str(&name).ptr);
    scope->written += whole.sql.len;
    return whole;
}

/* Spark too works the subject out anew for each WHEN. */
static silt_status translate_case(spark_scope *scope, const spark_node *node, spark_value *out) {
    spark_value subject = {0}, part;
    spark_values tests = {0}, results = {0};
    if (node->has_subject) TRY(spark_translate_part(scope, node->args.items[0], &subject));
    for (size_t i = node->has_subject; i < node->args.count; i++) {
        if (i + 1 < node->args.count) {
            TRY(translate_test(scope, node->args.items[i++], node->has_subject ? &subject : NULL,
                               &part));
            VEC_PUSH(scope->mem, &tests, part);
        }
        TRY(spark_translate_part(scope, node->args.items[i], &part));
        VEC_PUSH(scope->mem, &results, part);
    }
    TRY(spark_unify(scope, node->span, "CASE", results.items, results.count));
    *out = spark_case(scope, &tests, &results);
    return SILT_OK;
}

static silt_status translate_node(spark_scope *scope, const spark_node *node, spark_value *out) {
    switch (node->kind) {
    case SPARK_LITERAL: return translate_literal(scope, node, out);
    case SPARK_COLUMN: return translate_column(scope, node, out);
    case SPARK_CALL:
    case SPARK_OPERATOR:
    case SPARK_SUBSCRIPT: return spark_translate_call(scope, node, out);
    case SPARK_CAST: return translate_cast(scope, node, out);
    case SPARK_CASE: return translate_case(scope, node, out);
    case SPARK_FIELD:
        TRY(spark_translate_part(scope, node->args.items[0], out));
        return translate_field(scope, node, node->text, out);
    case SPARK_ALIAS:
        TRY(spark_translate_part(scope, node->args.items[0], out));
        out->name = str_format(scope->mem, "%.*s AS %.*s", STR_ARG(out->name), STR_ARG(node->text));
        out->label = STR_NULL;
        return SILT_OK;
    case SPARK_SUBQUERY:
    case SPARK_EXISTS:
    case SPARK_IN_QUERY: return spark_translate_subquery(scope, node, out);
    case SPARK_STAR:
    case SPARK_LAMBDA: break;
    }
    return spark_fail(scope, node->span, SILT_INVALID, NULL, "%s cannot stand here",
                      node->kind == SPARK_STAR ? "a *" : "a lambda");
}

static bool names_variable(void *context, const spark_node *node) {
    return node->kind == SPARK_COLUMN && find_variable(context, node->path.items[0]);
}

/* Whether a test below `node` is negated, if `node` itself is as `is_negated` says. */
static bool negates_below(const spark_node *node, bool is_negated) {
    if (node->kind != SPARK_OPERATOR) return false;
    if (sql_word_in(node->text, "and or not")) return is_negated != str_is(node->text, "not");
    for (size_t i = 0; sql_word_in(node->text, "= !=") && i < node->args.count; i++) {
        const spark_node *side = node->args.items[i];
        if (side->kind == SPARK_LITERAL && side->type->kind == TYPE_BOOLEAN)
            return is_negated != (str_is(node->text, "=") == str_is_nocase(side->text, "false"));
    }
    return false;
}

/* As a value, Spark's IN of a subquery is false where the standard's is NULL, and so is its NOT IN.
 * It first moves each NOT down to the tests. */
static silt_status translate_in_context(spark_scope *scope, const spark_node *node,
                                        spark_value *out) {
    bool was_in_condition = scope->in_condition, was_under_not = scope->under_not,
         was_negated = scope->is_negated,
         is_logic = node->kind == SPARK_OPERATOR && sql_word_in(node->text, "and or not");
    const spark_node *test = is_logic && str_is(node->text, "not") ? node->args.items[0] : node;
    bool is_in = test->kind == SPARK_IN_QUERY &&
                 (test->args.items[0]->kind != SPARK_LITERAL || test->args.items[0]->text.ptr);
    scope->in_condition = is_logic && (was_in_condition || is_in);
    scope->under_not |= test != node;
    scope->is_negated = negates_below(node, was_negated);
    silt_status status = translate_node(scope, node, out);
    scope->is_negated = was_negated;
    scope->in_condition = was_in_condition;
    scope->under_not = was_under_not;
    if (status == SILT_OK && is_in && !was_in_condition)
        out->sql = SPARK_FILL(scope, out->type,
                              was_negated ? "coalesce($1, true)" : "coalesce($1, false)", *out)
                       .sql;
    return status;
}

silt_status spark_translate_part(spark_scope *scope, const spark_node *node, spark_value *out) {
    *out = (spark_value){0};
    /* The scope would take a lambda's variable for a column. */
    bool is_ours = scope->variables && node->kind != SPARK_CALL &&
                   spark_node_find(node, names_variable, scope);
    if (scope->replace && !is_ours) TRY(scope->replace(scope, node, out));
    if (!out->sql.ptr) TRY(translate_in_context(scope, node, out));
    return spark_check_size(scope);
}

silt_status spark_translate(spark_scope *scope, const spark_node *node, spark_value *out) {
    TRY(spark_translate_part(scope, node, out));
    if (out->label.ptr) out->name = out->label;
    return SILT_OK;
}
