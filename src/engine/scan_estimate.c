/* How many rows the planner is told to expect of a scan. */
#include "engine/scan_state.h"
#include "sql/quote.h"

#include <inttypes.h>

/* For a file without statistics. */
enum { GUESSED_BYTES_PER_ROW = 32 };

int64_t scan_estimate_rows(const scan *s, const position_list *files) {
    int64_t total = 1;
    for (size_t i = 0; i < files->count; i++) {
        int64_t rows = scan_file_live_rows(s, files->items[i]);
        if (rows < 0) rows = scan_file_size(s, files->items[i]) / GUESSED_BYTES_PER_ROW;
        if (rows > 0 && rows < INT64_MAX / 2 - total) total += rows;
    }
    return total > 1 ? total - 1 : 1; /* DuckDB takes 0 for no estimate */
}
