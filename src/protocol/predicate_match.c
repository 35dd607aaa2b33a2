/* predicate_match.c: whether a file, or a part of one, may hold a row that meets a predicate. */
#include "protocol/partition.h"
#include "protocol/predicate.h"

#include <math.h>

static bool is_float(const data_type *type) {
    return type->kind == TYPE_FLOAT || type->kind == TYPE_DOUBLE;
}

value_range range_of_stats(column_stats stats, int64_t rows, const data_type *type) {
    /* Under a deletion vector, only "none" and "all" still say anything of the rows left. */
    return (value_range){.stats = stats,
                         .may_be_null = !stats.has_null_count || stats.null_count > 0,
                         .may_have_value =
                             !stats.has_null_count || rows < 0 || rows != stats.null_count,
                         .may_be_nan = is_float(type) && !stats.has_no_nan};
}

static value_range partition_range(const add_file *file, const column_ref *column) {
    str text = partition_text(&file->partition_values, column->physical_names[0]);
    scalar value;
    if (!text.ptr) return (value_range){.may_be_null = true};
    if (!scalar_parse(column->type, text, &value)) return RANGE_UNKNOWN; /* the scan will say why */
    return (value_range){{value, value, .has_min = true, .has_max = true}, .may_have_value = true};
}

value_range range_in_file(const add_file *file, const column_ref *column, arena *scratch) {
    if (column->is_partition) return partition_range(file, column);
    column_stats stats = stats_read(scratch, file->stats, column);
    stats.has_no_nan = is_float(column->type) && add_file_has_no_nan(file);
    int64_t rows = -1;
    if (stats.has_null_count && !stats_num_records(file->stats, &rows)) rows = -1;
    return range_of_stats(stats, rows, column->type);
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

bool range_admits(const value_range *range, const predicate *leaf) {
    if (leaf->op == PREDICATE_IS_NULL) return range->may_be_null;
    if (!range->may_have_value) return false;
    if (leaf->op == PREDICATE_IS_NOT_NULL) return true;
    const column_stats *stats = &range->stats;
    scalar nan = {.kind = leaf->column.type->kind, .real = NAN};
    return bounds_admit(leaf, stats->has_min ? &stats->min : NULL,
                        stats->has_max ? &stats->max : NULL) ||
           (range->may_be_nan && bounds_admit(leaf, &nan, &nan));
}

typedef struct {
    range_source *source;
    void *context;
    /* Conditions on one column tend to come together, so the last one read is kept. */
    const column_ref *column;
    value_range range;
} matcher;

static bool may_match(matcher *m, const predicate *condition) {
    if (!condition) return true;
    if (condition->op == PREDICATE_FALSE) return false;
    if (!condition->children) {
        if (!m->column || !column_is_same(m->column, &condition->column))
            m->range = m->source(m->context, &condition->column);
        m->column = &condition->column;
        return range_admits(&m->range, condition);
    }
    bool is_or = condition->op == PREDICATE_OR;
    for (size_t i = 0; i < condition->count; i++)
        if (may_match(m, condition->children[i]) == is_or) return is_or;
    return !is_or;
}

bool predicate_may_hold(const predicate *condition, range_source *source, void *context) {
    return may_match(&(matcher){.source = source, .context = context}, condition);
}

typedef struct {
    const add_file *file;
    arena *scratch;
} logged_file;

static value_range logged_range(void *context, const column_ref *column) {
    const logged_file *logged = context;
    return range_in_file(logged->file, column, logged->scratch);
}

bool predicate_may_match(const predicate *condition, const add_file *file, arena *scratch) {
    return predicate_may_hold(condition, logged_range, &(logged_file){file, scratch});
}
