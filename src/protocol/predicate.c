/* predicate.c: building and copying predicates. */
#include "protocol/predicate.h"

#include <stdlib.h>

const predicate *predicate_false(void) {
    static const predicate never = {.op = PREDICATE_FALSE};
    return &never;
}

static predicate *leaf_new(arena *mem, const column_ref *column, predicate_op op) {
    predicate *leaf = NEW(mem, predicate);
    leaf->op = op;
    leaf->column = *column;
    return leaf;
}

static bool is_of_type(const scalar *value, const data_type *type) {
    if (type->kind == TYPE_VOID || type->kind == TYPE_VARIANT || type_is_nested(type)) return false;
    /* Bounds are in the order of bytes, and the protocol forbids skipping by intervals. */
    if (type->collation.ptr || type->interval.first || type->lacking.ptr) return false;
    return value->kind == type->kind && (type->kind != TYPE_DECIMAL || value->scale == type->scale);
}

static int scalar_order(const void *a, const void *b) {
    return scalar_compare(a, b);
}

static const predicate *leaf_with_values(arena *mem, const column_ref *column, predicate_op op,
                                         const scalar *values, size_t count) {
    scalar *kept = NEW_ARRAY(mem, scalar, count);
    predicate *leaf = leaf_new(mem, column, op);
    for (size_t i = 0; i < count; i++) {
        if (values[i].is_null) continue;
        if (!is_of_type(&values[i], column->type)) return NULL;
        kept[leaf->count++] = values[i];
    }
    if (leaf->count == 0) return predicate_false();
    qsort(kept, leaf->count, sizeof *kept, scalar_order);
    leaf->values = kept;
    return leaf;
}

const predicate *predicate_compare(arena *mem, const column_ref *column, predicate_op op,
                                   scalar value) {
    if (op == PREDICATE_PREFIX && column->type->kind != TYPE_STRING) return NULL;
    return leaf_with_values(mem, column, op, &value, 1);
}

const predicate *predicate_in(arena *mem, const column_ref *column, const scalar *values,
                              size_t count) {
    return leaf_with_values(mem, column, PREDICATE_IN, values, count);
}

const predicate *predicate_is_null(arena *mem, const column_ref *column, bool is_null) {
    return leaf_new(mem, column, is_null ? PREDICATE_IS_NULL : PREDICATE_IS_NOT_NULL);
}

const predicate *predicate_join(arena *mem, predicate_op op, const predicate *const *children,
                                size_t count) {
    const predicate *decisive = op == PREDICATE_AND ? predicate_false() : NULL;
    const predicate *neutral = op == PREDICATE_AND ? NULL : predicate_false();
    predicate *joined = NEW(mem, predicate);
    joined->op = op;
    joined->children = NEW_ARRAY(mem, const predicate *, count);
    for (size_t i = 0; i < count; i++) {
        if (children[i] == decisive) return decisive;
        if (children[i] != neutral) joined->children[joined->count++] = children[i];
    }
    if (joined->count == 0) return neutral;
    return joined->count == 1 ? joined->children[0] : joined;
}

const predicate *predicate_and(arena *mem, const predicate *a, const predicate *b) {
    return predicate_join(mem, PREDICATE_AND, (const predicate *[]){a, b}, 2);
}

const predicate *predicate_or(arena *mem, const predicate *a, const predicate *b) {
    return predicate_join(mem, PREDICATE_OR, (const predicate *[]){a, b}, 2);
}

const predicate *predicate_copy(arena *mem, const predicate *condition) {
    if (!condition || condition->op == PREDICATE_FALSE) return condition;
    predicate *copy = NEW(mem, predicate);
    *copy = *condition;
    if (condition->children) {
        copy->children = NEW_ARRAY(mem, const predicate *, condition->count);
        for (size_t i = 0; i < condition->count; i++)
            copy->children[i] = predicate_copy(mem, condition->children[i]);
        return copy;
    }
    scalar *values = NEW_ARRAY(mem, scalar, condition->count);
    for (size_t i = 0; i < condition->count; i++)
        values[i] = scalar_copy(mem, &condition->values[i]);
    copy->values = values;
    copy->column = column_copy(mem, &condition->column);
    return copy;
}

bool column_is_same(const column_ref *a, const column_ref *b) {
    if (a->depth != b->depth) return false;
    for (size_t i = 0; i < a->depth; i++)
        if (!str_eq(a->physical_names[i], b->physical_names[i])) return false;
    return type_equal(a->type, b->type);
}

bool predicate_equal(const predicate *a, const predicate *b) {
    if (a == b) return true;
    if (!a || !b || a->op != b->op || a->count != b->count) return false;
    if (!a->children && !column_is_same(&a->column, &b->column)) return false;
    for (size_t i = 0; i < a->count; i++)
        if (a->children ? !predicate_equal(a->children[i], b->children[i])
                        : scalar_compare(&a->values[i], &b->values[i]) != 0)
            return false;
    return true;
}
