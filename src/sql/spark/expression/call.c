/* From a call to its row, and from the row to SQL. */
#include "sql/spark/expression/call.h"

#include <assert.h>

static const spark_family *const families[] = {
    &spark_operators, &spark_conditionals, &spark_aggregates, &spark_strings, &spark_dates,
    &spark_maths,     &spark_matches,      &spark_arrays,     &spark_lambdas, &spark_maps,
    &spark_json,      &spark_hashes,       &spark_windows};

/* Letters. */

static size_t letter_count(const char *letters) {
    return strlen(letters) - (strchr(letters, '|') != NULL) - (strchr(letters, '+') != NULL);
}

static char letter_at(const char *letters, size_t index) {
    size_t count = letter_count(letters);
    if (index >= count) index = count - 1;
    return letters[index + (index >= strcspn(letters, "|"))];
}

/* The type that a letter casts to; NULL if it stands for more than one. */
static const data_type *letter_type(char letter) {
    static const char letters[] = "?ilfsbdzwv";
    static const type_kind kinds[] = {TYPE_BOOLEAN,       TYPE_INTEGER, TYPE_LONG, TYPE_DOUBLE,
                                      TYPE_STRING,        TYPE_BINARY,  TYPE_DATE, TYPE_TIMESTAMP,
                                      TYPE_TIMESTAMP_NTZ, TYPE_VARIANT};
    const char *found = strchr(letters, letter);
    return found ? spark_type(kinds[found - letters]) : NULL;
}

static bool fits_as_it_is(const spark_value *value, char letter) {
    if (!value->sql.ptr || letter == 'L') return !value->sql.ptr && letter == 'L';
    const data_type *type = value->type;
    switch (letter) {
    case 'n': return type_is_number(type);
    case 'I': return type_is_integer(type);
    case 'x': return type->kind == TYPE_DECIMAL;
    case 'Y': return type_is_interval(type) && type->kind == TYPE_INTEGER;
    case 'D': return type_is_interval(type) && type->kind == TYPE_LONG;
    case 'a':
    case 'A': return type->kind == TYPE_ARRAY;
    case 'm':
    case 'M': return type->kind == TYPE_MAP;
    case 'r': return type->kind == TYPE_STRUCT;
    case 'o': return type_can_be_ordered(type);
    case 'k': return value->literal.ptr && type->kind == TYPE_STRING;
    case 'K': return value->literal.ptr && type_is_integer(type);
    default:
        return !letter_type(letter) ||
               (letter_type(letter)->kind == type->kind && !type_is_interval(type));
    }
}

/* What an argument that does not fit is cast to; NULL if it cannot be. */
static const data_type *implicit_type(arena *mem, const spark_value *value, char letter) {
    const data_type *from = value->type, *to = letter_type(letter);
    if (!value->sql.ptr) return NULL;
    if (from->kind == TYPE_VOID && strchr("aA", letter)) return spark_array_of(mem, from);
    if (from->kind == TYPE_VOID && letter == 'I') return spark_type(TYPE_INTEGER);
    if (letter == 'n') to = spark_type(TYPE_DOUBLE);
    if (!to || from->kind == TYPE_VOID) return to;
    if (!type_is_atomic(from) || !type_is_atomic(to)) return NULL;
    bool is_near = from->kind == TYPE_STRING || to->kind == TYPE_STRING ||
                   (type_is_number(from) && type_is_number(to)) ||
                   (type_is_time(from) && type_is_time(to));
    return is_near ? to : NULL;
}

/* A row for bytes comes before one for which they would be taken for text, and the reverse. */
typedef enum { NO_CASTS, BYTES_STAY, ANY_CASTS } leeway;

static bool may_cast(arena *mem, const spark_value *value, char letter, leeway casts) {
    const data_type *to = casts == NO_CASTS ? NULL : implicit_type(mem, value, letter);
    return to &&
           (casts == ANY_CASTS || (value->type->kind != TYPE_BINARY && to->kind != TYPE_BINARY));
}

static bool row_fits(const spark_call *c, const spark_function *row, leeway casts) {
    const char *letters = row->arguments;
    size_t most = letter_count(letters),
           least = strchr(letters, '|') ? strcspn(letters, "|") : most;
    if (c->count < least || (c->count > most && !strchr(letters, '+'))) return false;
    if (row->traits & SPARK_EXACT) casts = NO_CASTS;
    for (size_t i = 0; i < c->count; i++) {
        char letter = letter_at(letters, i);
        if (!fits_as_it_is(&c->args[i], letter) &&
            !may_cast(c->scope->mem, &c->args[i], letter, casts))
            return false;
    }
    return true;
}

