#include "parquet/write/vector_stats.h"

#include "parquet/write/bounds.h"

#include <math.h>

static bool holds_nan(const data_type *type, const column_vector *vector, size_t from, size_t to) {
    if (!type_contains(type, TYPE_FLOAT) && !type_contains(type, TYPE_DOUBLE)) return false;
    for (size_t i = 0; i < type->fields.count; i++)
        if (holds_nan(type->fields.items[i].type, &vector->children[i], from, to)) return true;
    for (size_t row = from; type->kind != TYPE_STRUCT && row < to; row++) {
        if (!vector_is_valid(vector, row)) continue;
        if (type->kind == TYPE_FLOAT || type->kind == TYPE_DOUBLE) {
            if (type->kind == TYPE_FLOAT ? isnan(((const float *)vector->values)[row])
                                         : isnan(((const double *)vector->values)[row]))
                return true;
            continue;
        }
        vector_span span = ((const vector_span *)vector->values)[row];
        const column_vector *child = vector->children;
        size_t end = span.offset + span.length;
        if (type->kind == TYPE_MAP && holds_nan(type->key, child++, span.offset, end)) return true;
        if (holds_nan(type->element, child, span.offset, end)) return true;
    }
    return false;
}

void vector_stats_add(arena *mem, const data_type *type, const column_vector *vector,
                      column_stats *stats) {
    value_bounds bounds;
    staging room;
    size_t nulls = 0;
    bounds_clear(&bounds);
    if (stats_json_has_bounds(type)) nulls = bounds_add_vector(&bounds, type, vector, &room);
    else
        for (size_t row = 0; row < vector->count; row++) nulls += !vector_has_value(vector, row);
    if (type_is_nested(type)) bounds.has_nan = holds_nan(type, vector, 0, vector->count);
    column_stats found = bounds_stats(&bounds, type, (int64_t)nulls);
    vector_stats_merge(mem, &found, stats);
}

static int order(const scalar *a, const scalar *b) {
    int found = scalar_compare(a, b);
    if (found || (a->kind != TYPE_FLOAT && a->kind != TYPE_DOUBLE)) return found;
    return (signbit(b->real) != 0) - (signbit(a->real) != 0);
}

void vector_stats_merge(arena *mem, const column_stats *other, column_stats *stats) {
    stats->null_count += other->null_count;
    stats->has_null_count &= other->has_null_count;
    stats->has_no_nan &= other->has_no_nan;
    if (other->has_min && (!stats->has_min || order(&other->min, &stats->min) < 0))
        stats->min = scalar_copy(mem, &other->min);
    if (other->has_max && (!stats->has_max || order(&other->max, &stats->max) > 0))
        stats->max = scalar_copy(mem, &other->max);
    stats->has_min |= other->has_min;
    stats->has_max |= other->has_max;
}

str vector_stats_json(arena *mem, int64_t rows, const column_list *columns, column_stats *values) {
    for (size_t i = 0; i < columns->count; i++) values[i].has_max &= values[i].has_no_nan;
    return stats_write(mem, rows, columns, values);
}
