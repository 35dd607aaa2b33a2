/* Ruling out a row group, or pages of it, by its statistics, bloom filters and page index. */
#include "scan/run_state.h"

/* Wanted rows this close together are fetched as one range. */
enum { JOINED_GAP = VECTOR_ROWS };

typedef struct {
    const scan_run *run;
    const run_part *part;
    parquet_rows whole;
    arena *mem;
    const parquet_column *paged; /* whose `pages` were fetched last */
    parquet_pages pages;
} pruner;

static int64_t end_of(parquet_rows rows) {
    return rows.first + rows.count;
}

/* `rows` start no earlier than the last range. */
static void append(arena *mem, parquet_row_list *list, parquet_rows rows, int64_t gap) {
    parquet_rows *last = list->count ? &list->items[list->count - 1] : NULL;
    if (rows.count <= 0) return;
    if (!last || rows.first > end_of(*last) + gap) VEC_PUSH(mem, list, rows);
    else if (end_of(rows) > end_of(*last)) last->count = end_of(rows) - last->first;
}

static parquet_row_list either(arena *mem, parquet_row_list a, parquet_row_list b) {
    if (a.count == 0 || b.count == 0) return a.count ? a : b;
    parquet_row_list out = {0};
    for (size_t i = 0, k = 0; i < a.count || k < b.count;) {
        bool from_a = k == b.count || (i < a.count && a.items[i].first < b.items[k].first);
        append(mem, &out, from_a ? a.items[i++] : b.items[k++], 0);
    }
    return out;
}

static parquet_row_list both(arena *mem, parquet_row_list a, parquet_row_list b) {
    parquet_row_list out = {0};
    for (size_t i = 0, k = 0; i < a.count && k < b.count;) {
        parquet_rows x = a.items[i], y = b.items[k];
        int64_t first = x.first > y.first ? x.first : y.first;
        int64_t end = end_of(x) < end_of(y) ? end_of(x) : end_of(y);
        append(mem, &out, (parquet_rows){first, end - first}, 0);
        if (end_of(x) == end) i++;
        else k++;
    }
    return out;
}

static value_range range_of(const pruner *p, column_stats stats, int64_t rows,
                            const data_type *type) {
    stats.has_no_nan |= p->part->file->has_no_nan;
    return range_of_stats(stats, rows, type);
}

static value_range group_range(void *context, const column_ref *column) {
    const pruner *p = context;
    const open_file *file = p->part->file;
    const parquet_column *stored = open_file_column(p->run, file, column);
    if (!stored) return scan_file_range(p->run->scan, file->position, column, p->mem);
    return range_of(p, parquet_group_stats(stored, p->part->group, p->mem), p->whole.count,
                    column->type);
}

/* Whether all the values meet the leaf, so that the page index is not worth its request. */
static bool holds_throughout(const value_range *range, const predicate *leaf) {
    static const predicate_op opposite[PREDICATE_IS_NOT_NULL + 1] = {
        [PREDICATE_EQ] = PREDICATE_NE,
        [PREDICATE_NE] = PREDICATE_EQ,
        [PREDICATE_LT] = PREDICATE_GE,
        [PREDICATE_LE] = PREDICATE_GT,
        [PREDICATE_GT] = PREDICATE_LE,
        [PREDICATE_GE] = PREDICATE_LT,
        [PREDICATE_IS_NULL] = PREDICATE_IS_NOT_NULL,
        [PREDICATE_IS_NOT_NULL] = PREDICATE_IS_NULL};
    predicate negated = *leaf;
    negated.op = opposite[leaf->op];
    return negated.op != PREDICATE_FALSE && !range_admits(range, &negated);
}

static silt_status leaf_rows(pruner *p, const predicate *leaf, parquet_row_list *out,
                             silt_error *err) {
    value_range range = group_range(p, &leaf->column);
    if (!range_admits(&range, leaf)) return SILT_OK;
    const parquet_column *stored = open_file_column(p->run, p->part->file, &leaf->column);
    if (!stored || holds_throughout(&range, leaf)) {
        append(p->mem, out, p->whole, 0);
        return SILT_OK;
    }
    bool may_match = true;
    if (leaf->op == PREDICATE_EQ || leaf->op == PREDICATE_IN)
        TRY(parquet_may_contain(stored, p->part->group, leaf->values, leaf->count, p->mem,
                                &may_match, err));
    if (!may_match) return SILT_OK;
    if (p->paged != stored) {
        p->pages = (parquet_pages){0};
        TRY(parquet_page_stats(stored, p->part->group, p->mem, &p->pages, err));
        p->paged = stored;
    }
    if (p->pages.count == 0) append(p->mem, out, p->whole, 0);
    for (size_t i = 0; i < p->pages.count; i++) {
        const parquet_page *page = &p->pages.items[i];
        value_range in_page = range_of(p, page->stats, page->rows.count, leaf->column.type);
        in_page.may_be_nan &= range.may_be_nan;
        if (range_admits(&in_page, leaf)) append(p->mem, out, page->rows, 0);
    }
    return SILT_OK;
}

static silt_status matching_rows(pruner *p, const predicate *condition, parquet_row_list *out,
                                 silt_error *err) {
    *out = (parquet_row_list){0};
    if (!condition->children) return leaf_rows(p, condition, out, err);
    bool is_or = condition->op == PREDICATE_OR;
    TRY(matching_rows(p, condition->children[0], out, err));
    for (size_t i = 1; i < condition->count; i++) {
        bool is_all = out->count == 1 && out->items[0].count == p->whole.count;
        if (is_or ? is_all : out->count == 0) break;
        parquet_row_list more;
        TRY(matching_rows(p, condition->children[i], &more, err));
        *out = (is_or ? either : both)(p->mem, *out, more);
    }
    return SILT_OK;
}

static parquet_row_list rows_of_bitmap(arena *mem, const roaring64_bitmap_t *members,
                                       parquet_rows within) {
    parquet_row_list out = {0};
    roaring64_iterator_t *cursor = roaring64_iterator_create(members);
    for (int64_t from = within.first; roaring64_iterator_move_equalorlarger(cursor, (uint64_t)from);
         from = end_of(out.items[out.count - 1])) {
        int64_t row = (int64_t)roaring64_iterator_value(cursor), left = end_of(within) - row;
        if (left <= 0) break;
        append(mem, &out, (parquet_rows){row, left < JOINED_GAP ? left : JOINED_GAP}, JOINED_GAP);
    }
    roaring64_iterator_free(cursor);
    return out;
}

silt_status select_row_ranges(const scan_run *run, const run_part *part, const predicate *condition,
                              arena *mem, parquet_row_list *out, silt_error *err) {
    const open_file *file = part->file;
    pruner p = {run, part, parquet_group_rows(file->parquet, part->group), .mem = mem};
    *out = (parquet_row_list){0};
    if (!condition) append(mem, out, p.whole, 0);
    else if (predicate_may_hold(condition, group_range, &p))
        TRY(matching_rows(&p, condition, out, err));
    if (file->only) *out = both(mem, *out, rows_of_bitmap(mem, file->only, p.whole));
    return SILT_OK;
}