/* With no call, the first row of that name. */
static const spark_function *find_row(str name, const spark_call *c, leeway casts) {
    for (size_t family = 0; family < COUNT_OF(families); family++) {
        const spark_function *rows = families[family]->rows;
        for (size_t i = 0; i < families[family]->count; i++)
            if (sql_word_in(name, rows[i].names) && (!c || row_fits(c, &rows[i], casts)))
                return &rows[i];
    }
    return NULL;
}

bool spark_is_aggregate(const spark_node *node) {
    if (node->kind != SPARK_CALL || node->window) return false;
    const spark_function *row = find_row(node->text, NULL, NO_CASTS);
    return row && (row->traits & SPARK_AGGREGATE);
}

/* For steps. */

silt_status spark_refuse(const spark_call *c, const char *what) {
    return spark_fail(c->scope, c->at, SILT_UNSUPPORTED, NULL, "%.*s with %s is not supported",
                      STR_ARG(c->name), what);
}

silt_status spark_refuse_types(const spark_call *c) {
    strbuf types = {.mem = c->scope->mem};
    for (size_t i = 0; i < c->count && types.len < 200; i++) {
        const spark_value *value = &c->args[i];
        strbuf_format(&types, "%s%.100s", i ? ", " : "",
                      value->sql.ptr ? type_name(types.mem, value->type).ptr : "a lambda");
    }
    return spark_fail(
        c->scope, c->at, SILT_UNSUPPORTED,
        "Use CAST if a type is wrong. A pattern, a unit or a name may have to be written out.",
        "%.*s is not supported with the arguments (%.*s)", STR_ARG(c->name),
        STR_ARG(strbuf_str(&types)));
}

silt_status spark_check_order(spark_call *c) {
    for (size_t i = 0; i < c->count; i++)
        if (!type_can_be_ordered(c->args[i].type)) return spark_refuse_types(c);
    return SILT_OK;
}

bool spark_literal_integer(const spark_value *value, int64_t *out) {
    return type_is_integer(value->type) && value->literal.ptr && str_to_int64(value->literal, out);
}

void spark_push_argument(spark_call *c, spark_value value) {
    spark_value *args = NEW_ARRAY(c->scope->mem, spark_value, c->count + 1);
    for (size_t i = 0; i < c->count; i++) args[i] = c->args[i];
    args[c->count++] = value;
    c->args = args;
}

void spark_become(spark_call *c, spark_value value) {
    c->count = 0;
    spark_push_argument(c, value);
    c->sql = "$1";
    c->type = value.type;
}

silt_status spark_become_call(spark_call *c, const char *name, const spark_value *arguments,
                              size_t count) {
    spark_value value;
    TRY(spark_apply(c->scope, c->at, name, arguments, count, &value));
    spark_become(c, value);
    return SILT_OK;
}

silt_status spark_cast_argument(spark_call *c, size_t index, const data_type *to) {
    return spark_cast(c->scope, c->at, to, SPARK_CAST_EXPLICIT, &c->args[index]);
}

silt_status spark_lambda(spark_call *c, size_t index, const spark_value *values, size_t least,
                         size_t most) {
    spark_scope *scope = c->scope;
    const spark_node *lambda = c->nodes[index];
    size_t count = lambda->path.count;
    if (count < least || count > most)
        return spark_fail(scope, lambda->span, SILT_INVALID, NULL,
                          "this lambda of %.*s cannot have %zu parameters", STR_ARG(c->name),
                          count);
    const spark_variable *outer = scope->variables;
    spark_variable *variables = NEW_ARRAY(scope->mem, spark_variable, count);
    strbuf names = {.mem = scope->mem};
    for (size_t i = 0; i < count; i++) {
        variables[i] = (spark_variable){lambda->path.items[i], values[i],
                                        outer ? outer->depth + 1 : 1, scope->variables};
        variables[i].value.name = STR("namedlambdavariable()");
        strbuf_text(&names, ", namedlambdavariable()");
        scope->variables = &variables[i];
    }
    silt_status status = spark_translate_part(scope, lambda->args.items[0], &c->args[index]);
    scope->variables = outer;
    TRY(status);
    c->names[index] = str_format(scope->mem, "lambdafunction(%.*s%s)", STR_ARG(c->args[index].name),
                                 strbuf_str(&names).ptr);
    return SILT_OK;
}

