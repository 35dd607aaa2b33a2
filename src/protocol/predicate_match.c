/* predicate_match.c: whether a file may hold a row that meets a predicate. */
#include "protocol/partition.h"
#include "protocol/predicate.h"
#include "protocol/stats.h"

#include <math.h>

/* What the log says of one column in one file. A bound that is unknown is NULL. */
typedef struct {
    const scalar *min, *max;
    bool may_be_null, may_have_value, may_be_nan;
} value_range;

typedef struct {
    const add_file *file;
    arena *scratch;
    /* Conditions on one column tend to come together, so the last one read is kept. */
    const column_ref *column;
    column_stats stats;
    value_range range;
} matcher;

static const value_range unknown_range = {.may_be_null = true, .may_have_value = true};

static value_range partition_range(matcher *m, const column_ref *column) {
    str text = partition_text(&m->file->partition_values, column->physical_names[0]);
    scalar *value = &m->stats.min;
    if (!text.ptr) return (value_range){.may_be_null = true};
    if (!scalar_parse(column->type, text, value)) return unknown_range; /* the scan will say why */
    return (value_range){value, value, .may_have_value = true};
}

static value_range stats_range(matcher *m, const column_ref *column) {
    m->stats = stats_read(m->scratch, m->file->stats, column);
    value_range range = unknown_range;
    if (m->stats.has_min) range.min = &m->stats.min;
    if (m->stats.has_max) range.max = &m->stats.max;
    /* Bounds taken from Parquet footers leave NaN out. */
    range.may_be_nan = column->type->kind == TYPE_FLOAT || column->type->kind == TYPE_DOUBLE;
    if (!m->stats.has_null_count) return range;
    /* Under a deletion vector, only "none" and "all" still say anything of the rows left. */
    int64_t rows;
    range.may_be_null = m->stats.null_count > 0;
    range.may_have_value = !stats_num_records(m->file->stats, &rows) || rows != m->stats.null_count;
    return range;
}

static bool is_same_column(const column_ref *a, const column_ref *b) {
    if (a->depth != b->depth) return false;
    for (size_t i = 0; i < a->depth; i++)
        if (!str_eq(a->physical_names[i], b->physical_names[i])) return false;
    return type_equal(a->type, b->type);
}

static const value_range *range_of(matcher *m, const column_ref *column) {
    if (!m->column || !is_same_column(m->column, column))
        m->range = column->is_partition ? partition_range(m, column) : stats_range(m, column);
    m->column = column;
    return &m->range;
}

static bool any_within(const scalar *sorted, size_t count, const scalar *min, const scalar *max) {
    size_t low = 0;
    for (size_t high = min ? count : 0; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (scalar_compare(&sorted[middle], min) < 0) low = middle + 1;
        else high = middle;
    }
    return low < count && (!max || scalar_compare(&sorted[low], max) <= 0);
}

static bool bounds_admit(const predicate *leaf, const scalar *min, const scalar *max) {
    const scalar *value = leaf->values;
    switch (leaf->op) {
    case PREDICATE_NE:
        return !min || !max || scalar_compare(min, value) != 0 || scalar_compare(max, value) != 0;
    case PREDICATE_LT: return !min || scalar_compare(min, value) < 0;
    case PREDICATE_LE: return !min || scalar_compare(min, value) <= 0;
    case PREDICATE_GT: return !max || scalar_compare(max, value) > 0;
    case PREDICATE_GE: return !max || scalar_compare(max, value) >= 0;
    case PREDICATE_PREFIX:
        return (!max || scalar_compare(max, value) >= 0) &&
               (!min || scalar_compare(min, value) <= 0 ||
                str_has_prefix(min->bytes, value->bytes));
    default: return any_within(leaf->values, leaf->count, min, max);
    }
}

static bool leaf_may_match(matcher *m, const predicate *leaf) {
    const value_range *range = range_of(m, &leaf->column);
    if (leaf->op == PREDICATE_IS_NULL) return range->may_be_null;
    if (!range->may_have_value) return false;
    if (leaf->op == PREDICATE_IS_NOT_NULL) return true;
    scalar nan = {.kind = leaf->column.type->kind, .real = NAN};
    return bounds_admit(leaf, range->min, range->max) ||
           (range->may_be_nan && bounds_admit(leaf, &nan, &nan));
}

static bool may_match(matcher *m, const predicate *condition) {
    if (!condition) return true;
    if (condition->op == PREDICATE_FALSE) return false;
    if (!condition->children) return leaf_may_match(m, condition);
    bool is_or = condition->op == PREDICATE_OR;
    for (size_t i = 0; i < condition->count; i++)
        if (may_match(m, condition->children[i]) == is_or) return is_or;
    return !is_or;
}

bool predicate_may_match(const predicate *condition, const add_file *file, arena *scratch) {
    return may_match(&(matcher){.file = file, .scratch = scratch}, condition);
}
