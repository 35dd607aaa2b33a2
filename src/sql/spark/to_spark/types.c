/* Where the dialects differ on types: implicit and explicit casts, and arithmetic. */
#include "sql/spark/to_spark/expr.h"

enum { QUOTIENT_MIN_SCALE = 6 };

bool expr_is(expr e, type_kind kind) {
    return e.type->kind == kind || (e.type->kind == TYPE_VOID && !e.interval);
}

static int larger(int a, int b) {
    return a > b ? a : b;
}

static const data_type *common_number(translator *t, const data_type *a, const data_type *b) {
    if (type_is_real(a) || type_is_real(b)) {
        /* DuckDB narrows an exact number to FLOAT, where Spark widens both to DOUBLE. */
        bool is_float = a->kind != TYPE_DOUBLE && b->kind != TYPE_DOUBLE;
        return expr_type(t, is_float ? TYPE_FLOAT : TYPE_DOUBLE);
    }
    if (type_is_integer(a) && type_is_integer(b)) return a->kind > b->kind ? a : b;
    int scale = larger(a->scale, b->scale);
    return spark_decimal(t->p.mem, larger(spark_whole_digits(a), spark_whole_digits(b)) + scale,
                         scale);
}

/* NULL if the dialects might not agree on one. */
static const data_type *common_type(translator *t, const data_type *a, const data_type *b) {
    if (a->kind == TYPE_VOID) return b;
    if (b->kind == TYPE_VOID || type_equal(a, b)) return a;
    if (type_is_number(a) && type_is_number(b)) return common_number(t, a, b);
    if (!type_is_time(a) || !type_is_time(b)) return NULL;
    return a->kind == TYPE_TIMESTAMP || b->kind == TYPE_DATE ? a : b;
}

static void add_cast(translator *t, const data_type *to, expr *e) {
    *e = expr_make(t, to, BINDS_ATOM, "CAST(%s AS %s)", e->text.ptr, expr_type_text(t, to));
}

static bool is_string_literal(expr e) {
    return e.literal.ptr && e.type->kind == TYPE_STRING;
}

static silt_status refuse_types(translator *t, const char *what, const data_type *a,
                                const data_type *b) {
    return expr_refuse(t, "Use CAST to say what is meant.",
                       "%s of %s and %s cannot be stored" DIFFERS, what, type_name(t->p.mem, a).ptr,
                       type_name(t->p.mem, b).ptr);
}

silt_status expr_unify(translator *t, const char *what, expr *items, size_t count,
                       const data_type **type) {
    const data_type *common = expr_type(t, TYPE_VOID);
    for (size_t i = 0; i < count; i++) {
        if (items[i].interval) return expr_refuse(t, NULL, "%s of an INTERVAL" DIFFERS, what);
        if (is_string_literal(items[i])) continue; /* it takes the type of the others */
        const data_type *wider = common_type(t, common, items[i].type);
        if (!wider) return refuse_types(t, what, common, items[i].type);
        common = wider;
    }
    for (size_t i = 0; i < count; i++) {
        if (is_string_literal(items[i]) && common->kind == TYPE_VOID) common = items[i].type;
        if (is_string_literal(items[i]) && common->kind != TYPE_STRING) {
            bool left_to_spark = type_is_time(common);
            if (!left_to_spark) TRY(expr_cast(t, common, false, &items[i]));
        }
        /* Only a conversion that loses digits has to be spelled out: see common_number. */
        bool is_lossy = common->kind == TYPE_FLOAT && !expr_is(items[i], TYPE_FLOAT);
        if (is_lossy) add_cast(t, common, &items[i]);
    }
    *type = common;
    return expr_check_size(t);
}

/* What to put around a value so that Spark's cast does the same with it. */
typedef struct {
    const char *before, *after;
} wrapping;

static bool cast_to_integer(const data_type *from, wrapping *w) {
    /* Spark drops a fraction, and DuckDB rounds it: a double's to the even number. */
    if (type_is_real(from)) *w = (wrapping){"rint(", ")"};
    else if (from->scale > 0) *w = (wrapping){"round(", ")"};
    return type_is_number(from) || from->kind == TYPE_STRING || from->kind == TYPE_BOOLEAN;
}

static bool cast_agrees(expr e, const data_type *to, wrapping *w) {
    const data_type *from = e.type;
    if (from->kind == TYPE_VOID || type_equal(from, to)) return !e.interval;
    if (type_is_integer(to)) return cast_to_integer(from, w);
    if (type_is_number(to) || to->kind == TYPE_BOOLEAN)
        return type_is_number(from) || from->kind == TYPE_STRING || from->kind == TYPE_BOOLEAN;
    if (type_is_time(to)) return type_is_time(from) || from->kind == TYPE_STRING;
    if (to->kind == TYPE_STRING) /* the two print other values differently */
        return type_is_integer(from) || from->kind == TYPE_DECIMAL || from->kind == TYPE_DATE ||
               from->kind == TYPE_BOOLEAN || from->kind == TYPE_TIMESTAMP_NTZ;
    if (to->kind == TYPE_BINARY && from->kind == TYPE_STRING)
        return e.literal.ptr && !memchr(e.literal.ptr, '\\', e.literal.len);
    return to->kind == TYPE_ARRAY && from->kind == TYPE_ARRAY &&
           (from->element->kind == TYPE_VOID ||
            (type_is_integer(from->element) && type_is_number(to->element)));
}