/* Arguments. */

static silt_status add_defaults(spark_call *c) {
    const spark_function *row = c->function;
    if (!row->defaults) return SILT_OK;
    spark_scope bare = {.mem = c->scope->mem, .err = c->scope->err};
    spark_parser s = {.p = parser_start_spark(bare.mem, str_from(row->defaults), bare.err)};
    spark_nodes defaults = {0};
    TRY(spark_parse_list(&s, &defaults));
    size_t first = strcspn(row->arguments, "|");
    while (c->count < first + defaults.count) {
        spark_value value;
        TRY(spark_translate_part(&bare, defaults.items[c->count - first], &value));
        spark_push_argument(c, value);
    }
    return SILT_OK;
}

/* Brings all arguments that have that letter to one type. */
static silt_status unify_letter(spark_call *c, char letter) {
    const char *letters = c->function->arguments;
    if (!strchr(letters, letter)) return SILT_OK;
    spark_values alike = {0};
    for (size_t i = 0; i < c->count; i++)
        if (letter_at(letters, i) == letter) VEC_PUSH(c->scope->mem, &alike, c->args[i]);
    TRY(spark_unify(c->scope, c->at, str_cstr(c->scope->mem, c->name), alike.items, alike.count));
    for (size_t i = 0, next = 0; next < alike.count; i++)
        if (letter_at(letters, i) == letter) c->args[i] = alike.items[next++];
    return SILT_OK;
}

/* Brings an element or a key to one type with those of the first argument. */
static silt_status unify_member(spark_call *c, size_t index, bool is_key) {
    arena *mem = c->scope->mem;
    const data_type *whole = c->args[0].type;
    const data_type *member =
        spark_wider_type(mem, is_key ? whole->key : whole->element, c->args[index].type);
    if (!member) return spark_refuse_types(c);
    TRY(spark_cast_argument(
        c, 0, is_key ? spark_map_of(mem, member, whole->element) : spark_array_of(mem, member)));
    return spark_cast_argument(c, index, member);
}

static silt_status cast_arguments(spark_call *c) {
    for (size_t i = 0; i < c->count; i++) {
        char letter = letter_at(c->function->arguments, i);
        if (letter == 'e' || letter == 'y') TRY(unify_member(c, i, letter == 'y'));
        if (fits_as_it_is(&c->args[i], letter)) continue;
        /* Text with an offset has the session's wall clock, as its instant would. */
        if (letter == 'w' && c->args[i].type->kind == TYPE_STRING)
            TRY(spark_cast_argument(c, i, spark_type(TYPE_TIMESTAMP)));
        TRY(spark_cast_argument(c, i, implicit_type(c->scope->mem, &c->args[i], letter)));
    }
    for (const char *letter = "=AM"; *letter; letter++) TRY(unify_letter(c, *letter));
    return SILT_OK;
}

/* Results. */

static const data_type *result_type(const spark_call *c, const char *result) {
    arena *mem = c->scope->mem;
    switch (result[0]) {
    case '-': return NULL;
    case '[': return spark_array_of(mem, result_type(c, result + 1));
    case 'e': return c->args[0].type->element;
    case 'y': return c->args[0].type->key;
    case 'Y': return spark_interval(mem, UNIT_OF_YEARS, UNIT_OF_MONTHS);
    case 'D': return spark_interval(mem, UNIT_OF_DAYS, UNIT_OF_SECONDS);
    case '1':
    case '2':
    case '3': return c->args[result[0] - '1'].type;
    default: return letter_type(result[0]);
    }
}

static str column_name(const spark_call *c) {
    strbuf out = {.mem = c->scope->mem};
    for (const char *at = c->shown ? c->shown : "$0($*)"; *at; at++) {
        if (*at != '$') {
            strbuf_char(&out, *at);
            continue;
        }
        char gap = *++at;
        if (gap == '0') strbuf_add(&out, c->name);
        if (gap == 'U') strbuf_add(&out, spark_upper(out.mem, c->name));
        if (gap >= '1' && gap <= '9') strbuf_add(&out, c->names[gap - '1']);
        if (gap == '*' && c->node && c->node->distinct) strbuf_text(&out, "DISTINCT ");
        size_t first = gap == '+';
        if ((gap == '*' || gap == '+') && c->given > first)
            strbuf_add(&out, str_join(out.mem, c->names + first, c->given - first, ", "));
    }
    strbuf_add(&out, c->tail_name);
    c->scope->written += out.len;
    return strbuf_str(&out);
}

