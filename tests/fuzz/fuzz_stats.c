/* A file's statistics, read as each type. A file is never ruled out for a value within its bounds.
 */
#include "fuzz.h"
#include "protocol/predicate.h"
#include "protocol/stats.h"

void fuzz_one(arena *mem, str input) {
    const str path[] = {STR("a"), STR("b")};
    int64_t rows = 1, wide_rows;
    if (stats_num_records(input, &rows)) assert(rows >= 0);
    bool has_rows = stats_num_records(stats_with_wide_bounds(mem, input, rows), &wide_rows);
    assert(has_rows && wide_rows == rows);
    for (type_kind kind = TYPE_VOID; kind <= TYPE_VARIANT; kind++) {
        data_type type = {.kind = kind, .precision = 38, .scale = (int)(input.len % 39)};
        for (size_t depth = 1; depth <= COUNT_OF(path); depth++) {
            column_ref column = {path, path, depth, &type, .was_widened = depth > 1};
            column_stats stats = stats_read(mem, input, &column);
            if (!stats.has_min || (stats.has_null_count && stats.null_count > 0) || rows == 0)
                continue;
            const predicate *equal = predicate_compare(mem, &column, PREDICATE_EQ, stats.min);
            assert(predicate_may_match(equal, &(add_file){.stats = input}, mem));
        }
    }
}
