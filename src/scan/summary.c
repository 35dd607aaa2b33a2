/* What the log tells of all the rows of a use: counts, extremes, and guesses for the planner. */
#include "scan/state.h"

enum {
    GUESSED_BYTES_PER_ROW = 32, /* for a file without statistics */
    SAMPLED_FILES = 64
};

int64_t scan_estimate_rows(const scan_use *use) {
    const position_list *files = &use->choice->files;
    int64_t total = 0;
    for (size_t i = 0; i < files->count; i++) {
        int64_t rows = scan_file_live_rows(use->scan, files->items[i]);
        if (rows < 0) rows = scan_file_records(use->scan, files->items[i]);
        if (rows < 0) rows = scan_file_size(use->scan, files->items[i]) / GUESSED_BYTES_PER_ROW;
        if (rows > 0 && rows < INT64_MAX / 2 - total) total += rows;
    }
    return total;
}

static bool is_whole_number(const data_type *type) {
    if (type->interval.first) return false;
    return (type->kind >= TYPE_BYTE && type->kind <= TYPE_LONG) || type->kind == TYPE_DATE;
}

/* A column has no more values than its range has room for. */
int64_t scan_estimate_distinct(const scan_use *use, size_t column) {
    const scan *s = use->scan;
    const position_list *files = &use->choice->files;
    if (column >= s->table.schema->fields.count || files->count == 0) return 0;
    column_ref ref = scan_column_ref(s, column);
    if (!is_whole_number(ref.type)) return 0;
    int64_t low = INT64_MAX, high = INT64_MIN;
    size_t samples = files->count < SAMPLED_FILES ? files->count : SAMPLED_FILES;
    arena *scratch = arena_new();
    for (size_t i = 0; i < samples; i++) {
        size_t file = files->items[i ? i * (files->count - 1) / (samples - 1) : 0];
        column_stats stats = scan_file_range(s, file, &ref, scratch).stats;
        if (stats.has_min && stats.min.integer < low) low = stats.min.integer;
        if (stats.has_max && stats.max.integer > high) high = stats.max.integer;
    }
    arena_free(scratch);
    if (low > high) return 0;
    int128 room = (int128)high - low + 1;
    int64_t rows = scan_estimate_rows(use);
    return room < rows ? (int64_t)room : rows;
}

/* Statistics cover the rows under a deletion vector, and may have been widened for an earlier one.
 */
static bool has_tight_stats(const scan *s, size_t file, arena *scratch) {
    return !scan_file_vector(s, file) &&
           stats_are_tight(s->list ? file_list_stats(s->list, file, scratch)
                                   : s->options.files[file].stats);
}

/* The values in a file that are not NULL, or its rows if there is no column; -1 if unknown. */
static int64_t count_in_file(const scan *s, size_t file, const column_ref *column, arena *scratch) {
    int64_t rows = scan_file_live_rows(s, file);
    if (!column || rows <= 0) return rows;
    value_range range = scan_file_range(s, file, column, scratch);
    if (!range.may_have_value) return 0;
    if (!range.may_be_null) return rows;
    bool is_exact = range.stats.has_null_count && range.stats.null_count <= rows &&
                    has_tight_stats(s, file, scratch);
    return is_exact ? rows - range.stats.null_count : -1;
}

static void count_values(const scan_use *use, scan_aggregate *count, arena *scratch) {
    column_ref column = {0};
    if (count->kind == AGGREGATE_COUNT) column = scan_column_ref(use->scan, count->column);
    count->value = (scalar){.kind = TYPE_LONG};
    for (size_t i = 0; i < use->choice->files.count; i++) {
        int64_t more = count_in_file(use->scan, use->choice->files.items[i],
                                     column.type ? &column : NULL, scratch);
        if (more < 0 || __builtin_add_overflow(count->value.integer, more, &count->value.integer))
            return;
        if (column.type && i % 64 == 0) arena_reset(scratch);
    }
    count->is_known = true;
}

/* What one file has to offer to a minimum or maximum. */
typedef struct {
    bool is_empty;
    bool has_limit, has_reached;
    scalar limit;   /* no value is past it */
    scalar reached; /* some value is at it or past it */
    bool is_exact;  /* `limit` is a value of the file */
} extreme;

