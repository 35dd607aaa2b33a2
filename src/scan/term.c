/* From a query's condition to a predicate. A condition is true, false or NULL, so each step asks
 * which rows can give it one `outcome`, and NOT only asks for the other. */
#include "scan/term.h"

#include "scan/cast.h"
#include "scan/state.h"

typedef struct {
    const scan *scan;
    arena *mem;
} translator;

static const predicate *rows_giving(const translator *t, const term *condition, bool outcome);

static bool is_a(const term *x, term_kind kind) {
    return x && x->kind == kind;
}

static bool find_column(const translator *t, const term *x, column_ref *out) {
    if (is_a(x, TERM_COLUMN) && x->index < t->scan->table.schema->fields.count) {
        *out = scan_column_ref(t->scan, x->index);
        return true;
    }
    column_ref parent;
    if (!is_a(x, TERM_FIELD) || !find_column(t, x->children[0], &parent) ||
        x->index >= parent.type->fields.count)
        return false;
    *out = scan_field_ref(t->mem, &parent, x->index);
    return true;
}

static const predicate *null_test(const translator *t, const term *x, bool is_null) {
    column_ref column;
    if (!is_null && is_a(x, TERM_CAST)) x = x->children[0]; /* TRY_CAST makes more NULLs */
    return find_column(t, x, &column) ? predicate_is_null(t->mem, &column, is_null) : NULL;
}

static const predicate *compare_cast(const translator *t, const column_ref *column, predicate_op op,
                                     const scalar *value) {
    cast_origin from;
    if (!cast_undo(column->type, value, &from)) return NULL;
    if (from.is_exact) return predicate_compare(t->mem, column, op, from.low);
    if (op == PREDICATE_NE) return NULL;
    bool has_low = op != PREDICATE_LT && op != PREDICATE_LE;
    bool has_high = op != PREDICATE_GT && op != PREDICATE_GE;
    return predicate_and(
        t->mem, has_low ? predicate_compare(t->mem, column, PREDICATE_GE, from.low) : NULL,
        has_high ? predicate_compare(t->mem, column, PREDICATE_LE, from.high) : NULL);
}

/* `op` is EQ to GE. */
static const predicate *compare(const translator *t, const term *x, predicate_op op,
                                const term *y) {
    static const predicate_op mirrored[] = {
        [PREDICATE_EQ] = PREDICATE_EQ, [PREDICATE_NE] = PREDICATE_NE,
        [PREDICATE_LT] = PREDICATE_GT, [PREDICATE_LE] = PREDICATE_GE,
        [PREDICATE_GT] = PREDICATE_LT, [PREDICATE_GE] = PREDICATE_LE};
    if (!is_a(y, TERM_CONSTANT))
        return is_a(x, TERM_CONSTANT) ? compare(t, y, mirrored[op], x) : NULL;
    if (y->value.is_null) return predicate_false();
    column_ref column;
    if (find_column(t, x, &column)) return predicate_compare(t->mem, &column, op, y->value);
    if (is_a(x, TERM_CAST) && find_column(t, x->children[0], &column))
        return compare_cast(t, &column, op, &y->value);
    if (y->value.kind == TYPE_BOOLEAN && (op == PREDICATE_EQ || op == PREDICATE_NE))
        return rows_giving(t, x, y->value.boolean == (op == PREDICATE_EQ));
    return NULL;
}

static const predicate *same(const translator *t, const term *x, const term *y, bool outcome);

/* Inside a row, NULL may count as equal to NULL. */
static const predicate *equal(const translator *t, const term *x, const term *y) {
    if (!is_a(x, TERM_ROW) || !is_a(y, TERM_ROW)) return compare(t, x, PREDICATE_EQ, y);
    if (x->count != y->count) return NULL;
    const predicate **fields = NEW_ARRAY(t->mem, const predicate *, x->count);
    for (size_t i = 0; i < x->count; i++) fields[i] = same(t, x->children[i], y->children[i], true);
    return predicate_join(t->mem, PREDICATE_AND, fields, x->count);
}

static const predicate *same(const translator *t, const term *x, const term *y, bool outcome) {
    if (!is_a(y, TERM_CONSTANT)) return is_a(x, TERM_CONSTANT) ? same(t, y, x, outcome) : NULL;
    if (y->value.is_null) return null_test(t, x, outcome);
    if (outcome) return compare(t, x, PREDICATE_EQ, y);
    return predicate_or(t->mem, compare(t, x, PREDICATE_NE, y), null_test(t, x, true));
}