silt_status expr_cast(translator *t, const data_type *to, bool lenient, expr *e) {
    wrapping w = {"", ""};
    if (!cast_agrees(*e, to, &w))
        return expr_refuse(t, NULL, "a CAST from %s to %s cannot be stored" DIFFERS,
                           type_name(t->p.mem, e->type).ptr, type_name(t->p.mem, to).ptr);
    *e = expr_make(t, to, BINDS_ATOM, "%s(%s%s%s AS %s)", lenient ? "TRY_CAST" : "CAST", w.before,
                   e->text.ptr, w.after, expr_type_text(t, to));
    return expr_check_size(t);
}

static void join(translator *t, const char *op, const data_type *type, expr *left, expr right) {
    binding_power power = strchr("+-", op[0]) ? BINDS_SUM : BINDS_PRODUCT;
    *left = expr_make(t, type, power, "%s %s %s", expr_text(t, *left, power), op,
                      expr_text(t, right, power + 1));
}

static silt_status concatenate(translator *t, expr *left, expr right) {
    const data_type *type = expr_type(t, TYPE_STRING);
    if (!expr_is(*left, TYPE_STRING)) TRY(expr_cast(t, type, false, left));
    if (!expr_is(right, TYPE_STRING)) TRY(expr_cast(t, type, false, &right));
    /* Spark gives || the rank of +, and DuckDB a lower one. */
    const char *first =
        left->power == BINDS_CONCAT ? left->text.ptr : expr_text(t, *left, BINDS_PRODUCT);
    *left = expr_make(t, type, BINDS_CONCAT, "%s || %s", first, expr_text(t, right, BINDS_PRODUCT));
    return SILT_OK;
}

static silt_status shift_time(translator *t, const char *op, expr *left, expr right) {
    bool is_date = left->type->kind == TYPE_DATE;
    const data_type *type = left->type;
    if (is_date && op[0] == '-' && right.type->kind == TYPE_DATE) {
        *left = expr_make(t, expr_type(t, TYPE_INTEGER), BINDS_ATOM, "datediff(%s, %s)",
                          left->text.ptr, right.text.ptr);
        return SILT_OK;
    }
    bool by_days = right.interval == INTERVAL_OF_DAYS ||
                   (type_is_integer(right.type) && right.type->kind != TYPE_LONG);
    if (!strchr("+-", op[0]) || (is_date ? !by_days : !right.interval))
        return refuse_types(t, op, left->type, right.type);
    if (t->generates && right.interval) {
        if (is_date) add_cast(t, expr_type(t, TYPE_TIMESTAMP_NTZ), left);
        *left = expr_make(t, left->type, BINDS_ATOM, "timestampadd(%s, %lld, %s)", right.unit,
                          (long long)(op[0] == '-' ? -right.count : right.count), left->text.ptr);
        return SILT_OK;
    }
    join(t, op, type, left, right);
    return SILT_OK;
}

/* Spark gives a literal only the digits that it has. */
static int operand_digits(expr e) {
    return e.literal.ptr ? (int)e.literal.len : spark_whole_digits(e.type);
}

static silt_status decimal_arithmetic(translator *t, const char *op, expr *left, expr right) {

    bool is_product = op[0] == '*';
    int a = operand_digits(*left);
    int b = operand_digits(right);
    int scale = is_product ? left->type->scale + right.type->scale
                           : larger(left->type->scale, right.type->scale);
    int whole = (is_product ? a + b : larger(a, b)) + 1;
    if (op[0] == '%') whole = a < b ? a : b;
    /* Past 38 digits Spark rounds the fraction, and DuckDB does not. */
    if (whole + scale > DECIMAL_MAX_PRECISION && scale > QUOTIENT_MIN_SCALE)
        return refuse_types(t, op, left->type, right.type);
    join(t, op, spark_decimal(t->p.mem, larger(whole + scale, 1), scale), left, right);
    return SILT_OK;
}

static silt_status number_arithmetic(translator *t, const char *op, expr *left, expr right) {
    expr both[] = {*left, right};
    const data_type *type = NULL;
    TRY(expr_unify(t, op, both, COUNT_OF(both), &type));
    bool is_div = strcmp(op, "DIV") == 0;
    if (is_div && !type_is_integer(type)) return refuse_types(t, op, left->type, right.type);
    if (type->kind == TYPE_DECIMAL && op[0] != '/') return decimal_arithmetic(t, op, left, right);
    *left = both[0];
    right = both[1];
    if (op[0] == '/' || is_div) type = expr_type(t, is_div ? TYPE_LONG : TYPE_DOUBLE);
    /* Spark would divide decimals exactly. */
    bool has_decimal = left->type->kind == TYPE_DECIMAL || right.type->kind == TYPE_DECIMAL;
    if (left->type->kind != type->kind && has_decimal && op[0] == '/') add_cast(t, type, left);
    join(t, op, type, left, right);
    return SILT_OK;
}

silt_status expr_arithmetic(translator *t, const char *op, expr *left, expr right) {
    if (op[0] == '|') TRY(concatenate(t, left, right));
    else if (type_is_time(left->type)) TRY(shift_time(t, op, left, right));
    else if (type_is_number(left->type) && type_is_number(right.type))
        TRY(number_arithmetic(t, op, left, right));
    else return refuse_types(t, op, left->type, right.type);
    return expr_check_size(t);
}
