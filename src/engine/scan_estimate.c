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

/* The columns are not constants, or a filter on one would remove the query from the plan. */
str scan_estimate_query(const scan *s, int64_t rows) {
    strbuf sql = {.mem = s->mem};
    for (size_t i = 0; i < s->columns.count; i++)
        strbuf_format(&sql, "%sCAST(filler AS %s)", i ? ", " : "SELECT ",
                      sql_type(s->mem, s->columns.items[i].field->type));
    strbuf_format(&sql, " FROM silt_no_rows(%" PRId64 ")", rows);
    return strbuf_str(&sql);
}

static void bind_estimate(duckdb_bind_info info) {
    duck_bind_column(info, "filler", DUCKDB_TYPE_VARCHAR);
    int64_t rows = duck_bound_number(info);
    duckdb_bind_set_cardinality(info, rows > 0 ? (idx_t)rows : 0, false);
}

static void start(duckdb_init_info info) {
    (void)info;
}

static void give_no_rows(duckdb_function_info info, duckdb_data_chunk output) {
    (void)info;
    duckdb_data_chunk_set_size(output, 0);
}

silt_status scan_install_estimate(engine *e, silt_error *err) {
    static const duck_table_function no_rows = {"silt_no_rows", true, bind_estimate, start,
                                                .produce = give_no_rows};
    return duck_is_version_2() ? duck_register_table(duck_home(e), &no_rows, err) : SILT_OK;
}