static const predicate *membership(const translator *t, const term *in, bool outcome) {
    const term *x = in->children[0];
    const term *const *items = in->children + 1;
    size_t count = in->count - 1, value_count = 0;
    const predicate **parts = NEW_ARRAY(t->mem, const predicate *, count + 1);
    scalar *values = NEW_ARRAY(t->mem, scalar, count + 1);
    column_ref column = {0};
    size_t part_count = 0;
    for (size_t i = 0; i < count; i++) {
        /* A list function ignores a NULL, where NOT IN would never be true. */
        if (is_a(items[i], TERM_CONSTANT) && items[i]->value.is_null) continue;
        const predicate *part =
            outcome ? equal(t, x, items[i]) : compare(t, x, PREDICATE_NE, items[i]);
        if (outcome && part && part->op == PREDICATE_EQ &&
            (value_count == 0 || column_is_same(&column, &part->column))) {
            column = part->column;
            values[value_count++] = part->values[0];
        } else {
            parts[part_count++] = part;
        }
    }
    if (value_count) parts[part_count++] = predicate_in(t->mem, &column, values, value_count);
    return predicate_join(t->mem, outcome ? PREDICATE_OR : PREDICATE_AND, parts, part_count);
}

static const predicate *starts_with(const translator *t, const term *test) {
    column_ref column;
    const term *pattern = test->children[1];
    if (!find_column(t, test->children[0], &column) || !is_a(pattern, TERM_CONSTANT) ||
        pattern->value.kind != TYPE_STRING || pattern->value.is_null)
        return NULL;
    scalar prefix = pattern->value;
    for (size_t i = 0; test->kind == TERM_LIKE && i < prefix.bytes.len; i++)
        if (prefix.bytes.ptr[i] == '%' || prefix.bytes.ptr[i] == '_') prefix.bytes.len = i;
    return predicate_compare(t->mem, &column, PREDICATE_PREFIX, prefix);
}

static const predicate *connect(const translator *t, const term *condition, bool outcome) {
    const predicate **parts = NEW_ARRAY(t->mem, const predicate *, condition->count);
    for (size_t i = 0; i < condition->count; i++)
        parts[i] = rows_giving(t, condition->children[i], outcome);
    bool needs_all = (condition->kind == TERM_AND) == outcome;
    return predicate_join(t->mem, needs_all ? PREDICATE_AND : PREDICATE_OR, parts,
                          condition->count);
}

static const predicate *rows_giving(const translator *t, const term *condition, bool outcome) {
    if (!condition) return NULL;
    const term *const *sides = condition->children;
    column_ref column;
    switch (condition->kind) {
    case TERM_CONSTANT:
        if (condition->value.is_null) return predicate_false();
        if (condition->value.kind != TYPE_BOOLEAN) return NULL;
        return condition->value.boolean == outcome ? NULL : predicate_false();
    case TERM_COLUMN:
    case TERM_FIELD:
        if (!find_column(t, condition, &column)) return NULL;
        return predicate_compare(t->mem, &column, PREDICATE_EQ,
                                 (scalar){TYPE_BOOLEAN, .boolean = outcome});
    case TERM_AND:
    case TERM_OR: return connect(t, condition, outcome);
    case TERM_NOT: return rows_giving(t, sides[0], !outcome);
    case TERM_IS_NULL: return null_test(t, sides[0], outcome);
    case TERM_EQ:
        return outcome ? equal(t, sides[0], sides[1])
                       : compare(t, sides[0], PREDICATE_NE, sides[1]);
    case TERM_LT: return compare(t, sides[0], outcome ? PREDICATE_LT : PREDICATE_GE, sides[1]);
    case TERM_LE: return compare(t, sides[0], outcome ? PREDICATE_LE : PREDICATE_GT, sides[1]);
    case TERM_SAME: return same(t, sides[0], sides[1], outcome);
    case TERM_IN: return membership(t, condition, outcome);
    case TERM_PREFIX:
    case TERM_LIKE: return outcome ? starts_with(t, condition) : NULL;
    default: return NULL;
    }
}

const predicate *term_to_predicate(const scan *s, const term *condition, arena *mem) {
    return rows_giving(&(translator){s, mem}, condition, true);
}
