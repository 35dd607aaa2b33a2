/* Reading first what a top-N wants, so that its bound soon rules out the rest. */
#include "scan/run_state.h"

#include <stdlib.h>

typedef struct {
    scalar bound; /* NULL if unknown */
    int direction;
    size_t item;
} ranked;

static int by_rank(const void *left, const void *right) {
    const ranked *a = left, *b = right;
    int order = a->bound.is_null || b->bound.is_null
                    ? b->bound.is_null - a->bound.is_null
                    : a->direction * scalar_compare(&a->bound, &b->bound);
    return order ? order : (a->item > b->item) - (a->item < b->item);
}

void order_by_bounds(const scan_use *use, size_t *items, size_t count, bounds_source *source,
                     const void *context) {
    if (!use->is_ordered || count < 2) return;
    column_ref column = scan_column_ref(use->scan, use->order_column);
    arena *mem = arena_new(), *scratch = arena_child(mem);
    ranked *ranks = NEW_ARRAY(mem, ranked, count);
    for (size_t i = 0; i < count; i++) {
        column_stats stats = source(context, items[i], &column, scratch);
        scalar bound = use->descending ? stats.max : stats.min;
        bool is_known = use->descending ? stats.has_max : stats.has_min;
        ranks[i] = (ranked){is_known ? scalar_copy(mem, &bound) : scalar_null(column.type),
                            use->descending ? -1 : 1, items[i]};
        if (i % 64 == 0) arena_reset(scratch);
    }
    qsort(ranks, count, sizeof *ranks, by_rank);
    for (size_t i = 0; i < count; i++) items[i] = ranks[i].item;
    arena_free(mem);
}