static silt_status check_clauses(const spark_call *c) {
    const spark_node *node = c->node;
    int traits = c->function->traits;
    bool is_aggregate = traits & SPARK_AGGREGATE, has_window = node && node->window;
    if ((traits & SPARK_WINDOW) && !has_window)
        return spark_fail(c->scope, c->at, SILT_INVALID, NULL, "%.*s needs OVER", STR_ARG(c->name));
    for (size_t i = 0; i < c->count; i++)
        if (type_is_foreign(c->args[i].type) &&
            !sql_word_in(
                c->name,
                "isnull isnotnull length len char_length character_length octet_length size"))
            return spark_refuse(c, "a value that has a collation, or a type that silt lacks,");
    if (!node) return SILT_OK;
    if (has_window && !(traits & (SPARK_AGGREGATE | SPARK_WINDOW))) return spark_refuse(c, "OVER");
    if (node->distinct && (!is_aggregate || has_window)) return spark_refuse(c, "DISTINCT here");
    if (node->filter && (!is_aggregate || has_window)) return spark_refuse(c, "FILTER here");
    if (node->ignore_nulls && !(traits & SPARK_IGNORES_NULLS))
        return spark_refuse(c, "IGNORE NULLS");
    if (node->within_group.count && !(traits & SPARK_WITHIN_GROUP))
        return spark_refuse(c, "WITHIN GROUP");
    return SILT_OK;
}

static silt_status check_rows(const spark_call *c) {
    bool has_window = c->node && c->node->window;
    for (size_t i = 0; i < c->count; i++) {
        const spark_value *value = &c->args[i];
        if (value->has_window || (value->has_aggregate && !has_window))
            return spark_refuse(c, "an aggregate or a window function inside it");
        if (value->is_volatile && (spark_template_uses(c->sql, i) > 1 || c->only_where.sql.ptr))
            return spark_refuse(c, "a random argument");
    }
    if (c->node && c->node->distinct && !strstr(c->sql, "$D")) return spark_refuse(c, "DISTINCT");
    return SILT_OK;
}

static silt_status apply(spark_call *c, spark_value *out) {
    c->function = NULL;
    for (leeway casts = NO_CASTS; !c->function && casts <= ANY_CASTS; casts++)
        c->function = find_row(c->name, c, casts);
    if (!c->function) return spark_refuse_types(c);
    const spark_function *row = c->function;
    TRY(check_clauses(c));
    TRY(add_defaults(c));
    c->given = c->count;
    c->names = NEW_ARRAY(c->scope->mem, str, c->count);
    for (size_t i = 0; i < c->count; i++) c->names[i] = c->args[i].name;
    TRY(cast_arguments(c));
    c->sql = row->sql;
    c->shown = row->shown;
    c->type = result_type(c, row->result);
    if (row->step) TRY(row->step(c));
    assert(c->sql && c->type);
    bool is_over_rows = row->traits & (SPARK_AGGREGATE | SPARK_WINDOW);
    if (is_over_rows) TRY(check_rows(c));
    if (is_over_rows) TRY(spark_translate_tail(c));
    *out = spark_fill(&(spark_template){.scope = c->scope,
                                        .sql = c->sql,
                                        .type = c->type,
                                        .args = c->args,
                                        .count = c->count,
                                        .name = c->name,
                                        .is_lenient = row->traits & SPARK_LENIENT,
                                        .is_over_rows = is_over_rows,
                                        .distinct = c->node && c->node->distinct,
                                        .tail = c->tail});
    spark_inherit(out, &c->holds);
    out->has_window |= c->node && c->node->window;
    out->has_aggregate |= is_over_rows && !(c->node && c->node->window);
    out->is_volatile |= (row->traits & SPARK_VOLATILE) != 0;
    out->reads_session |= (row->traits & (SPARK_OF_SESSION | SPARK_VOLATILE)) != 0;
    out->never_null = row->traits & SPARK_NEVER_NULL;
    if (c->type->max_length) out->type = spark_without_lengths(c->scope->mem, c->type);
    out->name = column_name(c);
    out->label = c->label;
    if (strcmp(c->sql, "$1") == 0 && c->type->kind == TYPE_STRING)
        out->literal = c->args[0].literal;
    return spark_check_size(c->scope);
}