static extreme extreme_of(const scan *s, size_t file, const column_ref *column, bool is_max,
                          arena *scratch) {
    value_range range = scan_file_range(s, file, column, scratch);
    const column_stats *stats = &range.stats;
    int64_t rows = scan_file_live_rows(s, file);
    if (rows == 0 || !range.may_have_value) return (extreme){.is_empty = true};
    bool has_value =
        rows > 0 && (!range.may_be_null || (stats->has_null_count && stats->null_count < rows));
    extreme e = {.has_limit = is_max ? stats->has_max && !range.may_be_nan : stats->has_min,
                 .has_reached =
                     has_value && (is_max ? stats->has_min : stats->has_max && !range.may_be_nan),
                 .limit = is_max ? stats->max : stats->min,
                 .reached = is_max ? stats->min : stats->max};
    /* Writers cut or round the bounds of every other type. A generated partition gives loose ones.
     */
    bool is_logged_exactly = is_whole_number(column->type) &&
                             !(column->type->kind == TYPE_DATE && s->table.time_parts.count);
    e.is_exact = e.has_limit && has_value &&
                 (column->is_partition || (is_logged_exactly && has_tight_stats(s, file, scratch)));
    if (e.is_exact) e.reached = e.limit;
    e.has_reached |= e.is_exact;
    return e;
}

/* Marks the files that can hold the extreme, unless the log has it. */
static void find_extreme(const scan_use *use, scan_aggregate *wanted, bool *needed,
                         arena *scratch) {
    const scan *s = use->scan;
    const position_list *files = &use->choice->files;
    column_ref column = scan_column_ref(s, wanted->column);
    bool is_max = wanted->kind == AGGREGATE_MAX, is_exact = true;
    int side = is_max ? 1 : -1;
    arena *kept = arena_new();
    scalar best = scalar_null(column.type);
    size_t witness = 0;
    for (size_t i = 0; i < files->count; i++) {
        extreme e = extreme_of(s, files->items[i], &column, is_max, scratch);
        if (e.has_reached && (best.is_null || side * scalar_compare(&e.reached, &best) > 0)) {
            arena_reset(kept);
            best = scalar_copy(kept, &e.reached);
            witness = i;
        }
        is_exact = is_exact && (e.is_empty || e.is_exact);
        if (i % 64 == 0) arena_reset(scratch);
    }
    wanted->is_known = is_exact;
    wanted->value = scalar_copy(s->table.mem, &best);
    for (size_t i = 0; i < files->count && !is_exact; i++) {
        extreme e = extreme_of(s, files->items[i], &column, is_max, scratch);
        needed[i] |= !e.is_empty && (best.is_null || i == witness || !e.has_limit ||
                                     side * scalar_compare(&e.limit, &best) > 0);
        if (i % 64 == 0) arena_reset(scratch);
    }
    arena_free(kept);
}

silt_status scan_use_aggregate(scan_use *use, scan_aggregate *aggregates, size_t count,
                               silt_error *err) {
    TRY(scan_use_plan(use, err));
    const scan *s = use->scan;
    const position_list *files = &use->choice->files;
    /* Under a condition, rows outside it may or may not be given. */
    if (!s->table.skipping || use->choice->condition || s->options.rows || s->options.changes)
        return SILT_OK;
    bool *needed = NEW_ARRAY(s->table.mem, bool, files->count + 1), needs_all = false;
    arena *scratch = arena_new();
    for (size_t i = 0; i < count; i++) {
        scan_aggregate *a = &aggregates[i];
        bool is_count = a->kind == AGGREGATE_ROWS || a->kind == AGGREGATE_COUNT;
        bool is_logged = a->kind == AGGREGATE_ROWS || a->column < s->table.schema->fields.count;
        /* The log orders text by its bytes. */
        if (is_logged && !is_count)
            is_logged = !scan_column_field(s, a->column)->type->collation.ptr;
        if (is_logged && is_count) count_values(use, a, scratch);
        else if (is_logged) find_extreme(use, a, needed, scratch);
        needs_all |= !is_logged || (is_count && !a->is_known);
    }
    arena_free(scratch);
    if (needs_all) return SILT_OK;
    position_list *enough = NEW(s->table.mem, position_list);
    for (size_t i = 0; i < files->count; i++)
        if (needed[i]) VEC_PUSH(s->table.mem, enough, files->items[i]);
    use->enough = enough;
    use->needs_no_file = enough->count == 0;
    return monitor_check(s->table.watch, err);
}

void scan_use_columns(scan_use *use, const size_t *columns, size_t count) {
    const scan *s = use->scan;
    for (size_t i = 0; i < count; i++)
        if (columns[i] != SCAN_NO_COLUMN) scan_warn_of_collation(use->scan, columns[i]);
    bool from_log = s->table.skipping;
    for (size_t i = 0; i < count; i++)
        from_log =
            from_log && (columns[i] == SCAN_NO_COLUMN || scan_is_partition_column(s, columns[i]));
    for (size_t i = 0; from_log && i < use->choice->files.count; i++)
        from_log = scan_file_live_rows(s, use->choice->files.items[i]) >= 0;
    use->needs_no_file |= from_log;
}