static silt_status check_name(spark_scope *scope, str at, str name) {
    if (find_row(name, NULL, NO_CASTS)) return SILT_OK;
    return spark_fail(
        scope, at, SILT_UNSUPPORTED, "The manual lists the functions of Spark's that silt has.",
        "the function %.*s is not supported in Spark's SQL", STR_ARG(str_clip(name, 100)));
}

silt_status spark_apply(spark_scope *scope, str at, const char *name, const spark_value *arguments,
                        size_t count, spark_value *out) {
    spark_call c = {.scope = scope,
                    .at = at,
                    .name = str_from(name),
                    .count = count,
                    .args = NEW_ARRAY(scope->mem, spark_value, count),
                    .nodes = NEW_ARRAY(scope->mem, const spark_node *, count)};
    TRY(check_name(scope, at, c.name));
    for (size_t i = 0; i < count; i++) c.args[i] = arguments[i];
    return apply(&c, out);
}

static silt_status translate_argument(spark_scope *scope, const spark_node *call,
                                      const spark_node *node, spark_values *args) {
    spark_value value = {.type = spark_type(TYPE_VOID)};
    if (node->kind == SPARK_STAR && str_is(call->text, "count") && node->path.count == 0 &&
        !call->distinct)
        value = spark_integer(scope, 1);
    else if (node->kind == SPARK_STAR && scope->star) return scope->star(scope, node, args);
    else if (node->kind != SPARK_LAMBDA) TRY(spark_translate_part(scope, node, &value));
    VEC_PUSH(scope->mem, args, value);
    return SILT_OK;
}

/* Other engines store expressions too, and have these names for functions of Spark's. */
static str stored_name(str name, const spark_values *args) {
    static const char *const names[][2] = {{"starts_with prefix", "startswith"},
                                           {"ends_with suffix", "endswith"},
                                           {"strpos", "instr"},
                                           {"strlen", "octet_length"},
                                           {"regexp_matches", "rlike"},
                                           {"array_length", "size"},
                                           {"list_value", "array"},
                                           {"datetrunc", "date_trunc"},
                                           {"today", "current_date"},
                                           {"get_current_timestamp", "now"}};

    if (sql_word_in(name, "len length") && args->count == 1 &&
        args->items[0].type->kind == TYPE_ARRAY)
        return STR("size");
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (sql_word_in(name, names[i][0])) return str_from(names[i][1]);
    return name;
}

/* No type here holds both months and days, so a time plus or minus make_interval is one call. */
static const spark_node *with_calendar(arena *mem, const spark_node *node) {
    if (node->kind != SPARK_OPERATOR || node->args.count != 2 || !sql_word_in(node->text, "+ -"))
        return node;
    const spark_node *made = node->args.items[1];
    if (made->kind != SPARK_CALL || !str_is(made->text, "make_interval") || made->window ||
        made->filter)
        return node;
    spark_node *call = spark_node_new(mem, SPARK_OPERATOR, node->span);
    call->text = str_format(mem, "%.*smake_interval", STR_ARG(node->text));
    VEC_PUSH(mem, &call->args, node->args.items[0]);
    for (size_t i = 0; i < made->args.count; i++) VEC_PUSH(mem, &call->args, made->args.items[i]);
    return call;
}

silt_status spark_translate_call(spark_scope *scope, const spark_node *node, spark_value *out) {
    node = with_calendar(scope->mem, node);
    str name = node->kind == SPARK_SUBSCRIPT ? STR("[]") : node->text;
    spark_values args = {0};
    if (scope->is_stored) name = stored_name(name, &args);
    TRY(check_name(scope, node->span, name));
    VEC(const spark_node *) nodes = {0};
    for (size_t i = 0; i < node->args.count; i++) {
        const spark_node *argument = node->args.items[i];
        TRY(translate_argument(scope, node, argument, &args));
        while (nodes.count < args.count) {
            if (argument->kind == SPARK_STAR && !args.items[nodes.count].literal.ptr)
                args.items[nodes.count].has_column = true;
            VEC_PUSH(scope->mem, &nodes, argument);
        }
    }
    if (scope->is_stored) name = stored_name(name, &args);
    spark_call c = {.scope = scope,
                    .node = node,
                    .at = node->span,
                    .name = name,
                    .args = args.items,
                    .count = args.count,
                    .nodes = nodes.items};
    return apply(&c, out);
}
